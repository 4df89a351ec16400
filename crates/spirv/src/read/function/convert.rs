//! Conversions and casts.

use cruller_ir::{Op as Ir, Space, Type, Value, Values};
use smallvec::smallvec;
use spirv::{Decoration, MemorySemantics, Op};

use super::body::Body;
use super::emitter::Emitter;
use super::operand::{Computation, Computed, Operand, lanewise};
use crate::error::{Result, bail, ensure};
use crate::read::ty::{Sign, Ty, scalar};

/// The suffix of a built-in that rounds as an `FPRoundingMode` says.
pub fn rounding_suffix(mode: u32) -> Result<&'static str> {
    let Some(suffix) = ["_rte", "_rtz", "_rtp", "_rtn"].get(mode as usize) else { bail!("no such rounding mode") };
    Ok(suffix)
}

/// For a conversion of numbers: its operation, unless it only changes an integer's width, and the signs of its operand
/// and of its result.
fn numeric(op: Op) -> Option<(Option<Ir>, Sign, Sign)> {
    use Sign::{Signed, Unsigned};
    Some(match op {
        Op::UConvert => (None, Unsigned, Unsigned),
        Op::SConvert => (None, Signed, Signed),
        Op::SatConvertUToS => (None, Unsigned, Signed),
        Op::SatConvertSToU => (None, Signed, Unsigned),
        Op::FConvert => (Some(Ir::FConvert), Signed, Signed),
        Op::ConvertFToS => (Some(Ir::FToS), Signed, Signed),
        Op::ConvertFToU => (Some(Ir::FToU), Unsigned, Unsigned),
        Op::ConvertSToF => (Some(Ir::SToF), Signed, Signed),
        Op::ConvertUToF => (Some(Ir::UToF), Unsigned, Unsigned),
        _ => return None,
    })
}

pub fn compute(body: &mut Body, computation: Computation) -> Computed {
    let Computation { op, ty, id, mut words } = computation;
    let Some((plain, from_sign, to_sign)) = numeric(op) else { return cast(body, computation) };
    let ([from], annotations, emit) = (body.operands(&mut words)?, &body.declared.annotations, &mut body.emit);
    let (source, (to, _)) = (from.ty.lanes()?.0, ty.lanes()?);
    let rounding = annotations.number(id, Decoration::FPRoundingMode).map(rounding_suffix).transpose()?;
    let saturates = from_sign != to_sign || annotations.has(id, Decoration::SaturatedConversion);
    let suffix = format!("{}{}", if saturates && to.is_int() { "_sat" } else { "" }, rounding.unwrap_or(""));
    let values = lanewise([&from], |[value]| match plain {
        _ if !suffix.is_empty() => {
            emit.scalar_builtin(&format!("convert_{}{suffix}", scalar(to, to_sign)), &[value], from_sign, to)
        }
        Some(Ir::FConvert) if source == to => Ok(value),
        Some(op) => Ok(emit.ir.typed(op, &[value], to)),
        None => emit.resize(value, to, from_sign),
    });
    values.map(Some)
}

fn cast(body: &mut Body, Computation { op, ty, mut words, .. }: Computation) -> Computed {
    use Op::*;
    let step: fn(&mut Emitter, Value, Type) -> Result<Value> = match op {
        Bitcast => {
            let [from] = body.operands(&mut words)?;
            return bitcast(&mut body.emit, &from, ty).map(Some);
        }
        ConvertPtrToU
        | ConvertUToPtr
        | PtrCastToGeneric
        | GenericCastToPtr
        | PtrCastToCrossWorkgroupINTEL
        | CrossWorkgroupCastToPtrINTEL => |emit, from, to| emit.cast_pointer(from, to),
        GenericCastToPtrExplicit => checked_cast,
        GenericPtrMemSemantics => |emit, pointer, _| Ok(memory_semantics(emit, pointer)),
        _ => return Ok(None),
    };
    let from = body.scalar(words.word()?)?;
    let [to] = body.declared.types.scalars(ty)?[..] else { bail!("a scalar type is needed") };
    Ok(Some(smallvec![step(&mut body.emit, from, to)?]))
}

/// Gives null for a generic pointer that points into another space.
fn checked_cast(emit: &mut Emitter, pointer: Value, to: Type) -> Result<Value> {
    let cast = emit.cast_pointer(pointer, to)?;
    let Type::Ptr(space) = to else { return Ok(cast) };
    let (null, is_inside) = (emit.ir.constant(to, 0), emit.ir.op(Ir::InSpace(space), &[pointer]));
    Ok(emit.ir.op(Ir::Select, &[is_inside, cast, null]))
}

fn memory_semantics(emit: &mut Emitter, pointer: Value) -> Value {
    let [local, global] = [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY]
        .map(|semantics| emit.ir.constant(Type::I32, semantics.bits().into()));
    let is_local = emit.ir.op(Ir::InSpace(Space::Local), &[pointer]);
    emit.ir.op(Ir::Select, &[is_local, local, global])
}

/// Lanes are split or joined as integers, the lowest bits first.
fn bitcast(emit: &mut Emitter, from: &Operand, ty: &Ty) -> Result<Values> {
    let results = emit.types.scalars(ty)?;
    let (Some(&first), Some(&to)) = (from.values.first(), results.first()) else { bail!("a type is empty") };
    ensure!(!from.ty.is_aggregate() && !ty.is_aggregate(), "aggregates cannot be cast");
    if results.len() == from.values.len() {
        return lanewise([from], |[value]| emit.reinterpret(value, to));
    }
    let [source, target] =
        [emit.ir.ty(first), to].map(|ty| Type::int(emit.target.size_of(ty) * 8).unwrap_or(Type::I64));
    let (had, has) = (source.bits() as usize * from.values.len(), target.bits() as usize * results.len());
    ensure!(had == has, "the types' sizes differ");
    let lanes = lanewise([from], |[value]| emit.reinterpret(value, source))?;
    let mut regrouped = Values::new();
    if source.bits() > target.bits() {
        for lane in lanes {
            for offset in (0..source.bits()).step_by(target.bits() as usize) {
                let lowered = emit.shift(Ir::ShrU, lane, offset);
                regrouped.push(emit.ir.zext_or_trunc(lowered, target));
            }
        }
    } else {
        regrouped
            .extend(lanes.chunks((target.bits() / source.bits()) as usize).map(|pieces| emit.join(pieces, target)));
    }
    regrouped.into_iter().map(|value| emit.reinterpret(value, to)).collect()
}
