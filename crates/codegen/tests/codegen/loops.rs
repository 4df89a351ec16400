//! Ways out of loops.

use cruller_testkit::{Engine, Model, Setup};

#[test]
fn lanes_leave_a_divergent_loop_from_inside_a_uniform_one() {
    let source = "kernel void k(global uint *x, uint count, uint stop) {
            uint id = get_global_id(0), sum = 0;
            for (uint round = 0; round < id; round++)
                for (uint step = 0; step < count; step++) {
                    if (round + step == stop) goto done;
                    sum += x[id] + step;
                }
            sum += 1000;
        done:
            x[id] = sum;
        }";
    // The third round is the first to reach a sum of 5.
    let expected = |id: u32| if id <= 2 { id * (4 * 7 + 6) + 1000 } else { 2 * (4 * 7 + 6) + 3 * 7 + 3 };
    for (model, engine) in [(Model::Ivb, Engine::Interpret), (Model::Skl, Engine::Interpret), (Model::Skl, Engine::Jit)]
    {
        let program = Setup::new(model, engine).build(source, "");
        let x = program.buffer(&[7u32; 20]);
        program.run("k", &[20], None, &[&x, &4u32, &5u32]);
        assert_eq!(x.read(), (0..20).map(expected).collect::<Vec<_>>(), "{model}");
    }
}
