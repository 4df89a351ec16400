//! Kernels that outgrow the registers, or the reach of a branch.

use std::fmt::Write;

use cruller_compiler::Input;
use cruller_testkit::{Engine, Model, Setup};

/// Keeps `count` values alive round a loop that lanes leave at different times.
pub fn crowded(count: usize) -> String {
    let each = |line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let start = each(&|i| format!("uint v{i} = x[id] * {};", i + 3));
    let mix = each(&|i| format!("v{i} += v{} >> 1;", (i + 1) % count));
    let sum = each(&|i| format!("sum = sum * 3 + v{i};"));
    format!(
        "kernel void k(global uint *x) {{
            uint id = get_global_id(0), sum = 0;
            {start}
            for (uint round = 0; round < id % 4; round++) {{ {mix} }}
            {sum}
            x[id] = sum;
        }}"
    )
}

fn crowded_result(count: usize, id: u32) -> u32 {
    let mut v: Vec<u32> = (0..count as u32).map(|i| (id + 1000) * (i + 3)).collect();
    for i in (0..id % 4).flat_map(|_| 0..count) {
        v[i] = v[i].wrapping_add(v[(i + 1) % count] >> 1);
    }
    v.into_iter().fold(0, |sum: u32, value| sum.wrapping_mul(3).wrapping_add(value))
}

#[test]
fn pressure_first_narrows_the_thread_and_then_spills() {
    for model in [Model::Ivb, Model::Skl] {
        let setup = Setup::new(model, Engine::Interpret);
        let cases =
            [(setup, 40, 16, false), (setup, 90, 8, false), (setup, 150, 8, true), (setup.simd(16), 90, 16, true)];
        for (setup, count, width, spills) in cases {
            let program = setup.build(&crowded(count), "");
            let code = program.code("k");
            assert_eq!((code.simd_width, code.scratch_bytes > 0), (width, spills), "{setup}, {count} values");
            let x = program.buffer(&(1000..1019).collect::<Vec<u32>>());
            program.run("k", &[19], None, &[&x]);
            assert_eq!(x.read(), (0..19).map(|id| crowded_result(count, id)).collect::<Vec<_>>(), "{setup}, {count}");
        }
    }
}

#[test]
fn spills_that_outgrow_scratch_memory_go_to_private_memory() {
    // Each value takes two registers: 64 KiB a thread are spilled on Ivy Bridge, and over 128 KiB on Skylake.
    for (model, count) in [(Model::Ivb, 1100), (Model::Skl, 2200)] {
        let program = Setup::new(model, Engine::Interpret).simd(16).build(&crowded(count), "");
        let code = program.code("k");
        assert!(code.private_bytes > 0 && code.scratch_bytes + code.private_bytes >= 64 << 10, "{model}");
        for program in [&program, &program.on(Engine::Jit)].into_iter().take(if count < 2000 { 2 } else { 1 }) {
            let x = program.buffer(&(1000..1050).collect::<Vec<u32>>());
            program.run("k", &[50], Some(&[25]), &[&x]);
            assert_eq!(x.read(), (0..50).map(|id| crowded_result(count, id)).collect::<Vec<_>>(), "{model}");
        }
    }
}

#[test]
fn spills_of_more_than_a_mebibyte_are_refused() {
    // Each vector takes 4 KiB of a SIMD32 thread.
    let loads: String = (0..320).map(|i| format!("ulong16 v{i} = x[id + {i}];")).collect();
    let stores: String = (0..320).map(|i| format!("x[id * {i}] = v{i};")).collect();
    let source = format!("kernel void k(global ulong16 *x) {{ uint id = get_global_id(0); {loads} {stores} }}");
    let log = Setup::new(Model::Skl, Engine::Interpret)
        .simd(32)
        .try_build(Input::Source(source.as_bytes()), "")
        .err()
        .unwrap();
    assert!(log.contains("beyond its scratch memory, and the limit is 1048576"), "{log}");
}

/// Each step takes five instructions or more, so a branch over all of them is out of reach before Gen8.
const STEPS: u32 = 3400;

#[test]
fn branches_reach_over_long_code() {
    let body = (0..STEPS).fold(String::new(), |mut body, step| {
        writeln!(body, "v = (v * w ^ v >> 7) + {step}u;").unwrap();
        body
    });
    let source = format!(
        "kernel void k(global uint *x, uint w, uint rounds) {{
            uint id = get_global_id(0), v = x[id];
            for (uint outer = 0; outer < rounds; outer++)
                for (uint round = 0; ; round++) {{
                    if (round == id % 3) break;
                    if (id & 4) {{ {body} }} else atomic_inc(&x[9]);
                    if (id == 5) {{ atomic_add(&x[9], 100); break; }}
                }}
            x[id] = v;
        }}"
    );
    let long = |v: u32| (0..STEPS).fold(v, |v, step| (v.wrapping_mul(0x1234_5679) ^ v >> 7).wrapping_add(step));
    let runs = |id: u32| {
        if id & 4 == 0 {
            0
        } else if id == 5 {
            2
        } else {
            2 * (id % 3)
        }
    };
    let expected: Vec<u32> = (0..9).map(|id| (0..runs(id)).fold(id, |v, _| long(v))).chain([9 + 10 + 200]).collect();
    for model in [Model::Ivb, Model::Hsw] {
        let program = Setup::new(model, Engine::Interpret).build(&source, "");
        assert!(crate::instructions(model, &program, "k").len() > 1 << 14, "{model}: the test has become too short");
        let x = program.buffer(&(0..10).collect::<Vec<u32>>());
        program.run("k", &[9], None, &[&x, &0x1234_5679u32, &2u32]);
        assert_eq!(x.read(), expected, "{model}");
    }
}
