//! Division: by a constant it is a multiplication, and in 64 bits otherwise a call to the built-in library.

use cruller_ir::{
    BuiltinKey, FuncId, Function, InstData, IntCond, Linkage, Module, Op, Scalar, SourceType, Type, Value,
};

use crate::rewrite::Rewriter;

const HELPERS: [(Op, &str, Scalar); 4] = [
    (Op::DivU, "__div_u64", Scalar::ULong),
    (Op::RemU, "__rem_u64", Scalar::ULong),
    (Op::DivS, "__div_s64", Scalar::Long),
    (Op::RemS, "__rem_s64", Scalar::Long),
];

/// Which helper an instruction needs, if any.
fn helper_for(func: &Function, data: &InstData) -> Option<usize> {
    let index = HELPERS.iter().position(|&(op, ..)| op == data.op)?;
    (func.ty(data.result()) == Type::I64 && func.as_const(data.args[1]).is_none()).then_some(index)
}

/// Declares the built-ins that lowering may call, to be linked before [`optimise`](crate::optimise).
pub fn declare_helpers(module: &mut Module) {
    let mut needed = [false; 4];
    for func in module.functions.values() {
        func.all_insts().filter_map(|data| helper_for(func, data)).for_each(|index| needed[index] = true);
    }
    let present = helpers(module);
    for (index, &(_, name, scalar)) in HELPERS.iter().enumerate() {
        // A signed division turns unsigned where the optimiser can see that nothing is negative.
        if (needed[index] || needed[index | 2]) && present[index].is_none() {
            let key = BuiltinKey { name: name.into(), params: vec![SourceType::Number(scalar, 1); 2] };
            module.functions.push(Function::declare(name, Linkage::Builtin(key), vec![Type::I64; 2], vec![Type::I64]));
        }
    }
}

pub fn helpers(module: &Module) -> [Option<FuncId>; 4] {
    HELPERS.map(|(_, name, _)| {
        let is_it = |func: &Function| matches!(&func.linkage, Linkage::Builtin(key) if key.name == name);
        module.functions.iter().find(|(_, func)| is_it(func)).map(|(id, _)| id)
    })
}

pub fn call_helpers(func: &mut Function, helpers: [Option<FuncId>; 4]) {
    for inst in func.blocks.values().flat_map(|block| block.insts.clone()).collect::<Vec<_>>() {
        if let Some(helper) = helper_for(func, &func[inst]).and_then(|index| helpers[index]) {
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
    let product = rewriter.with(Op::Mul, quotient, divisor);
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
        return rewriter.with(Op::ShrU, dividend, divisor.ilog2().into());
    }
    if ty.signed(divisor) < 0 {
        let fits = rewriter.with(Op::ICmp(IntCond::GeU), dividend, divisor);
        return rewriter.resize(fits, ty, false);
    }
    let (factor, shift) = reciprocal(divisor, ty.bits(), 64 - rewriter.maybe_set(dividend).leading_zeros());
    let low_factor = rewriter.func.constant(ty, factor as u64);
    let high = multiply_high(rewriter, Op::MulHiU, dividend, low_factor);
    if factor >> ty.bits() == 0 {
        return rewriter.with(Op::ShrU, high, shift.into());
    }
    // The factor's top bit adds the dividend; halving first keeps the sum from overflowing.
    let rest = rewriter.op(Op::Sub, &[dividend, high]);
    let half = rewriter.with(Op::ShrU, rest, 1);
    let sum = rewriter.op(Op::Add, &[half, high]);
    rewriter.with(Op::ShrU, sum, u64::from(shift) - 1)
}

fn signed_quotient(rewriter: &mut Rewriter, dividend: Value, divisor: i64, multiply_high: MultiplyHigh) -> Value {
    let ty = rewriter.ty(dividend);
    let magnitude = divisor.unsigned_abs();
    let sign = rewriter.with(Op::ShrS, dividend, (ty.bits() - 1).into());
    let quotient = if magnitude.is_power_of_two() {
        let bias = rewriter.with(Op::And, sign, magnitude - 1);
        let biased = rewriter.op(Op::Add, &[dividend, bias]);
        rewriter.with(Op::ShrS, biased, magnitude.ilog2().into())
    } else {
        let (factor, shift) = reciprocal(magnitude, ty.bits(), ty.bits() - 1);
        let constant = rewriter.func.constant(ty, factor as u64);
        let mut high = multiply_high(rewriter, Op::MulHiS, dividend, constant);
        if ty.signed(factor as u64) < 0 {
            high = rewriter.op(Op::Add, &[high, dividend]);
        }
        let floor = rewriter.with(Op::ShrS, high, shift.into());
        rewriter.op(Op::Sub, &[floor, sign])
    };
    rewriter.with(Op::Mul, quotient, divisor.signum() as u64)
}
