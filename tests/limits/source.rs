//! The limits of OpenCL C, from the preprocessor to the code generator.

use std::fs::{self, File};

use cruller_compiler::Input;
use cruller_hw::Model;

use crate::{capped, each, refuses};

#[track_caller]
fn exceeds(source: &str, complaint: &str) {
    refuses(Model::Skl, Input::Source(source.as_bytes()), "", complaint);
}

fn kernel(body: &str) -> String {
    format!("kernel void k(global int *out) {{ int x = *out; {body}; *out = x; }}")
}

/// Defines `MANY` as 2 to the `power` copies of `text`.
fn many(power: usize, text: &str) -> String {
    let doublings = each(power, |n| format!("#define M{} M{n} M{n}\n", n + 1));
    format!("#define M0 {text}\n{doublings}#define MANY M{power}\n")
}

/// Defines `f`, which holds 2 to the `power` barriers, and so must be inlined.
fn doubling_calls(power: usize) -> String {
    let functions = each(power, |n| format!("int f{}(int x) {{ return f{n}(f{n}(x)); }}\n", n + 1));
    format!("int f0(int x) {{ barrier(0); {} return x; }}\n{functions}#define f f{power}\n", "x *= x + 1;".repeat(50))
}

/// A kernel with `count` parameters of a type, and a statement for each. `#` stands for the parameter.
fn with_parameters(count: usize, ty: &str, statement: &str) -> String {
    let parameters = each(count, |n| format!(", {ty} p{n}"));
    format!(
        "kernel void k(global int *out{parameters}) {{ {} }}",
        each(count, |n| statement.replace('#', &format!("p{n}")))
    )
}

fn preprocessing() {
    exceeds(&" ".repeat((64 << 20) + 1), "source exceeds the limit of 64 MiB");
    exceeds(&format!("#define F(x) x\n{}1{}", "F(".repeat(1100), ")".repeat(1100)), "limit of 1024 levels");
    exceeds(&(many(20, &"n".repeat(60_000)) + "MANY"), "preprocessed text exceeds the limit of 64 MiB");
    let pastes = format!("{}{}{}", "B(".repeat(60), "n".repeat(1000), ")".repeat(60));
    exceeds(&format!("#define A(x) x##x\n#define B(x) A(x)\n{pastes}"), "exceed the limit of 64 MiB of text");
}

fn includes() {
    let folder = tempfile::tempdir().unwrap();
    File::create(folder.path().join("huge.h")).unwrap().set_len(1 << 40).unwrap();
    fs::write(folder.path().join("endless.h"), "#include <endless.h>").unwrap();
    for (name, complaint) in [("huge.h", "limit of 64 MiB"), ("endless.h", "limit of 200 levels")] {
        let options = format!("-I '{}'", folder.path().display());
        refuses(Model::Skl, Input::Source(format!("#include <{name}>").as_bytes()), &options, complaint);
    }
    let headers = [("empty.h".to_owned(), Vec::new())];
    let source = "#include <empty.h>\n".repeat(100_001);
    let log = crate::compiler(Model::Skl).compile(Input::Source(source.as_bytes()), &headers, &Default::default()).log;
    assert!(log.contains("limit of 100000 includes"), "{log}");
}

fn parsing() {
    exceeds(&kernel(&format!("x = {}x{}", "(".repeat(4097), ")".repeat(4097))), "limit of 4096 levels");
    exceeds(&kernel(&format!("x = x{}", " + x".repeat(20_001))), "limit of 20000 operators");
    exceeds("typedef char big[1L << 31];", "limit of 2147483647 bytes");
    exceeds(&kernel("char y[] = {[0 ... 1 << 30] = 1}"), "limit of 8388608 elements");
}

fn variables() {
    exceeds("constant char big[(64 << 20) + 1] = {1};", "variables exceed the limit of 64 MiB");
    for space in ["local", "private"] {
        let source = kernel(&format!("volatile {space} char big[(64 << 20) + 1]; x = big[x]"));
        exceeds(&source, &format!("{space} variables of `k` pass the limit of 67108864 bytes"));
    }
}

fn arguments() {
    exceeds(&with_parameters(4096, "char", ""), "has 4097 arguments, and the limit is 4096");
    let big = format!("struct S {{ char bytes[65529]; }}; {}", with_parameters(1, "struct S", ""));
    exceeds(&big, "has 65537 bytes of arguments, and the limit is 65536");
    exceeds(
        &with_parameters(900, "local int *", "*# = 1;"),
        "bytes of arguments in registers, and the device allows 3328",
    );
    let images = with_parameters(241, "image2d_t", "*out ^= read_imagei(#, (int2)0).x;");
    exceeds(&images, "241 buffers and images, and the device allows 240");
    let samplers = with_parameters(17, "sampler_t", "*out += read_imagef(image, #, (float2)0).x;");
    exceeds(&samplers.replace("*out,", "*out, image2d_t image,"), "17 samplers, and the device allows 16");
}

#[test]
fn small_programs_past_a_limit() {
    let _turn = capped();
    preprocessing();
    includes();
    parsing();
    variables();
    arguments();
}

#[test]
#[ignore = "each must do millions of steps before it reaches its limit: run with --release"]
fn programs_that_grow_past_a_limit() {
    let _turn = capped();
    exceeds(&(many(16, &";".repeat(300)) + "MANY"), "program exceeds the limit of 8388608 tokens");
    exceeds(&format!("#define X {}", ";".repeat(60 << 20)), "directives exceed the limit of 8388608 tokens");
    exceeds(&(many(40, "") + "MANY"), "macro expansion exceeds the limit of 33554432 tokens");
    for (power, statement) in [(13, "x *= x;"), (13, "if (x);"), (12, "v *= v;")] {
        let source = many(power, &statement.repeat(200)) + &kernel("long16 v = x; MANY");
        exceeds(&source, "program exceeds the limit of 4000000 instructions");
    }
    exceeds(&kernel("int y[] = {[0 ... 8000000] = x}; x = y[x]"), "program exceeds the limit of 4000000 instructions");
    exceeds(&(doubling_calls(40) + &kernel("x = f(x)")), "limit of 2000000 instructions after inlining");
    let kernels = each(2000, |n| format!("kernel void k{n}(global int *x) {{ *x = f(*x); }}\n"));
    exceeds(&(doubling_calls(10) + &kernels), "program passes the limit of 8000000 instructions");
    let subroutine = format!("__attribute__((noinline)) int f(int x) {{ {} return x; }}", "x *= x + 1;".repeat(5000));
    exceeds(&(subroutine + &kernels), "program passes the limit of 8000000 instructions");
}
