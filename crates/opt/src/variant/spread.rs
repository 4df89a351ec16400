//! Computes the vectors of a work-item that has a thread to itself with an element in each lane.
//!
//! A vector's instruction goes where its last element was computed. From there on, whatever wants an element takes it
//! from its lane. The scalar instructions stay, and those that nothing needs any more are removed later.
//! A vector with fewer elements than there are lanes is repeated along them.

use cranelift_entity::SecondaryMap;
use cruller_ir::{
    Access, Block, Builder, Cfg, Function, Inst, InstData, IntCond, Op, Query, Type, Value, ValueDef, Values,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::pack::ask;
use super::vectors::{Vector, Vectors, is_wide_access};
use crate::edit::{build, expand, first_that_holds};

pub fn spread(func: &mut Function, vectors: &Vectors, lanes: u32) {
    let cfg = Cfg::new(func);
    build(func, Function::ENTRY, |builder| {
        let (wide, computed, params, taken, votes, outcomes) = Default::default();
        let mut spreader = Spreader { builder, vectors, lanes, wide, computed, params, taken, votes, outcomes };
        spreader.add_params();
        cfg.order().iter().for_each(|&block| spreader.block(block));
    });
    expand(func, happen_once);
}

/// Has the first lane alone do an atomic, and speak for all after a volatile load.
fn happen_once(builder: &mut Builder, data: &InstData) -> Option<Values> {
    let types: Vec<Type> = data.results().map(|result| builder.ty(result)).collect();
    let results = match data.op {
        Op::Load(access) if access.volatile => builder.multi(data.op, &data.args, &types),
        Op::Atomic(..) => {
            let is_first = |builder: &mut Builder, _| {
                let lane = ask(builder, Query::LocalId(0));
                builder.op_const(Op::ICmp(IntCond::Eq), lane, 0)
            };
            first_that_holds(builder, &[true, false], &types, is_first, |builder, is_first| match is_first {
                true => builder.multi(data.op, &data.args, &types),
                false => smallvec![builder.constant(types[0], 0)],
            })
        }
        _ => return None,
    };
    let first = builder.constant(Type::I32, 0);
    Some(results.into_iter().map(|result| shuffle(builder, result, first)).collect())
}

fn shuffle(builder: &mut Builder, value: Value, lane: Value) -> Value {
    if builder.ty(value) != Type::I1 {
        return builder.op(Op::Shuffle, &[value, lane]);
    }
    let number = builder.zext_or_trunc(value, Type::I32);
    let moved = builder.op(Op::Shuffle, &[number, lane]);
    builder.op_const(Op::ICmp(IntCond::Ne), moved, 0)
}

struct Spreader<'a> {
    builder: &'a mut Builder,
    vectors: &'a Vectors,
    lanes: u32,
    /// The value with a vector in its lanes, once there is one.
    wide: SecondaryMap<Vector, Option<Value>>,
    /// How many of a vector's elements have been passed.
    computed: SecondaryMap<Vector, usize>,
    /// For each parameter that a block gains, the places of its elements among the old ones.
    params: SecondaryMap<Block, Vec<Vec<usize>>>,
    /// The elements that this block has taken from their lanes.
    taken: FxHashMap<Value, Value>,
    /// The conditions that join some of a vector's by `or` or by `and`, with a bit for each lane that they have.
    votes: FxHashMap<(Op, Value), (Vector, u32)>,
    /// What stands for those that have every lane.
    outcomes: SecondaryMap<Value, Option<Value>>,
}

impl Spreader<'_> {
    fn add_params(&mut self) {
        let func = &mut self.builder.func;
        let mut indices = SecondaryMap::new();
        for data in func.blocks.values() {
            data.params.iter().enumerate().for_each(|(index, &param)| indices[param] = index);
        }
        for (vector, data) in &self.vectors.all {
            if let ValueDef::Param(block) = func.def(data.model) {
                self.wide[vector] = Some(func.add_param(block, func.ty(data.model)));
                self.params[block].push(data.elements.iter().map(|&param| indices[param]).collect());
            }
        }
    }

    fn block(&mut self, block: Block) {
        self.builder.block = block;
        self.taken.clear();
        for inst in std::mem::take(&mut self.builder.func[block].insts) {
            self.inst(inst);
        }
        let mut terminator = std::mem::take(&mut self.builder.func[block].terminator);
        let mut added = Vec::new();
        for edge in terminator.edges() {
            let lists = self.params[edge.to].iter().map(|indices| indices.iter().map(|&at| edge.args[at]).collect());
            let lists: Vec<Values> = lists.collect();
            added.push(lists.iter().map(|elements| self.in_lanes(elements)).collect::<Values>());
        }
        terminator.uses_mut().for_each(|value| *value = self.scalar(*value));
        terminator.edges_mut().iter_mut().zip(added).for_each(|(edge, added)| edge.args.extend(added));
        self.builder.terminate(terminator);
    }

    fn inst(&mut self, inst: Inst) {
        let data = self.builder.func[inst].clone();
        self.builder.loc = data.loc;
        let vector = data.results().next().and_then(|result| self.vectors.places[result]).map(|(vector, _)| vector);
        match (data.op, vector) {
            (Op::Load(access), Some(vector)) => {
                let ty = self.builder.ty(data.result());
                let (access, address) = self.by_lanes(access, data.args[0], ty, data.results().len());
                self.wide[vector] = Some(self.builder.load(access, address, ty, 1)[0]);
                return;
            }
            (Op::Store(access), _) if is_wide_access(&data) && self.is_at_hand(&data.args[1..]) => {
                let (value, count) = (self.in_lanes(&data.args[1..]), data.args.len() - 1);
                let (access, address) = self.by_lanes(access, data.args[0], self.builder.ty(value), count);
                return self.builder.store(access, address, &[value]);
            }
            _ => {}
        }
        self.builder.func[inst].args = data.args.iter().map(|&arg| self.scalar(arg)).collect();
        self.builder.func[self.builder.block].insts.push(inst);
        let Some(vector) = vector else { return self.vote(&data) };
        self.computed[vector] += 1;
        let found = &self.vectors.all[vector];
        if self.computed[vector] == self.vectors.members(vector) {
            let args: Values = found.operands.iter().map(|elements| self.in_lanes(elements)).collect();
            self.wide[vector] = Some(self.builder.typed(data.op, &args, self.builder.ty(data.result())));
        }
    }

    /// Follows an `or` or an `and` of the conditions in one vector. Once it has them all, one ballot stands for it.
    fn vote(&mut self, data: &InstData) {
        if !matches!(data.op, Op::Or | Op::And) || self.builder.ty(data.result()) != Type::I1 {
            return;
        }
        let votes = |value: Value| match self.vectors.places[value] {
            Some((vector, lane)) => Some((vector, 1 << lane)),
            None => self.votes.get(&(data.op, value)).copied(),
        };
        let (Some((vector, some)), Some((other, more))) = (votes(data.args[0]), votes(data.args[1])) else { return };
        if vector != other {
            return;
        }
        self.votes.insert((data.op, data.result()), (vector, some | more));
        let has_all = (some | more).count_ones() as usize == self.vectors.all[vector].elements.len();
        if let Some(wide) = self.wide[vector].filter(|_| has_all) {
            let is_any = data.op == Op::Or;
            let decisive = if is_any { wide } else { self.builder.op_const(Op::Xor, wide, 1) };
            let ballot = self.builder.op(Op::Ballot, &[decisive]);
            let outcome = self.builder.op_const(Op::ICmp(if is_any { IntCond::Ne } else { IntCond::Eq }), ballot, 0);
            self.outcomes[data.result()] = Some(outcome);
        }
    }

    /// The access and the address with which each lane moves one of `count` consecutive values.
    fn by_lanes(&mut self, access: Access, address: Value, ty: Type, count: usize) -> (Access, Value) {
        let (address, lane, size) = (self.scalar(address), self.lane(count), ty.bits() / 8);
        let offset = self.builder.op_const(Op::Mul, lane, size.into());
        let offset = self.builder.zext_or_trunc(offset, self.builder.ty(address));
        (Access { align: size as u16, ..access }, self.builder.op(Op::Add, &[address, offset]))
    }

    /// Which of `count` elements each lane holds.
    fn lane(&mut self, count: usize) -> Value {
        let lane = ask(self.builder, Query::LocalId(0));
        if count < self.lanes as usize { self.builder.op_const(Op::RemU, lane, count as u64) } else { lane }
    }

    /// The wide value that has an element by now, and its lane.
    fn place(&self, element: Value) -> Option<(Value, u8)> {
        let (vector, lane) = self.vectors.places[element]?;
        Some((self.wide[vector]?, lane))
    }

    /// The same value in all lanes.
    fn scalar(&mut self, value: Value) -> Value {
        let Some((wide, lane)) = self.place(value) else { return self.outcomes[value].unwrap_or(value) };
        let lane = self.builder.constant(Type::I32, lane.into());
        *self.taken.entry(value).or_insert_with(|| shuffle(self.builder, wide, lane))
    }

    /// The wide value that holds all of these, and the lane of each.
    fn common_source(&self, elements: &[Value]) -> Option<(Value, Vec<u8>)> {
        let (source, _) = self.place(elements[0])?;
        let lanes = elements.iter().map(|&it| self.place(it).filter(|&(wide, _)| wide == source).map(|(_, lane)| lane));
        Some((source, lanes.collect::<Option<_>>()?))
    }

    /// The wide value of the same length that has most of these in their own lanes already.
    fn nearest(&self, elements: &[Value]) -> Option<Value> {
        let in_own_lane = |(&element, own): (&Value, u8)| {
            let (vector, _) = self.vectors.places[element].filter(|&(_, lane)| lane == own)?;
            self.wide[vector].filter(|_| self.vectors.all[vector].elements.len() == elements.len())
        };
        let sources: Values = elements.iter().zip(0..).filter_map(in_own_lane).collect();
        let has_most = |source: &Value| 2 * sources.iter().filter(|&other| other == source).count() > elements.len();
        sources.iter().copied().find(has_most)
    }

    /// Whether these can be had in lanes without moving each there.
    fn is_at_hand(&self, elements: &[Value]) -> bool {
        let is_one_value = elements.iter().all(|&other| other == elements[0]);
        // Repeated values can make a store longer than any vector, and the lanes are only as many as the longest needs.
        elements.len() <= self.lanes as usize
            && (is_one_value || self.nearest(elements).is_some() || self.common_source(elements).is_some())
    }

    /// A value with these in its lanes.
    fn in_lanes(&mut self, elements: &[Value]) -> Value {
        let nearest = self.nearest(elements);
        let is_missing = |this: &Self, lane: usize| match nearest {
            Some(wide) => this.place(elements[lane]) != Some((wide, lane as u8)),
            None => elements[lane] != elements[0],
        };
        let missing: Vec<usize> = (0..elements.len()).filter(|&lane| is_missing(self, lane)).collect();
        if let Some((source, lanes)) = self.common_source(elements).filter(|_| !missing.is_empty()) {
            let table = self.table(&lanes);
            return shuffle(self.builder, source, table);
        }
        let mut gathered = nearest.unwrap_or_else(|| self.scalar(elements[0]));
        for index in missing {
            let (lane, element) = (self.lane(elements.len()), self.scalar(elements[index]));
            let is_here = self.builder.op_const(Op::ICmp(IntCond::Eq), lane, index as u64);
            gathered = self.builder.op(Op::Select, &[is_here, element, gathered]);
        }
        gathered
    }

    /// A number below 16 for each lane, from constants of eight nibbles.
    fn table(&mut self, numbers: &[u8]) -> Value {
        let lane = self.lane(numbers.len());
        let nibbles = numbers.iter().rev().fold(0, |bits, &number| bits << 4 | u64::from(number));
        let [low, high] = [nibbles, nibbles >> 32].map(|bits| self.builder.constant(Type::I32, bits));
        let is_low = self.builder.op_const(Op::ICmp(IntCond::LtU), lane, 8);
        let (word, shift) =
            (self.builder.op(Op::Select, &[is_low, low, high]), self.builder.op_const(Op::Mul, lane, 4));
        let shifted = self.builder.op(Op::ShrU, &[word, shift]);
        self.builder.op_const(Op::And, shifted, 15)
    }
}
