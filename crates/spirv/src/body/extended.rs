//! The `OpenCL.std` instructions. Most are a built-in of nearly the same name.

use cruller_ir::{Op as Ir, Type, Values};
use smallvec::smallvec;
use spirv::{CLOp, Op};

use super::convert::rounding_suffix;
use super::{Body, Computation, Computed, Operand};
use crate::binary::Words;
use crate::types::{Ty, TypeData};
use crate::{Result, bail};

impl Body<'_, '_> {
    pub(super) fn extended(&mut self, Computation { op, ty, mut words, .. }: Computation) -> Computed {
        if op != Op::ExtInst {
            return Ok(None);
        }
        match self.module.instruction_sets.get(&words.word()?) {
            None => bail!("the instruction set was not imported"),
            Some(false) => return Ok(Some(Values::new())),
            Some(true) => {}
        }
        let op = words.enumerant(CLOp::from_u32)?;
        Ok(Some(match op {
            CLOp::prefetch => Values::new(),
            CLOp::printf => {
                let args: Values = self.list(words.0)?.into_iter().flat_map(|arg| arg.values).collect();
                smallvec![self.ir.typed(Ir::Printf, &args, Type::I32)]
            }
            _ if (CLOp::vloadn as u32..=CLOp::vstorea_halfn_r as u32).contains(&(op as u32)) => {
                self.vector_access(op, ty, words)?
            }
            _ => self.math(op, ty, words)?,
        }))
    }

    fn math(&mut self, op: CLOp, ty: &Ty, words: Words) -> Result<Values> {
        let spelled = format!("{op:?}");
        let name = match op {
            CLOp::fclamp => "clamp",
            CLOp::fmax_common => "max",
            CLOp::fmin_common => "min",
            _ => spelled.strip_prefix("s_").or_else(|| spelled.strip_prefix("u_")).unwrap_or(&spelled),
        };
        let operands = self.list(words.0)?;
        let last_is_unsigned = matches!(op, CLOp::nan | CLOp::shuffle | CLOp::shuffle2 | CLOp::s_upsample);
        let signed = |index: usize| !(spelled.starts_with("u_") || last_is_unsigned && index + 1 == operands.len());
        let args: Vec<_> = operands.iter().enumerate().map(|(index, operand)| (operand, signed(index))).collect();
        self.builtin(name, &args, Some(ty))
    }

    /// `vloadn`, `vstoren` and their forms for halves. A built-in's name holds the width and the rounding.
    fn vector_access(&mut self, op: CLOp, ty: &Ty, mut words: Words) -> Result<Values> {
        let spelled = format!("{op:?}");
        let data = spelled.starts_with("vstore").then(|| self.operand(words.word()?)).transpose()?;
        let [offset, pointer] = self.operands(&mut words)?;
        let (stem, rounding) = match spelled.strip_suffix("_r") {
            Some(stem) => (stem, rounding_suffix(words.word()?)?),
            None => (&spelled[..], ""),
        };
        let width = match data.as_ref().map_or(ty, |data| &data.ty).lanes()? {
            (_, 1) => String::new(),
            (_, lanes) => lanes.to_string(),
        };
        let name = format!("{}{width}{rounding}", stem.trim_end_matches('n'));
        let offset = self.as_size(&offset)?;
        let args: Vec<(&Operand, bool)> = data.iter().chain([&offset, &pointer]).map(|arg| (arg, false)).collect();
        self.builtin(&name, &args, Some(ty))
    }

    /// An integer as a `size_t`.
    pub(super) fn as_size(&mut self, number: &Operand) -> Result<Operand> {
        let size = self.module.target.size_type();
        let value = self.resize(number.scalar()?, size, false)?;
        Ok(Operand { ty: TypeData::number(size, 1), values: smallvec![value] })
    }
}
