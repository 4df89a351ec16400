//! Between instructions and bytes.

mod compact;
mod decode;
mod encode;
mod error;
mod fields;
mod meaning;
mod program;
mod three_src;
mod three_src_align1;

pub use error::{DecodeError, EncodeError};
pub use program::{Compaction, Located, ProgramError, decode_program, encode_program, trim_padding};

use super::{COMPACT_INST_BYTES, INST_BYTES, Inst};
use crate::Model;

/// The 16-byte form of an instruction. This checks only that it fits its fields: see [`validate`](super::validate).
pub fn encode(model: Model, inst: &Inst) -> Result<[u8; INST_BYTES], EncodeError> {
    encode::encode(model, inst, INST_BYTES).map(u128::to_le_bytes)
}

/// The 8-byte form of an instruction.
pub(super) fn encode_compact(model: Model, inst: &Inst) -> Result<[u8; COMPACT_INST_BYTES], EncodeError> {
    let word = compact::compact(model.generation(), encode::encode(model, inst, COMPACT_INST_BYTES)?);
    word.map(u64::to_le_bytes).ok_or(EncodeError::Form("the instruction has no compact form"))
}

/// The size of the instruction at the start of `bytes`, without decoding it.
pub fn inst_size(bytes: &[u8]) -> usize {
    let first = bytes.first_chunk().map_or(0, |first| u32::from_le_bytes(*first));
    if fields::COMPACTED.get(first.into()) == 1 { COMPACT_INST_BYTES } else { INST_BYTES }
}

/// The instruction at the start of `bytes`, and its size: 16 bytes, or 8 if it is compacted.
pub fn decode(model: Model, bytes: &[u8]) -> Result<(Inst, usize), DecodeError> {
    let first = u64::from_le_bytes(*bytes.first_chunk().ok_or(DecodeError::Truncated)?);
    let (word, size) = if inst_size(bytes) == COMPACT_INST_BYTES {
        (compact::expand(model.generation(), first)?, COMPACT_INST_BYTES)
    } else {
        (u128::from_le_bytes(*bytes.first_chunk().ok_or(DecodeError::Truncated)?), INST_BYTES)
    };
    Ok((decode::decode(model, word, size)?, size))
}
