//! One type, with OpenCL C's layout.

use std::rc::Rc;

pub use cruller_ir::Sign;
use cruller_ir::{ImageAccess, ImageDim, Scalar, Space, Type};

use crate::binary::Id;
use crate::error::{Result, bail, ensure};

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
    pub fn simple(kind: Kind, size: u32, count: u32) -> TypeData {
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

    /// An integer of `bits`, which is not 8, 16, 32 or 64.
    pub fn odd_integer(bits: u32) -> Ty {
        let wider = Type::int(bits.next_power_of_two().max(8)).expect("it has 8 to 64 bits");
        Rc::new(TypeData { odd_bits: Some(bits), ..TypeData::simple(Kind::Number(wider, 1), wider.bits() / 8, 1) })
    }

    pub fn array(element: Ty, length: u64) -> Result<Ty> {
        let Ok(length) = u32::try_from(length) else { bail!("the array is too long") };
        let size = u64::from(element.size) * u64::from(length);
        TypeData::aggregate(Kind::Array(element.clone(), length), size, element.align, &[element], length)
    }

    pub fn structure(types: &[Ty], align_of: impl Fn(&Ty) -> u32) -> Result<Ty> {
        let mut end = 0u64;
        let members = types.iter().map(|ty| {
            let offset = end.next_multiple_of(align_of(ty).into());
            end = offset + u64::from(ty.size);
            (offset as u32, ty.clone())
        });
        let kind = Kind::Struct(members.collect());
        let align = types.iter().map(align_of).max().unwrap_or(1);
        TypeData::aggregate(kind, end.next_multiple_of(align.into()), align, types, 1)
    }

    fn aggregate(kind: Kind, size: u64, align: u32, parts: &[Ty], repeats: u32) -> Result<Ty> {
        let total = |of: fn(&Ty) -> u32| parts.iter().map(of).fold(0, u32::saturating_add).saturating_mul(repeats);
        let depth = parts.iter().map(|part| part.depth).max().unwrap_or(0) + 1;
        ensure!(parts.iter().all(|part| part.odd_bits.is_none()), "a member is an integer of an odd width");
        ensure!(depth <= DEEPEST, "types nest more than {DEEPEST} deep");
        ensure!(size <= LARGEST, "the type takes more than {LARGEST} bytes");
        let (count, weight) = (total(|part| part.count), total(|part| part.weight).saturating_add(1));
        Ok(Rc::new(TypeData { kind, size: size as u32, align, count, weight, depth, odd_bits: None }))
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
    pub fn walk(&self, offset: u32, size_type: Type, visit: &mut impl FnMut(Run)) {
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

/// OpenCL C's type for a scalar. The sign matters only to an integer.
pub fn scalar(ty: Type, sign: Sign) -> Scalar {
    let fits =
        |scalar: &&Scalar| scalar.ty() == ty && (scalar.is_signed_int() == (sign == Sign::Signed) || !ty.is_int());
    Scalar::ALL.iter().find(fits).copied().unwrap_or(Scalar::Bool)
}
