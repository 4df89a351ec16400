//! What is known of a value. Each fact holds in every lane, enabled or not: bounds checks are dropped on their word.

use super::lanes::Lanes;
use super::op::IntOp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Facts {
    /// No lane is below or above these, unsigned.
    pub min: u32,
    pub max: u32,
    /// So many low bits are zero.
    pub zeros: u8,
    /// Each lane has all bits set, or none.
    pub mask: bool,
    /// A vector whose lanes are all equal.
    pub uniform: bool,
    /// A guess, not a promise: it comes from data that differs by lane, so it is unlikely to be consecutive.
    pub scattered: bool,
    /// A guess too: it is 64-bit elements or was shuffled from some, so those cost nothing to get back.
    pub qwords: bool,
}

impl Default for Facts {
    fn default() -> Facts {
        Facts::UNKNOWN
    }
}

/// All bits up to the highest that is set.
fn smear(bits: u32) -> u32 {
    u32::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

impl Facts {
    pub const UNKNOWN: Facts =
        Facts { min: 0, max: u32::MAX, zeros: 0, mask: false, uniform: false, scattered: false, qwords: false };
    pub const MASK: Facts = Facts { mask: true, ..Facts::UNKNOWN };
    pub const LOADED: Facts = Facts { scattered: true, ..Facts::UNKNOWN };
    pub const QWORDS: Facts = Facts { qwords: true, ..Facts::UNKNOWN };

    pub const fn at_most(max: u32) -> Facts {
        Facts { max, ..Facts::UNKNOWN }
    }

    pub fn of_constant(bits: u32) -> Facts {
        let (zeros, mask) = (bits.trailing_zeros() as u8, bits == 0 || bits == u32::MAX);
        Facts { min: bits, max: bits, zeros, mask, ..Facts::UNKNOWN }
    }

    pub fn of_lanes(lanes: &Lanes) -> Facts {
        lanes.iter().fold(Facts::of_constant(lanes[0]), |facts, &bits| facts.either(Facts::of_constant(bits)))
    }

    /// The facts of a value that is one or the other, lane by lane.
    pub fn either(self, other: Facts) -> Facts {
        Facts {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            zeros: self.zeros.min(other.zeros),
            mask: self.mask && other.mask,
            uniform: false,
            scattered: self.scattered || other.scattered,
            qwords: self.qwords || other.qwords,
        }
    }

    /// The bits that may be set.
    pub fn bits(self) -> u32 {
        smear(self.max) & u32::MAX.checked_shl(self.zeros.into()).unwrap_or(0)
    }

    pub fn is_positive(self) -> bool {
        self.max <= i32::MAX as u32
    }

    /// `constant` is the second operand's value, if that is known.
    pub fn of_int(op: IntOp, a: Facts, b: Facts, constant: Option<u32>) -> Facts {
        let either = a.either(b);
        let least_count = constant.unwrap_or(0).min(31);
        // An operation that never falls as its operands rise is bounded by theirs, unless it overflows.
        let rising = |max: Option<u32>| max.map_or((0, u32::MAX), |max| (op.apply(a.min, b.min), max));
        let ((min, max), zeros) = match op {
            IntOp::Add => match constant.map(u32::wrapping_neg).filter(|&less| less <= a.min) {
                Some(less) => ((a.min - less, a.max - less), either.zeros),
                None => (rising(a.max.checked_add(b.max)), either.zeros),
            },
            IntOp::Sub if a.min >= b.max => ((a.min - b.max, a.max - b.min), either.zeros),
            IntOp::Sub => ((0, u32::MAX), either.zeros),
            IntOp::Mul => (rising(a.max.checked_mul(b.max)), a.zeros + b.zeros),
            IntOp::MulHigh => (rising(Some(op.apply(a.max, b.max))), 0),
            IntOp::And => ((0, a.max.min(b.max).min(a.bits() & b.bits())), a.zeros.max(b.zeros)),
            IntOp::AndNot => ((0, b.max), b.zeros),
            IntOp::Or | IntOp::Xor => {
                let min = if op == IntOp::Or { a.min.max(b.min) } else { 0 };
                ((min, (a.bits() | b.bits()).min(a.max.saturating_add(b.max))), either.zeros)
            }
            IntOp::Shl => (rising(a.max.checked_mul(1 << b.max.min(31))), a.zeros + least_count as u8),
            IntOp::Shr => ((a.min >> b.max.min(31), a.max >> least_count), a.zeros.saturating_sub(b.max.min(32) as u8)),
            IntOp::Min => ((either.min, a.max.min(b.max)), either.zeros),
            IntOp::MaxSigned if a.is_positive() || b.is_positive() => {
                ((either.min, either.max.min(i32::MAX as u32)), either.zeros)
            }
            IntOp::Max | IntOp::MinSigned | IntOp::MaxSigned => ((either.min, either.max), either.zeros),
            IntOp::Sar | IntOp::Rotate | IntOp::MulHighSigned => ((0, u32::MAX), 0),
        };
        let mask = (op.is_bitwise() && either.mask) || (op == IntOp::Sar && (a.mask || constant == Some(31)));
        Facts { min, max, zeros: zeros.min(32), mask, qwords: either.qwords && op.is_bitwise(), ..either }
    }
}
