//! The JIT's SSA form: 32-bit scalars, and vectors of eight such lanes.
//!
//! Pure operations float. [`Builder`] folds them as they are made and keeps one copy of each, and [`Schedule`] later
//! drops the unused ones and gives the rest a block. Accesses to memory stay in the block that made them, and nothing
//! moves past an effect that was made after it.
//!
//! Blocks are numbered in the order of layout: a block follows its dominators, and a loop is one run of blocks.
//! [`Block::SETUP`] runs once for each hardware thread. The rest is a loop over work-groups.

mod builder;
mod facts;
mod fold;
mod op;
mod order;
mod schedule;
mod shuffle;
mod waits;

use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};

pub(super) use builder::Builder;
pub(super) use facts::Facts;
pub(super) use op::*;
pub(super) use schedule::Schedule;
pub(super) use shuffle::{Lane, Shuffle};

/// Lanes in a vector.
pub(super) const LANES: usize = 8;

/// A constant for each lane.
pub(super) type Lanes = [u32; LANES];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Value(u32);
entity_impl!(Value, "v");

impl Value {
    /// What a register holds before it is written. It reads as zero where nothing cheaper is at hand.
    pub const UNDEFINED: Value = Value(0);
    /// Fills the operands that an operation does not have.
    pub const NONE: Value = Value(u32::MAX);
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Block(u32);
entity_impl!(Block, "b");

impl Block {
    pub const SETUP: Block = Block(0);
    /// Where a thread starts in each work-group.
    pub const START: Block = Block(1);
}

/// A [`Lanes`] that the function has interned.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Pattern(u32);
entity_impl!(Pattern, "p");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct WindowId(u32);
entity_impl!(WindowId, "w");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Class {
    Scalar,
    Pointer,
    Vector,
    /// The operation has no result.
    Effect,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub op: Op,
    pub args: [Value; 4],
    pub class: Class,
    /// The block that first asked for the value.
    pub origin: Block,
    pub facts: Facts,
}

impl Node {
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        self.args.into_iter().filter(|&arg| arg != Value::NONE)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Exit {
    Jump(Block),
    /// Compares two scalars. The first target is taken if the test holds.
    Branch(Test, [Value; 2], [Block; 2]),
    /// The thread is done with this work-group.
    End,
}

impl Exit {
    pub fn operands(&self) -> &[Value] {
        match self {
            Exit::Branch(_, operands, _) => operands,
            _ => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Phi {
    pub value: Value,
    /// One for each predecessor.
    pub inputs: Vec<Value>,
}

#[derive(Clone, Debug)]
pub(super) struct BlockData {
    pub predecessors: Vec<Block>,
    pub phis: Vec<Phi>,
    pub exit: Exit,
}

#[derive(Default)]
pub(super) struct Function {
    pub nodes: PrimaryMap<Value, Node>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub patterns: PrimaryMap<Pattern, Lanes>,
    pub windows: PrimaryMap<WindowId, Window>,
}

impl Index<Value> for Function {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value]
    }
}

impl Function {
    /// The scalar that a vector was spread from, or else the value itself.
    pub fn unsplat(&self, value: Value) -> Value {
        if self[value].op == Op::Splat { self[value].args[0] } else { value }
    }

    /// The constant in all lanes.
    pub fn as_constant(&self, value: Value) -> Option<u32> {
        match self[self.unsplat(value)].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The constant in each lane.
    pub fn as_lanes(&self, value: Value) -> Option<Lanes> {
        match self[value].op {
            Op::Lanes(pattern) => Some(self.patterns[pattern]),
            _ => self.as_constant(value).map(|bits| [bits; LANES]),
        }
    }
}
