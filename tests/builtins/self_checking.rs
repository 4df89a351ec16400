//! Kernels that compare built-ins with plain loops and known values. `kernels/check.h` says how they report.

use cruller_testkit::{Engine, Model, Setup};

/// No SIMD width divides a group, so its last sub-group is partial.
const LOCAL: [usize; 2] = [9, 5];
const GLOBAL: [usize; 2] = [18, 5];

fn check(source: &str, options: &str) {
    check_on([Model::Skl, Model::Ivb], source, options);
}

fn check_on([translated, interpreted]: [Model; 2], source: &str, options: &str) {
    let source = format!("{}\n#line 1\n{source}", include_str!("kernels/check.h"));
    for setup in [Setup::new(translated, Engine::Jit), Setup::new(interpreted, Engine::Interpret)] {
        let program = setup.build(&source, &format!("-cl-std=CL3.0 {options}"));
        let verdicts = program.buffer(&[0u32; 2 * GLOBAL[0] * GLOBAL[1]]);
        program.run("k", &GLOBAL, Some(&LOCAL), &[&verdicts, &program.buffer(&[0u32; 1024])]);
        for (item, verdict) in verdicts.read().chunks(2).enumerate() {
            assert!(verdict[0] > 0, "{setup}: work-item {item} checked nothing");
            assert!(verdict[1] == 0, "{setup}: work-item {item} fails line {}", verdict[1]);
        }
    }
}

#[test]
fn atomics() {
    check(include_str!("kernels/atomic.cl"), "");
}

#[test]
fn atomics_of_every_type() {
    check(include_str!("kernels/atomic_types.cl"), "");
    check_on([Model::Bdw, Model::Bxt], include_str!("kernels/atomic_types.cl"), "");
}

#[test]
fn sub_groups_of_8() {
    check(include_str!("kernels/sub_group.cl"), "-D WIDTH=8");
}

#[test]
fn sub_groups_of_16() {
    check(include_str!("kernels/sub_group.cl"), "-D WIDTH=16");
}

#[test]
fn sub_groups_of_32() {
    check_on([Model::Skl, Model::Chv], include_str!("kernels/sub_group.cl"), "-D WIDTH=32");
}

#[test]
fn some_lanes_of_sub_groups() {
    check(include_str!("kernels/non_uniform.cl"), "-D WIDTH=8");
    check_on([Model::Skl, Model::Chv], include_str!("kernels/non_uniform.cl"), "-D WIDTH=32");
}

#[test]
fn bit_fields_and_dot_products() {
    check(include_str!("kernels/bits.cl"), "");
}

#[test]
fn work_groups() {
    check(include_str!("kernels/work_group.cl"), "");
}

#[test]
fn vectors() {
    check(include_str!("kernels/vector.cl"), "");
}

#[test]
fn relaxed_math() {
    check(include_str!("kernels/relaxed.cl"), "-cl-fast-relaxed-math");
}
