//! The walk over an expression, which decides the order of evaluation.
//!
//! An expression is lowered for its [value](Expressions::value), for its [place](Expressions::place) in memory, or
//! for a [branch](Expressions::branch) on it. Each of the three needs the others for its operands.

use cruller_ir::{self as ir, Block, Event, IntCond, Op, Space, Value, Values};
use smallvec::smallvec;

use super::arithmetic::{self, compare_with_zero, complement, each, is_nonzero, masks, negate, resize};
use super::emitter::Emitter;
use super::memory::{Lvalue, Place};
use super::representation::SMALL_AGGREGATE;
use super::speculation::is_cheap;
use super::variables::{self, Variables};
use crate::ast::{Contraction, ExprId, ExprKind, ExprList, FunctionId, StmtId, Swizzle, Unit, VarId, Yields};
use crate::operator::{BinaryOp, UnaryOp};
use crate::source::Loc;
use crate::types::{Sign, Type};

/// The most parts of an initialiser that are stored one by one, where a table could be copied.
const MOST_STORED_PARTS: usize = 4 * SMALL_AGGREGATE as usize;

/// Why an object's place is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Access,
    /// The object then need not exist.
    Address,
}

pub(super) struct Expressions<'e, 'p, 'a> {
    pub(super) unit: &'e Unit,
    pub(super) emitter: Emitter<'e, 'p, 'a>,
    pub(super) variables: Variables<'e>,
    /// The targets of the compound assignments being lowered, and their old values once read.
    updates: Vec<(Lvalue, Values)>,
    /// For statement expressions.
    lower_statement: fn(&mut Expressions, StmtId),
}

impl<'e, 'p, 'a> Expressions<'e, 'p, 'a> {
    pub(super) fn new(
        unit: &'e Unit,
        emitter: Emitter<'e, 'p, 'a>,
        variables: Variables<'e>,
        lower_statement: fn(&mut Expressions, StmtId),
    ) -> Self {
        Expressions { unit, emitter, variables, updates: Vec::new(), lower_statement }
    }

    fn locate(&mut self, expr: ExprId) {
        self.emitter.locate(self.unit[expr].loc);
    }

    fn lane_type(&self, expr: ExprId) -> ir::Type {
        self.emitter.representation().lane_type(self.unit[expr].ty)
    }
}

/// Values.
impl Expressions<'_, '_, '_> {
    /// The lanes of an expression that is not an aggregate.
    pub(super) fn value(&mut self, expr: ExprId) -> Values {
        use ExprKind::*;
        let node = &self.unit[expr];
        match node.kind {
            Const(bits) => self.emitter.constant(node.ty, bits),
            _ if self.emitter.is_full() && node.ty != Type::Void => self.emitter.constant(node.ty, 0),
            Var(var) if let Some(values) = self.variables.kept(var) => values.clone(),
            Var(_) | Literal(_) | Deref(_) | Member(..) | Index(..) => self.object_value(expr),
            Swizzle(vector, swizzle) => self.swizzle(expr, vector, swizzle),
            Address(object) => smallvec![self.place_for(object, Purpose::Address).address],
            Convert(from) => self.conversion(from, node.ty),
            Reinterpret(from) => self.reinterpretation(expr, from),
            Unary(UnaryOp::Not, _) if !node.ty.is_vector() => self.truth_as_int(expr),
            Unary(op, operand) => self.unary(expr, op, operand),
            Binary { op, .. } if op.gives_truth() && !node.ty.is_vector() => self.truth_as_int(expr),
            Binary { op, left, right, contraction } => self.binary(expr, op, [left, right], contraction),
            Offset(pointer, count) => self.offset(pointer, count),
            Assign(target, value) => self.assignment(expr, target, value),
            Update { target, value, yields } => self.update(expr, target, value, yields),
            Updated => self.updated(expr),
            Conditional(condition, then, otherwise) => self.conditional(condition, [then, otherwise]),
            Comma(first, second) => {
                self.discard(first);
                self.value(second)
            }
            Vector(parts) => self.concatenation(parts),
            Shuffle(operands) => self.shuffle(operands),
            Call(function, arguments) => self.call(expr, function, arguments, None),
            Builtin(builtin, arguments) => {
                let values = self.concatenation(arguments);
                self.locate(expr);
                self.emitter.call_builtin(builtin, &values)
            }
            Printf(arguments) => self.printf(expr, arguments),
            Block(block, value) => {
                (self.lower_statement)(self, block);
                value.map_or_else(Values::new, |value| self.value(value))
            }
            BlockNumber(function) => self.emitter.block_number(function, node.loc),
            Callee(_) => Values::new(),
        }
    }

    pub(super) fn scalar(&mut self, expr: ExprId) -> Value {
        self.value(expr)[0]
    }

    /// Evaluates an expression of any type for its effects.
    pub(super) fn discard(&mut self, expr: ExprId) {
        if self.unit[expr].ty.is_aggregate() {
            self.place(expr);
        } else {
            self.value(expr);
        }
    }

    fn object_value(&mut self, expr: ExprId) -> Values {
        let object = self.lvalue(expr);
        self.locate(expr);
        if object.ty == Type::Void { Values::new() } else { self.emitter.read(object) }
    }

    fn swizzle(&mut self, expr: ExprId, vector: ExprId, swizzle: Swizzle) -> Values {
        let is_in_memory = match self.unit[vector].kind {
            ExprKind::Var(var) => self.variables.kept(var).is_none(),
            kind => matches!(kind, ExprKind::Deref(_) | ExprKind::Member(..) | ExprKind::Index(..)),
        };
        if is_in_memory {
            return self.object_value(expr);
        }
        // The fourth lane of a vector of three can be named, and has no particular value.
        let lanes = self.value(vector);
        (0..self.unit[expr].ty.lanes()).map(|index| lanes[swizzle.lane(index).min(lanes.len() - 1)]).collect()
    }

    fn concatenation(&mut self, parts: ExprList) -> Values {
        self.unit.list(parts).iter().flat_map(|&part| self.value(part)).collect()
    }

    fn shuffle(&mut self, operands: ExprList) -> Values {
        let (vectors, indices) = self.unit.list(operands).split_at(2);
        let lanes: Values = vectors.iter().flat_map(|&vector| self.value(vector)).collect();
        indices.iter().map(|&index| lanes[self.unit.as_const(index).unwrap_or(0) as usize % lanes.len()]).collect()
    }

    fn conversion(&mut self, operand: ExprId, to: Type) -> Values {
        match to {
            Type::Void => {
                self.discard(operand);
                Values::new()
            }
            Type::BOOL => smallvec![self.condition(operand)],
            _ => {
                let (lanes, from, representation) =
                    (self.value(operand), self.unit[operand].ty, self.emitter.representation());
                let convert = |builder: &mut _, lane| arithmetic::convert(builder, representation, lane, from, to);
                let lanes = each(&mut self.emitter.builder, lanes, convert);
                if lanes.len() == to.lanes() { lanes } else { Values::from_elem(lanes[0], to.lanes()) }
            }
        }
    }

    fn reinterpretation(&mut self, expr: ExprId, operand: ExprId) -> Values {
        let (lanes, lane_type) = (self.value(operand), self.lane_type(expr));
        arithmetic::reinterpret(&mut self.emitter.builder, lanes, lane_type, self.unit[expr].ty.lanes())
    }

    fn unary(&mut self, expr: ExprId, op: UnaryOp, operand: ExprId) -> Values {
        let (lanes, lane_type) = (self.value(operand), self.lane_type(expr));
        let builder = &mut self.emitter.builder;
        match op {
            UnaryOp::Negate => each(builder, lanes, negate),
            UnaryOp::Complement => each(builder, lanes, complement),
            UnaryOp::Not => {
                let truths = each(builder, lanes, is_nonzero);
                let falsehoods = each(builder, truths, complement);
                masks(builder, falsehoods, lane_type)
            }
        }
    }

    fn operands(&mut self, [left, right]: [ExprId; 2]) -> [Values; 2] {
        let early = is_updated(self.unit, left).then(|| self.value(right));
        [self.value(left), early.unwrap_or_else(|| self.value(right))]
    }

    fn binary(&mut self, expr: ExprId, op: BinaryOp, operands: [ExprId; 2], contraction: Contraction) -> Values {
        if op.gives_truth() {
            let (truths, lane_type) = (self.comparison(op, operands), self.lane_type(expr));
            return masks(&mut self.emitter.builder, truths, lane_type);
        }
        let operation = arithmetic::operation(op, self.unit[expr].ty);
        if contraction == Contraction::Allowed
            && matches!(operation, Op::FAdd | Op::FSub)
            && operands.iter().any(|&operand| as_product(self.unit, operand).is_some())
        {
            return self.fused(expr, op, operands);
        }
        let [left, right] = self.operands(operands);
        self.locate(expr);
        left.into_iter().zip(right).map(|(a, b)| self.emitter.arithmetic(operation, a, b)).collect()
    }

    /// A sum or difference with a product in it. Of two products, the left one fuses, as in Clang.
    fn fused(&mut self, expr: ExprId, op: BinaryOp, [left, right]: [ExprId; 2]) -> Values {
        let (on_left, subtracts) = (as_product(self.unit, left).is_some(), op == BinaryOp::Sub);
        let (product, term) = if on_left { (left, right) } else { (right, left) };
        let Product { factors, is_negated } = as_product(self.unit, product).expect("the caller found a product");
        let early = (!on_left && !is_updated(self.unit, term)).then(|| self.value(term));
        let [mut a, b] = self.operands(factors);
        let mut c = early.unwrap_or_else(|| self.value(term));
        self.locate(expr);
        let builder = &mut self.emitter.builder;
        if is_negated != (subtracts && !on_left) {
            a = each(builder, a, negate);
        }
        if subtracts && on_left {
            c = each(builder, c, negate);
        }
        (0..a.len()).map(|lane| builder.op(Op::Fma, &[a[lane], b[lane], c[lane]])).collect()
    }

    fn offset(&mut self, pointer: ExprId, count: ExprId) -> Values {
        let (start, count) = (Place::new(self.scalar(pointer), 1), self.scalar(count));
        smallvec![self.emitter.memory().element(start, count, self.unit.types.stride(self.unit[pointer].ty)).address]
    }

    fn assignment(&mut self, expr: ExprId, target: ExprId, value: ExprId) -> Values {
        let (values, target) = (self.value(value), self.lvalue(target));
        self.locate(expr);
        self.emitter.memory().write(target, &values);
        values
    }

    fn update(&mut self, expr: ExprId, target: ExprId, value: ExprId, yields: Yields) -> Values {
        let target = self.lvalue(target);
        self.updates.push((target, Values::new()));
        let new = self.value(value);
        let (_, old) = self.updates.pop().expect("it was pushed above");
        self.locate(expr);
        self.emitter.memory().write(target, &new);
        if yields == Yields::Old { old } else { new }
    }

    fn updated(&mut self, expr: ExprId) -> Values {
        self.locate(expr);
        let (target, old) = self.updates.last_mut().expect("only an update holds this");
        *old = self.emitter.read(*target);
        old.clone()
    }

    fn conditional(&mut self, condition: ExprId, arms: [ExprId; 2]) -> Values {
        let choices = if self.unit[condition].ty.is_vector() {
            let lanes = self.value(condition);
            each(&mut self.emitter.builder, lanes, |builder, mask| compare_with_zero(builder, IntCond::LtS, mask))
        } else if arms.iter().all(|&arm| is_cheap(self.unit, arm)) {
            smallvec![self.condition(condition)]
        } else {
            return self.diamond(condition, arms, Self::value);
        };
        let [then, otherwise] = arms.map(|arm| self.value(arm));
        let lanes = choices.iter().cycle().zip(then).zip(otherwise);
        lanes.map(|((&choice, a), b)| self.emitter.builder.op(Op::Select, &[choice, a, b])).collect()
    }

    /// `result` is where an aggregate result goes.
    fn call(&mut self, expr: ExprId, function: FunctionId, arguments: ExprList, result: Option<Place>) -> Values {
        let mut values: Values = result.map(|place| place.address).into_iter().collect();
        for &argument in self.unit.list(arguments) {
            values.extend(self.argument(argument));
        }
        self.locate(expr);
        self.emitter.call(function, &values, self.unit[expr].loc)
    }

    fn argument(&mut self, argument: ExprId) -> Values {
        let node = &self.unit[argument];
        if !node.ty.is_aggregate() {
            return self.value(argument);
        }
        // A call's result is in a temporary already, which the callee is free to change.
        if let ExprKind::Call(..) = node.kind {
            return smallvec![self.place(argument).address];
        }
        let copy = self.emitter.temporary(node.ty);
        self.evaluate_into(copy, argument);
        smallvec![copy.address]
    }

    fn printf(&mut self, expr: ExprId, arguments: ExprList) -> Values {
        let values = self.concatenation(arguments);
        self.locate(expr);
        smallvec![self.emitter.builder.op(Op::Printf, &values)]
    }
}

/// Places.
impl Expressions<'_, '_, '_> {
    /// Where the object that an expression names is. Any other value is put in a temporary.
    fn place(&mut self, expr: ExprId) -> Place {
        self.place_for(expr, Purpose::Access)
    }

    fn place_for(&mut self, expr: ExprId, purpose: Purpose) -> Place {
        let (node, types) = (&self.unit[expr], &self.unit.types);
        let place = match node.kind {
            ExprKind::Var(var) if self.variables.kept(var).is_none() => {
                self.variables.place(&mut self.emitter, var, node.loc)
            }
            ExprKind::Literal(var) => self.initialize(var),
            ExprKind::Deref(pointer) => Place::new(self.scalar(pointer), types.align(node.qualified())),
            ExprKind::Member(whole, offset) => {
                let whole = self.place_for(whole, purpose);
                self.emitter.memory().displaced(whole, offset)
            }
            ExprKind::Index(whole, index) => {
                let (first, index) = (self.place_for(whole, purpose), self.scalar(index));
                if purpose == Purpose::Access && self.emitter.describes_variables() {
                    self.watch_subscript(whole, [first.address, index], node.loc);
                }
                self.emitter.memory().element(first, index, types.size(node.ty))
            }
            _ => self.computed_place(expr),
        };
        place.qualified(node.qualifiers)
    }

    /// An index can leave an array and stay within the object around it, where no check of the address would notice.
    fn watch_subscript(&mut self, array: ExprId, operands: [Value; 2], loc: Loc) {
        let length = match (self.unit[array].kind, self.unit[array].ty) {
            (ExprKind::Var(_), _) => None,
            (_, Type::Array(id)) => self.unit.types.array(id).length,
            (_, vector) => Some(vector.lanes() as u32),
        };
        // A last member of one element often stands for more.
        if let Some(length @ 2..) = length {
            self.emitter.locate(loc);
            self.emitter.builder.inst(Op::Watch(Event::Subscript { length }), &operands, &[]);
        }
    }

    fn computed_place(&mut self, expr: ExprId) -> Place {
        let ty = self.unit[expr].ty;
        match self.unit[expr].kind {
            ExprKind::Call(function, arguments) if ty.is_aggregate() => {
                let result = self.emitter.temporary(ty);
                self.call(expr, function, arguments, Some(result));
                result
            }
            ExprKind::Assign(target, value) if ty.is_aggregate() => {
                let (source, target) = (self.place(value), self.place(target));
                self.locate(expr);
                self.emitter.memory().copy(target, source, ty);
                target
            }
            ExprKind::Comma(first, second) => {
                self.discard(first);
                self.place(second)
            }
            ExprKind::Block(block, Some(value)) => {
                (self.lower_statement)(self, block);
                self.place(value)
            }
            ExprKind::Conditional(condition, then, otherwise) if ty.is_aggregate() => {
                let result = self.emitter.temporary(ty);
                self.diamond(condition, [then, otherwise], |expressions, arm| {
                    expressions.evaluate_into(result, arm);
                    Values::new()
                });
                result
            }
            _ => {
                let (values, result) = (self.value(expr), self.emitter.temporary(ty));
                self.emitter.memory().store(result, &values);
                result
            }
        }
    }

    /// Only the named lanes are accessed here, but another compiler may load the whole vector.
    fn watch_vector(&mut self, vector: ExprId, place: Place, loc: Loc) {
        if self.emitter.is_checking_build()
            && self.emitter.builder.ty(place.address) != ir::Type::Ptr(ir::Space::Private)
        {
            let size = self.unit.types.size(self.unit[vector].ty);
            self.emitter.locate(loc);
            self.emitter.builder.inst(Op::Watch(Event::Vector { size }), &[place.address], &[]);
        }
    }

    fn lvalue(&mut self, expr: ExprId) -> Lvalue {
        let ty = self.unit[expr].ty;
        match self.unit[expr].kind {
            ExprKind::Swizzle(vector, swizzle) => {
                let place = self.place(vector);
                self.watch_vector(vector, place, self.unit[expr].loc);
                Lvalue { place, swizzle: Some(swizzle), ty }
            }
            _ => Lvalue { place: self.place(expr), swizzle: None, ty },
        }
    }

    /// Evaluates an expression of any type, and puts its value at `place`.
    pub(super) fn evaluate_into(&mut self, place: Place, expr: ExprId) {
        let ty = self.unit[expr].ty;
        if ty.is_aggregate() {
            let source = self.place(expr);
            self.locate(expr);
            self.emitter.memory().copy(place, source, ty);
        } else {
            let values = self.value(expr);
            self.emitter.memory().store(place, &values);
        }
    }

    /// Runs a private variable's initialiser.
    pub(super) fn initialize(&mut self, id: VarId) -> Place {
        let var = &self.unit.vars[id];
        self.emitter.locate(var.loc);
        let place = self.variables.place(&mut self.emitter, id, var.loc).qualified(var.ty.qualifiers);
        let is_table = self.emitter.builder.ty(place.address) == ir::Type::Ptr(Space::Constant);
        let Some(initializer) = var.initializer.as_ref().filter(|_| !is_table) else { return place };
        if initializer.parts.len() > MOST_STORED_PARTS
            && let Some(table) = variables::table(&mut self.emitter, self.unit, id)
        {
            self.emitter.memory().copy(place, table, var.ty.ty);
            return place;
        }
        if initializer.has_gaps {
            self.emitter.memory().clear(place, var.ty.ty);
        }
        for &(offset, expr) in &initializer.parts {
            if self.emitter.is_full() {
                break;
            }
            let part = self.emitter.memory().displaced(place, offset);
            self.evaluate_into(part, expr);
        }
        place
    }
}

/// Conditions.
impl Expressions<'_, '_, '_> {
    /// Ends the block with a jump to `then` if a scalar is not zero, and to `otherwise` if it is.
    pub(super) fn branch(&mut self, condition: ExprId, then: Block, otherwise: Block) {
        let condition = tested(self.unit, condition);
        let node = &self.unit[condition];
        match node.kind {
            ExprKind::Const(bits) if node.ty.is_integer() => {
                self.emitter.builder.jump(if bits != 0 { then } else { otherwise }, &[])
            }
            ExprKind::Unary(UnaryOp::Not, operand) => self.branch(operand, otherwise, then),
            ExprKind::Binary { op, left, right, .. } if op.is_logical() && !is_cheap(self.unit, right) => {
                let undecided = self.emitter.new_block();
                let (holds, fails) = if op == BinaryOp::And { (undecided, otherwise) } else { (then, undecided) };
                self.branch(left, holds, fails);
                self.emitter.switch_to(undecided);
                self.branch(right, then, otherwise);
            }
            _ => {
                let holds = self.condition(condition);
                self.emitter.builder.branch(holds, then, otherwise);
            }
        }
    }

    /// Whether a scalar is not zero, as an `i1`.
    fn condition(&mut self, expr: ExprId) -> Value {
        let expr = tested(self.unit, expr);
        match self.unit[expr].kind {
            ExprKind::Unary(UnaryOp::Not, operand) => {
                let holds = self.condition(operand);
                complement(&mut self.emitter.builder, holds)
            }
            ExprKind::Binary { op, left, right, .. } if op.is_comparison() => self.comparison(op, [left, right])[0],
            ExprKind::Binary { op, left, right, .. } if op.is_logical() => self.short_circuit(op, left, right),
            _ => {
                let value = self.scalar(expr);
                is_nonzero(&mut self.emitter.builder, value)
            }
        }
    }

    fn truth_as_int(&mut self, expr: ExprId) -> Values {
        let holds = self.condition(expr);
        smallvec![resize(&mut self.emitter.builder, holds, ir::Type::I32, Sign::Unsigned)]
    }

    /// An `i1` for each lane.
    fn comparison(&mut self, op: BinaryOp, operands: [ExprId; 2]) -> Values {
        let operation = arithmetic::operation(op, self.unit[operands[0]].ty);
        let (operands, builder) = (self.operands(operands), &mut self.emitter.builder);
        let [left, right] =
            operands.map(|lanes| if op.is_logical() { each(builder, lanes, is_nonzero) } else { lanes });
        left.into_iter().zip(right).map(|(a, b)| builder.op(operation, &[a, b])).collect()
    }

    fn short_circuit(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Value {
        let first = self.condition(left);
        if is_cheap(self.unit, right) {
            let second = self.condition(right);
            return self.emitter.builder.op(if op == BinaryOp::And { Op::And } else { Op::Or }, &[first, second]);
        }
        let (undecided, join) = (self.emitter.new_block(), self.emitter.new_block());
        let builder = &mut self.emitter.builder;
        let decided =
            ir::Edge { to: join, args: smallvec![builder.constant(ir::Type::I1, (op == BinaryOp::Or).into())] };
        if op == BinaryOp::And {
            builder.branch(first, undecided, decided);
        } else {
            builder.branch(first, decided, undecided);
        }
        self.emitter.switch_to(undecided);
        let second = self.condition(right);
        self.emitter.builder.jump(join, &[second]);
        self.emitter.switch_to(join);
        self.emitter.builder.func.add_param(join, ir::Type::I1)
    }

    /// Runs `lower` on the arm that the condition picks, and joins the values.
    fn diamond(&mut self, condition: ExprId, arms: [ExprId; 2], lower: impl Fn(&mut Self, ExprId) -> Values) -> Values {
        let [then, otherwise, join] = std::array::from_fn(|_| self.emitter.new_block());
        self.branch(condition, then, otherwise);
        let mut values = Values::new();
        for (block, arm) in [then, otherwise].into_iter().zip(arms) {
            self.emitter.switch_to(block);
            values = lower(self, arm);
            self.emitter.builder.jump(join, &values);
        }
        self.emitter.switch_to(join);
        let func = &mut self.emitter.builder.func;
        values.into_iter().map(|value| func.add_param(join, func.ty(value))).collect()
    }
}

/// Skips conversions that keep a value's truth.
fn tested(unit: &Unit, mut expr: ExprId) -> ExprId {
    while let ExprKind::Convert(from) = unit[expr].kind
        && (unit[expr].ty == Type::BOOL || unit[from].ty == Type::BOOL)
    {
        expr = from;
    }
    expr
}

/// Whether this is the old value in a compound assignment, which is read after the other operand is computed.
fn is_updated(unit: &Unit, expr: ExprId) -> bool {
    match unit[expr].kind {
        ExprKind::Convert(from) => is_updated(unit, from),
        kind => matches!(kind, ExprKind::Updated),
    }
}

/// `a * b` or `-(a * b)`.
struct Product {
    factors: [ExprId; 2],
    is_negated: bool,
}

fn as_product(unit: &Unit, expr: ExprId) -> Option<Product> {
    let inner = if let ExprKind::Unary(UnaryOp::Negate, inner) = unit[expr].kind { inner } else { expr };
    let ExprKind::Binary { op: BinaryOp::Mul, left, right, .. } = unit[inner].kind else { return None };
    Some(Product { factors: [left, right], is_negated: inner != expr })
}
