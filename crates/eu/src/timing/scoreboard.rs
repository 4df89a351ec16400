//! Times one thread. It issues in order, and waits for every register that an instruction reads or writes.

use std::ops::Range;

use cruller_hw::Gen;
use cruller_hw::isa::{Arf, Descriptor, GRF_BYTES, GRF_COUNT, Inst, Op, Place, Reg, Src};
use cruller_hw::message::Lengths;
use smallvec::SmallVec;

use super::cost::{PAYLOAD_LATENCY, cost};
use super::{Load, Trace, UNITS, Unit};

/// The scoreboard's slots: the general registers, then these.
const ACCUMULATORS: usize = GRF_COUNT as usize;
const ADDRESS: usize = ACCUMULATORS + 2;
const FLAGS: usize = ADDRESS + 1;
const SLOTS: usize = FLAGS + 4;

type Slots = SmallVec<[Range<usize>; 8]>;

#[derive(Clone)]
pub(crate) struct Clock {
    /// When the next instruction can issue.
    pub now: u64,
    written: [u64; SLOTS],
    /// When the sends that read each register have done so.
    read: [u64; SLOTS],
    free: [u64; UNITS.len()],
    busy: [u64; UNITS.len()],
}

impl Clock {
    pub fn new() -> Self {
        Self { now: 0, written: [0; _], read: [0; _], free: [0; _], busy: [0; _] }
    }

    pub fn load(&self) -> Load {
        Load { lifetime: self.now, busy: self.busy }
    }

    /// Gives what that adds to the load.
    pub fn wait_until(&mut self, time: u64) -> Load {
        Load { lifetime: time - std::mem::replace(&mut self.now, time), ..Load::default() }
    }

    /// Accounts for an instruction that has just run, and gives what it adds to the load.
    pub fn tick(&mut self, generation: Gen, inst: &Inst, trace: &Trace) -> Load {
        let before = self.load();
        let (reads, writes) = (reads(inst, trace), writes(inst, trace));
        let each = |slots: &Slots| slots.clone().into_iter().flatten();
        let overwritten = each(&writes).filter(|&slot| !inst.no_dd_check && slot < ACCUMULATORS);
        let ready = each(&reads)
            .map(|slot| self.written[slot])
            .chain(overwritten.map(|slot| self.written[slot].max(self.read[slot])));
        let issued = ready.fold(self.now, u64::max);

        let cost = cost(generation, inst, trace);
        let mut started = issued;
        if let Some(unit) = cost.unit {
            started = issued.max(self.free[unit as usize]);
            self.free[unit as usize] = started + u64::from(cost.busy);
            self.busy[unit as usize] += u64::from(cost.busy);
            if unit == Unit::Math {
                self.busy[Unit::Fpu as usize] += u64::from(cost.busy);
            }
        }
        self.now = if inst.op.is_send() { issued } else { started } + u64::from(cost.issue);
        if inst.op.is_send() {
            each(&reads).for_each(|slot| self.read[slot] = started + u64::from(PAYLOAD_LATENCY));
        }
        let done = started + u64::from(cost.latency);
        for slot in each(&writes) {
            self.written[slot] = match slot {
                ..ACCUMULATORS => done,
                ACCUMULATORS..ADDRESS => done.saturating_sub(4),
                _ => done + 4,
            };
        }
        Load {
            lifetime: self.now - before.lifetime,
            busy: std::array::from_fn(|unit| self.busy[unit] - before.busy[unit]),
        }
    }
}

/// The slots of `bytes` bytes from `place` on. An indirect operand waits only for its address.
fn slots(place: Place, bytes: u32) -> Range<usize> {
    let Place::Direct { reg, offset } = place else { return 0..0 };
    let (first, size, end) = match reg {
        Reg::Grf(grf) => (grf.number() as usize, GRF_BYTES, ACCUMULATORS),
        Reg::Arf(Arf::Acc(number)) => (ACCUMULATORS + usize::from(number), GRF_BYTES, ADDRESS),
        Reg::Arf(Arf::Address) => (ADDRESS, GRF_BYTES, FLAGS),
        Reg::Arf(Arf::Flag(number)) => (FLAGS + 2 * usize::from(number), 2, SLOTS),
        Reg::Arf(_) => return 0..0,
    };
    let offset = u32::from(offset);
    first + (offset / size) as usize..end.min(first + (offset + bytes).div_ceil(size) as usize)
}

fn flag_slots(inst: &Inst) -> Range<usize> {
    let first = FLAGS + inst.flag as usize + usize::from(inst.channel_offset / 16);
    first..SLOTS.min(first + inst.lanes().div_ceil(16) as usize)
}

fn reads(inst: &Inst, trace: &Trace) -> Slots {
    let mut reads = Slots::new();
    let payload = trace.message.map_or(0, |message| message.payload_regs());
    let second = inst.send_info().map_or(0, |info| match info.ex_desc {
        Descriptor::Imm(ex_desc) => Lengths::of(0, ex_desc).second.min(payload),
        Descriptor::Address(_) => 0,
    });
    for (source, registers) in inst.sources().iter().zip([payload - second, second, 0]) {
        let Src::Reg(source) = source else { continue };
        let bytes = if inst.op.is_send() {
            registers * GRF_BYTES
        } else {
            source.lane_offset(inst.lanes() - 1) + source.ty.bytes()
        };
        reads.push(if source.place.is_direct() { slots(source.place, bytes) } else { ADDRESS..FLAGS });
    }
    reads.extend((!inst.dst.place.is_direct()).then_some(ADDRESS..FLAGS));
    reads.extend(inst.predicate.map(|_| flag_slots(inst)));
    reads.extend(matches!(inst.op, Op::Mac | Op::Mach).then_some(ACCUMULATORS..ADDRESS));
    reads
}

fn writes(inst: &Inst, trace: &Trace) -> Slots {
    let bytes = match inst.op.is_send() {
        true => trace.message.map_or(0, |message| message.response_regs() * GRF_BYTES),
        false => inst.dst.lane_offset(inst.lanes() - 1) + inst.dst.ty.bytes(),
    };
    let mut writes = Slots::from_iter([slots(inst.dst.place, bytes)]);
    writes.extend(inst.writes_flag().then(|| flag_slots(inst)));
    writes.extend(inst.acc_write.then_some(ACCUMULATORS..ADDRESS));
    writes
}
