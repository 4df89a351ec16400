//! The thread's registers at translation time: for each byte, the value that last wrote it.
//!
//! Nothing is packed into a register's shape unless something reads it that way. A value keeps one element in each
//! 32-bit lane, whatever the size and stride it was written with, and the bits above the element are unspecified.

use std::mem::offset_of;
use std::rc::Rc;

use cruller_hw::isa::{self, Arf, Flag, Reg};

use crate::ssa::{Builder, IntOp, LANES, Value};
use cruller_eu::thread::{GRF_BYTES, REG_BYTES, Thread};

/// A byte of a register, or a bit of a flag. Up to [`CONTROL`], it is also the offset in a [`Thread`].
pub(super) type Cell = usize;

pub(super) const ACC: Cell = offset_of!(Thread, acc);
pub(super) const ADDRESS: Cell = offset_of!(Thread, address);
/// `cr0`, and then `sr0`.
pub(super) const CONTROL: Cell = ADDRESS + REG_BYTES;
pub(super) const STATE: Cell = CONTROL + REG_BYTES / 2;
/// Each holds a mask.
pub(super) const FLAGS: Cell = CONTROL + REG_BYTES;
pub(super) const FLAG_BITS: usize = 64;
pub(super) const CELLS: usize = FLAGS + FLAG_BITS;

const _: () = assert!(ACC == GRF_BYTES && ADDRESS == ACC + 2 * REG_BYTES);
const _: () = assert!(offset_of!(Thread, state) - offset_of!(Thread, control) == STATE - CONTROL);

pub(super) fn flag_cell(flag: Flag, channel: u32) -> Cell {
    FLAGS + (32 * u32::from(flag.register()) + (16 * u32::from(flag.word()) + channel) % 32) as usize
}

/// The cell where a directly addressed operand starts, and the end of its register. Flags have 8 cells to a byte.
pub(super) fn extent(place: isa::Place) -> Option<(Cell, Cell)> {
    let isa::Place::Direct { reg, offset } = place else { return None };
    let offset = usize::from(offset);
    Some(match reg {
        Reg::Grf(grf) => (grf.address() as Cell + offset, ACC),
        Reg::Arf(Arf::Acc(number @ 0..2)) => (ACC + usize::from(number) * REG_BYTES + offset, ADDRESS),
        Reg::Arf(Arf::Address) => (ADDRESS + offset, CONTROL),
        Reg::Arf(Arf::Control) => (CONTROL + offset, STATE),
        Reg::Arf(Arf::State(0)) => (STATE + offset, FLAGS),
        Reg::Arf(Arf::Flag(number)) => (FLAGS + (usize::from(number) * 4 + offset) * 8, CELLS),
        _ => return None,
    })
}

/// Up to eight evenly spaced elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slice {
    start: u16,
    log2_stride: u8,
    /// The bytes in an element, times 16, plus the number of elements.
    shape: u8,
}

impl Slice {
    /// `stride` is a power of two, and at least `size`.
    pub const fn new(start: Cell, stride: usize, size: usize, count: usize) -> Slice {
        Slice { start: start as u16, log2_stride: stride.ilog2() as u8, shape: (size << 4 | count) as u8 }
    }

    pub const fn dwords(start: Cell, count: usize) -> Slice {
        Slice::new(start, 4, 4, count)
    }

    pub const fn flags(start: Cell, count: usize) -> Slice {
        Slice::new(start, 1, 1, count)
    }

    pub fn size(self) -> usize {
        usize::from(self.shape >> 4)
    }

    pub fn count(self) -> usize {
        usize::from(self.shape & 15)
    }

    /// The first cell of each element.
    pub fn elements(self) -> Elements {
        std::array::from_fn(|lane| (lane < self.count()).then(|| Cell::from(self.start) + (lane << self.log2_stride)))
    }

    pub fn cells(self) -> impl Iterator<Item = Cell> {
        self.elements().into_iter().flatten().flat_map(move |first| first..first + self.size())
    }
}

/// For each lane that matters, the first cell of its element.
pub(super) type Elements = [Option<Cell>; LANES];

/// What last wrote a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Writer {
    pub value: Value,
    pub slice: Slice,
}

/// A byte of a lane of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Byte {
    value: Value,
    lane: u8,
    index: u8,
}

const UNWRITTEN: Writer = Writer { value: Value::UNDEFINED, slice: Slice::dwords(0, 1) };

type Row = [Writer; REG_BYTES];

/// A copy shares its rows until they are written.
#[derive(Clone)]
pub(super) struct Cells(Vec<Rc<Row>>);

impl Cells {
    pub fn new() -> Cells {
        Cells(std::iter::repeat_n(Rc::new([UNWRITTEN; _]), CELLS / REG_BYTES).collect())
    }

    pub fn writer(&self, cell: Cell) -> Writer {
        self.0[cell / REG_BYTES][cell % REG_BYTES]
    }

    pub fn set(&mut self, cell: Cell, writer: Writer) {
        Rc::make_mut(&mut self.0[cell / REG_BYTES])[cell % REG_BYTES] = writer;
    }

    pub fn forget(&mut self, cell: Cell) {
        self.set(cell, UNWRITTEN);
    }

    pub fn write(&mut self, slice: Slice, value: Value) {
        for first in slice.elements().into_iter().flatten() {
            match Rc::make_mut(&mut self.0[first / REG_BYTES])
                .get_mut(first % REG_BYTES..first % REG_BYTES + slice.size())
            {
                Some(cells) => cells.fill(Writer { value, slice }),
                None => (first..first + slice.size()).for_each(|cell| self.set(cell, Writer { value, slice })),
            }
        }
    }

    /// The cells that another state may have written differently.
    pub fn differences<'a>(&'a self, other: &'a Cells) -> impl Iterator<Item = Cell> + 'a {
        let rows = (0..self.0.len()).filter(|&row| !Rc::ptr_eq(&self.0[row], &other.0[row]));
        rows.flat_map(|row| row * REG_BYTES..(row + 1) * REG_BYTES)
            .filter(|&cell| self.writer(cell) != other.writer(cell))
    }

    pub fn byte(&self, cell: Cell) -> Byte {
        let Writer { value, slice } = self.writer(cell);
        let offset = if value == Value::UNDEFINED { 0 } else { cell - Cell::from(slice.start) };
        Byte { value, lane: (offset >> slice.log2_stride) as u8, index: (offset % (1 << slice.log2_stride)) as u8 }
    }

    pub fn read_slice(&self, b: &mut Builder, slice: Slice) -> Value {
        self.read(b, slice.elements(), slice.size())
    }

    /// The value, in the common case that it is read just as it was written.
    fn as_written(&self, elements: &Elements, size: usize) -> Option<Value> {
        let writer = self.writer(elements[0]?);
        let is_intact = |&first: &Cell| {
            let cells = self.0[first / REG_BYTES][first % REG_BYTES..].get(..size);
            cells.is_some_and(|cells| cells.iter().all(|&cell| cell == writer))
        };
        let same_lanes = match writer.slice.count() {
            1 => elements.iter().flatten().all(|&first| first == Cell::from(writer.slice.start)),
            _ => *elements == writer.slice.elements(),
        };
        (same_lanes && elements.iter().flatten().all(is_intact)).then_some(writer.value)
    }

    /// Elements of `size` bytes, at most 4. A single one is a scalar.
    pub fn read(&self, b: &mut Builder, elements: Elements, size: usize) -> Value {
        if let Some(value) = self.as_written(&elements, size) {
            return value;
        }
        let (mut start, mut result) = (0, Value::UNDEFINED);
        while start < size {
            let firsts = elements.map(|element| Some(self.byte(element? + start)));
            let continues = |more: u8| {
                elements.iter().flatten().zip(firsts.iter().flatten()).all(|(&element, &first)| {
                    let next = self.byte(element + start + usize::from(more));
                    next == Byte { index: first.index + more, ..first } || next.value == Value::UNDEFINED
                })
            };
            let len = 1 + (1..(size - start) as u8).take_while(|&more| continues(more)).count();
            let mut part = gather(b, firsts);
            if start + len < size {
                part = b.with(IntOp::And, part, (1 << (8 * len)) - 1);
            }
            if start > 0 {
                part = b.with(IntOp::Shl, part, 8 * start as u32);
                part = b.or(result, part);
            }
            (start, result) = (start + len, part);
        }
        result
    }
}

/// A value with each byte at the bottom of its lane.
fn gather(b: &mut Builder, bytes: [Option<Byte>; LANES]) -> Value {
    let mut present = bytes.iter().flatten();
    let Some(first) = present.next() else { return Value::UNDEFINED };
    let value = match present.next() {
        None => b.extract(first.value, first.lane),
        Some(_) => b.assemble(bytes.map(|byte| byte.map(|byte| (byte.value, byte.lane)))),
    };
    let shifts = bytes.map(|byte| 8 * u32::from(byte.unwrap_or(*first).index));
    if shifts == [0; LANES] {
        return value;
    }
    let shifts = b.lanes(shifts);
    b.int(IntOp::Shr, value, shifts)
}
