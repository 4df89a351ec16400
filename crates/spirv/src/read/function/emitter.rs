//! Appends instructions to a function. It knows values and their types, but no ids.

use cruller_ir::{Builder, BuiltinKey, Function, IntCond, Op as Ir, SourceType, Space, Target, Type, Value, Values};

use super::operand::Operand;
use crate::error::{Result, bail, ensure};
use crate::read::budget::{Budget, VARIABLE_BYTES_PER_STEP};
use crate::read::declared::Declared;
use crate::read::output::Output;
use crate::read::ty::{Sign, Ty, scalar};
use crate::read::types::Types;

pub struct Emitter<'e> {
    pub ir: Builder,
    pub output: &'e mut Output,
    pub target: &'e Target,
    pub types: &'e Types<'e>,
    pub budget: &'e Budget,
    correctly_rounded_divide: bool,
}

impl<'e> Emitter<'e> {
    pub fn new(declared: &'e Declared, output: &'e mut Output, declaration: Function) -> Emitter<'e> {
        let &Declared { target, ref types, budget, options, .. } = declared;
        let correctly_rounded_divide = options.correctly_rounded_divide;
        Emitter { ir: Builder::new(declaration), output, target, types, budget, correctly_rounded_divide }
    }

    /// An operation on two scalars, which must suit each other.
    pub fn binary(&mut self, op: Ir, a: Value, b: Value) -> Result<Value> {
        let args = match op {
            Ir::Shl | Ir::ShrS | Ir::ShrU => [a, self.zext_or_trunc(b, Type::I32)?],
            _ if self.ir.ty(a) != self.ir.ty(b) => bail!("the operands' types differ"),
            Ir::FDiv if self.correctly_rounded_divide && self.ir.ty(a) == Type::F32 => {
                return self.scalar_builtin("__divide_rounded", &[a, b], Sign::Unsigned, Type::F32);
            }
            _ => [a, b],
        };
        Ok(self.ir.op(op, &args))
    }

    pub fn shift(&mut self, op: Ir, value: Value, bits: u32) -> Value {
        self.ir.op_const(op, value, bits.into())
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.ir.op_const(Ir::Xor, value, u64::MAX)
    }

    /// Clears all but the lowest `count` bits.
    pub fn low_bits(&mut self, value: Value, count: u32) -> Value {
        self.ir.op_const(Ir::And, value, (1 << count) - 1)
    }

    /// Whether an integer is not zero.
    pub fn is_nonzero(&mut self, value: Value) -> Value {
        self.ir.op_const(Ir::ICmp(IntCond::Ne), value, 0)
    }

    /// An integer of this sign, as another type.
    pub fn resize(&mut self, value: Value, to: Type, sign: Sign) -> Result<Value> {
        ensure!(self.ir.ty(value).is_int() && to.is_int(), "an integer is needed");
        Ok(self.ir.resize(value, to, sign))
    }

    pub fn zext_or_trunc(&mut self, value: Value, to: Type) -> Result<Value> {
        self.resize(value, to, Sign::Unsigned)
    }

    /// An integer as a `size_t`.
    pub fn as_size(&mut self, number: &Operand) -> Result<Operand> {
        let size = self.target.size_type();
        Ok(Operand::number(size, self.zext_or_trunc(number.scalar()?, size)?))
    }

    /// An integer made of these, the lowest bits first.
    pub fn join(&mut self, pieces: &[Value], ty: Type) -> Value {
        let zero = self.ir.constant(ty, 0);
        (0..).zip(pieces).fold(zero, |all, (index, &piece)| {
            let wide = self.ir.zext_or_trunc(piece, ty);
            let placed = self.shift(Ir::Shl, wide, index * self.ir.ty(piece).bits());
            self.ir.op(Ir::Or, &[all, placed])
        })
    }

    /// Between pointers, or a pointer and an integer.
    pub fn cast_pointer(&mut self, value: Value, to: Type) -> Result<Value> {
        let size = self.target.size_type();
        Ok(match (self.ir.ty(value), to) {
            (from, _) if from == to => value,
            (Type::Ptr(_), Type::Ptr(_)) => self.ir.typed(Ir::SpaceCast, &[value], to),
            (Type::Ptr(_), _) => {
                let number = self.ir.typed(Ir::PtrToInt, &[value], size);
                self.zext_or_trunc(number, to)?
            }
            (_, Type::Ptr(_)) => {
                let number = self.zext_or_trunc(value, size)?;
                self.ir.typed(Ir::IntToPtr, &[number], to)
            }
            _ => bail!("a pointer is needed"),
        })
    }

    /// The same bits as another scalar type.
    pub fn reinterpret(&mut self, value: Value, to: Type) -> Result<Value> {
        let from = self.ir.ty(value);
        if from == to || from.space().is_some() || to.space().is_some() {
            return self.cast_pointer(value, to);
        }
        ensure!(from.bits() == to.bits(), "the types' sizes differ");
        Ok(self.ir.typed(Ir::Bitcast, &[value], to))
    }

    /// A constant `size_t`.
    pub fn size(&mut self, bits: u64) -> Value {
        self.ir.constant(self.target.size_type(), bits)
    }

    pub fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.size(bytes);
        self.ir.op(Ir::PtrAdd, &[pointer, bytes])
    }

    /// The address of new private memory for one value.
    pub fn temporary(&mut self, ty: &Ty, align: u32) -> Result<Value> {
        self.budget.spend(ty.size as usize / VARIABLE_BYTES_PER_STEP)?;
        let slot = self.ir.slot(ty.size, align);
        Ok(self.ir.typed(Ir::SlotAddr(slot), &[], Type::Ptr(Space::Private)))
    }

    /// Calls the overload of `name` for these arguments, each with the sign of its integers.
    pub fn builtin(&mut self, name: &str, args: &[(&Operand, Sign)], result: Option<&Ty>) -> Result<Values> {
        let params = args.iter().map(|&(arg, sign)| self.types.source_type(&arg.ty, sign)).collect::<Result<_>>()?;
        let values: Values = args.iter().flat_map(|(arg, _)| arg.values.iter().copied()).collect();
        let results = result.map(|ty| self.types.scalars(ty)).transpose()?.unwrap_or_default();
        Ok(self.call_builtin(BuiltinKey { name: name.into(), params }, &values, &results))
    }

    /// The same for a built-in of scalars, whose integers all have one sign.
    pub fn scalar_builtin(&mut self, name: &str, args: &[Value], sign: Sign, result: Type) -> Result<Value> {
        ensure!(args.iter().all(|&arg| self.ir.ty(arg).space().is_none()), "a number is needed");
        let params = args.iter().map(|&arg| SourceType::Number(scalar(self.ir.ty(arg), sign), 1)).collect();
        Ok(self.call_builtin(BuiltinKey { name: name.into(), params }, args, &[result])[0])
    }

    pub fn call_builtin(&mut self, key: BuiltinKey, args: &[Value], results: &[Type]) -> Values {
        let callee = self.output.builtin(key, args.iter().map(|&arg| self.ir.ty(arg)).collect(), results);
        self.ir.multi(Ir::Call(callee), args, results)
    }
}
