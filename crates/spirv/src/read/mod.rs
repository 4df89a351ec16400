//! SPIR-V to Cruller's IR.
//!
//! Every value becomes a list of scalars. Extended instructions, and others that OpenCL C has as built-ins, become
//! calls to declarations with [`Linkage::Builtin`](cruller_ir::Linkage). The input is not trusted: each result is
//! checked against its declared type, the work done is bounded by the input's size, and the IR is verified at the end.

// The tables that a module's declarations fill.
mod annotations;
mod budget;
mod constants;
mod declared;
mod signatures;
mod ty;
mod types;

// What is made of them.
mod declarations;
mod function;
mod kernel;
mod output;
mod specialization;
mod variables;

use cruller_ir::{Module, Target};
use spirv::Op;

use crate::binary::{self, Instruction};
use crate::error::{Result, bail, ensure};
use budget::Budget;
use declared::Declared;
use output::Output;

pub use declared::Options;
pub use specialization::{Specialization, specializations};

pub fn translate(bytes: &[u8], target: &Target, options: Options) -> Result<Module> {
    let words = binary::words(bytes, binary::MOST_BYTES)?;
    read_module(&binary::instructions(&words)?, target, options, &Budget::usual(words.len()))
}

/// The same for a module that a program binary holds in place of source. That source has been built, so neither the
/// module's size nor its pointers' spaces are held against it.
pub fn translate_stored(bytes: &[u8], target: &Target) -> Result<Module> {
    let (words, mut target) = (binary::words(bytes, usize::MAX)?, target.clone());
    target.features.push("__opencl_c_generic_address_space".into());
    read_module(&binary::instructions(&words)?, &target, Options::default(), &Budget::ample(words.len()))
}

fn read_module(instructions: &[Instruction], target: &Target, options: Options, budget: &Budget) -> Result<Module> {
    let (mut declared, mut output) = (Declared::new(instructions, target, options, budget)?, Output::default());
    let (declarations, code) = split_before(instructions, Op::Function);
    ensure!(declarations.iter().any(|each| each.op == Op::MemoryModel), "the module has no OpMemoryModel");
    declarations::read(&mut declared, &mut output, declarations)?;
    read_functions(&mut declared, &mut output, code)?;
    output.module.kernels = kernel::list(&declared, &output, declarations)?;
    output.module.functions.values().try_for_each(|function| output.verify(function, target))?;
    Ok(output.module)
}

/// All functions are declared before any is defined, since a call may come before its callee.
fn read_functions(declared: &mut Declared, output: &mut Output, code: &[Instruction]) -> Result<()> {
    let is_note = |each: &&Instruction| matches!(each.op, Op::Line | Op::NoLine | Op::Nop | Op::ExtInst);
    let mut bodies = Vec::new();
    for piece in code.split_inclusive(|each| each.op == Op::FunctionEnd) {
        match &piece[piece.iter().take_while(is_note).count()..] {
            [] => {}
            [header, rest @ .., end] if header.op == Op::Function && end.op == Op::FunctionEnd => {
                let (parameters, blocks) = split_before(rest, Op::Label);
                let id =
                    header.read(|_, words| declarations::function(declared, &mut output.module, words, parameters))?;
                bodies.extend((!blocks.is_empty()).then_some((id, blocks)));
            }
            _ => bail!("an instruction lies outside any function, or a function has no end"),
        }
    }
    bodies.into_iter().try_for_each(|(id, blocks)| function::define(declared, output, id, blocks))
}

fn split_before<'i, 'a>(instructions: &'i [Instruction<'a>], op: Op) -> (&'i [Instruction<'a>], &'i [Instruction<'a>]) {
    instructions.split_at(instructions.iter().take_while(|each| each.op != op).count())
}
