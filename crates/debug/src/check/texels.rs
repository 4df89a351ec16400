//! Finds the texel that a read or a write of an image means, and checks that the access suits the image.

use cruller_ir::{Numbers, TexelAccess};
use cruller_runtime::device::{Addressing, Filter, SamplerMode};

use super::fault::Problem;
use super::objects::{Object, TEXEL_BYTES, Values};
use super::probe::{Arrival, item_of};

pub(super) enum Texel {
    /// Its offset in the image's history.
    At(u64),
    /// The sampler's addressing decides.
    Any,
}

/// The index of a lane's image, and the texel. `None` if that is outside, which is reported.
pub(super) fn find(at: &Arrival, lane: usize, access: TexelAccess) -> Option<(usize, Texel)> {
    let [handle, place @ ..] = at.probe.channels.map(|part| part[lane]);
    let (index, sampler) = (usize::from(handle as u16), SamplerMode::from_bits((handle >> 16) as u16));
    let image = at.launch.objects.all.get(index)?;
    if let Some(problem) = misuse(image, sampler, access).or_else(|| follow_values(image, access)) {
        at.report(problem, Some(index), item_of(at.probe, lane));
    }
    let size = image.texels.map(|side| side as i64);
    if sampler.addressing != Addressing::None {
        return Some((index, Texel::Any));
    }
    let texel: [i64; 3] = std::array::from_fn(|axis| match access.coordinates {
        Numbers::Floats => sampled(f32::from_bits(place[axis]), size[axis], sampler),
        Numbers::Integers => (place[axis] as i32).into(),
    });
    if (0..3).any(|axis| !(0..size[axis]).contains(&texel[axis])) {
        at.report(Problem::Texel { at: texel }, Some(index), item_of(at.probe, lane));
        return None;
    }
    let number = texel[0] + size[0] * (texel[1] + size[1] * texel[2]);
    Some((index, Texel::At(number as u64 * u64::from(TEXEL_BYTES))))
}

/// What the specification leaves undefined. An access with no sampler has a mode of zeros, which suits all.
fn misuse(image: &Object, sampler: SamplerMode, access: TexelAccess) -> Option<Problem> {
    let (is_linear, is_whole) = (sampler.filter == Filter::Linear, access.coordinates == Numbers::Integers);
    let repeats = matches!(sampler.addressing, Addressing::Repeat | Addressing::MirroredRepeat);
    let clashes = [
        (is_whole && sampler.normalized, "at integer coordinates, with CLK_NORMALIZED_COORDS_TRUE"),
        (is_whole && is_linear, "at integer coordinates, with CLK_FILTER_LINEAR"),
        (access.colour == Numbers::Integers && is_linear, "as integers, with CLK_FILTER_LINEAR"),
        (repeats && !sampler.normalized, "with an addressing mode that repeats, but without normalised coordinates"),
    ];
    let clash = clashes.into_iter().find(|&(holds, _)| holds).map(|(_, clash)| Problem::WrongSampler(clash));
    (access.colour != image.colour).then_some(Problem::WrongColour).or(clash)
}

fn follow_values(image: &Object, access: TexelAccess) -> Option<Problem> {
    let Values::Global(contents, _) = &image.values else { return None };
    if access.kind.writes() && !contents.is_all_set() {
        contents.abandon();
    }
    (!contents.is_all_set()).then_some(Problem::UnsetImage)
}

/// The texel that a coordinate falls in. The image's far edge counts as its last texel.
fn sampled(at: f32, size: i64, sampler: SamplerMode) -> i64 {
    let at = f64::from(at) * if sampler.normalized { size as f64 } else { 1.0 };
    if at == size as f64 { size - 1 } else { at.floor() as i64 }
}
