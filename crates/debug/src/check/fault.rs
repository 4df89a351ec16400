//! Faults as the checker finds them.

use std::mem::{Discriminant, discriminant};
use std::time::Duration;

use cruller_ir::{Undefined, Use};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::stamp::{Actor, Domain};
use super::taints::Source;

/// Offsets count from the first byte of the object.
#[derive(Clone, Copy)]
pub(super) enum Problem {
    Outside {
        offset: i64,
    },
    Nowhere {
        address: u64,
    },
    Subscript {
        index: i64,
    },
    Texel {
        at: [i64; 3],
    },
    /// The function is for integers and the image has floats, or the other way round.
    WrongColour,
    /// What the sampler and the read do not agree on.
    WrongSampler(&'static str),
    UnsetImage,
    Misaligned {
        offset: i64,
    },
    ReadOnly {
        offset: i64,
    },
    WriteOnly {
        offset: i64,
    },
    Unset(Use),
    UnsetAtomic,
    CopiesDiffer,
    PartialCopy {
        arrived: usize,
        items: usize,
    },
    CopyNotAwaited,
    UnsetResult {
        offset: i64,
    },
    /// It counts only once the host reads it.
    UnsetCopy {
        offset: i64,
    },
    Undefined(Undefined),
    Timeout(Duration),
    Race {
        offset: i64,
        /// The memory, if a barrier that does not name it lies between the two.
        unfenced: Option<Domain>,
    },
    Barrier {
        arrived: usize,
        items: usize,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Fault {
    pub problem: Problem,
    pub object: Option<usize>,
    pub actor: Actor,
    pub other: Option<Actor>,
    pub origin: Option<Origin>,
}

/// Where an uninitialised value began: at a declaration, or at a read of memory that nothing had written.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub site: u32,
    /// A variable that stays in registers has none.
    pub source: Option<Source>,
}

pub(super) type Key = (Discriminant<Problem>, Option<usize>, u32, Option<u32>);

impl Fault {
    pub fn new(problem: Problem, object: Option<usize>, actor: Actor) -> Fault {
        Fault { problem, object, actor, other: None, origin: None }
    }

    pub fn key(&self) -> Key {
        let second = self.other.map(|other| other.site).or(self.origin.map(|origin| origin.site));
        (discriminant(&self.problem), self.object, self.actor.site, second)
    }

    /// Of the faults at a site, the least is shown.
    fn rank(&self) -> (u32, u16) {
        (self.actor.stamp.group, self.actor.stamp.item)
    }
}

/// A launch's faults so far, one for each [`Key`].
#[derive(Default)]
pub(super) struct Faults(Mutex<FxHashMap<Key, Fault>>);

impl Faults {
    pub fn has(&self, fault: &Fault) -> bool {
        self.0.lock().contains_key(&fault.key())
    }

    pub fn report(&self, fault: Fault) {
        let mut faults = self.0.lock();
        let known = faults.entry(fault.key()).or_insert(fault);
        if fault.rank() < known.rank() {
            *known = fault;
        }
    }

    /// In an order that does not depend on the host's threads.
    pub fn sorted(&self) -> Vec<Fault> {
        let mut faults: Vec<Fault> = self.0.lock().values().copied().collect();
        faults.sort_by_key(|fault| (fault.rank(), fault.actor.site, fault.other.map(|other| other.site)));
        faults
    }
}
