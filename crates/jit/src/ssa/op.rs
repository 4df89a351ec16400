//! The operations of the SSA form.

use serde::{Deserialize, Serialize};

use super::lanes::{LaneSet, Pattern, Picks};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A scalar, or the bits of a mask.
    Const(u32),
    /// A constant whose lanes differ.
    Lanes(Pattern),
    /// Memory that does not change during the dispatch.
    Field(Address),
    /// Memory that does not change during a work-group.
    GroupField(Address),
    /// The phi with this index in its block.
    Phi(u32),
    /// A scalar in every lane.
    Splat,
    /// A `Splat` plus a constant for each lane.
    Ramp(Pattern),
    Extract(u8),
    Shuffle(Picks),
    /// `(indices, table, more)`: each lane picks the lane that the low bits of its index name, in one vector or two.
    Permute,
    /// A mask, as the low bits of a scalar.
    MaskBits,
    Int(IntOp),
    /// Pairs of lanes are 64-bit integers.
    Qword(QwordOp),
    Count(Bits),
    /// The bitwise function of three operands with this truth table. The first gives the highest bit of its index.
    Logic(u8),
    /// `(a, b, guard)`: the mask of a test between integers. It is clear outside the guard, if there is one.
    Compare(Test, Width),
    /// `(mask, if set, if clear)`. The width is that of the mask's lanes.
    Select(Width),
    Float(FloatOp, Precision, FloatMode),
    /// `(a, b, otherwise, mask)`. What a fused multiply-add leaves in the other lanes is its addend.
    Guarded(Arithmetic),
    /// A mask for a register of its own, from a vector mask or a scalar one.
    ToMask(Width),
    FromMask(Width),
    /// `(low, high)`: one mask of dwords from two of qwords.
    JoinMasks,
    /// The upper half of a mask of dwords, as a mask of qwords. The lower half needs no operation.
    UpperMask,
    /// The host address of an offset that is known to lie inside a surface.
    Pointer(Surface),

    /// `(offset)`: a pointer from which the window can be read. If part of it is outside the surface, the pointer is to
    /// a copy that holds zero there.
    Window(Window),
    /// `(pointer)`: reads this many bytes further on.
    Load(Shape, i32),
    /// Reads the context or the frame.
    Get(Address),
    /// `(offsets, mask, start, high halves)`: reads an element for each lane. Bits above the element are unspecified.
    /// There is a start only for [`Spacing::Table`].
    Gather(Access),
    /// `(offsets)`: offsets from [`Runs::base`] at which the runs can be read. If part of one is outside the surface,
    /// they lead to a copy that holds zero there.
    LocateRuns(Runs),
    /// `(offsets)`: one of the vectors that the runs fill. See [`Runs::lane`].
    GatherRuns(Runs, u8),

    /// `(data)`: writes the context or the frame.
    Put(Address),
    /// `(offset, mask, data)`: writes the lanes in a row, or one scalar, this many bytes past the offset. If the access
    /// needs no check, a pointer stands for the offset.
    Store(Access, i32),
    /// `(offsets, mask, data, high halves)`: writes an element for each lane, in order.
    Scatter(Access),
    /// As `Scatter`, but it updates each element, and gives what it held. Qwords come and go through the context.
    Atomic(Access, AtomicOp),
    /// Orders this thread's stores before its later loads, for other host threads.
    Fence,
    /// Has the interpreter execute the instruction with this index on the context's registers.
    Interpret(u32),
    /// Stops the launch at the instruction with this index, which the thread cannot go past.
    Trap(u32),
    /// `(pointer)`: leaves if the dword there says that the launch has been cancelled.
    Poll,
    /// Waits until each thread of the group has ended or reached a barrier.
    Barrier,
    /// As `Poll`, and now and then it gives the group's other threads a turn.
    Yield,
}

impl Op {
    /// Whether it stays in the block that made it.
    pub fn is_pinned(self) -> bool {
        use Op::*;
        matches!(self, Phi(_) | Window(_) | Load(..) | Get(_) | Gather(_) | LocateRuns(_) | GatherRuns(..))
            || self.has_effect()
    }

    /// Whether it must run even if nothing uses it. No read may move past it.
    pub fn has_effect(self) -> bool {
        use Op::*;
        matches!(
            self,
            Put(_) | Store(..) | Scatter(_) | Atomic(..) | Fence | Interpret(_) | Trap(_) | Poll | Barrier | Yield
        )
    }

    /// The mode that it needs the processor to be in.
    pub fn float_mode(self) -> Option<FloatMode> {
        match self {
            Op::Float(_, _, mode) | Op::Guarded(Arithmetic::Float(_, _, mode)) => Some(mode),
            Op::Atomic(_, AtomicOp::Float(_)) => Some(FloatMode::default()),
            _ => None,
        }
    }
}

/// What a lane of an operation is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    Dword,
    /// Two lanes of the vector.
    Qword,
}

/// What a mask can guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Int(IntOp),
    Qword(QwordOp),
    Float(FloatOp, Precision, FloatMode),
}

/// The two blocks of memory that generated code keeps a register pointing at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Area {
    /// One for each host thread.
    #[default]
    Context,
    /// One for each hardware thread of the work-group.
    Frame,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Address {
    pub area: Area,
    pub offset: u32,
}

impl Address {
    pub const fn context(offset: usize) -> Address {
        Address { area: Area::Context, offset: offset as u32 }
    }

    pub const fn frame(offset: usize) -> Address {
        Address { area: Area::Frame, offset: offset as u32 }
    }

    pub const fn plus(self, bytes: usize) -> Address {
        Address { offset: self.offset + bytes as u32, ..self }
    }
}

/// Memory that messages reach, named by the place of its bounds in the context. An address in the frame is instead
/// the memory itself, and accesses to that are never checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Surface(pub Address);

/// The bytes from `start` to `end` past an offset, which one check covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Window {
    pub surface: Surface,
    pub start: i32,
    pub end: i32,
    /// How many bytes its loads take together.
    pub loaded: u16,
    /// An element of this many bytes reads as zero if it starts outside the surface.
    pub element: u8,
    /// Whether other host threads can reach the memory.
    pub shared: bool,
}

/// What a load makes of the bytes. The first number is the bytes in an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// A scalar.
    One(u8),
    /// A scalar, which lies further on by a second operand times 1, 2, 4 or 8.
    Indexed(u8, u8),
    /// One dword, in every lane.
    Spread,
    /// So many consecutive elements, in the first lanes. Without masks, that is a power of two from a quad up.
    Row(u8, u8),
    /// An element for each lane, at these distances.
    Each(u8, Pattern),
    /// Four dwords for each of so many quads, at the distances in the pattern's first lanes.
    Quads(u8, Pattern),
}

/// What is expected of the offsets of an access by lanes. Any guess gives the right result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Spacing {
    #[default]
    Scattered,
    Near,
    Consecutive,
    /// They are aligned, and lie within so many bytes of a start. This is a promise.
    Table(u16),
    /// So many lanes in a row are one element of several dwords. This is a promise.
    Runs(u8),
}

/// An access by lanes. With no mask among the operands, `lanes` alone decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    pub surface: Surface,
    /// Bytes in an element: 1, 2 or 4, or 8 for an atomic operation.
    pub element: u8,
    /// Those that may take part. A mask has no others set.
    pub lanes: LaneSet,
    /// False if every lane's offset is known to lie inside.
    pub checked: bool,
    pub spacing: Spacing,
    /// Whether other host threads can reach the memory.
    pub shared: bool,
}

/// Consecutive dwords for each lane, which one check covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Runs {
    pub surface: Surface,
    /// Whether they may be outside the surface, and so are located before they are gathered.
    pub checked: bool,
    /// If so, a place in the context that starts with the pointer that the offsets count from.
    pub base: Address,
    /// The length of each run: 8 or 16.
    pub bytes: u8,
    pub lanes: LaneSet,
    /// Whether the lanes seem to walk through lists, which the next lanes continue.
    pub streams: bool,
}

impl Runs {
    /// How many runs fit in a vector of so many lanes.
    pub fn slots(self, lanes: usize) -> usize {
        4 * lanes / usize::from(self.bytes)
    }

    /// The lane whose run fills a slot of a vector. Quads are dealt out so that shuffles within quads transpose them,
    /// and pairs stay in order, as doubles are wanted.
    pub fn lane(self, lanes: usize, vector: usize, slot: usize) -> usize {
        if self.bytes == 16 { vector + 4 * slot } else { vector * self.slots(lanes) + slot }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AtomicOp {
    Swap,
    /// What it expects is in the context.
    CompareExchange,
    /// The operand is on the left.
    Combine(IntOp),
    /// Stores the operand if the test holds between it and the old value, or if that is NaN. `Equal` instead tests
    /// what the context expects, and lets a NaN stay.
    Float(FloatTest),
}

impl AtomicOp {
    /// The new value of an element of 4 or 8 bytes. Bits above those are ignored.
    pub fn apply(self, bytes: usize, old: u64, data: u64, expected: u64) -> u64 {
        // Shifted to the top, values of either width compare alike.
        let [old_top, data_top, expected_top] = [old, data, expected].map(|bits| bits << (64 - 8 * bytes));
        let [old_float, data_float, expected_float] = [old, data, expected].map(|bits| f32::from_bits(bits as u32));
        let replaces = match self {
            AtomicOp::Combine(IntOp::Add) => return data.wrapping_add(old),
            AtomicOp::Combine(IntOp::Sub) => return data.wrapping_sub(old),
            AtomicOp::Combine(IntOp::And) => return data & old,
            AtomicOp::Combine(IntOp::Or) => return data | old,
            AtomicOp::Combine(IntOp::Xor) => return data ^ old,
            AtomicOp::Combine(IntOp::Min) => data_top < old_top,
            AtomicOp::Combine(IntOp::Max) => data_top > old_top,
            AtomicOp::Combine(IntOp::MinSigned) => (data_top as i64) < old_top as i64,
            AtomicOp::Combine(IntOp::MaxSigned) => data_top as i64 > old_top as i64,
            AtomicOp::Combine(op) => unreachable!("{op:?} is not atomic"),
            AtomicOp::Swap => true,
            AtomicOp::CompareExchange => old_top == expected_top,
            AtomicOp::Float(FloatTest::Equal) => old_float == expected_float,
            AtomicOp::Float(FloatTest::Less) => data_float < old_float || old_float.is_nan(),
            AtomicOp::Float(_) => data_float > old_float || old_float.is_nan(),
        };
        if replaces { data } else { old }
    }
}

/// Shift counts must be below 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    MulHigh,
    MulHighSigned,
    And,
    /// `!a & b`.
    AndNot,
    Or,
    Xor,
    Shl,
    Shr,
    Sar,
    /// To the left.
    Rotate,
    Min,
    Max,
    MinSigned,
    MaxSigned,
}

impl IntOp {
    pub fn commutes(self) -> bool {
        !matches!(self, IntOp::Sub | IntOp::AndNot | IntOp::Shl | IntOp::Shr | IntOp::Sar | IntOp::Rotate)
    }

    pub fn is_bitwise(self) -> bool {
        matches!(self, IntOp::And | IntOp::AndNot | IntOp::Or | IntOp::Xor)
    }

    pub fn apply(self, a: u32, b: u32) -> u32 {
        match self {
            IntOp::Add => a.wrapping_add(b),
            IntOp::Sub => a.wrapping_sub(b),
            IntOp::Mul => a.wrapping_mul(b),
            IntOp::MulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            IntOp::MulHighSigned => ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32,
            IntOp::And => a & b,
            IntOp::AndNot => !a & b,
            IntOp::Or => a | b,
            IntOp::Xor => a ^ b,
            IntOp::Shl => a.wrapping_shl(b),
            IntOp::Shr => a.wrapping_shr(b),
            IntOp::Sar => (a as i32).wrapping_shr(b) as u32,
            IntOp::Rotate => a.rotate_left(b),
            IntOp::Min => a.min(b),
            IntOp::Max => a.max(b),
            IntOp::MinSigned => (a as i32).min(b as i32) as u32,
            IntOp::MaxSigned => (a as i32).max(b as i32) as u32,
        }
    }
}

/// Shift counts must be below 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QwordOp {
    Add,
    Sub,
    Mul,
    /// The whole product of the low dwords.
    MulLow,
    MulLowSigned,
    Shl,
    Shr,
    Sar,
    Rotate,
}

impl QwordOp {
    pub fn commutes(self) -> bool {
        matches!(self, QwordOp::Add | QwordOp::Mul | QwordOp::MulLow | QwordOp::MulLowSigned)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bits {
    LeadingZeros,
    Ones,
}

/// Only a mask in a register of its own can come from a negated test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Equal,
    /// Signed.
    Greater,
    /// Unsigned.
    Above,
    NotEqual,
    NotGreater,
    NotAbove,
}

impl Test {
    pub fn holds(self, a: u32, b: u32) -> bool {
        match self {
            Test::Equal => a == b,
            Test::Greater => a as i32 > b as i32,
            Test::Above => a > b,
            _ => !self.negated().holds(a, b),
        }
    }

    pub fn negated(self) -> Test {
        use Test::*;
        [NotEqual, NotGreater, NotAbove, Equal, Greater, Above][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    Single,
    /// Two lanes each. The 32-bit side of a conversion is in the first half of its vector.
    Double,
}

impl Precision {
    pub fn width(self) -> Width {
        if self == Precision::Single { Width::Dword } else { Width::Qword }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Rounding {
    #[default]
    Nearest,
    Down,
    Up,
    Zero,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatMode {
    pub rounding: Rounding,
    /// Denormal inputs and results become zero.
    pub flush: bool,
}

/// The first six are false for NaN, and the others are their negations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FloatTest {
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Ordered,
    NotEqual,
    NotLess,
    NotLessOrEqual,
    NotGreater,
    NotGreaterOrEqual,
    Unordered,
}

impl FloatTest {
    pub fn negated(self) -> FloatTest {
        use FloatTest::*;
        let negations = [NotEqual, NotLess, NotLessOrEqual, NotGreater, NotGreaterOrEqual, Unordered];
        [negations, [Equal, Less, LessOrEqual, Greater, GreaterOrEqual, Ordered]].as_flattened()[self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    /// `if a < b { a } else { b }`.
    Min,
    /// `if a > b { a } else { b }`.
    Max,
    /// `a * b + c`, rounded once.
    Fma(Negated),
    Round(Rounding),
    /// It can have a guard, as [`Op::Compare`] can.
    Compare(FloatTest),
    FromInt,
    FromUint,
    /// To a signed dword, towards zero. What does not fit gives `i32::MIN`.
    ToInt,
    /// What does not fit gives `u32::MAX`.
    ToUint,
    /// From the next smaller float. A half has a lane to itself, with zero above it.
    Widen,
    Narrow,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Negated {
    pub product: bool,
    pub addend: bool,
}

impl FloatOp {
    pub const FMA: FloatOp = FloatOp::Fma(Negated { product: false, addend: false });
}
