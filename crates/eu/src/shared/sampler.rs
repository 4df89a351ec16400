//! The sampler. It turns each coordinate into texels with 8 bits of fraction, so filter weights are in 256ths.

use cruller_hw::Gen;
use cruller_hw::message::{Bti, Message, SamplerOp, SamplerParam, Simd, header};
use cruller_hw::state::{AddressMode, Filter, SurfaceKind};
use half::f16;

use super::{Request, element, undefined};
use crate::dispatch::{Sampler, Surface};
use crate::fault::FaultKind;
use crate::quirks::Defect;
use crate::thread::each_lane;

pub const FRACTION_BITS: u32 = 8;
pub const ONE_TEXEL: i32 = 1 << FRACTION_BITS;
/// Fixed-point coordinates saturate here, far outside any image.
pub const LIMIT: f32 = (1 << 30) as f32;
/// Negative coordinates above this count as zero. Source: Beignet, commit 713584a5.
pub const TINY: f32 = -1.0 / (1 << 20) as f32;

impl Request<'_> {
    pub(super) fn sample(
        &mut self,
        op: SamplerOp,
        bti: Bti,
        sampler: u8,
        simd: Simd,
        half: bool,
    ) -> Result<(), FaultKind> {
        let (dispatch, lanes) = (self.dispatch, simd.lanes() as usize);
        let (surface, generation) = (dispatch.surface(bti)?, dispatch.generation());
        let control = self.header_dword(header::SAMPLER_CONTROL).unwrap_or(0);
        let offsets = [8, 4, 0].map(|at| (control << (28 - at)) as i32 >> 28);
        let table = self.header_dword(header::SAMPLER_STATES).map_or(dispatch.descriptor.samplers, |table| table & !31);
        let filters = matches!(op, SamplerOp::Sample | SamplerOp::SampleL | SamplerOp::SampleLz);
        let sampler = filters.then(|| dispatch.sampler(table, sampler)).transpose()?;
        if surface.state.kind == SurfaceKind::Cube || surface.state.first_level != 0 {
            return Err(FaultKind::Unsupported("cube maps, and mipmap levels after the first".into()));
        }
        let is_stale = dispatch.quirks.has(Defect::ImageFence)
            && dispatch.program.code.iter().any(|inst| matches!(inst.message, Some(Message::Typed { .. })));
        for lane in each_lane(self.lanes) {
            let parameter = |wanted| {
                let part = op.params(generation).iter().position(|&param| param == wanted);
                part.map_or(0, |part| element(self.addresses, part * lanes + lane, 4) as u32)
            };
            let coordinates = [SamplerParam::U, SamplerParam::V, SamplerParam::R].map(parameter);
            if parameter(SamplerParam::Lod) != 0 && surface.state.levels != 0 {
                return Err(FaultKind::Unsupported("mipmap levels after the first".into()));
            }
            let texel = match &sampler {
                Some(sampler) => {
                    let lookup = Lookup { surface, sampler, generation, strict: dispatch.strict };
                    surface.swizzled(lookup.sample(coordinates.map(f32::from_bits), offsets)?)
                }
                None if is_stale => [0; 4],
                None if op == SamplerOp::Resinfo => size_of(surface),
                None => {
                    let coordinates = std::array::from_fn(|axis| coordinates[axis].wrapping_add_signed(offsets[axis]));
                    surface.swizzled(surface.texel(generation, coordinates).unwrap_or_else(|| surface.border([0; 4])))
                }
            };
            let is_float = op != SamplerOp::Resinfo && !surface.state.format.is_integer();
            for (part, channel) in (0..4).filter(|channel| control >> (12 + channel) & 1 == 0).enumerate() {
                let value = texel[channel];
                match (half, is_float) {
                    (false, _) => self.respond(part * lanes + lane, 4, value.into()),
                    (true, false) => self.respond(part * 16 + lane, 2, value.into()),
                    (true, true) => {
                        self.respond(part * 16 + lane, 2, f16::from_f32(f32::from_bits(value)).to_bits().into())
                    }
                }
            }
        }
        Ok(())
    }
}

fn size_of(surface: &Surface) -> [u32; 4] {
    let [width, height, depth] = surface.extent();
    [width, height, depth, surface.state.levels + 1]
}

struct Lookup<'a> {
    surface: &'a Surface,
    sampler: &'a Sampler,
    generation: Gen,
    strict: bool,
}

/// Two neighbouring texels along one axis, and the weight of the second. The border is any index outside.
#[derive(Clone, Copy)]
struct Taps {
    indices: [u32; 2],
    weight: f32,
}

impl Lookup<'_> {
    fn sample(&self, coordinates: [f32; 3], offsets: [i32; 3]) -> Result<[u32; 4], FaultKind> {
        if self.surface.state.kind == SurfaceKind::Null {
            return Ok([0; 4]);
        }
        let taps = std::array::from_fn(|axis| self.taps(axis, coordinates[axis], offsets[axis]));
        self.blend(&taps, taps.map(|taps| taps.indices[0]), self.surface.dimensions())
    }

    fn taps(&self, axis: usize, coordinate: f32, offset: i32) -> Taps {
        let (state, size) = (&self.sampler.state, self.surface.extent()[axis]);
        if axis >= self.surface.dimensions() {
            let layer = (coordinate.round_ties_even() as u32).min(size.saturating_sub(1));
            return Taps { indices: [layer; 2], weight: 0.0 };
        }
        let coordinate = if coordinate > TINY { coordinate.max(0.0) } else { coordinate };
        let scale = if state.unnormalized { 1.0 } else { size as f32 } * ONE_TEXEL as f32;
        let scaled = (coordinate * scale).clamp(-LIMIT, LIMIT);
        let rounds = state.round_coordinates >> (5 - 2 * axis) & 1 == 1;
        let fixed = if rounds { scaled.round_ties_even() } else { scaled.floor() } as i32 + offset * ONE_TEXEL;
        let linear = state.mag_filter != Filter::Nearest && !self.surface.state.format.is_integer();
        let (fixed, fraction_mask) = if linear { (fixed - ONE_TEXEL / 2, ONE_TEXEL - 1) } else { (fixed, 0) };
        let (first, mode) = (fixed >> FRACTION_BITS, [state.address_x, state.address_y, state.address_z][axis]);
        let indices = [first, first + 1].map(|index| address(mode, index, size as i32) as u32);
        Taps { indices, weight: (fixed & fraction_mask) as f32 / ONE_TEXEL as f32 }
    }

    /// Filters along the first `axes` axes, x innermost. A texel of weight zero is not read.
    fn blend(&self, taps: &[Taps; 3], mut at: [u32; 3], axes: usize) -> Result<[u32; 4], FaultKind> {
        let Some(axis) = axes.checked_sub(1) else { return self.fetch(at) };
        let Taps { indices, weight } = taps[axis];
        let near = self.blend(taps, at, axis)?;
        if weight == 0.0 {
            return Ok(near);
        }
        at[axis] = indices[1];
        let far = self.blend(taps, at, axis)?;
        Ok(std::array::from_fn(|channel| {
            let (near, far) = (f32::from_bits(near[channel]), f32::from_bits(far[channel]));
            (far - near).mul_add(weight, near).to_bits()
        }))
    }

    fn fetch(&self, at: [u32; 3]) -> Result<[u32; 4], FaultKind> {
        match self.surface.texel(self.generation, at) {
            Some(texel) => Ok(texel),
            None if self.strict && !self.generation.has_integer_borders() && self.surface.state.format.is_integer() => {
                Err(undefined("Gen7's sampler has no border colour for integer formats"))
            }
            None => Ok(self.surface.border(self.sampler.border)),
        }
    }
}

fn address(mode: AddressMode, index: i32, size: i32) -> i32 {
    match mode {
        AddressMode::Wrap => index.rem_euclid(size),
        AddressMode::Mirror => index.rem_euclid(2 * size).min((!index).rem_euclid(2 * size)),
        AddressMode::MirrorOnce => index.max(!index).min(size - 1),
        AddressMode::ClampToEdge | AddressMode::Cube => index.clamp(0, size - 1),
        AddressMode::ClampToBorder | AddressMode::HalfBorder => index,
    }
}
