//! The stack of open files, and their tokens before any macro is replaced.

use std::sync::Arc;

use super::include::{HeaderName, Headers, Origin, Search};
use crate::diagnostic::Result;
use crate::lexer::{Kind, Lexer, Token};
use crate::limits;
use crate::session::Session;
use crate::source::{Loc, Pos, Text};
use crate::symbol::sym;

/// An `#if` whose `#endif` is still to come.
pub(super) struct Conditional {
    pub(super) loc: Loc,
    /// Whether one of its groups has been, or is being, read.
    pub(super) taken: bool,
    pub(super) after_else: bool,
}

struct OpenFile {
    lexer: Lexer,
    origin: Origin,
    conditionals: Vec<Conditional>,
    at_line_start: bool,
}

impl OpenFile {
    fn new(lexer: Lexer, origin: Origin) -> Self {
        OpenFile { lexer, origin, conditionals: Vec::new(), at_line_start: true }
    }
}

pub(super) struct Input {
    file: OpenFile,
    /// The files that are waiting for an `#include` to end.
    suspended: Vec<OpenFile>,
    headers: Headers,
    include_count: usize,
    directive_tokens: usize,
}

impl Input {
    /// Starts with text that the user never sees.
    pub(super) fn unlocated(text: &[u8]) -> Input {
        let file = OpenFile::new(Lexer::new(Arc::new(Text::new(text)), Pos::NONE), Origin::main(None));
        Input { file, suspended: Vec::new(), headers: Headers::default(), include_count: 0, directive_tokens: 0 }
    }

    /// Reads `text` next, and then goes on with the current file.
    pub(super) fn open(&mut self, session: &mut Session, name: &str, text: Arc<Text>, origin: Origin) {
        let start = session.sources.add(session.names.intern(name), text.clone());
        let file = OpenFile::new(Lexer::new(text, start), origin);
        self.suspended.push(std::mem::replace(&mut self.file, file));
    }

    /// Goes back to the including file, if there is one.
    fn close(&mut self, session: &mut Session) -> bool {
        for conditional in std::mem::take(&mut self.file.conditionals) {
            session.error(conditional.loc, "this conditional has no `#endif`");
        }
        self.suspended.pop().map(|outer| self.file = outer).is_some()
    }

    /// The next token, across the ends of lines and of files. `None` if a directive comes first: its `#` is then taken.
    #[inline]
    pub(super) fn next(&mut self, session: &mut Session) -> Option<Token> {
        while !session.diagnostics.stopped() {
            let token = self.next_in_line(session);
            let is_first = std::mem::replace(&mut self.file.at_line_start, token.kind == Kind::Newline);
            match token.kind {
                Kind::Newline => {}
                Kind::End if self.close(session) => {}
                Kind::Punct if is_first && token.symbol == sym::HASH => {
                    // The directive takes its whole line.
                    self.file.at_line_start = true;
                    return None;
                }
                _ => return Some(Token { spaced: token.spaced || is_first, ..token }),
            }
        }
        Some(Token::new(Kind::End, sym::EMPTY, Loc::NONE))
    }

    /// The next token, which may be the end of the line or of the file.
    #[inline]
    pub(super) fn next_in_line(&mut self, session: &mut Session) -> Token {
        let token = self.file.lexer.next(&mut session.names);
        if token.kind == Kind::OpenComment {
            session.diagnostics.fatal(token.loc, "this comment never ends");
            return Token { kind: Kind::End, ..token };
        }
        token
    }

    /// The rest of the line, and where it ends.
    pub(super) fn read_line(&mut self, session: &mut Session) -> (Vec<Token>, Loc) {
        let mut line = Vec::new();
        loop {
            match self.next_in_line(session) {
                end if end.ends_line() => return (line, end.loc),
                token if self.directive_tokens == limits::TOKENS => {
                    let message = format!("the directives exceed the limit of {} tokens", limits::TOKENS);
                    session.diagnostics.fatal(token.loc, message);
                    return (Vec::new(), token.loc);
                }
                token => line.push(token),
            }
            self.directive_tokens += 1;
        }
    }

    /// For the directives whose text is not made of tokens.
    pub(super) fn lexer(&mut self) -> &mut Lexer {
        &mut self.file.lexer
    }

    /// Those of the current file, the innermost last.
    pub(super) fn conditionals(&mut self) -> &mut Vec<Conditional> {
        &mut self.file.conditionals
    }

    pub(super) fn can_include(&self, session: &Session, header: &HeaderName, search: Search) -> bool {
        header.is_standard() || header.find(session.options, &self.file.origin, search).is_some()
    }

    pub(super) fn include(
        &mut self,
        session: &mut Session,
        header: &HeaderName,
        search: Search,
        loc: Loc,
    ) -> Result<()> {
        let (options, diagnostics) = (session.options, &mut session.diagnostics);
        let Some(origin) = header.find(options, &self.file.origin, search) else {
            if header.is_standard() {
                return Ok(());
            }
            return Err(diagnostics.fatal(loc, format!("cannot find the header `{}`", header.name)));
        };
        let place = origin.place().expect("it has been found");
        if self.headers.is_marked_once(place) {
            return Ok(());
        }
        self.include_count += 1;
        if self.suspended.len() > limits::INCLUDE_DEPTH {
            return Err(
                diagnostics.fatal(loc, format!("includes nest beyond the limit of {} levels", limits::INCLUDE_DEPTH))
            );
        }
        if self.include_count > limits::INCLUDES {
            return Err(
                diagnostics.fatal(loc, format!("the program exceeds the limit of {} includes", limits::INCLUDES))
            );
        }
        let name = place.path(options).to_string_lossy().into_owned();
        let text = self.headers.load(options, place);
        let text = text.map_err(|error| diagnostics.fatal(loc, format!("cannot read `{name}`: {error}")))?;
        check_source_size(session, session.sources.end().0 as usize + text.bytes.len(), loc)?;
        self.open(session, &name, text, origin);
        Ok(())
    }

    /// `#pragma once`: the current file is not to be included again.
    pub(super) fn mark_once(&mut self) {
        if let Some(place) = self.file.origin.place() {
            self.headers.mark_once(place);
        }
    }
}

pub(super) fn check_source_size(session: &mut Session, bytes: usize, loc: Loc) -> Result<()> {
    if bytes > limits::SOURCE_BYTES {
        let message = format!("the source exceeds the limit of {} MiB", limits::SOURCE_BYTES >> 20);
        return Err(session.diagnostics.fatal(loc, message));
    }
    Ok(())
}
