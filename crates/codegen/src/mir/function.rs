//! A function: its instructions, its variables, and the graph that a lane follows.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use super::ids::{Node, Var};
use super::inst::Inst;
use super::operand::{Base, Operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VarKind {
    /// An element for each lane, which only that lane reads and writes.
    Lanes,
    /// One element for the thread.
    Scalar,
    /// What a message sends. Each part is written once, just before.
    Payload,
    /// A private array. Its elements outlast the iterations of every loop that it is used in.
    Array,
    /// Anything else. It is never merged with another variable.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VarData {
    /// A power of two below the size of a register, or a multiple of it. Either way it is aligned to that.
    pub bytes: u32,
    pub kind: VarKind,
}

#[derive(Default)]
pub struct Function {
    pub code: Vec<Inst>,
    pub vars: PrimaryMap<Var, VarData>,
    /// For each node, the nodes that a lane can come from.
    pub predecessors: PrimaryMap<Node, SmallVec<[Node; 2]>>,
    pub labels: u32,
}

impl Function {
    /// Puts each variable at the offset in another that `home` gives, and drops the copies that then do nothing.
    pub fn rename(&mut self, mut home: impl FnMut(Var) -> (Var, u32)) {
        self.code.retain_mut(|inst| {
            for operand in inst.operands_mut() {
                if let Some((var, offset)) = operand.var().map(&mut home) {
                    *operand = Operand { base: Base::Var(var), ..operand.plus(offset) };
                }
            }
            !inst.is_idle_copy()
        });
    }
}
