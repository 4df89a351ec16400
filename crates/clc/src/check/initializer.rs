//! Where each part of an initialiser goes. Braces, designators and elided braces are flattened to offsets.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use smallvec::{SmallVec, smallvec};

use super::access::field_holding;
use super::budget::Budget;
use super::checker::Checker;
use super::conversion::implicit;
use super::literal::string_data;
use super::value::evaluated_once;
use crate::ast::{ExprId, ExprKind, Initializer, Unit};
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::lint::Lint;
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{RecordKind, Type, Types};
use crate::{constant, limits};

/// The object being initialised, or an element or member of it at any depth.
#[derive(Clone, Copy)]
pub(crate) struct Subobject {
    pub(crate) ty: Type,
    pub(crate) offset: u32,
}

/// Whether `expr` initialises all of an object, rather than its first element.
pub(crate) fn fills_whole(unit: &Unit, ty: Type, expr: ExprId) -> bool {
    match ty {
        Type::Array(id) => {
            let element = unit.types.array(id).element;
            let is_text = element.is_integer() && unit.types.size(element) == 1 && string_data(unit, expr).is_some();
            is_text || (unit[expr].ty == ty && is_unnamed_object(unit, expr))
        }
        Type::Record(_) => unit[expr].ty == ty,
        _ => true,
    }
}

fn is_unnamed_object(unit: &Unit, expr: ExprId) -> bool {
    matches!(unit[expr].kind, ExprKind::Var(var) | ExprKind::Literal(var) if unit.vars[var].name == sym::EMPTY)
}

/// An initialiser that is being read.
#[derive(Default)]
pub(crate) struct Draft {
    parts: SmallVec<[(u32, ExprId); 1]>,
    has_designators: bool,
    /// Braces start an object afresh: each entry is how many parts came before, and the object's bytes.
    restarts: Vec<(usize, Range<u32>)>,
}

impl Draft {
    pub(crate) fn part_count(&self) -> usize {
        self.parts.len()
    }

    /// From here on, parts can come in any order.
    pub(crate) fn note_designator(&mut self) {
        self.has_designators = true;
    }

    /// Notes the braces of `count` elements, from `first` on, which replace whatever those have been given.
    pub(crate) fn restart(&mut self, types: &Types, first: Subobject, count: u32) {
        if self.has_designators {
            self.restarts.push((self.parts.len(), first.offset..first.offset + count * types.size(first.ty)));
        }
    }

    /// Gives an object a value that [`fills_whole`] accepts. Returns how many elements that reaches.
    pub(crate) fn place(
        &mut self,
        checker: &mut Checker,
        Subobject { ty, offset }: Subobject,
        expr: ExprId,
    ) -> Result<u32> {
        let Type::Array(id) = ty else {
            self.parts.push((offset, implicit(checker, expr, ty)?));
            return Ok(1);
        };
        let (room, loc) = (checker.unit.types.array(id).length, checker.loc(expr));
        let Some(text) = string_data(checker.unit, expr).map(<[u8]>::to_vec) else {
            self.parts.push((offset, expr));
            return Ok(room.unwrap_or(0));
        };
        let room = room.unwrap_or(text.len() as u32);
        if text.len() > room as usize + 1 {
            checker.warning(Lint::ExcessInitializers, loc, "this string is too long for the array");
        }
        for (index, &byte) in (0..room).zip(&text) {
            self.parts.push((offset + index, checker.constant(byte as i8 as u64, Type::CHAR, loc)));
        }
        Ok(room)
    }

    /// Gives a vector the value that its own braces hold.
    pub(crate) fn place_vector(&mut self, offset: u32, vector: ExprId) {
        self.parts.push((offset, vector));
    }

    /// Copies the parts from `first` on to the next `repeats` elements, for `[a ... b]`.
    pub(crate) fn repeat(
        &mut self,
        checker: &mut Checker,
        budget: &mut Budget,
        first: usize,
        repeats: u32,
        element: Type,
        loc: Loc,
    ) -> Result<()> {
        let (end, stride) = (self.parts.len(), checker.unit.types.size(element));
        if repeats == 0 || end == first {
            return Ok(());
        }
        budget.spend_copies(checker.session, (end - first) * repeats as usize, "ranges in initialisers", loc)?;
        for index in first..end {
            let (offset, mut expr) = self.parts[index];
            if constant::evaluate(checker.unit, &Initializer::of(expr)).is_err() {
                (self.parts[index].1, expr) = evaluated_once(checker, expr)?;
            }
            self.parts.extend((1..=repeats).map(|copy| (offset + copy * stride, expr)));
        }
        Ok(())
    }

    /// The initialiser of an object of type `ty`, without the parts that later braces replace.
    pub(crate) fn finish(mut self, unit: &Unit, ty: Type) -> Initializer {
        // Disjoint ranges, from start to end.
        let mut replaced = BTreeMap::<u32, u32>::new();
        let mut kept: SmallVec<[(u32, ExprId); 1]> = SmallVec::new();
        for (index, part) in self.parts.into_iter().enumerate().rev() {
            while let Some((_, Range { mut start, mut end })) = self.restarts.pop_if(|(before, _)| *before > index) {
                while let Some((&from, &to)) = replaced.range(..=end).next_back().filter(|&(_, &to)| to >= start) {
                    replaced.remove(&from);
                    (start, end) = (start.min(from), end.max(to));
                }
                replaced.insert(start, end);
            }
            if replaced.range(..=part.0).next_back().is_none_or(|(_, &end)| end <= part.0) {
                kept.push(part);
            }
        }
        kept.reverse();
        let covered: u64 = kept.iter().map(|&(_, part)| u64::from(unit.types.size(unit[part].ty))).sum();
        Initializer { parts: kept, has_gaps: self.has_designators || covered < unit.types.size(ty).into() }
    }
}

/// An aggregate being filled, and which of its elements is next.
#[derive(Clone, Copy)]
struct Frame {
    aggregate: Subobject,
    index: u32,
}

impl Frame {
    /// Its next element, unless it is full.
    fn element(self, types: &Types) -> Option<Subobject> {
        let start = self.aggregate.offset;
        match self.aggregate.ty {
            Type::Array(id) => {
                let array = types.array(id);
                let most = array.length.unwrap_or(limits::OBJECT_BYTES as u32 / array.stride.max(1));
                (self.index < most).then(|| Subobject { ty: array.element, offset: start + self.index * array.stride })
            }
            Type::Record(id) => {
                let field = types.record(id).fields.get(self.index as usize)?;
                types.layout(field.ty.ty).map(|_| Subobject { ty: field.ty.ty, offset: start + field.offset })
            }
            _ => None,
        }
    }
}

/// The next element within a pair of braces: a frame for their aggregate, then for each that was entered without any.
pub(crate) struct Cursor(SmallVec<[Frame; 4]>);

impl Cursor {
    pub(crate) fn new(aggregate: Subobject) -> Cursor {
        Cursor(smallvec![Frame { aggregate, index: 0 }])
    }

    fn top(&mut self) -> &mut Frame {
        self.0.last_mut().expect("the braces' own frame stays")
    }

    /// How many aggregates it is within.
    pub(crate) fn depth(&self) -> usize {
        self.0.len()
    }

    /// How many of the braces' own elements lie before it, or have been begun.
    pub(crate) fn elements_reached(&self) -> u32 {
        if self.0.len() > 1 { self.0[0].index + 1 } else { self.0[0].index }
    }

    /// Whether it has no element because a last member is an array without a length.
    pub(crate) fn is_at_flexible_member(&self, types: &Types) -> bool {
        let Frame { aggregate, index } = self.0[0];
        matches!(aggregate.ty, Type::Record(id) if (index as usize) < types.record(id).fields.len())
    }

    pub(crate) fn enter(&mut self, aggregate: Subobject) {
        self.0.push(Frame { aggregate, index: 0 });
    }

    /// A designator starts from the braces' own aggregate.
    pub(crate) fn leave_all(&mut self) {
        self.0.truncate(1);
    }

    /// The element that it is at, unless the innermost aggregate is full.
    pub(crate) fn element(&mut self, types: &Types) -> Option<Subobject> {
        self.top().element(types)
    }

    pub(crate) fn advance(&mut self, types: &Types) {
        let top = self.top();
        top.index = match top.aggregate.ty {
            Type::Record(id) if types.record(id).kind == RecordKind::Union => types.record(id).fields.len() as u32,
            _ => top.index + 1,
        };
    }

    /// Moves past `count` elements of the aggregate at `depth`.
    pub(crate) fn skip(&mut self, depth: usize, count: u32) {
        if let Some(frame) = self.0.get_mut(depth - 1) {
            frame.index += count;
        }
    }

    /// Leaves the aggregates that are full, and returns the next element if there is one.
    pub(crate) fn next_element(&mut self, types: &Types) -> Option<Subobject> {
        loop {
            match self.element(types) {
                None if self.0.len() > 1 => self.0.pop(),
                element => return element,
            };
            self.advance(types);
        }
    }

    /// Enters aggregates, whose braces are elided, until `expr` fits the next element.
    pub(crate) fn descend(&mut self, unit: &Unit, expr: ExprId) -> Option<Subobject> {
        loop {
            let element = self.next_element(&unit.types)?;
            if fills_whole(unit, element.ty, expr) {
                return Some(element);
            }
            if unit.types.size(element.ty) == 0 {
                self.advance(&unit.types);
                return None;
            }
            self.enter(element);
        }
    }

    /// `.name`
    pub(crate) fn designate_member(&mut self, checker: &mut Checker, name: Token) -> Result<()> {
        loop {
            let top = self.top();
            let (index, field) = field_holding(checker, top.aggregate.ty, name)?;
            top.index = index as u32;
            if field.name.is_some() {
                return Ok(());
            }
            let anonymous = Subobject { ty: field.ty.ty, offset: top.aggregate.offset + field.offset };
            self.enter(anonymous);
        }
    }

    /// `[first ... last]`. Returns how many elements follow the first.
    pub(crate) fn designate_range(
        &mut self,
        checker: &mut Checker,
        range: RangeInclusive<i128>,
        loc: Loc,
    ) -> Result<u32> {
        let (top, (first, last)) = (self.top(), range.into_inner());
        let exists = |index: i128| {
            u32::try_from(index).is_ok_and(|index| Frame { index, ..*top }.element(&checker.unit.types).is_some())
        };
        if !matches!(top.aggregate.ty, Type::Array(_)) || !exists(first) || !exists(last) || last < first {
            return Err(checker.error(loc, format!("`{}` has no such element", checker.show(top.aggregate.ty))));
        }
        top.index = first as u32;
        Ok((last - first) as u32)
    }
}
