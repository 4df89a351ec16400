//! The bytes that a command has read or written.

use std::cell::RefCell;
use std::ops::Range;

use cruller_runtime::{Reach, Realm};

/// Beyond this many stretches, a scattered kernel's further bytes are left out.
const MOST_STRETCHES: usize = 1 << 16;

/// Rows of one length, evenly spaced.
#[derive(Clone, Copy)]
struct Stretch {
    start: usize,
    length: usize,
    pitch: usize,
    rows: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Deed {
    Read,
    Write,
}

impl Deed {
    pub fn of(reach: &Reach) -> Deed {
        if reach.writes { Deed::Write } else { Deed::Read }
    }

    pub fn verb(self) -> &'static str {
        match self {
            Deed::Read => "reads",
            Deed::Write => "writes",
        }
    }
}

#[derive(Clone)]
pub(crate) struct Touch {
    pub realm: Realm,
    pub deed: Deed,
    /// That of a kernel's argument.
    pub name: Option<String>,
    stretches: Vec<Stretch>,
}

impl Touch {
    /// `rows` rise, and do not overlap.
    pub fn new(realm: Realm, deed: Deed, rows: impl Iterator<Item = Range<usize>>) -> Touch {
        let (mut stretches, mut rows) = (Vec::<Stretch>::new(), rows.peekable());
        while let Some(mut row) = rows.next().filter(|_| stretches.len() < MOST_STRETCHES) {
            while let Some(next) = rows.next_if(|next| next.start == row.end) {
                row.end = next.end;
            }
            match stretches.last_mut().filter(|last| last.length == row.len()) {
                Some(last) if last.rows == 1 => (last.pitch, last.rows) = (row.start - last.start, 2),
                Some(last) if last.start + last.rows * last.pitch == row.start => last.rows += 1,
                _ => stretches.push(Stretch { start: row.start, length: row.len(), pitch: 0, rows: 1 }),
            }
        }
        Touch { realm, deed, name: None, stretches }
    }

    pub fn of(reach: &Reach) -> Touch {
        let [length, rows, slices] = reach.extent;
        let starts = (0..slices).flat_map(|z| (0..rows).map(move |y| reach.layout.row(y, z)));
        Touch::new(reach.realm, Deed::of(reach), starts.map(|start| start..start + length))
    }

    pub fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        self.stretches.iter().flat_map(|&Stretch { start, length, pitch, rows }| {
            (0..rows).map(move |row| start + row * pitch).map(move |start| start..start + length)
        })
    }

    pub fn span(&self) -> Range<usize> {
        let end = |last: &Stretch| last.start + (last.rows - 1) * last.pitch + last.length;
        self.stretches.first().map_or(0, |first| first.start)..self.stretches.last().map_or(0, end)
    }

    /// The first place that both have, if either writes it.
    pub fn conflict(&self, other: &Touch) -> Option<usize> {
        let both_read = self.deed == Deed::Read && other.deed == Deed::Read;
        if self.realm != other.realm || both_read || !overlap(&self.span(), &other.span()) {
            return None;
        }
        let (mut ours, mut theirs) = (self.rows().peekable(), other.rows().peekable());
        loop {
            let (a, b) = (ours.peek()?, theirs.peek()?);
            if overlap(a, b) {
                return Some(a.start.max(b.start));
            }
            _ = if a.start < b.start { ours.next() } else { theirs.next() };
        }
    }
}

pub(crate) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

thread_local! {
    /// A device has no way to tell the runtime what a launch touched, but it launches on the thread that asks.
    static GATHERED: RefCell<Option<Vec<Touch>>> = const { RefCell::new(None) };
}

/// Does `work`, and gives what the launches within it touched.
pub(crate) fn gathering<T>(work: impl FnOnce() -> T) -> (T, Vec<Touch>) {
    let outer = GATHERED.replace(Some(Vec::new()));
    let result = work();
    (result, GATHERED.replace(outer).unwrap_or_default())
}

pub(crate) fn gather(touches: impl FnOnce() -> Vec<Touch>) {
    GATHERED.with_borrow_mut(|gathered| gathered.as_mut().map(|all| all.extend(touches())));
}
