//! OpenCL C's types and their layout.

use cranelift_entity::{PrimaryMap, entity_impl};
use cruller_ir::{ImageAccess, ImageDim, Pointee, Scalar, SourceType, Space, Target};
use rustc_hash::FxHashMap;

use crate::source::Loc;
use crate::symbol::{Names, Symbol};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PointerId(u32);
entity_impl!(PointerId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ArrayId(u32);
entity_impl!(ArrayId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct RecordId(u32);
entity_impl!(RecordId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SignatureId(u32);
entity_impl!(SignatureId);

/// What a block takes and gives.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub(crate) parameters: Vec<Type>,
    pub(crate) result: Type,
}

/// A type of pipes or of device-side enqueue that only built-ins look into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Opaque {
    Reservation,
    Queue,
    DeviceEvent,
    Range,
}

impl Opaque {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Opaque::Reservation => "reserve_id_t",
            Opaque::Queue => "queue_t",
            Opaque::DeviceEvent => "clk_event_t",
            Opaque::Range => "ndrange_t",
        }
    }

    /// The type as which the library takes it.
    pub(crate) fn carrier(self) -> Type {
        Type::Number(Scalar::ULong, if self == Opaque::Range { 16 } else { 1 })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    pub(crate) fn of(integer: Scalar) -> Sign {
        if integer.is_signed_int() { Sign::Signed } else { Sign::Unsigned }
    }

    /// That of the usual arithmetic conversions, for two integers of one width.
    pub(crate) fn common(self, other: Sign) -> Sign {
        if self == other { self } else { Sign::Unsigned }
    }
}

/// A type without qualifiers. Equal types compare equal. An enumeration is the integer type that holds it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Void,
    /// A scalar, or a vector of this many lanes.
    Number(Scalar, u8),
    /// `long long`, which has 128 bits as in Clang. It is carried as two `ulong`s, the low one first.
    Wide(Sign),
    Pointer(PointerId),
    Array(ArrayId),
    Record(RecordId),
    Atomic(Scalar),
    Image {
        dim: ImageDim,
        access: ImageAccess,
        depth: bool,
    },
    Sampler,
    Event,
    Opaque(Opaque),
    /// It is carried as its `packet`, a pointer to `global` memory.
    Pipe {
        access: ImageAccess,
        packet: PointerId,
    },
    /// A block as a declaration gives it. No value has this type: that of a block is the record of what it captures.
    Block(SignatureId),
}

impl Type {
    pub(crate) const BOOL: Type = Type::Number(Scalar::Bool, 1);
    pub(crate) const CHAR: Type = Type::Number(Scalar::Char, 1);
    pub(crate) const INT: Type = Type::Number(Scalar::Int, 1);
    pub(crate) const UINT: Type = Type::Number(Scalar::UInt, 1);
    pub(crate) const ULONG: Type = Type::Number(Scalar::ULong, 1);

    pub(crate) fn scalar(self) -> Option<Scalar> {
        match self {
            Type::Number(scalar, 1) => Some(scalar),
            _ => None,
        }
    }

    /// The scalar, if it is an integer of up to 64 bits.
    pub(crate) fn integer(self) -> Option<Scalar> {
        self.scalar().filter(|&scalar| !is_float(scalar))
    }

    pub(crate) fn is_integer(self) -> bool {
        self.integer().is_some()
    }

    /// Of an integer, or of a vector's lanes. All else counts as unsigned.
    pub(crate) fn sign(self) -> Sign {
        match self {
            Type::Number(scalar, _) => Sign::of(scalar),
            Type::Wide(sign) => sign,
            _ => Sign::Unsigned,
        }
    }

    /// The `long` or `ulong` of a wide type's sign. Any other type stays as it is.
    pub(crate) fn narrowed(self) -> Type {
        if let Type::Wide(sign) = self { Type::Number(integer(8, sign), 1) } else { self }
    }

    pub(crate) fn is_wide(self) -> bool {
        matches!(self, Type::Wide(_))
    }

    /// Whether it is one number, of any width.
    pub(crate) fn is_arithmetic(self) -> bool {
        matches!(self, Type::Number(_, 1) | Type::Wide(_))
    }

    pub(crate) fn is_vector(self) -> bool {
        matches!(self, Type::Number(_, 2..))
    }

    pub(crate) fn is_pointer(self) -> bool {
        matches!(self, Type::Pointer(_))
    }

    /// Whether it is an opaque type that has a null value.
    pub(crate) fn is_handle(self) -> bool {
        matches!(self, Type::Opaque(Opaque::Reservation | Opaque::Queue | Opaque::DeviceEvent))
    }

    pub(crate) fn is_aggregate(self) -> bool {
        matches!(self, Type::Array(_) | Type::Record(_))
    }

    /// How many IR values carry it. An aggregate stays in memory.
    pub(crate) fn lanes(self) -> usize {
        match self {
            Type::Number(_, lanes) => lanes.into(),
            Type::Wide(_) => 2,
            Type::Opaque(opaque) => opaque.carrier().lanes(),
            Type::Void | Type::Array(_) | Type::Record(_) => 0,
            _ => 1,
        }
    }

    pub(crate) fn with(self, qualifiers: Qualifiers) -> Qualified {
        Qualified { ty: self, qualifiers }
    }
}

pub(crate) fn is_float(scalar: Scalar) -> bool {
    scalar >= Scalar::Half
}

pub(crate) fn scalar_size(scalar: Scalar) -> u32 {
    scalar.ty().bits().div_ceil(8)
}

/// The integer type of this many bytes.
pub(crate) fn integer(bytes: u32, sign: Sign) -> Scalar {
    use Scalar::*;
    let by_size = if sign == Sign::Signed { [Char, Short, Int, Long] } else { [UChar, UShort, UInt, ULong] };
    by_size[bytes.ilog2() as usize]
}

/// C's integer promotion.
pub(crate) fn promote(scalar: Scalar) -> Scalar {
    scalar.max(Scalar::Int)
}

/// Whether a pointer to `from` converts to a pointer to `to` without a cast.
pub(crate) fn encloses(to: Space, from: Space) -> bool {
    to == from || (to == Space::Generic && from != Space::Constant)
}

/// The alignment of `long16`, which is the largest that a type has unasked.
pub(crate) const WIDEST_ALIGNMENT: u32 = 128;

pub(crate) fn is_vector_width(lanes: u64) -> bool {
    matches!(lanes, 2 | 3 | 4 | 8 | 16)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(crate) struct Qualifiers {
    pub(crate) is_const: bool,
    pub(crate) is_volatile: bool,
    pub(crate) is_restrict: bool,
    pub(crate) space: Option<Space>,
    /// The log2 of an alignment that a typedef gives in place of the type's own.
    pub(crate) align: Option<u8>,
}

impl Qualifiers {
    pub(crate) fn in_space(space: Space) -> Qualifiers {
        Qualifiers { space: Some(space), ..Qualifiers::default() }
    }

    /// The qualifiers of a part of an object that has `outer`.
    pub(crate) fn within(self, outer: Qualifiers) -> Qualifiers {
        Qualifiers {
            is_const: self.is_const || outer.is_const,
            is_volatile: self.is_volatile || outer.is_volatile,
            space: outer.space,
            ..self
        }
    }
}

/// An array carries the qualifiers of its elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Qualified {
    pub(crate) ty: Type,
    pub(crate) qualifiers: Qualifiers,
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Qualified {
        ty.with(Qualifiers::default())
    }
}

impl Qualified {
    pub(crate) fn space(self) -> Space {
        self.qualifiers.space.unwrap_or(Space::Private)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) size: u32,
    pub(crate) align: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Array {
    pub(crate) element: Type,
    pub(crate) length: Option<u32>,
    pub(crate) stride: u32,
    align: u32,
    depth: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RecordKind {
    Struct,
    Union,
}

pub(crate) struct Record {
    pub(crate) tag: Option<Symbol>,
    /// The first typedef of it, which messages use if it has no tag.
    pub(crate) typedef_name: Option<Symbol>,
    pub(crate) loc: Loc,
    pub(crate) kind: RecordKind,
    pub(crate) fields: Vec<Field>,
    /// Each member's name, to the field that is it or, being anonymous, holds it.
    pub(crate) members: FxHashMap<Symbol, usize>,
    /// `None` until the closing brace.
    pub(crate) layout: Option<Layout>,
    pub(crate) depth: u32,
}

impl Record {
    /// An incomplete one.
    pub(crate) fn new(kind: RecordKind, tag: Option<Symbol>, loc: Loc) -> Record {
        let (fields, members) = Default::default();
        Record { tag, typedef_name: None, loc, kind, fields, members, layout: None, depth: 0 }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) name: Option<Symbol>,
    pub(crate) ty: Qualified,
    pub(crate) offset: u32,
}

pub(crate) struct Types {
    pointer_bytes: u32,
    /// What each pointer type points to, and how deep the type is.
    pointees: PrimaryMap<PointerId, (Qualified, u32)>,
    pointer_ids: FxHashMap<Qualified, PointerId>,
    pub(crate) arrays: PrimaryMap<ArrayId, Array>,
    array_ids: FxHashMap<(Type, Option<u32>), ArrayId>,
    pub(crate) records: PrimaryMap<RecordId, Record>,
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

    /// The type as a message shows it.
    pub(crate) fn display(&self, ty: Type, names: &Names) -> String {
        match ty {
            Type::Void => "void".into(),
            Type::Number(scalar, lanes) => SourceType::Number(scalar, lanes).to_string(),
            Type::Wide(Sign::Signed) => "long long".into(),
            Type::Wide(Sign::Unsigned) => "unsigned long long".into(),
            Type::Atomic(scalar) => Pointee::Atomic(scalar).to_string(),
            Type::Image { dim, access, depth } => SourceType::Image { dim, access, depth }.to_string(),
            Type::Sampler => SourceType::Sampler.to_string(),
            Type::Event => SourceType::Event.to_string(),
            Type::Opaque(opaque) => opaque.name().into(),
            Type::Pipe { access, packet } => {
                format!("{access} pipe {}", self.display(self.pointees[packet].0.ty, names))
            }
            Type::Block(id) => {
                let Signature { parameters, result } = &self.signatures[id].0;
                let parameters: Vec<_> = parameters.iter().map(|&ty| self.display(ty, names)).collect();
                format!("{} (^)({})", self.display(*result, names), parameters.join(", "))
            }
            Type::Record(id) => {
                let record = &self.records[id];
                let keyword = if record.kind == RecordKind::Union { "union" } else { "struct" };
                match (record.tag, record.typedef_name) {
                    (None, Some(name)) => names.get(name).into(),
                    (tag, _) => format!("{keyword} {}", tag.map_or("(unnamed)", |tag| names.get(tag))),
                }
            }
            Type::Pointer(id) => {
                let pointee = self.pointees[id].0;
                let constness = if pointee.qualifiers.is_const { " const" } else { "" };
                let volatility = if pointee.qualifiers.is_volatile { " volatile" } else { "" };
                let (qualifiers, name) =
                    (format!("{}{constness}{volatility}", pointee.space()), self.display(pointee.ty, names));
                if pointee.ty.is_pointer() {
                    format!("{name} {qualifiers} *")
                } else {
                    format!("{qualifiers} {name} *")
                }
            }
            Type::Array(_) => {
                let (mut text, mut rest) = (self.display(self.innermost(ty), names), ty);
                while let Type::Array(id) = rest {
                    text += &self.arrays[id].length.map_or("[]".into(), |length| format!("[{length}]"));
                    rest = self.arrays[id].element;
                }
                text
            }
        }
    }
}
