//! A thread's start and end.

use cruller_hw::isa::{Arf, GenType, Op as Alu, rules};
use cruller_hw::message::Message;

use super::code::Code;
use super::message::send_whole;
use crate::mir::{Exec, Inst, Operand};
use crate::prepare::Prepared;

/// The bits of `cr0.0` that keep denormals. Source: Mesa's `elk_eu_defines.h`.
const KEEP_DOUBLE_DENORMALS: u32 = 1 << 6;
const KEEP_HALF_DENORMALS: u32 = 1 << 10;
const KEEP_FLOAT_DENORMALS: u32 = 1 << 7;

const UD: GenType = GenType::UD;

/// What becomes of denormal `float`s. The other types always keep theirs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Denormals {
    Keep,
    Flush,
}

pub fn start_thread(code: &mut Code, functions: &[Prepared], denormals: Denormals) {
    let control = Operand::arf(Arf::Control, UD);
    let change = |op, bits: u32| Inst::new(op, Exec::SCALAR, control, &[control, bits.into()]);
    if !code.model().has_denormal_modes() {
        if functions.iter().any(|function| function.uses_doubles) {
            code.append(change(Alu::Or, KEEP_DOUBLE_DENORMALS));
        }
    } else if functions.iter().any(|function| function.uses_floats) {
        let floats = if denormals == Denormals::Keep { KEEP_FLOAT_DENORMALS } else { 0 };
        code.append(change(Alu::Or, KEEP_DOUBLE_DENORMALS | KEEP_HALF_DENORMALS | floats));
        if denormals == Denormals::Flush {
            // The interface descriptor may have set it.
            code.append(change(Alu::And, !KEEP_FLOAT_DENORMALS));
        }
    }
    if code.model().places_local_memory_in_kernel() && functions.iter().any(|function| function.uses_local_memory) {
        let state = Operand::arf(Arf::State(0), UD).plus(4);
        code.append(Inst::new(Alu::Shr, Exec::SCALAR, state, &[Operand::R0.lane(0), 16.into()]));
    }
}

/// Nothing is live any more, so any of the registers that the message may come from is free.
pub fn end_thread(code: &mut Code) {
    let payload = Operand::at(rules::EOT_PAYLOAD.end().address(), UD);
    code.mov(Exec::REGISTER, payload, Operand::R0);
    send_whole(code, Exec::REGISTER, Message::EndOfThread, payload);
}
