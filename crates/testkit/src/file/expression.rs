//! C's arithmetic on wide numbers, for the contents of buffers.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub fn float(self) -> f64 {
        match self {
            Number::Int(int) => int as f64,
            Number::Float(float) => float,
        }
    }
}

/// Binary operators and how tightly they bind. One that starts another comes after it.
#[rustfmt::skip]
const OPERATORS: &[(&str, u8)] = &[
    ("||", 1), ("&&", 2), ("==", 6), ("!=", 6), ("<=", 7), (">=", 7), ("<<", 8), (">>", 8),
    ("|", 3), ("^", 4), ("&", 5), ("<", 7), (">", 7), ("+", 9), ("-", 9), ("*", 10), ("/", 10), ("%", 10),
];

/// The value of `text` where `i` is `index`. Both arms of a `?:` are evaluated. The one function is `sqrt`.
pub(super) fn evaluate(text: &str, index: usize) -> Result<Number, String> {
    let mut parser = Parser { rest: text.trim(), index };
    let value = parser.conditional()?;
    if parser.rest.is_empty() { Ok(value) } else { Err(format!("unexpected `{}`", parser.rest)) }
}

struct Parser<'a> {
    rest: &'a str,
    index: usize,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    /// An expression, and the token that ends it.
    fn until(&mut self, token: &str) -> Result<Number, String> {
        let value = self.conditional()?;
        if self.eat(token) { Ok(value) } else { Err(format!("expected `{token}` before `{}`", self.rest)) }
    }

    fn conditional(&mut self) -> Result<Number, String> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let (yes, no) = (self.until(":")?, self.conditional()?);
        Ok(if condition.float() != 0.0 { yes } else { no })
    }

    fn binary(&mut self, above: u8) -> Result<Number, String> {
        let mut left = self.unary()?;
        while let Some(&(operator, level)) = OPERATORS.iter().find(|(operator, _)| self.rest.starts_with(operator))
            && level > above
        {
            self.eat(operator);
            let right = self.binary(level)?;
            left =
                apply(operator, left, right).ok_or_else(|| format!("cannot compute {left:?} {operator} {right:?}"))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Number, String> {
        if self.eat("-") {
            return Ok(match self.unary()? {
                Number::Int(int) => Number::Int(-int),
                Number::Float(float) => Number::Float(-float),
            });
        }
        if self.eat("(") {
            return self.until(")");
        }
        if self.eat("sqrt(") {
            return Ok(Number::Float(self.until(")")?.float().sqrt()));
        }
        let end = self.rest.find(|next: char| !next.is_ascii_alphanumeric() && next != '.').unwrap_or(self.rest.len());
        let word = &self.rest[..end];
        self.eat(word);
        let int = word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| i128::from_str_radix(digits, 16));
        match (word, int) {
            ("i", _) => Ok(Number::Int(self.index as i128)),
            (_, Ok(int)) => Ok(Number::Int(int)),
            _ => word.parse().map(Number::Float).map_err(|_| format!("expected a number, found `{word}`")),
        }
    }
}

fn apply(operator: &str, left: Number, right: Number) -> Option<Number> {
    let (x, y) = (left.float(), right.float());
    let order = match (left, right) {
        (Number::Int(a), Number::Int(b)) => a.cmp(&b),
        _ => x.partial_cmp(&y)?,
    };
    let int = match (operator, left, right) {
        ("||", ..) => (x != 0.0 || y != 0.0).into(),
        ("&&", ..) => (x != 0.0 && y != 0.0).into(),
        ("==", ..) => order.is_eq().into(),
        ("!=", ..) => order.is_ne().into(),
        ("<=", ..) => order.is_le().into(),
        (">=", ..) => order.is_ge().into(),
        ("<", ..) => order.is_lt().into(),
        (">", ..) => order.is_gt().into(),
        (_, Number::Int(a), Number::Int(b)) => apply_to_ints(operator, a, b)?,
        ("+", ..) => return Some(Number::Float(x + y)),
        ("-", ..) => return Some(Number::Float(x - y)),
        ("*", ..) => return Some(Number::Float(x * y)),
        ("/", ..) => return Some(Number::Float(x / y)),
        _ => return None,
    };
    Some(Number::Int(int))
}

fn apply_to_ints(operator: &str, a: i128, b: i128) -> Option<i128> {
    match operator {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "<<" => a.checked_shl(b.try_into().ok()?),
        ">>" => a.checked_shr(b.try_into().ok()?),
        "&" => Some(a & b),
        "^" => Some(a ^ b),
        _ => Some(a | b),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_bind_as_in_c() {
        for (text, expected) in [
            ("10 - i - 2", 5),
            ("1 << i + 1 | 0x1", 17),
            ("-7 / 2 * (i % 2)", -3),
            ("i < 2 ? 1 : i == 3 && 1 ? 8 : 9", 8),
        ] {
            assert_eq!(evaluate(text, 3), Ok(Number::Int(expected)), "{text}");
        }
        assert_eq!(evaluate("sqrt(i + 1) / 0.5", 3), Ok(Number::Float(4.0)));
        for text in ["", "1 / 0", "(1", "1 2", "j", "1.5 % 2"] {
            assert!(evaluate(text, 0).is_err(), "{text}");
        }
    }
}
