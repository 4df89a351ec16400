//! The value of each id within one function.

use cruller_ir::{Function, Op as Ir, Type, Value, Values};
use rustc_hash::FxHashMap;
use spirv::Op;

use super::builtin_variable;
use super::emitter::Emitter;
use super::operand::{Computation, Operand};
use super::pointers::{self, Pointers};
use crate::binary::{Id, Words};
use crate::error::{Result, ensure};
use crate::read::constants::{Constant, Leaf, Nulls};
use crate::read::declared::Declared;
use crate::read::output::Output;
use crate::read::ty::Ty;

/// How many constants that are computed at run time may build on each other.
const MOST_LATE_LEVELS: u32 = 64;

/// Translates any instruction that has a result.
type Evaluate = fn(&mut Body, Computation) -> Result<Values>;

pub struct Body<'b> {
    pub declared: &'b Declared<'b>,
    pub emit: Emitter<'b>,
    results: FxHashMap<Id, Operand>,
    pointers: Pointers,
    /// An operand can be a constant that stands for an instruction, which is then translated where it is used.
    evaluate: Evaluate,
    late_level: u32,
}

impl<'b> Body<'b> {
    pub fn new(declared: &'b Declared, output: &'b mut Output, declaration: Function, evaluate: Evaluate) -> Body<'b> {
        let (emit, (results, pointers)) = (Emitter::new(declared, output, declaration), Default::default());
        Body { declared, emit, results, pointers, evaluate, late_level: 0 }
    }

    /// Translates an instruction, and keeps its result.
    pub fn compute(&mut self, computation: Computation) -> Result<()> {
        let ty = &self.pointers.result_type(&self.declared.constants, computation)?;
        let values = (self.evaluate)(self, Computation { ty, ..computation })?;
        if pointers::sources(computation).iter().any(|&source| self.is_volatile(source)) {
            self.pointers.mark_volatile(computation.id);
        }
        self.define(computation.id, ty, values)
    }

    /// The value of an `OpSpecConstantOp`, whose operands start with the instruction that it stands for.
    pub fn constant_operation(&mut self, ty: &Ty, id: Id, mut words: Words) -> Result<Values> {
        let op = words.enumerant(Op::from_u32)?;
        (self.evaluate)(self, Computation { op, ty, id, words })
    }

    pub fn define(&mut self, id: Id, ty: &Ty, values: Values) -> Result<()> {
        ensure!(self.results.insert(id, Operand { ty: ty.clone(), values }).is_none(), "%{id} is defined twice");
        Ok(())
    }

    pub fn type_of(&self, id: Id) -> Option<&Ty> {
        self.results.get(&id).map(|operand| &operand.ty).or_else(|| Some(&self.declared.constants.find(id)?.0))
    }

    pub fn is_volatile(&self, pointer: Id) -> bool {
        self.pointers.is_volatile(&self.declared.annotations, pointer, self.type_of(pointer))
    }

    pub fn operand(&mut self, id: Id) -> Result<Operand> {
        let Some(operand) = self.results.get(&id) else { return self.constant(id) };
        self.declared.budget.spend(operand.values.len())?;
        Ok(operand.clone())
    }

    pub fn scalar(&mut self, id: Id) -> Result<Value> {
        self.operand(id)?.scalar()
    }

    /// Takes the next `N` operands off `words`.
    pub fn operands<const N: usize>(&mut self, words: &mut Words) -> Result<[Operand; N]> {
        let operands = self.list(&words.take::<N>()?)?;
        Ok(operands.try_into().unwrap_or_else(|_| unreachable!("there is an operand for each id")))
    }

    pub fn list(&mut self, ids: &[Id]) -> Result<Vec<Operand>> {
        ids.iter().map(|&id| self.operand(id)).collect()
    }

    /// Anything that is declared outside functions is made again at each use.
    fn constant(&mut self, id: Id) -> Result<Operand> {
        let Declared { constants, types, .. } = self.declared;
        let (ty, constant) = constants.get(id)?;
        if let Constant::BuiltIn(builtin) = *constant {
            return builtin_variable::address(&mut self.emit, builtin, ty);
        }
        let mut leaves = Vec::new();
        constants.each_leaf(types, id, (0, ty), Nulls::Visit, &mut |_, scalar, leaf| {
            leaves.push((scalar, leaf));
            Ok(())
        })?;
        let values = leaves.into_iter().map(|(scalar, leaf)| self.leaf(scalar, leaf)).collect::<Result<_>>()?;
        Ok(Operand { ty: ty.clone(), values })
    }

    fn leaf(&mut self, ty: Type, leaf: Leaf) -> Result<Value> {
        let value = match leaf {
            Leaf::Bits(bits) if bits == 0 || ty.space().is_none() => return Ok(self.emit.ir.constant(ty, bits)),
            Leaf::Bits(bits) => self.emit.size(bits),
            Leaf::Late(id, index) => self.late_constant(id)?[index as usize],
            Leaf::Address(global, addend) => {
                let space = self.emit.output.module.globals[global].space;
                let start = self.emit.ir.typed(Ir::GlobalAddr(global), &[], Type::Ptr(space));
                self.emit.offset(start, addend as u64)
            }
        };
        self.emit.cast_pointer(value, ty)
    }

    fn late_constant(&mut self, id: Id) -> Result<Values> {
        ensure!(
            self.late_level < MOST_LATE_LEVELS,
            "constants computed at run time nest more than {MOST_LATE_LEVELS} deep"
        );
        let constants = &self.declared.constants;
        let (ty, _) = constants.get(id)?;
        self.late_level += 1;
        let values = self.constant_operation(ty, id, constants.late_operands(id));
        self.late_level -= 1;
        values
    }
}
