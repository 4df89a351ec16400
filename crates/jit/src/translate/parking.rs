//! The channels that branches have parked, by the node at which they wake.
//!
//! It is a stack whose copies share what lies below their last change, and what was used last is on top. So a branch
//! costs the same however deeply it is nested.

use std::cell::OnceCell;
use std::rc::Rc;

use super::graph::Node;
use super::liveness::{Liveness, Readers};
use crate::layout::CHANNELS;
use crate::ssa::Value;

/// A mask for each vector's worth of the thread's channels. Those that it does not have are clear.
pub type Masks = [Value; CHANNELS / 8];

#[derive(Clone, Default)]
pub struct Parking(Option<Rc<Spot>>);

struct Spot {
    node: Node,
    masks: Masks,
    below: Parking,
    /// The rest describe this spot and those below together.
    depth: usize,
    soonest: Node,
    /// The channels that are in none of them, if that has been noted.
    others: Option<Masks>,
    readers: Rc<OnceCell<Readers>>,
}

impl Drop for Spot {
    /// Without recursion, since the stack can be deep.
    fn drop(&mut self) {
        let mut next = self.below.0.take();
        while let Some(mut spot) = next.and_then(Rc::into_inner) {
            next = spot.below.0.take();
        }
    }
}

impl Parking {
    fn spots(&self) -> impl Iterator<Item = &Spot> {
        std::iter::successors(self.0.as_deref(), |spot| spot.below.0.as_deref())
    }

    pub fn iter(&self) -> impl Iterator<Item = (Node, Masks)> {
        self.spots().map(|spot| (spot.node, spot.masks))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn depth(&self) -> usize {
        self.0.as_ref().map_or(0, |top| top.depth)
    }

    pub fn get(&self, node: Node) -> Option<Masks> {
        self.spots().take_while(|spot| spot.soonest <= node).find(|spot| spot.node == node).map(|spot| spot.masks)
    }

    /// There must be no spot for the node yet.
    pub fn push(&mut self, node: Node, masks: Masks) {
        let (depth, soonest) = (self.depth() + 1, self.0.as_ref().map_or(node, |top| top.soonest.min(node)));
        let below = std::mem::take(self);
        self.0 = Some(Rc::new(Spot { node, masks, below, depth, soonest, others: None, readers: Rc::default() }));
    }

    fn pop(&mut self) -> Option<(Node, Masks)> {
        let top = self.0.take()?;
        *self = top.below.clone();
        Some((top.node, top.masks))
    }

    pub fn remove(&mut self, node: Node) -> Option<Masks> {
        let masks = self.get(node)?;
        let above: Vec<_> = std::iter::from_fn(|| self.pop()).take_while(|&(at, _)| at != node).collect();
        above.into_iter().rev().for_each(|(at, masks)| self.push(at, masks));
        Some(masks)
    }

    pub fn set(&mut self, node: Node, masks: Masks) {
        if self.get(node) != Some(masks) {
            self.remove(node);
            self.push(node, masks);
        }
    }

    /// The channels that are not parked, if they were noted when the stack was last like this.
    pub fn others(&self) -> Option<Masks> {
        self.0.as_ref()?.others
    }

    pub fn note_others(&mut self, enabled: Masks) {
        if let Some(top) = self.0.as_deref().filter(|top| top.others.is_none()) {
            let (below, readers) = (top.below.clone(), top.readers.clone());
            self.0 = Some(Rc::new(Spot { below, readers, others: Some(enabled), ..*top }));
        }
    }

    /// Takes off all that the other stack does not share, and adds the nodes of both to `differing`.
    pub fn keep_shared(&mut self, mut other: Parking, differing: &mut Vec<Node>) {
        while self.0.as_ref().map(Rc::as_ptr) != other.0.as_ref().map(Rc::as_ptr) {
            let deeper = if self.depth() > other.depth() { &mut *self } else { &mut other };
            differing.extend(deeper.pop().map(|(node, _)| node));
        }
    }

    /// What the parked channels will read.
    pub fn readers(&self, liveness: &Liveness) -> Option<&Readers> {
        let unknown: Vec<&Spot> = self.spots().take_while(|spot| spot.readers.get().is_none()).collect();
        for spot in unknown.into_iter().rev() {
            let mut readers = liveness.at(spot.node).clone();
            spot.below.0.iter().filter_map(|below| below.readers.get()).for_each(|below| readers.add(below));
            _ = spot.readers.set(readers);
        }
        self.0.as_ref()?.readers.get()
    }
}
