//! SIMD32, as two halves of SIMD16.
//!
//! Almost no instruction or message has 32 lanes. So the code is selected for 16, and then each instruction that works
//! on lanes is repeated for the upper half, on variables of its own. The halves share scalars, branches, calls and barriers.

use cranelift_entity::SecondaryMap;
use cruller_hw::isa::Op as Alu;
use cruller_ir::{LoweredKernel, Op, Query};

use crate::mir::{Base, Exec, Function, HALF, Inst, Marker, Opcode, Operand, Var, WIDE};

/// The most registers that a half may fill, beside its arrays. The rest are left for hiding latency.
const MAX_HALF_PRESSURE: u32 = 36;
/// The same for straight code whose time goes to barriers, which no early load can shorten.
const MAX_WAITING_PRESSURE: u32 = 54;
/// What the halves share must be one part in this many of what each does alone.
const LEAST_SHARE: u32 = 4;
/// Longer straight code gains too little to be compiled twice.
const SHORT_CYCLES: u32 = 256;
/// Assumed: the dispatch of a thread, and its payload.
const THREAD_START_CYCLES: u32 = 32;
/// Rough cycles. Source: Mesa's `elk_ir_performance.cpp`.
const BARRIER_CYCLES: u32 = 90;
const CYCLES_PER_REGISTER: u32 = 2;

/// Whether a kernel could tell how many work-items share a thread.
pub fn observes_width(kernel: &LoweredKernel) -> bool {
    let observes = |op| {
        matches!(
            op,
            Op::Shuffle | Op::Ballot | Op::FirstLane | Op::Query(Query::SubGroupLocalId | Query::SubGroupMaxSize)
        )
    };
    kernel.functions.values().flat_map(|func| func.all_insts()).any(|inst| observes(inst.op))
}

/// Whether the halves would share enough: the turns of a loop, barriers, or the scalar work of a short kernel. A thread
/// that waits holds its place, and only wider threads put more work-items in those places. In a loop, each half also
/// works while the other waits for a result.
pub fn is_worthwhile(half: &Function, pressure: u32) -> bool {
    let (mut loops, mut waiting, mut working, mut shared) = (false, 0, 0, 0);
    for inst in &half.code {
        match inst.op {
            Opcode::Marker(marker) => loops |= matches!(marker, Marker::Loop { .. }),
            Opcode::Alu(Alu::Wait) => waiting += BARRIER_CYCLES,
            Opcode::Divide | Opcode::SquareRoot => working += SHORT_CYCLES,
            _ if inst.exec.no_mask => shared += CYCLES_PER_REGISTER,
            _ => working += CYCLES_PER_REGISTER * inst.exec.lanes.div_ceil(8),
        }
    }
    let mostly_waits = LEAST_SHARE * waiting > working;
    let is_short = working <= SHORT_CYCLES && LEAST_SHARE * (shared + THREAD_START_CYCLES) > working;
    if mostly_waits && !loops {
        return pressure <= MAX_WAITING_PRESSURE;
    }
    pressure <= MAX_HALF_PRESSURE && (loops || is_short)
}

/// Adds the upper half. The code must use only whole flag registers.
pub fn add_upper_half(func: &mut Function) {
    let works_on_lanes = |inst: &Inst| inst.as_marker().is_none() && !inst.exec.no_mask && inst.exec.lanes < WIDE;
    let mut twins = SecondaryMap::<Var, Option<Var>>::new();
    for var in func.code.iter().filter(|inst| works_on_lanes(inst) && !inst.dst.spans_halves).flat_map(Inst::writes) {
        twins[var].get_or_insert_with(|| func.vars.push(func.vars[var]));
    }
    let upper = |operand: Operand| match operand.base {
        _ if operand.spans_halves => operand.skip_lanes(HALF),
        Base::Var(var) => Operand { base: Base::Var(twins[var].unwrap_or(var)), ..operand },
        _ => operand,
    };
    let both = |inst: &Inst| {
        // Without the mask, a uniform condition still sets a bit for each lane, and a payload still needs its header.
        let sets_lane_flags = inst.cond.is_some() && inst.writes_flag() && !inst.exec.is_scalar();
        let writes_halves = inst.dst.spans_halves || inst.writes().any(|var| twins[var].is_some());
        let is_repeated = works_on_lanes(inst) || sets_lane_flags || writes_halves;
        let first = if inst.exec.is_scalar() { 0 } else { inst.exec.first + HALF };
        let exec = Exec { first, ..inst.exec };
        let twin = is_repeated.then(|| Inst {
            exec,
            dst: upper(inst.dst),
            temp: upper(inst.temp),
            src: inst.src.map(upper),
            ..*inst
        });
        std::iter::once(*inst).chain(twin)
    };
    func.code = func.code.iter().flat_map(both).collect();
}
