//! Branches. A branch parks channels at a node, and they wake when the thread gets there.

use std::mem::offset_of;

use cruller_hw::isa::Op;

use super::cells::{Slice, extent};
use super::graph::{Flow, Node, is_scalar_call};
use super::merge::placeholder;
use super::operand::Chunk;
use super::start::scalar_field;
use super::{Masks, State, Translator};
use crate::layout::{Context, SLICES};
use crate::ssa::{self, Address, Builder, Exit, IntOp, LANES, Value};

impl State {
    /// The nodes at which channels are parked.
    pub(super) fn parking(&self) -> impl Iterator<Item = Node> {
        self.parked.iter().map(|&(node, _)| node)
    }

    pub(super) fn parked_at(&self, node: Node) -> Option<&Masks> {
        self.parked.iter().find(|(at, _)| *at == node).map(|(_, masks)| masks)
    }

    pub(super) fn parked_mut(&mut self, b: &mut Builder, node: Node) -> &mut Masks {
        let index = self.parked.iter().position(|(at, _)| *at == node).unwrap_or_else(|| {
            self.parked.push((node, [b.constant(0); SLICES]));
            self.parked.len() - 1
        });
        &mut self.parked[index].1
    }

    /// Parks the enabled channels that `which` has set.
    fn park(&mut self, b: &mut Builder, which: Masks, node: Node) {
        let leaving = combine(b, IntOp::And, self.enabled, which);
        if leaving.iter().any(|&mask| b.as_constant(mask) != Some(0)) {
            self.enabled = combine(b, IntOp::AndNot, which, self.enabled);
            let parked = self.parked_mut(b, node);
            *parked = combine(b, IntOp::Or, *parked, leaving);
        }
    }
}

fn combine(b: &mut Builder, op: IntOp, left: Masks, right: Masks) -> Masks {
    std::array::from_fn(|slice| b.int(op, left[slice], right[slice]))
}

impl Translator<'_> {
    pub(super) fn wake(&mut self, state: &mut State, node: Node) {
        let Some(&woken) = state.parked_at(node) else { return };
        state.parked.retain(|(at, _)| *at != node);
        state.enabled = match state.parked.is_empty() {
            true => self.start.enabled,
            false => combine(&mut self.b, IntOp::Or, state.enabled, woken),
        };
    }

    /// The channels whose predicate holds. A branch of one lane speaks for the whole thread.
    fn condition(&mut self) -> Masks {
        let (first, lanes) = (usize::from(self.inst.channel_offset), self.inst.lanes() as usize);
        if lanes == 1 || self.inst.op == Op::Else || is_scalar_call(&self.inst) {
            return [self.predicate(Chunk { first: 0, count: 1 }); SLICES];
        }
        let predicates: Vec<Value> = self.chunks().map(|chunk| self.predicate(chunk)).collect();
        let never = self.b.constant(0);
        std::array::from_fn(|slice| {
            self.b.assemble(std::array::from_fn(|lane| {
                let own = (slice * LANES + lane).checked_sub(first).filter(|&own| own < lanes);
                Some(own.map_or((never, 0), |own| (predicates[own / LANES], (own % LANES) as u8)))
            }))
        })
    }

    fn inverted(&mut self, masks: Masks) -> Masks {
        masks.map(|mask| self.b.not(mask))
    }

    /// Ends the current node.
    pub(super) fn leave(&mut self) {
        match self.graph.nodes[self.node].flow {
            Flow::Next(target) | Flow::Jump { target, next: None } => self.go_to(target),
            Flow::End => self.set_exit(Exit::End),
            Flow::Stray => {
                self.effect(ssa::Op::Trap(self.index), &[]);
                self.set_exit(Exit::End);
            }
            Flow::Jump { target, next: Some(next) } => {
                let taken = self.predicate(Chunk { first: 0, count: 1 });
                self.branch(taken, [(target, self.state.clone()), (next, self.state.clone())]);
            }
            Flow::Join { skip, next } => self.go_on_if_any(self.state.clone(), next, skip),
            Flow::Park { resume, skip, next } => {
                let condition = self.condition();
                let leaving = if self.inst.op == Op::If { self.inverted(condition) } else { condition };
                self.divide(leaving, resume, [next, skip]);
            }
            Flow::Enter { target, next } => {
                let condition = self.condition();
                let leaving = self.inverted(condition);
                self.divide(leaving, next, [target, next]);
            }
            Flow::Return { caller, next } => self.give_back(caller, next),
        }
    }

    /// Parks `leaving` at `resume`. The thread goes to the first target if it has channels there, else to the second.
    fn divide(&mut self, leaving: Masks, resume: Node, [onward, skip]: [Node; 2]) {
        let slices = &leaving[self.slices()];
        let uniform = self.b.is_scalar(slices[0]) && slices.iter().all(|&mask| mask == slices[0]);
        let mut parked = self.state.clone();
        if uniform
            && self.state.parked_at(onward).is_none()
            && onward != skip
            && self.b.as_constant(slices[0]) != Some(0)
        {
            // All channels go the same way, so the masks on each way are known without the condition.
            let (alive, all) = (self.has_channels(&parked), self.b.boolean(true));
            let stays = self.b.int(IntOp::AndNot, slices[0], alive);
            parked.park(&mut self.b, [all; SLICES], resume);
            return self.branch(stays, [(onward, self.state.clone()), (skip, parked)]);
        }
        parked.park(&mut self.b, leaving, resume);
        self.go_on_if_any(parked, onward, skip);
    }

    fn has_channels(&mut self, state: &State) -> Value {
        let alive = self.b.any(&state.enabled);
        if state.parked.is_empty() || state.known == Some(alive) { self.b.boolean(true) } else { alive }
    }

    fn go_on_if_any(&mut self, state: State, onward: Node, skip: Node) {
        let mut woken = state.clone();
        self.wake(&mut woken, onward);
        let alive = self.has_channels(&woken);
        let mut empty = State { enabled: [self.b.constant(0); SLICES], ..state.clone() };
        empty.parked.retain(|(at, _)| *at != onward);
        self.branch(alive, [(onward, State { known: Some(alive), ..state }), (skip, empty)]);
    }

    fn give_back(&mut self, caller: Node, next: Option<Node>) {
        let leaving = self.condition();
        self.state.park(&mut self.b, leaving, caller);
        let Some(next) = next else { return self.go_to(caller) };
        let call = self.graph.nodes[self.node].call;
        let inside = self.state.parked.iter().filter(|(at, _)| self.graph.nodes[*at].call == call);
        let alive = self.b.any(&inside.flat_map(|(_, masks)| *masks).chain(self.state.enabled).collect::<Vec<_>>());
        let mut done = self.state.clone();
        done.parked.retain(|(at, _)| self.graph.nodes[*at].call != call);
        self.branch(alive, [(next, self.state.clone()), (caller, done)]);
    }

    /// Takes the first way if the scalar mask is set.
    fn branch(&mut self, mask: Value, [set, clear]: [(Node, State); 2]) {
        let constant = self.b.as_constant(mask);
        if constant.is_some() || set.0 == clear.0 {
            let (target, state) = if constant == Some(0) { clear } else { set };
            self.state = State { known: self.state.known, ..state };
            return self.go_to(target);
        }
        let exit = self.b.branch(mask, [placeholder(set.0), placeholder(clear.0)]);
        self.set_exit(exit);
        self.add_edge(set.0, set.1);
        self.add_edge(clear.0, clear.1);
    }

    /// A `call` leaves the return address and the mask of the channels that it takes.
    pub(super) fn save_return(&mut self) {
        let Some((start, _)) = extent(self.inst.dst.place) else { return };
        let next = self.program.code.get(self.index as usize + 1).map_or(0, |instruction| instruction.offset);
        let condition = self.condition();
        let taken = combine(&mut self.b, IntOp::And, self.state.enabled, condition);
        let kernel = scalar_field(&mut self.b, Address::context(offset_of!(Context, kernel)));
        let saved = [self.b.with(IntOp::Add, kernel, next), self.bits_of(&taken)];
        for (dword, value) in saved.into_iter().enumerate() {
            self.state.cells.write(Slice::dwords(start + 4 * dword, 1), value);
        }
    }
}
