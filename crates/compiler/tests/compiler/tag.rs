//! The build's tag, which keys the cache, from the build script run in a checkout of the test's own.

use std::fs;
use std::process::Command;

#[test]
fn the_tag_changes_with_the_sources_the_dependencies_and_rustc() {
    let root = tempfile::tempdir().unwrap();
    let (here, script) = (root.path().join("crates/compiler"), root.path().join("script"));
    fs::create_dir_all(here.join("src")).unwrap();
    let mut compile = Command::new("rustc");
    compile.args(["--edition=2024", concat!(env!("CARGO_MANIFEST_DIR"), "/build.rs"), "-o"]).arg(&script);
    assert!(compile.env("CARGO_PKG_VERSION", "1").status().unwrap().success());
    let tag = |source: &str, lock: &str, rustc: &str| {
        fs::write(here.join("src/lib.rs"), source).unwrap();
        fs::write(root.path().join("Cargo.lock"), lock).unwrap();
        let output = Command::new(&script).current_dir(&here).env("RUSTC", rustc).output().unwrap();
        String::from_utf8(output.stdout).unwrap().split_once("CRULLER_BUILD=").unwrap().1.to_owned()
    };
    // `echo` and `true` stand in for two compilers that describe themselves differently.
    let first = tag("a", "a", "echo");
    assert_eq!(tag("a", "a", "echo"), first);
    for other in [tag("b", "a", "echo"), tag("a", "b", "echo"), tag("a", "a", "true")] {
        assert_ne!(other, first);
    }
}
