//! Where control flow meets: the blocks, and the phis for whatever differs between the ways in.
//!
//! What a loop carries, and in what form, is guessed at its header and checked at its back edges. A wrong guess is
//! widened and the whole program translated again, which a few passes settle.

use cranelift_entity::SecondaryMap;
use cruller_eu::thread::{REG_BYTES, REG_FILE_BYTES};
use cruller_hw::isa::GenType;

use super::branches::Departure;
use super::carrier::{Carrier, Cover, Form, Slot};
use super::cells::{CONTROL, FLAGS, Slice};
use super::footprint::{Footprint, Reaches};
use super::graph::{Graph, Node};
use super::liveness::{Liveness, Readers};
use super::state::State;
use super::steps::Step;
use crate::layout::Layout;
use crate::rows::{Rows, rows_of};
use crate::ssa::{Block, Builder, Exit, Facts, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Carried {
    slot: Slot,
    form: Form,
    mask: bool,
    qwords: bool,
}

/// What the passes so far have found out about loops.
#[derive(Default)]
pub struct Guesses {
    carried: SecondaryMap<Node, Option<Vec<Carried>>>,
    /// Whatever a loop carries in several lanes is taken to be a vector.
    pub hopeless: bool,
    pub changed: bool,
}

#[derive(Clone)]
struct Edge {
    from: Block,
    state: State,
}

/// The start of a loop.
#[derive(Clone)]
struct Header {
    block: Block,
    state: State,
    live: Readers,
    /// One for each phi of the block.
    carried: Vec<Carried>,
}

pub struct Joins<'a> {
    steps: &'a [Step],
    graph: &'a Graph,
    liveness: &'a Liveness,
    guesses: &'a mut Guesses,
    /// How many masks the thread's channels fill.
    masks: usize,
    /// The forward edges into each node that is yet to be translated.
    edges: SecondaryMap<Node, Vec<Edge>>,
    headers: SecondaryMap<Node, Option<Box<Header>>>,
}

/// What an exit names as its target until the node has a block.
fn placeholder(node: Node) -> Block {
    Block::from_u32(u32::MAX / 2 + node.as_u32())
}

fn resolve(b: &mut Builder, from: Block, node: Node, block: Block) {
    let targets = b.function.blocks[from].exit.targets();
    targets.iter_mut().filter(|target| **target == placeholder(node)).for_each(|target| *target = block);
}

/// The slices that hold the same qwords whole, if this one holds a dword of each.
fn as_qwords(slice: Slice, width: usize) -> Option<impl Iterator<Item = Slice>> {
    let (start, count) = (slice.start() / 8 * 8, slice.count());
    let fits = slice.stride() == 8 && slice.size() == 4 && count > 1 && slice.start().is_multiple_of(4);
    fits.then(|| Slice::runs(start, 4, 4, 2 * count, 2 * slice.lanes().first(), width))
}

impl<'a> Joins<'a> {
    pub fn new(
        steps: &'a [Step],
        graph: &'a Graph,
        liveness: &'a Liveness,
        guesses: &'a mut Guesses,
        masks: usize,
    ) -> Self {
        Joins { steps, graph, liveness, guesses, masks, edges: SecondaryMap::new(), headers: SecondaryMap::new() }
    }

    pub fn has_guessed_wrong(&self) -> bool {
        self.guesses.changed
    }

    /// Ends the current block.
    pub fn leave(&mut self, b: &mut Builder, layout: &mut Layout, departure: Departure) {
        let (exit, ways) = match departure {
            Departure::End => (Exit::End, Vec::new()),
            Departure::Jump(way) => (Exit::Jump(placeholder(way.0)), vec![way]),
            Departure::Branch(mask, ways) => {
                (b.branch(mask, [placeholder(ways[0].0), placeholder(ways[1].0)]), Vec::from(*ways))
            }
        };
        b.exit(exit);
        for (target, state) in ways {
            match self.headers[target].take() {
                None => self.edges[target].push(Edge { from: b.block, state }),
                Some(header) => {
                    self.close_loop(b, layout, target, &header, state);
                    self.headers[target] = Some(header);
                }
            }
        }
    }

    /// Makes a node's block, if it needs one of its own, and the state at its start. `None` if nothing leads there.
    pub fn enter(&mut self, b: &mut Builder, layout: &mut Layout, reaches: &Reaches, node: Node) -> Option<State> {
        let mut edges = std::mem::take(&mut self.edges[node]);
        let first = edges.first()?.from;
        for edge in &mut edges {
            b.block = edge.from;
            edge.state.wake(b, node);
        }
        let is_last = b.blocks.keys().next_back() == Some(first);
        if edges.len() > 1 || !is_last || !matches!(b.blocks[first].exit, Exit::Jump(_)) {
            let block = b.begin_block(edges.iter().map(|edge| edge.from).collect());
            edges.iter().for_each(|edge| resolve(b, edge.from, node, block));
        }
        let mut state = if edges.len() > 1 { self.merge(b, layout, node, edges) } else { edges.pop()?.state };
        state.parked.note_others(state.enabled);
        if self.graph.nodes[node].body.is_some() {
            self.place_arrays(b, layout, reaches, node, &mut state);
            self.open_loop(b, reaches, node, &mut state);
        }
        Some(state)
    }

    /// The cells that are read after a node starts, by the channels that run it or by those that are parked.
    fn live(&self, node: Node, state: &State) -> Readers {
        let mut live = self.liveness.at(node).clone();
        state.parked.readers(self.liveness).into_iter().for_each(|parked| live.add(parked));
        live
    }

    fn mask_slots(&self, mut parking: Vec<Node>) -> Vec<Slot> {
        parking.sort_unstable_by(|a, b| b.cmp(a));
        parking.dedup();
        let parked = parking.into_iter().flat_map(|node| (0..self.masks).map(move |slice| Slot::Parked(node, slice)));
        (0..self.masks).map(Slot::Enabled).chain(parked).collect()
    }

    /// Gives each node of the slots a spot, so that what its channels read counts as live.
    fn reserve_spots(b: &mut Builder, state: &mut State, slots: impl Iterator<Item = Slot>) {
        for slot in slots {
            if let Slot::Parked(node, _) = slot
                && state.parked.get(node).is_none()
            {
                state.parked.push(node, [b.constant(0); _]);
            }
        }
    }

    fn merge(&mut self, b: &mut Builder, layout: &mut Layout, node: Node, mut edges: Vec<Edge>) -> State {
        let (block, mut differing) = (b.block, Vec::new());
        let mut merged = State { known: None, ..edges[edges.len() - 1].state.clone() };
        edges.iter().for_each(|edge| merged.parked.keep_shared(edge.state.parked.clone(), &mut differing));
        let mut slots = self.mask_slots(differing);
        Self::reserve_spots(b, &mut merged, slots.iter().copied());
        let live = self.live(node, &merged);

        // A register that is only in the frame on one way in must be there on all.
        let is_live = |row: &usize| (row * REG_BYTES..(row + 1) * REG_BYTES).any(|cell| live.is_live(cell));
        let away = edges.iter().fold(0, |rows, edge| rows | edge.state.registers.away);
        let away = (0..REG_FILE_BYTES / REG_BYTES)
            .filter(|row| away >> row & 1 == 1)
            .filter(is_live)
            .fold(0, |rows, row| rows | 1 << row);
        for edge in &mut edges {
            b.block = edge.from;
            edge.state.registers.send_away(b, layout, away);
        }
        let last = &edges[edges.len() - 1].state.registers;
        merged.registers = last.clone();
        merged.registers.away = away;
        merged.registers.saved = edges.iter().fold(Rows::MAX, |rows, edge| rows & edge.state.registers.saved);

        let mut cover = Cover::new(&live);
        for cell in edges.iter().flat_map(|edge| last.cells.differences(&edge.state.registers.cells)) {
            if !live.is_live(cell) {
                merged.registers.cells.forget(cell);
            } else if cover.lacks(cell) {
                // Of the ways in which the cell was written, the widest suits a phi best.
                let writers = edges.iter().map(|edge| edge.state.registers.cells.writer(cell));
                let written = writers.filter(|writer| writer.value != Value::UNDEFINED).map(|writer| writer.slice);
                written
                    .max_by_key(|slice| (slice.count(), slice.stride() == slice.size()))
                    .map(|slice| cover.add(slice));
            }
        }
        slots.extend(cover.slots());
        for slot in slots {
            let carrier = Carrier::new(b, slot, &live);
            let mut values = Vec::with_capacity(edges.len());
            for edge in &edges {
                b.block = edge.from;
                values.push(carrier.read(b, &edge.state));
            }
            if values.iter().all(|&value| value == values[0]) {
                carrier.write(b, &mut merged, values[0]);
                continue;
            }
            let defined = values.iter().filter(|&&value| value != Value::UNDEFINED);
            let form = defined.map(|&value| carrier.form(b, value)).reduce(Form::either).unwrap_or(Form::SCALAR);
            for (value, edge) in values.iter_mut().zip(&edges) {
                b.block = edge.from;
                *value = carrier.input(b, form, *value);
            }
            let facts = values.iter().map(|&value| b[value].facts).reduce(Facts::either).unwrap_or(Facts::UNKNOWN);
            b.block = block;
            carrier.carry(b, &mut merged, form, facts, values);
        }
        b.block = block;
        merged
    }

    /// Before a loop: the registers that it indexes go to the frame, and others that it writes come back.
    fn place_arrays(&self, b: &mut Builder, layout: &mut Layout, reaches: &Reaches, node: Node, state: &mut State) {
        if state.registers.saved == 0 && !reaches.has_arrays() {
            return;
        }
        let (mut indexed, mut written) = (0, 0);
        for index in self.graph.loop_steps(node) {
            let reach = reaches.of(index);
            indexed |= if reach.in_frame { rows_of(reach.cells.clone()) } else { 0 };
            let writes = Footprint::new(&self.steps[index as usize], reach.cells).writes();
            written |= writes.iter().fold(0, |rows, write| rows | rows_of(write.cells.hull()));
        }
        state.registers.reclaim(b, layout, written & !indexed);
        state.registers.save(b, layout, indexed);
        state.registers.send_away(b, layout, written & indexed);
    }

    /// A first guess: whatever the loop writes and is live at its start.
    fn guess_carried(&self, b: &mut Builder, reaches: &Reaches, node: Node, state: &State) -> Vec<Carried> {
        let (live, width) = (self.live(node, state), b.target.lanes);
        let mut cover = Cover::new(&live);
        // A loop that changes the float mode changes it back.
        cover.leave_out(CONTROL..FLAGS);
        cover.leave_out((0..REG_FILE_BYTES).filter(|cell| state.registers.away >> (cell / REG_BYTES) & 1 == 1));
        // What each slice starts with that is not integers of 32 bits or less.
        let mut types = Vec::new();
        for index in self.graph.loop_steps(node).rev() {
            for write in Footprint::new(&self.steps[index as usize], reaches.of(index).cells).writes() {
                for slice in write.slices(width) {
                    // An index or a pointer stays cheap as two dwords. Other qwords are cheaper whole.
                    let qwords = as_qwords(slice, width).filter(|_| {
                        let low = Slice::new(slice.start() / 8 * 8, 8, 4, slice.count(), slice.lanes().first());
                        let low = state.registers.cells.read_slice(b, low);
                        self.guesses.hopeless || b.affine(low).is_none()
                    });
                    let ty = if qwords.is_some() { GenType::UQ } else { write.ty };
                    for slice in qwords.map_or(vec![slice], Iterator::collect) {
                        if cover.add(slice) && (ty.is_float() || slice.stride() < ty.bytes() as usize) {
                            types.push((slice.start(), ty));
                        }
                    }
                }
            }
        }
        let guess = |slot| {
            let carrier = Carrier::new(b, slot, &live);
            let value = carrier.read(b, state);
            let Slot::Cells(slice) = slot else { unreachable!("a cover has only cells") };
            let ty = types.iter().find(|(start, _)| *start == slice.start()).map(|&(_, ty)| ty);
            let form = match (ty, slice.count()) {
                (None, _) => carrier.form(b, value),
                (Some(_), 1) => carrier.form(b, value).either(Form::Spread),
                (Some(_), _) => Form::Vector,
            };
            Carried { slot, form, mask: slot.holds_masks(), qwords: ty.is_some_and(|ty| ty.bytes() == 8) }
        };
        let mut carried: Vec<Carried> = cover.slots().map(guess).collect();
        let parking = if self.guesses.hopeless { self.graph.parking_past(node) } else { Vec::new() };
        if !parking.is_empty() {
            let masks = self.mask_slots(parking).into_iter();
            carried.extend(masks.map(|slot| Carried { slot, form: Form::Vector, mask: true, qwords: false }));
        }
        carried
    }

    fn open_loop(&mut self, b: &mut Builder, reaches: &Reaches, node: Node, state: &mut State) {
        let known = self.guesses.carried[node].take();
        let mut carried = known.unwrap_or_else(|| self.guess_carried(b, reaches, node, state));
        let entry = state.clone();
        Self::reserve_spots(b, state, carried.iter().map(|carried| carried.slot));
        let (live, before) = (self.live(node, state), b.block);
        b.exit(Exit::Jump(b.blocks.next_key()));
        let block = b.begin_block(vec![before]);
        for carried in &mut carried {
            b.block = before;
            let carrier = Carrier::new(b, carried.slot, &live);
            let value = carrier.read(b, &entry);
            *carried = self.widened(b, *carried, carrier, value);
            let input = carrier.input(b, carried.form, value);
            let Carried { mask, qwords, .. } = *carried;
            let facts = Facts { mask, qwords, scattered: b[value].facts.scattered, ..Facts::UNKNOWN };
            b.block = block;
            carrier.carry(b, state, carried.form, facts, vec![input]);
        }
        state.known = None;
        state.parked.note_others(state.enabled);
        self.guesses.carried[node] = Some(carried.clone());
        self.headers[node] = Some(Box::new(Header { block, state: state.clone(), live, carried }));
    }

    /// The guess, changed so that it also holds for `value`.
    fn widened(&self, b: &Builder, carried: Carried, carrier: Carrier, value: Value) -> Carried {
        let hopeless = self.guesses.hopeless;
        let form = match carried.form.either(carrier.form(b, value)) {
            _ if hopeless && carrier.lanes.count() > 1 => Form::Vector,
            _ if value == Value::UNDEFINED => carried.form,
            form => form,
        };
        // Only the masks of channels are sure to stay masks: flags may start out undefined.
        let may_hope = !hopeless || !matches!(carried.slot, Slot::Cells(_));
        Carried { form, mask: carried.mask && b[value].facts.mask && may_hope, ..carried }
    }

    /// Gives the header's phis their inputs from a back edge, and notes the guesses that it proves wrong.
    fn close_loop(&mut self, b: &mut Builder, layout: &mut Layout, node: Node, header: &Header, mut state: State) {
        state.wake(b, node);
        let (from, expected) = (b.block, &header.state.registers);
        resolve(b, from, node, header.block);
        b.function.blocks[header.block].predecessors.push(from);
        state.registers.fetch(b, layout, !expected.away);
        state.registers.save(b, layout, expected.saved);
        state.registers.send_away(b, layout, expected.away);

        let mut guesses = self.guesses.carried[node].take().unwrap_or_default();
        for (index, &carried) in header.carried.iter().enumerate() {
            let carrier = Carrier::new(b, carried.slot, &header.live);
            let value = carrier.read(b, &state);
            if let Some(guess) = guesses.iter_mut().find(|guess| guess.slot == carried.slot) {
                *guess = self.widened(b, *guess, carrier, value);
            }
            let input = carrier.input(b, carried.form, value);
            b.function.blocks[header.block].phis[index].inputs.push(input);
        }
        for slot in self.uncarried(header, &state, &guesses) {
            let carrier = Carrier::new(b, slot, &header.live);
            let (first, next) = (carrier.read(b, &header.state), carrier.read(b, &state));
            let is_new = matches!(slot, Slot::Parked(node, _) if header.state.parked.get(node).is_none());
            if first != next || is_new {
                let (form, qwords) = (carrier.form(b, next), false);
                guesses.push(Carried { slot, form, mask: slot.holds_masks(), qwords });
            }
        }
        if guesses != header.carried {
            self.guesses.changed = true;
            join_dwords(&mut guesses, b.target.lanes);
        }
        self.guesses.carried[node] = Some(guesses);
    }

    /// The slots that have no phi, but may have changed on the way round.
    fn uncarried(&self, header: &Header, state: &State, carried: &[Carried]) -> Vec<Slot> {
        let mut differing = Vec::new();
        state.parked.clone().keep_shared(header.state.parked.clone(), &mut differing);
        let mut slots = self.mask_slots(differing);
        slots.retain(|slot| carried.iter().all(|carried| carried.slot != *slot));
        let mut cover = Cover::new(&header.live);
        for carried in carried {
            if let Slot::Cells(slice) = carried.slot {
                cover.leave_out(slice.cells());
            }
        }
        let cells = &state.registers.cells;
        for cell in cells.differences(&header.state.registers.cells) {
            if cover.lacks(cell) && cells.writer(cell).value != Value::UNDEFINED {
                cover.add(cells.writer(cell).slice);
            }
        }
        slots.extend(cover.slots());
        slots
    }
}

/// Carries qwords whole, once their low dwords have turned out to be no cheaper apart.
fn join_dwords(guesses: &mut Vec<Carried>, width: usize) {
    let low_dwords = |guess: &Carried| match guess.slot {
        Slot::Cells(slice) if guess.form == Form::Vector && slice.start().is_multiple_of(8) => {
            as_qwords(slice, width).map(|qwords| (slice, qwords))
        }
        _ => None,
    };
    for (low, qwords) in guesses.iter().filter_map(low_dwords).collect::<Vec<_>>() {
        let high = Slice::new(low.start() + 4, 8, 4, low.count(), low.lanes().first());
        guesses.retain(|guess| guess.slot != Slot::Cells(low) && guess.slot != Slot::Cells(high));
        guesses.extend(qwords.map(|slice| Carried {
            slot: Slot::Cells(slice),
            form: Form::Vector,
            mask: false,
            qwords: true,
        }));
    }
}
