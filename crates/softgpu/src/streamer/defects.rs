//! The injected [`Defect`]s that concern a walker as a whole.

use std::time::Duration;

use cruller_eu::fault::FaultKind;
use cruller_eu::quirks::Defect;
use cruller_eu::thread::REG_BYTES;
use cruller_hw::cmd::Walker;
use cruller_hw::state::InterfaceDescriptor;

use super::Streamer;

/// The registers of the CURBE that still arrive under [`Defect::Payload`].
const SHORT_CURBE: usize = 32;
const ROUND_TO_ZERO: u8 = 3;

impl Streamer<'_> {
    pub(super) fn spoil(&mut self, walker: &mut Walker, descriptor: &mut InterfaceDescriptor) -> Result<(), FaultKind> {
        let config = &self.gpu.config;
        match config.quirks.defect {
            Some(Defect::WalkerStart) => {
                walker.end_x -= std::mem::take(&mut walker.start_x).min(walker.end_x);
                walker.end_y -= std::mem::take(&mut walker.start_y).min(walker.end_y);
                walker.end_z -= std::mem::take(&mut walker.start_z).min(walker.end_z);
            }
            Some(Defect::Payload) => {
                self.context.curbe.iter_mut().skip(SHORT_CURBE * REG_BYTES).for_each(|byte| *byte = 0)
            }
            Some(Defect::LargestGroup)
                if descriptor.barrier && 2 * descriptor.threads > config.part.max_group_threads() =>
            {
                loop {
                    self.cancel.check()?;
                    std::thread::sleep(Duration::from_millis(1));
                }
            }
            Some(Defect::Rounding) => descriptor.rounding = ROUND_TO_ZERO,
            Some(Defect::Chain) if std::mem::replace(&mut self.has_walked, true) => walker.end_x = walker.start_x,
            _ => {}
        }
        Ok(())
    }
}
