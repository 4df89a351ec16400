//! Random kernels must keep every hardware rule, and give what the IR says, on every model and at every width.
//!
//! `CRULLER_SEEDS=START..END` runs other seeds, `CRULLER_SHOW=1` prints their IR and code, and `CRULLER_ENGINE=jit`
//! runs them on the JIT.

mod evaluate;
mod generate;

use std::fmt::Display;
use std::sync::Arc;

use cruller_codegen::{Options, compile};
use cruller_compiler::{Code, Executable, Kernel};
use cruller_hw::{Model, abi, isa};
use cruller_ir::{ArgInfo, ArgKind, KernelInfo, LoweredKernel, Module, Space};
use cruller_runtime::device::{Arg, BufferRange, Failure, Launch, NdRange};
use cruller_testkit::{Engine, Setup};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use generate::{ARRAYS, BYTES};

const ITEMS: u32 = 32;

fn info() -> KernelInfo {
    let buffer = ArgKind::Buffer(Space::Global);
    let arg = |kind| ArgInfo {
        name: String::new(),
        type_name: String::new(),
        qualifiers: Default::default(),
        kind,
        role: Default::default(),
    };
    let args = [buffer, buffer, ArgKind::Aggregate { size: BYTES, align: 8 }].map(arg).to_vec();
    let (private_size, arrays) = (4 * BYTES, ARRAYS.to_vec());
    KernelInfo { name: "random".into(), args, uniform_work_groups: true, private_size, arrays, ..KernelInfo::default() }
}

/// The output of one work-group.
fn run(model: Model, info: KernelInfo, code: abi::Kernel, input: &[u8]) -> Result<Vec<u8>, Failure> {
    let engine = if std::env::var_os("CRULLER_ENGINE").is_some_and(|name| name == "jit") {
        Engine::Jit
    } else {
        Engine::Interpret
    };
    let device = Setup::new(model, engine).device();
    let contents = [&vec![0; (ITEMS * BYTES) as usize], input];
    let buffers = [device.allocate(contents[0].len())?, device.allocate(input.len())?];
    for (buffer, bytes) in buffers.iter().zip(contents) {
        buffer.host()?.write(0, bytes);
    }
    let [output_arg, input_arg] =
        [0, 1].map(|index| Arg::Buffer(Some(BufferRange::new(&*buffers[index], 0, contents[index].len()))));
    let kernels = vec![Kernel { info, code: Code::Gen(code) }];
    let executable = Arc::new(Executable { kernels, ..Executable::default() });
    let size = [ITEMS as usize, 1, 1];
    device.load(&executable)?.kernel(0)?.launch(&Launch {
        range: NdRange { dimensions: 1, offset: [0; 3], global: size, local: size },
        args: &[output_arg, input_arg, Arg::Value(input)],
        local_size: 0,
        grants: &[],
        indirect: &[],
        printf: None,
        timed: false,
    })?;
    Ok(buffers[0].host()?.to_vec())
}

fn check(seed: u64) -> Result<(), String> {
    let model = Model::ALL[seed as usize % Model::ALL.len()];
    let width = 8 << (seed % if isa::rules::widest_thread(model.generation()) == 32 { 3 } else { 2 });
    let kernel = LoweredKernel { info: info(), functions: generate::functions(seed, model) };
    let fail = |what: &dyn Display| format!("seed {seed}, {model} SIMD{width}: {what}");
    let compiled = compile(&kernel, model, &Options { simd_width: Some(width), verify: true, ..Options::default() });
    let code = compiled.map_err(|error| fail(&error))?.kernel;
    if std::env::var_os("CRULLER_SHOW").is_some() {
        println!("{}", Module { functions: kernel.functions.clone(), ..Module::default() });
        println!("{}", isa::disassemble(model, &code.code).unwrap());
    }
    let mut random = SmallRng::seed_from_u64(seed);
    let input: Vec<u8> = (0..BYTES).map(|_| random.random()).collect();
    let expected = evaluate::output(&kernel.functions, width, ITEMS, &input);
    let output = run(model, kernel.info, code, &input).map_err(|error| fail(&error))?;
    match output.iter().zip(&expected).position(|(got, expected)| got != expected) {
        Some(at) => Err(fail(&format_args!("byte {} of item {} is wrong", at as u32 % BYTES, at as u32 / BYTES))),
        None => Ok(()),
    }
}

#[test]
fn random_kernels_give_what_their_ir_says() {
    let seeds = std::env::var("CRULLER_SEEDS").unwrap_or_else(|_| "0..84".into());
    let (start, end) = seeds.split_once("..").expect("a range of seeds");
    let failures: Vec<_> =
        (start.parse().unwrap()..end.parse().unwrap()).filter_map(|seed| check(seed).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
