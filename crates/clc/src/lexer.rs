//! Cuts text into preprocessing tokens.

use std::sync::Arc;

use memchr::{memchr, memchr_iter};

use crate::source::{ExpansionId, Loc, Pos, Text};
use crate::symbol::{Names, Symbol, sym};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Kind {
    /// An identifier or a keyword.
    Name,
    Number,
    Char,
    String,
    Punct,
    /// A byte that starts no token, or a literal that does not end.
    Stray,
    /// A comment that does not end.
    OpenComment,
    Newline,
    End,
    /// A pragma that the parser acts on. Its operands follow, up to a `Newline`.
    Pragma,
    /// In a macro's body, the parameter whose index is in `symbol`.
    Parameter,
    /// On the expansion stack, the end of the macro whose index is in `symbol`.
    MacroEnd,
    /// An empty operand of `##`.
    Placemarker,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) spaced: bool,
    /// Names a macro, but was met inside that macro's expansion and so never expands.
    pub(crate) painted: bool,
    pub(crate) symbol: Symbol,
    pub(crate) loc: Loc,
}

impl Token {
    pub(crate) fn new(kind: Kind, symbol: Symbol, loc: Loc) -> Token {
        Token { kind, spaced: false, painted: false, symbol, loc }
    }

    pub(crate) fn is(&self, punctuator: Symbol) -> bool {
        self.symbol == punctuator && self.kind == Kind::Punct
    }

    /// Whether it is a name, but no keyword.
    pub(crate) fn is_identifier(&self) -> bool {
        self.kind == Kind::Name && !self.symbol.is_keyword()
    }

    pub(crate) fn ends_line(&self) -> bool {
        matches!(self.kind, Kind::Newline | Kind::End)
    }
}

const NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || matches!(byte as u8, b'_' | b'$' | 0x80..);
        byte += 1;
    }
    table
};

fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[byte as usize]
}

pub(crate) struct Lexer {
    text: Arc<Text>,
    at: usize,
    /// The position of the first byte, or `Pos::NONE` if tokens get none.
    start: Pos,
}

impl Lexer {
    pub(crate) fn new(text: Arc<Text>, start: Pos) -> Lexer {
        Lexer { text, at: 0, start }
    }

    /// The tokens of text that belongs to no file.
    pub(crate) fn tokenize(text: &[u8], names: &mut Names) -> Vec<Token> {
        let mut lexer = Lexer::new(Arc::new(Text::new(text)), Pos::NONE);
        let tokens = std::iter::repeat_with(|| lexer.next(names)).take_while(|token| token.kind != Kind::End);
        tokens.filter(|token| token.kind != Kind::Newline).collect()
    }

    fn loc(&self, at: usize) -> Loc {
        let pos = if self.start == Pos::NONE { Pos::NONE } else { Pos(self.start.0 + at as u32) };
        Loc { pos, expansion: ExpansionId::NONE }
    }

    #[inline]
    pub(crate) fn next(&mut self, names: &mut Names) -> Token {
        let bytes = &self.text.bytes[..];
        let start = skip_blanks(bytes, self.at);
        let rest = &bytes[start..];
        let (kind, length, known) = scan(rest);
        let symbol = known.unwrap_or_else(|| names.intern_bytes(&rest[..length]));
        let token = Token { kind, spaced: start != self.at, painted: false, symbol, loc: self.loc(start) };
        self.at = start + length;
        token
    }

    /// Takes `<name>` if it comes next. Its text is not made of tokens.
    pub(crate) fn angled_header(&mut self) -> Option<String> {
        let bytes = &self.text.bytes;
        let start = skip_blanks(bytes, self.at);
        let rest = bytes[start..].strip_prefix(b"<")?;
        let length = rest.iter().position(|byte| matches!(byte, b'>' | b'\n')).filter(|&at| rest[at] == b'>')?;
        self.at = start + length + 2;
        Some(String::from_utf8_lossy(&rest[..length]).into_owned())
    }

    /// Takes the rest of the line and its newline, making no tokens.
    pub(crate) fn skip_line(&mut self) -> &[u8] {
        let bytes = &self.text.bytes[..];
        let start = self.at;
        let mut at = start;
        while let Some(found) = bytes[at..].iter().position(|byte| matches!(byte, b'\n' | b'/' | b'"' | b'\'')) {
            at += found;
            if bytes[at] == b'\n' {
                self.at = at + 1;
                return &bytes[start..at];
            }
            let after = skip_blanks(bytes, at);
            at = if after > at { after } else { at + scan(&bytes[at..]).1 };
        }
        self.at = bytes.len();
        &bytes[start..]
    }

    /// From the start of a line, moves past the `#` of the next directive. False at the end of the file.
    pub(crate) fn skip_to_directive(&mut self) -> bool {
        loop {
            self.at = skip_blanks(&self.text.bytes, self.at);
            match &self.text.bytes[self.at..] {
                [] => return false,
                rest @ ([b'#', ..] | [b'%', b':', ..]) => {
                    self.at += scan(rest).1;
                    return true;
                }
                _ => self.skip_line(),
            };
        }
    }
}

/// Moves past blanks and comments, but not past a newline or a comment that never ends.
#[inline]
fn skip_blanks(bytes: &[u8], mut at: usize) -> usize {
    loop {
        at += match &bytes[at..] {
            [b' ' | b'\t' | 0x0b | 0x0c | 0, ..] => 1,
            [b'/', b'/', rest @ ..] => 2 + memchr(b'\n', rest).unwrap_or(rest.len()),
            [b'/', b'*', rest @ ..] => match comment_length(rest) {
                Some(length) => length + 4,
                None => return at,
            },
            // A no-break space, and the byte-order mark of a source string that was not the first.
            [0xc2, 0xa0, ..] => 2,
            [0xef, 0xbb, 0xbf, ..] => 3,
            _ => return at,
        };
    }
}

/// How many bytes come before the first `*/`.
fn comment_length(bytes: &[u8]) -> Option<usize> {
    memchr_iter(b'/', bytes).filter_map(|slash| slash.checked_sub(1)).find(|&before| bytes[before] == b'*')
}

/// The kind and length of the token that starts `bytes`, and its symbol where that needs no look-up.
#[inline]
pub(crate) fn scan(bytes: &[u8]) -> (Kind, usize, Option<Symbol>) {
    match bytes {
        [] => (Kind::End, 0, Some(sym::EMPTY)),
        [b'\n', ..] => (Kind::Newline, 1, Some(sym::EMPTY)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(bytes), None),
        [b'"' | b'\'', ..] => quoted(bytes, 0),
        [b'L', b'\'', ..] => quoted(bytes, 1),
        [first, ..] if is_name_byte(*first) => name(bytes),
        [b'/', b'*', ..] => (Kind::OpenComment, bytes.len(), Some(sym::EMPTY)),
        _ => match punctuator(bytes) {
            Some((symbol, length)) => (Kind::Punct, length, Some(symbol)),
            None => (Kind::Stray, 1, None),
        },
    }
}

#[inline]
fn name(bytes: &[u8]) -> (Kind, usize, Option<Symbol>) {
    let (mut length, mut seen) = (0, 0);
    while length < bytes.len() && is_name_byte(bytes[length]) {
        seen |= bytes[length];
        length += 1;
    }
    if seen.is_ascii() {
        return (Kind::Name, length, None);
    }
    let text = bytes[..length].utf8_chunks().next().map_or("", |chunk| chunk.valid());
    match text.find(|c: char| !c.is_ascii() && !c.is_alphanumeric()).unwrap_or(text.len()) {
        0 => (Kind::Stray, text.chars().next().map_or(1, char::len_utf8), None),
        length => (Kind::Name, length, None),
    }
}

fn number_length(bytes: &[u8]) -> usize {
    let continues = |at: usize| match bytes[at] {
        b'+' | b'-' => matches!(bytes[at - 1], b'e' | b'E' | b'p' | b'P'),
        byte => byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'),
    };
    (1..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len())
}

fn quoted(bytes: &[u8], prefix: usize) -> (Kind, usize, Option<Symbol>) {
    let quote = bytes[prefix];
    let mut at = prefix + 1;
    loop {
        at += match bytes[at..] {
            [] | [b'\n', ..] => return (Kind::Stray, at, None),
            [byte, ..] if byte == quote => {
                return (if quote == b'"' { Kind::String } else { Kind::Char }, at + 1, None);
            }
            [b'\\', next, ..] if next != b'\n' => 2,
            _ => 1,
        };
    }
}

#[inline]
fn punctuator(bytes: &[u8]) -> Option<(Symbol, usize)> {
    Some(match bytes {
        [b'(', ..] => (sym::LPAREN, 1),
        [b')', ..] => (sym::RPAREN, 1),
        [b'[', ..] => (sym::LBRACKET, 1),
        [b']', ..] => (sym::RBRACKET, 1),
        [b'{', ..] => (sym::LBRACE, 1),
        [b'}', ..] => (sym::RBRACE, 1),
        [b',', ..] => (sym::COMMA, 1),
        [b';', ..] => (sym::SEMI, 1),
        [b'?', ..] => (sym::QUESTION, 1),
        [b'~', ..] => (sym::TILDE, 1),
        [b':', b'>', ..] => (sym::RBRACKET, 2),
        [b':', ..] => (sym::COLON, 1),
        [b'.', b'.', b'.', ..] => (sym::ELLIPSIS, 3),
        [b'.', ..] => (sym::DOT, 1),
        [b'#', b'#', ..] => (sym::HASH_HASH, 2),
        [b'#', ..] => (sym::HASH, 1),
        [b'+', b'+', ..] => (sym::INC, 2),
        [b'+', b'=', ..] => (sym::PLUS_ASSIGN, 2),
        [b'+', ..] => (sym::PLUS, 1),
        [b'-', b'-', ..] => (sym::DEC, 2),
        [b'-', b'=', ..] => (sym::MINUS_ASSIGN, 2),
        [b'-', b'>', ..] => (sym::ARROW, 2),
        [b'-', ..] => (sym::MINUS, 1),
        [b'*', b'=', ..] => (sym::STAR_ASSIGN, 2),
        [b'*', ..] => (sym::STAR, 1),
        [b'/', b'=', ..] => (sym::SLASH_ASSIGN, 2),
        [b'/', ..] => (sym::SLASH, 1),
        [b'%', b':', b'%', b':', ..] => (sym::HASH_HASH, 4),
        [b'%', b':', ..] => (sym::HASH, 2),
        [b'%', b'>', ..] => (sym::RBRACE, 2),
        [b'%', b'=', ..] => (sym::PERCENT_ASSIGN, 2),
        [b'%', ..] => (sym::PERCENT, 1),
        [b'&', b'&', ..] => (sym::AND, 2),
        [b'&', b'=', ..] => (sym::AMP_ASSIGN, 2),
        [b'&', ..] => (sym::AMP, 1),
        [b'|', b'|', ..] => (sym::OR, 2),
        [b'|', b'=', ..] => (sym::BAR_ASSIGN, 2),
        [b'|', ..] => (sym::BAR, 1),
        [b'^', b'=', ..] => (sym::CARET_ASSIGN, 2),
        [b'^', ..] => (sym::CARET, 1),
        [b'<', b'<', b'=', ..] => (sym::SHL_ASSIGN, 3),
        [b'<', b'<', ..] => (sym::SHL, 2),
        [b'<', b'=', ..] => (sym::LE, 2),
        [b'<', b':', ..] => (sym::LBRACKET, 2),
        [b'<', b'%', ..] => (sym::LBRACE, 2),
        [b'<', ..] => (sym::LT, 1),
        [b'>', b'>', b'=', ..] => (sym::SHR_ASSIGN, 3),
        [b'>', b'>', ..] => (sym::SHR, 2),
        [b'>', b'=', ..] => (sym::GE, 2),
        [b'>', ..] => (sym::GT, 1),
        [b'=', b'=', ..] => (sym::EQ, 2),
        [b'=', ..] => (sym::ASSIGN, 1),
        [b'!', b'=', ..] => (sym::NE, 2),
        [b'!', ..] => (sym::BANG, 1),
        _ => return None,
    })
}
