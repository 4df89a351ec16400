//! C's operators, as the preprocessor and the parser share them.

use std::cmp::Ordering;

use crate::symbol::{Symbol, sym};
use crate::types::Sign;

/// Higher binds tighter.
pub(crate) type Precedence = u8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnaryOp {
    Negate,
    Complement,
    Not,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

use BinaryOp::*;

impl BinaryOp {
    pub(crate) fn infix(symbol: Symbol) -> Option<(BinaryOp, Precedence)> {
        Some(match symbol {
            sym::OR => (Or, 1),
            sym::AND => (And, 2),
            sym::BAR => (BitOr, 3),
            sym::CARET => (BitXor, 4),
            sym::AMP => (BitAnd, 5),
            sym::EQ => (Eq, 6),
            sym::NE => (Ne, 6),
            sym::LT => (Lt, 7),
            sym::LE => (Le, 7),
            sym::GT => (Gt, 7),
            sym::GE => (Ge, 7),
            sym::SHL => (Shl, 8),
            sym::SHR => (Shr, 8),
            sym::PLUS => (Add, 9),
            sym::MINUS => (Sub, 9),
            sym::STAR => (Mul, 10),
            sym::SLASH => (Div, 10),
            sym::PERCENT => (Rem, 10),
            _ => return None,
        })
    }

    /// The operator within a compound assignment.
    pub(crate) fn compound(symbol: Symbol) -> Option<BinaryOp> {
        Some(match symbol {
            sym::PLUS_ASSIGN => Add,
            sym::MINUS_ASSIGN => Sub,
            sym::STAR_ASSIGN => Mul,
            sym::SLASH_ASSIGN => Div,
            sym::PERCENT_ASSIGN => Rem,
            sym::SHL_ASSIGN => Shl,
            sym::SHR_ASSIGN => Shr,
            sym::AMP_ASSIGN => BitAnd,
            sym::BAR_ASSIGN => BitOr,
            sym::CARET_ASSIGN => BitXor,
            _ => return None,
        })
    }

    pub(crate) fn is_shift(self) -> bool {
        matches!(self, Shl | Shr)
    }

    pub(crate) fn is_comparison(self) -> bool {
        matches!(self, Eq | Ne | Lt | Le | Gt | Ge)
    }

    pub(crate) fn is_logical(self) -> bool {
        matches!(self, And | Or)
    }

    pub(crate) fn gives_truth(self) -> bool {
        self.is_comparison() || self.is_logical()
    }

    pub(crate) fn needs_integers(self) -> bool {
        matches!(self, Rem | Shl | Shr | BitAnd | BitOr | BitXor)
    }

    /// The result of a comparison whose operands are in this order, or unordered.
    pub(crate) fn holds(self, order: Option<Ordering>) -> bool {
        match order {
            Some(Ordering::Less) => matches!(self, Ne | Lt | Le),
            Some(Ordering::Equal) => matches!(self, Eq | Le | Ge),
            Some(Ordering::Greater) => matches!(self, Ne | Gt | Ge),
            None => self == Ne,
        }
    }

    /// Works on integers of `width` bits, extended to 128 by their sign. The caller narrows the result.
    /// Shift counts wrap, as OpenCL says. `None` is a division by zero.
    pub(crate) fn on_integers(self, a: u128, b: u128, width: u32, sign: Sign) -> Option<u128> {
        let (count, signed) = (b as u32 & (width - 1), sign == Sign::Signed);
        Some(match self {
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            Div | Rem if b == 0 => return None,
            Div if signed => (a as i128).wrapping_div(b as i128) as u128,
            Rem if signed => (a as i128).wrapping_rem(b as i128) as u128,
            Div => a / b,
            Rem => a % b,
            Shl => a << count,
            Shr if signed => (a as i128 >> count) as u128,
            Shr => a >> count,
            BitAnd => a & b,
            BitOr => a | b,
            BitXor => a ^ b,
            And => (a != 0 && b != 0).into(),
            Or => (a != 0 || b != 0).into(),
            Eq | Ne | Lt | Le | Gt | Ge => {
                self.holds(Some(if signed { (a as i128).cmp(&(b as i128)) } else { a.cmp(&b) })).into()
            }
        })
    }
}
