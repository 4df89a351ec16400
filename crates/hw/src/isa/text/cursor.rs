//! Reading one line of assembly text.

/// What was wrong, and how many bytes of the line were left to read.
pub(super) struct Mistake {
    pub message: String,
    pub remaining: usize,
}

pub(super) type Parsed<T> = Result<T, Mistake>;

/// The unread part of a line. Every method skips spaces first.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake { message: message.into(), remaining: self.0.trim_start().len() }
    }

    pub fn expected(&self, what: &str) -> Mistake {
        self.mistake(format!("expected {what}"))
    }

    pub fn at_end(&self) -> bool {
        self.0.trim_start().is_empty()
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.0.trim_start().strip_prefix(text).map(|rest| self.0 = rest).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let text = self.0.trim_start();
        let (taken, rest) = text.split_at(text.find(|c| !keep(c)).unwrap_or(text.len()));
        self.0 = rest;
        taken
    }

    /// Letters, digits and underscores; possibly none.
    pub fn word(&mut self) -> &'a str {
        self.take_while(|c| c.is_ascii_alphanumeric() || c == '_')
    }

    /// The meaning of the next word.
    pub fn named<T>(&mut self, what: &str, meaning: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let start = *self;
        meaning(self.word()).ok_or_else(|| start.expected(what))
    }

    /// A decimal or hexadecimal integer that fits `T`.
    pub fn number<T: TryFrom<i128>>(&mut self, what: &str) -> Parsed<T> {
        let start = *self;
        let sign = if self.eat("-") { -1 } else { 1 };
        let word = self.word();
        let magnitude = word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| u64::from_str_radix(digits, 16));
        magnitude.ok().and_then(|value| T::try_from(sign * i128::from(value)).ok()).ok_or_else(|| start.expected(what))
    }

    pub fn at_number(&self) -> bool {
        self.0.trim_start().trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit())
    }

    /// Reads with `parse`, or reads nothing if that fails.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Option<T> {
        let mut ahead = *self;
        parse(&mut ahead).ok().inspect(|_| *self = ahead)
    }
}
