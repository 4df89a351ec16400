//! Instructions that set a flag, and the one that chooses by it.

use cruller_hw::isa::{self, CondMod, Flag, GenType, rules};

use super::code::Code;
use crate::mir::{Condition, Exec, Inst, Operand, WIDE};

/// One instruction that sets a flag: a `cmp`, or an `and` whose result is compared with zero.
#[derive(Clone, Copy)]
pub struct Comparison {
    op: isa::Op,
    cond: CondMod,
    sources: [Operand; 2],
}

impl Comparison {
    pub fn new(cond: CondMod, a: Operand, b: Operand) -> Comparison {
        Comparison { op: isa::Op::Cmp, cond, sources: [a, b] }
    }

    /// The opposite test. An ordering of floats has none, because of NaN.
    pub fn negated(self) -> Option<Comparison> {
        let cond = match self.cond {
            CondMod::Eq => CondMod::Ne,
            CondMod::Ne => CondMod::Eq,
            _ if self.sources[0].ty.is_float() => return None,
            CondMod::Lt => CondMod::Ge,
            CondMod::Ge => CondMod::Lt,
            CondMod::Gt => CondMod::Le,
            _ => CondMod::Gt,
        };
        Some(Comparison { cond, ..self })
    }

    /// Compares `a & b` with zero.
    pub fn of_common_bits(cond: CondMod, sources: [Operand; 2]) -> Comparison {
        Comparison { op: isa::Op::And, cond, sources }
    }

    /// A null destination would cost Gen7 a thread switch, so there it gets a register.
    pub fn setter(self, code: &mut Code, exec: Exec, flag: Flag) -> Inst {
        let needs_register = code.model().switches_on_null_compare() && self.op == isa::Op::Cmp;
        let dst = if needs_register { code.temp(exec, self.dst_type()) } else { Operand::null(self.dst_type()) };
        Inst::new(self.op, exec, dst, &self.sources).with_cond(self.cond, flag)
    }

    pub fn into_flag(self, code: &mut Code, exec: Exec) -> Condition {
        let flag = code.flags().claim();
        let inst = self.setter(code, exec, flag);
        code.push(inst);
        Condition { flag, inverted: false }
    }

    /// Sets the flag, and gives dwords of zeros or ones.
    pub fn into_data(self, code: &mut Code, exec: Exec, flag: Flag) -> Operand {
        if self.op == isa::Op::Cmp && self.dst_type().bytes() == 4 {
            let dst = code.temp(exec, self.dst_type());
            return code.push(Inst::new(self.op, exec, dst, &self.sources).with_cond(self.cond, flag));
        }
        let inst = self.setter(code, exec, flag);
        code.push(inst);
        choose(code, exec, Condition { flag, inverted: false }, GenType::UD, [u32::MAX.into(), 0.into()])
    }

    /// A scalar with a bit for each active lane that passes. A `cmp` leaves the bits of disabled lanes as they were, so
    /// they are cleared first.
    pub fn into_lane_bits(self, code: &mut Code) -> Operand {
        let flag = code.flags().claim();
        let bits = Operand { ty: if code.width() == WIDE { GenType::UD } else { GenType::UW }, ..Operand::flag(flag) };
        code.mov(Exec::SCALAR, bits, Operand::imm(bits.ty, 0));
        let inst = self.setter(code, code.simd(), flag);
        code.push(inst);
        code.convert(Exec::SCALAR, GenType::UD, bits)
    }

    fn dst_type(self) -> GenType {
        let [a, b] = self.sources.map(|src| src.ty);
        let widest = if a.bytes() >= b.bytes() { a } else { b };
        if self.op == isa::Op::Cmp { rules::cmp_dst_type(widest) } else { widest }
    }
}

pub fn compare(code: &mut Code, exec: Exec, cond: CondMod, a: Operand, b: Operand) -> Condition {
    Comparison::new(cond, a, b).into_flag(code, exec)
}

pub fn choose(code: &mut Code, exec: Exec, condition: Condition, ty: GenType, sources: [Operand; 2]) -> Operand {
    let inst = code.build(exec, isa::Op::Sel, ty, &sources);
    code.push(inst.when(condition))
}
