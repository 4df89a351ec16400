//! Structs, unions and enumerations.

use cruller_ir::Scalar;
use rustc_hash::FxHashMap;

use super::Parser;
use super::attribute::Attributes;
use super::declarator::Naming;
use super::scope::{Entity, Tag};
use super::specifier::Storage;
use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::limits;
use crate::lint::Lint;
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{Field, Layout, Qualified, Record, RecordId, Type, integer};

/// A field before it has an offset.
struct Member {
    name: Option<Token>,
    ty: Qualified,
    attributes: Attributes,
    loc: Loc,
}

impl Parser<'_, '_> {
    /// record: (`struct` | `union`) attributes name? (`{` member* `}` attributes)?
    pub(super) fn record(&mut self, keyword: Token) -> Result<Type> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let tag = self.eat_identifier();
        if tag.is_none() && !self.at(sym::LBRACE) {
            return Err(self.expected("a name or `{`"));
        }
        let id = self.record_named(tag, keyword)?;
        if !self.eat(sym::LBRACE) {
            return Ok(Type::Record(id));
        }
        let mut members = Vec::new();
        while !self.at(sym::RBRACE) && self.peek().kind != Kind::End {
            self.recovering(|parser| parser.nested(|parser| parser.member_declaration(&mut members)));
        }
        self.expect(sym::RBRACE)?;
        self.attributes(&mut attributes)?;
        match (tag, &self.unit.types.records[id]) {
            (Some(tag), &Record { layout: Some(_), loc, .. }) => Err(self.conflict(tag, "is already defined", loc)),
            _ => self.lay_out(id, &members, &attributes, tag.unwrap_or(keyword).loc).map(|()| Type::Record(id)),
        }
    }

    /// The record that a tag refers to here, or a new one.
    fn record_named(&mut self, tag: Option<Token>, keyword: Token) -> Result<RecordId> {
        let is_union = keyword.symbol == sym::UNION;
        if let Some(tag) = tag {
            let declares = self.at(sym::LBRACE) || self.at(sym::SEMI);
            let tags = &self.scopes.tags;
            match if declares {
                tags.in_this_scope(tag.symbol).map(|found| found.meaning)
            } else {
                tags.get(tag.symbol)
            } {
                Some(Tag::Record(id)) if self.unit.types.records[id].is_union == is_union => return Ok(id),
                Some(_) => return Err(self.error(tag.loc, "this tag already names another kind of type")),
                None => {}
            }
        }
        let id = self.unit.types.records.push(Record {
            tag: tag.map(|tag| tag.symbol),
            typedef_name: None,
            loc: tag.unwrap_or(keyword).loc,
            is_union,
            fields: Vec::new(),
            members: FxHashMap::default(),
            layout: None,
            depth: 0,
        });
        if let Some(tag) = tag {
            self.scopes.tags.bind(tag, Tag::Record(id));
        }
        Ok(id)
    }

    /// member: specifiers declarator,* `;`
    fn member_declaration(&mut self, members: &mut Vec<Member>) -> Result<()> {
        let start = self.peek();
        match start.symbol {
            _ if start.kind == Kind::Pragma => return self.pragma().map(drop),
            sym::SEMI => return self.expect_semicolon(),
            sym::STATIC_ASSERT => return self.static_assertion(),
            _ => {}
        }
        let specifiers = self.specifiers()?;
        if specifiers.storage != Storage::Default {
            return Err(self.error(start.loc, "a member cannot have a storage class"));
        }
        if self.eat(sym::SEMI) {
            match specifiers.base.ty {
                Type::Record(id) if self.unit.types.records[id].tag.is_none() && specifiers.spelling.is_none() => {
                    members.push(Member {
                        name: None,
                        ty: specifiers.base,
                        attributes: specifiers.attributes,
                        loc: start.loc,
                    });
                }
                _ => self.warning(Lint::EmptyDeclaration, start.loc, "this declares no member"),
            }
            return Ok(());
        }
        loop {
            let declarator =
                self.declarator(&specifiers, if self.at(sym::COLON) { Naming::Absent } else { Naming::Required })?;
            let member = Member {
                name: declarator.name,
                ty: declarator.ty,
                attributes: declarator.attributes,
                loc: declarator.loc,
            };
            let problem = match self.unit.types.innermost(member.ty.ty) {
                _ if self.at(sym::COLON) => Some("OpenCL C has no bit-fields".into()),
                _ if declarator.parameters.is_some() => Some("a member cannot be a function".into()),
                _ if member.ty.qualifiers.space.is_some() => Some("a member cannot have an address space".into()),
                ty @ (Type::Image { .. } | Type::Sampler | Type::Event | Type::Pipe { .. } | Type::Block(_)) => {
                    Some(format!("a member cannot be a `{}`", self.show(ty)))
                }
                ty => self
                    .unit
                    .types
                    .layout(ty)
                    .is_none()
                    .then(|| format!("a member cannot have the incomplete type `{}`", self.show(ty))),
            };
            if let Some(problem) = problem {
                return Err(self.error(member.loc, problem));
            }
            members.push(member);
            if !self.eat(sym::COMMA) {
                return if self.at(sym::RBRACE) { Ok(()) } else { self.expect_semicolon() };
            }
        }
    }

    fn lay_out(&mut self, id: RecordId, members: &[Member], attributes: &Attributes, loc: Loc) -> Result<()> {
        let is_union = self.unit.types.records[id].is_union;
        let (mut size, mut align, mut depth) = (0_u64, attributes.align.unwrap_or(1), 0);
        for (index, member) in members.iter().enumerate() {
            let types = &self.unit.types;
            if types.layout(member.ty.ty).is_none() && index + 1 < members.len() {
                return Err(self.error(member.loc, "only the last member can be an array without a length"));
            }
            let natural = if attributes.packed || member.attributes.packed { 1 } else { types.align(member.ty) };
            let needed = natural.max(member.attributes.align.unwrap_or(1)).min(self.packing.limit.unwrap_or(u32::MAX));
            let offset = if is_union { 0 } else { size.next_multiple_of(needed.into()) };
            size = size.max(offset + u64::from(types.size(member.ty.ty)));
            align = align.max(needed);
            depth = depth.max(types.depth(member.ty.ty));
            self.add_field(id, member, offset as u32);
        }
        let size = self.checked_size(size.next_multiple_of(align.into()).into(), loc)?;
        if self.session.stack.stops_at(depth, limits::NESTING) {
            return Err(self.too_deep(loc, "this type"));
        }
        let record = &mut self.unit.types.records[id];
        (record.layout, record.depth, record.loc) = (Some(Layout { size, align }), depth + 1, loc);
        Ok(())
    }

    fn add_field(&mut self, id: RecordId, member: &Member, offset: u32) {
        let records = &mut self.unit.types.records;
        let name = member.name.map(|name| name.symbol);
        let names: Vec<_> = match (name, member.ty.ty) {
            (None, Type::Record(inner)) => records[inner].members.keys().copied().collect(),
            _ => name.into_iter().collect(),
        };
        let record = &mut records[id];
        let repeated =
            names.into_iter().filter(|&name| record.members.insert(name, record.fields.len()).is_some()).min();
        record.fields.push(Field { name, ty: member.ty, offset });
        if let Some(name) = repeated {
            self.error(member.loc, format!("there is already a member named `{}`", self.text(name)));
        }
    }

    pub(super) fn checked_size(&mut self, bytes: u128, loc: Loc) -> Result<u32> {
        if bytes > limits::OBJECT_BYTES.into() {
            return Err(self.error(loc, format!("this type exceeds the limit of {} bytes", limits::OBJECT_BYTES)));
        }
        Ok(bytes as u32)
    }

    /// enumeration: `enum` attributes name? (`:` type)? (`{` enumerator,+ `}` attributes)?
    pub(super) fn enumeration(&mut self) -> Result<Scalar> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let tag = self.eat_identifier();
        let mut fixed = None;
        if self.at(sym::COLON) && self.starts_type(1) {
            let colon = self.take();
            fixed = Some(self.nested(Self::type_name)?.ty).filter(|ty| ty.is_integer()).and_then(Type::scalar);
            if fixed.is_none() {
                return Err(self.error(colon.loc, "an enumeration's type must be an integer"));
            }
        }
        if !self.eat(sym::LBRACE) {
            let tag = tag.ok_or_else(|| self.expected("a name or `{`"))?;
            return match self.scopes.tags.get(tag.symbol) {
                Some(Tag::Enum(scalar)) => Ok(scalar),
                Some(Tag::Record(_)) => Err(self.error(tag.loc, "this tag already names another kind of type")),
                None => Ok(fixed.unwrap_or(Scalar::UInt)),
            };
        }
        let enumerators = self.nested(|parser| parser.enumerators(fixed))?;
        self.attributes(&mut attributes)?;
        let values: Vec<i128> = enumerators.iter().map(|&(_, value)| value).collect();
        let (least, most) = values.iter().fold((0, 0), |(least, most), &value| (value.min(least), value.max(most)));
        let scalar = fixed.unwrap_or_else(|| holder(least, most, if attributes.packed { 1 } else { 4 }, least < 0));
        self.flow.add_enumeration(values);
        for (name, value) in enumerators.into_iter().filter(|&(_, value)| i32::try_from(value).is_err()) {
            self.scopes.names.bind(name, Entity::Enumerator(scalar, crate::fold::narrow(scalar, value as u64)));
        }
        if let Some(tag) = tag {
            if let Some(earlier) = self.scopes.tags.in_this_scope(tag.symbol) {
                return Err(self.conflict(tag, "is already defined", earlier.loc));
            }
            self.scopes.tags.bind(tag, Tag::Enum(scalar));
        }
        Ok(scalar)
    }

    /// Reads up to and including the `}`. A value that no `int` holds gets its final type afterwards.
    fn enumerators(&mut self, fixed: Option<Scalar>) -> Result<Vec<(Token, i128)>> {
        let (mut value, mut enumerators) = (0, Vec::new());
        loop {
            let name = self.identifier()?;
            self.attributes(&mut Attributes::default())?;
            if self.eat(sym::ASSIGN) {
                value = self.integer_constant()?;
            }
            let scalar = fixed.unwrap_or_else(|| holder(value, value, 4, value <= i32::MAX.into()));
            self.declare(name, Entity::Enumerator(scalar, crate::fold::narrow(scalar, value as u64)))?;
            enumerators.push((name, value));
            value = value.saturating_add(1);
            if !self.eat(sym::COMMA) || self.at(sym::RBRACE) {
                return self.expect(sym::RBRACE).map(|()| enumerators);
            }
        }
    }
}

/// The smallest integer type, of at least `bytes`, that holds a range.
fn holder(least: i128, most: i128, bytes: u32, signed: bool) -> Scalar {
    let holds = |bytes: &u32| {
        let bound = 1_i128 << (bytes * 8 - u32::from(signed));
        least >= -bound && most < bound
    };
    integer([1, 2, 4].into_iter().filter(|&size| size >= bytes).find(holds).unwrap_or(8), signed)
}
