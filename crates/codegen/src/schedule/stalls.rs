//! While an instruction would wait for an operand, issues later ones that need not.

use cranelift_entity::EntityRef;
use cruller_hw::isa::{Flag, GRF_BYTES};
use cruller_hw::message::Message;
use smallvec::SmallVec;

use crate::mir::{Base, Function, Inst, Opcode};

/// How many instructions are looked at.
const WINDOW: usize = 16;
/// The most registers that the results of early instructions may take.
const EARLY_REGISTERS: u32 = 6;
/// Rough cycles until a result can be read. Source: Mesa's `elk_ir_performance.cpp`.
const ARITHMETIC_LATENCY: u32 = 8;
const MATH_LATENCY: u32 = 16;
const MESSAGE_LATENCY: u32 = 64;

/// What instructions are ordered by: the flags, then memory, then the variables.
type Resource = usize;
const MEMORY: Resource = Flag::ALL.len();
const FIRST_VAR: Resource = MEMORY + 1;

struct Waiting {
    inst: Inst,
    reads: SmallVec<[Resource; 4]>,
    writes: SmallVec<[Resource; 4]>,
    /// Bytes of the results that have been issued ahead of it.
    overtaken_by: u32,
}

impl Waiting {
    /// Gives `None` for an instruction that nothing may pass.
    fn new(inst: &Inst) -> Option<Waiting> {
        let is_access = matches!(
            inst.op,
            Opcode::Send(
                Message::Untyped { .. } | Message::Scattered { .. } | Message::Block { .. } | Message::Sample { .. },
                _
            )
        );
        if !(is_access || inst.is_arithmetic()) || matches!(inst.src[0].base, Base::Arf(_)) {
            return None;
        }
        let flag = inst.flag as Resource;
        let reads = inst.reads().map(|var| FIRST_VAR + var.index()).chain(inst.predicate.map(|_| flag));
        let others = inst.writes_flag().then_some(flag).into_iter().chain(is_access.then_some(MEMORY));
        let writes = inst.writes().map(|var| FIRST_VAR + var.index()).chain(others);
        Some(Waiting { inst: *inst, reads: reads.collect(), writes: writes.collect(), overtaken_by: 0 })
    }

    fn result_bytes(&self) -> u32 {
        if self.inst.dst.is_null() { 0 } else { self.inst.written_bytes() }
    }
}

#[derive(Clone, Copy, Default)]
struct State {
    ready: u32,
    /// The last choices in which an earlier instruction of the window read it, and wrote it.
    read_in: u32,
    written_in: u32,
}

struct Issuer {
    window: Vec<Waiting>,
    states: Vec<State>,
    choice: u32,
    clock: u32,
}

impl Issuer {
    /// The first instruction that can start now, or else the one that can start soonest.
    fn choose(&mut self, spare_bytes: u32) -> (u32, usize) {
        self.choice += 1;
        let room = spare_bytes.saturating_sub(self.window[0].overtaken_by);
        let mut best = (u32::MAX, 0);
        for (index, waiting) in self.window.iter().enumerate() {
            let state = |&resource: &Resource| self.states[resource];
            let is_free = waiting.reads.iter().map(state).all(|state| state.written_in != self.choice)
                && waiting.writes.iter().map(state).all(|state| state.written_in.max(state.read_in) != self.choice);
            if index == 0 || (is_free && waiting.result_bytes() <= room) {
                best = best.min((waiting.reads.iter().map(|read| state(read).ready).fold(self.clock, u32::max), index));
                if best.0 == self.clock {
                    break;
                }
            }
            waiting.reads.iter().for_each(|&read| self.states[read].read_in = self.choice);
            waiting.writes.iter().for_each(|&written| self.states[written].written_in = self.choice);
        }
        best
    }

    fn issue(&mut self, spare_registers: u32) -> Inst {
        let (start, index) = self.choose(spare_registers.min(EARLY_REGISTERS) * GRF_BYTES);
        let issued = self.window.remove(index);
        self.window[..index].iter_mut().for_each(|passed| passed.overtaken_by += issued.result_bytes());
        let (registers, latency) = match issued.inst.op {
            Opcode::Send(..) => (1, MESSAGE_LATENCY),
            Opcode::Alu(_) => (issued.inst.exec.lanes.div_ceil(8), ARITHMETIC_LATENCY),
            _ => (issued.inst.exec.lanes.div_ceil(8), MATH_LATENCY),
        };
        issued.writes.iter().for_each(|&written| self.states[written].ready = start + latency);
        self.clock = start + 2 * registers;
        issued.inst
    }
}

/// `spare` has the free registers at each instruction.
pub fn fill_stalls(func: &mut Function, spare: &[u32]) {
    let states = vec![State::default(); FIRST_VAR + func.vars.len()];
    let mut issuer = Issuer { window: Vec::with_capacity(WINDOW), states, choice: 0, clock: 0 };
    // The window holds the instructions from `next` up to `index`.
    let mut next = 0;
    for index in 0..=func.code.len() {
        let waiting = func.code.get(index).and_then(Waiting::new);
        while issuer.window.len() > if waiting.is_some() { WINDOW - 1 } else { 0 } {
            func.code[next] = issuer.issue(spare[next].min(spare[index - 1]));
            next += 1;
        }
        match waiting {
            Some(waiting) => issuer.window.push(waiting),
            None => next += 1,
        }
    }
}
