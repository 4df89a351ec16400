//! Only `hw` knows which generation or model can do what.

use std::fs;
use std::path::{Path, PathBuf};

fn rust_files(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        // A test may say what it expects of one model.
        if path.is_dir() && !path.ends_with("crates/hw") && !path.ends_with("tests") {
            rust_files(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.push(path);
        }
    }
}

/// A line may name a generation or a model as a value. It may not test for one, or use one as a number.
fn compares(line: &str) -> bool {
    let line = line.replace("cruller_hw::", "");
    let tests_for = |name: &str| {
        let is_operand =
            ["<", "<=", " >", ">=", "==", "!="].iter().any(|sign| line.contains(&format!("{sign} {name}")));
        let pattern = line.split_once("=>").map(|(pattern, _)| pattern).or(line.split("matches!").nth(1));
        is_operand || pattern.is_some_and(|pattern| pattern.contains(name))
    };
    let models = cruller_hw::Model::ALL.map(|model| format!("Model::{model:?}"));
    ["generation as ", "generation() as ", "use Gen::", "use Model::"].iter().any(|text| line.contains(text))
        || tests_for("Gen::Gen")
        || models.iter().any(|model| tests_for(model))
}

#[test]
fn no_other_crate_compares_generations_or_models() {
    for line in ["g >= Gen::Gen8", "m == cruller_hw::Model::Hsw", "(Gen::Gen9, _) => 1", "matches!(m, Model::Chv)"] {
        assert!(compares(line), "{line}");
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    let mut files = Vec::new();
    ["crates", "src"].iter().for_each(|folder| rust_files(&root.join(folder), &mut files));
    let mut offences = String::new();
    for path in &files {
        for (line, number) in fs::read_to_string(path).unwrap().lines().zip(1..).filter(|(line, _)| compares(line)) {
            offences += &format!("{}:{number}: {}\n", path.display(), line.trim());
        }
    }
    assert!(offences.is_empty(), "ask for a capability of `hw/src/capability.rs` instead:\n{offences}");
}
