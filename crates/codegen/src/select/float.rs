//! Floating-point arithmetic.

use cruller_hw::isa::{CondMod, GRF_BYTES, GenType, MathFn, Op as Alu};
use cruller_ir::{InstData, Op, Type, Value};
use smallvec::SmallVec;

use super::{Selector, gen_type, not_lowered};
use crate::Error;
use crate::emit::{MACRO_LANES, macro_registers};
use crate::mir::{Exec, Inst, Opcode, Operand, VarKind, sign_bit};

/// The largest `float` whose reciprocal is normal: 2¹²⁶.
const LARGEST_DIVISOR: f32 = 1.0 / f32::MIN_POSITIVE;

const F: GenType = GenType::F;

impl Selector<'_> {
    /// An operand, with any negations and absolute values as its modifiers.
    pub(super) fn float(&mut self, mut value: Value) -> Operand {
        let (mut negate, mut abs) = (false, false);
        while let Some(inst) = self.absorbable(value).filter(|inst| matches!(inst.op, Op::FNeg | Op::FAbs)) {
            negate ^= inst.op == Op::FNeg && !abs;
            abs |= inst.op == Op::FAbs;
            value = inst.args[0];
        }
        let operand = if abs { self.operand(value).absolute() } else { self.operand(value) };
        if negate { operand.negated() } else { operand }
    }

    pub(super) fn float_op(&mut self, inst: &InstData, exec: Exec) -> Result<Operand, Error> {
        let ty = gen_type(self.func.ty(inst.result()));
        if let Some(clamped) = self.clamped_to_unit(inst) {
            let src = self.float(clamped);
            let mov = self.code.build(exec, Alu::Mov, ty, &[src]);
            return Ok(self.code.push(Inst { saturate: true, ..mov }));
        }
        let mut sources: SmallVec<[Operand; 3]> = inst.args.iter().map(|&arg| self.float(arg)).collect();
        let op: Opcode = match inst.op {
            Op::FNeg | Op::FAbs => return Ok(self.change_sign(inst, exec)),
            Op::FMin => return Ok(self.code.extreme(exec, CondMod::Lt, ty, [sources[0], sources[1]])),
            Op::FMax => return Ok(self.code.extreme(exec, CondMod::Ge, ty, [sources[0], sources[1]])),
            Op::FDiv | Op::Sqrt => return Ok(self.divide_or_root(exec, &sources)),
            Op::FAdd => Alu::Add.into(),
            Op::FSub => {
                sources[1] = sources[1].negated();
                Alu::Add.into()
            }
            Op::FMul => Alu::Mul.into(),
            Op::Lerp if !Alu::Lrp.exists_on(self.code.generation()) => {
                let [x, y, weight] = [sources[0], sources[1], sources[2]];
                let span = self.code.op(exec, Alu::Add, ty, &[y, x.negated()]);
                return Ok(self.code.op(exec, Alu::Mad, ty, &[x, span, weight]));
            }
            Op::Fma if ty == GenType::DF && exec.is_scalar() && !self.code.model.has_lone_double_mad() => {
                sources.reverse();
                return Ok(self.code.op(Exec::unmasked(MACRO_LANES), Alu::Mad, ty, &sources).lane(0));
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
        Ok(self.code.op(exec, op, ty, &sources))
    }

    /// The `x` of `fmin(fmax(x, 0), 1)`. Saturation too turns NaN into zero.
    fn clamped_to_unit(&self, inst: &InstData) -> Option<Value> {
        let is = |value, number: f32| {
            self.func.ty(value) == Type::F32 && self.func.as_const(value) == Some(number.to_bits().into())
        };
        let inner =
            (inst.op == Op::FMin && is(inst.args[1], 1.0)).then(|| self.sole_use_of(inst.args[0], Op::FMax))??;
        is(inner[1], 0.0).then(|| inner[0])
    }

    /// As integers, so that denormals and NaNs keep their other bits.
    fn change_sign(&mut self, inst: &InstData, exec: Exec) -> Operand {
        let src = self.operand(inst.args[0]).raw();
        let in_halves = src.ty == GenType::UQ && !self.code.model.has_qwords();
        let top = if in_halves { src.part(GenType::UD, 1) } else { src };
        let sign = sign_bit(top.ty);
        let (op, mask) = if inst.op == Op::FNeg { (Alu::Xor, sign) } else { (Alu::And, sign - 1) };
        let changed = self.code.op(exec, op, top.ty, &[top, Operand::imm(top.ty, mask)]);
        if in_halves { self.code.join(exec, [src.part(GenType::UD, 0), changed]) } else { changed }
    }

    /// The quotient of two operands, or the square root of one.
    fn divide_or_root(&mut self, exec: Exec, sources: &[Operand]) -> Operand {
        match (sources[0].ty, sources) {
            (GenType::DF, _) => self.macro_sequence(exec, sources),
            (GenType::HF, _) => {
                let wide: SmallVec<[_; 2]> = sources.iter().map(|&src| self.widen_half(exec, src)).collect();
                let function = if let [_, _] = sources { MathFn::Fdiv } else { MathFn::Sqrt };
                let result = self.code.op(exec, function, GenType::F, &wide);
                self.narrow_to_half(exec, result)
            }
            (_, &[a, b]) => self.divide(exec, a, b),
            _ => self.code.op(exec, MathFn::Sqrt, GenType::F, sources),
        }
    }

    fn divide(&mut self, exec: Exec, a: Operand, b: Operand) -> Operand {
        let known = b.as_imm().map(|bits| f32::from_bits(bits as u32));
        let is_direct = self.code.model.has_full_range_divide();
        match known.filter(|b| (f32::MIN_POSITIVE..=LARGEST_DIVISOR).contains(&b.abs())) {
            Some(divisor) => self.code.op(exec, Alu::Mul, F, &[a, divisor.recip().into()]),
            None if is_direct && a == 1.0.into() => self.code.op(exec, MathFn::Inv, F, &[b]),
            None if is_direct => self.code.op(exec, MathFn::Fdiv, F, &[a, b]),
            None => self.divide_scaled(exec, a, b),
        }
    }

    /// A reciprocal is out of range for a huge divisor. Both operands are scaled to prevent that: the dividend then loses
    /// bits only where the quotient does.
    fn divide_scaled(&mut self, exec: Exec, a: Operand, b: Operand) -> Operand {
        let divisor_exec = if b.is_scalar() { Exec::SCALAR } else { exec };
        let huge = self.compare(divisor_exec, CondMod::Gt, b.absolute(), LARGEST_DIVISOR.into());
        let scale = self.choose(divisor_exec, !huge, F, [1.0.into(), 0.25.into()]);
        let b = self.code.op(divisor_exec, Alu::Mul, F, &[b, scale]);
        let reciprocal = self.code.op(divisor_exec, MathFn::Inv, F, &[b]);
        let a = if a == 1.0.into() { scale } else { self.code.op(exec, Alu::Mul, F, &[a, scale]) };
        self.code.op(exec, Alu::Mul, F, &[a, reciprocal])
    }

    /// The steps work on groups of lanes, so a uniform operand is spread over one group.
    fn macro_sequence(&mut self, exec: Exec, sources: &[Operand]) -> Operand {
        let op = if let [_, _] = sources { Opcode::Divide } else { Opcode::SquareRoot };
        let lanes = if exec.is_scalar() { Exec::unmasked(MACRO_LANES) } else { exec };
        let mut plain = |src: &Operand| if src.is_modified() { self.code.convert(lanes, src.ty, *src) } else { *src };
        let sources: SmallVec<[_; 2]> = sources.iter().map(&mut plain).collect();
        let inst = self.code.build(lanes, op, GenType::DF, &sources);
        let temp = self.code.var(VarKind::Opaque, macro_registers(op) * GRF_BYTES);
        let result = self.code.push(Inst { temp, flag: self.flags.claim(), ..inst });
        if exec.is_scalar() { result.lane(0) } else { result }
    }
}
