//! The register file, in dwords, and who holds each.

use std::ops::Range;

use cruller_hw::isa::{GRF_BYTES, GRF_COUNT};

use crate::mir::Var;

const DWORDS: u32 = GRF_BYTES / 4;
const PLENTY: u32 = 40;
const EVEN: Registers = Registers::MAX / 3;

/// A bit for each register.
pub type Registers = u128;

pub fn registers(range: Range<u32>) -> Registers {
    Registers::MAX.checked_shr(GRF_COUNT - range.len() as u32).map_or(0, |run| run << range.start)
}

/// The registers that hold these bytes.
pub fn registers_at(address: u32, bytes: u32) -> Registers {
    registers(address / GRF_BYTES..(address + bytes).div_ceil(GRF_BYTES))
}

pub fn members(mut set: Registers) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros())?;
        set &= set - 1;
        Some(lowest)
    })
}

/// The registers of a set at which `count` of its members start.
pub fn runs(set: Registers, count: u32) -> Registers {
    (1..count).fold(set, |starts, step| starts & (set >> step))
}

pub struct File {
    empty: Registers,
    /// The registers that scalars have taken some of.
    shared: Registers,
    /// For each shared register, a bit for each dword that is taken.
    taken: [u8; GRF_COUNT as usize],
    /// Each scalar at its first dword, and each vector at the first dword of each of its registers.
    owners: Vec<Option<Var>>,
    /// The register after those last taken.
    cursor: u32,
    pub ever_used: Registers,
}

fn dword_mask(address: u32, bytes: u32) -> u8 {
    ((1 << (bytes / 4)) - 1) << (address / 4 % DWORDS)
}

impl File {
    pub fn new(available: Registers) -> File {
        let owners = vec![None; (GRF_COUNT * DWORDS) as usize];
        File { empty: available, shared: 0, taken: [0; GRF_COUNT as usize], owners, cursor: 0, ever_used: 0 }
    }

    /// The address of free bytes in these registers. Pairs are kept whole where possible, as most vectors need one.
    pub fn find(&self, bytes: u32, among: Registers) -> Option<u32> {
        if bytes < GRF_BYTES {
            let places = |register: u32| (register * GRF_BYTES..(register + 1) * GRF_BYTES).step_by(bytes as usize);
            let is_free = |&address: &u32| self.taken[(address / GRF_BYTES) as usize] & dword_mask(address, bytes) == 0;
            let has_room = members(self.shared & among).filter(|&register| self.taken[register as usize] != u8::MAX);
            if let Some(address) = has_room.flat_map(places).find(is_free) {
                return Some(address);
            }
        }
        let (empty, count) = (self.empty & among, bytes.div_ceil(GRF_BYTES));
        let (starts, pairs) = (runs(empty, count), runs(empty, 2) & EVEN);
        let preferred = starts & if count == 1 { !(pairs | pairs << 1) } else { EVEN };
        members(preferred).chain(members(starts)).next().map(|register| register * GRF_BYTES)
    }

    /// The next free registers after those last taken, while there are plenty. The hardware tracks whole registers, so a
    /// scalar with neighbours, or a register that is reused at once, makes instructions wait for no reason.
    pub fn find_apart(&self, bytes: u32, among: Registers) -> Option<u32> {
        let (empty, count) = (self.empty & among, bytes.div_ceil(GRF_BYTES));
        let starts = runs(empty, count) & if count == 1 { Registers::MAX } else { EVEN };
        let next = members(starts & registers(self.cursor..GRF_COUNT)).chain(members(starts)).next();
        next.filter(|_| empty.count_ones() >= PLENTY).map(|register| register * GRF_BYTES)
    }

    /// The last free registers, which leave the rest of the file in one piece.
    pub fn find_highest(&self, bytes: u32, among: Registers) -> Option<u32> {
        runs(self.empty & among, bytes.div_ceil(GRF_BYTES)).checked_ilog2().map(|register| register * GRF_BYTES)
    }

    fn set_owner(&mut self, address: u32, bytes: u32, owner: Option<Var>) {
        (address..address + bytes).step_by(GRF_BYTES as usize).for_each(|at| self.owners[at as usize / 4] = owner);
    }

    pub fn take(&mut self, address: u32, bytes: u32, var: Var) {
        let covered = registers_at(address, bytes);
        self.set_owner(address, bytes, Some(var));
        self.empty &= !covered;
        self.ever_used |= covered;
        self.cursor = (address + bytes).div_ceil(GRF_BYTES);
        if bytes < GRF_BYTES {
            self.shared |= covered;
            self.taken[(address / GRF_BYTES) as usize] |= dword_mask(address, bytes);
        }
    }

    pub fn release(&mut self, address: u32, bytes: u32) {
        self.set_owner(address, bytes, None);
        let taken = &mut self.taken[(address / GRF_BYTES) as usize];
        if bytes < GRF_BYTES {
            *taken &= !dword_mask(address, bytes);
        }
        if *taken == 0 {
            self.shared &= !registers_at(address, bytes);
            self.empty |= registers_at(address, bytes);
        }
    }

    pub fn owners(&self, register: u32) -> impl Iterator<Item = Var> {
        let dwords = if self.taken[register as usize] == 0 { 1 } else { DWORDS };
        self.owners[(register * DWORDS) as usize..][..dwords as usize].iter().flatten().copied()
    }
}
