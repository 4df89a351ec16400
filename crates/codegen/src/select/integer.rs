//! Integer arithmetic.

use cruller_hw::isa::{CondMod, GenType, MathFn, Op as Alu};
use cruller_ir::{InstData, Op, Query, Type, Value};

use super::{Selector, gen_type, not_lowered};
use crate::Error;
use crate::mir::{Exec, Inst, Opcode, Operand};

impl Selector<'_> {
    fn integer(&mut self, value: Value, signed: bool) -> Operand {
        self.operand(value).with_sign(signed)
    }

    /// The narrower integer that a value extends, typed so that the hardware extends it the same way. A signed one
    /// serves only where `signed` is set.
    pub(super) fn extended(&mut self, value: Value, signed: bool) -> Option<Operand> {
        let inst = self.absorbable(value)?;
        let is_signed = match inst.op {
            Op::Query(Query::LocalId(dimension)) => return Some(self.local_id(dimension, value)),
            Op::And if self.func.ty(value) == Type::I32 => return self.low_part(inst),
            Op::ZExt => false,
            Op::SExt if signed => true,
            _ => return None,
        };
        let from = self.func.ty(inst.args[0]);
        let is_direct = from != Type::I1 && (self.func.ty(value) == Type::I32 || from == Type::I32);
        is_direct.then(|| self.integer(inst.args[0], is_signed))
    }

    /// The byte or the word that an `and` keeps of a dword.
    fn low_part(&mut self, and: &InstData) -> Option<Operand> {
        let ty = match self.func.as_const(and.args[1])? {
            0xff => GenType::UB,
            0xffff => GenType::UW,
            _ => return None,
        };
        Some(self.operand(and.args[0]).retype(ty))
    }

    /// An operand that the instruction may extend itself.
    pub(super) fn extensible(&mut self, value: Value, signed: bool) -> Operand {
        self.extended(value, signed).unwrap_or_else(|| self.integer(value, signed))
    }

    /// Two operands, of which at most one is narrower than its value: the other sets the width of the operation.
    pub(super) fn integers(&mut self, [a, b]: [Value; 2], signed: bool) -> [Operand; 2] {
        let wide_b = self.integer(b, signed);
        // A 64-bit immediate may be encoded in 32 bits.
        let keeps_width = !(wide_b.is_imm() && wide_b.ty.bytes() == 8);
        match self.extended(a, signed).filter(|_| keeps_width) {
            Some(narrow) => [narrow, wide_b],
            None if self.func.as_const(a).is_some() => [self.integer(a, signed), wide_b],
            None => [self.integer(a, signed), self.extensible(b, signed)],
        }
    }

    pub(super) fn integer_op(&mut self, inst: &InstData, exec: Exec) -> Result<Operand, Error> {
        let (a, b) = (inst.args[0], inst.args[inst.args.len() - 1]);
        let ty = gen_type(self.func.ty(a));
        let signed = matches!(inst.op, Op::MulHiS | Op::DivS | Op::RemS | Op::MinS | Op::MaxS | Op::ShrS);
        let (op, sources): (Opcode, _) = match inst.op {
            Op::Add | Op::Sub => return Ok(self.add(exec, a, b, inst.op == Op::Sub)),
            Op::Mul if ty == GenType::UQ => return Ok(self.multiply_qwords(exec, a, b)),
            Op::Mul => return Ok(self.multiply(exec, a, b)),
            Op::MulHiS | Op::MulHiU => {
                let factors = [a, b].map(|factor| self.integer(factor, signed));
                return Ok(self.multiply_high(exec, factors));
            }
            Op::Or if let Some((op, sources)) = self.rotation(a, b).or_else(|| self.rotation(b, a)) => {
                (op.into(), sources.map(|value| self.operand(value)))
            }
            Op::And | Op::Or | Op::Xor => return Ok(self.logic(inst, exec)),
            Op::MinS | Op::MinU | Op::MaxS | Op::MaxU => {
                let cond = if matches!(inst.op, Op::MinS | Op::MinU) { CondMod::Lt } else { CondMod::Ge };
                let sources = [a, b].map(|value| self.integer(value, signed));
                return Ok(self.code.extreme(exec, cond, sources[0].ty, sources));
            }
            Op::DivS | Op::DivU => (MathFn::IntQuotient.into(), [a, b].map(|value| self.integer(value, signed))),
            Op::RemS | Op::RemU => (MathFn::IntRemainder.into(), [a, b].map(|value| self.integer(value, signed))),
            Op::Shl if ty == GenType::UD => (Alu::Shl.into(), [self.extensible(a, false), self.operand(b)]),
            Op::Shl => (Alu::Shl.into(), [self.operand(a), self.operand(b)]),
            Op::ShrU => (Alu::Shr.into(), [self.operand(a), self.operand(b)]),
            Op::ShrS => (Alu::Asr.into(), [self.integer(a, true), self.operand(b)]),
            Op::Abs => (Alu::Mov.into(), [self.integer(a, true).absolute(), Operand::NULL]),
            Op::Clz => (Alu::Lzd.into(), [self.operand(a), Operand::NULL]),
            Op::Popcount => (Alu::Cbit.into(), [self.operand(a), Operand::NULL]),
            Op::BitReverse => (Alu::Bfrev.into(), [self.operand(a), Operand::NULL]),
            op => return Err(not_lowered(op)),
        };
        let ty = Operand::null(ty).with_sign(sources[0].ty.is_signed_int()).ty;
        Ok(self.code.op(exec, op, ty, &sources))
    }

    /// The rotation that `left | right` is, with its value and its count.
    fn rotation(&self, left: Value, right: Value) -> Option<(Alu, [Value; 2])> {
        if self.func.ty(left) != Type::I32 || !Alu::Rol.exists_on(self.code.generation()) {
            return None;
        }
        let (&[value, up], &[same, down]) = (self.sole_use_of(left, Op::Shl)?, self.sole_use_of(right, Op::ShrU)?)
        else {
            return None;
        };
        let is_whole_turn = |bits: Option<u64>| bits.is_some_and(|bits| bits % 32 == 0);
        let complements = |rest: Value, count: Value| {
            let difference = self.func.producer(rest).filter(|inst| inst.op == Op::Sub && inst.args[1] == count);
            difference.is_some_and(|inst| is_whole_turn(self.func.as_const(inst.args[0])))
        };
        let sum = self.func.as_const(up).zip(self.func.as_const(down)).map(|(up, down)| up + down);
        match () {
            _ if value != same => None,
            _ if is_whole_turn(sum) || complements(down, up) => Some((Alu::Rol, [value, up])),
            _ => complements(up, down).then_some((Alu::Ror, [value, down])),
        }
    }

    fn add(&mut self, exec: Exec, a: Value, b: Value, subtract: bool) -> Operand {
        let ty = self.integer(a, true).ty;
        if !subtract {
            let sources = self.integers([a, b], true);
            return self.code.op(exec, Alu::Add, ty, &sources);
        }
        // Negating a narrow operand could overflow before it is extended.
        let (a, b) = (self.integer(a, true), self.integer(b, true).negated());
        if a.as_imm() == Some(0) { self.code.convert(exec, ty, b) } else { self.code.op(exec, Alu::Add, ty, &[a, b]) }
    }

    /// The value that this one is the `not` of.
    fn complement_of(&self, value: Value) -> Option<Value> {
        let inst = self.absorbable(value).filter(|inst| inst.op == Op::Xor)?;
        (self.func.as_const(inst.args[1]) == Some(self.func.ty(value).mask())).then(|| inst.args[0])
    }

    /// A source of a logic operation, with any `not` as its modifier.
    fn bits(&mut self, value: Value) -> Operand {
        let may_invert = self.code.model.inverts_logic_sources() && self.func.ty(value) == Type::I32;
        match self.complement_of(value).filter(|&inner| may_invert && self.func.as_const(inner).is_none()) {
            Some(inner) => self.operand(inner).negated(),
            None => self.operand(value),
        }
    }

    pub(super) fn logic(&mut self, inst: &InstData, exec: Exec) -> Operand {
        let ty = gen_type(self.func.ty(inst.result()));
        let (op, sources) = match (inst.op, self.complement_of(inst.result())) {
            (_, Some(inner)) => (Alu::Not, [self.operand(inner), Operand::NULL]),
            (op, None) => {
                let op = if op == Op::And {
                    Alu::And
                } else if op == Op::Or {
                    Alu::Or
                } else {
                    Alu::Xor
                };
                let [a, b] = [inst.args[0], inst.args[1]];
                // One source must keep the operation's width.
                let narrow = |selector: &mut Self, value| selector.extended(value, false).filter(|_| ty == GenType::UD);
                match (narrow(self, a), narrow(self, b)) {
                    (Some(narrow), _) => (op, [narrow, self.bits(b)]),
                    (_, Some(narrow)) => (op, [narrow, self.bits(a)]),
                    _ => (op, [self.bits(a), self.bits(b)]),
                }
            }
        };
        self.code.op(exec, op, ty, &sources)
    }

    /// A dword that is known to fit in a word, as that word.
    fn word(&mut self, value: Value) -> Option<Operand> {
        match self.func.as_const(value) {
            Some(bits) if bits <= u16::MAX.into() => Some(Operand::imm(GenType::UW, bits)),
            Some(bits) => i16::try_from(bits as i32).ok().map(|_| Operand::imm(GenType::W, bits)),
            None => self.extended(value, true),
        }
    }

    fn multiply(&mut self, exec: Exec, a: Value, b: Value) -> Operand {
        for (dword, other) in [(a, b), (b, a)] {
            if let Some(word) = self.word(other) {
                let dword = self.extensible(dword, true);
                return self.code.op(exec, Alu::Mul, GenType::D, &[dword, word]);
            }
        }
        let factors = [a, b].map(|factor| self.operand(factor));
        self.multiply_dwords(exec, factors)
    }

    /// The low dword of a product. Where `mul` takes only a word, a scalar factor is the one cut in two.
    pub(super) fn multiply_dwords(&mut self, exec: Exec, factors: [Operand; 2]) -> Operand {
        let [a, b] = factors.map(|factor| factor.with_sign(true));
        if self.code.multiplies_dwords() {
            return self.code.op(exec, Alu::Mul, GenType::D, &[a, b]);
        }
        let (whole, cut) = if a.is_scalar() && !b.is_imm() { (b, a) } else { (a, b) };
        let high = self.code.op(exec, Alu::Mul, GenType::D, &[whole, cut.part(GenType::UW, 1)]);
        let product = self.code.op(exec, Alu::Mul, GenType::D, &[whole, cut.part(GenType::UW, 0)]);
        let upper = product.part(GenType::UW, 1);
        self.code.push(Inst::new(Alu::Add, exec, upper, &[upper, high.retype(GenType::UW)]));
        product
    }

    fn multiply_high(&mut self, exec: Exec, factors: [Operand; 2]) -> Operand {
        let ty = factors[0].ty;
        if self.code.multiplies_dwords() {
            let high = self.multiply_wide(exec, factors).part(ty, 1);
            return if exec.is_scalar() { high } else { self.code.copy(exec, high) };
        }
        if !self.code.model.has_mach_in_upper_lanes() && exec.lanes > 8 {
            let high = self.code.op(Exec::unmasked(exec.lanes), Opcode::MulHigh, ty, &factors);
            return self.code.copy(exec, high);
        }
        self.code.op(exec, Opcode::MulHigh, ty, &factors)
    }

    /// The whole product of two dwords of one signedness.
    fn multiply_wide(&mut self, exec: Exec, factors: [Operand; 2]) -> Operand {
        if self.code.multiplies_dwords() {
            let ty = if factors[0].ty.is_signed_int() { GenType::Q } else { GenType::UQ };
            return self.code.op(exec, Alu::Mul, ty, &factors);
        }
        let halves = [self.multiply_dwords(exec, factors), self.multiply_high(exec, factors)];
        self.code.join(exec, halves)
    }

    /// A qword that is known to fit in a dword of this signedness, as that dword.
    fn dword(&mut self, value: Value, signed: bool) -> Option<Operand> {
        let ty = if signed { GenType::D } else { GenType::UD };
        match self.func.as_const(value) {
            Some(bits) if signed => i32::try_from(bits as i64).ok().map(|_| Operand::imm(ty, bits)),
            Some(bits) => u32::try_from(bits).ok().map(Operand::from),
            None => self.extended(value, signed).filter(|narrow| narrow.ty == ty),
        }
    }

    fn multiply_qwords(&mut self, exec: Exec, a: Value, b: Value) -> Operand {
        if let (Some(a), Some(b)) = (self.dword(a, true), self.dword(b, true)) {
            return self.multiply_wide(exec, [a, b]);
        }
        let [(a_low, a_high), (b_low, b_high)] = [a, b].map(|factor| match self.dword(factor, false) {
            Some(low) => (low, None),
            None => (self.operand(factor).part(GenType::UD, 0), Some(self.operand(factor).part(GenType::UD, 1))),
        });
        let crosses = [(a_high, b_low), (b_high, a_low)];
        let crosses = crosses.map(|(high, low)| high.map(|high| self.multiply_dwords(exec, [high, low])));
        let product = self.multiply_wide(exec, [a_low, b_low]);
        let upper = product.part(GenType::D, 1);
        if let Some(sum) = crosses.into_iter().flatten().reduce(|x, y| self.code.op(exec, Alu::Add, x.ty, &[x, y])) {
            self.code.push(Inst::new(Alu::Add, exec, upper, &[upper, sum]));
        }
        product
    }
}
