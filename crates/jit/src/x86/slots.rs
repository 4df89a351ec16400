//! The spill slots of a frame.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::lifetimes::Position;

#[derive(Default)]
pub struct Slots {
    /// For scalars and for vectors: slots by when they were last known to fall free.
    queues: [BinaryHeap<Reverse<(Position, u32)>>; 2],
    busy_until: FxHashMap<u32, Position>,
    vector_bytes: u32,
    /// Where the next new scalar slot goes, unless that starts a vector.
    next_scalar: u32,
    pub frame_bytes: u32,
}

impl Slots {
    pub fn after(frame_bytes: usize, lanes: usize) -> Slots {
        let vector_bytes = 4 * lanes as u32;
        Slots { frame_bytes: (frame_bytes as u32).next_multiple_of(vector_bytes), vector_bytes, ..Slots::default() }
    }

    /// The offset of a slot that is free from `now` on.
    pub fn take(&mut self, vector: bool, now: Position, until: Position) -> u32 {
        let queue = &mut self.queues[usize::from(vector)];
        let mut free = None;
        while let Some(&Reverse((_, offset))) = queue.peek().filter(|entry| free.is_none() && entry.0.0 < now) {
            queue.pop();
            match self.busy_until[&offset] {
                busy if busy >= now => queue.push(Reverse((busy, offset))),
                _ => free = Some(offset),
            }
        }
        let offset = free.unwrap_or_else(|| self.grow(vector));
        self.queues[usize::from(vector)].push(Reverse((until, offset)));
        self.busy_until.insert(offset, until);
        offset
    }

    fn grow(&mut self, vector: bool) -> u32 {
        let mut offset = self.next_scalar;
        if vector || offset.is_multiple_of(self.vector_bytes) {
            offset = self.frame_bytes;
            self.frame_bytes += self.vector_bytes;
        }
        if !vector {
            self.next_scalar = offset + size_of::<u64>() as u32;
        }
        offset
    }

    pub fn keep(&mut self, offset: u32, until: Position) {
        self.busy_until.entry(offset).and_modify(|busy| *busy = until.max(*busy));
    }
}
