//! Building, linking, binaries and SPIR-V.

use std::ffi::CStr;

use cruller_testkit::clang;

use crate::client::*;

const SEVEN: &str = "kernel void k(global int *out) { *out = 7; }";

fn binary_of(program: Handle) -> Vec<u8> {
    let mut binary = vec![0u8; get!(usize, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES))];
    ok!(clGetProgramInfo(program, CL_PROGRAM_BINARIES, 8, output(&mut binary.as_mut_ptr()), null_mut()));
    binary
}

fn load(s: Session, binary: &[u8]) -> Result<Handle, cl_int> {
    let mut status = 1;
    let program =
        make!(clCreateProgramWithBinary(s.context, 1, &s.device, &binary.len(), &mut binary.as_ptr(), &mut status));
    assert_eq!(status, program.err().unwrap_or(CL_SUCCESS));
    program
}

fn object(s: Session, source: &str) -> Handle {
    let (program, header, mut name) =
        (s.source(source), s.source("#define BASE 40\nint more(int);"), c"in/base.h".as_ptr());
    ok!(clCompileProgram(program, 0, null(), null(), 1, &header, &mut name, None, null_mut()));
    program
}

fn link(s: Session, options: &CStr, parts: &[Handle]) -> (Handle, cl_int) {
    let (mut code, count) = (1, parts.len() as u32);
    (
        call!(clLinkProgram(
            s.context,
            0,
            null(),
            options.as_ptr(),
            count,
            parts.as_ptr(),
            None,
            null_mut(),
            &mut code
        )),
        code,
    )
}

extern "C" fn built(program: Handle, data: *mut c_void) {
    Log::add(data, query!(usize, clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS)).is_ok());
}

#[test]
fn a_failed_build_has_a_log_and_can_be_tried_again() {
    let (s, log) = (Session::new(), Log::<bool>::new());
    let program = s.source("kernel void k(global int *out) { *out = VALUE; }");
    let attempt =
        |options: &CStr| call!(clBuildProgram(program, 1, &s.device, options.as_ptr(), Some(built), log.data()));
    assert_eq!(attempt(c"-cl-nonsense"), CL_INVALID_BUILD_OPTIONS);
    assert_eq!(attempt(c""), CL_BUILD_PROGRAM_FAILURE);
    assert!(s.log(program).contains("VALUE"));
    assert_eq!(get!(i32, clGetProgramBuildInfo(program, s.device, CL_PROGRAM_BUILD_STATUS)), CL_BUILD_ERROR);
    assert_eq!(make!(clCreateKernel(program, c"k".as_ptr())), Err(CL_INVALID_PROGRAM_EXECUTABLE));
    assert_eq!((attempt(c"-D VALUE=3"), log.entries()), (CL_SUCCESS, vec![false, true]));
    assert_eq!(make!(clCreateKernel(program, c"j".as_ptr())), Err(CL_INVALID_KERNEL_NAME));

    let kernel = make!(clCreateKernel(program, c"k".as_ptr())).unwrap();
    assert_eq!((s.results(kernel, 1), build(program, "-DVALUE=4")), (vec![3], CL_INVALID_OPERATION));
    ok!(clReleaseKernel(kernel));
    assert_eq!(s.results(s.kernel_of(program, "-DVALUE=4"), 1), [4]);
}

#[test]
fn pieces_of_source_are_joined() {
    let s = Session::new();
    let mut pieces = [c"kernel void k(global int *out) {".as_ptr(), c" *out = 12; junk".as_ptr(), c"}".as_ptr()];
    let program = make!(clCreateProgramWithSource(s.context, 3, pieces.as_mut_ptr(), [0, 11, 2].as_ptr())).unwrap();
    assert_eq!(text!(clGetProgramInfo(program, CL_PROGRAM_SOURCE)), "kernel void k(global int *out) { *out = 12;}");
    assert_eq!(s.results(s.kernel_of(program, ""), 1), [12]);
}

#[test]
fn binaries_load_unless_damaged() {
    let s = Session::new();
    let program = s.source(SEVEN);
    s.kernel_of(program, "");
    let mut binary = binary_of(program);
    assert_eq!(s.results(s.kernel_of(load(s, &binary).unwrap(), ""), 1), [7]);
    assert_eq!(load(s, &binary[..binary.len() - 1]), Err(CL_INVALID_BINARY));
    let middle = binary.len() / 2;
    binary[middle] ^= 1;
    assert_eq!(load(s, &binary), Err(CL_INVALID_BINARY));
    assert_eq!(load(s, &[]), Err(CL_INVALID_VALUE));
}

#[test]
fn objects_and_libraries_link_even_from_binaries() {
    let s = Session::new();
    let main = object(s, "#include \"in/base.h\"\nkernel void k(global int *out) { *out = more(BASE); }");
    let (library, _) = link(s, c"-create-library", &[object(s, "int more(int x) { return x + 2; }")]);
    let kind = |program| get!(u32, clGetProgramBuildInfo(program, s.device, CL_PROGRAM_BINARY_TYPE));
    assert_eq!([kind(main), kind(library)], [CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_PROGRAM_BINARY_TYPE_LIBRARY]);
    let (linked, code) = link(s, c"", &[main, load(s, &binary_of(library)).unwrap()]);
    assert_eq!((code, kind(linked)), (CL_SUCCESS, CL_PROGRAM_BINARY_TYPE_EXECUTABLE));
    assert_eq!(s.results(make!(clCreateKernel(linked, c"k".as_ptr())).unwrap(), 1), [42]);

    let (failed, code) = link(s, c"", &[main]);
    assert_eq!(code, CL_LINK_PROGRAM_FAILURE);
    assert!(s.log(failed).contains("more"));
    assert_eq!(link(s, c"-DX", &[main]).1, CL_INVALID_LINKER_OPTIONS);
    assert_eq!(link(s, c"", &[main, s.source(SEVEN)]).1, CL_INVALID_OPERATION);
}

#[test]
fn one_objects_fast_math_does_not_reach_another() {
    let s = Session::new();
    let fast = s.source("float rough(float x) { return sin(x); }");
    let liberties = c"-cl-fast-relaxed-math -cl-denorms-are-zero";
    ok!(clCompileProgram(fast, 0, null(), liberties.as_ptr(), 0, null(), null_mut(), None, null_mut()));
    let source = "kernel void k(global int *out) {
        size_t i = get_global_id(0);
        float one = -out[i];
        out[i] = as_int(i ? sin(one * 1e20f) : one * 1e-40f);
    }";
    let (linked, _) = link(s, c"", &[fast, object(s, source)]);
    let alone = s.results(s.kernel(source), 2);
    assert_eq!(alone[0], 1e-40f32.to_bits() as i32);
    assert_eq!(s.results(make!(clCreateKernel(linked, c"k".as_ptr())).unwrap(), 2), alone);
}

#[test]
fn spirv_takes_specialisation_constants() {
    let text = r#"OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %k "k"
        OpDecorate %n SpecId 9 %void = OpTypeVoid %int = OpTypeInt 32 0 %ptr = OpTypePointer CrossWorkgroup %int
        %fn = OpTypeFunction %void %ptr %n = OpSpecConstant %int 5 %square = OpSpecConstantOp %int IMul %n %n
        %k = OpFunction %void None %fn %out = OpFunctionParameter %ptr %entry = OpLabel
        OpStore %out %square OpReturn OpFunctionEnd"#;
    let module = clang::assemble_as("spv1.6", text);

    let s = Session::new();
    let create = |module: &[u8]| make!(clCreateProgramWithIL(s.context, input(module), module.len()));
    assert_eq!(create(SEVEN.as_bytes()), Err(CL_INVALID_VALUE));
    assert_eq!(s.results(s.kernel_of(create(&module).unwrap(), ""), 1), [25]);
    let program = create(&module).unwrap();
    let specialize = |id, size| call!(clSetProgramSpecializationConstant(program, id, size, input(&6u64)));
    assert_eq!(
        [specialize(8, 4), specialize(9, 8), specialize(9, 4)],
        [CL_INVALID_SPEC_ID, CL_INVALID_VALUE, CL_SUCCESS]
    );
    assert_eq!(s.results(s.kernel_of(program, ""), 1), [36]);
    assert_eq!(s.results(s.kernel_of(load(s, &binary_of(program)).unwrap(), ""), 1), [36]);
    assert_eq!(query!(u8, clGetProgramInfo(program, CL_PROGRAM_IL)).unwrap(), module);

    for (options, code) in [("", CL_SUCCESS), ("-cl-uniform-work-group-size", CL_INVALID_WORK_GROUP_SIZE)] {
        let kernel = s.kernel_of(create(&module).unwrap(), options);
        assert_eq!((set_arg(kernel, 0, &s.buffer(&[0])), s.launch(kernel, &[3], &[2])), (CL_SUCCESS, code));
    }

    let unfinished = create(&module[..module.len() - 4]).unwrap();
    assert_eq!(build(unfinished, ""), CL_BUILD_PROGRAM_FAILURE);
    assert!(s.log(unfinished).contains("no end"));
}

#[test]
fn bitcode_fails_its_build_with_the_way_to_convert_it() {
    let s = Session::new();
    let bitcode = [b'B', b'C', 0xc0, 0xde, 0x35, 0x14, 0, 0];
    let mut bytes = bitcode.as_ptr();
    let program = make!(clCreateProgramWithBinary(s.context, 1, &s.device, &8, &mut bytes, null_mut())).unwrap();
    assert_eq!(build(program, "-x spir -spir-std=1.2"), CL_BUILD_PROGRAM_FAILURE);
    assert!(s.log(program).contains("llvm-spirv"), "{}", s.log(program));
}

#[test]
fn assembly_is_dumped_where_the_options_say() {
    let (s, directory) = (Session::new(), tempfile::tempdir().unwrap());
    let (program, path) = (s.source("kernel void k(global int *out) { *out = 1; }"), directory.path().join("k.asm"));
    s.kernel_of(program, &format!("-dump-opt-asm=\"{}\"", path.display()));
    let text = std::fs::read_to_string(path).unwrap();
    assert!(text.starts_with("// k\n") && text.contains("{EOT}"), "{text}");
}
