//! Tests of the front end through its public interface. `tests/kernels` in the root package runs what it compiles.

mod accepted;
mod cases;
mod limits;
mod sources;

use cruller_clc::{Compiled, Error, MacroOption, Options, STACK_BYTES, Version, Warnings};
use cruller_ir::Target;

const FEATURES: &[&str] = &[
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_depth_images",
    "__opencl_c_fp64",
    "__opencl_c_images",
    "__opencl_c_read_write_images",
    "__opencl_c_generic_address_space",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_pipes",
    "__opencl_c_device_enqueue",
];

fn target() -> Target {
    Target::with_features(FEATURES)
}

/// Reads build options. `-small` asks for a 32-bit device without optional features, and `-c` for an object.
fn setup(flags: &str) -> (Options, Target) {
    let (mut options, mut target) = (Options::default(), target());
    for flag in flags.split_whitespace() {
        match flag {
            "-small" => target = Target { pointer_bits: 32, ..Target::with_features(&[]) },
            "-c" => options.for_linking = true,
            "-w" => options.warnings = Warnings::Hidden,
            "-Werror" => options.warnings = Warnings::AsErrors,
            "-cl-single-precision-constant" => options.single_precision_constants = true,
            "-cl-fast-relaxed-math" => options.fast_relaxed_math = true,
            _ => match flag.split_at(2) {
                ("-D", definition) => options.macros.push(MacroOption::Define(definition.into())),
                ("-U", name) => options.macros.push(MacroOption::Undefine(name.into())),
                _ => options.version = flag.strip_prefix("-cl-std=").and_then(Version::from_std).expect(flag),
            },
        }
    }
    (options, target)
}

/// Compiles on the stack that the front end asks for, and verifies the result.
fn compile(source: &[u8], options: &Options, target: &Target) -> Result<Compiled, Error> {
    let compiled = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, || cruller_clc::compile(source, options, target)).unwrap().join()
    });
    let compiled =
        compiled.unwrap_or_else(|_| panic!("the compiler panicked on:\n{}", String::from_utf8_lossy(source)))?;
    let functions = &compiled.module.functions;
    for function in functions.values().filter(|function| function.is_defined()) {
        if let Err(fault) = cruller_ir::verify(function, functions, target) {
            panic!("{fault}\nin the IR of:\n{}", String::from_utf8_lossy(source));
        }
    }
    Ok(compiled)
}

/// The paths and contents of the files in one of this test's directories.
fn files(directory: &str) -> Vec<(std::path::PathBuf, String)> {
    let directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/front").join(directory);
    let mut paths: Vec<_> = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}
