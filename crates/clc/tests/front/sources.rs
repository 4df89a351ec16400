//! Source as people save it, and where headers come from.

use std::fs;

use cruller_clc::{Header, Options};
use cruller_ir::{BuiltinKey, Linkage, Scalar, SourceType};

use crate::{compile, target};

const PROGRAM: &str =
    "#define TWICE(x) \\\n  ((x) * 2) // café\nkernel void k(global int *out) {\n  *out = TWI\\\nCE(__LINE__);\n}\n";

fn text(source: &[u8], options: &Options) -> String {
    cruller_clc::preprocess(source, options, &target()).unwrap_or_else(|error| panic!("{error}")).text()
}

#[test]
fn every_way_of_saving_gives_the_same_program() {
    let latin1: Vec<u8> = PROGRAM.chars().map(|character| character as u8).collect();
    let variants = [
        format!("\u{feff}{PROGRAM}").into_bytes(),
        PROGRAM.replace('\n', "\r\n").into_bytes(),
        PROGRAM.replace('\n', "\r").into_bytes(),
        PROGRAM.replace("\\\n", "\\ \t\n").into_bytes(),
        PROGRAM.replace("\\\n", "??/\r\n").into_bytes(),
        PROGRAM.trim_end().into(),
        format!("{PROGRAM}\0").into_bytes(),
        format!("{}\0\0", PROGRAM.trim_end()).into_bytes(),
        latin1,
    ];
    let expected = text(PROGRAM.as_bytes(), &Options::default());
    assert!(expected.contains("\n5\n"), "{expected}");
    for variant in variants {
        assert_eq!(text(&variant, &Options::default()), expected, "{variant:?}");
    }
}

#[test]
fn strings_keep_bytes_that_are_not_utf8() {
    let source = b"kernel void k(void) { printf(\"caf\xe9\"); }";
    let stored = text(source, &Options::default());
    for input in [&source[..], stored.as_bytes()] {
        let module = compile(input, &Options::default(), &target()).unwrap().module;
        assert_eq!(module.globals.values().next().unwrap().init.as_deref(), Some(&b"caf\xe9\0"[..]));
    }
}

#[test]
fn an_error_beside_latin1_is_shown() {
    let log = compile(b"/* \xe9\xe9 */ int \xff;", &Options::default(), &target()).unwrap_err().log;
    assert!(log.contains("stray `\\377`") && log.contains("<source>:1:"), "{log}");
}

#[test]
fn headers_are_searched_in_order() {
    let root = tempfile::tempdir().unwrap();
    let on_disk = [
        ("first/both.h", "first_both\n#include_next <both.h>"),
        ("second/both.h", "second_both"),
        ("second/given.h", "from_disk"),
        ("second/sub/outer.h", "#include \"inner.h\"\n#include \"../sub/inner.h\""),
        ("second/sub/inner.h", "#pragma once\nbeside"),
        ("second/inner.h", "not_beside"),
    ];
    for (name, contents) in on_disk {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    let in_memory =
        [("given.h", "from_memory"), ("given.h", "later"), ("a/x.h", "#include \"../b/y.h\""), ("b/y.h", "relative")];
    let options = Options {
        include_dirs: vec![root.path().join("first"), root.path().join("second")],
        headers: in_memory.map(|(name, source)| Header { name: name.into(), source: source.into() }).into(),
        ..Options::default()
    };
    let source = "#include <both.h>\n#include \"./given.h\"\n#define S(x) #x\n#include S(sub/outer.h)\n#include <a/x.h>\n\
        #if __has_include(<sub/inner.h>) && !__has_include(\"absent.h\")\nfound\n#endif";
    let text = text(source.as_bytes(), &options);
    let words: Vec<_> = text.lines().filter(|line| !line.starts_with('#') && !line.is_empty()).collect();
    assert_eq!(words, ["first_both", "second_both", "from_memory", "beside", "relative", "found"]);
}

#[test]
fn errors_name_the_header() {
    let options = Options {
        headers: vec![Header { name: "bad.h".into(), source: b"\n\nconstant int x = y;".into() }],
        ..Options::default()
    };
    let stored = text(b"#include \"bad.h\"", &options);
    for (source, options) in [("#include \"bad.h\"", &options), (&stored, &Options::default())] {
        let log = compile(source.as_bytes(), options, &target()).unwrap_err().log;
        assert!(log.contains("bad.h:3:18"), "{log}");
    }
}

#[test]
fn builtins_compile_by_key() {
    let key =
        |name: &str, lanes| BuiltinKey { name: name.into(), params: vec![SourceType::Number(Scalar::Float, lanes)] };
    // One is written in OpenCL C, one is made lane by lane, and one is a single instruction.
    let keys = [key("tan", 1), key("tan", 4), key("fabs", 1)];
    let module = cruller_clc::compile_builtins(&keys, &Options::default(), &target()).unwrap();
    for key in keys {
        let mut found = module.functions.values().filter(|function| function.linkage == Linkage::Builtin(key.clone()));
        assert!(found.next().is_some_and(|function| function.is_defined()) && found.next().is_none(), "{key}");
    }
    let log = cruller_clc::compile_builtins(&[key("absent", 1)], &Options::default(), &target()).unwrap_err().log;
    assert!(log.contains("no built-in `absent(float)`"), "{log}");
}
