//! The table of derived types.

use cranelift_entity::PrimaryMap;
use cruller_ir::{ImageAccess, Pointee, SourceType, Space, Target};
use rustc_hash::FxHashMap;

use super::record::{Field, Layout, Record, RecordKind};
use super::scalar::{Sign, integer, scalar_size};
use super::ty::{ArrayId, PointerId, Qualified, Qualifiers, RecordId, SignatureId, Type};
use crate::source::Loc;
use crate::symbol::Symbol;

/// What a block takes and gives.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub(crate) parameters: Vec<Type>,
    pub(crate) result: Type,
}

#[derive(Clone, Copy)]
pub(crate) struct Array {
    pub(crate) element: Type,
    pub(crate) length: Option<u32>,
    pub(crate) stride: u32,
    align: u32,
    depth: u32,
}

/// Each derived type is made once, so equal types have equal ids. Every record is a type of its own.
pub(crate) struct Types {
    pointer_bytes: u32,
    /// What each pointer type points to, and how deep the type is.
    pointees: PrimaryMap<PointerId, (Qualified, u32)>,
    pointer_ids: FxHashMap<Qualified, PointerId>,
    arrays: PrimaryMap<ArrayId, Array>,
    array_ids: FxHashMap<(Type, Option<u32>), ArrayId>,
    records: PrimaryMap<RecordId, Record>,
    signatures: PrimaryMap<SignatureId, (Signature, u32)>,
    signature_ids: FxHashMap<Signature, SignatureId>,
}

impl Types {
    pub(crate) fn new(target: &Target) -> Types {
        Types {
            pointer_bytes: target.pointer_bits / 8,
            pointees: PrimaryMap::new(),
            pointer_ids: FxHashMap::default(),
            arrays: PrimaryMap::new(),
            array_ids: FxHashMap::default(),
            records: PrimaryMap::new(),
            signatures: PrimaryMap::new(),
            signature_ids: FxHashMap::default(),
        }
    }

    pub(crate) fn size_t(&self) -> Type {
        Type::Number(integer(self.pointer_bytes, Sign::Unsigned), 1)
    }

    pub(crate) fn ptrdiff_t(&self) -> Type {
        Type::Number(integer(self.pointer_bytes, Sign::Signed), 1)
    }

    pub(crate) fn pointer_to(&mut self, mut pointee: Qualified) -> Type {
        pointee.qualifiers.space = Some(pointee.space());
        let depth = self.depth(pointee.ty) + 1;
        Type::Pointer(*self.pointer_ids.entry(pointee).or_insert_with(|| self.pointees.push((pointee, depth))))
    }

    pub(crate) fn pointee(&self, ty: Type) -> Option<Qualified> {
        match ty {
            Type::Pointer(id) => Some(self.pointees[id].0),
            _ => None,
        }
    }

    pub(crate) fn pipe_of(&mut self, packet: Type, access: ImageAccess) -> Type {
        let pointer = self.pointer_to(packet.with(Qualifiers::in_space(Space::Global)));
        let Type::Pointer(packet) = pointer else { unreachable!("that is a pointer") };
        Type::Pipe { access, packet }
    }

    /// The type of a pipe's packets.
    pub(crate) fn packet(&self, pipe: Type) -> Option<Type> {
        if let Type::Pipe { packet, .. } = pipe { Some(self.pointees[packet].0.ty) } else { None }
    }

    pub(crate) fn block_of(&mut self, signature: Signature) -> Type {
        let parts = signature.parameters.iter().chain([&signature.result]);
        let depth = parts.map(|&ty| self.depth(ty)).max().unwrap_or(0) + 1;
        let new = |signature: &Signature| self.signatures.push((signature.clone(), depth));
        Type::Block(*self.signature_ids.entry(signature).or_insert_with_key(new))
    }

    /// The caller has checked that the size fits.
    pub(crate) fn array_of(&mut self, element: Type, layout: Layout, length: Option<u32>) -> Type {
        let depth = self.depth(element) + 1;
        let array = Array { element, length, stride: layout.size, align: layout.align, depth };
        Type::Array(*self.array_ids.entry((element, length)).or_insert_with(|| self.arrays.push(array)))
    }

    pub(crate) fn array(&self, id: ArrayId) -> Array {
        self.arrays[id]
    }

    pub(super) fn signature(&self, id: SignatureId) -> &Signature {
        &self.signatures[id].0
    }

    pub(crate) fn record(&self, id: RecordId) -> &Record {
        &self.records[id]
    }

    /// A record that has no fields yet, and is incomplete.
    pub(crate) fn add_record(&mut self, kind: RecordKind, tag: Option<Symbol>, loc: Loc) -> RecordId {
        let (fields, members) = Default::default();
        self.records.push(Record { kind, tag, typedef_name: None, loc, fields, members, layout: None, depth: 0 })
    }

    /// Gives a record the name that messages use for it, unless it has one.
    pub(crate) fn name_record(&mut self, id: RecordId, name: Symbol) {
        self.records[id].typedef_name.get_or_insert(name);
    }

    /// Adds a field that no name leads to.
    pub(crate) fn add_field(&mut self, id: RecordId, field: Field) {
        self.records[id].fields.push(field);
    }

    /// Adds a field under its name or, if it has none, under its own members'. Returns one that was already taken.
    pub(crate) fn add_member(&mut self, id: RecordId, field: Field) -> Option<Symbol> {
        let names: Vec<_> = match (field.name, field.ty.ty) {
            (None, Type::Record(inner)) => self.records[inner].members.keys().copied().collect(),
            (name, _) => name.into_iter().collect(),
        };
        let record = &mut self.records[id];
        let taken = names.into_iter().filter(|&name| record.members.insert(name, record.fields.len()).is_some()).min();
        self.add_field(id, field);
        taken
    }

    /// Ends the definition of a record, which is at `loc`.
    pub(crate) fn complete_record(&mut self, id: RecordId, layout: Layout, loc: Loc) {
        let depth = self.records[id].fields.iter().map(|field| self.depth(field.ty.ty) + 1).max().unwrap_or(1);
        let record = &mut self.records[id];
        (record.layout, record.depth, record.loc) = (Some(layout), depth, loc);
    }

    /// How many types lie inside each other in this one.
    pub(crate) fn depth(&self, ty: Type) -> u32 {
        match ty {
            Type::Pointer(id) | Type::Pipe { packet: id, .. } => self.pointees[id].1,
            Type::Block(id) => self.signatures[id].1,
            Type::Array(id) => self.arrays[id].depth,
            Type::Record(id) => self.records[id].depth,
            _ => 0,
        }
    }

    /// `None` for an incomplete type.
    pub(crate) fn layout(&self, ty: Type) -> Option<Layout> {
        let size = match ty {
            Type::Void | Type::Block(_) => return None,
            Type::Opaque(opaque) => return Some(Layout { size: self.size(opaque.carrier()), align: 8 }),
            Type::Number(scalar, lanes) => scalar_size(scalar) * u32::from(lanes).next_power_of_two(),
            Type::Wide(_) => 16,
            Type::Atomic(scalar) => scalar_size(scalar),
            Type::Pointer(_) | Type::Event | Type::Pipe { .. } => self.pointer_bytes,
            Type::Image { .. } | Type::Sampler => 4,
            Type::Record(id) => return self.records[id].layout,
            Type::Array(id) => {
                let array = &self.arrays[id];
                return Some(Layout { size: array.length? * array.stride, align: array.align });
            }
        };
        Some(Layout { size, align: size })
    }

    /// Zero for an incomplete type.
    pub(crate) fn size(&self, ty: Type) -> u32 {
        self.layout(ty).map_or(0, |layout| layout.size)
    }

    pub(crate) fn align(&self, qualified: Qualified) -> u32 {
        match (qualified.qualifiers.align, qualified.ty) {
            (Some(log2), _) => 1 << log2,
            (None, Type::Array(id)) => self.arrays[id].align,
            (None, ty) => self.layout(ty).map_or(1, |layout| layout.align),
        }
    }

    /// The step of arithmetic on this pointer. A pointer to `void` steps by bytes.
    pub(crate) fn stride(&self, pointer: Type) -> u32 {
        self.pointee(pointer).and_then(|pointee| self.layout(pointee.ty)).map_or(1, |layout| layout.size)
    }

    /// The type of the elements of an array of any rank, or the type itself.
    pub(crate) fn innermost(&self, mut ty: Type) -> Type {
        while let Type::Array(id) = ty {
            ty = self.arrays[id].element;
        }
        ty
    }

    /// Whether the two are one type, but for an array length that one of them leaves out.
    pub(crate) fn compatible(&self, a: Type, b: Type) -> bool {
        let (Type::Array(a), Type::Array(b)) = (a, b) else { return a == b };
        let (a, b) = (&self.arrays[a], &self.arrays[b]);
        a.element == b.element && (a.length == b.length || a.length.is_none() || b.length.is_none())
    }

    /// The type that a built-in's signature means.
    pub(crate) fn import(&mut self, source: SourceType) -> Type {
        match source {
            SourceType::Void => Type::Void,
            SourceType::Number(scalar, lanes) => Type::Number(scalar, lanes),
            SourceType::Image { dim, access, depth } => Type::Image { dim, access, depth },
            SourceType::Sampler => Type::Sampler,
            SourceType::Event => Type::Event,
            SourceType::Pointer(space, pointee) => {
                let ty = match pointee {
                    Pointee::Void => Type::Void,
                    Pointee::Number(scalar, lanes) => Type::Number(scalar, lanes),
                    Pointee::Atomic(scalar) => Type::Atomic(scalar),
                    Pointee::Event => Type::Event,
                };
                self.pointer_to(ty.with(Qualifiers::in_space(space)))
            }
        }
    }

    /// The type as a built-in's signature has it, if one that a program can declare does.
    pub(crate) fn export(&self, ty: Type) -> Option<SourceType> {
        Some(match ty {
            Type::Void => SourceType::Void,
            Type::Number(scalar, lanes) => SourceType::Number(scalar, lanes),
            Type::Image { dim, access, depth } => SourceType::Image { dim, access, depth },
            Type::Sampler => SourceType::Sampler,
            Type::Event => SourceType::Event,
            _ => {
                let pointee = self.pointee(ty)?;
                let to = match pointee.ty {
                    Type::Void => Pointee::Void,
                    Type::Number(scalar, lanes) => Pointee::Number(scalar, lanes),
                    Type::Atomic(scalar) => Pointee::Atomic(scalar),
                    _ => return None,
                };
                SourceType::Pointer(pointee.space(), to)
            }
        })
    }
}
