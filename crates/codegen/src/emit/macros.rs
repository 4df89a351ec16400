//! Correctly rounded division and square root of doubles.
//!
//! `invm` or `rsqrtm` makes a first guess, and `madm` steps refine it. Each value between the steps has extra bits of
//! exponent in a special accumulator. Source of the steps: IGC's `TranslateMath.cpp`, and Beignet's `gen8_context.cpp`.

use cruller_hw::isa::SpecialAcc::{self, *};
use cruller_hw::isa::{self, Detail, GRF_BYTES, GenType, MathFn, Op, RegSrc, Region, Src};

use super::emitter::Emitter;
use super::operands::{controls, destination, register_source};
use crate::mir::{Condition, Exec, Inst, Opcode, Operand};

/// The doubles in one register, which is all that the steps work on.
pub const MACRO_LANES: u32 = GRF_BYTES / 8;

#[derive(Clone, Copy)]
enum Register {
    Source(usize),
    /// The first guess goes here, so that it is the result in the lanes that take the early-out.
    Result,
    /// The constants come first.
    Temp(u32),
}

#[derive(Clone, Copy)]
struct Term {
    register: Register,
    acc: SpecialAcc,
    negate: bool,
}

const fn term(register: Register) -> Term {
    Term { register, acc: NoAcc, negate: false }
}

impl Term {
    const fn with(self, acc: SpecialAcc) -> Term {
        Term { acc, ..self }
    }

    const fn negated(self) -> Term {
        Term { negate: true, ..self }
    }
}

struct Sequence {
    first: MathFn,
    constants: &'static [f64],
    temps: u32,
    /// Each is `[d, a, b, c]` for `d = a + b * c`.
    steps: [[Term; 4]; 10],
}

const A: Term = term(Register::Source(0));
const Y: Term = term(Register::Result);
const ZERO: Term = term(Register::Temp(0));
const ONE: Term = term(Register::Temp(1));

const DIVIDE: Sequence = {
    const MINUS_B: Term = term(Register::Source(1)).negated();
    let [q, e, r, z, f] = temps(2);
    Sequence {
        first: MathFn::Invm,
        constants: &[0.0, 1.0],
        temps: 7,
        steps: [
            [q.with(Acc3), ZERO, A, Y.with(Acc2)],
            [e.with(Acc4), ONE, MINUS_B, Y.with(Acc2)],
            [r.with(Acc5), A, MINUS_B, q.with(Acc3)],
            [z.with(Acc6), Y.with(Acc2), e.with(Acc4), Y.with(Acc2)],
            [f.with(Acc7), ONE, MINUS_B, z.with(Acc6)],
            [Y.with(Acc8), Y.with(Acc2), e.with(Acc4), z.with(Acc6)],
            [q.with(Acc9), q.with(Acc3), r.with(Acc5), z.with(Acc6)],
            [z.with(Acc2), z.with(Acc6), Y.with(Acc8), f.with(Acc7)],
            [r.with(Acc3), A, MINUS_B, q.with(Acc9)],
            [Y, q.with(Acc9), r.with(Acc3), z.with(Acc2)],
        ],
    }
};

const SQUARE_ROOT: Sequence = {
    let [half, three_halves, h, s, d, e] = temps(2);
    Sequence {
        first: MathFn::Rsqrtm,
        constants: &[0.0, 1.0, 0.5, 1.5],
        temps: 8,
        steps: [
            [h.with(Acc3), ZERO, half, Y.with(Acc2)],
            [s.with(Acc4), ZERO, A, Y.with(Acc2)],
            [d.with(Acc5), half, s.with(Acc4).negated(), h.with(Acc3)],
            [e.with(Acc7), ONE, three_halves, d.with(Acc5)],
            [Y.with(Acc8), ZERO, d.with(Acc5), s.with(Acc4)],
            [d.with(Acc9), ZERO, d.with(Acc5), h.with(Acc3)],
            [Y.with(Acc8), s.with(Acc4), e.with(Acc7), Y.with(Acc8)],
            [e.with(Acc7), h.with(Acc3), e.with(Acc7), d.with(Acc9)],
            [h.with(Acc3), A, Y.with(Acc8).negated(), Y.with(Acc8)],
            [Y, Y.with(Acc8), h.with(Acc3), e.with(Acc7)],
        ],
    }
};

const fn temps<const N: usize>(first: u32) -> [Term; N] {
    let (mut terms, mut index) = ([ZERO; N], 0);
    while index < N {
        terms[index] = term(Register::Temp(first + index as u32));
        index += 1;
    }
    terms
}

fn sequence(op: Opcode) -> &'static Sequence {
    if op == Opcode::Divide { &DIVIDE } else { &SQUARE_ROOT }
}

/// The size of the `temp` of a division or a square root.
pub fn macro_registers(op: Opcode) -> u32 {
    sequence(op).temps
}

fn operand(inst: &Inst, register: Register) -> Operand {
    match register {
        Register::Source(index) => inst.src[index],
        Register::Result => inst.dst,
        Register::Temp(index) => Operand { ty: GenType::DF, ..inst.temp.plus(index * GRF_BYTES) },
    }
}

fn step(inst: &Inst, op: Op, dst: Term, sources: &[Term]) -> isa::Inst {
    let dst = destination(operand(inst, dst.register)).with_acc(dst.acc);
    let mut step = isa::Inst { dst, align16: true, ..controls(op, inst) };
    for (src, &Term { register, acc, negate }) in step.src.iter_mut().zip(sources) {
        let plain = register_source(operand(inst, register), MACRO_LANES);
        *src = Src::Reg(RegSrc { acc, negate, region: Region::VEC4, ..plain });
    }
    step
}

pub fn macro_sequence(out: &mut Emitter, inst: &Inst) {
    let sequence = sequence(inst.op);
    for (index, constant) in (0..).zip(sequence.constants) {
        let (dst, constant) = (operand(inst, Register::Temp(index)), Operand::imm(GenType::DF, constant.to_bits()));
        out.arithmetic(&Inst::mov(Exec::unmasked(MACRO_LANES), dst, constant));
    }
    let early_out = Condition { flag: inst.flag, inverted: false };
    for group in inst.split(MACRO_LANES) {
        let sources = [0, 1].map(|index| term(Register::Source(index)));
        let guess = step(&group, Op::Math, Y.with(Acc2), &sources[..sequence.first.srcs()]);
        out.push(isa::Inst { detail: Detail::Math(sequence.first), ..guess });
        let (done, after) = (out.label(), out.label());
        if inst.exec.no_mask {
            out.branch(Op::Jmpi, &Inst { exec: Exec::SCALAR, ..group.when(early_out) }, done, None);
        } else {
            out.branch(Op::If, &group.when(!early_out), done, Some(done));
        }
        let unflagged = Inst { flag: isa::Flag::default(), ..group };
        for [dst, sources @ ..] in &sequence.steps {
            out.push(step(&unflagged, Op::Madm, *dst, sources));
        }
        out.bind(done);
        if !inst.exec.no_mask {
            out.branch(Op::Endif, &unflagged, after, None);
        }
        out.bind(after);
    }
}
