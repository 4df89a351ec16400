//! Constants, sets and arrangements of lanes.

use cranelift_entity::entity_impl;
use serde::{Deserialize, Serialize};

/// Lanes in the widest vector.
pub const MOST_LANES: usize = 16;

/// Lanes in 128 bits, within which shuffles are cheap on every processor.
pub const QUAD: usize = 4;

/// A constant for each lane. Those of a narrower vector repeat.
pub type Lanes = [u32; MOST_LANES];

/// A [`Lanes`] that the function has interned.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Pattern(u32);
entity_impl!(Pattern, "p");

/// A bit for each lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LaneSet(pub u16);

impl LaneSet {
    pub const fn run(first: usize, count: usize) -> LaneSet {
        LaneSet((((1_u32 << count) - 1) << first) as u16)
    }

    pub fn of(has: impl Fn(usize) -> bool) -> LaneSet {
        LaneSet((0..MOST_LANES).fold(0, |bits, lane| bits | u16::from(has(lane)) << lane))
    }

    pub fn has(self, lane: usize) -> bool {
        u32::from(self.0) >> lane & 1 == 1
    }

    pub fn and(self, other: LaneSet) -> LaneSet {
        LaneSet(self.0 & other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The lowest lane, or 0 if there is none.
    pub fn first(self) -> usize {
        self.0.trailing_zeros() as usize % MOST_LANES
    }

    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        (0..MOST_LANES).filter(move |&lane| self.has(lane))
    }

    /// Something for each lane of the set.
    pub fn map<T>(self, mut of_lane: impl FnMut(usize) -> T) -> [Option<T>; MOST_LANES] {
        std::array::from_fn(|lane| self.has(lane).then(|| of_lane(lane)))
    }
}

/// For each lane of a shuffle that matters: the operand that it comes from, and its lane there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Picks([u8; MOST_LANES]);

impl Picks {
    const ANY: u8 = u8::MAX;

    pub fn new(mut pick: impl FnMut(usize) -> Option<(usize, usize)>) -> Picks {
        let code = |(operand, lane): (usize, usize)| (operand * MOST_LANES + lane) as u8;
        Picks(std::array::from_fn(|to| pick(to).map_or(Self::ANY, code)))
    }

    pub fn source(self, to: usize) -> Option<(usize, usize)> {
        let code = usize::from(self.0[to]);
        (self.0[to] != Self::ANY).then_some((code / MOST_LANES, code % MOST_LANES))
    }

    /// Each lane that matters, with its operand and its lane there.
    pub fn iter(self) -> impl Iterator<Item = (usize, usize, usize)> + Clone {
        (0..MOST_LANES).filter_map(move |to| self.source(to).map(|(operand, from)| (to, operand, from)))
    }

    /// The lane of the first operand that all lanes copy.
    pub fn broadcast(self) -> Option<usize> {
        let (_, _, lane) = self.iter().next()?;
        self.iter().all(|(_, operand, from)| (operand, from) == (0, lane)).then_some(lane)
    }

    /// The lanes that come from the second operand, if no lane moves.
    pub fn blend(self) -> Option<LaneSet> {
        let second = LaneSet::of(|to| matches!(self.source(to), Some((1, _))));
        self.iter().all(|(to, _, from)| to == from).then_some(second)
    }
}
