//! The table of a module's constants, and the scalars that they stand for.

use std::borrow::Cow;

use cruller_ir::{Global, Target, Type};
use rustc_hash::FxHashMap;
use spirv::BuiltIn;

use super::budget::Budget;
use super::ty::Ty;
use super::types::Types;
use crate::binary::{Id, Words};
use crate::error::{Error, Result, bail, ensure};

/// One scalar of a constant.
#[derive(Clone, Copy, Debug)]
pub enum Leaf {
    Bits(u64),
    /// A variable's address plus this many bytes.
    Address(Global, i64),
    /// This scalar of an `OpSpecConstantOp` that only the device can compute, such as the low bits of an address.
    Late(Id, u32),
}

/// Anything declared outside functions that has a value. Composites are kept as trees, since they can be huge.
pub enum Constant<'a> {
    /// Also what is undefined.
    Zero,
    Leaves(Vec<Leaf>),
    Composite(Cow<'a, [Id]>),
    /// The address of a built-in variable.
    BuiltIn(BuiltIn),
}

/// What a walk over a constant does with the parts that are null.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    Visit,
    Skip,
}

pub struct Constants<'a> {
    target: &'a Target,
    budget: &'a Budget,
    by_id: FxHashMap<Id, (Ty, Constant<'a>)>,
    /// The operands of each `OpSpecConstantOp` whose value is left to run time.
    late: FxHashMap<Id, Words<'a>>,
}

impl<'a> Constants<'a> {
    pub fn new(target: &'a Target, budget: &'a Budget) -> Constants<'a> {
        Constants { target, budget, by_id: FxHashMap::default(), late: FxHashMap::default() }
    }

    pub fn define(&mut self, id: Id, ty: Ty, constant: Constant<'a>) -> Result<()> {
        ensure!(self.by_id.insert(id, (ty, constant)).is_none(), "%{id} is defined twice");
        Ok(())
    }

    /// Adds to a composite the parts that its own instruction had no room for.
    pub fn continue_composite(&mut self, id: Id, more: &[Id]) -> Result<()> {
        let Some((_, Constant::Composite(parts))) = self.by_id.get_mut(&id) else {
            bail!("there is no composite to continue");
        };
        parts.to_mut().extend(more);
        Ok(())
    }

    pub fn leave_to_run_time(&mut self, id: Id, operands: Words<'a>) {
        self.late.insert(id, operands);
    }

    /// The operands of the constant that a [`Leaf::Late`] names.
    pub fn late_operands(&self, id: Id) -> Words<'a> {
        self.late[&id]
    }

    pub fn find(&self, id: Id) -> Option<&(Ty, Constant<'a>)> {
        self.by_id.get(&id)
    }

    pub fn get(&self, id: Id) -> Result<&(Ty, Constant<'a>)> {
        self.find(id).ok_or_else(|| Error(format!("%{id} is not defined here")))
    }

    /// The value of an integer constant.
    pub fn integer(&self, id: Id) -> Result<u64> {
        let (ty, constant) = self.get(id)?;
        let is_integer = matches!(ty.lanes()?, (lane, 1) if lane.is_int());
        match constant {
            Constant::Zero if is_integer => Ok(0),
            Constant::Leaves(leaves) if is_integer && let [Leaf::Bits(bits)] = leaves[..] => Ok(bits),
            _ => bail!("%{id} is not an integer constant"),
        }
    }

    /// Calls `visit` with the offset, type and value of each scalar of `id`, which is a `ty` at `offset`.
    pub fn each_leaf(
        &self,
        types: &Types,
        id: Id,
        (offset, ty): (u32, &Ty),
        nulls: Nulls,
        visit: &mut impl FnMut(u32, Type, Leaf) -> Result<()>,
    ) -> Result<()> {
        self.budget.spend(1)?;
        let leaves = match &self.get(id)?.1 {
            Constant::BuiltIn(_) => bail!("a built-in variable has no constant address"),
            Constant::Composite(parts) => {
                ensure!(
                    parts.len() == ty.parts() as usize && (!parts.is_empty() || ty.count == 0),
                    "%{id} has the wrong type"
                );
                return (0..).zip(&**parts).try_for_each(|(index, &part)| {
                    let (at, ty) = ty.part(index)?;
                    self.each_leaf(types, part, (offset + at, &ty), nulls, visit)
                });
            }
            Constant::Zero if nulls == Nulls::Skip => return Ok(()),
            Constant::Zero => &[][..],
            Constant::Leaves(leaves) => {
                ensure!(leaves.len() == ty.count as usize, "%{id} has the wrong type");
                leaves
            }
        };
        let mut leaves = leaves.iter().copied();
        for run in types.runs(ty)? {
            for lane in 0..run.count.into() {
                let at = offset + run.offset + lane * self.target.size_of(run.ty);
                visit(at, run.ty, leaves.next().unwrap_or(Leaf::Bits(0)))?;
            }
        }
        Ok(())
    }
}
