//! Small crates with known faults, which show that the checks find them.

use std::path::Path;

use crate::circles;
use crate::methods::{self, MOST_METHODS};
use crate::tree::Tree;

/// A crate of three files: `lib.rs`, `a.rs` and `b.rs`.
fn sample(root: &str, a: &str, b: &str) -> Tree {
    Tree::load(Path::new("lib.rs"), &|file| match file.to_str()? {
        "lib.rs" => Some(format!("mod a; mod b; {root}")),
        "a.rs" => Some(a.to_owned()),
        "b.rs" => Some(b.to_owned()),
        _ => None,
    })
}

fn files_in_circles(tree: &Tree) -> Vec<&str> {
    let files = circles::find(tree).into_iter().flat_map(|circle| circle.0.into_keys());
    files.map(|file| file.to_str().unwrap()).collect()
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    let a = "use crate::b::B; pub struct A(B);";
    for (root, b) in [
        ("", "use crate::a::A;"),
        ("", "fn f(_: Vec<super::a::A>) {}"),
        ("", "use crate::a as other; fn f() { other::A::new(); }"),
        ("", "use crate::a::*; fn f(_: A) {}"),
        ("", "fn f() { assert!(crate::a::A::works()); }"),
        ("", "macro_rules! m { () => { $crate::a::A } }"),
        ("", "use crate::a::MadeByAMacro;"),
        ("pub use a::A as Renamed;", "use crate::Renamed;"),
        ("pub use a::*;", "use super::A;"),
    ] {
        let tree = sample(root, a, &format!("pub struct B; {b}"));
        assert_eq!(files_in_circles(&tree), ["a.rs", "b.rs"], "{root} {b}");
    }
}

#[test]
fn a_parent_imports_only_what_its_own_code_mentions() {
    let child = "use super::Shared; pub struct A(Shared);";
    let parent = "pub use a::A; pub struct Shared;";
    assert!(files_in_circles(&sample(parent, child, "")).is_empty());
    assert_eq!(files_in_circles(&sample(&format!("{parent} fn f(_: A) {{}}"), child, "")), ["a.rs", "lib.rs"]);
}

#[test]
fn methods_are_counted_across_files_and_only_a_flat_table_may_have_more() {
    let block = |count, body: &str| format!("impl crate::T {{ {} }}", format!("fn f() {{ {body} }}").repeat(count));
    let is_huge = |a: String, b: String| !methods::huge_types(&sample("struct T;", &a, &b)).is_empty();
    assert!(!is_huge(block(MOST_METHODS - 1, "x(); y()"), block(1, "x(); y()")));
    assert!(is_huge(block(MOST_METHODS, "x()"), block(1, "x()")));
    assert!(is_huge(block(MOST_METHODS + 1, "x(); y()"), String::new()));
    assert!(!is_huge(block(MOST_METHODS + 1, "x()"), String::new()));
}
