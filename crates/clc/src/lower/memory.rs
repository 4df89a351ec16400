//! Where objects are, and reading, writing, copying and initialising them.

use cruller_ir::{self as ir, Access, Event, IntCond, Op, Space, Value, Values};
use smallvec::{SmallVec, smallvec};

use super::statement::FunctionLowering;
use crate::ast::{ExprId, ExprKind, Swizzle, VarId};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{Type, Types};

/// The most scalars in an aggregate that is copied or cleared field by field, so that it can stay in registers.
const SMALL_AGGREGATE: u32 = 64;
/// The fewest bytes in a private array that is better kept as a table in constant memory, if it never changes.
const TABLE_BYTES: u32 = 64;
/// The most values in one load or store.
const WIDEST_ACCESS: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) address: Value,
    align: u32,
    volatile: bool,
}

impl Place {
    pub(super) fn new(address: Value, align: u32) -> Place {
        Place { address, align, volatile: false }
    }

    fn access(self) -> Access {
        Access { volatile: self.volatile, ..Access::aligned(self.align) }
    }

    /// The alignment that is left after moving by a multiple of `step`.
    fn align_after(self, step: u32) -> u32 {
        1 << (self.align | step).trailing_zeros()
    }
}

/// An object, or some lanes of one.
#[derive(Clone, Copy)]
pub(super) struct Target {
    place: Place,
    swizzle: Option<Swizzle>,
    ty: Type,
}

/// Consecutive scalars of one type within an aggregate.
struct Run {
    offset: u32,
    ty: ir::Type,
    count: usize,
}

impl FunctionLowering<'_, '_, '_> {
    fn types(&self) -> &Types {
        &self.unit.types
    }

    pub(super) fn lane_type(&self, ty: Type) -> ir::Type {
        self.outer.lane_type(self.unit, ty)
    }

    /// Makes an address in the entry block, where every use can see it.
    fn entry_address(&mut self, op: Op, space: Space) -> Value {
        let block = std::mem::replace(&mut self.builder.block, ir::Function::ENTRY);
        let address = self.builder.typed(op, &[], ir::Type::Ptr(space));
        self.builder.block = block;
        address
    }

    fn slot(&mut self, ty: Type, align: u32, name: Option<Symbol>) -> Place {
        let slot = self.builder.slot(self.types().size(ty).max(1), align);
        self.builder.func.slots[slot].name = name.map(|name| self.outer.session.names.get(name).into());
        Place::new(self.entry_address(Op::SlotAddr(slot), Space::Private), align)
    }

    pub(super) fn temporary(&mut self, ty: Type) -> Place {
        self.slot(ty, self.types().align(ty.into()), None)
    }

    pub(super) fn home(&mut self, id: VarId, site: Loc) -> Place {
        if let Some(&known) = self.homes.get(&id) {
            return known;
        }
        let var = &self.unit.vars[id];
        let place = match var.ty.space() {
            Space::Private if self.outer.checks => self.slot(var.ty.ty, var.align, Some(var.name)),
            Space::Private => {
                let table = (!var.may_change).then(|| self.table(id)).flatten();
                let name = self.outer.session.options.describes_variables.then_some(var.name);
                table.unwrap_or_else(|| self.slot(var.ty.ty, var.align, name))
            }
            space => {
                let global = self.outer.global(self.unit, id, site);
                Place::new(self.entry_address(Op::GlobalAddr(global), space), var.align)
            }
        };
        self.homes.insert(id, place);
        place
    }

    /// The initial value of a large private array, in constant memory, if that value is known.
    fn table(&mut self, id: VarId) -> Option<Place> {
        let var = &self.unit.vars[id];
        let is_large = matches!(var.ty.ty, Type::Array(_)) && self.types().size(var.ty.ty) >= TABLE_BYTES;
        let initializer = var.initializer.as_ref().filter(|_| is_large && !var.ty.qualifiers.is_volatile)?;
        let is_dense = self.types().size(var.ty.ty) as usize / initializer.parts.len().max(1) <= 128;
        let data = is_dense.then(|| self.unit.evaluate(initializer).ok())?.filter(|data| data.pointers.is_empty())?;
        let global = self.outer.add_global(self.unit, id, Space::Constant, Some(data.bytes));
        Some(Place::new(self.entry_address(Op::GlobalAddr(global), Space::Constant), var.align))
    }

    /// Runs a private variable's initialiser.
    pub(super) fn initialize(&mut self, id: VarId) -> Place {
        let var = &self.unit.vars[id];
        self.locate(var.loc);
        let home = Place { volatile: var.ty.qualifiers.is_volatile, ..self.home(id, var.loc) };
        let is_table = self.builder.ty(home.address) == ir::Type::Ptr(Space::Constant);
        let Some(initializer) = var.initializer.as_ref().filter(|_| !is_table) else { return home };
        if let Some(table) = (initializer.parts.len() > 4 * SMALL_AGGREGATE as usize).then(|| self.table(id)).flatten()
        {
            self.copy(home, table, var.ty.ty);
            return home;
        }
        if initializer.has_gaps {
            self.clear(home, var.ty.ty);
        }
        for &(offset, expr) in &initializer.parts {
            if self.is_full() {
                break;
            }
            let part = self.displaced(home, offset);
            self.evaluate_into(part, expr);
        }
        home
    }

    /// Evaluates an expression of any type, and puts its value at `place`.
    pub(super) fn evaluate_into(&mut self, place: Place, expr: ExprId) {
        let ty = self.unit[expr].ty;
        if ty.is_aggregate() {
            let source = self.place(expr);
            self.locate(self.unit[expr].loc);
            self.copy(place, source, ty);
        } else {
            let values = self.value(expr);
            self.store(place, &values);
        }
    }

    /// Where the object that an expression names is. Any other value is put in a temporary.
    pub(super) fn place(&mut self, expr: ExprId) -> Place {
        self.find(expr, true)
    }

    /// As [`Self::place`]. An object that is not `accessed`, but only has its address taken, need not exist.
    pub(super) fn find(&mut self, expr: ExprId, accessed: bool) -> Place {
        let node = &self.unit[expr];
        let place = match node.kind {
            ExprKind::Var(var) if !self.settled.contains_key(&var) => self.home(var, node.loc),
            ExprKind::Literal(var) => self.initialize(var),
            ExprKind::Deref(pointer) => Place::new(self.scalar(pointer), self.types().align(node.qualified())),
            ExprKind::Member(whole, offset) => {
                let whole = self.find(whole, accessed);
                self.displaced(whole, offset)
            }
            ExprKind::Index(whole, index) => {
                let (first, index) = (self.find(whole, accessed), self.scalar(index));
                if accessed && (self.outer.checks || self.outer.session.options.describes_variables) {
                    self.watch_subscript(whole, [first.address, index], node.loc);
                }
                self.element(first, index, self.types().size(node.ty))
            }
            _ => self.computed_place(expr),
        };
        Place { volatile: node.qualifiers.is_volatile, ..place }
    }

    /// An index can leave an array and stay within the object around it, where no check of the address would notice.
    fn watch_subscript(&mut self, array: ExprId, operands: [Value; 2], loc: Loc) {
        let length = match (self.unit[array].kind, self.unit[array].ty) {
            (ExprKind::Var(_), _) => None,
            (_, Type::Array(id)) => self.types().arrays[id].length,
            (_, vector) => Some(vector.lanes() as u32),
        };
        // A last member of one element often stands for more.
        if let Some(length @ 2..) = length {
            self.locate(loc);
            self.builder.inst(Op::Watch(Event::Subscript { length }), &operands, &[]);
        }
    }

    fn computed_place(&mut self, expr: ExprId) -> Place {
        let ty = self.unit[expr].ty;
        match self.unit[expr].kind {
            ExprKind::Call(function, arguments) if ty.is_aggregate() => {
                let result = self.temporary(ty);
                self.call(expr, function, arguments, Some(result));
                result
            }
            ExprKind::Assign(target, value) if ty.is_aggregate() => {
                let (source, target) = (self.place(value), self.place(target));
                self.locate(self.unit[expr].loc);
                self.copy(target, source, ty);
                target
            }
            ExprKind::Comma(first, second) => {
                self.discard(first);
                self.place(second)
            }
            ExprKind::Block(block, Some(value)) => {
                self.statement(block);
                self.place(value)
            }
            ExprKind::Conditional(condition, then, otherwise) if ty.is_aggregate() => {
                let result = self.temporary(ty);
                self.diamond(condition, [then, otherwise], |lowering, arm| {
                    lowering.evaluate_into(result, arm);
                    Values::new()
                });
                result
            }
            _ => {
                let (values, result) = (self.value(expr), self.temporary(ty));
                self.store(result, &values);
                result
            }
        }
    }

    fn displaced(&mut self, place: Place, offset: u32) -> Place {
        if offset == 0 {
            return place;
        }
        let bytes = self.builder.constant(self.outer.session.target.size_type(), offset.into());
        Place {
            address: self.builder.op(Op::PtrAdd, &[place.address, bytes]),
            align: place.align_after(offset),
            ..place
        }
    }

    pub(super) fn element(&mut self, first: Place, index: Value, stride: u32) -> Place {
        let ty = self.builder.ty(index);
        let (bytes, step) = match self.builder.func.as_const(index) {
            Some(0) => return first,
            Some(known) => {
                (self.builder.constant(ty, known.wrapping_mul(stride.into())), (known as u32).wrapping_mul(stride))
            }
            None if stride == 1 => (index, 1),
            None => {
                let size = self.builder.constant(ty, stride.into());
                (self.builder.op(Op::Mul, &[index, size]), stride)
            }
        };
        Place { address: self.builder.op(Op::PtrAdd, &[first.address, bytes]), align: first.align_after(step), ..first }
    }

    pub(super) fn target(&mut self, expr: ExprId) -> Target {
        let ty = self.unit[expr].ty;
        match self.unit[expr].kind {
            ExprKind::Swizzle(vector, swizzle) => Target { place: self.place(vector), swizzle: Some(swizzle), ty },
            _ => Target { place: self.place(expr), swizzle: None, ty },
        }
    }

    pub(super) fn read(&mut self, Target { place, swizzle, ty }: Target) -> Values {
        let lane_type = self.lane_type(ty);
        let Some(swizzle) = swizzle else { return self.load(place, lane_type, ty.lanes()) };
        let lanes = (0..ty.lanes()).map(|index| swizzle.lane(index));
        if self.outer.checks {
            // The lanes between may be another work-item's, or not written yet.
            let read_lane = |lane: usize| {
                let start = self.displaced(place, lane as u32 * lane_type.bits() / 8);
                self.load(start, lane_type, 1)[0]
            };
            return lanes.map(read_lane).collect();
        }
        let (first, last) = (lanes.clone().min().unwrap_or(0), lanes.clone().max().unwrap_or(0));
        let start = self.displaced(place, first as u32 * lane_type.bits() / 8);
        let span = self.load(start, lane_type, last - first + 1);
        lanes.map(|lane| span[lane - first]).collect()
    }

    /// Touches only the named lanes, since other work-items may own the rest.
    pub(super) fn write(&mut self, Target { place, swizzle, ty }: Target, values: &[Value]) {
        let Some(swizzle) = swizzle else { return self.store(place, values) };
        let mut lanes: SmallVec<[(usize, Value); 16]> =
            values.iter().enumerate().map(|(index, &value)| (swizzle.lane(index), value)).collect();
        lanes.sort_unstable_by_key(|&(lane, _)| lane);
        for run in lanes.chunk_by(|a, b| a.0 + 1 == b.0) {
            let start = self.displaced(place, run[0].0 as u32 * self.lane_type(ty).bits() / 8);
            self.store(start, &run.iter().map(|&(_, value)| value).collect::<Values>());
        }
    }

    fn load(&mut self, place: Place, ty: ir::Type, count: usize) -> Values {
        if ty != ir::Type::I1 {
            return self.builder.load(place.access(), place.address, ty, count);
        }
        let (byte, zero) = (self.load(place, ir::Type::I8, 1)[0], self.builder.constant(ir::Type::I8, 0));
        smallvec![self.builder.op(Op::ICmp(IntCond::Ne), &[byte, zero])]
    }

    pub(super) fn store(&mut self, place: Place, values: &[Value]) {
        if self.builder.ty(values[0]) == ir::Type::I1 {
            let byte = self.resize(values[0], ir::Type::I8, false);
            return self.store(place, &[byte]);
        }
        self.builder.store(place.access(), place.address, values);
    }

    fn copy(&mut self, to: Place, from: Place, ty: Type) {
        let Some(runs) = self.runs(ty) else {
            let (size, align) = (self.types().size(ty), Access::aligned(to.align.min(from.align)).align);
            self.builder.inst(Op::Copy { size, align }, &[to.address, from.address], &[]);
            return;
        };
        for run in runs {
            let (source, destination) = (self.displaced(from, run.offset), self.displaced(to, run.offset));
            let values = self.load(source, run.ty, run.count);
            self.store(destination, &values);
        }
    }

    fn clear(&mut self, place: Place, ty: Type) {
        let Some(runs) = self.runs(ty) else {
            self.builder.inst(
                Op::Zero { size: self.types().size(ty), align: place.access().align },
                &[place.address],
                &[],
            );
            return;
        };
        for run in runs {
            let (part, zero) = (self.displaced(place, run.offset), self.builder.constant(run.ty, 0));
            self.store(part, &Values::from_elem(zero, run.count));
        }
    }

    /// The scalars of a type, unless it is large or has a union in it.
    fn runs(&self, ty: Type) -> Option<Vec<Run>> {
        let (mut runs, mut budget) = (Vec::new(), SMALL_AGGREGATE);
        self.add_runs(ty, 0, &mut runs, &mut budget).map(|()| runs)
    }

    fn add_runs(&self, ty: Type, offset: u32, runs: &mut Vec<Run>, budget: &mut u32) -> Option<()> {
        let types = self.types();
        match ty {
            _ if types.size(ty) == 0 => Some(()),
            Type::Array(id) => {
                let array = types.arrays[id];
                (0..array.length?)
                    .try_for_each(|index| self.add_runs(array.element, offset + index * array.stride, runs, budget))
            }
            Type::Record(id) if types.records[id].is_union => None,
            Type::Record(id) => types.records[id]
                .fields
                .iter()
                .try_for_each(|field| self.add_runs(field.ty.ty, offset + field.offset, runs, budget)),
            _ => {
                *budget = budget.checked_sub(ty.lanes() as u32)?;
                let (count, ty) = (ty.lanes(), if ty == Type::BOOL { ir::Type::I8 } else { self.lane_type(ty) });
                let end = |run: &Run| run.offset + run.count as u32 * self.outer.session.target.size_of(ty);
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
