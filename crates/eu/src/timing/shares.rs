//! Shares a launch's modelled cycles among its instructions.

use std::ops::AddAssign;

use super::{Load, UNITS, Unit, Verdict, scale};
use crate::dispatch::Dispatch;
use crate::observe::{InstructionTiming, Timing};

/// What one instruction did, in all the threads of a launch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub runs: u64,
    pub lanes: u64,
    pub bytes: u64,
    pub load: Load,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.runs += other.runs;
        self.lanes += other.lanes;
        self.bytes += other.bytes;
        self.load += other.load;
    }
}

impl Tally {
    pub(crate) fn scaled(self, factor: f64) -> Tally {
        let [runs, lanes, bytes] = [self.runs, self.lanes, self.bytes].map(|count| scale(count, factor));
        Tally { runs, lanes, bytes, load: self.load.scaled(factor) }
    }
}

impl Unit {
    fn name(self) -> &'static str {
        match self {
            Unit::Fpu => "arithmetic",
            Unit::Math => "extended math",
            Unit::DataPort => "global memory",
            Unit::Local => "local memory",
            Unit::Sampler => "sampler",
        }
    }
}

impl Timing {
    /// `tallies` has an entry for each instruction of the program, and their loads add up to `total`.
    pub fn new(dispatch: &Dispatch, total: &Load, tallies: &[Tally], followed_groups: u64) -> Timing {
        let Verdict { cycles, alone, waits, utilisation } = total.verdict(dispatch);
        let scale = cycles as f64 / (alone + waits.iter().sum::<f64>());
        let part = |own: u64, all: u64| own as f64 / all.max(1) as f64;
        let share = |load: &Load| {
            let queueing = (0..UNITS.len()).map(|unit| waits[unit] * part(load.busy[unit], total.busy[unit]));
            scale * (alone * part(load.lifetime, total.lifetime) + queueing.sum::<f64>())
        };
        let ran = dispatch.program.code.iter().zip(tallies).filter(|(_, tally)| tally.runs > 0);
        let instructions = ran.map(|(instruction, &Tally { runs, lanes, bytes, load })| InstructionTiming {
            offset: instruction.offset,
            message: instruction.message,
            cycles: share(&load),
            runs,
            lanes,
            bytes,
        });
        Timing {
            cycles,
            groups: dispatch.groups(),
            followed_groups,
            threads: dispatch.groups() * u64::from(dispatch.threads()),
            utilisation: UNITS.iter().map(|unit| unit.name()).zip(utilisation).collect(),
            instructions: instructions.collect(),
        }
    }
}
