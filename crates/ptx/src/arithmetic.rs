//! Pure operations.

use cruller_ir::{FloatCond, Function, InstData, IntCond, Op, Shape, Type, Value};

use crate::bits::Idiom;
use crate::emitter::{Emitter, Reg, emit, list};

/// The instruction, up to its width, for an operation that PTX has.
fn mnemonic(op: Op, ty: Type) -> &'static str {
    use Op::*;
    match op {
        Add => "add.s",
        Sub => "sub.s",
        Mul => "mul.lo.s",
        MulHiS => "mul.hi.s",
        MulHiU => "mul.hi.u",
        DivS => "div.s",
        DivU => "div.u",
        RemS => "rem.s",
        RemU => "rem.u",
        MinS => "min.s",
        MinU => "min.u",
        MaxS => "max.s",
        MaxU => "max.u",
        Shl => "shl.b",
        ShrS => "shr.s",
        ShrU => "shr.u",
        Abs => "abs.s",
        Clz => "clz.b",
        Popcount => "popc.b",
        BitReverse => "brev.b",
        // A stated rounding keeps the assembler from fusing what the source did not.
        FAdd => "add.rn.f",
        FSub => "sub.rn.f",
        FMul => "mul.rn.f",
        Fma => "fma.rn.f",
        FDiv if ty == Type::F64 => "div.rn.f",
        FDiv => "div.full.f",
        Sqrt if ty == Type::F64 => "sqrt.rn.f",
        Sqrt => "sqrt.approx.f",
        FMin => "min.f",
        FMax => "max.f",
        FNeg => "neg.f",
        FAbs => "abs.f",
        Floor => "cvt.rmi.f32.f",
        Ceil => "cvt.rpi.f32.f",
        FTrunc => "cvt.rzi.f32.f",
        Rint => "cvt.rni.f32.f",
        // Keeping denormals would take six more instructions, and only `native_` functions could see them.
        Rcp => "rcp.approx.ftz.f",
        Rsqrt => "rsqrt.approx.f",
        Exp2 => "ex2.approx.f",
        Log2 => "lg2.approx.f",
        Sin => "sin.approx.f",
        Cos => "cos.approx.f",
        _ => unreachable!("`{}` is not left after lowering", op.name()),
    }
}

/// A 32-bit index that is extended and scaled. As one instruction, it joins the addition of its base.
pub struct Widening {
    index: Value,
    sign: char,
    factor: i32,
}

impl Widening {
    /// `data` is a shift or a multiplication.
    pub fn of(func: &Function, data: &InstData) -> Option<Widening> {
        let (extension, constant) = (func.producer(data.args[0])?, func.as_const(data.args[1])?);
        let sign = [(Op::SExt, 's'), (Op::ZExt, 'u')].into_iter().find(|&(op, _)| op == extension.op)?.1;
        let factor = if data.op == Op::Shl { 1 << (constant % 64) } else { constant };
        let index = Some(extension.args[0]).filter(|&index| func.ty(index) == Type::I32)?;
        Some(Widening { index, sign, factor: factor.try_into().ok()? })
    }
}

impl Emitter<'_, '_> {
    pub fn widen(&mut self, to: Reg, Widening { index, sign, factor }: Widening) {
        let index = self.reg(index);
        emit!(self, "mul.wide.{sign}32 {to}, {index}, {factor}");
    }

    pub fn idiom(&mut self, to: Reg, idiom: Idiom) {
        let is_long = to.ty == Type::I64;
        match idiom {
            Idiom::Rotation { value, count } if is_long => {
                let [low, high] = if count < 32 { ["%sr0", "%sr1"] } else { ["%sr1", "%sr0"] };
                emit!(self, "mov.b64 {{{low}, {high}}}, {}", self.reg(value));
                emit!(self, "shf.l.wrap.b32 %sr2, %sr1, %sr0, {}", count % 32);
                emit!(self, "shf.l.wrap.b32 %sr3, %sr0, %sr1, {}", count % 32);
                emit!(self, "mov.b64 {to}, {{%sr2, %sr3}}");
            }
            Idiom::Rotation { value, count } => {
                let value = self.reg(value);
                emit!(self, "shf.l.wrap.b32 {to}, {value}, {value}, {count}");
            }
            Idiom::Permutation { sources, selector } => {
                let sources = sources.map(|source| source.map_or("0".into(), |source| self.reg(source).to_string()));
                emit!(self, "prmt.b32 {to}, {}, {selector:#x}", list(&sources));
            }
            Idiom::Logic { inputs, table } if is_long => {
                for (input, index) in inputs.map(|input| self.reg(input)).into_iter().zip(0..) {
                    emit!(self, "mov.b64 {{%sr{index}, %sr{}}}, {input}", index + 3);
                }
                emit!(self, "lop3.b32 %sr0, %sr0, %sr1, %sr2, {table:#x}");
                emit!(self, "lop3.b32 %sr3, %sr3, %sr4, %sr5, {table:#x}");
                emit!(self, "mov.b64 {to}, {{%sr0, %sr3}}");
            }
            Idiom::Logic { inputs, table } => {
                let inputs = inputs.map(|input| self.reg(input));
                emit!(self, "lop3.b32 {to}, {}, {table:#x}", list(&inputs));
            }
        }
    }

    pub fn compute(&mut self, op: Op, to: Reg, args: &[Reg]) {
        let (a, bits) = (args[0], args[0].ty.bits());
        match op {
            Op::And | Op::Or | Op::Xor => emit!(self, "{}.{} {to}, {}", op.name(), to.class(), list(args)),
            Op::Select if to.ty == Type::I1 => {
                emit!(self, "mov.pred {to}, {}", args[2]);
                emit!(self, "@{a} mov.pred {to}, {}", args[1]);
            }
            Op::Select => emit!(self, "selp.{} {to}, {}, {a}", to.class(), list(&args[1..])),
            Op::ICmp(cond) => {
                let sign = if cond.is_signed() || matches!(cond, IntCond::Eq | IntCond::Ne) { 's' } else { 'u' };
                emit!(self, "setp.{}.{sign}{bits} {to}, {}", &cond.name()[..2], list(args));
            }
            Op::FCmp(FloatCond::Ne) => emit!(self, "setp.neu.f{bits} {to}, {}", list(args)),
            Op::FCmp(cond) => emit!(self, "setp.{cond}.f{bits} {to}, {}", list(args)),
            Op::Lerp => {
                emit!(self, "sub.rn.f32 %sr0, {}, {a}", args[1]);
                emit!(self, "fma.rn.f32 {to}, %sr0, {}, {a}", args[2]);
            }
            Op::Pow => {
                emit!(self, "lg2.approx.f32 %sr0, {a}");
                emit!(self, "mul.rn.f32 %sr0, %sr0, {}", args[1]);
                emit!(self, "ex2.approx.f32 {to}, %sr0");
            }
            Op::FNeg if bits == 16 => emit!(self, "xor.b16 {to}, {a}, 0x8000"),
            Op::FAbs if bits == 16 => emit!(self, "and.b16 {to}, {a}, 0x7fff"),
            Op::FDiv | Op::Sqrt | Op::FMin | Op::FMax if bits == 16 => self.through_single(op, to, args),
            _ if op.shape() == Shape::Shift
                && let Some(count) = self.func.as_const(args[1].value()) =>
            {
                emit!(self, "{}{bits} {to}, {a}, {}", mnemonic(op, a.ty), count % u64::from(bits));
            }
            // PTX clamps a count where OpenCL wraps it.
            _ if op.shape() == Shape::Shift => {
                emit!(self, "and.b32 %sr0, {}, {}", args[1], bits - 1);
                emit!(self, "{}{bits} {to}, {a}, %sr0", mnemonic(op, a.ty));
            }
            _ if op.shape() == Shape::Convert => self.convert(op, to, a),
            _ => emit!(self, "{}{bits} {to}, {}", mnemonic(op, a.ty), list(args)),
        }
    }

    fn through_single(&mut self, op: Op, to: Reg, args: &[Reg]) {
        args.iter().zip(0..).for_each(|(arg, index)| emit!(self, "cvt.f32.f16 %sr{index}, {arg}"));
        emit!(self, "{}32 %sr0, %sr0{}", mnemonic(op, Type::F32), if args.len() == 2 { ", %sr1" } else { "" });
        emit!(self, "cvt.rn.f16.f32 {to}, %sr0");
    }

    fn convert(&mut self, op: Op, to: Reg, from: Reg) {
        let (wide, narrow) = (to.ty.bits(), from.ty.bits());
        let sign = if matches!(op, Op::SExt | Op::SToF | Op::FToS) { 's' } else { 'u' };
        match op {
            Op::Bitcast => self.copy(to, from),
            Op::ZExt | Op::SExt if from.ty == Type::I1 => {
                emit!(self, "selp.{} {to}, {}, 0, {from}", to.class(), if op == Op::SExt { -1 } else { 1 });
            }
            Op::FConvert => emit!(self, "cvt{}.f{wide}.f{narrow} {to}, {from}", if wide < narrow { ".rn" } else { "" }),
            Op::SToF | Op::UToF => emit!(self, "cvt.rn.f{wide}.{sign}{narrow} {to}, {from}"),
            Op::FToS | Op::FToU => {
                emit!(self, "cvt.rzi.{sign}{wide}.f{narrow} {to}, {from}");
                // With 64 bits on either side, a NaN would give the top bit.
                if wide == 64 || narrow == 64 {
                    emit!(self, "setp.nan.f{narrow} %sp0, {from}, {from}");
                    emit!(self, "selp.{} {to}, 0, {to}, %sp0", to.class());
                }
            }
            _ => emit!(self, "cvt.{sign}{wide}.{sign}{narrow} {to}, {from}"),
        }
    }
}
