//! What the rules of the grammar share, and the steps that they are written in.

use super::tokens::Tokens;
use crate::ast::{ExprId, FunctionId, LabelId, StmtId};
use crate::check::budget::Budget;
use crate::check::capture::Captures;
use crate::check::checker::Checker;
use crate::check::label::Labels;
use crate::check::predeclared::{Predeclared, report_undeclared};
use crate::check::record::Packing;
use crate::check::scope::{Entity, NameKind, Scopes};
use crate::check::specifier::Specifiers;
use crate::check::switch::OpenSwitch;
use crate::diagnostic::{Reported, Result};
use crate::lexer::Token;
use crate::source::Loc;
use crate::symbol::{Symbol, sym};
use crate::types::Qualified;

/// The rules through which the grammar comes back on itself. They are to this module what forward declarations are to C.
pub(super) struct Forward {
    /// For a parameter, or a member of a struct.
    pub(super) specifiers: fn(&mut Parser) -> Result<Specifiers>,
    /// For a cast, `sizeof` or an attribute.
    pub(super) type_name: fn(&mut Parser) -> Result<Qualified>,
    pub(super) compound_literal: fn(&mut Parser, Qualified, Loc) -> Result<ExprId>,
    pub(super) block_literal: fn(&mut Parser) -> Result<ExprId>,
    /// For a function's body, or a statement expression.
    pub(super) compound_statement: fn(&mut Parser) -> Result<Vec<StmtId>>,
}

/// Where `break` and `continue` go.
#[derive(Clone, Copy, Default)]
pub(super) struct Exits {
    pub(super) on_break: Option<LabelId>,
    pub(super) on_continue: Option<LabelId>,
}

/// What the statements of one function share.
pub(super) struct OpenFunction {
    pub(super) id: FunctionId,
    /// It is a block whose result's type is left to the next `return`.
    pub(super) infers_result: bool,
    pub(super) labels: Labels,
    /// How many labels and cases have been placed.
    pub(super) entries: u32,
    pub(super) exits: Exits,
    /// The innermost `switch`.
    pub(super) switch: Option<OpenSwitch>,
}

impl OpenFunction {
    pub(super) fn new(id: FunctionId) -> OpenFunction {
        let (labels, exits) = Default::default();
        OpenFunction { id, infers_result: false, labels, entries: 0, exits, switch: None }
    }
}

/// Each part keeps its own state. Only the grammar sees them all, and it passes each check the parts that it needs.
pub(super) struct Parser<'p, 'a> {
    pub(super) tokens: Tokens<'p>,
    pub(super) checker: Checker<'p, 'a>,
    pub(super) scopes: Scopes,
    /// The function being defined.
    pub(super) function: Option<OpenFunction>,
    pub(super) captures: Captures,
    pub(super) packing: Packing,
    pub(super) budget: Budget,
    predeclared: Predeclared,
    forward: Forward,
    nesting: u32,
}

impl<'p, 'a> Parser<'p, 'a> {
    pub(super) fn new(
        tokens: &'p [Token],
        checker: Checker<'p, 'a>,
        predeclared: Predeclared,
        forward: Forward,
    ) -> Self {
        Parser {
            tokens: Tokens::new(tokens),
            checker,
            scopes: Scopes::default(),
            function: None,
            captures: Captures::default(),
            packing: Packing::default(),
            budget: Budget::default(),
            predeclared,
            forward,
            nesting: 0,
        }
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        (self.forward.specifiers)(self)
    }

    pub(super) fn type_name(&mut self) -> Result<Qualified> {
        (self.forward.type_name)(self)
    }

    pub(super) fn compound_literal(&mut self, ty: Qualified, loc: Loc) -> Result<ExprId> {
        self.measuring(|parser| (parser.forward.compound_literal)(parser, ty, loc))
    }

    pub(super) fn block_literal(&mut self) -> Result<ExprId> {
        self.measuring(self.forward.block_literal)
    }

    pub(super) fn compound_statement(&mut self) -> Result<Vec<StmtId>> {
        (self.forward.compound_statement)(self)
    }

    pub(super) fn function(&mut self) -> &mut OpenFunction {
        self.function_and_checker().0
    }

    pub(super) fn function_and_checker(&mut self) -> (&mut OpenFunction, &mut Checker<'p, 'a>) {
        (self.function.as_mut().expect("statements are only read inside a function"), &mut self.checker)
    }

    pub(super) fn error(&mut self, loc: Loc, message: impl Into<String>) -> Reported {
        self.checker.error(loc, message)
    }

    /// Reports that the next token is not `what`.
    pub(super) fn expected(&mut self, what: &str) -> Reported {
        self.tokens.expected(self.checker.session, what)
    }

    pub(super) fn expect(&mut self, symbol: Symbol) -> Result<()> {
        if self.tokens.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{}`", self.checker.text(symbol)))) }
    }

    pub(super) fn expect_semicolon(&mut self) -> Result<()> {
        self.tokens.expect_semicolon(self.checker.session)
    }

    pub(super) fn expect_identifier(&mut self) -> Result<Token> {
        self.tokens.eat_identifier().ok_or_else(|| self.expected("a name"))
    }

    pub(super) fn expect_string(&mut self) -> Result<Vec<u8>> {
        self.tokens.expect_string(self.checker.session)
    }

    /// What a name means here.
    #[inline]
    pub(super) fn lookup(&mut self, name: Symbol) -> Option<Entity> {
        self.scopes.get(name).or_else(|| self.predeclared.get(&mut self.checker, name))
    }

    /// Reports a name that means nothing. `what` is what was expected of it.
    pub(super) fn undeclared(&mut self, name: Token, what: &str) -> Reported {
        report_undeclared(&mut self.checker, &self.scopes, name, what)
    }

    pub(super) fn at_type(&mut self) -> bool {
        self.starts_type(0)
    }

    /// Whether a type, or the specifiers of a declaration, start this many tokens ahead.
    #[inline]
    pub(super) fn starts_type(&mut self, distance: usize) -> bool {
        let token = self.tokens.peek_ahead(distance);
        if !token.is_identifier() {
            return token.symbol.is_specifier_keyword();
        }
        match self.lookup(token.symbol) {
            Some(Entity::Typedef(_) | Entity::FunctionTypedef(..) | Entity::Broken(NameKind::Type, _)) => true,
            None => token.symbol == sym::TYPEOF || (token.symbol == sym::PIPE && self.checker.dialect.pipes),
            _ => false,
        }
    }

    /// `(` rule `)`
    pub(super) fn parenthesized<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(sym::LPAREN)?;
        let value = self.nested(rule)?;
        self.expect(sym::RPAREN)?;
        Ok(value)
    }

    /// Every cycle in the grammar passes through here, which bounds the stack.
    #[inline]
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.checker.session.check_nesting(self.nesting, "the program", self.tokens.loc())?;
        self.nesting += 1;
        let result = rule(self);
        self.nesting -= 1;
        result
    }

    /// Takes an operator that lengthens a chain, as in `a + b + c`. A chain that has met its limit ends here.
    #[inline]
    pub(super) fn take_chained(&mut self) -> Result<Token> {
        self.checker.session.diagnostics.check_not_stopped()?;
        Ok(self.tokens.take())
    }

    /// Reads a rule in a scope of its own.
    pub(super) fn scoped<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let scope = self.scopes.enter();
        let result = rule(self);
        self.scopes.leave(scope);
        result
    }

    /// Reads an operand, which is never evaluated if `is_skipped`.
    #[inline]
    pub(super) fn skipped_if<T>(&mut self, is_skipped: bool, rule: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.checker.flow.here();
        self.checker.flow.continue_from(before.dead_if(is_skipped));
        let result = rule(self);
        self.checker.flow.continue_from(before);
        result
    }

    /// Reads an operand of which only the type matters.
    pub(super) fn unevaluated<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> T {
        self.skipped_if(true, rule)
    }

    /// Reads an expression that holds statements or an initialiser, and is as tall as what they hold.
    pub(super) fn measuring(&mut self, rule: impl FnOnce(&mut Self) -> Result<ExprId>) -> Result<ExprId> {
        let outer = self.checker.start_measuring();
        let result = rule(self);
        self.checker.stop_measuring(outer);
        result
    }

    /// Reads one statement or declaration. If that fails, moves to the next.
    pub(super) fn recovering<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let start = self.tokens.position();
        let result = rule(self).ok();
        if self.checker.session.diagnostics.stopped() {
            self.tokens.skip_to_end();
        } else if result.is_none() {
            self.tokens.skip_item(start);
        }
        result
    }
}
