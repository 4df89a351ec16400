//! The rows of a private array that were just stored. Loading one again would wait for the store.

use std::ops::Range;

use super::places::Places;
use crate::layout::Space;
use crate::ssa::{Builder, IntOp, Value};

const MOST_ROWS: usize = 8;

struct Row {
    places: Places,
    base: Option<Value>,
    /// Past the base.
    bytes: Range<u32>,
    data: Value,
}

/// Only for the registers in the frame, where no access is out of bounds and no other thread writes.
#[derive(Default)]
pub struct Recent(Vec<Row>);

impl Recent {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Must be told of every store to the registers.
    pub fn note(&mut self, b: &Builder, places: Places, parts: &[i32], data: Value) {
        if places.space != Space::Registers {
            return;
        }
        let Some((base, bytes)) = row_of(b, places).filter(|_| parts == [0]) else { return self.clear() };
        self.0.retain(|row| row.base == base && (row.bytes.end <= bytes.start || bytes.end <= row.bytes.start));
        if self.0.len() < MOST_ROWS {
            self.0.push(Row { places, base, bytes, data });
        }
    }

    /// What a load would give its enabled lanes.
    pub fn find(&self, b: &mut Builder, wanted: Places, parts: &[i32]) -> Option<Value> {
        let shape = |places: Places| (places.space, places.offsets, places.lanes, places.element);
        let serves =
            |row: &&Row| shape(row.places) == shape(wanted) && [Value::NONE, wanted.mask].contains(&row.places.mask);
        let data = self.0.iter().find(serves).filter(|_| parts == [0])?.data;
        Some(b.with(IntOp::And, data, u32::MAX >> (32 - 8 * wanted.element)))
    }
}

/// The base and the bytes, if the lanes' elements are consecutive.
fn row_of(b: &Builder, places: Places) -> Option<(Option<Value>, Range<u32>)> {
    let ((base, offsets), step) = (b.affine(places.offsets)?, u32::from(places.element));
    let (first, start) = (places.lanes.first(), offsets[places.lanes.first()]);
    let end = start.checked_add(step * places.lanes.count() as u32)?;
    let in_turn = |(index, lane): (usize, usize)| lane == first + index && offsets[lane] == start + step * index as u32;
    places.lanes.iter().enumerate().all(in_turn).then_some((base, start..end))
}
