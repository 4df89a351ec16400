//! Which operands are computed whether they are wanted or not, to save a branch.

use cruller_ir::Space;

use crate::ast::{ExprId, ExprKind, Unit};
use crate::operator::BinaryOp;

/// The most operators in such an operand.
const MOST_OPERATORS: u32 = 12;

/// Whether an expression is small, has no effects, and reads only private variables at fixed offsets.
pub(super) fn is_cheap(unit: &Unit, expr: ExprId) -> bool {
    let mut budget = MOST_OPERATORS;
    fits_budget(unit, expr, &mut budget)
}

fn fits_budget(unit: &Unit, expr: ExprId, budget: &mut u32) -> bool {
    use ExprKind::*;
    if *budget == 0 || unit[expr].qualifiers.is_volatile {
        return false;
    }
    *budget -= 1;
    let mut fits = |operand| fits_budget(unit, operand, budget);
    match unit[expr].kind {
        Const(_) => true,
        Var(var) => unit.vars[var].ty.space() == Space::Private,
        Member(a, _) | Swizzle(a, _) | Convert(a) | Reinterpret(a) | Unary(_, a) => fits(a),
        Binary { op: BinaryOp::Div | BinaryOp::Rem, .. } => false,
        Binary { left, right, .. } => fits(left) && fits(right),
        Conditional(a, b, c) => fits(a) && fits(b) && fits(c),
        _ => false,
    }
}
