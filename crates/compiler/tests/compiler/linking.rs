use cruller_compiler::{BinaryType, Input, Options, Outcome, Program, Stage};
use cruller_hw::Model;

use crate::{compiler, options, succeeded};

const USER: &str =
    "extern constant int table[]; int twice(int); kernel void k(global int *x) { *x = twice(table[*x]); }";
const PROVIDER: &str = "constant int table[] = {5, 6}; int twice(int x) { return 2 * x; }";

fn object(source: &str) -> Program {
    succeeded(compiler(Model::Skl).compile(Input::Source(source.as_bytes()), &[], &options("")))
}

fn link(parts: &[&Program], text: &str) -> Outcome {
    compiler(Model::Skl).link(parts, &Options::parse(text, Stage::Link).unwrap())
}

#[test]
fn a_stored_library_serves_an_object() {
    let library = succeeded(link(&[&object(PROVIDER)], "-create-library"));
    let library = compiler(Model::Skl).load(&library.to_binary()).unwrap();
    assert_eq!(library.binary_type(), BinaryType::Library);
    let user = compiler(Model::Skl).load(&object(USER).to_binary()).unwrap();
    let linked = succeeded(link(&[&user, &library], ""));
    assert_eq!(linked.executable().unwrap().data.bytes, [5, 0, 0, 0, 6, 0, 0, 0]);
}

#[test]
fn each_kind_of_mistake_is_named() {
    let cases = [
        ("constant int table[] = {1};", "`twice` is used but never defined"),
        ("int twice(int x) { return x; }", "`table` is used but never defined"),
        ("float twice(float x) { return x; }", "`twice` has different types in the linked programs"),
        ("kernel void k(global int *x) {}", "`k` is defined in more than one of the linked programs"),
        (
            "constant int table[] = {1}; kernel void k(global int *); int twice(int x) { k(0); return x; }",
            "is recursive, which OpenCL does not allow",
        ),
    ];
    for (other, complaint) in cases {
        let outcome = link(&[&object(USER), &object(other)], "");
        assert!(outcome.program.is_none() && outcome.log.contains(complaint), "{other}: {}", outcome.log);
    }
}

#[test]
fn forced_inlining_stops_at_its_limit() {
    let mut source = String::from("void f0(void) { barrier(CLK_LOCAL_MEM_FENCE); }\n");
    for level in 1..6 {
        source += &format!(
            "void f{level}(void) {{ {} }}\n",
            format!("f{}();", level - 1).repeat(if level < 3 { 100 } else { 1000 })
        );
    }
    let outcome =
        compiler(Model::Skl).build(Input::Source((source + "kernel void k() { f5(); }").as_bytes()), &options(""));
    assert_eq!(outcome.log, "error: `f3` passes the limit of 2000000 instructions after inlining\n");
}
