//! Operations on the vector registers.

use iced_x86::Code::{self, *};

use super::Emitter;
use super::asm::{Arg, SCRATCH, emit, xmm};
use crate::ssa::{Class, FloatOp, FloatTest, IntOp, Lanes, Precision, Shuffle, Test, Value};

/// Keeps `vroundps` from raising the inexact exception.
const QUIETLY: u8 = 8;
/// Makes `vcvtps2ph` round as MXCSR says.
const CURRENT_ROUNDING: u8 = 4;

fn int_code(op: IntOp) -> Code {
    match op {
        IntOp::Add => VEX_Vpaddd_ymm_ymm_ymmm256,
        IntOp::Sub => VEX_Vpsubd_ymm_ymm_ymmm256,
        IntOp::Mul => VEX_Vpmulld_ymm_ymm_ymmm256,
        IntOp::MulHigh => VEX_Vpmuludq_ymm_ymm_ymmm256,
        IntOp::MulHighSigned => VEX_Vpmuldq_ymm_ymm_ymmm256,
        IntOp::And => VEX_Vpand_ymm_ymm_ymmm256,
        IntOp::AndNot => VEX_Vpandn_ymm_ymm_ymmm256,
        IntOp::Or => VEX_Vpor_ymm_ymm_ymmm256,
        IntOp::Xor => VEX_Vpxor_ymm_ymm_ymmm256,
        IntOp::Shl => VEX_Vpsllvd_ymm_ymm_ymmm256,
        IntOp::Shr => VEX_Vpsrlvd_ymm_ymm_ymmm256,
        IntOp::Sar => VEX_Vpsravd_ymm_ymm_ymmm256,
        IntOp::Min => VEX_Vpminud_ymm_ymm_ymmm256,
        IntOp::Max => VEX_Vpmaxud_ymm_ymm_ymmm256,
        IntOp::MinSigned => VEX_Vpminsd_ymm_ymm_ymmm256,
        IntOp::MaxSigned => VEX_Vpmaxsd_ymm_ymm_ymmm256,
    }
}

fn constant_shift_code(op: IntOp) -> Option<Code> {
    match op {
        IntOp::Shl => Some(VEX_Vpslld_ymm_ymm_imm8),
        IntOp::Shr => Some(VEX_Vpsrld_ymm_ymm_imm8),
        IntOp::Sar => Some(VEX_Vpsrad_ymm_ymm_imm8),
        _ => None,
    }
}

/// By negated product, negated addend and precision: the forms that overwrite the addend, a factor when the addend may
/// be in memory, and a factor when the other factor may be.
#[rustfmt::skip]
const FMA: [[[[Code; 3]; 2]; 2]; 2] = [
    [
        [
            [VEX_Vfmadd231ps_ymm_ymm_ymmm256, VEX_Vfmadd213ps_ymm_ymm_ymmm256, VEX_Vfmadd132ps_ymm_ymm_ymmm256],
            [VEX_Vfmadd231pd_ymm_ymm_ymmm256, VEX_Vfmadd213pd_ymm_ymm_ymmm256, VEX_Vfmadd132pd_ymm_ymm_ymmm256],
        ],
        [
            [VEX_Vfmsub231ps_ymm_ymm_ymmm256, VEX_Vfmsub213ps_ymm_ymm_ymmm256, VEX_Vfmsub132ps_ymm_ymm_ymmm256],
            [VEX_Vfmsub231pd_ymm_ymm_ymmm256, VEX_Vfmsub213pd_ymm_ymm_ymmm256, VEX_Vfmsub132pd_ymm_ymm_ymmm256],
        ],
    ],
    [
        [
            [VEX_Vfnmadd231ps_ymm_ymm_ymmm256, VEX_Vfnmadd213ps_ymm_ymm_ymmm256, VEX_Vfnmadd132ps_ymm_ymm_ymmm256],
            [VEX_Vfnmadd231pd_ymm_ymm_ymmm256, VEX_Vfnmadd213pd_ymm_ymm_ymmm256, VEX_Vfnmadd132pd_ymm_ymm_ymmm256],
        ],
        [
            [VEX_Vfnmsub231ps_ymm_ymm_ymmm256, VEX_Vfnmsub213ps_ymm_ymm_ymmm256, VEX_Vfnmsub132ps_ymm_ymm_ymmm256],
            [VEX_Vfnmsub231pd_ymm_ymm_ymmm256, VEX_Vfnmsub213pd_ymm_ymm_ymmm256, VEX_Vfnmsub132pd_ymm_ymm_ymmm256],
        ],
    ],
];

/// For singles and for doubles.
fn float_codes(op: FloatOp) -> [Code; 2] {
    match op {
        FloatOp::Add => [VEX_Vaddps_ymm_ymm_ymmm256, VEX_Vaddpd_ymm_ymm_ymmm256],
        FloatOp::Sub => [VEX_Vsubps_ymm_ymm_ymmm256, VEX_Vsubpd_ymm_ymm_ymmm256],
        FloatOp::Mul => [VEX_Vmulps_ymm_ymm_ymmm256, VEX_Vmulpd_ymm_ymm_ymmm256],
        FloatOp::Div => [VEX_Vdivps_ymm_ymm_ymmm256, VEX_Vdivpd_ymm_ymm_ymmm256],
        FloatOp::Min => [VEX_Vminps_ymm_ymm_ymmm256, VEX_Vminpd_ymm_ymm_ymmm256],
        FloatOp::Max => [VEX_Vmaxps_ymm_ymm_ymmm256, VEX_Vmaxpd_ymm_ymm_ymmm256],
        FloatOp::Sqrt => [VEX_Vsqrtps_ymm_ymmm256, VEX_Vsqrtpd_ymm_ymmm256],
        FloatOp::Round(_) => [VEX_Vroundps_ymm_ymmm256_imm8, VEX_Vroundpd_ymm_ymmm256_imm8],
        FloatOp::Compare(_) => [VEX_Vcmpps_ymm_ymm_ymmm256_imm8, VEX_Vcmppd_ymm_ymm_ymmm256_imm8],
        FloatOp::FromInt => [VEX_Vcvtdq2ps_ymm_ymmm256, VEX_Vcvtdq2pd_ymm_xmmm128],
        FloatOp::ToInt => [VEX_Vcvttps2dq_ymm_ymmm256, VEX_Vcvttpd2dq_xmm_ymmm256],
        FloatOp::Widen => [VEX_Vcvtph2ps_ymm_xmmm128, VEX_Vcvtps2pd_ymm_xmmm128],
        FloatOp::Narrow => [VEX_Vcvtps2ph_xmmm128_ymm_imm8, VEX_Vcvtpd2ps_xmm_ymmm256],
        FloatOp::Fma { negate_product, negate_addend } => {
            FMA[usize::from(negate_product)][usize::from(negate_addend)].map(|forms| forms[0])
        }
    }
}

impl Emitter<'_> {
    /// An instruction whose second source may be in memory.
    fn binary(&mut self, value: Value, code: Code, [a, b]: [Value; 2], commutes: bool, immediate: Option<u8>) {
        let (a, b) = if commutes && !self.is_in_register(a) { (b, a) } else { (a, b) };
        self.lock(b);
        let (a, b) = (self.register(a), self.operand(b));
        match immediate {
            Some(immediate) => emit!(self.asm, code, self.result(value), a, b, immediate),
            None => emit!(self.asm, code, self.result(value), a, b),
        }
    }

    pub(super) fn vector_int(&mut self, value: Value, op: IntOp, a: Value, b: Value) {
        let code = int_code(op);
        if let Some((code, count)) = constant_shift_code(op).zip(self.function.as_constant(b)) {
            let a = self.register(a);
            emit!(self.asm, code, self.result(value), a, count as u8);
        } else if matches!(op, IntOp::MulHigh | IntOp::MulHighSigned) {
            // The instruction multiplies the even lanes, so the odd ones take a second turn.
            let (a, b, odd) = (self.register(a), self.operand(b), self.temporary(Class::Vector));
            emit!(self.asm, VEX_Vmovshdup_ymm_ymmm256, odd, a);
            emit!(self.asm, VEX_Vmovshdup_ymm_ymmm256, SCRATCH, b);
            emit!(self.asm, code, odd, odd, SCRATCH);
            emit!(self.asm, code, SCRATCH, a, b);
            emit!(self.asm, VEX_Vmovshdup_ymm_ymmm256, SCRATCH, SCRATCH);
            emit!(self.asm, VEX_Vpblendd_ymm_ymm_ymmm256_imm8, self.result(value), SCRATCH, odd, 0xaa);
        } else {
            self.binary(value, code, [a, b], op.commutes(), None);
        }
    }

    pub(super) fn vector_compare(&mut self, value: Value, test: Test, a: Value, b: Value) {
        let code = if test == Test::Equal { VEX_Vpcmpeqd_ymm_ymm_ymmm256 } else { VEX_Vpcmpgtd_ymm_ymm_ymmm256 };
        self.binary(value, code, [a, b], test == Test::Equal, None);
    }

    pub(super) fn vector_select(&mut self, value: Value, mask: Value, set: Value, clear: Value) {
        self.lock(set);
        self.lock(clear);
        let (mask, clear, set) = (self.register(mask), self.register(clear), self.operand(set));
        emit!(self.asm, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, self.result(value), clear, set, mask);
    }

    pub(super) fn splat(&mut self, value: Value, scalar: Value) {
        let (scalar, result) = (self.place(scalar), self.result(value));
        self.asm.broadcast(result, scalar);
    }

    pub(super) fn ramp(&mut self, value: Value, base: Value, offsets: Lanes) {
        let base = self.register(base);
        emit!(self.asm, VEX_Vpaddd_ymm_ymm_ymmm256, self.result(value), base, self.asm.constant(offsets));
    }

    pub(super) fn permute(&mut self, value: Value, source: Value, indices: Value) {
        self.binary(value, VEX_Vpermd_ymm_ymm_ymmm256, [indices, source], false, None);
    }

    pub(super) fn shuffle(&mut self, value: Value, shuffle: Shuffle, a: Value, b: Value) {
        let (code, immediate) = match shuffle {
            Shuffle::Blend(bits) => (VEX_Vpblendd_ymm_ymm_ymmm256_imm8, Some(bits)),
            Shuffle::Halves(bits) => (VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, Some(bits)),
            Shuffle::Quads(bits) => (VEX_Vshufps_ymm_ymm_ymmm256_imm8, Some(bits)),
            Shuffle::Interleave(0) => (VEX_Vunpcklps_ymm_ymm_ymmm256, None),
            Shuffle::Interleave(_) => (VEX_Vunpckhps_ymm_ymm_ymmm256, None),
            Shuffle::Broadcast(lane) => {
                // From memory, a broadcast needs only a load port.
                let from = self.in_memory(a).lane(lane);
                let result = self.result(value);
                return self.asm.broadcast(result, from);
            }
            Shuffle::Permute(_) => {
                let indices = self.asm.constant(std::array::from_fn(|lane| shuffle.source(lane as u8).1.into()));
                self.asm.mov(SCRATCH, indices);
                let source = self.operand(a);
                return emit!(self.asm, VEX_Vpermd_ymm_ymm_ymmm256, self.result(value), SCRATCH, source);
            }
        };
        self.binary(value, code, [a, b], false, immediate);
    }

    pub(super) fn float(&mut self, value: Value, op: FloatOp, precision: Precision, [a, b, c]: [Value; 3]) {
        let code = float_codes(op)[precision as usize];
        match (op, precision) {
            (FloatOp::Add | FloatOp::Mul, _) => self.binary(value, code, [a, b], true, None),
            (FloatOp::Sub | FloatOp::Div | FloatOp::Min | FloatOp::Max, _) => {
                self.binary(value, code, [a, b], false, None)
            }
            (FloatOp::Compare(test), _) => {
                let commutes = matches!(test, FloatTest::Equal | FloatTest::NotEqual | FloatTest::Unordered);
                self.binary(value, code, [a, b], commutes, Some(test as u8));
            }
            (FloatOp::Fma { negate_product, negate_addend }, _) => {
                let forms = FMA[usize::from(negate_product)][usize::from(negate_addend)][precision as usize];
                self.fma(value, forms, [a, b], c);
            }
            (FloatOp::Widen, Precision::Single) => {
                let a = self.register(a);
                emit!(self.asm, VEX_Vextracti128_xmmm128_ymm_imm8, xmm(SCRATCH), a, 1);
                emit!(self.asm, VEX_Vpackusdw_xmm_xmm_xmmm128, xmm(SCRATCH), xmm(a), xmm(SCRATCH));
                emit!(self.asm, code, self.result(value), xmm(SCRATCH));
            }
            (FloatOp::Narrow, Precision::Single) => {
                emit!(self.asm, code, xmm(SCRATCH), self.register(a), CURRENT_ROUNDING);
                emit!(self.asm, VEX_Vpmovzxwd_ymm_xmmm128, self.result(value), xmm(SCRATCH));
            }
            _ => self.unary_float(value, code, op, precision, a),
        }
    }

    fn unary_float(&mut self, value: Value, code: Code, op: FloatOp, precision: Precision, a: Value) {
        let (a, result) = (self.operand(a), Arg::Reg(self.result(value)));
        match (op, precision) {
            (FloatOp::Round(rounding), _) => emit!(self.asm, code, result, a, rounding as u8 | QUIETLY),
            (FloatOp::FromInt | FloatOp::Widen, Precision::Double) => emit!(self.asm, code, result, a.low()),
            (FloatOp::ToInt | FloatOp::Narrow, Precision::Double) => emit!(self.asm, code, result.low(), a),
            _ => emit!(self.asm, code, result, a),
        }
    }

    /// Overwrites a source that is no longer needed, if there is one.
    fn fma(&mut self, value: Value, forms: [Code; 3], [a, b]: [Value; 2], addend: Value) {
        let spent = |value| self.is_in_register(value) && self.dies(value);
        let (a, b) = if spent(b) || !self.is_in_register(a) { (b, a) } else { (a, b) };
        let (code, overwritten, second, third) = match (!spent(addend) && spent(a), self.is_in_register(b)) {
            (false, _) => (forms[0], addend, a, b),
            (true, true) => (forms[1], a, b, addend),
            (true, false) => (forms[2], a, addend, b),
        };
        self.lock(overwritten);
        self.lock(third);
        let (second, third) = (self.register(second), self.operand(third));
        emit!(self.asm, code, self.result_from(value, overwritten), second, third);
    }
}
