//! Runs the `sh` blocks of a page in one shell, as its reader would, and compares its excerpts with what they print.
//!
//! An excerpt is a block that opens with `text lines=A|B`. It holds the lines that the `sh` block before it printed
//! and that contain `A` or `B`, with runs of blanks shortened. `CRULLER_BLESS=1` rewrites the excerpts.

use std::fmt::Write;
use std::os::unix::fs::symlink;

use cruller_testkit::paths::{built, in_checkout};

use super::page::Page;
use crate::sandbox::{CRULLER, Sandbox, finish};

/// A line with one of these cannot run inside a test.
const NOT_RUN: &[&str] = &[
    // The tests' own build stands in for its result. `.ci/release` makes a release build.
    "cargo build --release",
    // `install.rs` runs it into a folder of its own, and makes both packages.
    "sudo make install",
    // These run this test.
    ".ci/run",
    "cargo test",
];

/// What the README tells its reader to do first, and other pages take as done.
const SET_PATH: &str = "export PATH=$PWD/target/release:$PATH\n";

/// A sandbox that looks like a checkout after a build.
fn built_checkout() -> Sandbox {
    let here = Sandbox::new();
    std::fs::create_dir_all(here.path("target/release")).unwrap();
    // The command looks for the libraries beside its real file, so a link would not do.
    finish(here.command("cp").args([CRULLER, "target/release"])).succeeds();
    for library in ["libcruller.so", "libcruller_vi915.so"] {
        symlink(built(library), here.path("target/release").join(library)).unwrap();
    }
    symlink(in_checkout("examples"), here.path("examples")).unwrap();
    here
}

/// What each `sh` block of the page prints, on either stream. Every command must succeed.
fn run(here: &Sandbox, page: &Page, preamble: &str) -> Vec<String> {
    let mut script = format!("exec 3>&2; trap 'echo \"$BASH_COMMAND failed\" >&3' ERR\n{preamble}");
    for (index, block) in page.shell_blocks().enumerate() {
        writeln!(script, "exec > printed.{index} 2>&1").unwrap();
        script.extend(block.split_inclusive('\n').filter(|line| !NOT_RUN.iter().any(|words| line.contains(words))));
    }
    let shell = finish(here.command("bash").args(["-e", "-o", "pipefail", "-c", &script]));
    let printed = |index| std::fs::read_to_string(here.path(&format!("printed.{index}"))).ok();
    let outputs: Vec<String> = (0..).map_while(printed).collect();
    assert_eq!(shell.code, Some(0), "in {}, {}{}", page.path, shell.stderr, outputs.last().unwrap_or(&String::new()));
    assert!(!outputs.is_empty(), "{} has no commands", page.path);
    outputs
}

fn excerpt(output: &str, wanted: &str) -> String {
    let lines = output.lines().map(|line| {
        let indent = if line.starts_with(char::is_whitespace) { "    " } else { "" };
        format!("{indent}{}\n", line.split_whitespace().collect::<Vec<_>>().join(" "))
    });
    let chosen: String = lines.filter(|line| wanted.split('|').any(|words| line.contains(words))).collect();
    for words in wanted.split('|') {
        assert!(chosen.contains(words), "no line has `{words}` in:\n{output}");
    }
    chosen
}

/// Runs a page's commands, and gives the number of its excerpts.
fn follow(here: &Sandbox, path: &str, preamble: &str) -> usize {
    let page = Page::read(path);
    let mut outputs = run(here, &page, preamble).into_iter();
    let (mut output, mut excerpts) = (String::new(), Vec::new());
    for block in &page.blocks {
        if block.info == "sh" {
            output = outputs.next().unwrap();
        } else if let Some(wanted) = block.info.strip_prefix("text lines=") {
            excerpts.push((block, excerpt(&output, wanted)));
        }
    }
    if std::env::var_os("CRULLER_BLESS").is_some() {
        let mut text = page.text.clone();
        excerpts.iter().rev().for_each(|(block, found)| text.replace_range(block.lines.clone(), found));
        std::fs::write(in_checkout(path), text).unwrap();
    } else {
        for (block, found) in &excerpts {
            let stated = page.code(block);
            assert!(stated == found, "{path} has\n{stated}in place of\n{found}CRULLER_BLESS=1 rewrites it.");
        }
    }
    excerpts.len()
}

#[test]
fn the_readme() {
    let here = built_checkout();
    follow(&here, "README.md", "");
    assert!(here.read("mandelbrot.png").starts_with(b"\x89PNG"));
    assert!(String::from_utf8_lossy(&here.read("profile.html")).contains("saxpy"));
}

#[test]
fn the_tour() {
    assert_ne!(follow(&built_checkout(), "docs/internals/tour.md", SET_PATH), 0);
}

#[test]
fn the_pages_on_writing_kernels() {
    let here = built_checkout();
    for name in ["command-line", "spirv", "launch-shapes"] {
        follow(&here, &format!("docs/writing/{name}.md"), SET_PATH);
    }
}
