//! The walk of the dominator tree, and the means to build instructions during it.

use cranelift_entity::SecondaryMap;
use cruller_ir::{
    Block, Cfg, Dominators, Edge, Effect, Function, Inst, InstData, Loc, Op, Shape, Sign, Terminator, Type, Value,
    Values,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::evaluate::evaluate;
use crate::Env;
use crate::dead_code::{remove_dead_code, remove_unused};

/// A pure computation: its operation, result type and operands.
type Key = (Op, Type, [Option<Value>; 3]);

pub struct Rewriter<'a> {
    pub func: &'a mut Function,
    pub env: &'a Env<'a>,
    pub block: Block,
    dominators: &'a Dominators,
    loc: Loc,
    /// The new contents of `block`.
    insts: Vec<Inst>,
    /// The latest place of each computation. In dominator preorder, one that is out of scope stays so.
    computed: FxHashMap<Key, (Value, Block)>,
    /// Conditions that a branch has settled for the blocks that this one dominates.
    settled: FxHashMap<Value, (bool, Block)>,
    /// Whether every edge is still where it was.
    has_same_graph: bool,
    /// For each integer, a mask outside which it is surely zero.
    pub(super) maybe_set: SecondaryMap<Value, u64>,
}

/// Folds, numbers values and removes dead code.
pub fn simplify(func: &mut Function, env: &Env) {
    rewrite(func, env, |_, _| None);
}

/// Simplifies, and replaces each instruction for which `visit` gives new results.
pub fn rewrite(func: &mut Function, env: &Env, mut visit: impl FnMut(&mut Rewriter, &InstData) -> Option<Values>) {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let size = func.size();
    let computed = FxHashMap::with_capacity_and_hasher(size, Default::default());
    let maybe_set = func.value_table(u64::MAX);
    let mut rewriter = Rewriter {
        func,
        env,
        block: Function::ENTRY,
        dominators: &dominators,
        loc: Loc::NONE,
        insts: Vec::with_capacity(size),
        computed,
        settled: FxHashMap::default(),
        has_same_graph: true,
        maybe_set,
    };
    for &block in dominators.preorder() {
        rewriter.block = block;
        if !rewriter.enter(&cfg) {
            rewriter.func[block].terminator = Terminator::Unreachable;
            rewriter.has_same_graph = false;
            continue;
        }
        let mut insts = std::mem::take(&mut rewriter.func[block].insts);
        for inst in insts.drain(..) {
            rewriter.revisit(inst, &mut visit);
        }
        insts.append(&mut rewriter.insts);
        rewriter.func[block].insts = insts;
        rewriter.fold_branch();
    }
    let has_same_graph = rewriter.has_same_graph;
    func.resolve_aliases();
    if has_same_graph { remove_unused(func, &cfg) } else { remove_dead_code(func) }
}

impl Rewriter<'_> {
    /// Whether the block can still be reached. Replaces parameters that get one value on every remaining edge.
    fn enter(&mut self, cfg: &Cfg) -> bool {
        let block = self.block;
        let leads_here = |from: Block| self.func[from].terminator.edges().iter().any(|edge| edge.to == block);
        let enters = |&from: &Block| !self.dominators.dominates(block, from) && leads_here(from);
        if block == Function::ENTRY || !cfg.predecessors(block).iter().any(enters) {
            return block == Function::ENTRY;
        }
        if let &[from] = cfg.predecessors(block)
            && let Terminator::Branch(condition, [then, _]) = &self.func[from].terminator
        {
            self.settled.insert(*condition, (then.to == block, block));
        }
        for index in 0..self.func[block].params.len() {
            let func = &*self.func;
            let param = func[block].params[index];
            let only = {
                let passed = cfg.incoming_at(func, block, index).map(|value| func.resolve(value));
                let mut others = passed.filter(|&value| value != param);
                others.next().filter(|&first| others.all(|value| value == first))
            };
            if let Some(value) = only {
                self.func.replace(param, value);
            }
        }
        true
    }

    fn revisit(&mut self, inst: Inst, visit: &mut impl FnMut(&mut Rewriter, &InstData) -> Option<Values>) {
        let mut data = self.func[inst].clone();
        data.args.iter_mut().for_each(|arg| *arg = self.func.resolve(*arg));
        self.loc = data.loc;
        let replacement = visit(self, &data).or_else(|| self.fold_effect(&data));
        if let Some(values) = replacement {
            return data.results().zip(values).for_each(|(old, new)| self.func.replace(old, new));
        }
        if data.op.effect() != Effect::Pure {
            self.func[inst].args = data.args;
            return self.insts.push(inst);
        }
        let result = data.result();
        let value = self.pure(data.op, data.args, self.func.ty(result), Some(inst));
        if value != result {
            self.func.replace(result, value);
        }
    }

    /// The simplest value for a pure operation. If it has to be computed, `reuse` is the instruction to do it.
    fn pure(&mut self, mut op: Op, mut args: Values, ty: Type, reuse: Option<Inst>) -> Value {
        self.order_operands(&mut op, &mut args);
        if let Some(value) = self.fold(op, &args, ty) {
            return value;
        }
        let maybe_set = self.bits_of(op, &args, ty);
        if maybe_set == 0 {
            return self.func.constant(ty, 0);
        }
        let key = (op, ty, [0, 1, 2].map(|index| args.get(index).copied()));
        let slot = self.computed.entry(key);
        if let std::collections::hash_map::Entry::Occupied(known) = &slot
            && self.dominators.dominates(known.get().1, self.block)
        {
            return known.get().0;
        }
        let inst = reuse.unwrap_or_else(|| self.func.add_inst(op, Values::new(), &[ty], self.loc));
        let data = &mut self.func[inst];
        (data.op, data.args) = (op, args);
        let value = data.result();
        slot.insert_entry((value, self.block));
        self.insts.push(inst);
        self.maybe_set[value] = maybe_set;
        value
    }

    /// Puts a constant second, and otherwise the older value first, where the order is free.
    fn order_operands(&self, op: &mut Op, args: &mut Values) {
        let swapped = match *op {
            Op::ICmp(cond) => Op::ICmp(cond.swapped()),
            Op::FCmp(cond) => Op::FCmp(cond.swapped()),
            _ if op.is_commutative() || *op == Op::Fma => *op,
            _ => return,
        };
        let rank = |value: Value| (self.func.as_const(value).is_some(), value);
        if rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
            *op = swapped;
        }
    }

    fn fold(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        let Some(&first) = args.first() else { return self.fold_query(op, ty) };
        if matches!(op.shape(), Shape::Float(_)) && !self.env.folds_floats {
            return None;
        }
        if let Some(value) = self.fold_constants(op, args, ty) {
            return Some(value);
        }
        match op.shape() {
            Shape::Int(2) => self.fold_binary(op, first, args[1], ty),
            Shape::Shift => self.fold_shift(op, first, args[1], ty),
            Shape::Float(_) => self.fold_float(op, args, ty),
            Shape::Convert => self.fold_conversion(op, first, ty),
            Shape::Int(_) | Shape::Special => self.fold_special(op, args, ty),
        }
    }

    fn fold_constants(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        // Most instructions fail this first test.
        self.func.as_const(args[0])?;
        let constants: SmallVec<[u64; 3]> = args.iter().map(|&arg| self.func.as_const(arg)).collect::<Option<_>>()?;
        let from = self.func.ty(args[0]);
        // Where the hardware flushes denormals, what becomes of one is its to say.
        let flushes =
            !self.env.target.float_denormals && (matches!(op.shape(), Shape::Float(_)) || matches!(op, Op::FCmp(_)));
        let may_flush = |bits: u64| flushes && from == Type::F32 && f32::from_bits(bits as u32).is_subnormal();
        if constants.iter().any(|&bits| may_flush(bits)) {
            return None;
        }
        let bits = evaluate(op, from, &constants, ty).filter(|&bits| ty == Type::I1 || !may_flush(bits))?;
        Some(self.func.constant(ty, bits))
    }

    fn fold_branch(&mut self) {
        let Terminator::Branch(condition, edges) = &self.func[self.block].terminator else { return };
        let mut condition = self.func.resolve(*condition);
        let mut edges: [Edge; 2] = edges.clone();
        if let Some(positive) = self.negation_of(condition) {
            condition = positive;
            edges.swap(0, 1);
            self.has_same_graph = false;
        }
        let [then, otherwise] = edges;
        let settled = self.settled.get(&condition).filter(|&&(_, below)| self.dominators.dominates(below, self.block));
        self.func[self.block].terminator =
            match settled.map(|&(holds, _)| holds.into()).or(self.func.as_const(condition)) {
                Some(0) => Terminator::Jump(otherwise),
                None if then != otherwise => Terminator::Branch(condition, [then, otherwise]),
                _ => Terminator::Jump(then),
            };
        self.has_same_graph &= matches!(self.func[self.block].terminator, Terminator::Branch(..));
    }

    /// A pure operation with a result of the given type.
    pub fn typed(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.pure(op, Values::from_slice(args), ty, None)
    }

    /// A pure operation whose operands decide its type.
    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        self.typed(op, args, self.func.result_type(op, args))
    }

    /// An operation on a value and a constant.
    pub fn op_const(&mut self, op: Op, value: Value, bits: u64) -> Value {
        let constant = self.func.second_operand(op, value, bits);
        self.op(op, &[value, constant])
    }

    /// An unsigned integer as another type.
    pub fn zext_or_trunc(&mut self, value: Value, to: Type) -> Value {
        self.resize(value, to, Sign::Unsigned)
    }

    /// A signed integer as another type.
    pub fn sext_or_trunc(&mut self, value: Value, to: Type) -> Value {
        self.resize(value, to, Sign::Signed)
    }

    /// Extends or truncates an integer, if it has another type.
    pub fn resize(&mut self, value: Value, to: Type, sign: Sign) -> Value {
        Op::resize(self.ty(value), to, sign).map_or(value, |op| self.typed(op, &[value], to))
    }

    /// An instruction with an effect, which is emitted as it is.
    pub fn emit(&mut self, op: Op, args: &[Value], ty: Type, results: usize) -> Values {
        let types: SmallVec<[Type; 16]> = smallvec![ty; results];
        let inst = self.func.add_inst(op, Values::from_slice(args), &types, self.loc);
        self.insts.push(inst);
        self.func[inst].results().collect()
    }

    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    /// The operation and operand of a value computed from one other.
    pub fn unary(&self, value: Value) -> Option<(Op, Value)> {
        self.func.producer(value).filter(|data| data.args.len() == 1).map(|data| (data.op, data.args[0]))
    }

    pub(super) fn negation_of(&self, value: Value) -> Option<Value> {
        self.func
            .binary_with_const(Op::Xor, value)
            .filter(|&(_, bits)| bits == self.ty(value).mask())
            .map(|(inner, _)| inner)
    }
}
