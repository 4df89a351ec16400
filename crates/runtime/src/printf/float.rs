//! C's four notations for floating-point numbers.

/// The text of `magnitude` under `%f`, `%e`, `%g` or `%a`, with no sign or `0x`. `alternate` is the `#` flag.
pub fn digits(magnitude: f64, conversion: u8, precision: Option<usize>, alternate: bool) -> String {
    if !magnitude.is_finite() {
        return if magnitude.is_nan() { "nan" } else { "inf" }.into();
    }
    let decimals = precision.unwrap_or(6);
    let (mut number, exponent) = match conversion {
        b'f' => (format!("{magnitude:.decimals$}"), None),
        b'e' => scientific(magnitude, decimals),
        b'g' => general(magnitude, decimals.max(1)),
        _ => hexadecimal(magnitude, precision),
    };
    let shortest = conversion == b'g' && !alternate || conversion == b'a' && precision.is_none();
    if shortest && number.contains('.') {
        number.truncate(number.trim_end_matches('0').trim_end_matches('.').len());
    }
    if alternate && !number.contains('.') {
        number.push('.');
    }
    match exponent {
        Some(exponent) if conversion == b'a' => format!("{number}p{exponent:+}"),
        Some(exponent) => format!("{number}e{exponent:+03}"),
        None => number,
    }
}

fn scientific(magnitude: f64, decimals: usize) -> (String, Option<i32>) {
    let text = format!("{magnitude:.decimals$e}");
    let (number, exponent) = text.split_once('e').unwrap_or((&text, ""));
    (number.into(), exponent.parse().ok())
}

fn general(magnitude: f64, significant: usize) -> (String, Option<i32>) {
    match scientific(magnitude, significant - 1) {
        (_, Some(exponent)) if (-4..significant as i32).contains(&exponent) => {
            let decimals = (significant as i32 - 1 - exponent) as usize;
            (format!("{magnitude:.decimals$}"), None)
        }
        other => other,
    }
}

fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, Option<i32>) {
    const DIGITS: usize = 13;
    let (biased, fraction) = (magnitude.to_bits() >> 52, magnitude.to_bits() & ((1 << 52) - 1));
    let exponent = if magnitude == 0.0 { 0 } else { biased.max(1) as i32 - 1023 };
    let significand = u64::from(biased != 0) << 52 | fraction;
    let wanted = precision.unwrap_or(DIGITS);
    let kept = wanted.min(DIGITS);
    // Scaling by a power of two is exact, so this rounds once, to even.
    let rounded = (significand as f64 / (1u64 << (4 * (DIGITS - kept))) as f64).round_ties_even() as u64;
    let text = format!("{rounded:0width$x}", width = kept + 1);
    let point = if wanted == 0 { "" } else { "." };
    (format!("{}{point}{:0<wanted$}", &text[..1], &text[1..]), Some(exponent))
}
