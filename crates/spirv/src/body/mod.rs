//! The instructions of one function.

mod arithmetic;
mod atomic;
mod bits;
mod builtin;
mod composite;
mod control;
mod convert;
mod enqueue;
mod extended;
mod group;
mod helper;
mod image;
mod memory;
mod odd;
mod pipe;

use cruller_ir::{Builder, Function, Op as Ir, Space, Target, Type, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

pub use control::define;

use crate::binary::{Id, Words};
use crate::constant::{Constant, Leaf};
use crate::module::Translator;
use crate::types::Ty;
use crate::{Result, bail, ensure};

/// How many constants that are computed at run time may build on each other.
const MOST_LATE_LEVELS: u32 = 64;

/// A value, whose scalars are known to match its type.
#[derive(Clone)]
pub struct Operand {
    pub ty: Ty,
    pub values: Values,
}

impl Operand {
    fn scalar(&self) -> Result<Value> {
        let &[value] = &self.values[..] else { bail!("a scalar is needed") };
        Ok(value)
    }
}

/// An instruction that has a result.
#[derive(Clone, Copy)]
struct Computation<'t> {
    op: Op,
    ty: &'t Ty,
    id: Id,
    words: Words<'t>,
}

/// `None` if the instruction belongs to another family.
type Computed = Result<Option<Values>>;

pub struct Body<'m, 'a> {
    module: &'m mut Translator<'a>,
    ir: Builder,
    operands: FxHashMap<Id, Operand>,
    /// The pointers that were derived from a `Volatile` one.
    volatile: FxHashSet<Id>,
    /// The pointers that were derived from a built-in variable's.
    into_builtins: FxHashSet<Id>,
    late_level: u32,
}

impl<'m, 'a> Body<'m, 'a> {
    pub fn new(module: &'m mut Translator<'a>, declaration: Function) -> Body<'m, 'a> {
        Body {
            module,
            ir: Builder::new(declaration),
            operands: FxHashMap::default(),
            volatile: FxHashSet::default(),
            into_builtins: FxHashSet::default(),
            late_level: 0,
        }
    }

    pub fn finish(self) -> Function {
        self.ir.func
    }

    /// The value of an `OpSpecConstantOp`, whose operands start with the instruction that it stands for.
    pub fn specialization(&mut self, ty: &Ty, id: Id, mut words: Words) -> Result<Values> {
        let op = words.enumerant(Op::from_u32)?;
        self.evaluate(op, ty, id, words)
    }

    fn compute(&mut self, op: Op, ty: &Ty, id: Id, words: Words) -> Result<()> {
        let ty = &self.follow_builtin_copy(op, ty, id, words)?;
        let values = self.evaluate(op, ty, id, words)?;
        self.pass_on_volatility(op, id, words);
        self.define(id, ty, values)
    }

    fn evaluate(&mut self, op: Op, ty: &Ty, id: Id, words: Words) -> Result<Values> {
        let families: [fn(&mut Self, Computation) -> Computed; _] = [
            Body::odd_integers,
            Body::address,
            Body::arithmetic,
            Body::convert,
            Body::composite,
            Body::call,
            Body::extended,
            Body::atomic,
            Body::image,
            Body::group,
            Body::bits,
            |body, computation| pipe::compute(body, computation),
            |body, computation| enqueue::compute(body, computation),
        ];
        for family in families {
            if let Some(values) = family(self, Computation { op, ty, id, words })? {
                self.check_type(ty, &values)?;
                return Ok(self.with_sign_extended(ty, values));
            }
        }
        bail!("this instruction is not supported")
    }

    fn check_type(&self, ty: &Ty, values: &[Value]) -> Result<()> {
        let matches = self.module.scalars(ty)?.into_iter().eq(values.iter().map(|&value| self.ir.ty(value)));
        ensure!(matches, "the operands do not give the result's type");
        Ok(())
    }

    fn define(&mut self, id: Id, ty: &Ty, values: Values) -> Result<()> {
        ensure!(self.operands.insert(id, Operand { ty: ty.clone(), values }).is_none(), "%{id} is defined twice");
        Ok(())
    }

    fn type_of(&self, id: Id) -> Option<&Ty> {
        self.operands.get(&id).map(|operand| &operand.ty).or_else(|| Some(&self.module.constants.get(&id)?.0))
    }

    pub fn operand(&mut self, id: Id) -> Result<Operand> {
        if let Some(operand) = self.operands.get(&id) {
            self.module.spend(operand.values.len())?;
            return Ok(operand.clone());
        }
        let (ty, constant) = self.module.constant(id)?;
        let ty = ty.clone();
        if let Constant::BuiltIn(builtin) = *constant {
            return self.builtin_variable(builtin, ty);
        }
        let mut leaves = Vec::new();
        self.module.each_leaf(id, (0, &ty), true, &mut |_, scalar, leaf| {
            leaves.push((scalar, leaf));
            Ok(())
        })?;
        let values = leaves.into_iter().map(|(scalar, leaf)| self.leaf(scalar, leaf)).collect::<Result<_>>()?;
        Ok(Operand { ty, values })
    }

    fn operands<const N: usize>(&mut self, words: &mut Words) -> Result<[Operand; N]> {
        let operands = self.list(&words.take::<N>()?)?;
        Ok(operands.try_into().unwrap_or_else(|_| unreachable!("there is an operand for each id")))
    }

    fn list(&mut self, ids: &[Id]) -> Result<Vec<Operand>> {
        ids.iter().map(|&id| self.operand(id)).collect()
    }

    fn leaf(&mut self, ty: Type, leaf: Leaf) -> Result<Value> {
        let value = match leaf {
            Leaf::Bits(bits) if bits == 0 || ty.space().is_none() => return Ok(self.ir.constant(ty, bits)),
            Leaf::Bits(bits) => self.size(bits),
            Leaf::Late(id, index) => self.late_scalar(id, index)?,
            Leaf::Address(global, addend) => {
                let space = self.module.module.globals[global].space;
                let start = self.ir.typed(Ir::GlobalAddr(global), &[], Type::Ptr(space));
                self.offset(start, addend as u64)
            }
        };
        self.cast_pointer(value, ty)
    }

    fn late_scalar(&mut self, id: Id, index: u32) -> Result<Value> {
        ensure!(
            self.late_level < MOST_LATE_LEVELS,
            "constants computed at run time nest more than {MOST_LATE_LEVELS} deep"
        );
        let (ty, words) = self.module.late[&id].clone();
        self.late_level += 1;
        let values = self.specialization(&ty, id, words);
        self.late_level -= 1;
        Ok(values?[index as usize])
    }

    /// A constant `size_t`.
    fn size(&mut self, bits: u64) -> Value {
        self.ir.constant(self.module.target.size_type(), bits)
    }

    fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.size(bytes);
        self.ir.op(Ir::PtrAdd, &[pointer, bytes])
    }

    /// The address of new private memory for one value.
    fn temporary(&mut self, ty: &Ty, align: u32) -> Result<Value> {
        self.module.spend(ty.size as usize / 256)?;
        let slot = self.ir.slot(ty.size, align);
        Ok(self.ir.typed(Ir::SlotAddr(slot), &[], Type::Ptr(Space::Private)))
    }

    /// Gives the checker the name of the variable that was just made.
    fn name_last_slot(&mut self, variable: Id) {
        if let Some(slot) =
            self.ir.func.slots.values_mut().next_back().filter(|_| self.module.target.has(Target::CHECKS))
        {
            slot.name = self.module.annotations.name(variable).map(Into::into);
        }
    }

    /// Applies `each` to the operands' first lanes, then their second, and so on.
    fn lanewise<const N: usize>(
        &mut self,
        operands: [&Operand; N],
        mut each: impl FnMut(&mut Self, [Value; N]) -> Result<Value>,
    ) -> Result<Values> {
        let lanes = operands[0].values.len();
        ensure!(operands.iter().all(|operand| operand.values.len() == lanes), "the operands' lengths differ");
        (0..lanes).map(|lane| each(self, operands.map(|operand| operand.values[lane]))).collect()
    }
}
