//! Finds the loops that wait for another thread with plain loads, and makes them yield.
//!
//! Such a loop reads the same address on each turn, and branches on what it finds.

use cranelift_entity::SecondaryMap;

use crate::ssa::{Area, Block, Cfg, Function, Node, Op, Shape, Surface, Value};

/// What a value is read from.
fn surface(function: &Function, node: &Node) -> Option<Surface> {
    match node.op {
        Op::Load(..) if let Op::Pointer(surface) = function[node.args[0]].op => Some(surface),
        Op::Window(window) => Some(window.surface),
        Op::Gather(access) => Some(access.surface),
        Op::LocateRuns(runs) | Op::GatherRuns(runs, _) => Some(runs.surface),
        _ => None,
    }
}

/// `homes` has the block of each value that is needed.
pub(super) fn yield_in_waits(
    function: &mut Function,
    cfg: &Cfg,
    values: &SecondaryMap<Block, Vec<Value>>,
    homes: &SecondaryMap<Value, Option<Block>>,
) {
    let inner_loop = |block: Block| cfg.header(block).filter(|&header| header != Block::START);
    let reads_again = |node: &Node| {
        let address = &node.args[..if matches!(node.op, Op::Load(Shape::Indexed(..), _)) { 2 } else { 1 }];
        let is_invariant = |header| address.iter().all(|&part| function.is_given(part) || homes[part] < Some(header));
        surface(function, node).is_some_and(|surface| surface.0.area != Area::Frame)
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
    headers.sort_unstable();
    headers.dedup();
    for header in headers {
        let blocks = header.as_u32()..=cfg.last(header).unwrap_or(header).as_u32();
        let mut body = blocks.flat_map(|block| &values[Block::from_u32(block)]);
        if !body.any(|&value| function[value].op == Op::Barrier)
            && let Some(poll) = values[header].iter().copied().find(|&value| function[value].op == Op::Poll)
        {
            function.nodes[poll].op = Op::Yield;
        }
    }
}
