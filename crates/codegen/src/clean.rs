//! Removes what selection left behind: unused instructions, and moves and tests that their source's writer can do itself.

use cranelift_entity::SecondaryMap;
use cruller_hw::isa::{CondMod, GRF_BYTES, Op};

use crate::mir::{Function, Inst, Opcode, Var, VarKind};

/// How far ahead of its message a part may be written into the payload, all of which is live from then on.
const PAYLOAD_REACH: usize = 48;

pub fn clean(func: &mut Function) {
    let mut reads = SecondaryMap::<Var, u32>::with_capacity(func.vars.len());
    func.code.iter().flat_map(Inst::reads).for_each(|var| reads[var] += 1);
    remove_unused(func, &mut reads);
    forward_destinations(func, &reads);
    fold_tests_for_zero(&mut func.code);
}

/// Where a dword is compared with zero as soon as it is computed, has that instruction set the flag. A sum does not
/// qualify, since its flag might see the bit that overflows.
fn fold_tests_for_zero(code: &mut Vec<Inst>) {
    code.dedup_by(|test, writer| {
        let is_test = test.op == Opcode::Alu(Op::Cmp)
            && matches!(test.cond, Some(CondMod::Eq | CondMod::Ne))
            && test.src[1].as_imm() == Some(0)
            && test.dst.is_null();
        let can_test = matches!(writer.op, Opcode::Alu(Op::And | Op::Or | Op::Xor | Op::Shr))
            && !writer.uses_flag()
            && !writer.saturate;
        let (result, tested) = (writer.dst, test.src[0]);
        let is_same = result.ty.is_int()
            && result.ty.bytes() == 4
            && tested.ty.is_int()
            && !tested.is_modified()
            && result.raw() == tested.raw();
        let folds = is_test && can_test && is_same && test.predicate.is_none() && test.exec == writer.exec;
        if folds {
            (writer.cond, writer.flag) = (test.cond, test.flag);
        }
        folds
    });
}

fn remove_unused(func: &mut Function, reads: &mut SecondaryMap<Var, u32>) {
    let mut used = vec![true; func.code.len()];
    for (inst, used) in func.code.iter().zip(&mut used).rev() {
        let has_effect = matches!(inst.op, Opcode::Send(..)) || inst.writes_flag();
        if !has_effect && inst.dst.var().is_some_and(|var| reads[var] == 0) {
            *used = false;
            inst.reads().for_each(|var| reads[var] -= 1);
        }
    }
    let mut used = used.into_iter();
    func.code.retain(|_| used.next() == Some(true));
}

#[derive(Clone, Copy, Default)]
struct Writes {
    first: usize,
    count: u32,
}

/// Where a variable's only reader saturates it or copies it into a payload, has it computed that way at once.
fn forward_destinations(func: &mut Function, reads: &SecondaryMap<Var, u32>) {
    let mut writes = SecondaryMap::<Var, Writes>::with_capacity(func.vars.len());
    let mut homes = SecondaryMap::<Var, Option<(Var, u32)>>::with_capacity(func.vars.len());
    let mut block_start = 0;
    for index in 0..func.code.len() {
        let inst = func.code[index];
        if inst.as_marker().is_some() {
            block_start = index;
        }
        let Some(dst) = inst.dst.var() else { continue };
        let Writes { first, count } = writes[dst];
        writes[dst] = Writes { first: if count == 0 { index } else { first }, count: count + 1 };

        let Some(src) = inst.src[0].var().filter(|&src| reads[src] == 1 && inst.src[0].offset == 0) else { continue };
        let Writes { first, count } = writes[src];
        let is_copy = Inst { saturate: false, ..inst }.is_copy();
        if !is_copy || count == 0 || first < block_start {
            continue;
        }
        let writer = &mut func.code[first];
        if inst.saturate && count == 1 && writer.dst == inst.src[0] && writer.exec == inst.exec && can_saturate(writer)
        {
            (writer.saturate, writer.dst) = (true, inst.dst);
            func.code[index] = Inst::mov(inst.exec, inst.dst, inst.dst);
            writes[dst] = Writes { first, count: 1 };
        } else if func.vars[dst].kind == VarKind::Payload && index - first <= PAYLOAD_REACH && fills(func, src, &inst) {
            homes[src] = Some((dst, inst.dst.offset));
        }
    }
    func.rename(|var| homes[var].unwrap_or((var, 0)));
}

fn can_saturate(inst: &Inst) -> bool {
    let is_arithmetic = matches!(inst.op, Opcode::Math(_) | Opcode::Alu(Op::Add | Op::Mul | Op::Mad | Op::Lrp));
    is_arithmetic && inst.dst.ty.is_float()
}

/// Whether a variable can lie where this move puts it, without covering another part of the payload.
fn fills(func: &Function, src: Var, mov: &Inst) -> bool {
    let data = func.vars[src];
    let fits = match data.kind {
        // A lone lane has a register to itself.
        VarKind::Scalar => data.bytes <= GRF_BYTES,
        _ => data.bytes == mov.written_bytes(),
    };
    fits && !mov.dst.spans_halves && mov.dst.offset.is_multiple_of(data.bytes.min(GRF_BYTES))
}
