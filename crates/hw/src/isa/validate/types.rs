//! Which types can meet in one instruction, and how conversions must lay out their results.

use super::rule::{MESA, Rule, advice, fault, from_gen8, gen7};
use super::subject::{Subject, is_acc, is_wide};
use crate::Gen;
use crate::isa::GenType::{self, F, HF};
use crate::isa::{Op, Src};

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    fault("mixed-sources", "Mesa's elk_eu_emit.c, elk_ADD", "the sources must be all integers or all floats, and doubles mix with nothing", |s| {
        let floats = s.any_src_type(GenType::is_float) && !s.inst.op.is_logic() && s.inst.op != Op::Smov;
        floats && (s.any_src_type(GenType::is_int) || (s.any_src_type(is_wide) && s.any_src_type(|ty| !is_wide(ty))))
    }),
    fault("no-wide-types", "Mesa's intel_device_info.c; IGC's HWCaps.inc", "there are no 64-bit types", |s| s.any_type(is_wide))
        .on(|model| model.generation() == Gen::Gen11),
    fault("byte-source", "Mesa's brw_eu_validate.c", "only the first source can be a byte", |s| {
        s.sources.iter().skip(1).any(|src| is_byte(src.ty()))
    }).on(|model| !model.has_bytes_in_any_source()),
    fault("packed-bytes", MESA, "only a plain move of bytes can write packed bytes", |s| {
        s.lanes > 1 && s.dst_pitch() == 1 && !s.is_raw_move()
    }),
    fault("narrowing-stride", MESA, "a destination narrower than the execution type must be strided to that type's size", |s| {
        narrows(s) && s.dst_pitch() < s.exec_type.bytes() && !s.is_raw_move()
    }),
    advice("narrowing-gap", MESA, "a destination narrower than the execution type should be strided no further than that", |s| {
        narrows(s) && s.dst_pitch() > s.exec_type.bytes() && !s.is_raw_move()
    }),
    fault("narrowing-alignment", MESA, "a destination narrower than the execution type must be aligned to that type's size", |s| {
        narrows(s) && s.dst_pitch() > 1 && s.dst_offset() % s.exec_type.bytes() > u32::from(is_byte(s.inst.dst.ty))
    }),
    fault("wide-byte-conversion", MESA, "nothing converts directly between bytes and 64-bit types", |s| {
        s.converts_between(is_byte, is_wide)
    }),
    fault("wide-half-conversion", MESA, "nothing converts directly between HF and 64-bit types", |s| {
        s.converts_between(is_half, is_wide)
    }),
    fault("integer-half-conversion", MESA, "a conversion between an integer and HF must write on dword boundaries", |s| {
        s.lanes > 1 && s.converts_between(is_half, GenType::is_int) && (s.dst_pitch() != 4 || s.dst_offset() % 4 != 0)
    }),
    fault("vector-alignment", MESA, "a vector immediate needs a destination that starts on 16 bytes", |s| {
        vector_immediate(s).is_some() && s.dst_offset() % 16 != 0
    }),
    advice("vector-stride", MESA, "a vector immediate's destination should have lanes a word apart, or a dword for VF", |s| {
        vector_immediate(s).is_some_and(|ty| s.dst_pitch() != ty.bytes())
    }),
    fault("align16-widening", MESA, "Align16 can widen to 64 bits in two lanes at most", |s| {
        s.inst.align16 && s.lanes > 2 && is_wide(s.inst.dst.ty) && s.any_src_type(|ty| !is_wide(ty))
    }).on(from_gen8),

    fault("mixed-floats", MESA, "F and HF can meet only in a move", |s| s.mixes_floats() && !s.is(&[Op::Mov]))
        .on(|model| !model.has_mixed_floats()),
    fault("mixed-float-width", MESA, "mixed F and HF is SIMD8 at most when the destination is F or packed", |s| {
        mixed_too_wide(s) && !s.is(&[Op::Mov])
    }).limiting_width(),
    advice("half-conversion-width", MESA, "a move between F and HF should be SIMD8 at most when the destination is F or packed", |s| {
        mixed_too_wide(s) && s.is(&[Op::Mov])
    }).limiting_width(),
    fault("mixed-float-indirect", MESA, "with mixed F and HF, sources cannot be indirect", |s| {
        s.mixes_floats() && s.any_reg_src(|src| !src.place.is_direct())
    }),
    fault("mixed-float-packed", MESA, "with mixed F and HF, a packed HF destination must start on 16 bytes", |s| {
        writes_mixed_halves(s, 1) && s.dst_offset() % 16 != 0
    }),
    advice("mixed-float-one-lane", MESA, "with mixed F and HF, even a single HF lane off 16 bytes should have stride 2", |s| {
        s.lanes == 1 && s.inst.dst.ty == HF && s.inst.dst.stride == 1 && s.dst_offset() % 16 != 0 && s.mixes_floats()
    }),
    advice("mixed-float-stride", MESA, "with mixed F and HF, an HF destination should have stride 1 or 2", |s| writes_mixed_halves(s, 4)),
    fault("mixed-float-accumulator", MESA, "with mixed F and HF, reading the accumulator needs stride 2 on an HF destination", |s| {
        let reads_acc = s.is(&[Op::Mac]) || s.any_reg_src(|src| is_acc(src.place));
        s.inst.dst.ty == HF && s.inst.dst.stride != 2 && s.mixes_floats() && reads_acc
    }),
    fault("mixed-float-math", MESA, "with mixed F and HF, math needs strided HF sources", |s| {
        s.is(&[Op::Math]) && s.mixes_floats() && s.any_reg_src(|src| src.ty == HF && src.region.stride(s.lanes) == Some(1))
    }),
];

fn is_byte(ty: GenType) -> bool {
    ty.bytes() == 1
}

fn is_half(ty: GenType) -> bool {
    ty == HF
}

/// Whether the ordinary rules for a destination narrower than the execution type apply.
fn narrows(s: &Subject) -> bool {
    let exec_bytes = if gen7(s.model) { s.exec_type.bytes().min(4) } else { s.exec_type.bytes() };
    let has_own_rules = s.mixes_floats() && s.model.has_mixed_floats();
    s.lanes > 1 && s.is_align1() && s.inst.dst.ty.bytes() < exec_bytes && !has_own_rules
}

fn mixed_too_wide(s: &Subject) -> bool {
    s.lanes > 8 && (s.inst.dst.ty == F || s.inst.dst.stride == 1) && s.mixes_floats()
}

fn vector_immediate(s: &Subject) -> Option<GenType> {
    s.sources.iter().map(Src::ty).find(|ty| ty.is_vector())
}

fn writes_mixed_halves(s: &Subject, stride: u8) -> bool {
    s.lanes > 1 && s.inst.dst.ty == HF && s.inst.dst.stride == stride && s.mixes_floats()
}
