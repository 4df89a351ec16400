//! Constants, specialisation constants, and the initialisers of variables.

use std::borrow::Cow;

use cruller_ir::{Function, Global, InstData, Op as Ir, Relocation, Type, Value};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, Op};

use crate::annotations::Annotations;
use crate::binary::{Id, Instruction, Words};
use crate::body::Body;
use crate::clk::FILTER_NEAREST;
use crate::module::Translator;
use crate::types::Ty;
use crate::{Error, Result, Specialization, bail, ensure};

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

/// The most that one instruction has room for. The rest follow in an `OpConstantCompositeContinuedINTEL`.
const MOST_PARTS: usize = u16::MAX as usize - 3;

pub fn specializations(instructions: &[Instruction]) -> Result<Vec<Specialization>> {
    let annotations = Annotations::new(instructions)?;
    let mut sizes = FxHashMap::default();
    let mut found = Vec::new();
    for instruction in instructions {
        match (instruction.op, instruction.operands.0) {
            (Op::TypeBool, &[ty, ..]) => drop(sizes.insert(ty, 1)),
            (Op::TypeInt | Op::TypeFloat, &[ty, bits @ (8 | 16 | 32 | 64), ..]) => {
                sizes.insert(ty, bits as usize / 8);
            }
            // The build refuses a constant of any other type, and says why.
            (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, &[ty, id, ..])
                if let Some(&size) = sizes.get(&ty) =>
            {
                found.extend(annotations.number(id, Decoration::SpecId).map(|id| Specialization { id, size }));
            }
            _ => {}
        }
    }
    Ok(found)
}

impl<'a> Translator<'a> {
    pub fn constant(&self, id: Id) -> Result<&(Ty, Constant<'a>)> {
        self.constants.get(&id).ok_or_else(|| Error(format!("%{id} is not defined here")))
    }

    /// The value of an integer constant.
    pub fn integer(&self, id: Id) -> Result<u64> {
        let (ty, constant) = self.constant(id)?;
        match (ty.lanes()?, constant) {
            ((ty, 1), Constant::Zero) if ty.is_int() => Ok(0),
            ((ty, 1), Constant::Leaves(leaves)) if let (true, &[Leaf::Bits(bits)]) = (ty.is_int(), &leaves[..]) => {
                Ok(bits)
            }
            _ => bail!("%{id} is not an integer constant"),
        }
    }

    pub fn read_constant(&mut self, op: Op, ty: &Ty, id: Id, mut words: Words<'a>) -> Result<Constant<'a>> {
        let bits = match op {
            Op::ConstantNull | Op::Undef => return Ok(Constant::Zero),
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let parts = (ty.parts() as usize).min(MOST_PARTS);
                ensure!(
                    (parts..=ty.parts() as usize).contains(&words.0.len()) && !words.0.is_empty() || ty.count == 0,
                    "the parts do not match the type"
                );
                return Ok(Constant::Composite(words.0.into()));
            }
            Op::SpecConstantOp => return self.evaluate(ty, id, words).map(Constant::Leaves),
            Op::ConstantSampler => {
                let [addressing @ 0..=4, normalized @ 0..=1, linear @ 0..=1] = words.take()? else {
                    bail!("no such sampler")
                };
                (addressing << 1 | normalized | FILTER_NEAREST << linear).into()
            }
            Op::ConstantTrue | Op::SpecConstantTrue => self.specialized(id, ty)?.is_none_or(|bits| bits != 0).into(),
            Op::ConstantFalse | Op::SpecConstantFalse => self.specialized(id, ty)?.is_some_and(|bits| bits != 0).into(),
            _ => {
                let (scalar, _) = ty.lanes()?;
                ty.literal(self.specialized(id, ty)?.unwrap_or(words.number(scalar.bits())?))?
            }
        };
        ensure!(ty.count == 1 && !ty.is_aggregate(), "a scalar type is needed");
        Ok(Constant::Leaves(vec![Leaf::Bits(bits)]))
    }

    /// What the application set a constant to, if anything.
    fn specialized(&self, id: Id, ty: &Ty) -> Result<Option<u64>> {
        let wanted = self.annotations.number(id, Decoration::SpecId);
        let Some((number, bytes)) = self.options.constants.iter().find(|(number, _)| Some(*number) == wanted) else {
            return Ok(None);
        };
        ensure!(bytes.len() == ty.size as usize, "specialisation constant {number} takes {} bytes", ty.size);
        Ok(Some(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    }

    /// Translates an `OpSpecConstantOp` as the instruction that it names, and runs the result.
    fn evaluate(&mut self, ty: &Ty, id: Id, words: Words<'a>) -> Result<Vec<Leaf>> {
        let mut body = Body::new(self, Function::default());
        let results = body.specialization(ty, id, words)?;
        let function = body.finish();
        self.verify(&function)?;
        let mut known = FxHashMap::default();
        let leaf = |known: &FxHashMap<Value, Leaf>, value| {
            function.as_const(value).map(Leaf::Bits).or_else(|| known.get(&value).copied())
        };
        for inst in function.all_insts().filter(|inst| inst.results().len() == 1) {
            let args: Option<Vec<_>> = inst.args.iter().map(|&arg| leaf(&known, arg)).collect();
            known.extend(args.and_then(|args| self.fold(&function, inst, &args)).map(|value| (inst.result(), value)));
        }
        let leaves: Vec<Leaf> =
            (0..).zip(results).map(|(index, value)| leaf(&known, value).unwrap_or(Leaf::Late(id, index))).collect();
        if leaves.iter().any(|leaf| matches!(leaf, Leaf::Late(..))) {
            self.late.insert(id, (ty.clone(), words));
        }
        Ok(leaves)
    }

    fn fold(&self, function: &Function, inst: &InstData, args: &[Leaf]) -> Option<Leaf> {
        let (Ir::Call(callee), &[Leaf::Bits(a), Leaf::Bits(b)]) = (inst.op, args) else {
            return fold_operation(function, inst.op, inst, args);
        };
        let ty = function.ty(inst.result());
        match self.module.functions[callee].name.as_str() {
            "__divide_rounded" => fold_operation(function, Ir::FDiv, inst, args),
            // A remainder is exact, so a wider type gives the same one.
            "fmod" => {
                let rest = f64::from_bits(convert(a, ty, Type::F64)?) % f64::from_bits(convert(b, ty, Type::F64)?);
                convert(rest.to_bits(), Type::F64, ty).map(Leaf::Bits)
            }
            _ => None,
        }
    }

    /// Calls `visit` with the offset, type and value of each scalar. Without `zeroes`, parts that are null are left out.
    pub fn each_leaf(
        &self,
        id: Id,
        (offset, ty): (u32, &Ty),
        zeroes: bool,
        visit: &mut impl FnMut(u32, Type, Leaf) -> Result<()>,
    ) -> Result<()> {
        self.spend(1)?;
        let leaves = match &self.constant(id)?.1 {
            Constant::BuiltIn(_) => bail!("a built-in variable has no constant address"),
            Constant::Composite(parts) => {
                ensure!(
                    parts.len() == ty.parts() as usize && (!parts.is_empty() || ty.count == 0),
                    "%{id} has the wrong type"
                );
                return (0..).zip(&**parts).try_for_each(|(index, &part)| {
                    let (at, ty) = ty.part(index)?;
                    self.each_leaf(part, (offset + at, &ty), zeroes, visit)
                });
            }
            Constant::Zero if !zeroes => return Ok(()),
            Constant::Zero => &[][..],
            Constant::Leaves(leaves) => {
                ensure!(leaves.len() == ty.count as usize, "%{id} has the wrong type");
                leaves
            }
        };
        let mut leaves = leaves.iter().copied();
        for run in self.runs(ty)? {
            for lane in 0..run.count.into() {
                let at = offset + run.offset + lane * self.target.size_of(run.ty);
                visit(at, run.ty, leaves.next().unwrap_or(Leaf::Bits(0)))?;
            }
        }
        Ok(())
    }

    /// The bytes and relocations of a variable of type `ty` that starts as the constant `id`.
    pub fn initialiser(&self, id: Id, ty: &Ty) -> Result<(Vec<u8>, Vec<Relocation>)> {
        let (mut bytes, mut relocations) = (Vec::new(), Vec::new());
        self.each_leaf(id, (0, ty), false, &mut |offset, scalar, leaf| {
            let size = self.target.size_of(scalar) as usize;
            match leaf {
                Leaf::Bits(bits) => {
                    self.spend((offset as usize - bytes.len()) / 64)?;
                    bytes.resize(offset as usize, 0);
                    bytes.extend(&bits.to_le_bytes()[..size]);
                }
                Leaf::Address(target, addend) => {
                    ensure!(size * 8 == self.target.pointer_bits as usize, "an address does not fit {size} bytes");
                    relocations.push(Relocation { offset, target, addend });
                }
                Leaf::Late(id, _) => bail!("%{id} is not known until run time, so it cannot initialise a variable"),
            }
            Ok(())
        })?;
        Ok((bytes, relocations))
    }
}

fn convert(bits: u64, from: Type, to: Type) -> Option<u64> {
    if from == to { Some(bits) } else { cruller_opt::evaluate(Ir::FConvert, from, &[bits], to) }
}

fn fold_operation(function: &Function, op: Ir, inst: &InstData, args: &[Leaf]) -> Option<Leaf> {
    use Leaf::{Address, Bits};
    let to = function.ty(inst.result());
    let signed = |bits| to.signed(bits);
    Some(match (op, args) {
        (Ir::GlobalAddr(global), []) => Address(global, 0),
        (Ir::SpaceCast | Ir::PtrToInt | Ir::IntToPtr, &[same]) => same,
        (Ir::Select, &[Bits(condition), a, b]) => {
            if condition != 0 {
                a
            } else {
                b
            }
        }
        (Ir::PtrAdd | Ir::Add, &[Address(global, addend), Bits(bits)]) => {
            Address(global, addend.wrapping_add(function.ty(inst.args[1]).signed(bits)))
        }
        (Ir::Add, &[Bits(bits), Address(global, addend)]) => Address(global, addend.wrapping_add(signed(bits))),
        (Ir::Sub, &[Address(one, a), Address(other, b)]) if one == other => Bits(a.wrapping_sub(b) as u64 & to.mask()),
        // These are undefined, which is no error: the application may set other values, or never use the result.
        (Ir::DivS | Ir::DivU | Ir::RemS | Ir::RemU, [_, Bits(0)]) => Bits(0),
        (Ir::Sub, &[Address(global, addend), Bits(bits)]) => Address(global, addend.wrapping_sub(signed(bits))),
        (Ir::PtrAdd, &[Bits(base), Bits(offset)]) => Bits(base.wrapping_add(offset)),
        (op, _) => {
            let bits = args.iter().map(|leaf| if let Bits(bits) = *leaf { Some(bits) } else { None });
            Bits(cruller_opt::evaluate(op, function.ty(*inst.args.first()?), &bits.collect::<Option<Vec<_>>>()?, to)?)
        }
    })
}
