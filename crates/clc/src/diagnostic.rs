//! Errors and warnings, and the build log made of them.

use std::collections::BTreeSet;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::lexer;
use crate::limits;
use crate::lint::Lint;
use crate::options::Warnings;
use crate::source::{Loc, Pos, Sources};
use crate::symbol::Names;

/// Proof that an error is in the log.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reported(());

pub(crate) type Result<T> = std::result::Result<T, Reported>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Severity {
    Error,
    Warning,
}

#[derive(Clone)]
struct Diagnostic {
    severity: Severity,
    loc: Loc,
    message: String,
    notes: Vec<(Loc, String)>,
}

#[derive(Clone)]
pub(crate) struct Diagnostics {
    list: Vec<Diagnostic>,
    errors: usize,
    warnings: Warnings,
    silenced: BTreeSet<Lint>,
    stopped: bool,
    /// Whether the last report was kept, so that its notes are too.
    last_kept: bool,
}

/// How many macros at each end of a long trail are shown.
const TRAIL_ENDS: usize = 3;
/// How much of a line is shown on each side of the caret, in bytes.
const EXCERPT_REACH: usize = 2000;

impl Diagnostics {
    pub(crate) fn new(warnings: Warnings) -> Self {
        Diagnostics {
            list: Vec::new(),
            errors: 0,
            warnings,
            silenced: BTreeSet::new(),
            stopped: false,
            last_kept: false,
        }
    }

    #[cold]
    pub(crate) fn error(&mut self, loc: Loc, message: impl Into<String>) -> Reported {
        if self.errors == limits::ERRORS {
            self.push(Severity::Error, Loc::NONE, "too many errors, stopping".into());
            self.stopped = true;
        }
        self.push(Severity::Error, loc, message.into());
        self.errors += 1;
        Reported(())
    }

    /// An error after which nothing more is read or reported.
    #[cold]
    pub(crate) fn fatal(&mut self, loc: Loc, message: impl Into<String>) -> Reported {
        let reported = self.error(loc, message);
        self.stopped = true;
        reported
    }

    #[cold]
    pub(crate) fn warning(&mut self, lint: Lint, loc: Loc, message: impl Into<String>) {
        self.last_kept = false;
        if self.warnings == Warnings::Hidden || self.silenced.contains(&lint) {
            return;
        }
        if self.warnings == Warnings::AsErrors && lint != Lint::Remark {
            self.error(loc, message);
        } else if self.list.len().saturating_sub(self.errors) < limits::WARNINGS {
            self.push(Severity::Warning, loc, message.into());
        }
    }

    /// Adds to the last error or warning.
    #[cold]
    pub(crate) fn note(&mut self, loc: Loc, message: impl Into<String>) {
        if let (true, Some(last)) = (self.last_kept, self.list.last_mut()) {
            last.notes.push((loc, message.into()));
        }
    }

    fn push(&mut self, severity: Severity, loc: Loc, message: String) {
        self.last_kept = !self.stopped;
        if self.last_kept {
            self.list.push(Diagnostic { severity, loc, message, notes: Vec::new() });
        }
    }

    pub(crate) fn stopped(&self) -> bool {
        self.stopped
    }

    /// Fails once a fatal error has ended the build.
    #[inline]
    pub(crate) fn check_not_stopped(&self) -> Result<()> {
        if self.stopped { Err(Reported(())) } else { Ok(()) }
    }

    /// Hides the warnings that `-Wno-NAME` does.
    pub(crate) fn silence(&mut self, name: &str) {
        self.silenced.extend(Lint::covered_by(name));
    }

    pub(crate) fn silenced(&self) -> impl Iterator<Item = Lint> {
        self.silenced.iter().copied()
    }

    pub(crate) fn error_count(&self) -> usize {
        self.errors
    }

    /// Fails if there are more errors than the `earlier` count.
    pub(crate) fn status_since(&self, earlier: usize) -> Result<()> {
        if self.errors == earlier && !self.stopped { Ok(()) } else { Err(Reported(())) }
    }

    pub(crate) fn render(&self, sources: &Sources, names: &Names) -> String {
        let renderer = Renderer::plain();
        let mut log = String::new();
        for diagnostic in &self.list {
            let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
            let group = |level, message: &str, pos| excerpt(level, message, pos, sources, names);
            let mut groups = vec![group(level, &diagnostic.message, sources.origin(diagnostic.loc))];
            for (pos, message) in macro_trail(diagnostic.loc, sources, names) {
                groups.push(group(Level::NOTE, &message, pos));
            }
            for (loc, message) in &diagnostic.notes {
                groups.push(group(Level::NOTE, message, sources.origin(*loc)));
            }
            log.push_str(&renderer.render(&groups));
            log.push_str("\n\n");
        }
        log.pop();
        log
    }
}

/// The macro bodies that a token came through, outermost first.
fn macro_trail(mut loc: Loc, sources: &Sources, names: &Names) -> Vec<(Pos, String)> {
    let mut trail = Vec::new();
    while let Some(expansion) = sources.expansion(loc.expansion) {
        if loc.pos != Pos::NONE {
            trail.push((loc.pos, format!("expanded from macro `{}`", names.get(expansion.name))));
        }
        loc = expansion.site;
    }
    trail.reverse();
    if trail.len() > 2 * TRAIL_ENDS + 1 {
        let hidden = TRAIL_ENDS..trail.len() - TRAIL_ENDS;
        let summary = (Pos::NONE, format!("and through {} more macros", hidden.len()));
        trail.splice(hidden, [summary]);
    }
    trail
}

/// A titled line of source with the token at `pos` underlined.
fn excerpt(level: Level<'static>, message: &str, pos: Pos, sources: &Sources, names: &Names) -> Group<'static> {
    let group = Group::with_title(level.primary_title(message.to_owned()));
    let Some(line) = sources.line(pos) else { return group };
    let bytes = sources.line_bytes(&line);
    let (before, rest) = bytes.split_at(((pos.0 - line.positions.start.0) as usize).min(bytes.len()));
    let (column, path) = (before.len() + 1, names.get(line.file).to_owned());
    let (before, rest) =
        (&before[before.len().saturating_sub(EXCERPT_REACH)..], &rest[..rest.len().min(EXCERPT_REACH)]);
    let (token, after) = rest.split_at(lexer::scan(rest).1);
    let [before, token, after] = [before, token, after].map(String::from_utf8_lossy);
    let caret = AnnotationKind::Primary.span(before.len()..before.len() + token.len());
    let snippet = Snippet::source(format!("{before}{token}{after}\n")).line_start(line.number as usize);
    if column <= EXCERPT_REACH {
        return group.element(snippet.path(path).annotation(caret));
    }
    group.element(Origin::path(path).line(line.number as usize).char_column(column)).element(snippet.annotation(caret))
}
