//! Building vectors, arrays and structs, and taking them apart. Most of this emits no code.

use std::ops::Range;

use cruller_ir::{Builder, IntCond, Op as Ir, Values};
use spirv::Op;

use super::body::Body;
use super::operand::{Computation, Computed, Operand};
use crate::error::{Result, bail, ensure};
use crate::read::budget::{Budget, MEMBERS_PER_STEP};
use crate::read::ty::Ty;

/// The lane of `OpVectorShuffle` that may be anything.
const UNDEFINED_LANE: u32 = u32::MAX;

pub fn compute(body: &mut Body, Computation { op, ty, mut words, .. }: Computation) -> Computed {
    Ok(Some(match op {
        Op::Undef => body.declared.types.scalars(ty)?.into_iter().map(|ty| body.emit.ir.constant(ty, 0)).collect(),
        Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::FPGARegINTEL => body.operand(words.word()?)?.values,
        Op::CompositeConstruct | Op::SampledImage => {
            body.list(words.0)?.into_iter().flat_map(|part| part.values).collect()
        }
        Op::Image => body.operand(words.word()?)?.values.into_iter().take(1).collect(),
        Op::CompositeExtract => {
            let [whole] = body.operands(&mut words)?;
            whole.values[scalars_of(&whole.ty, words.0, body.declared.budget)?].into()
        }
        Op::CompositeInsert => {
            let [part, mut whole] = body.operands(&mut words)?;
            let range = scalars_of(&whole.ty, words.0, body.declared.budget)?;
            ensure!(range.len() == part.values.len(), "the part has the wrong type");
            whole.values[range].copy_from_slice(&part.values);
            whole.values
        }
        Op::VectorShuffle => {
            let [a, b] = body.operands(&mut words)?;
            let lanes = [a.values, b.values].concat();
            let pick = |&lane: &u32| lanes.get(if lane == UNDEFINED_LANE { 0 } else { lane as usize }).copied();
            let Some(chosen) = words.0.iter().map(pick).collect() else { bail!("the vectors have no such lane") };
            chosen
        }
        Op::VectorExtractDynamic => {
            let ([vector, index], ir) = (body.operands(&mut words)?, &mut body.emit.ir);
            let lanes = lanes_at(ir, &vector, &index)?.into_iter().zip(vector.values);
            let chosen = lanes.reduce(|(_, rest), (here, lane)| (here, ir.op(Ir::Select, &[here, lane, rest])));
            chosen.into_iter().map(|(_, value)| value).collect()
        }
        Op::VectorInsertDynamic => {
            let ([vector, new, index], ir) = (body.operands(&mut words)?, &mut body.emit.ir);
            let (lanes, new) = (lanes_at(ir, &vector, &index)?.into_iter().zip(vector.values), new.scalar()?);
            lanes.map(|(here, old)| ir.op(Ir::Select, &[here, new, old])).collect()
        }
        _ => return Ok(None),
    }))
}

/// Where the part at the end of `path` lies among a composite's scalars.
fn scalars_of(whole: &Ty, path: &[u32], budget: &Budget) -> Result<Range<usize>> {
    let (mut start, mut ty) = (0, whole.clone());
    for &index in path {
        let (_, part) = ty.part(index.into())?;
        budget.spend(index as usize / MEMBERS_PER_STEP)?;
        start += ty.first_scalar(index)?;
        ty = part;
    }
    Ok(start..start + ty.count as usize)
}

/// For each lane of a vector, whether `index` names it.
fn lanes_at(ir: &mut Builder, vector: &Operand, index: &Operand) -> Result<Values> {
    let (index, (_, lanes)) = (index.scalar()?, vector.ty.lanes()?);
    Ok((0..lanes).map(|lane| ir.op_const(Ir::ICmp(IntCond::Eq), index, lane.into())).collect())
}
