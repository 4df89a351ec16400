//! Dominators and loops.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::function::{Block, Function};

#[derive(Clone, Debug, Default)]
struct Place {
    header: Option<Block>,
    last: Option<Block>,
    dominator: Option<Block>,
    /// The numbers of the blocks that this one dominates, in a walk of the tree. Its own is the first.
    dominated: Range<u32>,
}

pub struct Cfg(SecondaryMap<Block, Place>);

impl Cfg {
    pub fn new(function: &Function) -> Cfg {
        let mut cfg = Cfg(SecondaryMap::new());
        cfg.find_loops(function);
        cfg.number_dominator_tree(function);
        cfg
    }

    /// The header of the innermost loop around a block. A header is in its own loop.
    pub fn header(&self, block: Block) -> Option<Block> {
        self.0[block].header
    }

    /// The last block of the loop that this one starts, if it starts one.
    pub fn last(&self, header: Block) -> Option<Block> {
        self.0[header].last
    }

    /// The header of the loop around the loop with this header.
    pub fn outer(&self, header: Block) -> Option<Block> {
        self.header(self.0[header].dominator?)
    }

    pub fn dominator(&self, block: Block) -> Block {
        self.0[block].dominator.unwrap_or(Block::SETUP)
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.0[a].dominated.contains(&self.0[b].dominated.start)
    }

    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b && !self.dominates(a, b) {
            if self.dominates(b, a) {
                return b;
            }
            let later = if a > b { &mut a } else { &mut b };
            *later = self.dominator(*later);
        }
        a
    }

    fn find_loops(&mut self, function: &Function) {
        let mut open: Vec<(Block, Block)> = Vec::new();
        for (block, data) in function.blocks.iter() {
            // From the last to the first, the walk up the tree never goes over the same ground twice.
            let forward = data.predecessors.iter().rev().copied().filter(|&from| from < block);
            let dominator = forward.reduce(|a, b| self.common_dominator(a, b));
            let latch = data.predecessors.iter().copied().filter(|&from| from >= block).max();
            if let Some(last) = if block == Block::START { function.blocks.keys().next_back() } else { latch } {
                // A loop whose own latch was found unreachable must still enclose the loops in it.
                for (header, end) in &mut open {
                    if *end >= block && *end < last {
                        *end = last;
                        self.0[*header].last = Some(last);
                    }
                }
                self.0[block].last = Some(last);
                open.push((block, last));
            }
            open.retain(|&(_, last)| last >= block);
            self.0[block].dominator = dominator;
            self.0[block].header = open.last().map(|&(header, _)| header);
        }
    }

    /// Makes it one comparison to see whether a block dominates another.
    fn number_dominator_tree(&mut self, function: &Function) {
        let mut sizes = SecondaryMap::with_default(1);
        for block in function.blocks.keys().rev().filter(|&block| block != Block::SETUP) {
            sizes[self.dominator(block)] += sizes[block];
        }
        let mut next = SecondaryMap::<Block, u32>::new();
        for block in function.blocks.keys() {
            let start = self.0[block].dominator.map_or(0, |dominator| {
                next[dominator] += sizes[block];
                next[dominator] - sizes[block]
            });
            (self.0[block].dominated, next[block]) = (start..start + sizes[block], start + 1);
        }
    }
}
