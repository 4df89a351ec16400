//! Calls of functions that no signature describes.

use cruller_ir::{Scalar, Space};

use super::Parser;
use super::clang::clang_builtin;
use super::conversion::encloses;
use super::expression::Arguments;
use super::opaque::{Call, Form};
use super::scope::Entity;
use crate::ast::{ExprId, ExprKind};
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::operator::BinaryOp;
use crate::session::Dialect;
use crate::symbol::sym;
use crate::types::{Qualifiers, Type, is_float, is_vector_width};
use crate::{fold, preprocess};

#[derive(Clone, Copy)]
pub(super) enum Intrinsic {
    /// `as_float` and the like.
    As(Type),
    Printf,
    /// `to_global`, `to_local` and `to_private`.
    ToSpace(Space),
    /// A built-in of pipes or of device-side enqueue.
    Opaque(Form),
    /// The library's function of this name, with every floating argument converted to this type, if one is given.
    Library(&'static str, Option<Scalar>),
    /// A function written in OpenCL C, with any overloads before it. Reading it makes the name an ordinary one.
    Source(&'static str),
    Constant(Scalar, f64),
    /// Gives its first argument, as this type if there is one.
    Expect(Option<Scalar>),
    /// `__builtin_add_overflow` and its kin. The typed forms first convert their operands to the result's type.
    Overflow {
        op: BinaryOp,
        is_typed: bool,
    },
    Unreachable,
    /// A hint that is checked, then dropped.
    Ignore,
    /// A load through a pointer or, with a value before the pointer, a store.
    NonTemporal,
    IsConstant,
    AsType,
    /// The same, with the type first.
    BitCast,
    ConvertVector,
    ShuffleVector,
    OffsetOf,
    TypesCompatible,
    ChooseExpr,
}

impl Intrinsic {
    pub(super) fn named(name: &str, dialect: Dialect) -> Option<Intrinsic> {
        match name {
            "printf" => Some(Intrinsic::Printf),
            "to_global" | "to_local" | "to_private" if dialect.generic_space => {
                Space::from_name(&name[3..]).map(Intrinsic::ToSpace)
            }
            _ if let Some(form) = Form::named(name, dialect) => Some(Intrinsic::Opaque(form)),
            _ => clang_builtin(
                name.strip_prefix("__builtin_")?,
                if dialect.double { Scalar::Double } else { Scalar::Float },
            ),
        }
    }
}

impl Parser<'_, '_> {
    /// Reads the source of an [`Intrinsic::Source`].
    pub(super) fn intrinsic_function(&mut self, source: &str) -> Entity {
        let dialect = self.session.library_dialect();
        let parsed = preprocess::library_tokens(self.session, source)
            .and_then(|tokens| super::parse(self.session, self.unit, &tokens, dialect));
        parsed.map_or_else(
            |reported| Entity::Broken { is_type: false, reported },
            |last| last.map_or(Entity::Builtin, Entity::Function),
        )
    }

    /// Clang takes its bit functions of constants as constants, and programs size arrays with them.
    pub(super) fn fold_bit_function(&mut self, call: ExprId, name: Token) -> Option<ExprId> {
        let function = self.text(name.symbol).strip_prefix("__builtin_")?;
        let ExprKind::Call(_, arguments) = self.unit[call].kind else { return None };
        let &[argument] = self.unit.list(arguments) else { return None };
        let bits = self.as_const(argument).map(u128::from).or_else(|| self.as_wide_const(argument))?;
        let unused = u128::BITS - 8 * self.unit.types.size(self.ty(argument));
        let value = match function.trim_end_matches(|c: char| c == 'l' || c.is_ascii_digit()) {
            "clz" => (bits.leading_zeros() - unused).into(),
            "ctz" => bits.trailing_zeros().min(u128::BITS - unused).into(),
            "ffs" => ((bits.trailing_zeros() + 1) % (u128::BITS + 1)).into(),
            "popcount" => bits.count_ones().into(),
            "parity" => (bits.count_ones() % 2).into(),
            "bswap" => (bits.swap_bytes() >> unused) as u64,
            "bitreverse" => (bits.reverse_bits() >> unused) as u64,
            _ => return None,
        };
        Some(self.node(ExprKind::Const(value), self.ty(call), name.loc))
    }

    /// Reads the brackets after an intrinsic's name.
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, name: Token) -> Result<ExprId> {
        use Intrinsic::*;
        if matches!(intrinsic, AsType | BitCast | ConvertVector | OffsetOf | TypesCompatible | ChooseExpr) {
            return self.parenthesized(|parser| parser.special_form(intrinsic, name));
        }
        let mut arguments = self.arguments()?;
        match (intrinsic, &arguments[..]) {
            (As(ty), &[value]) => self.reinterpret(value, ty, name),
            (ToSpace(space), &[pointer]) => self.narrow_pointer(pointer, space, name),
            (Opaque(form), given) => Call::check(self, form, name, given),
            (IsConstant, &[value]) => {
                let is_known = self.as_const(value).is_some() || self.as_wide_const(value).is_some();
                Ok(self.int(is_known.into(), name.loc))
            }
            (NonTemporal, &[pointer]) => self.dereference(pointer, name.loc).map(|object| self.not_lvalue(object)),
            (NonTemporal, &[value, pointer]) => {
                self.dereference(pointer, name.loc).and_then(|object| self.assign(object, value, name.loc))
            }
            (Expect(scalar), &[value, ..]) => {
                self.explicit_cast(value, scalar.map_or(self.ty(value), |scalar| Type::Number(scalar, 1)), name.loc)
            }
            (Overflow { op, is_typed }, &[a, b, result]) => self.overflow(op, is_typed, [a, b], result, name),
            (Printf, [_, ..]) => self.printf(arguments, name),
            (ShuffleVector, [_, _, _, ..]) => self.shuffle_vector(&arguments, name),
            (Constant(scalar, value), _) => {
                Ok(self.node(ExprKind::Const(fold::from_f64(scalar, value)), Type::Number(scalar, 1), name.loc))
            }
            (Ignore | Unreachable, _) => {
                self.flow.is_dead |= matches!(intrinsic, Unreachable);
                let zero = self.int(0, name.loc);
                Ok(self.convert(zero, Type::Void))
            }
            (Library(text, scalar), _) => {
                // The second argument of `ldexp` is the only integer.
                for argument in arguments.iter_mut().take(if text == "ldexp" { 1 } else { usize::MAX }) {
                    *argument =
                        scalar.map_or(Ok(*argument), |scalar| self.assigned(*argument, Type::Number(scalar, 1)))?;
                }
                let symbol = self.session.names.intern(text);
                self.call_overloaded(Token { symbol, ..name }, None, arguments)
            }
            _ => Err(self.error(name.loc, format!("`{}` has the wrong number of arguments", self.text(name.symbol)))),
        }
    }

    /// The operands of an intrinsic that takes a type, or does not evaluate them all.
    fn special_form(&mut self, intrinsic: Intrinsic, name: Token) -> Result<ExprId> {
        let next_type = |parser: &mut Self| parser.expect(sym::COMMA).and_then(|()| parser.type_name()).map(|ty| ty.ty);
        match intrinsic {
            Intrinsic::OffsetOf => self.offset_of(name),
            Intrinsic::BitCast => {
                let ty = self.type_name()?.ty;
                let value = self.expect(sym::COMMA).and_then(|()| self.assignment())?;
                self.value(value).and_then(|value| self.reinterpret(value, ty, name))
            }
            Intrinsic::TypesCompatible => {
                let (a, b) = (self.type_name()?.ty, next_type(self)?);
                Ok(self.int(self.unit.types.compatible(a, b).into(), name.loc))
            }
            Intrinsic::ChooseExpr => {
                let condition = self.integer_constant()?;
                let mut next = |is_dead| self.expect(sym::COMMA).and_then(|()| self.dead_if(is_dead, Self::assignment));
                let (then, otherwise) = (next(condition == 0)?, next(condition != 0)?);
                Ok(if condition != 0 { then } else { otherwise })
            }
            _ => {
                let (value, ty) = (self.assignment().and_then(|value| self.value(value))?, next_type(self)?);
                match intrinsic {
                    Intrinsic::AsType => self.reinterpret(value, ty, name),
                    _ if ty.is_vector() && ty.lanes() == self.ty(value).lanes() => {
                        Ok(self.node(ExprKind::Convert(value), ty, name.loc))
                    }
                    _ => Err(self.error(name.loc, "expected two vectors with the same number of components")),
                }
            }
        }
    }

    /// Works in a type that holds the exact result. Only a product of two large unsigned numbers wraps there, and it
    /// lands below every narrower type's range.
    fn overflow(
        &mut self,
        op: BinaryOp,
        is_typed: bool,
        mut operands: [ExprId; 2],
        pointer: ExprId,
        name: Token,
    ) -> Result<ExprId> {
        let target = self.dereference(pointer, name.loc)?;
        let result = self.ty(target);
        for operand in &mut operands {
            if is_typed {
                *operand = self.assigned(*operand, result)?;
            } else if self.as_wide_const(*operand).is_some_and(|bits| bits <= u64::MAX.into()) {
                *operand = self.convert(*operand, Type::Number(Scalar::ULong, 1));
            }
        }
        let types = [self.ty(operands[0]), self.ty(operands[1]), result];
        if !types.iter().all(|ty| ty.is_integer()) {
            return Err(self.error(name.loc, format!("`{}` takes integers of up to 64 bits", self.text(name.symbol))));
        }
        let are_short = types.iter().all(|&ty| self.unit.types.size(ty) <= 4);
        let roomy = if are_short { Type::Number(Scalar::Long, 1) } else { Type::Wide { signed: true } };
        let [a, b] = operands.map(|operand| self.convert(operand, roomy));
        let (exact, again) = self.binary(op, name, a, b).and_then(|exact| self.evaluated_once(exact))?;
        let cut = self.convert(exact, result);
        let stored = self.assign(target, cut, name.loc)?;
        self.binary(BinaryOp::Ne, name, stored, again).and_then(|differs| self.truth(differs))
    }

    /// type `,` name (`.` name | `[` expression `]`)*
    fn offset_of(&mut self, name: Token) -> Result<ExprId> {
        let record = self.type_name()?;
        self.expect(sym::COMMA)?;
        let pointer = self.unit.types.pointer_to(record);
        let null = self.node(ExprKind::Const(0), pointer, name.loc);
        let (object, first) = (self.dereference(null, name.loc)?, self.identifier()?);
        let member = self.member(object, first).and_then(|member| self.postfix(member))?;
        let address = self.address_of(member, name.loc)?;
        Ok(self.convert(address, self.unit.types.size_t()))
    }

    fn reinterpret(&mut self, value: ExprId, to: Type, name: Token) -> Result<ExprId> {
        let (from, types) = (self.ty(value), &self.unit.types);
        let is_plain = |ty| matches!(ty, Type::Number(..) | Type::Wide { .. }) && ty != Type::BOOL;
        if from.is_wide() && types.size(to) == 8 {
            let low = self.narrowed(value);
            return self.reinterpret(low, to, name);
        }
        if from.is_pointer() && is_plain(to) {
            let address = self.convert(value, types.size_t());
            return self.reinterpret(address, to, name);
        }
        if !is_plain(from) || !is_plain(to) || types.size(from) != types.size(to) {
            let message = format!(
                "`{}` cannot be reinterpreted as `{}`: both must be numbers of one size",
                self.show(from),
                self.show(to)
            );
            return Err(self.error(name.loc, message));
        }
        self.check_available(to, name.loc)?;
        let kind = match (self.as_const(value), to.scalar()) {
            (Some(bits), Some(scalar)) => ExprKind::Const(fold::narrow(scalar, bits)),
            _ => ExprKind::Reinterpret(value),
        };
        Ok(self.node(kind, to, name.loc))
    }

    fn narrow_pointer(&mut self, pointer: ExprId, space: Space, name: Token) -> Result<ExprId> {
        let Some(pointee) =
            self.unit.types.pointee(self.ty(pointer)).filter(|pointee| encloses(Space::Generic, pointee.space()))
        else {
            return Err(self.error(name.loc, format!("`{}` takes a generic pointer", self.text(name.symbol))));
        };
        let generic = self.unit.types.pointer_to(Type::Void.with(Qualifiers::in_space(Space::Generic)));
        let (symbol, argument) = (self.session.names.intern(&format!("__to_{space}")), self.convert(pointer, generic));
        let call = self.call_overloaded(Token { symbol, ..name }, None, [argument].into_iter().collect())?;
        let ty = self.unit.types.pointer_to(pointee.ty.with(Qualifiers { space: Some(space), ..pointee.qualifiers }));
        Ok(self.convert(call, ty))
    }

    pub(super) fn is_format_type(&self, ty: Type) -> bool {
        self.unit.types.pointee(ty).is_some_and(|pointee| pointee.ty == Type::CHAR)
    }

    fn printf(&mut self, mut arguments: Arguments, name: Token) -> Result<ExprId> {
        let format = Type::CHAR.with(Qualifiers { is_const: true, ..Qualifiers::in_space(Space::Constant) });
        let format = self.unit.types.pointer_to(format);
        arguments[0] = self.assigned(arguments[0], format)?;
        for argument in &mut arguments[1..] {
            match self.ty(*argument) {
                // The runtime reads floats at their own width, so only integers are promoted.
                Type::Number(scalar, 1) if !is_float(scalar) => *argument = self.promoted(*argument)?,
                Type::Wide { .. } => *argument = self.narrowed(*argument),
                Type::Number(..) | Type::Pointer(_) => {}
                ty => return Err(self.error(self.loc(*argument), format!("`printf` cannot print `{}`", self.show(ty)))),
            }
        }
        let list = self.list(&arguments);
        Ok(self.node(ExprKind::Printf(list), Type::INT, name.loc))
    }

    fn shuffle_vector(&mut self, arguments: &[ExprId], name: Token) -> Result<ExprId> {
        let (ty, count) = (self.ty(arguments[0]), arguments.len() - 2);
        let is_lane = |&index: &ExprId| {
            self.ty(index).is_integer()
                && self.as_const(index).is_some_and(|lane| (-1..2 * ty.lanes() as i64).contains(&(lane as i64)))
        };
        match ty {
            Type::Number(scalar, 2..)
                if self.ty(arguments[1]) == ty
                    && is_vector_width(count as u64)
                    && arguments[2..].iter().all(is_lane) =>
            {
                let list = self.list(arguments);
                Ok(self.node(ExprKind::Shuffle(list), Type::Number(scalar, count as u8), name.loc))
            }
            _ => {
                Err(self
                    .error(name.loc, "expected two vectors of one type, then 2, 3, 4, 8 or 16 constant lane numbers"))
            }
        }
    }
}
