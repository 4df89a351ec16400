//! Lines that start with `#`.

use super::condition;
use super::expand::Expander;
use super::include::{HeaderName, Search};
use super::input::Conditional;
use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::lint::Lint;
use crate::literal;
use crate::session::Session;
use crate::source::Loc;
use crate::symbol::sym;

/// Carries out the directive whose `#` has just been read.
///
/// The whole line is read before anything can fail, so an error needs no recovery.
pub(super) fn directive(expander: &mut Expander) -> Result<()> {
    let name = expander.input.next_in_line(expander.session);
    match name.symbol {
        _ if name.ends_line() => {}
        sym::IF | sym::IFDEF | sym::IFNDEF => {
            let taken = group_condition(expander, name);
            expander.input.conditionals().push(Conditional { loc: name.loc, taken, after_else: false });
            if !taken {
                skip_groups(expander);
            }
        }
        sym::ELIF | sym::ELIFDEF | sym::ELIFNDEF | sym::ELSE | sym::ENDIF => {
            if !next_group(expander, name) {
                skip_groups(expander);
            }
        }
        sym::INCLUDE => include(expander, name, Search::FromStart)?,
        sym::INCLUDE_NEXT => include(expander, name, Search::FromNext)?,
        sym::ERROR | sym::WARNING => {
            let text = String::from_utf8_lossy(expander.input.lexer().skip_line());
            let message = format!("#{} {}", expander.session.text(name.symbol), text.trim());
            if name.symbol == sym::ERROR {
                return Err(expander.session.error(name.loc, message.trim_end()));
            }
            expander.session.diagnostics.warning(Lint::WarningDirective, name.loc, message.trim_end());
        }
        _ => directive_of_tokens(expander, name)?,
    }
    Ok(())
}

fn directive_of_tokens(expander: &mut Expander, name: Token) -> Result<()> {
    let session = &mut *expander.session;
    let (line, end) = expander.input.read_line(session);
    match name.symbol {
        sym::DEFINE => {
            let defined = macro_name(session, &line, name)?;
            expander.macros.define(session, defined, &line[1..])
        }
        sym::UNDEF => {
            expander.macros.undefine(macro_name(session, &line, name)?.symbol);
            warn_of_extra(session, &line[1..], name);
            Ok(())
        }
        sym::PRAGMA => expander.pragma(&line),
        sym::IDENT => Ok(()),
        sym::LINE => line_marker(expander, &line, name, end),
        _ if name.kind == Kind::Number => line_marker(expander, &[&[name], &line[..]].concat(), name, end),
        _ => Err(session.error(name.loc, format!("unknown directive `#{}`", session.text(name.symbol)))),
    }
}

fn macro_name(session: &mut Session, line: &[Token], directive: Token) -> Result<Token> {
    match line.first() {
        Some(name) if name.kind == Kind::Name && name.symbol != sym::DEFINED => Ok(*name),
        other => Err(session.error(other.unwrap_or(&directive).loc, "expected a macro name")),
    }
}

fn warn_of_extra(session: &mut Session, rest: &[Token], directive: Token) {
    if let Some(extra) = rest.first() {
        let message = format!("extra tokens at the end of `#{}`", session.text(directive.symbol));
        session.diagnostics.warning(Lint::ExtraTokens, extra.loc, message);
    }
}

fn include(expander: &mut Expander, directive: Token, search: Search) -> Result<()> {
    let angled = expander.input.lexer().angled_header();
    let (line, _) = expander.input.read_line(expander.session);
    let loc = line.first().unwrap_or(&directive).loc;
    let header = match angled {
        Some(name) => HeaderName::angled(name),
        None => expander.header_name(&line, loc)?,
    };
    expander.input.include(expander.session, &header, search, loc)
}

fn line_marker(expander: &mut Expander, line: &[Token], directive: Token, end: Loc) -> Result<()> {
    let mut operands = Vec::new();
    expander.expand_into(line, &mut operands)?;
    let session = &mut *expander.session;
    let Some(number) = operands.first().and_then(|token| session.text(token.symbol).parse().ok()) else {
        return Err(session.error(directive.loc, "`#line` takes a line number"));
    };
    let mut file = None;
    if let Some(&name) = operands.get(1) {
        let mut bytes = Vec::new();
        if name.kind != Kind::String || literal::unescape(session.text(name.symbol), &mut bytes).is_err() {
            return Err(session.error(name.loc, "expected a file name in quotes"));
        }
        file = Some(session.names.intern_bytes(&bytes));
    }
    session.sources.renumber(end.pos, file, number);
    Ok(())
}

/// Reads the rest of a conditional directive, and says whether its group is to be read.
fn group_condition(expander: &mut Expander, directive: Token) -> bool {
    let session = &mut *expander.session;
    let (line, _) = expander.input.read_line(session);
    match directive.symbol {
        sym::IF | sym::ELIF => evaluate(expander, &line, directive).unwrap_or(false),
        sym::ELSE | sym::ENDIF => {
            warn_of_extra(session, &line, directive);
            true
        }
        _ => macro_name(session, &line, directive).is_ok_and(|name| {
            warn_of_extra(session, &line[1..], directive);
            expander.macros.is_defined(session, name.symbol) == matches!(directive.symbol, sym::IFDEF | sym::ELIFDEF)
        }),
    }
}

fn evaluate(expander: &mut Expander, line: &[Token], directive: Token) -> Result<bool> {
    let mut tokens = expander.expand_condition(line)?;
    tokens.push(Token::new(Kind::End, sym::EMPTY, line.last().unwrap_or(&directive).loc));
    condition::holds(expander.session, &tokens)
}

/// Handles a directive that ends a group, and says whether what follows is to be read.
fn next_group(expander: &mut Expander, directive: Token) -> bool {
    let report = |session: &mut Session, problem| {
        session.error(directive.loc, format!("`#{}` {problem}", session.text(directive.symbol)));
    };
    let Some(mut conditional) = expander.input.conditionals().pop() else {
        expander.input.lexer().skip_line();
        report(expander.session, "without `#if`");
        return true;
    };
    if directive.symbol == sym::ENDIF {
        return group_condition(expander, directive);
    }
    if conditional.after_else {
        report(expander.session, "after `#else`");
    }
    let is_read = if conditional.taken {
        expander.input.lexer().skip_line();
        false
    } else {
        group_condition(expander, directive)
    };
    conditional.taken |= is_read;
    conditional.after_else |= directive.symbol == sym::ELSE;
    expander.input.conditionals().push(conditional);
    is_read
}

/// Moves to the next group of the open conditional that is to be read, or past its `#endif`.
fn skip_groups(expander: &mut Expander) {
    let mut depth = 0_u32;
    while expander.input.lexer().skip_to_directive() {
        let name = expander.input.next_in_line(expander.session);
        match name.symbol {
            _ if name.ends_line() => continue,
            sym::IF | sym::IFDEF | sym::IFNDEF => depth += 1,
            sym::ENDIF if depth > 0 => depth -= 1,
            sym::ELIF | sym::ELIFDEF | sym::ELIFNDEF | sym::ELSE | sym::ENDIF if depth == 0 => {
                if next_group(expander, name) {
                    return;
                }
                continue;
            }
            _ => {}
        }
        expander.input.lexer().skip_line();
    }
}
