//! Division: by a constant it is a multiplication, and in 64 bits otherwise a call to the built-in library. So are the
//! division and square root of doubles, where the target lacks them.

use cruller_ir::{
    BuiltinKey, FuncId, Function, InstData, IntCond, Linkage, Module, Op, Scalar, SourceType, Target, Type, Value,
};
use rustc_hash::FxHashSet;

use crate::rewrite::Rewriter;

/// The operations that a built-in may stand in for, with its name, and the type and number of its parameters.
const HELPERS: [(Op, &str, Scalar, usize); 6] = [
    (Op::DivU, "__div_u64", Scalar::ULong, 2),
    (Op::RemU, "__rem_u64", Scalar::ULong, 2),
    (Op::DivS, "__div_s64", Scalar::Long, 2),
    (Op::RemS, "__rem_s64", Scalar::Long, 2),
    (Op::FDiv, "__div_f64", Scalar::Double, 2),
    (Op::Sqrt, "__sqrt_f64", Scalar::Double, 1),
];

/// For each of [`HELPERS`], its function if the module has it.
pub type Helpers = [Option<FuncId>; HELPERS.len()];

/// The operation of an instruction that needs a helper.
fn helped(func: &Function, data: &InstData, target: &Target) -> Option<Op> {
    let is_needed = match data.op {
        Op::DivU | Op::RemU | Op::DivS | Op::RemS => {
            func.ty(data.result()) == Type::I64 && func.as_const(data.args[1]).is_none()
        }
        Op::FDiv | Op::Sqrt => func.ty(data.result()) == Type::F64 && !target.full_doubles,
        _ => false,
    };
    is_needed.then_some(data.op)
}

/// Declares the built-ins that lowering may call, to be linked before [`optimise`](crate::optimise).
pub fn declare_helpers(module: &mut Module, target: &Target) {
    let mut needed = FxHashSet::default();
    for func in module.functions.values() {
        needed.extend(func.all_insts().filter_map(|data| helped(func, data, target)));
    }
    // A signed division turns unsigned where the optimiser can see that nothing is negative.
    for (signed, unsigned) in [(Op::DivS, Op::DivU), (Op::RemS, Op::RemU)] {
        if needed.contains(&signed) {
            needed.insert(unsigned);
        }
    }
    for ((op, name, scalar, count), present) in HELPERS.into_iter().zip(helpers(module)) {
        if needed.contains(&op) && present.is_none() {
            let ty = if scalar == Scalar::Double { Type::F64 } else { Type::I64 };
            let key = BuiltinKey { name: name.into(), params: vec![SourceType::Number(scalar, 1); count] };
            module.functions.push(Function::declare(name, Linkage::Builtin(key), vec![ty; count], vec![ty]));
        }
    }
}

pub fn helpers(module: &Module) -> Helpers {
    HELPERS.map(|(_, name, ..)| {
        let is_it = |func: &Function| matches!(&func.linkage, Linkage::Builtin(key) if key.name == name);
        module.functions.iter().find(|(_, func)| is_it(func)).map(|(id, _)| id)
    })
}

pub fn call_helpers(func: &mut Function, helpers: Helpers, target: &Target) {
    for inst in func.blocks.values().flat_map(|block| block.insts.clone()).collect::<Vec<_>>() {
        let index = helped(func, &func[inst], target).and_then(|op| HELPERS.iter().position(|row| row.0 == op));
        if let Some(helper) = index.and_then(|index| helpers[index]) {
            func[inst].op = Op::Call(helper);
        }
    }
}

/// A quotient or remainder of 32 or 64 bits. `multiply_high` builds `mulhi` for that width.
pub fn by_constant(
    rewriter: &mut Rewriter,
    op: Op,
    dividend: Value,
    divisor: u64,
    multiply_high: MultiplyHigh,
) -> Value {
    let ty = rewriter.ty(dividend);
    let quotient = match op {
        // The result is undefined, and no trap is wanted.
        _ if divisor == 0 => return dividend,
        Op::DivU | Op::RemU => unsigned_quotient(rewriter, dividend, divisor, multiply_high),
        _ => signed_quotient(rewriter, dividend, ty.signed(divisor), multiply_high),
    };
    if matches!(op, Op::DivU | Op::DivS) {
        return quotient;
    }
    let product = rewriter.op_const(Op::Mul, quotient, divisor);
    rewriter.op(Op::Sub, &[dividend, product])
}

type MultiplyHigh = fn(&mut Rewriter, Op, Value, Value) -> Value;

/// The smallest shift, with its factor, for which `n * factor >> width + shift` is `n / divisor` for every `n` below
/// `2^bits`. The factor has up to `width + 1` bits. This is Granlund and Montgomery's bound.
fn reciprocal(divisor: u64, width: u32, bits: u32) -> (u128, u32) {
    let candidate = |shift: u32| {
        let factor = (1u128 << (width + shift)).div_ceil(divisor.into());
        let excess = factor * u128::from(divisor) - (1 << (width + shift));
        (excess <= 1 << (width + shift - bits)).then_some((factor, shift))
    };
    (0..width).find_map(candidate).expect("the divisor's own length is always enough")
}

fn unsigned_quotient(rewriter: &mut Rewriter, dividend: Value, divisor: u64, multiply_high: MultiplyHigh) -> Value {
    let ty = rewriter.ty(dividend);
    if divisor.is_power_of_two() {
        return rewriter.op_const(Op::ShrU, dividend, divisor.ilog2().into());
    }
    if ty.signed(divisor) < 0 {
        let fits = rewriter.op_const(Op::ICmp(IntCond::GeU), dividend, divisor);
        return rewriter.zext_or_trunc(fits, ty);
    }
    let (factor, shift) = reciprocal(divisor, ty.bits(), 64 - rewriter.maybe_set(dividend).leading_zeros());
    let low_factor = rewriter.func.constant(ty, factor as u64);
    let high = multiply_high(rewriter, Op::MulHiU, dividend, low_factor);
    if factor >> ty.bits() == 0 {
        return rewriter.op_const(Op::ShrU, high, shift.into());
    }
    // The factor's top bit adds the dividend; halving first keeps the sum from overflowing.
    let rest = rewriter.op(Op::Sub, &[dividend, high]);
    let half = rewriter.op_const(Op::ShrU, rest, 1);
    let sum = rewriter.op(Op::Add, &[half, high]);
    rewriter.op_const(Op::ShrU, sum, u64::from(shift) - 1)
}

fn signed_quotient(rewriter: &mut Rewriter, dividend: Value, divisor: i64, multiply_high: MultiplyHigh) -> Value {
    let ty = rewriter.ty(dividend);
    let magnitude = divisor.unsigned_abs();
    let sign = rewriter.op_const(Op::ShrS, dividend, (ty.bits() - 1).into());
    let quotient = if magnitude.is_power_of_two() {
        let bias = match magnitude {
            2 => rewriter.op_const(Op::ShrU, dividend, (ty.bits() - 1).into()),
            _ => rewriter.op_const(Op::And, sign, magnitude - 1),
        };
        let biased = rewriter.op(Op::Add, &[dividend, bias]);
        rewriter.op_const(Op::ShrS, biased, magnitude.ilog2().into())
    } else {
        let (factor, shift) = reciprocal(magnitude, ty.bits(), ty.bits() - 1);
        let constant = rewriter.func.constant(ty, factor as u64);
        let mut high = multiply_high(rewriter, Op::MulHiS, dividend, constant);
        if ty.signed(factor as u64) < 0 {
            high = rewriter.op(Op::Add, &[high, dividend]);
        }
        let floor = rewriter.op_const(Op::ShrS, high, shift.into());
        rewriter.op(Op::Sub, &[floor, sign])
    };
    rewriter.op_const(Op::Mul, quotient, divisor.signum() as u64)
}
