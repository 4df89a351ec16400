//! The sampler, inline: the steps of the interpreter's, for one format and one sampler state.

use cruller_eu::shared::sampler::{FRACTION_BITS, LIMIT, ONE_TEXEL, TINY};
use cruller_eu::thread::REG_BYTES;
use cruller_hw::message::{Message, SamplerOp, SamplerParam, header};
use cruller_hw::state::{AddressMode, Filter, Numeric, SamplerState};

use super::request::Request;
use super::texel::{Image, Texel, clamp, float, float_with};
use crate::images::Forms;
use crate::ssa::IntOp::*;
use crate::ssa::{Builder, FloatOp, FloatTest, Rounding, Value};
use crate::translate::cells::{Cells, Slice};
use crate::translate::memory::Memory;
use crate::translate::steps::{Translated, Unsupported};

/// Two neighbouring texels along one axis. Without a weight for the second, only the first counts.
#[derive(Clone, Copy)]
struct Taps {
    indices: [Value; 2],
    weight: Option<Value>,
}

#[derive(Clone, Copy)]
struct Lookup {
    image: Image,
    state: SamplerState,
    border: Texel,
    active: Value,
}

/// `index` modulo `size`. Both are small enough for a float's quotient to floor correctly.
fn wrap(b: &mut Builder, index: Value, size: Value) -> Value {
    let operands = [index, size].map(|value| float(b, FloatOp::FromInt, &[value]));
    let quotient = float(b, FloatOp::Div, &operands);
    let quotient = float(b, FloatOp::Round(Rounding::Down), &[quotient]);
    let quotient = float(b, FloatOp::ToInt, &[quotient]);
    let multiple = b.int(Mul, quotient, size);
    b.sub(index, multiple)
}

fn address(b: &mut Builder, mode: AddressMode, index: Value, size: Value) -> Value {
    let last = b.with(Sub, size, 1);
    let least = match mode {
        AddressMode::ClampToBorder | AddressMode::HalfBorder => return index,
        AddressMode::Wrap => return wrap(b, index, size),
        AddressMode::Mirror => {
            let (period, end) = (b.add(size, size), b.add(size, last));
            let forwards = wrap(b, index, period);
            let backwards = b.sub(end, forwards);
            return b.int(MinSigned, forwards, backwards);
        }
        AddressMode::MirrorOnce => b.not(index),
        AddressMode::ClampToEdge | AddressMode::Cube => b.constant(0),
    };
    let index = b.int(MaxSigned, index, least);
    b.int(MinSigned, index, last)
}

impl Lookup {
    fn mode(self, axis: usize) -> AddressMode {
        [self.state.address_x, self.state.address_y, self.state.address_z][axis]
    }

    fn bordered_axes(self) -> impl Iterator<Item = usize> {
        (0..self.image.form.dimensions)
            .filter(move |&axis| matches!(self.mode(axis), AddressMode::ClampToBorder | AddressMode::HalfBorder))
    }

    fn taps(self, b: &mut Builder, axis: usize, coordinate: Value, offset: i32) -> Taps {
        let (state, size) = (self.state, self.image.size(b, axis));
        if axis >= self.image.form.dimensions {
            let layer = clamp(b, coordinate, 0.0, LIMIT);
            let layer = float(b, FloatOp::Round(Rounding::Nearest), &[layer]);
            let layer = float(b, FloatOp::ToInt, &[layer]);
            return Taps { indices: [address(b, AddressMode::ClampToEdge, layer, size); 2], weight: None };
        }
        let tiny = float_with(b, FloatOp::Compare(FloatTest::Greater), coordinate, TINY);
        let positive = float_with(b, FloatOp::Max, coordinate, 0.0);
        let coordinate = b.select(tiny, positive, coordinate);
        let texels =
            if state.unnormalized { b.constant(1.0_f32.to_bits()) } else { float(b, FloatOp::FromInt, &[size]) };
        let scale = float_with(b, FloatOp::Mul, texels, ONE_TEXEL as f32);
        let scaled = float(b, FloatOp::Mul, &[coordinate, scale]);
        let scaled = clamp(b, scaled, -LIMIT, LIMIT);
        let rounds = state.round_coordinates >> (5 - 2 * axis) & 1 == 1;
        let scaled = float(b, FloatOp::Round(if rounds { Rounding::Nearest } else { Rounding::Down }), &[scaled]);
        let (fixed, linear) = (
            float(b, FloatOp::ToInt, &[scaled]),
            state.mag_filter != Filter::Nearest && !self.image.form.format.is_integer(),
        );
        let fixed = b.with(Add, fixed, (offset * ONE_TEXEL - if linear { ONE_TEXEL / 2 } else { 0 }) as u32);
        let first = b.with(Sar, fixed, FRACTION_BITS);
        let indices = [first, b.with(Add, first, 1)].map(|index| address(b, self.mode(axis), index, size));
        let fraction = b.with(And, fixed, ONE_TEXEL as u32 - 1);
        let fraction = float(b, FloatOp::FromInt, &[fraction]);
        Taps { indices, weight: linear.then(|| float_with(b, FloatOp::Mul, fraction, 1.0 / ONE_TEXEL as f32)) }
    }

    /// Filters along the first `axes` axes, x innermost.
    fn filter(self, b: &mut Builder, memory: &mut Memory, taps: &[Taps; 3], mut at: [Value; 3], axes: usize) -> Texel {
        let Some(axis) = axes.checked_sub(1) else {
            let inside = self.image.contains(b, at, self.bordered_axes());
            return self.image.fetch(b, memory, at, [self.active, inside], self.border);
        };
        let near = self.filter(b, memory, taps, at, axis);
        let Some(weight) = taps[axis].weight else { return near };
        at[axis] = taps[axis].indices[1];
        let far = self.filter(b, memory, taps, at, axis);
        // A texel of weight zero does not count, even if it is infinite.
        let finite = self.image.form.format.info().numeric != Numeric::Float && self.bordered_axes().count() == 0;
        let ignored =
            if finite { b.boolean(false) } else { float_with(b, FloatOp::Compare(FloatTest::Equal), weight, 0.0) };
        std::array::from_fn(|channel| {
            let difference = float(b, FloatOp::Sub, &[far[channel], near[channel]]);
            let blended = float(b, FloatOp::FMA, &[difference, weight, near[channel]]);
            if b.as_constant(near[channel]).is_some() {
                near[channel]
            } else {
                b.select(ignored, near[channel], blended)
            }
        })
    }
}

/// `start` holds the registers as the thread started.
pub fn sample(request: &mut Request, forms: &Forms, start: &Cells) -> Translated {
    let Message::Sample { op, surface, sampler, simd, params, channels, half, header } = request.message else {
        return Err(Unsupported);
    };
    let control = if header { sampler_control(request, start)? } else { 0 };
    let offsets = [8, 4, 0].map(|at| (control << (28 - at)) as i32 >> 28);
    let filters = matches!(op, SamplerOp::Sample | SamplerOp::SampleL | SamplerOp::SampleLz);
    let index = forms.samplers.iter().position(|&(known, _)| known == sampler);
    let index = filters.then(|| index.ok_or(Unsupported)).transpose()?;
    for chunk in request.chunks(simd) {
        let image = Image::new(forms, &request.memory.layout, surface, chunk.lanes())?;
        let [u, v, r, level] = [SamplerParam::U, SamplerParam::V, SamplerParam::R, SamplerParam::Lod].map(|wanted| {
            match op.params(request.ops.generation).iter().take(params.into()).position(|&param| param == wanted) {
                Some(part) => request.payload(u32::from(header) + part as u32 * simd.regs(4), 1, 0, chunk),
                None => request.ops.b.constant(0),
            }
        });
        let active = request.ops.active(chunk);
        let (b, memory) = (&mut *request.ops.b, &mut *request.memory);
        // The software GPU has no level but the first.
        if image.form.mipmapped && (b.as_constant(level) != Some(0) || op == SamplerOp::Resinfo) {
            return Err(Unsupported);
        }
        let texel = if let Some(index) = index {
            let border = std::array::from_fn(|channel| b.field(memory.layout.borders[index].plus(4 * channel)));
            let lookup = Lookup { image, state: forms.samplers[index].1, border, active };
            let taps = std::array::from_fn(|axis| lookup.taps(b, axis, [u, v, r][axis], offsets[axis]));
            let texel = lookup.filter(b, memory, &taps, taps.map(|taps| taps.indices[0]), image.form.dimensions);
            image.swizzled(b, texel)
        } else if op == SamplerOp::Resinfo {
            std::array::from_fn(|axis| if axis < 3 { image.size(b, axis) } else { b.constant(1) })
        } else {
            let at = std::array::from_fn(|axis| b.with(Add, [u, v, r][axis], offsets[axis] as u32));
            image.read(b, memory, at, active)
        };
        let narrows = half && op != SamplerOp::Resinfo && !image.form.format.is_integer();
        let texel = texel.map(|value| if narrows { float(b, FloatOp::Narrow, &[value]) } else { value });
        let (size, part_bytes) = if half { (2, REG_BYTES) } else { (4, 4 * simd.lanes() as usize) };
        let mask = if half { active } else { request.ops.write_mask(chunk) };
        let returned = (0..4).filter(|channel| control >> (12 + channel) & 1 == 0);
        for (part, channel) in returned.take(channels.into()).enumerate() {
            request.respond(part * part_bytes + size * chunk.first, [size, size], chunk, texel[channel], mask);
        }
    }
    Ok(())
}

/// The header's channel mask and texel offsets. They must be known, and the samplers be the descriptor's.
fn sampler_control(request: &mut Request, start: &Cells) -> Translated<u32> {
    let own_table = start.read_slice(request.ops.b, Slice::dwords(4 * header::SAMPLER_STATES as usize, 1));
    let (control, table) = (request.header(header::SAMPLER_CONTROL), request.header(header::SAMPLER_STATES));
    request.ops.b.as_constant(control).filter(|_| table == own_table).ok_or(Unsupported)
}
