//! The layout of structs and unions, and the types of enumerations.

use cruller_ir::Scalar;

use super::attributes::Attributes;
use super::checker::Checker;
use super::declarator::Declarator;
use super::scope::{Entity, Scopes, Tag};
use super::types::checked_size;
use crate::diagnostic::Result;
use crate::fold;
use crate::lexer::Token;
use crate::session::Session;
use crate::source::Loc;
use crate::types::{Field, Layout, Qualified, RecordId, RecordKind, Sign, Type, integer};

pub(crate) const OTHER_KIND_OF_TAG: &str = "this tag already names another kind of type";

/// The state of `#pragma pack`.
#[derive(Default)]
pub(crate) struct Packing {
    /// The most that a member is aligned to.
    limit: Option<u32>,
    saved: Vec<Option<u32>>,
}

impl Packing {
    pub(crate) fn set(&mut self, limit: Option<u32>) {
        self.limit = limit;
    }

    pub(crate) fn push(&mut self) {
        self.saved.push(self.limit);
    }

    pub(crate) fn pop(&mut self) {
        self.limit = self.saved.pop().flatten();
    }
}

/// A field before it has an offset.
pub(crate) struct Member {
    name: Option<Token>,
    ty: Qualified,
    attributes: Attributes,
    loc: Loc,
}

impl Member {
    /// A struct or union whose own members count as those of the one around it.
    pub(crate) fn anonymous(ty: Qualified, attributes: Attributes, loc: Loc) -> Member {
        Member { name: None, ty, attributes, loc }
    }

    pub(crate) fn declared(checker: &mut Checker, declarator: Declarator) -> Result<Member> {
        let Declarator { name, ty, attributes, loc, .. } = declarator;
        let problem = match checker.unit.types.innermost(ty.ty) {
            _ if declarator.parameters.is_some() => "be a function".into(),
            _ if ty.qualifiers.space.is_some() => "have an address space".into(),
            ty @ (Type::Image { .. } | Type::Sampler | Type::Event | Type::Pipe { .. } | Type::Block(_)) => {
                format!("be a `{}`", checker.show(ty))
            }
            ty if checker.unit.types.layout(ty).is_none() => format!("have the incomplete type `{}`", checker.show(ty)),
            _ => return Ok(Member { name, ty, attributes, loc }),
        };
        Err(checker.error(loc, format!("a member cannot {problem}")))
    }
}

/// The record that `tag` names. `earlier` is what the tag means so far; without that, the record is new.
pub(crate) fn tagged(
    checker: &mut Checker,
    scopes: &mut Scopes,
    kind: RecordKind,
    tag: Token,
    earlier: Option<Tag>,
) -> Result<RecordId> {
    match earlier {
        Some(Tag::Record(id)) if checker.unit.types.record(id).kind == kind => Ok(id),
        Some(_) => Err(checker.error(tag.loc, OTHER_KIND_OF_TAG)),
        None => {
            let id = checker.unit.types.add_record(kind, Some(tag.symbol), tag.loc);
            scopes.declare_tag(tag, Tag::Record(id));
            Ok(id)
        }
    }
}

/// Completes a record.
pub(crate) fn lay_out(
    checker: &mut Checker,
    id: RecordId,
    members: &[Member],
    attributes: &Attributes,
    packing: &Packing,
    loc: Loc,
) -> Result<()> {
    let (session, types) = (&mut *checker.session, &mut checker.unit.types);
    let is_union = types.record(id).kind == RecordKind::Union;
    let (mut size, mut align, mut depth) = (0_u64, attributes.align.unwrap_or(1), 0);
    for (index, member) in members.iter().enumerate() {
        if types.layout(member.ty.ty).is_none() && index + 1 < members.len() {
            return Err(session.error(member.loc, "only the last member can be an array without a length"));
        }
        let natural = if attributes.packed || member.attributes.packed { 1 } else { types.align(member.ty) };
        let needed = natural.max(member.attributes.align.unwrap_or(1)).min(packing.limit.unwrap_or(u32::MAX));
        let offset = if is_union { 0 } else { size.next_multiple_of(needed.into()) };
        size = size.max(offset + u64::from(types.size(member.ty.ty)));
        align = align.max(needed);
        depth = depth.max(types.depth(member.ty.ty));
        let field = Field { name: member.name.map(|name| name.symbol), ty: member.ty, offset: offset as u32 };
        if let Some(taken) = types.add_member(id, field) {
            session.error(member.loc, format!("there is already a member named `{}`", session.text(taken)));
        }
    }
    let size = checked_size(session, size.next_multiple_of(align.into()).into(), loc)?;
    session.check_nesting(depth, "this type", loc)?;
    types.complete_record(id, Layout { size, align }, loc);
    Ok(())
}

/// An enumeration whose enumerators are being read.
pub(crate) struct Enumeration {
    /// The type after a `:`.
    fixed: Option<Scalar>,
    enumerators: Vec<(Token, i128)>,
}

impl Enumeration {
    pub(crate) fn new(fixed: Option<Scalar>) -> Enumeration {
        Enumeration { fixed, enumerators: Vec::new() }
    }

    /// Declares an enumerator. A value that no `int` holds gets its final type in [`Self::finish`].
    pub(crate) fn add(
        &mut self,
        session: &mut Session,
        scopes: &mut Scopes,
        name: Token,
        given: Option<i128>,
    ) -> Result<()> {
        let value = given.unwrap_or_else(|| self.enumerators.last().map_or(0, |(_, last)| last.saturating_add(1)));
        let sign = if value <= i32::MAX.into() { Sign::Signed } else { Sign::Unsigned };
        let scalar = self.fixed.unwrap_or_else(|| smallest_holder(value, value, INT_BYTES, sign));
        self.enumerators.push((name, value));
        scopes.declare(session, name, enumerator(scalar, value))
    }

    /// Returns the type that holds the enumeration.
    pub(crate) fn finish(
        self,
        checker: &mut Checker,
        scopes: &mut Scopes,
        tag: Option<Token>,
        attributes: &Attributes,
    ) -> Result<Scalar> {
        let values: Vec<i128> = self.enumerators.iter().map(|&(_, value)| value).collect();
        let (least, most) = values.iter().fold((0, 0), |(least, most), &value| (value.min(least), value.max(most)));
        let sign = if least < 0 { Sign::Signed } else { Sign::Unsigned };
        let bytes = if attributes.packed { 1 } else { INT_BYTES };
        let scalar = self.fixed.unwrap_or_else(|| smallest_holder(least, most, bytes, sign));
        checker.flow.add_enumeration(values);
        for (name, value) in self.enumerators.into_iter().filter(|&(_, value)| i32::try_from(value).is_err()) {
            scopes.redeclare(name, enumerator(scalar, value));
        }
        if let Some(tag) = tag {
            if let Some((_, earlier)) = scopes.tag_here(tag.symbol) {
                return Err(checker.session.conflict(tag, "is already defined", earlier));
            }
            scopes.declare_tag(tag, Tag::Enum(scalar));
        }
        Ok(scalar)
    }
}

const INT_BYTES: u32 = 4;

fn enumerator(scalar: Scalar, value: i128) -> Entity {
    Entity::Enumerator(scalar, fold::narrow(scalar, value as u64))
}

/// The smallest integer type, of at least `bytes`, that holds a range.
fn smallest_holder(least: i128, most: i128, bytes: u32, sign: Sign) -> Scalar {
    let holds = |bytes: &u32| {
        let bound = 1_i128 << if sign == Sign::Signed { bytes * 8 - 1 } else { bytes * 8 };
        least >= -bound && most < bound
    };
    integer([1, 2, 4].into_iter().filter(|&size| size >= bytes).find(holds).unwrap_or(8), sign)
}
