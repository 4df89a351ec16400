//! Facts about scalars, and the vectors made of them.

use cruller_ir::Scalar;
pub(crate) use cruller_ir::Sign;

pub(crate) fn is_float(scalar: Scalar) -> bool {
    scalar >= Scalar::Half
}

pub(crate) fn scalar_size(scalar: Scalar) -> u32 {
    scalar.ty().bits().div_ceil(8)
}

/// The integer type of this many bytes.
pub(crate) fn integer(bytes: u32, sign: Sign) -> Scalar {
    use Scalar::*;
    let by_size = if sign == Sign::Signed { [Char, Short, Int, Long] } else { [UChar, UShort, UInt, ULong] };
    by_size[bytes.ilog2() as usize]
}

/// C's integer promotion.
pub(crate) fn promote(scalar: Scalar) -> Scalar {
    scalar.max(Scalar::Int)
}

/// The alignment of `long16`, which is the largest that a type has unasked.
pub(crate) const WIDEST_ALIGNMENT: u32 = cruller_ir::Access::MOST_ALIGN;

pub(crate) fn is_vector_width(lanes: u64) -> bool {
    matches!(lanes, 2 | 3 | 4 | 8 | 16)
}
