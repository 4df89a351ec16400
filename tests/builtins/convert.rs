//! Every explicit conversion, in every rounding mode.

use cruller_testkit::Model;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rug::Float;
use rug::float::Round;

use crate::format::{FORMATS, Format, HALF, INTS, Int};
use crate::gpu::{Expression, Gpu};

const MODES: [(&str, Round); 4] =
    [("_rte", Round::Nearest), ("_rtz", Round::Zero), ("_rtp", Round::Up), ("_rtn", Round::Down)];

enum Destination {
    Saturated(Int),
    Float(Format),
}

impl Destination {
    fn accepts(&self, gpu: &Gpu, exact: &Float, mode: Round, got: u64) -> bool {
        match *self {
            Destination::Saturated(ty) if exact.is_nan() => ty.value(got) == 0,
            Destination::Saturated(ty) => {
                let (whole, _) = exact.clone().clamp(&ty.min(), &ty.max()).to_integer_round(mode).expect("finite");
                whole == ty.value(got)
            }
            Destination::Float(format) if exact.is_nan() => format.value(got).is_nan(),
            Destination::Float(format) => {
                let (got, rounded) = (format.value(got), format.round(exact, mode));
                let may_be_zero = gpu.flushes(format) && rounded.abs() < format.min_normal();
                got.to_bits() == rounded.to_bits() || may_be_zero && got == 0.0
            }
        }
    }
}

fn conversions(gpu: &Gpu, source: &str) -> Vec<(Expression, Destination, Round)> {
    let mut all = Vec::new();
    for (suffix, mode) in MODES {
        let call = |to: &'static str, sat| Expression::new(to, format!("convert_{to}{sat}{suffix}(x)"));
        all.extend(INTS.map(|ty| (call(ty.name, "_sat"), Destination::Saturated(ty), mode)));
        all.extend(gpu.formats().map(|format| (call(format.name, ""), Destination::Float(format), mode)));
        if matches!(source, "float" | "double") {
            let stored = format!("({{ ushort bits; vstore_half{suffix}(x, 0, (private half *)&bits); bits; }})");
            all.push((Expression::new("ushort", stored), Destination::Float(HALF), mode));
        }
    }
    all
}

fn check_from(gpu: &Gpu, source: &'static str, inputs: Vec<u64>, value: impl Fn(u64) -> Float) {
    let conversions = conversions(gpu, source);
    let expressions: Vec<_> = conversions.iter().map(|(expression, ..)| expression.clone()).collect();
    let rows: Vec<[u64; 3]> = inputs.iter().map(|&bits| [bits, 0, 0]).collect();
    for (exact, results) in inputs.into_iter().map(value).zip(gpu.evaluate([source; 3], &expressions, "", &rows)) {
        for ((expression, destination, mode), got) in conversions.iter().zip(results) {
            assert!(
                destination.accepts(gpu, &exact, *mode, got),
                "{} of {source} {exact} gave {got:#x}",
                expression.text
            );
        }
    }
}

fn check(gpu: &Gpu) {
    let mut random = SmallRng::seed_from_u64(2);
    for ty in INTS {
        let inputs = (0..256).map(|_| ty.sample(&mut random)).collect();
        check_from(gpu, ty.name, inputs, |bits| Float::with_val(128, ty.value(bits)));
    }
    for format in gpu.formats() {
        let mut inputs = format.special_values();
        inputs.extend((0..128).map(|_| format.sample(&mut random)));
        inputs.extend((0..128).map(|i| format.encode(INTS[i % 8].value(INTS[i % 8].sample(&mut random)) as f64)));
        for narrow in FORMATS.into_iter().filter(|narrow| narrow.bits < format.bits) {
            let denormals = [1, 2, narrow.encode(narrow.min_normal()) - 1];
            inputs.extend(denormals.into_iter().flat_map(|bits| around_a_tie(format, narrow, bits)));
            inputs.extend((0..64).flat_map(|_| around_a_tie(format, narrow, narrow.sample(&mut random))));
        }
        let flushed = |&bits: &u64| gpu.flushes(format) && format.value(bits).abs() < format.min_normal();
        inputs.retain(|bits| !flushed(bits));
        check_from(gpu, format.name, inputs, |bits| Float::with_val(128, format.value(bits)));
    }
}

/// The values of `format` on and beside the midpoint between `bits` of `narrow` and the next one.
fn around_a_tie(format: Format, narrow: Format, bits: u64) -> [u64; 3] {
    let tie = format.encode((narrow.value(bits) + narrow.value(bits ^ 1)) / 2.0);
    [tie - 1, tie, tie + 1]
}

#[test]
fn on_gen9() {
    check(&Gpu::skewed(Model::Skl));
}

#[test]
fn on_gen7() {
    check(&Gpu::skewed(Model::Ivb));
}
