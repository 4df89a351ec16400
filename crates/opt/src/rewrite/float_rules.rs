//! Identities of float arithmetic. Each gives the same number for every input, signed zeros included.

use cruller_ir::{Op, Type, Value};

use super::evaluate::{evaluate, float_bits};
use super::rewriter::Rewriter;

impl Rewriter<'_> {
    pub(super) fn fold_float(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        use Op::*;
        let is =
            |value: Value, number: f64| self.func.as_const(value).is_some_and(|bits| bits == float_bits(ty, number));
        match (op, args) {
            (FAdd, &[a, b]) if is(b, -0.0) => Some(a),
            (FSub, &[a, b]) if is(b, 0.0) => Some(a),
            (FMul, &[a, b]) if is(b, 1.0) => Some(a),
            (FMul, &[a, b]) if is(b, -1.0) => Some(self.op(FNeg, &[a])),
            (Fma, &[a, b, c]) if is(b, 1.0) => Some(self.op(FAdd, &[a, c])),
            (Fma, &[a, b, c]) if is(c, -0.0) => Some(self.op(FMul, &[a, b])),
            (FDiv, &[a, b]) => {
                let reciprocal = exact_reciprocal(self.func.as_const(b)?, ty)?;
                Some(self.op_const(FMul, a, reciprocal))
            }
            (FNeg | FAbs, &[a]) => match (op, self.unary(a)?) {
                (FNeg, (FNeg, inner)) => Some(inner),
                (FAbs, (FNeg | FAbs, inner)) => Some(self.op(FAbs, &[inner])),
                _ => None,
            },
            _ => None,
        }
    }
}

/// The reciprocal of a power of two, if both are normal numbers.
fn exact_reciprocal(bits: u64, ty: Type) -> Option<u64> {
    let exponent = float_bits(ty, f64::INFINITY);
    let is_normal_power = |bits: u64| {
        let magnitude = bits & ty.mask() >> 1;
        magnitude & !exponent == 0 && magnitude != 0 && magnitude != exponent
    };
    let reciprocal = evaluate(Op::FDiv, ty, &[float_bits(ty, 1.0), bits], ty)?;
    (is_normal_power(bits) && is_normal_power(reciprocal)).then_some(reciprocal)
}
