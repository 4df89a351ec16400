//! Follows a batch, and finds the commands that would meet an erratum.
//!
//! Commands overlap on hardware but not in the software GPU, where a missing stall would otherwise go unseen.

use super::table::*;
use super::{Erratum, Remedy, Scrutiny};
use crate::Part;
use crate::cmd::{Command, LoadRegisterImm, PipeControl, PipeFlags as F, Pipeline, PostSync, Walker};
use crate::mmio::{GPGPU_BARRIERS, L3_HANG_ON_ERROR, Preemption, Register};

/// The command just before, as far as some rule cares.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Previous {
    #[default]
    Other,
    GpgpuSelect,
    CurbeLoad,
    Walker,
    FlushAfterWalker,
    Control(F),
}

/// What may still be under way in one batch. The kernel drains the pipeline between batches.
#[derive(Default)]
pub struct Watch {
    scrutiny: Scrutiny,
    previous: Previous,
    /// A walker has come since the last stall.
    running: bool,
    /// A walker has come since the last `MEDIA_STATE_FLUSH` or stall.
    needs_state: bool,
    controls_without_stall: u32,
    cleared_color_calc: bool,
    lacks_barrier_mode: bool,
}

/// Errata, each with whether a command would meet it on a part that has it.
type Findings<'a> = &'a [(&'static Erratum, bool)];
type Verdict = Result<(), &'static Erratum>;

const FLUSHES: F = F::FLUSH_DATA.union(F::FLUSH_RENDER_TARGET).union(F::FLUSH_DEPTH);
const INVALIDATES_DATA: F = F::INVALIDATE_TEXTURE.union(F::INVALIDATE_CONSTANT);
const INVALIDATES: F = INVALIDATES_DATA.union(F::INVALIDATE_STATE).union(F::INVALIDATE_INSTRUCTION);

impl Watch {
    pub fn new(scrutiny: Scrutiny) -> Watch {
        Watch { scrutiny, ..Watch::default() }
    }

    /// Takes the batch's next command, which finds `pipeline` selected.
    pub fn check(&mut self, part: &Part, pipeline: Pipeline, command: &Command) -> Verdict {
        // Mesa's 3D blits do not keep every rule.
        if pipeline == Pipeline::Gpgpu || self.running || matches!(command, Command::PipelineSelect(_)) {
            self.check_successor(part, command)?;
            self.check_command(part, pipeline, command)?;
        }
        self.note(command);
        if pipeline != Pipeline::Gpgpu {
            self.controls_without_stall = 0;
        }
        self.judge(part, &[(&FOURTH_STALL, self.controls_without_stall == 4)])
    }

    fn judge(&self, part: &Part, findings: Findings) -> Verdict {
        let is_held = |erratum: &Erratum| matches!(erratum.remedy, Remedy::Batch(least) if self.scrutiny >= least);
        let met = findings.iter().find(|&&(erratum, is_met)| is_met && is_held(erratum) && erratum.affects(part));
        met.map_or(Ok(()), |&(erratum, _)| Err(erratum))
    }

    /// The rules on what must come just after a command.
    fn check_successor(&self, part: &Part, command: &Command) -> Verdict {
        let flushes_state = matches!(command, Command::MediaStateFlush(flush) if !flush.watermark);
        let stalls = matches!(command, Command::PipeControl(control) if control.flags.intersects(F::STALL));
        let finding = match self.previous {
            Previous::GpgpuSelect => (&DISPATCHER_AFTER_SELECT, !matches!(command, Command::VfeState(_))),
            Previous::CurbeLoad => (&STALL_AFTER_CURBE, !stalls),
            Previous::Walker => (&STATE_FLUSH_AFTER_WALKER, !flushes_state),
            Previous::FlushAfterWalker => (&SECOND_STATE_FLUSH, !flushes_state),
            Previous::Control(_) | Previous::Other => return Ok(()),
        };
        self.judge(part, &[finding])
    }

    fn check_command(&self, part: &Part, pipeline: Pipeline, command: &Command) -> Verdict {
        let judge = |findings: Findings| self.judge(part, findings);
        match command {
            Command::PipeControl(control) => self.check_control(part, control),
            Command::LoadRegisterImm(writes) => writes.iter().try_for_each(|write| self.check_write(part, write)),
            Command::Walker(walker) => self.check_walker(part, walker),
            Command::CurbeLoad(_) | Command::InterfaceDescriptorLoad(_) => {
                judge(&[(&STATE_FLUSH_BEFORE_LOAD, self.needs_state)])
            }
            Command::VfeState(vfe) => judge(&[
                (&STALL_BEFORE_DISPATCHER, self.running),
                (&CURBE_SIZE, vfe.curbe_registers > part.max_curbe_registers()),
            ]),
            Command::PipelineSelect(select) => judge(&[
                (&STALL_BEFORE_SELECT, self.running && select.pipeline != pipeline),
                (&COLOR_CALC_BEFORE_SELECT, select.pipeline == Pipeline::Gpgpu && !self.cleared_color_calc),
            ]),
            Command::StateBaseAddress(bases) => judge(&[
                (&FLUSH_BEFORE_BASES, !(self.follows(F::STALL) && self.follows(F::FLUSH_RENDER_TARGET))),
                (&GENERAL_SIZE, bases.set_general_limit && bases.general_limit == 0),
                (&BINDLESS_SIZE, !bases.set_bindless_surface),
            ]),
            _ => Ok(()),
        }
    }

    fn check_control(&self, part: &Part, control: &PipeControl) -> Verdict {
        let has = |flags| control.flags.intersects(flags);
        let writes = control.post_sync != PostSync::None;
        self.judge(
            part,
            &[
                (&STALL_COMPANION, control.is_lone_stall(part.generation())),
                (&FLUSH_WITH_INVALIDATE, self.running && has(INVALIDATES_DATA) && has(F::FLUSH_DATA)),
                (&STALLING_FLUSH, (writes || has(FLUSHES)) && !has(F::STALL)),
                (&SCOREBOARD_BEFORE_INVALIDATE, has(F::INVALIDATE_STATE) && !self.follows(F::STALL_AT_SCOREBOARD)),
                (&STALL_BEFORE_WRITE, writes && !(has(F::STALL) && self.follows(F::STALL))),
            ],
        )
    }

    fn check_write(&self, part: &Part, LoadRegisterImm { register, value }: LoadRegisterImm) -> Verdict {
        self.judge(
            part,
            &[
                (&STALL_BEFORE_L3, self.running && register == Register::local_memory_switch(part.generation())),
                (&L3_ERROR_HANG, register == Register::L3_CONTROL && value & L3_HANG_ON_ERROR == 0),
                (&MID_THREAD_PREEMPTION, register == Register::PREEMPTION && value == Preemption::MidThread.value()),
            ],
        )
    }

    fn check_walker(&self, part: &Part, walker: &Walker) -> Verdict {
        let &Walker { start_x, start_y, start_z, end_x, end_y, end_z, .. } = walker;
        let [columns, rows, planes] =
            [start_x..end_x, start_y..end_y, start_z..end_z].map(|ids| ids.end.saturating_sub(ids.start));
        self.judge(
            part,
            &[
                (&BARRIER_MODE, self.lacks_barrier_mode),
                (&EMPTY_WALKER, !walker.indirect_dimensions && [columns, rows, planes].contains(&0)),
                (&WALKER_ROWS, (start_x != 0 && rows.max(planes) > 1) || (start_y != 0 && planes > 1)),
            ],
        )
    }

    /// Whether the command just before was a `PIPE_CONTROL` with this flag.
    fn follows(&self, flag: F) -> bool {
        matches!(self.previous, Previous::Control(flags) if flags.intersects(flag))
    }

    fn note(&mut self, command: &Command) {
        let follows_walker = std::mem::take(&mut self.previous) == Previous::Walker;
        match command {
            Command::Walker(_) => (self.previous, self.running, self.needs_state) = (Previous::Walker, true, true),
            Command::MediaStateFlush(_) => {
                self.needs_state = false;
                if follows_walker {
                    self.previous = Previous::FlushAfterWalker;
                }
            }
            Command::PipeControl(control) => {
                self.previous = Previous::Control(control.flags);
                if control.flags.intersects(F::STALL) {
                    (self.running, self.needs_state, self.controls_without_stall) = (false, false, 0);
                } else if !control.flags.intersects(INVALIDATES) {
                    self.controls_without_stall += 1;
                }
            }
            Command::CurbeLoad(_) => self.previous = Previous::CurbeLoad,
            Command::ColorCalcStatePointers(pointers) => self.cleared_color_calc = !pointers.valid,
            Command::PipelineSelect(select) if select.pipeline == Pipeline::Gpgpu => {
                (self.previous, self.lacks_barrier_mode) = (Previous::GpgpuSelect, true);
            }
            Command::LoadRegisterImm(writes)
                if writes
                    .iter()
                    .any(|write| (write.register, write.value) == (Register::BARRIER_MODE, GPGPU_BARRIERS)) =>
            {
                self.lacks_barrier_mode = false;
            }
            _ => {}
        }
    }
}
