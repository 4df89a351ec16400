//! Operands that `a0` points at.
//!
//! What is known of the address bounds the registers that it can reach, and only those have to exist as registers.

use std::ops::Range;

use cruller_hw::isa::{Dst, Place, RegSrc, rules};

use super::access::Target;
use super::cells::{ADDRESS, CONTROL, Cell, Elements, Slice, extent};
use super::footprint::lane_offsets;
use super::operand::{Chunk, Pair};
use super::{Translated, Translator, Unsupported};
use crate::layout::{Memory, THREAD};
use crate::ssa::{IntOp, LANES, Op, Test, Value};
use cruller_eu::thread::{GRF_BYTES, REG_BYTES};

/// Up to this many registers, picking among them beats going through memory.
const MOST_PERMUTED: usize = 4;

pub(super) enum Location {
    Cells(Elements),
    /// Each lane's byte address in the register file.
    Computed(Value),
}

impl Translator<'_> {
    pub(super) fn locate(&mut self, source: &RegSrc, chunk: Chunk) -> Translated<Location> {
        let (size, offset) = (source.ty.bytes() as usize, lane_offsets(source, &self.inst));
        let (elements, end) = match extent(source.place) {
            Some((start, end)) => (chunk.each(|lane| start + offset(lane)), end),
            None => {
                let addresses =
                    self.addresses(source.place, source.region.width, chunk, |lane| source.lane_offset(lane));
                let Some(lanes) = self.b.as_lanes(addresses) else { return Ok(Location::Computed(addresses)) };
                self.note_reach(addresses, size);
                (chunk.each(|lane| lanes[lane - chunk.first] as Cell), GRF_BYTES)
            }
        };
        elements
            .iter()
            .flatten()
            .all(|first| first + size <= end)
            .then_some(Location::Cells(elements))
            .ok_or(Unsupported)
    }

    fn addresses(&mut self, place: Place, width: u8, chunk: Chunk, lane_offset: impl Fn(u32) -> u32) -> Value {
        let (word, offset, lanes_per_word) = match place {
            Place::IndirectRows { addr, offset } => (addr, offset, width.into()),
            Place::Indirect { addr, offset } => (addr, offset, usize::MAX),
            Place::Direct { .. } => return Value::UNDEFINED,
        };
        let words = chunk.each(|lane| (ADDRESS + 2 * (usize::from(word) + lane / lanes_per_word)).min(CONTROL - 2));
        let bases = self.state.cells.read(&mut self.b, words, 2);
        let mut bases = self.b.with(IntOp::And, bases, u16::MAX.into());
        let within = REG_BYTES as u32 - 1;
        if !rules::indirect_offset_carries(self.generation) && offset as u32 & within != 0 {
            let sum = self.b.with(IntOp::And, bases, within);
            let sum = self.b.with(IntOp::Add, sum, offset as u32 & within);
            let lost = self.b.with(IntOp::And, sum, within + 1);
            bases = self.b.sub(bases, lost);
        }
        let of_lane = |lane| lane_offset((chunk.first + lane % chunk.count) as u32).wrapping_add_signed(offset.into());
        let offsets = self.b.lanes(std::array::from_fn(of_lane));
        let addresses = self.b.add(bases, offsets);
        self.b.with(IntOp::And, addresses, GRF_BYTES as u32 - 1)
    }

    /// The cells that elements at these addresses may lie in. Liveness will count them as used.
    fn note_reach(&mut self, addresses: Value, size: usize) -> Range<Cell> {
        let varying = self.b.matching(IntOp::Add, addresses).map(|(base, offset)| (Some(base), [offset; LANES]));
        let (base, offsets) = self.b.affine(addresses).or(varying).unwrap_or((Some(addresses), [0; LANES]));
        let end =
            u64::from(base.map_or(0, |base| self.b[base].facts.max)) + u64::from(offsets.into_iter().fold(0, u32::max));
        let start = if end > u32::MAX.into() { 0 } else { offsets.into_iter().fold(u32::MAX, u32::min) as Cell };
        let range = start.min(GRF_BYTES - size)..(end as Cell + size).min(GRF_BYTES);
        let known = self.guesses.reach.get(&self.index).cloned();
        let hull = known.clone().map_or(range.clone(), |known| known.start.min(range.start)..known.end.max(range.end));
        self.guesses.reach_changed |= known != Some(hull.clone());
        self.guesses.reach.insert(self.index, hull);
        range
    }

    /// Notes what each indirect operand reaches, for an instruction that the interpreter will execute.
    pub(super) fn note_indirect_operands(&mut self) {
        let inst = self.inst;
        for chunk in self.chunks() {
            for source in inst.sources().iter().filter_map(|source| source.as_reg()).filter(|s| !s.place.is_direct()) {
                let addresses =
                    self.addresses(source.place, source.region.width, chunk, |lane| source.lane_offset(lane));
                self.note_reach(addresses, source.ty.bytes() as usize);
            }
            if !inst.dst.place.is_direct() {
                let addresses = self.addresses(inst.dst.place, 1, chunk, |lane| inst.dst.lane_offset(lane));
                self.note_reach(addresses, inst.dst.ty.bytes() as usize);
            }
        }
    }

    /// The destination, if its address is known.
    pub(super) fn direct_destination(&mut self) -> Translated<Dst> {
        let dst = self.inst.dst;
        if dst.place.is_direct() {
            return Ok(dst);
        }
        self.note_indirect_operands();
        let address = self.addresses(dst.place, 1, Chunk { first: 0, count: 1 }, |_| 0);
        let address = self.b.as_constant(address).filter(|&address| address < GRF_BYTES as u32).ok_or(Unsupported)?;
        Ok(Dst { place: Place::grf_at(address), ..dst })
    }

    /// Elements of `size` bytes, as their low and high dwords.
    pub(super) fn read_indirect(&mut self, addresses: Value, size: usize, chunk: Chunk) -> Pair {
        let range = self.note_reach(addresses, size);
        let rows = range.start / REG_BYTES..range.end.div_ceil(REG_BYTES);
        let is_argument = |row: usize| {
            let untouched = |cell| self.state.cells.writer(cell) == self.start.cells.writer(cell);
            let cells = (row * REG_BYTES).max(range.start)..((row + 1) * REG_BYTES).min(range.end);
            self.variant.payload.contains(&row)
                && !self.variant.per_thread.contains(&row)
                && cells.into_iter().all(untouched)
        };
        let in_payload = rows.clone().all(is_argument);
        let affine = self.b.affine(addresses).is_some();
        let aligned = size >= 4 && self.b[addresses].facts.zeros >= 2;
        if aligned && range.len() <= MOST_PERMUTED * REG_BYTES && !(affine && in_payload) {
            return [0, 4].map(|skip| self.pick(range.clone(), addresses, skip));
        }
        if !in_payload {
            for row in rows {
                let value = self.state.cells.read_slice(&mut self.b, Slice::dwords(row * REG_BYTES, LANES));
                let value = self.b.vector(value);
                self.effect(Op::Put(THREAD.plus(row * REG_BYTES)), &[value]);
            }
        }
        let memory = if in_payload { Memory::Payload } else { Memory::Registers };
        let (all, element) = (self.b.boolean(true), size.min(4) as u8);
        let target = Target { memory, offsets: addresses, high: None, mask: all, count: chunk.count, element };
        let parts = self.load(target, &[0, 4][..size.div_ceil(4)]);
        [parts[0], parts[parts.len() - 1]]
    }

    /// The dwords that lie `skip` bytes past the addresses.
    fn pick(&mut self, range: Range<Cell>, addresses: Value, skip: u32) -> Value {
        let start = range.start / 4 * 4;
        let offsets = self.b.with(IntOp::Add, addresses, skip.wrapping_sub(start as u32));
        let indices = self.b.with(IntOp::Shr, offsets, 2);
        (start..range.end).step_by(REG_BYTES).fold(Value::UNDEFINED, |earlier, first| {
            let dwords = Slice::dwords(first, (range.end - first).div_ceil(4).min(LANES));
            let dwords = self.state.cells.read_slice(&mut self.b, dwords);
            let picked = self.b.permute(dwords, indices);
            let here = self.b.compare_with(Test::Greater, indices, ((first - start) as u32 / 4).wrapping_sub(1));
            self.b.select(here, picked, earlier)
        })
    }
}
