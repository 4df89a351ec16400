//! Pragmas. Those that matter to the parser become a `Pragma` token, their operands and a `Newline`.

use super::Preprocessor;
use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::lint::Lint;
use crate::symbol::{Symbol, sym};

/// The line that starts preprocessed text, and turns every macro off.
pub(super) const PREPROCESSED: &str = "#pragma cruller preprocessed\n";

impl Preprocessor<'_, '_> {
    pub(super) fn pragma(&mut self, line: &[Token]) -> Result<()> {
        let words: Vec<&str> = line.iter().map(|&token| self.spelling(token)).collect();
        match words[..] {
            ["cruller", "preprocessed"] => self.macros.disable(),
            ["once", ..] => self.include_once(),
            ["unroll" | "nounroll" | "pack", ..] => return self.pass_on(line[0].symbol, line[0], &line[1..]),
            ["GCC", "unroll", ..] => return self.pass_on(sym::UNROLL, line[0], &line[2..]),
            ["clang", "loop", ref hints @ ..] => match hints.iter().position(|hint| hint.starts_with("unroll")) {
                Some(at) if hints[at] == "unroll_count" => {
                    let rest = &line[at + 3..];
                    return self.pass_on(sym::UNROLL, line[0], &rest[..bracketed_length(rest)]);
                }
                Some(at) if hints.get(at + 2) == Some(&"disable") => return self.pass_on(sym::NOUNROLL, line[0], &[]),
                Some(_) => return self.pass_on(sym::UNROLL, line[0], &[]),
                None => {}
            },
            ["OPENCL" | "STDC", "FP_CONTRACT", state] | ["clang", "fp", "contract", "(", state, ")"] => {
                let symbol = if state.eq_ignore_ascii_case("off") { sym::ZERO } else { sym::ONE };
                return self.pass_on(sym::FP_CONTRACT, line[0], &[Token { kind: Kind::Number, symbol, ..line[2] }]);
            }
            ["FP_CONTRACT", _] => return self.pass_on(sym::FP_CONTRACT, line[0], &line[1..]),
            ["OPENCL", "EXTENSION", name, ":", "enable"] if name != "all" && !self.session.target.has(name) => {
                // Intel's driver has more of these, and programs enable them without asking.
                let is_common = name.starts_with("cl_khr_") || name.starts_with("cl_intel_");
                let lint = if is_common { Lint::Remark } else { Lint::IgnoredPragma };
                self.warning(lint, line[2].loc, format!("the device does not support the extension `{name}`"));
            }
            ["OPENCL", "EXTENSION", _, ":", "enable" | "disable" | "begin" | "end", ..] => {}
            ["OPENCL", "EXTENSION", ..] => {
                self.warning(Lint::IgnoredPragma, line[1].loc, "expected `NAME : enable` or `NAME : disable`")
            }
            ["message", ..] | ["GCC", "warning", ..] => self.warning(Lint::Remark, line[0].loc, self.spell(line)),
            ["clang" | "GCC", "diagnostic", "ignored" | "warning", option] => {
                let name = option.trim_matches('"').trim_start_matches("-W").to_owned();
                self.session.diagnostics.silenced.add(&name);
            }
            ["GCC", "error", ..] => return Err(self.error(line[0].loc, self.spell(line))),
            [action @ ("push_macro" | "pop_macro"), "(", name, ")"] => {
                let (push, name) = (action == "push_macro", name.trim_matches('"').to_owned());
                let name = self.session.names.intern(&name);
                let (binding, saved) = (self.binding(name), self.macros.saved.entry(name).or_default());
                if push {
                    saved.push(binding);
                } else if let Some(binding) = saved.pop() {
                    self.macros.bindings[name] = binding;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn pass_on(&mut self, name: Symbol, first: Token, operands: &[Token]) -> Result<()> {
        let mut tokens = vec![Token::new(Kind::Pragma, name, first.loc)];
        self.expand_into(operands, &mut tokens)?;
        tokens.push(Token::new(Kind::Newline, sym::EMPTY, first.loc));
        self.pending.extend(tokens.iter().rev().map(|&token| Token { painted: true, ..token }));
        Ok(())
    }
}

/// How many tokens the leading pair of brackets spans.
fn bracketed_length(tokens: &[Token]) -> usize {
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        depth += i32::from(token.is(sym::LPAREN)) - i32::from(token.is(sym::RPAREN));
        depth == 0
    });
    close.map_or(tokens.len(), |at| at + 1)
}
