//! Messages: from a payload to accesses, and from their results to the response.

use std::mem::offset_of;

use cruller_hw::isa;
use cruller_hw::message::{self, Access, BlockSize, Bti, Element, Message, Simd, Space, header};

use super::access::{Parts, Target};
use super::cells::{Cell, Slice};
use super::operand::{Chunk, Staged};
use super::start::scalar_field;
use super::{Translated, Translator, Unsupported};
use crate::layout::{Context, LOCAL_OFFSET_BITS, Memory};
use crate::ssa::{Address, IntOp, LANES, Op, Test, Value};
use cruller_eu::thread::{GRF_BYTES, REG_BYTES};

/// The bits of a header's [`header::BASE`] that are an address.
const BASE_BITS: u32 = !0x3ff;
/// A fence this close before a barrier is part of it.
const BARRIER_DISTANCE: usize = 8;

/// A message with an address for each lane.
#[derive(Clone, Copy)]
struct PerLane {
    space: Space,
    simd: Simd,
    header: bool,
    /// Bytes that an address counts.
    unit: u32,
    element: u8,
    /// Dwords that a lane has in each part of the data.
    dwords: usize,
}

impl Translator<'_> {
    pub(super) fn send(&mut self) -> Translated {
        if self.inst.ends_thread() {
            return Ok(());
        }
        let message = self.program.code[self.index as usize].message.ok_or(Unsupported)?;
        if self.response() + message.response_regs() as usize * REG_BYTES > GRF_BYTES {
            return Err(Unsupported);
        }
        let dwords = |space, simd, header| PerLane { space, simd, header, unit: 1, element: 4, dwords: 1 };
        match message {
            Message::Untyped { access, space, simd, channels, header } if !header || self.header_is_plain() => {
                let parts: Vec<i32> = channels.iter().map(|channel| 4 * channel as i32).collect();
                self.transfer(message, dwords(space, simd, header), access, &parts)
            }
            Message::Scattered { access, space, simd, element, header } => {
                let (bytes, plain) = (element.memory_bytes(), dwords(space, simd, header));
                let unit = if matches!(element, Element::Dwords(_)) && !space.is_a64() { 4 } else { 1 };
                let form = PerLane { unit, element: bytes.min(4) as u8, dwords: bytes.div_ceil(4) as usize, ..plain };
                let parts: Vec<i32> = (0..(element.parts() * bytes) as i32).step_by(4).collect();
                self.transfer(message, form, access, &parts)
            }
            Message::Atomic { space, simd, op, wide: false, returns, header } if !header || self.header_is_plain() => {
                self.update(message, dwords(space, simd, header), op, returns)
            }
            Message::Block { access, space, size, unaligned } => {
                let (memory, offset, high) = self.block_address(space, unaligned)?;
                self.block(access, size, memory, offset, high)
            }
            Message::Scratch { access, offset, regs, per_dword } if per_dword || self.inst.no_mask => {
                let base = self.header_base();
                let start = scalar_field(&mut self.b, Address::context(offset_of!(Context, scratch_base)));
                let base = self.b.sub(base, start);
                let offset = self.b.with(IntOp::Add, base, u32::from(offset) * isa::GRF_BYTES);
                self.block(access, BlockSize::Regs(regs), Memory::Scratch, offset, None)
            }
            _ if message.response_regs() > 0 && self.inst.dst.place.is_null() => Err(Unsupported),
            Message::Sample { .. } => self.sample(message),
            Message::Typed { access, surface, group, channels, coords, header } => {
                self.typed(access, surface, group, channels, coords, header)
            }
            Message::Fence { .. } | Message::RenderFence { .. } | Message::Barrier | Message::SamplerFlush => {
                self.settle_memory();
                if self.is_lone_fence(self.index) {
                    self.effect(Op::Fence, &[]);
                }
                Ok(())
            }
            _ => Err(Unsupported),
        }
    }

    /// Whether an instruction is a fence that other groups may rely on. Within a group, x86's own order is enough.
    pub(super) fn is_lone_fence(&self, index: u32) -> bool {
        let code = &self.program.code[index as usize..];
        let mut following = code.iter().take(BARRIER_DISTANCE).take_while(|next| !next.inst.op.is_branch());
        matches!(code[0].message, Some(Message::Fence { .. }))
            && !following.any(|next| next.message == Some(Message::Barrier))
    }

    pub(super) fn response(&self) -> Cell {
        self.inst.dst.place.as_grf().map_or(0, |grf| grf.address() as Cell)
    }

    pub(super) fn header(&mut self, dword: u32) -> Value {
        let first = self.footprint().payload_register(0) + 4 * dword as usize;
        self.state.cells.read_slice(&mut self.b, Slice::dwords(first, 1))
    }

    /// Whether the header is known to enable every lane, and to hold no offset.
    fn header_is_plain(&mut self) -> bool {
        let [mask, offset] = [header::SAMPLE_MASK, header::OFFSET].map(|dword| self.header(dword));
        self.b.as_constant(mask).is_some_and(|mask| mask as u16 == u16::MAX) && self.b.as_constant(offset) == Some(0)
    }

    fn header_base(&mut self) -> Value {
        let base = self.header(header::BASE);
        self.b.with(IntOp::And, base, BASE_BITS)
    }

    /// One dword for each lane, from a part of the payload in which a lane has `dwords` of them.
    pub(super) fn payload(&mut self, register: u32, dwords: usize, dword: usize, chunk: Chunk) -> Value {
        let footprint = self.footprint();
        let elements = chunk.each(|lane| {
            let offset = 4 * (lane * dwords + dword);
            footprint.payload_register(register + (offset / REG_BYTES) as u32) + offset % REG_BYTES
        });
        self.state.cells.read(&mut self.b, elements, 4)
    }

    /// Where 32-bit offsets into a space lead: the memory, the offsets there, and their high halves if it is stateless.
    fn resolve_offsets(
        &mut self,
        bti: Bti,
        mut offsets: Value,
        header: bool,
    ) -> Translated<(Memory, Value, Option<Value>)> {
        match bti {
            Bti::LOCAL => Ok((Memory::Local, self.untagged(offsets), None)),
            Bti(..Bti::TABLE_ENTRIES) => Ok((Memory::Table(bti), offsets, None)),
            _ if bti.is_stateless() => {
                if header {
                    let base = self.header_base();
                    offsets = self.b.add(offsets, base);
                }
                let base = Address::context(offset_of!(Context, general_base));
                let [low, high] = [base, base.plus(4)].map(|half| scalar_field(&mut self.b, half));
                let sum = self.b.add(offsets, low);
                let carry = self.b.compare(Test::Above, low, sum);
                Ok((Memory::Stateless, sum, Some(self.b.sub(high, carry))))
            }
            _ => Err(Unsupported),
        }
    }

    /// Drops a constant from above the bits of a local offset that count. Intel's compiler leaves a tag there.
    fn untagged(&mut self, offsets: Value) -> Value {
        let extended = |constant: u32| constant as i16 as u32;
        let is_tagged = |constant: u32| constant > LOCAL_OFFSET_BITS && constant != extended(constant);
        if let Some((base, lanes)) = self.b.affine(offsets).filter(|(_, lanes)| is_tagged(lanes[0])) {
            return self.b.ramp(base, lanes.map(|lane| lane.wrapping_sub(lanes[0] & !LOCAL_OFFSET_BITS)));
        }
        for op in [IntOp::Add, IntOp::Or] {
            if let Some((rest, constant)) = self.b.matching(op, offsets).filter(|&(_, constant)| is_tagged(constant)) {
                return self.b.with(op, rest, constant & LOCAL_OFFSET_BITS);
            }
        }
        offsets
    }

    pub(super) fn active_lanes(&mut self, chunk: Chunk) -> Value {
        let (enabled, predicate) = (self.enabled(chunk), self.predicate(chunk));
        self.b.and(enabled, predicate)
    }

    fn target(&mut self, form: PerLane, chunk: Chunk) -> Translated<Target> {
        let register = form.header.into();
        let (memory, offsets, high) = if form.space.is_a64() {
            (Memory::Stateless, self.payload(register, 2, 0, chunk), Some(self.payload(register, 2, 1, chunk)))
        } else {
            let mut offsets = self.payload(register, 1, 0, chunk);
            if form.header {
                let shared = self.header(header::OFFSET);
                offsets = self.b.add(offsets, shared);
            }
            let offsets = self.b.with(IntOp::Mul, offsets, form.unit);
            self.resolve_offsets(form.space.bti(), offsets, form.header)?
        };
        Ok(Target { memory, offsets, high, mask: self.active_lanes(chunk), count: chunk.count, element: form.element })
    }

    pub(super) fn message_chunks(&self, simd: Simd) -> impl Iterator<Item = Chunk> + use<> {
        self.chunks().take(simd.lanes() as usize / LANES)
    }

    /// The data of a write or an atomic operation, a dword at a time.
    fn data(&mut self, message: Message, form: PerLane, count: usize, chunk: Chunk) -> Parts {
        let first = u32::from(form.header) + message.address_regs();
        let registers = form.simd.regs(4 * form.dwords as u32);
        let part = |index: usize| {
            self.payload(first + (index / form.dwords) as u32 * registers, form.dwords, index % form.dwords, chunk)
        };
        (0..count).map(part).collect()
    }

    fn stage_response(&mut self, staged: &mut Staged, form: PerLane, chunk: Chunk, values: &[Value]) {
        let stride = 4 * form.dwords;
        let mask = self.write_mask(chunk, self.keeps_disabled());
        for (index, &value) in values.iter().enumerate().filter(|_| !self.inst.dst.place.is_null()).collect::<Vec<_>>()
        {
            let lane = index / form.dwords * form.simd.lanes() as usize + chunk.first;
            let start = self.response() + lane * stride + 4 * (index % form.dwords);
            self.stage_slice(staged, Slice::new(start, stride, 4, chunk.count), value, mask);
        }
    }

    fn transfer(&mut self, message: Message, form: PerLane, access: Access, parts: &[i32]) -> Translated {
        let mut staged = Staged::new();
        for chunk in self.message_chunks(form.simd) {
            let target = self.target(form, chunk)?;
            if access == Access::Write {
                let data = self.data(message, form, parts.len(), chunk);
                self.store(target, parts, &data);
            } else if let Some(step) = self.overlap(target).filter(|_| parts.len() == 1) {
                self.load_overlapping(&mut staged, target, step, chunk);
            } else {
                let values = self.load(target, parts);
                self.stage_response(&mut staged, form, chunk, &values);
            }
        }
        self.commit(staged);
        Ok(())
    }

    /// The distance from each lane's element to the next lane's, if it is so short that they overlap. Compilers make
    /// such loads by joining those of neighbouring bytes or words.
    fn overlap(&self, target: Target) -> Option<u8> {
        let (_, offsets) = self.b.affine(target.offsets).filter(|_| target.count == LANES && target.high.is_none())?;
        let steps_by = |step: u8| offsets.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == u32::from(step));
        [1, 2].into_iter().find(|&step| step < target.element && steps_by(step) && !self.inst.dst.place.is_null())
    }

    /// Takes the elements apart again, since each piece is consecutive from lane to lane.
    fn load_overlapping(&mut self, staged: &mut Staged, target: Target, step: u8, chunk: Chunk) {
        let pieces: Vec<i32> = (0..i32::from(target.element)).step_by(step.into()).collect();
        let values = self.load(Target { element: step, ..target }, &pieces);
        let (mask, step) = (self.write_mask(chunk, self.keeps_disabled()), usize::from(step));
        for (index, &value) in values.iter().enumerate() {
            // The last piece also stands for the undefined rest of the dword.
            let size = if index + 1 == values.len() { 4 - index * step } else { step };
            let start = self.response() + 4 * chunk.first + index * step;
            self.stage_slice(staged, Slice::new(start, 4, size, LANES), value, mask);
        }
    }

    fn update(&mut self, message: Message, form: PerLane, op: message::AtomicOp, returns: bool) -> Translated {
        let mut staged = Staged::new();
        for chunk in self.message_chunks(form.simd) {
            let (target, operands) =
                (self.target(form, chunk)?, self.data(message, form, op.operands() as usize, chunk));
            let reply = self.atomic(target, op, &operands)?;
            self.stage_response(&mut staged, form, chunk, &[reply][..returns.into()]);
        }
        self.commit(staged);
        Ok(())
    }

    fn block_address(&mut self, space: Space, unaligned: bool) -> Translated<(Memory, Value, Option<Value>)> {
        if space.is_a64() {
            return Ok((Memory::Stateless, self.header(0), Some(self.header(1))));
        }
        let offset = self.header(header::OFFSET);
        let offset = self.b.with(IntOp::Mul, offset, if unaligned { 1 } else { BlockSize::LowOword.bytes() });
        self.resolve_offsets(space.bti(), offset, true)
    }

    /// Moves consecutive bytes to or from whole registers.
    fn block(
        &mut self,
        access: Access,
        size: BlockSize,
        memory: Memory,
        offset: Value,
        high: Option<Value>,
    ) -> Translated {
        let by_lanes = !self.inst.no_mask && memory == Memory::Scratch;
        if self.inst.predicate.is_some() || (!self.inst.no_mask && !by_lanes) || self.inst.lanes() < 8 && by_lanes {
            return Err(Unsupported);
        }
        let (count, mut staged) = (LANES.min(size.bytes() as usize / 4), Staged::new());
        let skip = if size == BlockSize::HighOword { REG_BYTES / 2 } else { 0 };
        for register in 0..size.bytes().div_ceil(isa::GRF_BYTES) {
            let steps = self.b.lanes(std::array::from_fn(|lane| register * isa::GRF_BYTES + 4 * lane as u32));
            let offsets = self.b.add(offset, steps);
            let high = high.map(|high| {
                let carry = self.b.compare(Test::Above, offset, offsets);
                self.b.sub(high, carry)
            });
            let mask =
                self.enabled(Chunk { first: register as usize * LANES % self.inst.lanes() as usize, count: LANES });
            let target = Target { memory, offsets, high, mask, count, element: 4 };
            if access == Access::Write {
                let slice = Slice::dwords(self.footprint().payload_register(1 + register) + skip, count);
                let data = self.state.cells.read_slice(&mut self.b, slice);
                self.store(target, &[0], &[data]);
            } else if !self.inst.dst.place.is_null() {
                let (slice, value) = (
                    Slice::dwords(self.response() + register as usize * REG_BYTES + skip, count),
                    self.load(target, &[0])[0],
                );
                self.stage_slice(&mut staged, slice, value, mask);
            }
        }
        self.commit(staged);
        Ok(())
    }
}
