//! Arithmetic, comparisons and conversions.

use cruller_ir::{FloatCond, IntCond, Op as Ir, Space, Type};
use spirv::{CLOp, Op};

use super::code::Code;
use super::sections::storage_class;
use crate::binary::Id;

/// An instruction of the IR, with SPIR-V's ids for its operands.
#[derive(Clone, Copy)]
pub struct Operation<'a> {
    pub op: Ir,
    pub args: &'a [Id],
    pub types: &'a [Type],
    pub results: &'a [Type],
    /// The bits of the last operand, if it is a constant.
    pub last_constant: Option<u64>,
}

/// The instruction that takes the same operands as `op`, the first of which has the type `from`.
fn counterpart(op: Ir, from: Type) -> Option<Op> {
    Some(match (op, from) {
        (Ir::Add, _) => Op::IAdd,
        (Ir::Sub, _) => Op::ISub,
        (Ir::Mul, _) => Op::IMul,
        (Ir::DivS, _) => Op::SDiv,
        (Ir::DivU, _) => Op::UDiv,
        (Ir::RemS, _) => Op::SRem,
        (Ir::RemU, _) => Op::UMod,
        (Ir::And, Type::I1) => Op::LogicalAnd,
        (Ir::Or, Type::I1) => Op::LogicalOr,
        (Ir::Xor, Type::I1) => Op::LogicalNotEqual,
        (Ir::And, _) => Op::BitwiseAnd,
        (Ir::Or, _) => Op::BitwiseOr,
        (Ir::Xor, _) => Op::BitwiseXor,
        (Ir::FAdd, _) => Op::FAdd,
        (Ir::FSub, _) => Op::FSub,
        (Ir::FMul, _) => Op::FMul,
        (Ir::FDiv, _) => Op::FDiv,
        (Ir::FNeg, _) => Op::FNegate,
        (Ir::ZExt | Ir::SExt, Type::I1) | (Ir::ICmp(_), Type::Ptr(_)) => return None,
        (Ir::ZExt | Ir::Trunc, _) => Op::UConvert,
        (Ir::SExt, _) => Op::SConvert,
        (Ir::FConvert, _) => Op::FConvert,
        (Ir::FToS, _) => Op::ConvertFToS,
        (Ir::FToU, _) => Op::ConvertFToU,
        (Ir::SToF, _) => Op::ConvertSToF,
        (Ir::UToF, _) => Op::ConvertUToF,
        (Ir::Bitcast, _) => Op::Bitcast,
        (Ir::PtrToInt, _) => Op::ConvertPtrToU,
        (Ir::IntToPtr, _) => Op::ConvertUToPtr,
        (Ir::SpaceCast, Type::Ptr(Space::Generic)) => Op::GenericCastToPtr,
        (Ir::SpaceCast, _) => Op::PtrCastToGeneric,
        (Ir::PtrAdd, _) => Op::InBoundsPtrAccessChain,
        (Ir::ICmp(condition), _) => integer_comparison(condition),
        (Ir::FCmp(FloatCond::Eq), _) => Op::FOrdEqual,
        (Ir::FCmp(FloatCond::Ne), _) => Op::FUnordNotEqual,
        (Ir::FCmp(FloatCond::Lt), _) => Op::FOrdLessThan,
        (Ir::FCmp(FloatCond::Le), _) => Op::FOrdLessThanEqual,
        (Ir::FCmp(FloatCond::Gt), _) => Op::FOrdGreaterThan,
        (Ir::FCmp(FloatCond::Ge), _) => Op::FOrdGreaterThanEqual,
        _ => return None,
    })
}

fn integer_comparison(condition: IntCond) -> Op {
    match condition {
        IntCond::Eq => Op::IEqual,
        IntCond::Ne => Op::INotEqual,
        IntCond::LtS => Op::SLessThan,
        IntCond::LeS => Op::SLessThanEqual,
        IntCond::GtS => Op::SGreaterThan,
        IntCond::GeS => Op::SGreaterThanEqual,
        IntCond::LtU => Op::ULessThan,
        IntCond::LeU => Op::ULessThanEqual,
        IntCond::GtU => Op::UGreaterThan,
        IntCond::GeU => Op::UGreaterThanEqual,
    }
}

/// The same in `OpenCL.std`. The library counts on our hardware's approximations, which a `native_` function need not match.
fn extended_counterpart(op: Ir) -> Option<CLOp> {
    Some(match op {
        Ir::MulHiS => CLOp::s_mul_hi,
        Ir::MulHiU => CLOp::u_mul_hi,
        Ir::MinS => CLOp::s_min,
        Ir::MinU => CLOp::u_min,
        Ir::MaxS => CLOp::s_max,
        Ir::MaxU => CLOp::u_max,
        Ir::Abs => CLOp::s_abs,
        Ir::Clz => CLOp::clz,
        Ir::Popcount => CLOp::popcount,
        Ir::Fma => CLOp::fma,
        Ir::Sqrt => CLOp::sqrt,
        Ir::FMin => CLOp::fmin,
        Ir::FMax => CLOp::fmax,
        Ir::FAbs => CLOp::fabs,
        Ir::Floor => CLOp::floor,
        Ir::Ceil => CLOp::ceil,
        Ir::FTrunc => CLOp::trunc,
        Ir::Rint => CLOp::rint,
        Ir::Lerp => CLOp::mix,
        Ir::Rsqrt => CLOp::rsqrt,
        Ir::Exp2 => CLOp::exp2,
        Ir::Log2 => CLOp::log2,
        Ir::Sin => CLOp::sin,
        Ir::Cos => CLOp::cos,
        Ir::Pow => CLOp::powr,
        _ => return None,
    })
}

/// `None` for an operation of another kind.
pub fn write(code: &mut Code, operation: Operation) -> Option<Id> {
    let Operation { op, args, types: &[from, ..], results: &[to], .. } = operation else { return None };
    if let Some(op) = counterpart(op, from) {
        return Some(code.scalar(op, to, args));
    }
    if let Some(op) = extended_counterpart(op) {
        let ty = code.out.scalar(to);
        return Some(code.extended(op, ty, args));
    }
    Some(match op {
        Ir::Shl => shift(code, Op::ShiftLeftLogical, operation),
        Ir::ShrS => shift(code, Op::ShiftRightArithmetic, operation),
        Ir::ShrU => shift(code, Op::ShiftRightLogical, operation),
        Ir::ZExt => code.number_if(args[0], to, 1),
        Ir::SExt => code.number_if(args[0], to, u64::MAX),
        Ir::BitReverse => reverse_bits(code, args[0]),
        Ir::ICmp(condition) => {
            let addresses = [args[0], args[1]].map(|pointer| address(code, pointer));
            code.scalar(integer_comparison(condition), Type::I1, &addresses)
        }
        Ir::InSpace(space) => {
            let operands = [args[0], storage_class(space) as u32];
            let pointer = code.scalar(Op::GenericCastToPtrExplicit, Type::Ptr(space), &operands);
            let address = address(code, pointer);
            code.is_nonzero(address, code.out.size_type)
        }
        Ir::Rcp => {
            let one = code.out.constant(Type::F32, 1_f32.to_bits().into());
            code.scalar(Op::FDiv, to, &[one, args[0]])
        }
        _ => return None,
    })
}

fn address(code: &mut Code, pointer: Id) -> Id {
    code.scalar(Op::ConvertPtrToU, code.out.size_type, &[pointer])
}

/// SPIR-V leaves a large count undefined, and LLVM's translator needs it in the type of what is shifted.
fn shift(code: &mut Code, op: Op, Operation { args, types, last_constant, .. }: Operation) -> Id {
    let (ty, mask) = (types[0], u64::from(types[0].bits() - 1));
    let count = match last_constant {
        Some(count) => code.out.constant(ty, count & mask),
        None => {
            let count = code.with_constant(Op::BitwiseAnd, Type::I32, args[1], mask);
            code.resize(count, Type::I32, ty)
        }
    };
    code.scalar(op, ty, &[args[0], count])
}

/// `OpBitReverse` needs an extension, so this swaps ever larger neighbours.
fn reverse_bits(code: &mut Code, value: Id) -> Id {
    [1, 2, 4, 8, 16].into_iter().fold(value, |value, width| {
        let lower = u64::from(u32::MAX / ((1 << width) + 1));
        let lowered = code.with_constant(Op::ShiftRightLogical, Type::I32, value, width);
        let [high, low] = [lowered, value].map(|bits| code.with_constant(Op::BitwiseAnd, Type::I32, bits, lower));
        let raised = code.with_constant(Op::ShiftLeftLogical, Type::I32, low, width);
        code.scalar(Op::BitwiseOr, Type::I32, &[high, raised])
    })
}
