//! Specialisation constants: those that the application can set, and those that are computed from them.

use cruller_ir::{Function, InstData, Module, Op as Ir, Type, Value};
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use super::annotations::Annotations;
use super::constants::Leaf;
use super::declared::Declared;
use super::function;
use super::output::Output;
use super::ty::Ty;
use crate::binary::{self, Id, Words};
use crate::error::{Result, ensure};

/// A constant that the application can set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Specialization {
    pub id: u32,
    /// In bytes. A boolean takes one.
    pub size: usize,
}

/// Also checks that `bytes` are a sequence of instructions under a header of a known version.
pub fn specializations(bytes: &[u8]) -> Result<Vec<Specialization>> {
    let words = binary::words(bytes, binary::MOST_BYTES)?;
    let instructions = binary::instructions(&words)?;
    let annotations = Annotations::new(&instructions)?;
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

/// What the application set a constant to, if anything.
pub fn chosen_value(declared: &Declared, id: Id, ty: &Ty) -> Result<Option<u64>> {
    let wanted = declared.annotations.number(id, Decoration::SpecId);
    let Some((number, bytes)) = declared.options.constants.iter().find(|(number, _)| Some(*number) == wanted) else {
        return Ok(None);
    };
    ensure!(bytes.len() == ty.size as usize, "specialisation constant {number} takes {} bytes", ty.size);
    Ok(Some(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
}

/// Translates an `OpSpecConstantOp` as the instruction that it names, and runs the result.
pub fn evaluate<'a>(
    declared: &mut Declared<'a>,
    output: &mut Output,
    ty: &Ty,
    id: Id,
    words: Words<'a>,
) -> Result<Vec<Leaf>> {
    let (function, results) = function::constant_operation(declared, output, ty, id, words)?;
    output.verify(&function, declared.target)?;
    let mut known = FxHashMap::default();
    let leaf = |known: &FxHashMap<Value, Leaf>, value| {
        function.as_const(value).map(Leaf::Bits).or_else(|| known.get(&value).copied())
    };
    for inst in function.all_insts().filter(|inst| inst.results().len() == 1) {
        let args: Option<Vec<_>> = inst.args.iter().map(|&arg| leaf(&known, arg)).collect();
        known.extend(
            args.and_then(|args| fold(&output.module, &function, inst, &args)).map(|value| (inst.result(), value)),
        );
    }
    let leaves: Vec<Leaf> =
        (0..).zip(results).map(|(index, value)| leaf(&known, value).unwrap_or(Leaf::Late(id, index))).collect();
    if leaves.iter().any(|leaf| matches!(leaf, Leaf::Late(..))) {
        declared.constants.leave_to_run_time(id, words);
    }
    Ok(leaves)
}

fn fold(module: &Module, function: &Function, inst: &InstData, args: &[Leaf]) -> Option<Leaf> {
    let (Ir::Call(callee), &[Leaf::Bits(a), Leaf::Bits(b)]) = (inst.op, args) else {
        return fold_operation(function, inst.op, inst, args);
    };
    let ty = function.ty(inst.result());
    match module.functions[callee].name.as_str() {
        "__divide_rounded" => fold_operation(function, Ir::FDiv, inst, args),
        // A remainder is exact, so a wider type gives the same one.
        "fmod" => {
            let rest = f64::from_bits(convert(a, ty, Type::F64)?) % f64::from_bits(convert(b, ty, Type::F64)?);
            convert(rest.to_bits(), Type::F64, ty).map(Leaf::Bits)
        }
        _ => None,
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
