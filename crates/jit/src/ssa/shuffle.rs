//! Builds a vector from lanes of other values.
//!
//! Lanes are traced back through earlier shuffles, so a rearrangement and its inverse cost nothing. What remains is
//! made of AVX2's cheap shuffles in a fixed way, so that the four results of a transpose share their first steps.

use smallvec::SmallVec;

use super::*;

/// A lane of a value. Any lane of a scalar is the scalar.
pub(crate) type Lane = (Value, u8);

/// Lanes in half a vector.
const QUAD: usize = LANES / 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shuffle {
    Broadcast(u8),
    /// Four bits a lane.
    Permute(u32),
    /// `vpblendd`.
    Blend(u8),
    /// `vperm2f128`.
    Halves(u8),
    /// `vshufps`.
    Quads(u8),
    /// `vunpcklps` from lane 0, `vunpckhps` from lane 2.
    Interleave(u8),
}

impl Shuffle {
    /// The operand that a lane of the result comes from, and its lane there.
    pub fn source(self, lane: u8) -> (usize, u8) {
        let (half, within) = (lane & 4, lane & 3);
        match self {
            Shuffle::Broadcast(from) => (0, from),
            Shuffle::Permute(from) => (0, (from >> (4 * lane)) as u8 & 7),
            Shuffle::Blend(bits) => (usize::from(bits >> lane & 1), lane),
            Shuffle::Halves(bits) => (usize::from(bits >> half >> 1 & 1), (bits >> half & 1) * 4 + within),
            Shuffle::Quads(bits) => (usize::from(within / 2), half + (bits >> (2 * within) & 3)),
            Shuffle::Interleave(first) => (usize::from(within & 1), half + first + within / 2),
        }
    }
}

fn distinct<T: Copy + PartialEq>(items: impl Iterator<Item = T>) -> SmallVec<[T; LANES]> {
    let mut seen = SmallVec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

impl Builder {
    /// Where a lane was computed.
    pub(super) fn trace(&self, (mut value, mut lane): Lane) -> Lane {
        loop {
            let Node { op, args, .. } = self[value];
            (value, lane) = match op {
                Op::Shuffle(shuffle) => (args[shuffle.source(lane).0], shuffle.source(lane).1),
                Op::Splat => (args[0], 0),
                Op::Extract(from) if !self.is_spread(value) => (args[0], from),
                _ => return (value, lane),
            };
        }
    }

    /// A value with these lanes. The others may hold anything that those could.
    pub fn assemble(&mut self, lanes: [Option<Lane>; LANES]) -> Value {
        if let Some(whole) = self.whole(&lanes) {
            return whole;
        }
        let traced = lanes.map(|lane| {
            let (value, lane) = self.trace(lane?);
            Some((self.scalar_if_uniform(value), lane))
        });
        if let Some(simple) = self.whole(&traced).or_else(|| self.assemble_affine(&traced)) {
            return simple;
        }
        let first = traced.iter().flatten().next().copied().unwrap_or((Value::UNDEFINED, 0));
        if traced.iter().flatten().all(|&lane| lane == first) {
            return self.extract(first.0, first.1);
        }
        self.transpose(&traced).unwrap_or_else(|| self.blend(&traced))
    }

    /// The one value that already has all the lanes in place.
    fn whole(&self, lanes: &[Option<Lane>; LANES]) -> Option<Value> {
        let mut whole = Value::UNDEFINED;
        for (to, lane) in lanes.iter().enumerate() {
            let Some((value, from)) = lane.filter(|lane| lane.0 != Value::UNDEFINED) else { continue };
            let fits =
                (whole == Value::UNDEFINED || whole == value) && (usize::from(from) == to || self.is_scalar(value));
            whole = fits.then_some(value)?;
        }
        Some(whole)
    }

    fn assemble_affine(&mut self, lanes: &[Option<Lane>; LANES]) -> Option<Value> {
        let (mut shared, mut offsets) = (None, [None; LANES]);
        for (offset, lane) in offsets.iter_mut().zip(lanes) {
            let Some((value, from)) = *lane else { continue };
            let (base, pattern) = self.affine(value)?;
            (*shared.get_or_insert(base) == base).then_some(())?;
            *offset = Some(pattern[usize::from(from)]);
        }
        let filler = *offsets.iter().flatten().next()?;
        Some(self.ramp(shared?, offsets.map(|offset| offset.unwrap_or(filler))))
    }

    fn shuffle(&mut self, shuffle: Shuffle, args: &[Value]) -> Value {
        let args: SmallVec<[Value; 2]> = args.iter().map(|&arg| self.vector(arg)).collect();
        let facts = self[args[0]].facts.either(self[args[args.len() - 1]].facts);
        self.pure(Op::Shuffle(shuffle), Class::Vector, &args, facts)
    }

    /// Moves each source's lanes into place, and blends the sources in pairs.
    fn blend(&mut self, lanes: &[Option<Lane>; LANES]) -> Value {
        let sources = distinct(lanes.iter().flatten().map(|lane| lane.0));
        let place = |source: Value| {
            let (mut bits, mut from) = (0, 0x7654_3210_u32);
            for (to, lane) in lanes.iter().enumerate() {
                if let Some((_, lane)) = lane.filter(|lane| lane.0 == source) {
                    bits |= 1 << to;
                    from = from & !(15 << (4 * to)) | u32::from(lane) << (4 * to);
                }
            }
            let in_place = from == 0x7654_3210 || self.is_scalar(source);
            (if in_place { source } else { self.shuffle(Shuffle::Permute(from), &[source]) }, bits)
        };
        let mut placed: SmallVec<[(Value, u8); LANES]> = sources.into_iter().map(place).collect();
        while placed.len() > 1 {
            let merge = |pair: &[(Value, u8)]| match *pair {
                [(a, a_bits), (b, b_bits)] => (self.shuffle(Shuffle::Blend(b_bits), &[a, b]), a_bits | b_bits),
                _ => pair[0],
            };
            placed = placed.chunks(2).map(merge).collect();
        }
        placed[0].0
    }

    /// Handles the arrangements that need at most one exchange of halves, before or after shuffles within them.
    fn transpose(&mut self, lanes: &[Option<Lane>; LANES]) -> Option<Value> {
        let in_place = |(to, lane): (usize, &Option<Lane>)| {
            lane.is_none_or(|(value, from)| usize::from(from) == to || self.is_scalar(value))
        };
        if lanes.iter().enumerate().all(in_place) {
            return None;
        }
        // An unspecified half copies the other, and an unspecified lane its neighbour.
        let filled: [Lane; LANES] = std::array::from_fn(|to| {
            [0, 1, 4, 5, 2, 3, 6, 7].into_iter().find_map(|flip| lanes[to ^ flip]).unwrap_or((Value::UNDEFINED, 0))
        });
        let [low, high]: [[Lane; QUAD]; 2] = [0, QUAD].map(|first| std::array::from_fn(|lane| filled[first + lane]));
        if let (Some(from_low), Some(from_high)) = (self.half_of(&low), self.half_of(&high)) {
            let (low, high) = (self.quads(low), self.quads(high));
            return Some(self.halves((low, from_low), (high, from_high)));
        }
        (0..QUAD).all(|lane| low[lane].1 % 4 == high[lane].1 % 4).then_some(())?;
        let paired = std::array::from_fn(|lane| {
            let ((a, a_lane), (b, b_lane)) = (low[lane], high[lane]);
            (self.halves((a, a_lane / 4), (b, b_lane / 4)), a_lane)
        });
        Some(self.quads(paired))
    }

    /// The half of their sources that all these lanes lie in.
    fn half_of(&self, lanes: &[Lane; QUAD]) -> Option<u8> {
        let halves = distinct(lanes.iter().filter(|lane| !self.is_scalar(lane.0)).map(|lane| lane.1 / 4));
        (halves.len() <= 1).then(|| halves.first().copied().unwrap_or(0))
    }

    fn halves(&mut self, (low, from_low): (Value, u8), (high, from_high): (Value, u8)) -> Value {
        match (from_low, from_high) {
            (0, 1) if low == high => low,
            (0, 1) => self.shuffle(Shuffle::Blend(0xf0), &[low, high]),
            _ => self.shuffle(Shuffle::Halves(from_low | (2 + from_high) << 4), &[low, high]),
        }
    }

    /// Makes the same four picks within each half.
    fn quads(&mut self, picks: [Lane; QUAD]) -> Value {
        let picks = picks.map(|(value, lane)| (value, lane % 4));
        let [(left, first), (right, second)] = [0, 2].map(|at| self.pair(picks[at], picks[at + 1]));
        match first | second << 4 {
            0b11_10_01_00 if left == right => left,
            bits => self.shuffle(Shuffle::Quads(bits), &[left, right]),
        }
    }

    /// A vector that holds both lanes, and their places in it, two bits each.
    fn pair(&mut self, (a, a_lane): Lane, (b, b_lane): Lane) -> (Value, u8) {
        if a == b {
            (a, a_lane | b_lane << 2)
        } else if a_lane == b_lane {
            let at = a_lane % 2 * 2;
            (self.shuffle(Shuffle::Interleave(a_lane & 2), &[a, b]), at | (at + 1) << 2)
        } else {
            (self.shuffle(Shuffle::Quads(a_lane | b_lane << 4), &[a, b]), 2 << 2)
        }
    }

    /// Each lane picks the lane of `source` that the low three bits of its index name.
    pub fn permute(&mut self, source: Value, indices: Value) -> Value {
        if self.is_scalar(source) {
            return source;
        }
        let args = [self.vector(source), self.vector(indices)];
        let facts = Facts { uniform: self[args[1]].facts.uniform, ..self[source].facts };
        let picked = self.pure(Op::Permute, Class::Vector, &args, facts);
        self.scalar_if_uniform(picked)
    }
}
