//! The interface descriptor: what a walker needs to know about its kernel.

use crate::Gen::{self, Gen8, Gen9, Gen75};
use crate::layout::{ABSENT, Field, aligned, bit, bits, layout, moved, since};

layout! {
    /// A kernel with its tables and resources.
    InterfaceDescriptor "INTERFACE_DESCRIPTOR_DATA" [8, 8, 8, 8, 8] {
        /// From the instruction base.
        kernel: u64 = moved(aligned(0, 31, 6), aligned(0, 47, 6)),
        /// Threads start in the alternative, non-IEEE float mode.
        alternative_floats: bool = moved(bit(1, 16), bit(2, 16)),
        single_program_flow: bool = moved(bit(1, 18), bit(2, 18)),
        /// The kernel may choose to keep single-precision denormals.
        retain_denormals: bool = since(Gen8, bit(2, 19)),
        /// How many fours of samplers to prefetch. It limits nothing.
        sampler_prefetch: u32 = moved(bits(2, 4, 2), bits(3, 4, 2)),
        /// From the dynamic state base.
        samplers: u32 = moved(aligned(2, 31, 5), aligned(3, 31, 5)),
        /// How many entries to prefetch. It limits nothing.
        binding_table_prefetch: u32 = moved(bits(3, 4, 0), bits(4, 4, 0)),
        /// From the surface state base, as are the table's entries.
        binding_table: u32 = moved(aligned(3, 15, 5), aligned(4, 15, 5)),
        /// The CURBE register at which the payload starts.
        curbe_offset: u32 = [bits(4, 15, 0), ABSENT, bits(5, 15, 0), bits(5, 15, 0), bits(5, 15, 0)],
        per_thread_registers: u32 = moved(bits(4, 31, 16), bits(5, 31, 16)),
        threads: u32 = moved(bits(5, 7, 0), bits(6, 9, 0)),
        local_memory: LocalMemorySize = moved(bits(5, 20, 16), bits(6, 20, 16)),
        barrier: bool = moved(bit(5, 21), bit(6, 21)),
        /// The rounding mode that threads start in, coded as in `cr0`.
        rounding: u8 = moved(bits(5, 23, 22), bits(6, 23, 22)),
        cross_thread_registers: u32 = [ABSENT, bits(6, 7, 0), bits(7, 7, 0), bits(7, 7, 0), bits(7, 7, 0)],
    }
}

impl InterfaceDescriptor {
    /// Whether the threads of a group can share one block of the payload. Without that, each needs a copy.
    pub fn has_cross_thread_data(generation: Gen) -> bool {
        generation >= Gen75
    }
}

/// A work-group's local memory: none, or a power of two up to 64 KiB, from 4 KiB before Gen9 and else from 1 KiB.
/// Sources: Mesa's `intel_compute_slm.c` and Beignet's `intel_gpgpu.c`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LocalMemorySize(u32);

impl LocalMemorySize {
    /// The least size that holds `bytes`, if there is one.
    pub fn at_least(generation: Gen, bytes: u32) -> Option<Self> {
        match bytes {
            0 => Some(Self(0)),
            1..=0x10000 => Some(Self(bytes.next_power_of_two().max(if generation >= Gen9 { 1024 } else { 4096 }))),
            _ => None,
        }
    }

    pub const fn bytes(self) -> u32 {
        self.0
    }
}

impl Field for LocalMemorySize {
    #[inline]
    fn to_bits(self, generation: Gen) -> u64 {
        u64::from(if generation >= Gen9 && self.0 != 0 { self.0.ilog2() - 9 } else { self.0 / 4096 })
    }

    #[inline]
    fn from_bits(bits: u64, generation: Gen) -> Option<Self> {
        match (generation, bits) {
            (_, 0) => Some(Self(0)),
            _ if generation >= Gen9 => (bits <= 7).then(|| Self(512 << bits)),
            _ => bits.is_power_of_two().then_some(Self(bits as u32 * 4096)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Layout;

    #[test]
    fn local_memory_is_coded_by_generation() {
        for (generation, bytes, dword, code) in
            [(Gen::Gen7, 1, 5, 1), (Gen75, 9000, 5, 4), (Gen8, 65536, 6, 16), (Gen9, 1, 6, 1), (Gen9, 65536, 6, 7)]
        {
            let local_memory = LocalMemorySize::at_least(generation, bytes).unwrap();
            let descriptor = InterfaceDescriptor { local_memory, ..Default::default() };
            let mut dwords = [0; 8];
            descriptor.pack(generation, &mut dwords);
            assert_eq!(dwords[dword], code << 16);
            assert_eq!(InterfaceDescriptor::unpack(generation, &dwords), Ok(descriptor));
        }
        assert_eq!(LocalMemorySize::at_least(Gen9, 65537), None);
        assert!(InterfaceDescriptor::unpack(Gen8, &[0, 0, 0, 0, 0, 0, 3 << 16, 0]).is_err());
    }
}
