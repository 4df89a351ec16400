//! Conversions between types.

use cruller_hw::isa::{GenType, Op as Alu};
use cruller_ir::{InstData, Op, Type};

use super::code::Code;
use super::sources::{extensible, field, float};
use super::types::{gen_type, not_lowered, storage_type};
use super::values::Values;
use crate::error::Error;
use crate::mir::{Exec, Operand, int_type};

pub fn convert(code: &mut Code, values: &Values, inst: &InstData, exec: Exec) -> Result<Operand, Error> {
    let (arg, result) = (inst.args[0], inst.result());
    let (from, to) = (values.ty(arg), values.ty(result));
    let sign = inst.op.sign();
    let converted = match inst.op {
        Op::Bitcast => return Ok(values.operand(arg)),
        Op::Trunc => {
            let part = (from == Type::I32).then(|| field(values, arg, to.mask() as u32)).flatten();
            part.filter(|part| part.ty == gen_type(to)).unwrap_or_else(|| values.operand(arg).retype(gen_type(to)))
        }
        Op::ZExt | Op::SExt => {
            let mut src = values.operand(arg).with_sign(sign);
            // No move goes between bytes and qwords.
            if from == Type::I8 && to == Type::I64 {
                src = code.convert(exec, int_type(4, sign), src);
            }
            return Ok(code.convert(exec, int_type(storage_type(to).bytes(), sign), src));
        }
        Op::FConvert | Op::FToS | Op::FToU => {
            let src = float(values, arg);
            match (from, to) {
                (Type::F16, _) => widen_half(code, exec, src),
                (_, Type::F16) => narrow_to_half(code, exec, src),
                (_, Type::F32 | Type::F64) => code.convert(exec, gen_type(to), src),
                _ => code.convert(exec, int_type(to.bits() / 8, sign), src),
            }
        }
        Op::SToF | Op::UToF => {
            let src = if to == Type::F32 { extensible(values, arg, sign) } else { values.operand(arg).with_sign(sign) };
            code.convert(exec, gen_type(to), src)
        }
        op => return Err(not_lowered(op)),
    };
    // Elements that lie a qword apart take twice the registers, and split each instruction that reads them.
    let usage = values.usage(result);
    let worth_packing = converted.pitch() > converted.ty.bytes().max(4) && (usage.count > 1 || usage.escapes);
    Ok(if worth_packing { code.copy_spaced(exec, converted, 4) } else { converted })
}

/// Gen7 has no type for halves, only two instructions that convert words.
pub fn widen_half(code: &mut Code, exec: Exec, half: Operand) -> Operand {
    if code.model().has_halves() {
        return code.convert(exec, GenType::F, half);
    }
    let wide = code.op(exec, Alu::F16to32, GenType::F, &[half.unmodified().retype(GenType::W)]);
    let modified = Operand { negate: half.negate, abs: half.abs, ..wide };
    if half.is_modified() { code.convert(exec, GenType::F, modified) } else { wide }
}

pub fn narrow_to_half(code: &mut Code, exec: Exec, float: Operand) -> Operand {
    if code.model().has_halves() {
        code.convert(exec, GenType::HF, float)
    } else {
        code.op(exec, Alu::F32to16, GenType::W, &[float])
    }
}
