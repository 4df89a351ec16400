//! One instruction's sources, destinations, predicates and flags, a vector at a time.

use cruller_hw::Gen;
use cruller_hw::isa::{Arf, Dst, GenType, Inst, Op, PredMode, RegSrc, Src, Swizzle};
use smallvec::SmallVec;

use super::cells::{Cell, Elements, FLAG_BITS, FLAGS, Slice, extent, flag_cell};
use super::chunk::{Chunk, Pair, each_half, single, unzip, zip};
use super::footprint::lane_offsets;
use super::state::State;
use super::steps::{Translated, Unsupported};
use crate::rows::rows_of;
use crate::ssa::{Builder, IntOp, LaneSet, Value};

pub struct Operands<'a> {
    pub b: &'a mut Builder,
    pub state: &'a mut State,
    pub inst: &'a Inst,
    pub generation: Gen,
    /// Whether anything will read what the instruction's disabled lanes hold.
    keeps_disabled: bool,
    /// Writes that take effect together, once the instruction has read all its sources.
    staged: SmallVec<[(Slice, Value); 8]>,
}

impl<'a> Operands<'a> {
    pub fn new(
        b: &'a mut Builder,
        state: &'a mut State,
        inst: &'a Inst,
        generation: Gen,
        keeps_disabled: bool,
    ) -> Self {
        Operands { b, state, inst, generation, keeps_disabled, staged: SmallVec::new() }
    }

    pub fn chunks(&self) -> impl Iterator<Item = Chunk> + use<> {
        Chunk::all(self.inst, self.inst.lanes(), self.b.target.lanes)
    }

    pub fn read(&mut self, slice: Slice) -> Value {
        self.state.registers.cells.read_slice(self.b, slice)
    }

    pub fn read_elements(&mut self, elements: Elements, size: usize) -> Value {
        self.state.registers.cells.read(self.b, elements, size)
    }

    pub fn commit(self) {
        for (slice, value) in self.staged {
            self.state.registers.cells.write(slice, value);
            self.state.registers.saved &= !rows_of(slice.start()..slice.end());
        }
    }

    /// The execution mask.
    pub fn enabled(&mut self, chunk: Chunk) -> Value {
        if self.inst.no_mask {
            return self.b.boolean(true);
        }
        let (enabled, offset, width) = (self.state.enabled, usize::from(self.inst.channel_offset), self.b.target.lanes);
        let mask = self
            .b
            .assemble(chunk.each(|lane| (enabled[(offset + lane) / width % enabled.len()], (offset + lane) % width)));
        if chunk.count == 1 { self.b.extract(mask, chunk.lane) } else { mask }
    }

    /// The lanes that are enabled, and whose predicate holds.
    pub fn active(&mut self, chunk: Chunk) -> Value {
        let (enabled, predicate) = (self.enabled(chunk), self.predicate(chunk));
        self.b.and(enabled, predicate)
    }

    /// The lanes that take the instruction's result. Those that nothing will read may be among them.
    pub fn write_mask(&mut self, chunk: Chunk) -> Value {
        self.lanes_written(chunk, self.keeps_disabled)
    }

    pub fn lanes_written(&mut self, chunk: Chunk, keeps_disabled: bool) -> Value {
        let mut mask = if self.inst.op == Op::Sel { self.b.boolean(true) } else { self.predicate(chunk) };
        if keeps_disabled {
            let enabled = self.enabled(chunk);
            mask = self.b.and(mask, enabled);
        }
        let written = self.inst.dst.write_mask;
        if self.inst.align16 && (0..4).any(|lane| !written.writes(lane)) {
            let written = self.b.mask_of(LaneSet(u16::from(written.0 & 15) * 0x1111));
            mask = self.b.and(mask, written);
        }
        mask
    }

    pub fn predicate(&mut self, chunk: Chunk) -> Value {
        let Some(predicate) = self.inst.predicate else { return self.b.boolean(true) };
        let (flag, offset) = (self.inst.flag, u32::from(self.inst.channel_offset));
        let bit = |lane: usize| flag_cell(flag, offset + lane as u32) - FLAGS;
        let mut read = |bit: &dyn Fn(usize) -> usize| self.read_elements(chunk.each(|lane| FLAGS + bit(lane)), 1);
        let (parts, all): (SmallVec<[Value; 4]>, bool) = match (predicate.mode, predicate.mode.group()) {
            (_, Some((width, all))) if width < chunk.count as u32 || width < 8 => {
                let width = width as usize;
                ((0..width).map(|member| read(&|lane| bit(lane) / width * width + member)).collect(), all)
            }
            (_, Some((width, all))) => {
                let first = FLAGS + bit(chunk.first) / width as usize * width as usize;
                ([self.test_flags(first, width as usize, all)].into_iter().collect(), all)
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
        let mask = parts.into_iter().reduce(|a, b| self.b.int(op, a, b)).unwrap_or(Value::UNDEFINED);
        if predicate.invert { self.b.not(mask) } else { mask }
    }

    /// The scalar mask of whether all, or any, of so many flag bits are set.
    fn test_flags(&mut self, first: Cell, bits: usize, all: bool) -> Value {
        let flip = u32::from(all).wrapping_neg();
        let masks: SmallVec<[Value; 4]> = Slice::flags(first, bits, self.b.target.lanes)
            .map(|slice| {
                let (flags, present) = (self.read(slice), self.b.mask_of(slice.lanes()));
                let flags = self.b.with(IntOp::Xor, flags, flip);
                self.b.and(flags, present)
            })
            .collect();
        let any = self.b.any(&masks);
        self.b.with(IntOp::Xor, any, flip)
    }

    /// So many bits of the flags, as a scalar.
    pub fn flag_bits(&mut self, first: Cell, bits: usize) -> Value {
        let none = self.b.constant(0);
        Slice::flags(first, bits, self.b.target.lanes).fold(none, |all, slice| {
            let flags = self.read(slice);
            let own = self.b.mask_bits(flags);
            let own = self.b.with(IntOp::And, own, slice.lanes().0.into());
            let own = self.b.with(IntOp::Shr, own, slice.lanes().first() as u32);
            let own = self.b.with(IntOp::Shl, own, (slice.start() - first) as u32);
            self.b.or(all, own)
        })
    }

    /// A direct source's bits, before its modifiers. Those above a narrow element are unspecified.
    pub fn bits(&mut self, source: &Src, chunk: Chunk) -> Translated<Pair> {
        let dwords = match source {
            Src::Imm(imm) => {
                [0, 32].map(|shift| chunk.constant(self.b, |lane| (imm.lane(lane as u32) >> shift) as u32))
            }
            Src::Reg(source) => match extent(source.place) {
                Some((start @ ..FLAGS, end)) => return self.stored(source, start, end, chunk),
                _ => single(self.special(source, chunk)?),
            },
        };
        Ok(if source.ty() == GenType::DF { zip(self.b, dwords, chunk.lanes()) } else { dwords })
    }

    fn stored(&mut self, source: &RegSrc, start: Cell, end: Cell, chunk: Chunk) -> Translated<Pair> {
        let (size, offset) = (source.ty.bytes() as usize, lane_offsets(source, self.inst));
        let stride = source.region.stride(self.inst.lanes()).filter(|_| source.swizzle == Swizzle::XYZW);
        // Most regions are evenly spaced, and are read just as they were written.
        if let Some(stride) = stride.filter(|&stride| size <= 4 && (stride == 0 || stride.is_power_of_two())) {
            let (first, count) = (start + offset(chunk.first), if stride == 0 { 1 } else { chunk.count });
            let slice = Slice::new(first, size * stride.max(1) as usize, size, count, chunk.lane);
            return (slice.end() <= end).then(|| single(self.read(slice))).ok_or(Unsupported);
        }
        let elements = chunk.each(|lane| start + offset(lane));
        let inside = elements.iter().flatten().all(|first| first + size <= end);
        inside.then(|| self.elements(elements, source.ty, chunk)).ok_or(Unsupported)
    }

    /// Elements of a type that start at these cells.
    pub fn elements(&mut self, elements: Elements, ty: GenType, chunk: Chunk) -> Pair {
        if ty == GenType::DF {
            let (cells, half) = (&self.state.registers.cells, self.b.target.lanes / 2);
            return each_half(self.b, chunk.lanes(), |b, part| {
                let dword = |lane: usize| Some(elements[part * half..][..half].get(lane / 2).copied()?? + lane % 2 * 4);
                cells.read(b, std::array::from_fn(dword), 4)
            });
        }
        let size = ty.bytes() as usize;
        let mut read = |skip| self.read_elements(elements.map(|first| Some(first? + skip)), size.min(4));
        [read(0), if size == 8 { read(4) } else { Value::UNDEFINED }]
    }

    /// The flags as a number, or the execution mask.
    fn special(&mut self, source: &RegSrc, chunk: Chunk) -> Translated<Value> {
        let bits = 8 * source.ty.bytes() as usize;
        if bits > 32 || (0..chunk.count).any(|lane| source.lane_offset((chunk.first + lane) as u32) != 0) {
            return Err(Unsupported);
        }
        let is_mask = source.place == Arf::ChannelEnable.into() && self.generation.shows_mask_under_no_mask();
        match extent(source.place) {
            Some((first, end)) if first + bits <= end => Ok(self.flag_bits(first, bits)),
            None if is_mask => {
                let enabled = bits_of(self.b, &self.state.enabled);
                Ok(self.b.with(IntOp::Shr, enabled, self.inst.channel_offset.into()))
            }
            _ => Err(Unsupported),
        }
    }

    /// Writes a chunk of a direct destination, `skip` bytes further on.
    pub fn stage(&mut self, dst: &Dst, skip: usize, chunk: Chunk, value: Pair, mask: Value) -> Translated {
        if dst.place.is_null() || matches!(dst.place.as_arf(), Some(Arf::Notification | Arf::Timestamp)) {
            return Ok(());
        }
        let (start, end) = extent(dst.place).ok_or(Unsupported)?;
        let (size, lanes, width) = (dst.ty.bytes() as usize, chunk.lanes(), self.b.target.lanes);
        if start >= FLAGS {
            if self.inst.lanes() > 1 || size > 4 || start + 8 * size > end {
                return Err(Unsupported);
            }
            let [bits, mask] = [value[0], mask].map(|value| self.b.extract(value, chunk.lane));
            for slice in Slice::flags(start, 8 * size, width) {
                let flags = mask_from(self.b, bits, slice.start() - start, slice.lanes());
                self.stage_slice(slice, flags, mask);
            }
            return Ok(());
        }
        let stride = size * usize::from(dst.stride.max(1));
        let start = start + skip + chunk.first * stride;
        if start + (chunk.count - 1) * stride + size > end {
            return Err(Unsupported);
        }
        let is_zipped = dst.ty == GenType::DF;
        if size == 8 && stride == 8 && (is_zipped || value.iter().any(|&half| self.b[half].facts.qwords)) {
            let (qwords, masks) =
                (if is_zipped { value } else { zip(self.b, value, lanes) }, zip(self.b, [mask; 2], lanes));
            let parts = 2 * chunk.lane / width..;
            for (slice, part) in Slice::runs(start, 4, 4, 2 * chunk.count, 2 * chunk.lane, width).zip(parts) {
                self.stage_slice(slice, qwords[part], masks[part]);
            }
            return Ok(());
        }
        let dwords = if is_zipped { unzip(self.b, value, lanes) } else { value };
        for (skip, dword) in (0..size).step_by(4).zip(dwords) {
            self.stage_slice(Slice::new(start + skip, stride, size.min(4), chunk.count, chunk.lane), dword, mask);
        }
        Ok(())
    }

    pub fn stage_slice(&mut self, slice: Slice, mut value: Value, mask: Value) {
        if self.b.as_constant(mask) != Some(u32::MAX) {
            let old = self.read(slice);
            value = self.b.select(mask, value, old);
        }
        let value = if slice.count() == 1 { self.b.extract(value, slice.lanes().first()) } else { value };
        self.staged.push((slice, value));
    }
}

/// Masks in a row, as the bits of a scalar.
pub fn bits_of(b: &mut Builder, masks: &[Value]) -> Value {
    let none = b.constant(0);
    masks.iter().zip((0..u32::BITS).step_by(b.target.lanes)).fold(none, |bits, (&mask, shift)| {
        let own = b.mask_bits(mask);
        let own = b.with(IntOp::Shl, own, shift);
        b.or(bits, own)
    })
}

/// The mask that the bits of a scalar stand for, from `first` on.
pub fn mask_from(b: &mut Builder, bits: Value, first: usize, lanes: LaneSet) -> Value {
    if b[bits].facts.mask {
        return bits;
    }
    let own = b.lanes(|lane| if lanes.has(lane) { 1 << (first + lane - lanes.first()) } else { 0 });
    let bits = b.and(bits, own);
    b.nonzero(bits)
}
