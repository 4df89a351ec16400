//! Finds the loops that wait for another thread with plain loads, and makes them yield.
//!
//! Such a loop reads the same address on each turn, and branches on what it finds.

use cranelift_entity::SecondaryMap;

use super::schedule::is_given;
use super::*;

/// `homes` has the block of each value that is needed.
pub(super) fn yield_in_waits(function: &mut Function, schedule: &Schedule, homes: &SecondaryMap<Value, Option<Block>>) {
    let inner_loop = |block: Block| schedule.blocks[block].header.filter(|&header| header != Block::START);
    let reads_again = |node: &Node| {
        let is_invariant = |header| is_given(function, node.args[0]) || homes[node.args[0]] < Some(header);
        matches!(node.op, Op::Window(_) | Op::Load(..) | Op::Gather(_) | Op::LocateRuns(_))
            && inner_loop(node.origin).is_some_and(is_invariant)
    };
    if !function.nodes.values().any(reads_again) {
        return;
    }
    let mut watched = SecondaryMap::<Value, bool>::new();
    // The second round sees the back edges.
    for (value, node) in [(); 2].into_iter().flat_map(|()| &function.nodes) {
        watched[value] = match node.op {
            Op::Phi(index) => {
                function.blocks[node.origin].phis[index as usize].inputs.iter().any(|&from| watched[from])
            }
            _ => reads_again(node) || node.operands().any(|operand| watched[operand]),
        };
    }
    let branches = function.blocks.iter().filter(|(_, data)| data.exit.operands().iter().any(|&value| watched[value]));
    let mut headers: Vec<Block> = branches.filter_map(|(block, _)| inner_loop(block)).collect();
    headers.dedup();
    for header in headers {
        let values = || schedule.blocks[header].values.iter().copied();
        let blocks = header.as_u32()..=schedule.blocks[header].last.unwrap_or(header).as_u32();
        let mut body = blocks.flat_map(|block| &schedule.blocks[Block::from_u32(block)].values);
        if !body.any(|&value| function[value].op == Op::Barrier)
            && let Some(poll) = values().find(|&value| function[value].op == Op::Poll)
        {
            function.nodes[poll].op = Op::Yield;
        }
    }
}
