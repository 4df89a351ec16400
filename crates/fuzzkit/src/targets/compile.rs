//! What the targets that compile have in common.

use cruller_compiler::{Compiler, Input, Options, Outcome, Program, Stage};
use cruller_ir::Target;

use crate::Header;

pub const VERSION_3: u8 = 1;
const SIMD8: u8 = 2;
const OPTIONS: [(u8, &str); 6] = [
    (VERSION_3, "-cl-std=CL3.0"),
    (4, "-cl-opt-disable"),
    (8, "-cl-fast-relaxed-math"),
    (16, "-cl-denorms-are-zero -cl-fp32-correctly-rounded-divide-sqrt"),
    (32, "-cl-uniform-work-group-size -cl-single-precision-constant"),
    (64, "-cl-std=CL2.0"),
];

/// It has every verifier on, and no cache.
pub fn compiler(header: Header) -> Compiler {
    let mut machine = header.gen_model().map_or_else(cruller_nvidia::machine, cruller_intel::machine);
    if header.is_checking() {
        machine.target.features.extend([Target::SOURCES, Target::CHECKS].map(String::from));
    }
    let mut compiler = Compiler::new(machine);
    (compiler.verify, compiler.cache, compiler.simd_width) = (true, None, header.has(SIMD8).then_some(8));
    compiler
}

pub fn build(header: Header, input: Input) -> Option<Program> {
    let chosen: Vec<_> = OPTIONS.iter().filter(|(switch, _)| header.has(*switch)).map(|(_, text)| *text).collect();
    let options = Options::parse(&chosen.join(" "), Stage::Compile).expect("these options exist");
    let compiler = compiler(header);
    let program = judge(compiler.build(input, &options))?;
    assert!(compiler.load(&program.to_binary()).is_ok(), "the compiler refuses its own binary");
    Some(program)
}

/// A failure must be explained, and must be the input's fault.
pub fn judge(Outcome { program, log }: Outcome) -> Option<Program> {
    let is_our_fault = |error: &&str| {
        let error =
            error.strip_prefix("in kernel ").and_then(|rest| rest.split_once(": ")).map_or(*error, |parts| parts.1);
        ["internal error after", "internal compiler error in", "Cruller's own"]
            .iter()
            .any(|start| error.starts_with(start))
    };
    let blame = log.lines().filter_map(|line| line.strip_prefix("error: ")).find(is_our_fault);
    assert!(blame.is_none(), "{}", blame.unwrap_or_default());
    assert!(program.is_some() || log.contains("error"), "a build failed without an error: {log}");
    program
}
