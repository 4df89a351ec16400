//! Makes values, one copy of each.
//!
//! A value that is the same in all lanes is handed out as a scalar, and any operation takes a scalar for a vector. A
//! uniform float is an [`Op::Extract`] of the vector that holds it, so it never really leaves the vector registers.

use std::ops::Deref;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::function::{Block, BlockData, Class, Exit, Function, Node, Phi, Value};
use super::lanes::{LaneSet, Lanes, MOST_LANES, Pattern, Picks};
use super::op::{Address, FloatMode, FloatOp, IntOp, Op, Precision, Test, Width};
use super::target::Target;

pub struct Builder {
    pub function: Function,
    /// Where new values come from.
    pub block: Block,
    /// The first pure values whose newest operand is this one. Most have so few, and they are still in the cache.
    users: SecondaryMap<Value, [Value; 3]>,
    /// The other pure values, but for constants.
    numbered: FxHashMap<(Op, Class, [Value; 4]), Value>,
    constants: FxHashMap<u32, Value>,
    patterns: FxHashMap<Lanes, Pattern>,
}

impl Deref for Builder {
    type Target = Function;

    fn deref(&self) -> &Function {
        &self.function
    }
}

impl Builder {
    /// Starts in [`Block::START`], with room for so many values.
    pub fn new(target: Target, values: usize) -> Builder {
        let (function, (numbered, constants, patterns)) = (Function::new(target), Default::default());
        let users = SecondaryMap::with_default([Value::NONE; _]);
        let mut builder = Builder { function, block: Block::SETUP, users, numbered, constants, patterns };
        builder.function.nodes.reserve(values);
        builder.begin_block(Vec::new());
        builder.begin_block(vec![Block::SETUP]);
        builder.function.blocks[Block::SETUP].exit = Exit::Jump(Block::START);
        builder
    }

    pub fn begin_block(&mut self, predecessors: Vec<Block>) -> Block {
        self.block = self.function.blocks.push(BlockData { predecessors, phis: Vec::new(), exit: Exit::End });
        self.block
    }

    /// Says how the current block ends.
    pub fn exit(&mut self, exit: Exit) {
        self.function.blocks[self.block].exit = exit;
    }

    pub fn phi(&mut self, class: Class, facts: Facts, inputs: Vec<Value>) -> Value {
        let value = self.pinned(Op::Phi(self.blocks[self.block].phis.len() as u32), class, &[], facts);
        self.function.blocks[self.block].phis.push(Phi { value, inputs });
        value
    }

    /// A value that is equal to no other.
    pub fn pinned(&mut self, op: Op, class: Class, args: &[Value], facts: Facts) -> Value {
        self.function.nodes.push(Node::new(op, class, args, self.block, facts))
    }

    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.pinned(op, Class::Effect, args, Facts::UNKNOWN);
    }

    /// A pure value, as it stands.
    pub fn pure(&mut self, op: Op, class: Class, args: &[Value], facts: Facts) -> Value {
        let node = Node::new(op, class, args, self.block, facts);
        if let Some(&newest) = args.iter().max() {
            for user in &mut self.users[newest] {
                if *user == Value::NONE {
                    *user = self.function.nodes.push(node);
                }
                let known = &self.function[*user];
                if (known.args, known.op, known.class) == (node.args, op, class) {
                    return *user;
                }
            }
        }
        *self.numbered.entry((op, class, node.args)).or_insert_with(|| self.function.nodes.push(node))
    }

    pub fn constant(&mut self, bits: u32) -> Value {
        *self.constants.entry(bits).or_insert_with(|| {
            let (op, facts) = (Op::Const(bits), Facts::of_constant(bits));
            self.function.nodes.push(Node::new(op, Class::Scalar, &[], self.block, facts))
        })
    }

    pub fn boolean(&mut self, set: bool) -> Value {
        self.constant(u32::from(set).wrapping_neg())
    }

    /// A dword that does not change during the dispatch.
    pub fn field(&mut self, address: Address) -> Value {
        self.pure(Op::Field(address), Class::Scalar, &[], Facts::UNKNOWN)
    }

    /// The set of all lanes.
    pub fn all(&self) -> LaneSet {
        LaneSet::run(0, self.target.lanes)
    }

    /// A constant for each lane.
    pub fn lanes(&mut self, mut of_lane: impl FnMut(usize) -> u32) -> Value {
        let width = self.target.lanes;
        let lanes: Lanes = std::array::from_fn(|lane| of_lane(lane & (width - 1)));
        if lanes == [lanes[0]; MOST_LANES] {
            return self.constant(lanes[0]);
        }
        let pattern = self.pattern(lanes);
        self.pure(Op::Lanes(pattern), Class::Vector, &[], Facts::of_lanes(&lanes))
    }

    pub fn mask_of(&mut self, lanes: LaneSet) -> Value {
        self.lanes(|lane| u32::from(lanes.has(lane)).wrapping_neg())
    }

    pub fn pattern(&mut self, lanes: Lanes) -> Pattern {
        *self.patterns.entry(lanes).or_insert_with(|| self.function.patterns.push(lanes))
    }

    pub fn is_scalar(&self, value: Value) -> bool {
        self[value].class == Class::Scalar
    }

    /// Whether it is a scalar that already fills a vector register.
    pub fn is_spread(&self, value: Value) -> bool {
        matches!(self[value].op, Op::Extract(_)) && self[self[value].args[0]].facts.uniform
    }

    /// An operand of a value, as it was handed to the builder.
    pub fn operand(&self, value: Value, index: usize) -> Value {
        self.unsplat(self[value].args[index])
    }

    /// The value as an operand of a vector instruction.
    pub fn vector(&mut self, value: Value) -> Value {
        let Node { op, args, facts, class, .. } = self[value];
        let facts = Facts { uniform: true, ..facts };
        match op {
            _ if class == Class::Vector => value,
            _ if self.is_spread(value) => args[0],
            Op::Extract(lane) => {
                let picks = Picks::new(|to| (to < self.target.lanes).then_some((0, lane.into())));
                self.pure(Op::Shuffle(picks), Class::Vector, &args[..1], facts)
            }
            _ => self.pure(Op::Splat, Class::Vector, &[value], facts),
        }
    }

    /// The inverse of [`Builder::vector`].
    pub fn scalar_if_uniform(&mut self, value: Value) -> Value {
        if self[value].facts.uniform { self.extract(value, 0) } else { value }
    }

    pub fn extract(&mut self, value: Value, lane: usize) -> Value {
        let (value, lane) = self.trace((value, lane));
        if self.is_scalar(value) {
            return value;
        }
        if let Some((base, offsets)) = self.affine(value) {
            return self.ramp(base, [offsets[lane]; MOST_LANES]);
        }
        let Node { op, facts, .. } = self[value];
        let facts = Facts { uniform: false, scattered: false, qwords: false, ..facts };
        let offset = 4 * lane;
        match op {
            Op::Field(address) => self.pure(Op::Field(address.plus(offset)), Class::Scalar, &[], facts),
            Op::GroupField(address) => self.pure(Op::GroupField(address.plus(offset)), Class::Scalar, &[], facts),
            _ => self.pure(
                Op::Extract(if self[value].facts.uniform { 0 } else { lane as u8 }),
                Class::Scalar,
                &[value],
                facts,
            ),
        }
    }

    /// An operation of the vector unit whose lanes are independent.
    pub fn lanewise(&mut self, op: Op, args: &[Value], facts: Facts) -> Value {
        let mut vectors = [Value::NONE; 4];
        for (vector, &arg) in vectors.iter_mut().zip(args) {
            *vector = self.vector(arg);
        }
        let vectors = &vectors[..args.len()];
        let single = !matches!(op, Op::Float(_, Precision::Double, _) | Op::Qword(_) | Op::Compare(_, Width::Qword));
        let uniform = single && vectors.iter().all(|&arg| self[arg].facts.uniform);
        let scattered = facts.scattered || vectors.iter().any(|&arg| self[arg].facts.scattered);
        let result = self.pure(op, Class::Vector, vectors, Facts { uniform, scattered, ..facts });
        self.scalar_if_uniform(result)
    }

    /// The value as a scalar, unless that is zero, plus a constant for each lane.
    pub fn affine(&self, value: Value) -> Option<(Option<Value>, Lanes)> {
        let Node { op, args, class, .. } = self[value];
        match op {
            Op::Const(bits) => Some((None, [bits; MOST_LANES])),
            Op::Lanes(pattern) => Some((None, self.function.patterns[pattern])),
            Op::Ramp(pattern) => Some((Some(self.unsplat(args[0])), self.function.patterns[pattern])),
            _ if class == Class::Scalar => {
                let (base, offset) = self.split_constant(value);
                Some((Some(base), [offset; MOST_LANES]))
            }
            _ => None,
        }
    }

    /// The value as another plus a constant.
    pub(super) fn split_constant(&self, value: Value) -> (Value, u32) {
        if self[value].op == Op::Int(IntOp::Add)
            && let Some(constant) = self.as_constant(self[value].args[1])
        {
            return (self.operand(value, 0), constant);
        }
        (value, 0)
    }

    /// The inverse of [`Builder::affine`].
    pub fn ramp(&mut self, base: Option<Value>, offsets: Lanes) -> Value {
        let (base, constant) = base.and_then(|base| self.affine(base)).map_or((None, 0), |(base, sum)| (base, sum[0]));
        let offsets: Lanes = std::array::from_fn(|lane| offsets[lane & (self.target.lanes - 1)].wrapping_add(constant));
        match base {
            None => self.lanes(|lane| offsets[lane]),
            Some(base) if offsets == [offsets[0]; MOST_LANES] => self.with(IntOp::Add, base, offsets[0]),
            Some(base) => {
                let facts = Facts::of_int(IntOp::Add, self[base].facts, Facts::of_lanes(&offsets), None);
                let pattern = self.pattern(offsets);
                let spread = self.pure(Op::Splat, Class::Vector, &[base], Facts { uniform: true, ..self[base].facts });
                self.pure(Op::Ramp(pattern), Class::Vector, &[spread], facts)
            }
        }
    }

    /// An operation whose second operand is a constant.
    pub fn with(&mut self, op: IntOp, value: Value, constant: u32) -> Value {
        let constant = self.constant(constant);
        self.int(op, value, constant)
    }

    pub fn compare_with(&mut self, test: Test, value: Value, constant: u32) -> Value {
        let constant = self.constant(constant);
        self.compare(test, value, constant)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.with(IntOp::Xor, value, u32::MAX)
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.int(IntOp::And, a, b)
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.int(IntOp::Or, a, b)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.int(IntOp::Add, a, b)
    }

    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.int(IntOp::Sub, a, b)
    }

    pub fn negate(&mut self, value: Value) -> Value {
        let zero = self.constant(0);
        self.sub(zero, value)
    }

    /// The mask of the lanes that are not zero.
    pub fn nonzero(&mut self, value: Value) -> Value {
        let zero = self.compare_with(Test::Equal, value, 0);
        self.not(zero)
    }

    pub fn float(&mut self, op: FloatOp, precision: Precision, mode: FloatMode, args: &[Value]) -> Value {
        let facts = match (op, precision) {
            (FloatOp::Compare(_), _) => Facts::MASK,
            (FloatOp::Narrow, Precision::Single) => Facts::at_most(0xffff),
            (FloatOp::ToInt | FloatOp::ToUint, _) => Facts::LOADED,
            (FloatOp::Narrow, _) | (_, Precision::Single) => Facts::UNKNOWN,
            (_, Precision::Double) => Facts::QWORDS,
        };
        self.lanewise(Op::Float(op, precision, mode), args, facts)
    }

    /// A bit for each lane of a mask.
    pub fn mask_bits(&mut self, mask: Value) -> Value {
        let all = u32::from(self.all().0);
        if let Some(lanes) = self.as_lanes(mask) {
            return self.constant(u32::from(LaneSet::of(|lane| lanes[lane] >> 31 == 1).0) & all);
        }
        if self.is_scalar(mask) {
            return self.with(IntOp::And, mask, all);
        }
        // Where masks have registers, the compare itself will be negated.
        if let Some(inverse) = self.inverse(mask).filter(|_| !self.target.masks) {
            let bits = self.mask_bits(inverse);
            return self.with(IntOp::Xor, bits, all);
        }
        self.pure(Op::MaskBits, Class::Scalar, &[mask], Facts::at_most(all))
    }

    /// The scalar mask of whether any lane of any mask is set.
    pub fn any(&mut self, masks: &[Value]) -> Value {
        let masks: Vec<Value> = masks.iter().copied().filter(|&mask| self.as_constant(mask) != Some(0)).collect();
        if let Some(any) = self.any_beyond_threshold(&masks) {
            return any;
        }
        let none = self.constant(0);
        let union = masks.into_iter().fold(none, |union, mask| self.or(union, mask));
        if self.is_scalar(union) {
            return union;
        }
        let bits = self.mask_bits(union);
        self.nonzero(bits)
    }

    /// If the masks compare one scalar with ids that cannot wrap, only the lowest or highest id needs comparing.
    fn any_beyond_threshold(&mut self, masks: &[Value]) -> Option<Value> {
        let (mut shared, mut offsets) = (None, Vec::new());
        for &mask in masks {
            let inverse = self.inverse(mask);
            let test = inverse.unwrap_or(mask);
            (self[test].op == Op::Compare(Test::Greater, Width::Dword) && !self.is_scalar(test)).then_some(())?;
            let side = usize::from(self.is_scalar(self.operand(test, 0)));
            let (ids, bound) = (self.operand(test, side), self.operand(test, 1 - side));
            let (base, lanes) = self.affine(ids).filter(|_| self[ids].facts.is_positive() && self.is_scalar(bound))?;
            let form = (base, bound, side, inverse.is_some());
            (*shared.get_or_insert(form) == form).then_some(())?;
            offsets.extend(lanes);
        }
        let (base, bound, side, inverted) = shared?;
        let offset = if (side == 0) == inverted { offsets.into_iter().min() } else { offsets.into_iter().max() };
        let id = self.ramp(base, [offset?; MOST_LANES]);
        let test =
            if side == 0 { self.compare(Test::Greater, id, bound) } else { self.compare(Test::Greater, bound, id) };
        Some(if inverted { self.not(test) } else { test })
    }

    /// The exit that goes to the first target if a scalar mask is set.
    pub fn branch(&mut self, mask: Value, [set, clear]: [Block; 2]) -> Exit {
        let Node { op, args, .. } = self[mask];
        match (self.inverse(mask), op) {
            (Some(inverse), _) => self.branch(inverse, [clear, set]),
            (None, Op::Compare(test, _)) => Exit::Branch(test, [args[0], args[1]], [set, clear]),
            _ => Exit::Branch(Test::Equal, [mask, self.constant(0)], [clear, set]),
        }
    }
}
