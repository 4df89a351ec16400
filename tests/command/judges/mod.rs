//! Outside judges of machine code: `iga64` and Mesa read Cruller's, and Cruller reads that of Intel's compiler.
//!
//! The tests over piglit's kernels take long, so they run only on request: see `docs/contributing/verification.md`.

mod corpus;
mod iga;
mod mesa;
mod ocloc;

use cruller_hw::Model;
use cruller_hw::isa::{self, Rule};

use corpus::{Binary, Complaints, Source, decode};

fn broken_rules(binary: &Binary, counts: impl Fn(&Rule) -> bool) -> Complaints {
    let violations = isa::validate_program(binary.model, &decode(binary));
    let counted = violations.iter().filter(|violation| counts(violation.rule));
    counted.map(|violation| format!("{binary}: {}: {}", violation.inst.display(binary.model), violation.rule)).collect()
}

fn report(binaries: &[Binary], complaints: &Complaints) {
    assert!(!binaries.is_empty(), "there was no code to judge");
    let instructions: usize = binaries.iter().map(|binary| decode(binary).len()).sum();
    println!("{}: {} kernels, {instructions} instructions", binaries[0].model, binaries.len());
    let first = &complaints[..complaints.len().min(20)];
    assert!(complaints.is_empty(), "{} complaints:\n{}", complaints.len(), first.join("\n"));
}

/// Our code keeps all our rules, and the judges that know the model accept it.
fn judge_our_code(model: Model, sources: &[Source]) {
    let binaries: Vec<Binary> = sources.iter().flat_map(|source| source.compile(model)).collect();
    let mut complaints: Complaints = binaries.iter().flat_map(|binary| broken_rules(binary, |_| true)).collect();
    if iga::knows(model) {
        complaints.extend(binaries.iter().flat_map(iga::round_trip));
    }
    complaints.extend(mesa::validate(model, &binaries));
    report(&binaries, &complaints);
}

/// We read Intel's code as its own disassembler does, know all its messages, and find no fault in it.
fn judge_intels_code(model: Model, sources: &[Source]) {
    let binaries: Vec<Binary> = sources.iter().flat_map(|source| ocloc::compile(model, source)).collect();
    let counts = |rule: &Rule| rule.is_fault() || rule.name == "message-known";
    let faults = binaries.iter().flat_map(|binary| broken_rules(binary, counts));
    report(&binaries, &faults.chain(binaries.iter().flat_map(iga::reads_as_we_do)).collect());
}

/// A module of tests, one for each model.
macro_rules! suite {
    ($name:ident, $judge:ident, $sources:path, long: $long:tt, $($test:ident $model:ident),*) => {
        mod $name {
            use super::*;
            $(
                #[test]
                #[cfg_attr($long, ignore = "long")]
                fn $test() {
                    $judge(Model::$model, &$sources());
                }
            )*
        }
    };
}

suite!(our_benchmark_code, judge_our_code, corpus::benchmark, long: false,
    ivb Ivb, byt Byt, hsw Hsw, bdw Bdw, chv Chv, skl Skl, bxt Bxt, icl Icl);
suite!(our_piglit_code, judge_our_code, corpus::piglit, long: true,
    ivb Ivb, byt Byt, hsw Hsw, bdw Bdw, chv Chv, skl Skl, bxt Bxt, icl Icl);
suite!(intels_benchmark_code, judge_intels_code, corpus::benchmark, long: false, bdw Bdw, skl Skl, icl Icl);
suite!(intels_piglit_code, judge_intels_code, corpus::piglit, long: true, bdw Bdw, skl Skl, bxt Bxt, icl Icl);
