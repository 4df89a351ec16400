use cruller_ir::{Module, Target, verify};

const EVERYTHING: &str = "\
global g0 table constant 8 4 = 0100000002000000
global g1 pointer global 8 8 =, 0 g0 4
global g2 elsewhere global 4 4
fn f0 declared(i32, f64) -> i64
fn f1 all -> f32 {
    slot s0 16 4
b0(v0: ptr.global, v1, v2: i32):
    v3, v4: f32 = load[align 8 volatile] v0
    v5: ptr.private = slot_addr[s0]
    copy[16 align 4] v5, v0
    v6: i32 = query[local_id 2]
    v7: i64 = query[address arg3]
    v8: i32 = query[image 1 array_size]
    v9: i32 = atomic[cmpxchg local align 4] v6, -1:i32, 0x12345678:i32
    barrier[work_group local image]
    v10, v11, v12, v13: f32 = image_sample[1d_array] v1, v2, 0.1:f32, 0x7fc00000:f32
    v14: i64 = call[f0] v9, -2.5e-300:f64
    v15: f32 = shuffle v10, v6
    v16: i1 = fcmp[ne] v15, v3
    jump b1(v16, v4)
b1(v17: i1, v18: f32): unroll 4
    branch v17, b1(0:i1, v11), b2
b2:
    return v18
}
";

#[test]
fn text_reads_back_as_it_was() {
    let module: Module = EVERYTHING.parse().unwrap();
    assert_eq!(module.to_string(), EVERYTHING);
    for func in module.functions.values() {
        verify(func, &module.functions, &Target::with_features(&[])).unwrap();
    }
}

#[test]
fn a_bad_line_is_named() {
    let error = "fn f0 f {\nb0:\n    v0: i32 = add v7, 1:i32\n}".parse::<Module>().unwrap_err();
    assert_eq!(error.to_string(), "line 3: cannot read `v0: i32 = add v7, 1:i32`");
}
