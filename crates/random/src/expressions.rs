//! Random expressions. None has a side effect or undefined behaviour.

use crate::scope::{Scope, Ty, bits, is_float, unsigned};
use crate::tree::Node;

/// How deep an expression may go, and whether all work-items of a group must agree on it.
#[derive(Clone, Copy)]
pub struct Want {
    pub depth: u32,
    pub uniform: bool,
}

impl Want {
    pub const ANY: Want = Want { depth: 2, uniform: false };
    pub const SHALLOW: Want = Want { depth: 1, uniform: false };
    pub const UNIFORM: Want = Want { depth: 1, uniform: true };

    fn inner(self) -> Want {
        Want { depth: self.depth.saturating_sub(1), ..self }
    }
}

fn cast(ty: Ty, text: &str, children: Vec<Node>) -> Node {
    Node::new(format!("({ty})1"), format!("({ty})({text})"), children)
}

/// Any value that a `from` holds, as a `to`.
fn convert(to: Ty, from: Ty, text: &str, children: Vec<Node>) -> Node {
    match (is_float(from), is_float(to)) {
        (true, false) => {
            cast(to, &format!("({})TAME({from}, {text})", if bits(to) == 64 { "long" } else { "int" }), children)
        }
        _ => cast(to, text, children),
    }
}

impl Scope {
    pub fn expression(&mut self, ty: Ty, mut want: Want) -> Node {
        want.uniform |= self.one_in(8);
        match () {
            () if want.depth == 0 || self.one_in(6) => self.leaf(ty, want),
            () if self.one_in(8) => cast(
                ty,
                "@ ? @ : @",
                vec![
                    self.condition(want.inner()),
                    self.expression(ty, want.inner()),
                    self.expression(ty, want.inner()),
                ],
            ),
            () if is_float(ty) => self.float_operation(ty, want.inner()),
            () => self.int_operation(ty, want.inner()),
        }
    }

    fn operands(&mut self, text: &str, ty: Ty, want: Want) -> Vec<Node> {
        text.matches('@').map(|_| self.expression(ty, want)).collect()
    }

    fn int_operation(&mut self, ty: Ty, want: Want) -> Node {
        let wide = if bits(ty) == 64 { "ulong" } else { "uint" };
        let text = match self.below(16) {
            0..=5 => format!("({wide})@ {} ({wide})@", self.pick(&["+", "+", "-", "*", "&", "|", "^"])),
            6 => format!("({wide})@ << (@ & {})", bits(ty) - 1),
            7 => format!("@ >> (@ & {})", bits(ty) - 1),
            8 => format!("@ {} ({ty})({}UL & ~1UL | 2)", self.pick(&["/", "%"]), self.awkward()),
            9 => format!("@ {} ({ty})(@ & ~1 | 2)", self.pick(&["/", "%"])),
            10 | 11 => {
                format!("{}(@, @)", self.pick(&["min", "max", "add_sat", "sub_sat", "hadd", "mul_hi", "rotate"]))
            }
            12 => self.pick(&["abs(@)", "clz(@)", "popcount(@)", "~@", "!@"]).to_owned(),
            13 => return cast(ty, "@", vec![self.condition(want)]),
            14 => {
                let from = self.int_type();
                return cast(ty, &format!("SATURATE({ty}, @)"), vec![self.expression(from, want)]);
            }
            _ => {
                let from = self.any_type();
                return convert(ty, from, "@", vec![self.expression(from, want)]);
            }
        };
        cast(ty, &text, self.operands(&text, ty, want))
    }

    fn float_operation(&mut self, ty: Ty, want: Want) -> Node {
        let exact = [
            "@ + @",
            "@ - @",
            "@ * @",
            "fma(@, @, @)",
            "fmin(@, @)",
            "fmax(@, @)",
            "-@",
            "fabs(@)",
            "floor(@)",
            "rint(@)",
        ];
        let text = match ty {
            "double" if self.one_in(3) => self.pick(&["@ / (fabs(@) + 0.125)", "sqrt(fabs(@))"]),
            _ => self.pick(&exact),
        };
        cast(ty, &format!("TAME({ty}, {text})"), self.operands(text, ty, want))
    }

    pub fn condition(&mut self, want: Want) -> Node {
        let (ty, relation) = (self.any_type(), self.pick(&["<", "<=", ">", ">=", "==", "!="]));
        let (text, children) = match self.below(6) {
            0 if want.depth > 0 => (
                format!("(@ {} @)", self.pick(&["&&", "||", "^"])),
                vec![self.condition(want.inner()), self.condition(want.inner())],
            ),
            0..=2 => (format!("(@ >> {} & 1)", self.below(6)), vec![self.expression("uint", want)]),
            _ => (format!("(@ {relation} @)"), self.operands("@@", ty, want)),
        };
        Node::new("1", text, children)
    }

    /// An index below `length`.
    pub fn index(&mut self, length: u32, want: Want) -> Node {
        match self.one_in(3) {
            true => Node::new("0", self.below(length as usize).to_string(), Vec::new()),
            false => Node::new("0", format!("@ % {length}"), vec![self.expression("uint", want.inner())]),
        }
    }

    fn leaf(&mut self, ty: Ty, want: Want) -> Node {
        let (from, text, children) = match self.below(if want.uniform { 5 } else { 16 }) {
            0 | 1 if is_float(ty) => (ty, format!("{}.0f / 64", self.awkward() as i16), Vec::new()),
            0 | 1 => ("ulong", format!("{}UL", self.awkward()), Vec::new()),
            2 if self.table.is_some() => {
                let query = self.pick(&["group_id", "group_id", "num_groups", "local_size", "global_size"]);
                let query = format!("get_{query}({})", self.pick(&[0, 0, 1, 2]));
                ("uint", self.pick(&["salt", "salt >> 9", &query]).into(), Vec::new())
            }
            3 if self.table.is_some() && want.depth + self.loops > 0 => {
                let field = self.below(4);
                let index = self.index(self.table.map_or(1, |lengths| lengths[field]), want);
                ("ulong", format!("table.{}[@]", ["b", "h", "w", "q"][field]), vec![index])
            }
            2..=4 => {
                let from = self.int_type();
                (from, format!("((global const {from} *)in)[@]"), vec![self.index(64, want)])
            }
            5 if self.loops > 0 => ("uint", format!("i{}", self.below(self.loops as usize)), Vec::new()),
            5 | 6 => {
                let (query, axis) = (self.pick(&["global", "local"]), self.pick(&[0, 0, 1, 2]));
                ("uint", format!("get_{query}_id({axis})"), Vec::new())
            }
            _ => self.place(want),
        };
        convert(ty, from, &text, children)
    }

    /// Something that can be read and assigned: its type, text and children.
    pub fn place(&mut self, want: Want) -> (Ty, String, Vec<Node>) {
        match self.below(12) {
            0 | 1 if !self.arrays.is_empty() => {
                let array = self.below(self.arrays.len());
                let (ty, length) = self.arrays[array];
                (ty, format!("a{array}[@]"), vec![self.index(length, want)])
            }
            2 if !self.vectors.is_empty() => {
                let (vector, lane) = (self.below(self.vectors.len()), self.below(4));
                (self.vectors[vector], format!("LANE(v{vector}, s{lane}, {lane})"), Vec::new())
            }
            3 => {
                let fields = [
                    ("uchar", "r.a"),
                    ("int", "r.b"),
                    ("short", "r.c[1]"),
                    ("ulong", "r.d"),
                    ("float", "r.e"),
                    ("uint", "p.word"),
                    ("ulong", "p.wide"),
                ];
                let (ty, text) = self.pick(&fields);
                (ty, text.into(), Vec::new())
            }
            4 => {
                let (ty, field, length) = self.pick(&[
                    ("ulong", "whole", 2),
                    ("uint", "words", 4),
                    ("ushort", "halves", 8),
                    ("uchar", "bytes", 16),
                ]);
                let index = if self.one_in(12) {
                    self.index(length, want).to_string()
                } else {
                    self.below(length as usize).to_string()
                };
                (ty, format!("o.{field}[{index}]"), Vec::new())
            }
            _ => {
                let scalar = self.below(self.scalars.len());
                (self.scalars[scalar], format!("x{scalar}"), Vec::new())
            }
        }
    }

    /// Four lanes of an integer type.
    pub fn vector(&mut self, ty: Ty, want: Want) -> Node {
        let (own, other) = (unsigned(ty), self.below(self.vectors.len()));
        let (text, children) = match self.below(if want.depth == 0 { 2 } else { 6 }) {
            0 => (format!("CONVERT({ty}4, v{other})"), Vec::new()),
            1 => (format!("VECTOR({ty}4, @, @, @, @)"), self.operands("@@@@", ty, Want { depth: 0, ..want })),
            2 => {
                let [a, b, c, d] = [(); 4].map(|()| self.below(4));
                (format!("SWIZZLE(@, s{a}{b}{c}{d}, {a}, {b}, {c}, {d})"), vec![self.vector(ty, want.inner())])
            }
            kind => {
                let text = match kind {
                    3 => format!("AS({ty}4, @ {} @)", self.pick(&["<", ">=", "==", "&", "^"])),
                    4 => format!("(@ >> (@ & ({ty}){}))", bits(ty) - 1),
                    _ => format!("AS({ty}4, AS({own}4, @) {} AS({own}4, @))", self.pick(&["+", "-", "*"])),
                };
                (text, vec![self.vector(ty, want.inner()), self.vector(ty, want.inner())])
            }
        };
        Node::new(format!("VECTOR({ty}4, 1, 2, 3, 4)"), text, children)
    }
}
