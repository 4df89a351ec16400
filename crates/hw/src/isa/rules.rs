//! What a code generator needs to ask before it builds an instruction. [`validate`](super::validate) enforces the same
//! facts afterwards.

use super::{Arf, GRF_BYTES, GenType, Grf, INST_BYTES, Inst, MathFn, Place};
use crate::{Gen, Model};
use std::ops::RangeInclusive;

pub use super::validate::max_exec_size;

/// Registers that may hold the payload of an end-of-thread `send`.
/// Why: the next thread can start loading into this slot before the message has left.
/// Source: Ivy Bridge PRM, vol. 4 part 3, p. 218, as cited in Mesa's `elk_eu_emit.c`.
pub const EOT_PAYLOAD: RangeInclusive<Grf> = Grf::new(112)..=Grf::new(127);

/// Bytes past a kernel's end that must be mapped, since the hardware fetches ahead.
/// Source: Beignet, commit ed3e7867.
pub const PREFETCH_BYTES: usize = 8 * INST_BYTES;

/// The type of the destination of a `cmp`, null included, whose widest source has type `source`.
/// Source: Beignet, commit acc48fa6.
pub const fn cmp_dst_type(source: GenType) -> GenType {
    match source {
        GenType::HF | GenType::DF | GenType::Q | GenType::UQ => source,
        _ => GenType::F,
    }
}

/// Words in `a0`, and so the most lanes that can each have their own indirect address.
/// Source: `get_lowered_simd_width` in Mesa's `elk_fs.cpp`.
pub const fn address_words(generation: Gen) -> u32 {
    if matches!(generation, Gen::Gen7 | Gen::Gen75) { 8 } else { 16 }
}

/// The registers that an operand with one indirect address may cover. Before Gen8 a second register would be found by
/// the next word of `a0`.
/// Sources: Ivy Bridge PRM, vol. 4 part 3, p. 71; Broxton PRM, vol. 6, p. 29.
pub const fn registers_per_address(generation: Gen) -> u32 {
    if matches!(generation, Gen::Gen7 | Gen::Gen75) { 1 } else { 2 }
}

/// The most lanes that can each have a bit of the execution mask.
pub fn widest_thread(generation: Gen) -> u32 {
    if generation.has_simd32() { 32 } else { 16 }
}

/// Whether a `nop` must stand between two instructions: see [`Gen::needs_gap_after_slow_math`].
pub fn needs_nop_between(generation: Gen, first: &Inst, second: &Inst) -> bool {
    let writes_two_registers = || {
        let start = if let Place::Direct { offset, .. } = second.dst.place { offset.into() } else { 0 };
        !second.dst.place.is_null() && start + second.dst.lane_offset(second.lanes() - 1) >= GRF_BYTES
    };
    let is_slow_math = matches!(first.math_fn(), Some(MathFn::Pow | MathFn::Fdiv));
    generation.needs_gap_after_slow_math() && is_slow_math && !second.op.is_send() && writes_two_registers()
}

/// For `f0` and `f1`, whether a thread must read it before it ends, because a write to it may still be on its way.
pub fn flags_to_read_at_end<'a>(generation: Gen, code: impl Iterator<Item = &'a Inst>) -> [bool; 2] {
    let (mut pending, mut left_behind) = ([false; 2], [false; 2]);
    for inst in code.filter(|_| generation.reads_flags_before_end()) {
        for register in 0..2 {
            let is_flag = |place: Place| place.as_arf() == Some(Arf::Flag(register));
            let is_named = inst.flag.register() == register;
            let is_source = inst.src[0].as_reg().is_some_and(|src| is_flag(src.place));
            let is_read = is_source || (is_named && inst.predicate.is_some());
            let is_written = is_flag(inst.dst.place) || (is_named && inst.writes_flag());
            let index = usize::from(register);
            pending[index] = is_written || (pending[index] && !is_read);
            left_behind[index] |= pending[index] && inst.op.is_branch();
        }
    }
    [0, 1].map(|register| pending[register] || left_behind[register])
}

/// The execution size that `call` and `ret` must have, where it is fixed. They then move the whole thread.
/// Source: `subroutineinstruction` in intel-gpu-tools' `assembler/gram.y`, which cites Intel's specification for Gen7.
pub fn fixed_call_lanes(generation: Gen) -> Option<u32> {
    (generation < Gen::Gen8).then_some(2)
}

/// Whether this is a send that needs `{NoPreempt}`.
pub fn must_not_be_preempted(model: Model, inst: &Inst) -> bool {
    let starts_at_r2 = || inst.src[0].as_reg().and_then(|src| src.place.as_grf()).is_some_and(|grf| grf.number() == 2);
    model.guards_sends_from_r2() && inst.op.is_send() && starts_at_r2()
}
