//! The operations of the SSA form. A mask has all bits of a lane set, or none.

use super::{Pattern, Shuffle, WindowId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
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
    Shuffle(Shuffle),
    /// `(source, indices)`: each lane picks the lane named by the low three bits of its index.
    Permute,
    /// A vector mask, as the low bits of a scalar.
    MaskBits,
    Int(IntOp),
    /// The mask of a test between two integers.
    Compare(Test),
    /// `(mask, if set, if clear)`.
    Select,
    Float(FloatOp, Precision, FloatMode),
    /// The host address of an offset that is known to lie inside a surface.
    Pointer(Surface),

    /// `(offset)`: a pointer from which the window can be read. If part of it is outside the surface, the pointer is to
    /// a copy that holds zero there.
    Window(WindowId),
    /// `(pointer)`: reads this many bytes further on.
    Load(Shape, i32),
    /// Reads the context.
    Get(Address),
    /// `(offsets, mask, -, high halves)`: reads an element for each lane. Bits above the element are unspecified.
    Gather(Access),
    /// `(offsets)`: offsets from [`Runs::base`] at which the runs can be read. If part of one is outside the surface,
    /// they lead to a copy that holds zero there.
    LocateRuns(Runs),
    /// `(located offsets)`: fills the halves of a vector from the offsets in this lane, 0 or 2, and in the next.
    GatherRuns(Runs, u8),

    /// `(data)`: writes the context.
    Put(Address),
    /// `(offset, mask, data)`: writes eight consecutive elements, or one scalar, this many bytes past the offset. If
    /// the access needs no check, a pointer stands for the offset.
    Store(Access, i32),
    /// `(offsets, mask, data, high halves)`: writes an element for each lane, in order.
    Scatter(Access),
    /// As `Scatter`, but it updates each dword, and gives what it held.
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
}

/// The two blocks of memory that generated code keeps a register pointing at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Area {
    /// One for each host thread.
    Context,
    /// One for each hardware thread of the work-group.
    Frame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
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

/// Memory that messages reach, named by the place of its [`Bounds`](crate::layout::Bounds).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Surface(pub Address);

/// The bytes from `start` to `end` past an offset, which one check covers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    pub surface: Surface,
    pub start: i32,
    pub end: i32,
    /// How many bytes its loads take together.
    pub loaded: i32,
    /// An element of this many bytes reads as zero if it starts outside the surface.
    pub element: u8,
    /// Whether other host threads can reach the memory.
    pub shared: bool,
}

/// What a load makes of the bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    /// One element of this many bytes, as a scalar.
    One(u8),
    /// One dword, in every lane.
    Spread,
    /// Eight consecutive elements of this many bytes.
    Eight(u8),
    /// Four dwords, and four more from this many bytes further on.
    Quads(i32),
}

/// An access by lanes. A mask of [`Value::NONE`](super::Value::NONE) leaves `lanes` alone to decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub surface: Surface,
    /// Bytes in an element: 1, 2 or 4.
    pub element: u8,
    /// The lanes that may take part, a bit each.
    pub lanes: u8,
    /// False if every lane's offset is known to lie inside.
    pub checked: bool,
    /// Whether it is worth testing for consecutive offsets.
    pub maybe_consecutive: bool,
    /// Whether other host threads can reach the memory.
    pub shared: bool,
}

/// Consecutive dwords for each lane, which one check covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Runs {
    pub surface: Surface,
    /// A [`Located`](crate::layout::Located), which starts with the pointer that the offsets count from.
    pub base: Address,
    /// How much of each run counts: 8 or 16.
    pub bytes: u8,
    /// Whether the lanes seem to walk through lists, which the next lanes continue.
    pub streams: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AtomicOp {
    Swap,
    /// What it expects is in the context.
    CompareExchange,
    Combine(IntOp),
}

impl AtomicOp {
    pub fn apply(self, old: u32, data: u32, expected: u32) -> u32 {
        match self {
            AtomicOp::CompareExchange if old != expected => old,
            AtomicOp::Swap | AtomicOp::CompareExchange => data,
            AtomicOp::Combine(op) => op.apply(old, data),
        }
    }
}

/// Shift counts must be below 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum IntOp {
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
    Min,
    Max,
    MinSigned,
    MaxSigned,
}

impl IntOp {
    pub fn commutes(self) -> bool {
        !matches!(self, IntOp::Sub | IntOp::AndNot | IntOp::Shl | IntOp::Shr | IntOp::Sar)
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
            IntOp::Min => a.min(b),
            IntOp::Max => a.max(b),
            IntOp::MinSigned => (a as i32).min(b as i32) as u32,
            IntOp::MaxSigned => (a as i32).max(b as i32) as u32,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Test {
    Equal,
    /// Signed.
    Greater,
    /// Unsigned. Vectors lack it.
    Above,
}

impl Test {
    pub fn holds(self, a: u32, b: u32) -> bool {
        match self {
            Test::Equal => a == b,
            Test::Greater => a as i32 > b as i32,
            Test::Above => a > b,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Precision {
    Single,
    /// Four lanes of two dwords. The 32-bit side of a conversion is in lanes 0 to 3.
    Double,
}

/// The codes are x86's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Rounding {
    #[default]
    Nearest,
    Down,
    Up,
    Zero,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct FloatMode {
    pub rounding: Rounding,
    /// Denormal inputs and results become zero.
    pub flush: bool,
}

/// The codes are those of `vcmpps`. Only `NotEqual` and `Unordered` hold for NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatTest {
    Equal = 0x00,
    Less = 0x11,
    LessOrEqual = 0x12,
    Unordered = 0x03,
    NotEqual = 0x04,
    GreaterOrEqual = 0x1d,
    Greater = 0x1e,
}

/// Each is what the x86 instruction of that name does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    Min,
    Max,
    /// `a * b + c`, rounded once.
    Fma {
        negate_product: bool,
        negate_addend: bool,
    },
    Round(Rounding),
    Compare(FloatTest),
    /// From a signed dword.
    FromInt,
    /// To a signed dword, towards zero. What does not fit gives `i32::MIN`.
    ToInt,
    /// From the next smaller float. A half has a lane to itself, with zero above it.
    Widen,
    Narrow,
}

impl FloatOp {
    pub const FMA: FloatOp = FloatOp::Fma { negate_product: false, negate_addend: false };
}
