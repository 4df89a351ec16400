//! The thread's registers. Most exist only as values, but those of an array that is indexed at run time move to the
//! frame, and come back when an instruction names them.

use cruller_eu::thread::REG_BYTES;

use super::cells::{Cell, Cells, Slice};
use crate::layout::{Layout, Space};
use crate::rows::{Rows, rows_of};
use crate::ssa::{Access, Builder, Class, Facts, Op, Shape, Value};

const DWORDS: usize = REG_BYTES / 4;

fn first_cell(rows: Rows) -> Option<Cell> {
    (rows != 0).then(|| rows.trailing_zeros() as usize * REG_BYTES)
}

#[derive(Clone)]
pub struct Registers {
    pub cells: Cells,
    /// Those whose copy in the frame is up to date.
    pub saved: Rows,
    /// Those of them that are nowhere else.
    pub away: Rows,
}

fn frame_pointer(b: &mut Builder, layout: &mut Layout) -> Value {
    let (surface, start) = (layout.surface(Space::Registers), b.constant(0));
    b.pure(Op::Pointer(surface), Class::Pointer, &[start], Facts::UNKNOWN)
}

impl Registers {
    /// Brings the frame up to date.
    pub fn save(&mut self, b: &mut Builder, layout: &mut Layout, rows: Rows) {
        while let Some(start) = first_cell(rows & !self.saved) {
            // A value that fills whole registers is stored as it is, whatever its elements.
            let written = self.cells.writer(start).slice;
            let covered = start..start + written.count() * written.size();
            let fills = written == Slice::new(start, written.size(), written.size(), written.count(), 0)
                && covered.len().is_multiple_of(REG_BYTES)
                && rows_of(covered) & !(rows & !self.saved) == 0;
            let slice = if fills { written } else { Slice::dwords(start, DWORDS) };
            self.saved |= rows_of(start..start + slice.count() * slice.size());
            let data = self.cells.read_slice(b, slice);
            if data != Value::UNDEFINED {
                let (pointer, data, surface) =
                    (frame_pointer(b, layout), b.vector(data), layout.surface(Space::Registers));
                let access = Access { surface, element: slice.size() as u8, lanes: slice.lanes(), ..Access::default() };
                b.effect(Op::Store(access, start as i32), &[pointer, Value::NONE, data]);
            }
        }
    }

    /// Leaves registers to the frame, which may then be written.
    pub fn send_away(&mut self, b: &mut Builder, layout: &mut Layout, rows: Rows) {
        self.save(b, layout, rows);
        while let Some(start) = first_cell(rows & !self.away) {
            self.cells.forget_register(start);
            self.away |= rows_of(start..start + 1);
        }
    }

    /// Makes registers readable as cells.
    pub fn fetch(&mut self, b: &mut Builder, layout: &mut Layout, rows: Rows) {
        while let Some(start) = first_cell(rows & self.away) {
            let fits =
                |dwords: usize| rows_of(start..start + 4 * dwords) & rows & self.away != rows_of(start..start + 1);
            let count = if fits(b.target.lanes) { b.target.lanes } else { DWORDS };
            let (pointer, load) = (frame_pointer(b, layout), Op::Load(Shape::Row(4, count as u8), start as i32));
            let value = b.pinned(load, Class::Vector, &[pointer], Facts::LOADED);
            self.cells.write(Slice::dwords(start, count), value);
            self.away &= !rows_of(start..start + 4 * count);
        }
    }

    /// Makes registers writable as cells.
    pub fn reclaim(&mut self, b: &mut Builder, layout: &mut Layout, rows: Rows) {
        self.fetch(b, layout, rows);
        self.saved &= !rows;
    }
}
