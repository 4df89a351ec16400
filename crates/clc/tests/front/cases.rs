//! The files in `cases/`. `CRULLER_BLESS=1` rewrites their expected text.
//!
//! A case is a line `=== title | options`, its source, a line `--- view`, and the text that the view must show:
//! `log` for the build log and verdict, `text` for the preprocessed source, `ir` for the module, `kernels` for what
//! the runtime is told.

use std::fmt::Write;

use cruller_ir::Module;

use crate::{compile, files, setup};

fn describe_kernels(module: &Module) -> String {
    let mut text = String::new();
    for info in module.kernels.iter().map(|kernel| &kernel.info) {
        let (group, sub_group) = (info.required_work_group_size, info.required_sub_group_size);
        writeln!(
            text,
            "{} [{}] {group:?} {sub_group:?} uniform={}",
            info.name, info.attributes, info.uniform_work_groups
        )
        .unwrap();
        for arg in &info.args {
            let qualifiers = arg.qualifiers;
            let flags = [
                (qualifiers.is_const, " const"),
                (qualifiers.is_restrict, " restrict"),
                (qualifiers.is_volatile, " volatile"),
            ];
            let flags: String = flags.iter().filter(|(set, _)| *set).map(|(_, word)| *word).collect();
            writeln!(text, "  {}: {}{flags}, {:?}", arg.name, arg.type_name, arg.kind).unwrap();
        }
    }
    text
}

fn show(view: &str, source: &str, flags: &str) -> String {
    let (options, target) = setup(flags);
    if view == "text" {
        return cruller_clc::preprocess(source.as_bytes(), &options, &target)
            .map_or_else(|error| error.log, |done| done.text());
    }
    match (view, compile(source.as_bytes(), &options, &target)) {
        (_, Err(error)) => format!("{}(failed)\n", error.log),
        ("log", Ok(compiled)) => format!("{}(built)\n", compiled.log),
        ("ir", Ok(compiled)) => compiled.module.to_string(),
        ("kernels", Ok(compiled)) => describe_kernels(&compiled.module),
        _ => panic!("unknown view `{view}`"),
    }
}

#[test]
fn expected_text() {
    let bless = std::env::var_os("CRULLER_BLESS").is_some();
    let mut report = String::new();
    for (path, contents) in files("cases") {
        let mut blessed = String::new();
        for case in format!("\n{contents}").split("\n=== ").skip(1) {
            let (heading, rest) = case.split_once('\n').unwrap();
            let (source, rest) = rest.split_once("\n--- ").unwrap_or_else(|| panic!("`{heading}` has no view"));
            let (view, expected) = rest.split_once('\n').unwrap_or((rest, ""));
            let actual = show(view, source, heading.split_once(" | ").map_or("", |(_, flags)| flags));
            if actual.trim_end() != expected.trim_end() {
                writeln!(report, "{}: {heading}\n--- expected\n{expected}\n--- actual\n{actual}", path.display())
                    .unwrap();
            }
            writeln!(blessed, "=== {heading}\n{source}\n--- {view}\n{}\n", actual.trim_end()).unwrap();
        }
        if bless {
            std::fs::write(path, format!("{}\n", blessed.trim_end())).unwrap();
        }
    }
    assert!(bless || report.is_empty(), "{report}");
}
