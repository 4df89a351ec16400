//! Conversions and casts.

use cruller_ir::{Op as Ir, Space, Type, Value, Values};
use smallvec::smallvec;
use spirv::{Decoration, Op};

use super::{Body, Computation, Computed, Operand};
use crate::types::{Ty, scalar};
use crate::{Result, bail, ensure};

/// The suffix of a built-in that rounds as an `FPRoundingMode` says.
pub fn rounding_suffix(mode: u32) -> Result<&'static str> {
    let Some(suffix) = ["_rte", "_rtz", "_rtp", "_rtn"].get(mode as usize) else { bail!("no such rounding mode") };
    Ok(suffix)
}

impl Body<'_, '_> {
    pub(super) fn convert(&mut self, computation: Computation) -> Computed {
        let Computation { op, ty, mut words, .. } = computation;
        // The instruction, unless it is a change of width, and whether the operand and the result are signed.
        let (plain, signs) = match op {
            Op::UConvert | Op::SatConvertUToS => (None, [false, op != Op::UConvert]),
            Op::SConvert | Op::SatConvertSToU => (None, [true, op == Op::SConvert]),
            Op::FConvert => (Some(Ir::FConvert), [true; 2]),
            Op::ConvertFToS => (Some(Ir::FToS), [true; 2]),
            Op::ConvertFToU => (Some(Ir::FToU), [false; 2]),
            Op::ConvertSToF => (Some(Ir::SToF), [true; 2]),
            Op::ConvertUToF => (Some(Ir::UToF), [false; 2]),
            Op::Bitcast => {
                let [from] = self.operands(&mut words)?;
                return self.bitcast(&from, ty).map(Some);
            }
            _ => return self.convert_pointer(computation),
        };
        let [from] = self.operands(&mut words)?;
        let (source, (to, _)) = (from.ty.lanes()?.0, ty.lanes()?);
        let annotations = &self.module.annotations;
        let rounding =
            annotations.number(computation.id, Decoration::FPRoundingMode).map(rounding_suffix).transpose()?;
        let saturates = signs[0] != signs[1] || annotations.has(computation.id, Decoration::SaturatedConversion);
        let suffix = format!("{}{}", if saturates && to.is_int() { "_sat" } else { "" }, rounding.unwrap_or(""));
        let values = self.lanewise([&from], |body, [value]| match plain {
            _ if !suffix.is_empty() => {
                let name = format!("convert_{}{suffix}", scalar(to, signs[1]));
                body.signed_builtin(&name, &[value], signs[0], to)
            }
            Some(Ir::FConvert) if source == to => Ok(value),
            Some(op) => Ok(body.ir.typed(op, &[value], to)),
            None => body.resize(value, to, signs[0]),
        });
        values.map(Some)
    }

    fn convert_pointer(&mut self, Computation { op, ty, mut words, .. }: Computation) -> Computed {
        use Op::*;
        if !matches!(
            op,
            ConvertPtrToU
                | ConvertUToPtr
                | PtrCastToGeneric
                | GenericCastToPtr
                | GenericCastToPtrExplicit
                | GenericPtrMemSemantics
                | PtrCastToCrossWorkgroupINTEL
                | CrossWorkgroupCastToPtrINTEL
        ) {
            return Ok(None);
        }
        let from = self.operand(words.word()?)?.scalar()?;
        let &[to] = &self.module.scalars(ty)?[..] else { bail!("a scalar type is needed") };
        let choice = match (op, to) {
            (GenericCastToPtrExplicit, Type::Ptr(space)) => {
                (space, self.cast_pointer(from, to)?, self.ir.constant(to, 0))
            }
            (GenericPtrMemSemantics, _) => {
                let [local, global] =
                    [spirv::MemorySemantics::WORKGROUP_MEMORY, spirv::MemorySemantics::CROSS_WORKGROUP_MEMORY]
                        .map(|semantics| self.ir.constant(Type::I32, semantics.bits().into()));
                (Space::Local, local, global)
            }
            _ => return Ok(Some(smallvec![self.cast_pointer(from, to)?])),
        };
        let inside = self.ir.op(Ir::InSpace(choice.0), &[from]);
        Ok(Some(smallvec![self.ir.op(Ir::Select, &[inside, choice.1, choice.2])]))
    }

    /// Between pointers, or a pointer and an integer.
    pub(super) fn cast_pointer(&mut self, value: Value, to: Type) -> Result<Value> {
        let size = self.module.target.size_type();
        Ok(match (self.ir.ty(value), to) {
            (from, _) if from == to => value,
            (Type::Ptr(_), Type::Ptr(_)) => self.ir.typed(Ir::SpaceCast, &[value], to),
            (Type::Ptr(_), _) => {
                let number = self.ir.typed(Ir::PtrToInt, &[value], size);
                self.resize(number, to, false)?
            }
            (_, Type::Ptr(_)) => {
                let number = self.resize(value, size, false)?;
                self.ir.typed(Ir::IntToPtr, &[number], to)
            }
            _ => bail!("a pointer is needed"),
        })
    }

    pub(super) fn resize(&mut self, value: Value, to: Type, signed: bool) -> Result<Value> {
        ensure!(self.ir.ty(value).is_int() && to.is_int(), "an integer is needed");
        Ok(self.ir.resize(value, to, signed))
    }

    /// The same bits as another scalar type.
    pub(super) fn reinterpret(&mut self, value: Value, to: Type) -> Result<Value> {
        let from = self.ir.ty(value);
        if from == to || from.space().is_some() || to.space().is_some() {
            return self.cast_pointer(value, to);
        }
        ensure!(from.bits() == to.bits(), "the types' sizes differ");
        Ok(self.ir.typed(Ir::Bitcast, &[value], to))
    }

    /// Lanes are split or joined as integers, the lowest bits first.
    fn bitcast(&mut self, from: &Operand, ty: &Ty) -> Result<Values> {
        let results = self.module.scalars(ty)?;
        let (Some(&first), Some(&to)) = (from.values.first(), results.first()) else { bail!("a type is empty") };
        ensure!(!from.ty.is_aggregate() && !ty.is_aggregate(), "aggregates cannot be cast");
        if results.len() == from.values.len() {
            return self.lanewise([from], |body, [value]| body.reinterpret(value, to));
        }
        let [source, target] =
            [self.ir.ty(first), to].map(|ty| Type::int(self.module.target.size_of(ty) * 8).unwrap_or(Type::I64));
        ensure!(
            source.bits() as usize * from.values.len() == target.bits() as usize * results.len(),
            "the types' sizes differ"
        );
        let lanes = self.lanewise([from], |body, [value]| body.reinterpret(value, source))?;
        let ratio = source.bits().max(target.bits()) / source.bits().min(target.bits());
        let regrouped: Values = if source.bits() > target.bits() {
            let pieces = lanes.iter().flat_map(|&lane| (0..ratio).map(move |index| (lane, index * target.bits())));
            pieces
                .map(|(lane, bits)| {
                    let shifted = self.shift(Ir::ShrU, lane, bits);
                    self.ir.resize(shifted, target, false)
                })
                .collect()
        } else {
            lanes.chunks(ratio as usize).map(|pieces| self.join(pieces, target)).collect()
        };
        regrouped.into_iter().map(|value| self.reinterpret(value, to)).collect()
    }

    pub(super) fn join(&mut self, pieces: &[Value], ty: Type) -> Value {
        let zero = self.ir.constant(ty, 0);
        (0..).zip(pieces).fold(zero, |all, (index, &piece)| {
            let wide = self.ir.resize(piece, ty, false);
            let placed = self.shift(Ir::Shl, wide, index * self.ir.ty(piece).bits());
            self.ir.op(Ir::Or, &[all, placed])
        })
    }

    pub(super) fn shift(&mut self, op: Ir, value: Value, bits: u32) -> Value {
        let count = self.ir.constant(Type::I32, bits.into());
        self.ir.op(op, &[value, count])
    }
}
