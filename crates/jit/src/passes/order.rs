//! The order of the values in a block.
//!
//! Gen has 128 registers and the host 16 or 32, so the order that suits one spills on the other. Between two effects, the
//! vector operations fall into strands that share no result: often the two halves of a thread. As many strands
//! run interleaved as the registers hold, and the rest wait. Loads, broadcasts and scalars come just before their use.
//!
//! The processor looks only so far ahead. So if the registers allow, chains that meet later are interleaved too: each
//! operation comes as late as its latency lets it.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;

use crate::ssa::{Arithmetic, Class, FloatOp, Function, IntOp, Op, QwordOp, Shape, Value};

/// The vector registers that interleaved strands leave for what they share.
const SHARED: u32 = 2;

#[derive(Clone, Copy, Default)]
struct Note {
    /// Whether it is in the current run and has not been placed.
    waiting: bool,
    /// An earlier value of the same strand, or the value itself for the first. `None` outside strands.
    link: Option<Value>,
    uses_left: u32,
    /// For a strand's first value: the registers that the strand holds now, and at most.
    live: u32,
    peak: u32,
    /// For a strand's first value: when it runs.
    turn: Option<u32>,
    /// The cycles from its start to the end of the run, by the longest chain.
    height: u32,
}

pub(super) struct Orderer<'a> {
    function: &'a Function,
    uses: &'a SecondaryMap<Value, u32>,
    notes: SecondaryMap<Value, Note>,
    order: Vec<Value>,
}

impl<'a> Orderer<'a> {
    pub fn new(function: &'a Function, uses: &'a SecondaryMap<Value, u32>) -> Self {
        Orderer { function, uses, notes: SecondaryMap::with_capacity(function.nodes.len()), order: Vec::new() }
    }

    pub fn order(&mut self, values: &[Value]) -> Vec<Value> {
        let function = self.function;
        for run in values.split_inclusive(|&value| function[value].op.has_effect()) {
            self.order_run(run);
        }
        std::mem::take(&mut self.order)
    }

    fn order_run(&mut self, run: &[Value]) {
        let function = self.function;
        let (effect, run) = match run.split_last() {
            Some((&last, rest)) if function[last].op.has_effect() => (Some(last), rest),
            _ => (None, run),
        };
        run.iter().for_each(|&value| self.notes[value].waiting = true);
        let mut stranded: Vec<Value> = run.iter().copied().filter(|&value| self.join_strand(value)).collect();
        stranded.iter().for_each(|&value| self.weigh(value));
        // Turns of equal size leave the most room for what the strands share.
        let total: u32 = stranded.iter().map(|&value| self.notes[value].peak).sum();
        let budget = function.target.registers - SHARED;
        let share = total.div_ceil(total.div_ceil(budget).max(1));
        let (mut turn, mut filled) = (0, 0);
        for &value in &stranded {
            let first = self.strand(value);
            let note = &mut self.notes[first];
            if note.turn.is_none() {
                (turn, filled) = if filled >= share || filled + note.peak > budget {
                    (turn + 1, note.peak)
                } else {
                    (turn, filled + note.peak)
                };
                note.turn = Some(turn);
            }
            self.notes[value].turn = self.notes[first].turn;
        }
        stranded.sort_by_key(|&value| self.notes[value].turn);
        let overlapped = self.by_height(&stranded);
        // Values from before the run need registers too.
        let peak = self.peak(&overlapped);
        if peak <= budget * 2 / 3 || peak <= self.peak(&stranded) {
            stranded = overlapped;
        }
        stranded.iter().chain(run).for_each(|&value| self.place(value));
        self.order.extend(effect);
        for &value in run {
            function[value].operands().chain([value]).for_each(|value| self.notes[value] = Note::default());
        }
    }

    fn strand(&mut self, value: Value) -> Value {
        let mut first = value;
        while let Some(earlier) = self.notes[first].link.filter(|&earlier| earlier != first) {
            self.notes[first].link = self.notes[earlier].link;
            first = earlier;
        }
        first
    }

    /// Puts a value in the strands of its operands, unless it is one that waits for its use.
    fn join_strand(&mut self, value: Value) -> bool {
        let node = &self.function[value];
        let cheap = matches!(node.op, Op::Load(..) | Op::Get(_) | Op::Ramp(_)) || is_spread(node.op);
        let mut first = (node.class == Class::Vector && !cheap).then_some(value);
        self.notes[value].link = first;
        for operand in node.operands() {
            if self.notes[operand].link.is_some() {
                let strand = self.strand(operand);
                let other = first.unwrap_or(value);
                self.notes[strand.max(other)].link = Some(strand.min(other));
                first = Some(strand.min(other));
            }
        }
        first.is_some()
    }

    /// Counts the registers that a strand holds as a value of it is computed.
    fn weigh(&mut self, value: Value) {
        let (function, first) = (self.function, self.strand(value));
        let mut live = self.notes[first].live;
        for operand in function[value].operands().filter(|&operand| !function.is_given(operand)) {
            let note = &mut self.notes[operand];
            if note.link.is_some() && function[operand].class == Class::Vector {
                note.uses_left -= 1;
                live -= u32::from(note.uses_left == 0);
            }
        }
        live += u32::from(function[value].class == Class::Vector);
        self.notes[value].uses_left = self.uses[value];
        let note = &mut self.notes[first];
        (note.live, note.peak) = (live, note.peak.max(live));
    }

    fn by_height(&mut self, values: &[Value]) -> Vec<Value> {
        for &value in values.iter().rev() {
            let node = &self.function[value];
            self.notes[value].height += latency(node.op);
            for operand in node.operands() {
                self.notes[operand].height = self.notes[operand].height.max(self.notes[value].height);
            }
        }
        let mut sorted = values.to_vec();
        sorted.sort_by_key(|&value| (self.notes[value].turn, Reverse(self.notes[value].height)));
        sorted
    }

    /// The most vector registers that these values fill at once, in this order.
    fn peak(&mut self, values: &[Value]) -> u32 {
        let (function, mut live, mut peak) = (self.function, 0, 0);
        for &value in values {
            for operand in function[value].operands().filter(|&operand| function[operand].class == Class::Vector) {
                let note = &mut self.notes[operand];
                if note.turn.is_some() {
                    note.uses_left -= 1;
                    live -= u32::from(note.uses_left == 0);
                }
            }
            self.notes[value].uses_left = self.uses[value];
            live += u32::from(function[value].class == Class::Vector);
            peak = peak.max(live);
        }
        peak
    }

    fn may_fold(&self, value: Value) -> bool {
        let op = self.function[value].op;
        matches!(op, Op::Load(Shape::Row(..), _) | Op::Get(_))
            || (self.function.target.spreads_operands && is_spread(op))
    }

    /// Places a value after whatever it waits for.
    fn place(&mut self, value: Value) {
        let mut stack = smallvec::SmallVec::<[Value; 8]>::from_elem(value, 1);
        while let Some(&value) = stack.last() {
            // What can become a memory operand comes last.
            let waiting = self.function[value].operands().filter(|&operand| self.notes[operand].waiting);
            match waiting.min_by_key(|&operand| self.may_fold(operand)) {
                Some(operand) => stack.push(operand),
                None => self.order.extend(stack.pop().filter(|&value| std::mem::take(&mut self.notes[value].waiting))),
            }
        }
    }
}

fn is_spread(op: Op) -> bool {
    matches!(op, Op::Splat | Op::Load(Shape::Spread, _))
        || matches!(op, Op::Shuffle(picks) if picks.broadcast().is_some())
}

/// Rough cycles, as on recent processors of either kind.
pub(super) fn latency(op: Op) -> u32 {
    match op {
        Op::Float(FloatOp::Div | FloatOp::Sqrt, ..) => 14,
        Op::Gather(_) | Op::GatherRuns(..) => 20,
        Op::Load(Shape::Indexed(..), _) => 5,
        Op::Int(IntOp::Mul | IntOp::MulHigh | IntOp::MulHighSigned) | Op::Qword(QwordOp::Mul | QwordOp::MulLow) => 5,
        Op::Float(..) | Op::Guarded(Arithmetic::Float(..)) | Op::Compare(..) | Op::Shuffle(_) | Op::Permute => 4,
        _ => 2,
    }
}
