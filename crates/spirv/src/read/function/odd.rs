//! Integers of other widths than 8, 16, 32 and 64, which LLVM makes of switches, bit-fields and copies of small structs.
//!
//! Such a value is kept in the next wider type, with its sign extended. That keeps both orders, so most instructions
//! work on it as they are.

use cruller_ir::{Op as Ir, Value, Values};
use smallvec::smallvec;
use spirv::{CLOp, Op};

use super::body::Body;
use super::emitter::Emitter;
use super::operand::{Computation, Computed};
use super::{arithmetic, bits};
use crate::error::{Result, bail};
use crate::read::ty::Ty;

/// The instructions whose result is right once its sign is extended again.
const INDIFFERENT: &[Op] = {
    use Op::*;
    &[
        IAdd,
        ISub,
        IMul,
        SDiv,
        SRem,
        SMod,
        SNegate,
        Not,
        BitwiseAnd,
        BitwiseOr,
        BitwiseXor,
        ShiftLeftLogical,
        ShiftRightArithmetic,
        SConvert,
        UConvert,
        ConvertFToS,
        ConvertFToU,
        Select,
        Load,
        Undef,
        CopyObject,
        ExpectKHR,
        FunctionCall,
    ]
};
const INDIFFERENT_BUILTINS: [CLOp; 5] = [CLOp::s_abs, CLOp::s_min, CLOp::s_max, CLOp::u_min, CLOp::u_max];

/// The instructions that such an integer needs done another way.
pub fn compute(body: &mut Body, Computation { op, ty, mut words, .. }: Computation) -> Computed {
    let first = words.0.first().and_then(|&id| body.type_of(id)).and_then(|ty| ty.odd_bits);
    let value = match (op, first, ty.odd_bits) {
        (_, None, None) => return Ok(None),
        (Op::UConvert | Op::ConvertUToF | Op::BitCount | Op::BitReverse, Some(width), _) => {
            let a = body.scalar(words.word()?)?;
            unsigned_unary(&mut body.emit, op, a, width, ty)?
        }
        (Op::UDiv | Op::UMod | Op::ShiftRightLogical, Some(width), _) => {
            let ([a, b], emit) = (body.operands(&mut words)?, &mut body.emit);
            let (a, b) = (emit.low_bits(a.scalar()?, width), emit.low_bits(b.scalar()?, width));
            emit.binary(arithmetic::counterpart(op).expect("all three have one"), a, b)?
        }
        (Op::ExtInst, ..) if INDIFFERENT_BUILTINS.iter().any(|&known| words.0.get(1) == Some(&(known as u32))) => {
            return Ok(None);
        }
        (Op::Bitcast, Some(bits), _) => bail!("not supported for integers of {bits} bits"),
        (_, _, Some(bits)) if !INDIFFERENT.contains(&op) => bail!("not supported for integers of {bits} bits"),
        _ => return Ok(None),
    };
    Ok(Some(smallvec![value]))
}

fn unsigned_unary(emit: &mut Emitter, op: Op, a: Value, width: u32, result: &Ty) -> Result<Value> {
    let (a, (to, _)) = (emit.low_bits(a, width), result.lanes()?);
    match op {
        Op::UConvert => emit.zext_or_trunc(a, to),
        Op::ConvertUToF => Ok(emit.ir.typed(Ir::UToF, &[a], to)),
        Op::BitCount => arithmetic::unary(emit, op, a, to),
        _ => {
            let reversed = bits::reversed(emit, a)?;
            Ok(emit.shift(Ir::ShrU, reversed, emit.ir.ty(a).bits() - width))
        }
    }
}

/// Puts a result of this type in its proper form. Its scalars are known to match the type.
pub fn with_sign_extended(emit: &mut Emitter, ty: &Ty, values: Values) -> Values {
    let Some(bits) = ty.odd_bits else { return values };
    let spare = emit.ir.ty(values[0]).bits() - bits;
    let raised = emit.shift(Ir::Shl, values[0], spare);
    smallvec![emit.shift(Ir::ShrS, raised, spare)]
}
