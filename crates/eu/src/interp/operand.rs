//! Which lanes run, and where their operands lie.

use cruller_hw::isa::{Arf, Dst, Flag, GenType, Place, PredMode, Reg, RegSrc, Src, Swizzle};

use super::Eu;
use crate::fault::FaultKind;
use crate::thread::{REG_BYTES, each_lane, load, store};

/// One operand's bits for each lane, zero-extended.
pub(super) type Values = [u64; 32];

fn outside() -> FaultKind {
    FaultKind::Undefined("an operand lies outside its register file".into())
}

impl Eu<'_> {
    /// A bit for each of the instruction's lanes. Masks here count from its first lane, not the thread's.
    pub(super) fn all_lanes(&self) -> u32 {
        u32::MAX >> (32 - self.inst.lanes())
    }

    pub(super) fn enabled(&self) -> u32 {
        self.all_lanes() & if self.inst.no_mask { u32::MAX } else { self.thread.enabled >> self.inst.channel_offset }
    }

    /// The 32 bits from a flag word on. They wrap within its register.
    fn flag_bits(&self, register: u8, word: u8) -> u32 {
        ((u64::from_le_bytes(self.thread.flags) >> (32 * register)) as u32).rotate_right(16 * u32::from(word))
    }

    /// The lanes whose predicate holds.
    pub(super) fn predicate(&self) -> u32 {
        let Some(predicate) = self.inst.predicate else { return self.all_lanes() };
        let word = self.inst.flag.word();
        let bits = self.flag_bits(self.inst.flag.register(), word);
        let combined = match (predicate.mode, predicate.mode.group()) {
            (_, Some((size, all))) => {
                let groups = (0..32).step_by(size as usize).map(|first| u32::MAX >> (32 - size) << first);
                groups.filter(|&group| if all { bits & group == group } else { bits & group != 0 }).sum()
            }
            (PredMode::Normal, _) => bits,
            (PredMode::AnyV, _) => self.flag_bits(0, word) | self.flag_bits(1, word),
            (PredMode::AllV, _) => self.flag_bits(0, word) & self.flag_bits(1, word),
            (component, _) => (bits >> (component.code() - PredMode::X.code()) & 0x1111_1111) * 15,
        };
        self.all_lanes() & (if predicate.invert { !combined } else { combined }) >> self.inst.channel_offset
    }

    /// The lanes that Align16's write mask leaves on.
    pub(super) fn write_mask(&self) -> u32 {
        u32::from(self.inst.dst.write_mask.0) * 0x1111_1111
    }

    pub(super) fn set_flag(&mut self, flag: Flag, lanes: u32, bits: u32) {
        let place = |mask: u32| {
            u64::from((mask << self.inst.channel_offset).rotate_left(16 * u32::from(flag.word())))
                << (32 * flag.register())
        };
        self.thread.flags = (u64::from_le_bytes(self.thread.flags) & !place(lanes) | place(bits & lanes)).to_le_bytes();
    }

    /// The instruction's own address, from the instruction base.
    pub(super) fn ip(&self) -> u32 {
        (self.dispatch.descriptor.kernel as u32).wrapping_add(self.instruction.offset)
    }

    /// The register-file address in a word of `a0`, plus an immediate.
    fn indirect(&self, word: usize, offset: i16) -> Result<usize, FaultKind> {
        let base = load(&self.thread.address, 2 * word, 2).ok_or_else(outside)? as u16;
        let carry = ((base & 31) + (offset as u16 & 31)) & 32;
        let lost = if self.dispatch.generation().indirect_offset_carries() { 0 } else { carry };
        Ok(base.wrapping_add_signed(offset).wrapping_sub(lost).into())
    }

    /// The bytes behind an architecture register that can be written.
    fn storage(&mut self, arf: Arf) -> Option<&mut [u8]> {
        Some(match arf {
            Arf::Address => &mut self.thread.address,
            Arf::Acc(number @ 0..2) => &mut self.thread.acc[usize::from(number) * REG_BYTES..],
            Arf::Flag(number) => &mut self.thread.flags[usize::from(number) * 4..],
            Arf::State(0) => &mut self.thread.state,
            Arf::Control => &mut self.thread.control,
            _ => return None,
        })
    }

    /// The value of an architecture register that only hardware writes.
    fn gauge(&self, arf: Arf) -> Result<u64, FaultKind> {
        Ok(match arf {
            Arf::ChannelEnable if self.inst.no_mask && !self.dispatch.generation().shows_mask_under_no_mask() => {
                u32::MAX.into()
            }
            Arf::ChannelEnable => (self.thread.enabled >> self.inst.channel_offset).into(),
            Arf::Ip => self.ip().into(),
            Arf::Timestamp => self.dispatch.timer.timestamp(),
            Arf::Null | Arf::Notification | Arf::ThreadDependency => 0,
            _ => return Err(self.unsupported()),
        })
    }

    /// Reads a source for `lanes`, without its modifiers.
    pub(super) fn read(&mut self, source: &Src, lanes: u32, values: &mut Values) -> Result<(), FaultKind> {
        let source = match source {
            Src::Imm(imm) => {
                each_lane(lanes).for_each(|lane| values[lane] = imm.lane(lane as u32));
                return Ok(());
            }
            Src::Reg(source) => source,
        };
        let count = self.inst.lanes();
        match source.place {
            Place::Direct { reg: Reg::Grf(grf), offset } => {
                gather(&self.thread.grf, grf.address() as usize + usize::from(offset), source, count, lanes, values)
            }
            Place::Direct { reg: Reg::Arf(arf), offset } => match self.storage(arf) {
                Some(bytes) => gather(bytes, offset.into(), source, count, lanes, values),
                None => {
                    let bytes = u128::from(self.gauge(arf)?).to_le_bytes();
                    gather(&bytes, offset.into(), source, count, lanes, values)
                }
            },
            Place::Indirect { addr, offset } => {
                let start = self.indirect(addr.into(), offset)?;
                for lane in each_lane(lanes) {
                    values[lane] = self.load_indirect(start + source.lane_offset(lane as u32) as usize, source.ty)?;
                }
                Ok(())
            }
            Place::IndirectRows { addr, offset } => {
                for lane in each_lane(lanes) {
                    let row = self.indirect(usize::from(addr) + lane / usize::from(source.region.width), offset)?;
                    values[lane] = self.load_indirect(row + source.lane_offset(lane as u32) as usize, source.ty)?;
                }
                Ok(())
            }
        }
    }

    /// A shuffle may have any index in lanes whose result is unused, so addresses wrap instead of faulting.
    fn load_indirect(&self, address: usize, ty: GenType) -> Result<u64, FaultKind> {
        let size = ty.bytes() as usize;
        if self.dispatch.strict && !address.is_multiple_of(size) {
            return Err(FaultKind::Undefined("an indirect source is not aligned to its type".into()));
        }
        load(&self.thread.grf, address % self.thread.grf.len() / size * size, size).ok_or_else(outside)
    }

    pub(super) fn write(&mut self, dst: &Dst, lanes: u32, values: &Values) -> Result<(), FaultKind> {
        let (bytes, start) = match dst.place {
            Place::Direct { reg: Reg::Grf(grf), offset } => {
                (&mut self.thread.grf[..], grf.address() as usize + usize::from(offset))
            }
            // Intel's compiler clears `n0` before a barrier; `at_barrier` stands for that register.
            // Its spin locks write `tm0.4`, which only pauses the thread.
            Place::Direct { reg: Reg::Arf(Arf::Null | Arf::Notification | Arf::Timestamp), .. } => return Ok(()),
            Place::Direct { reg: Reg::Arf(arf), offset } => match self.storage(arf) {
                Some(bytes) => (bytes, offset.into()),
                None => return Err(self.unsupported()),
            },
            Place::Indirect { addr, offset } | Place::IndirectRows { addr, offset } => {
                let start = self.indirect(addr.into(), offset)?;
                (&mut self.thread.grf[..], start)
            }
        };
        let (size, step) = (dst.ty.bytes() as usize, dst.lane_offset(1) as usize);
        each_lane(lanes).try_for_each(|lane| store(bytes, start + lane * step, size, values[lane])).ok_or_else(outside)
    }

    /// The accumulator that an instruction uses without naming it. Its lanes lie as the destination's do.
    pub(super) fn implicit_accumulator(&self) -> Dst {
        let dst = self.inst.dst;
        let offset = if let Place::Direct { offset, .. } = dst.place { offset } else { 0 };
        Dst { place: Place::arf(Arf::Acc(0), offset), ..dst }
    }

    pub(super) fn read_accumulator(&mut self, lanes: u32, values: &mut Values) -> Result<(), FaultKind> {
        let Dst { place, ty, stride, .. } = self.implicit_accumulator();
        self.read(&Src::reg(place, cruller_hw::isa::Region::strided(stride), ty), lanes, values)
    }
}

#[inline]
fn gather(
    bytes: &[u8],
    start: usize,
    source: &RegSrc,
    count: u32,
    lanes: u32,
    values: &mut Values,
) -> Result<(), FaultKind> {
    let size = source.ty.bytes() as usize;
    let stride = source.region.stride(count).filter(|_| source.swizzle == Swizzle::XYZW);
    for lane in each_lane(lanes) {
        let offset = match stride {
            Some(stride) => lane * stride as usize * size,
            None => source.lane_offset(lane as u32) as usize,
        };
        values[lane] = load(bytes, start + offset, size).ok_or_else(outside)?;
    }
    Ok(())
}
