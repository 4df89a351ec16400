//! The 8-byte form of instructions, in which groups of fields become indices into tables that the hardware holds.
//!
//! Source: Mesa's `elk_eu_compact.c` and `brw_eu_compact.c`, checked against `iga64`.

use super::DecodeError;
use super::fields::{COMPACTED, FILE_IMM, Field, Fields, IMM32, OPCODE, field, gather, scatter, sign_extend};
use crate::Gen;
use crate::isa::{Layout, Op};

/// One field of the compact form: where it lies, the pieces of the full form that it stands for, from the low bits
/// up, and the table that it indexes. Without a table, the bits are copied.
struct Slot(Field, &'static [Field], &'static [u64]);

const fn at(high: u8, low: u8) -> Field {
    field("", high, low)
}

const fn copy(compact: Field, full: &'static [Field]) -> Slot {
    Slot(compact, full, &[])
}

#[rustfmt::skip]
mod tables {
    pub const CONTROL: &[u64] = &[
        0x00002, 0x04000, 0x04001, 0x04002, 0x04003, 0x04004, 0x04005, 0x04007,
        0x04008, 0x04009, 0x0400d, 0x06000, 0x06001, 0x06002, 0x06003, 0x06004,
        0x06005, 0x06007, 0x06009, 0x0600d, 0x06010, 0x06100, 0x08000, 0x08002,
        0x08004, 0x08100, 0x16000, 0x16010, 0x18000, 0x18100, 0x28000, 0x28100,
    ];
    pub const GEN7_TYPES: &[u64] = &[
        0x8001, 0x8020, 0x8021, 0x8061, 0x80bd, 0x82fd, 0x83a1, 0x83a5,
        0x83bd, 0x8421, 0x8c20, 0x8c21, 0x94a5, 0x9ca4, 0x9ca5, 0xf3bd,
        0xf79d, 0xf7bc, 0xf7bd, 0xffbc, 0x020c, 0x803d, 0x80a5, 0x8420,
        0x94a4, 0x9c84, 0xa509, 0xdfbd, 0xffbd, 0xbdac, 0xa528, 0xad28,
    ];
    pub const GEN8_TYPES: &[u64] = &[
        0x40001, 0x40040, 0x40041, 0x400c1, 0x4015d, 0x405dd, 0x40741, 0x40745,
        0x4075d, 0x41041, 0x43040, 0x43041, 0x45145, 0x47144, 0x47145, 0x5c75d,
        0x5d71d, 0x5d75c, 0x5d75d, 0x5f75c, 0x0040c, 0x4005d, 0x40145, 0x41040,
        0x45144, 0x47104, 0x49209, 0x5775d, 0x5f75d, 0x4f34c, 0x49248, 0x4b248,
    ];
    pub const GEN11_TYPES: &[u64] = &[
        0x40001, 0x40040, 0x40041, 0x400c1, 0x40165, 0x40be5, 0x40941, 0x40945,
        0x40965, 0x41041, 0x43040, 0x43041, 0x45145, 0x47144, 0x47145, 0x64965,
        0x65925, 0x65964, 0x65965, 0x67964, 0x0040c, 0x40065, 0x40145, 0x41040,
        0x45144, 0x47104, 0x49209, 0x6f965, 0x67965, 0x4f34c, 0x49248, 0x4b248,
    ];
    pub const OFFSETS: &[u64] = &[
        0x0000, 0x0001, 0x0008, 0x000f, 0x0010, 0x0080, 0x0100, 0x0180,
        0x0200, 0x0210, 0x0280, 0x1000, 0x1001, 0x1081, 0x1082, 0x1083,
        0x1084, 0x1087, 0x1088, 0x108e, 0x108f, 0x1180, 0x11e8, 0x2000,
        0x2180, 0x3000, 0x3c87, 0x4000, 0x5000, 0x6000, 0x7000, 0x701c,
    ];
    pub const REGIONS: &[u64] = &[
        0x000, 0x002, 0x010, 0x012, 0x018, 0x020, 0x028, 0x048,
        0x050, 0x070, 0x078, 0x300, 0x302, 0x308, 0x310, 0x312,
        0x320, 0x328, 0x338, 0x340, 0x342, 0x348, 0x350, 0x360,
        0x368, 0x370, 0x371, 0x378, 0x468, 0x469, 0x46a, 0x588,
    ];
    pub const THREE_SRC_CONTROL: &[u64] = &[0x80_6001, 0x00_6001, 0x00_8001, 0x00_8021];
    pub const THREE_SRC_SOURCES: &[u64] = &[0x727_2720_f000, 0x727_2720_f002, 0x727_2720_f008, 0x727_2720_f020];
}

const GEN7: &[Slot] = &[
    Slot(at(12, 8), &[at(23, 8), at(31, 31), at(90, 89)], tables::CONTROL),
    Slot(at(17, 13), &[at(46, 32), at(63, 61)], tables::GEN7_TYPES),
];

const GEN8_CONTROL: Slot = Slot(at(12, 8), &[at(8, 8), at(34, 34), at(10, 9), at(23, 12), at(33, 31)], tables::CONTROL);
const GEN8_TYPE_FIELDS: &[Field] = &[at(46, 35), at(94, 89), at(63, 61)];
const GEN8: &[Slot] = &[GEN8_CONTROL, Slot(at(17, 13), GEN8_TYPE_FIELDS, tables::GEN8_TYPES)];
const GEN11: &[Slot] = &[GEN8_CONTROL, Slot(at(17, 13), GEN8_TYPE_FIELDS, tables::GEN11_TYPES)];

const OFFSETS_INDEX: Field = at(22, 18);

const SHARED: &[Slot] = &[
    copy(at(6, 0), &[at(6, 0)]),
    copy(at(7, 7), &[at(30, 30)]),
    Slot(OFFSETS_INDEX, &[at(52, 48), at(68, 64), at(100, 96)], tables::OFFSETS),
    copy(at(23, 23), &[at(28, 28)]),
    copy(at(27, 24), &[at(27, 24)]),
    Slot(at(34, 30), &[at(88, 77)], tables::REGIONS),
    copy(at(47, 40), &[at(60, 53)]),
    copy(at(55, 48), &[at(76, 69)]),
];

const SRC1: &[Slot] = &[Slot(at(39, 35), &[at(120, 109)], tables::REGIONS), copy(at(63, 56), &[at(108, 101)])];

/// An immediate takes the fields of the second source, for 13 bits that are extended by their sign.
const IMMEDIATE: &[Field] = &[at(63, 56), at(39, 35)];

const THREE_SRC: &[Slot] = &[
    copy(at(6, 0), &[at(6, 0)]),
    Slot(at(9, 8), &[at(28, 8), at(34, 32)], tables::THREE_SRC_CONTROL),
    Slot(at(11, 10), &[at(55, 37), at(72, 65), at(93, 86), at(114, 107)], tables::THREE_SRC_SOURCES),
    copy(at(18, 12), &[at(62, 56)]),
    copy(at(28, 28), &[at(64, 64)]),
    copy(at(33, 30), &[at(31, 30), at(85, 85), at(106, 106)]),
    copy(at(42, 34), &[at(75, 73), at(96, 94), at(117, 115)]),
    copy(at(63, 43), &[at(82, 76), at(103, 97), at(124, 118)]),
];

fn expand_slots(slots: &[Slot], compact: u128) -> u128 {
    slots.iter().fold(0, |word, Slot(field, pieces, table)| {
        let value = field.get_wide(compact);
        word | scatter(pieces, if table.is_empty() { value } else { table[value as usize] })
    })
}

/// Table entries may differ from `word` in the `ignored` bits.
fn compact_slots(slots: &[Slot], word: u128, ignored: u128) -> Option<u128> {
    slots.iter().try_fold(0, |compact, Slot(field, pieces, table)| {
        let (value, free) = (gather(pieces, word), gather(pieces, ignored));
        let matches = |&entry: &u64| (entry ^ value) & !free == 0;
        let code = if table.is_empty() { value } else { table.iter().position(matches)? as u64 };
        Some(compact | field.place(code))
    })
}

fn own_slots(generation: Gen) -> &'static [Slot] {
    match generation {
        Gen::Gen7 | Gen::Gen75 => GEN7,
        Gen::Gen8 | Gen::Gen9 => GEN8,
        Gen::Gen11 => GEN11,
    }
}

/// The opcode lies in the same bits of both forms.
fn opcode(generation: Gen, either_form: u128) -> Option<Op> {
    Op::from_code(OPCODE.get(either_form) as u8, generation)
}

fn is_three_src(generation: Gen, either_form: u128) -> bool {
    opcode(generation, either_form).is_some_and(|op| op.layout() == Layout::ThreeSrc)
}

fn has_immediate(generation: Gen, word: u128) -> bool {
    Fields::of(generation).src.iter().any(|src| src.file.get(word) == FILE_IMM)
}

fn with_immediate(word: u128, value: u64) -> u128 {
    (word & !IMM32.place(u64::MAX)) | IMM32.place(value)
}

pub(super) fn expand(generation: Gen, compact: u64) -> Result<u128, DecodeError> {
    let compact = u128::from(compact);
    if is_three_src(generation, compact) {
        let unsupported = DecodeError::Unsupported("a compacted three-source instruction on this generation");
        return (generation >= Gen::Gen8 && generation.has_align16())
            .then(|| expand_slots(THREE_SRC, compact))
            .ok_or(unsupported);
    }
    let word = expand_slots(own_slots(generation), compact) | expand_slots(SHARED, compact);
    Ok(match has_immediate(generation, word) {
        true => with_immediate(word, sign_extend(gather(IMMEDIATE, compact), 13) as u64),
        false => word | expand_slots(SRC1, compact),
    })
}

/// The sub-register fields of the sources that are not registers. Intel's compiler lets them hold anything.
fn ignored_bits(generation: Gen, word: u128) -> u128 {
    let Some(op) = opcode(generation, word).filter(|op| op.layout() == Layout::Basic) else { return 0 };
    let sources = Fields::of(generation).src.iter().zip(0..);
    let unused = sources.filter(|(src, index)| *index >= op.info().srcs || src.file.get(word) == FILE_IMM);
    unused.fold(0, |bits, (src, _)| bits | src.offset.place(u64::MAX))
}

/// A compact form that means the same as `word`, if there is one.
pub(super) fn compact(generation: Gen, word: u128) -> Option<u64> {
    let ignored = ignored_bits(generation, word);
    let slots = |slots| compact_slots(slots, word, ignored);
    let fields = if is_three_src(generation, word) {
        slots(THREE_SRC)?
    } else if has_immediate(generation, word) {
        slots(own_slots(generation))? | slots(SHARED)? | scatter(IMMEDIATE, IMM32.get_wide(word))
    } else {
        slots(own_slots(generation))? | slots(SHARED)? | slots(SRC1)?
    };
    let compact = (fields | COMPACTED.place(1)) as u64;
    ((expand(generation, compact).ok()? ^ word) & !ignored == 0).then_some(compact)
}

/// Whether the sources disagree about what a compact instruction means. Before Gen8, Mesa has 0x500 for entry 10 of the
/// offsets, where Intel's `ged_compaction_tables.cpp` and Beignet have 0x280. It is read their way, and not generated.
pub(super) fn is_disputed(generation: Gen, compact: u64) -> bool {
    generation < Gen::Gen8 && OFFSETS_INDEX.get(compact.into()) == 10
}
