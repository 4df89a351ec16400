//! Regroups integer sums and bitwise operations, so that the operand that arrives last is taken in last.
//!
//! Gen hides latency behind other threads. A host runs one thread at a time, and waits for its longest chain.

use cranelift_entity::SecondaryMap;

use super::order::latency;
use crate::ssa::{Class, Facts, Function, IntOp, Op, QwordOp, Uses, Value};

pub fn shorten_chains(function: &mut Function) {
    let uses = function.count_uses();
    let mut clock = Clock::default();
    for value in function.nodes.keys().filter(|&value| uses[value] > 0) {
        if let Some(inner) = regroup(function, &uses, &clock, value) {
            clock.note(function, inner);
        }
        clock.note(function, value);
    }
}

/// When each value is ready, in cycles from the start of its block.
#[derive(Default)]
struct Clock(SecondaryMap<Value, u32>);

impl Clock {
    fn arrival(&self, function: &Function, operand: Value, user: Value) -> u32 {
        if function[operand].origin == function[user].origin { self.0[operand] } else { 0 }
    }

    fn note(&mut self, function: &Function, value: Value) {
        let last = function[value].operands().map(|operand| self.arrival(function, operand, value)).max();
        self.0[value] = last.map_or(0, |last| last + latency(function[value].op));
    }
}

/// Makes `(late + early) + other` into `late + (early + other)`, and returns the value in brackets.
fn regroup(function: &mut Function, uses: &Uses, clock: &Clock, value: Value) -> Option<Value> {
    let node = function[value];
    if !is_associative(node.op) || node.class == Class::Mask {
        return None;
    }
    // The newer operand can take the older one in, and still follow it.
    let (inner, other) = (node.args[0].max(node.args[1]), node.args[0].min(node.args[1]));
    let is_own = (function[inner].op, function[inner].origin, uses[inner]) == (node.op, node.origin, 1);
    // What a loop accumulates is its longest chain, however early it arrives in one turn.
    if !is_own || matches!(function[other].op, Op::Phi(_)) {
        return None;
    }
    let arrival = |operand: &Value| clock.arrival(function, *operand, value);
    let mut operands = [function[inner].args[0], function[inner].args[1]];
    operands.sort_by_key(arrival);
    let [early, late] = operands;
    if arrival(&late) <= arrival(&early).max(arrival(&other)) || [early, other].iter().all(|&it| function.is_given(it))
    {
        return None;
    }
    // A constant goes second.
    let pair = if function.is_given(early) { [other, early] } else { [early, other] };
    function.nodes[inner].args[..2].copy_from_slice(&pair);
    function.nodes[inner].facts = Facts::UNKNOWN;
    function.nodes[value].args[..2].copy_from_slice(&[late, inner]);
    Some(inner)
}

fn is_associative(op: Op) -> bool {
    matches!(op, Op::Int(IntOp::Add | IntOp::And | IntOp::Or | IntOp::Xor) | Op::Qword(QwordOp::Add))
}
