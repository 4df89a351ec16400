//! The code that a kernel has one of: entry, exit, calls to Rust, and the step from one thread or group to the next.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{self, *};
use rustc_hash::FxHashMap;

use super::asm::{Assembler, CONTEXT, FRAME, Label, Mem, emit};
use super::registers::{bank, name};
use crate::layout::{Context, Frame, GROUP_X, Layout, Site};
use crate::passes::Schedule;
use crate::ssa::{Address, Class, FloatMode, Function, Op, Rounding};

macro_rules! fields {
    ($($name:ident = $area:ident($type:ty, $field:ident);)*) => {
        $(pub const $name: Address = Address::$area(offset_of!($type, $field));)*
    };
}

fields! {
    FIRST_FRAME = context(Context, first_frame);
    HELPER = context(Context, helper);
    STACK = context(Context, stack);
    HOST_MODE = context(Context, host_mode);
    THREADS = context(Context, threads);
    RUNNING = context(Context, running);
    GROUPS_LEFT = context(Context, groups_left);
    ARRIVED = context(Context, arrived);
    BARRIERS = context(Context, barriers);
    PATIENCE = context(Context, patience);
    NEXT = frame(Frame, next);
    RESUME = frame(Frame, resume);
    AWAITED = frame(Frame, awaited);
}

/// A loop that may be waiting goes round this often before it yields. Most that look so end sooner.
pub const TURN: i32 = 64;

const CALLEE_SAVED: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];
const CALLER_SAVED: [Register; 6] = [RSI, RDI, R8, R9, R10, R11];

/// As in MXCSR, and in the immediate of `vroundps`.
pub fn rounding_code(rounding: Rounding) -> u8 {
    match rounding {
        Rounding::Nearest => 0,
        Rounding::Down => 1,
        Rounding::Up => 2,
        Rounding::Zero => 3,
    }
}

/// MXCSR with every exception masked.
fn mxcsr(mode: FloatMode) -> u32 {
    const MASK_EXCEPTIONS: u32 = 0x1f80;
    const FLUSH_INPUTS_AND_RESULTS: u32 = 0x8040;
    MASK_EXCEPTIONS
        | u32::from(rounding_code(mode.rounding)) << 13
        | if mode.flush { FLUSH_INPUTS_AND_RESULTS } else { 0 }
}

pub fn load_mode(asm: &mut Assembler, mode: FloatMode) {
    emit!(asm, VEX_Vldmxcsr_m32, asm.dword(mxcsr(mode)));
}

/// A call to Rust, which keeps every register but the scratch ones.
#[derive(Clone, Copy)]
pub struct Call {
    site: i32,
    thunk: Label,
}

impl Call {
    pub fn emit(self, asm: &mut Assembler) {
        asm.mov(EAX, self.site);
        asm.branch(Call_rel32_64, self.thunk);
    }
}

/// Lists what generated code leaves to Rust.
pub struct Calls<'a> {
    pub layout: &'a mut Layout,
    pub thunk: Label,
}

impl Calls<'_> {
    pub fn to(&mut self, site: Site) -> Call {
        self.layout.sites.push(site);
        Call { site: self.layout.sites.len() as i32 - 1, thunk: self.thunk }
    }
}

/// The pieces of code that a kernel has one of.
#[derive(Clone, Copy)]
pub struct Routines {
    pub leave: Label,
    pub thunk: Label,
    pub next_group: Label,
    /// Where a thread that has ended resumes.
    pub pass: Label,
}

/// What the kernel as a whole does.
#[derive(Clone, Copy)]
pub struct Traits {
    /// The mode that MXCSR is in between blocks: the one most used.
    pub mode: FloatMode,
    changes_mode: bool,
    /// Whether a thread can stop before its end.
    pub takes_turns: bool,
    pub yields: bool,
}

impl Traits {
    pub fn of(function: &Function, schedule: &Schedule) -> Traits {
        let ops = || schedule.values.values().flatten().map(|&value| function[value].op);
        let mut modes: FxHashMap<FloatMode, usize> = FxHashMap::default();
        ops().filter_map(Op::float_mode).for_each(|mode| *modes.entry(mode).or_default() += 1);
        Traits {
            mode: modes.iter().max_by_key(|(_, count)| **count).map(|(mode, _)| *mode).unwrap_or_default(),
            changes_mode: modes.keys().any(|&mode| mode != FloatMode::default()),
            takes_turns: ops().any(|op| matches!(op, Op::Barrier | Op::Yield)),
            yields: ops().any(|op| op == Op::Yield),
        }
    }
}

pub fn pass_turn(asm: &mut Assembler, likely: impl IntoIterator<Item = Label>) {
    asm.mov(FRAME, NEXT);
    for label in likely {
        asm.with_offset(Cmp_rm32_imm32, RESUME, label);
        asm.branch(Je_rel32_64, label);
    }
    asm.jump_to_offset(RESUME);
}

pub fn resume_at(asm: &mut Assembler, label: Label) {
    asm.with_offset(Mov_rm32_imm32, RESUME, label);
}

/// Goes to `again` with the next frame, unless that is the first.
pub fn next_frame(asm: &mut Assembler, again: Label) {
    asm.mov(FRAME, NEXT);
    emit!(asm, Cmp_r64_rm64, FRAME, FIRST_FRAME);
    asm.branch(Jne_rel32_64, again);
}

pub fn start_group(asm: &mut Assembler, start: Label, traits: Traits) {
    if traits.takes_turns {
        let again = asm.label();
        asm.mov_through(EAX, RUNNING, THREADS);
        asm.mov(FRAME, FIRST_FRAME);
        asm.bind(again);
        resume_at(asm, start);
        next_frame(asm, again);
    }
    asm.jump(start);
}

fn thunk(asm: &mut Assembler, leave: Label, changes_mode: bool) {
    let (target, mut saved, mut bytes) = (asm.backend.target(), Vec::new(), 0);
    for (class, size) in [(Class::Vector, 4 * target.lanes as i32), (Class::Mask, 8)] {
        for index in bank(&target, class).filter(|_| class == Class::Vector || target.masks) {
            saved.push((Mem::at(RSP, bytes), name(asm, index, class)));
            bytes += size;
        }
    }
    // With the return address and the pushes, the mode's eight bytes keep the stack aligned to 16.
    let (mode, bytes) = (Mem::at(RSP, bytes), bytes + 8);
    CALLER_SAVED.into_iter().for_each(|register| emit!(asm, Push_r64, register));
    emit!(asm, Sub_rm64_imm32, RSP, bytes);
    saved.iter().for_each(|&(slot, register)| asm.mov(slot, register));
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
    saved.iter().for_each(|&(slot, register)| asm.mov(register, slot));
    emit!(asm, Add_rm64_imm32, RSP, bytes);
    CALLER_SAVED.into_iter().rev().for_each(|register| emit!(asm, Pop_r64, register));
    emit!(asm, Retnq);
}

impl Routines {
    /// Writes the entry point, `extern "C" fn(*mut Context, fresh: bool)`.
    pub fn enter(asm: &mut Assembler, setup: Label, start: Label, traits: Traits) -> Routines {
        let leave = asm.stub(|asm| {
            asm.mov(RSP, STACK);
            emit!(asm, VEX_Vldmxcsr_m32, HOST_MODE);
            emit!(asm, VEX_Vzeroupper);
            emit!(asm, Pop_r64, RAX);
            CALLEE_SAVED.into_iter().rev().for_each(|register| emit!(asm, Pop_r64, register));
            emit!(asm, Retnq);
        });
        let next_group = asm.stub(move |asm| {
            emit!(asm, Inc_rm32, GROUP_X);
            emit!(asm, Dec_rm32, GROUPS_LEFT);
            asm.branch(Je_rel32_64, leave);
            start_group(asm, start, traits);
        });
        let thunk = asm.stub(move |asm| thunk(asm, leave, traits.changes_mode));

        // The last push aligns the stack.
        CALLEE_SAVED.into_iter().chain([RAX]).for_each(|register| emit!(asm, Push_r64, register));
        asm.mov(CONTEXT, RDI);
        asm.mov(STACK, RSP);
        asm.mov(PATIENCE, TURN);
        emit!(asm, VEX_Vstmxcsr_m32, HOST_MODE);
        load_mode(asm, traits.mode);
        asm.mov(FRAME, FIRST_FRAME);
        emit!(asm, Test_rm8_r8, SIL, SIL);
        asm.branch(Jne_rel32_64, setup);
        start_group(asm, start, traits);
        Routines { leave, thunk, next_group, pass: asm.stub(|asm| pass_turn(asm, [])) }
    }
}
