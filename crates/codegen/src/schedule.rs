//! Starts loads early, so that their latencies overlap.
//!
//! A load moves up, with the arithmetic for its address, until it meets the load before it or something that it depends
//! on. Everything else keeps its order, and with it the short lives that the optimiser's order gives.

use cruller_hw::message::{Access, Message, Space};
use smallvec::SmallVec;

use crate::allocate::pressure;
use crate::mir::{Function, Inst, Opcode, Var};

/// The most instructions that a load passes.
const REACH: usize = 40;
/// The most registers that the responses of one run of loads may take.
const BATCH_REGISTERS: u32 = 16;
/// Registers left over for addresses, and for the gaps between variables.
const SLACK_REGISTERS: u32 = 12;

/// The registers that a load fills.
fn response(inst: &Inst) -> Option<u32> {
    let Opcode::Send(message, _) = inst.op else { return None };
    let only_reads = match message {
        Message::Untyped { access, .. } | Message::Scattered { access, .. } | Message::Block { access, .. } => {
            access == Access::Read
        }
        other => matches!(other, Message::Sample { .. }),
    };
    only_reads.then(|| message.response_regs())
}

/// Whether a load from global memory would pass an access to local memory. A fence between them leaves a message.
fn is_global_after_local(earlier: &Inst, load: &Inst) -> bool {
    let is_local = |inst: &Inst| match inst.op {
        Opcode::Send(Message::Untyped { space, .. } | Message::Scattered { space, .. }, _) => {
            Some(space == Space::LOCAL)
        }
        _ => None,
    };
    (is_local(earlier), is_local(load)) == (Some(true), Some(false))
}

/// `available` registers are there for the variables.
pub fn schedule(func: &mut Function, available: u32) {
    if func.code.iter().filter_map(response).nth(1).is_none() {
        return;
    }
    let pressure = pressure(func);
    let mut batch = 0;
    for index in 0..func.code.len() {
        let Some(registers) = response(&func.code[index]) else { continue };
        let start = index.saturating_sub(REACH);
        let spare = available.saturating_sub(SLACK_REGISTERS + pressure[start..=index].iter().max().unwrap_or(&0));
        let has_room = batch + registers <= spare.min(BATCH_REGISTERS);
        batch = registers + if has_room && hoist_last(&mut func.code[start..=index]) { batch } else { 0 };
    }
}

/// Moves the last instruction up to the load before it, if it can get there.
fn hoist_last(code: &mut [Inst]) -> bool {
    let last = code.len() - 1;
    let mut moved = SmallVec::<[usize; 8]>::from_slice(&[last]);
    let mut reads: SmallVec<[Var; 16]> = code[last].reads().collect();
    let mut writes: SmallVec<[Var; 8]> = code[last].writes().collect();
    for index in (0..last).rev() {
        let inst = &code[index];
        let conflicts = inst.writes().any(|var| reads.contains(&var) || writes.contains(&var))
            || inst.reads().any(|var| writes.contains(&var));
        if response(inst).is_some() && !conflicts {
            for (place, &from) in (index + 1..).zip(moved.iter().rev()) {
                code[place..=from].rotate_right(1);
            }
            return true;
        }
        let may_pass = inst.is_arithmetic() || is_global_after_local(inst, &code[last]);
        if !may_pass || (conflicts && (inst.uses_flag() || !inst.is_arithmetic())) {
            return false;
        }
        if conflicts {
            moved.push(index);
            reads.extend(inst.reads());
            writes.extend(inst.writes());
        }
    }
    false
}
