//! Random uses of the language. Nothing here knows C's rules, so many cases are wrong; none has undefined behaviour.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

const INTEGERS: &str = "char uchar short ushort int uint long ulong";
const LANES: &str = "char uchar short ushort int uint long ulong half float double";
const SCALARS: &str = "bool char uchar short ushort int uint long ulong wide uwide half float double";
const MAGNITUDES: &str = "0 1 2 7 31 33 64 100 127 128 255 256 40000 65535 2147483647 2147483648 0x7fffffff 0x80000000 \
    4294967295 0xffffffff 4294967296 9223372036854775807 9223372036854775808 0x8000000000000000 18446744073709551615 \
    0xffffffffffffffff 0x9e3779b97f4a7c15 18446744073709551616 0x123456789abcdef0123 017";
const OTHER_CONSTANTS: &str = "0.0f 1.5f 0.1f 1e10f 2.75 0.1 1e25 3.0h 0.1h 'a' '\\xff' true false ONE BELOW TOP LOW HIGH \
    sizeof(int3) vec_step(float3) INT_MIN UINT_MAX LONG_MIN FLT_EPSILON M_PI M_PI_F";
const OPERATORS: &str = "+ - * & | ^ << >> < <= > >= == != && ||";
/// Each is followed by its number of arguments.
const BUILTINS: &str = "abs1 clz1 popcount1 sqrt1 fabs1 isnan1 any1 length1 convert_float1 min2 max2 rotate2 mul_hi2 \
    add_sat2 upsample2 fmin2 pow2 ldexp2 step2 dot2 mul242 clamp3 mix3 mad3 select3 bitselect3";

/// The type of an object to initialise.
enum Shape {
    Leaf(String),
    Array(Box<Shape>, usize),
    Struct(Vec<Shape>),
}

impl Shape {
    fn declare(&self, name: &str) -> String {
        match self {
            Shape::Leaf(ty) => format!("{ty} {name}"),
            Shape::Array(element, length) => element.declare(&format!("{name}[{length}]")),
            Shape::Struct(members) => {
                let each =
                    members.iter().enumerate().map(|(index, member)| member.declare(&format!("m{index}")) + "; ");
                format!("struct {{ {}}} {name}", each.collect::<String>())
            }
        }
    }

    /// Each part, with its designator.
    fn parts(&self) -> Vec<(String, &Shape)> {
        match self {
            Shape::Leaf(_) => Vec::new(),
            Shape::Array(element, length) => (0..*length).map(|index| (format!("[{index}]"), &**element)).collect(),
            Shape::Struct(members) => (0..).map(|index| format!(".m{index}")).zip(members).collect(),
        }
    }

    fn show(&self, path: &str) -> String {
        match self {
            Shape::Leaf(_) => format!("SHOW({path}); "),
            _ => self.parts().iter().map(|(step, part)| part.show(&format!("{path}{step}"))).collect(),
        }
    }
}

struct Generator {
    random: SmallRng,
    /// The vector type that this case favours, so that enough operands agree.
    vector: Option<String>,
    /// Whether only constants may be used.
    is_constant: bool,
}

/// One line, which defines `void case_SEED(out_t out)`.
pub fn generate(seed: u64) -> String {
    let mut generator = Generator { random: SmallRng::seed_from_u64(seed), vector: None, is_constant: false };
    generator.vector = generator.chance(30).then(|| generator.vector_type());
    generator.is_constant = generator.chance(30);
    let (declarations, body) = match seed % 10 {
        0..=3 => (String::new(), format!("SHOW({});", generator.expression(3))),
        4 => (String::new(), generator.conversion()),
        5 => (String::new(), generator.builtin()),
        6 | 7 => generator.overloads(&format!("f{seed}")),
        _ => generator.initialiser(&format!("x{seed}")),
    };
    format!("{declarations}void case_{seed}(out_t out) {{ {body} }}")
}

impl Generator {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.random_ratio(percent, 100)
    }

    fn pick(&mut self, words: &'static str) -> &'static str {
        words.split_whitespace().collect::<Vec<_>>().choose(&mut self.random).unwrap()
    }

    fn maybe(&mut self, percent: u32, words: &'static str) -> &'static str {
        if self.chance(percent) { self.pick(words) } else { "" }
    }

    fn list(&mut self, count: usize, mut item: impl FnMut(&mut Self) -> String) -> String {
        (0..count).map(|_| item(self)).collect::<Vec<_>>().join(", ")
    }

    fn vector_type(&mut self) -> String {
        format!("{}{}", self.pick(LANES), self.pick("2 3 4"))
    }

    fn ty(&mut self) -> String {
        match self.vector.clone() {
            Some(_) if self.chance(5) => self.vector_type(),
            Some(vector) if self.chance(60) => vector,
            _ => self.pick(SCALARS).into(),
        }
    }

    fn constant(&mut self) -> String {
        let sign = self.maybe(25, "-");
        if self.chance(35) {
            return format!("{sign}{}", self.pick(OTHER_CONSTANTS));
        }
        format!("{sign}{}{}", self.pick(MAGNITUDES), self.maybe(40, "u l ul ll ULL"))
    }

    fn hidden(&self, value: String) -> String {
        if self.is_constant { value } else { format!("hide({value})") }
    }

    fn value_of(&mut self, ty: &str) -> String {
        let lanes = ty.chars().last().and_then(|last| last.to_digit(10)).unwrap_or(1);
        let value = format!("({ty})({})", self.list(lanes as usize, Self::constant));
        self.hidden(value)
    }

    fn leaf(&mut self) -> String {
        let ty = self.ty();
        if self.chance(30) { self.constant() } else { self.value_of(&ty) }
    }

    /// It is not zero, nor -1, in any type.
    fn divisor(&mut self) -> String {
        let value = format!("({})({})", self.ty(), self.pick("3 7 10 99 0x10000000b 0x30000000000000005"));
        self.hidden(value.replace("(half", "(float"))
    }

    fn expression(&mut self, depth: u32) -> String {
        if depth == 0 || self.chance(15) {
            return self.leaf();
        }
        let (a, ty) = (self.expression(depth - 1), self.ty());
        match self.random.random_range(0..20) {
            0 | 1 => format!("({} {a})", self.pick("- + ~ !")),
            2 => format!("(({ty}){a})"),
            3 => format!("(({ty})({a}))"),
            4 | 5 => format!("({a} {} {})", self.pick("/ %"), self.divisor()),
            6 | 7 => format!("({a} ? {} : {})", self.expression(depth - 1), self.expression(depth - 1)),
            8 if self.vector.is_some() => format!("({a}).{}", self.pick("x y lo even yx s10 xxx")),
            9 if !self.is_constant => {
                format!("({{ {ty} v = {}; v {}= {a}; v; }})", self.value_of(&ty), self.maybe(85, "+ - * & | ^ << >>"))
            }
            10 if !self.is_constant => format!("({{ __auto_type v = {a}; {}; }})", self.pick("v++,v --v v--")),
            _ => format!("({a} {} {})", self.pick(OPERATORS), self.expression(depth - 1)),
        }
    }

    fn conversion(&mut self) -> String {
        let ty = self.ty();
        if self.chance(30) {
            let operands = self.list(2, |generator| {
                let ty = generator.pick(INTEGERS);
                generator.value_of(ty)
            });
            let (result, operation) = (self.pick(INTEGERS), self.pick("add sub mul"));
            return format!("{result} r; SHOW(__builtin_{operation}_overflow({operands}, &r)); SHOW(r);");
        }
        let value = if self.chance(20) { self.value_of("bool") } else { self.expression(1) };
        format!("{ty} x = {value}; SHOW(x);")
    }

    /// Only the type, since Clang cannot fold the value.
    fn builtin(&mut self) -> String {
        let word = self.pick(BUILTINS);
        let (name, count) = word.split_at(word.len() - 1);
        let usual = self.ty();
        let argument =
            |generator: &mut Self| if generator.chance(65) { generator.value_of(&usual) } else { generator.leaf() };
        format!("SHOW((__typeof__({name}({})))0);", self.list(count.parse().unwrap(), argument))
    }

    fn pointer_type(&mut self) -> String {
        let (qualifier, space) = (self.maybe(30, "const volatile"), self.maybe(85, "global global global local"));
        format!("{qualifier} {space} {} *", self.pick("void int uint long ulong"))
    }

    fn overloads(&mut self, name: &str) -> (String, String) {
        let are_pointers: Vec<bool> = (0..self.random.random_range(1..=2)).map(|_| self.chance(40)).collect();
        let types = |generator: &mut Self| -> Vec<String> {
            let each = |&is_pointer: &bool| if is_pointer { generator.pointer_type() } else { generator.ty() };
            are_pointers.iter().map(each).collect()
        };
        let define = |number| {
            let parameters: Vec<_> =
                types(self).iter().zip(["a", "b"]).map(|(ty, name)| format!("{ty} {name}")).collect();
            format!("OVERLOAD int {name}({}) {{ return {number}; }} ", parameters.join(", "))
        };
        let definitions = (1..=3).map(define).collect();
        let arguments: Vec<_> = types(self).iter().map(|ty| format!("({ty})1")).collect();
        (definitions, format!("SHOW({name}({}));", arguments.join(", ")))
    }

    fn shape(&mut self, depth: u32) -> Shape {
        let count = self.random.random_range(1..=3);
        match self.random.random_range(0..5) {
            _ if depth == 0 => Shape::Leaf(self.ty()),
            0 if depth < 3 => Shape::Leaf(self.ty()),
            0..=2 => Shape::Array(Box::new(self.shape(depth - 1)), count),
            _ => Shape::Struct((0..count).map(|_| self.shape(depth - 1)).collect()),
        }
    }

    /// Braces are left out at random, and designators jump about.
    fn braces(&mut self, shape: &Shape) -> String {
        let (parts, mut items) = (shape.parts(), Vec::new());
        if parts.is_empty() {
            return if self.chance(10) { format!("{{{}}}", self.leaf()) } else { self.leaf() };
        }
        for index in 0..self.random.random_range(1..=parts.len() + 1) {
            let (mut designator, mut part) = (String::new(), parts[index % parts.len()].1);
            let mut choices = parts.clone();
            while self.chance(25) && !choices.is_empty() {
                let (step, inner) = choices.choose(&mut self.random).unwrap().clone();
                (designator, part, choices) = (designator + &step, inner, inner.parts());
            }
            let value = if self.chance(25) { self.leaf() } else { self.braces(part) };
            items.push(if designator.is_empty() { value } else { format!("{designator} = {value}") });
        }
        format!("{{{}}}", items.join(", "))
    }

    fn initialiser(&mut self, name: &str) -> (String, String) {
        let shape = self.shape(3);
        let declaration = format!("{} = {}; ", shape.declare(name), self.braces(&shape));
        let shown = format!("SHOW(sizeof {name}); {}", shape.show(name));
        if self.is_constant {
            (format!("constant {declaration}"), shown)
        } else {
            (String::new(), declaration + &shown)
        }
    }
}
