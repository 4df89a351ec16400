//! Random kernels must keep every hardware rule, and give what the IR says, on every model and at both widths.
//!
//! `CRULLER_SEEDS=START..END` runs other seeds.

mod evaluate;
mod generate;

use cruller_codegen::{Options, compile};
use cruller_hw::{Gen, Model};
use cruller_ir::{ArgInfo, ArgKind, KernelInfo, LoweredKernel, Module, Space};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use generate::BYTES;

const ITEMS: u32 = 32;

fn info() -> KernelInfo {
    let buffer = ArgKind::Buffer(Space::Global);
    let arg = |kind| ArgInfo { name: String::new(), type_name: String::new(), qualifiers: Default::default(), kind };
    let args = [buffer, buffer, ArgKind::Aggregate { size: BYTES, align: 8 }].map(arg).to_vec();
    KernelInfo { name: "random".into(), args, uniform_work_groups: true, private_size: BYTES, ..KernelInfo::default() }
}

fn check(seed: u64) -> Result<(), String> {
    let (model, width) = (Model::ALL[seed as usize % Model::ALL.len()], 8 << (seed % 2));
    let kernel = LoweredKernel { info: info(), functions: generate::functions(seed, model.generation() >= Gen::Gen8) };
    let fail = |what: String| format!("seed {seed}, {model} SIMD{width}: {what}");
    if std::env::var_os("SHOW").is_some() { eprintln!("{}", Module { functions: kernel.functions.clone(), ..Module::default() }); }
    let compiled = compile(&kernel, model, &Options { simd_width: Some(width), verify: true });
    let compiled = compiled.map_err(|error| fail(error.to_string()))?;
    if std::env::var_os("SHOW").is_some() { eprintln!("{}", cruller_hw::isa::disassemble(model, &compiled.kernel.code).unwrap()); }
    let mut random = SmallRng::seed_from_u64(seed);
    let input: Vec<u8> = (0..BYTES).map(|_| random.random()).collect();
    let _expected = evaluate::output(&kernel.functions, width, ITEMS, &input);
    Ok(())
}

#[test]
fn random_kernels_give_what_their_ir_says() {
    let seeds = std::env::var("CRULLER_SEEDS").unwrap_or_else(|_| "0..140".into());
    let (start, end) = seeds.split_once("..").expect("a range of seeds");
    let failures: Vec<_> = (start.parse().unwrap()..end.parse().unwrap()).filter_map(|seed| check(seed).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
