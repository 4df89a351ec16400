//! The code around a kernel: entry, exit, calls to Rust, and the turns that a group's threads take.
//!
//! The threads' frames form a ring. A thread runs until it ends, yields or meets a barrier. It then notes where to
//! resume and jumps to where the next thread left off, so a barrier is complete when the turn comes round again.
//! Only a kernel that also yields has to count arrivals.

use std::mem::offset_of;

use cranelift_entity::SecondaryMap;
use iced_x86::Code::*;
use iced_x86::Register::{self, *};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Emitter;
use super::asm::{Assembler, CONTEXT, FRAME, Label, Mem, emit};
use super::registers::{Held, VECTORS, name};
use crate::layout::{Context, Frame, GROUP_X, Site};
use crate::ssa::{Address, Block, FloatMode, Function, Lanes, Op, Schedule, Value};

macro_rules! fields {
    ($($name:ident = $area:ident($type:ty, $field:ident);)*) => {
        $(const $name: Address = Address::$area(offset_of!($type, $field));)*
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
const TURN: i32 = 64;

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

/// Places where a thread may have resumed, the likeliest first.
type Resumptions = SmallVec<[Label; 3]>;

/// The next thread is mostly where this one was when its turn began. Testing for that beats an indirect jump.
#[derive(Default)]
pub(super) struct Turns {
    /// For each barrier: where the thread resumes after it, and where it may have resumed before.
    stops: FxHashMap<Value, (Label, Resumptions)>,
    at_exit: SecondaryMap<Block, Resumptions>,
}

impl Turns {
    pub fn new(function: &Function, schedule: &Schedule, asm: &mut Assembler, start: Label) -> Turns {
        let mut turns = Turns::default();
        turns.at_exit[Block::SETUP].push(start);
        // The second round sees the back edges.
        for (block, data) in [(); 2].into_iter().flat_map(|()| function.blocks.iter().skip(1)) {
            let mut reaching = Resumptions::new();
            for &label in data.predecessors.iter().rev().flat_map(|&from| &turns.at_exit[from]) {
                if reaching.len() < reaching.inline_size() && !reaching.contains(&label) {
                    reaching.push(label);
                }
            }
            for &value in schedule.blocks[block].values.iter().filter(|&&value| function[value].op == Op::Barrier) {
                let stop = turns.stops.entry(value).or_insert_with(|| (asm.label(), Resumptions::new()));
                stop.1 = std::mem::replace(&mut reaching, [stop.0].into_iter().collect());
            }
            turns.at_exit[block] = reaching;
        }
        turns
    }
}

fn pass_turn(asm: &mut Assembler, likely: impl IntoIterator<Item = Label>) {
    asm.mov(FRAME, NEXT);
    for label in likely {
        asm.with_offset(Cmp_rm32_imm32, RESUME, label);
        asm.branch(Je_rel32_64, label);
    }
    asm.jump_to_offset(RESUME);
}

fn resume_at(asm: &mut Assembler, label: Label) {
    asm.with_offset(Mov_rm32_imm32, RESUME, label);
}

/// Goes to `again` with the next frame, unless that is the first.
fn next_frame(asm: &mut Assembler, again: Label) {
    asm.mov(FRAME, NEXT);
    emit!(asm, Cmp_r64_rm64, FRAME, FIRST_FRAME);
    asm.branch(Jne_rel32_64, again);
}

fn start_group(asm: &mut Assembler, start: Label, traits: super::Traits) {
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
    /// Writes the entry point, `extern "C" fn(*mut Context, fresh: bool)`.
    pub fn enter(asm: &mut Assembler, setup: Label, start: Label, traits: super::Traits) -> Routines {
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

impl Emitter<'_> {
    pub(super) fn call(&mut self, site: Site) -> Call {
        self.layout.sites.push(site);
        Call { site: self.layout.sites.len() as i32 - 1, thunk: self.routines.thunk }
    }

    pub(super) fn end_setup(&mut self) {
        self.release();
        self.spill_all();
        next_frame(&mut self.asm, self.labels[Block::SETUP]);
        start_group(&mut self.asm, self.labels[Block::START], self.traits);
    }

    pub(super) fn end_thread(&mut self, block: Block) {
        if self.traits.takes_turns {
            resume_at(&mut self.asm, self.routines.pass);
            emit!(self.asm, Dec_rm32, RUNNING);
            self.asm.branch(Je_rel32_64, self.routines.next_group);
            pass_turn(&mut self.asm, self.turns.at_exit[block].clone());
        } else {
            next_frame(&mut self.asm, self.labels[Block::START]);
            self.asm.jump(self.routines.next_group);
        }
    }

    pub(super) fn poll(&mut self, pointer: Value) {
        emit!(self.asm, Cmp_rm32_imm8, Mem::at(self.register(pointer), 0), 0);
        self.asm.branch(Jne_rel32_64, self.routines.leave);
    }

    /// The registers go to their homes and come back, so that the loop is otherwise as if it never yielded.
    pub(super) fn yield_at_times(&mut self, cancelled: Value) {
        self.poll(cancelled);
        self.set_mode(self.traits.mode);
        let occupied = self.registers.occupied();
        let away =
            |(index, held): (_, Held)| (name(index, self.function[held.value].class), self.home(held.value), held);
        let held: Vec<_> = occupied.map(away).collect();
        let done = self.asm.label();
        let turn = self.asm.stub(move |asm| {
            let back = asm.label();
            asm.mov(PATIENCE, TURN);
            held.iter().filter(|(.., held)| held.dirty).for_each(|&(register, home, _)| asm.mov(home, register));
            resume_at(asm, back);
            pass_turn(asm, []);
            asm.bind(back);
            held.iter().for_each(|&(register, home, _)| asm.mov(register, home));
            asm.jump(done);
        });
        emit!(self.asm, Dec_rm32, PATIENCE);
        self.asm.branch(Je_rel32_64, turn);
        self.asm.bind(done);
    }

    fn give_turn(&mut self, stop: Value) {
        self.set_mode(self.traits.mode);
        self.spill_all();
        let (back, before) = self.turns.stops[&stop].clone();
        resume_at(&mut self.asm, back);
        pass_turn(&mut self.asm, before.into_iter().filter(|&label| label != back).chain([back]));
        self.asm.bind(back);
    }

    pub(super) fn barrier(&mut self, stop: Value) {
        if !self.traits.yields {
            return self.give_turn(stop);
        }
        emit!(self.asm, Inc_rm32, ARRIVED);
        self.asm.mov_through(EAX, AWAITED, BARRIERS);
        self.give_turn(stop);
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
