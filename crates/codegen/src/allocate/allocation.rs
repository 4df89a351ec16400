//! The allocator's result, which `spill` writes into the code and `check` holds to account.

use cranelift_entity::SecondaryMap;

use super::file::Registers;
use super::lives::{Index, Lives};
use crate::mir::Var;

/// A move of a whole variable between its registers and scratch memory.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub before: Index,
    pub var: Var,
    pub address: u32,
}

pub struct Allocation {
    pub lives: Lives,
    /// For each instruction, the address of the variable of each of its [`Inst::operands`].
    pub addresses: Vec<[u16; 5]>,
    /// In the order of the instructions.
    pub reloads: Vec<Transfer>,
    /// Each stands for the stores after all of its variable's earlier writes. In order too.
    pub late_stores: Vec<Transfer>,
    /// The variables whose life starts with a loop: where that is, and their address unless they start spilled.
    pub reserved: Vec<(Index, Var, Option<u32>)>,
    pub spilled: SecondaryMap<Var, bool>,
    pub clobbers: Registers,
}
