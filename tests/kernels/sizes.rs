//! Work-groups and buffers that a kernel's usual code cannot serve.

use cruller_runtime::{Memory, MemoryFlags};
use cruller_testkit::{Engine, Model, Program, Setup};

const GROUPS: &str = "
    kernel void light(global int *out, global int *sizes) {
        local int sums[1024];
        int me = get_local_id(0);
        sums[me] = get_global_id(0);
        for (int step = get_local_size(0) / 2; step; step >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me < step) sums[me] += sums[me + step];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = sums[0];
    }

    kernel void collective(global int *out, global int *sizes) {
        out[get_global_id(0)] = work_group_reduce_add((int)get_global_id(0));
        sizes[0] = get_max_sub_group_size(), sizes[1] = get_num_sub_groups();
    }

    // 80 values live across a barrier, which only SIMD8 has the registers for.
    kernel void heavy(global int *out, global int *sizes) {
        global int16 *zeros = (global int16 *)sizes + 1 + get_global_id(0) % 2;
        int16 a = zeros[0], b = zeros[1], c = zeros[2], d = zeros[3], e = zeros[4];
        int sum = work_group_reduce_add((int)get_global_id(0));
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (sum < 0) zeros[0] = e, zeros[1] = d, zeros[2] = b, zeros[3] = a, zeros[4] = c;
        out[get_global_id(0)] = sum;
        sizes[0] = get_max_sub_group_size(), sizes[1] = get_num_sub_groups();
    }";

/// Each kernel runs in the device's largest groups, with the sub-groups that it reports for them.
pub fn groups_of(items: usize, build: impl Fn(&str, &str) -> Program) {
    let program = build(GROUPS, "-cl-std=CL3.0");
    assert_eq!(program.queue().device().info().max_work_group_size, items);
    assert_eq!(program.code("heavy").simd_width, 8);
    for (name, items) in ["light", "collective", "heavy"].into_iter().flat_map(|name| [(name, items), (name, 64)]) {
        let (out, sizes) = (program.output::<i32>(2 * items), program.buffer(&[0; 128]));
        program.run(name, &[2 * items], Some(&[items]), &[&out, &sizes]);
        let sum_around = |id: usize| (0..items).map(|other| id - id % items + other).sum::<usize>() as i32;
        assert_eq!(out.read(), (0..2 * items).map(sum_around).collect::<Vec<_>>(), "{name} in groups of {items}");

        let kernel = program.kernel(name).unwrap();
        let compiled = kernel.compiled(None).unwrap();
        assert!(compiled.max_work_group_size() >= items, "{name}");
        if name != "light" {
            let reported = [compiled.sub_group_size(items), compiled.sub_group_count(items)];
            assert_eq!(sizes.read()[..2], reported.map(|size| size as i32), "{name} in groups of {items}");
        }
    }
}

const BUFFERS: &str = "
    constant int weights[] = {1, 10, 100};

    kernel void mark(global int *large, ulong step) {
        global int *at = large + get_global_id(0) * step;
        at[0] = get_global_id(0), at[1] = at > large;
        atomic_add(at, 1000);
    }

    kernel void collect(global int *out, global const int *large, ulong step) {
        global const int *at = large + get_global_id(0) * step;
        out[get_global_id(0)] = at[0] + at[1] * weights[get_global_id(0) % 3];
    }";

/// Touches a few places all over a buffer of up to 5 GiB, and then uses the same kernels on a small one.
pub fn large_buffers(build: impl Fn(&str, &str) -> Program) {
    const PLACES: usize = 40;
    let program = build(BUFFERS, "");
    let largest = program.queue().device().info().max_allocation.min(5 << 30) as usize;
    assert!(largest > 1 << 31, "this test needs a host with 6 GiB");
    for bytes in [largest, 4096] {
        let buffer = Memory::buffer(program.queue().context(), MemoryFlags::new(0).unwrap(), bytes, None).unwrap();
        let (step, out) = (((bytes / 4 - 2) / (PLACES - 1)) as u64, program.output::<i32>(PLACES));
        program.run("mark", &[PLACES], None, &[&buffer, &step]);
        program.run("collect", &[PLACES], None, &[&out, &buffer, &step]);
        let expected = |id: i32| 1000 + id + id.min(1) * [1, 10, 100][id as usize % 3];
        assert_eq!(out.read(), (0..PLACES as i32).map(expected).collect::<Vec<_>>(), "{bytes} bytes");

        let last = Memory::sub_buffer(&buffer, MemoryFlags::new(0).unwrap(), (bytes - 1024) / 128 * 128, 1024).unwrap();
        let at = 4 * step as usize * (PLACES - 1) - (bytes - 1024) / 128 * 128;
        assert_eq!(program.queue().read(&last).unwrap()[at..][..4], 1039i32.to_le_bytes(), "{bytes} bytes");
    }
}

#[test]
fn the_software_gpu_runs_groups_of_1024() {
    for (model, engine) in Model::ALL.into_iter().flat_map(|model| [(model, Engine::Interpret), (model, Engine::Jit)]) {
        groups_of(1024, |source, options| Setup::new(model, engine).build(source, options));
    }
}

#[test]
fn the_software_gpu_reaches_all_of_a_large_buffer() {
    for (model, engine) in [(Model::Bdw, Engine::Interpret), (Model::Bdw, Engine::Jit), (Model::Skl, Engine::Jit)] {
        large_buffers(|source, options| Setup::new(model, engine).build(source, options));
    }
}

#[test]
fn a_sub_group_size_that_the_device_lacks_costs_only_that_kernel() {
    let wide = "__attribute__((intel_reqd_sub_group_size(32))) kernel void wide(global int *x) { *x = 32; }";
    let both = format!("{wide} kernel void plain(global int *x) {{ *x = 1; }}");
    let setup = Setup::new(Model::Hsw, Engine::Interpret);
    let log = setup.try_build(cruller_compiler::Input::Source(wide.as_bytes()), "").err().unwrap();
    assert_eq!(log, "error: the kernel `wide` requires sub-groups of 32, and the device's sizes are [8, 16]\n");

    let program = setup.build(&both, "");
    let x = program.buffer(&[0]);
    program.run("plain", &[1], None, &[&x]);
    assert_eq!(x.read(), [1]);
    assert!(program.kernel("wide").is_err());
}

#[test]
fn a_small_group_whose_lanes_share_values_is_one_sub_group() {
    let source = "kernel void k(global int *out) { out[get_global_id(0)] = sub_group_reduce_add(1); }";
    let program = Setup::new(Model::Skl, Engine::Jit).build(source, "");
    let compiled = program.kernel("k").unwrap().compiled(None).unwrap().clone();
    for (items, lanes, sum) in [(16, 16, 16), (20, 32, 20), (32, 32, 32), (48, 16, 16)] {
        let out = program.output::<i32>(2 * items);
        program.run("k", &[2 * items], Some(&[items]), &[&out]);
        assert_eq!((out.read(), compiled.sub_group_size(items)), (vec![sum; 2 * items], lanes));
    }
    assert_eq!([1, 2, 3].map(|count| compiled.size_for_sub_groups(count)), [Some([16, 1, 1]), None, Some([48, 1, 1])]);
}
