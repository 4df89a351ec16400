//! Atomic operations, a lane at a time. Those on local memory take no lock, since a group runs on one host thread.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, EAX, ECX, EDX, RAX, RCX};

use super::asm::{Assembler, Label, Mem, emit, r32, xmm};
use super::lanewise::Lanewise;
use super::machine::Machine;
use super::memory::{add_host, store_for_lanes};
use super::routines::Calls;
use crate::layout::{Action, DATA, EXPECTED, OFFSETS, data_of};
use crate::ssa::{Access, Address, AtomicOp, Class, FloatTest, IntOp, Value};

/// An instruction on dwords, and on qwords.
type Sizes = [Code; 2];

const COMPARE: Sizes = [Cmp_r32_rm32, Cmp_r64_rm64];
const COMPARE_EXCHANGE: Sizes = [Cmpxchg_rm32_r32, Cmpxchg_rm64_r64];

/// The one instruction that does an operation, if there is one.
fn single_instruction(op: AtomicOp, fetches: bool) -> Option<Sizes> {
    match (op, fetches) {
        (AtomicOp::Combine(IntOp::Add), true) => Some([Xadd_rm32_r32, Xadd_rm64_r64]),
        (AtomicOp::Combine(op @ (IntOp::Add | IntOp::And | IntOp::Or | IntOp::Xor)), false) => Some(combination(op)),
        (AtomicOp::Swap, _) => Some([Xchg_rm32_r32, Xchg_rm64_r64]),
        _ => None,
    }
}

/// What combines its second operand into its first. For a minimum or a maximum, it is a move that follows a compare.
fn combination(op: IntOp) -> Sizes {
    match op {
        IntOp::Add => [Add_rm32_r32, Add_rm64_r64],
        IntOp::Sub => [Sub_rm32_r32, Sub_rm64_r64],
        IntOp::And => [And_rm32_r32, And_rm64_r64],
        IntOp::Or => [Or_rm32_r32, Or_rm64_r64],
        IntOp::Xor => [Xor_rm32_r32, Xor_rm64_r64],
        IntOp::Min => [Cmova_r32_rm32, Cmova_r64_rm64],
        IntOp::Max => [Cmovb_r32_rm32, Cmovb_r64_rm64],
        IntOp::MinSigned => [Cmovg_r32_rm32, Cmovg_r64_rm64],
        IntOp::MaxSigned => [Cmovl_r32_rm32, Cmovl_r64_rm64],
        _ => unreachable!("{op:?} is not atomic"),
    }
}

/// What is done for each lane. Its operand is in `data`, and what it fetches replaces that.
#[derive(Clone, Copy)]
struct Update {
    op: AtomicOp,
    fetches: bool,
    locked: bool,
    data: Address,
    /// An index into [`Sizes`].
    size: usize,
    /// A register of that size to work in.
    work: Register,
    /// Whether `work` holds the operand of every lane.
    loaded: bool,
}

impl Update {
    /// `own` finds the lane's element in a vector of the context. `rcx` and `rdx` are kept.
    fn lane(self, asm: &mut Assembler, place: Mem, own: impl Fn(Address) -> Mem) {
        let Update { op, size, work, .. } = self;
        let (operands, old, retry) = ([place.into(), work.into()], [EAX, RAX][size], asm.label());
        let single = single_instruction(op, self.fetches);
        if single.is_none() {
            asm.mov(old, if op == AtomicOp::CompareExchange { own(EXPECTED) } else { place });
        }
        asm.bind(retry);
        if !self.loaded {
            asm.mov(work, own(self.data));
        }
        if single.is_some() || op == AtomicOp::CompareExchange {
            asm.atomic(single.unwrap_or(COMPARE_EXCHANGE)[size], &operands, self.locked);
        } else {
            // A minimum or a maximum mostly changes nothing, and then other processors keep their copies of the line.
            let unchanged = asm.label();
            if let AtomicOp::Combine(op) = op {
                emit!(asm, COMPARE[size], work, old);
                emit!(asm, combination(op)[size], work, old);
                emit!(asm, COMPARE[size], work, old);
                asm.branch(Je_rel32_64, unchanged);
            } else if let AtomicOp::Float(test) = op {
                test_floats(asm, test, own(if test == FloatTest::Equal { EXPECTED } else { DATA }), unchanged);
            }
            asm.atomic(COMPARE_EXCHANGE[size], &operands, self.locked);
            asm.branch(Jne_rel32_64, retry);
            asm.bind(unchanged);
        }
        if self.fetches {
            asm.mov(own(self.data), if single.is_some() { work } else { old });
        }
    }

    /// A loop over the bits of the mask has one branch to mispredict, where a test for each lane would have many.
    fn enabled_lanes(self, asm: &mut Assembler, lanewise: Lanewise, bits: Register) {
        let next = asm.label();
        store_for_lanes(asm, OFFSETS, lanewise.offsets);
        lanewise.mask.bits(asm, bits);
        emit!(asm, Test_rm32_r32, bits, bits);
        asm.branch(Je_rel32_64, lanewise.done);
        asm.bind(next);
        emit!(asm, Tzcnt_r32_rm32, EDX, bits);
        asm.mov(ECX, Mem::from(OFFSETS).dword(EDX));
        add_host(asm, RCX, lanewise.access.surface);
        self.lane(asm, Mem::at(RCX, 0), |vector| Mem::from(vector).indexed(EDX, 4 << self.size));
        emit!(asm, VEX_Blsr_r32_rm32, bits, bits);
        asm.branch(Jne_rel32_64, next);
    }
}

/// Goes to `unchanged` unless the old value in `eax` is to be replaced. See [`AtomicOp::Float`].
fn test_floats(asm: &mut Assembler, test: FloatTest, other: Mem, unchanged: Label) {
    let (old, replace) = (xmm(asm.scratch()), asm.label());
    emit!(asm, VEX_Vmovd_xmm_rm32, old, EAX);
    emit!(asm, VEX_Vucomiss_xmm_xmmm32, old, old);
    asm.branch(Jp_rel32_64, if test == FloatTest::Equal { unchanged } else { replace });
    emit!(asm, VEX_Vucomiss_xmm_xmmm32, old, other);
    asm.branch(Jp_rel32_64, unchanged);
    let stays = match test {
        FloatTest::Equal => Jne_rel32_64,
        FloatTest::Less => Jbe_rel32_64,
        _ => Jae_rel32_64,
    };
    asm.branch(stays, unchanged);
    asm.bind(replace);
}

pub fn atomic(m: &mut Machine, calls: &mut Calls, value: Value, access: Access, op: AtomicOp) {
    let is_qword = access.element == 8;
    let result = (m.schedule.uses[value] > 1).then(|| m.separate_result(value));
    let (fetches, lanewise) =
        (is_qword || result.is_some(), Lanewise::new(m, calls, value, access, Action::Update(op)));
    let work = m.temporary(if is_qword { Class::Pointer } else { Class::Scalar });
    let (other, keeps_operand) =
        (m.temporary(Class::Pointer), !fetches && op != AtomicOp::Swap && single_instruction(op, fetches).is_some());
    let constant = m.function.as_constant(m.function[value].args[2]).filter(|_| keeps_operand);
    let update = Update {
        op,
        fetches,
        locked: access.shared,
        data: data_of(access),
        size: is_qword.into(),
        work,
        loaded: constant.is_some(),
    };
    let asm = &mut m.asm;
    lanewise.check(asm);
    match constant {
        Some(constant) => asm.mov(work, constant as i32),
        None if !is_qword => store_for_lanes(asm, DATA, lanewise.data),
        None => {}
    }
    if lanewise.is_masked() {
        update.enabled_lanes(asm, lanewise, r32(other));
    } else {
        lanewise.each_place(asm, other, |asm, lane, place| {
            update.lane(asm, place, |vector| vector.plus(usize::from(access.element) * lane).into());
        });
    }
    asm.bind(lanewise.done);
    if let Some(result) = result {
        asm.mov(result, DATA);
    }
}
