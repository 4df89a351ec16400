//! Floating-point instructions. Halves are worked on as singles.

use cruller_hw::Gen;
use cruller_hw::isa::{CondMod, GenType, MathFn, Op, Src};

use super::cells::{CONTROL, Slice};
use super::integer::{Int, saturate};
use super::operand::{Chunk, Outcome, Pair, single, unzip, zip};
use super::{Translated, Translator, Unsupported};
use crate::ssa::{self, Builder, FloatMode, FloatOp, FloatTest, IntOp, Precision, Rounding, Value};
use cruller_eu::math;

const SIGN: u32 = 1 << 31;

/// Bits of `cr0.0`. Source: Mesa's `elk_eu_defines.h`.
const ALTERNATIVE_MODE: u32 = 1;
const KEEP_DOUBLE_DENORMALS: u32 = 1 << 6;
const KEEP_SINGLE_DENORMALS: u32 = 1 << 7;
const KEEP_HALF_DENORMALS: u32 = 1 << 10;

/// Arithmetic in one precision and mode.
pub(super) struct Floats<'a> {
    pub b: &'a mut Builder,
    pub precision: Precision,
    pub mode: FloatMode,
}

impl Floats<'_> {
    fn each(&mut self, mut part: impl FnMut(&mut Self, usize) -> Value) -> Pair {
        [part(self, 0), if self.precision == Precision::Double { part(self, 1) } else { Value::UNDEFINED }]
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
            Precision::Double => {
                [self.b.lanes(std::array::from_fn(|lane| (value.to_bits() >> (lane % 2 * 32)) as u32)); 2]
            }
        }
    }

    /// An operation whose second operand is a constant.
    pub fn with(&mut self, op: FloatOp, x: Pair, value: f64) -> Pair {
        let y = self.number(value);
        self.op(op, [x, y])
    }

    fn choose(&mut self, mask: Pair, x: Pair, y: Pair) -> Pair {
        self.each(|this, part| this.b.select(mask[part], x[part], y[part]))
    }

    /// A mask of lanes, as a mask of elements.
    fn widen_mask(&mut self, mask: Value) -> Pair {
        if self.precision == Precision::Double { zip(self.b, [mask; 2]) } else { single(mask) }
    }

    fn test(&mut self, cond: CondMod, x: Pair, y: Pair) -> Translated<Value> {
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
        Ok(if self.precision == Precision::Double { unzip(self.b, mask)[0] } else { mask[0] })
    }

    /// The value that this one is the negation of.
    fn unnegated(&mut self, value: Value) -> (Value, bool) {
        let whole = if self.b.is_spread(value) { self.b[value].args[0] } else { value };
        let sign = self.number(-0.0)[0];
        let negated = self.b[whole].op == ssa::Op::Int(IntOp::Xor) && self.b.operand(whole, 1) == sign;
        (if negated { self.b.operand(whole, 0) } else { value }, negated)
    }

    fn add(&mut self, x: Pair, y: Pair) -> Pair {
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
            let op = FloatOp::Fma { negate_product: x.1 != y.1, negate_addend: z.1 };
            this.b.float(op, this.precision, this.mode, &[x.0, y.0, z.0])
        })
    }

    /// For halves: rounds to odd, so that the second rounding gives what a single one would.
    fn half_mul_add(&mut self, x: Pair, y: Pair, z: Pair) -> Pair {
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
    fn extreme(&mut self, cond: CondMod, x: Pair, y: Pair) -> Pair {
        let op = if matches!(cond, CondMod::Lt | CondMod::Le) { FloatOp::Min } else { FloatOp::Max };
        let is_strict = matches!(cond, CondMod::Lt | CondMod::Gt);
        let constant = self.b.as_constant(y[0]).filter(|_| self.precision == Precision::Single).map(f32::from_bits);
        if constant.is_some_and(|y| y.is_normal() || (is_strict && !y.is_nan())) {
            return self.op(op, [x, y]);
        }
        // x86 gives its second operand for two zeros, and for any NaN.
        let (x, y) = if is_strict { (x, y) } else { (y, x) };
        let (extreme, unordered) = (self.op(op, [x, y]), self.op(FloatOp::Compare(FloatTest::Unordered), [y, y]));
        let x = if self.mode.flush { self.op(op, [x, x]) } else { x };
        self.choose(unordered, x, extreme)
    }

    fn extended(&mut self, function: MathFn, x: Value, y: Value) -> Translated<Value> {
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

impl Translator<'_> {
    /// `cr0.0`, which has to be known.
    fn control(&mut self) -> Translated<u32> {
        let control = self.state.cells.read_slice(&mut self.b, Slice::dwords(CONTROL, 1));
        let control = self.b.as_constant(control).filter(|bits| bits & ALTERNATIVE_MODE == 0).ok_or(Unsupported)?;
        Ok(if self.generation < Gen::Gen8 { control & !KEEP_SINGLE_DENORMALS } else { control })
    }

    pub(super) fn floats(&mut self, ty: GenType) -> Translated<Floats<'_>> {
        let control = self.control()?;
        let rounding = match self.inst.math_fn() {
            Some(function) if !function.is_macro() => Rounding::Nearest,
            _ => [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero][control as usize >> 4 & 3],
        };
        let (precision, keep) = match ty {
            GenType::DF => (Precision::Double, KEEP_DOUBLE_DENORMALS),
            _ => (Precision::Single, KEEP_SINGLE_DENORMALS),
        };
        Ok(Floats { b: &mut self.b, precision, mode: FloatMode { rounding, flush: control & keep == 0 } })
    }

    /// Whether the instruction only moves its sources, so that denormals pass.
    fn only_moves(&self) -> bool {
        matches!(self.inst.op, Op::Mov | Op::Dim | Op::Csel | Op::F16to32 | Op::F32to16)
            || (self.inst.op == Op::Sel && self.inst.cond.is_none())
    }

    fn flush_half(&mut self, bits: Value) -> Translated<Value> {
        if self.only_moves() || self.control()? & KEEP_HALF_DENORMALS != 0 {
            return Ok(bits);
        }
        let exponent = self.b.with(IntOp::And, bits, 0x7c00);
        let (normal, sign) = (self.b.nonzero(exponent), self.b.with(IntOp::And, bits, 0x8000));
        Ok(self.b.select(normal, bits, sign))
    }

    /// A source with its modifiers, in its own type.
    fn float_source(&mut self, source: &Src, ty: GenType, chunk: Chunk) -> Translated<Pair> {
        let mut bits = self.bits(source, chunk)?;
        let precision = if ty == GenType::DF { Precision::Double } else { Precision::Single };
        let mut floats = Floats { b: &mut self.b, precision, mode: FloatMode::default() };
        let sign = if ty == GenType::HF { single(floats.b.constant(SIGN >> 16)) } else { floats.number(-0.0) };
        if source.as_reg().is_some_and(|source| source.abs) {
            bits = floats.bitwise(IntOp::AndNot, sign, bits);
        }
        if source.as_reg().is_some_and(|source| source.negate) {
            bits = floats.bitwise(IntOp::Xor, bits, sign);
        }
        Ok(if ty == GenType::HF { single(self.flush_half(bits[0])?) } else { bits })
    }

    /// What a `cmp` writes.
    pub(super) fn comparison(&mut self, mask: Value) -> Outcome {
        let result = if self.inst.dst.ty == GenType::DF { zip(&mut self.b, [mask; 2]) } else { [mask; 2] };
        Outcome { flag: Some(mask), ..result.into() }
    }

    pub(super) fn float(&mut self, chunk: Chunk) -> Translated<Outcome> {
        let (inst, operands) = (self.inst, self.sources());
        let type_of = |source: &Src| if inst.op == Op::F16to32 { GenType::HF } else { source.ty().element() };
        let types = || operands.iter().map(type_of);
        let widest =
            types().max_by_key(|ty| ty.bytes()).filter(|_| types().all(GenType::is_float)).ok_or(Unsupported)?;
        // Halves that are only moved stay halves.
        let ty = if widest == GenType::HF && (!self.only_moves() || inst.op == Op::Csel) { GenType::F } else { widest };
        let mut sources = [single(Value::UNDEFINED); 3];
        for (value, source) in sources.iter_mut().zip(&operands) {
            let own = self.float_source(source, type_of(source), chunk)?;
            *value = self.convert_float(own, type_of(source), ty)?;
        }
        let [x, y, z] = sources;
        let predicate = if inst.op == Op::Sel { self.predicate(chunk) } else { Value::UNDEFINED };
        if matches!(inst.op, Op::Mov | Op::Dim | Op::F16to32 | Op::F32to16) {
            return self.finish_float(x, ty);
        }
        let mut f = self.floats(ty)?;
        let result = match (inst.op, inst.cond, inst.math_fn()) {
            (Op::Cmp, Some(cond), _) => return f.test(cond, x, y).map(|mask| self.comparison(mask)),
            (Op::Sel, None, _) => {
                let mask = f.widen_mask(predicate);
                f.choose(mask, x, y)
            }
            (Op::Sel, Some(cond @ (CondMod::Lt | CondMod::Le | CondMod::Gt | CondMod::Ge)), _)
                if inst.predicate.is_none() =>
            {
                f.extreme(cond, x, y)
            }
            (Op::Csel, Some(cond), _) if widest != GenType::HF => {
                let zero = f.number(0.0);
                let mask = f.test(cond, z, zero)?;
                let mask = f.widen_mask(mask);
                f.choose(mask, x, y)
            }
            (Op::Add, ..) => f.add(x, y),
            (Op::Mul, ..) => f.op(FloatOp::Mul, [x, y]),
            (Op::Mad, ..) if widest == GenType::HF && inst.dst.ty == GenType::HF => f.half_mul_add(y, z, x),
            (Op::Mad | Op::Madm, ..) => f.mul_add(y, z, x),
            (Op::Mac, ..) if widest != GenType::HF => f.mul_add(x, y, z),
            (Op::Lrp, ..) => {
                let one = f.number(1.0);
                let rest = f.op(FloatOp::Sub, [one, x]);
                let rest = f.op(FloatOp::Mul, [rest, z]);
                f.mul_add(x, y, rest)
            }
            (Op::Frc, ..) => {
                let floor = f.op(FloatOp::Round(Rounding::Down), [x]);
                f.op(FloatOp::Sub, [x, floor])
            }
            (Op::Rndu, None, _) => f.op(FloatOp::Round(Rounding::Up), [x]),
            (Op::Rndd, None, _) => f.op(FloatOp::Round(Rounding::Down), [x]),
            (Op::Rnde, None, _) => f.op(FloatOp::Round(Rounding::Nearest), [x]),
            (Op::Rndz, None, _) => f.op(FloatOp::Round(Rounding::Zero), [x]),
            (_, _, Some(MathFn::Invm)) => f.op(FloatOp::Div, [x, y]),
            (_, _, Some(MathFn::Rsqrtm)) => f.op(FloatOp::Sqrt, [x]),
            (_, _, Some(function)) => single(f.extended(function, x[0], y[0])?),
            _ => return Err(Unsupported),
        };
        self.finish_float(result, ty)
    }

    /// Takes a result of type `from` through saturation, conversion and the condition.
    pub(super) fn finish_float(&mut self, mut value: Pair, mut from: GenType) -> Translated<Outcome> {
        let inst = self.inst;
        let to = if inst.op == Op::F32to16 { GenType::HF } else { inst.dst.ty };
        if from == GenType::HF && (inst.saturate || to.is_int()) {
            (value, from) = (self.convert_float(value, from, GenType::F)?, GenType::F);
        }
        if to.is_int() {
            if to.bytes() == 8 && !inst.writes_flag() {
                return self.float_to_qword(value, from, to.is_signed_int()).map(Outcome::from);
            }
            let int = self.float_to_int(value, from, to)?;
            let int = if to.bytes() < 4 { saturate(&mut self.b, Int::narrow(int, true), to)?.low } else { int };
            return if inst.writes_flag() { Err(Unsupported) } else { Ok(single(int).into()) };
        }
        if inst.saturate {
            let mut f = self.floats(from)?;
            value = f.with(FloatOp::Max, value, 0.0);
            value = f.with(FloatOp::Min, value, 1.0);
        }
        value = self.convert_float(value, from, to)?;
        if to == GenType::HF {
            value[0] = self.flush_half(value[0])?;
        }
        let flag = match inst.cond {
            // The quotient or root is final, which is the early-out.
            _ if inst.math_fn().is_some_and(MathFn::is_macro) => Some(self.b.boolean(true)),
            Some(cond) if inst.writes_flag() => {
                let tested = if to == GenType::HF { self.convert_float(value, to, GenType::F)? } else { value };
                let mut f = self.floats(to)?;
                let zero = f.number(0.0);
                Some(f.test(cond, tested, zero)?)
            }
            _ => None,
        };
        Ok(Outcome { flag, ..value.into() })
    }
}
