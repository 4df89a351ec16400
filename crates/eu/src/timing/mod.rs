//! A model of how many cycles a launch would take on hardware. It has not been compared with silicon.
//!
//! Each thread is timed as if it had the GPU to itself, by a scoreboard ([`Clock`]), which also adds up its demand on
//! the units that threads share. [`Load::verdict`] then lets the resident threads queue for those units.

mod cost;
mod scoreboard;
mod shares;

use std::ops::AddAssign;

use cruller_hw::message::Message;
pub(crate) use scoreboard::Clock;
pub use shares::Tally;

use crate::dispatch::Dispatch;

/// What a send did, beyond what its bytes say.
#[derive(Default)]
pub struct Trace {
    pub message: Option<Message>,
    /// Where each access of the data port began.
    pub addresses: Vec<u64>,
    /// Moved to or from memory.
    pub bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    /// An execution unit's two arithmetic pipes.
    Fpu,
    /// The one of them that also does extended math.
    Math,
    /// This and those below serve a whole subslice.
    DataPort,
    Local,
    Sampler,
}

const UNITS: [Unit; 5] = [Unit::Fpu, Unit::Math, Unit::DataPort, Unit::Local, Unit::Sampler];

/// Sums over threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    /// Cycles from a thread's start to its end, if it never has to queue.
    lifetime: u64,
    busy: [u64; UNITS.len()],
}

impl AddAssign for Load {
    fn add_assign(&mut self, other: Load) {
        self.lifetime += other.lifetime;
        self.busy.iter_mut().zip(other.busy).for_each(|(busy, more)| *busy += more);
    }
}

pub struct Verdict {
    /// The modelled duration of the launch: that of its busiest subslice.
    pub cycles: u64,
    /// An average thread's cycles if it never has to queue, and those that it queues for each unit.
    alone: f64,
    waits: [f64; UNITS.len()],
    utilisation: [f64; UNITS.len()],
}

pub(crate) fn scale(count: u64, factor: f64) -> u64 {
    (count as f64 * factor).round() as u64
}

impl Load {
    pub(crate) fn scaled(self, factor: f64) -> Load {
        Load { lifetime: scale(self.lifetime, factor), busy: self.busy.map(|busy| scale(busy, factor)) }
    }

    pub fn verdict(&self, dispatch: &Dispatch) -> Verdict {
        let (part, group) = (dispatch.part, u64::from(dispatch.threads()));
        let (eus, slots) = (u64::from(part.eus_per_subslice), u64::from(part.eus_per_subslice * part.threads_per_eu));
        let threads = dispatch.groups().div_ceil(part.subslices().into()) * group;
        let room = match (dispatch.local_bytes(), dispatch.descriptor.barrier) {
            (0, false) => slots,
            (0, true) => (slots / group).max(1) * group,
            (bytes, _) => (slots / group).clamp(1, (part.model.local_memory_bytes() / bytes).into()) * group,
        };
        let resident = room.min(threads);
        let per_thread = |total: u64| total as f64 / (dispatch.groups() * group) as f64;
        let queues = UNITS.map(|unit| match (unit, per_thread(self.busy[unit as usize])) {
            (Unit::Fpu, busy) => Queue { demand: busy / 2.0, users: resident.div_ceil(eus) as f64 },
            (Unit::Math, demand) => Queue { demand, users: resident.div_ceil(eus) as f64 },
            (_, demand) => Queue { demand, users: resident as f64 },
        });
        let alone = per_thread(self.lifetime);
        let (lifetime, waits) = crowded_lifetime(alone, &queues);
        Verdict {
            cycles: (lifetime * threads as f64 / resident as f64).round() as u64,
            utilisation: queues.map(|queue| queue.demand * queue.users / lifetime),
            alone,
            waits,
        }
    }
}

/// A unit, the cycles that one thread needs of it, and how many threads share it.
#[derive(Clone, Copy)]
struct Queue {
    demand: f64,
    users: f64,
}

/// Schweitzer's approximate mean-value analysis: at each unit, a thread waits for the share of the others that is there.
/// Gives a thread's lifetime, and its wait at each unit.
fn crowded_lifetime<const N: usize>(alone: f64, queues: &[Queue; N]) -> (f64, [f64; N]) {
    const ITERATIONS: usize = 500;
    let (mut lifetime, mut waits) = (alone, [0.0; N]);
    for _ in 0..ITERATIONS {
        for (wait, queue) in waits.iter_mut().zip(queues) {
            *wait = queue.demand * (queue.users - 1.0) * ((queue.demand + *wait) / lifetime).min(1.0);
        }
        lifetime = alone + waits.iter().sum::<f64>();
    }
    (queues.iter().map(|queue| queue.demand * queue.users).fold(lifetime, f64::max), waits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_hide_latency_until_a_unit_is_full() {
        let lifetime = |users| crowded_lifetime(1000.0, &[Queue { demand: 10.0, users }]).0;
        assert_eq!(lifetime(1.0), 1000.0);
        assert!((1000.0..1010.0).contains(&lifetime(10.0)));
        assert!((10_000.0..10_100.0).contains(&lifetime(1000.0)));
    }
}
