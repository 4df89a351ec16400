//! Building vectors, arrays and structs, and taking them apart. Most of this emits no code.

use std::ops::Range;

use cruller_ir::{IntCond, Op as Ir, Value, Values};
use spirv::Op;

use super::{Body, Computation, Computed, Operand};
use crate::types::Ty;
use crate::{Result, bail, ensure};

/// The lane of `OpVectorShuffle` that may be anything.
const UNDEFINED_LANE: u32 = u32::MAX;

impl Body<'_, '_> {
    pub(super) fn composite(&mut self, Computation { op, ty, mut words, .. }: Computation) -> Computed {
        Ok(Some(match op {
            Op::Undef => self.module.scalars(ty)?.into_iter().map(|ty| self.ir.constant(ty, 0)).collect(),
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::FPGARegINTEL => self.operand(words.word()?)?.values,
            Op::CompositeConstruct | Op::SampledImage => {
                self.list(words.0)?.into_iter().flat_map(|part| part.values).collect()
            }
            Op::Image => self.operand(words.word()?)?.values.into_iter().take(1).collect(),
            Op::CompositeExtract => {
                let [whole] = self.operands(&mut words)?;
                whole.values[self.scalars_of(&whole.ty, words.0)?].into()
            }
            Op::CompositeInsert => {
                let [part, mut whole] = self.operands(&mut words)?;
                let range = self.scalars_of(&whole.ty, words.0)?;
                ensure!(range.len() == part.values.len(), "the part has the wrong type");
                whole.values[range].copy_from_slice(&part.values);
                whole.values
            }
            Op::VectorShuffle => {
                let [a, b] = self.operands(&mut words)?;
                let lanes = [a.values, b.values].concat();
                let chosen = words
                    .0
                    .iter()
                    .map(|&lane| lanes.get(if lane == UNDEFINED_LANE { 0 } else { lane as usize }).copied());
                let Some(chosen) = chosen.collect() else { bail!("the vectors have no such lane") };
                chosen
            }
            Op::VectorExtractDynamic => {
                let [vector, index] = self.operands(&mut words)?;
                let lanes = self.lanes_at(&vector, &index)?.into_iter().zip(vector.values);
                let chosen =
                    lanes.reduce(|(_, rest), (here, lane)| (here, self.ir.op(Ir::Select, &[here, lane, rest])));
                chosen.into_iter().map(|(_, value)| value).collect()
            }
            Op::VectorInsertDynamic => {
                let [vector, new, index] = self.operands(&mut words)?;
                let (lanes, new) = (self.lanes_at(&vector, &index)?.into_iter().zip(vector.values), new.scalar()?);
                lanes.map(|(here, old)| self.ir.op(Ir::Select, &[here, new, old])).collect()
            }
            _ => return Ok(None),
        }))
    }

    /// Where the part at the end of `path` lies among a composite's scalars.
    fn scalars_of(&self, whole: &Ty, path: &[u32]) -> Result<Range<usize>> {
        let (mut start, mut ty) = (0, whole.clone());
        for &index in path {
            let (_, part) = ty.part(index.into())?;
            self.module.spend(index as usize / 16)?;
            start += ty.first_scalar(index)?;
            ty = part;
        }
        Ok(start..start + ty.count as usize)
    }

    /// For each lane of a vector, whether `index` names it.
    fn lanes_at(&mut self, vector: &Operand, index: &Operand) -> Result<Values> {
        let (index, (_, lanes)) = (index.scalar()?, vector.ty.lanes()?);
        let is_lane = |lane: u8| -> Value {
            let number = self.ir.constant(self.ir.ty(index), lane.into());
            self.ir.op(Ir::ICmp(IntCond::Eq), &[index, number])
        };
        Ok((0..lanes).map(is_lane).collect())
    }
}
