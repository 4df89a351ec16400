//! The finished instructions, with symbolic branch targets, and their encoding.

use std::collections::BTreeMap;

use cranelift_entity::{PrimaryMap, entity_impl};
use cruller_hw::isa::{self, Branch, Compaction, Detail, ExecSize, INST_BYTES, Op};
use cruller_hw::{Model, abi};
use cruller_ir::Loc;

use crate::error::Error;

/// The instructions that a branch can be relied on to cross before Gen8. Its distance is 16 signed bits that count 8
/// bytes, and an eighth of that is kept for the relays that may come in between.
pub const REACH: usize = (1 << 15) * 8 / INST_BYTES / 8 * 7;
/// Instructions from one group of relays to the next.
const RELAY_SPACING: usize = REACH / 2;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target(u32);
entity_impl!(Target);

#[derive(Clone, Copy)]
pub struct Item {
    pub inst: isa::Inst,
    pub loc: Loc,
    pub jip: Option<Target>,
    pub uip: Option<Target>,
}

#[derive(Default)]
pub struct Program {
    pub items: Vec<Item>,
    /// The index of each target's instruction.
    pub places: PrimaryMap<Target, usize>,
}

impl Program {
    pub fn target(&mut self) -> Target {
        self.places.push(0)
    }

    /// Makes consecutive targets, and gives the number of the first.
    pub fn targets(&mut self, count: u32) -> u32 {
        let first = self.places.len() as u32;
        (0..count).for_each(|_| _ = self.target());
        first
    }

    /// Puts a target at the next instruction.
    pub fn bind(&mut self, target: Target) {
        self.places[target] = self.items.len();
    }

    /// Instructions from the one at `index` to a target.
    fn distance(&self, index: usize, target: Target) -> isize {
        self.places[target] as isize - index as isize
    }

    pub fn jump(&mut self, target: Target, loc: Loc) {
        let inst = isa::Inst::branch(Op::Jmpi, ExecSize::Simd1, 0, 0);
        self.items.push(Item { inst, loc, jip: Some(target), uip: None });
    }

    /// Leads each JIP that is out of reach through a chain of jumps, which stand in groups at regular places.
    pub fn relay_far_branches(&mut self) {
        // For each group, and each final target: the relay, and where it leads.
        let mut groups = BTreeMap::<usize, BTreeMap<Target, (Target, Target)>>::new();
        let original_targets = self.places.len();
        for index in 0..self.items.len() {
            let Some(target) = self.items[index].jip else { continue };
            let place = self.places[target];
            if place.abs_diff(index) > REACH {
                let between = place.min(index) / RELAY_SPACING + 1..=place.max(index) / RELAY_SPACING;
                let mut from_target: Vec<usize> = between.map(|group| group * RELAY_SPACING).collect();
                if place > index {
                    from_target.reverse();
                }
                self.items[index].jip = Some(from_target.into_iter().fold(target, |next, at| {
                    groups.entry(at).or_default().entry(target).or_insert_with(|| (self.target(), next)).0
                }));
            }
        }
        if groups.is_empty() {
            return;
        }
        let mut moved_to = Vec::with_capacity(self.items.len());
        for (index, item) in std::mem::take(&mut self.items).into_iter().enumerate() {
            // Nothing may come between a barrier's message and its `wait`.
            let is_wait = item.inst.op == Op::Wait;
            let due =
                groups.first_entry().filter(|group| *group.key() <= index && !is_wait).map(|group| group.remove());
            if let Some(relays) = due {
                let over = self.target();
                self.jump(over, item.loc);
                for (relay, next) in relays.into_values() {
                    self.bind(relay);
                    self.jump(next, item.loc);
                }
                self.bind(over);
            }
            moved_to.push(self.items.len());
            self.items.push(item);
        }
        self.places.values_mut().take(original_targets).for_each(|place| *place = moved_to[*place]);
    }

    pub fn encode(&self, model: Model) -> Result<Vec<u8>, Error> {
        let aim = |(index, item): (usize, &Item)| {
            let bytes = |target: Option<Target>| target.map_or(0, |to| self.distance(index, to) * INST_BYTES as isize);
            let branch = Branch { jip: bytes(item.jip) as i32, uip: bytes(item.uip) as i32, control: false };
            if item.jip.is_some() { isa::Inst { detail: Detail::Branch(branch), ..item.inst } } else { item.inst }
        };
        let insts: Vec<isa::Inst> = self.items.iter().enumerate().map(aim).collect();
        isa::encode_program(model, &insts, Compaction::On).map_err(|error| {
            let inst = insts[error.offset as usize / INST_BYTES];
            Error::internal(format_args!("`{}`: {}", inst.display(model), error.error))
        })
    }

    pub fn lines(&self, code: &[u8]) -> Vec<abi::Line> {
        let (mut lines, mut offset, mut last) = (Vec::new(), 0, Loc::NONE);
        for &Item { loc, .. } in &self.items {
            if std::mem::replace(&mut last, loc) != loc {
                lines.push(abi::Line { offset: offset as u32, file: loc.file, line: loc.line, column: loc.column });
            }
            offset += isa::inst_size(&code[offset..]);
        }
        lines
    }
}
