//! From descriptors to a message.

use super::fields::*;
use super::{
    Access, AtomicOp, BlockSize, Bti, Channels, Element, Lengths, Message, MessageError, SamplerOp, Simd, SlotGroup,
    Space,
};
use crate::Gen;
use crate::isa::{Descriptor, Inst, SendInfo, Sfid};

impl Lengths {
    pub const fn of(desc: u32, ex_desc: u32) -> Lengths {
        Lengths { first: FIRST_LEN.get(desc), second: SECOND_LEN.get(ex_desc), response: RESPONSE_LEN.get(desc) }
    }
}

impl Message {
    /// The message that a send's descriptors ask for.
    ///
    /// The stated lengths serve only to count coordinates and channels. The validator compares them with
    /// [`Message::payload_regs`] and [`Message::response_regs`].
    pub fn decode(generation: Gen, sfid: Sfid, desc: u32, ex_desc: u32) -> Result<Message, MessageError> {
        let decoder = Decoder { generation, desc, lengths: Lengths::of(desc, ex_desc), header: HEADER.is_set(desc) };
        let message = match sfid {
            Sfid::Sampler if SAMPLER_FUNCTION.get(desc) == SAMPLER_FLUSH => Some(Message::SamplerFlush),
            Sfid::Sampler => decoder.sampler(),
            Sfid::Gateway => (GATEWAY_FUNCTION.get(desc) == GATEWAY_BARRIER).then_some(Message::Barrier),
            Sfid::ThreadSpawner => (!SPAWNER_FUNCTION.is_set(desc)).then_some(Message::EndOfThread),
            Sfid::DataCache0 if SCRATCH.is_set(desc) => decoder.scratch(),
            _ => decoder.data_port(sfid),
        };
        message.ok_or(MessageError::Unknown { sfid, desc, generation })
    }

    /// The message of an instruction, if it is a send whose descriptors are both immediate.
    pub fn of(generation: Gen, inst: &Inst) -> Option<Result<Message, MessageError>> {
        let info = inst.send_info()?;
        let (Descriptor::Imm(desc), Descriptor::Imm(ex_desc)) = (info.desc, info.ex_desc) else { return None };
        Some(Message::decode(generation, info.sfid, desc, ex_desc))
    }

    /// Whether a send's header bit and lengths are right for this message.
    pub(crate) fn is_framed_by(&self, info: &SendInfo) -> bool {
        let (Descriptor::Imm(desc), Descriptor::Imm(ex_desc)) = (info.desc, info.ex_desc) else { return true };
        let lengths = Lengths::of(desc, ex_desc);
        let header_matters = !matches!(self, Message::Barrier | Message::EndOfThread);
        (!header_matters || HEADER.is_set(desc) == self.has_header())
            && lengths.first + lengths.second == self.payload_regs()
            && lengths.response == self.response_regs()
    }
}

struct Decoder {
    generation: Gen,
    desc: u32,
    lengths: Lengths,
    header: bool,
}

impl Decoder {
    fn get(&self, field: Field) -> u32 {
        field.get(self.desc)
    }

    fn is_set(&self, field: Field) -> bool {
        field.is_set(self.desc)
    }

    fn surface(&self) -> Bti {
        Bti(self.get(BTI) as u8)
    }

    /// The payload's registers that are neither the header nor `data` registers of data.
    fn regs_besides(&self, data: u32) -> Option<u8> {
        (self.lengths.first + self.lengths.second).checked_sub(u32::from(self.header) + data).map(|regs| regs as u8)
    }

    fn coords(&self, data: u32) -> Option<u8> {
        self.regs_besides(data).filter(|coords| (1..=4).contains(coords))
    }

    fn channels(&self) -> Option<Channels> {
        Some(Channels(!self.get(CHANNELS_OFF) as u8 & 15)).filter(|channels| channels.count() > 0)
    }

    fn simd16_if(&self, field: Field) -> Simd {
        if self.is_set(field) { Simd::Simd16 } else { Simd::Simd8 }
    }

    fn sampler(&self) -> Option<Message> {
        let simd = *[Simd::Simd8, Simd::Simd16].get(self.get(SAMPLER_SIMD).checked_sub(1)? as usize)?;
        let op = SamplerOp::from_code(self.get(SAMPLER_OP))?;
        let half = self.is_set(SAMPLER_HALF_RETURN);
        let part = simd.regs(4) as u8;
        let params = (self.regs_besides(0)? / part).min(op.params(self.generation).len() as u8);
        let channels = (self.lengths.response as u8 / if half { 1 } else { part }).min(4);
        let (surface, sampler) = (self.surface(), self.get(SAMPLER_INDEX) as u8);
        let message = Message::Sample { op, surface, sampler, simd, params, channels, half, header: self.header };
        (channels > 0 && !self.is_set(SAMPLER_HALF_PARAMS)).then_some(message)
    }

    fn scratch(&self) -> Option<Message> {
        let size = self.get(SCRATCH_SIZE) as u8;
        let regs = if self.generation >= Gen::Gen8 { 1 << size } else { size + 1 };
        let access = if self.is_set(SCRATCH_WRITE) { Access::Write } else { Access::Read };
        let (offset, per_dword) = (self.get(SCRATCH_OFFSET) as u16, self.is_set(SCRATCH_PER_DWORD));
        regs.is_power_of_two().then_some(Message::Scratch { access, offset, regs, per_dword })
    }

    fn data_port(&self, sfid: Sfid) -> Option<Message> {
        let (kind, route) = kind_and_route(self.generation, sfid, self.get(TYPE))?;
        let (surface, header) = (self.surface(), self.header);
        let space = match route {
            Route::Surface => Space::Surface(surface),
            Route::Constant => Space::Constant(surface),
            Route::A64 => surface.is_stateless().then_some(Space::A64 { coherent: surface == Bti::STATELESS })?,
        };
        match kind {
            Kind::Untyped(access) => {
                let simd = *[Simd::Simd16, Simd::Simd8].get(self.get(UNTYPED_SIMD).checked_sub(1)? as usize)?;
                Some(Message::Untyped { access, space, simd, channels: self.channels()?, header })
            }
            Kind::ByteScattered(access) => self.scattered(access, space, 0, SCATTERED_SIMD16),
            Kind::DwordScattered(access) => self.scattered(access, space, 1, SCATTERED_SIMD16),
            Kind::AnyScattered(access) => {
                self.scattered(access, space, self.get(A64_SCATTERED_ELEMENT), A64_SCATTERED_SIMD16)
            }
            Kind::Atomic => self.atomic(space, self.get(ATOMIC_OP)),
            Kind::FloatAtomic => self.atomic(space, 16 + self.get(ATOMIC_OP)),
            Kind::Block(access) => self.block(access, space, if space.is_a64() { self.get(A64_BLOCK_FORM) } else { 0 }),
            Kind::UnalignedBlock => self.block(Access::Read, space, 1),
            Kind::Typed(access) => self.typed(access),
            Kind::TypedAtomic => {
                let op = AtomicOp::from_code(self.get(ATOMIC_OP))?;
                let group = if self.is_set(ATOMIC_VARIANT) { SlotGroup::High } else { SlotGroup::Low };
                let (returns, coords) = (self.is_set(ATOMIC_RETURNS), self.coords(op.operands())?);
                Some(Message::TypedAtomic { surface, group, op, returns, coords, header })
            }
            Kind::MediaBlock(access) => {
                let regs = if access == Access::Read { self.lengths.response as u8 } else { self.regs_besides(0)? };
                Some(Message::MediaBlock { access, surface, regs })
            }
            Kind::Fence if surface == Bti::LOCAL && self.generation.has_separate_local_memory() => {
                Some(Message::LocalFence { commit: self.is_set(FENCE_COMMIT) })
            }
            Kind::Fence => {
                Some(Message::Fence { commit: self.is_set(FENCE_COMMIT), flush: self.get(FENCE_FLUSH) as u8 })
            }
            Kind::RenderFence => Some(Message::RenderFence { commit: self.is_set(FENCE_COMMIT) }),
        }
    }

    /// `element` is numbered as in an A64 descriptor.
    fn scattered(&self, access: Access, space: Space, element: u32, simd16: Field) -> Option<Message> {
        let element = match (element, 1 << self.get(SCATTERED_LOG_COUNT)) {
            (0, count) if count <= 4 || space.is_a64() => Element::Bytes(count),
            (1, count) if count == 1 || space.is_a64() => Element::Dwords(count),
            (2, count @ ..=4) => Element::Qwords(count),
            _ => return None,
        };
        Some(Message::Scattered { access, space, simd: self.simd16_if(simd16), element, header: self.header })
    }

    fn atomic(&self, space: Space, op: u32) -> Option<Message> {
        let variant = self.is_set(ATOMIC_VARIANT);
        let simd = if variant || space.is_a64() { Simd::Simd8 } else { Simd::Simd16 };
        let (op, wide) = (AtomicOp::from_code(op)?, variant && space.is_a64());
        Some(Message::Atomic { space, simd, op, wide, returns: self.is_set(ATOMIC_RETURNS), header: self.header })
    }

    /// `form` is numbered as in an A64 descriptor.
    fn block(&self, access: Access, space: Space, form: u32) -> Option<Message> {
        let size = match (form, self.get(BLOCK_SIZE)) {
            (0 | 1, 0) => BlockSize::LowOword,
            (0 | 1, 1) => BlockSize::HighOword,
            (0 | 1, code @ 2..=4) => BlockSize::Regs(1 << (code - 2)),
            (3, code @ 0..=3) => BlockSize::Hwords(1 << code),
            _ => return None,
        };
        Some(Message::Block { access, space, size, unaligned: form == 1 })
    }

    fn typed(&self, access: Access) -> Option<Message> {
        let group = match (self.get(TYPED_GROUP), self.generation) {
            (0, Gen::Gen7) | (1, _) => SlotGroup::Low,
            (2, _) => SlotGroup::High,
            _ => return None,
        };
        let channels = self.channels()?;
        let coords = self.coords(if access == Access::Write { channels.count() } else { 0 })?;
        Some(Message::Typed { access, surface: self.surface(), group, channels, coords, header: self.header })
    }
}
