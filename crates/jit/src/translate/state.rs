//! The thread at one point of the program. A branch parks channels at a node, and they wake when the thread gets there.

use super::graph::Node;
use super::parking::{Masks, Parking};
use super::registers::Registers;
use crate::ssa::{Builder, IntOp, Value};

#[derive(Clone)]
pub struct State {
    pub registers: Registers,
    /// The channels that the thread started with. Each is either enabled or parked.
    pub dispatched: Masks,
    pub enabled: Masks,
    pub parked: Parking,
    /// A scalar mask that the last branch found set.
    pub known: Option<Value>,
}

pub fn combine(b: &mut Builder, op: IntOp, left: Masks, right: Masks) -> Masks {
    std::array::from_fn(|slice| b.int(op, left[slice], right[slice]))
}

impl State {
    /// Parks the enabled channels that `which` has set.
    pub fn park(&mut self, b: &mut Builder, which: Masks, node: Node) {
        let leaving = combine(b, IntOp::And, self.enabled, which);
        if leaving.iter().any(|&mask| b.as_constant(mask) != Some(0)) {
            self.enabled = combine(b, IntOp::AndNot, which, self.enabled);
            let all = self.parked.get(node).map_or(leaving, |earlier| combine(b, IntOp::Or, earlier, leaving));
            self.parked.set(node, all);
        }
    }

    pub fn wake(&mut self, b: &mut Builder, node: Node) {
        let Some(woken) = self.parked.remove(node) else { return };
        let known = if self.parked.is_empty() { Some(self.dispatched) } else { self.parked.others() };
        self.enabled = known.unwrap_or_else(|| combine(b, IntOp::Or, self.enabled, woken));
    }

    /// The scalar mask of whether any channel is enabled.
    pub fn has_channels(&self, b: &mut Builder) -> Value {
        let alive = b.any(&self.enabled);
        if self.parked.is_empty() || self.known == Some(alive) { b.boolean(true) } else { alive }
    }
}
