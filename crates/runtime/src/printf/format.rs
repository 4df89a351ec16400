//! One call of `printf`, by C99's rules and OpenCL's vector specifier.

use cruller_ir::PrintfOperand;

use super::float;

type Operand = (PrintfOperand, u64);

/// A larger width or precision is refused, so that a format cannot ask for gigabytes.
const LONGEST_FIELD: usize = 65_000;

/// `%[flags][width][.precision][vN][length]conversion`
#[derive(Default)]
struct Specification {
    left: bool,
    plus: bool,
    space: bool,
    alternate: bool,
    zeroes: bool,
    width: usize,
    precision: Option<usize>,
    lanes: usize,
    /// The width of the integer that the length modifier names.
    bits: u32,
    conversion: u8,
}

/// What fills a field up to its width, on the left.
enum Padding {
    Spaces,
    Zeroes,
}

/// The first operand is the format. `data` is the program's. A specification that is malformed, too long or
/// has no operand is printed as it stands.
pub fn call(operands: impl Iterator<Item = Operand> + Clone, data: &[u8]) -> Vec<u8> {
    let is_argument = |&(kind, _): &Operand| kind != PrintfOperand::DataAddress;
    let strings = Strings { data, address: operands.clone().find(|operand| !is_argument(operand)).map(|(_, at)| at) };
    let mut operands = operands.filter(is_argument);
    let mut rest = operands.next().map_or(&[][..], |format| strings.at(format));
    let mut out = Vec::new();
    while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
        out.extend(&rest[..percent]);
        let mut after = &rest[percent + 1..];
        let converted =
            Specification::parse(&mut after, &mut operands).and_then(|spec| spec.apply(&mut operands, strings));
        out.extend(converted.as_deref().unwrap_or(&rest[percent..rest.len() - after.len()]));
        rest = after;
    }
    out.extend(rest);
    out
}

/// The program's data, which holds its string literals.
#[derive(Clone, Copy)]
struct Strings<'a> {
    data: &'a [u8],
    /// Where the device has it.
    address: Option<u64>,
}

impl<'a> Strings<'a> {
    fn at(self, (kind, value): Operand) -> &'a [u8] {
        let offset = match kind {
            PrintfOperand::String => Some(value),
            PrintfOperand::Pointer => self.address.and_then(|start| value.checked_sub(start)),
            _ => None,
        };
        let tail = offset.and_then(|offset| self.data.get(usize::try_from(offset).ok()?..)).unwrap_or(b"(null)");
        tail.split(|&byte| byte == 0).next().unwrap_or_default()
    }
}

fn eat(text: &mut &[u8], prefix: &[u8]) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

/// Reads digits, or takes an operand for `*`.
fn number(text: &mut &[u8], operands: &mut impl Iterator<Item = Operand>) -> Option<i64> {
    if eat(text, b"*") {
        return Some((operands.next()?.1 as i32).into());
    }
    let digits = text.split_off(..text.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
    Some(digits.iter().fold(0, |value, digit| (value * 10 + i64::from(digit - b'0')).min(i32::MAX.into())))
}

impl Specification {
    fn parse(text: &mut &[u8], operands: &mut impl Iterator<Item = Operand>) -> Option<Specification> {
        let mut spec = Specification { lanes: 1, ..Specification::default() };
        loop {
            *match text.first()? {
                b'-' => &mut spec.left,
                b'+' => &mut spec.plus,
                b' ' => &mut spec.space,
                b'#' => &mut spec.alternate,
                b'0' => &mut spec.zeroes,
                _ => break,
            } = true;
            *text = &text[1..];
        }
        let width = number(text, operands)?;
        spec.left |= width < 0;
        spec.width = width.unsigned_abs() as usize;
        if eat(text, b".") {
            spec.precision = usize::try_from(number(text, operands)?).ok();
        }
        if eat(text, b"v") {
            spec.lanes = number(text, operands).filter(|lanes| matches!(lanes, 2 | 3 | 4 | 8 | 16))? as usize;
        }
        let lengths = [("hh", 8), ("hl", 32), ("h", 16), ("ll", 64), ("l", 64), ("z", 64), ("t", 64), ("j", 64)];
        let unmodified = if spec.lanes == 1 { 32 } else { 64 };
        spec.bits = lengths.iter().find(|(name, _)| eat(text, name.as_bytes())).map_or(unmodified, |&(_, bits)| bits);
        spec.conversion = *text.split_off_first()?;
        Some(spec)
    }

    fn apply(&self, operands: &mut impl Iterator<Item = Operand>, strings: Strings) -> Option<Vec<u8>> {
        if self.conversion == b'%' {
            return Some(b"%".into());
        }
        b"diouxXfFeEgGaAcsp".contains(&self.conversion).then_some(())?;
        let lanes = (0..self.lanes).map(|_| operands.next()).collect::<Option<Vec<_>>>()?;
        // A string's precision only shortens it.
        let digits = self.precision.filter(|_| self.conversion != b's').unwrap_or(0);
        (self.width.max(digits) <= LONGEST_FIELD).then_some(())?;
        Some(lanes.into_iter().map(|lane| self.convert(lane, strings)).collect::<Vec<_>>().join(&b","[..]))
    }

    fn convert(&self, (kind, value): Operand, strings: Strings) -> Vec<u8> {
        match self.conversion {
            b'c' => self.pad("", &[value as u8], Padding::Spaces),
            b's' => {
                let text = strings.at((kind, value));
                self.pad("", &text[..text.len().min(self.precision.unwrap_or(usize::MAX))], Padding::Spaces)
            }
            b'p' => self.pad("0x", format!("{value:x}").as_bytes(), Padding::Spaces),
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => self.integer(kind, value),
            _ => self.float(match kind {
                PrintfOperand::Float { bits: 16 } => half::f16::from_bits(value as u16).to_f64(),
                PrintfOperand::Float { bits: 32 } => f32::from_bits(value as u32).into(),
                _ => f64::from_bits(value),
            }),
        }
    }

    fn integer(&self, kind: PrintfOperand, value: u64) -> Vec<u8> {
        let given = if let PrintfOperand::Int { bits: bits @ 8..=64 } = kind { bits.into() } else { 64 };
        let unused = 64 - self.bits.min(given);
        let (signed, unsigned) = ((value << unused) as i64 >> unused, value << unused >> unused);
        let marked = |prefix| if self.alternate && unsigned != 0 { prefix } else { "" };
        let (prefix, digits) = match self.conversion {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            b'x' => (marked("0x"), format!("{unsigned:x}")),
            b'X' => (marked("0X"), format!("{unsigned:X}")),
            _ => ("", unsigned.to_string()),
        };
        let digits = digits.trim_start_matches('0');
        let octal_zero = usize::from(self.alternate && self.conversion == b'o');
        let length = self.precision.unwrap_or(1).max(digits.len() + octal_zero);
        let padding = if self.zeroes && self.precision.is_none() { Padding::Zeroes } else { Padding::Spaces };
        self.pad(prefix, format!("{digits:0>length$}").as_bytes(), padding)
    }

    fn float(&self, value: f64) -> Vec<u8> {
        let conversion = self.conversion.to_ascii_lowercase();
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        if conversion == b'a' && value.is_finite() {
            prefix += "0x";
        }
        let mut digits = float::digits(value.abs(), conversion, self.precision, self.alternate);
        if self.conversion.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        let padding = if self.zeroes && value.is_finite() { Padding::Zeroes } else { Padding::Spaces };
        self.pad(&prefix, digits.as_bytes(), padding)
    }

    fn sign(&self, negative: bool) -> &'static str {
        [(negative, "-"), (self.plus, "+"), (self.space, " ")].iter().find(|(on, _)| *on).map_or("", |(_, sign)| sign)
    }

    fn pad(&self, prefix: &str, body: &[u8], padding: Padding) -> Vec<u8> {
        let room = self.width.saturating_sub(prefix.len() + body.len());
        match padding {
            _ if self.left => [prefix.as_bytes(), body, &vec![b' '; room]].concat(),
            Padding::Zeroes => [prefix.as_bytes(), &vec![b'0'; room], body].concat(),
            Padding::Spaces => [&vec![b' '; room], prefix.as_bytes(), body].concat(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn print(format: &str, operands: &[Operand]) -> String {
        let strings = [b"text\0", format.as_bytes(), b"\0"].concat();
        let operands = [(PrintfOperand::String, 5)].into_iter().chain(operands.iter().copied());
        String::from_utf8(call(operands, &strings)).unwrap()
    }

    fn int(value: i32) -> Operand {
        (PrintfOperand::Int { bits: 32 }, (value as u32).into())
    }

    fn double(value: f64) -> Operand {
        (PrintfOperand::Float { bits: 64 }, value.to_bits())
    }

    #[test]
    fn integers() {
        assert_eq!(print("%d|%u|%+5i|%-4d|%05d", &[-7, -7, 7, 7, -7].map(int)), "-7|4294967289|   +7|7   |-0007");
        assert_eq!(print("%#x|%#o|%#X|%.0d|%#.0o|%06.3d", &[255, 8, 0, 0, 0, 5].map(int)), "0xff|010|0||0|   005");
        assert_eq!(print("%hhd|%hu|%*d", &[200, -1, -3, 1].map(int)), "-56|65535|1  ");
        assert_eq!(print("%ld", &[(PrintfOperand::Int { bits: 64 }, 1 << 63)]), "-9223372036854775808");
    }

    #[test]
    fn floats() {
        let cases = [
            ("%f", 10.3456, "10.345600"),
            ("%.0f", 2.5, "2"),
            ("%#.0f", 3.5, "4."),
            ("%+010.2f", 1.005, "+000001.00"),
            ("%e", 0.0, "0.000000e+00"),
            ("%.2E", 999_600.0, "1.00E+06"),
            ("%g", 100_000.0, "100000"),
            ("%g", 999_999.5, "1e+06"),
            ("%g", 0.000_012_5, "1.25e-05"),
            ("%#.3g", 1.0, "1.00"),
            ("%a", 0.1, "0x1.999999999999ap-4"),
            ("%.1a", 1.968_75, "0x2.0p+0"),
            ("%A", -0.0, "-0X0P+0"),
            ("%a", 5e-324, "0x0.0000000000001p-1022"),
            ("%05f", f64::NEG_INFINITY, " -inf"),
            ("%G", f64::NAN, "NAN"),
        ];
        for (format, value, expected) in cases {
            assert_eq!(print(format, &[double(value)]), expected, "{format}");
        }
    }

    #[test]
    fn vectors_strings_and_characters() {
        let floats = [1.0f32, 2.5].map(|value| (PrintfOperand::Float { bits: 32 }, value.to_bits().into()));
        assert_eq!(print("<%4.1v2hlf>", &floats), "< 1.0, 2.5>");
        assert_eq!(print("%#v3hhx", &[1, 2, 250].map(|byte| (PrintfOperand::Int { bits: 8 }, byte))), "0x1,0x2,0xfa");
        assert_eq!(print("%6.2s|%-2c|100%%", &[(PrintfOperand::String, 0), int(65)]), "    te|A |100%");
    }

    #[test]
    fn a_pointer_into_the_programs_data_is_a_string() {
        let (pointer, data) = (|at| (PrintfOperand::Pointer, at), (PrintfOperand::DataAddress, 0x100));
        assert_eq!(print("%s %p %s %d", &[pointer(0x101), pointer(0x101), pointer(8), data]), "ext 0x101 (null) %d");
    }

    #[test]
    fn mistakes_are_printed_as_they_stand() {
        assert_eq!(print("%y %v5d %d %d %", &[int(1)]), "%y %v5d 1 %d %");
        assert_eq!(print("%s", &[int(0)]), "(null)");
        assert_eq!(print("%99999999999999999999d %d", &[int(0), int(1)]), "%99999999999999999999d 1");
    }

    #[test]
    fn long_fields_are_whole() {
        assert_eq!(print("%65000d", &[int(7)]), " ".repeat(64_999) + "7");
        assert_eq!(print("%#.65000g", &[double(0.000_976_562_5)]), format!("0.0009765625{}", "0".repeat(64_993)));
        assert_eq!(print("%.99999s", &[(PrintfOperand::String, 0)]), "text");
    }
}
