//! What a command does, as data: to run alone, or as one step of a device's batch.

use std::sync::Arc;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::Place;
use super::launch::{Operands, Prepared};
use super::place::{Resolved, Site};
use super::transfer::{copy, repeat};
use crate::device::{Batcher, Device, Failure, Side, Step};
use crate::memory::Storage;

/// May hold the time that the device measured.
pub(super) type Outcome = Result<Option<Duration>, Failure>;
pub(super) type Uses = SmallVec<[Arc<Storage>; 2]>;

/// How long a batch is meant to take at most. Its first command ends with its last, and a GPU that is held for seconds
/// is reset.
pub(crate) const BATCH_TIME: Duration = Duration::from_millis(20);
/// A low guess at what a device copies.
const BYTES_PER_NANOSECOND: u64 = 5;

pub(crate) struct Work {
    /// What has to be on the device. Empty in a context of one device.
    pub(super) uses: Uses,
    pub(super) action: Action,
}

pub(super) enum Action {
    Launch(Prepared),
    Copy {
        to: Place,
        from: Place,
    },
    /// Of one row.
    Fill {
        place: Place,
        pattern: SmallVec<[u8; 16]>,
    },
    /// What the host does itself. It takes the device's index in the context.
    Other(Box<dyn FnOnce(usize) -> Result<(), Failure> + Send>),
}

impl Work {
    /// `index` is the device's in the context.
    pub fn run(self, device: &dyn Device, index: usize) -> Outcome {
        let _leases = self.uses.iter().map(|storage| storage.lease(index)).collect::<Result<Vec<_>, _>>()?;
        let done = match self.action {
            Action::Launch(launch) if device.batcher().is_none() => return launch.run(index),
            Action::Launch(launch) => {
                let start = Instant::now();
                return launch.run(index).inspect(|_| launch.set_pace(start.elapsed()));
            }
            Action::Copy { to, from } => copy(to.resolve_target(index)?, from.resolve(index)?, to.extent),
            Action::Fill { place, pattern } => match place.resolve_target(index)? {
                Resolved::Buffer(buffer, layout) => buffer.fill(layout.span(place.extent), &pattern),
                resolved => repeat(resolved, place.extent, &pattern),
            },
            Action::Other(action) => action(index),
        };
        done.map(|()| None)
    }

    /// About how long it takes, if it can be a step of a batch.
    pub fn cost(&self, batcher: &dyn Batcher) -> Option<Duration> {
        let target = match &self.action {
            _ if !self.uses.is_empty() => return None,
            Action::Launch(launch) => return launch.cost(),
            Action::Copy { to, from } => match (&to.site, &from.site) {
                (Site::Linear(..), Site::Linear(..) | Site::Host(..)) | (Site::Host(..), Site::Linear(..)) => to,
                _ => return None,
            },
            Action::Fill { place: place @ Place { site: Site::Linear(..), .. }, .. } => place,
            _ => return None,
        };
        batcher.takes_transfers().then(|| Duration::from_nanos(target.bytes_covered() as u64 / BYTES_PER_NANOSECOND))
    }

    /// Runs works that all have a [cost](Work::cost). If one cannot get its memory, none runs and this gives `None`.
    pub fn run_batch(works: &[Work], batcher: &dyn Batcher, index: usize) -> Option<Result<(), Failure>> {
        let launches = || {
            works.iter().filter_map(|work| if let Action::Launch(launch) = &work.action { Some(launch) } else { None })
        };
        let reachable: Vec<_> = launches().map(Prepared::reachable).collect();
        let operands = launches().zip(&reachable).map(|(launch, reachable)| launch.operands(index, reachable));
        let operands = operands.collect::<Result<Vec<_>, _>>().ok()?;
        let mut unused = operands.iter();
        let steps = works.iter().map(|work| work.step(index, &mut unused)).collect::<Option<Vec<_>>>()?;

        let start = Instant::now();
        let outcome = batcher.run(&steps);
        // No launch took longer than the batch. If that overran, any of them may be to blame.
        let time = start.elapsed();
        let learn = if time > 2 * BATCH_TIME { Prepared::set_pace } else { Prepared::limit_pace };
        launches().for_each(|launch| learn(launch, time));
        Some(outcome)
    }

    fn step<'a, 'b: 'a>(
        &'a self,
        index: usize,
        operands: &mut impl Iterator<Item = &'a Operands<'b>>,
    ) -> Option<Step<'a>> {
        let side = |resolved| match resolved {
            Ok(Resolved::Host(memory, layout)) => Some(Side::Host(memory, layout)),
            Ok(Resolved::Buffer(buffer, layout)) => Some(Side::Buffer(buffer, layout)),
            _ => None,
        };
        Some(match &self.action {
            Action::Launch(launch) => Step::Launch(launch.code(), launch.with(operands.next()?)),
            Action::Copy { to, from } => {
                Step::Copy { to: side(to.resolve_target(index))?, from: side(from.resolve(index))?, extent: to.extent }
            }
            Action::Fill { place, pattern } => {
                let Side::Buffer(buffer, layout) = side(place.resolve_target(index))? else { return None };
                Step::Fill { buffer, range: layout.span(place.extent), pattern }
            }
            Action::Other(_) => return None,
        })
    }
}
