//! Each file in `tests/stages` names a model and stages in its first line, gives machine IR, and then what the stages
//! make of it. For `select` it gives OpenCL C. `CRULLER_BLESS=1` rewrites the second half.

use std::fs;

use cruller_codegen::run_stages;
use cruller_compiler::{Compiler, Input, Options};
use cruller_testkit::Model;
use cruller_testkit::paths::listed;

const DIVIDER: &str = "// becomes\n";

/// The text of each function of each kernel.
fn selected(model: Model, source: &str) -> Vec<String> {
    let compiler = Compiler::new(cruller_intel::machine(model));
    let (kernels, log) = compiler.machine_ir(Input::Source(source.as_bytes()), &Options::default());
    let kernels = kernels.expect(&log);
    let functions = kernels.iter().flat_map(|(_, text)| text.split("// function ").skip(1));
    functions.map(|text| text.split_once('\n').unwrap().1.to_owned()).collect()
}

#[test]
fn stages_give_the_expected_text() {
    for path in listed("crates/codegen/tests/stages", "txt") {
        let text = fs::read_to_string(&path).unwrap();
        let (input, expected) = text.split_once(DIVIDER).unwrap_or((&text, ""));
        let (model, names) = input.lines().next().and_then(|line| line.strip_prefix("// ")?.split_once(": ")).unwrap();
        let found = match (model.parse().unwrap(), names) {
            (model, "select") => selected(model, input).concat(),
            (model, _) => run_stages(model, input, &names.split(' ').collect::<Vec<_>>())
                .unwrap_or_else(|error| format!("error: {error}\n")),
        };
        if std::env::var_os("CRULLER_BLESS").is_some() {
            fs::write(&path, [input, DIVIDER, &found].concat()).unwrap();
        } else {
            assert!(found == expected, "{} became\n{found}", path.display());
        }
    }
}

#[test]
fn the_text_of_real_kernels_reads_back() {
    for (path, model) in listed("bench/kernels", "cl").into_iter().zip([Model::Skl, Model::Ivb].into_iter().cycle()) {
        for text in selected(model, &fs::read_to_string(&path).unwrap()) {
            assert_eq!(run_stages(model, &text, &[]), Ok(text), "{}", path.display());
        }
    }
}

#[test]
fn broken_functions_are_refused() {
    for (text, fault) in [
        ("mov (16) x0:f", "number of sources"),
        ("mov (16) x0:f 0x0:f", "not declared"),
        ("var x0 lanes 32\nmov (16) x0:f 0x0:f", "past the end"),
        ("var x0 lanes 64\nmov (8) x0+2:f 0x0:f", "not aligned"),
        ("mov (16|M24) r2:f 0x0:f", "no such lanes"),
        ("rol (8) r2:ud r3:ud r4:ud", "no such instruction"),
        ("var x0 lanes 32\nsend.0xc.0x4205e01 (16) r4:ud x0:ud", "past the end"),
        ("loop\nbreak\nend_loop", "divergent"),
        ("if when=f0.0\nend_loop", "no loop"),
        ("if when=f0.0", "does not end"),
        ("jump.L1", "no label"),
        ("label.L1\njump.L1", "leads back"),
        ("\nmov 16 r2:f r3:f", "line 2: cannot read"),
    ] {
        let found = run_stages(Model::Skl, text, &[]).unwrap_err();
        assert!(found.contains(fault), "{text}: {found}");
    }
}
