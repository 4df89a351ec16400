//! Private arrays in registers. Each element is a row, with a place for every lane.
//!
//! An index is bounded just before it is used. So one that is out of range reaches no other variable, and whoever reads
//! the machine code can tell which registers an access may touch.

use cruller_hw::isa::{CondMod, GRF_BYTES, GenType, Op as Alu};
use cruller_ir::{self as ir, InstData, PrivateArray, Surface};
use rustc_hash::FxHashMap;

use super::message::Parts;
use super::{Selector, gen_type};
use crate::mir::{Exec, Inst, Opcode, Operand, VarKind, int_type};
use crate::placement::{pitch, registers};

const UD: GenType = GenType::UD;

#[derive(Default)]
pub struct Arrays {
    by_number: FxHashMap<u16, RegisterArray>,
    /// What this block has made of an offset, for an element size and a bound.
    distances: FxHashMap<(Operand, u32, u32), Operand>,
}

impl Arrays {
    pub fn start_block(&mut self) {
        self.distances.clear();
    }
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

impl Selector<'_> {
    /// Makes variables for these of the kernel's arrays, at the start of the function.
    pub(super) fn declare_arrays(&mut self, numbers: impl Iterator<Item = u16>) {
        let lanes = self.code.simd.lanes;
        let mut offsets_by_pitch = [None; 2];
        for number in numbers {
            let shape = self.info.arrays[usize::from(number)];
            let pitch = pitch(shape);
            let lane_offsets = *offsets_by_pitch[pitch as usize / 4].get_or_insert_with(|| {
                // Each half of SIMD32 has an array of its own, so both count from zero.
                let numbers = Operand { spans_halves: false, ..self.lane_numbers() };
                let shift = Operand::imm(GenType::UW, pitch.ilog2().into());
                self.code.op(Exec::unmasked(lanes), Alu::Shl, GenType::UW, &[numbers, shift])
            });
            let var = self.code.var(VarKind::Array, registers(shape, lanes) * GRF_BYTES);
            let first_row = Operand { ty: int_type(pitch, false), ..var };
            self.arrays
                .by_number
                .insert(number, RegisterArray { shape, first_row, row_bytes: pitch * lanes, lane_offsets });
        }
    }

    pub(super) fn register_array(&self, access: ir::Access) -> Option<RegisterArray> {
        let Surface::Array(number) = access.surface else { return None };
        self.arrays.by_number.get(&number).copied()
    }

    /// The bytes from the first row to the one at an offset in the array, or at `last` if that comes first. For an offset
    /// that varies, they lead to each lane's own place in its row.
    fn bounded(&mut self, array: RegisterArray, offset: Operand, last: u32) -> Operand {
        let whole_elements = array.shape.element.wrapping_neg();
        if let Some(offset) = offset.as_imm() {
            return ((offset as u32 & whole_elements).min(last) * array.scale()).into();
        }
        let key = (offset, array.shape.element, last);
        if let Some(&known) = self.arrays.distances.get(&key) {
            return known;
        }
        let enabled = if offset.is_scalar() { Exec::SCALAR } else { self.code.simd };
        let (all, distance) = (Exec::unmasked(enabled.lanes), self.code.temp(enabled, UD));
        if !offset.is_scalar() {
            // Disabled lanes take part in a scatter, so they get the last row, and are bounded like the rest.
            self.code.keep_apart(distance);
            self.code.mov(all, distance, last.into());
        }
        self.code.push(Inst::new(Alu::And, enabled, distance, &[offset, whole_elements.into()]));
        self.code
            .push(Inst { cond: Some(CondMod::Lt), ..Inst::new(Alu::Sel, all, distance, &[distance, last.into()]) });
        self.code.push(Inst::new(Alu::Shl, all, distance, &[distance, array.scale().ilog2().into()]));
        if !offset.is_scalar() {
            self.code.push(Inst::new(Alu::Add, all, distance, &[array.lane_offsets, distance]));
        }
        self.arrays.distances.insert(key, distance);
        distance
    }

    pub(super) fn load_from_registers(&mut self, inst: &InstData, array: RegisterArray) {
        let (simd, ty) = (self.code.simd, gen_type(self.func.ty(inst.result())));
        let total = inst.results().len() as u32 * ty.bytes();
        // It may read the spare row, so that a load and a store of one element share their bound.
        let Some(last) = (array.shape.size + array.shape.element).checked_sub(total) else {
            return inst.results().for_each(|value| self.bind(value, Operand::imm(ty, 0)));
        };
        let offset = self.operand(inst.args[0]);
        let distance = self.bounded(array, offset, last);
        let rows = (0..total / array.shape.element).map(|index| array.row(index));
        let elements: Parts = rows.map(|row| self.read_row(row, distance)).collect();
        for (value, parts) in inst.results().zip(elements.chunks((ty.bytes() / array.shape.element) as usize)) {
            let whole = if let &[low, high] = parts { self.code.join(simd, [low, high]) } else { parts[0] };
            self.bind(value, whole);
        }
    }

    fn read_row(&mut self, row: Operand, distance: Operand) -> Operand {
        let simd = self.code.simd;
        match distance.as_imm() {
            Some(bytes) => self.code.copy(simd, row.plus(bytes as u32)),
            None if distance.is_scalar() => {
                let dst = self.code.temp(simd, row.ty);
                self.code.push(Inst::new(Opcode::ReadRow, simd, dst, &[row, distance.retype(GenType::UW)]))
            }
            None => self.indirect(simd, row, distance, true),
        }
    }

    pub(super) fn store_to_registers(&mut self, inst: &InstData, array: RegisterArray) {
        let offset = self.operand(inst.args[0]);
        let mut elements = Parts::new();
        for &value in &inst.args[1..] {
            match self.operand(value).raw() {
                wide if wide.ty.bytes() == 8 => elements.extend([0, 1].map(|half| wide.part(UD, half))),
                element => elements.push(element),
            }
        }
        for (index, element) in (0..array.shape.size / array.shape.element).zip(elements) {
            // What is out of range goes to the spare row.
            let spare = array.shape.size - index * array.shape.element;
            let distance = self.bounded(array, offset, spare);
            self.write_row(array.row(index), distance, element);
        }
    }

    fn write_row(&mut self, row: Operand, distance: Operand, src: Operand) {
        let simd = self.code.simd;
        if let Some(bytes) = distance.as_imm() {
            return self.code.mov(simd, row.plus(bytes as u32), src);
        }
        let (op, src) = match distance.is_scalar() {
            true if src.pitch() > 4 => (Opcode::WriteRow, self.code.copy_spaced(simd, src, 4)),
            true => (Opcode::WriteRow, src),
            false => (Opcode::Scatter, src),
        };
        self.code.push(Inst::new(op, simd, row, &[src, distance.retype(GenType::UW)]));
    }
}
