//! Where descriptors keep their fields, and which port and type number each kind of message has.

use super::Access::{self, Read, Write};
use crate::Gen::{self, Gen7, Gen8, Gen9, Gen11, Gen75};
use crate::isa::Sfid::{self, ConstantCache, DataCache0, DataCache1, RenderCache, SamplerCache};

/// The highest and the lowest bit of a field.
#[derive(Clone, Copy)]
pub(super) struct Field(u32, u32);

impl Field {
    const fn max(self) -> u32 {
        (2 << (self.0 - self.1)) - 1
    }

    pub(super) const fn get(self, word: u32) -> u32 {
        (word >> self.1) & self.max()
    }

    pub(super) const fn is_set(self, word: u32) -> bool {
        self.get(word) != 0
    }

    pub(super) fn put(self, value: impl Into<u32>) -> u32 {
        (value.into() & self.max()) << self.1
    }
}

pub(super) const FIRST_LEN: Field = Field(28, 25);
pub(super) const RESPONSE_LEN: Field = Field(24, 20);
pub(super) const HEADER: Field = Field(19, 19);
/// In the extended descriptor.
pub(super) const SECOND_LEN: Field = Field(9, 6);

pub(super) const TYPE: Field = Field(18, 14);
pub(super) const BTI: Field = Field(7, 0);

/// A set bit leaves its channel out.
pub(super) const CHANNELS_OFF: Field = Field(11, 8);
/// 1 for SIMD16, 2 for SIMD8.
pub(super) const UNTYPED_SIMD: Field = Field(13, 12);
/// 1 for the low group, 2 for the high. Ivy Bridge has 0 for the low group.
pub(super) const TYPED_GROUP: Field = Field(13, 12);

pub(super) const SCATTERED_SIMD16: Field = Field(8, 8);
/// Always set in a dword scattered message.
pub(super) const SCATTERED_LEGACY: Field = Field(9, 9);
pub(super) const SCATTERED_LOG_COUNT: Field = Field(11, 10);
/// Bytes, dwords or qwords, from 0.
pub(super) const A64_SCATTERED_ELEMENT: Field = Field(9, 8);
pub(super) const A64_SCATTERED_SIMD16: Field = Field(12, 12);

pub(super) const ATOMIC_OP: Field = Field(11, 8);
/// SIMD8 with 32-bit addresses, qwords with A64, the high group when typed.
pub(super) const ATOMIC_VARIANT: Field = Field(12, 12);
pub(super) const ATOMIC_RETURNS: Field = Field(13, 13);

pub(super) const BLOCK_SIZE: Field = Field(10, 8);
/// 0 for owords, 1 for unaligned owords, 3 for hwords.
pub(super) const A64_BLOCK_FORM: Field = Field(12, 11);

pub(super) const SCRATCH: Field = Field(18, 18);
pub(super) const SCRATCH_WRITE: Field = Field(17, 17);
pub(super) const SCRATCH_PER_DWORD: Field = Field(16, 16);
/// Registers − 1 through Gen7.5, then their logarithm.
pub(super) const SCRATCH_SIZE: Field = Field(13, 12);
pub(super) const SCRATCH_OFFSET: Field = Field(11, 0);

pub(super) const FENCE_COMMIT: Field = Field(13, 13);
pub(super) const FENCE_FLUSH: Field = Field(12, 8);

pub(super) const GATEWAY_FUNCTION: Field = Field(2, 0);
pub(super) const GATEWAY_BARRIER: u32 = 4;
pub(super) const GATEWAY_NOTIFY: Field = Field(16, 15);

/// Zero ends the thread.
pub(super) const SPAWNER_FUNCTION: Field = Field(0, 0);
/// The dispatcher frees a compute thread's URB entry itself.
pub(super) const SPAWNER_KEEP_URB: Field = Field(4, 4);

pub(super) const SAMPLER_INDEX: Field = Field(11, 8);
pub(super) const SAMPLER_OP: Field = Field(16, 12);
/// 1 for SIMD8, 2 for SIMD16.
pub(super) const SAMPLER_SIMD: Field = Field(18, 17);
/// The operation and the SIMD mode together.
pub(super) const SAMPLER_FUNCTION: Field = Field(18, 12);
pub(super) const SAMPLER_FLUSH: u32 = 0x7f;
pub(super) const SAMPLER_HALF_PARAMS: Field = Field(29, 29);
pub(super) const SAMPLER_HALF_RETURN: Field = Field(30, 30);

/// A kind of data port message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Untyped(Access),
    ByteScattered(Access),
    DwordScattered(Access),
    /// An A64 message that names its element in the descriptor.
    AnyScattered(Access),
    Atomic,
    FloatAtomic,
    Block(Access),
    UnalignedBlock,
    Typed(Access),
    TypedAtomic,
    MediaBlock(Access),
    Fence,
    RenderFence,
}

/// The kinds of [`Space`](super::Space).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    Surface,
    Constant,
    A64,
}

/// A kind, its route, its port and type number, and the first and last generation where that holds.
type Row = (Kind, Route, Sfid, u32, Gen, Gen);

/// Where two rows serve, the encoder takes the first.
const TYPES: &[Row] = &[
    (Kind::Untyped(Read), Route::Surface, DataCache1, 0x01, Gen75, Gen11),
    (Kind::Untyped(Write), Route::Surface, DataCache1, 0x09, Gen75, Gen11),
    (Kind::Untyped(Read), Route::Surface, DataCache0, 0x05, Gen7, Gen7),
    (Kind::Untyped(Write), Route::Surface, DataCache0, 0x0d, Gen7, Gen7),
    (Kind::Untyped(Read), Route::A64, DataCache1, 0x11, Gen8, Gen11),
    (Kind::Untyped(Write), Route::A64, DataCache1, 0x19, Gen8, Gen11),
    (Kind::ByteScattered(Read), Route::Surface, DataCache0, 0x04, Gen7, Gen11),
    (Kind::ByteScattered(Write), Route::Surface, DataCache0, 0x0c, Gen7, Gen11),
    (Kind::DwordScattered(Read), Route::Surface, DataCache0, 0x03, Gen7, Gen11),
    (Kind::DwordScattered(Write), Route::Surface, DataCache0, 0x0b, Gen7, Gen11),
    (Kind::DwordScattered(Read), Route::Constant, ConstantCache, 0x03, Gen7, Gen11),
    (Kind::AnyScattered(Read), Route::A64, DataCache1, 0x10, Gen8, Gen11),
    (Kind::AnyScattered(Write), Route::A64, DataCache1, 0x1a, Gen8, Gen11),
    (Kind::Atomic, Route::Surface, DataCache1, 0x02, Gen75, Gen11),
    (Kind::Atomic, Route::Surface, DataCache0, 0x06, Gen7, Gen7),
    (Kind::Atomic, Route::A64, DataCache1, 0x12, Gen8, Gen11),
    (Kind::FloatAtomic, Route::Surface, DataCache1, 0x1b, Gen9, Gen11),
    (Kind::FloatAtomic, Route::A64, DataCache1, 0x1d, Gen9, Gen11),
    (Kind::Block(Read), Route::Surface, DataCache0, 0x00, Gen7, Gen11),
    (Kind::UnalignedBlock, Route::Surface, DataCache0, 0x01, Gen7, Gen11),
    (Kind::Block(Write), Route::Surface, DataCache0, 0x08, Gen7, Gen11),
    (Kind::Block(Read), Route::Constant, ConstantCache, 0x00, Gen7, Gen11),
    (Kind::UnalignedBlock, Route::Constant, ConstantCache, 0x01, Gen7, Gen11),
    (Kind::UnalignedBlock, Route::Constant, SamplerCache, 0x01, Gen7, Gen11),
    (Kind::Block(Read), Route::A64, DataCache1, 0x14, Gen8, Gen11),
    (Kind::Block(Write), Route::A64, DataCache1, 0x15, Gen8, Gen11),
    (Kind::Typed(Read), Route::Surface, DataCache1, 0x05, Gen75, Gen11),
    (Kind::Typed(Write), Route::Surface, DataCache1, 0x0d, Gen75, Gen11),
    (Kind::TypedAtomic, Route::Surface, DataCache1, 0x06, Gen75, Gen11),
    (Kind::Typed(Read), Route::Surface, RenderCache, 0x05, Gen7, Gen7),
    (Kind::Typed(Write), Route::Surface, RenderCache, 0x0d, Gen7, Gen7),
    (Kind::TypedAtomic, Route::Surface, RenderCache, 0x06, Gen7, Gen7),
    (Kind::MediaBlock(Read), Route::Surface, DataCache1, 0x04, Gen75, Gen11),
    (Kind::MediaBlock(Write), Route::Surface, DataCache1, 0x0a, Gen75, Gen11),
    (Kind::MediaBlock(Read), Route::Surface, RenderCache, 0x04, Gen7, Gen7),
    (Kind::MediaBlock(Write), Route::Surface, RenderCache, 0x0a, Gen7, Gen7),
    (Kind::MediaBlock(Read), Route::Surface, SamplerCache, 0x04, Gen7, Gen11),
    (Kind::Fence, Route::Surface, DataCache0, 0x07, Gen7, Gen11),
    (Kind::RenderFence, Route::Surface, RenderCache, 0x07, Gen7, Gen7),
];

fn rows(generation: Gen) -> impl Iterator<Item = &'static Row> {
    TYPES.iter().filter(move |row| (row.4..=row.5).contains(&generation))
}

pub(super) fn port_and_type(generation: Gen, kind: Kind, route: Route) -> Option<(Sfid, u32)> {
    rows(generation).find(|row| (row.0, row.1) == (kind, route)).map(|row| (row.2, row.3))
}

pub(super) fn kind_and_route(generation: Gen, sfid: Sfid, number: u32) -> Option<(Kind, Route)> {
    rows(generation).find(|row| (row.2, row.3) == (sfid, number)).map(|row| (row.0, row.1))
}
