//! Integer arithmetic. Sources count at their full value, whatever their types; only the destination cuts a result.

use cruller_hw::Gen;
use cruller_hw::isa::{GenType, Inst, Op};

#[inline]
pub(super) fn decode(ty: GenType, bits: u64) -> i128 {
    match ty {
        GenType::B => (bits as i8).into(),
        GenType::UB => (bits as u8).into(),
        GenType::W => (bits as i16).into(),
        GenType::UW => (bits as u16).into(),
        GenType::D => (bits as i32).into(),
        GenType::UD => (bits as u32).into(),
        GenType::Q => (bits as i64).into(),
        _ => bits.into(),
    }
}

pub(super) fn saturate(ty: GenType, value: i128) -> i128 {
    let bits = 8 * ty.bytes();
    if ty.is_signed_int() {
        value.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1)
    } else {
        value.clamp(0, (1 << bits) - 1)
    }
}

/// From the sources, with the accumulator as the third for `mac`, to the result.
pub(super) type Operation = fn([i128; 3]) -> i128;

/// Source: the instructions' pages in IGC's `documentation/visa`, and their uses in Mesa's `elk_fs_nir.cpp`.
pub(super) fn operation(inst: &Inst, generation: Gen) -> Option<Operation> {
    let [first, second, _] = inst.src.map(|source| source.ty());
    let wide = first.bytes() == 8 || inst.dst.ty.bytes() == 8;
    Some(match inst.op {
        Op::Mov => |[a, ..]| a,
        Op::Not => |[a, ..]| !a,
        Op::And => |[a, b, _]| a & b,
        Op::Or => |[a, b, _]| a | b,
        Op::Xor => |[a, b, _]| a ^ b,
        Op::Shl if wide => |[a, b, _]| a << (b & 63),
        Op::Shl => |[a, b, _]| a << (b & 31),
        Op::Asr if wide => |[a, b, _]| a >> (b & 63),
        Op::Asr => |[a, b, _]| a >> (b & 31),
        Op::Shr if first.bytes() == 8 => |[a, b, _]| (a as u64 >> (b & 63)).into(),
        Op::Shr if wide => |[a, b, _]| i128::from(a as u32) >> (b & 63),
        Op::Shr if first.bytes() == 4 => |[a, b, _]| (a as u32 >> (b & 31)).into(),
        Op::Shr => |[a, b, _]| i128::from(a as u16) >> (b & 31),
        Op::Rol if first.bytes() == 2 => |[a, b, _]| (a as u16).rotate_left(b as u32).into(),
        Op::Rol => |[a, b, _]| (a as u32).rotate_left(b as u32).into(),
        Op::Ror if first.bytes() == 2 => |[a, b, _]| (a as u16).rotate_right(b as u32).into(),
        Op::Ror => |[a, b, _]| (a as u32).rotate_right(b as u32).into(),
        Op::Add | Op::Addc => |[a, b, _]| a + b,
        Op::Subb => |[a, b, _]| a - b,
        Op::Avg => |[a, b, _]| (a + b + 1) >> 1,
        Op::Mul if second.bytes() == 4 && !generation.has_dword_multiply() => |[a, b, _]| a * (b & 0xffff),
        Op::Mul => |[a, b, _]| a.wrapping_mul(b),
        Op::Mac => |[a, b, sum]| a.wrapping_mul(b).wrapping_add(sum),
        Op::Mad => |[sum, a, b]| a * b + sum,
        Op::Mach if generation.has_low_mach() && !inst.acc_write => |[a, b, _]| a.wrapping_mul(b),
        Op::Mach => |[a, b, _]| a.wrapping_mul(b) >> 32,
        Op::Lzd => |[a, ..]| (a as u32).leading_zeros().into(),
        Op::Fbh if first.is_signed_int() => |[a, ..]| found((if a < 0 { !a } else { a } as u32).leading_zeros()),
        Op::Fbh => |[a, ..]| found((a as u32).leading_zeros()),
        Op::Fbl => |[a, ..]| found((a as u32).trailing_zeros()),
        Op::Cbit => |[a, ..]| (a as u32).count_ones().into(),
        Op::Bfrev => |[a, ..]| (a as u32).reverse_bits().into(),
        Op::Bfe if inst.dst.ty.is_signed_int() => {
            |[width, at, a]| sign_extend(i128::from(a as i32) >> (at & 31), width & 31)
        }
        Op::Bfe => |[width, at, a]| i128::from(a as u32) >> (at & 31) & ((1 << (width & 31)) - 1),
        Op::Bfi1 => |[width, at, _]| ((1 << (width & 31)) - 1) << (at & 31),
        Op::Bfi2 => |[mask, new, old]| new << ((mask as u32).trailing_zeros() & 31) & mask | old & !mask,
        _ => return None,
    })
}

/// A search that finds no bit gives all ones.
fn found(position: u32) -> i128 {
    if position == 32 { u32::MAX } else { position }.into()
}

fn sign_extend(value: i128, width: i128) -> i128 {
    if width == 0 { 0 } else { value << (128 - width) >> (128 - width) }
}

/// The quotient and the remainder. Dividing by zero gives the type's extreme on the dividend's side, for both.
pub(super) fn divide(ty: GenType, a: i128, b: i128) -> (i128, i128) {
    if b == 0 {
        let extreme = saturate(ty, if a < 0 { i128::MIN } else { i128::MAX });
        return (extreme, extreme);
    }
    ((a as i64 / b as i64).into(), (a as i64 % b as i64).into())
}
