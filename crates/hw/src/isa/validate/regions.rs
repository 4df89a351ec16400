//! Where the operands of arithmetic may lie.

use super::rule::{MESA, MESA_EMIT, MESA_WIDTHS, Rule, advice, before_gen8, fault, gen7};
use super::subject::{Footprint, Subject, is_acc, is_real_arf, is_wide};
use crate::isa::{GRF_BYTES, GRF_COUNT, GenType, Op, Place, RegSrc, Src, paired};
use crate::{Gen, Model};

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    fault("null-source", MESA, "a source must not be null", |s| s.sources.iter().any(Src::is_null)),
    fault("last-register", MESA_EMIT, "an operand must end within r127", passes_last_register),
    fault("src1-accumulator", MESA_EMIT, "only the first source can be an accumulator", |s| {
        s.second_source(is_acc) && !s.is_three_src()
    }),
    advice("src1-architecture", "iga64", "only the first source should be an architecture register", |s| {
        s.second_source(|place| is_real_arf(place) && !is_acc(place))
    }),

    fault("width-above-size", MESA, "a region must not be wider than the execution size", |s| {
        s.is_align1() && s.any_reg_src(|src| u32::from(src.region.width) > s.lanes)
    }),
    fault("one-row-stride", MESA, "a region of one row needs a vertical stride of width times horizontal stride", |s| {
        s.any_region(|r| u32::from(r.width) == s.lanes && r.hstride != 0 && u32::from(r.vstride) != s.lanes * u32::from(r.hstride))
    }),
    advice("width-one-stride", MESA, "a region of width 1 should have a horizontal stride of 0", |s| {
        s.any_region(|r| r.width == 1 && r.hstride != 0)
    }),
    fault("one-lane-region", MESA, "a single lane's region must be <0;1,0>", |s| {
        s.lanes == 1 && s.any_region(|r| r.width == 1 && r.vstride != 0)
    }),
    fault("scalar-width", MESA, "a region whose strides are both 0 must have width 1", |s| {
        s.any_region(|r| r.vstride == 0 && r.hstride == 0 && r.width != 1)
    }),
    fault("row-crosses-register", MESA, "only the vertical stride can cross into the next register", row_crosses_register),
    fault("align16-stride", MESA, "an Align16 source's vertical stride must be 0 or 4, or 2 from Gen7.5 on", |s| {
        let allowed = |stride| stride == 0 || stride == 4 || (stride == 2 && !gen7(s.model));
        s.inst.align16 && !s.is_three_src() && !s.inst.is_macro() && s.any_reg_src(|src| !allowed(src.region.vstride))
    }),

    fault("source-span", MESA, "a source must not span more than two registers", |s| {
        s.any_src_footprint(|src| src.regs() > 2)
    }).limiting_width(),
    fault("destination-span", MESA, "a destination must not span more than two registers", |s| {
        s.dst_regs() > 2
    }).limiting_width(),
    fault("oword-split", MESA, "from a two-register source, write one half of a register or both halves evenly", |s| {
        let uneven = |dst: Footprint| ![0, s.lanes / 2, s.lanes].contains(&dst.lanes_below(16));
        s.is_align1() && s.dst_regs() == 1 && s.any_src_footprint(|src| src.regs() == 2) && s.dst.is_some_and(uneven)
    }).on(|model| model.generation() <= Gen::Gen8).limiting_width(),
    fault("register-split", MESA, "a two-register destination must be split evenly (from Gen9 on, only that of math)", |s| {
        let applies = s.model.generation() <= Gen::Gen8 || s.is(&[Op::Math]);
        applies && s.is_align1() && s.dst_regs() == 2 && lanes_in_first_register(s) * 2 != s.lanes
    }).limiting_width(),
    fault("halves-match", MESA, "each destination register must come from one source register, at the same offset", halves_differ)
        .on(before_gen8).limiting_width(),
    fault("source-too-short", MESA,
        "a two-register destination needs two-register sources, except scalars and packed words in src0 that widen to dwords",
        source_too_short).on(before_gen8).limiting_width(),
    fault("second-half-mask", MESA_WIDTHS, "a masked two-register write needs 8 lanes a register, or 4 of 64 bits", |s| {
        let lanes = if is_wide(s.exec_type) && !gen7(s.model) { 8 } else { 16 };
        !s.inst.no_mask && s.dst_regs() == 2 && s.lanes != lanes
    }).on(before_gen8).limiting_width(),
    fault("double-mask", MESA_WIDTHS, "masked doubles must fit one register: both halves would get the same mask", |s| {
        (!s.inst.no_mask || s.inst.uses_flag()) && s.any_type(is_wide) && s.lanes > 8
    }).on(gen7).limiting_width(),
    fault("double-pairs", "Ivy Bridge PRM, vol. 4 part 3, p. 71", "with doubles, channels must come in whole, evenly spaced pairs", |s| {
        s.is_align1() && paired::applies(s.model, s.inst) && paired::to_lanes(s.inst).is_none()
    }).on(Model::counts_doubles_as_pairs),
    advice("nibble-control", "Ivy Bridge PRM, vol. 4 part 3, p. 109", "only doubles should start in the middle of eight lanes", |s| {
        s.inst.channel_offset % 8 != 0 && !s.any_type(is_wide)
    }).on(|model| !model.masks_spaced_dwords()),

    fault("three-source-alignment", "Beignet, commit bd8524f1",
        "a three-source destination, and each source that is not scalar, must start on 16 bytes", three_src_misaligned)
        .on(Model::has_align16),
    advice("third-source-place", "noSrc2Regioning in IGC's HWConformity.cpp",
        "a third source that is not scalar should lie in its register as the destination does", |s| {
        let is_vector = |src: &RegSrc| s.lanes > 1 && !src.region.is_scalar();
        s.dst.is_some() && placed_sources(s).any(|(index, src, at)| index == 2 && is_vector(src) && at.offset(0) != s.dst_offset())
    }).on(|model| !model.has_align16()),
    fault("three-source-width", MESA_WIDTHS, "a three-source instruction must write one register at most", |s| {
        s.is_three_src() && s.dst_regs() > 1
    }).on(gen7).limiting_width(),
    fault("three-source-halves", "IGC's HWConformity.cpp", "a three-source instruction's halves must be vectors that start on a register", |s| {
        let is_partial = |src: &RegSrc| src.region.is_scalar() || src.place.grf_address().is_some_and(|at| at % GRF_BYTES != 0);
        s.is_three_src() && s.lanes > 1 && s.any_reg_src(|src| src.ty == GenType::HF && is_partial(src))
    }).on(Model::needs_whole_half_vectors),
    fault("three-source-wide-scalar", "Mesa's elk_fs_copy_propagation.cpp",
        "a 64-bit scalar in a three-source instruction reaches two lanes at most", |s| {
        s.is_three_src() && s.lanes > 2 && s.any_reg_src(|src| is_wide(src.ty) && src.region.is_scalar())
    }).limiting_width(),

    fault("wide-lanes-in-place", MESA,
        "in 64-bit operations and dword multiplies, vector operands need one offset and one stride of whole qwords",
        |s| s.is_wide() && s.is_align1() && s.any_reg_src(|src| moves_lanes(s, src))).on(Model::has_strict_wide_regions),
    advice("wide-region-form", MESA,
        "in 64-bit operations and dword multiplies, the vertical stride should be width times horizontal stride", |s| {
        s.is_wide() && s.any_region(|r| u32::from(r.vstride) != u32::from(r.width) * u32::from(r.hstride))
    }).on(Model::has_strict_wide_regions),
    fault("wide-architecture", MESA, "64-bit operations and dword multiplies cannot use architecture registers", |s| {
        s.is_wide() && (s.is(&[Op::Mac]) || s.inst.acc_write || s.any_operand(|place, _| is_real_arf(place)))
    }).on(Model::has_strict_wide_regions),
    fault("wide-dependency-hints", MESA, "64-bit operations and dword multiplies cannot have dependency hints", |s| {
        s.is_wide() && (s.inst.no_dd_check || s.inst.no_dd_clear)
    }).on(Model::has_strict_wide_regions),
];

fn lanes_in_first_register(s: &Subject) -> u32 {
    s.dst.map_or(0, |dst| dst.lanes_below(GRF_BYTES))
}

/// The register sources that have a footprint, with their positions.
fn placed_sources<'a>(s: &'a Subject) -> impl Iterator<Item = (usize, &'a RegSrc, Footprint)> {
    s.sources.iter().zip(s.src).enumerate().filter_map(|(index, (src, bytes))| Some((index, src.as_reg()?, bytes?)))
}

fn passes_last_register(s: &Subject) -> bool {
    let passes = |place: Place, regs| place.as_grf().is_some_and(|grf| grf.number() + regs > GRF_COUNT);
    passes(s.inst.dst.place, s.dst_regs()) || placed_sources(s).any(|(_, src, bytes)| passes(src.place, bytes.regs()))
}

fn row_crosses_register(s: &Subject) -> bool {
    s.is_align1()
        && placed_sources(s).any(|(_, src, bytes)| {
            let width = u32::from(src.region.width).min(s.lanes);
            width > 1 && (0..s.lanes / width).any(|row| bytes.reg(row * width) != bytes.reg((row + 1) * width - 1))
        })
}

fn halves_differ(s: &Subject) -> bool {
    let differs = |src: &Footprint| {
        let half = lanes_in_first_register(s);
        let shifted = s.sources.len() == 2 && src.offset(half) != src.offset(0) + GRF_BYTES;
        src.regs() == 2 && (src.lanes_below(GRF_BYTES) != half || shifted)
    };
    s.is_align1() && s.dst_regs() == 2 && s.any_src_footprint(differs)
}

fn source_too_short(s: &Subject) -> bool {
    let widens_words = |src: &RegSrc| {
        let packed_words = src.ty.is_int() && src.ty.bytes() == 2 && src.region.stride(s.lanes) == Some(1);
        packed_words && s.inst.dst.ty.bytes() == 4 && s.inst.dst.stride == 1
    };
    let too_short = |(index, src, bytes): (usize, &RegSrc, Footprint)| {
        bytes.regs() == 1 && !src.region.is_scalar() && !(index == 0 && widens_words(src))
    };
    s.is_align1() && s.dst_regs() == 2 && placed_sources(s).any(too_short)
}

fn three_src_misaligned(s: &Subject) -> bool {
    // A single lane is picked from its group by the write mask, so only the group must be aligned.
    let slack = if s.lanes == 1 { 4 * s.inst.dst.ty.bytes() } else { 1 };
    let is_vector = |src: &RegSrc| s.lanes > 1 && src.region.stride(s.lanes) == Some(1);
    s.is_three_src()
        && (s.dst_offset() % 16 >= slack
            || placed_sources(s).any(|(_, src, at)| is_vector(src) && at.offset(0) % 16 != 0))
}

fn moves_lanes(s: &Subject, src: &RegSrc) -> bool {
    let Place::Direct { offset, .. } = src.place else { return false };
    let pitch = src.region.stride(s.lanes).map(|stride| stride * src.ty.bytes());
    pitch != Some(0)
        && (pitch != Some(s.dst_pitch()) || !s.dst_pitch().is_multiple_of(8) || u32::from(offset) != s.dst_offset())
}
