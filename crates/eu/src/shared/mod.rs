//! The shared functions, which carry out messages: the data port, the sampler and the gateway.

pub mod atomic;
mod data_port;
mod image;
pub mod sampler;
mod typed;

use std::sync::atomic::{Ordering, fence};

use cruller_hw::isa::{Descriptor, Inst, Place, Src};
use cruller_hw::message::{Access, Bti, Lengths, Message, Simd, Space, barrier_id_mask};

use crate::dispatch::Dispatch;
use crate::fault::FaultKind;
use crate::memory::Span;
use crate::observe::{Observer, Probe};
use crate::program::Instruction;
use crate::thread::{REG_BYTES, Thread, load, store};
use crate::timing::Trace;

/// Two payloads of the greatest length, end to end.
const PAYLOAD_BYTES: usize = 2 * Lengths::MAX_PAYLOAD as usize * REG_BYTES;

/// A message on its way through a shared function.
struct Request<'a> {
    dispatch: &'a Dispatch<'a>,
    inst: &'a Inst,
    local: Span,
    /// Haswell: whether the thread has taken its group's part of local memory.
    local_is_placed: bool,
    lanes: u32,
    header: Option<&'a [u8]>,
    addresses: &'a [u8],
    data: &'a [u8],
    response: &'a mut [u8],
    trace: Option<&'a mut Trace>,
}

fn undefined(reason: &str) -> FaultKind {
    FaultKind::Undefined(reason.into())
}

/// Sends an instruction's message for `lanes`, which count from its first lane.
pub fn send(
    dispatch: &Dispatch,
    local: Span,
    thread: &mut Thread,
    instruction: &Instruction,
    lanes: u32,
    mut trace: Option<&mut Trace>,
) -> Result<(), FaultKind> {
    let inst = &instruction.inst;
    if lanes == 0 {
        return Ok(());
    }
    let (message, lengths) = describe(dispatch, thread, instruction)?;
    if let Some(trace) = &mut trace {
        trace.message = Some(message);
    }
    let mut payload = [0; PAYLOAD_BYTES];
    let mut filled = 0;
    for (source, count) in inst.src.iter().zip([lengths.first, lengths.second]).filter(|&(_, count)| count > 0) {
        let place = if let Src::Reg(source) = source { source.place } else { Place::NULL };
        let part = registers(&mut thread.grf, place, count)?;
        payload[filled..][..part.len()].copy_from_slice(part);
        filled += part.len();
    }
    if message == Message::Barrier {
        return signal_barrier(dispatch, thread, &payload);
    }
    if let Some(Observer::Probes(probes)) = dispatch.observer
        && let Message::Untyped { space: Space::Surface(Bti::PROBE), simd, header: false, access, .. } = message
    {
        let mut probe = probe(&payload[..filled], simd, lanes);
        if access == Access::Write {
            probes.receive(thread.seat, &probe);
        } else if !inst.dst.place.is_null() {
            probes.answer(thread.seat, &mut probe);
            give_answer(registers(&mut thread.grf, inst.dst.place, message.response_regs())?, simd, &probe);
        }
        return Ok(());
    }
    let (header, rest) = payload.split_at(usize::from(message.has_header()) * REG_BYTES);
    let (addresses, data) = rest.split_at(message.address_regs() as usize * REG_BYTES);
    let mut discarded;
    let response = if inst.dst.place.is_null() || message.response_regs() == 0 {
        discarded = [0; 32 * REG_BYTES];
        &mut discarded
    } else {
        registers(&mut thread.grf, inst.dst.place, message.response_regs())?
    };
    let header = message.has_header().then_some(header);
    let local_is_placed = u32::from(thread.state[5] & 15) == dispatch.local_index();
    Request { dispatch, inst, local, local_is_placed, lanes, header, addresses, data, response, trace }.serve(message)
}

/// Descriptors in `a0` escape the validator, so their lengths are checked here.
fn describe(dispatch: &Dispatch, thread: &Thread, instruction: &Instruction) -> Result<(Message, Lengths), FaultKind> {
    let info = instruction.inst.send_info().ok_or_else(|| undefined("a send without a descriptor"))?;
    let [desc, ex_desc] = [info.desc, info.ex_desc].map(|descriptor| match descriptor {
        Descriptor::Imm(value) => value,
        Descriptor::Address(dword) => load(&thread.address, 4 * usize::from(dword), 4).unwrap_or(0) as u32,
    });
    let lengths = Lengths::of(desc, ex_desc);
    if let Some(message) = instruction.message {
        return Ok((message, lengths));
    }
    let message = Message::decode(dispatch.generation(), info.sfid, desc, ex_desc);
    let message = message.map_err(|error| FaultKind::Unsupported(error.to_string()))?;
    if lengths.first + lengths.second < message.payload_regs() || lengths.response != message.response_regs() {
        return Err(undefined("a descriptor's lengths are not those of its message"));
    }
    Ok((message, lengths))
}

fn registers(grf: &mut [u8], first: Place, count: u32) -> Result<&mut [u8], FaultKind> {
    let start = first.as_grf().map(|first| first.address() as usize);
    let bytes = start.and_then(|start| grf.get_mut(start..start + count as usize * REG_BYTES));
    bytes.ok_or_else(|| undefined("a payload or response lies outside the general registers"))
}

fn probe(payload: &[u8], simd: Simd, lanes: u32) -> Probe {
    let mut probe = Probe { lanes, ..Probe::default() };
    let parts = std::iter::once(&mut probe.addresses).chain(&mut probe.channels);
    for (part, bytes) in parts.zip(payload.chunks(4 * simd.lanes() as usize)) {
        part.iter_mut().zip(bytes.as_chunks().0).for_each(|(dword, bytes)| *dword = u32::from_le_bytes(*bytes));
    }
    probe
}

fn give_answer(response: &mut [u8], simd: Simd, probe: &Probe) {
    for (bytes, channel) in response.chunks_mut(4 * simd.lanes() as usize).zip(&probe.channels) {
        let dwords = bytes.as_chunks_mut().0;
        probe.each_lane().for_each(|lane| dwords[lane] = channel[lane].to_le_bytes());
    }
}

fn signal_barrier(dispatch: &Dispatch, thread: &mut Thread, payload: &[u8]) -> Result<(), FaultKind> {
    let id = element(payload, 2, 4) as u32 & barrier_id_mask(dispatch.generation());
    if !dispatch.descriptor.barrier {
        return Err(undefined("a barrier message from a kernel whose descriptor asks for no barrier"));
    }
    if dispatch.strict && id != dispatch.barrier_id() {
        return Err(undefined("a barrier message names another group's barrier"));
    }
    if std::mem::replace(&mut thread.at_barrier, true) && dispatch.strict {
        return Err(undefined("a second barrier message before the wait for the first"));
    }
    Ok(())
}

/// Element `index` of packed elements of `size` bytes. What a payload leaves out counts as zero.
#[inline]
fn element(bytes: &[u8], index: usize, size: usize) -> u64 {
    load(bytes, index * size, size).unwrap_or(0)
}

fn bytes_moved(message: Message, lanes: u32) -> u64 {
    let bytes = match message {
        Message::Untyped { channels, .. } | Message::Typed { channels, .. } => lanes * 4 * channels.count(),
        Message::Scattered { element, .. } => lanes * element.memory_bytes() * element.parts(),
        Message::Atomic { wide, .. } => lanes * if wide { 8 } else { 4 },
        Message::TypedAtomic { .. } => lanes * 4,
        Message::Sample { channels, .. } => lanes * 4 * u32::from(channels),
        Message::Block { size, .. } => size.bytes(),
        Message::Scratch { regs, .. } | Message::MediaBlock { regs, .. } => u32::from(regs) * REG_BYTES as u32,
        _ => 0,
    };
    bytes.into()
}

impl Request<'_> {
    fn serve(&mut self, message: Message) -> Result<(), FaultKind> {
        if let Some(simd) = message.simd() {
            self.lanes &= (1 << simd.lanes()) - 1;
        }
        if let Some(trace) = &mut self.trace {
            trace.bytes = bytes_moved(message, self.lanes.count_ones());
        }
        match message {
            Message::Untyped { access, space, simd, channels, .. } => self.untyped(access, space, simd, channels),
            Message::Scattered { access, space, simd, element, .. } => self.scattered(access, space, simd, element),
            Message::Atomic { space, simd, op, wide, .. } => self.atomic(space, simd, op, if wide { 8 } else { 4 }),
            Message::Block { access, space, size, unaligned } => self.block(access, space, size, unaligned),
            Message::Scratch { access, offset, regs, per_dword } => self.scratch(access, offset, regs, per_dword),
            Message::Typed { access, surface, group, channels, .. } => self.typed(access, surface, group, channels),
            Message::TypedAtomic { surface, group, op, .. } => self.typed_atomic(surface, group, op),
            Message::MediaBlock { access, surface, regs } => self.media_block(access, surface, regs),
            Message::Sample { op, surface, sampler, simd, half, .. } => self.sample(op, surface, sampler, simd, half),
            Message::Fence { .. } | Message::RenderFence { .. } => {
                fence(Ordering::SeqCst);
                Ok(())
            }
            // A group has one host thread.
            Message::LocalFence { .. } | Message::Barrier | Message::EndOfThread | Message::SamplerFlush => Ok(()),
        }
    }

    fn header_dword(&self, index: u32) -> Option<u32> {
        self.header.map(|header| element(header, index as usize, 4) as u32)
    }

    /// Sets an element of the response, if the send has asked for that much.
    #[inline]
    fn respond(&mut self, index: usize, size: usize, value: u64) {
        store(self.response, index * size, size, value);
    }
}
