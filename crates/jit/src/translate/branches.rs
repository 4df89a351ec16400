//! How a node ends.

use std::mem::offset_of;

use cruller_hw::isa::Op;

use super::cells::{Slice, extent};
use super::chunk::Chunk;
use super::graph::{Flow, Graph, Node, is_scalar_call};
use super::operands::{Operands, bits_of};
use super::parking::Masks;
use super::state::{State, combine};
use crate::layout::Context;
use crate::ssa::{Address, Builder, IntOp, Value};

/// A node that the thread goes to, and its state on the way.
pub type Way = (Node, State);

pub enum Departure {
    End,
    Jump(Way),
    /// The first way is taken if the scalar mask is set.
    Branch(Value, Box<[Way; 2]>),
}

/// `ops` are those of the node's last instruction. `channels` is how many the thread has.
pub fn depart(ops: &mut Operands, graph: &Graph, node: Node, channels: usize) -> Departure {
    let state = ops.state.clone();
    match graph.nodes[node].flow {
        Flow::End | Flow::Stray => Departure::End,
        Flow::Next(target) | Flow::Jump { target, next: None } => Departure::Jump((target, state)),
        Flow::Jump { target, next: Some(next) } => {
            let taken = ops.predicate(Chunk::ONE);
            branch(ops.b, taken, [(target, state.clone()), (next, state)])
        }
        Flow::Join { skip, next } => go_on_if_any(ops.b, state, next, skip),
        Flow::Park { resume, skip, next } => {
            let leaving = condition(ops, channels);
            let leaving = if ops.inst.op == Op::If { leaving.map(|mask| ops.b.not(mask)) } else { leaving };
            divide(ops.b, state, leaving, resume, [next, skip])
        }
        Flow::Enter { target, next } => {
            let leaving = condition(ops, channels).map(|mask| ops.b.not(mask));
            divide(ops.b, state, leaving, next, [target, next])
        }
        Flow::Return { caller, next } => {
            let (leaving, mut state) = (condition(ops, channels), state);
            state.park(ops.b, leaving, caller);
            let Some(next) = next else { return Departure::Jump((caller, state)) };
            give_back(ops.b, state, |at| graph.nodes[at].call == graph.nodes[node].call, [next, caller])
        }
    }
}

/// The channels whose predicate holds. A branch of one lane speaks for the whole thread. Channels that the thread does
/// not have are never enabled, so they copy those that it has.
fn condition(ops: &mut Operands, channels: usize) -> Masks {
    let (first, lanes) = (usize::from(ops.inst.channel_offset), ops.inst.lanes() as usize);
    if lanes == 1 || ops.inst.op == Op::Else || is_scalar_call(ops.inst) {
        return [ops.predicate(Chunk::ONE); _];
    }
    let predicates: Vec<(Value, usize)> = ops.chunks().map(|chunk| (ops.predicate(chunk), chunk.lane)).collect();
    let (never, width) = (ops.b.constant(0), ops.b.target.lanes);
    std::array::from_fn(|slice| {
        let of_channel = |channel: usize| match channel.checked_sub(first).filter(|&own| own < lanes) {
            Some(own) => (predicates[own / width].0, predicates[own / width].1 + own % width),
            None => (never, 0),
        };
        let start = slice * width % channels.max(width);
        ops.b.assemble(std::array::from_fn(|lane| (lane < width.min(channels)).then(|| of_channel(start + lane))))
    })
}

/// Parks `leaving` at `resume`. The thread goes to the first target if it has channels there, else to the second.
fn divide(b: &mut Builder, state: State, leaving: Masks, resume: Node, [onward, skip]: [Node; 2]) -> Departure {
    let uniform = b.is_scalar(leaving[0]) && leaving.iter().all(|&mask| mask == leaving[0]);
    let mut parked = state.clone();
    if uniform && state.parked.get(onward).is_none() && onward != skip && b.as_constant(leaving[0]) != Some(0) {
        // All channels go the same way, so the masks on each way are known without the condition.
        let (alive, all) = (state.has_channels(b), b.boolean(true));
        let stays = b.int(IntOp::AndNot, leaving[0], alive);
        parked.park(b, [all; _], resume);
        return branch(b, stays, [(onward, state), (skip, parked)]);
    }
    parked.park(b, leaving, resume);
    go_on_if_any(b, parked, onward, skip)
}

fn go_on_if_any(b: &mut Builder, state: State, onward: Node, skip: Node) -> Departure {
    let mut woken = state.clone();
    woken.wake(b, onward);
    let alive = woken.has_channels(b);
    let empty = State { enabled: [b.constant(0); _], ..woken };
    let known = if b.as_constant(alive).is_some() { state.known } else { Some(alive) };
    branch(b, alive, [(onward, State { known, ..state }), (skip, empty)])
}

/// After a `ret`, the thread stays in the subroutine while any channel does.
fn give_back(b: &mut Builder, state: State, is_inside: impl Fn(Node) -> bool, [next, caller]: [Node; 2]) -> Departure {
    let inside: Vec<(Node, Masks)> = state.parked.iter().filter(|&(at, _)| is_inside(at)).collect();
    let alive = b.any(&inside.iter().flat_map(|(_, masks)| *masks).chain(state.enabled).collect::<Vec<_>>());
    let mut done = state.clone();
    inside.into_iter().for_each(|(at, _)| _ = done.parked.remove(at));
    branch(b, alive, [(next, state), (caller, done)])
}

fn branch(b: &Builder, mask: Value, [set, clear]: [Way; 2]) -> Departure {
    match b.as_constant(mask) {
        Some(0) => Departure::Jump(clear),
        Some(_) => Departure::Jump(set),
        None if set.0 == clear.0 => Departure::Jump((set.0, State { known: clear.1.known, ..set.1 })),
        None => Departure::Branch(mask, Box::new([set, clear])),
    }
}

/// A `call` leaves the return address, which is so many bytes into the kernel, and the channels that it takes.
pub fn save_return(ops: &mut Operands, offset: u32, channels: usize) {
    let Some((start, _)) = extent(ops.inst.dst.place) else { return };
    let condition = condition(ops, channels);
    let taken = combine(ops.b, IntOp::And, ops.state.enabled, condition);
    let kernel = ops.b.field(Address::context(offset_of!(Context, kernel)));
    let saved = [ops.b.with(IntOp::Add, kernel, offset), bits_of(ops.b, &taken)];
    for (dword, value) in saved.into_iter().enumerate() {
        ops.state.registers.cells.write(Slice::dwords(start + 4 * dword, 1), value);
    }
}
