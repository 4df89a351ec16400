//! Values, blocks and the function that holds them.

use std::ops::Index;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use super::facts::Facts;
use super::lanes::{Lanes, MOST_LANES, Pattern};
use super::op::{Op, Test};
use super::target::Target;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

impl Value {
    /// What a register holds before it is written. It reads as zero where nothing cheaper is at hand.
    pub const UNDEFINED: Value = Value(0);
    /// Fills the operands that an operation does not have.
    pub const NONE: Value = Value(u32::MAX);
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "b");

impl Block {
    pub const SETUP: Block = Block(0);
    /// Where a thread starts in each work-group.
    pub const START: Block = Block(1);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Scalar,
    Pointer,
    Vector,
    /// A bit for each lane. Until a pass assigns these, a mask is a vector whose lanes have all bits set, or none.
    Mask,
    /// The operation has no result.
    Effect,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    pub args: [Value; 4],
    pub class: Class,
    /// The block that first asked for the value.
    pub origin: Block,
    pub facts: Facts,
}

impl Node {
    pub fn new(op: Op, class: Class, args: &[Value], origin: Block, facts: Facts) -> Node {
        let args = std::array::from_fn(|index| args.get(index).copied().unwrap_or(Value::NONE));
        Node { op, args, class, origin, facts }
    }

    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        self.args.into_iter().filter(|&arg| arg != Value::NONE)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Exit {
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

    pub fn targets(&mut self) -> &mut [Block] {
        match self {
            Exit::Jump(target) => std::slice::from_mut(target),
            Exit::Branch(_, _, targets) => targets,
            Exit::End => &mut [],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Phi {
    pub value: Value,
    /// One for each predecessor.
    pub inputs: Vec<Value>,
}

#[derive(Clone, Debug)]
pub struct BlockData {
    pub predecessors: Vec<Block>,
    pub phis: Vec<Phi>,
    pub exit: Exit,
}

pub struct Function {
    pub target: Target,
    /// Each comes after its operands.
    pub nodes: PrimaryMap<Value, Node>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub patterns: PrimaryMap<Pattern, Lanes>,
}

/// How many operands name each value, among those that are needed. An effect counts as one.
pub type Uses = SecondaryMap<Value, u32>;

impl Index<Value> for Function {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value]
    }
}

impl Function {
    /// With no block, and no value but [`Value::UNDEFINED`].
    pub fn new(target: Target) -> Function {
        let undefined = Node::new(Op::Const(0), Class::Scalar, &[], Block::SETUP, Facts::of_constant(0));
        let nodes = [undefined].into_iter().collect();
        Function { target, nodes, blocks: PrimaryMap::new(), patterns: PrimaryMap::new() }
    }

    /// The scalar that a vector was spread from, or else the value itself.
    pub fn unsplat(&self, value: Value) -> Value {
        if self[value].op == Op::Splat { self[value].args[0] } else { value }
    }

    /// The constant in all lanes. Of a [`Class::Mask`], it is the bits.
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
            _ => self.as_constant(value).map(|bits| [bits; MOST_LANES]),
        }
    }

    /// The constant in all pairs of lanes.
    pub fn as_qword(&self, value: Value) -> Option<u64> {
        let lanes = self.as_lanes(value)?;
        lanes.chunks(2).all(|pair| *pair == lanes[..2]).then(|| u64::from(lanes[1]) << 32 | u64::from(lanes[0]))
    }

    /// Whether a value needs no instruction, since it is in memory or fits in one.
    pub fn is_given(&self, value: Value) -> bool {
        match self[self.unsplat(value)].op {
            Op::Const(_) | Op::Lanes(_) => true,
            Op::Field(_) | Op::GroupField(_) => self[value].op != Op::Splat || self.target.spreads_operands,
            _ => false,
        }
    }

    pub fn count_uses(&self) -> Uses {
        let mut uses = Uses::new();
        uses.resize(self.nodes.len());
        let mut work: Vec<Value> = self.nodes.keys().filter(|&value| self[value].op.has_effect()).collect();
        work.extend(self.blocks.values().flat_map(|block| block.exit.operands()));
        while let Some(value) = work.pop() {
            uses[value] += 1;
            let node = &self[value];
            match node.op {
                _ if uses[value] > 1 => {}
                Op::Phi(index) => work.extend(&self.blocks[node.origin].phis[index as usize].inputs),
                _ => work.extend(node.operands()),
            }
        }
        uses
    }

    /// Replaces the values that phis and exits name.
    pub fn rename_in_blocks(&mut self, mut rename: impl FnMut(Value) -> Value) {
        for block in self.blocks.values_mut() {
            let inputs = block.phis.iter_mut().flat_map(|phi| &mut phi.inputs);
            let operands = if let Exit::Branch(_, operands, _) = &mut block.exit { &mut operands[..] } else { &mut [] };
            inputs.chain(operands).for_each(|value| *value = rename(*value));
        }
    }
}
