//! Conversions: implicit ones, casts, and the common type of two operands.

use cruller_ir::{Scalar, Space};

use super::Parser;
use super::wide::common_with_wide;
use crate::ast::{Expr, ExprId, ExprKind, Var};
use crate::diagnostic::Result;
use crate::fold;
use crate::lint::Lint;
use crate::source::{Loc, Pos};
use crate::symbol::sym;
use crate::types::{Qualified, Qualifiers, Type, is_float};

/// Whether a pointer to `from` converts to a pointer to `to` without a cast.
pub(super) fn encloses(to: Space, from: Space) -> bool {
    to == from || (to == Space::Generic && from != Space::Constant)
}

pub(super) fn promote(scalar: Scalar) -> Scalar {
    scalar.max(Scalar::Int)
}

impl Parser<'_, '_> {
    /// Prepares an expression whose value is used: an array decays, and a constant variable folds.
    #[inline]
    pub(super) fn value(&mut self, expr: ExprId) -> Result<ExprId> {
        let node = &self.unit[expr];
        match (node.kind, node.ty) {
            (ExprKind::Var(var), Type::Number(_, 1) | Type::Sampler)
                if let Some(&[bits]) = self.unit.vars[var].value.as_deref() =>
            {
                Ok(self.node(ExprKind::Const(bits), node.ty, node.loc))
            }
            (_, Type::Number(scalar, _)) if scalar != Scalar::Half => Ok(expr),
            (_, Type::Pointer(_)) => Ok(expr),
            _ => self.rare_value(expr),
        }
    }

    fn rare_value(&mut self, expr: ExprId) -> Result<ExprId> {
        let Expr { kind, ty, qualifiers, loc, .. } = self.unit[expr];
        match (kind, ty) {
            (ExprKind::Callee(name), _) => {
                Err(self
                    .error(loc, format!("`{}` can only be called: OpenCL C has no function pointers", self.text(name))))
            }
            (_, Type::Array(id)) => {
                let element = self.unit.types.arrays[id].element.with(Qualifiers::default().within(qualifiers));
                Ok(self.pointer_into(expr, element, loc))
            }
            _ => self.check_accessible(expr).map(|()| expr),
        }
    }

    /// Checks that an object can be loaded and stored.
    pub(super) fn check_accessible(&mut self, expr: ExprId) -> Result<()> {
        match self.ty(expr) {
            ty @ Type::Record(_) => self.complete(ty, self.loc(expr)).map(drop),
            Type::Number(Scalar::Half, _) if !self.dialect.half => Err(self.error(
                self.loc(expr),
                "the device has no `cl_khr_fp16`, so `half` needs `vload_half` and `vstore_half`",
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn not_lvalue(&mut self, expr: ExprId) -> ExprId {
        let node = self.unit[expr];
        if node.is_lvalue { self.unit.exprs.push(Expr { is_lvalue: false, ..node }) } else { expr }
    }

    /// An expression that saves the value as it gives it, and one that gives it again.
    pub(super) fn evaluated_once(&mut self, expr: ExprId) -> Result<(ExprId, ExprId)> {
        let (ty, loc) = (self.ty(expr), self.loc(expr));
        if self.as_const(expr).is_some() {
            return Ok((expr, expr));
        }
        let align = self.complete(ty, loc)?.align;
        let var = self.unit.vars.push(Var::new(sym::EMPTY, loc, ty.with(Qualifiers::in_space(Space::Private)), align));
        let saved = self.variable_use(var, loc);
        Ok((self.node(ExprKind::Assign(saved, expr), ty, loc), saved))
    }

    /// Converts a value, which the caller knows can be converted.
    #[inline]
    pub(super) fn convert(&mut self, expr: ExprId, to: Type) -> ExprId {
        if self.ty(expr) == to { expr } else { self.change_type(expr, to) }
    }

    fn change_type(&mut self, mut expr: ExprId, to: Type) -> ExprId {
        let Expr { kind, ty: from, loc, .. } = self.unit[expr];
        if to.is_wide() {
            return self.widen(expr, to);
        } else if from.is_wide() && to != Type::Void {
            return self.convert_wide(expr, to);
        } else if let (Type::Number(scalar, 2..), Type::Number(_, 1)) = (to, from) {
            expr = self.convert(expr, Type::Number(scalar, 1));
        } else if let (ExprKind::Const(bits), Some(source), Some(target)) = (kind, self.held_as(from), self.held_as(to))
        {
            // Only null means the same in every address space.
            if bits == 0 || !(from.is_pointer() && to.is_pointer()) {
                return self.node(ExprKind::Const(fold::convert(source, target, bits)), to, loc);
            }
        }
        self.node(ExprKind::Convert(expr), to, loc)
    }

    /// Converts for an assignment or a cast. There, though not beside an operator, `true` is -1 in a vector.
    fn convert_whole(&mut self, mut expr: ExprId, to: Type) -> Result<ExprId> {
        if self.ty(expr) == Type::BOOL && to.is_vector() && !self.dialect.is_from_format_1 {
            expr = self.negated(expr, self.loc(expr))?;
        }
        Ok(self.convert(expr, to))
    }

    /// The scalar that a constant of this type is kept as.
    fn held_as(&self, ty: Type) -> Option<Scalar> {
        match ty {
            Type::Number(scalar, 1) | Type::Atomic(scalar) => Some(scalar),
            Type::Pointer(_) | Type::Event => self.unit.types.size_t().scalar(),
            Type::Sampler => Some(Scalar::UInt),
            Type::Opaque(opaque) => opaque.carrier().scalar(),
            _ => None,
        }
    }

    pub(super) fn promoted(&mut self, expr: ExprId) -> Result<ExprId> {
        let expr = self.value(expr)?;
        Ok(self.ty(expr).scalar().map_or(expr, |scalar| self.convert(expr, Type::Number(promote(scalar), 1))))
    }

    /// Converts a condition to `bool`.
    pub(super) fn truth(&mut self, expr: ExprId) -> Result<ExprId> {
        let expr = self.value(expr)?;
        match self.ty(expr) {
            Type::Number(_, 1) | Type::Wide { .. } | Type::Pointer(_) => Ok(self.convert(expr, Type::BOOL)),
            ty => {
                let hint = if ty.is_vector() { "; use `any` or `all`" } else { "" };
                Err(self.error(self.loc(expr), format!("a condition must be a scalar, not `{}`{hint}", self.show(ty))))
            }
        }
    }

    pub(super) fn is_null(&self, expr: ExprId) -> bool {
        let ty = self.ty(expr);
        let is_void_pointer = self.unit.types.pointee(ty).is_some_and(|pointee| pointee.ty == Type::Void);
        self.as_const(expr) == Some(0) && (ty.is_integer() || is_void_pointer)
    }

    /// Converts as assignment does.
    #[inline]
    pub(super) fn assigned(&mut self, expr: ExprId, to: Type) -> Result<ExprId> {
        let expr = self.value(expr)?;
        if self.ty(expr) == to {
            return Ok(expr);
        }
        self.check_implicit(expr, to).and_then(|()| self.convert_whole(expr, to))
    }

    fn check_implicit(&mut self, expr: ExprId, to: Type) -> Result<()> {
        let (from, loc) = (self.ty(expr), self.loc(expr));
        let is_constant = self.as_const(expr).is_some();
        let types = &self.unit.types;
        let hint = match (from, to) {
            (Type::Number(source, 1), Type::Number(target, 1)) => {
                self.warn_if_value_changes(expr, source, target);
                return Ok(());
            }
            (_, Type::Number(..) | Type::Wide { .. } | Type::Atomic(_)) if from.is_arithmetic() => return Ok(()),
            (Type::Pointer(_), Type::BOOL) => return Ok(()),
            (_, Type::Pointer(_) | Type::Event) if self.is_null(expr) => return Ok(()),
            _ if to.is_handle() && self.is_null(expr) => return Ok(()),
            (_, Type::Sampler) if from.is_integer() && is_constant => return Ok(()),
            _ if let (Some(source), Some(target)) = (types.pointee(from), types.pointee(to)) => {
                if encloses(target.space(), source.space()) {
                    if let Some(problem) = self.pointee_mismatch(source, target) {
                        self.warning(
                            Lint::MismatchedPointers,
                            loc,
                            format!("converting `{}` to `{}` {problem}", self.show(from), self.show(to)),
                        );
                    }
                    return Ok(());
                }
                ": the address spaces differ".into()
            }
            _ if (from.is_pointer() && to.is_integer()) || (from.is_integer() && to.is_pointer()) => {
                self.warning(
                    Lint::IntegerAsPointer,
                    loc,
                    format!("converting `{}` to `{}` needs a cast", self.show(from), self.show(to)),
                );
                return Ok(());
            }
            _ => self.vector_hint(from, to),
        };
        Err(self.error(loc, format!("`{}` cannot be converted to `{}`{hint}", self.show(from), self.show(to))))
    }

    fn vector_hint(&self, from: Type, to: Type) -> String {
        if from.is_vector() && from.lanes() == to.lanes() {
            format!("; use `convert_{}`", self.show(to))
        } else {
            String::new()
        }
    }

    fn pointee_mismatch(&self, from: Qualified, to: Qualified) -> Option<&'static str> {
        let (had, has) = (from.qualifiers, to.qualifiers);
        if from.ty != Type::Void && to.ty != Type::Void && !self.unit.types.compatible(from.ty, to.ty) {
            return Some("changes the type pointed to");
        }
        let loses_const = had.is_const && !has.is_const && to.space() != Space::Constant;
        (loses_const || (had.is_volatile && !has.is_volatile)).then_some("drops a qualifier")
    }

    fn warn_if_value_changes(&mut self, expr: ExprId, from: Scalar, to: Scalar) {
        let Some(bits) = self.as_const(expr).filter(|_| !is_float(to) && to != Scalar::Bool) else { return };
        let (old, new) = (fold::to_f64(from, bits), fold::to_f64(to, fold::convert(from, to, bits)));
        let width = to.ty().bits() as i32;
        // Taking the same bits with the other sign is too common to warn of.
        let fits = !is_float(from) && old >= -(2_f64.powi(width)) && old <= 2_f64.powi(width) - 1.0;
        // The values of predefined macros have no place in the source.
        let is_users = self.loc(expr).pos != Pos::NONE && (!is_float(from) || self.last_literal == Some(expr));
        if old != new && !fits && is_users {
            self.warn_if_live(
                Lint::ChangedValue,
                self.loc(expr),
                format!("converting to `{to}` changes this value from {old} to {new}"),
            );
        }
    }

    pub(super) fn explicit_cast(&mut self, expr: ExprId, to: Type, loc: Loc) -> Result<ExprId> {
        let expr = self.value(expr)?;
        self.last_literal = None;
        let (from, types) = (self.ty(expr), &self.unit.types);
        let allowed = match (from, to) {
            (_, Type::Void) => true,
            (_, Type::Number(Scalar::Half, _)) => self.dialect.half && (from == to || from.is_arithmetic()),
            _ if from == to => true,
            (_, Type::Number(..) | Type::Wide { .. }) if from.is_arithmetic() => true,
            (_, Type::Pointer(_) | Type::Event) if self.is_null(expr) => true,
            _ if to.is_handle() => self.is_null(expr),
            (_, Type::Sampler) => from.is_integer() && self.as_const(expr).is_some(),
            _ => match (types.pointee(from).map(Qualified::space), types.pointee(to).map(Qualified::space)) {
                (Some(a), Some(b)) => encloses(a, b) || encloses(b, a),
                (Some(_), None) => to.is_integer() || to.is_wide(),
                (None, Some(_)) => from.is_integer() || from.is_wide(),
                (None, None) => false,
            },
        };
        if !allowed {
            let hint = if from.is_pointer() && to.is_pointer() {
                ": the address spaces differ".into()
            } else {
                self.vector_hint(from, to)
            };
            return Err(self.error(loc, format!("`{}` cannot be cast to `{}`{hint}", self.show(from), self.show(to))));
        }
        let was_all_ones = from == Type::BOOL && matches!(to, Type::Number(lane, 2..) if !is_float(lane));
        let expr = if was_all_ones && self.dialect.is_from_format_1 { self.negated(expr, loc)? } else { expr };
        let converted = self.convert_whole(expr, to)?;
        Ok(self.not_lvalue(converted))
    }

    /// The type that C's usual arithmetic conversions, and OpenCL's widening of scalars, give two values.
    #[inline]
    pub(super) fn common_type(&self, a: ExprId, b: ExprId) -> Option<Type> {
        // A constant of higher rank, as in `bytes + 1`, is taken for what it plainly means.
        let widens = |expr: ExprId, scalar: Scalar, element: Scalar| {
            scalar <= element || (self.as_const(expr).is_some() && is_float(scalar) == is_float(element))
        };
        match (self.ty(a), self.ty(b)) {
            (Type::Number(x, 1), Type::Number(y, 1)) => Some(Type::Number(promote(x.max(y)), 1)),
            (wide @ Type::Wide { .. }, other) | (other, wide @ Type::Wide { .. }) => common_with_wide(wide, other),
            (Type::Number(scalar, 1), vector @ Type::Number(element, _)) => {
                widens(a, scalar, element).then_some(vector)
            }
            (vector @ Type::Number(element, _), Type::Number(scalar, 1)) => {
                widens(b, scalar, element).then_some(vector)
            }
            (x @ Type::Number(..), y) => (x == y).then_some(x),
            _ => None,
        }
    }

    /// The type in which two pointers, or a pointer and an integer, are compared or chosen between.
    pub(super) fn common_pointer(&mut self, a: ExprId, b: ExprId, loc: Loc) -> Option<Type> {
        let (x, y) = (self.ty(a), self.ty(b));
        let (first, second) = match (self.unit.types.pointee(x), self.unit.types.pointee(y)) {
            (Some(_), _) if self.is_null(b) => return Some(x),
            (_, Some(_)) if self.is_null(a) => return Some(y),
            (Some(first), Some(second)) => (first, second),
            (None, None) => return None,
            _ => {
                let (pointer, other) = if x.is_pointer() { (x, y) } else { (y, x) };
                return other
                    .is_integer()
                    .then_some(pointer)
                    .inspect(|_| self.warning(Lint::IntegerAsPointer, loc, "a pointer is mixed with an integer"));
            }
        };
        let (outer, inner) = if encloses(first.space(), second.space()) { (first, second) } else { (second, first) };
        if !encloses(outer.space(), inner.space()) {
            return None;
        }
        let same = self.unit.types.compatible(first.ty, second.ty);
        if !same && first.ty != Type::Void && second.ty != Type::Void {
            self.warning(
                Lint::MismatchedPointers,
                loc,
                format!("`{}` and `{}` point to different types", self.show(x), self.show(y)),
            );
        }
        let pointee = if same { first.ty } else { Type::Void };
        Some(self.unit.types.pointer_to(pointee.with(inner.qualifiers.within(outer.qualifiers))))
    }
}
