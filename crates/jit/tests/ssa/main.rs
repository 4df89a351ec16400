//! The SSA's text form, its verifier and its passes. A file here is named for a pass, and has a function, then
//! `# becomes`, then what the pass makes of it. `CRULLER_BLESS=1` rewrites the second half.

use std::path::Path;

use cruller_jit::passes::{PASSES, Schedule};
use cruller_jit::ssa::Function;

const SEPARATOR: &str = "# becomes\n";

fn parse(text: &str) -> Function {
    let function: Function = text.parse().unwrap();
    function.verify().unwrap();
    function
}

fn check(name: &str, run: impl Fn(&mut Function) -> String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/ssa/{name}.ssa"));
    let text = std::fs::read_to_string(&path).unwrap();
    let (before, expected) = text.split_once(SEPARATOR).unwrap();
    let found = run(&mut parse(before));
    if std::env::var_os("CRULLER_BLESS").is_some() {
        return std::fs::write(path, [before, SEPARATOR, &found].concat()).unwrap();
    }
    assert!(found == expected, "{name} gives:\n{found}");
    let printed = parse(&found).to_string();
    assert_eq!(parse(&printed).to_string(), printed);
}

#[test]
fn each_pass_does_what_its_file_says() {
    for pass in PASSES {
        check(pass.name, |function| {
            (pass.run)(function);
            function.to_string()
        });
    }
}

#[test]
fn values_are_placed_as_their_files_say() {
    for name in ["schedule", "waits"] {
        check(name, |function| Schedule::new(function).text(function));
    }
}

#[test]
fn a_line_that_cannot_be_read_is_named() {
    let error = "target lanes=8\nb0:\n  v1 = scalar frobnicate ()".parse::<Function>().err().unwrap();
    assert_eq!(error, "line 3 cannot be read: v1 = scalar frobnicate ()");
    assert!("b0:\n  end".parse::<Function>().is_err());
}

#[test]
fn the_verifier_says_what_is_wrong() {
    const SOUND: &str = "
        target lanes=8 registers=15
        b0:
          jump b1
        b1 from b0:
          v1 = scalar get context+0 ()
          branch equal (v1 v0) b2 b3
        b2 from b1:
          v2 = scalar get context+4 ()
          jump b3
        b3 from b1 b2:
          v3 = scalar phi 0 (v1 v2)
          v4 = vector splat (v3)
          v5 = vector int add (v4 v4)
          v6 = effect put context+32 (v5)
          end";
    parse(SOUND);
    for (right, wrong, fault) in [
        ("b2 from b1", "b2 from b0", "the edge from b1 to b2 is not listed at both ends"),
        ("splat (v3)", "splat (v9)", "v9 is used, but does not exist"),
        ("splat (v3)", "splat (v2)", "v6 cannot reach an operand"),
        ("add (v4 v4)", "add (v4 v3)", "v5 has the wrong class, or wrong operands"),
        ("add (v4 v4)", "add (v4 v5)", "v5 comes before an operand"),
        ("int add", "int rotate", "v5 is not offered by the target"),
        ("(v1 v2)", "(v2 v2)", "v3 needs an input of its class from each predecessor"),
        ("(v1 v0)", "(v2 v0)", "b1 branches on a value that is no scalar, or does not reach it"),
    ] {
        let function: Function = SOUND.replace(right, wrong).parse().unwrap();
        assert_eq!(function.verify(), Err(fault.into()));
    }
}
