//! The parts of a thread's state that one phi can carry, and the cheapest form in which to carry them.

use super::cells::{CELLS, Cell, FLAGS, Slice};
use super::graph::Node;
use super::liveness::Readers;
use super::state::State;
use crate::ssa::{Builder, Class, Facts, LaneSet, Lanes, MOST_LANES, Value};

/// A mask is named by its place among the thread's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Cells(Slice),
    Enabled(usize),
    Parked(Node, usize),
}

impl Slot {
    pub fn holds_masks(self) -> bool {
        !matches!(self, Slot::Cells(slice) if slice.start() < FLAGS)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// As the scalar in its first live lane, to which each lane adds a constant.
    Affine(Lanes),
    /// As a vector whose lanes are equal.
    Spread,
    Vector,
}

impl Form {
    pub const SCALAR: Form = Form::Affine([0; MOST_LANES]);

    pub fn either(self, other: Form) -> Form {
        match (self, other) {
            _ if self == other => self,
            (Form::SCALAR, Form::Spread) | (Form::Spread, Form::SCALAR) => Form::Spread,
            _ => Form::Vector,
        }
    }
}

/// A slot, with the lanes of it that will be read.
#[derive(Clone, Copy)]
pub struct Carrier {
    slot: Slot,
    pub lanes: LaneSet,
}

impl Carrier {
    pub fn new(b: &Builder, slot: Slot, live: &Readers) -> Carrier {
        let Slot::Cells(slice) = slot else { return Carrier { slot, lanes: b.all() } };
        let is_live = |first: Cell| (first..first + slice.size()).any(|cell| live.is_live(cell));
        Carrier { slot, lanes: LaneSet::of(|lane| slice.lanes().has(lane) && is_live(slice.element(lane))) }
    }

    pub fn read(self, b: &mut Builder, state: &State) -> Value {
        let cells = &state.registers.cells;
        match self.slot {
            Slot::Cells(slice) if slice.lanes() == self.lanes => cells.read_slice(b, slice),
            Slot::Cells(slice) => cells.read(b, self.lanes.map(|lane| slice.element(lane)), slice.size()),
            Slot::Enabled(slice) => state.enabled[slice],
            Slot::Parked(node, slice) => state.parked.get(node).map_or_else(|| b.constant(0), |masks| masks[slice]),
        }
    }

    pub fn form(self, b: &Builder, value: Value) -> Form {
        let Some((_, offsets)) = b.affine(value) else { return Form::Vector };
        let relative =
            |lane| if self.lanes.has(lane) { offsets[lane].wrapping_sub(offsets[self.lanes.first()]) } else { 0 };
        if b.is_spread(value) { Form::Spread } else { Form::Affine(std::array::from_fn(relative)) }
    }

    pub fn input(self, b: &mut Builder, form: Form, value: Value) -> Value {
        if let Form::Affine(_) = form { b.extract(value, self.lanes.first()) } else { b.vector(value) }
    }

    /// Makes the phi, and puts it in the slot.
    pub fn carry(self, b: &mut Builder, state: &mut State, form: Form, facts: Facts, inputs: Vec<Value>) {
        let class = if let Form::Affine(_) = form { Class::Scalar } else { Class::Vector };
        let phi = b.phi(class, Facts { uniform: form == Form::Spread, ..facts }, inputs);
        let mut value =
            if let Form::Affine(offsets) = form { b.ramp(Some(phi), offsets) } else { b.scalar_if_uniform(phi) };
        if matches!(self.slot, Slot::Cells(slice) if slice.count() == 1) {
            value = b.extract(value, self.lanes.first());
        }
        self.write(b, state, value);
    }

    pub fn write(self, b: &mut Builder, state: &mut State, value: Value) {
        match self.slot {
            Slot::Cells(slice) => state.registers.cells.write(slice, value),
            Slot::Enabled(slice) => state.enabled[slice] = value,
            Slot::Parked(node, slice) => {
                let mut masks = state.parked.get(node).unwrap_or([b.constant(0); _]);
                masks[slice] = value;
                state.parked.set(node, masks);
            }
        }
    }
}

/// Gathers slices until they cover the live cells that need a phi.
pub struct Cover<'a> {
    live: &'a Readers,
    covered: Vec<bool>,
    slices: Vec<Slice>,
}

impl<'a> Cover<'a> {
    pub fn new(live: &'a Readers) -> Cover<'a> {
        Cover { live, covered: vec![false; CELLS], slices: Vec::new() }
    }

    pub fn lacks(&self, cell: Cell) -> bool {
        self.live.is_live(cell) && !self.covered[cell]
    }

    pub fn leave_out(&mut self, cells: impl Iterator<Item = Cell>) {
        cells.for_each(|cell| self.covered[cell] = true);
    }

    /// Says whether it was needed.
    pub fn add(&mut self, slice: Slice) -> bool {
        let needed = slice.cells().any(|cell| self.lacks(cell));
        if needed {
            self.leave_out(slice.cells());
            self.slices.push(slice);
        }
        needed
    }

    /// Parts of one vector that were written apart share a phi.
    pub fn slots(mut self) -> impl Iterator<Item = Slot> + use<> {
        self.slices.sort_by_key(|slice| slice.by_vector());
        self.slices.dedup_by(|next, first| first.joined(*next).map(|both| *first = both).is_some());
        self.slices.into_iter().map(Slot::Cells)
    }
}
