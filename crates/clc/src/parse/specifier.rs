//! The words at the start of a declaration.

use cruller_ir::{ImageAccess, Scalar, Space};

use super::attribute::Attributes;
use super::scope::Entity;
use super::{Parser, is_identifier};
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::lint::Lint;
use crate::options::Version;
use crate::source::Loc;
use crate::symbol::{Symbol, sym};
use crate::types::{Qualified, Qualifiers, Type, integer};

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Storage {
    #[default]
    Default,
    Typedef,
    Extern,
    Static,
}

/// The name by which the source gave a type, where that says more than the type does.
#[derive(Clone, Copy)]
pub(super) enum Spelling {
    Typedef(Symbol),
    Enum(Symbol),
}

pub(super) struct Specifiers {
    pub(super) base: Qualified,
    /// Set by a typedef of a function's type, whose result `base` then is.
    pub(super) signature: Option<usize>,
    pub(super) spelling: Option<Spelling>,
    pub(super) storage: Storage,
    pub(super) is_inline: bool,
    pub(super) is_kernel: bool,
    /// `__auto_type`: the initialiser gives the type.
    pub(super) is_inferred: bool,
    pub(super) attributes: Attributes,
}

/// The type specifiers seen so far.
#[derive(Default)]
struct Words {
    base: Option<Qualified>,
    signed: Option<bool>,
    short: bool,
    longs: u8,
    qualifiers: Qualifiers,
    access: Option<(ImageAccess, Loc)>,
    is_pipe: bool,
}

impl Words {
    fn name_a_type(&self) -> bool {
        self.base.is_some() || self.signed.is_some() || self.short || self.longs > 0
    }
}

fn keyword_type(keyword: Symbol) -> Option<Type> {
    let scalar = match keyword {
        sym::VOID => return Some(Type::Void),
        sym::BOOL | sym::C_BOOL => Scalar::Bool,
        sym::CHAR => Scalar::Char,
        sym::INT => Scalar::Int,
        sym::HALF => Scalar::Half,
        sym::FLOAT => Scalar::Float,
        sym::DOUBLE => Scalar::Double,
        _ => return None,
    };
    Some(Type::Number(scalar, 1))
}

impl Parser<'_, '_> {
    pub(super) fn at_type(&mut self) -> bool {
        self.starts_type(0)
    }

    /// Whether a type, or the specifiers of a declaration, start this many tokens ahead.
    #[inline]
    pub(super) fn starts_type(&mut self, distance: usize) -> bool {
        let token = self.peek_ahead(distance);
        if !is_identifier(token) {
            return token.symbol.is_specifier_keyword();
        }
        match self.lookup(token.symbol) {
            Some(Entity::Typedef(_) | Entity::FunctionTypedef(..) | Entity::Broken { is_type: true, .. }) => true,
            None => token.symbol == sym::TYPEOF || (token.symbol == sym::PIPE && self.dialect.pipes),
            _ => false,
        }
    }

    /// specifiers: (storage class | qualifier | type specifier | `inline` | `kernel` | attributes)+
    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        let start = self.peek().loc;
        let mut words = Words::default();
        let mut specifiers = Specifiers {
            base: Type::INT.into(),
            signature: None,
            spelling: None,
            storage: Storage::Default,
            is_inline: false,
            is_kernel: false,
            is_inferred: false,
            attributes: Attributes::default(),
        };
        let first = self.at;
        while self.specifier(&mut specifiers, &mut words)? {}
        if !words.name_a_type() {
            if self.at == first {
                return Err(self.expected("a declaration"));
            }
            self.warning(Lint::ImplicitInt, start, "no type is given, so it is `int`");
        }
        let base = self.combine(&words, start)?;
        specifiers.base = self.apply_vector_attribute(base, &mut specifiers.attributes)?;
        Ok(specifiers)
    }

    /// Takes one specifier, if there is one.
    fn specifier(&mut self, specifiers: &mut Specifiers, words: &mut Words) -> Result<bool> {
        let token = self.peek();
        if is_identifier(token) {
            return self.typedef_name(specifiers, words);
        }
        if self.qualifier(&mut words.qualifiers)? {
            return Ok(true);
        }
        if self.at_attribute() {
            return self.attributes(&mut specifiers.attributes).map(|()| true);
        }
        if !(token.symbol.is_specifier_keyword() || token.symbol == sym::EXTENSION) {
            return Ok(false);
        }
        self.take();
        match token.symbol {
            sym::TYPEDEF => self.set_storage(specifiers, Storage::Typedef, token)?,
            sym::EXTERN => self.set_storage(specifiers, Storage::Extern, token)?,
            sym::STATIC => self.set_storage(specifiers, Storage::Static, token)?,
            sym::AUTO | sym::REGISTER | sym::EXTENSION => {}
            sym::NORETURN => specifiers.attributes.never_returns = true,
            sym::INLINE | sym::INLINE_ | sym::INLINE__ => specifiers.is_inline = true,
            sym::KERNEL | sym::KERNEL_ => specifiers.is_kernel = true,
            sym::READ_ONLY | sym::READ_ONLY_ => words.access = Some((ImageAccess::Read, token.loc)),
            sym::WRITE_ONLY | sym::WRITE_ONLY_ => words.access = Some((ImageAccess::Write, token.loc)),
            sym::READ_WRITE | sym::READ_WRITE_ => words.access = Some((ImageAccess::ReadWrite, token.loc)),
            sym::SIGNED | sym::SIGNED_ | sym::SIGNED__ if words.signed != Some(false) => words.signed = Some(true),
            sym::UNSIGNED if words.signed != Some(true) => words.signed = Some(false),
            sym::SHORT if words.longs == 0 => words.short = true,
            sym::LONG if !words.short && words.longs < 2 => words.longs += 1,
            sym::ALIGNAS => {
                specifiers.attributes.align =
                    specifiers.attributes.align.max(Some(self.parenthesized(Self::alignment)?));
            }
            sym::COMPLEX => return Err(self.error(token.loc, "OpenCL C has no complex types")),
            _ => match self.type_specifier(token, specifiers)?.filter(|_| words.base.is_none()) {
                Some(base) => words.base = Some(base),
                None => {
                    let message = format!("`{}` cannot be combined with the type before it", self.text(token.symbol));
                    return Err(self.error(token.loc, message));
                }
            },
        }
        Ok(true)
    }

    fn set_storage(&mut self, specifiers: &mut Specifiers, storage: Storage, token: Token) -> Result<()> {
        if specifiers.storage != Storage::Default && specifiers.storage != storage {
            return Err(self.error(token.loc, "a declaration has only one storage class"));
        }
        specifiers.storage = storage;
        Ok(())
    }

    fn type_specifier(&mut self, keyword: Token, specifiers: &mut Specifiers) -> Result<Option<Qualified>> {
        Ok(Some(match keyword.symbol {
            sym::STRUCT | sym::UNION => self.record(keyword)?.into(),
            sym::ENUM => {
                specifiers.spelling = is_identifier(self.peek()).then(|| Spelling::Enum(self.peek().symbol));
                Type::Number(self.enumeration()?, 1).into()
            }
            sym::TYPEOF_ | sym::TYPEOF__ => self.type_of()?,
            sym::AUTO_TYPE => {
                specifiers.is_inferred = true;
                Type::INT.into()
            }
            sym::ATOMIC => match self.parenthesized(Self::type_name)?.ty.scalar() {
                Some(scalar) => Type::Atomic(scalar).into(),
                None => return Err(self.error(keyword.loc, "only a scalar can be atomic")),
            },
            other => return Ok(keyword_type(other).map(Qualified::from)),
        }))
    }

    fn typedef_name(&mut self, specifiers: &mut Specifiers, words: &mut Words) -> Result<bool> {
        if words.name_a_type() {
            return Ok(false);
        }
        let (name, next) = (self.peek(), self.peek_ahead(1));
        match self.lookup(name.symbol) {
            Some(Entity::Typedef(ty)) => {
                self.take();
                specifiers.spelling = Some(Spelling::Typedef(name.symbol));
                words.base = Some(ty);
            }
            Some(Entity::FunctionTypedef(result, signature)) => {
                self.take();
                (words.base, specifiers.signature) = (Some(result), Some(signature));
            }
            Some(Entity::Broken { is_type: true, reported }) => return Err(reported),
            None if name.symbol == sym::PIPE && self.dialect.pipes => {
                self.take();
                words.is_pipe = true;
            }
            None if name.symbol == sym::TYPEOF => {
                self.take();
                words.base = Some(self.type_of()?);
            }
            _ if next.kind == name.kind || next.symbol == sym::STAR => {
                let reported = self.undeclared(name, "type");
                self.mark_broken(name, true, reported);
                return Err(reported);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn type_of(&mut self) -> Result<Qualified> {
        self.parenthesized(|parser| {
            if parser.at_type() {
                return parser.type_name();
            }
            let expr = parser.dead_if(true, Self::expression)?;
            let mut ty = parser.unit[expr].qualified();
            ty.qualifiers.space.take_if(|space| *space == Space::Private);
            Ok(ty)
        })
    }

    /// Takes one qualifier, if there is one.
    pub(super) fn qualifier(&mut self, qualifiers: &mut Qualifiers) -> Result<bool> {
        let token = self.peek();
        match token.symbol {
            sym::CONST | sym::CONST_ | sym::CONST__ => qualifiers.is_const = true,
            sym::VOLATILE | sym::VOLATILE_ | sym::VOLATILE__ => qualifiers.is_volatile = true,
            sym::RESTRICT | sym::RESTRICT_ | sym::RESTRICT__ => qualifiers.is_restrict = true,
            sym::GLOBAL | sym::GLOBAL_ => self.set_space(qualifiers, Space::Global, token.loc)?,
            sym::LOCAL | sym::LOCAL_ => self.set_space(qualifiers, Space::Local, token.loc)?,
            sym::CONSTANT | sym::CONSTANT_ => self.set_space(qualifiers, Space::Constant, token.loc)?,
            sym::PRIVATE | sym::PRIVATE_ => self.set_space(qualifiers, Space::Private, token.loc)?,
            sym::GENERIC | sym::GENERIC_ if self.dialect.generic_space => {
                self.set_space(qualifiers, Space::Generic, token.loc)?;
            }
            sym::GENERIC | sym::GENERIC_ => {
                return Err(self.error(token.loc, "the generic address space needs `-cl-std=CL2.0` or `-cl-std=CL3.0`"));
            }
            _ => return Ok(false),
        }
        self.take();
        Ok(true)
    }

    fn set_space(&mut self, qualifiers: &mut Qualifiers, space: Space, loc: Loc) -> Result<()> {
        match qualifiers.space.replace(space) {
            Some(other) if other != space => {
                Err(self.error(loc, format!("a type cannot be both `{other}` and `{space}`")))
            }
            _ => Ok(()),
        }
    }

    fn combine(&mut self, words: &Words, loc: Loc) -> Result<Qualified> {
        let Qualified { mut ty, mut qualifiers } = words.base.unwrap_or(Type::INT.into());
        if words.signed.is_some() || words.short || words.longs > 0 {
            let bytes = match ty {
                Type::CHAR if !words.short && words.longs == 0 => 1,
                Type::INT if words.short => 2,
                Type::INT if words.longs > 0 => 8,
                Type::INT => 4,
                _ => {
                    return Err(
                        self.error(loc, format!("`{}` cannot be signed, unsigned, short or long", self.show(ty)))
                    );
                }
            };
            let signed = words.signed != Some(false);
            ty = if words.longs == 2 { Type::Wide { signed } } else { Type::Number(integer(bytes, signed), 1) };
        }
        if words.is_pipe {
            self.check_available(ty, loc).and_then(|()| self.complete(ty, loc))?;
            ty = self.unit.types.pipe_of(ty, ImageAccess::Read);
        }
        match (&mut ty, words.access) {
            (Type::Pipe { .. }, Some((ImageAccess::ReadWrite, loc))) => {
                return Err(self.error(loc, "a pipe cannot be `read_write`"));
            }
            (Type::Image { access, .. } | Type::Pipe { access, .. }, Some((given, _))) => *access = given,
            (_, Some((_, loc))) => return Err(self.error(loc, "only an image or a pipe takes an access qualifier")),
            _ => {}
        }
        self.check_available(ty, loc)?;
        qualifiers.is_const |= words.qualifiers.is_const;
        qualifiers.is_volatile |= words.qualifiers.is_volatile;
        qualifiers.is_restrict |= words.qualifiers.is_restrict;
        if let Some(space) = words.qualifiers.space {
            self.set_space(&mut qualifiers, space, loc)?;
        }
        Ok(ty.with(qualifiers))
    }

    pub(super) fn check_available(&mut self, ty: Type, loc: Loc) -> Result<()> {
        let feature = match ty {
            Type::Number(Scalar::Double, _) | Type::Atomic(Scalar::Double) if !self.dialect.double => "cl_khr_fp64",
            Type::Image { access: ImageAccess::ReadWrite, .. } if self.dialect.version < Version::V2_0 => {
                return Err(self.error(loc, "a `read_write` image needs `-cl-std=CL2.0` or `-cl-std=CL3.0`"));
            }
            _ => return Ok(()),
        };
        Err(self.error(loc, format!("`{}` needs `{feature}`, which the device does not support", self.show(ty))))
    }
}
