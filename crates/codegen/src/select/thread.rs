//! The thread itself: its start and end, what it knows of the launch, and how it waits for others.

use cruller_hw::abi::{self, Source};
use cruller_hw::isa::{Arf, GRF_BYTES, GenType, Op as Alu, rules};
use cruller_hw::message::header::GROUP_ID;
use cruller_hw::message::{Message, OWORD_BYTES, barrier_id_mask};
use cruller_ir::{Fence, ImageProperty, Op, Query, Value};

use super::memory::buffer;
use super::{Selector, gen_type, not_lowered};
use crate::Error;
use crate::allocate::FarSpills;
use crate::mir::{Base, Bits, Exec, Inst, Operand};
use crate::prepare::Prepared;

/// The bits of `cr0.0` that keep denormals. Source: Mesa's `elk_eu_defines.h`.
const KEEP_DOUBLE_DENORMALS: u32 = 1 << 6;
const KEEP_HALF_DENORMALS: u32 = 1 << 10;
const KEEP_FLOAT_DENORMALS: u32 = 1 << 7;
/// The dwords of `r0` with the barrier's id and the thread's id.
const BARRIER_DWORD: u32 = 2;
const THREAD_DWORD: u32 = 5;

/// The flush bits of the fence that IGC sends on Gen9 before the sampler reads what was written.
const FLUSH_FOR_SAMPLER: u8 = 0x10;

const UD: GenType = GenType::UD;

impl Selector<'_> {
    pub(super) fn start_thread(&mut self, functions: &[Prepared]) {
        let control = Operand::arf(Arf::Control, UD);
        let change = |op, bits: u32| Inst::new(op, Exec::SCALAR, control, &[control, bits.into()]);
        if !self.code.model.has_denormal_modes() {
            if functions.iter().any(|function| function.uses_doubles) {
                self.code.append(change(Alu::Or, KEEP_DOUBLE_DENORMALS));
            }
        } else if functions.iter().any(|function| function.uses_floats) {
            let floats = if self.keeps_denormals { KEEP_FLOAT_DENORMALS } else { 0 };
            self.code.append(change(Alu::Or, KEEP_DOUBLE_DENORMALS | KEEP_HALF_DENORMALS | floats));
            if !self.keeps_denormals {
                // The interface descriptor may have set it.
                self.code.append(change(Alu::And, !KEEP_FLOAT_DENORMALS));
            }
        }
        if self.code.model.places_local_memory_in_kernel()
            && functions.iter().any(|function| function.uses_local_memory)
        {
            let state = Operand::arf(Arf::State(0), UD).plus(4);
            self.code.append(Inst::new(Alu::Shr, Exec::SCALAR, state, &[Operand::R0.lane(0), 16.into()]));
        }
    }

    /// Nothing is live any more, so any of the registers that the message may come from is free.
    pub(super) fn end_thread(&mut self) {
        let payload = Operand::at(rules::EOT_PAYLOAD.end().address(), UD);
        self.code.mov(Exec::REGISTER, payload, Operand::R0);
        self.code.send_whole(Exec::REGISTER, Message::EndOfThread, payload);
    }

    /// Each lane's number, as words.
    pub(super) fn lane_numbers(&mut self) -> Operand {
        let (lanes, width) = (self.code.simd.lanes, self.code.width);
        let numbers = self.code.temp(Exec::unmasked(width), GenType::UW);
        for (skip, _) in self.code.simd.split(8) {
            let nibbles = Operand::new(Base::Imm(Bits(0x7654_3210 + 0x1111_1111 * u64::from(skip))), GenType::UV, 0);
            self.code.append(Inst::mov(Exec::unmasked(8), numbers.skip_lanes(skip), nibbles));
        }
        if width > lanes {
            let sources = [numbers, Operand::imm(GenType::UW, lanes.into())];
            self.code.push(Inst::new(Alu::Add, Exec::unmasked(lanes), numbers.skip_lanes(lanes), &sources));
        }
        numbers.spanning_halves()
    }

    pub(super) fn find_private_memory(&mut self) {
        let simd = self.code.simd;
        let start = self.private_start();
        let lanes = self.lane_numbers();
        self.private_bases = [0, 1, 2].map(|shift: u32| {
            let offsets = self.code.op(simd, Alu::Shl, UD, &[lanes, shift.into()]);
            self.code.op(simd, Alu::Add, UD, &[offsets, start.raw()])
        });
    }

    /// Notes where the spills start that end this thread's share of private memory.
    pub(super) fn find_far_spills(&mut self, registers: u32) -> FarSpills {
        let (surface, start) = (self.code.interface.binding(abi::Binding::Private), self.code.interface.spare_dword());
        let share = self.private_start().raw();
        let bytes = self.code.offset(Exec::SCALAR, share, self.private_bytes - registers * GRF_BYTES);
        let start = Operand::at(start, UD).lane(0);
        self.code.push(Inst::new(Alu::Shr, Exec::SCALAR, start, &[bytes, OWORD_BYTES.ilog2().into()]));
        FarSpills { surface, start }
    }

    /// Where this thread's share of private memory starts.
    fn private_start(&mut self) -> Operand {
        let sources = [Operand::R0.lane(THREAD_DWORD), abi::THREAD_ID_MASK.into()];
        let thread = self.code.op(Exec::SCALAR, Alu::And, UD, &sources);
        if !abi::has_large_private(self.info.private_size) {
            return self.multiply_dwords(Exec::SCALAR, [thread, self.private_bytes.into()]);
        }
        let groups = GROUP_ID.map(|dword| Operand::R0.lane(dword));
        let items = [0, 1, 2].map(|dimension| {
            let first = self.code.interface.local_ids(dimension).lane(0);
            self.code.convert(Exec::SCALAR, UD, first)
        });
        let mut start = Operand::from(0);
        for (id, term) in [thread].into_iter().chain(groups).chain(items).zip(0..) {
            let stride = self.code.interface.field(Source::PrivateStride(term), UD);
            let distance = self.multiply_dwords(Exec::SCALAR, [id, stride]);
            start = self.code.op(Exec::SCALAR, Alu::Add, UD, &[distance.raw(), start]);
        }
        start
    }

    /// The words of the payload that `value` is read from.
    pub(super) fn local_id(&mut self, dimension: u8, value: Value) -> Operand {
        let ids = self.code.interface.local_ids(dimension);
        if self.uniformity.is_uniform(value) { ids.lane(0) } else { ids }
    }

    pub(super) fn query(&mut self, query: Query, value: Value) -> Result<Operand, Error> {
        let source = match query {
            Query::LocalId(dimension) => {
                let ids = self.local_id(dimension, value);
                return Ok(self.code.convert(self.exec(value), UD, ids));
            }
            Query::SubGroupLocalId => {
                let numbers = self.lane_numbers();
                return Ok(self.code.convert(self.code.simd, UD, numbers));
            }
            Query::SubGroupMaxSize => return Ok(self.code.width.into()),
            Query::GroupId(dimension) => return Ok(self.group_id(dimension)),
            Query::LocalSize(dimension) => Source::LocalSize(dimension),
            Query::EnqueuedLocalSize(dimension) => Source::EnqueuedLocalSize(dimension),
            Query::NumGroups(dimension) => Source::NumGroups(dimension),
            Query::GlobalSize(dimension) => Source::GlobalSize(dimension),
            Query::GlobalOffset(dimension) => Source::GlobalOffset(dimension),
            Query::WorkDim => Source::WorkDim,
            Query::Address(surface) => Source::Address(buffer(surface).ok_or_else(|| not_lowered(Op::Query(query)))?),
            Query::ArgOffset(arg) => Source::ArgOffset(arg),
            Query::Image(arg, property) => Source::Image(arg, image_property(property)),
            Query::SamplerBits(arg) => Source::SamplerBits(arg),
        };
        Ok(self.code.interface.field(source, gen_type(self.func.ty(value))))
    }

    fn group_id(&mut self, dimension: u8) -> Operand {
        let in_dispatch = Operand::R0.lane(GROUP_ID[usize::from(dimension)]);
        if !abi::takes_group_offset(self.info.uniform_work_groups, self.info.private_size) {
            return in_dispatch;
        }
        let first = self.code.interface.field(Source::GroupOffset(dimension), UD);
        self.code.op(Exec::SCALAR, Alu::Add, UD, &[in_dispatch, first])
    }

    /// Local memory in the L3 serves its messages in order, and so needs no fence. Source: IGC's `emitMemoryFence`.
    pub(super) fn fence(&mut self, fence: Fence) {
        let through_render_cache = fence.image && self.code.model.writes_images_through_render_cache();
        let flush = if self.code.model.has_flushing_fence() { FLUSH_FOR_SAMPLER } else { 0 };
        let messages = [
            (fence.global || fence.image)
                .then_some(Message::Fence { commit: true, flush: if fence.image { flush } else { 0 } }),
            (fence.local && self.code.model.has_separate_local_memory())
                .then_some(Message::LocalFence { commit: true }),
            through_render_cache.then_some(Message::RenderFence { commit: true }),
            fence.image.then_some(Message::SamplerFlush),
        ];
        for message in messages.into_iter().flatten() {
            let reply = self.code.send_whole(Exec::REGISTER, message, Operand::R0);
            // Reading the reply waits for it.
            self.code.mov(Exec::REGISTER, Operand::NULL, reply);
        }
    }

    /// A group of one thread has nobody to wait for, and gets no payload.
    pub(super) fn prepare_barriers(&mut self) {
        if self.info.required_items().is_none_or(|items| items > self.code.width.into()) {
            self.code.interface.note_barrier();
            let sources = [Operand::R0.lane(BARRIER_DWORD), barrier_id_mask(self.code.generation()).into()];
            self.barrier_payload = self.code.op(Exec::REGISTER, Alu::And, UD, &sources);
        }
    }

    pub(super) fn barrier(&mut self, fence: Fence) {
        self.fence(fence);
        if self.barrier_payload.is_null() {
            return;
        }
        self.code.send_whole(Exec::REGISTER, Message::Barrier, self.barrier_payload);
        let notification = Operand::arf(Arf::Notification, UD);
        self.code.append(Inst::new(Alu::Wait, Exec::SCALAR, Operand::NULL, &[notification]));
    }
}

fn image_property(property: ImageProperty) -> abi::ImageProperty {
    match property {
        ImageProperty::Width => abi::ImageProperty::Width,
        ImageProperty::Height => abi::ImageProperty::Height,
        ImageProperty::Depth => abi::ImageProperty::Depth,
        ImageProperty::ArraySize => abi::ImageProperty::ArraySize,
        ImageProperty::ChannelOrder => abi::ImageProperty::ChannelOrder,
        ImageProperty::ChannelDataType => abi::ImageProperty::ChannelDataType,
    }
}
