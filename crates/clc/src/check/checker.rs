//! Adds expressions to the tree, and reports what is wrong with a program.

use cruller_ir::Space;

use super::flow::Flow;
use crate::ast::{Category, Contraction, Expr, ExprId, ExprKind, Unit, Var, VarId};
use crate::diagnostic::Reported;
use crate::limits;
use crate::lint::Lint;
use crate::session::{Dialect, Session};
use crate::source::Loc;
use crate::symbol::{Symbol, sym};
use crate::types::{Qualified, Qualifiers, Type, display};

/// The program so far, and its log. It knows nothing of tokens, scopes or statements.
pub(crate) struct Checker<'c, 'a> {
    pub(crate) session: &'c mut Session<'a>,
    pub(crate) unit: &'c mut Unit,
    pub(crate) dialect: Dialect,
    pub(crate) flow: Flow,
    pub(crate) contraction: Contraction,
    /// The latest number that was written out. Some warnings are not for other constants.
    last_literal: Option<ExprId>,
    /// The height of the tallest expression so far, which a statement expression counts as its own.
    tallest: u16,
}

/// What [`Checker::start_measuring`] has put aside.
pub(crate) struct OuterHeight(u16);

impl<'c, 'a> Checker<'c, 'a> {
    pub(crate) fn new(session: &'c mut Session<'a>, unit: &'c mut Unit, dialect: Dialect) -> Self {
        let contraction = if dialect.is_library { Contraction::Forbidden } else { Contraction::Allowed };
        Checker { session, unit, dialect, flow: Flow::default(), contraction, last_literal: None, tallest: 0 }
    }

    pub(crate) fn ty(&self, expr: ExprId) -> Type {
        self.unit[expr].ty
    }

    pub(crate) fn loc(&self, expr: ExprId) -> Loc {
        self.unit[expr].loc
    }

    pub(crate) fn text(&self, symbol: Symbol) -> &str {
        self.session.text(symbol)
    }

    /// The type as a message shows it.
    pub(crate) fn show(&self, ty: Type) -> String {
        display(ty, &self.unit.types, &self.session.names)
    }

    pub(crate) fn error(&mut self, loc: Loc, message: impl Into<String>) -> Reported {
        self.session.error(loc, message)
    }

    pub(crate) fn warning(&mut self, lint: Lint, loc: Loc, message: impl Into<String>) {
        if !self.dialect.is_library {
            self.session.diagnostics.warning(lint, loc, message);
        }
    }

    pub(crate) fn warn_if_live(&mut self, lint: Lint, loc: Loc, message: impl Into<String>) {
        if self.flow.is_live() {
            self.warning(lint, loc, message);
        }
    }

    /// A new expression that names no object.
    #[inline]
    pub(crate) fn rvalue(&mut self, kind: ExprKind, ty: Type, loc: Loc) -> ExprId {
        self.expr(kind, ty.into(), Category::Rvalue, loc)
    }

    #[inline]
    pub(crate) fn expr(&mut self, kind: ExprKind, qualified: Qualified, category: Category, loc: Loc) -> ExprId {
        let depth = self.operand_depth(kind).saturating_add(1);
        self.tallest = self.tallest.max(depth);
        if self.session.is_too_deep(depth.into(), limits::EXPRESSION_DEPTH.into()) {
            self.report_too_tall(loc);
        }
        self.unit.add_expr(Expr { kind, ty: qualified.ty, qualifiers: qualified.qualifiers, category, depth, loc })
    }

    #[cold]
    fn report_too_tall(&mut self, loc: Loc) {
        let message = format!("this expression exceeds the limit of {} operators in a chain", limits::EXPRESSION_DEPTH);
        self.session.diagnostics.fatal(loc, message);
    }

    #[inline]
    fn operand_depth(&self, kind: ExprKind) -> u16 {
        use ExprKind::*;
        let depth = |expr: ExprId| self.unit[expr].depth;
        match kind {
            Const(_) | Var(_) | Updated | BlockNumber(_) | Callee(_) => 0,
            Literal(_) | Block(..) => self.tallest,
            Deref(a) | Member(a, _) | Swizzle(a, _) | Address(a) | Convert(a) | Reinterpret(a) | Unary(_, a) => {
                depth(a)
            }
            Index(a, b) | Offset(a, b) | Assign(a, b) | Comma(a, b) => depth(a).max(depth(b)),
            Binary { left: a, right: b, .. } | Update { target: a, value: b, .. } => depth(a).max(depth(b)),
            Conditional(a, b, c) => depth(a).max(depth(b)).max(depth(c)),
            Vector(list) | Shuffle(list) | Call(_, list) | Builtin(_, list) | Printf(list) => {
                self.unit.list(list).iter().map(|&expr| depth(expr)).max().unwrap_or(0)
            }
        }
    }

    /// An expression that holds statements or an initialiser is as tall as the tallest that is built from here on.
    pub(crate) fn start_measuring(&mut self) -> OuterHeight {
        OuterHeight(std::mem::take(&mut self.tallest))
    }

    pub(crate) fn stop_measuring(&mut self, outer: OuterHeight) {
        self.tallest = self.tallest.max(outer.0);
    }

    pub(crate) fn constant(&mut self, bits: u64, ty: Type, loc: Loc) -> ExprId {
        self.rvalue(ExprKind::Const(bits), ty, loc)
    }

    pub(crate) fn int(&mut self, value: u64, loc: Loc) -> ExprId {
        self.constant(value, Type::INT, loc)
    }

    /// A constant that the source spells out.
    pub(crate) fn literal(&mut self, bits: u64, ty: Type, loc: Loc) -> ExprId {
        let literal = self.constant(bits, ty, loc);
        self.last_literal = Some(literal);
        literal
    }

    pub(crate) fn is_last_literal(&self, expr: ExprId) -> bool {
        self.last_literal == Some(expr)
    }

    /// A cast says that a literal's value is meant.
    pub(crate) fn forget_literal(&mut self) {
        self.last_literal = None;
    }

    pub(crate) fn variable(&mut self, var: VarId, loc: Loc) -> ExprId {
        self.expr(ExprKind::Var(var), self.unit.vars[var].ty, Category::Lvalue, loc)
    }

    /// A private variable without a name.
    pub(crate) fn add_temporary(&mut self, ty: Type, loc: Loc) -> VarId {
        let ty = ty.with(Qualifiers::in_space(Space::Private));
        self.unit.vars.push(Var::new(sym::EMPTY, loc, ty, self.unit.types.align(ty)))
    }
}
