use cruller_ir::{Target, verify};

#[test]
fn each_kind_of_fault_is_found() {
    let cases = [
        ("v2: i32 = add v0, v1\nreturn", "`add` cannot take [I32, F32] to [I32]"),
        ("v2: f32 = shuffle v1, v1\nreturn", "`shuffle` cannot take [F32, F32] to [F32]"),
        ("v2: i32 = shuffle v1, v0\nreturn", "`shuffle` cannot take [F32, I32] to [I32]"),
        ("v2: i1 = shuffle 1:i1, v0\nreturn", "`shuffle` cannot take [I1, I32] to [I1]"),
        ("v2: f32 = arg_read[0] 4:i64\nreturn", "`arg_read` cannot take [I64] to [F32]"),
        ("v2: f32 = load[align 4] v0\nreturn", "`load` cannot take [I32] to [F32]"),
        ("store[local align 4] v0, v0, v1\nreturn", "`store` cannot take [I32, I32, F32] to []"),
        ("v2: f64 = exp2 1.0:f64\nreturn", "`exp2` cannot take [F64] to [F64]"),
        ("return v0", "its operands must be []"),
        ("jump b1(v0)\nb1(v2: f32):\nreturn", "the arguments do not match the parameters of b1"),
        ("jump b0(v0, v1)", "the entry must take the function's parameters, and only once"),
        (
            "branch 1:i1, b1, b2\nb1:\nv2: i32 = abs v0\njump b2\nb2:\nv3: i32 = abs v2\nreturn",
            "is not defined on every path to here",
        ),
    ];
    for (body, complaint) in cases {
        let func = super::parse(&format!("fn f0 f {{\nb0(v0: i32, v1: f32):\n{body}\n}}"));
        let error = verify(&func, &Default::default(), &Target::with_features(&[])).unwrap_err().to_string();
        assert!(error.ends_with(complaint), "{error}");
    }
}
