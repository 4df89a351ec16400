//! The table of a module's types, and the instructions that declare them.

use std::rc::Rc;

use cruller_ir::{ImageAccess, ImageDim, Pointee, SourceType, Space, Target, Type};
use rustc_hash::FxHashMap;
use spirv::{AccessQualifier, Decoration, Dim, Op, StorageClass};

use super::annotations::Annotations;
use super::budget::Budget;
use super::ty::{Kind, Run, Sign, Ty, TypeData, scalar};
use crate::binary::{Id, Words};
use crate::error::{Error, Result, bail, ensure};

pub struct Types<'a> {
    target: &'a Target,
    budget: &'a Budget,
    by_id: FxHashMap<Id, Ty>,
}

impl<'a> Types<'a> {
    pub fn new(target: &'a Target, budget: &'a Budget) -> Types<'a> {
        Types { target, budget, by_id: FxHashMap::default() }
    }

    pub fn get(&self, id: Id) -> Result<Ty> {
        self.by_id.get(&id).cloned().ok_or_else(|| Error(format!("%{id} is not a type")))
    }

    pub fn pointee(&self, ty: &Ty) -> Result<Ty> {
        let Kind::Pointer(_, pointee) = ty.kind else { bail!("a pointer is needed") };
        self.get(pointee)
    }

    pub fn runs(&self, ty: &Ty) -> Result<Vec<Run>> {
        self.budget.spend(ty.weight as usize)?;
        let mut runs = Vec::new();
        ty.walk(0, self.target.size_type(), &mut |run| runs.push(run));
        Ok(runs)
    }

    /// The types of the scalars that carry a value.
    pub fn scalars(&self, ty: &Ty) -> Result<Vec<Type>> {
        Ok(self.runs(ty)?.into_iter().flat_map(|run| std::iter::repeat_n(run.ty, run.count.into())).collect())
    }

    /// The type as a built-in's parameter.
    pub fn source_type(&self, ty: &Ty, sign: Sign) -> Result<SourceType> {
        Ok(match ty.kind {
            Kind::Number(ty, lanes) => SourceType::Number(scalar(ty, sign), lanes),
            Kind::Pointer(space, _) => {
                let (ty, lanes) = self.pointee(ty)?.lanes()?;
                SourceType::Pointer(space, Pointee::Number(scalar(ty, sign), lanes))
            }
            Kind::Image { dim, access, depth } => SourceType::Image { dim, access, depth },
            Kind::Sampler => SourceType::Sampler,
            Kind::Event => SourceType::Event,
            _ => bail!("no built-in takes an operand of this type"),
        })
    }

    /// Reads a type's declaration. `integer` gives the value of a constant, for an array's length.
    pub fn declare(
        &mut self,
        op: Op,
        mut words: Words,
        annotations: &Annotations,
        integer: impl Fn(Id) -> Result<u64>,
    ) -> Result<()> {
        let id = words.word()?;
        let ty = match op {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector => self.read_number(op, words)?,
            Op::TypeSampler => TypeData::sampler(),
            Op::TypePointer | Op::TypeForwardPointer => self.read_pointer(id, words)?,
            Op::TypeArray => TypeData::array(self.get(words.word()?)?, integer(words.word()?)?)?,
            Op::TypeStruct => {
                let members = words.0.iter().map(|&id| self.get(id)).collect::<Result<Vec<_>>>()?;
                let is_packed = annotations.has(id, Decoration::CPacked);
                TypeData::structure(&members, |member| if is_packed { 1 } else { member.align })?
            }
            _ => Rc::new(self.read_opaque(op, words)?),
        };
        match (self.by_id.insert(id, ty.clone()).as_ref().map(|earlier| &earlier.kind), &ty.kind) {
            (None, _) => {}
            (Some(&Kind::Pointer(space, key)), &Kind::Pointer(same, pointee))
                if key == forward_key(id) && space == same =>
            {
                self.by_id.insert(key, self.get(pointee)?);
            }
            _ => bail!("%{id} is defined twice"),
        }
        Ok(())
    }

    /// The types whose values have no parts that a program can see.
    fn read_opaque(&self, op: Op, mut words: Words) -> Result<TypeData> {
        let pointer_size = self.target.pointer_bits / 8;
        Ok(match op {
            Op::TypeVoid => TypeData::simple(Kind::Void, 0, 0),
            Op::TypeOpaque | Op::TypeFunction => TypeData::simple(Kind::Opaque, 0, 0),
            Op::TypeEvent => TypeData::simple(Kind::Event, pointer_size, 1),
            Op::TypePipe => TypeData::simple(Kind::Pipe(read_access(words)?), pointer_size, 1),
            Op::TypeQueue => TypeData::simple(Kind::Queue, 8, 1),
            Op::TypeReserveId | Op::TypeDeviceEvent => TypeData::simple(Kind::Handle, 8, 1),
            Op::TypeImage => TypeData::simple(read_image(words)?, 4, 1),
            Op::TypeSampledImage => TypeData::simple(Kind::SampledImage(self.get(words.word()?)?), 8, 2),
            _ => bail!("not supported outside a function"),
        })
    }

    fn read_pointer(&self, id: Id, mut words: Words) -> Result<Ty> {
        let space = space_of(words.enumerant(StorageClass::from_u32)?)?;
        let pointee = words.word().unwrap_or(forward_key(id));
        // Clang hands `wait_group_events` a generic pointer in every version, and nothing reads through it.
        if space == Space::Generic && !self.get(pointee).is_ok_and(|ty| matches!(ty.kind, Kind::Event)) {
            require_feature(self.target, "__opencl_c_generic_address_space")?;
        }
        Ok(Rc::new(TypeData::simple(Kind::Pointer(space, pointee), self.target.pointer_bits / 8, 1)))
    }

    fn read_number(&self, op: Op, mut words: Words) -> Result<Ty> {
        let ty = match (op, words.word()) {
            (Op::TypeBool, _) => Type::I1,
            (Op::TypeInt, Ok(8)) => Type::I8,
            (Op::TypeInt, Ok(16)) => Type::I16,
            (Op::TypeInt, Ok(32)) => Type::I32,
            (Op::TypeInt, Ok(64)) => Type::I64,
            (Op::TypeInt, Ok(bits @ 2..64)) => return Ok(TypeData::odd_integer(bits)),
            (Op::TypeFloat, Ok(16)) => Type::F16,
            (Op::TypeFloat, Ok(32)) => Type::F32,
            (Op::TypeFloat, Ok(64)) => require_feature(self.target, "cl_khr_fp64").map(|()| Type::F64)?,
            (Op::TypeVector, Ok(element)) if self.get(element)?.odd_bits.is_some() => {
                bail!("the lanes are integers of an odd width")
            }
            (Op::TypeVector, element) => match (self.get(element?)?.lanes()?, words.word()?) {
                ((ty, 1), lanes @ (2 | 3 | 4 | 8 | 16)) => return Ok(TypeData::number(ty, lanes as u8)),
                _ => bail!("a vector is 2, 3, 4, 8 or 16 scalars"),
            },
            (_, bits) => bail!("no such type has {} bits", bits?),
        };
        Ok(TypeData::number(ty, 1))
    }
}

/// A pointer that is declared ahead finds its pointee under this key, once that is known.
fn forward_key(pointer: Id) -> Id {
    !pointer
}

pub fn require_feature(target: &Target, feature: &str) -> Result<()> {
    ensure!(target.has(feature), "the module needs {feature}, which this device does not offer");
    Ok(())
}

fn space_of(class: StorageClass) -> Result<Space> {
    Ok(match class {
        StorageClass::CrossWorkgroup | StorageClass::DeviceOnlyINTEL | StorageClass::HostOnlyINTEL => Space::Global,
        StorageClass::UniformConstant => Space::Constant,
        StorageClass::Workgroup => Space::Local,
        StorageClass::Generic => Space::Generic,
        // A built-in variable is a private copy.
        StorageClass::Function | StorageClass::Input => Space::Private,
        _ => bail!("the storage class {class:?} is not OpenCL's"),
    })
}

fn read_image(mut words: Words) -> Result<Kind> {
    words.word()?;
    let shape = words.enumerant(Dim::from_u32)?;
    let [depth, arrayed, multisampled, _, _] = words.take()?;
    let dim = match (shape, arrayed, multisampled) {
        (Dim::Dim1D, 0, 0) => ImageDim::D1,
        (Dim::Dim1D, 1, 0) => ImageDim::D1Array,
        (Dim::DimBuffer, 0, 0) => ImageDim::D1Buffer,
        (Dim::Dim2D, 0, 0) => ImageDim::D2,
        (Dim::Dim2D, 1, 0) => ImageDim::D2Array,
        (Dim::Dim3D, 0, 0) => ImageDim::D3,
        _ => bail!("this kind of image is not supported"),
    };
    Ok(Kind::Image { dim, access: read_access(words)?, depth: depth == 1 })
}

fn read_access(mut words: Words) -> Result<ImageAccess> {
    Ok(match words.enumerant(AccessQualifier::from_u32)? {
        AccessQualifier::ReadOnly => ImageAccess::Read,
        AccessQualifier::WriteOnly => ImageAccess::Write,
        AccessQualifier::ReadWrite => ImageAccess::ReadWrite,
    })
}
