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

/// The packages that do not pass yet. Blank lines part them, so that two deletions merge.
const UNFINISHED: &str = include_str!("unfinished.txt");

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
}

/// The root file of every library, program and test of several files, from the workspace's folder.
fn roots(workspace: &Path) -> Vec<PathBuf> {
    let unfinished = |name: &str| UNFINISHED.lines().any(|line| line == name);
    let mut packages: Vec<_> = entries(&workspace.join("crates")).collect();
    packages.retain(|package| !unfinished(package.file_name().unwrap().to_str().unwrap()));
    packages.extend((!unfinished("cruller")).then(|| workspace.to_owned()));

    let mut roots = Vec::new();
    for package in packages {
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
