//! From scheduled SSA to x86-64 with AVX2, in one pass over the blocks.

mod asm;
mod atomic;
mod edges;
mod lanewise;
mod lifetimes;
mod memory;
mod registers;
mod scalar;
mod threads;
mod vector;

use std::ops::RangeInclusive;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use iced_x86::{Code, IcedError};
use rustc_hash::FxHashMap;

pub(super) use asm::Image;
use asm::{Assembler, Label, Mem, emit};
use lifetimes::{Lifetimes, Position};
use registers::{Registers, Slots};
use threads::{Routines, Turns};

use super::layout::{Layout, Site};
use super::ssa::{Block, Class, FloatMode, Function, Node, Op, Schedule, Value};

/// Whether this processor has the instructions that the emitter uses.
pub(super) fn is_supported() -> bool {
    #[cfg(all(target_arch = "x86_64", unix))]
    {
        use std::arch::is_x86_feature_detected as has;
        has!("avx2") && has!("fma") && has!("f16c") && has!("bmi1") && has!("bmi2")
    }
    #[cfg(not(all(target_arch = "x86_64", unix)))]
    false
}

/// What the kernel as a whole does.
#[derive(Clone, Copy)]
struct Traits {
    /// The mode that MXCSR is in between blocks: the one most used.
    mode: FloatMode,
    changes_mode: bool,
    /// Whether a thread can stop before its end.
    takes_turns: bool,
    yields: bool,
}

impl Traits {
    fn of(function: &Function, schedule: &Schedule) -> Traits {
        let mut modes: FxHashMap<FloatMode, usize> = FxHashMap::default();
        let (mut barriers, mut yields) = (false, false);
        for &value in schedule.blocks.values().flat_map(|block| &block.values) {
            match function[value].op {
                Op::Float(_, _, mode) => *modes.entry(mode).or_default() += 1,
                Op::Barrier => barriers = true,
                Op::Yield => yields = true,
                _ => {}
            }
        }
        Traits {
            mode: modes.iter().max_by_key(|(_, count)| **count).map(|(mode, _)| *mode).unwrap_or_default(),
            changes_mode: modes.keys().any(|&mode| mode != FloatMode::default()),
            takes_turns: barriers || yields,
            yields,
        }
    }
}

struct Emitter<'a> {
    function: &'a Function,
    schedule: &'a Schedule,
    layout: &'a mut Layout,
    lifetimes: Lifetimes,
    traits: Traits,
    asm: Assembler,
    routines: Routines,
    turns: Turns,
    labels: PrimaryMap<Block, Label>,
    /// The registers at the start of each block that an edge has reached.
    entries: SecondaryMap<Block, Option<Registers>>,
    registers: Registers,
    /// The registers that the current operation uses, a bit each.
    locked: u32,
    slots: Slots,
    /// The last load that was left to be a memory operand.
    folded: Option<(Value, Mem)>,
    position: Position,
    /// The innermost loop around the position.
    around: RangeInclusive<Position>,
    mode: FloatMode,
}

/// Adds the spill slots and the slow paths to `layout`.
pub(super) fn emit(function: &Function, schedule: &Schedule, layout: &mut Layout) -> Result<Image, IcedError> {
    let mut asm = Assembler::new();
    let labels: PrimaryMap<Block, Label> = function.blocks.keys().map(|_| asm.label()).collect();
    let traits = Traits::of(function, schedule);
    let mut emitter = Emitter {
        turns: Turns::new(function, schedule, &mut asm, labels[Block::START]),
        routines: Routines::enter(&mut asm, labels[Block::SETUP], labels[Block::START], traits),
        lifetimes: Lifetimes::new(function, schedule),
        slots: Slots::after(layout.frame_bytes),
        entries: SecondaryMap::new(),
        registers: Registers::default(),
        locked: 0,
        folded: None,
        position: 0,
        around: 0..=Position::MAX,
        mode: traits.mode,
        function,
        schedule,
        layout,
        traits,
        asm,
        labels,
    };
    function.blocks.keys().for_each(|block| emitter.block(block));
    emitter.layout.frame_bytes = emitter.slots.frame_bytes as usize;
    emitter.asm.finish()
}

impl Emitter<'_> {
    fn block(&mut self, block: Block) {
        let placed = &self.schedule.blocks[block];
        self.asm.bind(self.labels[block]);
        self.registers = self.entries[block].clone().unwrap_or_default();
        self.position = self.lifetimes.start_of(block);
        self.around = placed.header.map_or(0..=Position::MAX, |header| self.lifetimes.of_loop(self.schedule, header));
        self.release();
        for (index, &value) in placed.values.iter().enumerate() {
            self.position += 1;
            if !placed.values.get(index + 1).is_some_and(|&next| self.fold_load(value, next)) {
                self.value(value);
            }
            self.release();
        }
        self.position += 1;
        self.set_mode(self.traits.mode);
        self.exit(block);
    }

    fn set_mode(&mut self, mode: FloatMode) {
        if std::mem::replace(&mut self.mode, mode) != mode {
            threads::load_mode(&mut self.asm, mode);
        }
    }

    fn value(&mut self, value: Value) {
        let Node { op, args: [a, b, c, _], class, .. } = self.function[value];
        let vector = class == Class::Vector;
        match op {
            Op::Const(_) | Op::Lanes(_) | Op::Field(_) | Op::GroupField(_) | Op::Phi(_) => {}
            Op::Splat => self.splat(value, a),
            Op::Ramp(pattern) => self.ramp(value, a, self.function.patterns[pattern]),
            Op::Extract(lane) => self.extract(value, a, lane),
            Op::Shuffle(shuffle) => self.shuffle(value, shuffle, a, b),
            Op::Permute => self.permute(value, a, b),
            Op::MaskBits => {
                let mask = self.register(a);
                emit!(self.asm, Code::VEX_Vmovmskps_r32_ymm, self.result(value), mask);
            }
            Op::Int(op) if vector => self.vector_int(value, op, a, b),
            Op::Int(op) => self.scalar_int(value, op, a, b),
            Op::Compare(test) if vector => self.vector_compare(value, test, a, b),
            Op::Compare(test) => self.scalar_compare(value, test, a, b),
            Op::Select if vector => self.vector_select(value, a, b, c),
            Op::Select => self.scalar_select(value, a, b, c),
            Op::Float(op, precision, mode) => {
                self.set_mode(mode);
                self.float(value, op, precision, [a, b, c]);
            }
            Op::Pointer(surface) => self.pointer(value, surface, a),
            Op::Window(id) => self.window(value, id, a),
            Op::Load(shape, displacement) => self.load_from(value, shape, a, displacement),
            Op::Get(address) => {
                let result = self.result(value);
                self.asm.mov(result, address);
            }
            Op::Put(address) => {
                let data = self.register(a);
                self.asm.mov(address, data);
            }
            Op::Gather(access) => self.gather(value, access),
            Op::LocateRuns(runs) => self.locate_runs(value, runs, a),
            Op::GatherRuns(runs, lane) => self.gather_runs(value, runs, lane, a),
            Op::Store(access, displacement) => self.store(access, displacement, [a, b, c]),
            Op::Scatter(access) => self.scatter(value, access),
            Op::Atomic(access, op) => self.atomic(value, access, op),
            Op::Fence => emit!(self.asm, Code::Mfence),
            Op::Interpret(index) => self.call(Site::Interpret(index)).emit(&mut self.asm),
            Op::Trap(index) => self.call(Site::Trap(index)).emit(&mut self.asm),
            Op::Poll => self.poll(a),
            Op::Barrier => self.barrier(value),
            Op::Yield => self.yield_at_times(a),
        }
    }
}
