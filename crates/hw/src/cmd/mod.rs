//! The commands of a batch buffer.
//!
//! Bit positions are from Mesa's `genxml/gen{7,75,8,9,11}.xml`.

mod media;
mod mi;
mod pipeline;

pub use media::{CurbeLoad, InterfaceDescriptorLoad, MediaStateFlush, ScratchSize, VfeState, Walker, WalkerSimd};
pub use mi::{
    Atomic, BatchBufferStart, CopyMemMem, LoadRegisterImm, LoadRegisterMem, LoadRegisterReg, Predicate,
    PredicateCombine, PredicateCompare, PredicateLoad, SemaphoreCompare, SemaphoreWait, StoreDataImm, StoreRegisterMem,
};
pub use pipeline::{
    ColorCalcStatePointers, PipeControl, PipeFlags, Pipeline, PipelineSelect, PostSync, StateBaseAddress,
};

use crate::mmio::Register;
use crate::{Gen, Layout, LayoutError};

pub const NOOP: u32 = 0;
pub const BATCH_BUFFER_END: u32 = mi_header(10);

const fn mi_header(opcode: u32) -> u32 {
    opcode << 23
}

/// A command that can be appended to a batch.
pub trait Emit: Layout {
    /// The bits of the first dword that name the command.
    const HEADER: u32;

    #[inline]
    fn emit(&self, generation: Gen, batch: &mut Vec<u32>) {
        let (start, dwords) = (batch.len(), Self::dwords(generation));
        batch.resize(start + dwords, 0);
        batch[start] = Self::HEADER | dwords.saturating_sub(2) as u32;
        self.pack(generation, &mut batch[start..]);
    }
}

macro_rules! commands {
    (fixed { $($fixed:ident = $fixed_header:expr,)* } open { $($open:ident = $open_header:expr,)* }) => {
        /// One decoded command. Those of variable length keep a slice of the batch.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command<'a> {
            $($fixed($fixed),)*
            LoadRegisterImm(RegisterWrites<'a>),
            /// The command, and the dwords to store after its first.
            StoreDataImm(StoreDataImm, &'a [u32]),
            /// The command, and its inline operands.
            Atomic(Atomic, &'a [u32]),
            /// `MI_MATH`, as its ALU instructions: opcode in bits 31:20, operands in 19:10 and 9:0.
            Math(&'a [u32]),
            BatchBufferEnd,
            /// A command with no effect on compute work: a no-op, arbitration, debug or pre-emption set-up, or 3D.
            Skipped { header: u32 },
        }

        $(impl Emit for $fixed { const HEADER: u32 = $fixed_header; })*
        $(impl Emit for $open { const HEADER: u32 = $open_header; })*

        fn decode_fixed(generation: Gen, name: u32, dwords: &[u32]) -> Option<Result<Command<'static>, LayoutError>> {
            $(if name == $fixed::HEADER && $fixed::dwords(generation) != 0 {
                return Some(unpack_exact(generation, dwords).map(Command::$fixed));
            })*
            None
        }
    };
}

commands! {
    fixed {
        Walker = 0x7105_0000,
        PipeControl = 0x7a00_0000,
        MediaStateFlush = 0x7004_0000,
        CurbeLoad = 0x7001_0000,
        InterfaceDescriptorLoad = 0x7002_0000,
        VfeState = 0x7000_0000,
        StateBaseAddress = 0x6101_0000,
        PipelineSelect = 0x6904_0000,
        ColorCalcStatePointers = 0x780e_0000,
        Predicate = mi_header(12),
        SemaphoreWait = mi_header(28),
        StoreRegisterMem = mi_header(36),
        LoadRegisterMem = mi_header(41),
        LoadRegisterReg = mi_header(42),
        CopyMemMem = mi_header(46),
        BatchBufferStart = mi_header(49),
    }
    open {
        StoreDataImm = mi_header(32),
        LoadRegisterImm = mi_header(34),
        Atomic = mi_header(47),
    }
}

fn unpack_exact<T: Layout>(generation: Gen, dwords: &[u32]) -> Result<T, LayoutError> {
    let (expected, found) = (T::dwords(generation), dwords.len());
    if found != expected {
        return Err(LayoutError::Length { structure: T::NAME, expected, found });
    }
    T::unpack(generation, dwords)
}

/// The pairs of one `MI_LOAD_REGISTER_IMM`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterWrites<'a>(&'a [[u32; 2]]);

impl RegisterWrites<'_> {
    pub fn iter(&self) -> impl Iterator<Item = LoadRegisterImm> {
        self.0.iter().map(|&[offset, value]| LoadRegisterImm { register: Register(offset & 0x7f_fffc), value })
    }
}

impl<'a> Command<'a> {
    /// The number of dwords in the command that `header` starts, known or not.
    /// Sources: `intel_group_get_length` in Mesa's `intel_decoder.c`; Linux's `i915_cmd_parser.c`.
    pub fn length(generation: Gen, header: u32) -> Result<usize, LayoutError> {
        let mask = match (header >> 29, header >> 16) {
            (0, _) if header >> 23 < 16 => return Ok(1),
            (0, _) if header & !0x7f_ffff == StoreDataImm::HEADER && generation >= Gen::Gen8 => 0x3ff,
            (0, _) => 0xff,
            // PIPELINE_SELECT and 3DSTATE_VF_STATISTICS.
            (3, 0x6800..=0x69ff) => return Ok(1),
            (3, 0x7000..=0x70ff) => 0xffff,
            // 3DSTATE_BINDING_TABLE_EDIT_* and 3DSTATE_SO_DECL_LIST.
            (3, 0x7843..=0x7847 | 0x7917) => 0x1ff,
            (3, 0x6000..=0x61ff | 0x7100..=0x71ff | 0x7800..=0x7bff) => 0xff,
            _ => return Err(LayoutError::Header { generation, header }),
        };
        Ok((header & mask) as usize + 2)
    }

    /// Decodes the command at the start of `batch`, and gives its length in dwords.
    pub fn decode(generation: Gen, batch: &'a [u32]) -> Result<(Self, usize), LayoutError> {
        let truncated = |expected| LayoutError::Length { structure: "the last command", expected, found: batch.len() };
        let &header = batch.first().ok_or(truncated(1))?;
        let length = Self::length(generation, header)?;
        let dwords = batch.get(..length).ok_or(truncated(length))?;
        let is_mi = header >> 29 == 0;
        let name = header & if is_mi { 0xff80_0000 } else { 0xffff_0000 };
        if let Some(command) = decode_fixed(generation, name, dwords) {
            return Ok((command?, length));
        }
        let command = match name {
            BATCH_BUFFER_END => Command::BatchBufferEnd,
            LoadRegisterImm::HEADER => match dwords[1..].as_chunks() {
                (pairs, []) => Command::LoadRegisterImm(RegisterWrites(pairs)),
                _ => {
                    return Err(LayoutError::Length {
                        structure: LoadRegisterImm::NAME,
                        expected: length + 1,
                        found: length,
                    });
                }
            },
            StoreDataImm::HEADER => Command::StoreDataImm(StoreDataImm::unpack(generation, dwords)?, &dwords[4..]),
            Atomic::HEADER if generation >= Gen::Gen8 => {
                Command::Atomic(Atomic::unpack(generation, dwords)?, &dwords[3..])
            }
            _ if mi::is_math(generation, header >> 23) => Command::Math(&dwords[1..]),
            _ if mi::INERT_OPCODES.contains(&(header >> 23)) => Command::Skipped { header },
            // Other MI commands and the media launches do things that nothing here describes.
            _ if is_mi || header >> 27 == 0b01110 => return Err(LayoutError::Header { generation, header }),
            _ => Command::Skipped { header },
        };
        Ok((command, length))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn emitted(generation: Gen, command: &impl Emit) -> Vec<u32> {
        let mut batch = Vec::new();
        command.emit(generation, &mut batch);
        batch
    }

    #[test]
    fn pipeline_select_matches_intels_driver() {
        let select = PipelineSelect { pipeline: Pipeline::Gpgpu, media_sampler_clock_gating: true, mask: 0x13 };
        assert_eq!(emitted(Gen::Gen9, &select), [0x6904_1312]);
        assert_eq!(emitted(Gen::Gen8, &select), [0x6904_0002]);
    }

    #[test]
    fn the_walker_moves_its_fields_on_gen8() {
        let walker = Walker {
            predicated: true,
            threads_x: 4,
            threads_y: 1,
            threads_z: 1,
            simd: WalkerSimd::Simd16,
            end_x: 7,
            end_y: 8,
            end_z: 9,
            right_mask: 0xff,
            bottom_mask: !0,
            ..Walker::default()
        };
        assert_eq!(emitted(Gen::Gen7, &walker), [0x7105_0109, 0, 0x4000_0003, 0, 7, 0, 8, 0, 9, 0xff, !0]);
        assert_eq!(emitted(Gen::Gen9, &walker), [0x7105_010d, 0, 0, 0, 0x4000_0003, 0, 0, 7, 0, 0, 8, 0, 9, 0xff, !0]);
        for generation in Gen::ALL {
            let batch = emitted(generation, &walker);
            assert_eq!(Command::decode(generation, &batch), Ok((Command::Walker(walker), batch.len())));
        }
    }

    #[test]
    fn addresses_span_two_dwords_and_lose_their_canonical_bits() {
        let batch = [0x7a00_0004, 0x0010_4020, 0x1234_5678, 0xffff_8001, 5, 6];
        let flags = PipeFlags::STALL | PipeFlags::FLUSH_DATA;
        let expected = PipeControl { flags, post_sync: PostSync::Value, address: 0x8001_1234_5678, value: 6 << 32 | 5 };
        assert_eq!(Command::decode(Gen::Gen8, &batch), Ok((Command::PipeControl(expected), 6)));
    }

    #[test]
    fn commands_for_3d_are_skipped_whole() {
        for (header, length) in [(0x680b_0001, 1), (0x7b00_0005, 7), (0x7917_0101, 259), (0x6102_0001, 3)] {
            let batch = [vec![header], vec![0; 300]].concat();
            assert_eq!(Command::decode(Gen::Gen8, &batch), Ok((Command::Skipped { header }, length)));
        }
    }

    #[test]
    fn broken_commands_are_refused() {
        let gen7_pipe_control = [0x7a00_0003, 0, 0, 0, 0, 0];
        let media_object = [0x7100_0004, 0, 0, 0, 0, 0];
        let unpaired_register = [0x1100_0002, 0, 0, 0];
        for batch in [&gen7_pipe_control[..], &media_object, &unpaired_register, &[0x7105_000d], &[!0], &[]] {
            assert!(Command::decode(Gen::Gen9, batch).is_err(), "{batch:x?}");
        }
    }

    #[test]
    fn scratch_sizes_round_up_by_generation() {
        let rounded = |bytes| Gen::ALL.map(|at| ScratchSize::at_least(at, bytes).map(|size| size.bytes(at)));
        assert_eq!(rounded(1), [1024, 2048, 1024, 1024, 1024].map(Some));
        assert_eq!(rounded(5000), [5120, 8192, 8192, 8192, 8192].map(Some));
        assert_eq!(rounded(2 << 20), [None, Some(2 << 20), Some(2 << 20), Some(2 << 20), Some(2 << 20)]);
        assert_eq!(rounded((2 << 20) + 1), [None; 5]);
    }
}
