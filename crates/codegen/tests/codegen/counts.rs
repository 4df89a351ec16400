//! The size of the code for a corpus of kernels, so that a change to it shows in a diff.
//!
//! `INSTA_UPDATE=always` accepts new counts.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use cruller_hw::isa::Inst;
use cruller_hw::message::Message;
use cruller_testkit::{Engine, Model, Setup};

use crate::{instructions, large};

/// Each kernel's name in the table, its name in its source, and that source.
fn corpus() -> Vec<(String, String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../bench/kernels");
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let benchmarks = paths.iter().map(|path| {
        let name = path.file_stem().unwrap().to_str().unwrap();
        (name.to_owned(), name.to_owned(), fs::read_to_string(path).unwrap())
    });
    benchmarks.chain([("crowded".to_owned(), "k".to_owned(), large::crowded(150))]).collect()
}

#[test]
fn instructions_and_spills() {
    let mut table = "model kernel          SIMD instructions spills\n".to_owned();
    let corpus = corpus();
    for model in [Model::Hsw, Model::Bdw, Model::Skl] {
        let setup = Setup::new(model, Engine::Interpret);
        let is_spill =
            |inst: &&Inst| matches!(Message::of(model.generation(), inst), Some(Ok(Message::Scratch { .. })));
        let is_offered = |source: &str| setup.has("cl_khr_fp64") || !source.contains("cl_khr_fp64");
        for (name, kernel, source) in corpus.iter().filter(|(.., source)| is_offered(source)) {
            let program = setup.build(source, "");
            let (code, width) = (instructions(model, &program, kernel), program.code(kernel).simd_width);
            let spills = code.iter().filter(is_spill).count();
            writeln!(table, "{model:5} {name:15} {width:4} {:12} {spills:6}", code.len()).unwrap();
        }
    }
    insta::assert_snapshot!(table);
}
