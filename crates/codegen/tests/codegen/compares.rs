//! The destinations of `cmp`.

use cruller_hw::Gen;
use cruller_hw::isa::{GenType, Op};

use crate::{instructions, setups};

type IsNative = fn(Gen) -> bool;

/// OpenCL's type, whether a generation compares it natively, and the destination's type.
const TYPES: &[(&str, IsNative, GenType)] = &[
    ("char", |_| true, GenType::F),
    ("ushort", |_| true, GenType::F),
    ("int", |_| true, GenType::F),
    ("float", |_| true, GenType::F),
    ("half", Gen::has_halves, GenType::HF),
    ("long", Gen::has_qwords, GenType::Q),
    ("double", Gen::has_doubles, GenType::DF),
];

/// The first comparison only sets a flag. The second is kept for another block.
const SOURCE: &str = "
    #ifdef cl_khr_fp16
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    #endif
    kernel void fill(global T *x) { x[get_global_id(0)] = (T)(int)(get_global_id(0) * 7 % 11); }
    kernel void k(global int *out, global const T *x) {
        size_t i = get_global_id(0);
        T a = x[i], b = x[i + 1];
        bool kept = a > x[i + 2];
        if (a < b) atomic_or(&out[i], kept ? 3 : 1);
        out[i + 19] = kept;
    }";

#[test]
fn the_destination_has_the_type_that_the_hardware_demands() {
    let x = |i: usize| i * 7 % 11;
    let kept = |i| i32::from(x(i) > x(i + 2));
    let expected: Vec<_> =
        (0..19).map(|i| i32::from(x(i) < x(i + 1)) * (1 + 2 * kept(i))).chain((0..19).map(kept)).collect();
    for setup in setups() {
        let generation = setup.model.generation();
        for &(name, _, ty) in TYPES.iter().filter(|(_, is_native, _)| is_native(generation)) {
            let program = setup.build(SOURCE, &format!("-DT={name}"));
            let code = instructions(setup.model, &program, "k");
            let compares: Vec<_> = code.iter().filter(|inst| inst.op == Op::Cmp).collect();
            // A test of the kept boolean against zero is one of dwords.
            let of_values: Vec<_> = compares.iter().filter(|inst| !inst.src[1].is_imm()).collect();
            assert!(of_values.len() >= 2 && of_values.iter().all(|inst| inst.dst.ty == ty), "{setup} {name}");
            let into_null = compares.iter().any(|inst| inst.dst.place.is_null());
            assert_eq!(
                into_null,
                !generation.switches_on_null_compare(),
                "{setup} {name}: null costs Gen7 a thread switch"
            );

            let (out, values) = (program.buffer(&[0; 38]), program.output::<u64>(21));
            program.run("fill", &[21], None, &[&values]);
            program.run("k", &[19], None, &[&out, &values]);
            assert_eq!(out.read(), expected, "{setup} {name}");
        }
    }
}
