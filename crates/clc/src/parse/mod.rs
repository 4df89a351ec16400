//! The grammar, by recursive descent, in one pass over the tokens.
//!
//! Each function reads the rule that stands above it, hands the parts to [`check`](crate::check), and returns what that
//! builds. A failure abandons the statement or declaration that it is in, and parsing goes on after that.
//!
//! C's grammar is circular: a type can hold an expression, and an expression a type. Each file here imports only the
//! smaller constructs, and reaches the few larger ones that it needs through [`parser::Forward`].

// The parser's state.
mod parser;
mod tokens;

// Expressions.
mod atom;
mod expression;
mod initializer;

// Types.
mod attribute;
mod declarator;
mod pragma;
mod record;
mod specifier;

// Declarations and statements.
mod assembly;
mod block;
mod declaration;
mod function;
mod statement;

use crate::ast::{FunctionId, Unit};
use crate::check::checker::Checker;
use crate::check::predeclared::Predeclared;
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::preprocess::library_tokens;
use crate::session::{Dialect, Session};
use parser::{Forward, Parser};

const FORWARD: Forward = Forward {
    specifiers: specifier::specifiers,
    type_name: specifier::type_name,
    compound_literal: initializer::compound_literal,
    block_literal: block::literal,
    compound_statement: statement::compound_statement,
};

/// Adds the user's program to `unit`. Its tokens end with an `End`.
pub(crate) fn program(session: &mut Session, unit: &mut Unit, tokens: &[Token]) -> Result<()> {
    let dialect = session.user_dialect();
    translation_unit(session, unit, tokens, dialect).map(drop)
}

/// Adds a piece of Cruller's own source to `unit`, and returns the last function that it defines.
/// It sees none of the names that other pieces, or the user, have declared.
pub(crate) fn library(session: &mut Session, unit: &mut Unit, source: &str) -> Result<Option<FunctionId>> {
    let (tokens, dialect) = (library_tokens(session, source)?, session.library_dialect());
    translation_unit(session, unit, &tokens, dialect)
}

/// translation unit: external declaration*
fn translation_unit(
    session: &mut Session,
    unit: &mut Unit,
    tokens: &[Token],
    dialect: Dialect,
) -> Result<Option<FunctionId>> {
    let errors = session.diagnostics.error_count();
    let mut parser = Parser::new(tokens, Checker::new(session, unit, dialect), Predeclared::new(library), FORWARD);
    let mut last_defined = None;
    while !parser.tokens.at_end() && !parser.checker.session.diagnostics.stopped() {
        last_defined = parser.recovering(declaration::external_declaration).flatten().or(last_defined);
    }
    session.diagnostics.status_since(errors)?;
    Ok(last_defined)
}
