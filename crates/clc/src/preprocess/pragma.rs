//! Pragmas. Those that matter to the parser are passed on to it.

use super::input::Input;
use super::macros::Macros;
use super::spelling::spell;
use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::lint::Lint;
use crate::session::Session;
use crate::symbol::{Symbol, sym};

/// The line that starts preprocessed text, and turns every macro off.
pub(super) const PREPROCESSED: &str = "#pragma cruller preprocessed\n";

/// A pragma in the one spelling that the parser knows. Macros in its operands are still to be replaced.
pub(super) struct ForParser {
    pub(super) name: Symbol,
    pub(super) operands: Vec<Token>,
}

/// Carries out the pragma whose words are `line`, or returns it for the parser.
pub(super) fn carry_out(
    session: &mut Session,
    input: &mut Input,
    macros: &mut Macros,
    line: &[Token],
) -> Result<Option<ForParser>> {
    let (names, diagnostics) = (&session.names, &mut session.diagnostics);
    let words: Vec<&str> = line.iter().map(|token| names.get(token.symbol)).collect();
    match words[..] {
        ["cruller", "preprocessed"] => macros.disable(),
        ["once", ..] => input.mark_once(),
        ["OPENCL", "EXTENSION", name, ":", "enable"] if name != "all" && !session.target.has(name) => {
            // Intel's driver has more of these, and programs enable them without asking.
            let is_common = name.starts_with("cl_khr_") || name.starts_with("cl_intel_");
            let lint = if is_common { Lint::Remark } else { Lint::IgnoredPragma };
            diagnostics.warning(lint, line[2].loc, format!("the device does not support the extension `{name}`"));
        }
        ["OPENCL", "EXTENSION", _, ":", "enable" | "disable" | "begin" | "end", ..] => {}
        ["OPENCL", "EXTENSION", ..] => {
            diagnostics.warning(Lint::IgnoredPragma, line[1].loc, "expected `NAME : enable` or `NAME : disable`");
        }
        ["message", ..] | ["GCC", "warning", ..] => diagnostics.warning(Lint::Remark, line[0].loc, spell(names, line)),
        ["GCC", "error", ..] => return Err(diagnostics.error(line[0].loc, spell(names, line))),
        ["clang" | "GCC", "diagnostic", "ignored" | "warning", option] => {
            diagnostics.silence(option.trim_matches('"').trim_start_matches("-W"));
        }
        [action @ ("push_macro" | "pop_macro"), "(", name, ")"] => {
            let (saves, name) = (action == "push_macro", name.trim_matches('"').to_owned());
            let name = session.names.intern(&name);
            if saves { macros.save(session, name) } else { macros.restore(name) }
        }
        _ => return Ok(for_parser(&words, line)),
    }
    Ok(None)
}

fn for_parser(words: &[&str], line: &[Token]) -> Option<ForParser> {
    let (name, operands): (_, &[Token]) = match words {
        ["unroll" | "nounroll" | "pack", ..] => (line[0].symbol, &line[1..]),
        ["GCC", "unroll", ..] => (sym::UNROLL, &line[2..]),
        ["clang", "loop", hints @ ..] => match hints.iter().position(|hint| hint.starts_with("unroll"))? {
            at if hints[at] == "unroll_count" => (sym::UNROLL, bracketed(&line[at + 3..])),
            at if hints.get(at + 2) == Some(&"disable") => (sym::NOUNROLL, &[]),
            _ => (sym::UNROLL, &[]),
        },
        ["OPENCL" | "STDC", "FP_CONTRACT", state] | ["clang", "fp", "contract", "(", state, ")"] => {
            let symbol = if state.eq_ignore_ascii_case("off") { sym::ZERO } else { sym::ONE };
            (sym::FP_CONTRACT, &[Token { kind: Kind::Number, symbol, ..line[2] }])
        }
        ["FP_CONTRACT", _] => (sym::FP_CONTRACT, &line[1..]),
        _ => return None,
    };
    Some(ForParser { name, operands: operands.to_vec() })
}

/// The leading pair of brackets, with what it holds.
fn bracketed(tokens: &[Token]) -> &[Token] {
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        depth += i32::from(token.is(sym::LPAREN)) - i32::from(token.is(sym::RPAREN));
        depth == 0
    });
    close.map_or(tokens, |at| &tokens[..=at])
}
