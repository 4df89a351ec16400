//! Single instructions that the interpreter executes: what they use is stored for it, and what they write is loaded.

use std::mem::offset_of;

use super::Translator;
use super::cells::{CELLS, CONTROL, Cell, FLAG_BITS, FLAGS, Slice, Writer};
use crate::layout::THREAD;
use crate::ssa::{Address, Class, Facts, LANES, Op, Value};
use cruller_eu::thread::{REG_BYTES, Thread};

/// Flags are stored a register at a time.
const FLAG_REGISTER_BITS: usize = 32;

/// Where the interpreter keeps a row of cells.
fn home(row: Cell) -> Address {
    THREAD.plus(match row {
        ..CONTROL => row,
        CONTROL => offset_of!(Thread, control),
        _ => offset_of!(Thread, flags) + (row - FLAGS) / 8,
    })
}

impl Translator<'_> {
    pub(super) fn interpret(&mut self) {
        log::debug!("instruction {} is interpreted: {:?}", self.index, self.inst.op);
        self.note_indirect_operands();
        let footprint = self.footprint();
        let (mut used, mut written) = ([false; CELLS], [false; CELLS]);
        footprint.reads(&mut |cells, _| used[cells].fill(true));
        for cell in footprint.writes().into_iter().flat_map(|write| write.cells()) {
            (used[cell], written[cell]) = (true, true);
        }
        let rows = |cells: [bool; CELLS]| {
            (0..CELLS).step_by(REG_BYTES).filter(move |&row| cells[row..][..REG_BYTES].contains(&true))
        };
        for row in rows(used) {
            let value = self.row(row, &used);
            self.effect(Op::Put(home(row)), &[value]);
        }
        let enabled = self.bits_of(&self.state.enabled.clone());
        self.effect(Op::Put(THREAD.plus(offset_of!(Thread, enabled))), &[enabled]);
        self.effect(Op::Interpret(self.index), &[]);
        for row in rows(written) {
            let writers = self.reload(row);
            for cell in (row..row + REG_BYTES).filter(|&cell| written[cell]) {
                self.state.cells.set(cell, writers[(cell - row) / LANES]);
            }
        }
    }

    fn row(&mut self, row: Cell, used: &[bool]) -> Value {
        const { assert!(FLAG_BITS == 2 * FLAG_REGISTER_BITS && FLAG_REGISTER_BITS == REG_BYTES) };
        if row >= FLAGS {
            let masks = self.flag_masks(row, FLAG_REGISTER_BITS);
            return self.bits_of(&masks);
        }
        let dwords =
            Slice::dwords(row, LANES).elements().map(|first| first.filter(|&first| used[first..][..4].contains(&true)));
        let value = self.state.cells.read(&mut self.b, dwords, 4);
        self.b.vector(value)
    }

    /// What each eight cells of a row hold now.
    fn reload(&mut self, row: Cell) -> [Writer; REG_BYTES / LANES] {
        let class = if row >= FLAGS { Class::Scalar } else { Class::Vector };
        let value = self.b.pinned(Op::Get(home(row)), class, &[], Facts { scattered: true, ..Facts::UNKNOWN });
        std::array::from_fn(|index| match class {
            Class::Vector => Writer { value, slice: Slice::dwords(row, LANES) },
            _ => {
                Writer { value: self.mask_from(value, index * LANES), slice: Slice::flags(row + index * LANES, LANES) }
            }
        })
    }
}
