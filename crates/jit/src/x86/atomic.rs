//! Atomic operations, a lane at a time. Those on local memory take no lock, since a group runs on one host thread.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, EAX, ECX, EDX, RCX};

use super::Emitter;
use super::asm::{Assembler, Mem, SCRATCH, emit, r32};
use super::lanewise::Lanewise;
use super::memory::host;
use super::scalar::combine;
use crate::layout::{EXPECTED, SLOW_DATA, SLOW_OFFSETS, Site};
use crate::ssa::{Access, Address, AtomicOp, Class, IntOp, Value};

/// What is done for each lane. Its operand is in [`SLOW_DATA`], and what it fetches replaces that.
#[derive(Clone, Copy)]
struct Update {
    op: AtomicOp,
    fetches: bool,
    locked: bool,
    /// A dword register to work in.
    work: Register,
    /// Whether `work` holds the operand of every lane.
    loaded: bool,
}

/// The one instruction that does an operation, if there is one.
fn single_instruction(op: AtomicOp, fetches: bool) -> Option<Code> {
    match (op, fetches) {
        (AtomicOp::Combine(IntOp::Add), true) => Some(Xadd_rm32_r32),
        (AtomicOp::Combine(IntOp::Add), false) => Some(Add_rm32_r32),
        (AtomicOp::Combine(IntOp::And), false) => Some(And_rm32_r32),
        (AtomicOp::Combine(IntOp::Or), false) => Some(Or_rm32_r32),
        (AtomicOp::Combine(IntOp::Xor), false) => Some(Xor_rm32_r32),
        (AtomicOp::Swap, _) => Some(Xchg_rm32_r32),
        _ => None,
    }
}

impl Update {
    /// `own` finds the lane's dword in a vector of the context. `rcx` and `rdx` are kept.
    fn lane(self, asm: &mut Assembler, place: Mem, own: impl Fn(Address) -> Mem) {
        let (operands, retry) = ([place.into(), self.work.into()], asm.label());
        let code = single_instruction(self.op, self.fetches);
        if code.is_none() {
            asm.mov(EAX, if self.op == AtomicOp::CompareExchange { own(EXPECTED) } else { place });
        }
        asm.bind(retry);
        if !self.loaded {
            asm.mov(self.work, own(SLOW_DATA));
        }
        if let (AtomicOp::Combine(op), None) = (self.op, code) {
            // A minimum or a maximum mostly changes nothing, and then other processors keep their copies of the line.
            let unchanged = asm.label();
            combine(asm, op, self.work, EAX.into());
            emit!(asm, Cmp_r32_rm32, self.work, EAX);
            asm.branch(Je_rel32_64, unchanged);
            asm.atomic(Cmpxchg_rm32_r32, &operands, self.locked);
            asm.branch(Jne_rel32_64, retry);
            asm.bind(unchanged);
        } else {
            asm.atomic(code.unwrap_or(Cmpxchg_rm32_r32), &operands, self.locked);
        }
        if self.fetches {
            asm.mov(own(SLOW_DATA), if code.is_some() { self.work } else { EAX });
        }
    }

    /// A loop over the bits of the mask has one branch to mispredict, where a test for each lane would have eight.
    fn enabled_lanes(self, asm: &mut Assembler, lanewise: Lanewise, bits: Register) {
        let next = asm.label();
        asm.mov(SLOW_OFFSETS, lanewise.offsets);
        asm.mov(SCRATCH, lanewise.mask);
        emit!(asm, VEX_Vmovmskps_r32_ymm, bits, SCRATCH);
        emit!(asm, Test_rm32_r32, bits, bits);
        asm.branch(Je_rel32_64, lanewise.done);
        asm.bind(next);
        let own = |vector: Address| Mem::from(vector).dword(EDX);
        emit!(asm, Tzcnt_r32_rm32, EDX, bits);
        asm.mov(ECX, own(SLOW_OFFSETS));
        emit!(asm, Add_r64_rm64, RCX, host(lanewise.access.surface));
        self.lane(asm, Mem::at(RCX, 0), own);
        emit!(asm, VEX_Blsr_r32_rm32, bits, bits);
        asm.branch(Jne_rel32_64, next);
    }
}

impl Emitter<'_> {
    pub(super) fn atomic(&mut self, value: Value, access: Access, op: AtomicOp) {
        let fetches = self.schedule.uses[value] > 1;
        let result = fetches.then(|| {
            self.function[value].operands().for_each(|operand| _ = self.lock(operand));
            self.separate_result(value)
        });
        let lanewise = self.lanewise(value, access, |stateless| Site::Atomic { access, stateless, op });
        let (work, other) = (self.temporary(Class::Scalar), self.temporary(Class::Pointer));
        let keeps_operand = !fetches && op != AtomicOp::Swap && single_instruction(op, fetches).is_some();
        let constant = self.function.as_constant(self.function[value].args[2]).filter(|_| keeps_operand);
        let (update, asm) =
            (Update { op, fetches, locked: access.shared, work, loaded: constant.is_some() }, &mut self.asm);
        lanewise.check(asm);
        match constant {
            Some(constant) => asm.mov(work, constant as i32),
            None => asm.mov(SLOW_DATA, lanewise.data),
        }
        if lanewise.masked {
            update.enabled_lanes(asm, lanewise, r32(other));
        } else {
            lanewise.each_place(asm, other, |asm, lane, place| {
                update.lane(asm, place, |vector| vector.plus(size_of::<u32>() * usize::from(lane)).into());
            });
        }
        asm.bind(lanewise.done);
        if let Some(result) = result {
            asm.mov(result, SLOW_DATA);
        }
    }
}
