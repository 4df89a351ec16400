//! The labels that one function names, and the `goto`s to them.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ast::{LabelId, Unit};
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::session::Session;
use crate::symbol::Symbol;

/// A label's name, and its position among the program's tokens.
#[derive(Clone, Copy)]
pub(crate) struct Mention {
    pub(crate) name: Token,
    pub(crate) position: usize,
}

struct Label {
    id: LabelId,
    /// The first and the last `goto`.
    uses: Option<[Mention; 2]>,
    definition: Option<Mention>,
}

#[derive(Default)]
pub(crate) struct Labels {
    all: Vec<Label>,
    indices: FxHashMap<Symbol, usize>,
    /// The meanings that `__label__` hides until its block ends.
    hidden: Vec<(Symbol, Option<usize>)>,
    /// The positions of each statement expression. No jump may enter one, since values may be waiting for its result.
    enclosures: Vec<Range<usize>>,
}

/// A block that has been entered: how many meanings were hidden before it.
pub(crate) struct OpenBlock(usize);

impl Labels {
    fn named(&mut self, unit: &mut Unit, name: Symbol) -> &mut Label {
        let index = *self.indices.entry(name).or_insert_with(|| {
            self.all.push(Label { id: unit.add_label(), uses: None, definition: None });
            self.all.len() - 1
        });
        &mut self.all[index]
    }

    pub(crate) fn refer(&mut self, unit: &mut Unit, mention: Mention) -> LabelId {
        let label = self.named(unit, mention.name.symbol);
        label.uses = Some([label.uses.map_or(mention, |[first, _]| first), mention]);
        label.id
    }

    pub(crate) fn define(&mut self, session: &mut Session, unit: &mut Unit, mention: Mention) -> Result<LabelId> {
        let label = self.named(unit, mention.name.symbol);
        match label.definition.replace(mention) {
            Some(earlier) => Err(session.conflict(mention.name, "is already a label", earlier.name.loc)),
            None => Ok(label.id),
        }
    }

    /// `__label__`: until the end of the block, the name is another label's.
    pub(crate) fn declare_local(&mut self, name: Symbol) {
        self.hidden.push((name, self.indices.remove(&name)));
    }

    pub(crate) fn enter_block(&self) -> OpenBlock {
        OpenBlock(self.hidden.len())
    }

    pub(crate) fn leave_block(&mut self, block: OpenBlock) {
        for (name, index) in self.hidden.drain(block.0..).rev() {
            match index {
                Some(index) => self.indices.insert(name, index),
                None => self.indices.remove(&name),
            };
        }
    }

    /// Notes a statement expression that has just ended.
    pub(crate) fn enclose(&mut self, positions: Range<usize>) {
        self.enclosures.push(positions);
    }

    /// At the end of the function, reports the jumps that cannot be made.
    pub(crate) fn check(&self, session: &mut Session) {
        for label in &self.all {
            let Some(uses @ [first, _]) = label.uses else { continue };
            let Some(Mention { position, .. }) = label.definition else {
                session
                    .error(first.name.loc, format!("this function has no label `{}`", session.text(first.name.symbol)));
                continue;
            };
            // They are in the order of their ends, so the first that holds the label is the innermost.
            let later = &self.enclosures[self.enclosures.partition_point(|enclosure| enclosure.end <= position)..];
            if let Some(innermost) = later.iter().find(|enclosure| enclosure.contains(&position))
                && let Some(outside) = uses.iter().find(|jump| !innermost.contains(&jump.position))
            {
                session.error(outside.name.loc, "`goto` cannot enter a statement expression");
            }
        }
    }
}
