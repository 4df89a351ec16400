//! The values of number, character and string tokens.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, Round};

pub(crate) type Result<T> = std::result::Result<T, String>;

pub(crate) struct Integer {
    pub(crate) value: u128,
    pub(crate) decimal: bool,
    pub(crate) unsigned: bool,
    /// How many `l`s the suffix has.
    pub(crate) longs: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Precision {
    Half,
    Single,
    Double,
}

fn strip_hex(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

pub(crate) fn is_float(text: &str) -> bool {
    let exponent = if strip_hex(text).is_some() { b'p' } else { b'e' };
    text.bytes().any(|byte| byte == b'.' || byte.to_ascii_lowercase() == exponent)
}

pub(crate) fn integer(text: &str) -> Result<Integer> {
    let (radix, rest) = match text.as_bytes() {
        [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => (16, &text[2..]),
        [b'0', b'b' | b'B', b'0' | b'1', ..] => (2, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let (digits, suffix) = rest.split_at(rest.find(|c: char| !c.is_digit(radix.max(10))).unwrap_or(rest.len()));
    let length = suffix.strip_prefix(['u', 'U']).or_else(|| suffix.strip_suffix(['u', 'U'])).unwrap_or(suffix);
    if !matches!(length, "" | "l" | "L" | "ll" | "LL") {
        return Err(format!("invalid suffix `{suffix}` on an integer constant"));
    }
    let value = u128::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => format!("`{text}` is too large for any integer type"),
        _ => format!("`{text}` has a digit that base {radix} lacks"),
    })?;
    Ok(Integer { value, decimal: radix == 10, unsigned: length.len() != suffix.len(), longs: length.len() })
}

/// Splits a floating constant into its digits and the precision that its suffix names.
pub(crate) fn split_float(text: &str) -> Result<(&str, Option<Precision>)> {
    let (radix, exponent, start) = if strip_hex(text).is_some() { (16, ['p', 'P'], 2) } else { (10, ['e', 'E'], 0) };
    let after_mantissa = text[start..].trim_start_matches(|c: char| c.is_digit(radix) || c == '.');
    let suffix = match after_mantissa.strip_prefix(exponent) {
        Some(rest) => rest.strip_prefix(['+', '-']).unwrap_or(rest).trim_start_matches(|c: char| c.is_ascii_digit()),
        None => after_mantissa,
    };
    let precision = match suffix {
        "" => None,
        "f" | "F" => Some(Precision::Single),
        "h" | "H" | "f16" | "F16" => Some(Precision::Half),
        "l" | "L" => Some(Precision::Double),
        _ => return Err(format!("invalid suffix `{suffix}` on a floating constant")),
    };
    Ok((&text[..text.len() - suffix.len()], precision))
}

/// Rounds the digits once, to `precision`. The result is exact in an `f64`.
pub(crate) fn float(digits: &str, precision: Precision) -> Result<f64> {
    fn bits<F: Float>(digits: &str) -> Option<u128> {
        F::from_str_r(digits, Round::NearestTiesToEven).ok().map(|parsed| parsed.value.to_bits())
    }
    let hex = strip_hex(digits).is_some();
    let value = match precision {
        _ if digits.ends_with(['e', 'E', 'p', 'P', '+', '-']) => None,
        Precision::Half => bits::<Half>(digits).map(|bits| half::f16::from_bits(bits as u16).to_f64()),
        Precision::Single if hex => bits::<Single>(digits).map(|bits| f32::from_bits(bits as u32).into()),
        Precision::Double if hex => bits::<Double>(digits).map(|bits| f64::from_bits(bits as u64)),
        Precision::Single => digits.parse::<f32>().ok().map(f64::from),
        Precision::Double => digits.parse().ok(),
    };
    value.ok_or_else(|| format!("`{digits}` is not a valid floating constant"))
}

/// The value of a character constant. `char` is signed; several characters pack as in Clang.
pub(crate) fn character(text: &str) -> Result<i32> {
    let wide = text.strip_prefix('L');
    let mut bytes = Vec::new();
    unescape(wide.unwrap_or(text), &mut bytes)?;
    match bytes[..] {
        [] => Err("empty character constant".into()),
        [byte] if wide.is_some() => Ok(byte.into()),
        _ if wide.is_some() => Ok(String::from_utf8_lossy(&bytes).chars().next().map_or(0, |c| c as i32)),
        [byte] => Ok((byte as i8).into()),
        _ => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}

/// Appends the bytes that a quoted token stands for.
pub(crate) fn unescape(quoted: &str, out: &mut Vec<u8>) -> Result<()> {
    let mut rest = &quoted[1..quoted.len() - 1];
    while let Some((plain, escape)) = rest.split_once('\\') {
        out.extend_from_slice(plain.as_bytes());
        rest = escape_sequence(escape, out)?;
    }
    out.extend_from_slice(rest.as_bytes());
    Ok(())
}

/// Appends the value of what follows a backslash, and returns the text after it.
fn escape_sequence<'a>(text: &'a str, out: &mut Vec<u8>) -> Result<&'a str> {
    let number = |text: &'a str, radix, most| {
        let (digits, rest) = text.split_at(text.chars().take(most).take_while(|c| c.is_digit(radix)).count());
        let value = u32::from_str_radix(digits, radix).map_err(|_| "invalid escape sequence".to_owned())?;
        Result::Ok((value, rest))
    };
    let (value, rest) = match text.bytes().next() {
        Some(b'0'..=b'7') => number(text, 8, 3)?,
        Some(b'x') => number(&text[1..], 16, usize::MAX)?,
        Some(letter @ (b'u' | b'U')) => {
            let (code, rest) = number(&text[1..], 16, if letter == b'u' { 4 } else { 8 })?;
            let character = char::from_u32(code).ok_or("invalid universal character name")?;
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            return Ok(rest);
        }
        Some(letter) if letter.is_ascii() => {
            let control = b"abefnrtv".iter().position(|&known| known == letter);
            (control.map_or(letter, |at| b"\x07\x08\x1b\x0c\n\r\t\x0b"[at]).into(), &text[1..])
        }
        _ => return Ok(text),
    };
    out.push(u8::try_from(value).map_err(|_| "escape sequence out of range")?);
    Ok(rest)
}

/// The string literal that stands for `text`.
pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r"))
}
