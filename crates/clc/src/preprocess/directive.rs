//! Lines that start with `#`.

use super::Preprocessor;
use super::macros::Binding;
use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::limits;
use crate::lint::Lint;
use crate::literal;
use crate::source::Loc;
use crate::symbol::sym;

/// An `#if` whose `#endif` is still to come.
pub(super) struct Conditional {
    pub(super) loc: Loc,
    /// Whether one of its groups has been, or is being, read.
    taken: bool,
    after_else: bool,
}

impl Preprocessor<'_, '_> {
    /// Carries out the directive whose `#` has just been read.
    pub(super) fn directive(&mut self) {
        self.file.at_line_start = true;
        let name = self.lex();
        // The whole line is read before anything can fail, so an error needs no recovery.
        let _ = match name.symbol {
            _ if name.ends_line() => Ok(()),
            sym::IF | sym::IFDEF | sym::IFNDEF => {
                let taken = self.group_condition(name);
                self.file.conditionals.push(Conditional { loc: name.loc, taken, after_else: false });
                if !taken {
                    self.skip_groups();
                }
                Ok(())
            }
            sym::ELIF | sym::ELIFDEF | sym::ELIFNDEF | sym::ELSE | sym::ENDIF => {
                if !self.next_group(name) {
                    self.skip_groups();
                }
                Ok(())
            }
            sym::INCLUDE | sym::INCLUDE_NEXT => self.include(name),
            sym::ERROR | sym::WARNING => {
                let text = String::from_utf8_lossy(self.file.lexer.skip_line()).into_owned();
                let message = format!("#{} {}", self.spelling(name), text.trim());
                if name.symbol == sym::ERROR {
                    self.error(name.loc, message.trim_end());
                } else {
                    self.warning(Lint::WarningDirective, name.loc, message.trim_end());
                }
                Ok(())
            }
            _ => self.simple_directive(name),
        };
    }

    fn simple_directive(&mut self, name: Token) -> Result<()> {
        let (line, end) = self.read_line();
        match name.symbol {
            sym::DEFINE => self.macro_name(&line, name).and_then(|macro_name| self.define(macro_name, &line[1..])),
            sym::UNDEF => {
                let symbol = self.macro_name(&line, name)?.symbol;
                self.macros.bindings[symbol] = Binding::Undefined;
                self.warn_of_extra(&line[1..], name);
                Ok(())
            }
            sym::PRAGMA => self.pragma(&line),
            sym::IDENT => Ok(()),
            sym::LINE => self.line_marker(&line, name, end),
            _ if name.kind == Kind::Number => self.line_marker(&[&[name], &line[..]].concat(), name, end),
            _ => Err(self.error(name.loc, format!("unknown directive `#{}`", self.spelling(name)))),
        }
    }

    /// The rest of the line, and where it ends.
    pub(super) fn read_line(&mut self) -> (Vec<Token>, Loc) {
        let mut line = Vec::new();
        loop {
            match self.lex() {
                end if end.ends_line() => return (line, end.loc),
                token if self.directive_tokens == limits::TOKENS => {
                    self.fatal(token.loc, format!("the directives exceed the limit of {} tokens", limits::TOKENS));
                    return (Vec::new(), token.loc);
                }
                token => line.push(token),
            }
            self.directive_tokens += 1;
        }
    }

    fn macro_name(&mut self, line: &[Token], directive: Token) -> Result<Token> {
        match line.first() {
            Some(name) if name.kind == Kind::Name && name.symbol != sym::DEFINED => Ok(*name),
            other => Err(self.error(other.unwrap_or(&directive).loc, "expected a macro name")),
        }
    }

    fn warn_of_extra(&mut self, rest: &[Token], directive: Token) {
        if let Some(extra) = rest.first() {
            self.warning(
                Lint::ExtraTokens,
                extra.loc,
                format!("extra tokens at the end of `#{}`", self.spelling(directive)),
            );
        }
    }

    fn line_marker(&mut self, line: &[Token], directive: Token, end: Loc) -> Result<()> {
        let mut operands = Vec::new();
        self.expand_into(line, &mut operands)?;
        let Some(number) = operands.first().and_then(|&token| self.spelling(token).parse().ok()) else {
            return Err(self.error(directive.loc, "`#line` takes a line number"));
        };
        let mut file = None;
        if let Some(&name) = operands.get(1) {
            let mut bytes = Vec::new();
            if name.kind != Kind::String || literal::unescape(self.spelling(name), &mut bytes).is_err() {
                return Err(self.error(name.loc, "expected a file name in quotes"));
            }
            file = Some(self.session.names.intern_bytes(&bytes));
        }
        self.session.sources.renumber(end.pos, file, number);
        Ok(())
    }

    /// Reads the rest of a conditional directive, and says whether its group is to be read.
    fn group_condition(&mut self, directive: Token) -> bool {
        let line = self.read_line().0;
        match directive.symbol {
            sym::IF | sym::ELIF => self.condition(&line, directive).unwrap_or(false),
            sym::ELSE | sym::ENDIF => {
                self.warn_of_extra(&line, directive);
                true
            }
            _ => self.macro_name(&line, directive).is_ok_and(|name| {
                self.warn_of_extra(&line[1..], directive);
                self.is_defined(name.symbol) == matches!(directive.symbol, sym::IFDEF | sym::ELIFDEF)
            }),
        }
    }

    /// Handles a directive that ends a group, and says whether what follows is to be read.
    fn next_group(&mut self, directive: Token) -> bool {
        let Some(mut conditional) = self.file.conditionals.pop() else {
            self.file.lexer.skip_line();
            self.error(directive.loc, format!("`#{}` without `#if`", self.spelling(directive)));
            return true;
        };
        if directive.symbol == sym::ENDIF {
            return self.group_condition(directive);
        }
        if conditional.after_else {
            self.error(directive.loc, format!("`#{}` after `#else`", self.spelling(directive)));
        }
        let read = if conditional.taken {
            self.file.lexer.skip_line();
            false
        } else {
            self.group_condition(directive)
        };
        conditional.taken |= read;
        conditional.after_else |= directive.symbol == sym::ELSE;
        self.file.conditionals.push(conditional);
        read
    }

    /// Moves to the next group of the open conditional that is to be read, or past its `#endif`.
    fn skip_groups(&mut self) {
        let mut depth = 0_u32;
        while self.file.lexer.skip_to_directive() {
            let name = self.lex();
            match name.symbol {
                _ if name.ends_line() => continue,
                sym::IF | sym::IFDEF | sym::IFNDEF => depth += 1,
                sym::ENDIF if depth > 0 => depth -= 1,
                sym::ELIF | sym::ELIFDEF | sym::ELIFNDEF | sym::ELSE | sym::ENDIF if depth == 0 => {
                    if self.next_group(name) {
                        return;
                    }
                    continue;
                }
                _ => {}
            }
            self.file.lexer.skip_line();
        }
    }
}
