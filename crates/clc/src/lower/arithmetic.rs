//! Operators and conversions, lane by lane.

use cruller_ir::{self as ir, FloatCond, IntCond, Op, Value, Values};
use smallvec::smallvec;

use super::statement::FunctionLowering;
use crate::ast::{ExprId, ExprKind, UnaryOp};
use crate::operator::BinaryOp;
use crate::types::Type;

fn is_signed(ty: Type) -> bool {
    matches!(ty, Type::Number(scalar, _) if scalar.is_signed_int())
}

/// The operation for floats, for signed integers and for unsigned ones.
fn operations(op: BinaryOp) -> [Op; 3] {
    use {FloatCond as F, IntCond as I};
    let compare = |float, signed, unsigned| [Op::FCmp(float), Op::ICmp(signed), Op::ICmp(unsigned)];
    match op {
        BinaryOp::Add => [Op::FAdd, Op::Add, Op::Add],
        BinaryOp::Sub => [Op::FSub, Op::Sub, Op::Sub],
        BinaryOp::Mul => [Op::FMul, Op::Mul, Op::Mul],
        BinaryOp::Div => [Op::FDiv, Op::DivS, Op::DivU],
        BinaryOp::Rem => [Op::RemS, Op::RemS, Op::RemU],
        BinaryOp::Shl => [Op::Shl; 3],
        BinaryOp::Shr => [Op::ShrS, Op::ShrS, Op::ShrU],
        BinaryOp::BitAnd | BinaryOp::And => [Op::And; 3],
        BinaryOp::BitOr | BinaryOp::Or => [Op::Or; 3],
        BinaryOp::BitXor => [Op::Xor; 3],
        BinaryOp::Eq => compare(F::Eq, I::Eq, I::Eq),
        BinaryOp::Ne => compare(F::Ne, I::Ne, I::Ne),
        BinaryOp::Lt => compare(F::Lt, I::LtS, I::LtU),
        BinaryOp::Le => compare(F::Le, I::LeS, I::LeU),
        BinaryOp::Gt => compare(F::Gt, I::GtS, I::GtU),
        BinaryOp::Ge => compare(F::Ge, I::GeS, I::GeU),
    }
}

impl FunctionLowering<'_, '_, '_> {
    fn operation(&self, op: BinaryOp, ty: Type) -> Op {
        operations(op)[if self.lane_type(ty).is_float() { 0 } else { 2 - usize::from(is_signed(ty)) }]
    }

    fn each(&mut self, lanes: Values, mut lower: impl FnMut(&mut Self, Value) -> Value) -> Values {
        lanes.into_iter().map(|lane| lower(self, lane)).collect()
    }

    pub(super) fn resize(&mut self, value: Value, to: ir::Type, signed: bool) -> Value {
        match self.builder.func.as_const(value) {
            Some(bits) => {
                self.builder.constant(to, if signed { self.builder.ty(value).signed(bits) as u64 } else { bits })
            }
            None => self.builder.resize(value, to, signed),
        }
    }

    pub(super) fn compare_with_zero(&mut self, condition: IntCond, value: Value) -> Value {
        let zero = self.builder.constant(self.builder.ty(value), 0);
        self.builder.op(Op::ICmp(condition), &[value, zero])
    }

    pub(super) fn is_nonzero(&mut self, value: Value) -> Value {
        let ty = self.builder.ty(value);
        match ty {
            ir::Type::I1 => value,
            _ if ty.is_float() => {
                let zero = self.builder.constant(ty, 0);
                self.builder.op(Op::FCmp(FloatCond::Ne), &[value, zero])
            }
            _ => self.compare_with_zero(IntCond::Ne, value),
        }
    }

    pub(super) fn complement(&mut self, value: Value) -> Value {
        let ones = self.builder.constant(self.builder.ty(value), u64::MAX);
        self.builder.op(Op::Xor, &[value, ones])
    }

    fn negate(&mut self, value: Value) -> Value {
        let ty = self.builder.ty(value);
        if ty.is_float() {
            return self.builder.op(Op::FNeg, &[value]);
        }
        let zero = self.builder.constant(ty, 0);
        self.builder.op(Op::Sub, &[zero, value])
    }

    /// Truth as a vector has it: all ones in a lane.
    fn masks(&mut self, truths: Values, ty: Type) -> Values {
        let lane = self.lane_type(ty);
        self.each(truths, |lowering, truth| lowering.resize(truth, lane, true))
    }

    pub(super) fn unary(&mut self, expr: ExprId, op: UnaryOp, operand: ExprId) -> Values {
        let ty = self.unit[expr].ty;
        if op == UnaryOp::Not && !ty.is_vector() {
            return self.truth_as_int(expr);
        }
        let lanes = self.value(operand);
        match op {
            UnaryOp::Negate => self.each(lanes, Self::negate),
            UnaryOp::Complement => self.each(lanes, Self::complement),
            UnaryOp::Not => {
                let truths = self.each(lanes, Self::is_nonzero);
                let falsehoods = self.each(truths, Self::complement);
                self.masks(falsehoods, ty)
            }
        }
    }

    /// Whether this is the old value in a compound assignment, which is read after the other operand is computed.
    fn is_updated(&self, expr: ExprId) -> bool {
        match self.unit[expr].kind {
            ExprKind::Convert(from) => self.is_updated(from),
            kind => matches!(kind, ExprKind::Updated),
        }
    }

    fn operands(&mut self, [left, right]: [ExprId; 2]) -> [Values; 2] {
        let early = self.is_updated(left).then(|| self.value(right));
        [self.value(left), early.unwrap_or_else(|| self.value(right))]
    }

    /// An `i1` for each lane.
    pub(super) fn comparison(&mut self, op: BinaryOp, operands: [ExprId; 2]) -> Values {
        let operation = self.operation(op, self.unit[operands[0]].ty);
        let [left, right] = self
            .operands(operands)
            .map(|lanes| if op.is_logical() { self.each(lanes, Self::is_nonzero) } else { lanes });
        left.into_iter().zip(right).map(|(a, b)| self.builder.op(operation, &[a, b])).collect()
    }

    pub(super) fn binary(&mut self, expr: ExprId, op: BinaryOp, operands: [ExprId; 2], contract: bool) -> Values {
        let ty = self.unit[expr].ty;
        if op.gives_truth() {
            let truths = self.comparison(op, operands);
            return self.masks(truths, ty);
        }
        let operation = self.operation(op, ty);
        if contract
            && matches!(operation, Op::FAdd | Op::FSub)
            && operands.iter().any(|&operand| self.product(operand).is_some())
        {
            return self.fused(expr, op == BinaryOp::Sub, operands);
        }
        let [left, right] = self.operands(operands);
        self.locate(self.unit[expr].loc);
        left.into_iter().zip(right).map(|(a, b)| self.lane_operation(operation, a, b)).collect()
    }

    fn lane_operation(&mut self, op: Op, a: Value, b: Value) -> Value {
        let options = self.outer.session.options;
        let is_user_division = op == Op::FDiv && self.builder.ty(a) == ir::Type::F32 && !self.is_library;
        let (op, b) = match op {
            Op::Shl | Op::ShrS | Op::ShrU => (op, self.resize(b, ir::Type::I32, false)),
            _ if is_user_division && options.correctly_rounded_divide_sqrt => return self.divide_rounded([a, b]),
            _ if is_user_division && (options.unsafe_math || options.fast_relaxed_math) => {
                (Op::FMul, self.builder.op(Op::Rcp, &[b]))
            }
            _ => (op, b),
        };
        self.builder.op(op, &[a, b])
    }

    /// The factors of `a * b` or `-(a * b)`, and whether it is the second.
    fn product(&self, expr: ExprId) -> Option<([ExprId; 2], bool)> {
        let (inner, negated) = match self.unit[expr].kind {
            ExprKind::Unary(UnaryOp::Negate, inner) => (inner, true),
            _ => (expr, false),
        };
        match self.unit[inner].kind {
            ExprKind::Binary { op: BinaryOp::Mul, left, right, .. } => Some(([left, right], negated)),
            _ => None,
        }
    }

    /// A sum or difference with a product in it. Of two products, the left one fuses, as in Clang.
    fn fused(&mut self, expr: ExprId, subtracts: bool, [left, right]: [ExprId; 2]) -> Values {
        let on_left = self.product(left).is_some();
        let (product, term) = if on_left { (left, right) } else { (right, left) };
        let (factors, negated) = self.product(product).expect("the caller found a product");
        let early = (!on_left && !self.is_updated(term)).then(|| self.value(term));
        let [mut a, b] = self.operands(factors);
        let mut c = early.unwrap_or_else(|| self.value(term));
        self.locate(self.unit[expr].loc);
        if negated != (subtracts && !on_left) {
            a = self.each(a, Self::negate);
        }
        if subtracts && on_left {
            c = self.each(c, Self::negate);
        }
        (0..a.len()).map(|lane| self.builder.op(Op::Fma, &[a[lane], b[lane], c[lane]])).collect()
    }

    pub(super) fn conversion(&mut self, expr: ExprId, operand: ExprId) -> Values {
        let (from, to) = (self.unit[operand].ty, self.unit[expr].ty);
        match to {
            Type::Void => {
                self.discard(operand);
                Values::new()
            }
            Type::BOOL => smallvec![self.condition(operand)],
            _ => {
                let lanes = self.value(operand);
                let lanes = self.each(lanes, |lowering, lane| lowering.convert_lane(lane, from, to));
                if lanes.len() == to.lanes() { lanes } else { Values::from_elem(lanes[0], to.lanes()) }
            }
        }
    }

    fn convert_lane(&mut self, mut value: Value, from: Type, to: Type) -> Value {
        let (source, target, size) =
            (self.builder.ty(value), self.lane_type(to), self.outer.session.target.size_type());
        let op = match (source, target) {
            _ if source == target => return value,
            (ir::Type::Ptr(_), ir::Type::Ptr(_)) => Op::SpaceCast,
            (ir::Type::Ptr(_), _) => {
                let address = self.builder.typed(Op::PtrToInt, &[value], size);
                return self.resize(address, target, false);
            }
            (_, ir::Type::Ptr(_)) => {
                value = self.resize(value, size, is_signed(from));
                Op::IntToPtr
            }
            _ if source.is_int() && target.is_int() => return self.resize(value, target, is_signed(from)),
            _ if source.is_int() => {
                if source == ir::Type::I1 {
                    value = self.resize(value, ir::Type::I32, false);
                }
                if is_signed(from) { Op::SToF } else { Op::UToF }
            }
            _ if target.is_float() => Op::FConvert,
            _ if is_signed(to) => Op::FToS,
            _ => Op::FToU,
        };
        self.builder.typed(op, &[value], target)
    }

    fn bitcast(&mut self, value: Value, to: ir::Type) -> Value {
        if self.builder.ty(value) == to { value } else { self.builder.typed(Op::Bitcast, &[value], to) }
    }

    pub(super) fn reinterpretation(&mut self, operand: ExprId, to: Type) -> Values {
        let lanes = self.value(operand);
        let (source, target) = (self.builder.ty(lanes[0]), self.lane_type(to));
        if source.bits() == target.bits() {
            return (0..to.lanes()).map(|lane| self.bitcast(lanes[lane.min(lanes.len() - 1)], target)).collect();
        }
        let [source_bits, target_bits] =
            [source, target].map(|ty| ir::Type::int(ty.bits()).expect("every float is as wide as an integer"));
        let lanes = self.each(lanes, |lowering, lane| lowering.bitcast(lane, source_bits));
        let regrouped =
            (0..to.lanes()).map(|lane| self.bits_at(&lanes, lane as u32 * target.bits(), target_bits)).collect();
        self.each(regrouped, |lowering, lane| lowering.bitcast(lane, target))
    }

    /// The integer at a bit offset in the lanes, taken as little-endian memory. What lies past them is zero.
    fn bits_at(&mut self, lanes: &[Value], offset: u32, ty: ir::Type) -> Value {
        let width = self.builder.ty(lanes[0]).bits();
        let shift = |lowering: &mut Self, op, value, by: u32| match lowering.builder.constant(ir::Type::I32, by.into())
        {
            _ if by == 0 => value,
            count => lowering.builder.op(op, &[value, count]),
        };
        let mut result = None;
        for (index, &lane) in
            (0..).zip(lanes.iter().skip((offset / width) as usize).take(ty.bits().div_ceil(width) as usize))
        {
            let lowered = shift(self, Op::ShrU, lane, offset % width);
            let resized = self.resize(lowered, ty, false);
            let part = shift(self, Op::Shl, resized, index * width);
            result = Some(result.map_or(part, |rest| self.builder.op(Op::Or, &[rest, part])));
        }
        result.unwrap_or_else(|| self.builder.constant(ty, 0))
    }
}
