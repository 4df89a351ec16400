//! Typed arrays, written as expressions.

use half::f16;

use super::expression::{Number, evaluate};

#[derive(Clone, Copy)]
enum Class {
    Signed,
    Unsigned,
    Float,
}

/// Name, class and bytes.
const TYPES: &[(&str, Class, usize)] = &[
    ("char", Class::Signed, 1),
    ("uchar", Class::Unsigned, 1),
    ("short", Class::Signed, 2),
    ("ushort", Class::Unsigned, 2),
    ("int", Class::Signed, 4),
    ("uint", Class::Unsigned, 4),
    ("long", Class::Signed, 8),
    ("ulong", Class::Unsigned, 8),
    ("half", Class::Float, 2),
    ("float", Class::Float, 4),
    ("double", Class::Float, 8),
];

pub struct Values {
    class: Class,
    size: usize,
    pub bytes: Vec<u8>,
}

impl Values {
    /// `shape` is like `int[8]`.
    pub fn parse(shape: &str, contents: &str) -> Result<Values, String> {
        let (name, len) =
            shape.strip_suffix(']').and_then(|shape| shape.split_once('[')).ok_or("expected `TYPE[LENGTH]`")?;
        let &(_, class, size) =
            TYPES.iter().find(|row| row.0 == name).ok_or_else(|| format!("unknown type `{name}`"))?;
        let (len, list) = (number(len)?, contents.split(',').collect::<Vec<_>>());
        if list.len() != 1 && list.len() != len {
            return Err(format!("expected 1 or {len} values, found {}", list.len()));
        }
        let mut bytes = Vec::new();
        for (index, text) in list.iter().cycle().take(len).enumerate() {
            let bits = match (class, size, evaluate(text, index)?) {
                (Class::Float, 2, number) => f16::from_f32(number.float() as f32).to_bits().into(),
                (Class::Float, 4, number) => (number.float() as f32).to_bits().into(),
                (Class::Float, _, number) => number.float().to_bits(),
                (_, _, Number::Int(int)) => int as u64,
                (_, _, Number::Float(float)) => float as i128 as u64,
            };
            bytes.extend(&bits.to_le_bytes()[..size]);
        }
        Ok(Values { class, size, bytes })
    }

    /// Says how `found` differs, if it does.
    pub fn compare(&self, found: &[u8]) -> Result<(), String> {
        let pairs = self.bytes.chunks(self.size).zip(found.chunks(self.size)).enumerate();
        let wrong: Vec<_> = pairs.filter(|(_, (expected, found))| expected != found).collect();
        let Some(&(index, (expected, found))) = wrong.first() else { return Ok(()) };
        Err(format!("{} wrong; [{index}] is {}, not {}", wrong.len(), self.show(found), self.show(expected)))
    }

    fn show(&self, element: &[u8]) -> String {
        let bits = element.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * self.size;
        let value = match (self.class, self.size) {
            (Class::Signed, _) => ((bits << unused) as i64 >> unused).to_string(),
            (Class::Unsigned, _) => bits.to_string(),
            (Class::Float, 2) => format!("{:?}", f16::from_bits(bits as u16)),
            (Class::Float, 4) => format!("{:?}", f32::from_bits(bits as u32)),
            (Class::Float, _) => format!("{:?}", f64::from_bits(bits)),
        };
        format!("{value} ({bits:#x})")
    }
}

pub fn number(text: &str) -> Result<usize, String> {
    text.parse().map_err(|_| format!("`{text}` is not a size"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_reported_in_the_elements_type() {
        let values = Values::parse("short[3]", "i - 2").unwrap();
        assert_eq!(values.compare(&[0xfe, 0xff, 0xff, 0xff, 0, 0]), Ok(()));
        assert_eq!(
            values.compare(&[0xfe, 0xff, 5, 0, 1, 0]),
            Err("2 wrong; [1] is 5 (0x5), not -1 (0xffff)".to_owned())
        );
        assert!(Values::parse("short[3]", "1, 2").is_err());
    }
}
