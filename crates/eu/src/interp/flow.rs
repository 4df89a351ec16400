//! Branches. Each channel has its own instruction pointer: a branch parks the channels that go elsewhere, and they
//! wake when the thread gets there. The thread skips ahead only when no channel is left.

use cruller_hw::isa::{Dst, GenType, INST_BYTES, Op, Region, Src};

use super::Eu;
use crate::fault::FaultKind;
use crate::program::is_computed;
use crate::thread::{Thread, each_lane};

impl Thread {
    fn park(&mut self, channels: u32, until: u32) {
        self.enabled &= !channels;
        self.parked |= channels;
        each_lane(channels).for_each(|channel| self.resume[channel] = until);
    }

    fn parked_at(&self, index: u32) -> u32 {
        each_lane(self.parked).filter(|&channel| self.resume[channel] == index).map(|channel| 1 << channel).sum()
    }

    pub(super) fn wake(&mut self, index: u32) {
        let channels = self.parked_at(index);
        self.parked &= !channels;
        self.enabled |= channels;
    }
}

impl Eu<'_> {
    /// The thread's enabled channels whose predicate holds. A branch of one lane decides for all of them.
    fn taken(&self) -> u32 {
        let holds = self.predicate();
        self.thread.enabled
            & if self.inst.lanes() == 1 { holds.wrapping_neg() } else { holds << self.inst.channel_offset }
    }

    pub(super) fn branch(&mut self) -> Result<(), FaultKind> {
        let (jump, resume, next) = (self.instruction.jump, self.instruction.resume, self.thread.next);
        let (taken, enabled) = (self.taken(), self.thread.enabled);
        match self.inst.op {
            Op::Jmpi if self.predicate() & 1 == 0 => {}
            Op::Jmpi => self.thread.next = self.target()?,
            Op::Call | Op::Calla => self.call()?,
            Op::While | Op::Goto if jump < next && taken == 0 => {}
            Op::While | Op::Goto if jump < next => {
                self.thread.park(enabled & !taken, resume);
                self.thread.next = jump;
            }
            Op::If => self.leave(enabled & !taken),
            Op::Else => self.leave(enabled),
            Op::Break | Op::Cont | Op::Halt | Op::Goto => self.leave(taken),
            Op::Endif | Op::Join => self.leave(0),
            _ => return Err(self.unsupported()),
        }
        Ok(())
    }

    /// Parks channels, and takes the JIP if none would run the next instruction.
    fn leave(&mut self, channels: u32) {
        self.thread.park(channels, self.instruction.resume);
        if self.thread.enabled == 0 && self.thread.parked_at(self.thread.next) == 0 {
            self.thread.next = self.instruction.jump;
        }
    }

    fn target(&mut self) -> Result<u32, FaultKind> {
        if !is_computed(self.inst) {
            return Ok(self.instruction.jump);
        }
        let mut value = [self.inst.targets().map_or(0, |branch| branch.jip as u64); 32];
        if !self.inst.src[0].is_null() {
            self.read(&self.inst.src[0], 1, &mut value)?;
        }
        let from = match self.inst.op {
            Op::Calla => 0,
            Op::Jmpi => self.ip().wrapping_add(INST_BYTES as u32),
            _ => self.ip(),
        };
        self.index_of(from.wrapping_add(value[0] as u32))
    }

    fn index_of(&self, ip: u32) -> Result<u32, FaultKind> {
        self.dispatch.program.index_at((ip.wrapping_sub(self.dispatch.descriptor.kernel as u32) as i32).into())
    }

    /// A scalar `call` or `ret` moves the whole thread and leaves its channels alone.
    fn is_scalar_call(&self) -> bool {
        self.inst.no_mask || self.inst.lanes() <= 2
    }

    fn call(&mut self) -> Result<(), FaultKind> {
        let (next, enabled) = (self.thread.next, self.thread.enabled);
        let callers = if self.is_scalar_call() { enabled } else { self.taken() };
        if if self.is_scalar_call() { self.predicate() & 1 == 0 } else { callers == 0 } {
            return Ok(());
        }
        self.thread.next = self.target()?;
        self.thread.park(enabled & !callers, next);
        let size = self.dispatch.program.code[next as usize].offset - self.instruction.offset;
        let mut link = [0; 32];
        (link[0], link[1]) = (self.ip().wrapping_add(size).into(), callers.into());
        self.write(&Dst::new(self.inst.dst.place, GenType::UD), 0b11, &link)
    }

    pub(super) fn ret(&mut self) -> Result<(), FaultKind> {
        let place = self.inst.src[0].as_reg().ok_or_else(|| self.unsupported())?.place;
        let mut link = [0; 32];
        self.read(&Src::reg(place, Region::strided(1), GenType::UD), 0b11, &mut link)?;
        let (target, callers) = (self.index_of(link[0] as u32)?, link[1] as u32);
        let returns = if self.is_scalar_call() {
            self.predicate() & 1 == 1
        } else {
            self.thread.park(self.taken(), target);
            callers & !self.thread.parked_at(target) == 0
        };
        if returns {
            self.thread.next = target;
        } else if self.thread.next as usize == self.dispatch.program.code.len() {
            return Err(FaultKind::Undefined("a subroutine ends while some of its channels have not returned".into()));
        }
        Ok(())
    }
}
