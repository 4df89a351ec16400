//! What only an NVIDIA GPU can show. Run these one at a time: the last leaves the GPU unusable in this process.

use cruller_runtime::WorkSize;
use cruller_testkit::{Engine, Model, Null, Program, Setup};

fn build(source: &str) -> Program {
    Setup::nvidia().build(source, "-cl-std=CL3.0")
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_chain_of_groups_sees_what_each_released() {
    let program = build(
        "kernel void k(global atomic_int *turn, global int *sums) {
            local int ticket;
            if (get_local_id(0) == 0) {
                ticket = atomic_fetch_add(turn + 1, 1);
                while (atomic_load_explicit(turn, memory_order_acquire, memory_scope_device) != ticket) {}
            }
            work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_device);
            sums[get_local_id(0)] += get_local_id(0);
            work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
            if (get_local_id(0) == 0)
                atomic_store_explicit(turn, ticket + 1, memory_order_release, memory_scope_device);
        }",
    );
    let sums = program.buffer(&[0i32; 64]);
    program.run("k", &[64 * 2000], Some(&[64]), &[&program.buffer(&[0i32; 2]), &sums]);
    assert_eq!(sums.read(), (0..64).map(|item| 2000 * item).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn more_groups_than_a_grid_holds() {
    let program = build("kernel void k(global uint *out) { out[get_global_id(1)] = get_group_id(1); }");
    let out = program.output::<u32>(140_001);
    program.run("k", &[1, 140_001], Some(&[1, 2]), &[&out]);
    assert!(out.read().into_iter().eq((0..140_001).map(|item| item / 2)));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn many_short_reads_each_see_the_launch_before() {
    let program =
        build("kernel void k(global uchar *out, uint round) { out[get_global_id(0)] = get_global_id(0) + round; }");
    for round in 0..2200_u32 {
        let bytes = 1 + round as usize % 1100;
        let out = program.output::<u8>(bytes);
        program.run("k", &[bytes], None, &[&out, &round]);
        assert!(out.read().into_iter().eq((round..).take(bytes).map(|byte| byte as u8)), "round {round}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn kernels_reach_unified_memory() {
    crate::unified::check(&build(crate::unified::SOURCE));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_process_outlives_a_fault() {
    const SOURCE: &str = "kernel void k(global int *x) { *x = 7; }";
    let program = build(SOURCE);
    let (size, before) = (WorkSize { global: &[1], ..WorkSize::default() }, program.buffer(&[0i32]));
    let reason = program.try_run("k", size, &[&Null]).unwrap_err();
    assert!(reason.contains("illegal memory access"), "{reason}");
    let reason = program.try_run("k", size, &[&before]).unwrap_err();
    assert!(reason.contains("CUDA error 700"), "{reason}");

    let program = Setup { on_nvidia: false, ..Setup::new(Model::Skl, Engine::Jit) }.build(SOURCE, "");
    let after = program.buffer(&[0i32]);
    program.run("k", &[1], None, &[&after]);
    assert_eq!(after.read(), [7]);
}
