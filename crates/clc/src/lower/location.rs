//! From places in the source to the IR's files, lines and columns.

use std::ops::Range;

use cruller_ir::{self as ir, Module, SourceLine};
use rustc_hash::FxHashMap;

use crate::session::Session;
use crate::source::{Loc, Pos, Sources};
use crate::symbol::Symbol;

pub(super) struct Locator {
    /// The module's index for each file that has code.
    files: FxHashMap<Symbol, u16>,
    /// The line that was asked for last, as positions and as the IR has it.
    positions: Range<Pos>,
    line: ir::Loc,
}

impl Locator {
    pub(super) fn new() -> Locator {
        Locator { files: FxHashMap::default(), positions: Pos::NONE..Pos::NONE, line: ir::Loc::NONE }
    }

    /// `None` for text that the user never sees.
    #[inline]
    pub(super) fn locate(&mut self, session: &Session, module: &mut Module, loc: Loc) -> Option<ir::Loc> {
        let pos = session.sources.origin(loc);
        if !self.positions.contains(&pos) {
            let line = session.sources.line(pos)?;
            let file = *self.files.entry(line.file).or_insert_with(|| {
                module.files.push(session.text(line.file).to_owned());
                u16::try_from(module.files.len() - 1).unwrap_or(0)
            });
            (self.positions, self.line) = (line.positions, ir::Loc { line: line.number, column: 0, file });
        }
        let column = u16::try_from(pos.0 - self.positions.start.0 + 1).unwrap_or(u16::MAX);
        Some(ir::Loc { column, ..self.line })
    }

    /// The text of the files that have code.
    pub(super) fn source_lines(&self, sources: &Sources) -> Vec<SourceLine> {
        let lines = sources.lines().filter_map(|line| {
            let text = String::from_utf8_lossy(sources.line_bytes(&line)).into_owned();
            Some(SourceLine { file: *self.files.get(&line.file)?, line: line.number, text })
        });
        let mut lines: Vec<_> = lines.collect();
        lines.sort_by_key(|line| (line.file, line.line));
        lines.dedup_by_key(|line| (line.file, line.line));
        lines
    }
}
