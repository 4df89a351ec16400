//! The parser and the checker, in one pass over the tokens.
//!
//! Each function reads one piece of the grammar and returns it checked. A failure abandons the statement or
//! declaration that it is in, and parsing goes on after that.

mod access;
mod assembly;
mod attribute;
mod block;
mod call;
mod capture;
mod clang;
mod conversion;
mod declaration;
mod declarator;
mod expression;
mod flow;
mod function;
mod initializer;
mod intrinsic;
mod kernel;
mod opaque;
mod operation;
mod overload;
mod parameter;
mod pragma;
mod predeclared;
mod primary;
mod record;
mod scope;
mod specifier;
mod statement;
mod wide;

use crate::ast::{Expr, ExprId, ExprKind, ExprList, FunctionId, Unit};
use crate::diagnostic::{Reported, Result};
use crate::lexer::{Kind, Token};
use crate::limits;
use crate::lint::Lint;
use crate::session::{Dialect, Session};
use crate::source::Loc;
use crate::symbol::{Symbol, sym};
use crate::types::{Qualified, Type};

pub(crate) use attribute::is_known_attribute;
pub(crate) use clang::is_known_intrinsic;

/// Adds the declarations in `tokens`, which end with an `End`, to `unit`. They see no earlier call's names.
/// Returns the last function defined.
pub(crate) fn parse(
    session: &mut Session,
    unit: &mut Unit,
    tokens: &[Token],
    dialect: Dialect,
) -> Result<Option<FunctionId>> {
    let errors = session.diagnostics.error_count();
    let mut parser = Parser {
        session,
        unit,
        dialect,
        tokens,
        at: 0,
        scopes: scope::Scopes::default(),
        body: None,
        captures: capture::Captures::default(),
        last_defined: None,
        flow: flow::Flow::default(),
        last_literal: None,
        nesting: 0,
        tallest: 0,
        data_bytes: 0,
        copies: 0,
        contract: !dialect.is_library,
        packing: pragma::Packing::default(),
    };
    while parser.peek().kind != Kind::End && !parser.session.diagnostics.stopped() {
        parser.recovering(Parser::external_declaration);
    }
    parser.session.diagnostics.status_since(errors).map(|()| parser.last_defined)
}

struct Parser<'p, 'a> {
    session: &'p mut Session<'a>,
    unit: &'p mut Unit,
    dialect: Dialect,
    tokens: &'p [Token],
    at: usize,
    scopes: scope::Scopes,
    /// The function being defined.
    body: Option<statement::BodyState>,
    captures: capture::Captures,
    last_defined: Option<FunctionId>,
    flow: flow::Flow,
    /// The latest number that was written out. Some warnings are not for other constants.
    last_literal: Option<ExprId>,
    nesting: u32,
    /// The height of the tallest expression so far, which a statement expression counts as its own.
    tallest: u16,
    data_bytes: u64,
    /// Initialiser parts and parameters that have no tokens of their own.
    copies: usize,
    contract: bool,
    packing: pragma::Packing,
}

impl Parser<'_, '_> {
    fn peek(&self) -> Token {
        self.tokens[self.at]
    }

    fn peek_ahead(&self, distance: usize) -> Token {
        self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    fn take(&mut self) -> Token {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    fn at(&self, symbol: Symbol) -> bool {
        self.tokens[self.at].symbol == symbol
    }

    fn eat(&mut self, symbol: Symbol) -> bool {
        // Not `self.at += usize::from(found)`: rustc 1.95 drops that addition when it optimises a caller's `if`.
        if !self.at(symbol) {
            return false;
        }
        self.at += 1;
        true
    }

    fn expect(&mut self, symbol: Symbol) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{}`", self.text(symbol)))) }
    }

    /// A `;` missing at the end of a line is reported there, and parsing goes on as if it were present.
    fn expect_semicolon(&mut self) -> Result<()> {
        if self.eat(sym::SEMI) {
            return Ok(());
        }
        let (last, sources) = (self.tokens[self.at - 1], &self.session.sources);
        let same_line = |line: crate::source::Line| line.positions.contains(&sources.origin(self.peek().loc));
        if sources.line(sources.origin(last.loc)).is_some_and(same_line) && !self.at(sym::RBRACE) {
            return Err(self.expected("`;`"));
        }
        self.error(last.loc, format!("expected `;` after `{}`", self.text(last.symbol)));
        Ok(())
    }

    fn eat_identifier(&mut self) -> Option<Token> {
        is_identifier(self.peek()).then(|| self.take())
    }

    fn identifier(&mut self) -> Result<Token> {
        self.eat_identifier().ok_or_else(|| self.expected("a name"))
    }

    #[cold]
    fn expected(&mut self, what: &str) -> Reported {
        let token = self.peek();
        let text = self.text(token.symbol);
        let message = match token.kind {
            Kind::End => format!("expected {what}, found the end of the program"),
            Kind::Newline => format!("expected {what}, found the end of the pragma"),
            Kind::Pragma => format!("expected {what}, found `#pragma {text}`"),
            Kind::Stray if text.starts_with(['"', '\'']) => "this literal has no closing quote".into(),
            Kind::Stray => format!("stray `{text}` in the program"),
            _ => format!("expected {what}, found `{text}`"),
        };
        self.error(token.loc, message)
    }

    fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(sym::LPAREN)?;
        let value = self.nested(inside)?;
        self.expect(sym::RPAREN)?;
        Ok(value)
    }

    /// Moves past the brackets that open here, whatever they hold.
    fn skip_parenthesized(&mut self) -> Result<()> {
        self.expect(sym::LPAREN)?;
        let mut depth = 1;
        while depth > 0 {
            match self.take().symbol {
                sym::LPAREN => depth += 1,
                sym::RPAREN => depth -= 1,
                _ if self.peek().kind == Kind::End => return self.expect(sym::RPAREN),
                _ => {}
            }
        }
        Ok(())
    }

    /// Every cycle in the grammar passes through here, which bounds the stack.
    #[inline]
    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.session.stack.stops_at(self.nesting, limits::NESTING) {
            return Err(self.too_deep(self.peek().loc, "the program"));
        }
        self.nesting += 1;
        let result = inside(self);
        self.nesting -= 1;
        result
    }

    #[cold]
    fn too_deep(&mut self, loc: Loc, what: &str) -> Reported {
        self.session.diagnostics.fatal(loc, format!("{what} nests beyond the limit of {} levels", limits::NESTING))
    }

    /// Bounds the memory that a few tokens can take by standing for many.
    fn count_copies(&mut self, count: usize, what: &str, loc: Loc) -> Result<()> {
        self.copies += count;
        if self.copies > limits::TOKENS {
            return Err(self.error(loc, format!("{what} exceed the limit of {} elements", limits::TOKENS)));
        }
        Ok(())
    }

    /// Reads one statement or declaration. If that fails, moves to the next.
    fn recovering<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let start = self.at;
        let result = item(self).ok();
        if result.is_none() {
            self.at = if self.session.diagnostics.stopped() { self.tokens.len() - 1 } else { self.end_of_item(start) };
        }
        result
    }

    /// Where the item that begins at `start`, and failed at the current token, probably ends.
    fn end_of_item(&self, start: usize) -> usize {
        let (mut braces, mut parens, mut in_for, mut is_body) = (0, 0, false, false);
        let last = self.tokens.len() - 1;
        for at in start..last {
            let ends = match self.tokens[at].symbol {
                sym::RBRACE if braces == 0 => return at.max(start + 1),
                sym::RBRACE => {
                    braces -= 1;
                    braces == 0 && is_body
                }
                sym::LBRACE => {
                    if braces == 0 {
                        is_body = at == start || matches!(self.tokens[at - 1].symbol, sym::RPAREN | sym::ELSE);
                        in_for = false;
                    }
                    braces += 1;
                    false
                }
                sym::SEMI => braces == 0 && !(in_for && parens > 0),
                symbol => {
                    parens += i32::from(symbol == sym::LPAREN) - i32::from(symbol == sym::RPAREN);
                    in_for |= symbol == sym::FOR;
                    false
                }
            };
            let goes_on = matches!(self.tokens[at + 1].symbol, sym::ELSE | sym::RPAREN | sym::COMMA);
            if ends && at + 1 >= self.at && !goes_on {
                return at + 1;
            }
        }
        last
    }

    fn text(&self, symbol: Symbol) -> &str {
        self.session.names.get(symbol)
    }

    fn show(&self, ty: Type) -> String {
        self.unit.types.display(ty, &self.session.names)
    }

    fn error(&mut self, loc: Loc, message: impl Into<String>) -> Reported {
        self.session.diagnostics.error(loc, message)
    }

    /// An error about a name, with a note at its earlier declaration.
    #[cold]
    fn conflict(&mut self, name: Token, problem: &str, earlier: Loc) -> Reported {
        let reported = self.error(name.loc, format!("`{}` {problem}", self.text(name.symbol)));
        self.note(earlier, "the earlier one is here");
        reported
    }

    fn warning(&mut self, lint: Lint, loc: Loc, message: impl Into<String>) {
        if !self.dialect.is_library {
            self.session.diagnostics.warning(lint, loc, message);
        }
    }

    fn note(&mut self, loc: Loc, message: impl Into<String>) {
        self.session.diagnostics.note(loc, message);
    }

    fn ty(&self, expr: ExprId) -> Type {
        self.unit[expr].ty
    }

    fn loc(&self, expr: ExprId) -> Loc {
        self.unit[expr].loc
    }

    fn as_const(&self, expr: ExprId) -> Option<u64> {
        match self.unit[expr].kind {
            ExprKind::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// A new expression that is not an lvalue.
    #[inline]
    fn node(&mut self, kind: ExprKind, ty: Type, loc: Loc) -> ExprId {
        self.object(kind, ty.into(), false, loc)
    }

    #[inline]
    fn object(&mut self, kind: ExprKind, qualified: Qualified, is_lvalue: bool, loc: Loc) -> ExprId {
        let depth = self.operand_depth(kind).saturating_add(1);
        self.tallest = self.tallest.max(depth);
        if self.session.stack.stops_at(depth.into(), limits::EXPRESSION_DEPTH.into()) {
            let message =
                format!("this expression exceeds the limit of {} operators in a chain", limits::EXPRESSION_DEPTH);
            self.session.diagnostics.fatal(loc, message);
            self.at = self.tokens.len() - 1;
        }
        self.unit.exprs.push(Expr { kind, ty: qualified.ty, qualifiers: qualified.qualifiers, is_lvalue, depth, loc })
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

    /// Runs `inside` so that `tallest` then covers only what it built, until the node that holds those is made.
    fn measuring(&mut self, inside: impl FnOnce(&mut Self) -> Result<ExprId>) -> Result<ExprId> {
        let outer = std::mem::take(&mut self.tallest);
        let result = inside(self);
        self.tallest = self.tallest.max(outer);
        result
    }

    fn list(&mut self, exprs: &[ExprId]) -> ExprList {
        ExprList::from_slice(exprs, &mut self.unit.expr_lists)
    }
}

fn is_identifier(token: Token) -> bool {
    token.kind == Kind::Name && !token.symbol.is_keyword()
}
