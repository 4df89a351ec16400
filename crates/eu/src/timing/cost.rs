//! What one instruction costs.
//!
//! Arithmetic and branches follow `hw`'s timings. Message latencies are the cache-hit figures of IGC's
//! `LatencyTable.h`, which it gives for later GPUs only. The rates of the shared units are assumptions.

use cruller_hw::Gen;
use cruller_hw::isa::{Arf, GRF_BYTES, GenType, Inst, MathFn, Op, Place, Src};
use cruller_hw::message::{Bti, Message};
use cruller_hw::timing::{Pace, Timing};

use super::{Trace, Unit};

const CACHE_LINE_BYTES: u64 = 64;
/// Local memory has this many banks, a dword wide.
const BANKS: u64 = 16;
const TEXELS_PER_CYCLE: u32 = 4;

const LOCAL_LATENCY: u32 = 28;
const DATA_LATENCY: u32 = 146;
const SAMPLER_LATENCY: u32 = 214;
const BARRIER_LATENCY: u32 = 90;
/// Until a send has read its payload.
pub(super) const PAYLOAD_LATENCY: u32 = 10;

/// All in cycles.
#[derive(Default)]
pub(super) struct Cost {
    /// Until the thread can issue its next instruction.
    pub issue: u32,
    pub unit: Option<Unit>,
    /// For which the unit is taken.
    pub busy: u32,
    /// From its start on the unit until the result can be read. An accumulator is ready 4 sooner, a flag 4 later.
    pub latency: u32,
}

pub(super) fn cost(generation: Gen, inst: &Inst, trace: &Trace) -> Cost {
    let timing = Timing::of(generation);
    match inst.op {
        op if op.is_send() => trace.message.map_or(Cost { issue: 2, ..Cost::default() }, |sent| message(&sent, trace)),
        op if op.is_branch() || op == Op::Ret => Cost { issue: timing.branch, ..Cost::default() },
        Op::Wait => Cost { issue: BARRIER_LATENCY, ..Cost::default() },
        _ if inst.dst.place.as_arf() == Some(Arf::Control) => {
            Cost { issue: timing.mode_change, unit: Some(Unit::Fpu), busy: 4, latency: 0 }
        }
        _ => arithmetic(timing, inst),
    }
}

fn arithmetic(timing: &Timing, inst: &Inst) -> Cost {
    let types = || inst.sources().iter().map(Src::ty);
    let size = types().map(GenType::bytes).max().unwrap_or(0).max(2);
    let registers = (inst.lanes() * size.max(inst.dst.ty.bytes())).div_ceil(GRF_BYTES);
    if let Some(function) = inst.math_fn() {
        let Pace { busy, latency } = match function {
            _ if function.is_int_div() => Pace { busy: 26, latency: 28 },
            MathFn::Pow | MathFn::Fdiv => timing.slow_math,
            _ => timing.math,
        };
        return Cost { issue: 2 * registers, unit: Some(Unit::Math), busy: busy * registers, latency };
    }
    let dword_product = inst.op == Op::Mul && types().all(|ty| matches!(ty, GenType::D | GenType::UD));
    let slow = timing.has_slow_path && (size == 8 || dword_product || inst.op == Op::Lrp) || inst.op == Op::F32to16;
    let float_stages =
        matches!(inst.op, Op::Mov | Op::Cmp | Op::Add | Op::Mul | Op::Mad) && types().any(|ty| ty == GenType::F);
    // Each row with an address of its own is fetched alone.
    let rows = match inst.src[0] {
        Src::Reg(source) if matches!(source.place, Place::IndirectRows { .. }) => {
            inst.lanes() / u32::from(source.region.width)
        }
        _ => 0,
    };
    let busy = (registers * if slow { 4 } else { 2 }).max(2 * rows);
    let latency = match (slow, float_stages) {
        (true, _) => 12,
        (false, true) => timing.float_latency,
        (false, false) => timing.other_latency,
    };
    Cost { issue: busy, unit: Some(Unit::Fpu), busy, latency }
}

/// A unit moves one register a cycle, and serves one cache line, or one dword of each bank, a cycle.
fn message(message: &Message, trace: &Trace) -> Cost {
    let lanes = message.simd().map_or(0, |simd| simd.lanes());
    let is_atomic = matches!(message, Message::Atomic { .. });
    let (unit, latency, steps) = match *message {
        Message::Barrier | Message::EndOfThread => return Cost { issue: 2, ..Cost::default() },
        Message::Sample { .. } => (Unit::Sampler, SAMPLER_LATENCY, lanes / TEXELS_PER_CYCLE),
        Message::Typed { .. } | Message::TypedAtomic { .. } => (Unit::DataPort, DATA_LATENCY, lanes),
        Message::Untyped { space, .. }
        | Message::Scattered { space, .. }
        | Message::Atomic { space, .. }
        | Message::Block { space, .. }
            if space.bti() == Bti::LOCAL =>
        {
            (Unit::Local, LOCAL_LATENCY, deepest_bank(&touched(trace, 4, is_atomic)))
        }
        _ => (Unit::DataPort, DATA_LATENCY, touched(trace, CACHE_LINE_BYTES, is_atomic).len() as u32),
    };
    let busy = steps.max(message.payload_regs()).max(message.response_regs());
    Cost { issue: 2, unit: Some(unit), busy, latency: latency + busy }
}

/// The numbers of the pieces of `size` bytes that a message touches. Lanes can share a piece, except in an atomic.
fn touched(trace: &Trace, size: u64, is_atomic: bool) -> Vec<u64> {
    let mut pieces: Vec<u64> = trace.addresses.iter().map(|address| address / size).collect();
    if !is_atomic {
        pieces.sort_unstable();
        pieces.dedup();
    }
    pieces
}

fn deepest_bank(dwords: &[u64]) -> u32 {
    let mut depths = [0; BANKS as usize];
    dwords.iter().for_each(|dword| depths[(dword % BANKS) as usize] += 1);
    depths.into_iter().max().unwrap_or(0)
}
