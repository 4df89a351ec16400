//! Where lanes that have parted must wait for each other.
//!
//! Under a branch, a sub-group operation takes the lanes that are there. NVIDIA's GPUs may let some run ahead after an
//! inner branch or loop, so those that enter it together are made to leave it together.

use std::collections::HashMap;

use cranelift_entity::EntitySet;
use cruller_ir::{Block, Cfg, Function, Op};

/// The fork of each join. Each lane that runs a fork goes on to its join, once, and no other lane does.
///
/// There are none, unless an operation depends on which lanes are there.
pub fn find(func: &Function, cfg: &Cfg, converged: &EntitySet<Block>) -> HashMap<Block, Block> {
    let crosses_lanes = |block: Block| {
        func[block].insts.iter().any(|&inst| matches!(func[inst].op, Op::Shuffle | Op::Ballot | Op::FirstLane))
    };
    if !cfg.order().iter().any(|&block| !converged.contains(block) && crosses_lanes(block)) {
        return HashMap::new();
    }
    cfg.order().iter().filter_map(|&join| Some((join, fork_of(func, cfg, join)?))).collect()
}

/// Walks back through the reverse postorder, until the blocks passed have one way in and one way out.
fn fork_of(func: &Function, cfg: &Cfg, join: Block) -> Option<Block> {
    let end = cfg.position(join);
    let sources = |block| cfg.predecessors(block).iter().map(|&source| cfg.position(source));
    // The latest position at which the stretch can start, given the edges seen so far.
    let mut start = end;
    for position in (0..end).rev() {
        let (block, next) = (cfg.order()[position], cfg.order()[position + 1]);
        let edges = func[block].terminator.edges();
        let targets = || edges.iter().map(|edge| cfg.position(edge.to));
        if targets().max()? > end || sources(next).max()? >= end {
            return None;
        }
        start = start.min(sources(next).min()?).min(targets().min()?.checked_sub(1)?);
        if start == position {
            return (position + 1 < end).then_some(block);
        }
    }
    None
}
