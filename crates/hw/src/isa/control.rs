//! The fields that say how an instruction runs. Source of the codes: Mesa's `elk_eu_defines.h`.

use super::coded_enum;

coded_enum! {
    /// How many lanes an instruction has.
    #[derive(PartialOrd, Ord)]
    pub enum ExecSize {
        Simd1 = 0, "1";
        Simd2 = 1, "2";
        Simd4 = 2, "4";
        Simd8 = 3, "8";
        Simd16 = 4, "16";
        Simd32 = 5, "32";
    }
}

impl ExecSize {
    pub const fn lanes(self) -> u32 {
        1 << self.code()
    }

    pub const fn from_lanes(lanes: u32) -> Option<ExecSize> {
        if lanes.is_power_of_two() { ExecSize::from_code(lanes.ilog2()) } else { None }
    }
}

coded_enum! {
    /// The test whose outcome goes to the flag: between the sources for `cmp` and `sel`, else of the result
    /// against zero.
    pub enum CondMod {
        Eq = 1, "eq";
        Ne = 2, "ne";
        Gt = 3, "gt";
        Ge = 4, "ge";
        Lt = 5, "lt";
        Le = 6, "le";
        Overflow = 8, "ov";
        Unordered = 9, "un";
    }
}

coded_enum! {
    /// How flag bits become a lane's predicate.
    pub enum PredMode {
        /// The lane's own bit.
        Normal = 1, "";
        /// The lane's bit in either of `f0` and `f1`.
        AnyV = 2, "anyv";
        /// The lane's bit in both of `f0` and `f1`.
        AllV = 3, "allv";
        Any2H = 4, "any2h";
        All2H = 5, "all2h";
        Any4H = 6, "any4h";
        All4H = 7, "all4h";
        Any8H = 8, "any8h";
        All8H = 9, "all8h";
        Any16H = 10, "any16h";
        All16H = 11, "all16h";
        Any32H = 12, "any32h";
        All32H = 13, "all32h";
        /// Align16 only: the first bit of the lane's group of four. `Y`, `Z` and `W` take the others.
        X = 18, "x";
        Y = 19, "y";
        Z = 20, "z";
        W = 21, "w";
    }
}

/// How an instruction's operands are laid out, which changes the meaning of some fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AccessMode {
    /// By regions, from any byte.
    Align1,
    /// In vectors of four with swizzles, from a multiple of 16 bytes.
    Align16,
}

impl PredMode {
    /// The mode that the predicate field names. Align16 gives codes 2 to 5 meanings of its own and ends at 7.
    pub(super) const fn from_field(code: u32, mode: AccessMode) -> Option<PredMode> {
        match (code, mode) {
            (2..=5, AccessMode::Align16) => PredMode::from_code(code + 16),
            (8.., AccessMode::Align16) => None,
            _ => PredMode::from_code(code),
        }
    }

    pub(super) fn field(self, mode: AccessMode) -> Option<u32> {
        Some(self.code() % 16).filter(|&code| PredMode::from_field(code, mode) == Some(self))
    }

    /// For the horizontal modes: how many neighbouring bits are combined, and whether all must be set.
    /// The bits of disabled lanes count too.
    pub const fn group(self) -> Option<(u32, bool)> {
        match self.code() {
            code @ 4..=13 => Some((1 << (code / 2 - 1), code % 2 == 1)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predicate {
    pub mode: PredMode,
    /// Applied after the bits are combined.
    pub invert: bool,
}

impl Predicate {
    pub const NORMAL: Predicate = Predicate { mode: PredMode::Normal, invert: false };
    pub const INVERTED: Predicate = Predicate { mode: PredMode::Normal, invert: true };
}

coded_enum! {
    #[derive(Default)]
    pub enum ThreadControl {
        #[default]
        Normal = 0, "";
        Atomic = 1, "Atomic";
        Switch = 2, "Switch";
        NoPreempt = 3, "NoPreempt";
    }
}

coded_enum! {
    /// The functions of the `math` instruction.
    pub enum MathFn {
        Inv = 1, "inv";
        /// Base 2.
        Log = 2, "log";
        /// Base 2.
        Exp = 3, "exp";
        Sqrt = 4, "sqt";
        Rsqrt = 5, "rsqt";
        Sin = 6, "sin";
        Cos = 7, "cos";
        Fdiv = 9, "fdiv";
        Pow = 10, "pow";
        /// The quotient, and the remainder in the next register.
        IntDivRem = 11, "idiv";
        IntQuotient = 12, "iqot";
        IntRemainder = 13, "irem";
        /// The first step of a correctly rounded division. Sets the flag where the result is already final.
        Invm = 14, "invm";
        /// The first step of a correctly rounded square root. Sets the flag as `Invm` does.
        Rsqrtm = 15, "rsqtm";
    }
}

impl MathFn {
    pub const fn srcs(self) -> usize {
        if self.is_int_div() || matches!(self, MathFn::Fdiv | MathFn::Pow | MathFn::Invm) { 2 } else { 1 }
    }

    pub const fn is_int_div(self) -> bool {
        matches!(self, MathFn::IntDivRem | MathFn::IntQuotient | MathFn::IntRemainder)
    }

    /// Whether it begins a sequence of `madm`, and so is Align16 and names special accumulators.
    pub const fn is_macro(self) -> bool {
        matches!(self, MathFn::Invm | MathFn::Rsqrtm)
    }
}
