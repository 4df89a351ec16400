//! What the words at the start of a declaration mean together.

use cranelift_entity::entity_impl;
use cruller_ir::{ImageAccess, Space};

use super::attributes::Attributes;
use super::checker::Checker;
use super::types::{require_available, require_complete};
use crate::diagnostic::Result;
use crate::session::Session;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{Qualified, Qualifiers, Sign, Type, integer};

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Storage {
    #[default]
    Default,
    Typedef,
    Extern,
    Static,
}

/// The name by which the source gave a type, where that says more than the type does.
#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    Typedef(Symbol),
    Enum(Symbol),
}

/// The parameters of a typedef of a function's type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PrototypeId(u32);
entity_impl!(PrototypeId);

pub(crate) struct Specifiers {
    pub(crate) base: Qualified,
    /// Set by a typedef of a function's type, whose result `base` then is.
    pub(crate) prototype: Option<PrototypeId>,
    pub(crate) spelling: Option<Spelling>,
    pub(crate) storage: Storage,
    pub(crate) is_inline: bool,
    pub(crate) is_kernel: bool,
    /// `__auto_type`: the initialiser gives the type.
    pub(crate) is_inferred: bool,
    pub(crate) attributes: Attributes,
}

impl Default for Specifiers {
    fn default() -> Specifiers {
        Specifiers {
            base: Type::INT.into(),
            prototype: None,
            spelling: None,
            storage: Storage::Default,
            is_inline: false,
            is_kernel: false,
            is_inferred: false,
            attributes: Attributes::default(),
        }
    }
}

impl Specifiers {
    pub(crate) fn set_storage(&mut self, session: &mut Session, storage: Storage, loc: Loc) -> Result<()> {
        if self.storage != Storage::Default && self.storage != storage {
            return Err(session.error(loc, "a declaration has only one storage class"));
        }
        self.storage = storage;
        Ok(())
    }
}

pub(crate) fn set_space(session: &mut Session, qualifiers: &mut Qualifiers, space: Space, loc: Loc) -> Result<()> {
    match qualifiers.space.replace(space) {
        Some(other) if other != space => {
            Err(session.error(loc, format!("a type cannot be both `{other}` and `{space}`")))
        }
        _ => Ok(()),
    }
}

/// The specifiers seen so far that make up the type. C lets them come in any order.
#[derive(Default)]
pub(crate) struct TypeWords {
    pub(crate) base: Option<Qualified>,
    pub(crate) sign: Option<Sign>,
    pub(crate) short: bool,
    pub(crate) longs: u8,
    pub(crate) qualifiers: Qualifiers,
    pub(crate) access: Option<(ImageAccess, Loc)>,
    pub(crate) is_pipe: bool,
}

impl TypeWords {
    pub(crate) fn name_a_type(&self) -> bool {
        self.base.is_some() || self.modify_an_integer()
    }

    fn modify_an_integer(&self) -> bool {
        self.sign.is_some() || self.short || self.longs > 0
    }

    /// `base`, as `signed`, `unsigned`, `short` and `long` modify it.
    fn modified(&self, base: Type) -> Option<Type> {
        let sign = self.sign.unwrap_or(Sign::Signed);
        let bytes = match (base, self.longs) {
            _ if !self.modify_an_integer() => return Some(base),
            (Type::CHAR, 0) if !self.short => 1,
            (Type::INT, 0) if self.short => 2,
            (Type::INT, 0) => 4,
            (Type::INT, 1) => 8,
            (Type::INT, _) => return Some(Type::Wide(sign)),
            _ => return None,
        };
        Some(Type::Number(integer(bytes, sign), 1))
    }

    pub(crate) fn combine(&self, checker: &mut Checker, loc: Loc) -> Result<Qualified> {
        let Qualified { ty: base, mut qualifiers } = self.base.unwrap_or(Type::INT.into());
        let Some(mut ty) = self.modified(base) else {
            let message = format!("`{}` cannot be signed, unsigned, short or long", checker.show(base));
            return Err(checker.error(loc, message));
        };
        if self.is_pipe {
            require_available(checker, ty, loc)?;
            require_complete(checker, ty, loc)?;
            ty = checker.unit.types.pipe_of(ty, ImageAccess::Read);
        }
        match (&mut ty, self.access) {
            (Type::Pipe { .. }, Some((ImageAccess::ReadWrite, loc))) => {
                return Err(checker.error(loc, "a pipe cannot be `read_write`"));
            }
            (Type::Image { access, .. } | Type::Pipe { access, .. }, Some((given, _))) => *access = given,
            (_, Some((_, loc))) => return Err(checker.error(loc, "only an image or a pipe takes an access qualifier")),
            _ => {}
        }
        require_available(checker, ty, loc)?;
        qualifiers.is_const |= self.qualifiers.is_const;
        qualifiers.is_volatile |= self.qualifiers.is_volatile;
        qualifiers.is_restrict |= self.qualifiers.is_restrict;
        if let Some(space) = self.qualifiers.space {
            set_space(checker.session, &mut qualifiers, space, loc)?;
        }
        Ok(ty.with(qualifiers))
    }
}
