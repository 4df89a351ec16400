//! Stores. Those with affine addresses are held back until together they fill whole vectors.

use super::Translator;
use super::access::{Affine, Target};
use crate::ssa::{Class, Facts, LANES, Lane, Op, Value};

/// So many parts are held back at most.
const MOST_HELD: usize = 16;

/// One part of a store.
pub(super) struct Held {
    target: Target,
    affine: Affine,
    part: i32,
    mask: Value,
    data: Value,
}

impl Translator<'_> {
    /// The counterpart of [`Translator::load`].
    pub(super) fn store(&mut self, target: Target, parts: &[i32], data: &[Value]) {
        let (lanes, mask) = self.active(target);
        for (&part, &data) in parts.iter().zip(data).filter(|_| lanes != 0) {
            match self.affine(target, lanes, &[part]) {
                Some(affine) if lanes == u8::MAX && (mask == Value::NONE || target.element == 4) => {
                    self.hold(Held { target, affine, part, mask, data });
                }
                Some(affine) if lanes == 1 => {
                    self.flush_stores();
                    let data = self.b.extract(data, 0);
                    self.store_at(target, affine.base, affine.start, lanes, [mask, data]);
                }
                _ => {
                    let (access, args) = self.by_lanes(target, part, data, (lanes, mask));
                    self.effect(Op::Scatter(access), &args);
                }
            }
        }
    }

    fn hold(&mut self, store: Held) {
        let kind = |held: &Held| (held.target.memory, held.target.element, held.affine.base, held.mask == Value::NONE);
        if self.stores.len() == MOST_HELD || self.stores.first().is_some_and(|first| kind(first) != kind(&store)) {
            self.flush_stores();
        }
        self.stores.push(store);
        self.store_vectors();
    }

    /// Gives up on the stores that are held back, and scatters them.
    pub(super) fn flush_stores(&mut self) {
        for Held { target, part, mask, data, .. } in std::mem::take(&mut self.stores) {
            let (access, args) = self.by_lanes(target, part, data, (u8::MAX, mask));
            self.effect(Op::Scatter(access), &args);
        }
    }

    /// Stores what is held back as vectors, if it fills them exactly.
    fn store_vectors(&mut self) -> Option<()> {
        let Held { target, affine: Affine { base, .. }, mask, .. } = self.stores[0];
        let step = i32::from(target.element);
        let mut elements: Vec<(i32, Lane, Value)> = Vec::new();
        for held in &self.stores {
            let lanes = held.affine.distances.iter().flatten().zip(0..);
            elements.extend(lanes.map(|(distance, lane)| (distance + held.part, (held.data, lane), held.mask)));
        }
        elements.sort_by_key(|element| element.0);
        let vectors = elements.as_chunks::<LANES>().0;
        let follows = |(index, pair): (usize, &[(i32, Lane, Value)])| match (index + 1) % LANES {
            0 => pair[1].0 >= pair[0].0 + step,
            _ => pair[1].0 == pair[0].0 + step,
        };
        elements.windows(2).enumerate().all(follows).then_some(())?;
        self.stores.clear();
        for elements in vectors {
            let mut vector = |lanes: [Lane; LANES]| {
                let value = self.b.assemble(lanes.map(Some));
                self.b.vector(value)
            };
            let mask =
                if mask == Value::NONE { mask } else { vector(elements.map(|(_, (_, lane), mask)| (mask, lane))) };
            let data = vector(elements.map(|element| element.1));
            self.store_at(target, base, elements[0].0, u8::MAX, [mask, data]);
        }
        Some(())
    }

    fn store_at(&mut self, target: Target, base: Value, at: i32, lanes: u8, [mask, data]: [Value; 2]) {
        let end = at + i32::from(target.element) * lanes.count_ones() as i32;
        let (surface, checked) =
            (self.layout.surface(target.memory), at < 0 || !self.is_inside(target.memory, base, end));
        let access = self.access(target, surface, lanes, checked);
        let base =
            if checked { base } else { self.b.pure(Op::Pointer(surface), Class::Pointer, &[base], Facts::UNKNOWN) };
        self.effect(Op::Store(access, at), &[base, mask, data]);
    }
}
