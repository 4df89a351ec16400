//! The part of an instruction that one vector holds.

use cruller_hw::isa::Inst;

use crate::ssa::{Builder, LaneSet, MOST_LANES, Value};

/// Lanes of an instruction. Each lies in the vector's lane for its channel, so the halves of a split instruction work
/// on the same vectors, and come out as one value.
#[derive(Clone, Copy)]
pub struct Chunk {
    pub first: usize,
    pub count: usize,
    /// The vector's lane for the first.
    pub lane: usize,
}

impl Chunk {
    pub const ONE: Chunk = Chunk { first: 0, count: 1, lane: 0 };

    /// The first `lanes` of an instruction, for vectors of `width`.
    pub fn all(inst: &Inst, lanes: u32, width: usize) -> impl Iterator<Item = Chunk> + use<> {
        let count = width.min(lanes as usize);
        let lane = usize::from(inst.channel_offset) % width / count * count;
        (0..lanes as usize).step_by(width).map(move |first| Chunk { first, count, lane })
    }

    pub fn lanes(self) -> LaneSet {
        LaneSet::run(self.lane, self.count)
    }

    /// For each of the vector's lanes, something made from the instruction's.
    pub fn each<T>(self, mut of_lane: impl FnMut(usize) -> T) -> [Option<T>; MOST_LANES] {
        self.lanes().map(|lane| of_lane(self.first + lane - self.lane))
    }

    /// A constant made from each lane of the instruction.
    pub fn constant(self, b: &mut Builder, of_lane: impl Fn(usize) -> u32) -> Value {
        b.lanes(|lane| of_lane(self.first + (lane & (self.count - 1))))
    }
}

/// A chunk's elements. 64-bit integers are their low and high dwords. Doubles are the lower and the upper half of the
/// lanes. The other types use only the first.
pub type Pair = [Value; 2];

pub fn single(value: Value) -> Pair {
    [value, Value::UNDEFINED]
}

/// From low and high dwords to qwords.
pub fn zip(b: &mut Builder, dwords: Pair, lanes: LaneSet) -> Pair {
    let half = b.target.lanes / 2;
    [0, half].map(|first| {
        let wanted = LaneSet::of(|lane| lane < 2 * half && lanes.has(first + lane / 2));
        b.assemble(wanted.map(|lane| (dwords[lane % 2], first + lane / 2)))
    })
}

pub fn unzip(b: &mut Builder, qwords: Pair, lanes: LaneSet) -> Pair {
    [0, 1].map(|dword| dword_of(b, qwords, dword, lanes))
}

/// The low or the high dwords of qwords.
pub fn dword_of(b: &mut Builder, qwords: Pair, dword: usize, lanes: LaneSet) -> Value {
    let half = b.target.lanes / 2;
    b.assemble(lanes.map(|lane| (qwords[lane / half], lane % half * 2 + dword)))
}

/// Makes each vector of qwords that holds any of the lanes.
pub fn each_half(b: &mut Builder, lanes: LaneSet, mut make: impl FnMut(&mut Builder, usize) -> Value) -> Pair {
    let half = b.target.lanes / 2;
    [0, 1].map(
        |part| if lanes.and(LaneSet::run(part * half, half)).is_empty() { Value::UNDEFINED } else { make(b, part) },
    )
}
