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
    let (mut writing_indirectly, mut shuffling) = (0, 0);
    for seed in 180..220 {
        let source = Kernel::generate(seed).source();
        let [narrow, wide] = [8, 32].map(|width| {
            Setup::new(Model::Skl, Engine::Interpret).simd(width).build(&source, "").code(&format!("k{seed}")).clone()
        });
        let instructions = cruller_hw::isa::decode_program(Model::Skl, &narrow.code).unwrap();
        writing_indirectly += usize::from(instructions.iter().any(|at| !at.inst.dst.place.is_direct()));
        shuffling += usize::from(wide.simd_width == 32 && source.contains(")SHUFFLE("));
    }
    assert!(writing_indirectly >= 3 && shuffling >= 3, "only {writing_indirectly} and {shuffling} of 40");
}
