//! The places at which a batch could give way to another context.

use std::sync::atomic::Ordering::Relaxed;

use cruller_eu::fault::Fault;
use cruller_eu::quirks::Defect;
use cruller_hw::cmd::Walker;
use cruller_hw::mmio::{Preemption, Register};

use super::Streamer;

impl Streamer<'_> {
    pub(super) fn give_way(&self) {
        if let Some(chances) = &self.context.chances_to_preempt {
            chances.fetch_add(1, Relaxed);
        }
    }

    pub(super) fn yields_between_groups(&self) -> bool {
        self.register(Register::PREEMPTION) == Preemption::BetweenGroups.value()
    }

    /// Runs a walker as if another context always wanted the GPU. A pre-empted walker starts no more groups until those
    /// that it did start are done, and that may be just one: so a group that waits for a later one hangs here.
    pub(super) fn walk_in_turns(&mut self, walker: Walker) -> Result<(), Fault> {
        let repeats = self.gpu.config.quirks.has(Defect::Preemption);
        let is_contended = self.context.chances_to_preempt.is_some() || repeats;
        if !is_contended || !self.yields_between_groups() || walker.indirect_dimensions {
            return self.walk(walker);
        }
        let resident = (self.gpu.config.part.threads() / walker.threads_x).max(1);
        let mut turn = 1;
        for (y, z) in (walker.start_z..walker.end_z).flat_map(|z| (walker.start_y..walker.end_y).map(move |y| (y, z))) {
            let row = Walker { start_y: y, end_y: y + 1, start_z: z, end_z: z + 1, ..walker };
            let mut start_x = walker.start_x;
            while start_x < walker.end_x {
                let end_x = start_x.saturating_add(turn).min(walker.end_x);
                self.walk(Walker { start_x, end_x, ..row })?;
                self.give_way();
                if !repeats || turn == resident {
                    start_x = end_x;
                }
                turn = resident;
            }
        }
        Ok(())
    }
}
