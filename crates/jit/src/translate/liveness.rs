//! Which channel, if any, will read each cell.
//!
//! A masked write has to keep the old contents of its disabled lanes only if something will read them. Mostly nothing
//! will, and the write is then translated as if all lanes were on. That needs no blend, and addresses stay affine.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::cells::{CELLS, Cell};
use super::footprint::{Footprint, Reach, Write};
use super::graph::{Graph, Node};
use cruller_eu::program::Program;

/// For each cell: `NOBODY`, `ANYBODY`, or one more than the number of the only channel that reads it.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Readers(Box<[u8; CELLS]>);

const NOBODY: u8 = 0;
const ANYBODY: u8 = u8::MAX;

fn reader(channel: Option<u8>) -> u8 {
    channel.map_or(ANYBODY, |channel| channel + 1)
}

fn both(a: u8, b: u8) -> u8 {
    if a == NOBODY || b == NOBODY || a == b { a | b } else { ANYBODY }
}

impl Default for Readers {
    fn default() -> Self {
        Readers(Box::new([NOBODY; CELLS]))
    }
}

impl Readers {
    pub fn is_live(&self, cell: Cell) -> bool {
        self.0[cell] != NOBODY
    }

    /// Whether anything reads a cell of a write.
    pub fn reads(&self, write: &Write) -> bool {
        let any = |cells: Range<Cell>| self.0[cells].iter().fold(NOBODY, |all, &own| all | own) != NOBODY;
        any(write.hull()) && (write.stride == write.size || write.elements().any(|(cells, _)| any(cells)))
    }

    pub fn add(&mut self, other: &Readers) {
        self.0.iter_mut().zip(other.0.iter()).for_each(|(own, &other)| *own = both(*own, other));
    }

    /// Moves to before an instruction. Returns whether it writes for one channel what is read for another.
    fn step_back(&mut self, footprint: &Footprint) -> bool {
        let mut shared = false;
        for write in footprint.writes() {
            for (cells, channel) in write.elements() {
                for own in &mut self.0[cells] {
                    let private = channel.is_none() || *own == NOBODY || *own == reader(channel);
                    shared |= !private;
                    if private && write.certain {
                        *own = NOBODY;
                    }
                }
            }
        }
        footprint.reads(&mut |cells: Range<Cell>, channel| {
            self.0[cells].iter_mut().for_each(|own| *own = both(*own, reader(channel)));
        });
        shared
    }
}

#[derive(Default)]
pub(super) struct Liveness {
    /// At the start of each node.
    readers: SecondaryMap<Node, Option<Readers>>,
    /// For each instruction of each node: whether something but its own channel reads a lane that it writes.
    shared: SecondaryMap<Node, Vec<bool>>,
    nothing: Readers,
}

impl Liveness {
    pub fn new(program: &Program, graph: &Graph, reach: &Reach) -> Liveness {
        let mut liveness = Liveness::default();
        let mut predecessors = SecondaryMap::<Node, Vec<Node>>::new();
        for &node in &graph.order {
            graph.nodes[node].channel_successors.iter().for_each(|&next| predecessors[next].push(node));
        }
        let mut stale = SecondaryMap::with_default(true);
        while graph.order.iter().any(|&node| stale[node]) {
            for &node in graph.order.iter().rev() {
                if std::mem::take(&mut stale[node]) && liveness.update(program, graph, reach, node) {
                    predecessors[node].iter().for_each(|&from| stale[from] = true);
                }
            }
        }
        liveness
    }

    fn update(&mut self, program: &Program, graph: &Graph, reach: &Reach, node: Node) -> bool {
        let mut readers = Readers::default();
        graph.nodes[node].channel_successors.iter().for_each(|&next| readers.add(self.at(next)));
        let step = |index: u32| readers.step_back(&Footprint::of(&program.code[index as usize], index, reach));
        self.shared[node] = graph.nodes[node].code.clone().rev().map(step).collect();
        self.shared[node].reverse();
        let changed = readers != *self.at(node);
        self.readers[node] = Some(readers);
        changed
    }

    pub fn at(&self, node: Node) -> &Readers {
        self.readers[node].as_ref().unwrap_or(&self.nothing)
    }

    pub fn is_shared(&self, node: Node, position: usize) -> bool {
        self.shared[node][position]
    }
}
