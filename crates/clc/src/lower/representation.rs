//! Which IR values carry a value of each of OpenCL C's types.

use cruller_ir::{self as ir, Space, Target};

use crate::ast::Function;
use crate::types::{RecordKind, Type, Types};

/// The most scalars in an aggregate that is copied or cleared field by field, so that it can stay in registers.
pub(super) const SMALL_AGGREGATE: u32 = 64;
/// The most values in one load or store.
const WIDEST_ACCESS: usize = 16;

/// Consecutive scalars of one type within an aggregate.
pub(super) struct Run {
    pub(super) offset: u32,
    pub(super) ty: ir::Type,
    pub(super) count: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Representation<'r> {
    types: &'r Types,
    target: &'r Target,
}

impl<'r> Representation<'r> {
    pub(super) fn new(types: &'r Types, target: &'r Target) -> Self {
        Representation { types, target }
    }

    pub(super) fn size_type(self) -> ir::Type {
        self.target.size_type()
    }

    pub(super) fn size(self, ty: Type) -> u32 {
        self.types.size(ty)
    }

    /// The IR type of each lane of a value that is not an aggregate.
    pub(super) fn lane_type(self, ty: Type) -> ir::Type {
        match ty {
            Type::Number(scalar, _) | Type::Atomic(scalar) => scalar.ty(),
            Type::Wide(_) | Type::Opaque(_) => ir::Type::I64,
            Type::Pipe { .. } => ir::Type::Ptr(Space::Global),
            Type::Event => self.size_type(),
            _ => self.types.pointee(ty).map_or(ir::Type::I32, |pointee| ir::Type::Ptr(pointee.space())),
        }
    }

    /// A function's parameters and results. An aggregate goes by a pointer, which for a result is the first parameter.
    pub(super) fn signature(self, function: &Function) -> (Vec<ir::Type>, Vec<ir::Type>) {
        let flatten = |&ty: &Type| match ty.is_aggregate() {
            true => std::iter::repeat_n(ir::Type::Ptr(Space::Private), 1),
            false => std::iter::repeat_n(self.lane_type(ty), ty.lanes()),
        };
        let (parameters, result) = (function.parameters.iter().flat_map(flatten), flatten(&function.result));
        if function.result.is_aggregate() {
            (result.chain(parameters).collect(), Vec::new())
        } else {
            (parameters.collect(), result.collect())
        }
    }

    /// The scalars of a type, unless it is large or has a union in it.
    pub(super) fn runs(self, ty: Type) -> Option<Vec<Run>> {
        let (mut runs, mut budget) = (Vec::new(), SMALL_AGGREGATE);
        self.add_runs(ty, 0, &mut runs, &mut budget).map(|()| runs)
    }

    fn add_runs(self, ty: Type, offset: u32, runs: &mut Vec<Run>, budget: &mut u32) -> Option<()> {
        let types = self.types;
        match ty {
            _ if types.size(ty) == 0 => Some(()),
            Type::Array(id) => {
                let array = types.array(id);
                (0..array.length?)
                    .try_for_each(|index| self.add_runs(array.element, offset + index * array.stride, runs, budget))
            }
            Type::Record(id) if types.record(id).kind == RecordKind::Union => None,
            Type::Record(id) => types
                .record(id)
                .fields
                .iter()
                .try_for_each(|field| self.add_runs(field.ty.ty, offset + field.offset, runs, budget)),
            _ => {
                *budget = budget.checked_sub(ty.lanes() as u32)?;
                let (count, ty) = (ty.lanes(), if ty == Type::BOOL { ir::Type::I8 } else { self.lane_type(ty) });
                let end = |run: &Run| run.offset + run.count as u32 * self.target.size_of(ty);
                match runs.last_mut() {
                    Some(last) if last.ty == ty && end(last) == offset && last.count + count <= WIDEST_ACCESS => {
                        last.count += count
                    }
                    _ => runs.push(Run { offset, ty, count }),
                }
                Some(())
            }
        }
    }
}
