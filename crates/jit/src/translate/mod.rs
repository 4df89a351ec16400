//! From Gen code to SSA, by running the thread symbolically.
//!
//! What a loop carries, and in what form, is guessed at its header and checked at its back edges. A wrong guess is
//! widened and the whole program translated again, which a few passes settle.

mod access;
mod atomic;
mod cells;
mod control;
mod convert;
mod fallback;
mod float;
mod footprint;
mod graph;
mod indirect;
mod integer;
mod liveness;
mod merge;
mod operand;
mod sampler;
mod send;
mod start;
mod store;
mod texel;

use cranelift_entity::SecondaryMap;
use cruller_hw::Gen;
use cruller_hw::isa::{Inst, Op};
use smallvec::SmallVec;

use super::Refusal;
use super::layout::{Layout, SLICES};
use super::ssa::{self, Builder, Function, Value};
use super::variant::{LARGE_PROGRAM, Variant};
use cells::Cells;
use cruller_eu::program::Program;
use footprint::{Footprint, Reach};
use graph::{Graph, Node};
use liveness::{Liveness, Readers};
use merge::{Carried, Edge, Header};

/// After this many passes, whatever a loop carries in several lanes is taken to be a vector. A large program
/// starts so, and mostly needs no second pass.
const HOPEFUL_PASSES: usize = 5;

/// A mask for each slice of the thread's channels.
type Masks = [Value; SLICES];

/// The thread at one point of the program.
#[derive(Clone)]
struct State {
    cells: Cells,
    enabled: Masks,
    /// The channels that wake at each node. With `enabled`, they make up the dispatch mask.
    parked: SmallVec<[(Node, Masks); 2]>,
    /// A scalar mask that the last branch found set.
    known: Option<Value>,
}

/// What the passes so far have found out.
#[derive(Default)]
struct Guesses {
    carried: SecondaryMap<Node, Option<Vec<Carried>>>,
    reach: Reach,
    /// Counts down to zero.
    hopeful_passes: usize,
    carried_changed: bool,
    reach_changed: bool,
}

/// The instruction is left to the interpreter.
struct Unsupported;

type Translated<T = ()> = Result<T, Unsupported>;

struct Translator<'a> {
    program: &'a Program,
    generation: Gen,
    variant: &'a Variant,
    graph: &'a Graph,
    liveness: &'a Liveness,
    guesses: &'a mut Guesses,
    b: Builder,
    layout: Layout,
    state: State,
    /// The state in which the thread started.
    start: State,
    /// What the channels that sit out the current node will read, if any do.
    parked_readers: Option<Readers>,
    /// The forward edges into each node that is yet to be translated.
    edges: SecondaryMap<Node, Vec<Edge>>,
    headers: SecondaryMap<Node, Option<Header>>,
    /// The windows that a load may still join.
    windows: Vec<Value>,
    /// The stores that are held back, in case later ones fill their gaps.
    stores: Vec<store::Held>,
    /// The instruction being translated, and its place.
    inst: Inst,
    index: u32,
    node: Node,
}

pub(super) fn translate(program: &Program, generation: Gen, variant: &Variant) -> Result<(Function, Layout), Refusal> {
    let graph = Graph::new(program, variant.lanes)?;
    let hopeful_passes = if graph.instructions < LARGE_PROGRAM { HOPEFUL_PASSES } else { 0 };
    let mut guesses = Guesses { hopeful_passes, ..Guesses::default() };
    let mut liveness = Liveness::new(program, &graph, &guesses.reach);
    let mut values = 2 * graph.instructions;
    loop {
        let mut b = Builder::new(values);
        let start = start::initial_state(&mut b, variant);
        let mut translator = Translator {
            layout: Layout::new(variant),
            state: start.clone(),
            parked_readers: None,
            edges: SecondaryMap::new(),
            headers: SecondaryMap::new(),
            windows: Vec::new(),
            stores: Vec::new(),
            inst: Inst::nop(),
            index: 0,
            node: graph.order[0],
            graph: &graph,
            liveness: &liveness,
            guesses: &mut guesses,
            program,
            generation,
            variant,
            b,
            start,
        };
        translator.run();
        let Translator { b, layout, .. } = translator;
        if !guesses.carried_changed && !guesses.reach_changed {
            return Ok((b.function, layout));
        }
        values = b.nodes.len() * 5 / 4;
        if guesses.reach_changed {
            liveness = Liveness::new(program, &graph, &guesses.reach);
        }
        let hopeful_passes = guesses.hopeful_passes.saturating_sub(1);
        guesses = Guesses { hopeful_passes, carried_changed: false, reach_changed: false, ..guesses };
    }
}

impl<'a> Translator<'a> {
    fn run(&mut self) {
        self.go_to(self.node);
        for &node in &self.graph.order {
            if self.edges[node].is_empty() {
                continue;
            }
            self.node = node;
            self.enter();
            self.parked_readers = self.find_parked_readers();
            for index in self.graph.nodes[node].code.clone() {
                (self.index, self.inst) = (index, self.program.code[index as usize].inst);
                if self.instruction().is_err() {
                    self.interpret();
                }
            }
            self.flush_stores();
            self.leave();
        }
    }

    fn find_parked_readers(&self) -> Option<Readers> {
        let all_on = self.slices().all(|slice| self.b.as_constant(self.state.enabled[slice]) == Some(u32::MAX));
        let mut parked = self.state.parking().map(|node| self.liveness.at(node));
        let mut readers = parked.next().filter(|_| !all_on)?.clone();
        parked.for_each(|others| readers.add(others));
        Some(readers)
    }

    /// Translates what the instruction does to registers and memory. It changes neither if it fails.
    fn instruction(&mut self) -> Translated {
        match self.inst.op {
            Op::Nop | Op::Ret => {}
            Op::Mov if footprint::is_void(&self.inst) => {}
            Op::Wait => self.effect(ssa::Op::Barrier, &[]),
            Op::Call => self.save_return(),
            op if op.is_branch() => {}
            op if op.is_send() => return self.send(),
            _ => return self.arithmetic(),
        }
        Ok(())
    }

    fn footprint(&self) -> Footprint<'a> {
        Footprint::of(&self.program.code[self.index as usize], self.index, &self.guesses.reach)
    }

    fn effect(&mut self, op: ssa::Op, args: &[Value]) {
        self.settle_memory();
        self.b.effect(op, args);
    }

    /// Keeps later accesses from being combined with earlier ones.
    fn settle_memory(&mut self) {
        self.flush_stores();
        self.windows.clear();
    }

    /// The slices that the thread has channels in.
    fn slices(&self) -> std::ops::Range<usize> {
        0..self.variant.lanes as usize / ssa::LANES
    }
}
