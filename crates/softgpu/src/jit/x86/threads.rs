//! The code around a kernel: entry, exit, calls to Rust, and the turns that a group's threads take.
//!
//! The threads' frames form a ring. A thread runs until it ends, yields or meets a barrier. It then notes where to
//! resume and jumps to where the next thread left off, so a barrier is complete when the turn comes round again.
//! Only a kernel that also yields has to count arrivals.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{self, *};

use super::Emitter;
use super::asm::{Assembler, CONTEXT, FRAME, Label, Mem, emit};
use super::registers::VECTORS;
use crate::jit::layout::{Context, Frame, GROUP_X, Site};
use crate::jit::ssa::{Address, Block, FloatMode, Lanes};

macro_rules! fields {
    ($($name:ident = $area:ident($type:ty, $field:ident);)*) => {
        $(const $name: Address = Address::$area(offset_of!($type, $field));)*
    };
}

fields! {
    FIRST_FRAME = context(Context, first_frame);
    HELPER = context(Context, helper);
    CANCELLED = context(Context, cancelled);
    STACK = context(Context, stack);
    HOST_MODE = context(Context, host_mode);
    THREADS = context(Context, threads);
    RUNNING = context(Context, running);
    GROUPS_LEFT = context(Context, groups_left);
    ARRIVED = context(Context, arrived);
    BARRIERS = context(Context, barriers);
    NEXT = frame(Frame, next);
    RESUME = frame(Frame, resume);
    AWAITED = frame(Frame, awaited);
}

const CALLEE_SAVED: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];
const CALLER_SAVED: [Register; 6] = [RSI, RDI, R8, R9, R10, R11];

/// MXCSR with every exception masked.
fn mxcsr(mode: FloatMode) -> u32 {
    const MASK_EXCEPTIONS: u32 = 0x1f80;
    const FLUSH_INPUTS_AND_RESULTS: u32 = 0x8040;
    MASK_EXCEPTIONS | (mode.rounding as u32) << 13 | if mode.flush { FLUSH_INPUTS_AND_RESULTS } else { 0 }
}

pub(super) fn load_mode(asm: &mut Assembler, mode: FloatMode) {
    emit!(asm, VEX_Vldmxcsr_m32, asm.spread(mxcsr(mode)));
}

/// A call to Rust, which keeps every register but the scratch ones.
#[derive(Clone, Copy)]
pub(super) struct Call {
    site: i32,
    thunk: Label,
}

impl Call {
    pub fn emit(self, asm: &mut Assembler) {
        asm.mov(EAX, self.site);
        asm.branch(Call_rel32_64, self.thunk);
    }
}

/// The pieces of code that a kernel has one of.
#[derive(Clone, Copy)]
pub(super) struct Routines {
    leave: Label,
    thunk: Label,
    next_group: Label,
    /// Where a thread that has ended resumes.
    pass: Label,
}

fn pass_turn(asm: &mut Assembler) {
    asm.mov(FRAME, NEXT);
    emit!(asm, Jmp_rm64, RESUME);
}

fn resume_at(asm: &mut Assembler, label: Label) {
    asm.address_of(RAX, label);
    asm.mov(RESUME, RAX);
}

fn for_each_frame(asm: &mut Assembler, resume: Label) {
    asm.address_of(RAX, resume);
    asm.mov(FRAME, FIRST_FRAME);
    let again = asm.label();
    asm.bind(again);
    asm.mov(RESUME, RAX);
    asm.mov(FRAME, NEXT);
    emit!(asm, Cmp_r64_rm64, FRAME, FIRST_FRAME);
    asm.branch(Jne_rel32_64, again);
}

fn start_group(asm: &mut Assembler) {
    asm.mov_through(EAX, RUNNING, THREADS);
    asm.mov(FRAME, FIRST_FRAME);
    emit!(asm, Jmp_rm64, RESUME);
}

fn thunk(asm: &mut Assembler, leave: Label, changes_mode: bool) {
    const VECTOR_BYTES: usize = size_of::<Lanes>();
    // With the return address and the pushes, this keeps the stack aligned to 16 bytes.
    const BYTES: i32 = (VECTORS * VECTOR_BYTES + 8) as i32;
    let saved = |index: usize| (Mem::at(RSP, (index * VECTOR_BYTES) as i32), YMM0 + index as u32);
    let mode = saved(VECTORS).0;
    CALLER_SAVED.into_iter().for_each(|register| emit!(asm, Push_r64, register));
    emit!(asm, Sub_rm64_imm32, RSP, BYTES);
    (0..VECTORS).map(saved).for_each(|(slot, register)| asm.mov(slot, register));
    if changes_mode {
        emit!(asm, VEX_Vstmxcsr_m32, mode);
        load_mode(asm, FloatMode::default());
    }
    emit!(asm, VEX_Vzeroupper);
    asm.mov(RDI, CONTEXT);
    asm.mov(ESI, EAX);
    emit!(asm, Call_rm64, HELPER);
    emit!(asm, Test_rm8_r8, AL, AL);
    asm.branch(Je_rel32_64, leave);
    if changes_mode {
        emit!(asm, VEX_Vldmxcsr_m32, mode);
    }
    (0..VECTORS).map(saved).for_each(|(slot, register)| asm.mov(register, slot));
    emit!(asm, Add_rm64_imm32, RSP, BYTES);
    CALLER_SAVED.into_iter().rev().for_each(|register| emit!(asm, Pop_r64, register));
    emit!(asm, Retnq);
}

impl Routines {
    /// Writes the entry point, `extern "C" fn(*mut Context, fresh: bool)`. The setup block must follow it.
    pub fn enter(asm: &mut Assembler, start: Label, traits: super::Traits) -> Routines {
        let leave = asm.stub(|asm| {
            asm.mov(RSP, STACK);
            emit!(asm, VEX_Vldmxcsr_m32, HOST_MODE);
            emit!(asm, VEX_Vzeroupper);
            emit!(asm, Pop_r64, RAX);
            CALLEE_SAVED.into_iter().rev().for_each(|register| emit!(asm, Pop_r64, register));
            emit!(asm, Retnq);
        });
        let next_group = asm.stub(move |asm| {
            if traits.takes_turns {
                for_each_frame(asm, start);
            }
            emit!(asm, Inc_rm32, GROUP_X);
            emit!(asm, Dec_rm32, GROUPS_LEFT);
            asm.branch(Je_rel32_64, leave);
            start_group(asm);
        });
        let thunk = asm.stub(move |asm| thunk(asm, leave, traits.changes_mode));

        // The last push aligns the stack, and is the spare word that disabled lanes write to.
        CALLEE_SAVED.into_iter().chain([RAX]).for_each(|register| emit!(asm, Push_r64, register));
        asm.mov(CONTEXT, RDI);
        asm.mov(STACK, RSP);
        emit!(asm, VEX_Vstmxcsr_m32, HOST_MODE);
        load_mode(asm, traits.mode);
        let (setup, ready) = (asm.label(), asm.label());
        emit!(asm, Test_rm8_r8, SIL, SIL);
        asm.branch(Je_rel32_64, ready);
        for_each_frame(asm, setup);
        asm.bind(ready);
        start_group(asm);
        asm.bind(setup);
        Routines { leave, thunk, next_group, pass: asm.stub(pass_turn) }
    }
}

impl Emitter<'_> {
    pub(super) fn call(&mut self, site: Site) -> Call {
        self.layout.sites.push(site);
        Call { site: self.layout.sites.len() as i32 - 1, thunk: self.routines.thunk }
    }

    pub(super) fn end_setup(&mut self) {
        self.release();
        self.spill_all();
        resume_at(&mut self.asm, self.labels[Block::START]);
    }

    pub(super) fn end_thread(&mut self) {
        if self.traits.takes_turns {
            resume_at(&mut self.asm, self.routines.pass);
        }
        emit!(self.asm, Dec_rm32, RUNNING);
        self.asm.branch(Je_rel32_64, self.routines.next_group);
        pass_turn(&mut self.asm);
    }

    pub(super) fn poll(&mut self) {
        self.asm.mov(RAX, CANCELLED);
        emit!(self.asm, Cmp_rm32_imm8, Mem::at(RAX, 0), 0);
        self.asm.branch(Jne_rel32_64, self.routines.leave);
    }

    pub(super) fn give_turn(&mut self) {
        self.set_mode(self.traits.mode);
        self.spill_all();
        let back = self.asm.label();
        resume_at(&mut self.asm, back);
        pass_turn(&mut self.asm);
        self.asm.bind(back);
    }

    pub(super) fn barrier(&mut self) {
        if !self.traits.yields {
            return self.give_turn();
        }
        emit!(self.asm, Inc_rm32, ARRIVED);
        self.asm.mov_through(EAX, AWAITED, BARRIERS);
        self.give_turn();
        let (done, asm) = (self.asm.label(), &mut self.asm);
        asm.mov(EAX, BARRIERS);
        emit!(asm, Cmp_r32_rm32, EAX, AWAITED);
        asm.branch(Jne_rel32_64, done);
        asm.mov(EAX, ARRIVED);
        emit!(asm, Cmp_r32_rm32, EAX, RUNNING);
        asm.branch(Jb_rel32_64, self.routines.pass);
        asm.mov(ARRIVED, 0);
        emit!(asm, Inc_rm32, BARRIERS);
        asm.bind(done);
    }
}
