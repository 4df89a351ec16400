//! Derives the build's tag from all that decides what code comes out: our sources, our dependencies and rustc.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

const SOURCES: &[&str] = &[
    "src",
    "../../Cargo.lock",
    "../../Cargo.toml",
    "../clc/build",
    "../clc/library",
    "../clc/src",
    "../codegen/src",
    "../eu/src",
    "../hw/src",
    "../ir/src",
    "../jit/src",
    "../opt/src",
    "../ptx/src",
    "../spirv/src",
];

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let mut children = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    children.sort();
    children.iter().try_for_each(|child| hash_tree(child, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    // Cargo runs this again for another rustc or other flags, which may fix a miscompilation or bring one.
    let rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into())).arg("-vV").output()?;
    (rustc.stdout, ["TARGET", "OPT_LEVEL", "CARGO_ENCODED_RUSTFLAGS"].map(env::var_os)).hash(&mut hasher);
    // A published crate has no siblings beside it; there the version and rustc tell builds apart.
    for folder in SOURCES.iter().filter(|folder| Path::new(folder).exists()) {
        println!("cargo::rerun-if-changed={folder}");
        hash_tree(Path::new(folder), &mut hasher)?;
    }
    println!("cargo::rustc-env=CRULLER_BUILD={}+{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    Ok(())
}
