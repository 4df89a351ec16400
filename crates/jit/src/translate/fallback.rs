//! Single instructions that the interpreter executes: what they use is stored for it, and what they write is loaded.

use std::mem::offset_of;

use cruller_eu::thread::{REG_BYTES, Thread};

use super::cells::{CELLS, CONTROL, Cell, FLAGS, Slice, Writer};
use super::footprint::Footprint;
use super::memory::Memory;
use super::operands::{Operands, bits_of, mask_from};
use super::steps::Step;
use crate::layout::THREAD;
use crate::rows::rows_of;
use crate::ssa::{Address, Class, Facts, Op, Value};

const DWORDS: usize = REG_BYTES / 4;

/// Where the interpreter keeps a row of cells. A row of flags is one flag register.
fn home(row: Cell) -> Address {
    THREAD.plus(match row {
        ..CONTROL => row,
        CONTROL => offset_of!(Thread, control),
        _ => offset_of!(Thread, flags) + (row - FLAGS) / 8,
    })
}

fn rows(cells: &[bool]) -> impl Iterator<Item = Cell> {
    (0..CELLS).step_by(REG_BYTES).filter(|&row| cells[row..][..REG_BYTES].contains(&true))
}

pub fn interpret(ops: &mut Operands, memory: &mut Memory, step: &Step, footprint: &Footprint) {
    log::debug!("the instruction at {:#x} is interpreted: {:?}", step.offset, step.inst.op);
    let (mut used, mut written) = (vec![false; CELLS], vec![false; CELLS]);
    footprint.reads(&mut |cells| cells.elements().for_each(|(element, _)| used[element].fill(true)));
    for cell in footprint.writes().into_iter().flat_map(|write| write.cells.elements()).flat_map(|(element, _)| element)
    {
        (used[cell], written[cell]) = (true, true);
    }
    memory.settle(ops.b);
    // A vector may be longer than a row, so each is stored before those that follow it in the interpreter's thread.
    for row in rows(&used) {
        ops.state.registers.fetch(ops.b, &mut memory.layout, rows_of(row..row + 1));
        let value = row_value(ops, row, &used);
        ops.b.effect(Op::Put(home(row)), &[value]);
    }
    let enabled = bits_of(ops.b, &ops.state.enabled);
    ops.b.effect(Op::Put(THREAD.plus(offset_of!(Thread, enabled))), &[enabled]);
    step.indices.clone().for_each(|index| ops.b.effect(Op::Interpret(index), &[]));
    for row in rows(&written) {
        ops.state.registers.reclaim(ops.b, &mut memory.layout, rows_of(row..row + 1));
        for writer in reload(ops, row) {
            writer
                .slice
                .cells()
                .filter(|&cell| written[cell])
                .for_each(|cell| ops.state.registers.cells.set(cell, writer));
        }
    }
}

fn row_value(ops: &mut Operands, row: Cell, used: &[bool]) -> Value {
    if row >= FLAGS {
        return ops.flag_bits(row, REG_BYTES);
    }
    let is_used = |&first: &Cell| used[first..][..4].contains(&true);
    let value = ops.read_elements(Slice::dwords(row, DWORDS).elements().map(|first| first.filter(is_used)), 4);
    ops.b.vector(value)
}

/// What a row holds now.
fn reload(ops: &mut Operands, row: Cell) -> Vec<Writer> {
    let class = if row >= FLAGS { Class::Scalar } else { Class::Vector };
    let value = ops.b.pinned(Op::Get(home(row)), class, &[], Facts::LOADED);
    if row < FLAGS {
        return vec![Writer { value, slice: Slice::dwords(row, DWORDS) }];
    }
    let slices = Slice::flags(row, REG_BYTES, ops.b.target.lanes);
    slices.map(|slice| Writer { value: mask_from(ops.b, value, slice.start() - row, slice.lanes()), slice }).collect()
}
