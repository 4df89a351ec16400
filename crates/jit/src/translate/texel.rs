//! Texels: where they lie, and how their formats convert. Also the typed messages, which need no more.

use std::mem::offset_of;

use cruller_hw::message::{Access, Bti, Channels, SlotGroup, header};
use cruller_hw::state::{Channel, ChannelSelect, Numeric, SurfaceKind, Tiling};

use super::access::Target;
use super::cells::Slice;
use super::operand::{Chunk, Staged};
use super::start::scalar_field;
use super::{Translated, Translator, Unsupported};
use crate::images::{Geometry, ImageForm};
use crate::layout::Memory;
use crate::ssa::IntOp::*;
use crate::ssa::{Address, Builder, FloatMode, FloatOp, FloatTest, LANES, Precision, Rounding, Test, Value};
use cruller_eu::thread::REG_BYTES;

pub(super) type Texel = [Value; 4];

#[derive(Clone, Copy)]
pub(super) struct Image {
    bti: Bti,
    pub form: ImageForm,
    geometry: Address,
}

/// The shared functions keep denormals and round to nearest, whatever the thread's mode.
pub(super) fn float(b: &mut Builder, op: FloatOp, args: &[Value]) -> Value {
    b.float(op, Precision::Single, FloatMode::default(), args)
}

pub(super) fn float_with(b: &mut Builder, op: FloatOp, x: Value, y: f32) -> Value {
    let y = b.constant(y.to_bits());
    float(b, op, &[x, y])
}

/// Clamps, and makes NaN zero.
pub(super) fn clamp(b: &mut Builder, x: Value, low: f32, high: f32) -> Value {
    let is_number = float(b, FloatOp::Compare(FloatTest::Equal), &[x, x]);
    let x = b.and(x, is_number);
    let x = float_with(b, FloatOp::Max, x, low);
    float_with(b, FloatOp::Min, x, high)
}

/// With a reciprocal in two parts, this is the correctly rounded quotient for every channel of up to 16 bits.
fn normalise(b: &mut Builder, stored: Value, largest: u32) -> Value {
    let reciprocal = 1.0 / f64::from(largest);
    let (x, upper) = (float(b, FloatOp::FromInt, &[stored]), reciprocal as f32);
    let (lower, upper) =
        (float_with(b, FloatOp::Mul, x, (reciprocal - f64::from(upper)) as f32), b.constant(upper.to_bits()));
    float(b, FloatOp::FMA, &[x, upper, lower])
}

fn widen(b: &mut Builder, dword: Value, channel: Channel, numeric: Numeric) -> Value {
    let (offset, spare) = (channel.offset % 32, 32 - channel.bits);
    let stored = if matches!(numeric, Numeric::Sint | Numeric::Snorm) {
        let top = b.with(Shl, dword, spare - offset);
        b.with(Sar, top, spare)
    } else {
        let lowered = b.with(Shr, dword, offset);
        b.with(And, lowered, channel.mask())
    };
    match numeric {
        Numeric::Float if channel.bits == 16 => float(b, FloatOp::Widen, &[stored]),
        Numeric::Unorm => normalise(b, stored, channel.mask()),
        Numeric::Snorm => {
            let value = normalise(b, stored, channel.mask() / 2);
            float_with(b, FloatOp::Max, value, -1.0)
        }
        _ => stored,
    }
}

fn narrow(b: &mut Builder, value: Value, channel: Channel, numeric: Numeric) -> Value {
    let signed_max = channel.mask() / 2;
    match numeric {
        Numeric::Uint => b.with(Min, value, channel.mask()),
        Numeric::Sint => {
            let value = b.with(MaxSigned, value, !signed_max);
            b.with(MinSigned, value, signed_max)
        }
        Numeric::Float if channel.bits == 16 => float(b, FloatOp::Narrow, &[value]),
        Numeric::Float => value,
        _ => {
            let (low, largest) = if numeric == Numeric::Snorm { (-1.0, signed_max) } else { (0.0, channel.mask()) };
            let value = clamp(b, value, low, 1.0);
            let value = float_with(b, FloatOp::Mul, value, largest as f32);
            let value = float(b, FloatOp::Round(Rounding::Nearest), &[value]);
            float(b, FloatOp::ToInt, &[value])
        }
    }
}

impl Image {
    fn field(self, b: &mut Builder, offset: usize, index: usize) -> Value {
        scalar_field(b, self.geometry.plus(offset + index * size_of::<u32>()))
    }

    pub fn size(self, b: &mut Builder, axis: usize) -> Value {
        self.field(b, offset_of!(Geometry, extent), axis)
    }

    /// The mask of the lanes whose coordinates on these axes are inside.
    pub fn contains(self, b: &mut Builder, at: [Value; 3], axes: impl Iterator<Item = usize>) -> Value {
        let all = b.boolean(true);
        axes.fold(all, |inside, axis| {
            let size = self.size(b, axis);
            let within = b.compare(Test::Above, size, at[axis]);
            b.and(inside, within)
        })
    }

    fn offset(self, b: &mut Builder, mut at: [Value; 3]) -> Value {
        let (form, pitch) = (self.form, self.field(b, offset_of!(Geometry, pitch), 0));
        at[form.coordinates..].fill(b.constant(0));
        let (position, slice) = match form.kind {
            SurfaceKind::Buffer | SurfaceKind::StructuredBuffer => return b.int(Mul, at[0], pitch),
            SurfaceKind::Image1d => ([at[0], b.constant(0)], at[1]),
            _ => ([at[0], at[1]], at[2]),
        };
        let [x, y] = [0, 1].map(|axis| {
            let [origin, step] =
                [offset_of!(Geometry, origin), offset_of!(Geometry, slice_step)].map(|at| self.field(b, at, axis));
            let skipped = b.int(Mul, slice, step);
            let start = b.add(origin, skipped);
            b.add(position[axis], start)
        });
        let x = b.with(Mul, x, form.format.bytes());
        // Tiles are columns of so many bytes by so many rows, side by side.
        let (width, rows) = if form.tiling == Tiling::Y { (16, Tiling::Y.tile().1) } else { form.tiling.tile() };
        let [column, within, band, row] = [(x, !(width - 1)), (x, width - 1), (y, !(rows - 1)), (y, rows - 1)]
            .map(|(value, bits)| b.with(And, value, bits));
        let terms = [b.with(Mul, column, rows), within, b.int(Mul, band, pitch), b.with(Mul, row, width)];
        let (across, down) = (b.add(terms[0], terms[1]), b.add(terms[2], terms[3]));
        b.add(across, down)
    }

    /// Where texels lie, and the distances of their dwords.
    fn target(self, b: &mut Builder, at: [Value; 3], mask: Value, chunk: Chunk) -> (Target, &'static [i32]) {
        let (bytes, offsets) = (self.form.format.bytes() as usize, self.offset(b, at));
        let (memory, element) = (Memory::Table(self.bti), bytes.min(4) as u8);
        (Target { memory, offsets, high: None, mask, count: chunk.count, element }, &[0, 4, 8, 12][..bytes.div_ceil(4)])
    }

    pub fn swizzled(self, b: &mut Builder, texel: Texel) -> Texel {
        self.form.swizzle.0.map(|select| match select {
            ChannelSelect::Zero => b.constant(0),
            ChannelSelect::One => b.constant(self.form.format.one()),
            channel => texel[channel as usize - ChannelSelect::Red as usize],
        })
    }
}

impl Translator<'_> {
    pub(super) fn image(&mut self, bti: Bti) -> Translated<Image> {
        let index = self.variant.forms.images.iter().position(|&(known, _)| known == bti).ok_or(Unsupported)?;
        Ok(Image { bti, form: self.variant.forms.images[index].1, geometry: self.layout.geometries[index] })
    }

    /// The texels at `at` for the lanes of `active`. Where `inside` is clear, they are `border`.
    pub(super) fn fetch(
        &mut self,
        image: Image,
        at: [Value; 3],
        [active, inside]: [Value; 2],
        border: Texel,
        chunk: Chunk,
    ) -> Texel {
        let mask = self.b.and(active, inside);
        let (target, parts) = image.target(&mut self.b, at, mask, chunk);
        let (dwords, info) = (self.load(target, parts), image.form.format.info());
        std::array::from_fn(|index| match info.channels[index] {
            Some(channel) => {
                let value = widen(&mut self.b, dwords[channel.offset as usize / 32], channel, info.numeric);
                self.b.select(inside, value, border[index])
            }
            None => self.b.constant(if index == 3 { image.form.format.one() } else { 0 }),
        })
    }

    /// The texels at integer coordinates, with zero outside.
    pub(super) fn texel_at(&mut self, image: Image, at: [Value; 3], active: Value, chunk: Chunk) -> Texel {
        let (inside, zero) = (image.contains(&mut self.b, at, 0..image.form.coordinates), self.b.constant(0));
        let texel = self.fetch(image, at, [active, inside], [zero; 4], chunk);
        image.swizzled(&mut self.b, texel)
    }

    pub(super) fn typed(
        &mut self,
        access: Access,
        bti: Bti,
        group: SlotGroup,
        channels: Channels,
        coords: u8,
        header: bool,
    ) -> Translated {
        let (image, chunk) = (self.image(bti)?, Chunk { first: 0, count: LANES.min(self.inst.lanes() as usize) });
        let (mut active, first) = (self.active_lanes(chunk), u32::from(header));
        if header {
            let slots = self.header(header::SAMPLE_MASK);
            let slots = self.mask_from(slots, if group == SlotGroup::High { LANES } else { 0 });
            active = self.b.and(active, slots);
        }
        let at = [0, 1, 2].map(|axis| {
            if axis < coords { self.payload(first + u32::from(axis), 1, 0, chunk) } else { self.b.constant(0) }
        });
        if access == Access::Read {
            let (texel, mut staged) = (self.texel_at(image, at, active, chunk), Staged::new());
            for (channel, start) in channels.iter().zip((self.response()..).step_by(REG_BYTES)) {
                self.stage_slice(&mut staged, Slice::dwords(start, chunk.count), texel[channel as usize], active);
            }
            self.commit(staged);
            return Ok(());
        }
        // A write goes through the swizzle backwards.
        let texel =
            [ChannelSelect::Red, ChannelSelect::Green, ChannelSelect::Blue, ChannelSelect::Alpha].map(|stored| {
                match channels.iter().position(|channel| image.form.swizzle.0[channel as usize] == stored) {
                    Some(part) => self.payload(first + u32::from(coords) + part as u32, 1, 0, chunk),
                    None => self.b.constant(0),
                }
            });
        self.write_texel(image, at, active, texel, chunk);
        Ok(())
    }

    fn write_texel(&mut self, image: Image, at: [Value; 3], active: Value, texel: Texel, chunk: Chunk) {
        let (b, info) = (&mut self.b, image.form.format.info());
        let mut dwords = [b.constant(0); 4];
        for (index, channel) in info.channels.iter().enumerate() {
            // Red has the last word in a luminance or intensity.
            let Some(channel) = channel.filter(|_| !info.channels[..index].contains(channel)) else { continue };
            let stored = narrow(b, texel[index], channel, info.numeric);
            let stored = b.with(And, stored, channel.mask());
            let (stored, dword) = (b.with(Shl, stored, channel.offset % 32), &mut dwords[channel.offset as usize / 32]);
            *dword = b.or(*dword, stored);
        }
        let inside = image.contains(b, at, 0..image.form.coordinates);
        let mask = b.and(active, inside);
        let (target, parts) = image.target(b, at, mask, chunk);
        self.store(target, parts, &dwords);
    }
}
