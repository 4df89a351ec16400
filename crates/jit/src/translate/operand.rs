//! Sources, destinations, predicates and flags, eight lanes at a time.

use cruller_hw::Gen;
use cruller_hw::isa::{Arf, Dst, GenType, Op, PredMode, RegSrc, Region, Src};
use smallvec::SmallVec;

use super::cells::{Cell, Elements, FLAG_BITS, FLAGS, Slice, extent, flag_cell};
use super::footprint::Write;
use super::indirect::Location;
use super::liveness::Readers;
use super::{Translated, Translator, Unsupported};
use crate::ssa::{Builder, IntOp, LANES, Value};
use cruller_eu::thread::REG_BYTES;

/// Up to eight lanes of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Chunk {
    pub first: usize,
    pub count: usize,
}

impl Chunk {
    pub fn each<T>(self, mut of_lane: impl FnMut(usize) -> T) -> [Option<T>; LANES] {
        std::array::from_fn(|lane| (lane < self.count).then(|| of_lane(self.first + lane)))
    }
}

/// A chunk's elements. 64-bit integers are their low and high dwords. Doubles are lanes 0 to 3, and lanes 4 to 7.
/// The other types use only the first.
pub(super) type Pair = [Value; 2];

pub(super) fn single(value: Value) -> Pair {
    [value, Value::UNDEFINED]
}

/// From low and high dwords to doubles.
pub(super) fn zip(b: &mut Builder, dwords: Pair) -> Pair {
    [0, 4].map(|first| b.assemble(std::array::from_fn(|lane| Some((dwords[lane % 2], first + lane as u8 / 2)))))
}

pub(super) fn unzip(b: &mut Builder, doubles: Pair) -> Pair {
    [0, 1].map(|half| b.assemble(std::array::from_fn(|lane| Some((doubles[lane / 4], lane as u8 % 4 * 2 + half)))))
}

/// What an instruction does to one chunk.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub result: Pair,
    pub accumulator: Option<Pair>,
    pub remainder: Option<Value>,
    pub flag: Option<Value>,
}

impl From<Pair> for Outcome {
    fn from(result: Pair) -> Outcome {
        Outcome { result, accumulator: None, remainder: None, flag: None }
    }
}

/// Writes that take effect together, once the instruction has read all its sources.
pub(super) type Staged = SmallVec<[(Slice, Value); 8]>;

impl Translator<'_> {
    pub(super) fn chunks(&self) -> impl Iterator<Item = Chunk> + use<> {
        let lanes = self.inst.lanes() as usize;
        (0..lanes).step_by(LANES).map(move |first| Chunk { first, count: lanes.min(LANES) })
    }

    pub(super) fn arithmetic(&mut self) -> Translated {
        let (inst, mut staged) = (self.inst, Staged::new());
        let dst = self.direct_destination()?;
        let (acc, keeps_disabled) = (super::footprint::accumulator(&inst), self.keeps_disabled());
        let is_float = inst.sources().iter().any(|source| source.ty().is_float()) || inst.op == Op::F16to32;
        for chunk in self.chunks() {
            let outcome = if is_float { self.float(chunk)? } else { self.integer(chunk)? };
            let mask = self.write_mask(chunk, keeps_disabled);
            self.stage(&mut staged, &dst, 0, chunk, outcome.result, mask)?;
            if inst.acc_write {
                self.stage(&mut staged, &acc, 0, chunk, outcome.accumulator.unwrap_or(outcome.result), mask)?;
            }
            if let Some(value) = outcome.remainder {
                // The remainder goes to the next register, which a wider quotient would overlap.
                if dst.lane_offset(inst.lanes()) as usize > REG_BYTES {
                    return Err(Unsupported);
                }
                self.stage(&mut staged, &dst, REG_BYTES, chunk, single(value), mask)?;
            }
            if let Some(flag) = outcome.flag {
                let first = flag_cell(inst.flag, u32::from(inst.channel_offset) + chunk.first as u32);
                self.stage_slice(&mut staged, Slice::flags(first, chunk.count), flag, mask);
            }
        }
        self.commit(staged);
        Ok(())
    }

    /// The sources, with the accumulator as the third for `mac`.
    pub(super) fn sources(&self) -> SmallVec<[Src; 3]> {
        let Dst { place, ty, stride, .. } = super::footprint::accumulator(&self.inst);
        let sum = (self.inst.op == Op::Mac).then(|| Src::reg(place, Region::strided(stride), ty));
        self.inst.sources().iter().copied().chain(sum).collect()
    }

    pub(super) fn commit(&mut self, staged: Staged) {
        staged.into_iter().for_each(|(slice, value)| self.state.cells.write(slice, value));
    }

    /// Whether anything will read what the instruction's disabled lanes hold.
    pub(super) fn keeps_disabled(&self) -> bool {
        if self.inst.no_mask {
            return false;
        }
        let position = (self.index - self.graph.nodes[self.node].code.start) as usize;
        let is_read = |parked: &Readers| self.footprint().writes().iter().any(|write| parked.reads(write));
        self.liveness.is_shared(self.node, position) || self.parked_readers.as_ref().is_some_and(is_read)
    }

    /// The execution mask.
    pub(super) fn enabled(&mut self, chunk: Chunk) -> Value {
        if self.inst.no_mask {
            return self.b.boolean(true);
        }
        let (enabled, offset) = (self.state.enabled, usize::from(self.inst.channel_offset));
        let lanes =
            chunk.each(|lane| (enabled[(offset + lane) / LANES % enabled.len()], ((offset + lane) % LANES) as u8));
        let mask = self.b.assemble(lanes);
        if chunk.count == 1 { self.b.extract(mask, 0) } else { mask }
    }

    /// The lanes that take the instruction's result.
    pub(super) fn write_mask(&mut self, chunk: Chunk, keeps_disabled: bool) -> Value {
        let mut mask = if self.inst.op == Op::Sel { self.b.boolean(true) } else { self.predicate(chunk) };
        if keeps_disabled {
            let enabled = self.enabled(chunk);
            mask = self.b.and(mask, enabled);
        }
        let written = self.inst.dst.write_mask;
        if self.inst.align16 && (0..4).any(|lane| !written.writes(lane)) {
            let written = self.b.mask_of((written.0 & 15) * 0x11);
            mask = self.b.and(mask, written);
        }
        mask
    }

    pub(super) fn predicate(&mut self, chunk: Chunk) -> Value {
        let Some(predicate) = self.inst.predicate else { return self.b.boolean(true) };
        let (flag, offset) = (self.inst.flag, u32::from(self.inst.channel_offset));
        let bit = |lane: usize| flag_cell(flag, offset + lane as u32) - FLAGS;
        let mut read =
            |bit: &dyn Fn(usize) -> usize| self.state.cells.read(&mut self.b, chunk.each(|lane| FLAGS + bit(lane)), 1);
        let (parts, all): (SmallVec<[Value; 4]>, bool) = match (predicate.mode, predicate.mode.group()) {
            (_, Some((width @ ..8, all))) => {
                let width = width as usize;
                ((0..width).map(|member| read(&|lane| bit(lane) / width * width + member)).collect(), all)
            }
            (_, Some((width, all))) => {
                let first = FLAGS + bit(chunk.first) / width as usize * width as usize;
                (self.flag_masks(first, width as usize), all)
            }
            (PredMode::Normal, _) => ([read(&bit)].into_iter().collect(), true),
            (mode @ (PredMode::AnyV | PredMode::AllV), _) => {
                ([read(&bit), read(&|lane| bit(lane) ^ (FLAG_BITS / 2))].into_iter().collect(), mode == PredMode::AllV)
            }
            (mode, _) => {
                let member = (mode.code() - PredMode::X.code()) as usize;
                ([read(&|lane| bit(lane) / 4 * 4 + member)].into_iter().collect(), true)
            }
        };
        let op = if all { IntOp::And } else { IntOp::Or };
        let mut mask = parts.into_iter().reduce(|a, b| self.b.int(op, a, b)).unwrap_or(Value::UNDEFINED);
        if predicate.mode.group().is_some_and(|(width, _)| width >= 8) {
            let bits = self.b.with(IntOp::Xor, mask, u32::from(all).wrapping_neg());
            let any = self.b.any(&[bits]);
            mask = self.b.with(IntOp::Xor, any, u32::from(all).wrapping_neg());
        }
        if predicate.invert { self.b.not(mask) } else { mask }
    }

    /// So many bits of the flags, eight to a mask.
    pub(super) fn flag_masks(&mut self, first: Cell, bits: usize) -> SmallVec<[Value; 4]> {
        let slices = (first..first + bits).step_by(LANES).map(|first| Slice::flags(first, LANES));
        slices.map(|slice| self.state.cells.read_slice(&mut self.b, slice)).collect()
    }

    /// Masks of eight lanes, as the bytes of a scalar.
    pub(super) fn bits_of(&mut self, masks: &[Value]) -> Value {
        let none = self.b.constant(0);
        masks.iter().zip((0..).step_by(LANES)).fold(none, |bits, (&mask, shift)| {
            let byte = self.b.mask_bits(mask);
            let byte = self.b.with(IntOp::Shl, byte, shift);
            self.b.or(bits, byte)
        })
    }

    /// The mask that eight bits of a scalar stand for.
    pub(super) fn mask_from(&mut self, bits: Value, first: usize) -> Value {
        if self.b[bits].facts.mask {
            return bits;
        }
        let own = self.b.lanes(std::array::from_fn(|lane| 1 << (first + lane)));
        let bits = self.b.and(bits, own);
        self.b.nonzero(bits)
    }

    /// A source's bits, before its modifiers. Those above a narrow element are unspecified.
    pub(super) fn bits(&mut self, source: &Src, chunk: Chunk) -> Translated<Pair> {
        let (size, double) = (source.ty().bytes() as usize, source.ty() == GenType::DF);
        let dwords = match source {
            Src::Imm(imm) => [0, 32].map(|shift| {
                self.b.lanes(std::array::from_fn(|lane| {
                    (imm.lane((chunk.first + lane % chunk.count) as u32) >> shift) as u32
                }))
            }),
            Src::Reg(source) if !is_stored(source) => single(self.special(source, chunk)?),
            Src::Reg(source) => match self.locate(source, chunk)? {
                Location::Cells(elements) if double => return Ok([0, 4].map(|first| self.doubles(&elements[first..]))),
                Location::Cells(elements) => {
                    let mut read = |skip| {
                        self.state.cells.read(&mut self.b, elements.map(|first| Some(first? + skip)), size.min(4))
                    };
                    [read(0), if size == 8 { read(4) } else { Value::UNDEFINED }]
                }
                Location::Computed(addresses) => self.read_indirect(addresses, size, chunk),
            },
        };
        Ok(if double { zip(&mut self.b, dwords) } else { dwords })
    }

    /// The first four of these elements.
    fn doubles(&mut self, elements: &[Option<Cell>]) -> Value {
        let dwords: Elements = std::array::from_fn(|lane| Some(elements[lane / 2]? + lane % 2 * 4));
        self.state.cells.read(&mut self.b, dwords, 4)
    }

    /// The flags as a number, or the execution mask.
    fn special(&mut self, source: &RegSrc, chunk: Chunk) -> Translated<Value> {
        let bits = 8 * source.ty.bytes() as usize;
        if bits > 32 || (0..chunk.count).any(|lane| source.lane_offset((chunk.first + lane) as u32) != 0) {
            return Err(Unsupported);
        }
        let masks = match extent(source.place) {
            Some((first, end)) if first + bits <= end => self.flag_masks(first, bits),
            None if source.place == Arf::ChannelEnable.into()
                && self.inst.channel_offset == 0
                && self.generation >= Gen::Gen8 =>
            {
                self.state.enabled.into()
            }
            _ => return Err(Unsupported),
        };
        Ok(self.bits_of(&masks))
    }

    fn stage(
        &mut self,
        staged: &mut Staged,
        dst: &Dst,
        skip: usize,
        chunk: Chunk,
        value: Pair,
        mask: Value,
    ) -> Translated {
        if dst.place.is_null() || matches!(dst.place.as_arf(), Some(Arf::Notification | Arf::Timestamp)) {
            return Ok(());
        }
        let (start, end) = extent(dst.place).ok_or(Unsupported)?;
        let size = dst.ty.bytes() as usize;
        if start >= FLAGS {
            if self.inst.lanes() > 1 || size > 4 || start + 8 * size > end {
                return Err(Unsupported);
            }
            let bits = self.b.extract(value[0], 0);
            for first in (0..8 * size).step_by(LANES) {
                let flags = self.mask_from(bits, first);
                self.stage_slice(staged, Slice::flags(start + first, LANES), flags, mask);
            }
            return Ok(());
        }
        let stride = size * usize::from(dst.stride.max(1));
        let start = start + skip + chunk.first * stride;
        if start + (chunk.count - 1) * stride + size > end {
            return Err(Unsupported);
        }
        let (values, masks) = match (dst.ty, stride) {
            (GenType::DF, 8) => (value, zip(&mut self.b, [mask; 2])),
            (GenType::DF, _) => (unzip(&mut self.b, value), [mask; 2]),
            _ => (value, [mask; 2]),
        };
        let write = Write { start, stride, size, count: chunk.count, channel: None, certain: true, ty: dst.ty };
        for (index, slice) in write.slices().into_iter().enumerate() {
            self.stage_slice(staged, slice, values[index], masks[index]);
        }
        Ok(())
    }

    pub(super) fn stage_slice(&mut self, staged: &mut Staged, slice: Slice, mut value: Value, mask: Value) {
        if self.b.as_constant(mask) != Some(u32::MAX) {
            let old = self.state.cells.read_slice(&mut self.b, slice);
            value = self.b.select(mask, value, old);
        }
        staged.push((slice, if slice.count() == 1 { self.b.extract(value, 0) } else { value }));
    }
}

/// Whether the operand is in cells of a byte each.
fn is_stored(source: &RegSrc) -> bool {
    !source.place.is_direct() || extent(source.place).is_some_and(|(start, _)| start < FLAGS)
}
