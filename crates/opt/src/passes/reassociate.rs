//! Regroups each lowered address as a sum: what changes least first, uniform terms together, the constant last. Loops
//! then hoist most of it, a lane adds little, and neighbouring accesses share a base.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Cfg, Dominators, Function, Loops, Op, Surface, Type, Uniformity, Value, Values};
use smallvec::{SmallVec, smallvec};

use crate::Env;
use crate::rewrite::{Rewriter, rewrite};

/// How many additions and scalings one address is taken apart through.
const MOST_STEPS: u32 = 24;

/// The largest constant that is taken out of a sign-extended index. The result differs only for an index within this
/// much of -2^31, that many elements before its pointer.
const MOST_PEELED: u64 = 1 << 16;

/// When and where a value changes: the depth of the deepest loop that it depends on, and whether it varies by lane.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    depth: u32,
    varies: bool,
}

pub fn reassociate_addresses(func: &mut Function, env: &Env) {
    let ranks = rank_values(func, env);
    rewrite(func, env, |rewriter, data| {
        if let Op::ArgRead(_) = data.op {
            let offset = regroup(rewriter, data.args[0], &ranks);
            return (offset != data.args[0])
                .then(|| smallvec![rewriter.typed(data.op, &[offset], rewriter.ty(data.result()))]);
        }
        let mut access = data.op.access()?;
        let address = regroup(rewriter, data.args[0], &ranks);
        // These surfaces start aligned, so the offset's own low zeros count.
        if access.surface.is_private() || matches!(access.surface, Surface::Local | Surface::Data) {
            access.align = access.align.max(1 << rewriter.maybe_set(address).trailing_zeros().min(4));
        }
        let op = data.op.with_access(access);
        if address == data.args[0] && op == data.op {
            return None;
        }
        let args: Values = std::iter::once(address).chain(data.args[1..].iter().copied()).collect();
        let ty = data.results().next().map_or(Type::I32, |result| rewriter.ty(result));
        Some(rewriter.emit(op, &args, ty, data.results().len()))
    });
}

fn regroup(rewriter: &mut Rewriter, address: Value, ranks: &SecondaryMap<Value, Rank>) -> Value {
    let mut sum = Sum { ty: rewriter.ty(address), terms: SmallVec::new(), constant: 0, steps: 0 };
    sum.add(rewriter, address, 1);
    let mut terms: Ranked = SmallVec::new();
    let mut rows = SmallVec::<[(Value, u64); 2]>::new();
    for (value, factor) in std::mem::take(&mut sum.terms) {
        let (rest, constant) = peel_index(rewriter, value).unwrap_or((value, 0));
        sum.constant = sum.constant.wrapping_add(constant.wrapping_mul(factor));
        let rest = match peel_rows(rewriter, rest, ranks) {
            Some((first_row, length, count)) => {
                rows.push((length, count.wrapping_mul(factor)));
                first_row
            }
            None => rest,
        };
        terms.push((rest, factor & sum.ty.mask(), ranks[value]));
    }
    let (constant, variable) = (sum.constant, sum.emit(rewriter, terms));
    let with_rows = rows.into_iter().fold(variable, |total, (length, factor)| {
        let distance = rewriter.op_const(Op::Mul, length, factor);
        rewriter.op(Op::Add, &[total, distance])
    });
    rewriter.op_const(Op::Add, with_rows, constant)
}

/// Takes `(y + count) * length` apart into `y * length`, the length and the count, if the length is the same in all
/// lanes and changes no more often than `y`. Accesses to neighbouring rows then share all but one addition.
fn peel_rows(rewriter: &mut Rewriter, value: Value, ranks: &SecondaryMap<Value, Rank>) -> Option<(Value, Value, u64)> {
    let (a, b) = rewriter.func.binary(Op::Mul, value).filter(|_| rewriter.ty(value) == Type::I32)?;
    let (y, length, count) = [(a, b), (b, a)].into_iter().find_map(|(row, length)| {
        let (y, count) = rewriter.func.binary_with_const(Op::Add, row)?;
        let is_steady = !ranks[length].varies && ranks[length] <= ranks[row];
        is_steady.then_some((y, length, count))
    })?;
    Some((rewriter.op(Op::Mul, &[y, length]), length, count))
}

/// Takes the constant out of an `int` index in a 64-bit address, so that neighbouring accesses share the rest.
fn peel_index(rewriter: &mut Rewriter, value: Value) -> Option<(Value, u64)> {
    let (Op::SExt, index) = rewriter.unary(value).filter(|&(_, index)| rewriter.ty(index) == Type::I32)? else {
        return None;
    };
    let (rest, constant) = without_constant(rewriter, index, 4);
    let (ty, constant) = (rewriter.ty(value), constant & Type::I32.mask());
    (1..=MOST_PEELED).contains(&constant).then(|| (rewriter.sext_or_trunc(rest, ty), constant))
}

/// The same sum without the constants that are at most `depth` steps inside it, and their total.
fn without_constant(rewriter: &mut Rewriter, value: Value, depth: u32) -> (Value, u64) {
    let parts = rewriter.func.producer(value).filter(|data| depth != 0 && data.args.len() == 2);
    let Some((op, a, b)) = parts.map(|data| (data.op, data.args[0], data.args[1])) else { return (value, 0) };
    let factor = match (op, rewriter.func.as_const(b)) {
        (Op::Add, Some(bits)) => {
            let (rest, constant) = without_constant(rewriter, a, depth - 1);
            return (rest, constant.wrapping_add(bits));
        }
        (Op::Add, None) => 1,
        (Op::Mul, Some(bits)) => bits,
        (Op::Shl, Some(count)) => 1 << (count % 32),
        _ => return (value, 0),
    };
    let (a, first) = without_constant(rewriter, a, depth - 1);
    let (b, second) = if op == Op::Add { without_constant(rewriter, b, depth - 1) } else { (b, 0) };
    match first.wrapping_mul(factor).wrapping_add(second) {
        0 => (value, 0),
        constant => (rewriter.op(op, &[a, b]), constant),
    }
}

fn rank_values(func: &Function, env: &Env) -> SecondaryMap<Value, Rank> {
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let rows_fill_sub_groups = env.group_size.is_some_and(|[width, ..]| width % env.target.row_lanes == 0);
    let uniformity = Uniformity::new(func, &cfg, &loops, [false, rows_fill_sub_groups, rows_fill_sub_groups]);
    let mut ranks = func.value_table(Rank::default());
    for &block in cfg.order() {
        let here = loops.depth(block);
        let rank = |value: Value, depth: u32| Rank { depth, varies: !uniformity.is_uniform(value) };
        func[block].params.iter().for_each(|&param| ranks[param] = rank(param, here));
        for data in func[block].insts.iter().map(|&inst| &func[inst]) {
            let deepest = data.args.iter().map(|&arg| ranks[arg].depth).max().unwrap_or(0);
            let depth = if data.op.effect() == cruller_ir::Effect::Pure { deepest.min(here) } else { here };
            data.results().for_each(|result| ranks[result] = rank(result, depth));
        }
    }
    ranks
}

type Ranked = SmallVec<[(Value, u64, Rank); 8]>;

/// Values times constant factors, plus a constant.
struct Sum {
    ty: Type,
    terms: SmallVec<[(Value, u64); 8]>,
    constant: u64,
    steps: u32,
}

impl Sum {
    fn add(&mut self, rewriter: &Rewriter, value: Value, factor: u64) {
        let func = &*rewriter.func;
        if let Some(bits) = func.as_const(value) {
            self.constant = self.constant.wrapping_add(bits.wrapping_mul(factor));
            return;
        }
        self.steps += 1;
        let parts = func.producer(value).filter(|data| data.args.len() == 2 && self.steps <= MOST_STEPS);
        match parts.map(|data| (data.op, data.args[0], data.args[1], func.as_const(data.args[1]))) {
            Some((op @ (Op::Add | Op::Sub), a, b, _)) => {
                self.add(rewriter, a, factor);
                self.add(rewriter, b, if op == Op::Add { factor } else { factor.wrapping_neg() });
            }
            Some((Op::Or, a, b, Some(bits))) if rewriter.maybe_set(a) & bits == 0 => {
                self.add(rewriter, a, factor);
                self.add(rewriter, b, factor);
            }
            Some((Op::Mul, a, _, Some(bits))) => self.add(rewriter, a, factor.wrapping_mul(bits)),
            Some((Op::Shl, a, _, Some(count))) => self.add(rewriter, a, factor << count),
            _ => match self.terms.iter_mut().find(|(known, _)| *known == value) {
                Some((_, sum)) => *sum = sum.wrapping_add(factor),
                None => self.terms.push((value, factor)),
            },
        }
    }

    /// All but the constant.
    fn emit(&self, rewriter: &mut Rewriter, mut terms: Ranked) -> Value {
        // Within a rank, the unscaled term is the buffer's own offset: adding it last lets buffers share an index.
        terms.sort_by_key(|&(value, factor, rank)| (rank, std::cmp::Reverse(factor), value));
        let zero = rewriter.func.constant(self.ty, 0);
        let mut total = zero;
        for of_rank in terms.chunk_by(|a, b| a.2 == b.2) {
            let mut part = zero;
            for of_factor in of_rank.chunk_by(|a, b| a.1 == b.1) {
                let factor = self.ty.signed(of_factor[0].1);
                let sum = of_factor.iter().fold(zero, |sum, &(value, ..)| rewriter.op(Op::Add, &[sum, value]));
                let scaled = rewriter.op_const(Op::Mul, sum, factor.unsigned_abs());
                part = rewriter.op(if factor < 0 { Op::Sub } else { Op::Add }, &[part, scaled]);
            }
            total = rewriter.op(Op::Add, &[total, part]);
        }
        total
    }
}
