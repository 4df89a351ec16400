//! Floating-point arithmetic, with Gen's rules for NaN and zero.

use std::num::FpCategory;

use cruller_eu::math;
use cruller_hw::isa::{CondMod, MathFn};

use crate::ssa::{self, Builder, FloatMode, FloatOp, FloatTest, IntOp, LaneSet, Negated, Precision, Rounding, Value};
use crate::translate::chunk::{Pair, dword_of, each_half, single, zip};
use crate::translate::steps::{Translated, Unsupported};

pub const SIGN: u32 = 1 << 31;

/// Arithmetic in one precision and mode.
pub struct Floats<'a> {
    pub b: &'a mut Builder,
    pub precision: Precision,
    pub mode: FloatMode,
    pub lanes: LaneSet,
}

impl Floats<'_> {
    fn each(&mut self, mut part: impl FnMut(&mut Floats, usize) -> Value) -> Pair {
        let Floats { precision, mode, lanes, .. } = *self;
        match precision {
            Precision::Single => single(part(self, 0)),
            Precision::Double => {
                each_half(self.b, lanes, |b, index| part(&mut Floats { b, precision, mode, lanes }, index))
            }
        }
    }

    pub fn op<const N: usize>(&mut self, op: FloatOp, args: [Pair; N]) -> Pair {
        self.each(|this, part| this.b.float(op, this.precision, this.mode, &args.map(|arg| arg[part])))
    }

    pub fn bitwise(&mut self, op: IntOp, x: Pair, y: Pair) -> Pair {
        self.each(|this, part| this.b.int(op, x[part], y[part]))
    }

    pub fn number(&mut self, value: f64) -> Pair {
        match self.precision {
            Precision::Single => single(self.b.constant((value as f32).to_bits())),
            Precision::Double => [self.b.qword_constant(value.to_bits()); 2],
        }
    }

    /// An operation whose second operand is a constant.
    pub fn with(&mut self, op: FloatOp, x: Pair, value: f64) -> Pair {
        let y = self.number(value);
        self.op(op, [x, y])
    }

    pub fn choose(&mut self, mask: Pair, x: Pair, y: Pair) -> Pair {
        self.each(|this, part| this.b.select(mask[part], x[part], y[part]))
    }

    /// A mask of lanes, as a mask of elements.
    pub fn widen_mask(&mut self, mask: Value) -> Pair {
        if self.precision == Precision::Double { zip(self.b, [mask; 2], self.lanes) } else { single(mask) }
    }

    pub fn test(&mut self, cond: CondMod, x: Pair, y: Pair) -> Translated<Value> {
        let test = match cond {
            CondMod::Eq => FloatTest::Equal,
            CondMod::Ne => FloatTest::NotEqual,
            CondMod::Gt => FloatTest::Greater,
            CondMod::Ge => FloatTest::GreaterOrEqual,
            CondMod::Lt => FloatTest::Less,
            CondMod::Le => FloatTest::LessOrEqual,
            CondMod::Unordered => FloatTest::Unordered,
            CondMod::Overflow => return Err(Unsupported),
        };
        let mask = self.op(FloatOp::Compare(test), [x, y]);
        Ok(if self.precision == Precision::Double { dword_of(self.b, mask, 0, self.lanes) } else { mask[0] })
    }

    /// The value that this one is the negation of.
    fn unnegated(&mut self, value: Value) -> (Value, bool) {
        let whole = if self.b.is_spread(value) { self.b[value].args[0] } else { value };
        let sign = self.number(-0.0)[0];
        let negated = self.b[whole].op == ssa::Op::Int(IntOp::Xor) && self.b.operand(whole, 1) == sign;
        (if negated { self.b.operand(whole, 0) } else { value }, negated)
    }

    pub fn add(&mut self, x: Pair, y: Pair) -> Pair {
        self.each(|this, part| {
            let (op, args) = match (this.unnegated(x[part]), this.unnegated(y[part])) {
                (_, (y, true)) => (FloatOp::Sub, [x[part], y]),
                ((x, true), _) => (FloatOp::Sub, [y[part], x]),
                _ => (FloatOp::Add, [x[part], y[part]]),
            };
            this.b.float(op, this.precision, this.mode, &args)
        })
    }

    pub fn mul_add(&mut self, x: Pair, y: Pair, z: Pair) -> Pair {
        self.each(|this, part| {
            let [x, y, z] = [x, y, z].map(|operand| this.unnegated(operand[part]));
            let op = FloatOp::Fma(Negated { product: x.1 != y.1, addend: z.1 });
            this.b.float(op, this.precision, this.mode, &[x.0, y.0, z.0])
        })
    }

    /// For halves: rounds to odd, so that the second rounding gives what a single one would.
    pub fn half_mul_add(&mut self, x: Pair, y: Pair, z: Pair) -> Pair {
        let product = self.op(FloatOp::Mul, [x, y]);
        let sum = self.op(FloatOp::Add, [product, z]);
        if self.mode.rounding != Rounding::Nearest {
            return sum;
        }
        let from_z = self.op(FloatOp::Sub, [sum, product]);
        let from_product = self.op(FloatOp::Sub, [sum, from_z]);
        let errors = [self.op(FloatOp::Sub, [product, from_product]), self.op(FloatOp::Sub, [z, from_z])];
        let error = self.op(FloatOp::Add, errors)[0];
        let size = single(self.b.with(IntOp::And, error, !SIGN));
        let inexact = self.with(FloatOp::Compare(FloatTest::Greater), size, 0.0)[0];
        let signs = self.b.int(IntOp::Xor, error, sum[0]);
        let too_large = self.b.with(IntOp::Sar, signs, 31);
        let (step, sticky) = (self.b.and(too_large, inexact), self.b.with(IntOp::And, inexact, 1));
        let truncated = self.b.add(sum[0], step);
        single(self.b.or(truncated, sticky))
    }

    /// `x` where the condition holds, and else `y`. A NaN loses to a number.
    pub fn extreme(&mut self, cond: CondMod, x: Pair, y: Pair) -> Pair {
        let op = if matches!(cond, CondMod::Lt | CondMod::Le) { FloatOp::Min } else { FloatOp::Max };
        let is_strict = matches!(cond, CondMod::Lt | CondMod::Gt);
        let constant = match self.precision {
            Precision::Single => self.b.as_constant(y[0]).map(|bits| f32::from_bits(bits).classify()),
            Precision::Double => y
                .iter()
                .find(|&&y| y != Value::UNDEFINED)
                .and_then(|&y| self.b.as_qword(y))
                .map(|bits| f64::from_bits(bits).classify()),
        };
        if constant.is_some_and(|y| y == FpCategory::Normal || (is_strict && y != FpCategory::Nan)) {
            return self.op(op, [x, y]);
        }
        // `Min` and `Max` give their second operand for two zeros, and for any NaN.
        let (x, y) = if is_strict { (x, y) } else { (y, x) };
        let (extreme, unordered) = (self.op(op, [x, y]), self.op(FloatOp::Compare(FloatTest::Unordered), [y, y]));
        let x = if self.mode.flush { self.op(op, [x, x]) } else { x };
        self.choose(unordered, x, extreme)
    }

    pub fn extended(&mut self, function: MathFn, x: Value, y: Value) -> Translated<Value> {
        Ok(match function {
            _ if self.precision == Precision::Double => return Err(Unsupported),
            MathFn::Inv => math::inv(self, x),
            MathFn::Log => math::log(self, x),
            MathFn::Exp => math::exp(self, x),
            MathFn::Sqrt => math::sqrt(self, x),
            MathFn::Rsqrt => math::rsq(self, x),
            // The sine passes a zero through, and must not do so for a denormal that counts as one.
            MathFn::Sin if self.mode.flush => {
                let flushed = self.with(FloatOp::Mul, single(x), 1.0)[0];
                math::sin(self, flushed)
            }
            MathFn::Sin => math::sin(self, x),
            MathFn::Cos => math::cos(self, x),
            MathFn::Fdiv => math::fdiv(self, x, y),
            MathFn::Pow => math::pow(self, x, y),
            _ => return Err(Unsupported),
        })
    }
}

macro_rules! lane_operations {
    ($($name:ident($($operand:ident),*) = float $op:expr;)* @ $($int_name:ident = $int_op:expr;)*) => {
        $(fn $name(&mut self, $($operand: Value),*) -> Value {
            self.op($op, [$(single($operand)),*])[0]
        })*
        $(fn $int_name(&mut self, a: Value, b: Value) -> Value {
            self.b.int($int_op, a, b)
        })*
    };
}

impl math::Lanes for Floats<'_> {
    type V = Value;

    lane_operations! {
        fadd(a, b) = float FloatOp::Add;
        fsub(a, b) = float FloatOp::Sub;
        fmul(a, b) = float FloatOp::Mul;
        fma(a, b, c) = float FloatOp::FMA;
        fdiv(a, b) = float FloatOp::Div;
        fsqrt(a) = float FloatOp::Sqrt;
        fmin(a, b) = float FloatOp::Min;
        fmax(a, b) = float FloatOp::Max;
        flt(a, b) = float FloatOp::Compare(FloatTest::Less);
        feq(a, b) = float FloatOp::Compare(FloatTest::Equal);
        to_float(a) = float FloatOp::FromInt;
        @
        iadd = IntOp::Add;
        isub = IntOp::Sub;
        and = IntOp::And;
        xor = IntOp::Xor;
    }

    fn constant(&mut self, bits: u32) -> Value {
        self.b.constant(bits)
    }

    fn shl(&mut self, a: Value, count: u8) -> Value {
        self.b.with(IntOp::Shl, a, count.into())
    }

    fn sar(&mut self, a: Value, count: u8) -> Value {
        self.b.with(IntOp::Sar, a, count.into())
    }

    fn select(&mut self, mask: Value, if_set: Value, if_clear: Value) -> Value {
        self.b.select(mask, if_set, if_clear)
    }
}
