//! The integer functions, against 128-bit arithmetic.

use cruller_testkit::Model;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rug::Integer;

use crate::format::{INTS, Int};
use crate::gpu::{Expression, Gpu};

type Reference = fn(Int, i128, i128, i128) -> i128;

fn high_product(ty: Int, x: i128, y: i128) -> i128 {
    ((Integer::from(x) * y) >> ty.bits).to_i128_wrapping()
}

const FUNCTIONS: &[(&str, Reference)] = &[
    ("abs(x)", |_, x, _, _| x.abs()),
    ("abs_diff(x, y)", |_, x, y, _| (x - y).abs()),
    ("add_sat(x, y)", |ty, x, y, _| ty.saturate(x + y)),
    ("sub_sat(x, y)", |ty, x, y, _| ty.saturate(x - y)),
    ("hadd(x, y)", |_, x, y, _| (x + y) >> 1),
    ("rhadd(x, y)", |_, x, y, _| (x + y + 1) >> 1),
    ("clamp(x, min(y, z), max(y, z))", |_, x, y, z| x.clamp(y.min(z), y.max(z))),
    ("clz(x)", |ty, x, _, _| (ty.encode(x).leading_zeros() + ty.bits - 64).into()),
    ("ctz(x)", |ty, x, _, _| x.trailing_zeros().min(ty.bits).into()),
    ("popcount(x)", |ty, x, _, _| ty.encode(x).count_ones().into()),
    ("mul_hi(x, y)", |ty, x, y, _| high_product(ty, x, y)),
    ("mad_hi(x, y, z)", |ty, x, y, z| high_product(ty, x, y) + z),
    ("mad_sat(x, y, z)", |ty, x, y, z| ty.saturate(x.saturating_mul(y).saturating_add(z))),
    ("bitselect(x, y, z)", |_, x, y, z| x & !z | y & z),
    ("select(x, y, z)", |_, x, y, z| if z == 0 { x } else { y }),
    ("rotate(x, y)", |ty, x, y, _| {
        let shifted = u128::from(ty.encode(x)) << y.rem_euclid(ty.bits.into());
        (shifted | shifted >> ty.bits) as i128
    }),
    ("y ? x / y : 0", |_, x, y, _| x.checked_div(y).unwrap_or(0)),
    ("y ? x % y : 0", |_, x, y, _| x.checked_rem(y).unwrap_or(0)),
];

fn check(gpu: &Gpu) {
    let mut random = SmallRng::seed_from_u64(1);
    for ty in INTS {
        let rows: Vec<[u64; 3]> = (0..1024).map(|_| [(); 3].map(|()| ty.sample(&mut random))).collect();
        let expressions: Vec<_> = FUNCTIONS.iter().map(|(text, _)| Expression::new(ty.name, *text)).collect();
        for (row, results) in rows.iter().zip(gpu.evaluate([ty.name; 3], &expressions, "", &rows)) {
            let [x, y, z] = row.map(|bits| ty.value(bits));
            for ((text, reference), got) in FUNCTIONS.iter().zip(results) {
                assert_eq!(got, ty.encode(reference(ty, x, y, z)), "{} {text} at {x}, {y}, {z}", ty.name);
            }
        }
    }
}

#[test]
fn with_native_64_bit_integers() {
    check(&Gpu::skewed(Model::Skl));
}

#[test]
fn with_emulated_64_bit_integers() {
    check(&Gpu::skewed(Model::Ivb));
}
