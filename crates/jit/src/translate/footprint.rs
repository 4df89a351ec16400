//! The cells that an instruction reads and writes, and for which channel.

use std::ops::Range;

use cruller_hw::isa::{Arf, Descriptor, Dst, GenType, Inst, MathFn, Op, Place, PredMode, RegSrc, Src, Swizzle};
use cruller_hw::message::{BlockSize, Lengths, Message};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cells::{ACC, ADDRESS, CELLS, CONTROL, Cell, FLAG_BITS, FLAGS, Slice, extent, flag_cell};
use crate::ssa::LANES;
use cruller_eu::program::Instruction;
use cruller_eu::thread::{GRF_BYTES, REG_BYTES};

/// For each instruction with an indirect operand, the cells that it has been found to reach.
pub(super) type Reach = FxHashMap<u32, Range<Cell>>;

/// Evenly spaced elements that an instruction writes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Write {
    pub start: Cell,
    pub stride: usize,
    pub size: usize,
    pub count: usize,
    /// The channel of the first element, unless the write ignores the execution mask.
    pub channel: Option<u8>,
    /// Whether an enabled channel is sure to write.
    pub certain: bool,
    pub ty: GenType,
}

impl Write {
    pub fn elements(self) -> impl Iterator<Item = (Range<Cell>, Option<u8>)> {
        (0..self.count).map(move |lane| {
            let start = self.start + lane * self.stride;
            (start.min(CELLS)..(start + self.size).min(CELLS), self.channel.map(|first| first + lane as u8))
        })
    }

    /// From its first cell to its last, with the gaps.
    pub fn hull(self) -> Range<Cell> {
        self.start.min(CELLS)..(self.start + self.count * self.stride).min(CELLS)
    }

    pub fn cells(self) -> impl Iterator<Item = Cell> {
        self.elements().flat_map(|(cells, _)| cells)
    }

    /// The slices that translation writes it as.
    pub fn slices(self) -> SmallVec<[Slice; 4]> {
        let packed = self.ty == GenType::DF && self.stride == 8;
        let (stride, count) = if packed { (4, 2 * self.count) } else { (self.stride, self.count) };
        let halves: &[usize] = if self.size == 8 && !packed { &[0, 4] } else { &[0] };
        let slice = move |first: usize, half: usize| {
            Slice::new(self.start + first * stride + half, stride, self.size.min(4), LANES.min(count - first))
        };
        let slices = (0..count).step_by(LANES).flat_map(|first| halves.iter().map(move |&half| slice(first, half)));
        slices.filter(|slice| slice.cells().all(|cell| cell < CELLS)).collect()
    }

    /// Cells that may be written, by no channel in particular.
    fn somewhere(cells: Range<Cell>) -> Write {
        let (start, count) = (cells.start / 4 * 4, cells.end.div_ceil(4) - cells.start / 4);
        Write { start, stride: 4, size: 4, count, channel: None, certain: false, ty: GenType::UD }
    }
}

pub(super) struct Footprint<'a> {
    instruction: &'a Instruction,
    inst: &'a Inst,
    reach: Range<Cell>,
}

/// [`RegSrc::lane_offset`], without its divisions for the usual regions.
pub(super) fn lane_offsets(source: &RegSrc, inst: &Inst) -> impl Fn(usize) -> usize + use<> {
    let (source, stride) = (*source, source.region.stride(inst.lanes()).filter(|_| source.swizzle == Swizzle::XYZW));
    move |lane| {
        stride.map_or_else(|| source.lane_offset(lane as u32), |stride| lane as u32 * stride * source.ty.bytes())
            as usize
    }
}

/// Whether an instruction is a move to nowhere, which compilers add only to make hardware wait for its source.
pub(super) fn is_void(inst: &Inst) -> bool {
    let nowhere = inst.dst.place.is_null() || inst.dst.place.as_arf() == Some(Arf::Notification);
    inst.op == Op::Mov && nowhere && inst.cond.is_none() && !inst.acc_write
}

/// Where an instruction's implicit accumulator operand lies.
pub(super) fn accumulator(inst: &Inst) -> Dst {
    let offset = if let Place::Direct { offset, .. } = inst.dst.place { offset } else { 0 };
    Dst { place: Place::arf(Arf::Acc(0), offset), ..inst.dst }
}

impl Footprint<'_> {
    pub fn of<'a>(instruction: &'a Instruction, index: u32, reach: &Reach) -> Footprint<'a> {
        Footprint { instruction, inst: &instruction.inst, reach: reach.get(&index).cloned().unwrap_or_default() }
    }

    fn channel(&self, lane: u32) -> Option<u8> {
        (!self.inst.no_mask).then(|| self.inst.channel_offset + lane as u8)
    }

    /// Calls `read` with each run of cells, and the channel that it is read for if there is just one.
    pub fn reads(&self, read: &mut impl FnMut(Range<Cell>, Option<u8>)) {
        let inst = self.inst;
        if is_void(inst) {
            return;
        }
        let mut read = |cells: Range<Cell>, channel| read(cells.start.min(CELLS)..cells.end.min(CELLS), channel);
        read(CONTROL..CONTROL + 4, None);
        match inst.predicate.map(|predicate| predicate.mode) {
            None => {}
            Some(PredMode::Normal) => (0..inst.lanes()).for_each(|lane| {
                let cell = flag_cell(inst.flag, u32::from(inst.channel_offset) + lane);
                read(cell..cell + 1, self.channel(lane).filter(|_| inst.lanes() > 1));
            }),
            Some(mode) => match mode.group() {
                Some((width, _)) => {
                    let first = flag_cell(inst.flag, inst.channel_offset.into()) / width as usize * width as usize;
                    read(first..first + width.max(inst.lanes()) as usize, None);
                }
                None => read(FLAGS..FLAGS + FLAG_BITS, None),
            },
        }
        // Where a `ret` goes is known from the call.
        if inst.op == Op::Ret {
            return;
        } else if inst.op.is_send() {
            return self.payload(&mut read);
        }
        if inst.op.has_dst() && !inst.dst.place.is_direct() {
            read(ADDRESS..CONTROL, None);
        }
        if inst.op == Op::Mac {
            read(ACC..ADDRESS, None);
        }
        inst.sources().iter().filter_map(Src::as_reg).for_each(|source| self.source(source, &mut read));
    }

    fn source(&self, source: &RegSrc, read: &mut impl FnMut(Range<Cell>, Option<u8>)) {
        let Some((start, _)) = extent(source.place) else {
            if !source.place.is_direct() {
                read(ADDRESS..CONTROL, None);
                read(self.reach.clone(), None);
            }
            return;
        };
        let scale = if start >= FLAGS { 8 } else { 1 };
        let size = source.ty.bytes() as usize * scale;
        if source.region.is_scalar() && !self.inst.align16 {
            return read(start..start + size, None);
        }
        let offset = lane_offsets(source, self.inst);
        for lane in 0..self.inst.lanes() {
            let first = start + offset(lane as usize) * scale;
            read(first..first + size, self.channel(lane));
        }
    }

    fn lengths(&self) -> Option<Lengths> {
        let info = self.inst.send_info()?;
        let (Descriptor::Imm(desc), Descriptor::Imm(ex_desc)) = (info.desc, info.ex_desc) else { return None };
        Some(Lengths::of(desc, ex_desc))
    }

    /// The first cell of a register of a send's payload.
    pub fn payload_register(&self, register: u32) -> Cell {
        let first = self.lengths().map_or(Lengths::MAX_PAYLOAD, |lengths| lengths.first);
        let (source, register) = if register < first { (0, register) } else { (1, register - first) };
        let start =
            self.inst.src[source].as_reg().and_then(|source| source.place.as_grf()).map_or(0, |grf| grf.address());
        (start as Cell + register as usize * REG_BYTES).min(GRF_BYTES - REG_BYTES)
    }

    fn payload(&self, read: &mut impl FnMut(Range<Cell>, Option<u8>)) {
        let message = self.instruction.message;
        if self.inst.ends_thread() || matches!(message, Some(Message::Barrier | Message::Fence { .. })) {
            return;
        }
        let registers = self.lengths().map_or(2 * Lengths::MAX_PAYLOAD, |lengths| lengths.first + lengths.second);
        if self.lengths().is_none() {
            read(ADDRESS..CONTROL, None);
        }
        let header = message.map_or(0, |message| message.has_header().into());
        for register in 0..registers {
            let start = self.payload_register(register);
            let Some((lanes, address_size, data_size)) = message.and_then(lane_sizes).filter(|_| register >= header)
            else {
                read(start..start + REG_BYTES, None);
                continue;
            };
            let addresses = message.map_or(0, |message| message.address_regs());
            let (size, index) = match (register - header).checked_sub(addresses) {
                Some(index) => (data_size, index),
                None => (address_size, register - header),
            };
            let per_register = REG_BYTES as u32 / size;
            let first_lane = index * per_register % lanes;
            for lane in first_lane..self.inst.lanes().min(first_lane + per_register) {
                let first = start + ((lane - first_lane) * size) as usize;
                read(first..first + size as usize, self.channel(lane));
            }
        }
    }

    pub fn writes(&self) -> SmallVec<[Write; 4]> {
        let inst = self.inst;
        let certain = inst.predicate.is_none() || inst.op == Op::Sel;
        let count = inst.lanes() as usize;
        let like = Write { start: 0, stride: 1, size: 1, count, channel: self.channel(0), certain, ty: GenType::UD };
        let mut writes = SmallVec::new();
        if inst.op.is_send() {
            self.response(like, &mut writes);
        } else if inst.op == Op::Call {
            writes.extend(extent(inst.dst.place).map(|(start, _)| Write::somewhere(start..start + 8)));
        } else if inst.op.has_dst() {
            let main = self.destination(&inst.dst, like);
            writes.extend(main);
            if let Some(main) = main.filter(|_| inst.math_fn() == Some(MathFn::IntDivRem)) {
                writes.push(Write { start: main.start + REG_BYTES, ..main });
            }
            if inst.acc_write {
                writes.extend(self.destination(&accumulator(inst), like));
            }
            if inst.writes_flag() {
                writes.push(Write { start: flag_cell(inst.flag, inst.channel_offset.into()), ..like });
            }
        }
        writes
    }

    fn destination(&self, dst: &Dst, like: Write) -> Option<Write> {
        if let Place::Indirect { .. } = dst.place {
            return Some(Write::somewhere(self.reach.clone()));
        }
        let (start, _) = extent(dst.place)?;
        let (size, ty) = (dst.ty.bytes() as usize, dst.ty);
        let stride = size * usize::from(dst.stride.max(1));
        let certain = like.certain && (0..4).all(|lane| dst.write_mask.writes(lane));
        if start >= FLAGS {
            let certain = certain && like.channel.is_none() && stride == size;
            return Some(Write { start, count: like.count * stride * 8, channel: None, certain, ..like });
        }
        Some(Write { start, stride, size, certain, ty, ..like })
    }

    fn response(&self, like: Write, writes: &mut SmallVec<[Write; 4]>) {
        let Some(start) = self.inst.dst.place.as_grf().map(|grf| grf.address() as Cell) else { return };
        let registers = self.lengths().map_or(Lengths::MAX_RESPONSE, |lengths| lengths.response);
        let end = GRF_BYTES.min(start + registers as usize * REG_BYTES);
        let message = self.instruction.message;
        if let Some((lanes, _, size)) = message.and_then(lane_sizes) {
            let (count, size) = (like.count.min(lanes as usize), size as usize);
            let parts = (start..end).step_by(lanes as usize * size);
            writes.extend(parts.map(|start| Write { start, stride: size, size, count, ..like }));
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
