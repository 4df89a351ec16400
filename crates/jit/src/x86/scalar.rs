//! Operations on the general registers.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, AL, EAX, ECX, EDX};

use super::Emitter;
use super::asm::{Arg, Assembler, Mem, emit, xmm};
use crate::ssa::{IntOp, Test, Value};

/// How x86 does an operation.
enum Form {
    /// With a register or memory, and with an immediate.
    TwoOperands(Code, Code),
    /// By a register, and by an immediate.
    Shift(Code, Code),
    /// The move that replaces the first operand with the second.
    Choose(Code),
    HighProduct(Code),
    AndNot,
}

fn form(op: IntOp) -> Form {
    match op {
        IntOp::Add => Form::TwoOperands(Add_r32_rm32, Add_rm32_imm32),
        IntOp::Sub => Form::TwoOperands(Sub_r32_rm32, Sub_rm32_imm32),
        IntOp::Mul => Form::TwoOperands(Imul_r32_rm32, Imul_r32_rm32_imm32),
        IntOp::And => Form::TwoOperands(And_r32_rm32, And_rm32_imm32),
        IntOp::Or => Form::TwoOperands(Or_r32_rm32, Or_rm32_imm32),
        IntOp::Xor => Form::TwoOperands(Xor_r32_rm32, Xor_rm32_imm32),
        IntOp::AndNot => Form::AndNot,
        IntOp::MulHigh => Form::HighProduct(Mul_rm32),
        IntOp::MulHighSigned => Form::HighProduct(Imul_rm32),
        IntOp::Shl => Form::Shift(VEX_Shlx_r32_rm32_r32, Shl_rm32_imm8),
        IntOp::Shr => Form::Shift(VEX_Shrx_r32_rm32_r32, Shr_rm32_imm8),
        IntOp::Sar => Form::Shift(VEX_Sarx_r32_rm32_r32, Sar_rm32_imm8),
        IntOp::Min => Form::Choose(Cmova_r32_rm32),
        IntOp::Max => Form::Choose(Cmovb_r32_rm32),
        IntOp::MinSigned => Form::Choose(Cmovg_r32_rm32),
        IntOp::MaxSigned => Form::Choose(Cmovl_r32_rm32),
    }
}

/// Applies an operation that x86 does in place: a sum, a product, a bitwise one, a minimum or a maximum.
pub(super) fn combine(asm: &mut Assembler, op: IntOp, to: Register, other: Arg) {
    match form(op) {
        Form::TwoOperands(code, _) => emit!(asm, code, to, other),
        Form::Choose(code) => {
            emit!(asm, Cmp_r32_rm32, to, other);
            emit!(asm, code, to, other);
        }
        _ => unreachable!("{op:?} does not work in place"),
    }
}

impl Emitter<'_> {
    /// A scalar as an operand that cannot be an immediate. A constant goes to `scratch`.
    fn register_or_memory(&mut self, value: Value, scratch: Register) -> Arg {
        let operand = self.operand(value);
        if let Arg::Imm(_) = operand {
            self.asm.mov(scratch, operand);
            return scratch.into();
        }
        operand
    }

    pub(super) fn scalar_int(&mut self, value: Value, op: IntOp, mut a: Value, mut b: Value) {
        if op.commutes() && self.dies(b) && self.is_in_register(b) {
            (a, b) = (b, a);
        }
        let constant = self.function.as_constant(b).map(|bits| bits as i32);
        match (form(op), constant) {
            (_, Some(constant)) if op == IntOp::Add => {
                let sum = Mem::at(self.register(a), constant);
                emit!(self.asm, Lea_r32_m, self.result(value), sum);
            }
            (Form::TwoOperands(_, code), Some(constant)) if op == IntOp::Mul => {
                let a = self.register_or_memory(a, EAX);
                emit!(self.asm, code, self.result(value), a, constant);
            }
            (Form::TwoOperands(_, code) | Form::Shift(_, code), Some(constant)) => {
                emit!(self.asm, code, self.result_from(value, a), constant);
            }
            (Form::Shift(code, _), None) => {
                let (a, b) = (self.register_or_memory(a, EAX), self.register(b));
                emit!(self.asm, code, self.result(value), a, b);
            }
            (Form::AndNot, _) => {
                let (a, b) = (self.register(a), self.register_or_memory(b, EAX));
                emit!(self.asm, VEX_Andn_r32_r32_rm32, self.result(value), a, b);
            }
            (Form::TwoOperands(..) | Form::Choose(_), _) => {
                let (b, result) = (self.register_or_memory(b, EAX), self.result_from(value, a));
                combine(&mut self.asm, op, result, b);
            }
            (Form::HighProduct(code), _) => {
                self.load(EAX, a);
                emit!(self.asm, code, self.register_or_memory(b, ECX));
                let result = self.result(value);
                self.asm.mov(result, EDX);
            }
        }
    }

    /// Sets the processor's flags.
    pub(super) fn compare_scalars(&mut self, a: Value, b: Value) {
        match (self.register_or_memory(a, EAX), self.operand(b)) {
            (Arg::Reg(a), Arg::Imm(0)) => emit!(self.asm, Test_rm32_r32, a, a),
            (a, Arg::Imm(b)) => emit!(self.asm, Cmp_rm32_imm32, a, b),
            (a, Arg::Reg(b)) => emit!(self.asm, Cmp_rm32_r32, a, b),
            (a, b) => {
                let through = if let Arg::Reg(a) = a { a } else { EAX };
                self.asm.mov(through, a);
                emit!(self.asm, Cmp_r32_rm32, through, b);
            }
        }
    }

    pub(super) fn scalar_compare(&mut self, value: Value, test: Test, a: Value, b: Value) {
        self.compare_scalars(a, b);
        let set = match test {
            Test::Equal => Sete_rm8,
            Test::Greater => Setg_rm8,
            Test::Above => Seta_rm8,
        };
        let result = self.result(value);
        self.asm.mov(EAX, 0);
        emit!(self.asm, set, AL);
        emit!(self.asm, Neg_rm32, EAX);
        self.asm.mov(result, EAX);
    }

    pub(super) fn scalar_select(&mut self, value: Value, mask: Value, set: Value, clear: Value) {
        let (mask, set) = (self.register(mask), self.register_or_memory(set, EAX));
        emit!(self.asm, Test_rm32_r32, mask, mask);
        emit!(self.asm, Cmovne_r32_rm32, self.result_from(value, clear), set);
    }

    pub(super) fn extract(&mut self, value: Value, vector: Value, lane: u8) {
        let from = if lane < 4 { self.place(vector) } else { self.in_memory(vector) };
        let result = self.result(value);
        match from {
            Arg::Reg(from) if lane == 0 => emit!(self.asm, VEX_Vmovd_rm32_xmm, result, xmm(from)),
            Arg::Reg(from) => emit!(self.asm, VEX_Vpextrd_rm32_xmm_imm8, result, xmm(from), lane),
            _ => self.asm.mov(result, from.lane(lane)),
        }
    }
}
