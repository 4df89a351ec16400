//! The operations, each described once.

use serde::{Deserialize, Serialize};

use crate::named_enum::named_enum;
use crate::{Access, AtomicOp, Event, Fence, FuncId, Global, ImageDim, ImageProperty, Sign, Slot, Space, Surface};

/// How an operation's operand and result types relate. The verifier and the builder read this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// This many integer operands and a result, all of one type. Only `and`, `or` and `xor` take `i1`.
    Int(u8),
    /// An integer, and an `i32` count of which only the low log2(width) bits matter.
    Shift,
    /// This many float operands and a result, all of one type.
    Float(u8),
    /// One operand, and a result of another type.
    Convert,
    /// A rule of its own.
    Special,
}

/// What a pass must respect before it moves, merges or deletes an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// A function of its operands that never traps, not even on division by zero.
    Pure,
    /// Reads memory.
    Read,
    /// Depends on which work-items are active: it may be deleted, but not moved across a condition.
    Lanes,
    /// Stays where it is.
    Write,
}

macro_rules! ops {
    (
        plain { $($(#[$doc:meta])* $plain:ident = $text:literal $shape:expr, $effect:ident;)* }
        with_data { $($(#[$data_doc:meta])* $rich:ident $fields:tt = $rich_text:literal $rich_effect:ident;)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $($(#[$doc])* $plain,)* $($(#[$data_doc])* $rich $fields,)* }

        impl Op {
            /// The operation without data of its own that has this name in the text form.
            pub fn from_name(text: &str) -> Option<Op> {
                match text { $($text => Some(Op::$plain),)* _ => None }
            }

            pub fn name(self) -> &'static str {
                match self { $(Op::$plain => $text,)* $(Op::$rich { .. } => $rich_text,)* }
            }

            #[inline]
            pub fn shape(self) -> Shape {
                use Shape::*;
                match self { $(Op::$plain => $shape,)* _ => Special }
            }

            #[inline]
            pub fn effect(self) -> Effect {
                match self {
                    Op::Load(Access { volatile: true, .. }) => Effect::Write,
                    $(Op::$plain => Effect::$effect,)*
                    $(Op::$rich { .. } => Effect::$rich_effect,)*
                }
            }
        }
    };
}

ops! {
    plain {
        Add = "add" Int(2), Pure;
        Sub = "sub" Int(2), Pure;
        Mul = "mul" Int(2), Pure;
        /// The high half of the signed product.
        MulHiS = "mulhi_s" Int(2), Pure;
        MulHiU = "mulhi_u" Int(2), Pure;
        DivS = "div_s" Int(2), Pure;
        DivU = "div_u" Int(2), Pure;
        RemS = "rem_s" Int(2), Pure;
        RemU = "rem_u" Int(2), Pure;
        And = "and" Int(2), Pure;
        Or = "or" Int(2), Pure;
        /// With all ones, this is `not`.
        Xor = "xor" Int(2), Pure;
        MinS = "min_s" Int(2), Pure;
        MinU = "min_u" Int(2), Pure;
        MaxS = "max_s" Int(2), Pure;
        MaxU = "max_u" Int(2), Pure;
        Shl = "shl" Shift, Pure;
        ShrS = "shr_s" Shift, Pure;
        ShrU = "shr_u" Shift, Pure;
        Abs = "abs" Int(1), Pure;
        /// Leading zeros of an `i32`; 32 for zero.
        Clz = "clz" Int(1), Pure;
        /// Set bits of an `i32`.
        Popcount = "popcount" Int(1), Pure;
        /// The bits of an `i32`, reversed.
        BitReverse = "bit_reverse" Int(1), Pure;

        FAdd = "fadd" Float(2), Pure;
        FSub = "fsub" Float(2), Pure;
        FMul = "fmul" Float(2), Pure;
        /// `a * b + c`, rounded once.
        Fma = "fma" Float(3), Pure;
        /// Correctly rounded for `f64`. Within 2.5 ULP for `f32` and 1 for `f16`, over the whole range.
        FDiv = "fdiv" Float(2), Pure;
        /// Correctly rounded for `f64`. Within 3 ULP for `f32` and 1 for `f16`.
        Sqrt = "sqrt" Float(1), Pure;
        /// The smaller operand, or the one that is not NaN.
        FMin = "fmin" Float(2), Pure;
        FMax = "fmax" Float(2), Pure;
        FNeg = "fneg" Float(1), Pure;
        FAbs = "fabs" Float(1), Pure;
        /// `f32` only, like the three other roundings.
        Floor = "floor" Float(1), Pure;
        Ceil = "ceil" Float(1), Pure;
        FTrunc = "ftrunc" Float(1), Pure;
        Rint = "rint" Float(1), Pure;
        /// `x + (y - x) * a` for `f32` operands `x, y, a`. Infinities may go wrong.
        Lerp = "lerp" Float(3), Pure;
        /// The hardware's approximation for `f32`, like the six after it.
        Rcp = "rcp" Float(1), Pure;
        Rsqrt = "rsqrt" Float(1), Pure;
        Exp2 = "exp2" Float(1), Pure;
        Log2 = "log2" Float(1), Pure;
        Sin = "sin" Float(1), Pure;
        Cos = "cos" Float(1), Pure;
        Pow = "pow" Float(2), Pure;

        ZExt = "zext" Convert, Pure;
        SExt = "sext" Convert, Pure;
        /// To a narrower integer, but not to `i1`.
        Trunc = "trunc" Convert, Pure;
        /// Between float types, to nearest even.
        FConvert = "fconvert" Convert, Pure;
        /// Towards zero, saturating; NaN gives zero.
        FToS = "ftos" Convert, Pure;
        FToU = "ftou" Convert, Pure;
        /// To nearest even.
        SToF = "stof" Convert, Pure;
        UToF = "utof" Convert, Pure;
        /// Between an integer and a float of one width.
        Bitcast = "bitcast" Convert, Pure;
        /// To the target's `size_t`.
        PtrToInt = "ptr_to_int" Convert, Pure;
        /// From the target's `size_t`.
        IntToPtr = "int_to_ptr" Convert, Pure;
        /// To or from the generic space.
        SpaceCast = "space_cast" Convert, Pure;

        /// `i1, a, b`.
        Select = "select" Special, Pure;
        /// `i32 low, i32 high` to the `i64` or `f64` of those halves. Only split 64-bit integers have it.
        Join = "join" Special, Pure;
        /// The low `i32` of an `i64` or an `f64`, likewise.
        LowHalf = "low_half" Special, Pure;
        HighHalf = "high_half" Special, Pure;
        /// A pointer plus a byte offset of the target's `size_t`. The result points into the same object.
        PtrAdd = "ptr_add" Special, Pure;
        /// `value, i32 lane`: that lane's pointer, or number of 8 to 64 bits. The lane is taken modulo the sub-group size.
        Shuffle = "shuffle" Special, Lanes;
        /// `i1` to an `i32` with a bit for each active lane of the sub-group where it holds.
        Ballot = "ballot" Special, Lanes;
        /// `i1` to an `i32`: the lowest active lane where it holds, or 32.
        FirstLane = "first_lane" Special, Lanes;
        /// A `constant` pointer to the format, then the arguments as scalars. Gives an `i32`: 0, or -1 if full.
        Printf = "printf" Special, Write;
        /// `image, x, y` within a 2D image, to four `i32`s that start with the texel's bytes, whatever its format.
        TexelLoad = "texel_load" Special, Read;
        /// `image, x, y`, then four `i32`s that start with the texel's bytes. A texel under four bytes must fit them.
        TexelStore = "texel_store" Special, Write;
        /// The value of a variable that has none, in a checking build. Takes the bits of its [`Loc`](crate::Loc).
        Unset = "unset" Special, Pure;
        /// A sampler to its `CLK_` bits.
        SamplerBits = "sampler_bits" Special, Pure;
    }
    with_data {
        /// Two integers or two pointers to an `i1`.
        ICmp(IntCond) = "icmp" Pure;
        FCmp(FloatCond) = "fcmp" Pure;
        /// Whether a generic pointer points into this space.
        InSpace(Space) = "in_space" Pure;
        SlotAddr(Slot) = "slot_addr" Pure;
        GlobalAddr(Global) = "global_addr" Pure;
        Query(Query) = "query" Pure;
        /// Reads one value at an `i32` byte offset, aligned to its size, of this by-value kernel argument.
        /// It may be moved ahead of the test that guards it, so an offset outside gives some value and does no harm.
        ArgRead(u16) = "arg_read" Pure;
        /// An address to 1 to 16 consecutive values of one type, which is not `i1`.
        Load(Access) = "load" Read;
        /// An address, then 1 to 16 values of one type.
        Store(Access) = "store" Write;
        /// A relaxed update of a number of 16 to 64 bits: an address, then operands of that type. Gives the old value.
        Atomic(AtomicOp, Access) = "atomic" Write;
        /// `destination, source`, in any two spaces. They are the same or do not overlap.
        Copy { size: u32, align: u16 } = "copy" Write;
        /// Sets the bytes at a pointer to zero.
        Zero { size: u32, align: u16 } = "zero" Write;
        /// An acquire and release fence.
        Fence(Fence) = "fence" Write;
        /// A fence, then a wait for the whole sub-group, where its lanes do not run in step anyway.
        SubGroupBarrier(Fence) = "sub_group_barrier" Write;
        /// A fence, then a wait for the whole work-group. Convergent.
        Barrier(Fence) = "barrier" Write;
        /// `image`, then `i32` coordinates, to four `f32` or `i32` channels. Zero or the border outside the image.
        ImageLoad(ImageDim) = "image_load" Read;
        /// `image, sampler`, then `f32` coordinates, to four `f32` or `i32` channels.
        ImageSample(ImageDim) = "image_sample" Read;
        /// `image`, then `i32` coordinates, then four `f32` or `i32` channels.
        ImageStore(ImageDim) = "image_store" Write;
        /// An image to an `i32`.
        ImageQuery(ImageProperty) = "image_query" Pure;
        Call(FuncId) = "call" Write;
        /// Tells the checker what the source does here. Only a checking build has it.
        Watch(Event) = "watch" Write;
    }
}

impl Op {
    pub fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | MulHiS | MulHiU | And | Or | Xor | MinS | MinU | MaxS | MaxU | FAdd | FMul)
    }

    /// How it reads or gives its integers. Where that makes no difference, they count as unsigned.
    pub fn sign(self) -> Sign {
        use Op::*;
        match self {
            MulHiS | DivS | RemS | MinS | MaxS | ShrS | Abs | SExt | FToS | SToF => Sign::Signed,
            ICmp(cond) if cond.is_signed() => Sign::Signed,
            _ => Sign::Unsigned,
        }
    }

    /// The access of a load, store or atomic, whose first operand is the address.
    pub fn access(self) -> Option<Access> {
        match self {
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    /// How many of its first operands are the handles of images and samplers.
    pub fn handle_count(self) -> usize {
        use Op::*;
        match self {
            ImageSample(_) => 2,
            ImageLoad(_) | ImageStore(_) | ImageQuery(_) | TexelLoad | TexelStore | SamplerBits => 1,
            _ => 0,
        }
    }

    /// The same load, store or atomic with another access.
    pub fn with_access(self, access: Access) -> Op {
        match self {
            Op::Load(_) => Op::Load(access),
            Op::Store(_) => Op::Store(access),
            Op::Atomic(update, _) => Op::Atomic(update, access),
            other => other,
        }
    }
}

impl AtomicOp {
    /// The operation that makes the new value of the old one and the operand. The exchanges have none.
    pub fn arithmetic(self) -> Option<Op> {
        Op::from_name(self.name())
    }
}

named_enum! {
    IntCond {
        Eq = "eq", Ne = "ne",
        LtS = "lt_s", LeS = "le_s", GtS = "gt_s", GeS = "ge_s",
        LtU = "lt_u", LeU = "le_u", GtU = "gt_u", GeU = "ge_u",
    }
}

impl IntCond {
    /// Holds exactly when `self` does not.
    pub fn negated(self) -> IntCond {
        use IntCond::*;
        [Ne, Eq, GeS, GtS, LeS, LtS, GeU, GtU, LeU, LtU][self as usize]
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> IntCond {
        use IntCond::*;
        [Eq, Ne, GtS, GeS, LtS, LeS, GtU, GeU, LtU, LeU][self as usize]
    }

    /// The same test, reading both operands as unsigned.
    pub fn unsigned(self) -> IntCond {
        use IntCond::*;
        [Eq, Ne, LtU, LeU, GtU, GeU, LtU, LeU, GtU, GeU][self as usize]
    }

    pub fn is_signed(self) -> bool {
        matches!(self, IntCond::LtS | IntCond::LeS | IntCond::GtS | IntCond::GeS)
    }
}

named_enum! {
    /// C's comparisons: with a NaN, only `ne` holds.
    FloatCond { Eq = "eq", Ne = "ne", Lt = "lt", Le = "le", Gt = "gt", Ge = "ge", }
}

impl FloatCond {
    /// The same test with its operands exchanged.
    pub fn swapped(self) -> FloatCond {
        use FloatCond::*;
        [Eq, Ne, Gt, Ge, Lt, Le][self as usize]
    }
}

/// A fact about the launch or the work-item. An `i32` unless stated; a `u8` is a dimension from 0 to 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Query {
    LocalId(u8),
    GroupId(u8),
    /// Of this group, which may be a smaller one at the edge of the range.
    LocalSize(u8),
    EnqueuedLocalSize(u8),
    NumGroups(u8),
    /// A `size_t`.
    GlobalSize(u8),
    /// A `size_t`.
    GlobalOffset(u8),
    WorkDim,
    /// Sub-groups are runs of consecutive linear local ids.
    SubGroupLocalId,
    SubGroupMaxSize,
    /// Lowered code only. A `size_t`: the flat address of a buffer argument, the program's data or the printf buffer.
    Address(Surface),
    /// Lowered code only. Where this buffer argument starts in its surface, or this `local` argument in local memory.
    ArgOffset(u16),
    /// Lowered code only. A property of this image argument.
    Image(u16, ImageProperty),
    /// Lowered code only. The `CLK_` bits of this sampler argument.
    SamplerBits(u16),
}
