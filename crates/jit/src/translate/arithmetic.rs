//! Instructions that compute: from their operands to the ALU, and back.

use cruller_eu::thread::REG_BYTES;
use cruller_hw::isa::{Dst, GenType, Op, Place, Region, Src};
use smallvec::SmallVec;

use super::alu::{Alu, completed_product, float, integer};
use super::cells::{CONTROL, Slice, flag_cell};
use super::chunk::{Chunk, Pair, single};
use super::footprint::accumulator;
use super::indirect::Indirect;
use super::operands::Operands;
use super::steps::{Translated, Unsupported};
use crate::ssa::Value;

pub fn translate(ops: &mut Operands, indirect: &mut Indirect) -> Translated {
    let (inst, acc) = (ops.inst, accumulator(ops.inst));
    let sum = (inst.op == Op::Mac).then(|| Src::reg(acc.place, Region::strided(acc.stride), acc.ty));
    let sources: SmallVec<[Src; 3]> = inst.sources().iter().copied().chain(sum).collect();
    let is_float = sources.iter().any(|source| source.ty().is_float()) || inst.op == Op::F16to32;
    let control = ops.read(Slice::dwords(CONTROL, 1));
    let (control, dst) = (ops.b.as_constant(control), indirect.fixed_destination(ops));
    let mut stored: SmallVec<[(Chunk, Pair); 4]> = SmallVec::new();
    for chunk in ops.chunks() {
        let mut bits = [single(Value::UNDEFINED); 3];
        for (bits, source) in bits.iter_mut().zip(&sources) {
            *bits = match source.as_reg().filter(|source| !source.place.is_direct()) {
                Some(source) => indirect.read(ops, source, chunk)?,
                None => ops.bits(source, chunk)?,
            };
        }
        let mask = ops.write_mask(chunk);
        if let Some((dst, product)) = whole_product(ops, chunk, bits) {
            ops.stage(&dst, 0, chunk, product, mask)?;
            continue;
        }
        let predicate = if inst.op == Op::Sel { ops.predicate(chunk) } else { Value::UNDEFINED };
        let (generation, lanes) = (ops.generation, chunk.lanes());
        let mut alu = Alu { b: ops.b, inst, sources: &sources, generation, control, lanes, predicate };
        let outcome = if is_float { float(&mut alu, bits)? } else { integer(&mut alu, bits)? };
        match &dst {
            Some(dst) => ops.stage(dst, 0, chunk, outcome.result, mask)?,
            None => stored.push((chunk, outcome.result)),
        }
        if inst.acc_write {
            ops.stage(&acc, 0, chunk, outcome.accumulator.unwrap_or(outcome.result), mask)?;
        }
        if let Some(value) = outcome.remainder {
            // The remainder goes to the next register, which a wider quotient would overlap.
            let dst = dst.filter(|dst| dst.lane_offset(inst.lanes()) as usize <= REG_BYTES).ok_or(Unsupported)?;
            ops.stage(&dst, REG_BYTES, chunk, single(value), mask)?;
        }
        if let Some(flag) = outcome.flag {
            let first = flag_cell(inst.flag, u32::from(inst.channel_offset) + chunk.first as u32);
            ops.stage_slice(Slice::new(first, 1, 1, chunk.count, chunk.lane), flag, mask);
        }
    }
    indirect.write(ops, &stored)
}

/// Gen multiplies qwords in parts, and ends by adding the cross terms to the high dwords. This gives that sum's whole
/// destination, with the product for it.
fn whole_product(ops: &mut Operands, chunk: Chunk, [high, cross, _]: [Pair; 3]) -> Option<(Dst, Pair)> {
    let inst = ops.inst;
    let is_plain = |source: &Src| source.as_reg().is_some_and(|reg| reg.ty.bytes() == 4 && !reg.abs && !reg.negate);
    let adds_dwords = inst.op == Op::Add && inst.dst.ty.is_int() && inst.dst.ty.bytes() == 4 && inst.dst.stride == 2;
    let only_adds = !inst.saturate && !inst.acc_write && inst.cond.is_none() && inst.sources().iter().all(is_plain);
    let start = inst.dst.place.grf_address().filter(|start| adds_dwords && only_adds && start % 8 == 4)? - 4;
    inst.sources().iter().all(|source| source.ty().is_int()).then_some(())?;
    let low = ops.read(Slice::new(start as usize + 8 * chunk.first, 8, 4, chunk.count, chunk.lane));
    let product = completed_product(ops.b, chunk.lanes(), [low, high[0]], cross[0])?;
    Some((Dst::new(Place::grf_at(start), GenType::UQ), product))
}
