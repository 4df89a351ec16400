//! Brings the sources in earlier program binaries up to date, so that they mean what they meant.

const LONG_LONG_BUILTINS: &[&str] =
    &["clzll", "ctzll", "ffsll", "popcountll", "parityll", "llabs", "addll", "subll", "mulll"];

/// In version 1, `long long` was `long`. So were its constants, and the built-ins named for it. A decimal constant too
/// large for a `long` was a `ulong`. What needs types is left to
/// [`is_from_format_1`](cruller_clc::Options::is_from_format_1).
pub fn source_of_version_1(mut text: &str) -> String {
    let (mut migrated, mut after_long) = (String::with_capacity(text.len()), false);
    while let Some(token) = next_token(&mut text) {
        if token == "long" && after_long {
            continue;
        }
        after_long = token == "long" || (after_long && token.starts_with(|c: char| is_word(c) || c.is_whitespace()));
        let is_builtin = token.starts_with("__builtin_") && LONG_LONG_BUILTINS.iter().any(|name| token.contains(name));
        if is_builtin || token.starts_with(|c: char| c.is_ascii_digit()) {
            migrated += &token.replace("ll", "l").replace("LL", "L");
        } else {
            migrated += token;
        }
        if is_too_large_for_long(token) && !text.starts_with('.') && !migrated.trim_end_matches(is_word).ends_with('.')
        {
            migrated.push('U');
        }
    }
    migrated
}

fn is_too_large_for_long(token: &str) -> bool {
    let value = token.trim_end_matches(['l', 'L']).parse::<u64>();
    !token.starts_with('0') && value.is_ok_and(|value| i64::try_from(value).is_err())
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// A word, a quoted literal, or one other character. The text has been preprocessed, so it has no comments.
fn next_token<'a>(text: &mut &'a str) -> Option<&'a str> {
    let first = text.chars().next()?;
    let end = match first {
        '"' | '\'' => {
            let mut escaped = false;
            let closes = |c: char| {
                let is_end = c == '\n' || (c == first && !escaped);
                escaped = c == '\\' && !escaped;
                is_end
            };
            text[1..].find(closes).map(|last| last + 2)
        }
        _ if is_word(first) => text.find(|c| !is_word(c)),
        _ => Some(first.len_utf8()),
    };
    let token;
    (token, *text) = text.split_at(end.unwrap_or(text.len()));
    Some(token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_long_long_and_large_constants_change() {
        for (before, after) in [
            ("long unsigned long a = 1ULL + 0xall, all;", "long unsigned  a = 1UL + 0xal, all;"),
            ("9223372036854775807 9223372036854775808LL", "9223372036854775807 9223372036854775808LU"),
            ("0.9223372036854775808 9223372036854775808.f", "0.9223372036854775808 9223372036854775808.f"),
            ("void f(long, long\nlong);", "void f(long, long\n);"),
            ("__builtin_clzll __builtin_umulll_overflow", "__builtin_clzl __builtin_umull_overflow"),
            ("__builtin_umull_overflow __builtin_llabs", "__builtin_umull_overflow __builtin_labs"),
            (r#"'"' long long "\" long long 1ll\\" 1ll"#, r#"'"' long  "\" long long 1ll\\" 1l"#),
        ] {
            assert_eq!(source_of_version_1(before), after);
        }
    }
}
