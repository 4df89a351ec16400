//! The reachable blocks, their order and their predecessors.

use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};

use crate::{Block, Function, Value};

const UNREACHED: u32 = u32::MAX;

pub struct Cfg {
    order: Vec<Block>,
    position: SecondaryMap<Block, u32>,
    predecessors: SecondaryMap<Block, SmallVec<[Block; 2]>>,
}

impl Cfg {
    pub fn new(func: &Function) -> Cfg {
        let mut position = SecondaryMap::with_default(UNREACHED);
        position.resize(func.blocks.len());
        let mut order = Vec::with_capacity(func.blocks.len());
        let mut stack: SmallVec<[(Block, usize); 32]> = smallvec![(Function::ENTRY, 0)];
        position[Function::ENTRY] = 0;
        while let Some((block, visited)) = stack.pop() {
            // Visiting the last edge first puts a branch's first target first.
            match func[block].terminator.edges().iter().nth_back(visited) {
                Some(edge) => {
                    stack.push((block, visited + 1));
                    if position[edge.to] == UNREACHED {
                        position[edge.to] = 0;
                        stack.push((edge.to, 0));
                    }
                }
                None => order.push(block),
            }
        }
        order.reverse();
        let mut predecessors = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
        predecessors.resize(func.blocks.len());
        for (index, &block) in order.iter().enumerate() {
            position[block] = index as u32;
            for edge in func[block].terminator.edges() {
                predecessors[edge.to].push(block);
            }
        }
        Cfg { order, position, predecessors }
    }

    /// One more than the highest block number.
    pub(crate) fn block_count(&self) -> usize {
        self.position.values().len()
    }

    /// The reachable blocks in reverse postorder.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// A reachable block's index in [`Cfg::order`].
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.position[block] as usize
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block] != UNREACHED
    }

    /// The source of each edge into a block, in the order of [`Cfg::order`].
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// What each edge into `block` passes for `param`, which is one of its parameters.
    pub fn incoming<'a>(&'a self, func: &'a Function, block: Block, param: Value) -> impl Iterator<Item = Value> + 'a {
        let index = func[block].params.iter().position(|&other| other == param).expect("the block has the parameter");
        self.incoming_at(func, block, index)
    }

    /// The same, for the parameter at an index.
    pub fn incoming_at<'a>(
        &'a self,
        func: &'a Function,
        block: Block,
        index: usize,
    ) -> impl Iterator<Item = Value> + 'a {
        let edges = self.predecessors(block).iter().flat_map(|&from| func[from].terminator.edges());
        edges.filter(move |edge| edge.to == block).map(move |edge| edge.args[index])
    }

    /// Whether an edge leads backwards in the order, and so closes a cycle.
    pub fn is_retreating(&self, from: Block, to: Block) -> bool {
        self.position[to] <= self.position[from]
    }
}
