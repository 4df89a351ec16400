//! The finished instructions, with symbolic branch targets, and their encoding.

use cranelift_entity::{PrimaryMap, entity_impl};
use cruller_hw::isa::{self, Branch, Compaction, Detail, INST_BYTES};
use cruller_hw::{Model, abi};
use cruller_ir::Loc;

use crate::Error;

#[derive(Clone, Copy, PartialEq, Eq)]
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
    pub fn distance(&self, index: usize, target: Target) -> isize {
        self.places[target] as isize - index as isize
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
            offset += if code[offset + 3] & 0x20 == 0 { 16 } else { 8 };
        }
        lines
    }
}
