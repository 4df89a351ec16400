//! Addresses that are a scalar plus a constant for each lane: in the whole vector, or in each half or quad of it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::places::Places;
use crate::ssa::{Builder, LaneSet, MOST_LANES, Op, QUAD, Value, Width};

/// The most bytes that one check covers.
pub const WIDEST_WINDOW: i32 = 4096;
/// Constants beyond this are added to the base, which keeps sums of displacements from overflowing.
const LARGEST_DISPLACEMENT: u32 = 1 << 24;
/// How far back through an address's operations its pieces are looked for.
const DEEPEST: usize = 24;

#[derive(Clone, Copy)]
pub struct Affine {
    pub lanes: LaneSet,
    pub base: Value,
    pub distances: [Option<i32>; MOST_LANES],
    /// The bytes that all parts of all lanes lie in.
    pub start: i32,
    pub end: i32,
}

impl Affine {
    fn new(b: &mut Builder, offsets: Value, lanes: LaneSet, element: u8, parts: &[i32]) -> Option<Affine> {
        let (base, offsets) = b.affine(offsets)?;
        let first = offsets[lanes.first()];
        let moved = if (first as i32).unsigned_abs() > LARGEST_DISPLACEMENT { first } else { 0 };
        let distances = lanes.map(|lane| offsets[lane].wrapping_sub(moved) as i32);
        let present = || distances.into_iter().flatten();
        let (start, last) = (present().min()?, present().max()?);
        let end = last.checked_add(parts.last()? + i32::from(element))?;
        let aligned = present().all(|distance: i32| distance.abs_diff(start) % u32::from(element) == 0);
        (aligned && end.abs_diff(start) <= WIDEST_WINDOW as u32).then_some(())?;
        Some(Affine { lanes, base: b.ramp(base, [moved; MOST_LANES]), distances, start: start + parts[0], end })
    }
}

/// A work-group narrower than a vector has several rows in one thread. Each row's addresses are affine, though the
/// distance between rows is known only at run time.
#[derive(Default)]
pub struct Pieces(FxHashMap<(Value, LaneSet), Option<Value>>);

impl Pieces {
    /// As few as will do, in the order of their lanes.
    pub fn of(&mut self, b: &mut Builder, places: Places, parts: &[i32]) -> Option<SmallVec<[Affine; 4]>> {
        let Places { offsets, lanes, element, high: None, .. } = places else { return None };
        if let Some(whole) = Affine::new(b, offsets, lanes, element, parts) {
            return Some([whole].into_iter().collect());
        }
        let width = b.target.lanes;
        [2 * QUAD, QUAD].into_iter().filter(|&count| count < width).find_map(|count| {
            let groups = (0..width).step_by(count).map(|first| lanes.and(LaneSet::run(first, count)));
            let piece = |lanes: LaneSet| {
                let offsets = self.within(b, offsets, lanes, DEEPEST)?;
                Affine::new(b, offsets, lanes, element, parts)
            };
            groups.filter(|lanes| !lanes.is_empty()).map(piece).collect()
        })
    }

    /// An affine value that is the same in these lanes.
    fn within(&mut self, b: &mut Builder, value: Value, lanes: LaneSet, depth: usize) -> Option<Value> {
        if b.is_scalar(value) {
            return Some(value);
        } else if b[value].facts.scattered {
            return None;
        } else if let Some(&known) = self.0.get(&(value, lanes)) {
            return known;
        }
        let depth = depth.checked_sub(1)?;
        let mut operand = |b: &mut Builder, index| self.within(b, b.operand(value, index), lanes, depth);
        let mut rebuild = |b: &mut Builder| match b[value].op {
            Op::Int(op) => operand(b, 0).zip(operand(b, 1)).map(|(x, y)| b.int(op, x, y)),
            Op::Compare(test, Width::Dword) => operand(b, 0).zip(operand(b, 1)).map(|(x, y)| b.compare(test, x, y)),
            Op::Select(_) => {
                let [mask, set, clear] = [operand(b, 0)?, operand(b, 1)?, operand(b, 2)?];
                Some(b.select(mask, set, clear))
            }
            _ => {
                let traced = lanes.map(|lane| b.trace((value, lane)));
                b.assemble_affine(&traced)
            }
        };
        let found = rebuild(b).filter(|&found| b.affine(found).is_some());
        self.0.insert((value, lanes), found);
        found
    }
}
