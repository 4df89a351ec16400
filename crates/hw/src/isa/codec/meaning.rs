//! Whether two instructions do the same, though one may have gone through the encoder and the decoder.

use crate::Model;
use crate::isa::{Detail, Dst, Flag, Inst, Layout, RegSrc, Region, Src, Swizzle};

pub(super) fn is_same(model: Model, a: &Inst, b: &Inst) -> bool {
    let same_lanes = |(a_src, b_src): (&Src, &Src)| match (a_src, b_src) {
        (Src::Reg(x), Src::Reg(y)) if has_regions(a) => {
            (0..a.lanes()).all(|lane| x.lane_offset(lane) == y.lane_offset(lane))
        }
        _ => true,
    };
    essence(model, a) == essence(model, b) && a.sources().iter().zip(b.sources()).all(same_lanes)
}

fn has_regions(inst: &Inst) -> bool {
    matches!(inst.op.layout(), Layout::Basic | Layout::Math | Layout::ThreeSrc)
}

/// The instruction without its regions, and without the fields that it ignores.
fn essence(model: Model, inst: &Inst) -> Inst {
    let blank = Inst::new(inst.op, inst.exec_size);
    if inst.op.layout() == Layout::Bare {
        return Inst { op: inst.op, ..Inst::nop() };
    }
    let mut essence = Inst { src: blank.src, align16: inst.align16 || blank.align16, ..*inst };
    for (kept, src) in essence.src.iter_mut().zip(inst.sources()) {
        *kept = match *src {
            Src::Reg(src) if has_regions(inst) => {
                RegSrc { region: Region::SCALAR, swizzle: Swizzle::XYZW, ..src }.into()
            }
            Src::Reg(src) => Src::scalar(src.place, blank.dst.ty),
            imm => imm,
        };
    }
    if !inst.op.has_dst() {
        essence.dst = blank.dst;
    } else if !has_regions(inst) {
        essence.dst = Dst::new(inst.dst.place, blank.dst.ty);
    } else if inst.lanes() == 1 {
        essence.dst.stride = 1;
    }
    if !inst.uses_flag() {
        essence.flag = Flag::default();
    }
    if let Detail::Branch(branch) = &mut essence.detail
        && !inst.op.has_uip(model.generation())
    {
        branch.uip = 0;
    }
    essence
}
