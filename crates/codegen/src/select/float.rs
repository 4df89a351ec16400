//! Floating-point arithmetic.

use cruller_hw::isa::{CondMod, GRF_BYTES, GenType, MathFn, Op as Alu};
use cruller_ir::{InstData, Op, Type, Value};
use smallvec::SmallVec;

use super::code::Code;
use super::compare::{choose, compare};
use super::convert::{narrow_to_half, widen_half};
use super::sources::float;
use super::types::{gen_type, not_lowered};
use super::values::Values;
use crate::emit::{MACRO_LANES, macro_registers};
use crate::error::Error;
use crate::mir::{Exec, Inst, Opcode, Operand, VarKind, sign_bit};

/// The largest `float` whose reciprocal is normal: 2¹²⁶.
const LARGEST_DIVISOR: f32 = 1.0 / f32::MIN_POSITIVE;

const F: GenType = GenType::F;

pub fn float_op(code: &mut Code, values: &Values, inst: &InstData, exec: Exec) -> Result<Operand, Error> {
    let ty = gen_type(values.ty(inst.result()));
    if let Some(clamped) = clamped_to_unit(values, inst) {
        let src = float(values, clamped);
        let mov = code.build(exec, Alu::Mov, ty, &[src]);
        return Ok(code.push(Inst { saturate: true, ..mov }));
    }
    let reads_directly = matches!(inst.op, Op::FAdd | Op::FSub | Op::FMul | Op::Fma);
    let source =
        |&arg: &Value| values.half_scalar(arg).filter(|_| reads_directly).unwrap_or_else(|| float(values, arg));
    let mut sources: SmallVec<[Operand; 3]> = inst.args.iter().map(source).collect();
    let op: Opcode = match inst.op {
        Op::FNeg | Op::FAbs => return Ok(change_sign(code, values, inst, exec)),
        Op::FMin => return Ok(code.extreme(exec, CondMod::Lt, ty, [sources[0], sources[1]])),
        Op::FMax => return Ok(code.extreme(exec, CondMod::Ge, ty, [sources[0], sources[1]])),
        Op::FDiv | Op::Sqrt => return Ok(divide_or_root(code, exec, &sources)),
        Op::FAdd => Alu::Add.into(),
        Op::FSub => {
            sources[1] = sources[1].negated();
            Alu::Add.into()
        }
        Op::FMul => Alu::Mul.into(),
        Op::Lerp if !Alu::Lrp.exists_on(code.generation()) => {
            let [x, y, weight] = [sources[0], sources[1], sources[2]];
            let span = code.op(exec, Alu::Add, ty, &[y, x.negated()]);
            return Ok(code.op(exec, Alu::Mad, ty, &[x, span, weight]));
        }
        Op::Fma if ty == GenType::DF && exec.is_scalar() && !code.model().has_lone_double_mad() => {
            sources.reverse();
            return Ok(code.op(Exec::unmasked(MACRO_LANES), Alu::Mad, ty, &sources).lane(0));
        }
        // `mad` takes the addend first, and `lrp` the weight.
        Op::Fma | Op::Lerp => {
            sources.reverse();
            if inst.op == Op::Fma { Alu::Mad.into() } else { Alu::Lrp.into() }
        }
        Op::Floor => Alu::Rndd.into(),
        Op::Ceil => Alu::Rndu.into(),
        Op::FTrunc => Alu::Rndz.into(),
        Op::Rint => Alu::Rnde.into(),
        Op::Rcp => MathFn::Inv.into(),
        Op::Rsqrt => MathFn::Rsqrt.into(),
        Op::Exp2 => MathFn::Exp.into(),
        Op::Log2 => MathFn::Log.into(),
        Op::Sin => MathFn::Sin.into(),
        Op::Cos => MathFn::Cos.into(),
        Op::Pow => MathFn::Pow.into(),
        op => return Err(not_lowered(op)),
    };
    Ok(code.op(exec, op, ty, &sources))
}

/// The `x` of `fmin(fmax(x, 0), 1)`. Saturation too turns NaN into zero.
fn clamped_to_unit(values: &Values, inst: &InstData) -> Option<Value> {
    let is =
        |value, number: f32| values.ty(value) == Type::F32 && values.as_const(value) == Some(number.to_bits().into());
    let inner =
        (inst.op == Op::FMin && is(inst.args[1], 1.0)).then(|| values.sole_use_of(inst.args[0], Op::FMax))??;
    is(inner[1], 0.0).then(|| inner[0])
}

/// As integers, so that denormals and NaNs keep their other bits.
fn change_sign(code: &mut Code, values: &Values, inst: &InstData, exec: Exec) -> Operand {
    let src = values.operand(inst.args[0]).raw();
    let in_halves = src.ty == GenType::UQ && !code.model().has_qwords();
    let top = if in_halves { src.part(GenType::UD, 1) } else { src };
    let sign = sign_bit(top.ty);
    let (op, mask) = if inst.op == Op::FNeg { (Alu::Xor, sign) } else { (Alu::And, sign - 1) };
    let changed = code.op(exec, op, top.ty, &[top, Operand::imm(top.ty, mask)]);
    if in_halves { code.join(exec, [src.part(GenType::UD, 0), changed]) } else { changed }
}

/// The quotient of two operands, or the square root of one.
fn divide_or_root(code: &mut Code, exec: Exec, sources: &[Operand]) -> Operand {
    match (sources[0].ty, sources) {
        (GenType::DF, _) => macro_sequence(code, exec, sources),
        (GenType::HF, _) => {
            let wide: SmallVec<[_; 2]> = sources.iter().map(|&src| widen_half(code, exec, src)).collect();
            let function = if let [_, _] = sources { MathFn::Fdiv } else { MathFn::Sqrt };
            let result = code.op(exec, function, GenType::F, &wide);
            narrow_to_half(code, exec, result)
        }
        (_, &[a, b]) => divide(code, exec, a, b),
        _ => code.op(exec, MathFn::Sqrt, GenType::F, sources),
    }
}

fn divide(code: &mut Code, exec: Exec, a: Operand, b: Operand) -> Operand {
    let known = b.as_imm().map(|bits| f32::from_bits(bits as u32));
    let is_direct = code.model().has_full_range_divide();
    match known.filter(|b| (f32::MIN_POSITIVE..=LARGEST_DIVISOR).contains(&b.abs())) {
        Some(divisor) => code.op(exec, Alu::Mul, F, &[a, divisor.recip().into()]),
        None if is_direct && a == 1.0.into() => code.op(exec, MathFn::Inv, F, &[b]),
        None if is_direct => code.op(exec, MathFn::Fdiv, F, &[a, b]),
        None => divide_scaled(code, exec, a, b),
    }
}

/// A reciprocal is out of range for a huge divisor. Both operands are scaled to prevent that: the dividend then loses
/// bits only where the quotient does.
fn divide_scaled(code: &mut Code, exec: Exec, a: Operand, b: Operand) -> Operand {
    let divisor_exec = if b.is_scalar() { Exec::SCALAR } else { exec };
    let huge = compare(code, divisor_exec, CondMod::Gt, b.absolute(), LARGEST_DIVISOR.into());
    let scale = choose(code, divisor_exec, !huge, F, [1.0.into(), 0.25.into()]);
    let b = code.op(divisor_exec, Alu::Mul, F, &[b, scale]);
    let reciprocal = code.op(divisor_exec, MathFn::Inv, F, &[b]);
    let a = if a == 1.0.into() { scale } else { code.op(exec, Alu::Mul, F, &[a, scale]) };
    code.op(exec, Alu::Mul, F, &[a, reciprocal])
}

/// The steps work on groups of lanes, so a uniform operand is spread over one group.
fn macro_sequence(code: &mut Code, exec: Exec, sources: &[Operand]) -> Operand {
    let op = if let [_, _] = sources { Opcode::Divide } else { Opcode::SquareRoot };
    let lanes = if exec.is_scalar() { Exec::unmasked(MACRO_LANES) } else { exec };
    let mut plain = |src: &Operand| if src.is_modified() { code.convert(lanes, src.ty, *src) } else { *src };
    let sources: SmallVec<[_; 2]> = sources.iter().map(&mut plain).collect();
    let inst = code.build(lanes, op, GenType::DF, &sources);
    let temp = code.var(VarKind::Opaque, macro_registers(op) * GRF_BYTES);
    let flag = code.flags().claim();
    let result = code.push(Inst { temp, flag, ..inst });
    if exec.is_scalar() { result.lane(0) } else { result }
}
