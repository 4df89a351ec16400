//! Starts loads early, so that their latencies overlap.
//!
//! A load moves up, with the arithmetic for its address, until it meets the load before it or something that it depends
//! on.

use cruller_hw::message::{Access, Message, Space};
use smallvec::SmallVec;

use crate::mir::{Inst, Opcode, Var};

/// The most instructions that a load passes.
const REACH: usize = 160;
/// The most registers that the responses of one run of loads may take.
const BATCH_REGISTERS: u32 = 48;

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

/// `spare` has the free registers at each instruction.
pub fn batch_loads(code: &mut [Inst], spare: &[u32]) {
    let (mut batch, mut batch_start) = (0, 0);
    for index in 0..code.len() {
        let Some(registers) = response(&code[index]) else { continue };
        let start = index.saturating_sub(REACH).max(batch_start);
        let has_room = batch + registers <= spare[start..=index].iter().copied().fold(BATCH_REGISTERS, u32::min);
        if batch == 0 || !has_room || !hoist_last(&mut code[start..=index]) {
            (batch, batch_start) = (0, index);
        }
        batch += registers;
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
