use cruller_compiler::{Backend, Code, Compiler, Machine, Plan, Program, Shape};
use cruller_hw::Model;
use cruller_ir::{Arrangement, Variant};

use crate::{build, compiler};

const BY_GROUP: &str = "for (int i = 0; i < n; i++) x[get_group_id(0)] += i;";

fn program(compiler: &Compiler, body: &str) -> Program {
    let source = format!(
        "__attribute__((noinline)) int peek(volatile global int *p) {{ return *p; }}
        kernel void k(global int *x, global const int *limit, global float16 *wide, int n) {{ {body} }}"
    );
    build(compiler, &source, "-cl-std=CL3.0")
}

fn shape(global: [usize; 3], local: [usize; 3], local_bytes: u64) -> Shape {
    Shape {
        global,
        local,
        local_bytes,
        local_memory_size: 64 << 10,
        compute_units: 2,
        is_gpu: false,
        busy_lanes: 8,
        largest_group: 256,
    }
}

fn plan(compiler: &Compiler, body: &str, shape: Shape) -> Plan {
    program(compiler, body).executable().unwrap().kernels[0].plan(&compiler.machine, &shape)
}

fn packed(local: [u32; 3], axis: u8, groups: u32) -> Variant {
    Variant { local, arrangement: Arrangement::Packed { axis, groups, lanes: 16 } }
}

fn spread(local: [u32; 3]) -> Variant {
    Variant { local, arrangement: Arrangement::Spread }
}

#[test]
fn groups_are_packed_unless_they_may_wait_or_see_their_thread() {
    let cases = [
        (BY_GROUP, true),
        ("for (int i = 0; i < *limit; i++) if (atomic_inc(x + i) == 0) x[n] = i;", true),
        ("for (int i = 0; i < n; i++) { x[i]++; barrier(CLK_GLOBAL_MEM_FENCE); }", true),
        ("while (x[n] > 0) atomic_dec(x + n);", true),
        ("while (atomic_cmpxchg(x, 0, 1)); x[1]++; atomic_xchg(x, 0);", false),
        ("while (*(volatile global int *)x != get_group_id(0));", false),
        ("while (!peek(x));", false),
        ("while (!*x) mem_fence(CLK_GLOBAL_MEM_FENCE);", false),
        ("for (int i = 0; i < n; i++) if (atomic_add(x, 0)) break;", false),
        ("for (int i = 0; i < n;) if (atomic_add(x, 0)) i += 2;", false),
        ("local int seen; do { seen = atomic_add(x, 0); barrier(CLK_LOCAL_MEM_FENCE); } while (!seen);", false),
        ("if (n) goto b; a: x[1]++; b: if (!atomic_add(x, 0)) goto a;", false),
        ("for (int i = 0; i < n; i++) printf(\"%d\", i);", false),
    ];
    for (body, is_packed) in cases {
        let body = format!("x[get_group_id(0)] = 0; {body}");
        let found = plan(&compiler(Model::Skl), &body, shape([4096, 1, 1], [1; 3], 4));
        assert_eq!(found, if is_packed { Plan::Variant(packed([1; 3], 0, 16)) } else { Plan::AsAsked }, "{body}");
    }
    let mut compiler = compiler(Model::Skl);
    compiler.machine.target.features.push("cl_khr_subgroups".into());
    for query in ["get_sub_group_local_id()", "get_max_sub_group_size()", "sub_group_reduce_add(x[1])"] {
        let body = format!("{BY_GROUP} x[0] = {query};");
        assert_eq!(plan(&compiler, &body, shape([4096, 1, 1], [2, 1, 1], 0)), Plan::AsAsked, "{query}");
    }
}

#[test]
fn the_shape_decides_the_plan() {
    let cases = [
        (shape([999, 1, 1], [3, 1, 1], 0), Plan::Variant(packed([3, 1, 1], 0, 5))),
        (shape([2, 400, 1], [2, 2, 1], 0), Plan::Variant(packed([2, 2, 1], 1, 4))),
        (shape([4096, 1, 1], [1; 3], 9000), Plan::Variant(packed([1; 3], 0, 4))),
        (shape([4096, 1, 1], [1; 3], 40000), Plan::AsAsked),
        (shape([4096, 1, 1], [16, 1, 1], 0), Plan::AsAsked),
        (shape([4, 1, 1], [2, 1, 1], 0), Plan::Variant(spread([2, 1, 1]))),
    ];
    let compiler = compiler(Model::Skl);
    for (shape, expected) in cases {
        assert_eq!(plan(&compiler, BY_GROUP, shape), expected, "{shape:?}");
    }
    let lone = |items| shape([items, 1, 1], [1; 3], 0);
    assert_eq!(plan(&compiler, "x[get_global_id(0)] = n;", lone(4096)), Plan::Regroup);
    assert_eq!(plan(&compiler, "x[get_group_id(0)] = n;", lone(64)), Plan::AsAsked);
}

#[test]
fn narrow_code_is_widened_for_a_wide_host_unless_its_values_are_long() {
    let mut compiler = compiler(Model::Skl);
    compiler.simd_width = Some(8);
    let on_host = |local| Shape { busy_lanes: 16, ..shape([4096, 1, 1], [local, 1, 1], 0) };
    let widened = Variant { local: [1; 3], arrangement: Arrangement::Widened { lanes: 16 } };
    let long = "long v = x[0]; while (n--) v ^= v * v + 5 >> 3; x[get_group_id(0)] = v;";
    assert_eq!(plan(&compiler, BY_GROUP, on_host(64)), Plan::Variant(widened));
    assert_eq!(plan(&compiler, BY_GROUP, on_host(8)), Plan::Variant(packed([8, 1, 1], 0, 2)));
    assert_eq!(plan(&compiler, BY_GROUP, Shape { busy_lanes: 8, ..on_host(64) }), Plan::AsAsked);
    assert_eq!(plan(&compiler, long, on_host(64)), Plan::AsAsked);
}

#[test]
fn simd32_is_narrowed_for_too_few_work_items_or_groups_of_half_a_thread() {
    let on_gpu = |items| Shape { compute_units: 24, is_gpu: true, ..shape([items, 1, 1], [32, 1, 1], 0) };
    let narrowed = Plan::Variant(Variant { local: [1; 3], arrangement: Arrangement::Narrowed { lanes: 16 } });
    let compiler = compiler(Model::Skl);
    assert_eq!(plan(&compiler, BY_GROUP, on_gpu(32)), narrowed);
    assert_eq!(plan(&compiler, BY_GROUP, on_gpu(768)), narrowed);
    assert_eq!(plan(&compiler, BY_GROUP, on_gpu(800)), Plan::AsAsked);
    assert_eq!(plan(&compiler, BY_GROUP, Shape { is_gpu: false, ..on_gpu(768) }), Plan::AsAsked);
    assert_eq!(plan(&compiler, BY_GROUP, Shape { local: [16, 1, 1], ..on_gpu(4096) }), narrowed);
}

#[test]
fn many_work_items_are_spread_only_for_code_that_keeps_to_its_elements() {
    let (compiler, many) = (compiler(Model::Skl), shape([1 << 16, 1, 1], [64, 1, 1], 0));
    let cases = [
        ("wide[get_global_id(0)] = wide[get_global_id(0)] * 3 + 1;", true),
        (
            "float16 v = wide[get_global_id(0)]; x[get_global_id(0)] = dot(v.s0123, v.s4567) + dot(v.s89ab, v.scdef);",
            false,
        ),
    ];
    for (body, gains) in cases {
        let program = program(&compiler, body);
        let usual = &program.executable().unwrap().kernels[0];
        assert_eq!(usual.plan(&compiler.machine, &many), Plan::Variant(spread([1; 3])));
        let built = compiler.variant(&program, 0, spread([1; 3])).unwrap();
        assert_eq!(usual.gains_from(&built.kernels[0], &many), gains, "{body}");
    }
}

#[test]
fn ptx_is_packed_only_where_no_barrier_is_lost() {
    let compiler = &mut Compiler::new(Machine { backend: Backend::Ptx, target: cruller_ptx::target() });
    compiler.cache = None;
    let pairs = shape([4096, 1, 1], [2, 1, 1], 0);
    let variant = Variant { local: [2, 1, 1], arrangement: Arrangement::Packed { axis: 0, groups: 16, lanes: 32 } };
    assert_eq!(plan(compiler, BY_GROUP, pairs), Plan::Variant(variant));
    let built = compiler.variant(&program(compiler, BY_GROUP), 0, variant).unwrap();
    assert_eq!(built.kernels[0].info.required_work_group_size, Some([32, 1, 1]));
    assert_eq!(plan(compiler, &format!("{BY_GROUP} barrier(CLK_GLOBAL_MEM_FENCE);"), pairs), Plan::AsAsked);
}

#[test]
fn vectors_get_lanes_where_that_pays() {
    let cases = [
        ("float16 sum = 0; for (int i = 0; i < n; i++) sum += wide[i] * wide[i]; x[0] = sum.s3 + sum.sf;", 16),
        ("for (int i = 0; i < n; i++) wide[i].lo = wide[i].lo.s76543210 * 3 + n;", 8),
        ("int4 v = (int4)(x[0], x[2], x[4], x[6]); while (n--) v ^= v * v + 7 >> 1; x[0] = v.x + v.y + v.z + v.w;", 4),
        ("for (int i = 0; i < n; i++) vstore8(vload8(i, x) + (int8)(0, 1, 2, 3, 4, 5, 6, 7), i, x);", 8),
        ("float16 v = *wide; while (any(v < 9)) v += 1; *wide = v;", 16),
        (BY_GROUP, 1),
    ];
    let compiler = compiler(Model::Skl);
    for (body, lanes) in cases {
        let built = compiler.variant(&program(&compiler, body), 0, spread([1; 3])).unwrap();
        assert_eq!(built.kernels[0].info.required_work_group_size, Some([lanes, 1, 1]), "{body}");
    }
}

#[test]
fn a_variant_is_the_same_from_a_binary_and_is_kept_on_disk() {
    let (mut compiler, folder) = (compiler(Model::Skl), tempfile::tempdir().unwrap());
    let built = program(&compiler, BY_GROUP);
    let code = |compiler: &Compiler, program: &Program, groups| {
        let built = compiler.variant(program, 0, packed([1; 3], 0, groups)).unwrap();
        let Code::Gen(code) = &built.kernels[0].code else { unreachable!() };
        code.code.clone()
    };
    let (first, loaded) = (code(&compiler, &built, 16), compiler.load(&built.to_binary()).unwrap());
    compiler.cache = Some(folder.path().into());
    let entries =
        || folder.path().read_dir().unwrap().flat_map(|shelf| shelf.unwrap().path().read_dir().unwrap()).count();
    assert_eq!((code(&compiler, &loaded, 16), entries()), (first.clone(), 1));
    assert_eq!((code(&compiler, &loaded, 16), entries()), (first.clone(), 1));
    assert_ne!(code(&compiler, &loaded, 8), first);
    assert_eq!(entries(), 2);
}
