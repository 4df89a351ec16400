//! Commands overlap on hardware but not here, so a missing stall would go unseen. The strict engine checks for them.
//!
//! Source: the workarounds, with the manuals' text, in Mesa's `crocus_state.c`.

use cruller_hw::Gen;
use cruller_hw::cmd::{Command, PipeControl, PipeFlags, Pipeline};
use cruller_hw::mmio::Register;

/// What may still be under way. The kernel drains the pipeline between batches.
#[derive(Default)]
pub(super) struct Order {
    /// A walker has come since the last stall.
    running: bool,
    /// A walker has come since the last `MEDIA_STATE_FLUSH` or stall.
    needs_state: bool,
    controls_without_stall: u32,
}

impl Order {
    pub fn check(&mut self, generation: Gen, pipeline: Pipeline, command: &Command) -> Result<(), &'static str> {
        let l3 = Register::local_memory_switch(generation);
        match command {
            Command::Walker(_) => (self.running, self.needs_state) = (true, true),
            Command::MediaStateFlush(_) => self.needs_state = false,
            // Mesa's 3D blits do not keep every rule below.
            Command::PipeControl(_) if pipeline != Pipeline::Gpgpu && !self.running => {}
            Command::PipeControl(control) => return self.pipe_control(generation, control),
            Command::CurbeLoad(_) | Command::InterfaceDescriptorLoad(_) if self.needs_state => {
                return Err("MEDIA_STATE_FLUSH must come between a walker and the next descriptor or CURBE");
            }
            Command::VfeState(_) if self.running => return Err("a stall must come before MEDIA_VFE_STATE"),
            Command::PipelineSelect(select) if self.running && select.pipeline != pipeline => {
                return Err("a stall must come before a change of pipeline");
            }
            Command::LoadRegisterImm(writes) if self.running && writes.iter().any(|write| write.register == l3) => {
                return Err("a stall must come before the L3 is divided anew");
            }
            _ => {}
        }
        Ok(())
    }

    fn pipe_control(&mut self, generation: Gen, control: &PipeControl) -> Result<(), &'static str> {
        use PipeFlags as F;
        let invalidates = control.flags.any(F::INVALIDATE_TEXTURE | F::INVALIDATE_CONSTANT);
        if control.is_lone_stall(generation) {
            return Err("a PIPE_CONTROL that stalls must also flush, write, or stall at the scoreboard");
        }
        if generation.races_flush_with_invalidate() && self.running && invalidates && control.flags.any(F::FLUSH_DATA) {
            return Err("a PIPE_CONTROL that both flushes and invalidates races with the walker before it");
        }
        if control.flags.any(F::STALL) {
            *self = Self::default();
        } else if !control.flags.any(F::INVALIDATE_STATE | F::INVALIDATE_INSTRUCTION) && !invalidates {
            self.controls_without_stall += 1;
        }
        if generation.needs_every_fourth_stall() && self.controls_without_stall == 4 {
            return Err("every fourth PIPE_CONTROL must stall on Gen7");
        }
        Ok(())
    }
}
