//! Ivy Bridge's doubles. An instruction that has any counts in dwords: each lane is a pair of channels, and its
//! execution size and regions say so. Masks and flags still have one bit for each lane.
//!
//! | operand | for lanes | as encoded |
//! |---|---|---|
//! | packed doubles | `<4;4,1>` | `<8;8,1>` |
//! | one double | `<0;1,0>` | `<0;2,1>` |
//! | a narrower source, of which odd channels are ignored | `<1;1,0>` | `<1;2,0>` |
//! | a narrower destination, whose odd channels get garbage | `<2>` | `<1>` |
//!
//! Sources: Ivy Bridge PRM, vol. 4 part 3, pp. 13, 28 and 71; Mesa's `brw_fs_generator.cpp` and `brw_MOV`.

use super::{ExecSize, GenType, Inst, Layout, RegSrc, Region, Src};
use crate::Model;

/// Whether the instruction counts in pairs on this model.
pub fn applies(model: Model, inst: &Inst) -> bool {
    let has_doubles = || inst.dst.ty == GenType::DF || inst.sources().iter().any(|src| src.ty() == GenType::DF);
    model.counts_doubles_as_pairs() && matches!(inst.op.layout(), Layout::Basic | Layout::ThreeSrc) && has_doubles()
}

/// The form to encode, from one with a lane for each double. Its doubles must be packed or scalar.
pub fn from_lanes(inst: &Inst) -> Option<Inst> {
    let region = |src: &RegSrc| match (src.ty, src.region.stride(inst.lanes())?) {
        (GenType::DF, _) if inst.lanes() == 1 && !inst.align16 => Some(Region::new(2, 2, 1)),
        (GenType::DF, 0) => Some(Region::new(0, 2, 1)),
        (GenType::DF, 1) if inst.align16 => Some(Region::VEC4),
        (GenType::DF, 1) => Some(Region::new(8, 8, 1)),
        (GenType::DF, _) => None,
        (_, 0) => Some(Region::SCALAR),
        (_, stride) => Some(Region::new(stride.try_into().ok()?, 2, 0)),
    };
    let is_dense = inst.lanes() == 1 || inst.dst.lane_offset(1) == 8;
    let dst = inst.dst.with_stride((4 / inst.dst.ty.bytes()).max(1) as u8);
    let exec_size = ExecSize::from_lanes(2 * inst.lanes()).filter(|_| is_dense)?;
    with_regions(Inst { exec_size, dst, ..*inst }, region)
}

/// The form with a lane for each double, if the encoded one keeps each pair together and spaces them evenly.
pub fn to_lanes(inst: &Inst) -> Option<Inst> {
    let lanes = inst.lanes() / 2;
    let region = |src: &RegSrc| {
        let channel = |channel| src.region.element(src.swizzle.apply(channel));
        let step = if lanes == 1 { 0 } else { channel(2) };
        let is_even = (0..lanes).all(|lane| channel(2 * lane) == lane * step);
        let is_whole = step % 2 == 0 && (0..lanes).all(|lane| channel(2 * lane + 1) == channel(2 * lane) + 1);
        let stride = if src.ty == GenType::DF { is_whole.then_some(step / 2)? } else { step };
        is_even.then_some(Region::strided(stride.try_into().ok()?))
    };
    let dst_stride = match inst.dst.ty {
        GenType::DF => (inst.dst.stride == 1).then_some(1)?,
        _ => 2 * inst.dst.stride,
    };
    let exec_size = ExecSize::from_lanes(lanes).filter(|_| inst.dst.write_mask == super::WriteMask::XYZW)?;
    with_regions(Inst { exec_size, dst: inst.dst.with_stride(dst_stride), ..*inst }, region)
}

fn with_regions(mut inst: Inst, region: impl Fn(&RegSrc) -> Option<Region>) -> Option<Inst> {
    let count = inst.sources().len();
    for src in &mut inst.src[..count] {
        if let Src::Reg(src) = src {
            src.region = region(src).filter(|_| src.place.is_direct())?;
        }
    }
    Some(inst)
}
