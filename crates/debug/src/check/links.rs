//! Which work-items could have heard from each other: those joined by a chain of shared atomics and barriers.
//!
//! A link has no direction and no time, which can hide a race but cannot invent one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::objects::{Domain, History};
use super::order::Stamp;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Item {
        group: u32,
        item: u16,
    },
    /// All its work-items, once it has passed a barrier.
    Group(u32),
    Local {
        group: u32,
        offset: u64,
    },
    Global {
        shadow: u32,
        offset: u64,
    },
}

/// Disjoint sets of nodes.
#[derive(Default)]
pub(super) struct Links {
    /// The root of a set has no entry.
    parents: FxHashMap<Node, Node>,
    united_groups: FxHashSet<u32>,
}

impl Links {
    pub fn add_atomic(&mut self, by: Stamp, History { domain, shadow, offset }: History) {
        let atomic = match domain {
            Domain::Local => Node::Local { group: by.group, offset },
            Domain::Global | Domain::Image => Node::Global { shadow: shadow as u32, offset },
        };
        self.join(self.node(by), atomic);
    }

    /// `users` are the work-items that have used an atomic.
    pub fn unite_group(&mut self, group: u32, users: impl Iterator<Item = u16>) {
        self.united_groups.insert(group);
        users.for_each(|item| self.join(Node::Group(group), Node::Item { group, item }));
    }

    pub fn are_joined(&mut self, a: Stamp, b: Stamp) -> bool {
        self.root(self.node(a)) == self.root(self.node(b))
    }

    fn node(&self, Stamp { group, item, .. }: Stamp) -> Node {
        if self.united_groups.contains(&group) { Node::Group(group) } else { Node::Item { group, item } }
    }

    fn join(&mut self, a: Node, b: Node) {
        let (a, b) = (self.root(a), self.root(b));
        if a != b {
            self.parents.insert(a, b);
        }
    }

    /// Shortens the path as it goes.
    fn root(&mut self, mut node: Node) -> Node {
        while let Some(&parent) = self.parents.get(&node) {
            if let Some(&above) = self.parents.get(&parent) {
                self.parents.insert(node, above);
            }
            node = parent;
        }
        node
    }
}
