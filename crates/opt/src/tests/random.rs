//! Random straight-line code must compute the same after folding, legalising, narrowing and splitting.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use cruller_ir::{Builder, FloatCond, Function, IntCond, Linkage, Op, Sign, Terminator, Type, Value, verify};
use rand::prelude::*;

use crate::lower::{legalise, split_int64};
use crate::passes::narrow_int64;
use crate::rewrite::{evaluate, float_bits, simplify};
use crate::{Env, Settings};

const INTS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const INPUTS: usize = 3;

fn awkward(rng: &mut SmallRng) -> u64 {
    let power = 1u64 << rng.random_range(0..64);
    let any: u64 = rng.random();
    *[0, 1, u64::MAX, power, power - 1, power.wrapping_neg(), power + 1, any, any >> rng.random_range(0..64), any % 40]
        .choose(rng)
        .unwrap()
}

fn any_sign(rng: &mut SmallRng) -> Sign {
    if rng.random() { Sign::Signed } else { Sign::Unsigned }
}

struct Generator<'a> {
    builder: Builder,
    rng: &'a mut SmallRng,
    values: Vec<Value>,
    floats: &'a [Type],
}

impl Generator<'_> {
    fn int(&mut self, ty: Type) -> Value {
        if self.rng.random_ratio(1, 3) {
            return self.builder.constant(ty, awkward(self.rng));
        }
        let recent = &self.values[self.values.len().saturating_sub(4)..];
        let (value, sign) = (*recent.choose(self.rng).unwrap(), any_sign(self.rng));
        self.builder.resize(value, ty, sign)
    }

    fn step(&mut self) -> Value {
        use Op::*;
        let ty = *INTS.choose(self.rng).unwrap();
        let (a, b) = (self.int(ty), self.int(ty));
        match self.rng.random_range(0..9) {
            0..=3 => {
                let ops = [Add, Sub, Mul, And, And, Or, Or, Xor, MinS, MinU, MaxS, MaxU, MulHiS, MulHiU];
                self.builder.op(*ops.choose(self.rng).unwrap(), &[a, b])
            }
            4 => {
                let count = self.int(Type::I32);
                self.builder.op(*[Shl, ShrS, ShrU].choose(self.rng).unwrap(), &[a, count])
            }
            5 => {
                let divisor =
                    Some(awkward(self.rng) & ty.mask()).filter(|&bits| bits != 0 && bits != ty.mask()).unwrap_or(7);
                self.builder.op_const(*[DivS, DivU, RemS, RemU].choose(self.rng).unwrap(), a, divisor)
            }
            6 => {
                let holds = self.builder.op(ICmp(*IntCond::ALL.choose(self.rng).unwrap()), &[a, b]);
                let (other, magnitude) = (self.int(ty), self.builder.op(Abs, &[b]));
                let sides = *[[a, b], [b, a], [other, magnitude]].choose(self.rng).unwrap();
                self.builder.op(Select, &[holds, sides[0], sides[1]])
            }
            7 => {
                let holds = self.builder.op(ICmp(*IntCond::ALL.choose(self.rng).unwrap()), &[a, b]);
                self.builder.resize(holds, ty, any_sign(self.rng))
            }
            _ => self.through_floats(a),
        }
    }

    fn through_floats(&mut self, int: Value) -> Value {
        use Op::*;
        let [first, second] = [(); 2].map(|()| *self.floats.choose(self.rng).unwrap());
        let float = self.builder.typed(*[SToF, UToF].choose(self.rng).unwrap(), &[int], first);
        let factor = *[1.0, -1.0, 0.3, 1024.0, -7.7].choose(self.rng).unwrap();
        let mut float =
            self.builder.op_const(*[FMul, FDiv, FAdd].choose(self.rng).unwrap(), float, float_bits(first, factor));
        if first != second {
            float = self.builder.typed(FConvert, &[float], second);
        }
        match self.rng.random_range(0..4) {
            0 => self.builder.typed(Bitcast, &[float], Type::int(second.bits()).unwrap()),
            1 => self.builder.op_const(FCmp(*FloatCond::ALL.choose(self.rng).unwrap()), float, 0),
            _ => self.builder.typed(*[FToS, FToU].choose(self.rng).unwrap(), &[float], *INTS.choose(self.rng).unwrap()),
        }
    }
}

/// A function from pairs of `i32` to pairs of `i32`, so that splitting leaves its signature alone.
fn generate(rng: &mut SmallRng, floats: &[Type]) -> Function {
    let mut builder =
        Builder::new(Function::declare("random", Linkage::Internal, vec![Type::I32; 2 * INPUTS], vec![Type::I32; 2]));
    let join = |pair: &[Value]| {
        let [low, high] = [pair[0], pair[1]]
            .map(|half| builder.func.add_inst(Op::ZExt, [half][..].into(), &[Type::I64], builder.loc));
        builder.func[Function::ENTRY].insts.extend([low, high]);
        let high = builder.op_const(Op::Shl, builder.func[high].result(), 32);
        builder.op(Op::Or, &[builder.func[low].result(), high])
    };
    let params: Vec<Value> = (0..2 * INPUTS as u32).map(Value::from_u32).collect();
    let values = params.chunks(2).map(join).collect();
    let mut generator = Generator { builder, rng, values, floats };
    for _ in 0..generator.rng.random_range(1..7) {
        let value = generator.step();
        generator.values.push(value);
    }
    let Generator { mut builder, values, .. } = generator;
    let last = builder.zext_or_trunc(*values.last().unwrap(), Type::I64);
    let high = builder.op_const(Op::ShrU, last, if rng.random() { 32 } else { 0 });
    let halves = [last, high].map(|half| builder.zext_or_trunc(half, Type::I32));
    builder.terminate(Terminator::Return(halves[..].into()));
    builder.func
}

fn interpret(func: &Function, inputs: &[u64]) -> Vec<u64> {
    let block = &func[Function::ENTRY];
    let mut known = SecondaryMap::<Value, u64>::new();
    block.params.iter().zip(inputs).for_each(|(&param, &bits)| known[param] = bits);
    for data in block.insts.iter().map(|&inst| &func[inst]) {
        let args: Vec<u64> = data.args.iter().map(|&arg| func.as_const(arg).unwrap_or(known[arg])).collect();
        // Only the smaller of two zeros is left open, and nothing here depends on its sign.
        let unspecified = (data.op == Op::FMax).then_some(0);
        known[data.result()] =
            evaluate(data.op, func.ty(data.args[0]), &args, func.ty(data.result())).or(unspecified).unwrap();
    }
    block.terminator.operands().iter().map(|&value| func.as_const(value).unwrap_or(known[value])).collect()
}

fn check(pointer_bits: u32, floats: &[Type], passes: &[fn(&mut Function, &Env)]) {
    let (target, globals) = (super::target(pointer_bits), PrimaryMap::new());
    let env = Env::new(Settings { target: &target, optimise: true, verify: true }, &globals, None);
    for seed in 0..6000 {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let original = generate(rng, floats);
        let mut changed = original.clone();
        passes.iter().for_each(|pass| pass(&mut changed, &env));
        verify(&changed, &PrimaryMap::new(), &target).unwrap();
        let is_left = |value: Value| changed.ty(value) == Type::I64 && !target.native_int64;
        assert!(!changed.all_insts().any(|data| is_left(data.result())), "seed {seed}: {changed}");
        for _ in 0..6 {
            let inputs: Vec<u64> =
                (0..INPUTS).map(|_| awkward(rng)).flat_map(|bits| [bits & Type::I32.mask(), bits >> 32]).collect();
            assert_eq!(
                interpret(&original, &inputs),
                interpret(&changed, &inputs),
                "seed {seed} on {inputs:x?}:\n{original}{changed}"
            );
        }
    }
}

#[test]
fn with_native_64_bit_integers() {
    check(64, &[Type::F16, Type::F32, Type::F64], &[simplify, legalise, narrow_int64]);
}

#[test]
fn with_pairs() {
    check(32, &[Type::F32], &[simplify, legalise, narrow_int64, split_int64, simplify]);
}
