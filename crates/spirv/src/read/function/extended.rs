//! The `OpenCL.std` instructions. Most are a built-in of nearly the same name.

use cruller_ir::{Op as Ir, Type, Values};
use smallvec::smallvec;
use spirv::{CLOp, Op};

use super::body::Body;
use super::convert::rounding_suffix;
use super::operand::{Computation, Computed, width_suffix};
use crate::binary::Words;
use crate::error::{Result, bail};
use crate::read::declared::InstructionSet;
use crate::read::ty::{Sign, Ty};

pub fn compute(body: &mut Body, Computation { op, ty, mut words, .. }: Computation) -> Computed {
    if op != Op::ExtInst {
        return Ok(None);
    }
    let op = match body.declared.instruction_sets.get(&words.word()?) {
        Some(InstructionSet::OpenCl) => words.enumerant(CLOp::from_u32)?,
        Some(InstructionSet::Ignorable) => return Ok(Some(Values::new())),
        None => bail!("the instruction set was not imported"),
    };
    Ok(Some(match op {
        CLOp::prefetch => Values::new(),
        CLOp::printf => {
            let args: Values = body.list(words.0)?.into_iter().flat_map(|arg| arg.values).collect();
            smallvec![body.emit.ir.typed(Ir::Printf, &args, Type::I32)]
        }
        _ if (CLOp::vloadn..=CLOp::vstorea_halfn_r).contains(&op) => vector_access(body, op, ty, words)?,
        _ => math(body, op, ty, words)?,
    }))
}

fn math(body: &mut Body, op: CLOp, ty: &Ty, words: Words) -> Result<Values> {
    let spelled = format!("{op:?}");
    let name = match op {
        CLOp::fclamp => "clamp",
        CLOp::fmax_common => "max",
        CLOp::fmin_common => "min",
        _ => spelled.strip_prefix("s_").or_else(|| spelled.strip_prefix("u_")).unwrap_or(&spelled),
    };
    let operands = body.list(words.0)?;
    let sign = if spelled.starts_with("u_") { Sign::Unsigned } else { Sign::Signed };
    let mut args: Vec<_> = operands.iter().map(|operand| (operand, sign)).collect();
    if let (CLOp::nan | CLOp::shuffle | CLOp::shuffle2 | CLOp::s_upsample, Some((_, last))) = (op, args.last_mut()) {
        *last = Sign::Unsigned;
    }
    body.emit.builtin(name, &args, Some(ty))
}

/// `vloadn`, `vstoren` and their forms for halves. A built-in's name holds the width and the rounding.
fn vector_access(body: &mut Body, op: CLOp, ty: &Ty, mut words: Words) -> Result<Values> {
    let spelled = format!("{op:?}");
    let data = spelled.starts_with("vstore").then(|| body.operand(words.word()?)).transpose()?;
    let [offset, pointer] = body.operands(&mut words)?;
    let (stem, rounding) = match spelled.strip_suffix("_r") {
        Some(stem) => (stem, rounding_suffix(words.word()?)?),
        None => (&spelled[..], ""),
    };
    let (_, lanes) = data.as_ref().map_or(ty, |data| &data.ty).lanes()?;
    let name = format!("{}{}{rounding}", stem.trim_end_matches('n'), width_suffix(lanes));
    let offset = body.emit.as_size(&offset)?;
    let args: Vec<_> = data.iter().chain([&offset, &pointer]).map(|arg| (arg, Sign::Unsigned)).collect();
    body.emit.builtin(&name, &args, Some(ty))
}
