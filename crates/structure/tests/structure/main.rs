//! The shape of the workspace's own sources: imports run one way, and no type grows huge.
//!
//! Nothing of Cruller is compiled for this test, so it runs while the code is being rearranged.

mod circles;
mod methods;
mod module;
mod samples;
mod tree;

use std::fs;
use std::path::{Path, PathBuf};

use tree::Tree;

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
}

/// The root file of every library, program and test of several files, from the workspace's folder.
fn roots(workspace: &Path) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    for package in entries(&workspace.join("crates")).chain([workspace.to_owned()]) {
        roots.extend([package.join("src/lib.rs"), package.join("src/main.rs")]);
        roots.extend(entries(&package.join("tests")).map(|test| test.join("main.rs")));
    }
    roots.retain(|root| root.is_file());
    roots.sort();
    roots.iter().map(|root| root.strip_prefix(workspace).unwrap().to_owned()).collect()
}

#[test]
fn imports_run_one_way_and_types_stay_small() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    let roots = roots(workspace);
    assert!(!roots.is_empty());

    let mut faults = Vec::new();
    for root in roots {
        let tree = Tree::load(&root, &|file| fs::read_to_string(workspace.join(file)).ok());
        faults.extend(circles::find(&tree).iter().map(ToString::to_string));
        faults.extend(methods::huge_types(&tree).iter().map(ToString::to_string));
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
