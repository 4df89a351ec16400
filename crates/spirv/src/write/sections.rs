//! A module while it is written: its ids, its sections, and one declaration of each type and constant.

use std::collections::{BTreeMap, BTreeSet};

use cruller_ir::{Space, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{AddressingModel, BuiltIn, Capability, Decoration, LinkageType, MemoryModel, Op, StorageClass};

use crate::binary::Id;
use crate::error::{Result, ensure};

/// An instruction's length takes 16 bits.
pub const MOST_OPERANDS: usize = 0xfffe;

pub type Operands = SmallVec<[u32; 6]>;

/// Something that not every driver has.
#[derive(Clone, Copy)]
pub enum Need {
    Capability(Capability),
    Extension(&'static str),
    /// SPIR-V 1.N.
    MinorVersion(u32),
}

/// Instructions in a row.
#[derive(Default)]
pub struct Section {
    words: Vec<u32>,
    has_overflowed: bool,
}

impl Section {
    pub fn push(&mut self, op: Op, parts: &[&[u32]]) {
        let count: usize = parts.iter().map(|part| part.len()).sum();
        self.has_overflowed |= count > MOST_OPERANDS;
        self.words.push((count as u32 + 1) << 16 | op as u32);
        parts.iter().for_each(|part| self.words.extend(*part));
    }

    pub fn append(&mut self, other: Section) {
        self.words.extend(other.words);
        self.has_overflowed |= other.has_overflowed;
    }
}

/// A string as operands. It ends at the first zero.
pub fn text(text: &str) -> Vec<u32> {
    let mut bytes: Vec<u8> = text.bytes().take_while(|&byte| byte != 0).collect();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub fn storage_class(space: Space) -> StorageClass {
    match space {
        Space::Private => StorageClass::Function,
        Space::Global => StorageClass::CrossWorkgroup,
        Space::Constant => StorageClass::UniformConstant,
        Space::Local => StorageClass::Workgroup,
        Space::Generic => StorageClass::Generic,
    }
}

pub fn is_vector_width(lanes: usize) -> bool {
    matches!(lanes, 2 | 3 | 4 | 8 | 16)
}

pub struct Sections {
    /// `size_t`.
    pub size_type: Type,
    pub entry_points: Section,
    pub execution_modes: Section,
    pub functions: Section,
    next_id: Id,
    minor_version: u32,
    capabilities: BTreeSet<Capability>,
    extensions: BTreeSet<&'static str>,
    opencl_std: Option<Id>,
    strings: Section,
    names: Section,
    decorations: Section,
    declarations: Section,
    declared: FxHashMap<(Op, Operands), Id>,
    /// The types among those that nearly every instruction asks for, found more quickly.
    scalars: FxHashMap<Type, Id>,
    inputs: BTreeMap<BuiltIn, Id>,
}

impl Sections {
    pub fn new(size_type: Type) -> Sections {
        Sections {
            size_type,
            entry_points: Section::default(),
            execution_modes: Section::default(),
            functions: Section::default(),
            next_id: 1,
            minor_version: 0,
            capabilities: [Capability::Addresses, Capability::Kernel].into(),
            extensions: BTreeSet::new(),
            opencl_std: None,
            strings: Section::default(),
            names: Section::default(),
            decorations: Section::default(),
            declarations: Section::default(),
            declared: FxHashMap::default(),
            scalars: FxHashMap::default(),
            inputs: BTreeMap::new(),
        }
    }

    pub fn new_id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn require(&mut self, needs: &[Need]) {
        for &need in needs {
            match need {
                Need::Capability(capability) => self.enable(capability),
                Need::Extension(name) => drop(self.extensions.insert(name)),
                Need::MinorVersion(minor) => self.minor_version = self.minor_version.max(minor),
            }
        }
    }

    pub fn enable(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    /// The `OpenCL.std` instruction set.
    pub fn opencl_std(&mut self) -> Id {
        let id = self.opencl_std.unwrap_or_else(|| self.new_id());
        *self.opencl_std.insert(id)
    }

    pub fn string(&mut self, contents: &str) -> Id {
        let id = self.new_id();
        self.strings.push(Op::String, &[&[id], &text(contents)]);
        id
    }

    /// Names the version of the source's language.
    pub fn opencl_c(&mut self, major: u32, minor: u32) {
        self.strings.push(Op::Source, &[&[spirv::SourceLanguage::OpenCL_C as u32, (major * 100 + minor) * 1000]]);
    }

    pub fn name(&mut self, id: Id, name: &str) {
        if !name.is_empty() {
            self.names.push(Op::Name, &[&[id], &text(name)]);
        }
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.decorations.push(Op::Decorate, &[&[id, decoration as u32], operands]);
    }

    pub fn link(&mut self, id: Id, name: &str, direction: LinkageType) {
        self.enable(Capability::Linkage);
        self.decorate(id, Decoration::LinkageAttributes, &[text(name), vec![direction as u32]].concat());
    }

    /// A type that is distinct from any other, so that it can be decorated.
    pub fn new_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.new_id();
        self.declarations.push(op, &[&[id], operands]);
        id
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        self.once(op, operands.into(), |out| out.new_type(op, operands))
    }

    /// A variable or a constant that is distinct from any other.
    pub fn new_value(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.new_id();
        self.declarations.push(op, &[&[ty, id], operands]);
        id
    }

    pub fn value(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let key = operands.iter().copied().chain([ty]).collect();
        self.once(op, key, |out| out.new_value(op, ty, operands))
    }

    fn once(&mut self, op: Op, operands: Operands, declare: impl FnOnce(&mut Self) -> Id) -> Id {
        let key = (op, operands);
        if let Some(&known) = self.declared.get(&key) {
            return known;
        }
        let id = declare(self);
        self.declared.insert(key, id);
        id
    }

    pub fn scalar(&mut self, ty: Type) -> Id {
        if let Some(&known) = self.scalars.get(&ty) {
            return known;
        }
        let id = self.declare_scalar(ty);
        self.scalars.insert(ty, id);
        id
    }

    fn declare_scalar(&mut self, ty: Type) -> Id {
        match ty {
            Type::I8 => self.enable(Capability::Int8),
            Type::I16 => self.enable(Capability::Int16),
            Type::I64 => self.enable(Capability::Int64),
            Type::F16 => self.enable(Capability::Float16),
            Type::F64 => self.enable(Capability::Float64),
            _ => {}
        }
        match ty {
            Type::I1 => self.ty(Op::TypeBool, &[]),
            Type::Ptr(space) => {
                let byte = self.scalar(Type::I8);
                self.pointer(space, byte)
            }
            _ if ty.is_float() => self.ty(Op::TypeFloat, &[ty.bits()]),
            _ => self.ty(Op::TypeInt, &[ty.bits(), 0]),
        }
    }

    /// A scalar, or a vector of this many lanes.
    pub fn number(&mut self, ty: Type, lanes: usize) -> Id {
        let scalar = self.scalar(ty);
        if lanes >= 8 {
            self.enable(Capability::Vector16);
        }
        if lanes == 1 { scalar } else { self.ty(Op::TypeVector, &[scalar, lanes as u32]) }
    }

    /// The same as what a pointer points to, which may be a `half` on a device that cannot compute with one.
    pub fn pointee(&mut self, ty: Type, lanes: usize) -> Id {
        match (ty, lanes) {
            (Type::F16, 1) => {
                self.enable(Capability::Float16Buffer);
                self.ty(Op::TypeFloat, &[16])
            }
            (Type::I1, _) => self.scalar(Type::I8),
            _ => self.number(ty, lanes),
        }
    }

    /// One type for any number of scalars.
    pub fn bundle(&mut self, types: &[Type]) -> Id {
        let is_lane = |&ty: &Type| ty == types[0] && ty != Type::I1 && ty.space().is_none();
        match *types {
            [] => self.ty(Op::TypeVoid, &[]),
            [only] => self.scalar(only),
            [lane, ..] if is_vector_width(types.len()) && types.iter().all(is_lane) => self.number(lane, types.len()),
            _ => {
                let members: Operands = types.iter().map(|&ty| self.scalar(ty)).collect();
                self.ty(Op::TypeStruct, &members)
            }
        }
    }

    pub fn pointer(&mut self, space: Space, pointee: Id) -> Id {
        if space == Space::Generic {
            self.enable(Capability::GenericPointer);
        }
        self.ty(Op::TypePointer, &[storage_class(space) as u32, pointee])
    }

    /// No array is empty, so an empty struct stands for one.
    pub fn array(&mut self, element: Id, length: u32) -> Id {
        if length == 0 {
            return self.ty(Op::TypeStruct, &[]);
        }
        let length = self.int(length);
        self.ty(Op::TypeArray, &[element, length])
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Id {
        let (id, bits) = (self.scalar(ty), bits & ty.mask());
        match ty {
            Type::I1 => self.value(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, id, &[]),
            Type::Ptr(_) => self.value(Op::ConstantNull, id, &[]),
            Type::I64 | Type::F64 => self.value(Op::Constant, id, &[bits as u32, (bits >> 32) as u32]),
            _ => self.value(Op::Constant, id, &[bits as u32]),
        }
    }

    pub fn int(&mut self, value: u32) -> Id {
        self.constant(Type::I32, value.into())
    }

    /// The variable that holds a fact about the work-item.
    pub fn input(&mut self, builtin: BuiltIn, ty: Id) -> Id {
        if let Some(&known) = self.inputs.get(&builtin) {
            return known;
        }
        let pointer = self.ty(Op::TypePointer, &[StorageClass::Input as u32, ty]);
        let variable = self.new_value(Op::Variable, pointer, &[StorageClass::Input as u32]);
        self.decorate(variable, Decoration::BuiltIn, &[builtin as u32]);
        self.decorate(variable, Decoration::Constant, &[]);
        self.inputs.insert(builtin, variable);
        variable
    }

    pub fn inputs(&self) -> Vec<Id> {
        self.inputs.values().copied().collect()
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        if self.entry_points.words.is_empty() {
            self.enable(Capability::Linkage);
        }
        let header = vec![spirv::MAGIC_NUMBER, 1 << 16 | self.minor_version << 8, 0, self.next_id, 0];
        let mut all = Section { words: header, has_overflowed: false };
        self.capabilities.iter().for_each(|&capability| all.push(Op::Capability, &[&[capability as u32]]));
        self.extensions.iter().for_each(|name| all.push(Op::Extension, &[&text(name)]));
        if let Some(id) = self.opencl_std {
            all.push(Op::ExtInstImport, &[&[id], &text("OpenCL.std")]);
        }
        let addressing =
            if self.size_type == Type::I32 { AddressingModel::Physical32 } else { AddressingModel::Physical64 };
        all.push(Op::MemoryModel, &[&[addressing as u32, MemoryModel::OpenCL as u32]]);
        let Sections { entry_points, execution_modes, strings, names, decorations, declarations, functions, .. } = self;
        for section in [entry_points, execution_modes, strings, names, decorations, declarations, functions] {
            all.append(section);
        }
        ensure!(!all.has_overflowed, "a name or a list passes SPIR-V's limit of {MOST_OPERANDS} words");
        Ok(all.words.into_iter().flat_map(u32::to_le_bytes).collect())
    }
}
