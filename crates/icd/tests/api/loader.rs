//! Whole programs, behind the system's ICD loader.

use std::process::Command;

use cruller_testkit::paths::{built, in_checkout};

/// Gives the standard output and error of a program that must succeed.
pub fn outputs(command: &mut Command) -> [String; 2] {
    let vendors = tempfile::tempdir().unwrap();
    std::fs::write(vendors.path().join("cruller.icd"), built("libcruller.so").as_os_str().as_encoded_bytes()).unwrap();
    let output = command.env("OCL_ICD_VENDORS", vendors.path()).env("XDG_CACHE_HOME", vendors.path()).output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}: {}: {errors}", output.status);
    [out, errors]
}

/// Gives the standard output of a program that must succeed and say nothing else.
pub fn run(command: &mut Command) -> String {
    let [out, errors] = outputs(command);
    assert_eq!(errors, "", "{command:?}");
    out
}

/// Compiles a C program of this folder, and lets `then` run it.
pub fn with_program<T>(name: &str, then: impl FnOnce(&mut Command) -> T) -> T {
    let directory = tempfile::tempdir().unwrap();
    let (program, text) = (directory.path().join("program"), in_checkout("crates/icd/tests/api").join(name));
    run(Command::new("cc").arg(text).args(["-pthread", "-lOpenCL", "-o"]).arg(&program));
    then(&mut Command::new(program))
}

/// Runs `launch.c`, which launches the kernel `k` of `source` and then waits or does not.
fn launch(source: &str, items: usize, ending: &str) -> String {
    with_program("launch.c", |program| run(program.args([source, &items.to_string(), ending])))
}

#[test]
fn clinfo_gets_an_answer_to_everything() {
    for kind in ["cpu", "gpu"] {
        let report = run(Command::new("clinfo").env("CRULLER_DEVICE_TYPE", kind));
        assert!(report.contains("Software") && report.contains("NULL platform behavior"), "{report}");
        assert!(report.contains(&format!("CL_DEVICE_TYPE_{})  Success", kind.to_uppercase())), "{report}");
        assert!(!report.contains("error -") && !report.contains("size mismatch"), "{report}");
    }
}

#[test]
fn printf_reaches_standard_output() {
    let source = r#"kernel void k() {
        printf("%s %5d|%#lx|%.2f|%v3hhd|%.1v2hlf|%c%%\n", "item", -(int)get_global_id(0) - 1, 1L << 40, 0.125f,
               (char3)(1, -2, 3), (float2)(1, 2), 'z'); }"#;
    let line = |item: i32| format!("item {item:5}|0x10000000000|0.12|1,-2,3|1.0,2.0|z%");
    let mut lines: Vec<_> = launch(source, 2, "wait").lines().map(String::from).collect();
    lines.sort();
    assert_eq!(lines, [line(-1), line(-2)]);
}

#[test]
fn every_line_of_a_large_launch_is_printed() {
    let source = r#"kernel void k() { printf("%d %v4hlf\n", (int)get_global_id(0), (float4)(1)); }"#;
    let printed = launch(source, 100_000, "wait");
    let mut items: Vec<u32> = printed.lines().map(|line| line.split_once(' ').unwrap().0.parse().unwrap()).collect();
    items.sort();
    assert!(items.into_iter().eq(0..100_000));
}

#[test]
fn a_full_printf_buffer_keeps_whole_calls_and_says_so() {
    // Records of 128 bytes fill it exactly, and those of 152 do not.
    for (spare, size) in [("(int8)0, (int4)0, 0", 128), ("(int16)0", 152)] {
        let source = format!(r#"kernel void k() {{ for (int i = 0; i < 2100; i++) printf("%d\n", 5, {spare}); }}"#);
        let [printed, errors] = with_program("launch.c", |program| outputs(program.args([&source, "256", "wait"])));
        assert!(printed == "5\n".repeat((64 << 20) / size), "{} lines", printed.lines().count());
        assert_eq!(errors, "cruller: printf lines were lost: kernel `k` passed the limit of 64 MiB in one launch\n");
    }
}

#[test]
fn the_log_speaks_only_when_asked() {
    let errors =
        |level| outputs(Command::new("clinfo").arg("-l").env("CRULLER_MODEL", "z80").env("CRULLER_LOG", level));
    for level in ["1", "warn", "debug"] {
        assert!(errors(level)[1].contains("the software GPU is not listed: CRULLER_MODEL"), "{level}");
    }
    for level in ["", "0", "error"] {
        assert_eq!(errors(level)[1], "", "{level}");
    }
}

#[test]
fn a_process_can_exit_while_a_kernel_runs() {
    let source = "kernel void k() { volatile int spin = 1; while (spin) {} }";
    assert_eq!(launch(source, 1024, "leave"), "");
}
