//! The shuffles and block accesses of `SPV_INTEL_subgroups` and `SPV_INTEL_media_block_io`.

use cruller_ir::Type;
use spirv::Op;

use super::body::Body;
use super::operand::{Computation, Computed, Operand, width_suffix};
use crate::binary::Words;
use crate::error::{Result, bail};
use crate::read::ty::{Kind, Sign, Ty};

pub fn compute(body: &mut Body, Computation { op, ty, words, .. }: Computation) -> Computed {
    let name = match op {
        Op::SubgroupShuffleINTEL => "intel_sub_group_shuffle".into(),
        Op::SubgroupShuffleXorINTEL => "intel_sub_group_shuffle_xor".into(),
        Op::SubgroupShuffleUpINTEL => "intel_sub_group_shuffle_up".into(),
        Op::SubgroupShuffleDownINTEL => "intel_sub_group_shuffle_down".into(),
        Op::SubgroupBlockReadINTEL | Op::SubgroupImageBlockReadINTEL => block_access("read", ty)?,
        Op::SubgroupImageMediaBlockReadINTEL => {
            let (name, operands) = (media_block_access("read", ty)?, body.list(words.0)?);
            return body.emit.builtin(&name, &media_arguments(&operands)?, Some(ty)).map(Some);
        }
        _ => return Ok(None),
    };
    let operands = body.list(words.0)?;
    body.emit.builtin(&name, &arguments(&operands), Some(ty)).map(Some)
}

pub fn write_block(body: &mut Body, words: Words) -> Result<()> {
    let operands = body.list(words.0)?;
    let Some(data) = operands.last() else { bail!("an operand is missing") };
    body.emit.builtin(&block_access("write", &data.ty)?, &arguments(&operands), None).map(drop)
}

pub fn write_media_block(body: &mut Body, words: Words) -> Result<()> {
    let Some(&data) = words.0.last() else { bail!("an operand is missing") };
    let (name, operands) = (media_block_access("write", &body.operand(data)?.ty)?, body.list(words.0)?);
    body.emit.builtin(&name, &media_arguments(&operands)?, None).map(drop)
}

/// The name of the built-in that moves this type.
fn block_access(verb: &str, data: &Ty) -> Result<String> {
    let (ty, lanes) = data.lanes()?;
    let suffix = match ty {
        Type::I8 => "_uc",
        Type::I16 => "_us",
        Type::I64 => "_ul",
        _ => "",
    };
    Ok(format!("intel_sub_group_block_{verb}{suffix}{}", width_suffix(lanes)))
}

fn media_block_access(verb: &str, data: &Ty) -> Result<String> {
    let (ty, lanes) = data.lanes()?;
    let suffix = match ty {
        Type::I8 => "uc",
        Type::I16 => "us",
        _ => "ui",
    };
    Ok(format!("intel_sub_group_media_block_{verb}_{suffix}{}", width_suffix(lanes)))
}

/// All are unsigned, but for the coordinates that follow an image.
fn arguments(operands: &[Operand]) -> Vec<(&Operand, Sign)> {
    let has_image = operands.first().is_some_and(|first| matches!(first.ty.kind, Kind::Image { .. }));
    let sign = |index| if has_image && index == 1 { Sign::Signed } else { Sign::Unsigned };
    operands.iter().enumerate().map(|(index, operand)| (operand, sign(index))).collect()
}

/// The operands are the image, the start, the width, the height and, for a write, the data. The image goes last.
fn media_arguments(operands: &[Operand]) -> Result<Vec<(&Operand, Sign)>> {
    let [image, rest @ ..] = operands else { bail!("an operand is missing") };
    let signs = [Sign::Signed; 3].into_iter().chain(std::iter::repeat(Sign::Unsigned));
    Ok(rest.iter().zip(signs).chain([(image, Sign::Unsigned)]).collect())
}
