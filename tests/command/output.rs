//! No command loses a file.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::run::{npy, run};
use crate::sandbox::{CRULLER, Sandbox, finish};

const BUMP: &str = "#include \"one\"\nkernel void k(global int *a, global int *b) { *a += one(); *b += one(); }";

fn with_kernel() -> Sandbox {
    let here = Sandbox::with("k.cl", BUMP);
    here.write("one", "int one(void) { return 1; }");
    here
}

fn contents(here: &Sandbox) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(here.path(".")).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    let mut files: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
    files.sort();
    files
}

#[test]
fn a_failed_save_leaves_every_file_as_it_was() {
    let here = with_kernel();
    here.write("small.npy", npy(&[1], &[5]));
    here.write("large.npy", npy(&[100_000], &[5; 100_000]));
    let before = contents(&here);
    let script = "trap '' XFSZ; ulimit -f 100; \"$0\" run k.cl -m skl small.npy,out=small.npy large.npy,out=large.npy";
    finish(here.command("sh").args(["-c", script, CRULLER])).fails_with("cannot write large.npy");
    assert!(contents(&here) == before);
}

#[test]
fn an_empty_source_replaces_nothing_and_a_clamped_picture_is_pointed_out() {
    let here = Sandbox::with("k.cl", "kernel void k(global float *x, float value) { *x = value; }");
    here.write("empty.asm", "");
    here.cruller("asm empty.asm -o k.raw").fails_with("holds no instructions");
    assert_eq!(run(&here, "out=a.png 1").stderr, "");
    assert!(run(&here, "out=a.png 1.5").stderr.contains("1 value is outside the range of a PNG"));
}

#[test]
fn a_save_keeps_links_and_modes_and_streams() {
    let here = with_kernel();
    here.write("a.npy", npy(&[1], &[5]));
    fs::set_permissions(here.path("a.npy"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("a.npy", here.path("link.npy")).unwrap();
    run(&here, "link.npy,out=link.npy zeros=1").succeeds();
    assert_eq!(run(&here, "a.npy,out=- zeros=1").succeeds(), "7\n");
    assert!(here.path("link.npy").is_symlink());
    assert_eq!(fs::metadata(here.path("a.npy")).unwrap().permissions().mode() & 0o777, 0o640);

    let script = "echo old > text; { \"$0\" build k.cl --emit ptx -o /dev/stdout; echo end; } >> text";
    finish(here.command("sh").args(["-c", script, CRULLER])).succeeds();
    assert!(here.read("text").ends_with(b"}\nend\n"));
}

#[test]
fn no_output_replaces_a_source_or_another_output() {
    let here = with_kernel();
    here.write("other.h", "");
    here.cruller("build k.cl --emit raw -o k.raw").succeeds();
    here.cruller("disasm k.raw -o k.asm").succeeds();
    symlink("k.cl", here.path("link.npy")).unwrap();
    fs::hard_link(here.path("k.cl"), here.path("twin")).unwrap();
    let before = contents(&here);
    for line in [
        "build k.cl -o ./k.cl",
        "build k.cl -o twin",
        "build k.cl -o one",
        "build k.cl --emit ir -o one",
        "build k.cl -o other.h",
        "disasm k.raw -o k.raw",
        "asm k.asm -o k.asm",
        "run k.cl out=link.npy zeros=1",
        "check --json k.cl true",
        "profile --html k.raw cat k.raw",
    ] {
        here.cruller(line).fails_with("would overwrite a source");
    }
    for line in ["run k.cl out=a.npy out=./a.npy", "profile --json report --html report true"] {
        here.cruller(line).fails_with("two outputs");
    }
    assert!(contents(&here) == before);
}
