//! Functions that no signature describes, and Clang's `__builtin_` functions.

use cruller_ir::{Scalar, Space};

use super::Parser;
use super::conversion::encloses;
use super::expression::Arguments;
use super::scope::Entity;
use crate::ast::{ExprId, ExprKind};
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::session::Dialect;
use crate::symbol::sym;
use crate::types::{Qualifiers, Type, is_float, is_vector_width};
use crate::{fold, preprocess};

#[derive(Clone, Copy)]
pub(super) enum Intrinsic {
    /// `as_float` and the like.
    As(Type),
    Printf,
    /// `to_global`, `to_local` and `to_private`.
    ToSpace(Space),
    /// The library's function of this name, with every floating argument converted to this type, if one is given.
    Library(&'static str, Option<Scalar>),
    /// A function written in OpenCL C, with any overloads before it. Reading it makes the name an ordinary one.
    Source(&'static str),
    Constant(Scalar, f64),
    /// Gives its first argument.
    Expect,
    /// A hint that is checked, then dropped.
    Ignore,
    /// A load through a pointer or, with a value before the pointer, a store.
    NonTemporal,
    IsConstant,
    AsType,
    ConvertVector,
    ShuffleVector,
    OffsetOf,
    TypesCompatible,
    ChooseExpr,
}

/// Functions of C's library that OpenCL has under the same name. With an `f` at the end they take `float`.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 \
    fabs fdim floor fma fmax fmin fmod hypot ilogb ldexp lgamma log log10 log1p log2 logb nextafter pow remainder \
    rint round sin sinh sqrt tan tanh tgamma trunc";

/// Functions that OpenCL has under the same name, for every floating type.
const TESTS: &str =
    "isfinite isgreater isgreaterequal isinf isless islessequal islessgreater isnan isnormal isunordered signbit";

macro_rules! bit_function {
    ($signature:literal, $value:literal) => {
        Intrinsic::Source(concat!("static ", $signature, " { return ", $value, "; }"))
    };
}

/// `__builtin_add_overflow` and its kin, for operands of the result's type.
macro_rules! overflow_function {
    ($result:literal, $overflowed:literal) => {
        Intrinsic::Source(concat!(
            "#define F(S, T) static __attribute__((overloadable)) bool f(T a, T b, S T *out)",
            "{ T r = ",
            $result,
            "; *out = r; return ",
            $overflowed,
            "; }\n",
            "#define G(S) F(S, int) F(S, uint) F(S, long) F(S, ulong)\n G(private) G(global) G(local) G(generic)"
        ))
    };
}

/// `__builtin_memcpy` and its kin, for every address space that `D`, the destination, and `S`, the source, can have.
macro_rules! memory_function {
    ($source:literal, $each:literal, $body:literal) => {
        Intrinsic::Source(concat!(
            "#define F(D, S) static __attribute__((overloadable)) D void *f(D void *to, ",
            $source,
            ", size_t n)",
            "{ D uchar *d = to; ",
            $body,
            " return to; }\n",
            "#define G(D) F(D, constant) ",
            $each,
            "\n G(private) G(global) G(local) G(generic)"
        ))
    };
}

fn clang_builtin(name: &str, double: Scalar) -> Option<Intrinsic> {
    use Intrinsic::*;
    Some(match name {
        "inff" | "huge_valf" => Constant(Scalar::Float, f64::INFINITY),
        "inf" | "huge_val" => Constant(double, f64::INFINITY),
        "nanf" => Constant(Scalar::Float, f64::NAN),
        "nan" => Constant(double, f64::NAN),
        "expect" | "expect_with_probability" | "unpredictable" | "assume_aligned" => Expect,
        "assume" | "unreachable" | "prefetch" => Ignore,
        "nontemporal_load" | "nontemporal_store" => NonTemporal,
        "constant_p" => IsConstant,
        "astype" => AsType,
        "convertvector" => ConvertVector,
        "shufflevector" => ShuffleVector,
        "offsetof" => OffsetOf,
        "types_compatible_p" => TypesCompatible,
        "choose_expr" => ChooseExpr,
        "printf" => Printf,
        "clz" => bit_function!("int f(uint x)", "clz(x)"),
        "clzl" | "clzll" => bit_function!("int f(ulong x)", "clz(x)"),
        "ctz" => bit_function!("int f(uint x)", "ctz(x)"),
        "ctzl" | "ctzll" => bit_function!("int f(ulong x)", "ctz(x)"),
        "ffs" => bit_function!("int f(uint x)", "x ? ctz(x) + 1 : 0"),
        "ffsl" | "ffsll" => bit_function!("int f(ulong x)", "x ? ctz(x) + 1 : 0"),
        "popcount" => bit_function!("int f(uint x)", "popcount(x)"),
        "popcountl" | "popcountll" => bit_function!("int f(ulong x)", "popcount(x)"),
        "parity" => bit_function!("int f(uint x)", "popcount(x) & 1"),
        "parityl" | "parityll" => bit_function!("int f(ulong x)", "popcount(x) & 1"),
        "abs" => bit_function!("int f(int x)", "abs(x)"),
        "labs" | "llabs" => bit_function!("long f(long x)", "abs(x)"),
        "bswap16" => bit_function!("ushort f(ushort x)", "x << 8 | x >> 8"),
        "bswap32" => bit_function!("uint f(uint x)", "as_uint(as_uchar4(x).wzyx)"),
        "bswap64" => bit_function!("ulong f(ulong x)", "as_ulong(as_uchar8(x).s76543210)"),
        "bitreverse8" => bit_function!("uchar f(uchar x)", "__builtin_bitreverse32(x) >> 24"),
        "bitreverse16" => bit_function!("ushort f(ushort x)", "__builtin_bitreverse32(x) >> 16"),
        "bitreverse32" => Source(
            "static uint swap(uint x, uint low, int by) { return (x & low) << by | (x >> by & low); }
             static uint f(uint x) { return __builtin_bswap32(swap(swap(swap(x, 0x55555555, 1), 0x33333333, 2), 0x0f0f0f0f, 4)); }",
        ),
        "bitreverse64" => bit_function!("ulong f(ulong x)", "upsample(__builtin_bitreverse32(x), __builtin_bitreverse32(x >> 32))"),
        "rotateleft32" => bit_function!("uint f(uint x, uint n)", "rotate(x, n)"),
        "rotateleft64" => bit_function!("ulong f(ulong x, ulong n)", "rotate(x, n)"),
        "rotateright32" => bit_function!("uint f(uint x, uint n)", "rotate(x, -n)"),
        "rotateright64" => bit_function!("ulong f(ulong x, ulong n)", "rotate(x, -n)"),
        "add_overflow" => overflow_function!("a + b", "r != add_sat(a, b)"),
        "sub_overflow" => overflow_function!("a - b", "r != sub_sat(a, b)"),
        "mul_overflow" => overflow_function!("a * b", "mul_hi(a, b) != (r < 0 ? (T)-1 : 0)"),
        _ if let Some(typed) = name.strip_suffix("_overflow").and_then(|name| name.strip_prefix(['s', 'u'])) => {
            let operation = ["add", "sub", "mul"].into_iter().find(|known| matches!(typed.strip_prefix(known), Some("" | "l" | "ll")))?;
            clang_builtin(&format!("{operation}_overflow"), double)?
        }
        "memset" => memory_function!("int byte", "", "for (size_t i = 0; i < n; i++) d[i] = byte;"),
        "memcpy" => memory_function!(
            "S const void *from",
            "F(D, private) F(D, global) F(D, local) F(D, generic)",
            "for (size_t i = 0; i < n; i++) d[i] = ((S const uchar *)from)[i];"
        ),
        _ => {
            let find = |names: &'static str, name: &str| names.split_whitespace().find(|&known| known == name);
            let single = name.strip_suffix('f').and_then(|name| find(MATH, name)).map(|name| Library(name, Some(Scalar::Float)));
            let exact = find(MATH, name).map(|name| Library(name, Some(double)));
            exact.or(single).or_else(|| find(TESTS, name).map(|name| Library(name, None)))?
        }
    })
}

pub(crate) fn is_known_intrinsic(name: &str) -> bool {
    name.strip_prefix("__builtin_").and_then(|name| clang_builtin(name, Scalar::Double)).is_some()
}

impl Intrinsic {
    pub(super) fn named(name: &str, dialect: Dialect) -> Option<Intrinsic> {
        match name {
            "printf" => Some(Intrinsic::Printf),
            "to_global" | "to_local" | "to_private" if dialect.generic_space => {
                Space::from_name(&name[3..]).map(Intrinsic::ToSpace)
            }
            _ => clang_builtin(
                name.strip_prefix("__builtin_")?,
                if dialect.double { Scalar::Double } else { Scalar::Float },
            ),
        }
    }
}

impl Parser<'_, '_> {
    /// Reads the source of an [`Intrinsic::Source`].
    pub(super) fn intrinsic_function(&mut self, source: &str) -> Entity {
        let dialect = self.session.library_dialect();
        let parsed = preprocess::library_tokens(self.session, source)
            .and_then(|tokens| super::parse(self.session, self.unit, &tokens, dialect));
        parsed.map_or_else(
            |reported| Entity::Broken { is_type: false, reported },
            |last| last.map_or(Entity::Builtin, Entity::Function),
        )
    }

    /// Clang takes its bit functions of constants as constants, and programs size arrays with them.
    pub(super) fn fold_bit_function(&mut self, call: ExprId, name: Token) -> Option<ExprId> {
        let function = self.text(name.symbol).strip_prefix("__builtin_")?;
        let ExprKind::Call(_, arguments) = self.unit[call].kind else { return None };
        let &[argument] = self.unit.list(arguments) else { return None };
        let (bits, unused) = (self.as_const(argument)?, 64 - 8 * self.unit.types.size(self.ty(argument)));
        let value = match function.trim_end_matches(|c: char| c == 'l' || c.is_ascii_digit()) {
            "clz" => (bits.leading_zeros() - unused).into(),
            "ctz" => bits.trailing_zeros().min(64 - unused).into(),
            "ffs" => ((bits.trailing_zeros() + 1) % 65).into(),
            "popcount" => bits.count_ones().into(),
            "parity" => (bits.count_ones() % 2).into(),
            "bswap" => bits.swap_bytes() >> unused,
            "bitreverse" => bits.reverse_bits() >> unused,
            _ => return None,
        };
        Some(self.node(ExprKind::Const(value), self.ty(call), name.loc))
    }

    /// Reads the brackets after an intrinsic's name.
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, name: Token) -> Result<ExprId> {
        use Intrinsic::*;
        if matches!(intrinsic, AsType | ConvertVector | OffsetOf | TypesCompatible | ChooseExpr) {
            return self.parenthesized(|parser| parser.special_form(intrinsic, name));
        }
        let mut arguments = self.arguments()?;
        match (intrinsic, &arguments[..]) {
            (As(ty), &[value]) => self.reinterpret(value, ty, name),
            (ToSpace(space), &[pointer]) => self.narrow_pointer(pointer, space, name),
            (IsConstant, &[value]) => Ok(self.int(self.as_const(value).is_some().into(), name.loc)),
            (NonTemporal, &[pointer]) => self.dereference(pointer, name.loc).map(|object| self.not_lvalue(object)),
            (NonTemporal, &[value, pointer]) => {
                self.dereference(pointer, name.loc).and_then(|object| self.assign(object, value, name.loc))
            }
            (Expect, &[value, ..]) => Ok(self.not_lvalue(value)),
            (Printf, [_, ..]) => self.printf(arguments, name),
            (ShuffleVector, [_, _, _, ..]) => self.shuffle_vector(&arguments, name),
            (Constant(scalar, value), _) => {
                Ok(self.node(ExprKind::Const(fold::from_f64(scalar, value)), Type::Number(scalar, 1), name.loc))
            }
            (Ignore, _) => {
                let zero = self.int(0, name.loc);
                Ok(self.convert(zero, Type::Void))
            }
            (Library(text, scalar), _) => {
                // The second argument of `ldexp` is the only integer.
                for argument in arguments.iter_mut().take(if text == "ldexp" { 1 } else { usize::MAX }) {
                    *argument =
                        scalar.map_or(Ok(*argument), |scalar| self.assigned(*argument, Type::Number(scalar, 1)))?;
                }
                let symbol = self.session.names.intern(text);
                self.call_overloaded(Token { symbol, ..name }, None, arguments)
            }
            _ => Err(self.error(name.loc, format!("`{}` has the wrong number of arguments", self.text(name.symbol)))),
        }
    }

    /// The operands of an intrinsic that takes a type, or does not evaluate them all.
    fn special_form(&mut self, intrinsic: Intrinsic, name: Token) -> Result<ExprId> {
        let next_type = |parser: &mut Self| parser.expect(sym::COMMA).and_then(|()| parser.type_name()).map(|ty| ty.ty);
        match intrinsic {
            Intrinsic::OffsetOf => self.offset_of(name),
            Intrinsic::TypesCompatible => {
                let (a, b) = (self.type_name()?.ty, next_type(self)?);
                Ok(self.int(self.unit.types.compatible(a, b).into(), name.loc))
            }
            Intrinsic::ChooseExpr => {
                let condition = self.integer_constant()?;
                let mut next = || self.expect(sym::COMMA).and_then(|()| self.assignment());
                let (then, otherwise) = (next()?, next()?);
                Ok(if condition != 0 { then } else { otherwise })
            }
            _ => {
                let (value, ty) = (self.assignment().and_then(|value| self.value(value))?, next_type(self)?);
                match intrinsic {
                    Intrinsic::AsType => self.reinterpret(value, ty, name),
                    _ if ty.is_vector() && ty.lanes() == self.ty(value).lanes() => {
                        Ok(self.node(ExprKind::Convert(value), ty, name.loc))
                    }
                    _ => Err(self.error(name.loc, "expected two vectors with the same number of components")),
                }
            }
        }
    }

    /// type `,` name (`.` name | `[` expression `]`)*
    fn offset_of(&mut self, name: Token) -> Result<ExprId> {
        let record = self.type_name()?;
        self.expect(sym::COMMA)?;
        let pointer = self.unit.types.pointer_to(record);
        let null = self.node(ExprKind::Const(0), pointer, name.loc);
        let (object, first) = (self.dereference(null, name.loc)?, self.identifier()?);
        let member = self.member(object, first).and_then(|member| self.postfix(member))?;
        let address = self.address_of(member, name.loc)?;
        Ok(self.convert(address, self.unit.types.size_t()))
    }

    fn reinterpret(&mut self, value: ExprId, to: Type, name: Token) -> Result<ExprId> {
        let (from, types) = (self.ty(value), &self.unit.types);
        let is_plain = |ty| matches!(ty, Type::Number(..)) && ty != Type::BOOL;
        if from.is_pointer() && is_plain(to) {
            let address = self.convert(value, types.size_t());
            return self.reinterpret(address, to, name);
        }
        if !is_plain(from) || !is_plain(to) || types.size(from) != types.size(to) {
            let message = format!(
                "`{}` cannot be reinterpreted as `{}`: both must be numbers of one size",
                self.show(from),
                self.show(to)
            );
            return Err(self.error(name.loc, message));
        }
        self.check_available(to, name.loc)?;
        let kind = match (self.as_const(value), to.scalar()) {
            (Some(bits), Some(scalar)) => ExprKind::Const(fold::narrow(scalar, bits)),
            _ => ExprKind::Reinterpret(value),
        };
        Ok(self.node(kind, to, name.loc))
    }

    fn narrow_pointer(&mut self, pointer: ExprId, space: Space, name: Token) -> Result<ExprId> {
        let Some(pointee) =
            self.unit.types.pointee(self.ty(pointer)).filter(|pointee| encloses(Space::Generic, pointee.space()))
        else {
            return Err(self.error(name.loc, format!("`{}` takes a generic pointer", self.text(name.symbol))));
        };
        let generic = self.unit.types.pointer_to(Type::Void.with(Qualifiers::in_space(Space::Generic)));
        let (symbol, argument) = (self.session.names.intern(&format!("__to_{space}")), self.convert(pointer, generic));
        let call = self.call_overloaded(Token { symbol, ..name }, None, [argument].into_iter().collect())?;
        let ty = self.unit.types.pointer_to(pointee.ty.with(Qualifiers { space: Some(space), ..pointee.qualifiers }));
        Ok(self.convert(call, ty))
    }

    pub(super) fn is_format_type(&self, ty: Type) -> bool {
        self.unit.types.pointee(ty).is_some_and(|pointee| pointee.ty == Type::CHAR)
    }

    fn printf(&mut self, mut arguments: Arguments, name: Token) -> Result<ExprId> {
        let format = Type::CHAR.with(Qualifiers { is_const: true, ..Qualifiers::in_space(Space::Constant) });
        let format = self.unit.types.pointer_to(format);
        arguments[0] = self.assigned(arguments[0], format)?;
        for argument in &mut arguments[1..] {
            match self.ty(*argument) {
                // The runtime reads floats at their own width, so only integers are promoted.
                Type::Number(scalar, 1) if !is_float(scalar) => *argument = self.promoted(*argument)?,
                Type::Number(..) | Type::Pointer(_) => {}
                ty => return Err(self.error(self.loc(*argument), format!("`printf` cannot print `{}`", self.show(ty)))),
            }
        }
        let list = self.list(&arguments);
        Ok(self.node(ExprKind::Printf(list), Type::INT, name.loc))
    }

    fn shuffle_vector(&mut self, arguments: &[ExprId], name: Token) -> Result<ExprId> {
        let (ty, count) = (self.ty(arguments[0]), arguments.len() - 2);
        let is_lane = |&index: &ExprId| {
            self.ty(index).is_integer()
                && self.as_const(index).is_some_and(|lane| (-1..2 * ty.lanes() as i64).contains(&(lane as i64)))
        };
        match ty {
            Type::Number(scalar, 2..)
                if self.ty(arguments[1]) == ty
                    && is_vector_width(count as u64)
                    && arguments[2..].iter().all(is_lane) =>
            {
                let list = self.list(arguments);
                Ok(self.node(ExprKind::Shuffle(list), Type::Number(scalar, count as u8), name.loc))
            }
            _ => {
                Err(self
                    .error(name.loc, "expected two vectors of one type, then 2, 3, 4, 8 or 16 constant lane numbers"))
            }
        }
    }
}
