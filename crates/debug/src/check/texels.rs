//! Finds the texel that a read or a write of an image means.

use cruller_runtime::device::{Addressing, SamplerMode};

use super::fault::Problem;
use super::objects::TEXEL_BYTES;
use super::probe::{Arrival, item_of};

#[derive(Clone, Copy)]
pub(super) enum Coordinates {
    Integers,
    Floats,
}

pub(super) enum Texel {
    /// Its offset in the image's history.
    At(u64),
    /// The sampler's addressing decides.
    Any,
}

/// The index of a lane's image, and the texel. `None` if that is outside, which is reported.
pub(super) fn find(at: &Arrival, lane: usize, coordinates: Coordinates) -> Option<(usize, Texel)> {
    let [handle, place @ ..] = at.probe.channels.map(|part| part[lane]);
    let (index, sampler) = (usize::from(handle as u16), SamplerMode::from_bits((handle >> 16) as u16));
    let size = at.launch.objects.all.get(index)?.texels.map(|side| side as i64);
    if sampler.addressing != Addressing::None {
        return Some((index, Texel::Any));
    }
    let texel: [i64; 3] = std::array::from_fn(|axis| match coordinates {
        Coordinates::Floats => sampled(f32::from_bits(place[axis]), size[axis], sampler),
        Coordinates::Integers => (place[axis] as i32).into(),
    });
    if (0..3).any(|axis| !(0..size[axis]).contains(&texel[axis])) {
        at.report(Problem::Texel { at: texel }, Some(index), item_of(at.probe, lane));
        return None;
    }
    let number = texel[0] + size[0] * (texel[1] + size[1] * texel[2]);
    Some((index, Texel::At(number as u64 * u64::from(TEXEL_BYTES))))
}

/// The texel that a coordinate falls in. The image's far edge counts as its last texel.
fn sampled(at: f32, size: i64, sampler: SamplerMode) -> i64 {
    let at = f64::from(at) * if sampler.normalized { size as f64 } else { 1.0 };
    if at == size as f64 { size - 1 } else { at.floor() as i64 }
}
