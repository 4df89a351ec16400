//! Stores. Those with affine addresses are held back until together they fill whole vectors.

use super::places::Places;
use super::state::{Held, Memory};
use crate::ssa::{Access, Builder, IntOp, Lane, LaneMap, LaneSet, MOST_LANES, Op, QUAD, Spacing, Value};

/// So many parts are held back at most.
const MOST_HELD: usize = 16;

/// Elements that one vector can store.
struct Row {
    /// Bytes from the base.
    start: i32,
    data: LaneMap,
    masks: LaneMap,
}

impl Row {
    fn lanes(&self) -> LaneSet {
        LaneSet::of(|lane| self.data[lane].is_some())
    }

    /// How many elements it has, if a plain store takes just those.
    fn plain_count(&self) -> Option<usize> {
        let count = self.lanes().count();
        (self.lanes() == LaneSet::run(0, count) && count.is_power_of_two() && count >= QUAD).then_some(count)
    }
}

/// The stores as rows, unless any two elements overlap.
fn rows(b: &Builder, held: &[Held]) -> Option<Vec<Row>> {
    let step = i32::from(held.first()?.places.element);
    let mut elements: Vec<(i32, Lane, Value)> = Vec::new();
    for Held { affine, part, data, places } in held {
        let element = |lane: usize| (affine.distances[lane].unwrap_or(0) + part, (*data, lane), places.mask);
        elements.extend(affine.lanes.iter().map(element));
    }
    elements.sort_by_key(|element| element.0);
    elements.windows(2).all(|pair| pair[1].0 > pair[0].0 && (pair[1].0 - pair[0].0) % step == 0).then_some(())?;
    let mut rows: Vec<Row> = Vec::new();
    for (at, data, mask) in elements {
        if rows.last().is_none_or(|row| at - row.start >= step * b.target.lanes as i32) {
            rows.push(Row { start: at, data: [None; MOST_LANES], masks: [None; MOST_LANES] });
        }
        let row = rows.last_mut()?;
        let lane = ((at - row.start) / step) as usize;
        (row.data[lane], row.masks[lane]) = (Some(data), Some((mask, data.1)));
    }
    Some(rows)
}

impl Memory {
    /// The counterpart of [`Memory::load`].
    pub fn store(&mut self, b: &mut Builder, places: Places, parts: &[i32], data: &[Value]) {
        let places = places.settled(b);
        if places.lanes.is_empty() {
            return;
        }
        self.recent.note(b, places, parts, data[0]);
        if b.is_scalar(places.offsets) && places.high.is_none() && data.iter().all(|&data| b.is_scalar(data)) {
            return self.store_scalars(b, places, parts, data);
        }
        let can_mask = places.mask == Value::NONE || places.element == 4 || b.target.masks;
        let Some(pieces) = can_mask.then(|| self.pieces.of(b, places, parts)).flatten() else {
            self.flush_stores(b);
            return self.scatter(b, places, parts, data);
        };
        for affine in pieces {
            for (&part, &data) in parts.iter().zip(data) {
                self.hold(b, Held { places: Places { lanes: affine.lanes, ..places }, affine, part, data });
            }
        }
    }

    /// All lanes write the same to one place.
    fn store_scalars(&mut self, b: &mut Builder, places: Places, parts: &[i32], data: &[Value]) {
        let mask = match places.mask_operand(b) {
            Value::NONE => Value::NONE,
            _ if b.is_scalar(places.mask) => places.mask,
            mask => b.any(&[mask]),
        };
        self.flush_stores(b);
        for (&part, &data) in parts.iter().zip(data) {
            let one = Places { mask, lanes: LaneSet::run(0, 1), ..places };
            match self.pieces.of(b, one, &[part]).as_deref() {
                Some([affine]) => self.store_at(b, one, affine.base, affine.start, data),
                _ => self.scatter(b, one, &[part], &[data]),
            }
        }
    }

    fn hold(&mut self, b: &mut Builder, store: Held) {
        let kind = |Held { places, affine, .. }: &Held| {
            (places.space, places.element, affine.base, places.mask == Value::NONE)
        };
        if self.held.len() == MOST_HELD || self.held.first().is_some_and(|first| kind(first) != kind(&store)) {
            self.flush_stores(b);
        }
        let fewest = store.affine.lanes.count();
        self.held.push(store);
        let is_whole = |rows: &Vec<Row>| rows.iter().all(|row| row.plain_count().is_some_and(|count| count >= fewest));
        if let Some(rows) = rows(b, &self.held).filter(is_whole) {
            self.store_rows(b, rows);
        }
    }

    /// Stops waiting for the gaps to be filled.
    pub fn flush_stores(&mut self, b: &mut Builder) {
        let elements: usize = self.held.iter().map(|held| held.affine.lanes.count()).sum();
        // What a row costs, in stores of one element. A mask has to be shuffled too.
        let cost = if self.held.iter().any(|held| held.places.mask != Value::NONE) { 4 } else { 2 };
        let pays = |rows: &Vec<Row>| {
            rows.iter().all(|row| row.plain_count().is_some()) || (b.target.masks && cost * rows.len() <= elements)
        };
        if let Some(rows) = rows(b, &self.held).filter(pays) {
            return self.store_rows(b, rows);
        }
        // The parts of one message go together again.
        let held = std::mem::take(&mut self.held);
        let key = |held: &Held| (held.places.offsets, held.places.mask, held.places.lanes);
        for message in held.chunk_by(|first, next| key(first) == key(next) && first.part < next.part) {
            let (parts, data): (Vec<i32>, Vec<Value>) = message.iter().map(|held| (held.part, held.data)).unzip();
            self.scatter(b, message[0].places, &parts, &data);
        }
    }

    fn store_rows(&mut self, b: &mut Builder, rows: Vec<Row>) {
        let Held { places, affine, .. } = self.held[0];
        self.held.clear();
        for row in rows {
            let mask = if places.mask == Value::NONE { Value::NONE } else { b.assemble(row.masks) };
            let data = b.assemble(row.data);
            let data = b.vector(data);
            self.store_at(b, Places { mask, lanes: row.lanes(), ..places }, affine.base, row.start, data);
        }
    }

    /// No stores are held at this point.
    fn write(&mut self, b: &mut Builder, op: Op, args: &[Value]) {
        self.windows.clear();
        b.effect(op, args);
    }

    /// Stores the lanes in a row, `at` bytes past a scalar offset.
    fn store_at(&mut self, b: &mut Builder, places: Places, base: Value, at: i32, data: Value) {
        let end = at + i32::from(places.element) * places.lanes.iter().last().map_or(0, |last| last as i32 + 1);
        let checked = !self.is_inside(b, places.space, base, at, end);
        let base = if checked { base } else { self.pointer(b, places.space, base) };
        let (access, mask) = (self.access(places, checked, Spacing::Consecutive), places.mask_operand(b));
        self.write(b, Op::Store(access, at), &[base, mask, data]);
    }

    fn scatter(&mut self, b: &mut Builder, places: Places, mut parts: &[i32], mut data: &[Value]) {
        let has_runs = places.element == 4 && places.high.is_none() && places.lanes.count() > 1;
        while let [first, ..] = *parts {
            let is_run = |&count: &usize| has_runs && parts.get(count - 1) == Some(&(first + 4 * (count as i32 - 1)));
            let count = [QUAD, 2].into_iter().find(is_run).unwrap_or(1);
            if count == 1 {
                let (access, args) = self.by_lanes(b, places, first, data[0]);
                self.write(b, Op::Scatter(access), &args);
            } else {
                self.scatter_runs(b, places, first, &data[..count]);
            }
            (parts, data) = (&parts[count..], &data[count..]);
        }
    }

    /// Transposes the data, so that each lane's dwords go in one store.
    fn scatter_runs(&mut self, b: &mut Builder, places: Places, start: i32, data: &[Value]) {
        let (count, width) = (data.len(), b.target.lanes);
        for first in (0..width).step_by(width / count) {
            let owner = |lane: usize| first + lane / count;
            let lanes = LaneSet::of(|lane| lane < width && places.lanes.has(owner(lane)));
            if lanes.is_empty() {
                continue;
            }
            let mut repeated = |value: Value| b.assemble(lanes.map(|lane| (value, owner(lane))));
            let mask = if places.mask == Value::NONE { Value::NONE } else { repeated(places.mask) };
            let (offsets, steps) = (repeated(places.offsets), b.lanes(|lane| 4 * (lane % count) as u32));
            let offsets = b.int(IntOp::Add, offsets, steps);
            let runs = b.assemble(lanes.map(|lane| (data[lane % count], owner(lane))));
            let (access, args) = self.by_lanes(b, Places { offsets, mask, lanes, ..places }, start, runs);
            self.write(b, Op::Scatter(Access { spacing: Spacing::Runs(count as u8), ..access }), &args);
        }
    }
}
