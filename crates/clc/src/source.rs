//! Source text, and the way from a token's location back to its file, line and macros.

use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr_iter, memchr3};

use crate::symbol::Symbol;

/// A byte of source. Each inclusion of a file has its own range of positions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) struct Pos(pub(crate) u32);

impl Pos {
    /// Text that the user never sees: predefined macros and the built-in library.
    pub(crate) const NONE: Pos = Pos(0);
}

/// One use of a macro, as an index into [`Sources`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct ExpansionId(u32);

impl ExpansionId {
    pub(crate) const NONE: ExpansionId = ExpansionId(u32::MAX);
}

/// Where a token is spelled, and the expansion that took it out of a macro's body, if one did.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Loc {
    pub(crate) pos: Pos,
    pub(crate) expansion: ExpansionId,
}

impl Loc {
    pub(crate) const NONE: Loc = Loc { pos: Pos::NONE, expansion: ExpansionId::NONE };
}

pub(crate) struct Expansion {
    pub(crate) name: Symbol,
    /// The macro's name where it was used.
    pub(crate) site: Loc,
    /// The site of the outermost macro.
    origin: Pos,
}

/// A file after translation phases 1 and 2. It ends in a newline, and has no others than `\n`.
pub(crate) struct Text {
    pub(crate) bytes: Vec<u8>,
    /// Where each physical line starts, so also where a continuation was removed.
    line_starts: Vec<u32>,
}

impl Text {
    pub(crate) fn new(raw: &[u8]) -> Text {
        let mut rest = raw.strip_prefix(b"\xef\xbb\xbf").unwrap_or(raw);
        while let [head @ .., 0 | 0x1a] = rest {
            rest = head;
        }
        let mut text = Text { bytes: Vec::with_capacity(rest.len() + 1), line_starts: vec![0] };
        while let Some(at) = memchr3(b'\r', b'\\', b'?', rest) {
            text.append(&rest[..at]);
            rest = text.translate(&rest[at..]);
        }
        text.append(rest);
        text.bytes.push(b'\n');
        text
    }

    /// Adds bytes that need no translation.
    fn append(&mut self, plain: &[u8]) {
        let start = self.bytes.len();
        self.line_starts.extend(memchr_iter(b'\n', plain).map(|at| (start + at + 1) as u32));
        self.bytes.extend_from_slice(plain);
    }

    /// Takes the line ending, continuation or trigraph at the start of `input`, and returns what follows.
    fn translate<'a>(&mut self, input: &'a [u8]) -> &'a [u8] {
        if let Some(rest) = strip_newline(input) {
            self.bytes.push(b'\n');
            self.line_starts.push(self.bytes.len() as u32);
            return rest;
        }
        let (byte, rest) = match input {
            [b'?', b'?', third, rest @ ..] if let Some(byte) = trigraph(*third) => (byte, rest),
            _ => (input[0], &input[1..]),
        };
        if byte == b'\\' {
            let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
            if let Some(rest) = strip_newline(&rest[blanks..]) {
                self.line_starts.push(self.bytes.len() as u32);
                return rest;
            }
        }
        self.bytes.push(byte);
        rest
    }

    fn line_index(&self, offset: u32) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }

    fn line_range(&self, index: usize) -> Range<u32> {
        self.line_starts[index]..self.line_starts.get(index + 1).copied().unwrap_or(self.bytes.len() as u32 + 1)
    }
}

fn strip_newline(bytes: &[u8]) -> Option<&[u8]> {
    match bytes {
        [b'\r', b'\n', rest @ ..] | [b'\n' | b'\r', rest @ ..] => Some(rest),
        _ => None,
    }
}

fn trigraph(third: u8) -> Option<u8> {
    b"=/'()!<>-".iter().position(|&byte| byte == third).map(|at| b"#\\^[]|{}~"[at])
}

struct File {
    start: Pos,
    text: Arc<Text>,
    /// The file's own name and numbering, then each `#line`.
    markers: Vec<LineMarker>,
}

struct LineMarker {
    first_index: usize,
    name: Symbol,
    number: u32,
}

/// A physical line, under the name and number that `#line` gives it.
#[derive(Clone)]
pub(crate) struct Line {
    pub(crate) file: Symbol,
    pub(crate) number: u32,
    pub(crate) positions: Range<Pos>,
}

#[derive(Default)]
pub(crate) struct Sources {
    files: Vec<File>,
    expansions: Vec<Expansion>,
}

impl Sources {
    /// The position after the last file.
    pub(crate) fn end(&self) -> Pos {
        self.files.last().map_or(Pos(1), |file| Pos(file.start.0 + file.text.bytes.len() as u32 + 1))
    }

    pub(crate) fn add(&mut self, name: Symbol, text: Arc<Text>) -> Pos {
        let start = self.end();
        self.files.push(File { start, text, markers: vec![LineMarker { first_index: 0, name, number: 1 }] });
        start
    }

    fn file_index(&self, pos: Pos) -> Option<usize> {
        self.files.partition_point(|file| file.start <= pos).checked_sub(1)
    }

    /// Gives the line after the one at `pos` a new name and number.
    pub(crate) fn renumber(&mut self, pos: Pos, name: Option<Symbol>, number: u32) {
        let Some(index) = self.file_index(pos) else { return };
        let file = &mut self.files[index];
        let first_index = file.text.line_index(pos.0 - file.start.0) + 1;
        let name = name.unwrap_or(file.markers[file.markers.len() - 1].name);
        file.markers.push(LineMarker { first_index, name, number });
    }

    pub(crate) fn line(&self, pos: Pos) -> Option<Line> {
        let file = &self.files[self.file_index(pos)?];
        let index = file.text.line_index(pos.0 - file.start.0);
        let marker = &file.markers[file.markers.partition_point(|marker| marker.first_index <= index) - 1];
        let range = file.text.line_range(index);
        Some(Line {
            file: marker.name,
            number: marker.number.wrapping_add((index - marker.first_index) as u32),
            positions: Pos(file.start.0 + range.start)..Pos(file.start.0 + range.end),
        })
    }

    /// Every line of every inclusion.
    pub(crate) fn lines(&self) -> impl Iterator<Item = Line> {
        let starts = self.files.iter().flat_map(|file| file.text.line_starts.iter().map(|start| file.start.0 + start));
        starts.filter_map(|start| self.line(Pos(start)))
    }

    pub(crate) fn line_bytes(&self, line: &Line) -> &[u8] {
        let Some(index) = self.file_index(line.positions.start) else { return &[] };
        let file = &self.files[index];
        let offset = |pos: Pos| ((pos.0 - file.start.0) as usize).min(file.text.bytes.len());
        let bytes = &file.text.bytes[offset(line.positions.start)..offset(line.positions.end)];
        bytes.strip_suffix(b"\n").unwrap_or(bytes)
    }

    pub(crate) fn add_expansion(&mut self, name: Symbol, site: Loc) -> ExpansionId {
        self.expansions.push(Expansion { name, site, origin: self.origin(site) });
        ExpansionId(self.expansions.len() as u32 - 1)
    }

    pub(crate) fn expansion(&self, id: ExpansionId) -> Option<&Expansion> {
        self.expansions.get(id.0 as usize)
    }

    /// The place, outside any macro's body, that a token stands for.
    pub(crate) fn origin(&self, loc: Loc) -> Pos {
        self.expansion(loc.expansion).map_or(loc.pos, |expansion| expansion.origin)
    }
}
