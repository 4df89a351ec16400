//! Runs Debian's `clang-15`, `llvm-spirv-15`, `spirv-as` and `spirv-val`.

use std::io::Write;
use std::process::{Command, Output, Stdio};

/// Runs a tool that reads all its input before it writes.
fn feed(command: &mut Command, input: &[u8]) -> Output {
    command.args(["-o", "-", "-"]);
    pipe(command, input)
}

fn pipe(command: &mut Command, input: &[u8]) -> Output {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    // A tool that stops reading says why in its output.
    let _ = child.stdin.take().expect("it is piped").write_all(input);
    child.wait_with_output().unwrap_or_else(|error| panic!("{command:?}: {error}"))
}

/// The error is what the tool said.
fn filter(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, String> {
    let output = feed(command, input);
    if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

/// Clang's output and its log, for OpenCL C that may be wrong.
pub fn run(source: &str, options: &str) -> (String, String) {
    let output = feed(Command::new("clang-15").args(["-x", "cl"]).args(options.split_whitespace()), source.as_bytes());
    [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).into()
}

/// The error is the refusal of one of the tools: the translator to SPIR-V lacks some of what LLVM makes.
pub fn compile(source: &str, options: &str) -> Result<Vec<u8>, String> {
    let mut clang = Command::new("clang-15");
    clang.args(["-x", "cl", "-c", "-emit-llvm", "-w", "-cl-std=CL2.0"]).args(options.split_whitespace());
    // Only the full header, which is slow to read, declares Intel's functions.
    if source.contains("intel_sub_group") {
        clang.args(["-cl-no-stdinc", "-include", "opencl-c.h", "-Dcl_intel_subgroups", "-Dcl_intel_subgroups_short"]);
    }
    let bitcode = filter(&mut clang, source.as_bytes())?;
    filter(Command::new("llvm-spirv-15").arg("--spirv-ext=+SPV_INTEL_subgroups"), &bitcode)
}

#[track_caller]
pub fn assemble(text: &str) -> Vec<u8> {
    assemble_as("spv1.4", text)
}

#[track_caller]
pub fn assemble_as(version: &str, text: &str) -> Vec<u8> {
    let module = filter(Command::new("spirv-as").args(["--target-env", version]), text.as_bytes());
    module.unwrap_or_else(|complaint| panic!("{complaint}"))
}

/// The error is the validator's complaint.
pub fn validate(module: &[u8]) -> Result<(), String> {
    let output = pipe(Command::new("spirv-val").arg("-"), module);
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}
