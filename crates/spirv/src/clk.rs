//! OpenCL C's `CLK_` numbers, where SPIR-V has others.

/// `CLK_R` and `CLK_SNORM_INT8`. SPIR-V counts orders and types from 0, in the same sequence.
pub const FIRST_ORDER: u64 = 0x10b0;
pub const FIRST_TYPE: u64 = 0x10d0;

const NORMALIZED_COORDS: u32 = 1;
/// The `CLK_ADDRESS_` modes are SPIR-V's, moved up by a bit.
const ADDRESSING_SHIFT: u32 = 1;
const ADDRESSING_MASK: u32 = 7;
const LAST_ADDRESSING: u32 = spirv::SamplerAddressingMode::RepeatMirrored as u32;
const FILTER_NEAREST: u32 = 0x10;
const FILTER_LINEAR: u32 = 0x20;

/// A `sampler_t`'s bits, from the operands of an `OpConstantSampler`.
pub fn sampler_bits(operands: [u32; 3]) -> Option<u32> {
    let [addressing @ 0..=LAST_ADDRESSING, normalized @ 0..=1, linear @ 0..=1] = operands else { return None };
    Some(addressing << ADDRESSING_SHIFT | normalized | if linear == 1 { FILTER_LINEAR } else { FILTER_NEAREST })
}

/// The reverse of [`sampler_bits`].
pub fn sampler_operands(bits: u32) -> [u32; 3] {
    let addressing = (bits >> ADDRESSING_SHIFT & ADDRESSING_MASK).min(LAST_ADDRESSING);
    [addressing, bits & NORMALIZED_COORDS, (bits & FILTER_LINEAR != 0).into()]
}
