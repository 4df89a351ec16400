//! Names, literals and bracketed expressions.

use cruller_ir::{Scalar, Space};
use smallvec::SmallVec;

use super::scope::Entity;
use super::{Parser, block, is_identifier};
use crate::ast::{Data, ExprId, ExprKind, Stmt, Var, VarId};
use crate::diagnostic::Result;
use crate::fold;
use crate::lexer::{Kind, Token};
use crate::literal::{self, Precision};
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{Qualified, Qualifiers, Type};

impl Parser<'_, '_> {
    #[inline]
    pub(super) fn primary(&mut self) -> Result<ExprId> {
        let token = self.peek();
        match token.kind {
            _ if is_identifier(token) => self.name(),
            Kind::Number | Kind::Char => self.number(),
            Kind::Punct if token.symbol == sym::LPAREN && !self.peek_ahead(1).is(sym::LBRACE) => {
                self.parenthesized(Self::expression)
            }
            _ => self.rare_primary(token),
        }
    }

    fn rare_primary(&mut self, token: Token) -> Result<ExprId> {
        match token.symbol {
            _ if token.kind == Kind::String => self.string_bytes().and_then(|bytes| self.string(bytes, token.loc)),
            sym::LPAREN => self.parenthesized(|parser| parser.measuring(Self::statement_expression)),
            sym::TRUE | sym::FALSE => {
                self.take();
                Ok(self.node(ExprKind::Const((token.symbol == sym::TRUE).into()), Type::BOOL, token.loc))
            }
            sym::SELECTION => {
                self.take();
                self.parenthesized(Self::generic_selection)
            }
            sym::CARET => self.nested(|parser| parser.measuring(block::literal)),
            _ => Err(self.expected("an expression")),
        }
    }

    fn name(&mut self) -> Result<ExprId> {
        let name = self.take();
        match self.lookup(name.symbol) {
            Some(Entity::Var(var)) => {
                let var = self.captures.resolve(self.unit, var, name.loc);
                Ok(self.variable_use(var, name.loc))
            }
            Some(Entity::Enumerator(scalar, bits)) => {
                Ok(self.node(ExprKind::Const(bits), Type::Number(scalar, 1), name.loc))
            }
            Some(Entity::Function(_) | Entity::Builtin | Entity::Intrinsic(_)) => {
                Ok(self.node(ExprKind::Callee(name.symbol), Type::Void, name.loc))
            }
            Some(Entity::Typedef(_) | Entity::FunctionTypedef(..)) => {
                Err(self
                    .error(name.loc, format!("expected an expression, found the type `{}`", self.text(name.symbol))))
            }
            Some(Entity::Broken { reported, .. }) => Err(reported),
            None => self.unknown_name(name),
        }
    }

    #[cold]
    fn unknown_name(&mut self, name: Token) -> Result<ExprId> {
        if let ("__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__", Some(body)) = (self.text(name.symbol), &self.body)
        {
            return self.string(self.text(self.unit.functions[body.function].name).into(), name.loc);
        }
        let reported = self.undeclared(name, if self.at(sym::LPAREN) { "function" } else { "name" });
        self.mark_broken(name, false, reported);
        Err(reported)
    }

    pub(super) fn variable_use(&mut self, var: VarId, loc: Loc) -> ExprId {
        self.object(ExprKind::Var(var), self.unit.vars[var].ty, true, loc)
    }

    fn number(&mut self) -> Result<ExprId> {
        let token = self.take();
        let text = self.text(token.symbol);
        let value = match token.kind {
            Kind::Char => literal::character(text).map(|value| (Type::INT, value as u128)),
            _ if literal::is_float(text) => {
                self.float_value(text).map(|(scalar, bits)| (Type::Number(scalar, 1), bits.into()))
            }
            _ => literal::integer(text).map(|integer| (integer_type(&integer), integer.value)),
        };
        let (ty, bits) = value.map_err(|message| self.error(token.loc, message))?;
        if ty.is_wide() {
            return Ok(self.wide_constant(bits, ty, token.loc));
        }
        let number = self.node(ExprKind::Const(bits as u64), ty, token.loc);
        self.last_literal = Some(number);
        Ok(number)
    }

    fn float_value(&self, text: &str) -> literal::Result<(Scalar, u64)> {
        let (digits, suffix) = literal::split_float(text)?;
        let (scalar, precision) = match suffix {
            Some(Precision::Half) if self.dialect.half => (Scalar::Half, Precision::Half),
            Some(Precision::Half) => {
                return Err("a `half` constant needs `cl_khr_fp16`, which the device does not support".into());
            }
            Some(Precision::Double) | None if self.dialect.double && !self.dialect.single_precision_constants => {
                (Scalar::Double, Precision::Double)
            }
            _ => (Scalar::Float, Precision::Single),
        };
        Ok((scalar, fold::from_f64(scalar, literal::float(digits, precision)?)))
    }

    /// Adjacent string literals, joined.
    pub(super) fn string_bytes(&mut self) -> Result<Vec<u8>> {
        if self.peek().kind != Kind::String {
            return Err(self.expected("a string"));
        }
        let mut bytes = Vec::new();
        while self.peek().kind == Kind::String {
            let token = self.take();
            literal::unescape(self.text(token.symbol), &mut bytes).map_err(|message| self.error(token.loc, message))?;
        }
        Ok(bytes)
    }

    fn string(&mut self, mut bytes: Vec<u8>, loc: Loc) -> Result<ExprId> {
        bytes.push(0);
        let length = self.checked_size(bytes.len() as u128, loc)?;
        let ty = self.array_of(Type::CHAR, Some(length), loc)?.with(Qualifiers::in_space(Space::Constant));
        let data = Some(Box::new(Data { bytes, pointers: Vec::new() }));
        let var = self.unit.vars.push(Var { data, ..Var::new(sym::EMPTY, loc, ty, 1) });
        Ok(self.variable_use(var, loc))
    }

    /// The bytes of a string literal, with its final zero.
    pub(super) fn string_data(&self, expr: ExprId) -> Option<&[u8]> {
        let ExprKind::Var(var) = self.unit[expr].kind else { return None };
        let var = &self.unit.vars[var];
        let is_string = var.name == sym::EMPTY && self.unit.types.innermost(var.ty.ty) == Type::CHAR;
        var.data.as_ref().filter(|_| is_string).map(|data| &data.bytes[..])
    }

    pub(super) fn compound_literal(&mut self, mut ty: Qualified, loc: Loc) -> Result<ExprId> {
        self.measuring(|parser| {
            let initializer;
            (ty.ty, initializer) = parser.initializer(ty.ty)?;
            let is_static = parser.body.is_none() || ty.space() == Space::Constant;
            ty.qualifiers.space = Some(if is_static { Space::Constant } else { Space::Private });
            let var = parser.unit.vars.push(Var::new(sym::EMPTY, loc, ty, parser.unit.types.align(ty)));
            parser.define(var, initializer)?;
            Ok(parser.object(if is_static { ExprKind::Var(var) } else { ExprKind::Literal(var) }, ty, true, loc))
        })
    }

    /// `{` … `}`, whose value is that of its last statement.
    fn statement_expression(&mut self) -> Result<ExprId> {
        let loc = self.peek().loc;
        if self.body.is_none() {
            return Err(self.error(loc, "a statement expression must be inside a function"));
        }
        let mut statements = self.enclosed_block()?;
        let mut value = None;
        if let Some(&Stmt::Expr(last)) = statements.last().map(|&last| &self.unit.stmts[last]) {
            statements.pop();
            value = Some(self.value(last)?);
        }
        let block = self.sequence(&statements);
        Ok(self.node(ExprKind::Block(block, value), value.map_or(Type::Void, |value| self.ty(value)), loc))
    }

    /// assignment (`,` (type | `default`) `:` assignment)+
    fn generic_selection(&mut self) -> Result<ExprId> {
        let selector = self.dead_if(true, Self::assignment).and_then(|selector| self.value(selector))?;
        let (mut chosen, mut default) = (None, None);
        while self.eat(sym::COMMA) {
            let loc = self.peek().loc;
            let ty = if self.eat(sym::DEFAULT) { None } else { Some(self.type_name()?) };
            self.expect(sym::COLON)?;
            // A value has no qualifiers.
            let matches = ty
                .is_some_and(|ty| ty.ty == self.ty(selector) && !ty.qualifiers.is_const && !ty.qualifiers.is_volatile);
            let expr = self.dead_if(!matches, Self::assignment)?;
            if ty.is_none() {
                default = Some(expr);
            } else if matches && chosen.replace(expr).is_some() {
                return Err(self.error(loc, format!("`_Generic` has two cases for `{}`", self.show(self.ty(selector)))));
            }
        }
        let message = |parser: &Self| format!("`_Generic` has no case for `{}`", parser.show(parser.ty(selector)));
        chosen.or(default).ok_or_else(|| self.error(self.loc(selector), message(self)))
    }

    /// A vector of the lanes of `parts`.
    pub(super) fn vector_literal(&mut self, ty: Type, parts: &[ExprId], loc: Loc) -> Result<ExprId> {
        let Type::Number(scalar, lanes) = ty else { unreachable!("the caller has a vector type") };
        let (mut converted, mut count) = (SmallVec::<[ExprId; 16]>::new(), 0);
        for &part in parts {
            let part = self.value(part)?;
            let wanted = Type::Number(scalar, if self.ty(part).is_vector() { self.ty(part).lanes() as u8 } else { 1 });
            converted.push(self.assigned(part, wanted)?);
            count += wanted.lanes();
        }
        if count != usize::from(lanes) {
            return Err(self.error(loc, format!("`{}` has {lanes} components, but {count} are given", self.show(ty))));
        }
        let list = self.list(&converted);
        Ok(self.node(ExprKind::Vector(list), ty, loc))
    }
}

/// The first type that holds the constant, as C99 orders them.
fn integer_type(integer: &literal::Integer) -> Type {
    let literal::Integer { value, decimal, unsigned, longs } = *integer;
    let may_be_unsigned = unsigned || !decimal;
    let scalar = match value {
        ..=0x7fff_ffff if longs == 0 && !unsigned => Scalar::Int,
        ..=0xffff_ffff if longs == 0 && may_be_unsigned => Scalar::UInt,
        ..=0x7fff_ffff_ffff_ffff if longs < 2 && !unsigned => Scalar::Long,
        ..=0xffff_ffff_ffff_ffff if longs < 2 && may_be_unsigned => Scalar::ULong,
        _ => return Type::Wide { signed: !unsigned && i128::try_from(value).is_ok() },
    };
    Type::Number(scalar, 1)
}
