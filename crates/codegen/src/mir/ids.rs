//! The numbers by which a function's variables, labels and nodes are known.

use cranelift_entity::entity_impl;

/// A run of bytes in the register file, yet to be placed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(u32);
entity_impl!(Var, "x");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(u32);
entity_impl!(Label, "L");

/// A block or an edge of the graph that a single lane follows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node(u32);
entity_impl!(Node, "n");
