//! Functions, blocks, instructions and values.

use std::ops::{Index, IndexMut};

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::{Block, Inst, Linkage, Loc, Op, Slot, Type, Value, Values};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueDef {
    /// The bits of a number, zero-extended. The only constant pointer is null.
    Const(u64),
    /// One of this block's parameters.
    Param(Block),
    /// One of this instruction's results.
    Result(Inst),
    /// Replaced by another value, until [`Function::resolve_aliases`] has run.
    Alias(Value),
}

#[derive(Clone, Copy, Debug)]
struct ValueData {
    ty: Type,
    def: ValueDef,
}

#[derive(Debug)]
pub struct InstData {
    pub op: Op,
    pub args: Values,
    pub loc: Loc,
    first_result: u32,
    result_count: u32,
}

impl Clone for InstData {
    /// Copies the operands at once, where a derived clone would take them one by one.
    #[inline]
    fn clone(&self) -> InstData {
        InstData { args: Values::from_slice(&self.args), ..*self }
    }
}

impl InstData {
    #[inline]
    pub fn results(&self) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + Clone + use<> {
        (self.first_result..self.first_result + self.result_count).map(Value::from_u32)
    }

    /// The first result, of an instruction that has one.
    #[inline]
    pub fn result(&self) -> Value {
        debug_assert!(self.result_count > 0);
        Value::from_u32(self.first_result)
    }
}

/// A way from one block to another, with the values for the other's parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub args: Values,
}

impl From<Block> for Edge {
    fn from(to: Block) -> Edge {
        Edge { to, args: Values::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the `i1` holds, and the second if not.
    Branch(Value, [Edge; 2]),
    Return(Values),
    #[default]
    Unreachable,
}

impl Terminator {
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_ref(edge),
            Terminator::Branch(_, edges) => edges,
            Terminator::Return(_) | Terminator::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        self.parts_mut().1
    }

    /// The condition or the returned values: what it uses besides its edges' arguments.
    #[inline]
    pub fn operands(&self) -> &[Value] {
        match self {
            Terminator::Branch(condition, _) => std::slice::from_ref(condition),
            Terminator::Return(values) => values,
            Terminator::Jump(_) | Terminator::Unreachable => &[],
        }
    }

    /// Every value that it uses.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (operands, edges) = self.parts_mut();
        operands.iter_mut().chain(edges.iter_mut().flat_map(|edge| &mut edge.args))
    }

    fn parts_mut(&mut self) -> (&mut [Value], &mut [Edge]) {
        match self {
            Terminator::Jump(edge) => (&mut [], std::slice::from_mut(edge)),
            Terminator::Branch(condition, edges) => (std::slice::from_mut(condition), edges),
            Terminator::Return(values) => (values, &mut []),
            Terminator::Unreachable => (&mut [], &mut []),
        }
    }
}

/// What the source asks for the loop that a block heads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unroll {
    #[default]
    Auto,
    Full,
    /// By this factor; 1 forbids unrolling.
    By(u32),
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Values,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    pub unroll: Unroll,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlotData {
    pub size: u32,
    pub align: u32,
    /// The variable's, in a checking build.
    pub name: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inline {
    #[default]
    Auto,
    Always,
    Never,
}

/// A function. Without blocks it is a declaration. Only blocks that [`Function::ENTRY`] reaches are part of it.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    pub inline: Inline,
    pub params: Vec<Type>,
    pub results: Vec<Type>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    insts: PrimaryMap<Inst, InstData>,
    values: PrimaryMap<Value, ValueData>,
    constants: FxHashMap<(Type, u64), Value>,
}

impl Function {
    /// Its parameters are the function's, and no edge leads to it.
    pub const ENTRY: Block = Block(0);

    pub fn declare(name: impl Into<String>, linkage: Linkage, params: Vec<Type>, results: Vec<Type>) -> Function {
        Function { name: name.into(), linkage, params, results, ..Function::default() }
    }

    pub fn is_defined(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// One more than the highest value number: the size of a table indexed by value.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// One more than the highest instruction number.
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// A table with an entry for each value so far. Filling a table that grows costs several times as much.
    pub fn value_table<T: Clone>(&self, default: T) -> SecondaryMap<Value, T> {
        let mut table = SecondaryMap::with_default(default);
        table.resize(self.value_count());
        table
    }

    /// Makes room for this many more instructions, with a result each.
    pub fn reserve(&mut self, insts: usize) {
        self.insts.reserve(insts);
        self.values.reserve(insts);
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// Changes a parameter's or result's type, for passes that change every use to match.
    pub fn retype(&mut self, value: Value, ty: Type) {
        debug_assert!(self.as_const(value).is_none());
        self.values[value].ty = ty;
    }

    #[inline]
    pub fn def(&self, value: Value) -> ValueDef {
        self.values[value].def
    }

    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u64> {
        match self.def(value) {
            ValueDef::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The instruction that computes a value, if one does.
    #[inline]
    pub fn producer(&self, value: Value) -> Option<&InstData> {
        match self.def(value) {
            ValueDef::Result(inst) => Some(&self[inst]),
            _ => None,
        }
    }

    /// The operands of a value that `op` computes from two.
    #[inline]
    pub fn binary(&self, op: Op, value: Value) -> Option<(Value, Value)> {
        self.producer(value).filter(|data| data.op == op).map(|data| (data.args[0], data.args[1]))
    }

    /// The operands of a value that `op` computes from a value and a constant.
    #[inline]
    pub fn binary_with_const(&self, op: Op, value: Value) -> Option<(Value, u64)> {
        self.binary(op, value).and_then(|(a, b)| Some((a, self.as_const(b)?)))
    }

    /// An address as what it is computed from, if anything, and the constant that is added.
    pub fn base_and_offset(&self, address: Value) -> (Option<Value>, u64) {
        match self.binary_with_const(Op::Add, address) {
            Some((base, offset)) => (Some(base), offset),
            None => self.as_const(address).map_or((Some(address), 0), |offset| (None, offset)),
        }
    }

    /// The one value that stands for these bits, cut to the type's width.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.mask();
        *self
            .constants
            .entry((ty, bits))
            .or_insert_with(|| self.values.push(ValueData { ty, def: ValueDef::Const(bits) }))
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.values.push(ValueData { ty, def: ValueDef::Param(block) });
        self[block].params.push(value);
        value
    }

    /// Makes an instruction that is in no block yet.
    pub fn add_inst(&mut self, op: Op, args: Values, results: &[Type], loc: Loc) -> Inst {
        let first_result = self.values.len() as u32;
        let inst = self.insts.push(InstData { op, args, loc, first_result, result_count: results.len() as u32 });
        for &ty in results {
            self.values.push(ValueData { ty, def: ValueDef::Result(inst) });
        }
        inst
    }

    /// Makes `old` stand for `new`. The caller removes what defined `old`.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        debug_assert!(old != new && self.as_const(old).is_none());
        self.values[old].def = ValueDef::Alias(new);
    }

    /// What a value stands for after any number of [`Function::replace`] calls.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let ValueDef::Alias(other) = self.def(value) {
            value = other;
        }
        value
    }

    /// Rewrites every use of a replaced value.
    pub fn resolve_aliases(&mut self) {
        let Function { blocks, insts, values, .. } = self;
        let mut resolve = |value: &mut Value| {
            if !matches!(values[*value].def, ValueDef::Alias(_)) {
                return;
            }
            let mut link = *value;
            while let ValueDef::Alias(other) = values[*value].def {
                *value = other;
            }
            // Shortening the chain keeps long ones from being walked once for each use.
            while let ValueDef::Alias(other) = values[link].def {
                values[link].def = ValueDef::Alias(*value);
                link = other;
            }
        };
        for block in blocks.values_mut() {
            for &inst in &block.insts {
                insts[inst].args.iter_mut().for_each(&mut resolve);
            }
            block.terminator.uses_mut().for_each(&mut resolve);
        }
    }

    /// The instructions of every block, in no useful order.
    pub fn all_insts(&self) -> impl Iterator<Item = &InstData> {
        self.blocks.values().flat_map(|block| &block.insts).map(|&inst| &self[inst])
    }

    /// Calls `change` on the instructions of every block.
    pub fn change_insts(&mut self, mut change: impl FnMut(&mut InstData)) {
        for &inst in self.blocks.values().flat_map(|block| &block.insts) {
            change(&mut self.insts[inst]);
        }
    }

    /// How many instructions its blocks hold.
    pub fn size(&self) -> usize {
        self.blocks.values().map(|block| block.insts.len()).sum()
    }
}

macro_rules! index_by {
    ($key:ty, $data:ty, $field:ident) => {
        impl Index<$key> for Function {
            type Output = $data;

            #[inline]
            fn index(&self, key: $key) -> &$data {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Function {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $data {
                &mut self.$field[key]
            }
        }
    };
}
index_by!(Block, BlockData, blocks);
index_by!(Inst, InstData, insts);
