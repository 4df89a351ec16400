//! Messages to the shared functions: what a `send` asks for, and how its payload and response are laid out.
//!
//! A payload is a header register, if there is one, and then the parts that each [`Message`] lists. `sends` cuts the
//! same sequence in two at any register. A per-lane part holds one element for each lane of the message, packed, so
//! a part of dwords fills one register at SIMD8 and two at SIMD16. Per-lane messages act on the enabled lanes only,
//! and leave the other lanes of the response as they were.
//!
//! Sources: Mesa's `elk_eu.h`, `elk_eu_defines.h` and `elk_lower_logical_sends.cpp`; IGC's `MessageDecoderHDC.cpp`.

mod decode;
mod display;
mod encode;
mod fields;
mod parts;
#[cfg(test)]
mod tests;

pub use parts::{
    Access, AtomicOp, BlockSize, Bti, Channels, Element, Lengths, SamplerOp, SamplerParam, Simd, SlotGroup, Space,
    barrier_id_mask, header,
};

use crate::Gen;
use crate::isa::{GRF_BYTES, Sfid};

/// The unit of block messages.
pub const OWORD_BYTES: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// Up to four consecutive dwords a lane; channel `c` lies `4 * c` bytes past the lane's address.
    ///
    /// Payload: byte addresses, multiples of 4; for a write, then one part for each channel. A read returns one part
    /// for each channel. A write's channels must be consecutive from X.
    Untyped { access: Access, space: Space, simd: Simd, channels: Channels, header: bool },
    /// Byte, dword or qword gather and scatter.
    ///
    /// Payload: addresses; for a write, then the data, as [`Element`] describes it. A read returns the data.
    /// Addresses count bytes, except that 32-bit addresses of `Element::Dwords` count dwords. A header's
    /// [`header::OFFSET`] is added to them, in the same unit.
    Scattered { access: Access, space: Space, simd: Simd, element: Element, header: bool },
    /// Payload: byte addresses, then one part for each of the operation's operands. The response, if asked for, is
    /// the old value, or the new one for `PreDec`. `wide` operates on qwords and needs A64, which is SIMD8 only.
    Atomic { space: Space, simd: Simd, op: AtomicOp, wide: bool, returns: bool, header: bool },
    /// Consecutive bytes for the whole thread. Send it with NoMask.
    ///
    /// Payload: a header; for a write, then the data. With 32-bit addresses, [`header::OFFSET`] counts owords (16
    /// bytes), or bytes if `unaligned`. With A64 the header's first qword is the byte address. `unaligned` is for
    /// reads only, and still needs a multiple of 4.
    Block { access: Access, space: Space, size: BlockSize, unaligned: bool },
    /// `regs` registers (1, 2 or 4; 8 from Gen8) at `offset` registers (below 4096) into the thread's scratch memory.
    ///
    /// Payload: a copy of `r0` as the header; for a write, then the data. With `per_dword`, each lane's enable covers
    /// its dword; otherwise any of four lanes enables their whole oword.
    Scratch { access: Access, offset: u16, regs: u8, per_dword: bool },
    /// Eight pixels of an image, converted by its format.
    ///
    /// Payload: `coords` parts out of u, v, r and level; for a write, then one part for each channel. A read returns
    /// one part for each channel. Before Gen9 the header, with its [`header::SAMPLE_MASK`], is required.
    Typed { access: Access, surface: Bti, group: SlotGroup, channels: Channels, coords: u8, header: bool },
    /// Payload: coordinates as for `Typed`, then the operands as for `Atomic`.
    TypedAtomic { surface: Bti, group: SlotGroup, op: AtomicOp, returns: bool, coords: u8, header: bool },
    /// A rectangle of a 2D surface's raw bytes, in `regs` registers, each row padded to a power of two of at least 4.
    ///
    /// Payload: a header; for a write, then the data. The header's dword 0 is x in bytes, dword 1 is y, and dword 2
    /// holds height − 1 in bits 21:16 and width − 1 in bits 5:0.
    MediaBlock { access: Access, surface: Bti, regs: u8 },
    /// Orders the thread's earlier writes. Payload: any one register. With `commit`, one register comes back when
    /// they are visible, and reading it waits for that. `flush` holds the descriptor's cache flush bits 12:8.
    Fence { commit: bool, flush: u8 },
    /// The same for local memory, where that is [a unit of its own](Gen::has_separate_local_memory).
    LocalFence { commit: bool },
    /// Ivy Bridge's fence for typed writes, which go through the render cache. Otherwise as `Fence`.
    RenderFence { commit: bool },
    /// Empties the sampler's cache, so that it sees the thread's fenced writes to an image. Payload: a copy of `r0`.
    /// One register comes back when it is done.
    SamplerFlush,
    /// Signals the work-group's barrier; a `wait` must follow. Payload: one register whose dword 2 is `r0.2` under
    /// [`barrier_id_mask`].
    Barrier,
    /// Payload: a copy of `r0`.
    EndOfThread,
    /// Payload: the first `params` of [`SamplerOp::params`], one part each; the others count as zero. The response
    /// has `channels` parts of dwords: red, green, blue and alpha, less those that the header's
    /// [`header::SAMPLER_CONTROL`] masks off. With `half`, each part is one register of 16-bit values.
    Sample { op: SamplerOp, surface: Bti, sampler: u8, simd: Simd, params: u8, channels: u8, half: bool, header: bool },
}

/// A message that does not exist.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MessageError {
    #[error("descriptor {desc:#010x} is no compute message of the {} on {generation}", sfid.name())]
    Unknown { sfid: Sfid, desc: u32, generation: Gen },
    #[error("{generation} cannot send {message:?}: {reason}")]
    Impossible { message: Message, generation: Gen, reason: &'static str },
}

impl Message {
    /// The same, with a header if this generation wants one: before Gen9, in typed and in 32-bit stateless messages.
    /// Source: `needsA32MsgHeader` in IGC's `TranslateSendLdStLegacy.cpp`; Mesa's `elk_lower_logical_sends.cpp`.
    pub fn with_needed_header(mut self, generation: Gen) -> Message {
        match &mut self {
            _ if generation >= Gen::Gen9 => {}
            Message::Untyped { space, header, .. }
            | Message::Scattered { space, header, .. }
            | Message::Atomic { space, header, .. } => *header |= !space.is_a64() && space.bti().is_stateless(),
            Message::Typed { header, .. } | Message::TypedAtomic { header, .. } => *header = true,
            _ => {}
        }
        self
    }

    pub fn has_header(&self) -> bool {
        match *self {
            Message::Untyped { header, .. }
            | Message::Scattered { header, .. }
            | Message::Atomic { header, .. }
            | Message::Typed { header, .. }
            | Message::TypedAtomic { header, .. }
            | Message::Sample { header, .. } => header,
            Message::Block { .. }
            | Message::Scratch { .. }
            | Message::MediaBlock { .. }
            | Message::Fence { .. }
            | Message::LocalFence { .. }
            | Message::RenderFence { .. }
            | Message::SamplerFlush => true,
            Message::Barrier | Message::EndOfThread => false,
        }
    }

    /// The lanes of a per-lane message.
    pub fn simd(&self) -> Option<Simd> {
        match *self {
            Message::Untyped { simd, .. }
            | Message::Scattered { simd, .. }
            | Message::Atomic { simd, .. }
            | Message::Sample { simd, .. } => Some(simd),
            Message::Typed { .. } | Message::TypedAtomic { .. } => Some(Simd::Simd8),
            _ => None,
        }
    }

    /// Registers of addresses, coordinates or other parameters, which follow the header.
    pub fn address_regs(&self) -> u32 {
        match *self {
            Message::Untyped { space, simd, .. }
            | Message::Scattered { space, simd, .. }
            | Message::Atomic { space, simd, .. } => simd.regs(space.address_bytes()),
            Message::Typed { coords, .. } | Message::TypedAtomic { coords, .. } => coords.into(),
            Message::Sample { simd, params, .. } => simd.regs(4) * u32::from(params),
            Message::Barrier | Message::EndOfThread => 1,
            _ => 0,
        }
    }

    /// Registers of data, which follow the addresses.
    pub fn data_regs(&self) -> u32 {
        self.data_sent_and_returned().0
    }

    /// Registers in the whole payload.
    pub fn payload_regs(&self) -> u32 {
        u32::from(self.has_header()) + self.address_regs() + self.data_regs()
    }

    pub fn response_regs(&self) -> u32 {
        self.data_sent_and_returned().1
    }

    fn data_sent_and_returned(&self) -> (u32, u32) {
        let transfer = |access, regs| if access == Access::Write { (regs, 0) } else { (0, regs) };
        let atomic = |op: AtomicOp, returns, part| (op.operands() * part, if returns { part } else { 0 });
        match *self {
            Message::Untyped { access, simd, channels, .. } => transfer(access, channels.count() * simd.regs(4)),
            Message::Scattered { access, simd, element, .. } => {
                transfer(access, element.parts() * simd.regs(element.register_bytes()))
            }
            Message::Atomic { simd, op, wide, returns, .. } => atomic(op, returns, simd.regs(if wide { 8 } else { 4 })),
            Message::Block { access, size, .. } => transfer(access, size.bytes().div_ceil(GRF_BYTES)),
            Message::Scratch { access, regs, .. } | Message::MediaBlock { access, regs, .. } => {
                transfer(access, regs.into())
            }
            Message::Typed { access, channels, .. } => transfer(access, channels.count()),
            Message::TypedAtomic { op, returns, .. } => atomic(op, returns, 1),
            Message::Fence { commit, .. } | Message::LocalFence { commit } | Message::RenderFence { commit } => {
                (0, commit.into())
            }
            Message::SamplerFlush => (0, 1),
            Message::Barrier | Message::EndOfThread => (0, 0),
            Message::Sample { simd, channels, half, .. } => {
                (0, u32::from(channels) * if half { 1 } else { simd.regs(4) })
            }
        }
    }
}
