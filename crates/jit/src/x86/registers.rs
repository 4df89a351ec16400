//! The registers that values can have, and which value each holds.

use std::ops::Range;

use iced_x86::Register;

use super::asm::{Assembler, r32};
use crate::ssa::{Class, Target, Value};

const GENERAL: [Register; 10] = {
    use Register::*;
    [RBX, RSI, RDI, R8, R9, R10, R11, R12, R13, R14]
};
const MASKS: [Register; 6] = {
    use Register::*;
    [K1, K2, K3, K4, K5, K6]
};
const FIRST_VECTOR: Index = GENERAL.len() + MASKS.len();
const COUNT: usize = FIRST_VECTOR + 32;

/// The general registers, then the mask registers, then the vector ones.
pub type Index = usize;

pub fn bank(target: &Target, class: Class) -> Range<Index> {
    match class {
        Class::Vector => FIRST_VECTOR..FIRST_VECTOR + target.registers as usize,
        Class::Mask => GENERAL.len()..FIRST_VECTOR,
        _ => 0..GENERAL.len(),
    }
}

pub fn name(asm: &Assembler, index: Index, class: Class) -> Register {
    match class {
        // The first is the scratch register.
        Class::Vector => asm.vector(1 + index - FIRST_VECTOR),
        Class::Mask => MASKS[index - GENERAL.len()],
        Class::Pointer => GENERAL[index],
        _ => r32(GENERAL[index]),
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub value: Value,
    /// Its home does not hold it.
    pub dirty: bool,
}

#[derive(Clone)]
pub struct Registers {
    values: [Value; COUNT],
    /// A bit each.
    taken: u64,
    dirty: u64,
}

impl Default for Registers {
    fn default() -> Registers {
        Registers { values: [Value::NONE; _], taken: 0, dirty: 0 }
    }
}

impl Registers {
    pub fn get(&self, index: Index) -> Option<Held> {
        (self.taken >> index & 1 == 1).then(|| Held { value: self.values[index], dirty: self.dirty >> index & 1 == 1 })
    }

    pub fn set(&mut self, index: Index, held: Option<Held>) {
        let bit = |set: bool| u64::from(set) << index;
        self.values[index] = held.map_or(Value::NONE, |held| held.value);
        self.taken = self.taken & !bit(true) | bit(held.is_some());
        self.dirty = self.dirty & !bit(true) | bit(held.is_some_and(|held| held.dirty));
    }

    pub fn find(&self, value: Value) -> Option<Index> {
        // Without a branch, this compiles to a few vector compares.
        let found =
            (1..).zip(self.values).fold(0_u32, |found, (number, own)| found | if own == value { number } else { 0 });
        (found as Index).checked_sub(1)
    }

    /// The free registers of a bank, a bit each.
    pub fn free(&self, bank: Range<Index>) -> u64 {
        !self.taken & ((1 << bank.end) - (1 << bank.start))
    }

    pub fn occupied(&self) -> impl Iterator<Item = (Index, Held)> + use<> {
        let this = self.clone();
        (0..COUNT).filter_map(move |index| Some((index, this.get(index)?)))
    }
}
