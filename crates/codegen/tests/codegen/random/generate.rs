//! Random lowered kernels: any graph, every type, uniform and varying values mixed.
//!
//! A kernel takes an output buffer, an input buffer and a struct. Every block passes on a checksum, and fuel that each
//! backward edge needs. Floats hold whole numbers and never reach memory, so no NaN's bits or denormal can show.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use cruller_hw::Model;
use cruller_ir::{
    Access, AtomicOp, Block, Builder, Cfg, Dominators, Edge, FloatCond, FuncId, Function, IntCond, Linkage, Op,
    PrivateArray, Query, Sign, Surface, Terminator, Type, Type::*, Value, Values,
};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

/// Each work-item's share of the output and its private memory, and the size of the input and of the struct.
pub const BYTES: u32 = 128;
pub const OUTPUT: u16 = 0;
pub const INPUT: u16 = 1;
pub const STRUCT: u16 = 2;

/// They lie after the first [`BYTES`] of private memory. Together they are too large for the registers.
pub const ARRAYS: [PrivateArray; 3] = [
    PrivateArray { offset: BYTES, size: 72, element: 1 },
    PrivateArray { offset: 2 * BYTES, size: 80, element: 2 },
    PrivateArray { offset: 3 * BYTES, size: 128, element: 4 },
];

const FUEL: u64 = 12;
const INT_OPS: &[Op] = &[Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor, Op::MinS, Op::MinU, Op::MaxS, Op::MaxU];
const DWORD_OPS: &[Op] = &[Op::MulHiS, Op::MulHiU, Op::DivS, Op::DivU, Op::RemS, Op::RemU];
const FLOAT_OPS: &[Op] = &[Op::FAdd, Op::FSub, Op::FMul, Op::FMin, Op::FMax];

/// The entry is last.
pub fn functions(seed: u64, model: Model) -> PrimaryMap<FuncId, Function> {
    let mut random = SmallRng::seed_from_u64(seed);
    let types: &[Type] =
        if model.has_qwords() { &[I1, I8, I16, I32, I32, I64, F16, F32, F64] } else { &[I1, I8, I16, I32, I32, F32] };
    let mut functions = PrimaryMap::new();
    let subroutines = *[0, 0, 0, 1, 2].choose(&mut random).unwrap();
    for index in 0..=subroutines {
        let mut signature = |most: usize| -> Vec<Type> {
            let count = if index == subroutines { return Vec::new() } else { random.random_range(0..most) };
            std::iter::once(I32).chain((0..count).map(|_| *types.choose(&mut random).unwrap())).collect()
        };
        let func = Function::declare(format!("f{index}"), Linkage::Internal, signature(14), signature(10));
        let (build, pool, steady, arrays) = (Builder::new(func), Vec::new(), Vec::new(), Vec::new());
        let func = Generator { random: &mut random, model, types, callees: &functions, build, pool, steady, arrays }
            .function();
        functions.push(func);
    }
    functions
}

struct Generator<'a> {
    random: &'a mut SmallRng,
    model: Model,
    types: &'a [Type],
    callees: &'a PrimaryMap<FuncId, Function>,
    build: Builder,
    /// The values that the present block can use.
    pool: Vec<Value>,
    /// Values from the start of the kernel, which every lane has and so can be shuffled anywhere.
    steady: Vec<Value>,
    /// Those of [`ARRAYS`] that this function has filled.
    arrays: Vec<u16>,
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        *items.choose(self.random).unwrap()
    }

    fn pick_type(&mut self, wanted: impl Fn(Type) -> bool) -> Type {
        let types: Vec<_> = self.types.iter().copied().filter(|&ty| wanted(ty)).collect();
        self.pick(&types)
    }

    fn dword(&mut self, number: u32) -> Value {
        self.build.constant(I32, number.into())
    }

    fn with(&mut self, op: Op, value: Value, number: u32) -> Value {
        let number = self.dword(number);
        self.build.op(op, &[value, number])
    }

    fn value(&mut self, ty: Type) -> Value {
        let mut known: Vec<_> = self.pool.iter().copied().filter(|&value| self.build.ty(value) == ty).collect();
        if self.random.random() {
            known.drain(..known.len().saturating_sub(3));
        }
        if !known.is_empty() && self.random.random_ratio(7, 8) {
            return self.pick(&known);
        }
        let small = self.random.random_range(-3..9i64);
        let bits = match ty {
            F16 => half::f16::from_f32(small as f32).to_bits().into(),
            F32 => (small as f32).to_bits().into(),
            F64 => (small as f64).to_bits(),
            _ if self.random.random() => small as u64,
            _ => self.random.random::<u64>() >> self.random.random_range(0..56),
        };
        self.build.constant(ty, bits)
    }

    fn op(&mut self, op: Op, types: &[Type]) -> Value {
        let args: Values = types.iter().map(|&ty| self.value(ty)).collect();
        self.build.op(op, &args)
    }

    fn function(mut self) -> Function {
        let blocks = self.graph();
        let dominators = Dominators::new(&Cfg::new(&self.build.func));
        let mut pools = SecondaryMap::<Block, Vec<Value>>::new();
        let longest = self.pick(&[3, 8, 8, 30]);
        for &block in dominators.preorder() {
            self.build.block = block;
            let params = self.build.func[block].params.clone();
            let (fuel, mut sum) = if block == Function::ENTRY { self.start() } else { (params[0], params[1]) };
            if block != Function::ENTRY {
                self.pool = [&pools[dominators.parent(block)], &params[..1], &params[2..]].concat();
            }
            let old = self.pool.len();
            for _ in 0..self.random.random_range(0..longest) {
                let results = self.instruction();
                self.pool.extend(results);
            }
            let is_last = self.build.func[block].terminator.edges().is_empty();
            for index in if is_last && longest > 8 { 0 } else { old }..self.pool.len() {
                if self.random.random_ratio(1, 3) {
                    sum = self.fold(sum, self.pool[index]);
                }
            }
            self.terminate(&blocks, fuel, sum);
            pools[block] = std::mem::take(&mut self.pool);
        }
        self.build.func
    }

    /// Blocks and edges, without conditions or arguments so far. A block's first edge leads to the next block.
    fn graph(&mut self) -> Vec<Block> {
        let mut blocks = vec![Function::ENTRY];
        for _ in 0..self.random.random_range(0..14) {
            let block = self.build.func.add_block();
            let extra: Vec<_> = (0..self.random.random_range(0..4)).map(|_| self.pick_type(|_| true)).collect();
            [I32, I32].into_iter().chain(extra).for_each(|ty| _ = self.build.func.add_param(block, ty));
            blocks.push(block);
        }
        let unset = self.build.constant(I1, 0);
        let mut targeted = vec![false; blocks.len() + 1];
        for (index, &block) in blocks.iter().enumerate() {
            let (later, may_skip) = (&blocks[index + 1..], targeted[index + 1]);
            if later.is_empty() || (may_skip && self.random.random_ratio(1, 8)) {
                self.build.func[block].terminator = Terminator::Return(Values::new());
                continue;
            }
            let next = if may_skip && self.random.random() { self.pick(later) } else { later[0] };
            let other = match self.random.random_range(0..8) {
                0..2 => None,
                2..4 if index > 0 => Some(self.pick(&blocks[1..=index])),
                4 => Some(self.pick(later)),
                _ => Some(self.pick(&later[later.len().min(2) - 1..later.len().min(4)])),
            };
            other.into_iter().chain([next]).for_each(|to| targeted[to.as_u32() as usize] = true);
            self.build.func[block].terminator = match other {
                Some(other) => Terminator::Branch(unset, [next.into(), other.into()]),
                None => Terminator::Jump(next.into()),
            };
        }
        blocks
    }

    /// Gives the fuel and the checksum.
    fn start(&mut self) -> (Value, Value) {
        let id = self.build.typed(Op::Query(Query::LocalId(0)), &[], I32);
        self.pool = self.build.params().to_vec();
        if self.pool.is_empty() {
            for offset in (0..BYTES).step_by(16) {
                let offset = self.dword(offset);
                self.build.store(
                    Access { surface: Surface::Private, ..Access::aligned(16) },
                    offset,
                    &[id, offset, id, id],
                );
            }
            self.fill_arrays(id);
            for &ty in self.types.iter().filter(|&&ty| ty.is_int() && ty != I1) {
                let offset = self.with(Op::Mul, id, ty.bits() / 8);
                let offset = self.with(Op::And, offset, BYTES - 1);
                self.steady.extend(self.build.load(
                    Access { surface: Surface::Arg(INPUT), ..Access::aligned(1) },
                    offset,
                    ty,
                    1,
                ));
            }
        }
        // Without varying values to start from, most branches are uniform.
        if self.random.random_ratio(3, 4) {
            self.pool.extend(self.steady.iter().chain([&id]));
        }
        for _ in 0..3 {
            let uniform = self.read_struct();
            self.pool.push(uniform);
        }
        (self.build.constant(I32, FUEL), id)
    }

    fn fill_arrays(&mut self, id: Value) {
        self.arrays = (0..ARRAYS.len() as u16).filter(|_| self.random.random()).collect();
        for number in self.arrays.clone() {
            let PrivateArray { size, element, .. } = ARRAYS[usize::from(number)];
            let ty = Type::int(8 * element).unwrap();
            let own = self.build.zext_or_trunc(id, ty);
            for offset in (0..size).step_by(2 * element as usize) {
                let (values, offset) = ([own, self.build.constant(ty, offset.into())], self.dword(offset));
                self.build.store(
                    Access { surface: Surface::Array(number), ..Access::aligned(element) },
                    offset,
                    &values,
                );
            }
        }
    }

    fn fold(&mut self, sum: Value, value: Value) -> Value {
        let dword = match self.build.ty(value) {
            I64 => {
                let high = self.with(Op::ShrU, value, 29);
                let both = self.build.op(Op::Xor, &[value, high]);
                self.build.typed(Op::Trunc, &[both], I32)
            }
            F16 => {
                let float = self.build.typed(Op::FConvert, &[value], F32);
                return self.fold(sum, float);
            }
            F32 | F64 => self.build.typed(Op::FToS, &[value], I32),
            _ => self.build.zext_or_trunc(value, I32),
        };
        let sum = self.with(Op::Mul, sum, 33);
        self.build.op(Op::Add, &[sum, dword])
    }

    fn terminate(&mut self, blocks: &[Block], fuel: Value, sum: Value) {
        let targets: Vec<_> = self.build.func[self.build.block].terminator.edges().iter().map(|edge| edge.to).collect();
        let goes_back = targets.iter().any(|to| blocks[..=self.build.block.as_u32() as usize].contains(to));
        let fuel = if goes_back { self.with(Op::Sub, fuel, 1) } else { fuel };
        let mut edges = Vec::new();
        for to in targets {
            let types: Vec<_> = self.build.func[to].params[2..].iter().map(|&param| self.build.ty(param)).collect();
            edges.push(Edge {
                to,
                args: [fuel, sum].into_iter().chain(types.into_iter().map(|ty| self.value(ty))).collect(),
            });
        }
        match &edges[..] {
            [only] => self.build.terminate(Terminator::Jump(only.clone())),
            [onward, other] => {
                let mut condition = self.condition();
                if goes_back {
                    let has_fuel = self.with(Op::ICmp(IntCond::GtS), fuel, 0);
                    condition =
                        if self.random.random() { self.build.op(Op::And, &[condition, has_fuel]) } else { has_fuel };
                }
                self.build.branch(condition, other.clone(), onward.clone());
            }
            _ => self.finish(sum),
        }
    }

    fn finish(&mut self, sum: Value) {
        let types = self.build.func.results.clone();
        let mut results: Values = types.into_iter().map(|ty| self.value(ty)).collect();
        match results.first_mut() {
            Some(first) => *first = sum,
            None => {
                let zero = self.dword(0);
                let address = self.own_output(zero);
                self.build.store(Access { surface: Surface::Arg(OUTPUT), ..Access::aligned(4) }, address, &[sum]);
            }
        }
        self.build.terminate(Terminator::Return(results));
    }

    fn condition(&mut self) -> Value {
        let (int, float) = (self.pick_type(|ty| ty.is_int() && ty.bits() >= 32), self.pick_type(Type::is_float));
        let (int_cond, float_cond) = (self.pick(IntCond::ALL), self.pick(FloatCond::ALL));
        match self.random.random_range(0..8) {
            0 | 1 => self.op(Op::ICmp(int_cond), &[int, int]),
            2 => self.op(Op::FCmp(float_cond), &[float, float]),
            3 | 4 => {
                let (value, bit) = (self.value(I32), 1 << self.random.random_range(0..4));
                let bit = self.with(Op::And, value, bit);
                self.with(Op::ICmp(IntCond::Ne), bit, 0)
            }
            5 => {
                let (op, operands) = (self.pick(&[Op::And, Op::Or, Op::Xor]), [self.condition(), self.condition()]);
                self.build.op(op, &operands)
            }
            6 => {
                let operands = [self.condition(), self.build.constant(I1, 1)];
                self.build.op(Op::Xor, &operands)
            }
            _ => self.value(I1),
        }
    }

    fn instruction(&mut self) -> Values {
        let value = match self.random.random_range(0..24) {
            0..7 => self.integer(),
            7..10 => self.float(),
            10..14 => self.conversion(),
            14 | 15 => self.condition(),
            16 | 17 => {
                let (ty, condition) = (self.pick_type(|_| true), self.condition());
                let operands = [condition, self.value(ty), self.value(ty)];
                self.build.op(Op::Select, &operands)
            }
            18 => self.read_struct(),
            19 if !self.steady.is_empty() => {
                let operands = [*self.steady.choose(self.random).unwrap(), self.value(I32)];
                self.build.op(Op::Shuffle, &operands)
            }
            20 if !self.callees.is_empty() => {
                let callee = FuncId::from_u32(self.random.random_range(0..self.callees.len() as u32));
                let args: Values = self.callees[callee].params.iter().map(|&ty| self.value(ty)).collect();
                return self.build.multi(Op::Call(callee), &args, &self.callees[callee].results);
            }
            _ => return self.access(),
        };
        Values::from_slice(&[value])
    }

    fn integer(&mut self) -> Value {
        let ty = self.pick_type(|ty| ty.is_int() && ty.bits() >= 32);
        match self.random.random_range(0..10) {
            0 => {
                // The divisor is neither 0 nor -1.
                let (op, dividend, divisor) = (self.pick(DWORD_OPS), self.value(I32), self.value(I32));
                let even = self.with(Op::And, divisor, !1);
                let divisor = self.with(Op::Or, even, 2);
                self.build.op(op, &[dividend, divisor])
            }
            1 | 2 => {
                let op = self.pick(&[Op::Shl, Op::ShrS, Op::ShrU]);
                self.op(op, &[ty, I32])
            }
            3 => {
                let op = self.pick(&[Op::Abs, Op::Clz, Op::Popcount, Op::BitReverse]);
                self.op(op, &[if op == Op::Abs { ty } else { I32 }])
            }
            _ => {
                let op = self.pick(INT_OPS);
                self.op(op, &[ty, ty])
            }
        }
    }

    fn float(&mut self) -> Value {
        let ty = self.pick_type(Type::is_float);
        match self.random.random_range(0..8) {
            0 | 1 => self.op(Op::Fma, &[ty; 3]),
            2 => self.op(Op::FNeg, &[ty]),
            3 => self.op(Op::FAbs, &[ty]),
            4 if ty == F64 => {
                let operands = [self.value(ty), self.op(Op::FAbs, &[ty])];
                if self.random.random() { self.build.op(Op::FDiv, &operands) } else { self.op(Op::Sqrt, &[ty]) }
            }
            _ => {
                let op = self.pick(FLOAT_OPS);
                self.op(op, &[ty, ty])
            }
        }
    }

    fn conversion(&mut self) -> Value {
        let (from, to, signed) = (self.pick_type(|_| true), self.pick_type(|ty| ty != I1), self.random.random());
        let is_plain = |ty: Type| ty.bits() >= 32;
        let op = match (from.is_float(), to.is_float()) {
            (false, false) => Op::resize(from, to, if signed { Sign::Signed } else { Sign::Unsigned }),
            (true, true) => (from != to && (from == F32 || to == F32)).then_some(Op::FConvert),
            _ if !is_plain(from) || !is_plain(to) => None,
            (true, false) => Some(if signed { Op::FToS } else { Op::FToU }),
            (false, true) => Some(if signed { Op::SToF } else { Op::UToF }),
        };
        let Some(op) = op else { return self.conversion() };
        let value = self.value(from);
        self.build.typed(op, &[value], to)
    }

    /// A multiple of `align` below half of [`BYTES`].
    fn offset(&mut self, align: u32) -> Value {
        let mask = (BYTES / 2 - 1) & !(align - 1);
        if self.random.random_ratio(1, 3) {
            let offset = self.random.random::<u32>() & mask;
            return self.dword(offset);
        }
        let value = self.value(I32);
        self.with(Op::And, value, mask)
    }

    fn read_struct(&mut self) -> Value {
        let ty = self.pick_type(|ty| ty.is_int() && ty != I1);
        let offset = self.offset(ty.bits() / 8);
        self.build.typed(Op::ArgRead(STRUCT), &[offset], ty)
    }

    fn own_output(&mut self, offset: Value) -> Value {
        let id = self.build.typed(Op::Query(Query::LocalId(0)), &[], I32);
        let start = self.with(Op::Mul, id, BYTES);
        self.build.op(Op::Add, &[start, offset])
    }

    fn access(&mut self) -> Values {
        let ty = self.pick_type(|ty| ty.is_int() && ty != I1);
        let count = self.pick(&[1, 1, 1, 2, 3, 4, 8]);
        let align = (ty.bits() / 8) << self.random.random_range(0..3);
        let mut surface = self.pick(&[Surface::Arg(OUTPUT), Surface::Arg(INPUT), Surface::Private]);
        let array = ty.bits().min(32).ilog2() as u16 - 3;
        if self.arrays.contains(&array) && self.random.random() {
            surface = Surface::Array(array);
        }
        let reads = surface == Surface::Arg(INPUT) || self.random.random();
        let mut address = self.offset(align);
        if surface == Surface::Arg(OUTPUT) {
            address = self.own_output(address);
        }
        let may_update = surface == Surface::Arg(OUTPUT) && ty == I32;
        // Gen11's flat addresses need sums in halves, which only lowering makes.
        if self.model.has_qwords() == self.model.has_wide_addresses()
            && !surface.is_private()
            && self.random.random_ratio(1, 3)
        {
            let size_type = if self.types.contains(&I64) { I64 } else { I32 };
            let base = self.build.typed(Op::Query(Query::Address(surface)), &[], size_type);
            let offset = self.build.zext_or_trunc(address, size_type);
            (address, surface) = (self.build.op(Op::Add, &[base, offset]), Surface::Flat);
        }
        let access = Access { surface, ..Access::aligned(align) };
        if may_update && count == 1 {
            let update = self.pick(&[AtomicOp::Add, AtomicOp::MaxS, AtomicOp::CmpXchg]);
            let operands = [address, self.value(I32), self.value(I32)];
            let used = if update == AtomicOp::CmpXchg { 3 } else { 2 };
            return self.build.multi(Op::Atomic(update, access), &operands[..used], &[I32]);
        }
        if reads {
            return self.build.load(access, address, ty, count);
        }
        let values: Values = (0..count).map(|_| self.value(ty)).collect();
        self.build.store(access, address, &values);
        Values::new()
    }
}
