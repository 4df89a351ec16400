//! Drops the values that nothing needs, and places the rest.
//!
//! A pure value goes to the block that dominates its uses, and from there out of every loop that it does not depend
//! on. Out of the loop over work-groups, that is [`Block::SETUP`].

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::order::Orderer;
use super::*;

#[derive(Clone, Debug, Default)]
pub(crate) struct Placed {
    /// Without phis, constants and fields, which take no instruction.
    pub values: Vec<Value>,
    /// The header of the innermost loop around the block. A header is in its own loop.
    pub header: Option<Block>,
    /// For a header, the last block of its loop.
    pub last: Option<Block>,
    dominator: Option<Block>,
    /// The numbers of the blocks that this one dominates, in a walk of the tree. Its own is the first.
    dominated: Range<u32>,
}

pub(crate) struct Schedule {
    pub blocks: SecondaryMap<Block, Placed>,
    /// How many operands name each value, among those that are needed. An effect counts as one.
    pub uses: SecondaryMap<Value, u32>,
}

/// Whether a value needs no instruction, since it is in memory or fits in one.
pub(super) fn is_given(function: &Function, value: Value) -> bool {
    matches!(function[value].op, Op::Field(_) | Op::GroupField(_)) || function.as_lanes(value).is_some()
}

impl Schedule {
    pub fn new(function: &mut Function) -> Schedule {
        let mut schedule = Schedule { blocks: SecondaryMap::new(), uses: count_uses(function) };
        schedule.find_loops(function);
        schedule.number_dominator_tree(function);
        schedule.spread_loads(function);
        let homes = schedule.place(function);
        for value in function.nodes.keys() {
            if schedule.uses[value] > 0 && !is_given(function, value) && !matches!(function[value].op, Op::Phi(_)) {
                schedule.blocks[homes[value].unwrap_or(Block::SETUP)].values.push(value);
            }
        }
        waits::yield_in_waits(function, &schedule, &homes);
        let mut orderer = Orderer::new(function, &schedule.uses);
        schedule.blocks.values_mut().for_each(|placed| placed.values = orderer.order(&placed.values));
        schedule
    }

    fn find_loops(&mut self, function: &Function) {
        let mut open: Vec<(Block, Block)> = Vec::new();
        for (block, data) in function.blocks.iter() {
            let forward = data.predecessors.iter().copied().filter(|&from| from < block);
            let dominator = forward.reduce(|a, b| self.common_dominator(a, b));
            let latch = data.predecessors.iter().copied().filter(|&from| from >= block).max();
            if let Some(last) = if block == Block::START { function.blocks.keys().next_back() } else { latch } {
                // A loop whose own latch was found unreachable must still enclose the loops in it.
                for (header, end) in &mut open {
                    if *end >= block && *end < last {
                        *end = last;
                        self.blocks[*header].last = Some(last);
                    }
                }
                self.blocks[block].last = Some(last);
                open.push((block, last));
            }
            open.retain(|&(_, last)| last >= block);
            self.blocks[block].dominator = dominator;
            self.blocks[block].header = open.last().map(|&(header, _)| header);
        }
    }

    /// Makes it one comparison to see that a value's block already dominates another use.
    fn number_dominator_tree(&mut self, function: &Function) {
        let mut sizes = SecondaryMap::with_default(1);
        for block in function.blocks.keys().skip(1).collect::<Vec<_>>().into_iter().rev() {
            sizes[self.blocks[block].dominator.unwrap_or(Block::SETUP)] += sizes[block];
        }
        let mut next = SecondaryMap::<Block, u32>::new();
        for block in function.blocks.keys() {
            let start = self.blocks[block].dominator.map_or(0, |dominator| {
                next[dominator] += sizes[block];
                next[dominator] - sizes[block]
            });
            (self.blocks[block].dominated, next[block]) = (start..start + sizes[block], start + 1);
        }
    }

    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b && !self.blocks[a].dominated.contains(&self.blocks[b].dominated.start) {
            let later = if a > b { &mut a } else { &mut b };
            *later = self.blocks[*later].dominator.unwrap_or(Block::SETUP);
        }
        a
    }

    /// The header of the loop around the loop with this header.
    pub fn outer(&self, header: Block) -> Option<Block> {
        self.blocks[self.blocks[header].dominator?].header
    }

    /// Turns a scalar load that is only ever spread into one instruction.
    fn spread_loads(&mut self, function: &mut Function) {
        let mut replaced: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
        for value in function.nodes.keys() {
            let load = function.unsplat(value);
            if let Op::Load(Shape::One(4), displacement) = function[load].op
                && load != value
                && self.uses[value] > 0
                && self.uses[load] == 1
            {
                function.nodes[load].op = Op::Load(Shape::Spread, displacement);
                function.nodes[load].class = Class::Vector;
                self.uses[load] = std::mem::take(&mut self.uses[value]);
                replaced[value] = Some(load);
            }
        }
        let operands = function.nodes.values_mut().flat_map(|node| &mut node.args);
        let inputs = function.blocks.values_mut().flat_map(|block| &mut block.phis).flat_map(|phi| &mut phi.inputs);
        for operand in operands.chain(inputs) {
            *operand = replaced[*operand].unwrap_or(*operand);
        }
    }

    fn place(&self, function: &Function) -> SecondaryMap<Value, Option<Block>> {
        let mut earliest = SecondaryMap::with_default(Block::SETUP);
        let mut homes = SecondaryMap::new();
        for (value, node) in function.nodes.iter().filter(|&(value, _)| self.uses[value] > 0) {
            // Sinking towards the uses is free if it keeps only one operand alive in the value's place.
            let varying = node.operands().filter(|&operand| earliest[operand] != Block::SETUP).count();
            homes[value] = (node.op.is_pinned() || varying > 1).then_some(node.origin);
            earliest[value] = match node.op {
                Op::GroupField(_) => Block::START,
                op if op.is_pinned() => node.origin,
                _ => node.operands().map(|operand| earliest[operand]).max().unwrap_or(Block::SETUP),
            };
        }
        let floats = |value| !function[value].op.is_pinned() && !is_given(function, value);
        let demand = |homes: &mut SecondaryMap<Value, Option<Block>>, value: Value, block: Block| {
            if floats(value) {
                homes[value] = Some(homes[value].map_or(block, |home| self.common_dominator(home, block)));
            }
        };
        for (block, data) in function.blocks.iter() {
            data.exit.operands().iter().for_each(|&operand| demand(&mut homes, operand, block));
            for phi in data.phis.iter().filter(|phi| self.uses[phi.value] > 0) {
                phi.inputs.iter().zip(&data.predecessors).for_each(|(&input, &from)| demand(&mut homes, input, from));
            }
        }
        for (value, node) in function.nodes.iter().rev().filter(|&(value, _)| self.uses[value] > 0) {
            let mut home = homes[value].unwrap_or(node.origin);
            while let Some(header) =
                self.blocks[home].header.filter(|&header| floats(value) && earliest[value] < header)
            {
                home = self.blocks[header].dominator.unwrap_or(Block::SETUP);
            }
            homes[value] = Some(home);
            node.operands().for_each(|operand| demand(&mut homes, operand, home));
        }
        homes
    }
}

fn count_uses(function: &Function) -> SecondaryMap<Value, u32> {
    let mut uses = SecondaryMap::with_capacity(function.nodes.len());
    let mut work: Vec<Value> = function.nodes.keys().filter(|&value| function[value].op.has_effect()).collect();
    work.extend(function.blocks.values().flat_map(|block| block.exit.operands()));
    while let Some(value) = work.pop() {
        uses[value] += 1;
        let node = &function[value];
        match node.op {
            _ if uses[value] > 1 => {}
            Op::Phi(index) => work.extend(&function.blocks[node.origin].phis[index as usize].inputs),
            _ => work.extend(node.operands()),
        }
    }
    uses
}
