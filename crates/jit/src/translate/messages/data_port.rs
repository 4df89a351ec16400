//! Messages that address bytes: untyped, scattered, atomic, block and scratch.

use std::mem::offset_of;

use cruller_eu::thread::REG_BYTES;
use cruller_hw::message::{self, Access, AtomicOp, BlockSize, Bti, Element, Message, Simd, header};

use super::request::Request;
use crate::layout::{Context, LOCAL_OFFSET_BITS, Space};
use crate::ssa::{Address, Builder, IntOp, LaneSet, Test, Value};
use crate::translate::chunk::Chunk;
use crate::translate::memory::{Parts, Places};
use crate::translate::steps::{Translated, Unsupported};

/// The bits of a header's [`header::BASE`] that are an address.
const BASE_BITS: u32 = !0x3ff;

/// A message with an address for each lane.
#[derive(Clone, Copy)]
struct PerLane {
    space: message::Space,
    simd: Simd,
    header: bool,
    /// Bytes that an address counts.
    unit: u32,
    element: u8,
    /// Dwords that a lane has in each part of the data.
    dwords: usize,
}

/// A space, offsets into it, and their high halves if it is stateless.
type Located = (Space, Value, Option<Value>);

pub fn serve(request: &mut Request) -> Translated {
    let dwords = |space, simd, header| PerLane { space, simd, header, unit: 1, element: 4, dwords: 1 };
    let message = request.message;
    match message {
        Message::Untyped { access, space, simd, channels, header } if !header || header_is_plain(request) => {
            let parts: Vec<i32> = channels.iter().map(|channel| 4 * channel as i32).collect();
            transfer(request, dwords(space, simd, header), access, &parts)
        }
        Message::Scattered { access, space, simd, element, header } => {
            let (bytes, plain) = (element.memory_bytes(), dwords(space, simd, header));
            let unit = if matches!(element, Element::Dwords(_)) && !space.is_a64() { 4 } else { 1 };
            let form = PerLane { unit, element: bytes.min(4) as u8, dwords: bytes.div_ceil(4) as usize, ..plain };
            let parts: Vec<i32> = (0..(element.parts() * bytes) as i32).step_by(4).collect();
            transfer(request, form, access, &parts)
        }
        Message::Atomic { space, simd, op, wide, returns, header } if !header || header_is_plain(request) => {
            let plain = dwords(space, simd, header);
            update(request, if wide { PerLane { element: 8, dwords: 2, ..plain } } else { plain }, op, returns)
        }
        Message::Block { access, space, size, unaligned } => {
            let start = block_address(request, space, unaligned)?;
            block(request, access, size, start, access == Access::Write)
        }
        Message::Scratch { access, offset, regs, per_dword } => {
            let base = header_base(request);
            let b = &mut *request.ops.b;
            let start = b.field(Address::context(offset_of!(Context, scratch_base)));
            let base = b.sub(base, start);
            let offset = b.with(IntOp::Add, base, u32::from(offset) * REG_BYTES as u32);
            block(request, access, BlockSize::Regs(regs), (Space::Scratch, offset, None), per_dword)
        }
        _ => Err(Unsupported),
    }
}

/// Whether the header is known to enable every lane, and to hold no offset.
fn header_is_plain(request: &mut Request) -> bool {
    let [mask, offset] = [header::SAMPLE_MASK, header::OFFSET].map(|dword| request.header(dword));
    let b = &request.ops.b;
    b.as_constant(mask).is_some_and(|mask| mask as u16 == u16::MAX) && b.as_constant(offset) == Some(0)
}

fn header_base(request: &mut Request) -> Value {
    let base = request.header(header::BASE);
    request.ops.b.with(IntOp::And, base, BASE_BITS)
}

/// Where 32-bit offsets into an entry of the binding table lead.
fn locate(request: &mut Request, bti: Bti, mut offsets: Value, header: bool) -> Translated<Located> {
    match bti {
        Bti::LOCAL => Ok((Space::Local, untagged(request.ops.b, offsets), None)),
        _ if request.all_memory.contains(&bti) => Ok((Space::Stateless, offsets, Some(request.ops.b.constant(0)))),
        Bti(index @ ..Bti::TABLE_ENTRIES) => Ok((Space::Table(index), offsets, None)),
        _ if bti.is_stateless() => {
            if header {
                let base = header_base(request);
                offsets = request.ops.b.add(offsets, base);
            }
            let (base, b) = (Address::context(offset_of!(Context, general_base)), &mut *request.ops.b);
            let [low, high] = [base, base.plus(4)].map(|half| b.field(half));
            let sum = b.add(offsets, low);
            let carry = b.compare(Test::Above, low, sum);
            Ok((Space::Stateless, sum, Some(b.sub(high, carry))))
        }
        _ => Err(Unsupported),
    }
}

/// Drops a constant from above the bits of a local offset that count. Intel's compiler leaves a tag there.
fn untagged(b: &mut Builder, offsets: Value) -> Value {
    let extended = |constant: u32| constant as i16 as u32;
    let is_tagged = |constant: u32| constant > LOCAL_OFFSET_BITS && constant != extended(constant);
    if let Some((base, lanes)) = b.affine(offsets).filter(|(_, lanes)| is_tagged(lanes[0])) {
        return b.ramp(base, lanes.map(|lane| lane.wrapping_sub(lanes[0] & !LOCAL_OFFSET_BITS)));
    }
    for op in [IntOp::Add, IntOp::Or] {
        if let Some((rest, constant)) = b.matching(op, offsets).filter(|&(_, constant)| is_tagged(constant)) {
            return b.with(op, rest, constant & LOCAL_OFFSET_BITS);
        }
    }
    offsets
}

fn places(request: &mut Request, form: PerLane, chunk: Chunk) -> Translated<Places> {
    let register = form.header.into();
    let (space, offsets, high) = if form.space.is_a64() {
        (Space::Stateless, request.payload(register, 2, 0, chunk), Some(request.payload(register, 2, 1, chunk)))
    } else {
        let mut offsets = request.payload(register, 1, 0, chunk);
        if form.header {
            let shared = request.header(header::OFFSET);
            offsets = request.ops.b.add(offsets, shared);
        }
        let offsets = request.ops.b.with(IntOp::Mul, offsets, form.unit);
        locate(request, form.space.bti(), offsets, form.header)?
    };
    Ok(Places { space, offsets, high, mask: request.ops.active(chunk), lanes: chunk.lanes(), element: form.element })
}

/// The data of a write or an atomic operation, a dword at a time.
fn data(request: &mut Request, form: PerLane, count: usize, chunk: Chunk) -> Parts {
    let first = u32::from(form.header) + request.message.address_regs();
    let registers = form.simd.regs(4 * form.dwords as u32);
    let part = |index: usize| {
        request.payload(first + (index / form.dwords) as u32 * registers, form.dwords, index % form.dwords, chunk)
    };
    (0..count).map(part).collect()
}

fn respond(request: &mut Request, form: PerLane, chunk: Chunk, values: &[Value]) {
    let (stride, mask) = (4 * form.dwords, request.ops.write_mask(chunk));
    for (index, &value) in values.iter().enumerate() {
        let lane = index / form.dwords * form.simd.lanes() as usize + chunk.first;
        request.respond(lane * stride + 4 * (index % form.dwords), [stride, 4], chunk, value, mask);
    }
}

fn transfer(request: &mut Request, form: PerLane, access: Access, parts: &[i32]) -> Translated {
    for chunk in request.chunks(form.simd) {
        let places = places(request, form, chunk)?;
        if access == Access::Write {
            let data = data(request, form, parts.len(), chunk);
            request.memory.store(request.ops.b, places, parts, &data);
        } else if let Some(step) = overlap(request.ops.b, places).filter(|_| parts.len() == 1) {
            load_overlapping(request, places, step, chunk);
        } else {
            let values = request.memory.load(request.ops.b, places, parts);
            respond(request, form, chunk, &values);
        }
    }
    Ok(())
}

/// The distance from each lane's element to the next lane's, if it is so short that they overlap. Compilers make
/// such loads by joining those of neighbouring bytes or words.
fn overlap(b: &Builder, places: Places) -> Option<u8> {
    let (_, offsets) = b.affine(places.offsets).filter(|_| places.lanes.count() >= 8 && places.high.is_none())?;
    let offsets = &offsets[places.lanes.first()..][..places.lanes.count()];
    let steps_by = |step: u8| offsets.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == u32::from(step));
    [1, 2].into_iter().find(|&step| step < places.element && steps_by(step))
}

/// Takes the elements apart again, since each piece is consecutive from lane to lane.
fn load_overlapping(request: &mut Request, places: Places, step: u8, chunk: Chunk) {
    let pieces: Vec<i32> = (0..i32::from(places.element)).step_by(step.into()).collect();
    let values = request.memory.load(request.ops.b, Places { element: step, ..places }, &pieces);
    let (mask, step) = (request.ops.write_mask(chunk), usize::from(step));
    for (index, &value) in values.iter().enumerate() {
        // The last piece also stands for the undefined rest of the dword.
        let size = if index + 1 == values.len() { 4 - index * step } else { step };
        request.respond(4 * chunk.first + index * step, [4, size], chunk, value, mask);
    }
}

fn update(request: &mut Request, form: PerLane, op: AtomicOp, returns: bool) -> Translated {
    for chunk in request.chunks(form.simd) {
        let places = places(request, form, chunk)?;
        let operands = data(request, form, op.operands() as usize * form.dwords, chunk);
        let found = request.memory.atomic(request.ops.b, places, op, &operands)?;
        respond(request, form, chunk, if returns { &found } else { &[] });
    }
    Ok(())
}

fn block_address(request: &mut Request, space: message::Space, unaligned: bool) -> Translated<Located> {
    if space.is_a64() {
        return Ok((Space::Stateless, request.header(0), Some(request.header(1))));
    }
    let offset = request.header(header::OFFSET);
    let offset = request.ops.b.with(IntOp::Mul, offset, if unaligned { 1 } else { BlockSize::LowOword.bytes() });
    locate(request, space.bti(), offset, true)
}

/// Moves consecutive bytes to or from whole registers. The instruction's lanes repeat along them, and each enables
/// its dword if `per_dword`, or else its whole quad.
fn block(request: &mut Request, access: Access, size: BlockSize, start: Located, per_dword: bool) -> Translated {
    let (space, offset, high) = start;
    let (dwords, width) = (size.bytes() as usize / 4, request.ops.b.target.lanes);
    let skip = if size == BlockSize::HighOword { 4 } else { 0 };
    for first in (0..dwords).step_by(width) {
        let chunk = Chunk { first, count: width.min(dwords), lane: 0 };
        let mask = block_mask(request, Chunk { first: skip + first, ..chunk }, per_dword);
        let b = &mut *request.ops.b;
        let steps = chunk.constant(b, |dword| 4 * dword as u32);
        let offsets = b.add(offset, steps);
        let high = high.map(|high| {
            let carry = b.compare(Test::Above, offset, offsets);
            b.sub(high, carry)
        });
        let places = Places { space, offsets, high, mask, lanes: chunk.lanes(), element: 4 };
        if access == Access::Write {
            let data = request.elements(REG_BYTES + 4 * (skip + first), [4, 4], chunk);
            request.memory.store(request.ops.b, places, &[0], &[data]);
        } else {
            let value = request.memory.load(b, places, &[0])[0];
            request.respond(4 * (skip + first), [4, 4], chunk, value, mask);
        }
    }
    Ok(())
}

/// The mask for a chunk of a block's dwords.
fn block_mask(request: &mut Request, dwords: Chunk, per_dword: bool) -> Value {
    let ops = &mut *request.ops;
    let chunks: Vec<Chunk> = ops.chunks().collect();
    let active: Vec<Value> = chunks.iter().map(|&chunk| ops.active(chunk)).collect();
    let (lanes, count) = (ops.inst.lanes() as usize, chunks[0].count);
    let members = LaneSet::run(0, if per_dword { 1 } else { lanes.min(4) });
    let none = ops.b.constant(0);
    members.iter().fold(none, |mask, member| {
        let lane = |dword: usize| (dword % lanes) ^ member;
        let own = dwords.each(|dword| (active[lane(dword) / count], chunks[0].lane + lane(dword) % count));
        let own = ops.b.assemble(own);
        ops.b.or(mask, own)
    })
}
