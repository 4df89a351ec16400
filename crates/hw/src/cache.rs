//! How to set up the caches for compute work.
//!
//! Before Gen11, local memory is carved out of the L3, by register writes that a kernel without them silently lacks.
//! Sources: Mesa's `intel_l3_config.c` for the divisions, `crocus_state.c` for the writes, `isl.c` for the policies.

use smallvec::{SmallVec, smallvec};

use crate::cmd::LoadRegisterImm;
use crate::errata::L3_ERROR_HANG;
use crate::mmio::{L3_HANG_ON_ERROR, Register};
use crate::{Gen, Model, Part};

/// The memory object control state that caches in the L3 and leaves the rest to the page tables.
pub const fn mocs(generation: Gen) -> u8 {
    match generation {
        Gen::Gen7 | Gen::Gen75 => 1,
        Gen::Gen8 => 0x18,
        Gen::Gen9 | Gen::Gen11 => 1 << 1,
    }
}

/// The same for an image that the sampler reads.
/// Haswell keeps those out of the L3, where they corrupted heavy image work (Beignet, commit 8a51c74d).
pub const fn texture_mocs(generation: Gen) -> u8 {
    if matches!(generation, Gen::Gen75) { 0 } else { mocs(generation) }
}

/// What the L3 is divided for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum L3Use {
    Compute,
    ComputeWithLocalMemory,
    /// The division that other programs expect before Gen8, where a context does not keep its own.
    Graphics,
}

/// What a batch does about Haswell's atomics in the L3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum L3Atomics {
    /// They stay as the kernel has set them.
    Untouched,
    /// They are on whenever the L3 has a data cache. That needs version 4 of the kernel's command parser.
    WithDataCache,
}

/// The writes that divide the L3. The pipeline must be drained and the caches clean.
pub fn l3_writes(part: &Part, purpose: L3Use, atomics: L3Atomics) -> SmallVec<[LoadRegisterImm; 5]> {
    let write = |register, value| LoadRegisterImm { register, value };
    if part.model.has_separate_local_memory() {
        // Bit 9 keeps a stray access from hanging the GPU (Wa_1406697149), and bit 10 uses all the ways.
        return smallvec![write(Register::L3_CONTROL, 64 << 25 | 1 << 10 | 1 << 9 | 32 << 1)];
    }
    if part.generation() >= Gen::Gen8 {
        let has_one_bank = matches!(part.pci_id, 0x1a85 | 0x5a85);
        let (local, urb) = match purpose {
            L3Use::ComputeWithLocalMemory => (1, 16),
            _ if has_one_bank => (0, 32),
            _ => (0, 48),
        };
        let on_error = if L3_ERROR_HANG.affects(part) { L3_HANG_ON_ERROR } else { 0 };
        return smallvec![write(Register::L3_CONTROL, 48 << 25 | on_error | urb << 1 | local)];
    }

    let (no_data_cache, data, read_only) = if purpose == L3Use::Graphics { (1, 0, 32) } else { (0, 16, 16) };
    // Bay Trail's field leaves out 32 ways that are always the URB's. Elsewhere local memory halves its bandwidth.
    let (local, urb, low_bandwidth) = match (purpose, part.model) {
        (L3Use::ComputeWithLocalMemory, Model::Byt) => (1, 0, 0),
        (L3Use::ComputeWithLocalMemory, _) => (1, 16, 1),
        _ => (0, 32, 0),
    };
    let credits = match part.model {
        Model::Ivb => 0x73_0000,
        Model::Byt => 0xd3_0000,
        _ => 0x61_0000,
    };
    let mut writes = smallvec![
        write(Register::L3_SQC1, no_data_cache << 24 | credits),
        write(Register::L3_CONTROL2, data << 21 | read_only << 14 | low_bandwidth << 7 | urb << 1 | local),
        write(Register::L3_CONTROL3, 0),
    ];
    if part.model == Model::Hsw && atomics == L3Atomics::WithDataCache {
        let switches = [
            write(Register::SCRATCH1, no_data_cache << 27),
            write(Register::ROW_CHICKEN3, 1 << 22 | no_data_cache << 6),
        ];
        SmallVec::extend(&mut writes, switches);
    }
    writes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(model: Model, purpose: L3Use) -> Vec<u32> {
        l3_writes(&model.default_part(), purpose, L3Atomics::Untouched).iter().map(|write| write.value).collect()
    }

    #[test]
    fn the_values_are_those_that_other_drivers_send() {
        // Seen in batches from Mesa.
        assert_eq!(values(Model::Ivb, L3Use::ComputeWithLocalMemory), [0x0073_0000, 0x0204_00a1, 0]);
        assert_eq!(values(Model::Hsw, L3Use::ComputeWithLocalMemory), [0x0061_0000, 0x0204_00a1, 0]);
        assert_eq!(values(Model::Chv, L3Use::ComputeWithLocalMemory), [0x6000_0021]);
        // The same, with bit 9 as Intel's driver sets it.
        for model in [Model::Bdw, Model::Skl, Model::Bxt] {
            assert_eq!(values(model, L3Use::ComputeWithLocalMemory), [0x6000_0221]);
        }
        // Beignet's.
        assert_eq!(values(Model::Byt, L3Use::Compute), [0x00d3_0000, 0x0204_0040, 0]);
    }
}
