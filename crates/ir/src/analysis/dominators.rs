//! The dominator tree, by Cooper, Harvey and Kennedy's iteration.

use cranelift_entity::SecondaryMap;

use crate::{Block, Cfg, Function};

#[derive(Clone, Copy)]
struct Node {
    parent: Block,
    /// The subtree takes `size` places of the preorder from `start`.
    start: u32,
    size: u32,
}

pub struct Dominators {
    nodes: SecondaryMap<Block, Node>,
    preorder: Vec<Block>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Dominators {
        let order = cfg.order();
        let parents = immediate_dominators(cfg);
        let mut sizes = vec![1; order.len()];
        for index in (1..order.len()).rev() {
            sizes[parents[index]] += sizes[index];
        }
        let mut nodes = SecondaryMap::with_default(Node { parent: Function::ENTRY, start: u32::MAX, size: 0 });
        nodes.resize(cfg.block_count());
        let mut preorder = order.to_vec();
        let mut next_child = vec![0; order.len()];
        for (index, &block) in order.iter().enumerate() {
            let start = next_child[parents[index]];
            next_child[parents[index]] += sizes[index];
            next_child[index] = start + 1;
            nodes[block] = Node { parent: order[parents[index]], start, size: sizes[index] };
            preorder[start as usize] = block;
        }
        Dominators { nodes, preorder }
    }

    /// The immediate dominator. The entry is its own.
    pub fn parent(&self, block: Block) -> Block {
        self.nodes[block].parent
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let above = self.nodes[dominator];
        self.nodes[block].start.wrapping_sub(above.start) < above.size
    }

    /// The tree in preorder. Siblings keep their reverse postorder, so only retreating edges lead backwards here.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The lowest block that dominates both.
    pub fn common(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            a = self.parent(a);
        }
        a
    }
}

/// Each block's immediate dominator, all as positions in reverse postorder.
fn immediate_dominators(cfg: &Cfg) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let mut parents = vec![UNKNOWN; cfg.order().len()];
    parents[0] = 0;
    loop {
        let mut changed = false;
        for (index, &block) in cfg.order().iter().enumerate().skip(1) {
            // Starting from the latest predecessor keeps the walk short when many blocks jump to one exit.
            let known = cfg.predecessors(block).iter().rev().map(|&from| cfg.position(from));
            let parent = known.filter(|&from| parents[from] != UNKNOWN).reduce(|mut a, mut b| {
                while a != b {
                    if a > b { a = parents[a] } else { b = parents[b] }
                }
                a
            });
            let parent = parent.expect("a predecessor comes earlier in reverse postorder");
            changed |= std::mem::replace(&mut parents[index], parent) != parent;
        }
        if !changed {
            return parents;
        }
    }
}
