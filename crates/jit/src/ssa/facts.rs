//! What is known of a value. Each fact holds in every lane, enabled or not: bounds checks are dropped on their word.

use super::{IntOp, Lanes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Facts {
    /// No lane is above this, unsigned.
    pub max: u32,
    /// So many low bits are zero.
    pub zeros: u8,
    pub mask: bool,
    /// A vector whose lanes are all equal.
    pub uniform: bool,
    /// A guess, not a promise: it comes from data that differs by lane, so it is unlikely to be consecutive.
    pub scattered: bool,
}

/// All bits up to the highest that is set.
fn smear(bits: u32) -> u32 {
    u32::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

impl Facts {
    pub const UNKNOWN: Facts = Facts { max: u32::MAX, zeros: 0, mask: false, uniform: false, scattered: false };
    pub const MASK: Facts = Facts { mask: true, ..Facts::UNKNOWN };

    pub const fn at_most(max: u32) -> Facts {
        Facts { max, ..Facts::UNKNOWN }
    }

    pub fn of_constant(bits: u32) -> Facts {
        Facts { max: bits, zeros: bits.trailing_zeros() as u8, mask: bits == 0 || bits == u32::MAX, ..Facts::UNKNOWN }
    }

    pub fn of_lanes(lanes: &Lanes) -> Facts {
        lanes.iter().fold(Facts::of_constant(0), |facts, &bits| facts.either(Facts::of_constant(bits)))
    }

    /// The facts of a value that is one or the other, lane by lane.
    pub fn either(self, other: Facts) -> Facts {
        Facts {
            max: self.max.max(other.max),
            zeros: self.zeros.min(other.zeros),
            mask: self.mask && other.mask,
            uniform: false,
            scattered: self.scattered || other.scattered,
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
        let (max, zeros) = match op {
            IntOp::Add => (a.max.saturating_add(b.max), either.zeros),
            IntOp::Sub => (u32::MAX, either.zeros),
            IntOp::Mul => (a.max.saturating_mul(b.max), a.zeros + b.zeros),
            IntOp::MulHigh => (IntOp::MulHigh.apply(a.max, b.max), 0),
            IntOp::And => (a.max.min(b.max).min(a.bits() & b.bits()), a.zeros.max(b.zeros)),
            IntOp::AndNot => (b.max, b.zeros),
            IntOp::Or | IntOp::Xor => ((a.bits() | b.bits()).min(a.max.saturating_add(b.max)), either.zeros),
            IntOp::Shl => (a.max.saturating_mul(1 << b.max.min(31)), a.zeros + least_count as u8),
            IntOp::Shr => (a.max >> least_count, a.zeros.saturating_sub(b.max.min(32) as u8)),
            IntOp::Min => (a.max.min(b.max), either.zeros),
            IntOp::MaxSigned if a.is_positive() || b.is_positive() => (either.max.min(i32::MAX as u32), either.zeros),
            IntOp::Max | IntOp::MinSigned | IntOp::MaxSigned => (either.max, either.zeros),
            IntOp::Sar | IntOp::MulHighSigned => (u32::MAX, 0),
        };
        let mask = (op.is_bitwise() && either.mask) || (op == IntOp::Sar && (a.mask || constant == Some(31)));
        Facts { max, zeros: zeros.min(32), mask, ..either }
    }
}
