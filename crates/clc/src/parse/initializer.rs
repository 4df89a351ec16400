//! Initialisers: braces, designators and elided braces, flattened to offsets.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::Parser;
use crate::ast::{ExprId, ExprKind, Initializer};
use crate::diagnostic::Result;
use crate::lexer::Kind;
use crate::limits;
use crate::lint::Lint;
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::Type;

/// An aggregate being filled, and which of its elements is next.
#[derive(Clone, Copy)]
struct Frame {
    ty: Type,
    offset: u32,
    index: u32,
}

/// The aggregate of the innermost brace, then those entered without one.
type Cursor = SmallVec<[Frame; 4]>;

/// An initialiser that is being read.
#[derive(Default)]
struct Draft {
    parts: SmallVec<[(u32, ExprId); 1]>,
    has_designators: bool,
    /// Braces start an object afresh: each entry is how many parts came before, and the object's bytes.
    restarts: Vec<(usize, Range<u32>)>,
}

impl Draft {
    /// Drops the parts that later braces replace.
    fn finish(mut self) -> Initializer {
        // Disjoint ranges, from start to end.
        let mut replaced = BTreeMap::<u32, u32>::new();
        let mut kept = SmallVec::new();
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
        Initializer { parts: kept, has_gaps: self.has_designators }
    }
}

impl Parser<'_, '_> {
    /// Returns the type too, with its length if it was an array without one.
    pub(super) fn initializer(&mut self, ty: Type) -> Result<(Type, Initializer)> {
        let loc = self.peek().loc;
        let mut draft = Draft::default();
        if !matches!(ty, Type::Array(_)) {
            self.complete(ty, loc)?;
        }
        let length = self.fill(ty, 0, &mut draft)?;
        let mut initializer = draft.finish();
        let ty = match ty {
            Type::Array(id) if self.unit.types.layout(ty).is_none() => {
                self.array_of(self.unit.types.arrays[id].element, Some(length), loc)?
            }
            _ => ty,
        };
        let covered: u64 =
            initializer.parts.iter().map(|&(_, part)| u64::from(self.unit.types.size(self.ty(part)))).sum();
        initializer.has_gaps |= covered < self.unit.types.size(ty).into();
        Ok((ty, initializer))
    }

    /// Reads the initialiser of one object. Returns how many elements it reached.
    fn fill(&mut self, ty: Type, offset: u32, out: &mut Draft) -> Result<u32> {
        if self.eat(sym::LBRACE) {
            let length = self.nested(|parser| parser.braced(ty, offset, out))?;
            return self.expect(sym::RBRACE).map(|()| length);
        }
        let expr = self.assignment()?;
        if matches!(ty, Type::Array(_)) && !self.fills_whole(ty, expr) {
            return Err(self.error(self.loc(expr), "an array's initialiser needs braces"));
        }
        self.place_part(ty, offset, expr, out)
    }

    /// Whether `expr` initialises all of an object, rather than its first element.
    fn fills_whole(&self, ty: Type, expr: ExprId) -> bool {
        match ty {
            Type::Array(id) => {
                let element = self.unit.types.arrays[id].element;
                let is_text =
                    element.is_integer() && self.unit.types.size(element) == 1 && self.string_data(expr).is_some();
                is_text || (self.ty(expr) == ty && self.is_unnamed_object(expr))
            }
            Type::Record(_) => self.ty(expr) == ty,
            _ => true,
        }
    }

    fn is_unnamed_object(&self, expr: ExprId) -> bool {
        matches!(self.unit[expr].kind, ExprKind::Var(var) | ExprKind::Literal(var) if self.unit.vars[var].name == sym::EMPTY)
    }

    fn place_part(&mut self, ty: Type, offset: u32, expr: ExprId, out: &mut Draft) -> Result<u32> {
        let Type::Array(id) = ty else {
            out.parts.push((offset, self.assigned(expr, ty)?));
            return Ok(1);
        };
        let (room, loc) = (self.unit.types.arrays[id].length, self.loc(expr));
        let Some(text) = self.string_data(expr).map(<[u8]>::to_vec) else {
            out.parts.push((offset, expr));
            return Ok(room.unwrap_or(0));
        };
        let room = room.unwrap_or(text.len() as u32);
        if text.len() > room as usize + 1 {
            self.warning(Lint::ExcessInitializers, loc, "this string is too long for the array");
        }
        for (index, &byte) in (0..room).zip(&text) {
            out.parts.push((offset + index, self.node(ExprKind::Const(byte as i8 as u64), Type::CHAR, loc)));
        }
        Ok(room)
    }

    /// Reads what is inside a pair of braces.
    fn braced(&mut self, ty: Type, offset: u32, out: &mut Draft) -> Result<u32> {
        if self.at(sym::RBRACE) {
            return Ok(0);
        }
        let is_lone_string = self.peek().kind == Kind::String
            && matches!(ty, Type::Array(id) if self.unit.types.arrays[id].element.is_integer());
        if ty.is_vector() {
            let vector = self.vector_in_braces(ty)?;
            out.parts.push((offset, vector));
            return Ok(1);
        }
        if !ty.is_aggregate() || (is_lone_string && !self.peek_ahead(1).is(sym::LBRACKET)) {
            let length = self.fill(ty, offset, out)?;
            if self.eat(sym::COMMA) && !self.at(sym::RBRACE) {
                self.excess_elements()?;
            }
            return Ok(length);
        }
        let mut cursor: Cursor = [Frame { ty, offset, index: 0 }].into_iter().collect();
        let mut length = 0;
        while !self.at(sym::RBRACE) {
            self.element(&mut cursor, out)?;
            length = length.max(cursor[0].index + u32::from(cursor.len() > 1));
            if !self.eat(sym::COMMA) {
                break;
            }
        }
        Ok(length)
    }

    fn vector_in_braces(&mut self, ty: Type) -> Result<ExprId> {
        let loc = self.peek().loc;
        let mut parts = SmallVec::<[ExprId; 16]>::new();
        while !self.at(sym::RBRACE) {
            let is_braced = self.eat(sym::LBRACE);
            parts.push(self.assignment()?);
            if is_braced {
                self.expect(sym::RBRACE)?;
            }
            if !self.eat(sym::COMMA) {
                break;
            }
        }
        self.vector_literal(ty, &parts, loc)
    }

    /// Skips to the closing brace. As in Clang, not even a designator brings the list back to its object.
    fn excess_elements(&mut self) -> Result<()> {
        self.warning(Lint::ExcessInitializers, self.peek().loc, "this initialiser has more elements than its object");
        self.skip_elements()
    }

    fn skip_elements(&mut self) -> Result<()> {
        while !self.at(sym::RBRACE) {
            self.skip_designators()?;
            if self.eat(sym::LBRACE) {
                self.nested(Self::skip_elements)?;
                self.expect(sym::RBRACE)?;
            } else {
                self.assignment()?;
            }
            if !self.eat(sym::COMMA) {
                break;
            }
        }
        Ok(())
    }

    fn skip_designators(&mut self) -> Result<()> {
        loop {
            if self.eat(sym::DOT) {
                self.identifier()?;
            } else if self.eat(sym::LBRACKET) {
                self.index_range()?;
            } else {
                self.eat(sym::ASSIGN);
                return Ok(());
            }
        }
    }

    /// constant (`...` constant)? `]`
    fn index_range(&mut self) -> Result<(i128, i128)> {
        let first = self.nested(Self::integer_constant)?;
        let last = if self.eat(sym::ELLIPSIS) { self.nested(Self::integer_constant)? } else { first };
        self.expect(sym::RBRACKET).map(|()| (first, last))
    }

    /// The type and offset of a frame's next element, unless it is full.
    fn next_element(&self, frame: Frame) -> Option<(Type, u32)> {
        match frame.ty {
            Type::Array(id) => {
                let array = self.unit.types.arrays[id];
                let most = array.length.unwrap_or(limits::OBJECT_BYTES as u32 / array.stride.max(1));
                (frame.index < most).then(|| (array.element, frame.offset + frame.index * array.stride))
            }
            Type::Record(id) => {
                let field = self.unit.types.records[id].fields.get(frame.index as usize)?;
                self.unit.types.layout(field.ty.ty).map(|_| (field.ty.ty, frame.offset + field.offset))
            }
            _ => None,
        }
    }

    fn is_at_flexible_member(&self, frame: Frame) -> bool {
        matches!(frame.ty, Type::Record(id) if (frame.index as usize) < self.unit.types.records[id].fields.len())
    }

    fn advance(&self, cursor: &mut Cursor) {
        let top = cursor.len() - 1;
        cursor[top].index = match cursor[top].ty {
            Type::Record(id) if self.unit.types.records[id].is_union => self.unit.types.records[id].fields.len() as u32,
            _ => cursor[top].index + 1,
        };
    }

    /// Leaves the aggregates that are full, and returns the next element if there is one.
    fn settle(&self, cursor: &mut Cursor) -> Option<(Type, u32)> {
        loop {
            match self.next_element(cursor[cursor.len() - 1]) {
                None if cursor.len() > 1 => cursor.pop(),
                element => return element,
            };
            self.advance(cursor);
        }
    }

    /// element: (designator+ `=`)? initialiser
    fn element(&mut self, cursor: &mut Cursor, out: &mut Draft) -> Result<()> {
        let loc = self.peek().loc;
        let designated = matches!(self.peek().symbol, sym::DOT | sym::LBRACKET) || self.peek_ahead(1).is(sym::COLON);
        out.has_designators |= designated;
        let repeats = if designated { self.designators(cursor)? } else { 0 };
        let Some((ty, offset)) = self.settle(cursor) else {
            if self.is_at_flexible_member(cursor[0]) {
                return Err(self.error(loc, "an array member without a length cannot be initialised"));
            }
            return self.excess_elements();
        };
        let (first, level) = (out.parts.len(), cursor.len() - 1);
        if self.at(sym::LBRACE) {
            if out.has_designators {
                out.restarts.push((first, offset..offset + (repeats + 1) * self.unit.types.size(ty)));
            }
            self.fill(ty, offset, out)?;
            self.repeat_parts(first, repeats, ty, out, loc)?;
        } else {
            let expr = self.assignment()?;
            let Some((inner, offset)) = self.descend(cursor, expr) else {
                self.warning(Lint::ExcessInitializers, loc, "this initialiser has more elements than its object");
                return Ok(());
            };
            self.place_part(inner, offset, expr, out)?;
            self.repeat_parts(first, repeats, ty, out, loc)?;
        }
        if let Some(frame) = cursor.get_mut(level) {
            frame.index += repeats;
        }
        self.advance(cursor);
        Ok(())
    }

    /// Enters aggregates, whose braces are elided, until `expr` fits the next element.
    fn descend(&self, cursor: &mut Cursor, expr: ExprId) -> Option<(Type, u32)> {
        loop {
            let (ty, offset) = self.settle(cursor)?;
            if self.fills_whole(ty, expr) {
                return Some((ty, offset));
            }
            if self.unit.types.size(ty) == 0 {
                self.advance(cursor);
                return None;
            }
            cursor.push(Frame { ty, offset, index: 0 });
        }
    }

    /// Copies the parts from `first` on to the next `repeats` elements, for `[a ... b]`.
    fn repeat_parts(&mut self, first: usize, repeats: u32, element: Type, out: &mut Draft, loc: Loc) -> Result<()> {
        let (end, stride) = (out.parts.len(), self.unit.types.size(element));
        if repeats == 0 || end == first {
            return Ok(());
        }
        self.count_copies((end - first) * repeats as usize, "ranges in initialisers", loc)?;
        for index in first..end {
            let (offset, mut expr) = out.parts[index];
            if self.unit.evaluate(&Initializer::of(expr)).is_err() {
                (out.parts[index].1, expr) = self.evaluated_once(expr)?;
            }
            out.parts.extend((1..=repeats).map(|copy| (offset + copy * stride, expr)));
        }
        Ok(())
    }

    /// Points the cursor at the designated element. Returns how many more elements a closing range covers.
    fn designators(&mut self, cursor: &mut Cursor) -> Result<u32> {
        cursor.truncate(1);
        if self.peek_ahead(1).is(sym::COLON) {
            return self.designate_member(cursor).and_then(|()| self.expect(sym::COLON)).map(|()| 0);
        }
        loop {
            let repeats = if self.eat(sym::DOT) {
                self.designate_member(cursor).map(|()| 0)
            } else {
                self.designate_index(cursor)
            }?;
            if !matches!(self.peek().symbol, sym::DOT | sym::LBRACKET) {
                self.eat(sym::ASSIGN);
                return Ok(repeats);
            }
            match self.next_element(cursor[cursor.len() - 1]) {
                Some((ty, offset)) if repeats == 0 => cursor.push(Frame { ty, offset, index: 0 }),
                _ => return Err(self.expected("`=`")),
            }
        }
    }

    fn designate_member(&mut self, cursor: &mut Cursor) -> Result<()> {
        let name = self.identifier()?;
        loop {
            let top = cursor.len() - 1;
            let (index, field) = self.field_holding(cursor[top].ty, name)?;
            cursor[top].index = index as u32;
            if field.name.is_some() {
                return Ok(());
            }
            cursor.push(Frame { ty: field.ty.ty, offset: cursor[top].offset + field.offset, index: 0 });
        }
    }

    fn designate_index(&mut self, cursor: &mut Cursor) -> Result<u32> {
        let bracket = self.take();
        let (first, last) = self.index_range()?;
        let top = cursor.len() - 1;
        let frame = cursor[top];
        let exists =
            |index: i128| u32::try_from(index).is_ok_and(|index| self.next_element(Frame { index, ..frame }).is_some());
        if !matches!(frame.ty, Type::Array(_)) || !exists(first) || !exists(last) || last < first {
            return Err(self.error(bracket.loc, format!("`{}` has no such element", self.show(frame.ty))));
        }
        cursor[top].index = first as u32;
        Ok((last - first) as u32)
    }
}
