//! Operations on the general registers.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, AL, EAX, ECX, EDX};

use super::asm::{Arg, Assembler, Mem, emit, xmm};
use super::codes::quad;
use super::machine::Machine;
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
        IntOp::Rotate => unreachable!("only vectors are rotated"),
        IntOp::Min => Form::Choose(Cmova_r32_rm32),
        IntOp::Max => Form::Choose(Cmovb_r32_rm32),
        IntOp::MinSigned => Form::Choose(Cmovg_r32_rm32),
        IntOp::MaxSigned => Form::Choose(Cmovl_r32_rm32),
    }
}

/// Applies an operation that x86 does in place: a sum, a product, a bitwise one, a minimum or a maximum.
fn combine(asm: &mut Assembler, op: IntOp, to: Register, other: Arg) {
    match form(op) {
        Form::TwoOperands(code, _) => emit!(asm, code, to, other),
        Form::Choose(code) => {
            emit!(asm, Cmp_r32_rm32, to, other);
            emit!(asm, code, to, other);
        }
        _ => unreachable!("{op:?} does not work in place"),
    }
}

/// A scalar as an operand that cannot be an immediate. A constant goes to `scratch`.
fn register_or_memory(m: &mut Machine, value: Value, scratch: Register) -> Arg {
    let operand = m.operand(value);
    if let Arg::Imm(_) = operand {
        m.asm.mov(scratch, operand);
        return scratch.into();
    }
    operand
}

pub fn int(m: &mut Machine, value: Value, op: IntOp, mut a: Value, mut b: Value) {
    if op.commutes() && m.dies(b) && m.is_in_register(b) {
        (a, b) = (b, a);
    }
    let constant = m.function.as_constant(b).map(|bits| bits as i32);
    match (form(op), constant) {
        (_, None) if op == IntOp::Add && !m.dies(a) && m.is_in_register(a) && m.is_in_register(b) => {
            let sum = Mem::sum(m.register(a), m.register(b));
            emit!(m.asm, Lea_r32_m, m.result(value), sum);
        }
        (_, Some(constant)) if op == IntOp::Add => {
            let sum = Mem::at(m.register(a), constant);
            emit!(m.asm, Lea_r32_m, m.result(value), sum);
        }
        (Form::TwoOperands(_, code), Some(constant)) if op == IntOp::Mul => {
            let a = register_or_memory(m, a, EAX);
            emit!(m.asm, code, m.result(value), a, constant);
        }
        (Form::TwoOperands(_, code) | Form::Shift(_, code), Some(constant)) => {
            emit!(m.asm, code, m.result_from(value, a), constant);
        }
        (Form::Shift(code, _), None) => {
            let (a, b) = (register_or_memory(m, a, EAX), m.register(b));
            emit!(m.asm, code, m.result(value), a, b);
        }
        (Form::AndNot, _) => {
            let (a, b) = (m.register(a), register_or_memory(m, b, EAX));
            emit!(m.asm, VEX_Andn_r32_r32_rm32, m.result(value), a, b);
        }
        (Form::Choose(_), Some(constant)) if !m.dies(a) => {
            let (a, result) = (m.operand(a), m.separate_result(value));
            m.asm.mov(result, constant);
            combine(&mut m.asm, op, result, a);
        }
        (Form::TwoOperands(..) | Form::Choose(_), _) => {
            let (b, result) = (register_or_memory(m, b, EAX), m.result_from(value, a));
            combine(&mut m.asm, op, result, b);
        }
        (Form::HighProduct(code), _) => {
            m.load(EAX, a);
            emit!(m.asm, code, register_or_memory(m, b, ECX));
            let result = m.result(value);
            m.asm.mov(result, EDX);
        }
    }
}

/// Sets the processor's flags.
pub fn compare_scalars(m: &mut Machine, a: Value, b: Value) {
    match (register_or_memory(m, a, EAX), m.operand(b)) {
        (Arg::Reg(a), Arg::Imm(0)) => emit!(m.asm, Test_rm32_r32, a, a),
        (a, Arg::Imm(b)) => emit!(m.asm, Cmp_rm32_imm32, a, b),
        (a, Arg::Reg(b)) => emit!(m.asm, Cmp_rm32_r32, a, b),
        (a, b) => {
            let through = if let Arg::Reg(a) = a { a } else { EAX };
            m.asm.mov(through, a);
            emit!(m.asm, Cmp_r32_rm32, through, b);
        }
    }
}

pub fn compare(m: &mut Machine, value: Value, test: Test, a: Value, b: Value) {
    compare_scalars(m, a, b);
    let set = match test {
        Test::Equal => Sete_rm8,
        Test::Greater => Setg_rm8,
        Test::Above => Seta_rm8,
        _ => unreachable!("a scalar test is never negated"),
    };
    let result = m.result(value);
    m.asm.mov(EAX, 0);
    emit!(m.asm, set, AL);
    emit!(m.asm, Neg_rm32, EAX);
    m.asm.mov(result, EAX);
}

pub fn select(m: &mut Machine, value: Value, mask: Value, set: Value, clear: Value) {
    let (mask, set) = (m.register(mask), register_or_memory(m, set, EAX));
    emit!(m.asm, Test_rm32_r32, mask, mask);
    emit!(m.asm, Cmovne_r32_rm32, m.result_from(value, clear), set);
}

pub fn extract(m: &mut Machine, value: Value, vector: Value, lane: u8) {
    if let Some(from) = m.lock(vector).filter(|_| lane < 4) {
        let result = m.result(value);
        return if lane == 0 {
            emit!(m.asm, quad::TO_DWORD, result, xmm(from))
        } else {
            emit!(m.asm, quad::EXTRACT_DWORD, result, xmm(from), lane)
        };
    }
    let (from, result) = (m.in_memory(vector).lane(lane.into()), m.result(value));
    m.asm.mov(result, from);
}
