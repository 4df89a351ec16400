//! What each name means at the current point.

use cranelift_entity::PrimaryMap;
use cruller_ir::Scalar;
use rustc_hash::FxHashMap;

use super::declarator::Parameter;
use super::specifier::{PrototypeId, Storage};
use crate::ast::{FunctionId, VarId};
use crate::diagnostic::{Reported, Result};
use crate::intrinsic::Intrinsic;
use crate::lexer::Token;
use crate::session::Session;
use crate::source::Loc;
use crate::symbol::{Names, Symbol};
use crate::types::{Qualified, RecordId};

/// What an ordinary name stands for.
#[derive(Clone, Copy)]
pub(crate) enum Entity {
    Var(VarId),
    /// The last overload declared.
    Function(FunctionId),
    Typedef(Qualified),
    /// A typedef of a function's type: its result, and its parameters.
    FunctionTypedef(Qualified, PrototypeId),
    Enumerator(Scalar, u64),
    /// A function of the library.
    Builtin,
    Intrinsic(Intrinsic),
    /// A name whose declaration had an error, so that its uses add none.
    Broken(NameKind, Reported),
}

/// What the grammar must know of a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NameKind {
    Type,
    Value,
}

impl NameKind {
    pub(crate) fn declared_with(storage: Storage) -> NameKind {
        if storage == Storage::Typedef { NameKind::Type } else { NameKind::Value }
    }
}

/// What the name after `struct`, `union` or `enum` stands for.
#[derive(Clone, Copy)]
pub(crate) enum Tag {
    Record(RecordId),
    Enum(Scalar),
}

#[derive(Clone, Copy)]
struct Binding<T> {
    meaning: T,
    loc: Loc,
    level: u32,
}

/// One of C's name spaces: the innermost binding of each name, and a log of what those hide.
struct NameSpace<T> {
    bindings: FxHashMap<Symbol, Binding<T>>,
    hidden: Vec<(Symbol, Option<Binding<T>>)>,
    level: u32,
}

impl<T> Default for NameSpace<T> {
    fn default() -> Self {
        NameSpace { bindings: FxHashMap::default(), hidden: Vec::new(), level: 0 }
    }
}

impl<T: Copy> NameSpace<T> {
    fn get(&self, name: Symbol) -> Option<T> {
        self.bindings.get(&name).map(|binding| binding.meaning)
    }

    fn in_this_scope(&self, name: Symbol) -> Option<Binding<T>> {
        self.bindings.get(&name).filter(|binding| binding.level == self.level).copied()
    }

    fn bind(&mut self, name: Token, meaning: T) {
        let old = self.bindings.insert(name.symbol, Binding { meaning, loc: name.loc, level: self.level });
        if self.level > 0 {
            self.hidden.push((name.symbol, old));
        }
    }

    fn enter(&mut self) -> usize {
        self.level += 1;
        self.hidden.len()
    }

    fn leave(&mut self, mark: usize) {
        self.level -= 1;
        for (name, old) in self.hidden.drain(mark..).rev() {
            match old {
                Some(binding) => self.bindings.insert(name, binding),
                None => self.bindings.remove(&name),
            };
        }
    }
}

#[derive(Default)]
pub(crate) struct Scopes {
    names: NameSpace<Entity>,
    tags: NameSpace<Tag>,
    /// Functions and program-scope variables, which a declaration in any scope refers back to.
    linked: FxHashMap<Symbol, Entity>,
    prototypes: PrimaryMap<PrototypeId, Vec<Parameter>>,
}

/// A scope that has been entered: where its part of each name space's log starts.
pub(crate) struct OpenScope {
    names: usize,
    tags: usize,
}

impl Scopes {
    pub(crate) fn enter(&mut self) -> OpenScope {
        OpenScope { names: self.names.enter(), tags: self.tags.enter() }
    }

    pub(crate) fn leave(&mut self, scope: OpenScope) {
        self.names.leave(scope.names);
        self.tags.leave(scope.tags);
    }

    pub(super) fn is_program_scope(&self) -> bool {
        self.names.level == 0
    }

    pub(super) fn is_outermost_block(&self) -> bool {
        self.names.level == 1
    }

    #[inline]
    pub(crate) fn get(&self, name: Symbol) -> Option<Entity> {
        self.names.get(name)
    }

    /// What a name means, if this very scope declares it.
    pub(super) fn get_here(&self, name: Symbol) -> Option<Entity> {
        self.names.in_this_scope(name).map(|binding| binding.meaning)
    }

    /// Binds a name that this scope must not have yet.
    pub(crate) fn declare(&mut self, session: &mut Session, name: Token, entity: Entity) -> Result<()> {
        match self.names.in_this_scope(name.symbol) {
            Some(Binding { meaning: Entity::Broken(..), .. }) | None => {
                self.names.bind(name, entity);
                Ok(())
            }
            Some(earlier) => Err(session.conflict(name, "is already declared in this scope", earlier.loc)),
        }
    }

    /// Binds a name, whatever it meant.
    pub(super) fn redeclare(&mut self, name: Token, entity: Entity) {
        self.names.bind(name, entity);
    }

    /// After a failed declaration, keeps later uses of its name from being reported too.
    pub(crate) fn mark_broken(&mut self, name: Token, kind: NameKind, reported: Reported) {
        if self.get_here(name.symbol).is_none() {
            self.names.bind(name, Entity::Broken(kind, reported));
        }
    }

    /// A typedef may be repeated.
    pub(crate) fn declare_typedef(&mut self, session: &mut Session, name: Token, ty: Qualified) -> Result<()> {
        match self.get_here(name.symbol) {
            Some(Entity::Typedef(earlier)) if earlier == ty => Ok(()),
            _ => self.declare(session, name, Entity::Typedef(ty)),
        }
    }

    pub(crate) fn declare_function_typedef(
        &mut self,
        session: &mut Session,
        name: Token,
        result: Qualified,
        parameters: Vec<Parameter>,
    ) -> Result<()> {
        let ty = |parameter: &Parameter| parameter.ty.ty;
        if let Some(Entity::FunctionTypedef(earlier, prototype)) = self.get_here(name.symbol)
            && earlier == result
            && self.prototypes[prototype].iter().map(ty).eq(parameters.iter().map(ty))
        {
            return Ok(());
        }
        let prototype = self.prototypes.push(parameters);
        self.declare(session, name, Entity::FunctionTypedef(result, prototype))
    }

    pub(crate) fn prototype(&self, id: PrototypeId) -> &[Parameter] {
        &self.prototypes[id]
    }

    /// The function or variable with linkage that has this name, whether it is in sight or not.
    pub(super) fn linked(&self, name: Symbol) -> Option<Entity> {
        self.linked.get(&name).copied()
    }

    pub(super) fn link(&mut self, name: Symbol, entity: Entity) {
        self.linked.insert(name, entity);
    }

    pub(crate) fn tag(&self, name: Symbol) -> Option<Tag> {
        self.tags.get(name)
    }

    /// What a tag means and where it was declared, if this very scope declares it.
    pub(crate) fn tag_here(&self, name: Symbol) -> Option<(Tag, Loc)> {
        self.tags.in_this_scope(name).map(|binding| (binding.meaning, binding.loc))
    }

    pub(super) fn declare_tag(&mut self, name: Token, tag: Tag) {
        self.tags.bind(name, tag);
    }

    /// The visible name that is nearest in spelling, if one is near.
    pub(super) fn similar_name(&self, names: &Names, text: &str) -> Option<Symbol> {
        const LENGTHS: std::ops::RangeInclusive<usize> = 4..=64;
        if !LENGTHS.contains(&text.len()) {
            return None;
        }
        let most_edits = (text.len() + 1) / 3;
        let visible = self.names.bindings.iter().filter(|(_, known)| !matches!(known.meaning, Entity::Broken(..)));
        let near =
            visible.map(|(&known, _)| known).filter(|&known| names.len_of(known).abs_diff(text.len()) <= most_edits);
        let scored = near.map(|known| (strsim::levenshtein(text, names.get(known)), known));
        scored.filter(|&(edits, _)| edits <= most_edits).min().map(|(_, known)| known)
    }
}
