//! Computes operations on constants. Floats are computed in software, so the host's rounding mode has no say.

use std::cmp::Ordering;

use cruller_ir::{FloatCond, IntCond, Op, Shape, Type};
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

/// The result of `op` on constants whose first has type `from`. `None` if it is not defined to the bit.
pub fn evaluate(op: Op, from: Type, args: &[u64], to: Type) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Select, &[condition, a, b]) => [b, a][condition as usize],
        (Op::ICmp(cond), &[a, b]) => compare(cond, from, a, b).into(),
        (Op::ZExt | Op::Trunc | Op::Bitcast, &[a]) => a,
        (Op::PtrToInt | Op::IntToPtr | Op::SpaceCast, [0]) => 0,
        (Op::SExt, &[a]) => from.signed(a) as u64,
        _ if matches!(op.shape(), Shape::Int(_) | Shape::Shift) => integer(op, from, args)?,
        _ => match if from.is_float() { from } else { to } {
            Type::F16 => float::<Half>(op, from, args, to)?,
            Type::F32 => float::<Single>(op, from, args, to)?,
            Type::F64 => float::<Double>(op, from, args, to)?,
            _ => return None,
        },
    };
    Some(bits & to.mask())
}

/// The bits of a number in a float type, rounded to nearest.
pub fn float_bits(ty: Type, number: f64) -> u64 {
    evaluate(Op::FConvert, Type::F64, &[number.to_bits()], ty).unwrap_or_else(|| number.to_bits())
}

fn compare(cond: IntCond, ty: Type, a: u64, b: u64) -> bool {
    use IntCond::*;
    let order = if cond.is_signed() { ty.signed(a).cmp(&ty.signed(b)) } else { a.cmp(&b) };
    match cond {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        LtS | LtU => order.is_lt(),
        LeS | LeU => order.is_le(),
        GtS | GtU => order.is_gt(),
        GeS | GeU => order.is_ge(),
    }
}

fn integer(op: Op, ty: Type, args: &[u64]) -> Option<u64> {
    let (a, b) = (args[0], args.get(1).copied().unwrap_or(0));
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let count = b as u32 % ty.bits();
    Some(match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::MulHiS => ((i128::from(signed_a) * i128::from(signed_b)) >> ty.bits()) as u64,
        Op::MulHiU => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        Op::DivS => signed_a.checked_div(signed_b)? as u64,
        Op::DivU => a.checked_div(b)?,
        Op::RemS => signed_a.checked_rem(signed_b)? as u64,
        Op::RemU => a.checked_rem(b)?,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::MinS => signed_a.min(signed_b) as u64,
        Op::MinU => a.min(b),
        Op::MaxS => signed_a.max(signed_b) as u64,
        Op::MaxU => a.max(b),
        Op::Shl => a << count,
        Op::ShrS => (signed_a >> count) as u64,
        Op::ShrU => a >> count,
        Op::Abs => signed_a.unsigned_abs(),
        Op::Clz => (a as u32).leading_zeros().into(),
        Op::Popcount => a.count_ones().into(),
        Op::BitReverse => (a as u32).reverse_bits().into(),
        _ => return None,
    })
}

fn float<F>(op: Op, from: Type, args: &[u64], to: Type) -> Option<u64>
where
    F: Float + FloatConvert<Half> + FloatConvert<Single> + FloatConvert<Double>,
{
    let arg = |index: usize| F::from_bits(args[index].into());
    let (a, width) = (arg(0), to.bits() as usize);
    let result = match op {
        Op::FAdd => (a + arg(1)).value,
        Op::FSub => (a - arg(1)).value,
        Op::FMul => (a * arg(1)).value,
        Op::FDiv => (a / arg(1)).value,
        Op::Fma => a.mul_add(arg(1), arg(2)).value,
        Op::FNeg => -a,
        Op::FAbs => a.abs(),
        // Which of two zeros is the smaller is the hardware's to say.
        Op::FMin | Op::FMax if a.is_zero() && arg(1).is_zero() => return None,
        Op::FMin => a.min(arg(1)),
        Op::FMax => a.max(arg(1)),
        Op::Floor => a.round_to_integral(Round::TowardNegative).value,
        Op::Ceil => a.round_to_integral(Round::TowardPositive).value,
        Op::FTrunc => a.round_to_integral(Round::TowardZero).value,
        Op::Rint => a.round_to_integral(Round::NearestTiesToEven).value,
        Op::SToF => F::from_i128(from.signed(args[0]).into()).value,
        Op::UToF => F::from_u128(args[0].into()).value,
        Op::FToS => return Some(a.to_i128(width).value as u64),
        Op::FToU => return Some(a.to_u128(width).value as u64),
        Op::FCmp(cond) => return Some(holds(cond, a.partial_cmp(&arg(1))).into()),
        Op::FConvert => {
            return Some(match to {
                Type::F16 => convert::<F, Half>(a),
                Type::F32 => convert::<F, Single>(a),
                _ => convert::<F, Double>(a),
            });
        }
        _ => return None,
    };
    Some(result.to_bits() as u64)
}

fn convert<F: FloatConvert<T>, T: Float>(number: F) -> u64 {
    number.convert(&mut false).value.to_bits() as u64
}

fn holds(cond: FloatCond, order: Option<Ordering>) -> bool {
    match cond {
        FloatCond::Eq => order.is_some_and(Ordering::is_eq),
        FloatCond::Ne => order.is_none_or(Ordering::is_ne),
        FloatCond::Lt => order.is_some_and(Ordering::is_lt),
        FloatCond::Le => order.is_some_and(Ordering::is_le),
        FloatCond::Gt => order.is_some_and(Ordering::is_gt),
        FloatCond::Ge => order.is_some_and(Ordering::is_ge),
    }
}
