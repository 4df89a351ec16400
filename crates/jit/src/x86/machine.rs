//! Allocates registers in the same pass that emits code.
//!
//! A live value is in a register, or else in its home: a slot in the frame, a field or a constant. When registers run
//! out, the value whose next use is furthest away gives way, and is stored unless its home already holds it.

use std::ops::RangeInclusive;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use iced_x86::Register;
use rustc_hash::FxHashMap;

use super::asm::{Arg, Assembler, Label, Mem};
use super::codes::{Form, NONE};
use super::lifetimes::{Lifetimes, Position};
use super::registers::{Held, Index, Registers, bank, name};
use super::routines::load_mode;
use super::slots::Slots;
use crate::passes::Schedule;
use crate::ssa::{Address, Block, Class, FloatMode, Function, Op, Value};

/// The processor at one point of the code.
pub struct Machine<'a> {
    pub function: &'a Function,
    pub schedule: &'a Schedule,
    pub lifetimes: Lifetimes,
    pub asm: Assembler,
    pub labels: PrimaryMap<Block, Label>,
    /// The registers at the start of each block that an edge has reached.
    pub entries: SecondaryMap<Block, Option<Registers>>,
    pub registers: Registers,
    /// The registers that the current operation uses, a bit each.
    locked: u64,
    slots: Slots,
    offsets: SecondaryMap<Value, Option<u32>>,
    /// The slots of loops' phis, which the phi's next value may take over until the loop ends.
    offered: FxHashMap<Value, (u32, Position)>,
    /// The last value that was left to be a memory operand.
    pub folded: Option<(Value, Mem)>,
    pub position: Position,
    /// The innermost loop around the position.
    pub around: RangeInclusive<Position>,
    mode: FloatMode,
}

impl<'a> Machine<'a> {
    pub fn new(
        mut asm: Assembler,
        function: &'a Function,
        schedule: &'a Schedule,
        frame_bytes: usize,
        mode: FloatMode,
    ) -> Self {
        let (entries, registers, locked, offsets, offered, folded, position) = Default::default();
        Machine {
            labels: function.blocks.keys().map(|_| asm.label()).collect(),
            lifetimes: Lifetimes::new(function, schedule),
            slots: Slots::after(frame_bytes, asm.lanes()),
            around: 0..=Position::MAX,
            function,
            schedule,
            asm,
            entries,
            registers,
            locked,
            offsets,
            offered,
            folded,
            position,
            mode,
        }
    }

    pub fn frame_bytes(&self) -> usize {
        self.slots.frame_bytes as usize
    }

    pub fn begin_block(&mut self, block: Block) {
        self.asm.bind(self.labels[block]);
        self.registers = self.entries[block].clone().unwrap_or_default();
        self.position = self.lifetimes.start_of(block);
        let header = self.schedule.cfg.header(block);
        self.around = header.map_or(0..=Position::MAX, |header| self.lifetimes.of_loop(self.schedule, header));
        self.sweep();
    }

    pub fn set_mode(&mut self, mode: FloatMode) {
        if std::mem::replace(&mut self.mode, mode) != mode {
            load_mode(&mut self.asm, mode);
        }
    }

    /// Where a value is when no register holds it.
    pub fn home(&mut self, value: Value) -> Arg {
        if let Some((_, place)) = self.folded.filter(|&(folded, _)| folded == value) {
            return place.into();
        }
        let (node, spread) = (&self.function[value], &self.function[self.function.unsplat(value)]);
        match (spread.op, node.class) {
            _ if !self.function.is_given(value) => Address::frame(self.slot(value) as usize).into(),
            (Op::Const(bits), Class::Mask) => self.asm.dword(bits).into(),
            (Op::Const(bits), Class::Vector) => self.asm.splat(bits).into(),
            (Op::Const(bits), _) => Arg::Imm(bits as i32),
            (Op::Lanes(pattern), _) => self.asm.constant(self.function.patterns[pattern]).into(),
            (Op::Field(at) | Op::GroupField(at), _) if node.op == Op::Splat => Mem::from(at).in_all_lanes().into(),
            (Op::Field(at) | Op::GroupField(at), _) => at.into(),
            _ => unreachable!("nothing else is given"),
        }
    }

    fn slot(&mut self, value: Value) -> u32 {
        if let Some(offset) = self.offsets[value] {
            return offset;
        }
        let end = self.lifetimes.end(value).max(self.position);
        let phi = self.lifetimes.feeds[value].filter(|&phi| self.lifetimes.end(phi) < self.position);
        let offset = match phi.and_then(|phi| self.offered.remove(&phi)) {
            Some((offset, until)) if self.position <= until => offset,
            _ => self.slots.take(self.function[value].class == Class::Vector, self.position, end),
        };
        self.slots.keep(offset, end);
        self.offsets[value] = Some(offset);
        offset
    }

    /// Makes a phi's slot last for the whole of its loop.
    pub fn reserve_slot(&mut self, phi: Value, loop_end: Position) {
        let offset = self.slot(phi);
        self.slots.keep(offset, loop_end);
        self.offered.insert(phi, (offset, loop_end));
    }

    /// Where a value is now.
    pub fn place(&mut self, value: Value) -> Arg {
        self.lock(value).map_or_else(|| self.home(value), Arg::Reg)
    }

    /// The register that holds a value, which then keeps it until the operation ends.
    pub fn lock(&mut self, value: Value) -> Option<Register> {
        let index = self.registers.find(value)?;
        self.locked |= 1 << index;
        Some(name(&self.asm, index, self.function[value].class))
    }

    /// Locks those operands of a value that are in registers, so that loading the others does not evict them.
    pub fn lock_operands(&mut self, value: Value) {
        self.function[value].operands().for_each(|operand| _ = self.lock(operand));
    }

    /// A value as an operand that may be in memory. It is loaded if it will soon be needed again, and there is room.
    pub fn operand(&mut self, value: Value) -> Arg {
        const SOON: u32 = 24;
        let node = &self.function[value];
        let has_room = self.registers.free(bank(&self.function.target, node.class)).count_ones() > 2;
        if has_room && !matches!(node.op, Op::Const(_)) && !self.is_in_register(value) {
            let distance = self.lifetimes.distance(value, self.position, &self.around);
            if distance < SOON && self.position + distance <= *self.around.end() {
                return self.register(value).into();
            }
        }
        self.place(value)
    }

    /// The same, for a vector instruction, which may not be able to spread what is in memory.
    pub fn operand_of(&mut self, form: Form, value: Value) -> Arg {
        match self.operand(value) {
            Arg::Mem(mem) if mem.spread != NONE && mem.spread & form.spread == NONE => self.register(value).into(),
            operand => operand,
        }
    }

    pub fn is_in_register(&self, value: Value) -> bool {
        self.registers.find(value).is_some()
    }

    /// Whether this is the value's last use.
    pub fn dies(&self, value: Value) -> bool {
        self.lifetimes.end(value) <= self.position
    }

    /// Whether its register can be overwritten.
    pub fn is_spent(&self, value: Value) -> bool {
        self.dies(value) && self.is_in_register(value)
    }

    pub fn register(&mut self, value: Value) -> Register {
        if let Some(register) = self.lock(value) {
            return register;
        }
        let class = self.function[value].class;
        let index = self.claim(class);
        let register = name(&self.asm, index, class);
        self.load(register, value);
        self.registers.set(index, Some(Held { value, dirty: false }));
        register
    }

    /// Copies a value to a register that will not be known to hold it.
    pub fn load(&mut self, to: Register, value: Value) {
        if self.function[value].class == Class::Vector && self.function.as_constant(value) == Some(0) {
            self.asm.clear(to);
        } else {
            let from = self.place(value);
            self.asm.mov(to, from);
        }
    }

    /// A register for the current operation to use as it likes.
    pub fn temporary(&mut self, class: Class) -> Register {
        let index = self.claim(class);
        name(&self.asm, index, class)
    }

    /// Frees a register that the current operation does not use yet, and locks it.
    fn claim(&mut self, class: Class) -> Index {
        let bank = bank(&self.function.target, class);
        let index = match self.registers.free(bank.clone()) & !self.locked {
            0 => {
                let unlocked = bank.filter(|index| self.locked >> index & 1 == 0);
                let furthest =
                    unlocked.max_by_key(|&index| self.registers.get(index).map(|held| self.eviction_gain(held)));
                furthest.expect("an operation locks only a few registers")
            }
            free => free.trailing_zeros() as Index,
        };
        self.clean(index);
        self.registers.set(index, None);
        self.locked |= 1 << index;
        index
    }

    fn eviction_gain(&self, held: Held) -> u32 {
        let distance = self.lifetimes.distance(held.value, self.position, &self.around);
        if held.dirty { distance } else { distance.saturating_mul(3) }
    }

    /// Brings the home of a register's value up to date.
    fn clean(&mut self, index: Index) {
        if let Some(Held { value, dirty: true }) = self.registers.get(index) {
            let (home, register) = (self.home(value), name(&self.asm, index, self.function[value].class));
            self.asm.mov(home, register);
            self.registers.set(index, Some(Held { value, dirty: false }));
        }
    }

    /// A vector's home, made to hold it.
    pub fn in_memory(&mut self, value: Value) -> Mem {
        if let Some(index) = self.registers.find(value) {
            self.clean(index);
        }
        let Arg::Mem(home) = self.home(value) else { unreachable!("only a scalar can be an immediate") };
        home
    }

    /// Empties the registers, since another thread is about to have them.
    pub fn spill_all(&mut self) {
        self.registers.occupied().for_each(|(index, _)| self.clean(index));
        self.registers = Registers::default();
    }

    /// The register for the result of one instruction. It may be that of an operand, the first if possible.
    pub fn result(&mut self, value: Value) -> Register {
        let bank = bank(&self.function.target, self.function[value].class);
        let dying = self.function[value].operands().filter(|&operand| self.dies(operand));
        match dying.filter_map(|operand| self.registers.find(operand)).find(|index| bank.contains(index)) {
            Some(index) if self.wanted(value).is_none() => self.define(value, index),
            _ => self.separate_result(value),
        }
    }

    /// The register for a result that is written before the operands have all been read.
    pub fn separate_result(&mut self, value: Value) -> Register {
        let index = self.wanted(value).unwrap_or_else(|| self.claim(self.function[value].class));
        self.define(value, index)
    }

    /// The register for a result that starts as a copy of an operand.
    pub fn result_from(&mut self, value: Value, operand: Value) -> Register {
        if let Some(index) = self.registers.find(operand).filter(|_| self.dies(operand)) {
            return self.define(value, index);
        }
        let register = self.separate_result(value);
        self.load(register, operand);
        register
    }

    /// The register of the phi that a value feeds, if it is free.
    fn wanted(&self, value: Value) -> Option<Index> {
        let phi = self.lifetimes.feeds[value]?;
        let index = self.entries[self.function[phi].origin].as_ref()?.find(phi)?;
        (self.registers.get(index).is_none() && self.locked >> index & 1 == 0).then_some(index)
    }

    fn define(&mut self, value: Value, index: Index) -> Register {
        self.registers.set(index, Some(Held { value, dirty: true }));
        self.locked |= 1 << index;
        name(&self.asm, index, self.function[value].class)
    }

    /// Ends an operation: frees the registers of the values that died in it.
    pub fn release(&mut self, value: Value) {
        self.locked = 0;
        for operand in self.function[value].operands() {
            if let Some(index) = self.dies(operand).then(|| self.registers.find(operand)).flatten() {
                self.registers.set(index, None);
            }
        }
    }

    /// Frees the registers of all dead values.
    pub fn sweep(&mut self) {
        self.locked = 0;
        for (index, held) in self.registers.occupied() {
            if self.dies(held.value) {
                self.registers.set(index, None);
            }
        }
    }
}
