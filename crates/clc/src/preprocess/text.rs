//! Writes tokens back as source that needs no header and no macro, and keeps each token's file and line.

use std::fmt::Write;

use super::pragma::PREPROCESSED;
use crate::lexer::{Kind, Token};
use crate::lint::Lint;
use crate::literal;
use crate::session::Session;
use crate::source::{ExpansionId, Line, Pos};

/// The most lines that are skipped with newlines rather than a `#line`.
const BLANK_LINES: u32 = 8;

pub(crate) fn write_text(session: &Session, tokens: &[Token]) -> String {
    let mut text = String::with_capacity(tokens.len() * 5);
    text.push_str(PREPROCESSED);
    for name in session.diagnostics.silenced().map(Lint::name) {
        let _ = writeln!(text, "#pragma clang diagnostic ignored \"-W{name}\"");
    }
    let mut line: Option<Line> = None;
    let mut in_pragma = false;
    // Where the last token ended in the source, if it came straight from there.
    let mut previous_end = None;
    for token in tokens.iter().filter(|token| token.kind != Kind::End) {
        let origin = session.sources.origin(token.loc);
        let moved = token.kind == Kind::Pragma || !line.as_ref().is_some_and(|line| line.positions.contains(&origin));
        if moved && !in_pragma {
            let next = session.sources.line(origin);
            move_to(&mut text, line.filter(|_| token.kind != Kind::Pragma), next.as_ref(), session);
            line = next;
        } else if token.spaced || previous_end != Some(token.loc.pos) {
            text.push(' ');
        }
        match token.kind {
            Kind::Pragma => {
                text.push_str("#pragma ");
                in_pragma = true;
            }
            Kind::Newline => (in_pragma, line) = (false, None),
            _ => {}
        }
        let spelling = session.names.get(token.symbol);
        text.push_str(spelling);
        let in_place = token.loc.expansion == ExpansionId::NONE && token.kind != Kind::Pragma;
        previous_end = in_place.then(|| Pos(token.loc.pos.0 + spelling.len() as u32));
    }
    text.push('\n');
    text
}

fn move_to(text: &mut String, from: Option<Line>, to: Option<&Line>, session: &Session) {
    let Some(to) = to else { return text.push('\n') };
    let from = from.filter(|from| from.file == to.file);
    match from.as_ref().map(|from| to.number.wrapping_sub(from.number)) {
        Some(gap @ 1..=BLANK_LINES) => text.extend(std::iter::repeat_n('\n', gap as usize)),
        _ => {
            if !text.ends_with('\n') {
                text.push('\n');
            }
            let name = if from.is_some() { String::new() } else { literal::quote(session.names.get(to.file)) };
            let _ = writeln!(text, "#line {}{}{name}", to.number, if from.is_some() { "" } else { " " });
        }
    }
}
