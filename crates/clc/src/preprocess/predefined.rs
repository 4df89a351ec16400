//! The macros that every program starts with. Each is looked up when its name is first met.
//!
//! The values of `CLK_` constants are those of the host API, which Clang and SPIR-V use too.

use crate::options::Version;
use crate::session::{Dialect, Session};

/// What follows the name in the macro's `#define`.
pub(super) fn definition(name: &str, session: &Session, dialect: Dialect) -> Option<String> {
    let function_like = match name {
        "__kernel_exec" | "kernel_exec" => {
            "(X, typen) __kernel __attribute__((work_group_size_hint(X, 1, 1))) __attribute__((vec_type_hint(typen)))"
        }
        "ATOMIC_VAR_INIT" if dialect.version >= Version::V2_0 => "(value) (value)",
        _ => return value(name, session, dialect).map(|value| format!(" {value}")),
    };
    Some(function_like.to_owned())
}

fn value(name: &str, session: &Session, dialect: Dialect) -> Option<String> {
    if name.starts_with("cl_") || name.starts_with("__opencl_c_") {
        // The float atomics take the atomic types, which came with 2.0.
        let visible = (name.starts_with("cl_") && name != "cl_ext_float_atomics") || dialect.version >= Version::V2_0;
        return (visible && session.target.has(name)).then(|| "1".into());
    }
    if let Some(rest) = name.strip_prefix("__") {
        return environment(rest, session, dialect);
    }
    if let Some(rest) = name.strip_prefix("M_") {
        return mathematical(rest, dialect);
    }
    if let Some(text) = queue_constant(name, dialect) {
        return Some(text.to_owned());
    }
    let text = match name.split_once('_') {
        Some(("CLK", rest)) => return enumerated(rest).map(|value| format!("{value:#x}")),
        Some(("FLT", limit)) => float_limit(limit, 0),
        Some(("DBL", limit)) => float_limit(limit, 1),
        Some(("HALF", limit)) if dialect.half => float_limit(limit, 2),
        _ => constant(name, dialect),
    };
    text.map(str::to_owned)
}

/// Names that start with two underscores, less those.
fn environment(name: &str, session: &Session, dialect: Dialect) -> Option<String> {
    let (options, target) = (session.options, session.target);
    let number = match name {
        "OPENCL_VERSION__" => 310,
        "OPENCL_C_VERSION__" => dialect.version as u32,
        "ENDIAN_LITTLE__" | "LITTLE_ENDIAN__" | "STDC__" | "CRULLER__" => 1,
        "IMAGE_SUPPORT__" if target.has("__opencl_c_images") => 1,
        "FAST_RELAXED_MATH__" if options.fast_relaxed_math => 1,
        "FINITE_MATH_ONLY__" => (options.finite_math || options.fast_relaxed_math).into(),
        "STDC_VERSION__" => 199_901,
        "CHAR_BIT__" => 8,
        "SIZEOF_SHORT__" => 2,
        "SIZEOF_INT__" | "SIZEOF_FLOAT__" => 4,
        "SIZEOF_LONG__" | "SIZEOF_DOUBLE__" => 8,
        "SIZEOF_LONG_LONG__" => 16,
        "LP64__" if target.pointer_bits == 64 => 1,
        "SIZEOF_POINTER__" | "SIZEOF_SIZE_T__" | "SIZEOF_PTRDIFF_T__" => target.pointer_bits / 8,
        "BYTE_ORDER__" | "ORDER_LITTLE_ENDIAN__" => 1234,
        "ORDER_BIG_ENDIAN__" => 4321,
        _ => {
            let text = match name {
                // The same source always gives the same program, which the cache relies on.
                "DATE__" => "\"Jan  1 1970\"",
                "TIME__" => "\"00:00:00\"",
                "SIZE_TYPE__" | "UINTPTR_TYPE__" => "size_t",
                "PTRDIFF_TYPE__" | "INTPTR_TYPE__" => "ptrdiff_t",
                "INT8_TYPE__" => "signed char",
                "INT16_TYPE__" => "short",
                "INT32_TYPE__" => "int",
                "INT64_TYPE__" => "long",
                "UINT8_TYPE__" => "unsigned char",
                "UINT16_TYPE__" => "unsigned short",
                "UINT32_TYPE__" => "unsigned int",
                "UINT64_TYPE__" => "unsigned long",
                "FLT_DENORM_MIN__" => "0x1.0p-149f",
                "DBL_DENORM_MIN__" => "0x1.0p-1074",
                _ => match name.strip_suffix("__")?.split_once('_')? {
                    ("FLT", limit) => float_limit(limit, 0)?,
                    ("DBL", limit) => float_limit(limit, 1)?,
                    ("FLT16", limit) => float_limit(limit, 2)?,
                    _ => constant(name.strip_suffix("__")?, dialect)?,
                },
            };
            return Some(text.to_owned());
        }
    };
    Some(number.to_string())
}

fn constant(name: &str, dialect: Dialect) -> Option<&'static str> {
    Some(match name {
        "CL_VERSION_1_0" => "100",
        "CL_VERSION_1_1" => "110",
        "CL_VERSION_1_2" => "120",
        "CL_VERSION_2_0" => "200",
        "CL_VERSION_3_0" => "300",
        "CL_VERSION_3_1" => "310",
        "NULL" => "((void *)0)",
        "CHAR_BIT" => "8",
        "CHAR_MAX" | "SCHAR_MAX" => "127",
        "CHAR_MIN" | "SCHAR_MIN" => "(-128)",
        "UCHAR_MAX" => "255",
        "SHRT_MAX" => "32767",
        "SHRT_MIN" => "(-32768)",
        "USHRT_MAX" => "65535",
        "INT_MAX" | "FP_ILOGBNAN" => "2147483647",
        "INT_MIN" | "FP_ILOGB0" => "(-2147483647 - 1)",
        "UINT_MAX" => "0xffffffff",
        "LONG_MAX" => "0x7fffffffffffffffL",
        "LONG_MIN" => "(-0x7fffffffffffffffL - 1)",
        "ULONG_MAX" => "0xffffffffffffffffUL",
        "MAXFLOAT" => return float_limit("MAX", 0),
        "HUGE_VALF" | "INFINITY" => "(__builtin_inff())",
        "HUGE_VAL" => "(__builtin_inf())",
        "NAN" if dialect.is_library => "(__builtin_nanf(\"\"))",
        "NAN" => "(__builtin_astype(0x7fffffff, float))",
        "FP_FAST_FMAF" => "1",
        "FP_FAST_FMA" if dialect.double => "1",
        "FP_FAST_FMA_HALF" if dialect.half => "1",
        "ATOMIC_FLAG_INIT" if dialect.version >= Version::V2_0 => "0",
        _ => return None,
    })
}

/// Those of pipes and of device-side enqueue. The numbers are Clang's.
fn queue_constant(name: &str, dialect: Dialect) -> Option<&'static str> {
    Some(match name {
        "CLK_NULL_RESERVE_ID" if dialect.pipes => "((reserve_id_t)0)",
        _ if !dialect.device_enqueue => return None,
        "CLK_NULL_EVENT" => "((clk_event_t)0)",
        "CLK_NULL_QUEUE" | "CLK_SUCCESS" | "CLK_ENQUEUE_FLAGS_NO_WAIT" | "CL_COMPLETE" => "0",
        "CLK_ENQUEUE_FLAGS_WAIT_KERNEL" | "CLK_PROFILING_COMMAND_EXEC_TIME" | "CL_RUNNING" => "1",
        "CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP" | "CL_SUBMITTED" => "2",
        "CL_QUEUED" | "MAX_WORK_DIM" => "3",
        "CLK_OUT_OF_RESOURCES" => "(-5)",
        "CLK_INVALID_ARG_SIZE" => "(-51)",
        "CLK_INVALID_EVENT_WAIT_LIST" => "(-57)",
        "CLK_EVENT_ALLOCATION_FAILURE" => "(-100)",
        "CLK_ENQUEUE_FAILURE" => "(-101)",
        "CLK_INVALID_QUEUE" => "(-102)",
        "CLK_INVALID_NDRANGE" => "(-160)",
        "CLK_DEVICE_QUEUE_FULL" => "(-161)",
        _ => return None,
    })
}

/// `column` is 0 for `float`, 1 for `double` and 2 for `half`.
fn float_limit(limit: &str, column: usize) -> Option<&'static str> {
    let row = match limit {
        "DIG" => ["6", "15", "3"],
        "MANT_DIG" => ["24", "53", "11"],
        "MAX_10_EXP" => ["+38", "+308", "+4"],
        "MAX_EXP" => ["+128", "+1024", "+16"],
        "MIN_10_EXP" => ["-37", "-307", "-4"],
        "MIN_EXP" => ["-125", "-1021", "-13"],
        "RADIX" => ["2"; 3],
        "MAX" => ["0x1.fffffep127f", "0x1.fffffffffffffp1023", "0x1.ffcp15h"],
        "MIN" => ["0x1.0p-126f", "0x1.0p-1022", "0x1.0p-14h"],
        "EPSILON" => ["0x1.0p-23f", "0x1.0p-52", "0x1.0p-10h"],
        _ => return None,
    };
    Some(row[column])
}

fn mathematical(name: &str, dialect: Dialect) -> Option<String> {
    use std::f64::consts;
    let (name, suffix, offered) = match name.rsplit_once('_') {
        Some((name, "F")) => (name, "f", true),
        Some((name, "H")) => (name, "h", dialect.half),
        // Without doubles, these are floats like any other literal.
        _ => (name, "", true),
    };
    let value = match name {
        "E" => consts::E,
        "LOG2E" => consts::LOG2_E,
        "LOG10E" => consts::LOG10_E,
        "LN2" => consts::LN_2,
        "LN10" => consts::LN_10,
        "PI" => consts::PI,
        "PI_2" => consts::FRAC_PI_2,
        "PI_4" => consts::FRAC_PI_4,
        "1_PI" => consts::FRAC_1_PI,
        "2_PI" => consts::FRAC_2_PI,
        "2_SQRTPI" => consts::FRAC_2_SQRT_PI,
        "SQRT2" => consts::SQRT_2,
        "SQRT1_2" => consts::FRAC_1_SQRT_2,
        _ => return None,
    };
    offered.then(|| format!("{value}{suffix}"))
}

/// Runs of consecutive constants: the first value, and the names without `CLK_`.
const ENUMERATIONS: &[(u32, &str)] = &[
    (0x10B0, "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL"),
    (0x10BF, "sRGB sRGBx sRGBA sBGRA ABGR"),
    (0x10D0, "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 UNORM_INT_101010"),
    (0x10D7, "SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32"),
    (0x10DD, "HALF_FLOAT FLOAT UNORM_INT24 UNORM_INT_101010_2"),
];

fn enumerated(name: &str) -> Option<u32> {
    Some(match name {
        "ADDRESS_NONE" | "NORMALIZED_COORDS_FALSE" => 0,
        "LOCAL_MEM_FENCE" | "NORMALIZED_COORDS_TRUE" => 1,
        "GLOBAL_MEM_FENCE" | "ADDRESS_CLAMP_TO_EDGE" => 2,
        "IMAGE_MEM_FENCE" | "ADDRESS_CLAMP" => 4,
        "ADDRESS_REPEAT" => 6,
        "ADDRESS_MIRRORED_REPEAT" => 8,
        "FILTER_NEAREST" => 0x10,
        "FILTER_LINEAR" => 0x20,
        _ => ENUMERATIONS
            .iter()
            .find_map(|(first, names)| names.split(' ').position(|known| known == name).map(|at| first + at as u32))?,
    })
}
