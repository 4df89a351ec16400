//! Where control flow meets: the blocks, and the phis for whatever differs between the ways in.

use std::mem::offset_of;

use cruller_hw::message::Message;

use super::cells::{CELLS, CONTROL, Cell, Elements, FLAGS, Slice};
use super::footprint::Footprint;
use super::graph::Node;
use super::liveness::Readers;
use super::{State, Translator};
use crate::layout::Context;
use crate::ssa::{Address, Block, Builder, Class, Exit, Facts, LANES, Lanes, Op, Value};

/// Part of a [`State`] that one phi can carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Slot {
    Cells(Slice),
    Enabled(usize),
    Parked(Node, usize),
}

/// The cheapest way to carry a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// As the scalar in its first live lane, to which each lane adds a constant.
    Affine(Lanes),
    /// As a vector whose lanes are equal.
    Spread,
    Vector,
}

const SCALAR: Form = Form::Affine([0; LANES]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Carried {
    slot: Slot,
    form: Form,
    mask: bool,
}

#[derive(Clone)]
pub(super) struct Edge {
    from: Block,
    state: State,
}

/// The start of a loop.
#[derive(Clone)]
pub(super) struct Header {
    block: Block,
    state: State,
    live: Readers,
    /// One for each phi of the block.
    carried: Vec<Carried>,
}

/// What an exit names as its target until the node has a block.
pub(super) fn placeholder(node: Node) -> Block {
    Block::from_u32(u32::MAX / 2 + node.as_u32())
}

impl Form {
    fn either(self, other: Form) -> Form {
        match (self, other) {
            _ if self == other => self,
            (SCALAR, Form::Spread) | (Form::Spread, SCALAR) => Form::Spread,
            _ => Form::Vector,
        }
    }

    fn class(self) -> Class {
        if let Form::Affine(_) = self { Class::Scalar } else { Class::Vector }
    }
}

/// A slot, with the lanes of it that will be read.
#[derive(Clone, Copy)]
struct Carrier {
    slot: Slot,
    lanes: Elements,
}

impl Carrier {
    fn new(slot: Slot, live: &Readers) -> Carrier {
        let Slot::Cells(slice) = slot else { return Carrier { slot, lanes: [Some(0); LANES] } };
        let is_live = |&first: &Cell| (first..first + slice.size()).any(|cell| live.is_live(cell));
        Carrier { slot, lanes: slice.elements().map(|first| first.filter(is_live)) }
    }

    fn first_lane(self) -> usize {
        self.lanes.iter().position(Option::is_some).unwrap_or(0)
    }

    fn read(self, b: &mut Builder, state: &State) -> Value {
        match self.slot {
            Slot::Cells(slice) => state.cells.read(b, self.lanes, slice.size()),
            Slot::Enabled(slice) => state.enabled[slice],
            Slot::Parked(node, slice) => state.parked_at(node).map_or_else(|| b.constant(0), |masks| masks[slice]),
        }
    }

    fn form(self, b: &Builder, value: Value) -> Form {
        let Some((_, offsets)) = b.affine(value) else { return Form::Vector };
        let relative =
            |lane: usize| self.lanes[lane].map_or(0, |_| offsets[lane].wrapping_sub(offsets[self.first_lane()]));
        if b.is_spread(value) { Form::Spread } else { Form::Affine(std::array::from_fn(relative)) }
    }

    fn input(self, b: &mut Builder, form: Form, value: Value) -> Value {
        if let Form::Affine(_) = form { b.extract(value, self.first_lane() as u8) } else { b.vector(value) }
    }

    /// Makes the phi, and puts it in the slot.
    fn carry(self, b: &mut Builder, state: &mut State, form: Form, facts: Facts, inputs: Vec<Value>) {
        let phi = b.phi(form.class(), Facts { uniform: form == Form::Spread, ..facts }, inputs);
        let value =
            if let Form::Affine(offsets) = form { b.ramp(Some(phi), offsets) } else { b.scalar_if_uniform(phi) };
        self.write(b, state, value);
    }

    fn write(self, b: &mut Builder, state: &mut State, value: Value) {
        match self.slot {
            Slot::Cells(slice) => state.cells.write(slice, value),
            Slot::Enabled(slice) => state.enabled[slice] = value,
            Slot::Parked(node, slice) => state.parked_mut(b, node)[slice] = value,
        }
    }
}

/// Adds a slice, unless the slots so far already cover what is live of it.
fn cover(slots: &mut Vec<Slot>, covered: &mut [bool], live: &Readers, slice: Slice) {
    if slice.cells().any(|cell| live.is_live(cell) && !covered[cell]) {
        slice.cells().for_each(|cell| covered[cell] = true);
        slots.push(Slot::Cells(slice));
    }
}

impl Translator<'_> {
    /// Ends the current block with a jump.
    pub(super) fn go_to(&mut self, target: Node) {
        self.set_exit(Exit::Jump(placeholder(target)));
        self.add_edge(target, self.state.clone());
    }

    pub(super) fn set_exit(&mut self, exit: Exit) {
        let block = self.b.block;
        self.b.function.blocks[block].exit = exit;
    }

    pub(super) fn add_edge(&mut self, target: Node, state: State) {
        match self.headers[target].take() {
            None => self.edges[target].push(Edge { from: self.b.block, state }),
            Some(header) => {
                self.close_loop(target, &header, &state);
                self.headers[target] = Some(header);
            }
        }
    }

    fn resolve(&mut self, from: Block, node: Node, block: Block) {
        let targets = match &mut self.b.function.blocks[from].exit {
            Exit::Jump(target) => std::slice::from_mut(target),
            Exit::Branch(_, _, targets) => targets,
            Exit::End => &mut [],
        };
        targets.iter_mut().filter(|target| **target == placeholder(node)).for_each(|target| *target = block);
    }

    /// Makes the current node's block, if it needs one of its own, and the state at its start.
    pub(super) fn enter(&mut self) {
        let mut edges = std::mem::take(&mut self.edges[self.node]);
        for edge in &mut edges {
            self.b.block = edge.from;
            self.wake(&mut edge.state, self.node);
        }
        let is_last = self.b.blocks.keys().next_back() == Some(edges[0].from);
        if edges.len() > 1 || !is_last || !matches!(self.b.blocks[edges[0].from].exit, Exit::Jump(_)) {
            let block = self.b.begin_block(edges.iter().map(|edge| edge.from).collect());
            edges.iter().for_each(|edge| self.resolve(edge.from, self.node, block));
            self.windows.clear();
        }
        self.state = if edges.len() > 1 { self.merge(&edges) } else { edges.swap_remove(0).state };
        if self.graph.nodes[self.node].body.is_some() {
            self.open_loop();
        }
    }

    /// The cells that are read after this node starts, by the channels that run it or by those that are parked.
    fn live(&self, parked: impl Iterator<Item = Node>) -> Readers {
        let mut live = self.liveness.at(self.node).clone();
        parked.for_each(|node| live.add(self.liveness.at(node)));
        live
    }

    fn mask_slots(&self, parking: impl Iterator<Item = Node>) -> Vec<Slot> {
        let parked = parking.flat_map(|node| self.slices().map(move |slice| Slot::Parked(node, slice)));
        self.slices().map(Slot::Enabled).chain(parked).collect()
    }

    fn merge(&mut self, edges: &[Edge]) -> State {
        let (block, last) = (self.b.block, &edges[edges.len() - 1].state);
        let mut merged = State { known: None, ..last.clone() };
        for &(node, _) in edges.iter().flat_map(|edge| &edge.state.parked) {
            merged.parked_mut(&mut self.b, node);
        }
        let live = self.live(merged.parking());
        let (mut slots, mut covered) = (self.mask_slots(merged.parking()), [false; CELLS]);
        for cell in edges.iter().flat_map(|edge| last.cells.differences(&edge.state.cells)) {
            if covered[cell] {
                continue;
            }
            // Of the ways in which the cell was written, the widest suits a phi best.
            let writers =
                edges.iter().map(|edge| edge.state.cells.writer(cell)).filter(|w| w.value != Value::UNDEFINED);
            match writers.filter(|_| live.is_live(cell)).max_by_key(|writer| writer.slice.count()) {
                Some(writer) => cover(&mut slots, &mut covered, &live, writer.slice),
                None => merged.cells.forget(cell),
            }
        }
        for carrier in slots.into_iter().map(|slot| Carrier::new(slot, &live)) {
            let mut values = Vec::with_capacity(edges.len());
            for edge in edges {
                self.b.block = edge.from;
                values.push(carrier.read(&mut self.b, &edge.state));
            }
            if values.iter().all(|&value| value == values[0]) {
                carrier.write(&mut self.b, &mut merged, values[0]);
                continue;
            }
            let defined = values.iter().filter(|&&value| value != Value::UNDEFINED);
            let form = defined.map(|&value| carrier.form(&self.b, value)).reduce(Form::either).unwrap_or(SCALAR);
            for (value, edge) in values.iter_mut().zip(edges) {
                self.b.block = edge.from;
                *value = carrier.input(&mut self.b, form, *value);
            }
            let facts = values.iter().map(|&value| self.b[value].facts).reduce(Facts::either).unwrap_or(Facts::UNKNOWN);
            self.b.block = block;
            carrier.carry(&mut self.b, &mut merged, form, facts, values);
        }
        self.b.block = block;
        merged
    }

    /// The indices of the instructions in the current node's loop.
    fn body(&self) -> impl DoubleEndedIterator<Item = u32> + '_ {
        let nodes = &self.graph.order[self.graph.nodes[self.node].body.clone().unwrap_or_default()];
        nodes.iter().flat_map(|&node| self.graph.nodes[node].code.clone())
    }

    /// A first guess: whatever the loop writes and is live at its start.
    fn guess_carried(&mut self) -> Vec<Carried> {
        let live = self.live(self.state.parking());
        let (mut slots, mut floats, mut covered) = (Vec::new(), Vec::new(), [false; CELLS]);
        // A loop that changes the float mode changes it back.
        covered[CONTROL..FLAGS].fill(true);
        for index in self.body().rev() {
            for write in Footprint::of(&self.program.code[index as usize], index, &self.guesses.reach).writes() {
                write.slices().into_iter().for_each(|slice| cover(&mut slots, &mut covered, &live, slice));
                floats.resize(slots.len(), write.ty.is_float().then_some(write.count));
            }
        }
        let guess = |(slot, float)| {
            let carrier = Carrier::new(slot, &live);
            let value = carrier.read(&mut self.b, &self.state);
            match float {
                Some(1) => Carried { slot, form: carrier.form(&self.b, value).either(Form::Spread), mask: false },
                Some(_) => Carried { slot, form: Form::Vector, mask: false },
                None => Carried { slot, form: carrier.form(&self.b, value), mask: slot.holds_masks() },
            }
        };
        let mut carried: Vec<Carried> = slots.into_iter().zip(floats).map(guess).collect();
        let parking = if self.guesses.hopeful_passes == 0 { self.graph.parking_past(self.node) } else { Vec::new() };
        if !parking.is_empty() {
            let masks = self.mask_slots(parking.into_iter()).into_iter();
            carried.extend(masks.map(|slot| Carried { slot, form: Form::Vector, mask: true }));
        }
        carried
    }

    fn open_loop(&mut self) {
        let mut carried = self.guesses.carried[self.node].take().unwrap_or_else(|| self.guess_carried());
        let entry = self.state.clone();
        for carried in &carried {
            if let Slot::Parked(node, _) = carried.slot {
                self.state.parked_mut(&mut self.b, node);
            }
        }
        let live = self.live(self.state.parking());
        let before = self.b.block;
        let block = self.b.begin_block(vec![before]);
        self.b.function.blocks[before].exit = Exit::Jump(block);
        for carried in &mut carried {
            self.b.block = before;
            let carrier = Carrier::new(carried.slot, &live);
            let value = carrier.read(&mut self.b, &entry);
            *carried = self.widened(*carried, carrier, value);
            let input = carrier.input(&mut self.b, carried.form, value);
            let facts = Facts { mask: carried.mask, scattered: self.b[value].facts.scattered, ..Facts::UNKNOWN };
            self.b.block = block;
            carrier.carry(&mut self.b, &mut self.state, carried.form, facts, vec![input]);
        }
        self.state.known = None;
        self.guesses.carried[self.node] = Some(carried.clone());
        self.headers[self.node] = Some(Header { block, state: self.state.clone(), live, carried });

        let cancelled = Op::Field(Address::context(offset_of!(Context, cancelled)));
        let cancelled = self.b.pure(cancelled, Class::Pointer, &[], Facts::UNKNOWN);
        let may_wait = |index: u32| {
            let message = self.program.code[index as usize].message;
            matches!(message, Some(Message::Atomic { returns: true, .. } | Message::TypedAtomic { returns: true, .. }))
                || self.is_lone_fence(index)
        };
        self.effect(if self.body().any(may_wait) { Op::Yield } else { Op::Poll }, &[cancelled]);
    }

    /// The guess, changed so that it also holds for `value`.
    fn widened(&self, carried: Carried, carrier: Carrier, value: Value) -> Carried {
        let hopeless = self.guesses.hopeful_passes == 0;
        let form = match carried.form.either(carrier.form(&self.b, value)) {
            _ if hopeless && carrier.lanes.iter().flatten().count() > 1 => Form::Vector,
            _ if value == Value::UNDEFINED => carried.form,
            form => form,
        };
        Carried { form, mask: carried.mask && self.b[value].facts.mask && !hopeless, ..carried }
    }

    /// Gives the header's phis their inputs from a back edge, and notes the guesses that it proves wrong.
    fn close_loop(&mut self, node: Node, header: &Header, state: &State) {
        let mut state = state.clone();
        self.wake(&mut state, node);
        let from = self.b.block;
        self.resolve(from, node, header.block);
        self.b.function.blocks[header.block].predecessors.push(from);

        let mut guesses = self.guesses.carried[node].take().unwrap_or_default();
        for (index, &carried) in header.carried.iter().enumerate() {
            let carrier = Carrier::new(carried.slot, &header.live);
            let value = carrier.read(&mut self.b, &state);
            guesses[index] = self.widened(guesses[index], carrier, value);
            let input = carrier.input(&mut self.b, carried.form, value);
            self.b.function.blocks[header.block].phis[index].inputs.push(input);
        }
        for slot in self.uncarried(header, &state, &guesses) {
            let carrier = Carrier::new(slot, &header.live);
            let (first, next) = (carrier.read(&mut self.b, &header.state), carrier.read(&mut self.b, &state));
            let is_new = matches!(slot, Slot::Parked(node, _) if header.state.parked_at(node).is_none());
            if first != next || is_new {
                guesses.push(Carried { slot, form: carrier.form(&self.b, next), mask: slot.holds_masks() });
            }
        }
        self.guesses.carried_changed |= guesses != header.carried;
        self.guesses.carried[node] = Some(guesses);
    }

    /// The slots that have no phi, but may have changed on the way round.
    fn uncarried(&self, header: &Header, state: &State, carried: &[Carried]) -> Vec<Slot> {
        let (mut slots, mut covered) = (self.mask_slots(state.parking()), [false; CELLS]);
        slots.extend(
            self.mask_slots(header.state.parking())
                .into_iter()
                .filter(|slot| !slots.contains(slot))
                .collect::<Vec<_>>(),
        );
        slots.retain(|slot| carried.iter().all(|carried| carried.slot != *slot));
        for carried in carried {
            if let Slot::Cells(slice) = carried.slot {
                slice.cells().for_each(|cell| covered[cell] = true);
            }
        }
        for cell in state.cells.differences(&header.state.cells).filter(|&cell| header.live.is_live(cell)) {
            let writer = state.cells.writer(cell);
            if !covered[cell] && writer.value != Value::UNDEFINED {
                cover(&mut slots, &mut covered, &header.live, writer.slice);
            }
        }
        slots
    }
}

impl Slot {
    fn holds_masks(self) -> bool {
        !matches!(self, Slot::Cells(slice) if slice.cells().all(|cell| cell < FLAGS))
    }
}
