//! Makes modules with Debian's `clang-15`, `llvm-spirv-15` and `spirv-as`.

use std::path::{Path, PathBuf};
use std::process::Command;

use cruller_compiler::Input;
use cruller_testkit::{Program, Setup};

/// The `.cl` files of a directory, named from the workspace's root.
pub fn sources(directory: &str) -> Vec<PathBuf> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(directory).read_dir().unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

/// The error is what the tool said.
fn run(command: &mut Command) -> Result<(), String> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

/// The error is the refusal of one of the tools: the translator to SPIR-V lacks some of what LLVM makes.
pub fn compile(source: &Path, options: &str) -> Result<Vec<u8>, String> {
    let directory = tempfile::tempdir().unwrap();
    let [bitcode, module] = ["k.bc", "k.spv"].map(|name| directory.path().join(name));
    let mut clang = Command::new("clang-15");
    clang.args(["-c", "-emit-llvm", "-w", "-cl-std=CL2.0"]).args(options.split_whitespace());
    // Only the full header, which is slow to read, declares Intel's functions.
    if std::fs::read_to_string(source).unwrap().contains("intel_sub_group") {
        clang.args(["-cl-no-stdinc", "-include", "opencl-c.h", "-Dcl_intel_subgroups", "-Dcl_intel_subgroups_short"]);
    }
    run(clang.arg(source).arg("-o").arg(&bitcode))?;
    let mut translator = Command::new("llvm-spirv-15");
    translator.args(["--spirv-ext=+SPV_INTEL_subgroups", "-o"]);
    run(translator.args([&module, &bitcode])).map(|()| std::fs::read(module).unwrap())
}

/// A module with a kernel `k`, whose parameter `%out` points to `uint`. `%c0` to `%c4` are constants.
pub fn assemble(annotations: &str, declarations: &str, body: &str) -> Vec<u8> {
    let text = format!(
        r#"OpCapability Addresses OpCapability Kernel OpCapability Int8 OpCapability Int64
        %std = OpExtInstImport "OpenCL.std" OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %k "k" {annotations}
        %void = OpTypeVoid %bool = OpTypeBool %uchar = OpTypeInt 8 0 %uint = OpTypeInt 32 0 %ulong = OpTypeInt 64 0
        %float = OpTypeFloat 32 %uint4 = OpTypeVector %uint 4 %global = OpTypePointer CrossWorkgroup %uint
        %c0 = OpConstant %uint 0 %c1 = OpConstant %uint 1 %c2 = OpConstant %uint 2 %c3 = OpConstant %uint 3
        %c4 = OpConstant %uint 4 %kernel = OpTypeFunction %void %global {declarations}
        %k = OpFunction %void None %kernel %out = OpFunctionParameter %global %entry = OpLabel {body}
        OpReturn OpFunctionEnd"#
    );
    let directory = tempfile::tempdir().unwrap();
    let [source, module] = ["k.spvasm", "k.spv"].map(|name| directory.path().join(name));
    std::fs::write(&source, text).unwrap();
    run(Command::new("spirv-as").args(["--target-env", "spv1.4", "-o"]).args([&module, &source])).unwrap();
    std::fs::read(module).unwrap()
}

pub fn build(setup: Setup, module: &[u8], constants: &[(u32, Vec<u8>)]) -> Result<Program, String> {
    setup.try_build(Input::SpirV { module, constants }, "")
}
