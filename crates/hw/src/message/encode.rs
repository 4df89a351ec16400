//! From a message to its descriptors.

use super::fields::*;
use super::{Access, BlockSize, Bti, Element, Lengths, Message, MessageError, SamplerOp, Simd, SlotGroup, Space};
use crate::Gen;
use crate::isa::{Descriptor, SendInfo, Sfid};

/// Why a message cannot be sent.
type Refusal = &'static str;

fn require(holds: bool, reason: Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(reason) }
}

/// The logarithm of a count that must be a power of two up to `max`.
fn log_count(count: u8, max: u8) -> Result<u32, Refusal> {
    require(count.is_power_of_two() && count <= max, "no such element count").map(|()| count.ilog2())
}

impl Message {
    /// The fields of a `send` with the whole payload in one run of registers.
    pub fn encode(&self, generation: Gen) -> Result<SendInfo, MessageError> {
        self.encode_split(generation, 0)
    }

    /// The fields of a `sends` whose second source holds the payload's last `second` registers.
    pub fn encode_split(&self, generation: Gen, second: u32) -> Result<SendInfo, MessageError> {
        self.descriptors(generation, second).map_err(|reason| MessageError::Impossible {
            message: *self,
            generation,
            reason,
        })
    }

    fn descriptors(&self, generation: Gen, second: u32) -> Result<SendInfo, Refusal> {
        self.check(generation)?;
        let (sfid, function) = self.function(generation)?;
        let first = self.payload_regs().saturating_sub(second);
        require(second == 0 || generation.has_split_sends(), "split sends begin with Gen9")?;
        require(first > 0, "the first payload is empty")?;
        require(first.max(second) <= Lengths::MAX_PAYLOAD, "the payload is too long")?;
        require(self.response_regs() <= Lengths::MAX_RESPONSE, "the response is too long")?;
        let framing = FIRST_LEN.put(first) | RESPONSE_LEN.put(self.response_regs()) | HEADER.put(self.has_header());
        Ok(SendInfo {
            sfid,
            eot: *self == Message::EndOfThread,
            desc: Descriptor::Imm(framing | function),
            ex_desc: Descriptor::Imm(SECOND_LEN.put(second)),
        })
    }

    /// The restrictions that the fields alone do not express.
    pub(crate) fn check(&self, generation: Gen) -> Result<(), Refusal> {
        if let Message::Untyped { space, simd, header, .. }
        | Message::Scattered { space, simd, header, .. }
        | Message::Atomic { space, simd, header, .. } = *self
            && space.is_a64()
        {
            require(!header, "per-lane A64 messages have no header")?;
            let simd16_exists = generation.has_simd16_a64() && !matches!(self, Message::Atomic { .. });
            require(simd == Simd::Simd8 || simd16_exists, "this A64 message is SIMD8 only")?;
        }
        if let Message::Untyped { access, channels, .. } | Message::Typed { access, channels, .. } = *self {
            require((1..16).contains(&channels.0), "there must be one to four channels")?;
            let gapless = (channels.0 + 1).is_power_of_two();
            require(access == Access::Read || gapless, "a write's channels must be consecutive from X")?;
        }
        if let Message::Typed { coords, header, .. } | Message::TypedAtomic { coords, header, .. } = *self {
            require((1..=4).contains(&coords), "there must be one to four coordinates")?;
            require(header || generation >= Gen::Gen9, "typed messages need a header before Gen9")?;
        }
        match *self {
            Message::Atomic { space, op, wide: true, .. } => {
                require(space.is_a64() && !op.is_float(), "64-bit atomics are integer and A64 only")
            }
            Message::TypedAtomic { op, .. } => require(!op.is_float(), "typed atomics are integer only"),
            Message::Block { access: Access::Write, unaligned, .. } => require(!unaligned, "block writes are aligned"),
            Message::LocalFence { .. } => require(generation.has_separate_local_memory(), "local memory has no fence"),
            Message::Scratch { offset, .. } => require(offset < 4096, "the offset is too large"),
            Message::MediaBlock { regs, .. } => require((1..=8).contains(&regs), "a block has 1 to 8 registers"),
            Message::Sample { op, sampler, params, channels, half, .. } => {
                let is_new = matches!(op, SamplerOp::SampleLz | SamplerOp::LdLz);
                require(!is_new || generation.has_zero_level_sampling(), "the level-zero forms begin with Gen9")?;
                require(!half || generation >= Gen::Gen8, "16-bit returns begin with Gen8")?;
                require(sampler < 16, "the descriptor can name 16 samplers")?;
                require(usize::from(params) <= op.params(generation).len(), "too many parameters")?;
                require((1..=4).contains(&channels), "there must be one to four channels")
            }
            _ => Ok(()),
        }
    }

    /// The shared function, and the descriptor without its lengths and header bit.
    fn function(&self, generation: Gen) -> Result<(Sfid, u32), Refusal> {
        let port = |kind, space, control| data_port(generation, kind, space, control);
        let simd_code = |simd, simd8: u32, simd16| if simd == Simd::Simd8 { simd8 } else { simd16 };
        match *self {
            Message::Untyped { access, space, simd, channels, .. } => {
                let control = CHANNELS_OFF.put(!channels.0) | UNTYPED_SIMD.put(simd_code(simd, 2, 1));
                port(Kind::Untyped(access), space, control)
            }
            Message::Scattered { access, space, simd, element, .. } => {
                let (kind, control) = scattered(access, space, simd, element)?;
                port(kind, space, control)
            }
            Message::Atomic { space, simd, op, wide, returns, .. } => {
                let variant = if space.is_a64() { wide } else { simd == Simd::Simd8 };
                let control = ATOMIC_OP.put(op.code()) | ATOMIC_VARIANT.put(variant) | ATOMIC_RETURNS.put(returns);
                port(if op.is_float() { Kind::FloatAtomic } else { Kind::Atomic }, space, control)
            }
            Message::Block { access, space, size, unaligned } => {
                let (kind, control) = block(access, space, size, unaligned)?;
                port(kind, space, control)
            }
            Message::Scratch { access, offset, regs, per_dword } => {
                let size = if generation >= Gen::Gen8 { log_count(regs, 8)? } else { (1 << log_count(regs, 4)?) - 1 };
                let mode =
                    SCRATCH.put(true) | SCRATCH_WRITE.put(access == Access::Write) | SCRATCH_PER_DWORD.put(per_dword);
                Ok((Sfid::DataCache0, mode | SCRATCH_SIZE.put(size) | SCRATCH_OFFSET.put(offset)))
            }
            Message::Typed { access, surface, group, channels, .. } => {
                let group = if group == SlotGroup::High { 2 } else { u32::from(generation > Gen::Gen7) };
                let control = CHANNELS_OFF.put(!channels.0) | TYPED_GROUP.put(group);
                port(Kind::Typed(access), Space::Surface(surface), control)
            }
            Message::TypedAtomic { surface, group, op, returns, .. } => {
                let high = group == SlotGroup::High;
                let control = ATOMIC_OP.put(op.code()) | ATOMIC_VARIANT.put(high) | ATOMIC_RETURNS.put(returns);
                port(Kind::TypedAtomic, Space::Surface(surface), control)
            }
            Message::MediaBlock { access, surface, .. } => port(Kind::MediaBlock(access), Space::Surface(surface), 0),
            Message::Fence { commit, flush } => {
                port(Kind::Fence, Space::Surface(Bti(0)), FENCE_COMMIT.put(commit) | FENCE_FLUSH.put(flush))
            }
            Message::LocalFence { commit } => port(Kind::Fence, Space::LOCAL, FENCE_COMMIT.put(commit)),
            Message::RenderFence { commit } => {
                port(Kind::RenderFence, Space::Surface(Bti(0)), FENCE_COMMIT.put(commit))
            }
            // Mesa and Beignet ask for the notification. Intel's compiler, which begins with Gen8, does not.
            Message::Barrier => {
                Ok((Sfid::Gateway, GATEWAY_FUNCTION.put(GATEWAY_BARRIER) | GATEWAY_NOTIFY.put(generation < Gen::Gen8)))
            }
            Message::SamplerFlush => Ok((Sfid::Sampler, SAMPLER_FUNCTION.put(SAMPLER_FLUSH))),
            Message::EndOfThread => Ok((Sfid::ThreadSpawner, SPAWNER_KEEP_URB.put(true))),
            Message::Sample { op, surface, sampler, simd, half, .. } => {
                let states = BTI.put(surface.0) | SAMPLER_INDEX.put(sampler);
                let form = SAMPLER_SIMD.put(simd_code(simd, 1, 2)) | SAMPLER_HALF_RETURN.put(half);
                Ok((Sfid::Sampler, states | SAMPLER_OP.put(op.code()) | form))
            }
        }
    }
}

fn data_port(generation: Gen, kind: Kind, space: Space, control: u32) -> Result<(Sfid, u32), Refusal> {
    let route = match space {
        Space::Surface(_) => Route::Surface,
        Space::Constant(_) => Route::Constant,
        Space::A64 { .. } => Route::A64,
    };
    let (sfid, number) = port_and_type(generation, kind, route).ok_or("it has no such message for that space")?;
    Ok((sfid, TYPE.put(number) | control | BTI.put(space.bti().0)))
}

fn scattered(access: Access, space: Space, simd: Simd, element: Element) -> Result<(Kind, u32), Refusal> {
    let simd16 = simd == Simd::Simd16;
    let (code, count) = match element {
        Element::Bytes(count) => (0u32, log_count(count, if space.is_a64() { 8 } else { 4 })?),
        Element::Dwords(count) => (1, log_count(count, 8)?),
        Element::Qwords(count) => (2, log_count(count, 4)?),
    };
    let count = SCATTERED_LOG_COUNT.put(count);
    if space.is_a64() {
        let control = A64_SCATTERED_ELEMENT.put(code) | count | A64_SCATTERED_SIMD16.put(simd16);
        return Ok((Kind::AnyScattered(access), control));
    }
    match element {
        Element::Bytes(_) => Ok((Kind::ByteScattered(access), count | SCATTERED_SIMD16.put(simd16))),
        Element::Dwords(1) => {
            Ok((Kind::DwordScattered(access), SCATTERED_LEGACY.put(true) | SCATTERED_SIMD16.put(simd16)))
        }
        _ => Err("that element needs A64"),
    }
}

fn block(access: Access, space: Space, size: BlockSize, unaligned: bool) -> Result<(Kind, u32), Refusal> {
    let (code, form) = match size {
        BlockSize::LowOword => (0, unaligned.into()),
        BlockSize::HighOword => (1, unaligned.into()),
        BlockSize::Regs(count) => (2 + log_count(count, 4)?, unaligned.into()),
        BlockSize::Hwords(count) if space.is_a64() && !unaligned => (log_count(count, 8)?, 3u32),
        BlockSize::Hwords(_) => return Err("hword blocks are aligned and A64 only"),
    };
    Ok(match (space.is_a64(), unaligned) {
        (true, _) => (Kind::Block(access), BLOCK_SIZE.put(code) | A64_BLOCK_FORM.put(form)),
        (false, true) => (Kind::UnalignedBlock, BLOCK_SIZE.put(code)),
        (false, false) => (Kind::Block(access), BLOCK_SIZE.put(code)),
    })
}
