//! Data-port messages that address texels.

use std::mem::offset_of;

use cruller_eu::thread::REG_BYTES;
use cruller_hw::message::{Access, Bti, Message, Simd, SlotGroup, header};
use cruller_hw::state::{ChannelSelect, SurfaceKind};

use super::request::Request;
use super::texel::Image;
use crate::images::{Forms, Geometry};
use crate::ssa::IntOp::*;
use crate::ssa::{Builder, Test, Value};
use crate::translate::chunk::Chunk;
use crate::translate::memory::Places;
use crate::translate::operands::mask_from;
use crate::translate::steps::{Translated, Unsupported};

/// Typed reads, writes and atomic operations.
pub fn texels(request: &mut Request, forms: &Forms) -> Translated {
    let (Message::Typed { surface, group, coords, header, .. }
    | Message::TypedAtomic { surface, group, coords, header, .. }) = request.message
    else {
        return Err(Unsupported);
    };
    let chunk = request.chunks(Simd::Simd8).next().ok_or(Unsupported)?;
    let image = Image::new(forms, &request.memory.layout, surface, chunk.lanes())?;
    let mut active = request.ops.active(chunk);
    if header {
        let slots = request.header(header::SAMPLE_MASK);
        let slots = mask_from(request.ops.b, slots, if group == SlotGroup::High { 8 } else { 0 }, chunk.lanes());
        active = request.ops.b.and(active, slots);
    }
    let zero = request.ops.b.constant(0);
    let at = [0, 1, 2].map(|axis| {
        if axis < coords { request.payload(u32::from(header) + u32::from(axis), 1, 0, chunk) } else { zero }
    });
    let data = |request: &mut Request, part: usize| {
        request.payload(u32::from(header) + u32::from(coords) + part as u32, 1, 0, chunk)
    };
    match request.message {
        Message::Typed { access: Access::Read, channels, .. } => {
            let texel = image.read(request.ops.b, request.memory, at, active);
            for (part, channel) in channels.iter().enumerate() {
                request.respond(part * REG_BYTES, [4, 4], chunk, texel[channel as usize], active);
            }
        }
        Message::Typed { channels, .. } => {
            // A write goes through the swizzle backwards.
            let texel =
                [ChannelSelect::Red, ChannelSelect::Green, ChannelSelect::Blue, ChannelSelect::Alpha].map(|stored| {
                    let part = channels.iter().position(|channel| image.form.swizzle.0[channel as usize] == stored);
                    part.map_or(zero, |part| data(request, part))
                });
            image.write(request.ops.b, request.memory, at, active, texel)?;
        }
        Message::TypedAtomic { op, returns, .. } if image.form.format.bytes() == 4 => {
            let operands: Vec<Value> = (0..op.operands() as usize).map(|part| data(request, part)).collect();
            let b = &mut *request.ops.b;
            let inside = image.contains(b, at, 0..image.form.coordinates);
            let mask = b.and(active, inside);
            let (places, _) = image.texels(b, at, mask);
            let found = request.memory.atomic(b, places, op, &operands)?[0];
            let found = b.and(found, inside);
            if returns {
                request.respond(0, [4, 4], chunk, found, active);
            }
        }
        _ => return Err(Unsupported),
    }
    Ok(())
}

/// A rectangle of bytes, one in each lane. Outside the image, a read repeats the texels at the edge and a write is
/// dropped.
pub fn media_block(request: &mut Request, forms: &Forms, access: Access, surface: Bti, regs: u8) -> Translated {
    let [left, top, shape] = [0, 1, 2].map(|dword| request.header(dword));
    let shape = request.ops.b.as_constant(shape).ok_or(Unsupported)? as usize;
    let (width, height) = ((shape & 63) + 1, (shape >> 16 & 63) + 1);
    let (pitch, lanes) = (width.next_power_of_two().max(4), request.ops.b.target.lanes);
    let image = Image::new(forms, &request.memory.layout, surface, request.ops.b.all())?;
    if image.form.kind != SurfaceKind::Image2d {
        return Err(Unsupported);
    }
    let sent = request.sent();
    for first in (0..(pitch * height).min(usize::from(regs) * REG_BYTES)).step_by(lanes) {
        let (chunk, b) = (Chunk { first, count: lanes, lane: 0 }, &mut *request.ops.b);
        let [x, y] = [chunk.constant(b, |byte| (byte % pitch) as u32), chunk.constant(b, |byte| (byte / pitch) as u32)];
        let present = chunk.constant(b, |byte| u32::from(byte % pitch < width && byte / pitch < height).wrapping_neg());
        let at = [b.add(left, x), b.add(top, y)];
        let (mask, (offsets, inside)) = (b.and(present, sent), nearest_byte(b, image, at));
        if access == Access::Read {
            let bytes = request.memory.load(b, image.places(offsets, mask, 1), &[0])[0];
            request.respond(first, [1, 1], chunk, bytes, mask);
        } else {
            let places: Places = image.places(offsets, b.and(mask, inside), 1);
            let bytes = request.elements(REG_BYTES + first, [1, 1], chunk);
            request.memory.store(request.ops.b, places, &[0], &[bytes]);
        }
    }
    Ok(())
}

/// The offset of a byte, or of its like in the nearest texel, and the mask of whether it is the byte itself.
fn nearest_byte(b: &mut Builder, image: Image, [x, y]: [Value; 2]) -> (Value, Value) {
    let texel_bytes = image.form.format.bytes();
    let wanted = [b.with(Sar, x, texel_bytes.ilog2()), y];
    let mut inside = b.boolean(true);
    let [column, row] = [0, 1].map(|axis| {
        let (size, corner) = (image.size(b, axis), image.field(b, offset_of!(Geometry, corner), axis));
        let (last, nearest) = (b.with(Sub, size, 1), b.with(MaxSigned, wanted[axis], 0));
        let nearest = b.int(MinSigned, nearest, last);
        let same = b.compare(Test::Equal, nearest, wanted[axis]);
        inside = b.and(inside, same);
        b.add(nearest, corner)
    });
    let (start, within) = (b.with(Mul, column, texel_bytes), b.with(And, x, texel_bytes - 1));
    let x = b.add(start, within);
    (image.byte_offset(b, x, row), inside)
}
