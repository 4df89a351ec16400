//! The preprocessor: source text to one list of tokens.
//!
//! [`input`] gives the tokens of the open files. [`expand`] replaces the macros among them, and hands each line that
//! starts with `#` to [`directive`].

mod condition;
mod directive;
mod expand;
mod include;
mod input;
mod macros;
mod pragma;
mod predefined;
mod special;
mod spelling;
mod text;

use std::sync::Arc;

use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::limits;
use crate::options::MacroOption;
use crate::session::Session;
use crate::source::{Loc, Text};
use expand::Expander;
use include::Origin;
use input::Input;
use macros::Macros;

pub(crate) use text::write_text;

/// The tokens of the user's program. The last is an `End`.
pub(crate) fn user_tokens(session: &mut Session, source: &[u8]) -> Result<Vec<Token>> {
    input::check_source_size(session, source.len(), Loc::NONE)?;
    let (options, macros) = (session.options, Macros::new(session.user_dialect()));
    let path = options.source_path.clone();
    let name = path.as_ref().map_or("<source>".into(), |path| path.to_string_lossy().into_owned());
    let mut input = Input::unlocated(b"");
    input.open(session, &name, Arc::new(Text::new(source)), Origin::main(path));
    if !options.macros.is_empty() {
        let text = Text::new(option_directives(&options.macros).as_bytes());
        input.open(session, "<options>", Arc::new(text), Origin::main(None));
    }
    expand_all(Expander::new(session, input, macros, directive::directive), source.len() / 4)
}

/// The tokens of a piece of the library, which sees none of the user's macros and has no locations.
pub(crate) fn library_tokens(session: &mut Session, source: &str) -> Result<Vec<Token>> {
    let (input, macros) = (Input::unlocated(source.as_bytes()), Macros::new(session.library_dialect()));
    expand_all(Expander::new(session, input, macros, directive::directive), source.len() / 2)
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

fn expand_all(mut expander: Expander, expected_tokens: usize) -> Result<Vec<Token>> {
    let errors = expander.session.diagnostics.error_count();
    let mut tokens: Vec<Token> = Vec::with_capacity(expected_tokens.min(limits::TOKENS));
    let mut bytes = 0;
    loop {
        let (token, session) = (expander.next_expanded(), &mut *expander.session);
        if token.kind == Kind::End {
            let loc = tokens.last().map_or(Loc::NONE, |last| last.loc);
            tokens.push(Token { loc, ..token });
            return session.diagnostics.status_since(errors).map(|()| tokens);
        }
        if tokens.len() == limits::TOKENS {
            let message = format!("the program exceeds the limit of {} tokens", limits::TOKENS);
            return Err(session.diagnostics.fatal(token.loc, message));
        }
        bytes += session.names.len_of(token.symbol);
        if bytes > limits::SOURCE_BYTES {
            let message = format!("the preprocessed text exceeds the limit of {} MiB", limits::SOURCE_BYTES >> 20);
            return Err(session.diagnostics.fatal(token.loc, message));
        }
        tokens.push(token);
    }
}
