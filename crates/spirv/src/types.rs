//! Types, with OpenCL C's layout.

use std::rc::Rc;

use cruller_ir::{ImageAccess, ImageDim, Pointee, Scalar, SourceType, Space, Type};
use spirv::{AccessQualifier, Decoration, Dim, Op, StorageClass};

use crate::binary::{Id, Words};
use crate::module::Translator;
use crate::{Error, Result, bail, ensure};

const DEEPEST: u32 = 256;
const LARGEST: u64 = i32::MAX as u64;

#[derive(Debug)]
pub enum Kind {
    Void,
    /// A scalar, or a vector of this many lanes. Booleans are numbers of `i1`.
    Number(Type, u8),
    /// The pointee is an id, since it may be declared later.
    Pointer(Space, Id),
    Array(Ty, u32),
    /// The members, each with its offset.
    Struct(Vec<(u32, Ty)>),
    Image {
        dim: ImageDim,
        access: ImageAccess,
        depth: bool,
    },
    /// An image and then a sampler.
    SampledImage(Ty),
    Sampler,
    Event,
    /// It is carried as a pointer to its memory.
    Pipe(ImageAccess),
    /// A device-side queue, carried as the library's `ulong`.
    Queue,
    /// A reservation or a device-side event, carried the same way.
    Handle,
    /// An incomplete struct or a function: nothing has such a value.
    Opaque,
}

#[derive(Debug)]
pub struct TypeData {
    pub kind: Kind,
    pub size: u32,
    pub align: u32,
    /// How many scalars carry a value.
    pub count: u32,
    /// The steps that a walk over a value takes, saturating.
    pub weight: u32,
    depth: u32,
    /// The width of an integer that is kept in a wider type.
    pub odd_bits: Option<u32>,
}

pub type Ty = Rc<TypeData>;

impl TypeData {
    fn simple(kind: Kind, size: u32, count: u32) -> TypeData {
        TypeData { kind, size, align: size.max(1), count, weight: count.max(1), depth: 0, odd_bits: None }
    }

    /// A boolean takes a byte in memory, and a 3-vector the room of four lanes.
    pub fn number(ty: Type, lanes: u8) -> Ty {
        let size = ty.bits().div_ceil(8) * u32::from(lanes).next_power_of_two();
        Rc::new(TypeData::simple(Kind::Number(ty, lanes), size, lanes.into()))
    }

    pub fn sampler() -> Ty {
        Rc::new(TypeData::simple(Kind::Sampler, 4, 1))
    }

    fn aggregate(kind: Kind, size: u64, align: u32, parts: &[&Ty], repeats: u32) -> Result<TypeData> {
        let total =
            |of: fn(&Ty) -> u32| parts.iter().map(|part| of(part)).fold(0, u32::saturating_add).saturating_mul(repeats);
        let depth = parts.iter().map(|part| part.depth).max().unwrap_or(0) + 1;
        ensure!(parts.iter().all(|part| part.odd_bits.is_none()), "a member is an integer of an odd width");
        ensure!(depth <= DEEPEST, "types nest more than {DEEPEST} deep");
        ensure!(size <= LARGEST, "the type takes more than {LARGEST} bytes");
        let (count, weight) = (total(|part| part.count), total(|part| part.weight).saturating_add(1));
        Ok(TypeData { kind, size: size as u32, align, count, weight, depth, odd_bits: None })
    }

    /// A pointer to the same type in private memory.
    pub fn to_private(&self) -> Result<Ty> {
        let Kind::Pointer(_, pointee) = self.kind else { bail!("a pointer is needed") };
        Ok(Rc::new(TypeData::simple(Kind::Pointer(Space::Private, pointee), self.size, 1)))
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, Kind::Array(..) | Kind::Struct(_))
    }

    /// The type of each lane, and how many there are.
    pub fn lanes(&self) -> Result<(Type, u8)> {
        match self.kind {
            Kind::Number(ty, lanes) => Ok((ty, lanes)),
            _ => bail!("a scalar or a vector is needed"),
        }
    }

    /// A scalar's bits, as a value of this type holds them.
    pub fn literal(&self, bits: u64) -> Result<u64> {
        let spare = self.odd_bits.map_or(0, |own| 64 - own);
        Ok(((bits << spare) as i64 >> spare) as u64 & self.lanes()?.0.mask())
    }

    /// How many parts a composite has.
    pub fn parts(&self) -> u32 {
        match &self.kind {
            Kind::Number(_, lanes @ 2..) => (*lanes).into(),
            Kind::Array(_, length) => *length,
            Kind::Struct(members) => members.len() as u32,
            _ => 0,
        }
    }

    /// The offset and the type of one part of a composite.
    pub fn part(&self, index: u64) -> Result<(u32, Ty)> {
        ensure!(index < self.parts().into(), "the type has no part {index}");
        if let Kind::Struct(members) = &self.kind {
            return Ok(members[index as usize].clone());
        }
        let element = self.element()?;
        Ok((index as u32 * element.size, element))
    }

    pub fn element(&self) -> Result<Ty> {
        match &self.kind {
            Kind::Number(ty, 2..) => Ok(TypeData::number(*ty, 1)),
            Kind::Array(element, _) => Ok(element.clone()),
            _ => bail!("an array or a vector is needed"),
        }
    }

    /// Where a part's scalars start among those of the whole.
    pub fn first_scalar(&self, index: u32) -> Result<usize> {
        Ok(match &self.kind {
            Kind::Struct(members) => members.iter().take(index as usize).map(|(_, ty)| ty.count as usize).sum(),
            _ => index as usize * self.element()?.count as usize,
        })
    }

    /// Calls `visit` with the offset, type and length of each run of scalars that one access can move.
    fn walk(&self, offset: u32, size_type: Type, visit: &mut impl FnMut(Run)) {
        let mut run = |ty, count| visit(Run { offset, ty, count });
        match &self.kind {
            Kind::Void | Kind::Opaque => {}
            Kind::Number(ty, lanes) => run(*ty, *lanes),
            Kind::Pointer(space, _) => run(Type::Ptr(*space), 1),
            Kind::Image { .. } | Kind::Sampler => run(Type::I32, 1),
            Kind::SampledImage(_) => run(Type::I32, 2),
            Kind::Event => run(size_type, 1),
            Kind::Pipe(_) => run(Type::Ptr(Space::Global), 1),
            Kind::Queue | Kind::Handle => run(Type::I64, 1),
            Kind::Array(element, length) => {
                (0..*length).for_each(|index| element.walk(offset + index * element.size, size_type, visit));
            }
            Kind::Struct(members) => members.iter().for_each(|(at, ty)| ty.walk(offset + at, size_type, visit)),
        }
    }
}

/// Consecutive scalars of one type within a value.
#[derive(Clone, Copy)]
pub struct Run {
    pub offset: u32,
    pub ty: Type,
    pub count: u8,
}

/// SPIR-V's integers have no sign, so the operation says which of OpenCL C's types they are.
pub fn scalar(ty: Type, signed: bool) -> Scalar {
    let fits = |scalar: &&Scalar| scalar.ty() == ty && (scalar.is_signed_int() == signed || !ty.is_int());
    Scalar::ALL.iter().find(fits).copied().unwrap_or(Scalar::Bool)
}

pub fn space_of(class: StorageClass) -> Result<Space> {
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

impl Translator<'_> {
    pub fn ty(&self, id: Id) -> Result<Ty> {
        self.types.get(&id).cloned().ok_or_else(|| Error(format!("%{id} is not a type")))
    }

    pub fn pointee(&self, ty: &Ty) -> Result<Ty> {
        let Kind::Pointer(_, pointee) = ty.kind else { bail!("a pointer is needed") };
        self.ty(pointee)
    }

    pub fn runs(&self, ty: &Ty) -> Result<Vec<Run>> {
        self.spend(ty.weight as usize)?;
        let mut runs = Vec::new();
        ty.walk(0, self.target.size_type(), &mut |run| runs.push(run));
        Ok(runs)
    }

    /// The types of the scalars that carry a value.
    pub fn scalars(&self, ty: &Ty) -> Result<Vec<Type>> {
        Ok(self.runs(ty)?.into_iter().flat_map(|run| std::iter::repeat_n(run.ty, run.count.into())).collect())
    }

    /// The type as a built-in's parameter.
    pub fn source_type(&self, ty: &Ty, signed: bool) -> Result<SourceType> {
        Ok(match ty.kind {
            Kind::Number(ty, lanes) => SourceType::Number(scalar(ty, signed), lanes),
            Kind::Pointer(space, _) => {
                let (ty, lanes) = self.pointee(ty)?.lanes()?;
                SourceType::Pointer(space, Pointee::Number(scalar(ty, signed), lanes))
            }
            Kind::Image { dim, access, depth } => SourceType::Image { dim, access, depth },
            Kind::Sampler => SourceType::Sampler,
            Kind::Event => SourceType::Event,
            _ => bail!("no built-in takes an operand of this type"),
        })
    }

    pub fn require_feature(&self, feature: &str) -> Result<()> {
        ensure!(self.target.has(feature), "the module needs {feature}, which this device does not offer");
        Ok(())
    }

    /// Reads a type's declaration. `None` if the instruction is not one.
    pub fn read_type(&self, op: Op, id: Id, mut words: Words) -> Result<Option<Ty>> {
        let pointer_size = self.target.pointer_bits / 8;
        let data = match op {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector => {
                return self.read_number(op, words).map(Some);
            }
            Op::TypeVoid => TypeData::simple(Kind::Void, 0, 0),
            Op::TypeOpaque | Op::TypeFunction => TypeData::simple(Kind::Opaque, 0, 0),
            Op::TypeSampler => return Ok(Some(TypeData::sampler())),
            Op::TypeEvent => TypeData::simple(Kind::Event, pointer_size, 1),
            Op::TypePipe => TypeData::simple(Kind::Pipe(read_access(words)?), pointer_size, 1),
            Op::TypeQueue => TypeData::simple(Kind::Queue, 8, 1),
            Op::TypeReserveId | Op::TypeDeviceEvent => TypeData::simple(Kind::Handle, 8, 1),
            Op::TypeImage => TypeData::simple(read_image(words)?, 4, 1),
            Op::TypeSampledImage => TypeData::simple(Kind::SampledImage(self.ty(words.word()?)?), 8, 2),
            Op::TypePointer | Op::TypeForwardPointer => {
                let space = space_of(words.enumerant(StorageClass::from_u32)?)?;
                // A pointer declared ahead finds its pointee under a key of its own, once that is known.
                let pointee = words.word().unwrap_or(!id);
                // Clang hands `wait_group_events` a generic pointer in every version, and nothing reads through it.
                if space == Space::Generic && !self.ty(pointee).is_ok_and(|ty| matches!(ty.kind, Kind::Event)) {
                    self.require_feature("__opencl_c_generic_address_space")?;
                }
                TypeData::simple(Kind::Pointer(space, pointee), pointer_size, 1)
            }
            Op::TypeArray => {
                let (element, length) = (self.ty(words.word()?)?, self.integer(words.word()?)?);
                let Ok(length) = u32::try_from(length) else { bail!("the array is too long") };
                let size = u64::from(element.size) * u64::from(length);
                TypeData::aggregate(Kind::Array(element.clone(), length), size, element.align, &[&element], length)?
            }
            Op::TypeStruct => self.read_struct(words, self.annotations.has(id, Decoration::CPacked))?,
            _ => return Ok(None),
        };
        Ok(Some(Rc::new(data)))
    }

    fn read_number(&self, op: Op, mut words: Words) -> Result<Ty> {
        let ty = match (op, words.word()) {
            (Op::TypeBool, _) => Type::I1,
            (Op::TypeInt, Ok(8)) => Type::I8,
            (Op::TypeInt, Ok(16)) => Type::I16,
            (Op::TypeInt, Ok(32)) => Type::I32,
            (Op::TypeInt, Ok(64)) => Type::I64,
            (Op::TypeInt, Ok(bits @ 2..64)) => {
                let wider = Type::int(bits.next_power_of_two().max(8)).expect("it has 8 to 64 bits");
                let kept_as = TypeData::simple(Kind::Number(wider, 1), wider.bits() / 8, 1);
                return Ok(Rc::new(TypeData { odd_bits: Some(bits), ..kept_as }));
            }
            (Op::TypeFloat, Ok(16)) => Type::F16,
            (Op::TypeFloat, Ok(32)) => Type::F32,
            (Op::TypeFloat, Ok(64)) => self.require_feature("cl_khr_fp64").map(|()| Type::F64)?,
            (Op::TypeVector, Ok(element)) if self.ty(element)?.odd_bits.is_some() => {
                bail!("the lanes are integers of an odd width")
            }
            (Op::TypeVector, element) => match (self.ty(element?)?.lanes()?, words.word()?) {
                ((ty, 1), lanes @ (2 | 3 | 4 | 8 | 16)) => return Ok(TypeData::number(ty, lanes as u8)),
                _ => bail!("a vector is 2, 3, 4, 8 or 16 scalars"),
            },
            (_, bits) => bail!("no such type has {} bits", bits?),
        };
        Ok(TypeData::number(ty, 1))
    }

    fn read_struct(&self, words: Words, packed: bool) -> Result<TypeData> {
        let types = words.0.iter().map(|&id| self.ty(id)).collect::<Result<Vec<_>>>()?;
        let align_of = |ty: &Ty| if packed { 1 } else { ty.align };
        let mut end = 0u64;
        let members = types.iter().map(|ty| {
            let offset = end.next_multiple_of(align_of(ty).into());
            end = offset + u64::from(ty.size);
            (offset as u32, ty.clone())
        });
        let kind = Kind::Struct(members.collect());
        let align = types.iter().map(align_of).max().unwrap_or(1);
        TypeData::aggregate(kind, end.next_multiple_of(align.into()), align, &types.iter().collect::<Vec<_>>(), 1)
    }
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
