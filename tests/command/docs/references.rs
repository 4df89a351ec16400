//! The links, paths and variables that the manual names exist, and so do the pages that the code names.

use std::collections::BTreeSet;
use std::path::Path;

use cruller_testkit::paths::{in_checkout, text};

use super::page::Page;

/// The checkout's folders, without those that a build or a fuzzer makes.
const FOLDERS: &[&str] = &[".ci", "bench", "crates", "docs", "examples", "fuzz/targets", "packaging", "src", "tests"];
const OTHER_FILES: &[&str] = &["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "Makefile", "build.rs", "fuzz/lib.rs"];

/// Every file and folder, from the checkout's root.
fn paths() -> Vec<String> {
    let mut paths: Vec<String> = FOLDERS.iter().chain(OTHER_FILES).map(|path| path.to_string()).collect();
    let mut next = 0;
    while let Some(path) = paths.get(next).cloned() {
        let entries = in_checkout(&path).read_dir().into_iter().flatten().flatten();
        paths.extend(entries.map(|entry| format!("{path}/{}", entry.file_name().display())));
        next += 1;
    }
    paths
}

fn pages() -> Vec<Page> {
    paths().iter().filter(|path| path.ends_with(".md")).map(|path| Page::read(path)).collect()
}

/// The path and the text of each file of code.
fn sources() -> impl Iterator<Item = (String, String)> {
    let is_code = |path: &String| [".rs", ".py", ".sh", ".cl", "Makefile"].iter().any(|end| path.ends_with(end));
    paths().into_iter().filter(is_code).map(|path| (path.clone(), text(in_checkout(&path))))
}

/// The words of a text, which may be paths and patterns.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && !"_-./*".contains(letter))
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn links_lead_to_files_and_headings() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').map_or((&**link, None), |(file, anchor)| (file, Some(anchor)));
            let target =
                if file.is_empty() { page.path.clone().into() } else { Path::new(&page.path).with_file_name(file) };
            let target = target.to_str().unwrap();
            let has_heading = |anchor: &str| Page::read(target).anchors.iter().any(|found| found == anchor);
            if !(in_checkout(target).exists() && anchor.is_none_or(has_heading)) {
                broken.push(format!("{} links to {link}", page.path));
            }
        }
    }
    assert_none(&broken);
}

#[test]
fn the_readme_lists_every_page() {
    let listed = Page::read("README.md").links;
    let others = pages().into_iter().map(|page| page.path).filter(|path| path != "README.md");
    assert_none(&others.filter(|path| !listed.contains(path)).collect::<Vec<_>>());
}

/// A path is ours if it starts in one of our folders, or names a Rust file. The latter may leave out its first folders.
#[test]
fn the_paths_in_pages_exist() {
    let (paths, mut missing) = (paths(), Vec::new());
    for page in pages() {
        for word in page.spans.iter().map(String::as_str).chain(page.shell_blocks()).flat_map(words) {
            // Other projects have a `src` too, but no Rust in it. `NAME` stands for any crate.
            let starts_here = |folder: &&str| *folder != "src" && word.starts_with(&format!("{folder}/"));
            let is_ours = (FOLDERS.iter().any(starts_here) || word.ends_with(".rs")) && !word.contains("NAME");
            let exists = || match word.split_once('*') {
                Some((start, end)) => paths.iter().any(|path| path.starts_with(start) && path.ends_with(end)),
                None => paths.iter().any(|path| Path::new(path).ends_with(word)),
            };
            if is_ours && !exists() {
                missing.push(format!("{} names {word}", page.path));
            }
        }
    }
    assert_none(&missing);
}

#[test]
fn the_pages_in_code_exist() {
    let mut missing = Vec::new();
    for (path, code) in sources() {
        let named = words(&code).map(|word| word.trim_end_matches('.'));
        let pages = named.filter(|word| word.starts_with("docs/") && word.ends_with(".md"));
        missing.extend(pages.filter(|page| !in_checkout(page).exists()).map(|page| format!("{path} names {page}")));
    }
    assert_none(&missing);
}

#[test]
fn the_variables_in_pages_are_in_the_code() {
    let variables =
        |text: &str| words(text).filter(|word| word.starts_with("CRULLER_")).map(String::from).collect::<Vec<_>>();
    let known: BTreeSet<String> = sources().flat_map(|(_, code)| variables(&code)).collect();
    let named = pages().into_iter().flat_map(|page| variables(&page.text));
    assert_none(&named.filter(|name| !known.contains(name.trim_end_matches('.'))).collect::<Vec<_>>());
}
