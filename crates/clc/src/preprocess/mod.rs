//! The preprocessor: source text to one list of tokens.
//!
//! Tokens wait on a stack. Expanding a macro pushes its end marker and then its replacement; the lexer is asked only
//! when the stack is empty.

mod condition;
mod directive;
mod expand;
mod include;
mod macros;
mod pragma;
mod predefined;
mod special;
mod text;

use std::sync::Arc;

use crate::diagnostic::{Reported, Result};
use crate::lexer::{Kind, Lexer, Token};
use crate::limits;
use crate::lint::Lint;
use crate::options::MacroOption;
use crate::session::{Dialect, Session};
use crate::source::{Loc, Pos, Text};
use crate::symbol::sym;

pub(crate) use text::write_text;

/// The tokens of the user's program. The last is an `End`.
pub(crate) fn user_tokens(session: &mut Session, source: &[u8]) -> Result<Vec<Token>> {
    let (options, dialect) = (session.options, session.user_dialect());
    let mut preprocessor = Preprocessor::new(session, dialect);
    if source.len() > limits::SOURCE_BYTES {
        return Err(preprocessor.source_too_large(Loc::NONE));
    }
    let path = options.source_path.clone();
    let name = path.as_ref().map_or("<source>".into(), |path| path.to_string_lossy().into_owned());
    preprocessor.open(&name, Arc::new(Text::new(source)), include::Origin::main(path));
    if !options.macros.is_empty() {
        let text = Text::new(option_directives(&options.macros).as_bytes());
        preprocessor.open("<options>", Arc::new(text), include::Origin::main(None));
    }
    preprocessor.run(source.len() / 4)
}

/// The tokens of a piece of the library, which sees none of the user's macros and has no locations.
pub(crate) fn library_tokens(session: &mut Session, source: &str) -> Result<Vec<Token>> {
    let dialect = session.library_dialect();
    let mut preprocessor = Preprocessor::new(session, dialect);
    let lexer = Lexer::new(Arc::new(Text::new(source.as_bytes())), Pos::NONE);
    preprocessor.file = OpenFile::new(lexer, include::Origin::main(None));
    preprocessor.run(source.len() / 2)
}

fn option_directives(macros: &[MacroOption]) -> String {
    let directive = |option: &MacroOption| match option {
        MacroOption::Define(text) => {
            let (name, body) = text.split_once('=').unwrap_or((text, "1"));
            format!("#define {name} {body}")
        }
        MacroOption::Undefine(name) => format!("#undef {name}"),
    };
    let one_line = |text: String| {
        let line = text.split(['\n', '\r']).next().unwrap_or_default();
        // A backslash at the end must not swallow the next option.
        format!("{line}{}\n", if line.trim_end().ends_with('\\') { "/**/" } else { "" })
    };
    macros.iter().map(directive).map(one_line).collect()
}

struct OpenFile {
    lexer: Lexer,
    origin: include::Origin,
    conditionals: Vec<directive::Conditional>,
    at_line_start: bool,
}

impl OpenFile {
    fn new(lexer: Lexer, origin: include::Origin) -> Self {
        OpenFile { lexer, origin, conditionals: Vec::new(), at_line_start: true }
    }
}

struct Preprocessor<'s, 'a> {
    session: &'s mut Session<'a>,
    dialect: Dialect,
    file: OpenFile,
    /// The files that are waiting for an `#include` to end. The first is an empty one, below the program.
    suspended: Vec<OpenFile>,
    includes: include::Includes,
    macros: macros::Macros,
    /// Tokens to read before the file's, the next one last.
    pending: Vec<Token>,
    spare_buffers: Vec<Vec<Token>>,
    in_condition: bool,
    nesting: u32,
    tokens_spent: usize,
    bytes_spent: usize,
    directive_tokens: usize,
    counter: u32,
}

impl<'s, 'a> Preprocessor<'s, 'a> {
    fn new(session: &'s mut Session<'a>, dialect: Dialect) -> Self {
        let nothing = Lexer::new(Arc::new(Text::new(b"")), Pos::NONE);
        Preprocessor {
            session,
            dialect,
            file: OpenFile::new(nothing, include::Origin::main(None)),
            suspended: Vec::new(),
            includes: include::Includes::default(),
            macros: macros::Macros::default(),
            pending: Vec::new(),
            spare_buffers: Vec::new(),
            in_condition: false,
            nesting: 0,
            tokens_spent: 0,
            bytes_spent: 0,
            directive_tokens: 0,
            counter: 0,
        }
    }

    fn run(mut self, expected: usize) -> Result<Vec<Token>> {
        let errors = self.session.diagnostics.error_count();
        let mut tokens: Vec<Token> = Vec::with_capacity(expected.min(limits::TOKENS));
        let mut bytes = 0;
        loop {
            let token = self.next_expanded();
            if token.kind == Kind::End {
                let loc = tokens.last().map_or(Loc::NONE, |last| last.loc);
                tokens.push(Token { loc, ..token });
                return self.session.diagnostics.status_since(errors).map(|()| tokens);
            }
            if tokens.len() == limits::TOKENS {
                let message = format!("the program exceeds the limit of {} tokens", limits::TOKENS);
                return Err(self.fatal(token.loc, message));
            }
            bytes += self.session.names.len_of(token.symbol);
            if bytes > limits::SOURCE_BYTES {
                let message = format!("the preprocessed text exceeds the limit of {} MiB", limits::SOURCE_BYTES >> 20);
                return Err(self.fatal(token.loc, message));
            }
            tokens.push(token);
        }
    }

    fn open(&mut self, name: &str, text: Arc<Text>, origin: include::Origin) {
        let name = self.session.names.intern(name);
        let start = self.session.sources.add(name, text.clone());
        let file = OpenFile::new(Lexer::new(text, start), origin);
        self.suspended.push(std::mem::replace(&mut self.file, file));
    }

    /// The next token before expansion. Directives on the way are carried out.
    #[inline]
    fn next_raw(&mut self) -> Token {
        loop {
            if let Some(mut token) = self.pending.pop() {
                match token.kind {
                    Kind::MacroEnd => {
                        self.macros.leave(token);
                        continue;
                    }
                    Kind::Name => token.painted |= self.macros.is_active(token.symbol),
                    _ => {}
                }
                return token;
            }
            if self.session.diagnostics.stopped() {
                return Token::new(Kind::End, sym::EMPTY, Loc::NONE);
            }
            let mut token = self.lex();
            let first = std::mem::replace(&mut self.file.at_line_start, token.kind == Kind::Newline);
            match token.kind {
                Kind::Newline => {}
                Kind::End if self.close_file() => {}
                Kind::Punct if first && token.symbol == sym::HASH => self.directive(),
                _ => {
                    token.spaced |= first;
                    return token;
                }
            }
        }
    }

    #[inline]
    fn lex(&mut self) -> Token {
        let token = self.file.lexer.next(&mut self.session.names);
        if token.kind == Kind::OpenComment {
            self.fatal(token.loc, "this comment never ends");
            return Token { kind: Kind::End, ..token };
        }
        token
    }

    /// Goes back to the including file, if there is one.
    fn close_file(&mut self) -> bool {
        for conditional in std::mem::take(&mut self.file.conditionals) {
            self.error(conditional.loc, "this conditional has no `#endif`");
        }
        self.suspended.pop().map(|outer| self.file = outer).is_some()
    }

    fn spelling(&self, token: Token) -> &str {
        self.session.names.get(token.symbol)
    }

    /// The tokens as text, with a space wherever the source had any. Macros can make it endless, so it may be cut short.
    fn spell(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for &token in tokens {
            if text.len() > limits::MACRO_BYTES {
                break;
            }
            if token.spaced && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(self.spelling(token));
        }
        text
    }

    fn error(&mut self, loc: Loc, message: impl Into<String>) -> Reported {
        self.session.diagnostics.error(loc, message)
    }

    fn fatal(&mut self, loc: Loc, message: impl Into<String>) -> Reported {
        self.session.diagnostics.fatal(loc, message)
    }

    fn warning(&mut self, lint: Lint, loc: Loc, message: impl Into<String>) {
        self.session.diagnostics.warning(lint, loc, message);
    }

    fn source_too_large(&mut self, loc: Loc) -> Reported {
        self.fatal(loc, format!("the source exceeds the limit of {} MiB", limits::SOURCE_BYTES >> 20))
    }
}
