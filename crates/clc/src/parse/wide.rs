//! `long long`. Operations on constants fold here, and the others become calls to the library's `wide.cl`.

use cruller_ir::Scalar;

use super::Parser;
use crate::ast::{ExprId, ExprKind};
use crate::fold;
use crate::operator::BinaryOp;
use crate::source::Loc;
use crate::types::{Type, integer, is_float};

/// What the library takes and gives in its place.
const HALVES: Type = Type::Number(Scalar::ULong, 2);
const ULONG: Type = Type::Number(Scalar::ULong, 1);

fn is_signed(ty: Type) -> bool {
    ty == Type::Wide { signed: true }
}

/// The `long` or `ulong` of a wide type's sign. Any other type stays as it is.
pub(super) fn narrow_type(ty: Type) -> Type {
    if ty.is_wide() { Type::Number(integer(8, is_signed(ty)), 1) } else { ty }
}

/// The usual arithmetic conversions, where `wide` is wide.
pub(super) fn common_with_wide(wide: Type, other: Type) -> Option<Type> {
    match other {
        Type::Wide { signed } => Some(Type::Wide { signed: signed && is_signed(wide) }),
        Type::Number(scalar, 1) if !is_float(scalar) => Some(wide),
        Type::Number(..) => Some(other),
        _ => None,
    }
}

fn constant_to_scalar(bits: u128, signed: bool, to: Scalar) -> u64 {
    match to {
        Scalar::Bool => (bits != 0).into(),
        Scalar::Float => (if signed { bits as i128 as f32 } else { bits as f32 }).to_bits().into(),
        Scalar::Half | Scalar::Double => fold::from_f64(to, if signed { bits as i128 as f64 } else { bits as f64 }),
        _ => fold::narrow(to, bits as u64),
    }
}

impl Parser<'_, '_> {
    pub(super) fn wide_constant(&mut self, bits: u128, ty: Type, loc: Loc) -> ExprId {
        let halves = [bits as u64, (bits >> 64) as u64].map(|half| self.node(ExprKind::Const(half), ULONG, loc));
        let list = self.list(&halves);
        self.node(ExprKind::Vector(list), ty, loc)
    }

    pub(super) fn as_wide_const(&self, expr: ExprId) -> Option<u128> {
        let is_plain = self.ty(expr).is_wide() && !matches!(self.unit[expr].kind, ExprKind::Conditional(..));
        let halves = is_plain.then(|| self.unit.lanes(expr))??;
        Some(u128::from(halves[1]) << 64 | u128::from(halves[0]))
    }

    /// The low half of a wide value, where only that can matter. Any other value stays as it is.
    pub(super) fn narrowed(&mut self, expr: ExprId) -> ExprId {
        self.convert(expr, narrow_type(self.ty(expr)))
    }

    /// As [`Self::narrowed`], but a value that does not fit becomes the nearest that does.
    pub(super) fn saturated(&mut self, expr: ExprId) -> ExprId {
        if self.ty(expr).is_wide() { self.call_wide("saturate", &[expr]) } else { expr }
    }

    /// Calls the library's function for the sign of the first operand.
    fn call_wide(&mut self, operation: &str, operands: &[ExprId]) -> ExprId {
        let (sign, loc) = (if is_signed(self.ty(operands[0])) { 's' } else { 'u' }, self.loc(operands[0]));
        let pass = |&operand: &ExprId| {
            if self.ty(operand).is_wide() { self.node(ExprKind::Reinterpret(operand), HALVES, loc) } else { operand }
        };
        let arguments = operands.iter().map(pass).collect();
        self.call_helper(&format!("__wide_{operation}_{sign}"), arguments, loc)
    }

    /// `left` is wide, and so is `right` unless it is a shift's count.
    pub(super) fn wide_operation(&mut self, op: BinaryOp, left: ExprId, right: ExprId, loc: Loc) -> ExprId {
        let ty = self.ty(left);
        let operands = self.as_wide_const(left).zip(self.as_wide_const(right).or(self.as_const(right).map(u128::from)));
        match operands.and_then(|(a, b)| op.on_integers(a, b, u128::BITS, is_signed(ty))) {
            Some(holds) if op.gives_truth() => self.int(holds as u64, loc),
            Some(bits) => self.wide_constant(bits, ty, loc),
            None => {
                let call = self.call_wide(&format!("{op:?}").to_lowercase(), &[left, right]);
                if op.gives_truth() { call } else { self.node(ExprKind::Reinterpret(call), ty, loc) }
            }
        }
    }

    /// Converts a scalar, a pointer or a wide value to the wide type `to`.
    pub(super) fn widen(&mut self, expr: ExprId, to: Type) -> ExprId {
        let (from, loc) = (self.ty(expr), self.loc(expr));
        let known = match from.scalar().zip(self.as_const(expr)) {
            Some((scalar, bits)) if !is_float(scalar) => Some(fold::integer_value(scalar, bits) as u128),
            Some((scalar, bits)) if is_signed(to) => Some(fold::to_f64(scalar, bits) as i128 as u128),
            Some((scalar, bits)) => Some(fold::to_f64(scalar, bits) as u128),
            None => self.as_wide_const(expr),
        };
        if let Some(bits) = known {
            return self.wide_constant(bits, to, loc);
        }
        let (helper, step) = match from {
            Type::Wide { .. } => return self.node(ExprKind::Reinterpret(expr), to, loc),
            Type::Number(scalar, _) if is_float(scalar) => {
                (if is_signed(to) { "__wide_from_s" } else { "__wide_from_u" }, scalar.max(Scalar::Float))
            }
            Type::Number(scalar, _) => ("__widen", integer(8, scalar.is_signed_int())),
            _ => ("__widen", Scalar::ULong),
        };
        let argument = self.convert(expr, Type::Number(step, 1));
        let call = self.call_helper(helper, [argument].into_iter().collect(), loc);
        self.node(ExprKind::Reinterpret(call), to, loc)
    }

    /// Converts a wide value to a type that is not.
    pub(super) fn convert_wide(&mut self, expr: ExprId, to: Type) -> ExprId {
        let (from, loc) = (self.ty(expr), self.loc(expr));
        let scalar = if let Type::Number(scalar, _) = to { scalar } else { Scalar::ULong };
        let step = match self.as_wide_const(expr) {
            Some(bits) => self.node(
                ExprKind::Const(constant_to_scalar(bits, is_signed(from), scalar)),
                Type::Number(scalar, 1),
                loc,
            ),
            None if scalar == Scalar::Bool => {
                let zero = self.wide_constant(0, from, loc);
                self.wide_operation(BinaryOp::Ne, expr, zero, loc)
            }
            None if is_float(scalar) => self.call_wide(&format!("to_{}", scalar.max(Scalar::Float)), &[expr]),
            None => {
                let halves = self.node(ExprKind::Reinterpret(expr), HALVES, loc);
                self.node(ExprKind::Swizzle(halves, [0].into_iter().collect()), ULONG, loc)
            }
        };
        self.convert(step, to)
    }
}
