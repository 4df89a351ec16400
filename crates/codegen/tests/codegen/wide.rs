//! SIMD32: when it is chosen, and that each half keeps to its own lanes.

use cruller_testkit::{Engine, Model, Setup};

const SOURCE: &str = "
    #define ID get_global_id(0)
    uint total(local uint *part, uint mine) {
        uint me = get_local_id(0);
        part[me] = mine;
        for (uint step = 1; step < get_local_size(0); step *= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me % (2 * step) == 0 && me + step < get_local_size(0)) part[me] += part[me + step];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        return part[0];
    }
    kernel void waits(global uint *x) { local uint part[128]; x[ID] = total(part, x[ID]); }
    kernel void asks(global uint *x) { local uint part[128]; x[ID] = total(part, get_sub_group_local_id()); }
    kernel __attribute__((reqd_work_group_size(16, 1, 1)))
    void small(global uint *x) { local uint part[16]; x[ID] = total(part, x[ID]); }
    kernel void brief(global uint *x) { x[ID] = x[ID] * 3 + 1; }
    kernel void works(global float *x) { x[ID] = tgamma(x[ID]); }
    kernel void diverges(global uint *x, uint limit) {
        uint n = x[ID], steps = 0;
        for (; n > 1 && steps < limit; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
        x[ID] = limit > 5 && n == 1 ? steps : 1000 + n;
    }";

#[test]
fn only_a_kernel_whose_halves_share_much_and_that_cannot_tell_gets_32_lanes() {
    for model in Model::ALL {
        let program = Setup::new(model, Engine::Interpret).build(SOURCE, "");
        let widths = ["waits", "brief", "asks", "small", "works"].map(|kernel| program.code(kernel).simd_width);
        let widest = if model.has_simd32() { 32 } else { 16 };
        assert_eq!(widths, [widest, widest, 16, 16, 16], "{model}");
    }
}

#[test]
fn groups_that_end_in_either_half_give_right_results() {
    let collatz = |mut n: u32| {
        let mut steps = 0;
        while n > 1 && steps < 20 {
            (n, steps) = (if n & 1 == 1 { 3 * n + 1 } else { n / 2 }, steps + 1);
        }
        if n == 1 { steps } else { 1000 + n }
    };
    for model in Model::ALL.into_iter().filter(|model| model.has_simd32()) {
        for engine in [Engine::Interpret, Engine::Jit] {
            let program = Setup::new(model, engine).simd(32).build(SOURCE, "");
            assert_eq!(program.code("diverges").simd_width, 32);
            for group in [1, 16, 17, 32, 40, 57, 128] {
                let input: Vec<u32> = (1..=2 * group as u32).collect();
                let [sums, steps] = [0; 2].map(|_| program.buffer(&input));
                program.run("waits", &[2 * group], Some(&[group]), &[&sums]);
                program.run("diverges", &[2 * group], Some(&[group]), &[&steps, &20u32]);
                let totals: Vec<u32> = input.chunks(group).flat_map(|part| vec![part.iter().sum(); group]).collect();
                assert_eq!(sums.read(), totals, "{model} {engine:?}, groups of {group}");
                assert_eq!(steps.read(), input.iter().map(|&n| collatz(n)).collect::<Vec<_>>(), "{model} {engine:?}");
            }
        }
    }
}
