//! The vector instructions, in their AVX2 and AVX-512 forms.

use iced_x86::Code::{self, *};

use crate::ssa::{FloatOp, FloatTest, IntOp, Negated, Precision, QwordOp, Test, Width};

/// The sizes of element that memory can be spread from, a bit each.
pub type Spread = u8;

pub const NONE: Spread = 0;
pub const DWORD: Spread = 4;
pub const QWORD: Spread = 8;

#[derive(Clone, Copy)]
pub struct Form {
    pub avx2: Code,
    pub avx512: Code,
    /// What the AVX-512 form can spread its memory operand from.
    pub spread: Spread,
}

pub const fn form(avx2: Code, avx512: Code, spread: Spread) -> Form {
    Form { avx2, avx512, spread }
}

pub const DUPLICATE_ODD: Form = form(VEX_Vmovshdup_ymm_ymmm256, EVEX_Vmovshdup_zmm_k1z_zmmm512, NONE);
pub const PERMUTE: Form = form(VEX_Vpermd_ymm_ymm_ymmm256, EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32, DWORD);
pub const PERMUTE_PAIR: Form = form(INVALID, EVEX_Vpermi2d_zmm_k1z_zmm_zmmm512b32, DWORD);
pub const SHUFFLE_ONE: Form = form(VEX_Vpshufd_ymm_ymmm256_imm8, EVEX_Vpshufd_zmm_k1z_zmmm512b32_imm8, DWORD);
pub const SHUFFLE_TWO: Form = form(VEX_Vshufps_ymm_ymm_ymmm256_imm8, EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8, DWORD);
pub const INTERLEAVE_LOW: Form = form(VEX_Vunpcklps_ymm_ymm_ymmm256, EVEX_Vunpcklps_zmm_k1z_zmm_zmmm512b32, DWORD);
pub const INTERLEAVE_HIGH: Form = form(VEX_Vunpckhps_ymm_ymm_ymmm256, EVEX_Vunpckhps_zmm_k1z_zmm_zmmm512b32, DWORD);
pub const SHUFFLE_QUADS: Form =
    form(VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, EVEX_Vshufi32x4_zmm_k1z_zmm_zmmm512b32_imm8, DWORD);
pub const LOGIC: Form = form(INVALID, EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8, DWORD);
pub const LEADING_ZEROS: Form = form(INVALID, EVEX_Vplzcntd_zmm_k1z_zmmm512b32, DWORD);
pub const ONES: Form = form(INVALID, EVEX_Vpopcntd_zmm_k1z_zmmm512b32, DWORD);

/// The instructions that take a quad, or one element of it. AVX-512 has them for all 32 registers.
pub mod quad {
    use super::*;

    pub const LOAD: Form = form(VEX_Vmovups_xmm_xmmm128, EVEX_Vmovups_xmm_k1z_xmmm128, NONE);
    pub const STORE: Form = form(VEX_Vmovups_xmmm128_xmm, EVEX_Vmovups_xmmm128_k1z_xmm, NONE);
    pub const CLEAR: Form = form(VEX_Vxorps_xmm_xmm_xmmm128, EVEX_Vxorps_xmm_k1z_xmm_xmmm128b32, NONE);
    pub const FROM_DWORD: Form = form(VEX_Vmovd_xmm_rm32, EVEX_Vmovd_xmm_rm32, NONE);
    pub const FROM_QWORD: Form = form(VEX_Vmovq_xmm_rm64, EVEX_Vmovq_xmm_rm64, NONE);
    pub const TO_DWORD: Form = form(VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm, NONE);
    pub const EXTRACT_DWORD: Form = form(VEX_Vpextrd_rm32_xmm_imm8, EVEX_Vpextrd_rm32_xmm_imm8, NONE);
    pub const INSERT_BYTE: Form = form(VEX_Vpinsrb_xmm_xmm_r32m8_imm8, EVEX_Vpinsrb_xmm_xmm_r32m8_imm8, NONE);
    pub const INSERT_WORD: Form = form(VEX_Vpinsrw_xmm_xmm_r32m16_imm8, EVEX_Vpinsrw_xmm_xmm_r32m16_imm8, NONE);
    pub const INSERT_DWORD: Form = form(VEX_Vpinsrd_xmm_xmm_rm32_imm8, EVEX_Vpinsrd_xmm_xmm_rm32_imm8, NONE);
    pub const INSERT_QWORD: Form = form(VEX_Vpinsrq_xmm_xmm_rm64_imm8, EVEX_Vpinsrq_xmm_xmm_rm64_imm8, NONE);
    /// Into a whole vector.
    pub const INSERT: Form =
        form(VEX_Vinserti128_ymm_ymm_xmmm128_imm8, EVEX_Vinserti32x4_zmm_k1z_zmm_xmmm128_imm8, NONE);
}

/// Loads so many elements of so many bytes, each to a dword.
pub fn load_row(element: u8, count: usize) -> Form {
    let (avx2, avx512) = match (element, count) {
        (1, 4) => (VEX_Vpmovzxbd_xmm_xmmm32, EVEX_Vpmovzxbd_xmm_k1z_xmmm32),
        (1, 8) => (VEX_Vpmovzxbd_ymm_xmmm64, EVEX_Vpmovzxbd_ymm_k1z_xmmm64),
        (1, _) => (INVALID, EVEX_Vpmovzxbd_zmm_k1z_xmmm128),
        (2, 4) => (VEX_Vpmovzxwd_xmm_xmmm64, EVEX_Vpmovzxwd_xmm_k1z_xmmm64),
        (2, 8) => (VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_ymm_k1z_xmmm128),
        (2, _) => (INVALID, EVEX_Vpmovzxwd_zmm_k1z_ymmm256),
        (_, 4) => return quad::LOAD,
        (_, 8) => (VEX_Vmovups_ymm_ymmm256, EVEX_Vmovups_ymm_k1z_ymmm256),
        _ => (INVALID, EVEX_Vmovups_zmm_k1z_zmmm512),
    };
    form(avx2, avx512, NONE)
}

/// The inverse. AVX2 has it only for dwords.
pub fn store_row(element: u8, count: usize) -> Form {
    let (avx2, avx512) = match (element, count) {
        (1, 4) => (INVALID, EVEX_Vpmovdb_xmmm32_k1z_xmm),
        (1, 8) => (INVALID, EVEX_Vpmovdb_xmmm64_k1z_ymm),
        (1, _) => (INVALID, EVEX_Vpmovdb_xmmm128_k1z_zmm),
        (2, 4) => (INVALID, EVEX_Vpmovdw_xmmm64_k1z_xmm),
        (2, 8) => (INVALID, EVEX_Vpmovdw_xmmm128_k1z_ymm),
        (2, _) => (INVALID, EVEX_Vpmovdw_ymmm256_k1z_zmm),
        (_, 4) => return quad::STORE,
        (_, 8) => (VEX_Vmovups_ymmm256_ymm, EVEX_Vmovups_ymmm256_k1z_ymm),
        _ => (INVALID, EVEX_Vmovups_zmmm512_k1z_zmm),
    };
    form(avx2, avx512, NONE)
}

/// The high products take more than this one instruction.
pub fn int(op: IntOp) -> Form {
    match op {
        IntOp::Add => form(VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::Sub => form(VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::Mul => form(VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::And => form(VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::AndNot => form(VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::Or => form(VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::Xor => form(VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::Shl => form(VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::Shr => form(VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::Sar => form(VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::Min => form(VEX_Vpminud_ymm_ymm_ymmm256, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::Max => form(VEX_Vpmaxud_ymm_ymm_ymmm256, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::MinSigned => form(VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::MaxSigned => form(VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::Rotate => form(INVALID, EVEX_Vprolvd_zmm_k1z_zmm_zmmm512b32, DWORD),
        IntOp::MulHigh => qword(QwordOp::MulLow),
        IntOp::MulHighSigned => qword(QwordOp::MulLowSigned),
    }
}

/// The same bitwise operation, for a constant that repeats only every eight bytes.
pub fn bitwise_on_qwords(op: IntOp) -> Option<Form> {
    Some(match op {
        IntOp::And => form(VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandq_zmm_k1z_zmm_zmmm512b64, QWORD),
        IntOp::AndNot => form(VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnq_zmm_k1z_zmm_zmmm512b64, QWORD),
        IntOp::Or => form(VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vporq_zmm_k1z_zmm_zmmm512b64, QWORD),
        IntOp::Xor => form(VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxorq_zmm_k1z_zmm_zmmm512b64, QWORD),
        _ => return None,
    })
}

pub fn int_by_constant(op: IntOp) -> Option<Form> {
    Some(match op {
        IntOp::Shl => form(VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8, DWORD),
        IntOp::Shr => form(VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8, DWORD),
        IntOp::Sar => form(VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8, DWORD),
        IntOp::Rotate => form(INVALID, EVEX_Vprold_zmm_k1z_zmmm512b32_imm8, DWORD),
        _ => return None,
    })
}

pub fn qword(op: QwordOp) -> Form {
    match op {
        QwordOp::Add => form(VEX_Vpaddq_ymm_ymm_ymmm256, EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64, QWORD),
        QwordOp::Sub => form(VEX_Vpsubq_ymm_ymm_ymmm256, EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64, QWORD),
        QwordOp::Mul => form(INVALID, EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64, QWORD),
        QwordOp::MulLow => form(VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64, QWORD),
        QwordOp::MulLowSigned => form(VEX_Vpmuldq_ymm_ymm_ymmm256, EVEX_Vpmuldq_zmm_k1z_zmm_zmmm512b64, QWORD),
        QwordOp::Shl => form(VEX_Vpsllvq_ymm_ymm_ymmm256, EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64, QWORD),
        QwordOp::Shr => form(VEX_Vpsrlvq_ymm_ymm_ymmm256, EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64, QWORD),
        QwordOp::Sar => form(INVALID, EVEX_Vpsravq_zmm_k1z_zmm_zmmm512b64, QWORD),
        QwordOp::Rotate => form(INVALID, EVEX_Vprolvq_zmm_k1z_zmm_zmmm512b64, QWORD),
    }
}

pub fn qword_by_constant(op: QwordOp) -> Option<Form> {
    Some(match op {
        QwordOp::Shl => form(VEX_Vpsllq_ymm_ymm_imm8, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8, QWORD),
        QwordOp::Shr => form(VEX_Vpsrlq_ymm_ymm_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8, QWORD),
        QwordOp::Sar => form(INVALID, EVEX_Vpsraq_zmm_k1z_zmmm512b64_imm8, QWORD),
        QwordOp::Rotate => form(INVALID, EVEX_Vprolq_zmm_k1z_zmmm512b64_imm8, QWORD),
        _ => return None,
    })
}

/// AVX-512's form takes a [`predicate`], and writes a mask register. AVX2 has only equal and greater.
pub fn compare(test: Test, width: Width) -> Form {
    match (test, width) {
        (Test::Above | Test::NotAbove, Width::Dword) => form(INVALID, EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8, DWORD),
        (Test::Above | Test::NotAbove, Width::Qword) => form(INVALID, EVEX_Vpcmpuq_kr_k1_zmm_zmmm512b64_imm8, QWORD),
        (Test::Equal, Width::Dword) => form(VEX_Vpcmpeqd_ymm_ymm_ymmm256, EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8, DWORD),
        (Test::Equal, Width::Qword) => form(VEX_Vpcmpeqq_ymm_ymm_ymmm256, EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8, QWORD),
        (_, Width::Dword) => form(VEX_Vpcmpgtd_ymm_ymm_ymmm256, EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8, DWORD),
        (_, Width::Qword) => form(VEX_Vpcmpgtq_ymm_ymm_ymmm256, EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8, QWORD),
    }
}

/// For the operands as they are, and swapped.
pub fn predicate(test: Test) -> [u8; 2] {
    match test {
        Test::Equal => [0, 0],
        Test::NotEqual => [4, 4],
        Test::Greater | Test::Above => [6, 1],
        Test::NotGreater | Test::NotAbove => [2, 5],
    }
}

/// Likewise. None of them signals.
pub fn float_predicate(test: FloatTest) -> [u8; 2] {
    match test {
        FloatTest::Equal => [0x00, 0x00],
        FloatTest::Less => [0x11, 0x1e],
        FloatTest::LessOrEqual => [0x12, 0x1d],
        FloatTest::Greater => [0x1e, 0x11],
        FloatTest::GreaterOrEqual => [0x1d, 0x12],
        FloatTest::Ordered => [0x07, 0x07],
        _ => float_predicate(test.negated()).map(|code| code ^ 4),
    }
}

pub fn blend_by_mask(width: Width) -> Form {
    match width {
        Width::Dword => form(INVALID, EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32, DWORD),
        Width::Qword => form(INVALID, EVEX_Vpblendmq_zmm_k1z_zmm_zmmm512b64, QWORD),
    }
}

pub fn float(op: FloatOp, precision: Precision) -> Form {
    let forms = match op {
        FloatOp::Add => [
            form(VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
            form(VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
        ],
        FloatOp::Sub => [
            form(VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
            form(VEX_Vsubpd_ymm_ymm_ymmm256, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
        ],
        FloatOp::Mul => [
            form(VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
            form(VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
        ],
        FloatOp::Div => [
            form(VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
            form(VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
        ],
        FloatOp::Min => [
            form(VEX_Vminps_ymm_ymm_ymmm256, EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae, DWORD),
            form(VEX_Vminpd_ymm_ymm_ymmm256, EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae, QWORD),
        ],
        FloatOp::Max => [
            form(VEX_Vmaxps_ymm_ymm_ymmm256, EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae, DWORD),
            form(VEX_Vmaxpd_ymm_ymm_ymmm256, EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae, QWORD),
        ],
        FloatOp::Sqrt => [
            form(VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er, DWORD),
            form(VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er, QWORD),
        ],
        FloatOp::Round(_) => [
            form(VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae, DWORD),
            form(VEX_Vroundpd_ymm_ymmm256_imm8, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae, QWORD),
        ],
        FloatOp::Compare(_) => [
            form(VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae, DWORD),
            form(VEX_Vcmppd_ymm_ymm_ymmm256_imm8, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae, QWORD),
        ],
        FloatOp::FromInt => [
            form(VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er, DWORD),
            form(VEX_Vcvtdq2pd_ymm_xmmm128, EVEX_Vcvtdq2pd_zmm_k1z_ymmm256b32_er, DWORD),
        ],
        FloatOp::FromUint => [
            form(INVALID, EVEX_Vcvtudq2ps_zmm_k1z_zmmm512b32_er, DWORD),
            form(INVALID, EVEX_Vcvtudq2pd_zmm_k1z_ymmm256b32_er, DWORD),
        ],
        FloatOp::ToInt => [
            form(VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae, DWORD),
            form(VEX_Vcvttpd2dq_xmm_ymmm256, EVEX_Vcvttpd2dq_ymm_k1z_zmmm512b64_sae, QWORD),
        ],
        FloatOp::ToUint => [
            form(INVALID, EVEX_Vcvttps2udq_zmm_k1z_zmmm512b32_sae, DWORD),
            form(INVALID, EVEX_Vcvttpd2udq_ymm_k1z_zmmm512b64_sae, QWORD),
        ],
        FloatOp::Widen => [
            form(VEX_Vcvtph2ps_ymm_xmmm128, EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae, NONE),
            form(VEX_Vcvtps2pd_ymm_xmmm128, EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae, DWORD),
        ],
        FloatOp::Narrow => [
            form(VEX_Vcvtps2ph_xmmm128_ymm_imm8, EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae, NONE),
            form(VEX_Vcvtpd2ps_xmm_ymmm256, EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er, QWORD),
        ],
        FloatOp::Fma(negated) => return fma(negated, precision)[0],
    };
    forms[precision as usize]
}

/// The forms that overwrite the addend, a factor when the addend may be in memory, and a factor when the other factor
/// may be.
pub fn fma(negated: Negated, precision: Precision) -> [Form; 3] {
    match (negated.product, negated.addend, precision) {
        (false, false, Precision::Single) => [
            form(VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
            form(VEX_Vfmadd213ps_ymm_ymm_ymmm256, EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
            form(VEX_Vfmadd132ps_ymm_ymm_ymmm256, EVEX_Vfmadd132ps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
        ],
        (false, false, Precision::Double) => [
            form(VEX_Vfmadd231pd_ymm_ymm_ymmm256, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
            form(VEX_Vfmadd213pd_ymm_ymm_ymmm256, EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
            form(VEX_Vfmadd132pd_ymm_ymm_ymmm256, EVEX_Vfmadd132pd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
        ],
        (false, true, Precision::Single) => [
            form(VEX_Vfmsub231ps_ymm_ymm_ymmm256, EVEX_Vfmsub231ps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
            form(VEX_Vfmsub213ps_ymm_ymm_ymmm256, EVEX_Vfmsub213ps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
            form(VEX_Vfmsub132ps_ymm_ymm_ymmm256, EVEX_Vfmsub132ps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
        ],
        (false, true, Precision::Double) => [
            form(VEX_Vfmsub231pd_ymm_ymm_ymmm256, EVEX_Vfmsub231pd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
            form(VEX_Vfmsub213pd_ymm_ymm_ymmm256, EVEX_Vfmsub213pd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
            form(VEX_Vfmsub132pd_ymm_ymm_ymmm256, EVEX_Vfmsub132pd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
        ],
        (true, false, Precision::Single) => [
            form(VEX_Vfnmadd231ps_ymm_ymm_ymmm256, EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
            form(VEX_Vfnmadd213ps_ymm_ymm_ymmm256, EVEX_Vfnmadd213ps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
            form(VEX_Vfnmadd132ps_ymm_ymm_ymmm256, EVEX_Vfnmadd132ps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
        ],
        (true, false, Precision::Double) => [
            form(VEX_Vfnmadd231pd_ymm_ymm_ymmm256, EVEX_Vfnmadd231pd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
            form(VEX_Vfnmadd213pd_ymm_ymm_ymmm256, EVEX_Vfnmadd213pd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
            form(VEX_Vfnmadd132pd_ymm_ymm_ymmm256, EVEX_Vfnmadd132pd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
        ],
        (true, true, Precision::Single) => [
            form(VEX_Vfnmsub231ps_ymm_ymm_ymmm256, EVEX_Vfnmsub231ps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
            form(VEX_Vfnmsub213ps_ymm_ymm_ymmm256, EVEX_Vfnmsub213ps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
            form(VEX_Vfnmsub132ps_ymm_ymm_ymmm256, EVEX_Vfnmsub132ps_zmm_k1z_zmm_zmmm512b32_er, DWORD),
        ],
        (true, true, Precision::Double) => [
            form(VEX_Vfnmsub231pd_ymm_ymm_ymmm256, EVEX_Vfnmsub231pd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
            form(VEX_Vfnmsub213pd_ymm_ymm_ymmm256, EVEX_Vfnmsub213pd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
            form(VEX_Vfnmsub132pd_ymm_ymm_ymmm256, EVEX_Vfnmsub132pd_zmm_k1z_zmm_zmmm512b64_er, QWORD),
        ],
    }
}
