//! What the blocks being read capture from the code around them.
//!
//! A block's value is a record with a field for each private variable that it uses. Its function takes that record, and
//! starts by copying each field to a `const` variable of its own, which its body then uses.

use cruller_ir::Space;
use rustc_hash::FxHashMap;

use crate::ast::{Category, Expr, ExprId, ExprKind, Initializer, Unit, Var, VarId};
use crate::source::Loc;
use crate::symbol::{Symbol, sym};
use crate::types::{Field, Layout, Qualified, Qualifiers, RecordId, RecordKind, Type};

/// The blocks whose bodies are being read, the outermost first.
#[derive(Default)]
pub(crate) struct Captures(Vec<Closure>);

pub(crate) struct Closure {
    pub(super) record: RecordId,
    /// The function's first parameter. Every older variable is outside the block.
    pub(super) parameter: VarId,
    /// The variables to initialise when the function starts.
    pub(super) copies: Vec<VarId>,
    /// The record's value, in terms of the code around the block.
    pub(super) value: Initializer,
    copy_of: FxHashMap<VarId, VarId>,
    /// Of the fields so far. It saturates, for the caller to refuse.
    pub(super) size: u32,
    align: u32,
}

/// Even an empty record takes a word, so that it can be a kernel's argument.
const WORD: u32 = 4;

fn expr(unit: &mut Unit, kind: ExprKind, ty: Qualified, loc: Loc) -> ExprId {
    unit.add_expr(Expr { kind, ty: ty.ty, qualifiers: ty.qualifiers, category: Category::Rvalue, depth: 2, loc })
}

impl Captures {
    /// Starts a block. Messages call its type `name`.
    pub(super) fn open(&mut self, unit: &mut Unit, name: Symbol, loc: Loc) -> Type {
        let record = unit.types.add_record(RecordKind::Struct, None, loc);
        unit.types.name_record(record, name);
        let ty = Type::Record(record);
        let parameter = unit.vars.push(Var::new(sym::EMPTY, loc, ty.with(Qualifiers::in_space(Space::Private)), WORD));
        let (copies, value, copy_of) = Default::default();
        self.0.push(Closure { record, parameter, copies, value, copy_of, size: 0, align: WORD });
        ty
    }

    /// Ends the innermost block, whose record is then complete.
    pub(crate) fn close(&mut self, unit: &mut Unit) -> Closure {
        let closure = self.0.pop().expect("a block is open");
        let size = closure.size.max(WORD).checked_next_multiple_of(closure.align).unwrap_or(u32::MAX);
        unit.types.complete_record(
            closure.record,
            Layout { size, align: closure.align },
            unit.types.record(closure.record).loc,
        );
        closure
    }

    /// The variable that a name means here, given the one that it was declared as.
    #[inline]
    pub(crate) fn resolve(&mut self, unit: &mut Unit, var: VarId, loc: Loc) -> VarId {
        if self.0.is_empty() || unit.vars[var].ty.space() != Space::Private {
            return var;
        }
        let entered_since = self.0.iter_mut().skip_while(|closure| closure.parameter.as_u32() < var.as_u32());
        entered_since.fold(var, |outer, closure| closure.copy(unit, outer, loc))
    }
}

impl Closure {
    fn copy(&mut self, unit: &mut Unit, outer: VarId, loc: Loc) -> VarId {
        if let Some(&known) = self.copy_of.get(&outer) {
            return known;
        }
        let Var { name, ty, align, .. } = unit.vars[outer];
        // A constant stays one, so that it can still size an array or be a sampler.
        let constant = unit.vars[outer].value.clone().filter(|lanes| lanes.len() == 1);
        let first_value = match constant.as_deref() {
            Some(&[bits]) => expr(unit, ExprKind::Const(bits), ty.ty.into(), loc),
            _ => self.add_field(unit, outer, loc),
        };
        let ty = ty.ty.with(Qualifiers { is_const: true, ..ty.qualifiers });
        let initializer = Some(Initializer::of(first_value));
        let copy = unit.vars.push(Var { initializer, value: constant, ..Var::new(name, loc, ty, align) });
        self.copies.push(copy);
        self.copy_of.insert(outer, copy);
        copy
    }

    /// Gives the expression that reads the new field.
    fn add_field(&mut self, unit: &mut Unit, outer: VarId, loc: Loc) -> ExprId {
        let ty = unit.vars[outer].ty;
        let align = unit.types.align(ty.ty.into());
        let offset = self.size.checked_next_multiple_of(align).unwrap_or(u32::MAX);
        (self.size, self.align) = (offset.saturating_add(unit.types.size(ty.ty)), self.align.max(align));
        unit.types.add_field(self.record, Field { name: None, ty: ty.ty.into(), offset });
        self.value.parts.push((offset, expr(unit, ExprKind::Var(outer), ty, loc)));
        let whole = expr(unit, ExprKind::Var(self.parameter), unit.vars[self.parameter].ty, loc);
        expr(unit, ExprKind::Member(whole, offset), ty.ty.with(Qualifiers::in_space(Space::Private)), loc)
    }
}
