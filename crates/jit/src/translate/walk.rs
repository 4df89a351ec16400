//! Takes the thread through the program, node by node, until what was guessed on the way holds.

use std::mem::offset_of;

use cranelift_entity::EntityRef;
use cruller_eu::program::Program;
use cruller_hw::Gen;
use cruller_hw::isa::{Inst, Op};
use cruller_hw::message::Message;

use super::branches::{self, Departure};
use super::cells::Cells;
use super::footprint::{Footprint, Reaches, is_void};
use super::graph::{Flow, Graph, Node};
use super::indirect::Indirect;
use super::joins::{Guesses, Joins};
use super::liveness::{Liveness, Readers};
use super::memory::Memory;
use super::messages;
use super::operands::Operands;
use super::start::initial_state;
use super::state::State;
use super::steps::{Step, is_lone_fence, steps};
use super::{arithmetic, fallback};
use crate::layout::{Context, Layout};
use crate::refusal::Refusal;
use crate::rows::rows_of;
use crate::ssa::{self, Address, Builder, Class, Facts, Function, Target};
use crate::variant::{LARGE_PROGRAM, Variant};

/// After this many passes, loops carry vectors wherever they might have to. A large program starts so, and mostly
/// needs no second pass.
const HOPEFUL_PASSES: usize = 5;

pub fn translate(
    program: &Program,
    generation: Gen,
    variant: &Variant,
    target: Target,
) -> Result<(Function, Layout), Refusal> {
    let steps = &steps(&program.code, variant.dispatch_mask);
    let graph = &Graph::new(steps, variant.lanes)?;
    let (mut guesses, mut reaches) = (Guesses::default(), Reaches::default());
    let mut liveness = Liveness::new(steps, graph, &reaches);
    let (mut values, last_doubt) = (2 * graph.instructions, last_doubt(steps, graph));
    for pass in 0.. {
        guesses.hopeless = pass >= HOPEFUL_PASSES || graph.instructions >= LARGE_PROGRAM;
        let mut b = Builder::new(target, values);
        let start = initial_state(&mut b, variant);
        let (memory, cells) = (Memory::new(variant), start.registers.cells.clone());
        let mut joins =
            Joins::new(steps, graph, &liveness, &mut guesses, (variant.lanes as usize).div_ceil(target.lanes));
        let mut walk = Walk {
            steps,
            graph,
            liveness: &liveness,
            generation,
            variant,
            start: cells,
            b,
            memory,
            reaches: &mut reaches,
        };
        walk.run(&mut joins, start, last_doubt);
        let Walk { b, memory, .. } = walk;
        if std::mem::take(&mut reaches.changed) {
            liveness = Liveness::new(steps, graph, &reaches);
        } else if !guesses.changed {
            return Ok((b.function, memory.layout));
        }
        (values, guesses.changed) = (values.max(b.nodes.len() * 5 / 4), false);
    }
    unreachable!("guesses only widen")
}

/// The last node that can prove a guess wrong: it is in a loop, or has an indirect operand.
fn last_doubt(steps: &[Step], graph: &Graph) -> Node {
    let is_indirect = |index: u32| {
        let inst = &steps[index as usize].inst;
        let sources = inst.sources().iter().filter_map(|source| source.as_reg());
        sources.map(|source| source.place).chain([inst.dst.place]).any(|place| !place.is_direct())
    };
    let loop_ends = graph.order().filter_map(|node| Some(Node::new(graph.nodes[node].body.as_ref()?.end - 1)));
    let indexing = graph.order().rfind(|&node| graph.nodes[node].code.clone().any(is_indirect));
    loop_ends.chain(indexing).max().unwrap_or(Node::ENTRY)
}

/// One pass.
struct Walk<'a> {
    steps: &'a [Step],
    graph: &'a Graph,
    liveness: &'a Liveness,
    generation: Gen,
    variant: &'a Variant,
    /// The registers as the thread started.
    start: Cells,
    b: Builder,
    memory: Memory,
    reaches: &'a mut Reaches,
}

impl Walk<'_> {
    fn run(&mut self, joins: &mut Joins, start: State, last_doubt: Node) {
        joins.leave(&mut self.b, &mut self.memory.layout, Departure::Jump((Node::ENTRY, start)));
        for node in self.graph.order() {
            // This pass will be thrown away, and the rest of it has nothing to teach the next.
            if node > last_doubt && (joins.has_guessed_wrong() || self.reaches.changed) {
                return;
            }
            let before = self.b.blocks.len();
            let Some(mut state) = joins.enter(&mut self.b, &mut self.memory.layout, self.reaches, node) else {
                continue;
            };
            self.memory.recent.clear();
            if self.b.blocks.len() != before {
                self.memory.settle(&mut self.b);
            }
            if self.graph.nodes[node].body.is_some() {
                self.poll(node);
            }
            let departure = self.node(node, &mut state);
            joins.leave(&mut self.b, &mut self.memory.layout, departure);
        }
    }

    /// Lets a loop be cancelled, and give way if it may be waiting for another thread.
    fn poll(&mut self, header: Node) {
        let may_wait = |index: u32| {
            let steps = &self.steps[index as usize..];
            let fetches = matches!(
                steps[0].message,
                Some(Message::Atomic { returns: true, .. } | Message::TypedAtomic { returns: true, .. })
            );
            fetches || is_lone_fence(steps)
        };
        let op = if self.graph.loop_steps(header).any(may_wait) { ssa::Op::Yield } else { ssa::Op::Poll };
        let cancelled = ssa::Op::Field(Address::context(offset_of!(Context, cancelled)));
        let cancelled = self.b.pure(cancelled, Class::Pointer, &[], Facts::UNKNOWN);
        self.b.effect(op, &[cancelled]);
    }

    fn node(&mut self, node: Node, state: &mut State) -> Departure {
        let (code, parked) = (self.graph.nodes[node].code.clone(), state.parked.clone());
        let parked = parked.readers(self.liveness);
        for index in code.clone() {
            let is_shared = self.liveness.is_shared(node, (index - code.start) as usize);
            self.step(index, state, is_shared, parked);
        }
        self.memory.flush_stores(&mut self.b);
        if let Flow::Stray = self.graph.nodes[node].flow {
            let last = &self.steps[(code.start as usize).min(self.steps.len() - 1)];
            self.memory.effect(&mut self.b, ssa::Op::Trap(last.indices.start), &[]);
        }
        let last = code.last().map_or(Inst::nop(), |index| self.steps[index as usize].inst);
        let mut ops = Operands::new(&mut self.b, state, &last, self.generation, false);
        branches::depart(&mut ops, self.graph, node, self.variant.lanes as usize)
    }

    /// `is_shared` says whether it writes for one channel what is read for another, and `parked` is what the channels
    /// that sit it out will read.
    fn step(&mut self, index: u32, state: &mut State, is_shared: bool, parked: Option<&Readers>) {
        let (steps, channels) = (&self.steps[index as usize..], self.variant.lanes as usize);
        let (step, inst) = (&steps[0], &steps[0].inst);
        if state.registers.saved != 0 {
            let (named, mut read) = (Footprint::new(step, 0..0), 0);
            named.reads(&mut |cells| read |= rows_of(cells.hull()));
            let written = named.writes().iter().fold(0, |rows, write| rows | rows_of(write.cells.hull()));
            state.registers.fetch(&mut self.b, &mut self.memory.layout, read);
            state.registers.reclaim(&mut self.b, &mut self.memory.layout, written);
        }
        let footprint = |reaches: &Reaches| Footprint::new(step, reaches.of(index).cells);
        let is_read = |parked: &Readers| footprint(self.reaches).writes().iter().any(|write| parked.reads(write.cells));
        // Liveness does not know where an indirect write goes.
        let keeps_disabled = !inst.no_mask && (is_shared || !inst.dst.place.is_direct() || parked.is_some_and(is_read));
        let mut ops = Operands::new(&mut self.b, state, inst, self.generation, keeps_disabled);
        let (variant, start) = (self.variant, &self.start);
        let mut indirect = Indirect { memory: &mut self.memory, reaches: self.reaches, step: index, variant, start };
        // What fails has changed neither registers nor memory.
        let outcome = match inst.op {
            Op::Wait => {
                indirect.memory.effect(ops.b, ssa::Op::Barrier, &[]);
                Ok(())
            }
            Op::Call => {
                branches::save_return(&mut ops, steps.get(1).map_or(0, |next| next.offset), channels);
                Ok(())
            }
            op if op.is_branch() || matches!(op, Op::Nop | Op::Ret) || is_void(inst) => Ok(()),
            op if op.is_send() => messages::send(&mut ops, indirect.memory, &variant.forms, start, steps),
            _ => arithmetic::translate(&mut ops, &mut indirect),
        };
        if outcome.is_ok() {
            return ops.commit();
        }
        indirect.note_all(&mut ops);
        fallback::interpret(&mut ops, &mut self.memory, step, &footprint(self.reaches));
    }
}
