//! Arithmetic, comparisons and logic.

use cruller_ir::{FloatCond, IntCond, Op as Ir, Type, Value, Values};
use smallvec::smallvec;
use spirv::Op;

use super::{Body, Computation, Computed, Operand};
use crate::binary::Words;
use crate::{Result, bail, ensure};

/// The instruction that does to each pair of lanes what `op` does, and whether its result is then inverted.
fn counterpart(op: Op) -> Option<(Ir, bool)> {
    use {FloatCond as F, IntCond as I};
    let inverse = match op {
        Op::LogicalEqual => Some(Ir::Xor),
        Op::FUnordLessThan => Some(Ir::FCmp(F::Ge)),
        Op::FUnordLessThanEqual => Some(Ir::FCmp(F::Gt)),
        Op::FUnordGreaterThan => Some(Ir::FCmp(F::Le)),
        Op::FUnordGreaterThanEqual => Some(Ir::FCmp(F::Lt)),
        _ => None,
    };
    let same = match op {
        Op::IAdd => Ir::Add,
        Op::ISub => Ir::Sub,
        Op::IMul => Ir::Mul,
        Op::SDiv => Ir::DivS,
        Op::UDiv => Ir::DivU,
        Op::SRem => Ir::RemS,
        Op::UMod => Ir::RemU,
        Op::FAdd => Ir::FAdd,
        Op::FSub => Ir::FSub,
        Op::FMul => Ir::FMul,
        Op::FDiv => Ir::FDiv,
        Op::BitwiseAnd | Op::LogicalAnd => Ir::And,
        Op::BitwiseOr | Op::LogicalOr => Ir::Or,
        Op::BitwiseXor | Op::LogicalNotEqual => Ir::Xor,
        Op::ShiftLeftLogical => Ir::Shl,
        Op::ShiftRightLogical => Ir::ShrU,
        Op::ShiftRightArithmetic => Ir::ShrS,
        Op::IEqual | Op::PtrEqual => Ir::ICmp(I::Eq),
        Op::INotEqual | Op::PtrNotEqual => Ir::ICmp(I::Ne),
        Op::SLessThan => Ir::ICmp(I::LtS),
        Op::SLessThanEqual => Ir::ICmp(I::LeS),
        Op::SGreaterThan => Ir::ICmp(I::GtS),
        Op::SGreaterThanEqual => Ir::ICmp(I::GeS),
        Op::ULessThan => Ir::ICmp(I::LtU),
        Op::ULessThanEqual => Ir::ICmp(I::LeU),
        Op::UGreaterThan => Ir::ICmp(I::GtU),
        Op::UGreaterThanEqual => Ir::ICmp(I::GeU),
        Op::FOrdEqual => Ir::FCmp(F::Eq),
        Op::FUnordNotEqual => Ir::FCmp(F::Ne),
        Op::FOrdLessThan => Ir::FCmp(F::Lt),
        Op::FOrdLessThanEqual => Ir::FCmp(F::Le),
        Op::FOrdGreaterThan => Ir::FCmp(F::Gt),
        Op::FOrdGreaterThanEqual => Ir::FCmp(F::Ge),
        _ => return inverse.map(|op| (op, true)),
    };
    Some((same, false))
}

/// The relational built-in that tests what `op` does, and whether its answer is then inverted.
fn relational(op: Op) -> Option<(&'static str, bool)> {
    Some(match op {
        Op::IsNan => ("isnan", false),
        Op::IsInf => ("isinf", false),
        Op::IsFinite => ("isfinite", false),
        Op::IsNormal => ("isnormal", false),
        Op::SignBitSet => ("signbit", false),
        Op::Ordered => ("isordered", false),
        Op::Unordered => ("isunordered", false),
        Op::LessOrGreater | Op::FOrdNotEqual => ("islessgreater", false),
        Op::FUnordEqual => ("islessgreater", true),
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn arithmetic(&mut self, computation: Computation) -> Computed {
        let Computation { op, mut words, .. } = computation;
        if let Some((ir, inverted)) = counterpart(op) {
            let [a, b] = self.operands(&mut words)?;
            return self
                .lanewise([&a, &b], |body, [a, b]| {
                    Ok({
                        let value = body.binary(ir, a, b)?;
                        if inverted { body.not(value) } else { value }
                    })
                })
                .map(Some);
        }
        if let Some((name, inverted)) = relational(op) {
            let operands = self.list(words.0)?;
            let (Some(a), Some(b), 1..=2) = (operands.first(), operands.last(), operands.len()) else {
                bail!("wrong operands")
            };
            return self
                .lanewise([a, b], |body, pair| {
                    let answer = body.scalar_builtin(name, &pair[..operands.len()], Type::I32)?;
                    let holds = body.is_set(answer);
                    Ok(if inverted { body.not(holds) } else { holds })
                })
                .map(Some);
        }
        self.other_arithmetic(computation)
    }

    fn other_arithmetic(&mut self, Computation { op, ty, mut words, .. }: Computation) -> Computed {
        Ok(Some(match op {
            Op::SNegate | Op::FNegate | Op::Not | Op::LogicalNot | Op::BitCount => {
                let [a] = self.operands(&mut words)?;
                let (result, _) = ty.lanes()?;
                self.lanewise([&a], |body, [a]| body.unary(op, a, result))?
            }
            Op::SMod | Op::FMod | Op::FRem => {
                let [a, b] = self.operands(&mut words)?;
                self.lanewise([&a, &b], |body, [a, b]| body.remainder(op, a, b))?
            }
            Op::Select => {
                let [mut condition, a, b] = self.operands(&mut words)?;
                if let [all] = condition.values[..] {
                    condition.values = smallvec![all; a.values.len()];
                }
                self.lanewise([&condition, &a, &b], |body, args| Ok(body.ir.op(Ir::Select, &args)))?
            }
            Op::Any | Op::All => {
                let [a] = self.operands(&mut words)?;
                let join = if op == Op::Any { Ir::Or } else { Ir::And };
                a.values.into_iter().reduce(|a, b| self.ir.op(join, &[a, b])).into_iter().collect()
            }
            Op::VectorTimesScalar => {
                let [vector, scale] = self.operands(&mut words)?;
                self.lanewise([&vector], |body, [lane]| Ok(body.ir.op(Ir::FMul, &[lane, scale.scalar()?])))?
            }
            Op::Dot => {
                let [a, b] = self.operands(&mut words)?;
                let mut sum = None;
                self.lanewise([&a, &b], |body, [a, b]| {
                    Ok(*sum.insert(match sum {
                        Some(sum) => body.ir.op(Ir::Fma, &[a, b, sum]),
                        None => body.ir.op(Ir::FMul, &[a, b]),
                    }))
                })?;
                sum.into_iter().collect()
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                let [a, b] = self.operands(&mut words)?;
                return self.wide(op, &a, &b);
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn binary(&mut self, op: Ir, a: Value, b: Value) -> Result<Value> {
        let args = match op {
            Ir::Shl | Ir::ShrS | Ir::ShrU => [a, self.resize(b, Type::I32, false)?],
            _ if self.ir.ty(a) != self.ir.ty(b) => bail!("the operands' types differ"),
            Ir::FDiv if self.module.options.correctly_rounded_divide && self.ir.ty(a) == Type::F32 => {
                return self.scalar_builtin("__divide_rounded", &[a, b], Type::F32);
            }
            _ => [a, b],
        };
        Ok(self.ir.op(op, &args))
    }

    pub(super) fn unary(&mut self, op: Op, a: Value, result: Type) -> Result<Value> {
        let ty = self.ir.ty(a);
        ensure!(ty.is_float() == (op == Op::FNegate) && ty.space().is_none(), "the operand has the wrong type");
        Ok(match op {
            Op::FNegate => self.ir.op(Ir::FNeg, &[a]),
            Op::SNegate => {
                let zero = self.ir.constant(ty, 0);
                self.ir.op(Ir::Sub, &[zero, a])
            }
            Op::BitCount => {
                let count = self.scalar_builtin("popcount", &[a], ty)?;
                self.resize(count, result, false)?
            }
            _ => self.not(a),
        })
    }

    /// `OpFRem` takes the sign of the dividend, and the other two that of the divisor.
    fn remainder(&mut self, op: Op, a: Value, b: Value) -> Result<Value> {
        let ty = self.ir.ty(a);
        let (rest, add, less, differs) = match op {
            Op::SMod => (self.binary(Ir::RemS, a, b)?, Ir::Add, Ir::ICmp(IntCond::LtS), Ir::ICmp(IntCond::Ne)),
            _ => {
                (self.scalar_builtin("fmod", &[a, b], ty)?, Ir::FAdd, Ir::FCmp(FloatCond::Lt), Ir::FCmp(FloatCond::Ne))
            }
        };
        if op == Op::FRem {
            return Ok(rest);
        }
        let zero = self.ir.constant(ty, 0);
        let signs = [rest, b].map(|value| self.ir.op(less, &[value, zero]));
        let tests = [self.ir.op(Ir::Xor, &signs), self.ir.op(differs, &[rest, zero])];
        let (wrong_sign, moved) = (self.ir.op(Ir::And, &tests), self.ir.op(add, &[rest, b]));
        Ok(self.ir.op(Ir::Select, &[wrong_sign, moved, rest]))
    }

    /// The low halves of the results, then the high halves or the carries.
    fn wide(&mut self, op: Op, a: &Operand, b: &Operand) -> Computed {
        let low = match op {
            Op::IAddCarry => Ir::Add,
            Op::ISubBorrow => Ir::Sub,
            _ => Ir::Mul,
        };
        let mut values = self.lanewise([a, b], |body, [a, b]| body.binary(low, a, b))?;
        values.extend(self.lanewise([a, b], |body, [a, b]| {
            let carry = match op {
                Op::UMulExtended => return body.binary(Ir::MulHiU, a, b),
                Op::SMulExtended => return body.binary(Ir::MulHiS, a, b),
                Op::IAddCarry => [body.not(a), b],
                _ => [a, b],
            };
            let carry = body.ir.op(Ir::ICmp(IntCond::LtU), &carry);
            body.resize(carry, body.ir.ty(a), false)
        })?);
        Ok(Some(values))
    }

    /// The product of two unsigned integers, and whether it overflowed.
    pub(super) fn multiply_with_overflow(&mut self, mut words: Words) -> Result<Values> {
        let [a, b] = self.operands(&mut words)?;
        let (a, b) = (a.scalar()?, b.scalar()?);
        let high = self.binary(Ir::MulHiU, a, b)?;
        Ok(smallvec![self.binary(Ir::Mul, a, b)?, self.is_set(high)])
    }

    pub(super) fn not(&mut self, value: Value) -> Value {
        let ones = self.ir.constant(self.ir.ty(value), u64::MAX);
        self.ir.op(Ir::Xor, &[value, ones])
    }

    /// Whether an integer is not zero.
    pub(super) fn is_set(&mut self, value: Value) -> Value {
        let zero = self.ir.constant(self.ir.ty(value), 0);
        self.ir.op(Ir::ICmp(IntCond::Ne), &[value, zero])
    }
}
