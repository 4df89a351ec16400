use cruller_random::{Coverage, Kernel, check};
use cruller_testkit::{Engine, Model, Setup};

fn agree(seeds: std::ops::Range<u64>, coverage: Coverage) {
    let found: Vec<String> = check(seeds, coverage).unwrap().iter().map(ToString::to_string).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn on_every_model() {
    agree(0..180, Coverage::EveryModel);
}

#[test]
fn in_every_setup() {
    agree(180..220, Coverage::Everything);
}

#[test]
fn the_sample_has_arrays_in_registers_and_shuffles_among_32_lanes() {
    let code = |kernel: &Kernel, width| {
        let program = Setup::new(Model::Skl, Engine::Interpret).simd(width).build(&kernel.source(), kernel.options());
        program.code(&format!("k{}", kernel.seed)).clone()
    };
    let writes_indirectly = |kernel: &Kernel| {
        let instructions = cruller_hw::isa::decode_program(Model::Skl, &code(kernel, 8).code).unwrap();
        instructions.iter().any(|at| !at.inst.dst.place.is_direct())
    };
    let shuffles = |kernel: &Kernel| kernel.source().contains(")SHUFFLE(") && code(kernel, 32).simd_width == 32;
    // Only one launch shape in three allows shuffles, so both are looked for in the whole sample.
    let sample = || (0..220).map(Kernel::generate);
    assert_eq!(sample().filter(writes_indirectly).take(3).count(), 3);
    assert_eq!(sample().filter(shuffles).take(3).count(), 3);
}
