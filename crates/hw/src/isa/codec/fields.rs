//! Where each generation keeps an instruction's fields.
//!
//! Sources: Mesa's `elk_inst.h`, `brw_inst.h` and `elk_reg_type.c`, checked against what `iga64` assembles.

use super::{DecodeError, EncodeError};
use crate::Gen;
use crate::isa::GenType::{self, *};
use crate::isa::Op;

/// A run of at most 64 bits in an instruction.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub name: &'static str,
    low: u8,
    pub width: u8,
}

pub(super) const fn field(name: &'static str, high: u8, low: u8) -> Field {
    Field { name, low, width: high + 1 - low }
}

const fn bit(name: &'static str, position: u8) -> Field {
    field(name, position, position)
}

/// A field that a generation lacks. It reads as zero, and only zero fits.
const fn absent(name: &'static str) -> Field {
    Field { name, low: 0, width: 0 }
}

impl Field {
    const fn mask(self) -> u64 {
        ((1u128 << self.width) - 1) as u64
    }

    pub const fn get_wide(self, word: u128) -> u64 {
        (word >> self.low) as u64 & self.mask()
    }

    pub const fn get(self, word: u128) -> u32 {
        self.get_wide(word) as u32
    }

    /// The low bits of `value`, in the field's position.
    pub const fn place(self, value: u64) -> u128 {
        ((value & self.mask()) as u128) << self.low
    }
}

/// The value of a field that lies in several pieces, listed from its low bits up.
pub(super) fn gather(pieces: &[Field], word: u128) -> u64 {
    pieces.iter().rev().fold(0, |value, piece| (value << piece.width) | piece.get_wide(word))
}

/// The inverse of [`gather`].
pub(super) fn scatter(pieces: &[Field], mut value: u64) -> u128 {
    let mut word = 0;
    for piece in pieces {
        word |= piece.place(value);
        value >>= piece.width;
    }
    word
}

/// An instruction being decoded.
#[derive(Clone, Copy)]
pub(super) struct Reader(pub u128);

impl Reader {
    pub fn get(self, field: Field) -> u32 {
        field.get(self.0)
    }

    pub fn is_set(self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// Reads a field some of whose values are reserved.
    pub fn lookup<T>(self, field: Field, meaning: impl FnOnce(u32) -> Option<T>) -> Result<T, DecodeError> {
        let value = self.get(field);
        meaning(value).ok_or(DecodeError::Reserved { field: field.name, value })
    }
}

/// An instruction being encoded. It remembers the first value that did not fit.
#[derive(Default)]
pub(super) struct Writer {
    word: u128,
    error: Option<EncodeError>,
}

impl Writer {
    pub fn put(&mut self, field: Field, value: impl Into<u64>) {
        let value = value.into();
        if value > field.mask() {
            self.fail(EncodeError::Field(field.name));
        }
        self.word |= field.place(value);
    }

    /// Writes a code, or fails if there is none.
    pub fn put_code(&mut self, field: Field, code: Option<u32>) {
        self.put(field, code.map_or(u64::MAX, u64::from));
    }

    pub fn put_pieces(&mut self, pieces: &[Field], value: u64) {
        let word = scatter(pieces, value);
        if gather(pieces, word) != value {
            self.fail(EncodeError::Field(pieces[0].name));
        }
        self.word |= word;
    }

    pub fn require(&mut self, holds: bool, otherwise: &'static str) {
        if !holds {
            self.fail(EncodeError::Form(otherwise));
        }
    }

    pub fn fail(&mut self, error: EncodeError) {
        self.error.get_or_insert(error);
    }

    pub fn finish(self) -> Result<u128, EncodeError> {
        self.error.map_or(Ok(self.word), Err)
    }
}

pub(super) const OPCODE: Field = field("opcode", 6, 0);
pub(super) const ALIGN16: Field = bit("access mode", 8);
pub(super) const QUARTER: Field = field("channel offset", 13, 12);
pub(super) const THREAD_CONTROL: Field = field("thread control", 15, 14);
pub(super) const PREDICATE: Field = field("predicate", 19, 16);
pub(super) const PREDICATE_INVERT: Field = bit("predicate inversion", 20);
pub(super) const EXEC_SIZE: Field = field("execution size", 23, 21);
pub(super) const COND: Field = field("condition modifier", 27, 24);
pub(super) const MATH_FN: Field = field("math function", 27, 24);
pub(super) const SFID: Field = field("shared function", 27, 24);
/// On a branch, this is the branch control bit.
pub(super) const ACC_WRITE: Field = bit("accumulator write", 28);
pub(super) const COMPACTED: Field = bit("compaction", 29);
pub(super) const BREAKPOINT: Field = bit("breakpoint", 30);
pub(super) const SATURATE: Field = bit("saturation", 31);
pub(super) const DST_WRITE_MASK: Field = field("write mask", 51, 48);
pub(super) const DST_STRIDE: Field = field("destination stride", 62, 61);
pub(super) const IMM32: Field = field("immediate", 127, 96);
pub(super) const IMM64: Field = field("immediate", 127, 64);

pub(super) const DESC: Field = field("descriptor", 126, 96);
pub(super) const EOT: Field = bit("end of thread", 127);
/// Gen9: bits 31:16 of the extended descriptor of a plain `send`.
pub(super) const SEND_EX_DESC: [Field; 4] =
    [field("extended descriptor", 67, 64), field("", 83, 80), field("", 88, 85), field("", 94, 91)];

/// The fields of `sends`, whose operands are whole registers.
pub(super) mod split {
    use super::{Field, bit, field};

    pub const DST_IS_GRF: Field = bit("destination file", 35);
    pub const SRC1_IS_GRF: Field = bit("second payload's file", 36);
    pub const SRC1_REG: Field = field("second payload", 51, 44);
    pub const EX_DESC_IN_ADDRESS: Field = bit("extended descriptor's file", 61);
    /// Bits 9:6 of the extended descriptor.
    pub const SRC1_LENGTH: Field = field("second payload's length", 67, 64);
    pub const DESC_IN_ADDRESS: Field = bit("descriptor's file", 77);
    pub const EX_DESC_ADDRESS: Field = field("extended descriptor's register", 82, 80);
    pub const EX_DESC_HIGH: Field = field("extended descriptor", 95, 80);
}

pub(super) const FILE_ARF: u32 = 0;
pub(super) const FILE_GRF: u32 = 1;
pub(super) const FILE_IMM: u32 = 3;
/// The vertical stride code of an indirect source with one address a row.
pub(super) const VSTRIDE_ROWS: u32 = 15;
/// The bits of an indirect operand's signed offset.
pub(super) const ADDR_OFFSET_BITS: u32 = 10;

/// The fields that a destination and a source share.
pub(super) struct OperandFields {
    pub file: Field,
    pub ty: Field,
    pub indirect: Field,
    pub reg: Field,
    pub offset: Field,
    /// Align16: the offset, in units of 16 bytes.
    pub half: Field,
    pub addr: Field,
    pub addr_offset: [Field; 2],
}

/// An operand whose register fields start at bit `base`. Gen8 took a bit from the indirect offset for the wider
/// address register, and put it at `sign`.
const fn operand(base: u8, file: u8, ty: Field, sign: Option<u8>) -> OperandFields {
    let (addr_low, top) = match sign {
        Some(sign) => (base + 9, bit("", sign)),
        None => (base + 10, absent("")),
    };
    OperandFields {
        file: field("register file", file + 1, file),
        ty,
        indirect: bit("addressing mode", base + 15),
        reg: field("register", base + 12, base + 5),
        offset: field("sub-register", base + 4, base),
        half: bit("sub-register", base + 4),
        addr: field("address sub-register", base + 12, addr_low),
        addr_offset: [field("indirect offset", addr_low - 1, base), top],
    }
}

/// The fields that only a source has. They are the same on every generation.
pub(super) struct RegionFields {
    pub abs: Field,
    pub negate: Field,
    pub hstride: Field,
    pub width: Field,
    pub vstride: Field,
    pub swizzle: [Field; 2],
}

const fn region(base: u8) -> RegionFields {
    RegionFields {
        abs: bit("source modifier", base + 13),
        negate: bit("source modifier", base + 14),
        hstride: field("horizontal stride", base + 17, base + 16),
        width: field("region width", base + 20, base + 18),
        vstride: field("vertical stride", base + 24, base + 21),
        swizzle: [field("swizzle", base + 3, base), field("", base + 19, base + 16)],
    }
}

pub(super) const REGIONS: [RegionFields; 2] = [region(64), region(96)];

/// The fields that differ between generations.
pub(super) struct Fields {
    pub no_mask: Field,
    pub no_dd_clear: Field,
    pub no_dd_check: Field,
    pub nibble: Field,
    pub flag: Field,
    pub dst: OperandFields,
    pub src: [OperandFields; 2],
    pub jip: Field,
    pub uip: Field,
    /// Types by their codes.
    pub reg_types: &'static [GenType],
    pub imm_types: &'static [GenType],
    pub three_src_flag: Field,
    pub three_src_types: &'static [GenType],
    pub three_src_dst_type: Field,
    pub three_src_src_type: Field,
    /// For each source in turn, `abs` and then `negate`.
    pub three_src_modifiers: Field,
}

const GEN7: Fields = Fields {
    no_mask: bit("mask control", 9),
    no_dd_clear: bit("dependency control", 10),
    no_dd_check: bit("dependency control", 11),
    nibble: bit("channel offset", 47),
    flag: field("flag", 90, 89),
    dst: operand(48, 32, field("destination type", 36, 34), None),
    src: [operand(64, 37, field("source type", 41, 39), None), operand(96, 42, field("source type", 46, 44), None)],
    jip: field("JIP", 111, 96),
    uip: field("UIP", 127, 112),
    reg_types: &[UD, D, UW, W, UB, B, DF, F],
    imm_types: &[UD, D, UW, W, UV, VF, V, F],
    three_src_flag: field("flag", 34, 33),
    three_src_types: &[F, D, UD, DF],
    three_src_dst_type: field("destination type", 45, 44),
    three_src_src_type: field("source type", 43, 42),
    three_src_modifiers: field("source modifier", 41, 36),
};

const GEN8: Fields = Fields {
    no_mask: bit("mask control", 34),
    no_dd_clear: bit("dependency control", 9),
    no_dd_check: bit("dependency control", 10),
    nibble: bit("channel offset", 11),
    flag: field("flag", 33, 32),
    dst: operand(48, 35, field("destination type", 40, 37), Some(47)),
    src: [
        operand(64, 41, field("source type", 46, 43), Some(95)),
        operand(96, 89, field("source type", 94, 91), Some(121)),
    ],
    jip: field("JIP", 127, 96),
    uip: field("UIP", 95, 64),
    reg_types: &[UD, D, UW, W, UB, B, DF, F, UQ, Q, HF],
    imm_types: &[UD, D, UW, W, UV, VF, V, F, UQ, Q, DF, HF],
    three_src_flag: field("flag", 33, 32),
    three_src_types: &[F, D, UD, DF, HF],
    three_src_dst_type: field("destination type", 48, 46),
    three_src_src_type: field("source type", 45, 43),
    three_src_modifiers: field("source modifier", 42, 37),
};

const GEN11: Fields = Fields {
    reg_types: &[UD, D, UW, W, UB, B, UQ, Q, HF, F, DF],
    imm_types: &[UD, D, UW, W, UV, V, UQ, Q, HF, F, DF, VF],
    ..GEN8
};

impl Fields {
    pub fn of(generation: Gen) -> &'static Fields {
        match generation {
            Gen::Gen7 | Gen::Gen75 => &GEN7,
            Gen::Gen8 | Gen::Gen9 => &GEN8,
            Gen::Gen11 => &GEN11,
        }
    }

    /// The field that holds a branch's JIP, and the bytes that its unit counts.
    pub fn jip_and_unit(generation: Gen, op: Op) -> (Field, i32) {
        match (generation, op) {
            (Gen::Gen75, Op::Jmpi | Op::Call | Op::Calla) => (GEN8.jip, 1),
            _ if generation.has_far_branches() => (GEN8.jip, 1),
            _ => (GEN7.jip, 8),
        }
    }
}

pub(super) fn type_code(types: &[GenType], ty: GenType) -> Option<u32> {
    types.iter().position(|&known| known == ty).map(|code| code as u32)
}

/// Strides are coded as 0 for 0, and otherwise as the logarithm plus one.
pub(super) fn stride_code(stride: u8) -> Option<u32> {
    match stride {
        0 => Some(0),
        _ => (stride.is_power_of_two() && stride <= 32).then(|| stride.ilog2() + 1),
    }
}

pub(super) fn stride_of(code: u32) -> Option<u8> {
    (code <= 6).then(|| (1 << code) >> 1)
}

/// Lanes in a row of an Align16 source: 16 bytes' worth, and at most four.
pub(super) fn align16_width(ty: GenType) -> u8 {
    if ty.bytes() == 8 { 2 } else { 4 }
}

pub(super) fn sign_extend(value: u64, bits: u32) -> i32 {
    ((value << (64 - bits)) as i64 >> (64 - bits)) as i32
}
