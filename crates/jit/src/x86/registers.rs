//! Allocates registers in the same pass that emits code.
//!
//! A live value is in a register, or else in its home: a slot in the frame, a field or a constant. When registers run
//! out, the value whose next use is furthest away gives way, and is stored unless its home already holds it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use iced_x86::{Code, Register};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::asm::{Arg, emit, r32, xmm};
use super::lifetimes::Position;
use crate::ssa::{Address, Class, Lanes, Op, Value};

const GENERAL: [Register; 10] = {
    use Register::*;
    [RBX, RSI, RDI, R8, R9, R10, R11, R12, R13, R14]
};
/// All but the scratch register.
pub(super) const VECTORS: usize = 15;
const COUNT: usize = GENERAL.len() + VECTORS;

/// An index into [`Registers`]: the general registers, then the vector ones.
pub(super) type Index = usize;

pub(super) fn bank(class: Class) -> Range<Index> {
    if class == Class::Vector { GENERAL.len()..COUNT } else { 0..GENERAL.len() }
}

pub(super) fn name(index: Index, class: Class) -> Register {
    match class {
        Class::Vector => Register::YMM0 + (index - GENERAL.len()) as u32,
        Class::Pointer => GENERAL[index],
        _ => r32(GENERAL[index]),
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Held {
    pub value: Value,
    /// Its home does not hold it.
    pub dirty: bool,
}

#[derive(Clone, Default)]
pub(super) struct Registers(pub [Option<Held>; COUNT]);

impl Registers {
    pub fn find(&self, value: Value) -> Option<Index> {
        self.0.iter().position(|held| held.is_some_and(|held| held.value == value))
    }

    pub fn occupied(&self) -> impl Iterator<Item = (Index, Held)> + use<> {
        self.0.into_iter().enumerate().filter_map(|(index, held)| Some((index, held?)))
    }
}

/// The spill slots of a frame.
#[derive(Default)]
pub(super) struct Slots {
    offsets: SecondaryMap<Value, Option<u32>>,
    /// For scalars and for vectors: slots by when they were last known to fall free.
    queues: [BinaryHeap<Reverse<(Position, u32)>>; 2],
    busy_until: FxHashMap<u32, Position>,
    /// The slots of loops' phis, which the phi's next value may take over until the loop ends.
    offered: FxHashMap<Value, (u32, Position)>,
    /// Where the next new scalar slot goes, unless that starts a line.
    next_scalar: u32,
    pub frame_bytes: u32,
}

impl Slots {
    const LINE: u32 = size_of::<Lanes>() as u32;

    pub fn after(frame_bytes: usize) -> Slots {
        Slots { frame_bytes: (frame_bytes as u32).next_multiple_of(Self::LINE), ..Slots::default() }
    }

    fn take(&mut self, vector: bool, now: Position, until: Position) -> u32 {
        let queue = &mut self.queues[usize::from(vector)];
        let mut free = None;
        while let Some(&Reverse((_, offset))) = queue.peek().filter(|entry| free.is_none() && entry.0.0 < now) {
            queue.pop();
            match self.busy_until[&offset] {
                busy if busy >= now => queue.push(Reverse((busy, offset))),
                _ => free = Some(offset),
            }
        }
        let offset = free.unwrap_or_else(|| self.grow(vector));
        self.queues[usize::from(vector)].push(Reverse((until, offset)));
        self.busy_until.insert(offset, until);
        offset
    }

    fn grow(&mut self, vector: bool) -> u32 {
        let mut offset = self.next_scalar;
        if vector || offset.is_multiple_of(Self::LINE) {
            offset = self.frame_bytes;
            self.frame_bytes += Self::LINE;
        }
        if !vector {
            self.next_scalar = offset + size_of::<u64>() as u32;
        }
        offset
    }

    fn keep(&mut self, offset: u32, until: Position) {
        self.busy_until.entry(offset).and_modify(|busy| *busy = until.max(*busy));
    }
}

impl Emitter<'_> {
    /// Where a value is when no register holds it.
    pub(super) fn home(&mut self, value: Value) -> Arg {
        let node = &self.function[value];
        if let Some((_, place)) = self.folded.filter(|&(load, _)| load == value) {
            return place.into();
        }
        match (node.op, self.function.as_lanes(value)) {
            (Op::Const(bits), _) => Arg::Imm(bits as i32),
            (_, Some(lanes)) => self.asm.constant(lanes).into(),
            (Op::Field(address) | Op::GroupField(address), _) => address.into(),
            _ => Address::frame(self.slot(value) as usize).into(),
        }
    }

    fn slot(&mut self, value: Value) -> u32 {
        if let Some(offset) = self.slots.offsets[value] {
            return offset;
        }
        let end = self.lifetimes.end(value).max(self.position);
        let phi = self.lifetimes.feeds[value].filter(|&phi| self.lifetimes.end(phi) < self.position);
        let offset = match phi.and_then(|phi| self.slots.offered.remove(&phi)) {
            Some((offset, until)) if self.position <= until => offset,
            _ => self.slots.take(self.function[value].class == Class::Vector, self.position, end),
        };
        self.slots.keep(offset, end);
        self.slots.offsets[value] = Some(offset);
        offset
    }

    /// Makes a phi's slot last for the whole of its loop.
    pub(super) fn reserve_slot(&mut self, phi: Value, loop_end: Position) {
        let offset = self.slot(phi);
        self.slots.keep(offset, loop_end);
        self.slots.offered.insert(phi, (offset, loop_end));
    }

    /// Where a value is now.
    pub(super) fn place(&mut self, value: Value) -> Arg {
        self.lock(value).map_or_else(|| self.home(value), Arg::Reg)
    }

    /// The register that holds a value, which then keeps it until the operation ends.
    pub(super) fn lock(&mut self, value: Value) -> Option<Register> {
        let index = self.registers.find(value)?;
        self.locked |= 1 << index;
        Some(name(index, self.function[value].class))
    }

    /// A value as an operand that may be in memory. It is loaded if it will soon be needed again, and there is room.
    pub(super) fn operand(&mut self, value: Value) -> Arg {
        const SOON: u32 = 24;
        let node = &self.function[value];
        let room = || bank(node.class).filter(|&index| self.registers.0[index].is_none()).count() > 2;
        if !matches!(node.op, Op::Const(_)) && self.registers.find(value).is_none() && room() {
            let distance = self.lifetimes.distance(value, self.position, &self.around);
            if distance < SOON && self.position + distance <= *self.around.end() {
                return self.register(value).into();
            }
        }
        self.place(value)
    }

    pub(super) fn is_in_register(&self, value: Value) -> bool {
        self.registers.find(value).is_some()
    }

    /// Whether this is the value's last use.
    pub(super) fn dies(&self, value: Value) -> bool {
        self.lifetimes.end(value) <= self.position
    }

    pub(super) fn register(&mut self, value: Value) -> Register {
        if let Some(register) = self.lock(value) {
            return register;
        }
        let class = self.function[value].class;
        let index = self.claim(class);
        self.load(name(index, class), value);
        self.registers.0[index] = Some(Held { value, dirty: false });
        name(index, class)
    }

    /// Copies a value to a register that will not be known to hold it.
    pub(super) fn load(&mut self, to: Register, value: Value) {
        if to.is_ymm() && self.function.as_constant(value) == Some(0) {
            emit!(self.asm, Code::VEX_Vxorps_xmm_xmm_xmmm128, xmm(to), xmm(to), xmm(to));
        } else {
            let from = self.place(value);
            self.asm.mov(to, from);
        }
    }

    /// A register for the current operation to use as it likes.
    pub(super) fn temporary(&mut self, class: Class) -> Register {
        name(self.claim(class), class)
    }

    /// Frees a register that the current operation does not use yet, and locks it.
    fn claim(&mut self, class: Class) -> Index {
        let unlocked = || bank(class).filter(|index| self.locked >> index & 1 == 0);
        let free = unlocked().find(|&index| self.registers.0[index].is_none());
        let furthest = || unlocked().max_by_key(|&index| self.registers.0[index].map(|held| self.eviction_gain(held)));
        let index = free.or_else(furthest).expect("an operation locks only a few registers");
        self.clean(index);
        self.registers.0[index] = None;
        self.locked |= 1 << index;
        index
    }

    pub(super) fn eviction_gain(&self, held: Held) -> u32 {
        let distance = self.lifetimes.distance(held.value, self.position, &self.around);
        if held.dirty { distance } else { distance.saturating_mul(3) }
    }

    /// Brings the home of a register's value up to date.
    fn clean(&mut self, index: Index) {
        if let Some(Held { value, dirty: true }) = self.registers.0[index] {
            let home = self.home(value);
            self.asm.mov(home, name(index, self.function[value].class));
            self.registers.0[index] = Some(Held { value, dirty: false });
        }
    }

    /// A value's home, made to hold it.
    pub(super) fn in_memory(&mut self, value: Value) -> Arg {
        if let Some(index) = self.registers.find(value) {
            self.clean(index);
        }
        self.home(value)
    }

    /// Empties the registers, since another thread is about to have them.
    pub(super) fn spill_all(&mut self) {
        (0..COUNT).for_each(|index| self.clean(index));
        self.registers = Registers::default();
    }

    /// The register for the result of one instruction. It may be that of an operand, the first if possible.
    pub(super) fn result(&mut self, value: Value) -> Register {
        let class = self.function[value].class;
        let same_bank = |operand: Value| (self.function[operand].class == Class::Vector) == (class == Class::Vector);
        let mut dying = self.function[value].operands().filter(|&operand| same_bank(operand) && self.dies(operand));
        match dying.find_map(|operand| self.registers.find(operand)) {
            Some(index) if self.wanted(value).is_none() => self.define(value, index),
            _ => self.separate_result(value),
        }
    }

    /// The register for a result that is written before the operands have all been read.
    pub(super) fn separate_result(&mut self, value: Value) -> Register {
        let index = self.wanted(value).unwrap_or_else(|| self.claim(self.function[value].class));
        self.define(value, index)
    }

    /// The register for a result that starts as a copy of an operand.
    pub(super) fn result_from(&mut self, value: Value, operand: Value) -> Register {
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
        (self.registers.0[index].is_none() && self.locked >> index & 1 == 0).then_some(index)
    }

    fn define(&mut self, value: Value, index: Index) -> Register {
        self.registers.0[index] = Some(Held { value, dirty: true });
        self.locked |= 1 << index;
        name(index, self.function[value].class)
    }

    /// Ends an operation: frees the registers of the values that died in it.
    pub(super) fn release(&mut self) {
        self.locked = 0;
        for held in &mut self.registers.0 {
            held.take_if(|held| self.lifetimes.end(held.value) <= self.position);
        }
    }
}
