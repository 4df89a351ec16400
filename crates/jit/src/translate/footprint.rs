//! The cells that an instruction reads and writes, and for which channel.

use std::ops::Range;

use cruller_eu::thread::{REG_BYTES, REG_FILE_BYTES};
use cruller_hw::isa::{Arf, Dst, GenType, Inst, MathFn, Op, Place, PredMode, RegSrc, Src, Swizzle};
use cruller_hw::message::{BlockSize, Lengths, Message};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cells::{ACC, ADDRESS, CELLS, CONTROL, Cell, FLAG_BITS, FLAGS, Slice, extent, flag_cell};
use super::steps::Step;

/// The cells that a step's indirect operands can lie in.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Reach {
    pub cells: Range<Cell>,
    /// Whether it uses the frame's copy of them.
    pub in_frame: bool,
}

/// What the passes so far have found each step to reach.
#[derive(Default)]
pub struct Reaches {
    steps: FxHashMap<u32, Reach>,
    has_arrays: bool,
    pub changed: bool,
}

impl Reaches {
    pub fn of(&self, step: u32) -> Reach {
        self.steps.get(&step).cloned().unwrap_or_default()
    }

    pub fn has_arrays(&self) -> bool {
        self.has_arrays
    }

    pub fn note(&mut self, step: u32, Reach { cells, in_frame }: Reach) {
        let known = self.steps.get(&step).cloned();
        let cells = known
            .as_ref()
            .map_or(cells.clone(), |known| known.cells.start.min(cells.start)..known.cells.end.max(cells.end));
        let both = Reach { cells, in_frame: in_frame || known.as_ref().is_some_and(|known| known.in_frame) };
        self.has_arrays |= in_frame;
        self.changed |= known.as_ref() != Some(&both);
        self.steps.insert(step, both);
    }
}

/// Evenly spaced elements.
#[derive(Clone, Copy, Debug)]
pub struct Strided {
    pub start: Cell,
    pub stride: usize,
    pub size: usize,
    pub count: usize,
    /// The channel of the first element, if each is used for just one.
    pub channel: Option<u8>,
}

impl Strided {
    /// For no channel in particular.
    fn run(cells: Range<Cell>) -> Strided {
        Strided { start: cells.start, stride: cells.len(), size: cells.len(), count: 1, channel: None }
    }

    pub fn elements(self) -> impl Iterator<Item = (Range<Cell>, Option<u8>)> {
        (0..self.count).map(move |lane| {
            let start = self.start + lane * self.stride;
            (start.min(CELLS)..(start + self.size).min(CELLS), self.channel.map(|first| first + lane as u8))
        })
    }

    /// From its first cell to its last, with the gaps.
    pub fn hull(self) -> Range<Cell> {
        let len = self.count.checked_sub(1).map_or(0, |gaps| gaps * self.stride + self.size);
        self.start.min(CELLS)..(self.start + len).min(CELLS)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Write {
    pub cells: Strided,
    /// The instruction's first channel, even if it ignores the execution mask.
    lane: usize,
    /// Whether an enabled channel is sure to write.
    pub certain: bool,
    pub ty: GenType,
}

impl Write {
    /// The slices that translation is likely to write it as, in vectors of `width`.
    pub fn slices(self, width: usize) -> SmallVec<[Slice; 4]> {
        let (Strided { start, stride, size, count, .. }, lane) = (self.cells, self.lane);
        let mut slices: SmallVec<[Slice; 4]> = match (self.ty, stride) {
            (GenType::DF, 8) => Slice::runs(start, 4, 4, 2 * count, 2 * lane, width).collect(),
            _ => (0..size)
                .step_by(4)
                .flat_map(|skip| Slice::runs(start + skip, stride, size.min(4), count, lane, width))
                .collect(),
        };
        slices.retain(|slice| slice.end() <= CELLS);
        slices
    }

    /// Cells that may be written, by no channel in particular.
    fn somewhere(cells: Range<Cell>) -> Write {
        let (start, count) = (cells.start / 4 * 4, cells.end.div_ceil(4) - cells.start / 4);
        Write {
            cells: Strided { start, stride: 4, size: 4, count, channel: None },
            lane: 0,
            certain: false,
            ty: GenType::UD,
        }
    }
}

pub struct Footprint<'a> {
    step: &'a Step,
    inst: &'a Inst,
    reach: Range<Cell>,
}

/// The bytes between a source's elements, if they are evenly spaced.
fn even_stride(source: &RegSrc, inst: &Inst) -> Option<usize> {
    let stride = source.region.stride(inst.lanes()).filter(|_| source.swizzle == Swizzle::XYZW)?;
    Some((stride * source.ty.bytes()) as usize)
}

/// [`RegSrc::lane_offset`], without its divisions for the usual regions.
pub fn lane_offsets(source: &RegSrc, inst: &Inst) -> impl Fn(usize) -> usize + use<> {
    let (source, stride) = (*source, even_stride(source, inst));
    move |lane| stride.map_or_else(|| source.lane_offset(lane as u32) as usize, |stride| lane * stride)
}

/// Whether an instruction is a move to nowhere, which compilers add only to make hardware wait for its source.
pub fn is_void(inst: &Inst) -> bool {
    let nowhere = inst.dst.place.is_null() || inst.dst.place.as_arf() == Some(Arf::Notification);
    inst.op == Op::Mov && nowhere && inst.cond.is_none() && !inst.acc_write
}

/// Where an instruction's implicit accumulator operand lies.
pub fn accumulator(inst: &Inst) -> Dst {
    let offset = if let Place::Direct { offset, .. } = inst.dst.place { offset } else { 0 };
    Dst { place: Place::arf(Arf::Acc(0), offset), ..inst.dst }
}

/// The first cell of a register of a send's payload.
pub fn payload_register(inst: &Inst, lengths: Option<Lengths>, register: u32) -> Cell {
    let first = lengths.map_or(Lengths::MAX_PAYLOAD, |lengths| lengths.first);
    let (source, register) = if register < first { (0, register) } else { (1, register - first) };
    let start = inst.src[source].as_reg().and_then(|source| source.place.as_grf()).map_or(0, |grf| grf.address());
    (start as Cell + register as usize * REG_BYTES).min(REG_FILE_BYTES - REG_BYTES)
}

impl Footprint<'_> {
    /// `reach` is that of the indirect operands.
    pub fn new(step: &Step, reach: Range<Cell>) -> Footprint<'_> {
        Footprint { step, inst: &step.inst, reach }
    }

    fn channel(&self, lane: u32) -> Option<u8> {
        (!self.inst.no_mask).then(|| self.inst.channel_offset + lane as u8)
    }

    pub fn reads(&self, read: &mut impl FnMut(Strided)) {
        let inst = self.inst;
        if is_void(inst) {
            return;
        }
        read(Strided::run(CONTROL..CONTROL + 4));
        match inst.predicate.map(|predicate| predicate.mode) {
            None => {}
            Some(PredMode::Normal) => (0..inst.lanes()).for_each(|lane| {
                let cell = flag_cell(inst.flag, u32::from(inst.channel_offset) + lane);
                read(Strided {
                    channel: self.channel(lane).filter(|_| inst.lanes() > 1),
                    ..Strided::run(cell..cell + 1)
                });
            }),
            Some(mode) => match mode.group() {
                Some((width, _)) => {
                    let first = flag_cell(inst.flag, inst.channel_offset.into()) / width as usize * width as usize;
                    read(Strided::run(first..first + width.max(inst.lanes()) as usize));
                }
                None => read(Strided::run(FLAGS..FLAGS + FLAG_BITS)),
            },
        }
        // Where a `ret` goes is known from the call.
        if inst.op == Op::Ret {
            return;
        } else if inst.op.is_send() {
            return self.payload(read);
        }
        if inst.op.has_dst() && !inst.dst.place.is_direct() {
            read(Strided::run(ADDRESS..CONTROL));
        }
        if inst.op == Op::Mac {
            read(Strided::run(ACC..ADDRESS));
        }
        inst.sources().iter().filter_map(Src::as_reg).for_each(|source| self.source(source, read));
    }

    fn source(&self, source: &RegSrc, read: &mut impl FnMut(Strided)) {
        let Some((start, _)) = extent(source.place) else {
            if !source.place.is_direct() {
                read(Strided::run(ADDRESS..CONTROL));
                read(Strided::run(self.reach.clone()));
            }
            return;
        };
        let scale = if start >= FLAGS { 8 } else { 1 };
        let (size, count) = (source.ty.bytes() as usize * scale, self.inst.lanes() as usize);
        match even_stride(source, self.inst) {
            _ if source.region.is_scalar() && !self.inst.align16 => read(Strided::run(start..start + size)),
            Some(stride) => read(Strided { start, stride: stride * scale, size, count, channel: self.channel(0) }),
            None => (0..self.inst.lanes()).for_each(|lane| {
                let first = start + source.lane_offset(lane) as usize * scale;
                read(Strided { channel: self.channel(lane), ..Strided::run(first..first + size) });
            }),
        }
    }

    fn payload(&self, read: &mut impl FnMut(Strided)) {
        let Step { message, lengths, .. } = *self.step;
        if self.inst.ends_thread() || matches!(message, Some(Message::Barrier | Message::Fence { .. })) {
            return;
        }
        let registers = lengths.map_or(2 * Lengths::MAX_PAYLOAD, |lengths| lengths.first + lengths.second);
        if lengths.is_none() {
            read(Strided::run(ADDRESS..CONTROL));
        }
        let header = message.map_or(0, |message| message.has_header().into());
        for register in 0..registers {
            let start = payload_register(self.inst, lengths, register);
            let Some((lanes, address_size, data_size)) = message.and_then(lane_sizes).filter(|_| register >= header)
            else {
                read(Strided::run(start..start + REG_BYTES));
                continue;
            };
            let addresses = message.map_or(0, |message| message.address_regs());
            let (size, index) = match (register - header).checked_sub(addresses) {
                Some(index) => (data_size, index),
                None => (address_size, register - header),
            };
            let per_register = REG_BYTES as u32 / size;
            let first_lane = index * per_register % lanes;
            let (size, count) =
                (size as usize, self.inst.lanes().saturating_sub(first_lane).min(per_register) as usize);
            read(Strided { start, stride: size, size, count, channel: self.channel(first_lane) });
        }
    }

    pub fn writes(&self) -> SmallVec<[Write; 4]> {
        let inst = self.inst;
        let cells = Strided { start: 0, stride: 1, size: 1, count: inst.lanes() as usize, channel: self.channel(0) };
        let certain = inst.predicate.is_none() || inst.op == Op::Sel;
        let like = Write { cells, lane: inst.channel_offset.into(), certain, ty: GenType::UD };
        let moved = |write: Write, start| Write { cells: Strided { start, ..write.cells }, ..write };
        let mut writes = SmallVec::new();
        if inst.op.is_send() {
            self.response(like, &mut writes);
        } else if inst.op == Op::Call {
            writes.extend(extent(inst.dst.place).map(|(start, _)| Write::somewhere(start..start + 8)));
        } else if inst.op.has_dst() {
            let main = self.destination(&inst.dst, like);
            writes.extend(main);
            if let Some(main) = main.filter(|_| inst.math_fn() == Some(MathFn::IntDivRem)) {
                writes.push(moved(main, main.cells.start + REG_BYTES));
            }
            if inst.acc_write {
                writes.extend(self.destination(&accumulator(inst), like));
            }
            if inst.writes_flag() {
                writes.push(moved(like, flag_cell(inst.flag, inst.channel_offset.into())));
            }
        }
        writes
    }

    fn destination(&self, dst: &Dst, like: Write) -> Option<Write> {
        if !dst.place.is_direct() {
            return Some(Write::somewhere(self.reach.clone()));
        }
        let (start, _) = extent(dst.place)?;
        let (size, ty) = (dst.ty.bytes() as usize, dst.ty);
        let stride = size * usize::from(dst.stride.max(1));
        let certain = like.certain && (0..4).all(|lane| dst.write_mask.writes(lane));
        if start >= FLAGS {
            let certain = certain && like.cells.channel.is_none() && stride == size;
            let cells = Strided { start, count: like.cells.count * stride * 8, channel: None, ..like.cells };
            return Some(Write { cells, lane: start - FLAGS, certain, ..like });
        }
        Some(Write { cells: Strided { start, stride, size, ..like.cells }, certain, ty, ..like })
    }

    fn response(&self, like: Write, writes: &mut SmallVec<[Write; 4]>) {
        let Some(start) = self.inst.dst.place.as_grf().map(|grf| grf.address() as Cell) else { return };
        let Step { message, lengths, .. } = *self.step;
        let registers = lengths.map_or(Lengths::MAX_RESPONSE, |lengths| lengths.response);
        let end = REG_FILE_BYTES.min(start + registers as usize * REG_BYTES);
        if let Some((lanes, _, size)) = message.and_then(lane_sizes) {
            let (count, size) = (like.cells.count.min(lanes as usize), size as usize);
            let parts = (start..end).step_by(lanes as usize * size);
            writes.extend(
                parts.map(|start| Write { cells: Strided { start, stride: size, size, count, ..like.cells }, ..like }),
            );
        } else {
            let whole = |size: BlockSize| size.bytes() as usize >= REG_BYTES;
            let fills = match message {
                Some(Message::Block { size, .. }) => whole(size),
                other => matches!(other, Some(Message::Scratch { .. })),
            };
            writes.push(Write { certain: fills && like.certain && self.inst.no_mask, ..Write::somewhere(start..end) });
        }
    }
}

/// For a message whose lanes are independent: its lanes, and the bytes that each has in an address and in data.
fn lane_sizes(message: Message) -> Option<(u32, u32, u32)> {
    let lanes = message.simd()?.lanes();
    Some(match message {
        Message::Untyped { space, header: false, .. } => (lanes, space.address_bytes(), 4),
        Message::Scattered { space, element, .. } => (lanes, space.address_bytes(), element.register_bytes()),
        Message::Atomic { space, wide, header: false, .. } => (lanes, space.address_bytes(), if wide { 8 } else { 4 }),
        Message::Sample { half: false, .. } => (lanes, 4, 4),
        _ => return None,
    })
}
