//! Operands that `a0` points at.
//!
//! What is known of the address bounds the registers that it can reach. A few are picked from as values. More than
//! that, and any that are written, live in the frame.

use std::ops::Range;

use cruller_eu::thread::{REG_BYTES, REG_FILE_BYTES};
use cruller_hw::isa::{Dst, GenType, Place, RegSrc};

use super::cells::{ADDRESS, CONTROL, Cell, Cells, Slice};
use super::chunk::{Chunk, Pair, unzip, zip};
use super::footprint::{Reach, Reaches};
use super::memory::{Memory, Places};
use super::operands::Operands;
use super::steps::{Translated, Unsupported};
use crate::layout::Space;
use crate::rows::{Rows, rows_of};
use crate::ssa::{IntOp, Test, Value};
use crate::variant::Variant;

/// Up to this many vectors, picking among them beats going through memory.
const MOST_PERMUTED: usize = 4;

/// The indirect operands of one step.
pub struct Indirect<'a> {
    pub memory: &'a mut Memory,
    pub reaches: &'a mut Reaches,
    pub step: u32,
    pub variant: &'a Variant,
    /// As the thread started.
    pub start: &'a Cells,
}

/// Each lane's byte address in the register file. A row is so many lanes that share a word of `a0`.
fn addresses(ops: &mut Operands, place: Place, row: u8, chunk: Chunk, lane_offset: impl Fn(u32) -> u32) -> Value {
    let (word, offset, lanes_per_word) = match place {
        Place::IndirectRows { addr, offset } => (addr, offset, row.into()),
        Place::Indirect { addr, offset } => (addr, offset, usize::MAX),
        Place::Direct { .. } => return Value::UNDEFINED,
    };
    let words = chunk.each(|lane| (ADDRESS + 2 * (usize::from(word) + lane / lanes_per_word)).min(CONTROL - 2));
    let (bases, b) = (ops.read_elements(words, 2), &mut *ops.b);
    let mut bases = b.with(IntOp::And, bases, u16::MAX.into());
    let within = REG_BYTES as u32 - 1;
    if !ops.generation.indirect_offset_carries() && offset as u32 & within != 0 {
        let sum = b.with(IntOp::And, bases, within);
        let sum = b.with(IntOp::Add, sum, offset as u32 & within);
        let lost = b.with(IntOp::And, sum, within + 1);
        bases = b.sub(bases, lost);
    }
    let offsets = chunk.constant(b, |lane| lane_offset(lane as u32).wrapping_add_signed(offset.into()));
    let addresses = b.add(bases, offsets);
    b.with(IntOp::And, addresses, REG_FILE_BYTES as u32 - 1)
}

fn source_addresses(ops: &mut Operands, source: &RegSrc, chunk: Chunk) -> Value {
    addresses(ops, source.place, source.region.width, chunk, |lane| source.lane_offset(lane))
}

fn destination_addresses(ops: &mut Operands, chunk: Chunk) -> Value {
    let dst = ops.inst.dst;
    let by_lanes = matches!(dst.place, Place::IndirectRows { .. });
    addresses(ops, dst.place, 1, chunk, |lane| if by_lanes { 0 } else { dst.lane_offset(lane) })
}

/// The cells that elements at these addresses may lie in.
fn cells_at(ops: &Operands, addresses: Value, ty: GenType) -> Range<Cell> {
    let (facts, size) = (ops.b[addresses].facts, ty.bytes() as usize);
    (facts.min as Cell).min(REG_FILE_BYTES - size)..(facts.max as Cell + size).min(REG_FILE_BYTES)
}

fn dword_parts(ty: GenType) -> &'static [i32] {
    &[0, 4][..ty.bytes().div_ceil(4) as usize]
}

impl Indirect<'_> {
    /// Liveness will count the cells as used.
    fn note(&mut self, cells: Range<Cell>, in_frame: bool) {
        self.reaches.note(self.step, Reach { cells, in_frame });
    }

    /// Saving registers is a store that `Memory` does not see.
    fn expect_saving(&mut self, ops: &Operands, rows: Rows) {
        if rows & !ops.state.registers.saved != 0 {
            self.memory.recent.clear();
        }
    }

    /// Notes what each indirect operand reaches, for an instruction that the interpreter will execute.
    pub fn note_all(&mut self, ops: &mut Operands) {
        let inst = ops.inst;
        for chunk in ops.chunks() {
            for source in inst.sources().iter().filter_map(|source| source.as_reg()).filter(|s| !s.place.is_direct()) {
                let addresses = source_addresses(ops, source, chunk);
                self.note(cells_at(ops, addresses, source.ty), false);
            }
            if !inst.dst.place.is_direct() {
                let addresses = destination_addresses(ops, chunk);
                self.note(cells_at(ops, addresses, inst.dst.ty), false);
            }
        }
    }

    /// The destination, if its address is known.
    pub fn fixed_destination(&mut self, ops: &mut Operands) -> Option<Dst> {
        let dst = ops.inst.dst;
        let Place::Indirect { .. } = dst.place else { return dst.place.is_direct().then_some(dst) };
        let address = destination_addresses(ops, Chunk::ONE);
        let start = ops.b.as_constant(address)?;
        let cells =
            start as Cell..REG_FILE_BYTES.min((start + dst.lane_offset(ops.inst.lanes()).max(dst.ty.bytes())) as Cell);
        ops.state.registers.reclaim(ops.b, &mut self.memory.layout, rows_of(cells.clone()));
        self.note(cells, false);
        Some(Dst { place: Place::grf_at(start), ..dst })
    }

    /// Stores the results of an instruction whose destination is not fixed.
    pub fn write(&mut self, ops: &mut Operands, results: &[(Chunk, Pair)]) -> Translated {
        let ty = ops.inst.dst.ty;
        // Moves that were joined must not feed one another.
        if let (Place::IndirectRows { .. }, Some(source)) = (ops.inst.dst.place, ops.inst.src[0].as_reg()) {
            let start = source.place.grf_address().ok_or(Unsupported)? as Cell;
            let read = rows_of(start..start + source.lane_offset(ops.inst.lanes() - 1) as Cell + 1);
            for &(chunk, _) in results {
                let offsets = destination_addresses(ops, chunk);
                (read & rows_of(cells_at(ops, offsets, ty)) == 0).then_some(()).ok_or(Unsupported)?;
            }
        }
        for &(chunk, result) in results {
            let offsets = destination_addresses(ops, chunk);
            let cells = cells_at(ops, offsets, ty);
            self.expect_saving(ops, rows_of(cells.clone()));
            ops.state.registers.send_away(ops.b, &mut self.memory.layout, rows_of(cells.clone()));
            self.note(cells, true);
            let (lanes, mask, element) = (chunk.lanes(), ops.lanes_written(chunk, true), ty.bytes().min(4) as u8);
            let dwords = if ty == GenType::DF { unzip(ops.b, result, lanes) } else { result };
            let places = Places { space: Space::Registers, offsets, high: None, mask, lanes, element };
            self.memory.store(ops.b, places, dword_parts(ty), &dwords);
            self.memory.flush_stores(ops.b);
        }
        Ok(())
    }

    pub fn read(&mut self, ops: &mut Operands, source: &RegSrc, chunk: Chunk) -> Translated<Pair> {
        let (offsets, ty) = (source_addresses(ops, source, chunk), source.ty);
        let (cells, size) = (cells_at(ops, offsets, ty), ty.bytes() as usize);
        let rows = rows_of(cells.clone());
        if let Some(fixed) = ops.b.as_lanes(offsets) {
            ops.state.registers.fetch(ops.b, &mut self.memory.layout, rows);
            self.note(cells, false);
            let inside = chunk.lanes().iter().all(|lane| fixed[lane] as Cell + size <= REG_FILE_BYTES);
            let elements = chunk.lanes().map(|lane| fixed[lane] as Cell);
            return inside.then(|| ops.elements(elements, ty, chunk)).ok_or(Unsupported);
        }
        let is_argument = |cell: Cell| {
            let row = cell / REG_BYTES;
            self.variant.payload.contains(&row)
                && !self.variant.per_thread.contains(&row)
                && ops.state.registers.cells.writer(cell) == self.start.writer(cell)
        };
        let in_payload = cells.clone().all(is_argument);
        let is_row = ops.b.affine(offsets).is_some() && (in_payload || !ops.b.is_scalar(offsets));
        let is_few = cells.len() <= MOST_PERMUTED * 4 * ops.b.target.lanes && ops.state.registers.away & rows == 0;
        let picks = size >= 4 && ops.b[offsets].facts.zeros >= 2 && is_few && !is_row;
        let dwords = if picks {
            [0, 4]
                .map(|skip| if skip < size { pick(ops, cells.clone(), offsets, skip as u32) } else { Value::UNDEFINED })
        } else {
            if !in_payload {
                self.expect_saving(ops, rows);
                ops.state.registers.save(ops.b, &mut self.memory.layout, rows);
            }
            let space = if in_payload { Space::Payload } else { Space::Registers };
            // The addresses of lanes that sit out may point anywhere, and would hide a row.
            let (mask, lanes, element) = (ops.enabled(chunk), chunk.lanes(), size.min(4) as u8);
            let parts =
                self.memory.load(ops.b, Places { space, offsets, high: None, mask, lanes, element }, dword_parts(ty));
            [parts[0], parts[parts.len() - 1]]
        };
        self.note(cells, !picks && !in_payload);
        Ok(if ty == GenType::DF { zip(ops.b, dwords, chunk.lanes()) } else { dwords })
    }
}

/// The dwords that lie `skip` bytes past the addresses.
fn pick(ops: &mut Operands, cells: Range<Cell>, addresses: Value, skip: u32) -> Value {
    let (start, width) = (cells.start / 4 * 4, ops.b.target.lanes);
    let offsets = ops.b.with(IntOp::Add, addresses, skip.wrapping_sub(start as u32));
    let indices = ops.b.with(IntOp::Shr, offsets, 2);
    let dwords = |first: Cell| Slice::dwords(first, (cells.end - first).div_ceil(4).min(width));
    let vectors: Vec<Value> = (start..cells.end).step_by(4 * width).map(|first| ops.read(dwords(first))).collect();
    let together = if ops.b.target.permutes_pairs { 2 } else { 1 };
    (0..).step_by(together * width).zip(vectors.chunks(together)).fold(Value::UNDEFINED, |earlier, (first, table)| {
        let picked = ops.b.permute(indices, table);
        let here = ops.b.compare_with(Test::Greater, indices, u32::wrapping_sub(first, 1));
        ops.b.select(here, picked, earlier)
    })
}
