//! The kernel files in this directory.

use std::path::PathBuf;

use cruller_testkit::file::KernelFile;
use cruller_testkit::paths;

pub fn files() -> Vec<(String, KernelFile)> {
    let filter = std::env::var("KERNELS").unwrap_or_default();
    let parse = |path: PathBuf| {
        let name = path.file_name().unwrap().display().to_string();
        name.contains(&filter).then(|| (name.clone(), KernelFile::parse(&name, &paths::text(path)).unwrap()))
    };
    let files: Vec<_> = paths::listed("tests/kernels", "cl").into_iter().filter_map(parse).collect();
    assert!(!files.is_empty(), "no kernel file matches `{filter}`");
    files
}
