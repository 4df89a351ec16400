use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cruller_compiler::{Compiler, Input};
use cruller_hw::Model;

use crate::{build, compiler, contents, options};

const SOURCE: &str = "#warning careful\nkernel void k(global int *x) { *x = 1; }";

fn caching_in(folder: &Path) -> Compiler {
    let mut compiler = compiler(Model::Skl);
    compiler.cache = Some(folder.into());
    compiler
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let children = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    children(folder).iter().flat_map(|shelf| children(shelf)).collect()
}

#[test]
fn a_second_build_reads_the_entry_and_repeats_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let build = || caching_in(folder.path()).build(Input::Source(SOURCE.as_bytes()), &options(""));
    let file = || fs::metadata(&entries(folder.path())[0]).unwrap().ino();
    let (first, written) = (build(), file());
    let second = build();
    assert_eq!(file(), written, "the entry was written again");
    assert!(first.log.contains("careful") && first.log == second.log);
    assert_eq!(contents(&first.program.unwrap()), contents(&second.program.unwrap()));
}

#[test]
fn a_changed_header_or_option_is_another_entry() {
    let (folder, headers) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let with = |value: &str, option: &str| {
        fs::write(headers.path().join("value.h"), format!("#define VALUE {value}")).unwrap();
        let source = "#include \"value.h\"\nkernel void k(global int *x) { *x = VALUE; }";
        contents(&build(&caching_in(folder.path()), source, &format!("-I '{}' {option}", headers.path().display())))
    };
    assert_ne!(with("1", ""), with("2", ""));
    with("2", "-cl-opt-disable");
    assert_eq!(entries(folder.path()).len(), 3);
}

#[test]
fn a_damaged_entry_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let right = contents(&build(&caching_in(folder.path()), SOURCE, ""));
    let entry = &entries(folder.path())[0];
    let whole = fs::read(entry).unwrap();
    let mut flipped = whole.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for damaged in [&[][..], &whole[..whole.len() / 2], &flipped] {
        fs::write(entry, damaged).unwrap();
        assert_eq!(contents(&build(&caching_in(folder.path()), SOURCE, "")), right);
        assert_eq!(fs::read(entry).unwrap(), whole);
    }
}

#[test]
fn a_cache_that_cannot_be_written_does_no_harm() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(
        contents(&build(&caching_in(file.path()), SOURCE, "")),
        contents(&build(&compiler(Model::Skl), SOURCE, ""))
    );
}
