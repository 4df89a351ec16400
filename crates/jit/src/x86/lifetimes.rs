//! Numbers the scheduled code, and notes where each value is used.
//!
//! A value counts as live from its definition to its last use, or to the end of a loop that uses it from outside.

use std::ops::RangeInclusive;

use cranelift_entity::SecondaryMap;

use crate::passes::Schedule;
use crate::ssa::{Block, Function, Value};

pub type Position = u32;

#[derive(Clone, Copy, Default)]
struct Lifetime {
    /// This value's part of `Lifetimes::uses`.
    first: u32,
    count: u32,
    end: Position,
}

pub struct Lifetimes {
    values: SecondaryMap<Value, Lifetime>,
    uses: Vec<Position>,
    /// The position of each block's phis, and of its exit. Its values lie between.
    blocks: SecondaryMap<Block, (Position, Position)>,
    pub defined: SecondaryMap<Value, Block>,
    /// The phi that a value feeds.
    pub feeds: SecondaryMap<Value, Option<Value>>,
}

impl Lifetimes {
    pub fn new(function: &Function, schedule: &Schedule) -> Lifetimes {
        let (values, blocks, feeds) = Default::default();
        let defined = SecondaryMap::with_default(Block::SETUP);
        let mut lifetimes = Lifetimes { values, uses: Vec::new(), blocks, defined, feeds };
        let (mut position, mut total) = (0, 0);
        for (block, data) in function.blocks.iter() {
            let values = &schedule.values[block];
            values
                .iter()
                .copied()
                .chain(data.phis.iter().map(|phi| phi.value))
                .for_each(|value| lifetimes.defined[value] = block);
            lifetimes.blocks[block] = (position, position + values.len() as u32 + 1);
            position = lifetimes.blocks[block].1 + 1;
        }
        for (value, &count) in schedule.uses.iter() {
            lifetimes.values[value].first = total;
            total += count;
        }
        lifetimes.uses.resize(total as usize, 0);
        for (block, data) in function.blocks.iter() {
            let (start, exit) = lifetimes.blocks[block];
            for (&value, position) in schedule.values[block].iter().zip(start + 1..) {
                for operand in function[value].operands() {
                    lifetimes.note(schedule, operand, block, position);
                }
            }
            for &operand in data.exit.operands() {
                lifetimes.note(schedule, operand, block, exit);
            }
            for phi in data.phis.iter().filter(|phi| schedule.uses[phi.value] > 0) {
                for (&input, &from) in phi.inputs.iter().zip(&data.predecessors) {
                    lifetimes.note(schedule, input, from, lifetimes.blocks[from].1);
                    if from >= block && lifetimes.defined[input] >= block {
                        lifetimes.feeds[input] = Some(phi.value);
                    }
                }
            }
        }
        for lifetime in lifetimes.values.values() {
            lifetimes.uses[lifetime.first as usize..][..lifetime.count as usize].sort_unstable();
        }
        lifetimes
    }

    fn note(&mut self, schedule: &Schedule, value: Value, block: Block, position: Position) {
        let loops = std::iter::successors(schedule.cfg.header(block), |&header| schedule.cfg.outer(header));
        let entered = loops.take_while(|&header| header > self.defined[value]).last();
        let end = entered.map_or(position, |header| self.of_loop(schedule, header).end() + 1);
        let lifetime = &mut self.values[value];
        self.uses[(lifetime.first + lifetime.count) as usize] = position;
        lifetime.count += 1;
        lifetime.end = lifetime.end.max(end);
    }

    pub fn start_of(&self, block: Block) -> Position {
        self.blocks[block].0
    }

    pub fn of_loop(&self, schedule: &Schedule, header: Block) -> RangeInclusive<Position> {
        self.blocks[header].0..=self.blocks[schedule.cfg.last(header).unwrap_or(header)].1
    }

    pub fn end(&self, value: Value) -> Position {
        self.values[value].end
    }

    /// How far away the next use after `position` is, going round the loop if that is sooner.
    pub fn distance(&self, value: Value, position: Position, around: &RangeInclusive<Position>) -> u32 {
        let Lifetime { first, count, end } = self.values[value];
        let uses = &self.uses[first as usize..][..count as usize];
        let after = |position| uses.get(uses.partition_point(|&at| at <= position)).copied();
        let within = |position| after(position).filter(|at| around.contains(at));
        let next_time = || within(*around.start()).filter(|_| end > *around.end());
        match (within(position), next_time()) {
            (Some(next), _) => next - position,
            (None, Some(next)) => around.end().saturating_sub(position) + (next - around.start()),
            (None, None) => u32::MAX / 4 + after(position).unwrap_or(end),
        }
    }
}
