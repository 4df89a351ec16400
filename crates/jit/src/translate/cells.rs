//! The thread's registers at translation time: for each byte, the value that last wrote it.
//!
//! Nothing is packed into a register's shape unless something reads it that way. A value keeps one element in each
//! 32-bit lane, whatever the size and stride it was written with, and the bits above the element are unspecified.

use std::mem::offset_of;
use std::ops::Range;
use std::rc::Rc;

use cruller_hw::isa::{self, Arf, Flag, Reg};

use crate::ssa::{Builder, IntOp, LaneSet, MOST_LANES, Value};
use cruller_eu::thread::{REG_BYTES, REG_FILE_BYTES, Thread};

/// A byte of a register, or a bit of a flag. Up to [`CONTROL`], it is also the offset in a [`Thread`].
pub type Cell = usize;

pub const ACC: Cell = offset_of!(Thread, acc);
pub const ADDRESS: Cell = offset_of!(Thread, address);
/// `cr0`, and then `sr0`.
pub const CONTROL: Cell = ADDRESS + REG_BYTES;
pub const STATE: Cell = CONTROL + REG_BYTES / 2;
/// Each holds a mask.
pub const FLAGS: Cell = CONTROL + REG_BYTES;
pub const FLAG_BITS: usize = 64;
pub const CELLS: usize = FLAGS + FLAG_BITS;

const _: () = assert!(ACC == REG_FILE_BYTES && ADDRESS == ACC + 2 * REG_BYTES);
const _: () = assert!(offset_of!(Thread, state) - offset_of!(Thread, control) == STATE - CONTROL);

pub fn flag_cell(flag: Flag, channel: u32) -> Cell {
    FLAGS + (32 * u32::from(flag.register()) + (16 * u32::from(flag.word()) + channel) % 32) as usize
}

/// The cell where a directly addressed operand starts, and the end of its register. Flags have 8 cells to a byte.
pub fn extent(place: isa::Place) -> Option<(Cell, Cell)> {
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

/// Evenly spaced elements, in consecutive lanes of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    start: u16,
    /// The bytes in an element, times 16, plus the logarithm of the stride.
    shape: u8,
    /// The first lane, times 16, plus one less than the number of elements.
    lanes: u8,
}

impl Slice {
    /// `stride` is a power of two, and at least `size`.
    pub const fn new(start: Cell, stride: usize, size: usize, count: usize, lane: usize) -> Slice {
        Slice {
            start: start as u16,
            shape: (size << 4) as u8 | stride.ilog2() as u8,
            lanes: (lane << 4 | (count - 1)) as u8,
        }
    }

    pub const fn dwords(start: Cell, count: usize) -> Slice {
        Slice::new(start, 4, 4, count, 0)
    }

    /// Any number of elements from `lane` on, split among vectors of `width`.
    pub fn runs(
        start: Cell,
        stride: usize,
        size: usize,
        count: usize,
        lane: usize,
        width: usize,
    ) -> impl Iterator<Item = Slice> {
        (lane / width * width..lane + count).step_by(width).map(move |vector| {
            let (first, end) = (vector.max(lane), (vector + width).min(lane + count));
            Slice::new(start + (first - lane) * stride, stride, size, end - first, first % width)
        })
    }

    /// Each flag lies in the lane of its channel.
    pub fn flags(start: Cell, count: usize, width: usize) -> impl Iterator<Item = Slice> {
        Slice::runs(start, 1, 1, count, (start - FLAGS) % width, width)
    }

    pub fn start(self) -> Cell {
        self.start.into()
    }

    /// The cell after the last.
    pub fn end(self) -> Cell {
        self.start() + (self.count() - 1) * self.stride() + self.size()
    }

    pub fn size(self) -> usize {
        usize::from(self.shape >> 4)
    }

    pub fn stride(self) -> usize {
        1 << (self.shape & 15)
    }

    pub fn count(self) -> usize {
        usize::from(self.lanes & 15) + 1
    }

    fn first_lane(self) -> usize {
        usize::from(self.lanes >> 4)
    }

    pub fn lanes(self) -> LaneSet {
        LaneSet::run(self.first_lane(), self.count())
    }

    /// The first cell of a lane's element.
    pub fn element(self, lane: usize) -> Cell {
        self.start() + (lane - self.first_lane()) * self.stride()
    }

    pub fn elements(self) -> Elements {
        self.lanes().map(|lane| self.element(lane))
    }

    pub fn cells(self) -> impl Iterator<Item = Cell> {
        (self.start()..self.end()).step_by(self.stride()).flat_map(move |first| first..first + self.size())
    }

    /// A key that puts the parts of one vector side by side: where lane 0 would lie, the stride, and the start.
    pub fn by_vector(self) -> (Cell, usize, Cell) {
        (self.start().wrapping_sub(self.first_lane() * self.stride()), self.stride(), self.start())
    }

    /// Both as one, if the other has the next lanes of the same vector.
    pub fn joined(self, next: Slice) -> Option<Slice> {
        let follows = next.shape == self.shape
            && next.first_lane() == self.first_lane() + self.count()
            && next.start() == self.element(next.first_lane());
        follows.then(|| {
            Slice::new(self.start(), self.stride(), self.size(), self.count() + next.count(), self.first_lane())
        })
    }
}

/// For each lane that matters, the first cell of its element.
pub type Elements = [Option<Cell>; MOST_LANES];

/// What last wrote a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Writer {
    pub value: Value,
    pub slice: Slice,
}

/// A byte of a lane of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Byte {
    value: Value,
    lane: u8,
    index: u8,
}

const UNWRITTEN: Writer = Writer { value: Value::UNDEFINED, slice: Slice::dwords(0, 1) };

type Row = [Writer; REG_BYTES];

/// A copy shares its rows until they are written.
#[derive(Clone)]
pub struct Cells(Vec<Rc<Row>>);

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

    pub fn forget_register(&mut self, start: Cell) {
        self.0[start / REG_BYTES] = Rc::new([UNWRITTEN; _]);
    }

    pub fn write(&mut self, slice: Slice, value: Value) {
        for run in runs_in_rows(slice) {
            Rc::make_mut(&mut self.0[run.start / REG_BYTES])[run.start % REG_BYTES..][..run.len()]
                .fill(Writer { value, slice });
        }
    }

    /// The cells that another state may have written differently.
    pub fn differences<'a>(&'a self, other: &'a Cells) -> impl Iterator<Item = Cell> + 'a {
        let rows = (0..self.0.len()).filter(|&row| !Rc::ptr_eq(&self.0[row], &other.0[row]));
        rows.flat_map(|row| row * REG_BYTES..(row + 1) * REG_BYTES)
            .filter(|&cell| self.writer(cell) != other.writer(cell))
    }

    fn byte(&self, cell: Cell) -> Byte {
        let Writer { value, slice } = self.writer(cell);
        let offset = if value == Value::UNDEFINED { 0 } else { cell - slice.start() };
        Byte {
            value,
            lane: (slice.first_lane() + offset / slice.stride()) as u8,
            index: (offset % slice.stride()) as u8,
        }
    }

    /// A single element is a scalar.
    pub fn read_slice(&self, b: &mut Builder, slice: Slice) -> Value {
        self.as_written(slice).unwrap_or_else(|| self.read(b, slice.elements(), slice.size()))
    }

    /// The value, in the common case that it is read just as it was written.
    fn as_written(&self, slice: Slice) -> Option<Value> {
        let writer = self.writer(slice.start());
        let is_intact = |run: Range<Cell>| {
            self.0[run.start / REG_BYTES][run.start % REG_BYTES..][..run.len()].iter().all(|&cell| cell == writer)
        };
        let same_lanes = match (writer.slice.count(), slice.count()) {
            (1, 1) => writer.slice.start == slice.start,
            _ => {
                (writer.slice.start, writer.slice.stride(), writer.slice.lanes)
                    == (slice.start, slice.stride(), slice.lanes)
            }
        };
        (same_lanes && runs_in_rows(slice).all(is_intact)).then_some(writer.value)
    }

    /// Elements of `size` bytes, at most 4. A single one is a scalar.
    pub fn read(&self, b: &mut Builder, elements: Elements, size: usize) -> Value {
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

/// The cells of a slice, in runs that each lie in one row.
fn runs_in_rows(slice: Slice) -> impl Iterator<Item = Range<Cell>> {
    let (mut next, end, is_packed) = (slice.start(), slice.end(), slice.stride() == slice.size());
    std::iter::from_fn(move || {
        let element = next - (next - slice.start()) % slice.stride();
        let element_end = if is_packed { end } else { element + slice.size() };
        let run = next..element_end.min((next / REG_BYTES + 1) * REG_BYTES);
        next = if run.end == element_end && !is_packed { element + slice.stride() } else { run.end };
        (run.start < end).then_some(run)
    })
}

/// A value with each byte at the bottom of its lane.
fn gather(b: &mut Builder, bytes: [Option<Byte>; MOST_LANES]) -> Value {
    let Some(&first) = bytes.iter().flatten().next() else { return Value::UNDEFINED };
    let value = if bytes.iter().flatten().all(|byte| (byte.value, byte.lane) == (first.value, first.lane)) {
        b.extract(first.value, first.lane.into())
    } else {
        b.assemble(bytes.map(|byte| byte.map(|byte| (byte.value, byte.lane.into()))))
    };
    if bytes.iter().flatten().all(|byte| byte.index == 0) {
        return value;
    }
    let shifts = b.lanes(|lane| 8 * u32::from(bytes[lane].unwrap_or(first).index));
    b.int(IntOp::Shr, value, shifts)
}
