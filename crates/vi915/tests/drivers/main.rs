//! Debian's unmodified drivers on the virtual device. Their compilers judge the software GPU.

use std::path::{Path, PathBuf};
use std::process::Command;

const PIGLIT: &str = "/usr/lib/x86_64-linux-gnu/piglit";
const INTEL_DRIVER: &str = "/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so";

fn source(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Runs a program with the virtual device. It must print `verdict`, and the GPU must not fault.
fn expect(command: &mut Command, model: &str, engine: &str, verdict: &str) {
    let library = std::env::current_exe().unwrap().with_file_name("libcruller_vi915.so");
    command.env("LD_PRELOAD", library).env("CRULLER_MODEL", model).env("CRULLER_ENGINE", engine);
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains(verdict) && !text.contains("GPU reset"), "{command:?}\n{text}");
}

fn workloads(model: &str, engine: &str, names: &[&str]) {
    let mut command = Command::new("python3");
    command.arg(source("../../bench/bench.py")).args([INTEL_DRIVER, "--size=tiny", "--seconds=0", "--seed=1"]);
    expect(command.args(["--only", &names.join(",")]), model, engine, &format!("{0}/{0} right", names.len()));
}

#[test]
fn intels_driver_runs_the_benchmark() {
    workloads("skl", "interpret", &["histogram", "resize"]);
    workloads("bdw", "jit", &["fp64_divide"]);
    workloads("bxt", "interpret", &["nbody"]);
}

#[test]
fn intels_driver_passes_piglit() {
    for name in ["bswap.cl", "local-memory.cl"] {
        let mut command = Command::new(format!("{PIGLIT}/bin/cl-program-tester"));
        command.arg(format!("{PIGLIT}/tests/cl/program/execute/{name}")).env("OCL_ICD_VENDORS", INTEL_DRIVER);
        expect(&mut command, "skl", "interpret", r#"PIGLIT: {"result": "pass" }"#);
    }
}

fn mesa(model: &str) {
    for shader in std::fs::read_dir(source("tests/drivers/shaders")).unwrap().map(|entry| entry.unwrap().path()) {
        for engine in ["interpret", "jit"] {
            let mut command = Command::new(format!("{PIGLIT}/bin/shader_runner"));
            command.arg(&shader).args(["-auto", "-fbo"]);
            command.envs([("PIGLIT_PLATFORM", "surfaceless_egl"), ("MESA_SHADER_CACHE_DISABLE", "true")]);
            if shader.ends_with("spills.shader_test") {
                command.env("INTEL_DEBUG", "spill_fs");
            }
            expect(&mut command, model, engine, r#"PIGLIT: {"result": "pass" }"#);
        }
    }
}

#[test]
fn mesa_computes_on_ivy_bridge() {
    mesa("ivb");
}

#[test]
fn mesa_computes_on_haswell() {
    mesa("hsw");
}

#[test]
fn mesa_computes_on_cherry_trail() {
    mesa("chv");
}
