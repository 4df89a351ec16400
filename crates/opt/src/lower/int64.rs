//! 64-bit integers as pairs of 32-bit ones, for targets without them.
//!
//! What needs all 64 bits in one place gets them joined just before: a flat address, an atomic, or a cast to `f64`.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Access, Builder, FloatCond, Function, InstData, IntCond, Op, Sign, Terminator, Type, Value, Values};
use smallvec::smallvec;

use crate::Env;
use crate::edit::expand_all;
use crate::rewrite::{Rewriter, float_bits};

/// The low half, then the high half.
type Pair = [Value; 2];

#[derive(Default)]
struct Splitter {
    pairs: SecondaryMap<Value, Option<Pair>>,
}

fn split_types(types: impl IntoIterator<Item = Type>) -> Vec<Type> {
    types.into_iter().flat_map(|ty| if ty == Type::I64 { vec![Type::I32; 2] } else { vec![ty] }).collect()
}

pub fn split_int64(func: &mut Function, _: &Env) {
    let mut splitter = Splitter::default();
    for block in func.blocks.keys() {
        for param in std::mem::take(&mut func[block].params) {
            match func.ty(param) {
                Type::I64 => splitter.pairs[param] = Some([(); 2].map(|()| func.add_param(block, Type::I32))),
                _ => func[block].params.push(param),
            }
        }
    }
    expand_all(func, &mut splitter, Splitter::inst, Splitter::terminator);
    func.params = split_types(func.params.clone());
    func.results = split_types(func.results.clone());
}

impl Splitter {
    fn flatten(&self, builder: &mut Builder, values: &[Value]) -> Values {
        let mut flat = Values::new();
        for &value in values {
            match (builder.func.as_const(value), self.pairs[value]) {
                (_, Some(pair)) => flat.extend(pair),
                (Some(bits), _) if builder.ty(value) == Type::I64 => {
                    flat.extend([bits, bits >> 32].map(|half| builder.constant(Type::I32, half)))
                }
                _ => flat.push(value),
            }
        }
        flat
    }

    fn terminator(&mut self, builder: &mut Builder, terminator: &mut Terminator) {
        if let Terminator::Return(values) = terminator {
            *values = self.flatten(builder, values);
        }
        terminator.edges_mut().iter_mut().for_each(|edge| edge.args = self.flatten(builder, &edge.args));
    }

    fn inst(&mut self, builder: &mut Builder, data: &InstData) -> Option<Values> {
        data.args.iter().copied().chain(data.results()).find(|&value| builder.ty(value) == Type::I64)?;
        let args = self.flatten(builder, &data.args);
        let types = split_types(data.results().map(|result| builder.ty(result)));
        let flat = match data.op.access() {
            Some(access) => {
                let (address, values) = args.split_at(if builder.ty(data.args[0]) == Type::I64 { 2 } else { 1 });
                access_memory(builder, data.op, access, address, values, &types)
            }
            None => lower(builder, data.op, &args, &types),
        };
        let mut flat = flat.into_iter();
        for result in data.results() {
            let first = flat.next()?;
            match builder.ty(result) {
                Type::I64 => self.pairs[result] = Some([first, flat.next()?]),
                _ => builder.func.replace(result, first),
            }
        }
        Some(Values::new())
    }
}

/// An operation on operands and results that are already split.
fn lower(builder: &mut Builder, op: Op, args: &[Value], results: &[Type]) -> Values {
    use Op::*;
    let pair = match (op, args) {
        (Bitcast, &[double]) => halves(builder, double),
        (Bitcast, &[low, high]) => return smallvec![builder.typed(Join, &[low, high], Type::F64)],
        (Join, &[low, high]) => [low, high],
        (LowHalf, &[half, _]) | (HighHalf, &[_, half]) => return smallvec![half],
        (Query(_), _) => {
            let whole = builder.typed(op, &[], Type::I64);
            halves(builder, whole)
        }
        (Trunc, &[low, _]) => return smallvec![builder.zext_or_trunc(low, results[0])],
        (ICmp(cond), &[a0, a1, b0, b1]) => return smallvec![compare(builder, cond, [a0, a1], [b0, b1])],
        (ZExt, &[value]) => [builder.zext_or_trunc(value, Type::I32), builder.constant(Type::I32, 0)],
        (SExt, &[value]) => {
            let low = builder.sext_or_trunc(value, Type::I32);
            [low, builder.op_const(ShrS, low, 31)]
        }
        (ArgRead(_), &[offset]) => {
            [offset, builder.op_const(Add, offset, 4)].map(|offset| builder.typed(op, &[offset], Type::I32))
        }
        (Shuffle, &[low, high, lane]) => [low, high].map(|half| builder.op(op, &[half, lane])),
        (Select, &[condition, a0, a1, b0, b1]) => select(builder, condition, [a0, a1], [b0, b1]),
        (Shl | ShrS | ShrU, &[low, high, count]) => shift(builder, op, [low, high], count),
        (Abs, &[low, high]) => {
            let sign = [builder.op_const(ShrS, high, 31); 2];
            let flipped = binary(builder, Xor, [low, high], sign);
            binary(builder, Sub, flipped, sign)
        }
        (Call(_), _) => return builder.multi(op, args, results),
        (_, &[a0, a1, b0, b1]) => binary(builder, op, [a0, a1], [b0, b1]),
        _ => unreachable!("`{}` on 64 bits was legalised before", op.name()),
    };
    Values::from_slice(&pair)
}

fn halves(builder: &mut Builder, whole: Value) -> Pair {
    [Op::LowHalf, Op::HighHalf].map(|op| builder.typed(op, &[whole], Type::I32))
}

/// The address that lies `bytes` after one of one or two halves.
fn address_after(builder: &mut Builder, address: &[Value], bytes: u64) -> Value {
    let &[low, high] = address else { return builder.op_const(Op::Add, address[0], bytes) };
    let step = [bytes, 0].map(|half| builder.constant(Type::I32, half));
    let sum = if bytes == 0 { [low, high] } else { binary(builder, Op::Add, [low, high], step) };
    builder.typed(Op::Join, &sum, Type::I64)
}

fn access_memory(
    builder: &mut Builder,
    op: Op,
    access: Access,
    address: &[Value],
    values: &[Value],
    results: &[Type],
) -> Values {
    /// Splitting may have doubled the values of an access, which can have only this many.
    const MOST_VALUES: usize = 16;
    let starts = (0..).step_by(4 * MOST_VALUES);
    let part_op = op.with_access(Access { align: access.align.min(4 * MOST_VALUES as u16), ..access });
    let mut found = Values::new();
    match op {
        Op::Load(_) => {
            for (types, start) in results.chunks(MOST_VALUES).zip(starts) {
                let address = address_after(builder, address, start);
                found.extend(builder.multi(part_op, &[address], types));
            }
        }
        Op::Store(_) => {
            for (part, start) in values.chunks(MOST_VALUES).zip(starts) {
                let address = address_after(builder, address, start);
                builder.inst(part_op, &[&[address], part].concat(), &[]);
            }
        }
        _ if results.len() == 1 => {
            let address = address_after(builder, address, 0);
            found.push(builder.typed(op, &[&[address], values].concat(), results[0]));
        }
        _ => {
            let mut args: Values = smallvec![address_after(builder, address, 0)];
            args.extend(values.chunks(2).map(|pair| builder.typed(Op::Join, pair, Type::I64)));
            let old = builder.typed(op, &args, Type::I64);
            found.extend(halves(builder, old));
        }
    }
    found
}

fn select(builder: &mut Builder, condition: Value, a: Pair, b: Pair) -> Pair {
    [0, 1].map(|half| builder.op(Op::Select, &[condition, a[half], b[half]]))
}

fn binary(builder: &mut Builder, op: Op, a: Pair, b: Pair) -> Pair {
    use Op::*;
    let first_wins = match op {
        MinS => IntCond::LtS,
        MinU => IntCond::LtU,
        MaxS => IntCond::GtS,
        MaxU => IntCond::GtU,
        Mul => {
            let parts = [(MulHiU, 0, 0), (Mul, 0, 1), (Mul, 1, 0)].map(|(op, x, y)| builder.op(op, &[a[x], b[y]]));
            let partial = builder.op(Add, &parts[..2]);
            return [builder.op(Mul, &[a[0], b[0]]), builder.op(Add, &[partial, parts[2]])];
        }
        _ => {
            let [low, high] = [0, 1].map(|half| builder.op(op, &[a[half], b[half]]));
            let wrapped = match op {
                Add => builder.op(ICmp(IntCond::LtU), &[low, a[0]]),
                Sub => builder.op(ICmp(IntCond::LtU), &[a[0], b[0]]),
                _ => return [low, high],
            };
            let carry = builder.zext_or_trunc(wrapped, Type::I32);
            return [low, builder.op(op, &[high, carry])];
        }
    };
    let condition = compare(builder, first_wins, a, b);
    select(builder, condition, a, b)
}

fn compare(builder: &mut Builder, cond: IntCond, a: Pair, b: Pair) -> Value {
    let mut test = |cond: IntCond, half: usize| builder.op(Op::ICmp(cond), &[a[half], b[half]]);
    if matches!(cond, IntCond::Eq | IntCond::Ne) {
        let halves = [test(cond, 0), test(cond, 1)];
        return builder.op(if cond == IntCond::Eq { Op::And } else { Op::Or }, &halves);
    }
    let (low, tie, high) = (test(cond.unsigned(), 0), test(IntCond::Eq, 1), test(cond, 1));
    builder.op(Op::Select, &[tie, low, high])
}

fn shift(builder: &mut Builder, op: Op, value: Pair, count: Value) -> Pair {
    // Bits leave the `source` half and enter the other.
    let (source, along, against) = if op == Op::Shl { (0, Op::Shl, Op::ShrU) } else { (1, Op::ShrU, Op::Shl) };
    let shifted = builder.op(op, &[value[source], count]);
    // Two steps, because a shift by 32 would count as none.
    let (once, rest) = (builder.op_const(against, value[source], 1), builder.op_const(Op::Xor, count, 31));
    let crossing = builder.op(against, &[once, rest]);
    let staying = builder.op(along, &[value[1 - source], count]);
    let receiver = builder.op(Op::Or, &[staying, crossing]);
    let fill = if op == Op::ShrS { builder.op_const(op, value[1], 31) } else { builder.constant(Type::I32, 0) };
    let whole_half = builder.op_const(Op::And, count, 32);
    let is_far = builder.op_const(Op::ICmp(IntCond::Ne), whole_half, 0);
    let [from, into] = select(builder, is_far, [fill, shifted], [shifted, receiver]);
    if op == Op::Shl { [from, into] } else { [into, from] }
}

/// An `i64` as an `f32`, in operations that can be split.
pub fn to_float(rewriter: &mut Rewriter, value: Value, sign: Sign) -> Value {
    let signed = sign == Sign::Signed;
    let magnitude = if signed { rewriter.op(Op::Abs, &[value]) } else { value };
    let high = rewriter.op_const(Op::ShrU, magnitude, 32);
    let high = rewriter.zext_or_trunc(high, Type::I32);
    let zeros = rewriter.op(Op::Clz, &[high]);
    // The top 32 bits, with a sticky bit for the rest, round as the whole would.
    let normal = rewriter.op(Op::Shl, &[magnitude, zeros]);
    let [rest, top] =
        [normal, rewriter.op_const(Op::ShrU, normal, 32)].map(|half| rewriter.zext_or_trunc(half, Type::I32));
    let sticky = rewriter.op_const(Op::MinU, rest, 1);
    let top = rewriter.op(Op::Or, &[top, sticky]);
    let rounded = rewriter.typed(Op::UToF, &[top], Type::F32);
    let (largest, lost) = (
        rewriter.func.constant(Type::I32, float_bits(Type::F32, 2f64.powi(32))),
        rewriter.op_const(Op::Shl, zeros, 23),
    );
    let mut scale = rewriter.op(Op::Sub, &[largest, lost]);
    if signed {
        let top = rewriter.op_const(Op::ShrU, value, 32);
        let top = rewriter.zext_or_trunc(top, Type::I32);
        let sign = rewriter.op_const(Op::And, top, 1 << 31);
        scale = rewriter.op(Op::Or, &[scale, sign]);
    }
    let scale = rewriter.typed(Op::Bitcast, &[scale], Type::F32);
    rewriter.op(Op::FMul, &[rounded, scale])
}

/// The halves of an `f32` that is not negative, as an integer.
fn float_halves(rewriter: &mut Rewriter, magnitude: Value) -> Pair {
    let power = |exponent: i32| float_bits(Type::F32, 2f64.powi(exponent));
    let scaled = rewriter.op_const(Op::FMul, magnitude, power(-32));
    let high = rewriter.op(Op::FTrunc, &[scaled]);
    let taken = rewriter.op_const(Op::FMul, high, power(32));
    let low = rewriter.op(Op::FSub, &[magnitude, taken]);
    [low, high].map(|half| rewriter.typed(Op::FToU, &[half], Type::I32))
}

/// An `f32` or an `f64` as an `i64`, in operations that can be split.
pub fn from_float(rewriter: &mut Rewriter, value: Value, sign: Sign) -> Value {
    let signed = sign == Sign::Signed;
    let ty = rewriter.ty(value);
    let power = |exponent: i32| float_bits(ty, 2f64.powi(exponent));
    let magnitude = if signed { rewriter.op(Op::FAbs, &[value]) } else { rewriter.op_const(Op::FMax, value, 0) };
    let halves = if ty == Type::F64 {
        super::doubles::to_halves(rewriter, magnitude)
    } else {
        float_halves(rewriter, magnitude)
    };
    let [low, high] = halves.map(|half| rewriter.zext_or_trunc(half, Type::I64));
    let high = rewriter.op_const(Op::Shl, high, 32);
    let whole = rewriter.op(Op::Or, &[high, low]);
    let overflows = rewriter.op_const(Op::FCmp(FloatCond::Ge), magnitude, power(64 - i32::from(signed)));
    let largest = rewriter.func.constant(Type::I64, u64::MAX >> u32::from(signed));
    if !signed {
        return rewriter.op(Op::Select, &[overflows, largest, whole]);
    }
    let is_negative = rewriter.op_const(Op::FCmp(FloatCond::Lt), value, 0);
    let sign = rewriter.sext_or_trunc(is_negative, Type::I64);
    let [flipped, limit] = [whole, largest].map(|number| rewriter.op(Op::Xor, &[number, sign]));
    let exact = rewriter.op(Op::Sub, &[flipped, sign]);
    rewriter.op(Op::Select, &[overflows, limit, exact])
}
