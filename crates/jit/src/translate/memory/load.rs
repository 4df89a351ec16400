//! Loads.

use smallvec::SmallVec;

use super::affine::{Affine, WIDEST_WINDOW};
use super::places::{Parts, Places};
use super::spacing::is_cursor;
use super::state::{Memory, is_shared};
use crate::layout::{Located, Space};
use crate::ssa::{Builder, Class, Facts, LaneMap, LaneSet, MOST_LANES, Op, QUAD, Runs, Shape, Value, Window};

/// How many windows a load looks back over for one to join.
const OPEN_WINDOWS: usize = 16;
/// Up to so many elements that lie apart are each loaded as a scalar.
const MOST_SCALARS: usize = 8;
/// The distance of the last of four dwords.
const LAST_OF_QUAD: i32 = 12;

/// Whether one load can take a lane's several dwords.
fn fit_a_quad(places: Places, parts: &[i32]) -> bool {
    places.element == 4 && matches!(parts, [0, .., ..=LAST_OF_QUAD])
}

/// The loads of one access, each made once.
struct Loads {
    pointer: Value,
    element: u8,
    made: SmallVec<[(Op, Value); 8]>,
}

impl Loads {
    fn get(&mut self, b: &mut Builder, shape: Shape, at: i32) -> Value {
        let op = Op::Load(shape, at);
        self.made.iter().find(|known| known.0 == op).map(|known| known.1).unwrap_or_else(|| {
            let is_scalar = matches!(shape, Shape::One(_));
            let facts = Facts { scattered: !is_scalar, ..Facts::at_most(u32::MAX >> (32 - 8 * self.element)) };
            let value = b.pinned(op, if is_scalar { Class::Scalar } else { Class::Vector }, &[self.pointer], facts);
            self.made.push((op, value));
            value
        })
    }
}

/// How the elements of an affine access are best taken.
#[derive(Clone, Copy)]
enum Method {
    /// So many in a row at a time.
    Rows(usize),
    /// Each lane's dwords at once, and then transposed.
    Quads,
    Lanes,
    Scalars,
}

fn method(b: &Builder, places: Places, affine: &Affine, parts: &[i32]) -> Method {
    let distances = || affine.distances.iter().flatten();
    let distinct =
        distances().enumerate().filter(|&(index, at)| !distances().take(index).any(|earlier| earlier == at)).count();
    let span = (affine.end - affine.start) as usize / usize::from(places.element);
    let row = b.target.lanes.min(1 << span.ilog2());
    let rows = span.div_ceil(row);
    let has_quads = parts.len() > 2 && fit_a_quad(places, parts) && distinct > QUAD;
    match distinct {
        1 => Method::Scalars,
        _ if has_quads && rows > QUAD => Method::Quads,
        _ if row >= QUAD && rows <= parts.len().max(distinct / 2) => Method::Rows(row),
        ..=MOST_SCALARS => Method::Scalars,
        _ => Method::Lanes,
    }
}

impl Memory {
    /// For each distance in `parts`, which ascend, the element that far past each lane's address.
    pub fn load(&mut self, b: &mut Builder, places: Places, parts: &[i32]) -> Parts {
        self.flush_stores(b);
        let places = places.settled(b);
        if let Some(data) = self.recent.find(b, places, parts) {
            return [data].into_iter().collect();
        }
        let mut maps: SmallVec<[LaneMap; 4]> = parts.iter().map(|_| [None; MOST_LANES]).collect();
        if !places.lanes.is_empty() {
            // As at the top of a tree, most lanes must be off if together they reach past local memory.
            let is_sparse = |piece: &Affine| {
                places.space == Space::Local && places.mask != Value::NONE && piece.end > self.local_bytes as i32
            };
            let pieces = self.pieces.of(b, places, parts).filter(|pieces| !pieces.iter().any(is_sparse));
            let Some(pieces) = pieces else { return self.gather(b, places, parts) };
            pieces.into_iter().for_each(|piece| self.load_affine(b, places, piece, parts, &mut maps));
        }
        maps.into_iter().map(|map| b.assemble(map)).collect()
    }

    /// Notes in `maps` where each lane of each part is to be found.
    fn load_affine(
        &mut self,
        b: &mut Builder,
        places: Places,
        mut affine: Affine,
        parts: &[i32],
        maps: &mut [LaneMap],
    ) {
        let (element, step, method) = (places.element, i32::from(places.element), method(b, places, &affine, parts));
        let (lanes, distances) = (affine.lanes, affine.distances.map(Option::unwrap_or_default));
        let origin = distances[lanes.first()];
        let consecutive = lanes.iter().zip(0..).all(|(lane, index)| distances[lane] == origin + index * step);
        let method = match method {
            Method::Rows(_) if consecutive && lanes.count().is_power_of_two() && lanes.count() >= QUAD => {
                Method::Rows(lanes.count())
            }
            method => method,
        };
        let in_own_rows = matches!(method, Method::Rows(count) if consecutive && count == lanes.count());
        let data_end = affine.end;
        affine.end += match method {
            // A transpose needs the rows evenly spaced, even if the last one then ends past the data.
            Method::Rows(count) if !in_own_rows && parts.len() > 1 => {
                (affine.start - affine.end).rem_euclid(count as i32 * step)
            }
            Method::Quads => LAST_OF_QUAD - parts[parts.len() - 1],
            _ => 0,
        };
        // Reading past the data takes the slow path at the end of a buffer, and so every time in a small table.
        let end = if b.target.masks && matches!(method, Method::Rows(_)) { data_end } else { affine.end };
        let pointer = self.window(b, places, &Affine { end, ..affine }, parts.len());
        let mut loads = Loads { pointer, element, made: SmallVec::new() };
        let distance = |lane: usize| if lanes.has(lane) { distances[lane] - origin } else { 0 } as u32;
        for (&part, map) in parts.iter().zip(maps) {
            for lane in lanes.iter() {
                let at = distances[lane] + part;
                map[lane] = Some(match method {
                    Method::Rows(count) => {
                        let bytes = count as i32 * step;
                        let aligned = (at - (at - affine.start) % bytes).min(affine.end - bytes);
                        let first = if in_own_rows { origin + part } else { aligned };
                        let shape = Shape::Row(element, (bytes.min(end - first) / step) as u8);
                        (loads.get(b, shape, first), ((at - first) / step) as usize)
                    }
                    Method::Quads => {
                        let quads = lanes.iter().last().unwrap_or(0) / QUAD + 1;
                        let pattern =
                            b.pattern(std::array::from_fn(|quad| distance(quad % quads * QUAD + lane % QUAD)));
                        (
                            loads.get(b, Shape::Quads(quads as u8, pattern), origin),
                            lane / QUAD * QUAD + part as usize / 4,
                        )
                    }
                    Method::Lanes => {
                        let pattern = b.pattern(std::array::from_fn(distance));
                        (loads.get(b, Shape::Each(element, pattern), origin + part), lane)
                    }
                    Method::Scalars => (loads.get(b, Shape::One(element), at), 0),
                });
            }
        }
    }

    /// A pointer through which the bytes can be read.
    fn window(&mut self, b: &mut Builder, places: Places, affine: &Affine, parts: usize) -> Value {
        let (&Affine { base, start, end, lanes, .. }, element) = (affine, places.element);
        if self.is_inside(b, places.space, base, start, end) {
            return self.pointer(b, places.space, base);
        }
        let surface = self.layout.surface(places.space);
        let loaded = (end - start).min((parts * lanes.count()) as i32 * i32::from(element)) as u16;
        for &pointer in self.windows.iter().rev().take(OPEN_WINDOWS) {
            let node = &mut b.function.nodes[pointer];
            let (Op::Window(window), true) = (&mut node.op, node.args[0] == base) else { continue };
            let alike =
                (window.surface, window.element, (window.start - start) % i32::from(element)) == (surface, element, 0);
            if alike && window.end.max(end) - window.start.min(start) <= WIDEST_WINDOW {
                (window.start, window.end) = (window.start.min(start), window.end.max(end));
                window.loaded = (window.loaded + loaded).min(WIDEST_WINDOW as u16);
                return pointer;
            }
        }
        let window = Window { surface, start, end, loaded, element, shared: is_shared(places.space) };
        self.windows.push(b.pinned(Op::Window(window), Class::Pointer, &[base], Facts::UNKNOWN));
        self.windows[self.windows.len() - 1]
    }

    fn gather(&mut self, b: &mut Builder, places: Places, parts: &[i32]) -> Parts {
        if !fit_a_quad(places, parts) || matches!(places.space, Space::Stateless | Space::Registers) {
            let gather = |&part: &i32| {
                let (access, args) = self.by_lanes(b, places, part, Value::NONE);
                b.pinned(Op::Gather(access), Class::Vector, &args, Facts::LOADED)
            };
            return parts.iter().map(gather).collect();
        }
        // Each lane's dwords come in one load, and are then transposed.
        let (runs, offsets) = self.locate_runs(b, places, if parts == [0, 4] { 8 } else { 16 });
        let (width, dwords) = (b.target.lanes, usize::from(runs.bytes) / 4);
        let mut firsts = [(Value::UNDEFINED, 0); MOST_LANES];
        for index in 0..dwords {
            let vector = b.pinned(Op::GatherRuns(runs, index as u8), Class::Vector, &[offsets], Facts::LOADED);
            let slots = LaneSet::run(0, runs.slots(width));
            slots.iter().for_each(|slot| firsts[runs.lane(width, index, slot)] = (vector, slot * dwords));
        }
        let part =
            |&part: &i32| b.assemble(places.lanes.map(|lane| (firsts[lane].0, firsts[lane].1 + part as usize / 4)));
        parts.iter().map(part).collect()
    }

    /// So many bytes for each lane, and offsets at which all of them can be read.
    fn locate_runs(&mut self, b: &mut Builder, places: Places, bytes: u8) -> (Runs, Value) {
        let (surface, streams) = (self.layout.surface(places.space), is_cursor(b, places.offsets));
        let runs = Runs { surface, bytes, lanes: places.lanes, streams, ..Runs::default() };
        if self.is_inside(b, places.space, places.offsets, 0, bytes.into()) {
            return (runs, b.vector(places.offsets));
        }
        // Disabled lanes read the surface's start.
        let mask = if places.mask == Value::NONE { b.mask_of(places.lanes) } else { places.mask_operand(b) };
        let offsets = b.and(places.offsets, mask);
        let (offsets, base) = (b.vector(offsets), self.layout.reserve_context(size_of::<Located>()));
        let runs = Runs { checked: true, base, ..runs };
        (runs, b.pinned(Op::LocateRuns(runs), Class::Vector, &[offsets], Facts::LOADED))
    }
}
