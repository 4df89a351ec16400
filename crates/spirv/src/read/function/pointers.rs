//! What a pointer inherits from the one that it was derived from.

use rustc_hash::FxHashSet;
use spirv::{Decoration, Op};

use super::operand::Computation;
use crate::binary::Id;
use crate::error::Result;
use crate::read::annotations::Annotations;
use crate::read::constants::{Constant, Constants};
use crate::read::ty::{Kind, Ty};

#[derive(Default)]
pub struct Pointers {
    /// Those that were derived from a `Volatile` one.
    volatile: FxHashSet<Id>,
    /// Those that were derived from a built-in variable's.
    into_builtins: FxHashSet<Id>,
}

/// Whether an instruction's result points into what its first operand does, in the same address space.
fn keeps_space(op: Op) -> bool {
    use Op::*;
    matches!(op, AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain | Bitcast | CopyObject)
}

/// The operands that an instruction's result may point into.
pub fn sources(Computation { op, words, .. }: Computation<'_>) -> &[Id] {
    let count = match op {
        Op::PtrCastToGeneric | Op::GenericCastToPtr | Op::GenericCastToPtrExplicit => 1,
        Op::Select => 3,
        _ => keeps_space(op).into(),
    };
    &words.0[..count.min(words.0.len())]
}

impl Pointers {
    /// Whether a decoration makes every access through a pointer of this type volatile.
    pub fn is_volatile(&self, annotations: &Annotations, pointer: Id, ty: Option<&Ty>) -> bool {
        let is_marked = |id| annotations.has(id, Decoration::Volatile);
        let holds_marked = ty.is_some_and(|ty| matches!(ty.kind, Kind::Pointer(_, pointee) if is_marked(pointee)));
        holds_marked || is_marked(pointer) || self.volatile.contains(&pointer)
    }

    pub fn mark_volatile(&mut self, pointer: Id) {
        self.volatile.insert(pointer);
    }

    /// The type that a result really has: a pointer into a built-in variable points into the private copy.
    pub fn result_type(&mut self, constants: &Constants, Computation { op, ty, id, words }: Computation) -> Result<Ty> {
        let is_builtin = |&base: &Id| {
            self.into_builtins.contains(&base) || matches!(constants.find(base), Some((_, Constant::BuiltIn(_))))
        };
        if !keeps_space(op) || !words.0.first().is_some_and(is_builtin) {
            return Ok(ty.clone());
        }
        self.into_builtins.insert(id);
        ty.to_private()
    }
}
