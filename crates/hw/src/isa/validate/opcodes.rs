//! What particular arithmetic instructions demand.

use super::rule::{MESA, MESA_EMIT, MESA_WIDTHS, Rule, advice, before_gen8, fault, from_gen8, gen7};
use super::subject::{Subject, is_acc, is_dword, is_real_arf, is_wide};
use crate::errata::{MACH_MODIFIER, QUOTIENT_WITH_REMAINDER};
use crate::isa::GenType::{self, DF, F, HF};
use crate::isa::Op::{self, *};
use crate::isa::{Arf, CondMod, GRF_BYTES, MathFn, Src, ThreadControl, rules};
use crate::{Gen, Model};

const IGC_TYPES: &str = "IGC's vISA instruction pages";
const COMPARES: &[Op] = &[Cmp, Cmpn];
const INTEGER_ONLY: &[Op] = &[Not, And, Or, Xor, Shr, Shl, Asr, Rol, Ror, Avg, Mach, Sad2, Sada2];
const DWORD_ONLY: &[Op] = &[Bfrev, Bfe, Bfi1, Bfi2, Addc, Subb];
const SINGLE_ONLY: &[Op] = &[Frc, Rndu, Rndd, Rnde, Rndz, Lrp, Line, Pln, Dp2, Dp3, Dp4, Dph];

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    fault("integer-operation", IGC_TYPES, "this operation takes integer sources", |s| {
        // Mesa lets an immediate keep the float type of the value that it came from.
        s.is(INTEGER_ONLY) && s.any_reg_src(|src| src.ty.is_float())
    }),
    fault("dword-operation", IGC_TYPES, "this operation takes dwords, and no saturation", |s| {
        let odd_source = s.any_reg_src(|src| !is_dword(src.ty));
        s.is(DWORD_ONLY) && (odd_source || !is_dword(s.inst.dst.ty) || s.inst.saturate)
    }),
    fault("single-operation", IGC_TYPES, "this operation takes F sources", |s| s.is(SINGLE_ONLY) && s.any_src_type(|ty| ty != F)),
    fault("mad-types", IGC_TYPES, "mad and madm take floats, either all doubles or none; Gen11's mad takes integers too", |s| {
        let has_bad_integers = s.any_type(GenType::is_int) && !s.model.has_integer_mad();
        s.is(&[Mad, Madm]) && (has_bad_integers || s.converts_between(is_wide, |ty| !is_wide(ty)))
    }),
    fault("rotate-types", "Mesa's brw_fs_generator.cpp", "a rotation takes words or dwords, unmodified, and keeps their size", |s| {
        let bytes = s.inst.src[0].ty().bytes();
        s.is(&[Rol, Ror]) && (bytes == 1 || bytes != s.inst.dst.ty.bytes() || s.has_source_modifier() || s.inst.saturate)
    }),
    fault("logic-modifier", MESA, "a logic operation takes no abs, and no modifier on an accumulator", |s| {
        s.inst.op.is_logic() && s.any_reg_src(|src| src.abs || (src.negate && is_acc(src.place)))
    }).on(from_gen8),
    fault("logic-condition", MESA, "a logic operation cannot test for overflow or NaN", |s| {
        s.inst.op.is_logic() && matches!(s.inst.cond, Some(CondMod::Overflow | CondMod::Unordered))
    }),
    fault("bit-insert-width", MESA_WIDTHS, "bfi1 and bfi2 are SIMD8 at most", |s| s.is(&[Bfi1, Bfi2]) && s.lanes > 8)
        .on(|model| model == Model::Hsw).limiting_width(),
    fault("sel-choice", MESA, "sel needs either a predicate or a condition", |s| {
        s.is(&[Sel]) && s.inst.predicate.is_some() == s.inst.cond.is_some()
    }),
    fault("csel-form", MESA, "csel needs a condition, no predicate, and one type throughout", |s| {
        s.is(&[Csel]) && (s.inst.cond.is_none() || s.inst.predicate.is_some() || s.any_src_type(|ty| ty != s.inst.dst.ty))
    }),
    fault("condition-width", MESA_WIDTHS, "with a condition, three-source instructions and all before Gen8 are SIMD16 at most", |s| {
        s.inst.cond.is_some() && s.lanes > 16 && (s.is_three_src() || before_gen8(s.model))
    }).limiting_width(),
    advice("control-register-switch", "Mesa's elk_eu_emit.c, elk_float_controls_mode", "an instruction that names cr0 needs {Switch}", |s| {
        s.any_operand(|place, _| place.as_arf() == Some(Arf::Control)) && s.inst.thread_control != ThreadControl::Switch
    }),

    fault("cmp-condition", MESA, "a compare needs a condition", |s| s.is(COMPARES) && s.inst.cond.is_none()),
    fault("cmp-architecture", MESA, "a compare cannot write an architecture register", |s| {
        s.is(COMPARES) && is_real_arf(s.inst.dst.place)
    }).on(before_gen8),
    fault("cmp-null-switch", MESA, "a compare into null needs {Switch}", |s| {
        s.is(COMPARES) && s.inst.dst.place.is_null() && s.inst.thread_control != ThreadControl::Switch
    }).on(Model::switches_on_null_compare),
    advice("cmp-type", "Beignet, commit acc48fa6",
        "a compare's destination, null included, should be F, or the sources' own type for HF and 64 bits", |s| {
        let signless = |ty| if ty == GenType::UQ { GenType::Q } else { ty };
        s.is(COMPARES) && signless(s.inst.dst.ty) != signless(rules::cmp_dst_type(widest_source(s)))
    }),
    advice("cmp-width", MESA_WIDTHS, "a compare should be SIMD8 at most: at SIMD16 the flag is released too early", |s| {
        s.is(COMPARES) && s.lanes > 8
    }).on(gen7).limiting_width(),

    fault("mul-order", MESA, "in a multiply of a dword by a narrower integer, the dword must be src0", |s| {
        s.is(&[Mul]) && s.inst.src[0].ty().bytes() < 4 && is_dword(s.inst.src[1].ty())
    }),
    fault("mul-qword", IGC_TYPES, "mul cannot read 64-bit integers", |s| s.is(&[Mul]) && s.any_src_type(|ty| ty.is_int() && is_wide(ty))),
    fault("mul-accumulator", MESA, "mul cannot read the accumulator, except floats from Gen8 on", |s| {
        s.is(&[Mul]) && s.any_reg_src(|src| is_acc(src.place) && (src.ty.is_int() || before_gen8(s.model)))
    }),
    fault("mul-dword-result", MESA, "a dword multiply cannot saturate, set a flag, or write a float before Gen8", |s| {
        let dst = s.inst.dst.ty;
        let tests_result = dst.is_int() && !is_wide(dst) && (s.inst.saturate || s.inst.cond.is_some());
        s.is(&[Mul]) && s.any_src_type(is_dword) && (tests_result || (dst == F && before_gen8(s.model)))
    }),
    fault("mul-dword-accumulator", MESA, "a product of two dwords cannot go to the accumulator", |s| {
        s.is(&[Mul]) && is_real_arf(s.inst.dst.place) && !s.any_src_type(|ty| !is_dword(ty))
    }).on(|model| model.generation() == Gen::Gen8),
    advice("mul-low-word", "Mesa's elk_fs.cpp, lower_mul_dword_inst", "mul reads only the low word of src1, so that should be a word", |s| {
        let loses_bits = !matches!(s.inst.src[1], Src::Imm(imm) if imm.bits <= 0x7fff);
        s.is(&[Mul]) && is_dword(s.inst.src[1].ty()) && loses_bits && !is_acc(s.inst.dst.place)
    }).on(|model| !model.has_dword_multiply()),
    advice("accumulator-width", "Mesa's elk_fs.cpp, get_lowered_simd_width", "the accumulator holds dword integers for 8 lanes", |s| {
        let uses_acc = s.is(&[Mach, Addc, Subb]) || s.any_operand(|place, ty| is_acc(place) && is_dword(ty));
        uses_acc && s.lanes > 8
    }).limiting_width(),

    fault("math-operands", MESA_EMIT, "math works on direct general registers; from Gen8 on, src1 can be an immediate", |s| {
        let bad_immediate = s.sources.first().is_some_and(Src::is_imm) || (before_gen8(s.model) && s.sources.iter().any(Src::is_imm));
        s.is(&[Math]) && (bad_immediate || s.any_operand(|place, _| is_real_arf(place) || !place.is_direct()))
    }),
    fault("math-types", MESA_EMIT, "math divides dwords of one sign, and otherwise takes F, HF from Gen9 on, or DF in a macro", math_type_is_wrong),
    fault("math-width", MESA_WIDTHS, "math is SIMD16 at most, and SIMD8 for integer division and HF", |s| {
        s.inst.math_fn().is_some_and(|f| s.lanes > if f.is_int_div() || s.inst.dst.ty == HF { 8 } else { 16 })
    }).limiting_width(),
    fault("division-modifier", MESA, "integer division takes no source modifiers", |s| {
        s.inst.math_fn().is_some_and(MathFn::is_int_div) && s.has_source_modifier()
    }),
    advice("whole-division", QUOTIENT_WITH_REMAINDER.source, QUOTIENT_WITH_REMAINDER.text, |s| s.inst.math_fn() == Some(MathFn::IntDivRem))
        .on(|model| QUOTIENT_WITH_REMAINDER.affects(&model.default_part())),
    advice("mach-modifier", MACH_MODIFIER.source, MACH_MODIFIER.text, |s| {
        s.is(&[Mach]) && s.inst.src[1].as_reg().is_some_and(|src| src.negate || src.abs)
    }).on(|model| MACH_MODIFIER.affects(&model.default_part())),
    advice("math-modifier", "iga64", "math should have no source modifiers", |s| s.is(&[Math]) && s.has_source_modifier())
        .on(|model| !model.has_math_modifiers()),
    fault("macro-width", "IGC's TranslateMath.cpp", "madm, invm and rsqtm work on one register: 8 floats or 4 doubles", |s| {
        s.inst.is_macro() && s.lanes * s.inst.dst.ty.bytes() > GRF_BYTES
    }).limiting_width(),
    fault("macro-generation", "Beignet's gen8_encoder.cpp", "only Gen8 and Gen9 have invm and rsqtm", |s| s.inst.is_macro())
        .on(|model| !model.has_math_macros()),
];

fn widest_source(s: &Subject) -> GenType {
    s.sources.iter().map(Src::ty).max_by_key(|ty| ty.bytes()).unwrap_or(F)
}

fn math_type_is_wrong(s: &Subject) -> bool {
    let Some(function) = s.inst.math_fn() else { return false };
    if function.is_int_div() {
        let mixes_signs = s.any_reg_src(|src| src.ty != s.inst.src[0].ty());
        return mixes_signs || !is_dword(s.inst.dst.ty) || s.any_reg_src(|src| !is_dword(src.ty));
    }
    let other = if function.is_macro() { Some(DF) } else { s.model.has_mixed_floats().then_some(HF) };
    s.any_type(|ty| ty != F && Some(ty) != other)
}
