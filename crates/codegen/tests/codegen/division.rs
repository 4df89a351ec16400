//! Division and square root, and `mix`.

use cruller_hw::isa::SpecialAcc::*;
use cruller_hw::isa::{MathFn, Op, Predicate};
use cruller_testkit::{MathSkew, Setup};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::{instructions, setups, width};

const DOUBLES: &str = "
    #define ID get_global_id(0)
    kernel void divide(global double *out, global const double *a, global const double *b) { out[ID] = a[ID] / b[ID]; }
    kernel void root(global double *out, global const double *a) { if (ID % 5 != 4) out[ID] = sqrt(a[ID]); }
    kernel void uniform(global double *out, double a, double b) { out[ID] = sqrt(a / b); }";

fn with_doubles() -> impl Iterator<Item = Setup> {
    setups().filter(|setup| setup.has("cl_khr_fp64"))
}

#[test]
fn doubles_take_ten_steps_for_each_four_lanes_unless_they_are_done_early() {
    let sequences = [
        ("divide", MathFn::Invm, [Acc3, Acc4, Acc5, Acc6, Acc7, Acc8, Acc9, Acc2, Acc3, NoAcc]),
        ("root", MathFn::Rsqrtm, [Acc3, Acc4, Acc5, Acc7, Acc8, Acc9, Acc8, Acc7, Acc3, NoAcc]),
    ];
    for setup in setups().filter(|setup| setup.model.has_math_macros()) {
        let program = setup.build(DOUBLES, "");
        for (kernel, function, accumulators) in sequences {
            let code = instructions(setup.model, &program, kernel);
            let groups: Vec<_> = code.windows(13).filter(|group| group[0].math_fn() == Some(function)).collect();
            assert_eq!(groups.len(), width(setup) / 4, "{setup} {kernel}");
            for (index, group) in groups.into_iter().enumerate() {
                let [guess, skip, steps @ .., end] = group else { unreachable!() };
                assert!(group.iter().all(|inst| inst.lanes() == 4 && usize::from(inst.channel_offset) == 4 * index));
                assert_eq!((skip.op, skip.flag, skip.predicate), (Op::If, guess.flag, Some(Predicate::INVERTED)));
                assert!(steps.iter().map(|step| (step.op, step.dst.acc)).eq(accumulators.map(|acc| (Op::Madm, acc))));
                assert_eq!((guess.dst.acc, guess.dst.place, end.op), (Acc2, steps[9].dst.place, Op::Endif));
            }
        }
    }
}

/// Every pair of the edge values, and then random bits.
fn operands<T: Copy>(edges: &[T], mut random: impl FnMut() -> T) -> (Vec<T>, Vec<T>) {
    let pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b)));
    pairs.chain((0..400).map(|_| (random(), random()))).unzip()
}

#[test]
fn doubles_are_correctly_rounded_whatever_the_first_guess() {
    let edges = [0.0, -0.0, 1.0, -3.0, 0.1, 5e-324, 3e-310, f64::MIN_POSITIVE, f64::MAX, f64::INFINITY, f64::NAN];
    // These give quotients that are halfway between two denormals, or all but halfway between two doubles.
    let halfway = [2.0, 6.0, 1.5e-323, 1f64.next_down(), 1f64.next_up(), 2f64.next_down(), f64::MIN_POSITIVE.next_up()];
    let edges = [&edges[..], &halfway].concat();
    let mut random = SmallRng::seed_from_u64(1);
    let (a, b) = operands(&edges, || f64::from_bits(random.random()));
    let same = |got: f64, expected: f64| got.to_bits() == expected.to_bits() || (got.is_nan() && expected.is_nan());
    for (setup, skew) in with_doubles().zip([MathSkew::Up, MathSkew::Down, MathSkew::Scatter].into_iter().cycle()) {
        let program = setup.skewed(skew).build(DOUBLES, "");
        let (quotients, roots) = (program.output::<f64>(a.len()), program.buffer(&a));
        program.run("divide", &[a.len()], None, &[&quotients, &program.buffer(&a), &program.buffer(&b)]);
        program.run("root", &[a.len()], None, &[&roots, &program.buffer(&a)]);
        for (id, (quotient, root)) in quotients.read().into_iter().zip(roots.read()).enumerate() {
            let (a, b) = (a[id], b[id]);
            assert!(same(quotient, a / b), "{setup}: {a:e} / {b:e} gave {quotient:e}");
            assert!(same(root, if id % 5 != 4 { a.sqrt() } else { a }), "{setup}: sqrt({a:e}) gave {root:e}");
        }
        for b in [7.0f64, 0.0] {
            program.run("uniform", &[1], None, &[&roots, &2.0f64, &b]);
            assert_eq!(roots.read()[0], (2.0 / b).sqrt(), "{setup}");
        }
    }
}

#[test]
fn floats_are_within_their_bound_for_huge_and_denormal_divisors() {
    let source =
        "kernel void k(global float *a, global const float *b) { a[get_global_id(0)] /= b[get_global_id(0)]; }";
    let edges = [0.0, 1.0, -3.0, 1e-45, 3e-40, 1.1e-38, f32::MIN_POSITIVE, 8.6e37, -2e38, f32::MAX, f32::INFINITY];
    let mut random = SmallRng::seed_from_u64(2);
    let (a, b) = operands(&edges, || f32::from_bits(random.random()));
    for setup in setups() {
        let program = setup.build(source, "");
        let out = program.buffer(&a);
        program.run("k", &[a.len()], None, &[&out, &program.buffer(&b)]);
        for ((&a, &b), got) in a.iter().zip(&b).zip(out.read()) {
            let exact = f64::from(a) / f64::from(b);
            let is_flushed = [a, b, a / b].iter().any(|x| x.is_subnormal()) && !setup.model.has_denormal_modes();
            let ulp = 2f64.powf(exact.abs().log2().floor().max(-126.0) - 23.0);
            let is_close = got == a / b || (f64::from(got) - exact).abs() <= 2.5 * ulp;
            assert!(is_flushed || is_close || (got.is_nan() && exact.is_nan()), "{setup}: {a:e} / {b:e} gave {got:e}");
        }
    }
}

#[test]
fn denormal_floats_are_kept_from_gen8_on_unless_the_options_say_otherwise() {
    for setup in setups() {
        for (options, is_kept) in [("", setup.model.has_denormal_modes()), ("-cl-denorms-are-zero", false)] {
            let program = setup.build("kernel void k(global float *x) { x[0] += x[1]; }", options);
            let x = program.buffer(&[64u32, 1]);
            program.run("k", &[1], None, &[&x]);
            assert_eq!(x.read()[0], if is_kept { 65 } else { 0 }, "{setup} {options}");
        }
    }
}

#[test]
fn mix_is_lrp_with_reversed_operands_only_where_infinities_may_go_wrong() {
    let source = "kernel void k(global float *out, float x, float y) { out[get_global_id(0)] = mix(x, y, out[get_global_id(0)]); }";
    for setup in setups() {
        for (options, uses_lrp) in [("", false), ("-cl-finite-math-only", true), ("-cl-fast-relaxed-math", true)] {
            let program = setup.build(source, options);
            let lrp = instructions(setup.model, &program, "k").into_iter().find(|inst| inst.op == Op::Lrp);
            let scalars = lrp.map(|inst| inst.src.map(|src| src.as_reg().unwrap().region.is_scalar()));
            assert_eq!(
                scalars,
                (uses_lrp && setup.model.has_align16()).then_some([false, true, true]),
                "{setup} {options}"
            );
            let out = program.buffer(&[0.0f32, 0.25, 1.0]);
            program.run("k", &[3], None, &[&out, &2.0f32, &10.0f32]);
            assert_eq!(out.read(), [2.0, 4.0, 10.0], "{setup} {options}");
        }
    }
}
