//! Private arrays in registers. Each element is a row, with a place for every lane.
//!
//! An index is bounded just before it is used. So one that is out of range reaches no other variable, and whoever reads
//! the machine code can tell which registers an access may touch.

use cruller_hw::isa::{CondMod, GRF_BYTES, GenType, Op as Alu};
use cruller_ir::{self as ir, InstData, KernelInfo, Op, PrivateArray, Surface, Value};
use rustc_hash::FxHashMap;

use super::code::{Code, Reusable};
use super::lanes::{indirect, lane_offsets};
use super::message::Parts;
use super::types::gen_type;
use super::values::Values;
use crate::mir::{Exec, Inst, Opcode, Operand, Origin, Sign, VarKind, int_type};
use crate::placement::{pitch, registers};

const UD: GenType = GenType::UD;
/// How many sums deep an offset is searched for its factors.
const SUM_DEPTH: u32 = 3;

pub struct RegisterArrays {
    by_number: FxHashMap<u16, RegisterArray>,
}

#[derive(Clone, Copy)]
pub struct RegisterArray {
    shape: PrivateArray,
    first_row: Operand,
    row_bytes: u32,
    /// Where each lane's place is in a row, as words.
    lane_offsets: Operand,
}

impl RegisterArray {
    fn row(self, index: u32) -> Operand {
        self.first_row.plus(index * self.row_bytes)
    }

    /// Bytes of registers for each byte of the array.
    fn scale(self) -> u32 {
        self.row_bytes / self.shape.element
    }
}

impl RegisterArrays {
    /// Makes variables for these of the kernel's arrays, at the start of the function.
    pub fn declare(code: &mut Code, info: &KernelInfo, numbers: impl Iterator<Item = u16>) -> RegisterArrays {
        let mut by_number = FxHashMap::default();
        let lanes = code.simd().lanes;
        let mut offsets_by_pitch = [None; 2];
        for number in numbers {
            let shape = info.arrays[usize::from(number)];
            let pitch = pitch(shape);
            let lane_offsets = *offsets_by_pitch[pitch as usize / 4].get_or_insert_with(|| lane_offsets(code, pitch));
            let var = code.var(VarKind::Array, registers(shape, lanes) * GRF_BYTES);
            let first_row = Operand { ty: int_type(pitch, Sign::Unsigned), ..var };
            by_number.insert(number, RegisterArray { shape, first_row, row_bytes: pitch * lanes, lane_offsets });
        }
        RegisterArrays { by_number }
    }

    pub fn reached_by(&self, access: ir::Access) -> Option<RegisterArray> {
        let Surface::Array(number) = access.surface else { return None };
        self.by_number.get(&number).copied()
    }
}

/// Whether the way in which a value is computed makes it a multiple of `unit`, which is a power of two.
fn is_multiple(values: &Values, value: Value, unit: u32, depth: u32) -> bool {
    let divides = |bits: u64| bits.is_multiple_of(unit.into());
    match values.func().producer(value).map(|inst| (inst.op, &inst.args[..])) {
        Some((Op::Shl, &[_, count])) => values.as_const(count).is_some_and(|count| divides(1 << (count % 32))),
        Some((Op::Mul, &[_, factor])) => values.as_const(factor).is_some_and(divides),
        Some((Op::Add | Op::Sub, terms)) if depth > 0 => {
            terms.iter().all(|&term| is_multiple(values, term, unit, depth - 1))
        }
        _ => unit == 1 || values.as_const(value).is_some_and(divides),
    }
}

/// The bytes from the first row to the one at an offset in the array, or at `last` if that comes first. For an offset
/// that varies, they lead to each lane's own place in its row.
fn bounded(code: &mut Code, values: &Values, array: RegisterArray, offset: Value, last: u32) -> Operand {
    let (is_aligned, offset) = (is_multiple(values, offset, array.shape.element, SUM_DEPTH), values.operand(offset));
    let whole_elements = array.shape.element.wrapping_neg();
    if let Some(offset) = offset.as_imm() {
        return ((offset as u32 & whole_elements).min(last) * array.scale()).into();
    }
    let key = Reusable::RowDistance { offset, element: array.shape.element, last };
    if let Some(known) = code.reusable(key) {
        return known;
    }
    let enabled = if offset.is_scalar() { Exec::SCALAR } else { code.simd() };
    let (all, distance) = (Exec::unmasked(enabled.lanes), code.temp(enabled, UD));
    if !offset.is_scalar() {
        // Disabled lanes take part in a scatter, so they get the last row, and are bounded like the rest.
        code.keep_apart(distance);
        code.mov(all, distance, last.into());
    }
    let aligned = match is_aligned && offset.is_scalar() {
        true => offset,
        false => code.push(Inst::new(Alu::And, enabled, distance, &[offset, whole_elements.into()])),
    };
    code.push(Inst { cond: Some(CondMod::Lt), ..Inst::new(Alu::Sel, all, distance, &[aligned, last.into()]) });
    code.push(Inst::new(Alu::Shl, all, distance, &[distance, array.scale().ilog2().into()]));
    if !offset.is_scalar() {
        code.push(Inst::new(Alu::Add, all, distance, &[array.lane_offsets, distance]));
    }
    code.keep_for_block(key, distance)
}

pub fn load_from_registers(code: &mut Code, values: &mut Values, inst: &InstData, array: RegisterArray) {
    let (simd, ty) = (code.simd(), gen_type(values.ty(inst.result())));
    let total = inst.results().len() as u32 * ty.bytes();
    // It may read the spare row, so that a load and a store of one element share their bound.
    let Some(last) = (array.shape.size + array.shape.element).checked_sub(total) else {
        return inst.results().for_each(|value| values.bind(code, value, Operand::imm(ty, 0)));
    };
    let distance = bounded(code, values, array, inst.args[0], last);
    let rows = (0..total / array.shape.element).map(|index| array.row(index));
    let elements: Parts = rows.map(|row| read_row(code, row, distance)).collect();
    for (value, parts) in inst.results().zip(elements.chunks((ty.bytes() / array.shape.element) as usize)) {
        let whole = if let &[low, high] = parts { code.join(simd, [low, high]) } else { parts[0] };
        values.bind(code, value, whole);
    }
}

fn read_row(code: &mut Code, row: Operand, distance: Operand) -> Operand {
    let simd = code.simd();
    match distance.as_imm() {
        Some(bytes) => code.copy(simd, row.plus(bytes as u32)),
        None if distance.is_scalar() => {
            let dst = code.temp(simd, row.ty);
            code.push(Inst::new(Opcode::ReadRow, simd, dst, &[row, distance.retype(GenType::UW)]))
        }
        None => indirect(code, simd, row, distance, Origin::Table),
    }
}

pub fn store_to_registers(code: &mut Code, values: &Values, inst: &InstData, array: RegisterArray) {
    let mut elements = Parts::new();
    for &value in &inst.args[1..] {
        match values.operand(value).raw() {
            wide if wide.ty.bytes() == 8 => elements.extend([0, 1].map(|half| wide.part(UD, half))),
            element => elements.push(element),
        }
    }
    for (index, element) in (0..array.shape.size / array.shape.element).zip(elements) {
        // What is out of range goes to the spare row.
        let spare = array.shape.size - index * array.shape.element;
        let distance = bounded(code, values, array, inst.args[0], spare);
        write_row(code, array.row(index), distance, element);
    }
}

fn write_row(code: &mut Code, row: Operand, distance: Operand, src: Operand) {
    let simd = code.simd();
    if let Some(bytes) = distance.as_imm() {
        return code.mov(simd, row.plus(bytes as u32), src);
    }
    let (op, src) = match distance.is_scalar() {
        true if src.pitch() > 4 => (Opcode::WriteRow, code.copy_spaced(simd, src, 4)),
        true => (Opcode::WriteRow, src),
        false => (Opcode::Scatter, src),
    };
    code.push(Inst::new(op, simd, row, &[src, distance.retype(GenType::UW)]));
}
