//! The table of the functions that no signature describes, most of which are Clang's `__builtin_` ones.

pub(crate) mod opaque;

use cruller_ir::{Scalar, Space};

use crate::operator::BinaryOp;
use crate::session::Dialect;
use crate::types::Type;
use opaque::Form;

#[derive(Clone, Copy)]
pub(crate) enum Intrinsic {
    /// `as_float` and the like.
    As(Type),
    Printf,
    /// `to_global`, `to_local` and `to_private`.
    ToSpace(Space),
    /// A built-in of pipes or of device-side enqueue.
    Opaque(Form),
    /// The library's function of this name, with every floating argument converted to this type, if one is given.
    Library(&'static str, Option<Scalar>),
    /// A function written in OpenCL C, with any overloads before it. Reading it makes the name an ordinary one.
    Source(&'static str),
    Constant(Scalar, f64),
    /// Gives its first argument, as this type if there is one.
    Expect(Option<Scalar>),
    /// `__builtin_add_overflow` and its kin.
    Overflow(BinaryOp),
    /// `__builtin_uaddl_overflow` and its kin, which first convert their operands to the result's type.
    TypedOverflow(BinaryOp),
    Unreachable,
    /// A hint that is checked, then dropped.
    Ignore,
    /// A load through a pointer or, with a value before the pointer, a store.
    NonTemporal,
    IsConstant,
    AsType,
    /// The same, with the type first.
    BitCast,
    ConvertVector,
    ShuffleVector,
    OffsetOf,
    TypesCompatible,
    ChooseExpr,
}

impl Intrinsic {
    pub(crate) fn named(name: &str, dialect: Dialect) -> Option<Intrinsic> {
        match name {
            "printf" => Some(Intrinsic::Printf),
            "to_global" | "to_local" | "to_private" if dialect.generic_space => {
                Space::from_name(name.strip_prefix("to_")?).map(Intrinsic::ToSpace)
            }
            _ if let Some(form) = Form::named(name, dialect) => Some(Intrinsic::Opaque(form)),
            _ => clang_builtin(
                name.strip_prefix("__builtin_")?,
                if dialect.double { Scalar::Double } else { Scalar::Float },
            ),
        }
    }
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

/// `name` is without its prefix. `double` is the type of the functions that C has on doubles.
fn clang_builtin(name: &str, double: Scalar) -> Option<Intrinsic> {
    use Intrinsic::*;
    Some(match name {
        "inff" | "huge_valf" => Constant(Scalar::Float, f64::INFINITY),
        "inf" | "huge_val" => Constant(double, f64::INFINITY),
        "nanf" => Constant(Scalar::Float, f64::NAN),
        "nan" => Constant(double, f64::NAN),
        "expect" | "expect_with_probability" | "unpredictable" => Expect(Some(Scalar::Long)),
        "assume_aligned" => Expect(None),
        "assume" | "prefetch" => Ignore,
        "unreachable" => Unreachable,
        "nontemporal_load" | "nontemporal_store" => NonTemporal,
        "constant_p" => IsConstant,
        "astype" => AsType,
        "bit_cast" => BitCast,
        "convertvector" => ConvertVector,
        "shufflevector" => ShuffleVector,
        "offsetof" => OffsetOf,
        "types_compatible_p" => TypesCompatible,
        "choose_expr" => ChooseExpr,
        "printf" => Printf,
        "clz" => bit_function!("int f(uint x)", "clz(x)"),
        "clzll" => bit_function!("int f(unsigned long long x)", "x >> 64 ? clz((ulong)(x >> 64)) : 64 + clz((ulong)x)"),
        "clzl" => bit_function!("int f(ulong x)", "clz(x)"),
        "ctz" => bit_function!("int f(uint x)", "ctz(x)"),
        "ctzll" => bit_function!("int f(unsigned long long x)", "(ulong)x ? ctz((ulong)x) : 64 + ctz((ulong)(x >> 64))"),
        "ctzl" => bit_function!("int f(ulong x)", "ctz(x)"),
        "ffs" => bit_function!("int f(uint x)", "x ? ctz(x) + 1 : 0"),
        "ffsll" => bit_function!("int f(unsigned long long x)", "x ? __builtin_ctzll(x) + 1 : 0"),
        "ffsl" => bit_function!("int f(ulong x)", "x ? ctz(x) + 1 : 0"),
        "popcount" => bit_function!("int f(uint x)", "popcount(x)"),
        "popcountll" => bit_function!("int f(unsigned long long x)", "popcount((ulong)x) + popcount((ulong)(x >> 64))"),
        "popcountl" => bit_function!("int f(ulong x)", "popcount(x)"),
        "parity" => bit_function!("int f(uint x)", "popcount(x) & 1"),
        "parityll" => bit_function!("int f(unsigned long long x)", "__builtin_popcountll(x) & 1"),
        "parityl" => bit_function!("int f(ulong x)", "popcount(x) & 1"),
        "abs" => bit_function!("int f(int x)", "abs(x)"),
        "llabs" => bit_function!("long long f(long long x)", "x < 0 ? -x : x"),
        "labs" => bit_function!("long f(long x)", "abs(x)"),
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
        "rotateleft8" => bit_function!("uchar f(uchar x, uchar n)", "rotate(x, n)"),
        "rotateleft16" => bit_function!("ushort f(ushort x, ushort n)", "rotate(x, n)"),
        "rotateleft32" => bit_function!("uint f(uint x, uint n)", "rotate(x, n)"),
        "rotateleft64" => bit_function!("ulong f(ulong x, ulong n)", "rotate(x, n)"),
        "rotateright8" => bit_function!("uchar f(uchar x, uchar n)", "rotate(x, (uchar)-n)"),
        "rotateright16" => bit_function!("ushort f(ushort x, ushort n)", "rotate(x, (ushort)-n)"),
        "rotateright32" => bit_function!("uint f(uint x, uint n)", "rotate(x, -n)"),
        "rotateright64" => bit_function!("ulong f(ulong x, ulong n)", "rotate(x, -n)"),
        _ if let Some(operation) = name.strip_suffix("_overflow") => overflow(operation)?,
        "memset" => memory_function!("int byte", "", "for (size_t i = 0; i < n; i++) d[i] = byte;"),
        "memmove" => memory_function!(
            "S const void *from",
            "F(D, private) F(D, global) F(D, local) F(D, generic)",
            "for (size_t k = 0; k < n; k++) { size_t i = (size_t)to < (size_t)from ? k : n - 1 - k; d[i] = ((S const uchar *)from)[i]; }"
        ),
        "memcpy" | "memcpy_inline" => memory_function!(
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

/// `add`, or a typed form such as `uaddl`.
fn overflow(name: &str) -> Option<Intrinsic> {
    [("add", BinaryOp::Add), ("sub", BinaryOp::Sub), ("mul", BinaryOp::Mul)].into_iter().find_map(|(known, op)| {
        match name.split_once(known)? {
            ("", "") => Some(Intrinsic::Overflow(op)),
            ("s" | "u", "" | "l" | "ll") => Some(Intrinsic::TypedOverflow(op)),
            _ => None,
        }
    })
}

pub(crate) fn is_clang_builtin(name: &str) -> bool {
    name.strip_prefix("__builtin_").and_then(|name| clang_builtin(name, Scalar::Double)).is_some()
}
