//! Texels: where they lie, and how their formats convert.

use std::mem::offset_of;

use cruller_hw::message::Bti;
use cruller_hw::state::{Channel, ChannelSelect, Format, Numeric, SurfaceKind, Tiling};

use crate::images::{Forms, Geometry, ImageForm};
use crate::layout::{Layout, Space};
use crate::ssa::IntOp::*;
use crate::ssa::{Address, Builder, FloatMode, FloatOp, FloatTest, LaneSet, Precision, Rounding, Test, Value};
use crate::translate::memory::{Memory, Places};
use crate::translate::steps::{Translated, Unsupported};

pub type Texel = [Value; 4];

const ALPHA: usize = 3;

#[derive(Clone, Copy)]
pub struct Image {
    bti: Bti,
    pub form: ImageForm,
    geometry: Address,
    /// Those of the message.
    lanes: LaneSet,
}

/// The shared functions keep denormals and round to nearest, whatever the thread's mode.
pub fn float(b: &mut Builder, op: FloatOp, args: &[Value]) -> Value {
    b.float(op, Precision::Single, FloatMode::default(), args)
}

pub fn float_with(b: &mut Builder, op: FloatOp, x: Value, y: f32) -> Value {
    let y = b.constant(y.to_bits());
    float(b, op, &[x, y])
}

/// Clamps, and makes NaN zero.
pub fn clamp(b: &mut Builder, x: Value, low: f32, high: f32) -> Value {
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
        Numeric::Unorm | Numeric::Srgb => normalise(b, stored, channel.mask()),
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
    pub fn new(forms: &Forms, layout: &Layout, bti: Bti, lanes: LaneSet) -> Translated<Image> {
        let index = forms.images.iter().position(|&(known, _)| known == bti).ok_or(Unsupported)?;
        Ok(Image { bti, form: forms.images[index].1, geometry: layout.geometries[index], lanes })
    }

    /// A dword of the [`Geometry`].
    pub fn field(self, b: &mut Builder, offset: usize, index: usize) -> Value {
        b.field(self.geometry.plus(offset + index * size_of::<u32>()))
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
        self.byte_offset(b, x, y)
    }

    /// The offset of a byte of a row.
    pub fn byte_offset(self, b: &mut Builder, x: Value, y: Value) -> Value {
        let (form, pitch) = (self.form, self.field(b, offset_of!(Geometry, pitch), 0));
        // Tiles are columns of so many bytes by so many rows, side by side.
        let (width, rows) = if form.tiling == Tiling::Y { (16, Tiling::Y.tile().1) } else { form.tiling.tile() };
        let [column, within, band, row] = [(x, !(width - 1)), (x, width - 1), (y, !(rows - 1)), (y, rows - 1)]
            .map(|(value, bits)| b.with(And, value, bits));
        let terms = [b.with(Mul, column, rows), within, b.int(Mul, band, pitch), b.with(Mul, row, width)];
        let (across, down) = (b.add(terms[0], terms[1]), b.add(terms[2], terms[3]));
        b.add(across, down)
    }

    pub fn places(self, offsets: Value, mask: Value, element: u32) -> Places {
        Places { space: Space::Table(self.bti.0), offsets, high: None, mask, lanes: self.lanes, element: element as u8 }
    }

    /// Where texels lie, and the distances of their dwords.
    pub fn texels(self, b: &mut Builder, at: [Value; 3], mask: Value) -> (Places, &'static [i32]) {
        let (bytes, offsets) = (self.form.format.bytes(), self.offset(b, at));
        (self.places(offsets, mask, bytes.min(4)), &[0, 4, 8, 12][..bytes.div_ceil(4) as usize])
    }

    /// The texels at `at` for the lanes of `active`. Where `inside` is clear, they are `border`.
    pub fn fetch(
        self,
        b: &mut Builder,
        memory: &mut Memory,
        at: [Value; 3],
        [active, inside]: [Value; 2],
        border: Texel,
    ) -> Texel {
        let mask = b.and(active, inside);
        let (places, parts) = self.texels(b, at, mask);
        let (dwords, info) = (memory.load(b, places, parts), self.form.format.info());
        let mut texel: Texel = std::array::from_fn(|index| {
            let Some(channel) = info.channels[index] else {
                let usual = b.constant(if index == ALPHA { self.form.format.one() } else { 0 });
                let leaks = index == ALPHA && self.form.leaks_border_alpha;
                return if leaks { b.select(inside, usual, border[index]) } else { usual };
            };
            let dword = dwords[channel.offset as usize / 32];
            let value = if info.numeric == Numeric::Srgb && index != ALPHA {
                let byte = widen(b, dword, channel, Numeric::Uint);
                let offsets = b.with(Mul, byte, 4);
                memory.load(b, Places { space: Space::Srgb, offsets, element: 4, ..places }, &[0])[0]
            } else {
                widen(b, dword, channel, info.numeric)
            };
            b.select(inside, value, border[index])
        });
        if self.form.format == Format::Planar420 {
            [texel[2], texel[0]] = self.chroma(b, memory, at, mask).map(|value| b.and(value, inside));
        }
        texel
    }

    /// The two colours that four texels of a planar image share.
    fn chroma(self, b: &mut Builder, memory: &mut Memory, [x, y, _]: [Value; 3], mask: Value) -> [Value; 2] {
        let (first_row, row) = (self.field(b, offset_of!(Geometry, chroma_row), 0), b.with(Shr, y, 1));
        let (x, y) = (b.with(And, x, !1), b.add(first_row, row));
        let offsets = self.byte_offset(b, x, y);
        let pair = memory.load(b, self.places(offsets, mask, 2), &[0])[0];
        [0, 8].map(|offset| widen(b, pair, Channel { offset, bits: 8 }, Numeric::Unorm))
    }

    /// The texels at integer coordinates, with zero outside.
    pub fn read(self, b: &mut Builder, memory: &mut Memory, at: [Value; 3], active: Value) -> Texel {
        let (inside, zero) = (self.contains(b, at, 0..self.form.coordinates), b.constant(0));
        let texel = self.fetch(b, memory, at, [active, inside], [zero; 4]);
        self.swizzled(b, texel)
    }

    pub fn write(
        self,
        b: &mut Builder,
        memory: &mut Memory,
        at: [Value; 3],
        active: Value,
        texel: Texel,
    ) -> Translated {
        let info = self.form.format.info();
        // Hardware cannot write these either.
        if info.numeric == Numeric::Srgb {
            return Err(Unsupported);
        }
        let mut dwords = [b.constant(0); 4];
        for (index, channel) in info.channels.iter().enumerate() {
            // Red has the last word in a luminance or intensity.
            let Some(channel) = channel.filter(|_| !info.channels[..index].contains(channel)) else { continue };
            let stored = narrow(b, texel[index], channel, info.numeric);
            let stored = b.with(And, stored, channel.mask());
            let (stored, dword) = (b.with(Shl, stored, channel.offset % 32), &mut dwords[channel.offset as usize / 32]);
            *dword = b.or(*dword, stored);
        }
        let inside = self.contains(b, at, 0..self.form.coordinates);
        let mask = b.and(active, inside);
        let (places, parts) = self.texels(b, at, mask);
        memory.store(b, places, parts, &dwords[..parts.len()]);
        Ok(())
    }

    pub fn swizzled(self, b: &mut Builder, texel: Texel) -> Texel {
        self.form.swizzle.0.map(|select| match select {
            ChannelSelect::Zero => b.constant(0),
            ChannelSelect::One => b.constant(self.form.format.one()),
            channel => texel[channel as usize - ChannelSelect::Red as usize],
        })
    }
}
