//! Making masks, combining them and choosing by them. AVX2 keeps them in vector registers.

use iced_x86::Code::{self, *};
use iced_x86::Register;

use super::asm::{Arg, Assembler, Guard, emit};
use super::codes::{self, Form};
use super::machine::Machine;
use super::vector::binary;
use crate::ssa::{Class, FloatOp, FloatTest, IntOp, LaneSet, Precision, Test, Value, Width};

/// The lanes that take part in an access.
#[derive(Clone, Copy)]
pub enum Mask {
    Fixed(LaneSet),
    /// A mask register, or for AVX2 a vector.
    Held(Arg),
}

impl Mask {
    /// `value` may be none.
    pub fn of(m: &mut Machine, value: Value, lanes: LaneSet) -> Mask {
        match value {
            Value::NONE => Mask::Fixed(lanes),
            _ if m.asm.backend.avx512 => Mask::Held(m.register(value).into()),
            _ => Mask::Held(m.place(value)),
        }
    }

    pub fn is_full(self, asm: &Assembler) -> bool {
        matches!(self, Mask::Fixed(lanes) if lanes.count() == asm.lanes())
    }

    /// Puts it in a general register, a bit a lane. AVX2 may need the scratch vector for that.
    pub fn bits(self, asm: &mut Assembler, to: Register) {
        match self {
            Mask::Fixed(lanes) => asm.mov(to, i32::from(lanes.0)),
            Mask::Held(mask) if asm.backend.avx512 => asm.mov(to, mask),
            Mask::Held(Arg::Reg(mask)) => emit!(asm, VEX_Vmovmskps_r32_ymm, to, mask),
            Mask::Held(mask) => {
                asm.mov(asm.scratch(), mask);
                emit!(asm, VEX_Vmovmskps_r32_ymm, to, asm.scratch());
            }
        }
    }

    /// For AVX-512.
    pub fn register(self, asm: &mut Assembler) -> Register {
        match self {
            Mask::Held(Arg::Reg(mask)) => mask,
            Mask::Fixed(lanes) => asm.fixed_mask(lanes),
            Mask::Held(_) => unreachable!("AVX-512 holds it in a register"),
        }
    }

    pub fn guard(self, asm: &mut Assembler) -> Guard {
        if self.is_full(asm) { Guard::None } else { Guard::Keep(self.register(asm)) }
    }

    /// For AVX2.
    pub fn vector(self, asm: &mut Assembler) -> Arg {
        match self {
            Mask::Held(mask) => mask,
            Mask::Fixed(lanes) => {
                asm.constant(std::array::from_fn(|lane| u32::from(lanes.has(lane % 8)).wrapping_neg())).into()
            }
        }
    }
}

pub fn of_two(m: &mut Machine, value: Value, code: Code, operands: [Value; 2]) {
    let [a, b] = operands.map(|operand| m.register(operand));
    emit!(m.asm, code, m.result(value), a, b);
}

pub fn logic(m: &mut Machine, value: Value, op: IntOp, a: Value, b: Value) {
    let code = match op {
        IntOp::Xor if m.function.as_constant(b) == Some(u16::MAX.into()) => {
            let a = m.register(a);
            return emit!(m.asm, VEX_Knotw_kr_kr, m.result(value), a);
        }
        IntOp::And => VEX_Kandw_kr_kr_kr,
        IntOp::AndNot => VEX_Kandnw_kr_kr_kr,
        IntOp::Or => VEX_Korw_kr_kr_kr,
        _ => VEX_Kxorw_kr_kr_kr,
    };
    of_two(m, value, code, [a, b]);
}

pub fn upper(m: &mut Machine, value: Value, mask: Value) {
    let mask = m.register(mask);
    emit!(m.asm, VEX_Kshiftrw_kr_kr_imm8, m.result(value), mask, 8);
}

pub fn bits(m: &mut Machine, value: Value, mask: Value) {
    let (mask, result) = (m.register(mask), m.result(value));
    Mask::Held(mask.into()).bits(&mut m.asm, result);
}

pub fn from_lanes(m: &mut Machine, value: Value, width: Width, lanes: Value) {
    let code = match (m.function[lanes].class, width) {
        (Class::Scalar, _) => VEX_Kmovw_kr_r32,
        (_, Width::Dword) => EVEX_Vpmovd2m_kr_zmm,
        (_, Width::Qword) => EVEX_Vpmovq2m_kr_zmm,
    };
    let lanes = m.register(lanes);
    emit!(m.asm, code, m.result(value), lanes);
}

pub fn to_lanes(m: &mut Machine, value: Value, width: Width, mask: Value) {
    let (code, mask) =
        (if width == Width::Dword { EVEX_Vpmovm2d_zmm_kr } else { EVEX_Vpmovm2q_zmm_kr }, m.register(mask));
    emit!(m.asm, code, m.result(value), mask);
}

pub fn compare(m: &mut Machine, value: Value, test: Test, width: Width) {
    let (form, [a, b, ..]) = (codes::compare(test, width), m.function[value].args);
    if m.asm.backend.avx512 {
        by_predicate(m, value, form, codes::predicate(test));
    } else {
        binary(m, value, form, [a, b], test == Test::Equal, None);
    }
}

pub fn compare_floats(m: &mut Machine, value: Value, test: FloatTest, precision: Precision) {
    by_predicate(m, value, codes::float(FloatOp::Compare(test), precision), codes::float_predicate(test));
}

/// `predicates` are for the operands as they are, and swapped.
fn by_predicate(m: &mut Machine, value: Value, form: Form, predicates: [u8; 2]) {
    let [a, b, guard, _] = m.function[value].args;
    let (a, b, predicate) = if m.is_in_register(a) { (a, b, predicates[0]) } else { (b, a, predicates[1]) };
    let guard = if guard == Value::NONE { Guard::None } else { Guard::Keep(m.register(guard)) };
    let (a, b) = (m.register(a), m.operand_of(form, b));
    emit!(m.asm, form; guard, m.result(value), a, b, predicate);
}

pub fn select(m: &mut Machine, value: Value, width: Width, [mask, set, clear]: [Value; 3]) {
    let (form, mask) = (codes::blend_by_mask(width), m.register(mask));
    if !m.asm.backend.avx512 {
        let (clear, set) = (m.register(clear), m.operand(set));
        return emit!(m.asm, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, m.result(value), clear, set, mask);
    }
    // With zeroing, the first source is not used, so any register will do.
    let (guard, clear) = match m.function.as_constant(clear) {
        Some(0) => (Guard::Clear(mask), None),
        _ => (Guard::Keep(mask), Some(m.register(clear))),
    };
    let set = m.operand_of(form, set);
    let clear = clear.unwrap_or(if let Arg::Reg(set) = set { set } else { m.asm.scratch() });
    emit!(m.asm, form; guard, m.result(value), clear, set);
}
