//! Mesa's validator, which knows every model.
//!
//! Mesa runs on the virtual i915 device and is told to replace a compute shader's code with a file. It then checks that
//! code while it prints the batch.

use cruller_hw::Model;
use cruller_hw::isa::{self, INST_BYTES};
use cruller_testkit::paths::built;

use super::corpus::{Binary, Complaints, decode};
use crate::sandbox::{Sandbox, finish};

const SHADER_RUNNER: &str = "/usr/lib/x86_64-linux-gnu/piglit/bin/shader_runner";

const SHADER_TEST: &str = "[require]
GL >= 3.3
GLSL >= 3.30
GL_ARB_compute_shader
[compute shader]
#version 330
#extension GL_ARB_compute_shader : require
layout(local_size_x = 8) in;
void main() {}
[test]
compute 1 1 1
";

const END: &str = "(W) send (8|M0) null:uw r127 0x27 0x02000010 {EOT}";

/// Follows the code, to prove that Mesa was still checking when it got there.
const CANARY: &str = "mov (4|M0) r2.0<1>:f r4.0<8;8,1>:f";

/// Kernels are judged together, this many at a time.
const BATCH: usize = 100;

fn run_shader(here: &Sandbox, model: Model, debug: &str) -> String {
    let mut command = here.command(SHADER_RUNNER);
    command.args(["cs.shader_test", "-auto", "-fbo"]).env("LD_PRELOAD", built("libcruller_vi915.so"));
    command.envs([("PIGLIT_PLATFORM", "surfaceless_egl"), ("MESA_SHADER_CACHE_DISABLE", "true")]);
    command.envs([("CRULLER_MODEL", model.name()), ("INTEL_DEBUG", debug), ("INTEL_SHADER_ASM_READ_PATH", ".")]);
    let ran = finish(&mut command);
    ran.stdout + &ran.stderr
}

/// The code of all the kernels, and the kernel of each instruction. Mesa's listing stops at the first end of thread,
/// so only one that is added at the end has that bit.
fn joined(model: Model, binaries: &[Binary]) -> (Vec<u8>, Vec<&Binary>) {
    let (mut code, mut owners) = (Vec::new(), Vec::new());
    for binary in binaries {
        let start = code.len();
        code.extend(isa::trim_padding(&binary.code));
        for at in decode(binary) {
            if at.inst.ends_thread() {
                code[start + at.offset as usize + INST_BYTES - 1] &= 0x7f;
            }
            owners.push(binary);
        }
    }
    code.extend(isa::assemble(model, CANARY).unwrap());
    // Mesa launches the code, which was not made for that: jump straight to the end.
    let jump = format!("(W) add (1|M0) ip<1>:ud ip<0;1,0>:ud {}:d", INST_BYTES + code.len());
    let [jump, end] = [&jump, END].map(|text| isa::assemble(model, text).unwrap());
    ([jump, code, end].concat(), owners)
}

/// Each instruction in Mesa's listing, with the errors under it.
fn listed(output: &str) -> Vec<(&str, Vec<&str>)> {
    let (_, listing) = output.split_once("\nReferenced compute shader:").unwrap_or_else(|| panic!("{output:.2000}"));
    let mut instructions: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in listing.lines().take_while(|line| !line.starts_with("0x")) {
        if let Some((_, error)) = line.split_once("ERROR: ") {
            instructions.last_mut().unwrap().1.push(error);
        } else if line.trim_end().ends_with(';') {
            instructions.push((line, Vec::new()));
        }
    }
    instructions
}

pub fn validate(model: Model, binaries: &[Binary]) -> Complaints {
    let here = Sandbox::with("cs.shader_test", SHADER_TEST);
    let output = run_shader(&here, model, "cs");
    let title = output.lines().find(|line| line.starts_with("Native code") && line.contains("compute"));
    let Some((_, hash)) = title.and_then(|title| title.split_once("sha1 ")) else {
        return vec![format!("Mesa's Intel driver did not run on the virtual device:\n{output:.2000}")];
    };
    let mut complaints = Vec::new();
    for batch in binaries.chunks(BATCH) {
        let (code, owners) = joined(model, batch);
        here.write(&format!("{}.bin", hash.trim_end_matches(')')), code);
        let output = run_shader(&here, model, "cs,bat");
        let instructions = listed(&output);
        assert_eq!(instructions.len(), owners.len() + 3, "Mesa did not list all the code");
        assert!(!instructions[owners.len() + 1].1.is_empty(), "Mesa missed a bad region");
        for ((text, errors), owner) in instructions[1..].iter().zip(owners) {
            let text = || text.split_whitespace().collect::<Vec<_>>().join(" ");
            complaints.extend(errors.iter().map(|error| format!("{owner}: Mesa: {}: {error}", text())));
        }
    }
    complaints
}

#[test]
fn its_rules_follow_the_model() {
    let refuses = |model| {
        let code = isa::assemble(model, "mov (8|M0) r2.0<1>:df r4.0<8;8,1>:f").unwrap();
        !validate(model, &[Binary { name: "canary".into(), model, code }]).is_empty()
    };
    assert_eq!(
        [Model::Hsw, Model::Bdw, Model::Chv, Model::Skl, Model::Bxt].map(refuses),
        [true, false, true, false, true]
    );
}
