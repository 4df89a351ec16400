//! Where one function keeps each variable that it uses.

use cruller_ir::{Space, Values};
use rustc_hash::FxHashMap;

use super::emitter::Emitter;
use super::memory::Place;
use crate::ast::{Body, Unit, VarId};
use crate::constant;
use crate::source::Loc;
use crate::types::Type;

/// The fewest bytes in a private array that is better kept as a table in constant memory, if it never changes.
const TABLE_BYTES: u32 = 64;
/// The most bytes of such a table for each part that its initialiser spells out. A sparser one is mostly zeros.
const TABLE_BYTES_PER_PART: usize = 128;

pub(super) struct Variables<'v> {
    unit: &'v Unit,
    /// Their addresses are made in the entry block.
    in_memory: FxHashMap<VarId, Place>,
    /// The variables that keep their first value. They need no memory, which leaves the optimiser less to do.
    in_values: FxHashMap<VarId, Values>,
    /// Whether a jump could pass over an initialiser, whose values a later use would then not see.
    has_entries: bool,
    /// Where an aggregate result goes.
    result: Option<Place>,
}

impl<'v> Variables<'v> {
    /// Receives the parameters of a function that gives `result`.
    pub(super) fn new(emitter: &mut Emitter, unit: &'v Unit, body: &Body, result: Type) -> Self {
        let mut incoming = emitter.builder.params().into_iter();
        let by_pointer = |address, ty: Type| Place::new(address, unit.types.align(ty.into()));
        let result =
            result.is_aggregate().then(|| incoming.next()).flatten().map(|address| by_pointer(address, result));
        let (in_memory, in_values) = Default::default();
        let mut variables = Variables { unit, in_memory, in_values, has_entries: body.has_entries, result };
        for &var in &body.parameters {
            let ty = unit.vars[var].ty.ty;
            let values: Values = incoming.by_ref().take(if ty.is_aggregate() { 1 } else { ty.lanes() }).collect();
            if ty.is_aggregate() {
                variables.in_memory.insert(var, by_pointer(values[0], ty));
            } else if unit.vars[var].keeps_first_value() {
                variables.keep(var, values);
            } else {
                let place = variables.place(emitter, var, Loc::NONE);
                emitter.memory().store(place, &values);
            }
        }
        variables
    }

    pub(super) fn result(&self) -> Option<Place> {
        self.result
    }

    /// Whether the values of its initialiser can stand for a variable.
    pub(super) fn can_keep(&self, var: VarId) -> bool {
        self.unit.vars[var].keeps_first_value() && !self.has_entries
    }

    pub(super) fn keep(&mut self, var: VarId, values: Values) {
        self.in_values.insert(var, values);
    }

    /// The lanes of a variable that is not in memory.
    pub(super) fn kept(&self, var: VarId) -> Option<&Values> {
        self.in_values.get(&var)
    }

    /// Where a variable is in memory. It is used at `site`.
    pub(super) fn place(&mut self, emitter: &mut Emitter, id: VarId, site: Loc) -> Place {
        *self.in_memory.entry(id).or_insert_with(|| {
            let var = &self.unit.vars[id];
            if var.ty.space() != Space::Private {
                return emitter.global(id, site);
            }
            let table =
                (!var.may_change && !emitter.is_checking_build()).then(|| table(emitter, self.unit, id)).flatten();
            table.unwrap_or_else(|| {
                emitter.slot(var.ty.ty, var.align, emitter.describes_variables().then_some(var.name))
            })
        })
    }
}

/// The first value of a large private array, in constant memory, if that value is known.
pub(super) fn table(emitter: &mut Emitter, unit: &Unit, id: VarId) -> Option<Place> {
    let (var, size) = (&unit.vars[id], unit.types.size(unit.vars[id].ty.ty));
    let is_large = matches!(var.ty.ty, Type::Array(_)) && size >= TABLE_BYTES;
    let initializer = var.initializer.as_ref().filter(|_| is_large && !var.ty.qualifiers.is_volatile)?;
    if size as usize / initializer.parts.len().max(1) > TABLE_BYTES_PER_PART {
        return None;
    }
    let data = constant::evaluate(unit, initializer).ok().filter(|data| data.pointers.is_empty())?;
    Some(emitter.table(id, data.bytes))
}
