//! The state of one hardware thread, laid out so that generated code can address it.

use cruller_hw::isa;

/// Bytes in one register, as an index.
pub const REG_BYTES: usize = isa::GRF_BYTES as usize;
/// Bytes in all the general registers.
pub const REG_FILE_BYTES: usize = isa::GRF_COUNT as usize * REG_BYTES;

/// All registers are little-endian bytes.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Thread {
    pub grf: [u8; REG_FILE_BYTES],
    /// acc0 and acc1, as plain registers. Hardware's extra integer bits are not kept: `mach` works from its sources,
    /// writes the high half of their product, and leaves the low half here.
    pub acc: [u8; 2 * REG_BYTES],
    /// a0: sixteen words.
    pub address: [u8; REG_BYTES],
    /// f0.0, f0.1, f1.0 and f1.1: a word each.
    pub flags: [u8; 8],
    /// cr0.0 to cr0.3.
    pub control: [u8; 16],
    /// sr0.0 to sr0.3. sr0.2 is the dispatch mask.
    pub state: [u8; 16],
    /// The channels that control flow has left on. An instruction that is not a branch needs no field below this one.
    pub enabled: u32,
    /// The index of the next instruction.
    pub next: u32,
    /// The channels that a branch has parked, each until control reaches its `resume` index.
    pub parked: u32,
    pub resume: [u32; 32],
    /// For each special accumulator and channel, the power of two that scales the paired register.
    pub exponents: [[i16; 8]; 8],
    /// Whether the thread has sent a barrier message that it has not yet waited for.
    pub at_barrier: bool,
    /// That of the host thread which runs it.
    pub seat: usize,
}

impl Default for Thread {
    /// A thread whose registers hold garbage.
    fn default() -> Self {
        let mut thread = Thread {
            grf: [0; REG_FILE_BYTES],
            acc: [0; _],
            address: [0; _],
            flags: [0; _],
            control: [0; _],
            state: [0; _],
            enabled: 0,
            next: 0,
            parked: 0,
            resume: [0; _],
            exponents: [[0; _]; _],
            at_barrier: false,
            seat: 0,
        };
        thread.scramble();
        thread
    }
}

impl Thread {
    /// Fills the registers that hardware does not initialise.
    pub fn scramble(&mut self) {
        for bytes in [&mut self.grf[..], &mut self.acc, &mut self.address, &mut self.flags] {
            fill_with_garbage(bytes);
        }
    }
}

/// The same garbage each time, so that a run can be repeated.
pub fn fill_with_garbage(bytes: &mut [u8]) {
    static GARBAGE: [u8; REG_FILE_BYTES] = {
        let (mut bytes, mut index, mut state) = ([0; REG_FILE_BYTES], 0, 0xdead_beef_u32);
        while index < REG_FILE_BYTES {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            bytes[index] = (state >> 24) as u8;
            index += 1;
        }
        bytes
    };
    for chunk in bytes.chunks_mut(REG_FILE_BYTES) {
        chunk.copy_from_slice(&GARBAGE[..chunk.len()]);
    }
}

/// The numbers of the set bits, from the lowest.
pub fn each_lane(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// The little-endian number in the `size` bytes at `at`, if they are all there.
#[inline]
pub fn load(bytes: &[u8], at: usize, size: usize) -> Option<u64> {
    Some(match *bytes.get(at..at + size)? {
        [a] => a.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        ref all => u64::from_le_bytes(all.try_into().ok()?),
    })
}

/// Stores the low `size` bytes of `value` at `at`, if there is room.
#[inline]
pub fn store(bytes: &mut [u8], at: usize, size: usize, value: u64) -> Option<()> {
    match bytes.get_mut(at..at + size)? {
        [a] => *a = value as u8,
        [a, b] => [*a, *b] = (value as u16).to_le_bytes(),
        [a, b, c, d] => [*a, *b, *c, *d] = (value as u32).to_le_bytes(),
        all => all.copy_from_slice(&value.to_le_bytes()),
    }
    Some(())
}
