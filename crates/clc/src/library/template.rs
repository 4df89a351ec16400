//! The template language of the library's files, which `docs/internals/library.md` describes.
//!
//! The build script uses this to list the signatures, and the compiler to instantiate one body.

/// Names for lists of values that many headers share. `~` is the empty value.
const SETS: &[(&str, &str)] = &[
    ("signed", "char short int long"),
    ("unsigned", "uchar ushort uint ulong"),
    ("ints", "char uchar short ushort int uint long ulong"),
    ("floats", "half float double"),
    ("numbers", "char uchar short ushort int uint long ulong half float double"),
    ("widths", "~ 2 3 4 8 16"),
    ("vectors", "2 3 4 8 16"),
    ("writable", "private global local generic"),
    ("readable", "private global local generic constant"),
    ("roundings", "~ _rte _rtz _rtp _rtn"),
];

/// What `$factT` gives for a type `T`. The first row names the facts.
#[rustfmt::skip]
const FACTS: &[[&str; 10]] = &[
    ["",       "bits", "u",      "i",     "sign", "wide",   "min",                        "max",                    "fraction", "bias"],
    ["char",   "8",    "uchar",  "char",  "s",    "short",  "(-128)",                     "127",                    "0",        "0"],
    ["uchar",  "8",    "uchar",  "char",  "u",    "ushort", "0",                          "255",                    "0",        "0"],
    ["short",  "16",   "ushort", "short", "s",    "int",    "(-32768)",                   "32767",                  "0",        "0"],
    ["ushort", "16",   "ushort", "short", "u",    "uint",   "0",                          "65535",                  "0",        "0"],
    ["int",    "32",   "uint",   "int",   "s",    "long",   "(-2147483647 - 1)",          "2147483647",             "0",        "0"],
    ["uint",   "32",   "uint",   "int",   "u",    "ulong",  "0",                          "4294967295u",            "0",        "0"],
    ["long",   "64",   "ulong",  "long",  "s",    "",       "(-9223372036854775807 - 1)", "9223372036854775807",    "0",        "0"],
    ["ulong",  "64",   "ulong",  "long",  "u",    "",       "0",                          "18446744073709551615ul", "0",        "0"],
    ["half",   "16",   "ushort", "short", "",     "float",  "(-INFINITY)",                "INFINITY",               "10",       "15"],
    ["float",  "32",   "uint",   "int",   "",     "float",  "(-INFINITY)",                "INFINITY",               "23",       "127"],
    ["double", "64",   "ulong",  "long",  "",     "double", "(-INFINITY)",                "INFINITY",               "52",       "1023"],
];

/// A line for each constant: its name, its value as a `float`, and as a `double`.
const CONSTANTS: &str = include_str!("../../library/math/constants.txt");

/// The clauses of a header, trimmed.
pub fn clauses(header: &str) -> impl Iterator<Item = &str> {
    header.split(';').map(str::trim)
}

/// The clauses that bind variables: their names, and the choices for their values.
pub fn variables(header: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    fn expand(word: &str) -> impl Iterator<Item = &str> {
        SETS.iter().find(|(name, _)| *name == word).map_or(word, |(_, values)| values).split(' ')
    }
    let lists = clauses(header).filter_map(|clause| clause.split_once(':'));
    lists.map(|(names, choices)| (names, choices.split_whitespace().flat_map(expand).collect()))
}

/// A value for each variable of a header.
#[derive(Clone)]
pub struct Bindings<'a>(pub Vec<(&'a str, &'a str)>);

impl<'a> Bindings<'a> {
    /// The combination of the header's choices that has this number.
    pub fn new(header: &'a str, mut combination: usize) -> Bindings<'a> {
        let mut bound = Vec::new();
        for (names, choices) in variables(header) {
            let values = choices[combination % choices.len()].split(',');
            bound.extend(names.split(',').zip(values.map(|value| if value == "~" { "" } else { value })));
            combination /= choices.len();
        }
        Bindings(bound)
    }

    fn get(&self, name: &str) -> &'a str {
        let found = self.0.iter().rev().find(|(bound, _)| *bound == name);
        found.unwrap_or_else(|| panic!("the library uses `${name}` without a value")).1
    }

    /// `text` with every `$` form replaced.
    pub fn substitute(&self, mut text: &str) -> String {
        let mut out = String::with_capacity(text.len() + text.len() / 2);
        while let Some((before, form)) = text.split_once('$') {
            out += before;
            text = self.expand(form, &mut out);
        }
        out + text
    }

    /// Appends the value of the form that `text` starts with, and returns the rest.
    fn expand<'t>(&self, text: &'t str, out: &mut String) -> &'t str {
        if let Some((name, rest)) = text.strip_prefix('{').and_then(|text| text.split_once('}')) {
            *out += constant(name, self.get("T"));
            return rest;
        }
        if let Some(text) = text.strip_prefix("each(") {
            let (inside, rest) = split_at_closing(text);
            *out += &self.each_lane(inside);
            return rest;
        }
        let (word, rest) = text.split_at(text.find(|c: char| !c.is_ascii_lowercase()).unwrap_or(text.len()));
        if !rest.starts_with(|c: char| c.is_ascii_uppercase()) {
            *out += self.get(word);
            return rest;
        }
        *out += self.fact(word, self.get(&rest[..1]));
        &rest[1..]
    }

    fn fact(&self, fact: &str, value: &'a str) -> &'a str {
        match fact {
            "" => value,
            "count" if value.is_empty() => "1",
            "count" => value,
            "truth" if self.get("N").is_empty() => "int",
            "truth" => self.fact("i", value),
            _ => {
                let column = FACTS[0].iter().position(|name| *name == fact);
                let row = FACTS.iter().find(|row| row[0] == value);
                row.zip(column).map(|(row, column)| row[column]).unwrap_or_else(|| panic!("`{value}` has no `{fact}`"))
            }
        }
    }

    /// Repeats what follows the first word for each of the `N` lanes, with that word in between.
    fn each_lane(&self, inside: &str) -> String {
        let (separator, body) = inside.split_once(' ').unwrap_or_default();
        let lanes: usize = self.get("N").parse().unwrap_or(1);
        let repeat = |lane: usize| {
            let (index, selector) = (lane.to_string(), if lanes > 1 { format!(".s{lane:x}") } else { String::new() });
            let mut inner = self.clone();
            inner.0.extend([("index", &index[..]), ("lane", &selector[..])]);
            inner.substitute(body)
        };
        (0..lanes).map(repeat).collect::<Vec<_>>().join(separator)
    }
}

fn constant(name: &str, ty: &str) -> &'static str {
    let values = CONSTANTS.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.split_once(' '));
    let (single, double) = values.unwrap_or_else(|| panic!("the library has no constant `{name}`"));
    if ty == "double" { double } else { single }
}

/// The text before and after the parenthesis that closes one already open.
pub fn split_at_closing(text: &str) -> (&str, &str) {
    let mut depth = 1;
    let closes = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    };
    text.split_once(closes).unwrap_or_else(|| panic!("the library leaves a parenthesis open before `{text}`"))
}
