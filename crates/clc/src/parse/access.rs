//! Expressions that name objects or their parts, and taking their addresses.

use cruller_ir::Space;
use smallvec::SmallVec;

use super::Parser;
use crate::ast::{ExprId, ExprKind, Swizzle};
use crate::constant::Address;
use crate::diagnostic::Result;
use crate::fold;
use crate::lexer::Token;
use crate::lint::Lint;
use crate::source::Loc;
use crate::types::{Field, Qualified, Type, is_vector_width};

/// The longest chain of members that is searched for a null pointer at its root.
const OFFSETOF_DEPTH: u16 = 64;

type LaneNumbers = SmallVec<[usize; 16]>;

/// The lanes that `.name` selects. A vector of three counts as four for `hi` and `odd`.
fn swizzle_lanes(name: &str, count: usize) -> Option<LaneNumbers> {
    let half = count.div_ceil(2);
    let lanes: LaneNumbers = match name {
        "lo" => return Some((0..half).collect()),
        "hi" => return Some((half..2 * half).collect()),
        "even" => return Some((0..half).map(|lane| 2 * lane).collect()),
        "odd" => return Some((0..half).map(|lane| 2 * lane + 1).collect()),
        _ => match name.strip_prefix(['s', 'S']) {
            Some(digits) => {
                digits.chars().map(|digit| digit.to_digit(16).map(|lane| lane as usize)).collect::<Option<_>>()?
            }
            None => {
                ["xyzw", "rgba"].iter().find_map(|letters| name.chars().map(|letter| letters.find(letter)).collect())?
            }
        },
    };
    let has_width = lanes.len() == 1 || is_vector_width(lanes.len() as u64);
    (has_width && lanes.iter().all(|&lane| lane < count)).then_some(lanes)
}

impl Parser<'_, '_> {
    pub(super) fn dereference(&mut self, pointer: ExprId, loc: Loc) -> Result<ExprId> {
        let pointer = self.value(pointer)?;
        let Some(pointee) = self.unit.types.pointee(self.ty(pointer)) else {
            return Err(self.error(loc, format!("expected a pointer, found `{}`", self.show(self.ty(pointer)))));
        };
        Ok(self.object(ExprKind::Deref(pointer), pointee, true, loc))
    }

    pub(super) fn address_of(&mut self, object: ExprId, loc: Loc) -> Result<ExprId> {
        let node = self.unit[object];
        let problem = match node.kind {
            ExprKind::Callee(_) => "OpenCL C has no function pointers",
            ExprKind::Swizzle(..) => "a vector's component has no address",
            _ if matches!(node.ty, Type::Image { .. } | Type::Sampler) => "an image or a sampler has no address",
            _ if !node.is_lvalue => "only an object has an address",
            _ => return Ok(self.pointer_into(object, node.qualified(), loc)),
        };
        Err(self.error(loc, problem))
    }

    /// The address of `object`, as a pointer to `pointee`.
    pub(super) fn pointer_into(&mut self, object: ExprId, pointee: Qualified, loc: Loc) -> ExprId {
        self.mark_changeable(object);
        let ty = self.unit.types.pointer_to(pointee);
        // The address of a member of `*(T *)0` is the usual way to write `offsetof`.
        let is_member = matches!(self.unit[object].kind, ExprKind::Member(..) | ExprKind::Index(..));
        match (is_member && self.unit[object].depth < OFFSETOF_DEPTH).then(|| self.unit.address(object)).flatten() {
            Some(Address { base: None, offset }) => self.node(ExprKind::Const(offset as u64), ty, loc),
            _ => self.node(ExprKind::Address(object), ty, loc),
        }
    }

    /// Notes that the variable which `object` is part of may be written.
    fn mark_changeable(&mut self, mut object: ExprId) {
        loop {
            match self.unit[object].kind {
                ExprKind::Member(whole, _) | ExprKind::Index(whole, _) | ExprKind::Swizzle(whole, _) => object = whole,
                ExprKind::Var(var) | ExprKind::Literal(var) => return self.unit.vars[var].may_change = true,
                _ => return,
            }
        }
    }

    pub(super) fn check_assignable(&mut self, target: ExprId, loc: Loc) -> Result<()> {
        let node = self.unit[target];
        let problem = match (node.kind, node.ty) {
            _ if !node.is_lvalue => "this cannot be assigned to: it is not an object",
            _ if node.qualifiers.is_const => "this cannot be assigned to: it is `const`",
            _ if node.qualifiers.space == Some(Space::Constant) => {
                "this cannot be assigned to: it is in `constant` memory"
            }
            (_, Type::Array(_) | Type::Void | Type::Image { .. } | Type::Pipe { .. } | Type::Atomic(_)) => {
                return Err(
                    self.error(loc, format!("an object of type `{}` cannot be assigned to", self.show(node.ty)))
                );
            }
            (ExprKind::Swizzle(_, swizzle), ty)
                if (1..ty.lanes()).any(|a| (0..a).any(|b| swizzle.lane(a) == swizzle.lane(b))) =>
            {
                "this cannot be assigned to: it repeats a component"
            }
            _ => {
                self.mark_changeable(target);
                return self.check_accessible(target);
            }
        };
        Err(self.error(loc, problem))
    }

    pub(super) fn subscript(&mut self, base: ExprId, index: ExprId, loc: Loc) -> Result<ExprId> {
        let (base, index) = if self.ty(base).is_arithmetic() { (index, base) } else { (base, index) };
        let index = self.value(index).map(|index| self.narrowed(index))?;
        let whole = self.unit[base];
        let (element, length) = match whole.ty {
            Type::Pointer(_) => (Type::Void, None),
            Type::Array(id) => (self.unit.types.arrays[id].element, self.unit.types.arrays[id].length),
            Type::Number(scalar, lanes @ 2..) => (Type::Number(scalar, 1), Some(lanes.into())),
            _ => return Err(self.error(loc, "only an array, a pointer or a vector can be indexed")),
        };
        let Some(scalar) = self.ty(index).scalar().filter(|_| self.ty(index).is_integer()) else {
            return Err(self
                .error(self.loc(index), format!("an index must be an integer, not `{}`", self.show(self.ty(index)))));
        };
        let known = self.as_const(index).map(|bits| fold::integer_value(scalar, bits));
        match (known, length) {
            (Some(lane), Some(length)) if whole.ty.is_vector() && (0..length.into()).contains(&lane) => {
                return Ok(self.swizzle(base, &[lane as usize], loc));
            }
            // A last member of one element often stands for more, and the element after the last has an address.
            (Some(known), Some(length @ 2..)) if !(0..=length.into()).contains(&known) => {
                let lint = if whole.ty.is_vector() { Lint::Remark } else { Lint::ArrayBounds };
                self.warn_if_live(lint, self.loc(index), format!("index {known} is outside `{}`", self.show(whole.ty)));
            }
            _ => {}
        }
        if whole.ty.is_pointer() {
            let pointer = self.value(base).and_then(|base| self.offset(base, index, false, loc))?;
            return self.dereference(pointer, loc);
        }
        let index = self.convert(index, self.unit.types.ptrdiff_t());
        let is_lvalue = whole.is_lvalue && !matches!(whole.kind, ExprKind::Swizzle(..));
        let qualifiers = crate::types::Qualifiers::default().within(whole.qualifiers);
        Ok(self.object(ExprKind::Index(base, index), element.with(qualifiers), is_lvalue, loc))
    }

    /// `.name`, on a struct, a union or a vector.
    pub(super) fn member(&mut self, mut object: ExprId, name: Token) -> Result<ExprId> {
        let ty = self.ty(object);
        if ty.is_vector() {
            let Some(lanes) = swizzle_lanes(self.text(name.symbol), ty.lanes()) else {
                return Err(
                    self.error(name.loc, format!("`{}` has no component `{}`", self.show(ty), self.text(name.symbol)))
                );
            };
            return Ok(self.swizzle(object, &lanes, name.loc));
        }
        loop {
            let whole = self.unit[object];
            let (_, Field { name: found, ty, offset }) = self.field_holding(whole.ty, name)?;
            let ty = ty.ty.with(ty.qualifiers.within(whole.qualifiers));
            object = self.object(ExprKind::Member(object, offset), ty, whole.is_lvalue, name.loc);
            if found.is_some() {
                return Ok(object);
            }
        }
    }

    /// The field that is the member `name`, or the anonymous one that holds it.
    pub(super) fn field_holding(&mut self, ty: Type, name: Token) -> Result<(usize, Field)> {
        if let Type::Record(id) = ty {
            self.complete(ty, name.loc)?;
            let record = &self.unit.types.records[id];
            if let Some(&index) = record.members.get(&name.symbol) {
                return Ok((index, record.fields[index]));
            }
        }
        let hint = if ty.is_pointer() { "; use `->` on a pointer" } else { "" };
        Err(self.error(name.loc, format!("`{}` has no member `{}`{hint}", self.show(ty), self.text(name.symbol))))
    }

    fn swizzle(&mut self, vector: ExprId, lanes: &[usize], loc: Loc) -> ExprId {
        let whole = self.unit[vector];
        let Type::Number(scalar, _) = whole.ty else { unreachable!("only vectors have components") };
        let (vector, swizzle): (_, Swizzle) = match whole.kind {
            ExprKind::Swizzle(inner, first) if lanes.iter().all(|&lane| lane < whole.ty.lanes()) => {
                (inner, lanes.iter().map(|&lane| first.lane(lane)).collect())
            }
            _ => (vector, lanes.iter().copied().collect()),
        };
        let is_lvalue = whole.is_lvalue && !matches!(self.unit[vector].kind, ExprKind::Swizzle(..));
        let ty = Type::Number(scalar, lanes.len() as u8).with(whole.qualifiers);
        self.object(ExprKind::Swizzle(vector, swizzle), ty, is_lvalue, loc)
    }
}
