//! Builds a vector from lanes of other values.
//!
//! Lanes are traced back through earlier shuffles, so a rearrangement and its inverse cost nothing. What remains is
//! made of the target's cheap shuffles in a fixed way, so that the results of a transpose share their first steps.

use smallvec::SmallVec;

use super::builder::Builder;
use super::facts::Facts;
use super::function::{Class, Node, Value};
use super::lanes::{LaneSet, MOST_LANES, Picks, QUAD};
use super::op::Op;

/// A lane of a value. Any lane of a scalar is the scalar.
pub type Lane = (Value, usize);

/// Where each lane that matters comes from.
pub type LaneMap = [Option<Lane>; MOST_LANES];

impl Builder {
    /// Where a lane was computed.
    pub fn trace(&self, (mut value, mut lane): Lane) -> Lane {
        loop {
            let Node { op, args, .. } = &self[value];
            (value, lane) = match *op {
                Op::Shuffle(picks) => picks.source(lane).map_or((Value::UNDEFINED, 0), |(arg, from)| (args[arg], from)),
                Op::Splat => (args[0], 0),
                Op::Extract(from) if !self.is_spread(value) => (args[0], from.into()),
                _ => return (value, lane),
            };
        }
    }

    /// A value with these lanes. The others may hold anything that those could.
    pub fn assemble(&mut self, lanes: LaneMap) -> Value {
        // A constant may turn out to be the same in the lanes that matter.
        let is_pattern = |b: &Builder, value: Value| matches!(b[value].op, Op::Lanes(_));
        if let Some(whole) = whole(self, &lanes).filter(|&whole| !is_pattern(self, whole)) {
            return whole;
        }
        let traced = lanes.map(|lane| {
            let (value, lane) = self.trace(lane?);
            (value != Value::UNDEFINED).then(|| (self.scalar_if_uniform(value), lane))
        });
        let whole = whole(self, &traced).filter(|&whole| !is_pattern(self, whole));
        if let Some(simple) = whole.or_else(|| self.assemble_affine(&traced)) {
            return simple;
        }
        let first = traced.iter().flatten().next().copied().unwrap_or((Value::UNDEFINED, 0));
        if traced.iter().flatten().all(|&lane| lane == first) {
            return self.extract(first.0, first.1);
        }
        if self.target.permutes_pairs {
            return by_pairs(self, traced);
        }
        by_quads(self, &traced).unwrap_or_else(|| by_blends(self, &traced))
    }

    /// The lanes as one scalar plus constants, if they are. The other lanes repeat the first.
    pub fn assemble_affine(&mut self, lanes: &LaneMap) -> Option<Value> {
        let (mut shared, mut offsets) = (None, [None; MOST_LANES]);
        for (offset, lane) in offsets.iter_mut().zip(lanes) {
            let Some((value, from)) = *lane else { continue };
            let (base, pattern) = self.affine(value)?;
            (*shared.get_or_insert(base) == base).then_some(())?;
            *offset = Some(pattern[from]);
        }
        let filler = *offsets.iter().flatten().next()?;
        // The two dwords of a 64-bit constant go on taking turns.
        let fillers = [0, 1].map(|parity| offsets.iter().skip(parity).step_by(2).find_map(|&at| at).unwrap_or(filler));
        let alternates = (0..).zip(offsets).all(|(lane, at)| at.is_none_or(|at| at == fillers[lane % 2]));
        let filled =
            std::array::from_fn(|lane| offsets[lane].unwrap_or(if alternates { fillers[lane % 2] } else { filler }));
        Some(self.ramp(shared?, filled))
    }

    /// Each lane picks the lane that the low bits of its index name, in one vector or two.
    pub fn permute(&mut self, indices: Value, table: &[Value]) -> Value {
        if let [only] = *table
            && self.is_scalar(only)
        {
            return only;
        }
        let args: SmallVec<[Value; 3]> = [indices].iter().chain(table).map(|&arg| self.vector(arg)).collect();
        let facts = self[args[1]].facts.either(self[args[args.len() - 1]].facts);
        let picked =
            self.pure(Op::Permute, Class::Vector, &args, Facts { uniform: self[args[0]].facts.uniform, ..facts });
        self.scalar_if_uniform(picked)
    }
}

fn distinct<T: Copy + PartialEq>(items: impl Iterator<Item = T>) -> SmallVec<[T; MOST_LANES]> {
    let mut seen = SmallVec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

fn sources(lanes: &LaneMap) -> SmallVec<[Value; MOST_LANES]> {
    distinct(lanes.iter().flatten().map(|lane| lane.0))
}

/// The one value that already has all the lanes in place.
fn whole(b: &Builder, lanes: &LaneMap) -> Option<Value> {
    let mut whole = Value::UNDEFINED;
    for (to, lane) in lanes.iter().enumerate() {
        let Some((value, from)) = lane.filter(|lane| lane.0 != Value::UNDEFINED) else { continue };
        let fits = (whole == Value::UNDEFINED || whole == value) && (from == to || b.is_scalar(value));
        whole = fits.then_some(value)?;
    }
    Some(whole)
}

/// One shuffle of one value or two.
fn shuffle(b: &mut Builder, lanes: &LaneMap) -> Value {
    if let Some(whole) = whole(b, lanes) {
        return whole;
    }
    let sources = sources(lanes);
    let pick = |to: usize| {
        let (value, from) = lanes[to]?;
        Some((usize::from(value != sources[0]), if b.is_scalar(value) { to } else { from }))
    };
    let picks = Picks::new(pick);
    let args: SmallVec<[Value; 2]> = sources.iter().map(|&source| b.vector(source)).collect();
    let facts = b[args[0]].facts.either(b[args[args.len() - 1]].facts);
    b.pure(Op::Shuffle(picks), Class::Vector, &args, facts)
}

/// Replaces the lanes that come from one value or two with a vector that has them in place.
fn put_in_place(b: &mut Builder, lanes: &mut LaneMap, sources: &[Value]) {
    let own = lanes.map(|lane| lane.filter(|lane| sources.contains(&lane.0)));
    let placed = shuffle(b, &own);
    LaneSet::of(|to| own[to].is_some()).iter().for_each(|to| lanes[to] = Some((placed, to)));
}

/// For a target that can permute two vectors at once: merges the sources in pairs until two are left.
fn by_pairs(b: &mut Builder, mut lanes: LaneMap) -> Value {
    loop {
        let sources = sources(&lanes);
        if sources.len() <= 2 {
            return shuffle(b, &lanes);
        }
        for &pair in sources.as_chunks::<2>().0 {
            if take_halves(b, &mut lanes, pair).is_none() {
                put_in_place(b, &mut lanes, &pair);
            }
        }
    }
}

/// If the numbers of the lanes wanted from two vectors agree in a bit, this takes all lanes that have it. That is a
/// cheap shuffle, and the other results of a transpose will want the same one.
fn take_halves(b: &mut Builder, lanes: &mut LaneMap, pair: [Value; 2]) -> Option<()> {
    pair.iter().all(|&value| !b.is_scalar(value)).then_some(())?;
    let wanted = || lanes.iter().flatten().filter(|lane| pair.contains(&lane.0)).map(|lane| lane.1);
    let first = wanted().next()?;
    let bit =
        [2, 1, 8, 4].into_iter().find(|&bit| bit < b.target.lanes && wanted().all(|lane| lane & bit == first & bit))?;
    // Of every four dwords, or of the four quads, two come from each vector.
    let unit = if bit < QUAD { 1 } else { b.target.lanes / 4 };
    let kept: SmallVec<[usize; 2]> = (0..4).filter(|index| (index * unit) & bit == first & bit).collect();
    (kept.len() == 2).then_some(())?;
    let taken = b.all().map(|to| {
        let index = to / unit % 4;
        (pair[index / 2], to - index * unit + kept[index % 2] * unit)
    });
    let merged = shuffle(b, &taken);
    for lane in lanes.iter_mut().filter(|lane| lane.is_some_and(|lane| pair.contains(&lane.0))) {
        *lane = taken.iter().position(|from| from == lane).map(|to| (merged, to));
    }
    Some(())
}

/// Moves each source's lanes into place, and blends the sources in pairs.
fn by_blends(b: &mut Builder, lanes: &LaneMap) -> Value {
    let mut lanes = *lanes;
    for source in sources(&lanes) {
        put_in_place(b, &mut lanes, &[source]);
    }
    loop {
        match sources(&lanes) {
            sources if sources.len() <= 2 => return shuffle(b, &lanes),
            sources => sources.chunks(2).for_each(|pair| put_in_place(b, &mut lanes, pair)),
        }
    }
}

/// For vectors of two quads: the arrangements that need at most one exchange of those, before or after shuffles
/// within them.
fn by_quads(b: &mut Builder, lanes: &LaneMap) -> Option<Value> {
    let in_place =
        |(to, lane): (usize, &Option<Lane>)| lane.is_none_or(|(value, from)| from == to || b.is_scalar(value));
    if b.target.lanes != 2 * QUAD || lanes.iter().enumerate().all(in_place) {
        return None;
    }
    // An unspecified quad copies the other, and an unspecified lane its neighbour.
    let filled = |to: usize| [0, 1, 4, 5, 2, 3, 6, 7].into_iter().find_map(|flip| lanes[to ^ flip]);
    let [low, high]: [[Lane; QUAD]; 2] =
        [0, QUAD].map(|first| std::array::from_fn(|lane| filled(first + lane).unwrap_or((Value::UNDEFINED, 0))));
    if let (Some(from_low), Some(from_high)) = (quad_of(b, &low), quad_of(b, &high)) {
        let quads = [(within_quads(b, low), from_low), (within_quads(b, high), from_high)];
        return Some(whole_quads(b, quads));
    }
    (0..QUAD).all(|lane| low[lane].1 % QUAD == high[lane].1 % QUAD).then_some(())?;
    let paired = std::array::from_fn(|lane| {
        let quads = [low[lane], high[lane]].map(|(value, from)| (value, from / QUAD));
        (whole_quads(b, quads), low[lane].1)
    });
    Some(within_quads(b, paired))
}

/// The quad of their sources that all these lanes lie in.
fn quad_of(b: &Builder, lanes: &[Lane; QUAD]) -> Option<usize> {
    let quads = distinct(lanes.iter().filter(|lane| !b.is_scalar(lane.0)).map(|lane| lane.1 / QUAD));
    (quads.len() <= 1).then(|| quads.first().copied().unwrap_or(0))
}

fn whole_quads(b: &mut Builder, quads: [(Value, usize); 2]) -> Value {
    shuffle(b, &b.all().map(|to| (quads[to / QUAD].0, quads[to / QUAD].1 * QUAD + to % QUAD)))
}

fn in_each_quad(b: &mut Builder, picks: [Lane; QUAD]) -> Value {
    shuffle(b, &b.all().map(|to| (picks[to % QUAD].0, to / QUAD * QUAD + picks[to % QUAD].1)))
}

/// Makes the same four picks within each quad. One shuffle takes two lanes from each of two vectors, or interleaves.
fn within_quads(b: &mut Builder, picks: [Lane; QUAD]) -> Value {
    let picks = picks.map(|(value, lane)| (value, lane % QUAD));
    let [left, right] = [0, 2].map(|at| match (picks[at], picks[at + 1]) {
        (x, y) if x.0 == y.0 => [x, y],
        ((x, lane), (y, same)) if lane == same => {
            let (first, at) = (lane & 2, lane % 2 * 2);
            let both = in_each_quad(b, [(x, first), (y, first), (x, first + 1), (y, first + 1)]);
            [(both, at), (both, at + 1)]
        }
        (x, y) => {
            let both = in_each_quad(b, [x, x, y, y]);
            [(both, 0), (both, 2)]
        }
    });
    in_each_quad(b, [left[0], left[1], right[0], right[1]])
}
