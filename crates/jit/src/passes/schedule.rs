//! Drops the values that nothing needs, and places the rest.
//!
//! A pure value goes to the block that dominates its uses, and from there out of every loop that it does not depend
//! on. Out of the loop over work-groups, that is [`Block::SETUP`].

use std::fmt;

use cranelift_entity::SecondaryMap;

use super::order::Orderer;
use super::waits::yield_in_waits;
use crate::ssa::{Block, Cfg, Function, Op, Uses, Value};

pub struct Schedule {
    pub cfg: Cfg,
    pub uses: Uses,
    /// In order. Without phis, constants and fields, which take no instruction.
    pub values: SecondaryMap<Block, Vec<Value>>,
}

impl Schedule {
    pub fn new(function: &mut Function) -> Schedule {
        let (cfg, uses) = (Cfg::new(function), function.count_uses());
        let homes = place(function, &cfg, &uses);
        let mut values = SecondaryMap::<Block, Vec<Value>>::new();
        for value in function.nodes.keys().filter(|&value| uses[value] > 0) {
            if !function.is_given(value) && !matches!(function[value].op, Op::Phi(_)) {
                values[homes[value].unwrap_or(Block::SETUP)].push(value);
            }
        }
        yield_in_waits(function, &cfg, &values, &homes);
        let mut orderer = Orderer::new(function, &uses);
        values.values_mut().for_each(|values| *values = orderer.order(values));
        Schedule { cfg, uses, values }
    }

    /// The function's text, with each value where it runs. Those that take no instruction come first.
    pub fn text(&self, function: &Function) -> String {
        let mut values = SecondaryMap::<Block, Vec<Value>>::new();
        for (value, node) in function.nodes.iter().filter(|&(value, _)| self.uses[value] > 0) {
            if function.is_given(value) || matches!(node.op, Op::Phi(_)) {
                values[if function.is_given(value) { Block::SETUP } else { node.origin }].push(value);
            }
        }
        self.values.iter().for_each(|(block, placed)| values[block].extend(placed));
        fmt::from_fn(|f| function.print(f, &values)).to_string()
    }
}

fn place(function: &Function, cfg: &Cfg, uses: &Uses) -> SecondaryMap<Value, Option<Block>> {
    let mut earliest = SecondaryMap::with_default(Block::SETUP);
    let mut homes = SecondaryMap::new();
    for (value, node) in function.nodes.iter().filter(|&(value, _)| uses[value] > 0) {
        // Sinking towards the uses is free if it keeps only one operand alive in the value's place.
        let varying = node.operands().filter(|&operand| earliest[operand] != Block::SETUP).count();
        homes[value] = (node.op.is_pinned() || varying > 1).then_some(node.origin);
        earliest[value] = match node.op {
            Op::GroupField(_) => Block::START,
            op if op.is_pinned() => node.origin,
            _ => node.operands().map(|operand| earliest[operand]).max().unwrap_or(Block::SETUP),
        };
    }
    let floats = |value| !function[value].op.is_pinned() && !function.is_given(value);
    let demand = |homes: &mut SecondaryMap<Value, Option<Block>>, value: Value, block: Block| {
        if floats(value) {
            homes[value] = Some(homes[value].map_or(block, |home| cfg.common_dominator(home, block)));
        }
    };
    for (block, data) in function.blocks.iter() {
        data.exit.operands().iter().for_each(|&operand| demand(&mut homes, operand, block));
        for phi in data.phis.iter().filter(|phi| uses[phi.value] > 0) {
            phi.inputs.iter().zip(&data.predecessors).for_each(|(&input, &from)| demand(&mut homes, input, from));
        }
    }
    for (value, node) in function.nodes.iter().rev().filter(|&(value, _)| uses[value] > 0) {
        let mut home = homes[value].unwrap_or(node.origin);
        while let Some(header) = cfg.header(home).filter(|&header| floats(value) && earliest[value] < header) {
            home = cfg.dominator(header);
        }
        homes[value] = Some(home);
        node.operands().for_each(|operand| demand(&mut homes, operand, home));
    }
    homes
}
