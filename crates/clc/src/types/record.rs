//! Structs and unions.

use rustc_hash::FxHashMap;

use super::ty::Qualified;
use crate::source::Loc;
use crate::symbol::Symbol;

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) size: u32,
    pub(crate) align: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RecordKind {
    Struct,
    Union,
}

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) name: Option<Symbol>,
    pub(crate) ty: Qualified,
    pub(crate) offset: u32,
}

/// Only [`Types`](super::Types) can change one.
pub(crate) struct Record {
    pub(crate) kind: RecordKind,
    pub(crate) tag: Option<Symbol>,
    /// The first typedef of it, which messages use if it has no tag.
    pub(super) typedef_name: Option<Symbol>,
    pub(crate) loc: Loc,
    pub(crate) fields: Vec<Field>,
    /// Each member's name, to the field that is it or, being anonymous, holds it.
    pub(super) members: FxHashMap<Symbol, usize>,
    /// `None` until the closing brace.
    pub(crate) layout: Option<Layout>,
    pub(super) depth: u32,
}

impl Record {
    /// The field that is the member `name` or, being anonymous, holds it; and that field's index.
    pub(crate) fn field_holding(&self, name: Symbol) -> Option<(usize, Field)> {
        self.members.get(&name).map(|&index| (index, self.fields[index]))
    }
}
