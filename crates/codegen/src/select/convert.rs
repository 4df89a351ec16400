//! Conversions between types.

use cruller_hw::isa::{GenType, Op as Alu};
use cruller_ir::{InstData, Op, Type, Value};

use super::{Selector, gen_type, not_lowered, storage_type};
use crate::Error;
use crate::mir::{Exec, Operand, int_type};

impl Selector<'_> {
    pub(super) fn convert(&mut self, inst: &InstData, exec: Exec) -> Result<Operand, Error> {
        let (arg, result) = (inst.args[0], inst.result());
        let (from, to) = (self.func.ty(arg), self.func.ty(result));
        let signed = matches!(inst.op, Op::SExt | Op::FToS | Op::SToF);
        let converted = match inst.op {
            Op::Bitcast => return Ok(self.operand(arg)),
            Op::Trunc => self.operand(arg).retype(gen_type(to)),
            Op::ZExt | Op::SExt if from == Type::I1 => return Ok(self.extend_boolean(exec, arg, to, signed)),
            Op::ZExt | Op::SExt => {
                let mut src = self.operand(arg).with_sign(signed);
                // No move goes between bytes and qwords.
                if from == Type::I8 && to == Type::I64 {
                    src = self.code.convert(exec, int_type(4, signed), src);
                }
                return Ok(self.code.convert(exec, int_type(storage_type(to).bytes(), signed), src));
            }
            Op::FConvert | Op::FToS | Op::FToU => {
                let src = self.float(arg);
                match (from, to) {
                    (Type::F16, _) => self.widen_half(exec, src),
                    (_, Type::F16) => self.narrow_to_half(exec, src),
                    (_, Type::F32 | Type::F64) => self.code.convert(exec, gen_type(to), src),
                    _ => self.code.convert(exec, int_type(to.bits() / 8, signed), src),
                }
            }
            Op::SToF | Op::UToF => {
                let src =
                    if to == Type::F32 { self.extensible(arg, signed) } else { self.operand(arg).with_sign(signed) };
                self.code.convert(exec, gen_type(to), src)
            }
            op => return Err(not_lowered(op)),
        };
        // Elements that lie a qword apart take twice the registers, and split each instruction that reads them.
        let usage = self.usage[result];
        let worth_packing = converted.pitch() > converted.ty.bytes().max(4) && (usage.count > 1 || usage.escapes);
        Ok(if worth_packing { self.code.copy_spaced(exec, converted, 4) } else { converted })
    }

    fn extend_boolean(&mut self, exec: Exec, boolean: Value, to: Type, signed: bool) -> Operand {
        let ty = int_type(storage_type(to).bytes(), true);
        if self.pending(boolean).is_some() && !signed && ty == GenType::D {
            let condition = self.condition(boolean, exec);
            return self.choose(exec, condition, GenType::UD, [1.into(), 0.into()]);
        }
        let mask = self.operand(boolean).with_sign(true);
        match (signed, ty) {
            (true, GenType::D) => mask,
            (true, _) => self.code.convert(exec, ty, mask),
            (false, _) => self.code.convert(exec, ty, mask.negated()),
        }
    }

    /// Gen7 has no type for halves, only two instructions that convert words.
    pub(super) fn widen_half(&mut self, exec: Exec, half: Operand) -> Operand {
        if self.code.model.has_halves() {
            return self.code.convert(exec, GenType::F, half);
        }
        let wide = self.code.op(exec, Alu::F16to32, GenType::F, &[half.unmodified().retype(GenType::W)]);
        let modified = Operand { negate: half.negate, abs: half.abs, ..wide };
        if half.is_modified() { self.code.convert(exec, GenType::F, modified) } else { wide }
    }

    pub(super) fn narrow_to_half(&mut self, exec: Exec, float: Operand) -> Operand {
        if self.code.model.has_halves() {
            self.code.convert(exec, GenType::HF, float)
        } else {
            self.code.op(exec, Alu::F32to16, GenType::W, &[float])
        }
    }
}
