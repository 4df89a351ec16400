//! What can stand among any declarations, and declares nothing: pragmas and static assertions.

use cruller_ir::Unroll;

use super::attribute::alignment;
use super::expression::integer_constant;
use super::parser::Parser;
use crate::ast::Contraction;
use crate::diagnostic::Result;
use crate::lexer::Kind;
use crate::symbol::sym;

/// Carries out the pragma that starts here, and returns what it asks of a loop that follows.
pub(super) fn pragma(parser: &mut Parser) -> Result<Option<Unroll>> {
    let name = parser.tokens.take();
    let has_operands = !parser.tokens.peek().ends_line();
    let result = match name.symbol {
        sym::UNROLL if has_operands => unroll_count(parser).map(Some),
        sym::UNROLL => Ok(Some(Unroll::Full)),
        sym::NOUNROLL => Ok(Some(Unroll::By(1))),
        sym::PACK => parser.parenthesized(pack).map(|()| None),
        // The only other that the preprocessor passes on is `FP_CONTRACT`.
        _ => {
            let is_off = parser.tokens.at(sym::ZERO);
            parser.checker.contraction = if is_off { Contraction::Forbidden } else { Contraction::Allowed };
            Ok(None)
        }
    };
    while !parser.tokens.take().ends_line() {}
    result
}

fn unroll_count(parser: &mut Parser) -> Result<Unroll> {
    let loc = parser.tokens.loc();
    let count = u32::try_from(integer_constant(parser)?);
    count.map(|count| Unroll::By(count.max(1))).map_err(|_| parser.error(loc, "this unroll count is out of range"))
}

/// pack: (`push` | `pop`)? (`,` name)? (`,`? alignment)?
fn pack(parser: &mut Parser) -> Result<()> {
    if parser.tokens.at(sym::RPAREN) {
        parser.packing.set(None);
        return Ok(());
    }
    loop {
        let token = parser.tokens.peek();
        match parser.checker.text(token.symbol) {
            "push" => parser.packing.push(),
            "pop" => parser.packing.pop(),
            _ if token.kind != Kind::Name => return alignment(parser).map(|limit| parser.packing.set(Some(limit))),
            _ => {}
        }
        parser.tokens.take();
        if !parser.tokens.eat(sym::COMMA) {
            return Ok(());
        }
    }
}

/// `_Static_assert` `(` constant (`,` string)? `)` `;`
pub(super) fn static_assertion(parser: &mut Parser) -> Result<()> {
    let keyword = parser.tokens.take();
    let (value, message) = parser.parenthesized(|parser| {
        let value = integer_constant(parser)?;
        Ok((value, if parser.tokens.eat(sym::COMMA) { parser.expect_string()? } else { Vec::new() }))
    })?;
    if value == 0 {
        let message = format!("static assertion failed: {}", String::from_utf8_lossy(&message));
        parser.error(keyword.loc, message.trim_end_matches([':', ' ']));
    }
    parser.expect_semicolon()
}
