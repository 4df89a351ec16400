//! The accuracy of the math functions. CI takes a seeded sample; `accuracy_table` is the long run.

mod functions;

use cruller_testkit::Model;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rug::Float;
use rug::float::Round;

use crate::format::{DOUBLE, FLOAT, FORMATS, Format, HALF};
use crate::gpu::{Expression, Gpu};
use functions::{ABSENT, Args, CORRECTLY_ROUNDED, FUNCTIONS, Function, Leeway};

const SAMPLES: usize = 256;
const SPECIAL_INTS: [i32; 11] = [0, 1, -1, 2, -2, 3, -3, 150, -150, i32::MAX, i32::MIN];

/// One function on one type.
struct Case<'a> {
    function: &'a Function,
    format: Format,
    options: &'a str,
}

/// The largest error in ULP, and a description of the call that had it.
struct Worst(f64, String);

impl Case<'_> {
    fn limit(&self) -> f64 {
        self.function.limits[FORMATS.iter().position(|&format| format == self.format).expect("a known format")]
    }

    fn inputs(&self, count: usize) -> Vec<[u64; 3]> {
        let (format, mut random) = (self.format, SmallRng::seed_from_u64(3));
        let specials = format.special_values();
        let seconds = match (self.function.uses("n"), self.function.uses("y")) {
            (true, _) => SPECIAL_INTS.map(|n| n as u32 as u64).to_vec(),
            (_, true) => specials.clone(),
            _ if format == HALF && count >= 1 << 16 => return (0..1 << 16).map(|x| [x, 0, 0]).collect(),
            _ => vec![0],
        };
        let pairs = specials.iter().flat_map(|&x| seconds.iter().map(move |&y| (x, y)));
        let mut rows: Vec<_> = pairs.map(|(x, y)| [x, y, specials[random.random_range(0..specials.len())]]).collect();
        rows.extend((0..count).map(|_| self.sample(&mut random)));
        rows
    }

    fn sample(&self, random: &mut SmallRng) -> [u64; 3] {
        let format = self.format;
        let (x, range) = (format.sample(random), 1.2 * f64::from(format.bias()));
        let y = match random.random_range(0..3) {
            // A power that spans the whole range.
            0 => random.random_range(-range..range) / format.value(x).abs().log2(),
            1 if self.function.uses("n") => random.random_range(-2.0 * range..2.0 * range),
            1 => format.value(x) * random.random_range(-3.0..3.0),
            _ => format.value(format.sample(random)),
        };
        let y = if self.function.uses("n") { y as i32 as u32 as u64 } else { format.encode(y) };
        [x, y, format.sample(random)]
    }

    fn reference(&self, values: [f64; 3], n: i32) -> Float {
        // The exact functions get enough bits for the difference of any two numbers.
        let precision = if self.limit() == 0.0 { 4 * self.format.bias() as u32 + 64 } else { 96 };
        let [x, y, z] = values.map(|value| Float::with_val(precision, value));
        let below_one = self.format.value(self.format.encode(1.0) - 1);
        (self.function.reference)(Args { x, y, z, n, below_one })
    }

    /// The error in ULP. It is infinite if one answer is prescribed and `got` is another.
    fn error(&self, exact: &Float, got: f64, special_input: bool) -> f64 {
        let rounded = self.format.round(exact, Round::Nearest);
        if self.limit() == 0.0 || !exact.is_normal() || (special_input && *exact == rounded) {
            let same_sign = self.function.leeway == Leeway::ZeroSign || got.signum() == rounded.signum();
            let same = (got == rounded && same_sign) || (got.is_nan() && rounded.is_nan());
            return if same { 0.0 } else { f64::INFINITY };
        }
        let floor = Float::with_val(96, u8::from(self.function.leeway == Leeway::Absolute));
        self.format.error(exact, got, self.format.unit_exponent(exact).max(self.format.unit_exponent(&floor)))
    }

    /// A target that flushes may take a denormal argument or result for a zero of either sign.
    fn flushed_error(&self, values: [f64; 3], n: i32, got: f64) -> f64 {
        let min_normal = self.format.min_normal();
        let choices = |x: f64| if x != 0.0 && x.abs() < min_normal { vec![x, 0.0, -0.0] } else { vec![x] };
        let mut least = f64::INFINITY;
        for x in choices(values[0]) {
            for (y, z) in
                choices(values[1]).into_iter().flat_map(|y| choices(values[2]).into_iter().map(move |z| (y, z)))
            {
                let exact = self.reference([x, y, z], n);
                let slack = 1.0 + self.limit() * f64::from(f32::EPSILON);
                let tiny = exact.to_f64().abs() < min_normal * slack && !(exact.is_zero() && [x, y, z] == values);
                least = least.min(if tiny && got == 0.0 { 0.0 } else { self.error(&exact, got, false) });
            }
        }
        least
    }

    fn measure(&self, gpus: &[Gpu], count: usize) -> Worst {
        let (format, rows) = (self.format, self.inputs(count));
        let second_type = if self.function.uses("n") { "int" } else { format.name };
        let text = format!("({{ {} second; int i, n = y; {}; }})", format.name, self.function.call);
        let (types, expression) = ([format.name, second_type, format.name], [Expression::new(format.name, text)]);
        let results: Vec<_> = gpus.iter().map(|gpu| gpu.evaluate(types, &expression, self.options, &rows)).collect();
        let mut worst = Worst(0.0, String::new());
        for (index, row) in rows.iter().enumerate() {
            let (values, n) = (row.map(|bits| format.value(bits)), row[1] as i32);
            let special = |x: f64| x == 0.0 || !x.is_finite();
            let special_input = special(values[0]) || (self.function.uses("y") && special(values[1]));
            let exact = self.reference(values, n);
            let mut answers: Vec<_> =
                results.iter().zip(gpus).map(|(bits, gpu)| (bits[index][0], gpu.flushes(format))).collect();
            answers.dedup();
            for (got, flushes) in answers.into_iter().map(|(bits, flushes)| (format.value(bits), flushes)) {
                let mut error = self.error(&exact, got, special_input);
                if flushes && error > worst.0 {
                    error = error.min(self.flushed_error(values, n, got));
                }
                if error > worst.0 {
                    worst = Worst(error, format!("{got:e}, not {:e}, at {values:?}, n = {n}", exact.to_f64()));
                }
            }
        }
        worst
    }

    fn complaint(&self, Worst(error, call): &Worst) -> Option<String> {
        (*error > self.limit()).then(|| format!("{} {}: {error:.2} ULP: {call}", self.format.name, self.function.call))
    }
}

fn check(functions: &[Function], options: &str, format: Format, gpus: &[Gpu]) {
    let cases = functions.iter().map(|function| Case { function, format, options });
    let cases = cases.filter(|case| case.limit() != ABSENT);
    let complaints: Vec<String> = cases.filter_map(|case| case.complaint(&case.measure(gpus, SAMPLES))).collect();
    assert!(complaints.is_empty(), "\n{}", complaints.join("\n"));
}

#[test]
fn half() {
    check(FUNCTIONS, "", HALF, &[Gpu::skewed(Model::Skl)]);
}

#[test]
fn float() {
    check(FUNCTIONS, "", FLOAT, &[Gpu::skewed(Model::Skl)]);
}

#[test]
fn float_without_denormals() {
    check(FUNCTIONS, "", FLOAT, &[Gpu::skewed(Model::Ivb)]);
}

#[test]
fn double() {
    check(FUNCTIONS, "", DOUBLE, &[Gpu::skewed(Model::Skl)]);
}

#[test]
fn correctly_rounded_division_and_root() {
    let gpus = [Gpu::skewed(Model::Skl), Gpu::skewed(Model::Ivb)];
    check(CORRECTLY_ROUNDED, "-cl-fp32-correctly-rounded-divide-sqrt", FLOAT, &gpus);
}

/// Prints the table of `docs/writing/builtins.md`. The variable `SAMPLES` sets the number of random arguments.
#[test]
#[ignore = "takes minutes, even in a release build"]
fn accuracy_table() {
    let samples = std::env::var("SAMPLES").map_or(1 << 16, |count| count.parse().expect("SAMPLES is a number"));
    let on = |model| [Gpu::jit(model), Gpu::skewed(model)];
    let (gen9, gen7) = (on(Model::Skl), on(Model::Ivb));
    let mut complaints = Vec::new();
    let rounded = CORRECTLY_ROUNDED.iter().map(|function| (function, "-cl-fp32-correctly-rounded-divide-sqrt"));
    println!("| expression | `half` | `float` | `float`, Gen7 | `double` |\n|---|---|---|---|---|");
    for (function, options) in FUNCTIONS.iter().map(|function| (function, "")).chain(rounded) {
        let cells = [(HALF, &gen9), (FLOAT, &gen9), (FLOAT, &gen7), (DOUBLE, &gen9)].map(|(format, gpus)| {
            let case = Case { function, format, options };
            if case.limit() == ABSENT {
                return String::new();
            }
            let worst = case.measure(gpus, samples);
            complaints.extend(case.complaint(&worst));
            if case.limit() == 0.0 && worst.0 == 0.0 {
                "exact".into()
            } else {
                format!("{:.2} ({})", worst.0, case.limit())
            }
        });
        let with = if options.is_empty() { "" } else { ", correctly rounded" };
        println!("| `{}`{with} | {} |", function.call, cells.join(" | "));
    }
    assert!(complaints.is_empty(), "\n{}", complaints.join("\n"));
}
