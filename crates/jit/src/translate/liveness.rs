//! Which channel, if any, will read each cell.
//!
//! A masked write has to keep the old contents of its disabled lanes only if something will read them. Mostly nothing
//! will, and the write is then translated as if all lanes were on. That needs no blend, and addresses stay affine.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::cells::{CELLS, Cell};
use super::footprint::{Footprint, Reaches, Strided};
use super::graph::{Graph, Node};
use super::steps::Step;

/// For each cell: `NOBODY`, `ANYBODY`, or one more than the number of the only channel that reads it.
#[derive(Clone, PartialEq, Eq)]
pub struct Readers(Box<[u8; CELLS]>);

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

    /// Whether anything reads one of the cells.
    pub fn reads(&self, cells: Strided) -> bool {
        let any = |cells: Range<Cell>| self.0[cells].iter().fold(NOBODY, |all, &own| all | own) != NOBODY;
        any(cells.hull()) && (cells.stride == cells.size || cells.elements().any(|(cells, _)| any(cells)))
    }

    pub fn add(&mut self, other: &Readers) {
        self.0.iter_mut().zip(other.0.iter()).for_each(|(own, &other)| *own = both(*own, other));
    }

    /// Visits each cell of a pattern, with the reader that its channel would be.
    #[inline]
    fn each_cell(&mut self, cells: Strided, mut visit: impl FnMut(&mut u8, u8)) {
        // Packed dwords are by far the most common, and this form of the loop is vectorised.
        if let (4, 4, Some(first), Some(all)) = (cells.stride, cells.size, cells.channel, self.0.get_mut(cells.hull()))
        {
            return (0..).zip(all).for_each(|(index, own): (u8, _)| visit(own, first + 1 + index / 4));
        }
        for (element, channel) in cells.elements() {
            self.0[element].iter_mut().for_each(|own| visit(own, reader(channel)));
        }
    }

    /// Moves to before an instruction. Returns whether it writes for one channel what is read for another.
    fn step_back(&mut self, footprint: &Footprint) -> bool {
        let mut shared = false;
        for write in footprint.writes() {
            let mut step = |own: &mut u8, reader: u8| {
                let private = reader == ANYBODY || *own == NOBODY || *own == reader;
                shared |= !private;
                *own = if private && write.certain { NOBODY } else { *own };
            };
            self.each_cell(write.cells, &mut step);
        }
        footprint.reads(&mut |cells| self.each_cell(cells, |own, reader| *own = both(*own, reader)));
        shared
    }
}

#[derive(Default)]
pub struct Liveness {
    /// At the start of each node.
    readers: SecondaryMap<Node, Option<Readers>>,
    /// For each instruction of each node: whether something but its own channel reads a lane that it writes.
    shared: SecondaryMap<Node, Vec<bool>>,
    nothing: Readers,
}

impl Liveness {
    pub fn new(steps: &[Step], graph: &Graph, reaches: &Reaches) -> Liveness {
        let mut liveness = Liveness::default();
        let mut predecessors = SecondaryMap::<Node, Vec<Node>>::new();
        for node in graph.order() {
            graph.nodes[node].channel_successors.iter().for_each(|&next| predecessors[next].push(node));
        }
        let mut stale = SecondaryMap::with_default(true);
        while graph.order().any(|node| stale[node]) {
            for node in graph.order().rev() {
                if std::mem::take(&mut stale[node]) && liveness.update(steps, graph, reaches, node) {
                    predecessors[node].iter().for_each(|&from| stale[from] = true);
                }
            }
        }
        liveness
    }

    fn update(&mut self, steps: &[Step], graph: &Graph, reaches: &Reaches, node: Node) -> bool {
        let mut readers = Readers::default();
        graph.nodes[node].channel_successors.iter().for_each(|&next| readers.add(self.at(next)));
        let step = |index: u32| readers.step_back(&Footprint::new(&steps[index as usize], reaches.of(index).cells));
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
