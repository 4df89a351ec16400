//! What the code asks of the driver: payload fields, surfaces and samplers, each added when first needed.

use cruller_hw::abi::{self, Binding, Block, Field, Sampler, Source};
use cruller_hw::isa::{GRF_BYTES, GenType};
use cruller_hw::message::Bti;
use rustc_hash::FxHashMap;

use crate::error::Error;
use crate::mir::Operand;

/// The cross-thread block follows `r0`.
const CROSS_THREAD_START: u32 = GRF_BYTES;
/// Whole arguments, for reads at a run-time offset, may take this much of the payload.
const WHOLE_ARGUMENT_BYTES: u32 = 32 * GRF_BYTES;
/// Pieces of arguments go into the payload until it has this size.
const ARGUMENT_LIMIT: u32 = 44 * GRF_BYTES;
/// Constants may take this much of the payload, and those in loops one register more.
const CONSTANT_BYTES: u32 = 5 * GRF_BYTES;

/// Where bytes of a by-value argument are.
#[derive(Clone, Copy)]
pub enum ArgumentPlace {
    /// At this address in the register file.
    Registers(u32),
    /// At this offset in the overflow buffer.
    Overflow(u32),
}

/// How often an instruction runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Frequency {
    Once,
    InLoop,
}

#[derive(Default)]
pub struct Interface {
    kernel: abi::Kernel,
    addresses: FxHashMap<(Source, u32), u32>,
    whole_arguments: FxHashMap<u16, ArgumentPlace>,
    whole_argument_bytes: u32,
    constant_bytes: u32,
}

/// Adds a field, aligned for any element that it can hold, and gives its offset.
fn append(block: &mut Block, source: Source, size: u32) -> u32 {
    let offset = block.size.next_multiple_of(if size > 4 { 8 } else { 4 });
    block.fields.push(Field { offset, size, source });
    block.size = offset + size;
    offset
}

fn index_of<T: PartialEq>(table: &mut Vec<T>, entry: T) -> usize {
    table.iter().position(|known| *known == entry).unwrap_or_else(|| {
        table.push(entry);
        table.len() - 1
    })
}

impl Interface {
    fn address(&mut self, source: Source, size: u32) -> u32 {
        let block = &mut self.kernel.cross_thread;
        *self.addresses.entry((source, size)).or_insert_with(|| CROSS_THREAD_START + append(block, source, size))
    }

    pub fn field(&mut self, source: Source, ty: GenType) -> Operand {
        Operand::at(self.address(source, ty.bytes()), ty).lane(0)
    }

    /// The address of a dword of the payload that the driver does not fill. It lasts as long as the thread.
    pub fn spare_dword(&mut self) -> u32 {
        let block = &mut self.kernel.cross_thread;
        block.size = block.size.next_multiple_of(4) + 4;
        CROSS_THREAD_START + block.size - 4
    }

    /// A register that holds an immediate's value, while the payload has room.
    pub fn constant(&mut self, bits: u64, ty: GenType, frequency: Frequency) -> Option<Operand> {
        let (source, size) = (Source::Constant(bits), ty.bytes().max(4));
        if !self.addresses.contains_key(&(source, size)) {
            if self.constant_bytes >= CONSTANT_BYTES + if frequency == Frequency::InLoop { GRF_BYTES } else { 0 } {
                return None;
            }
            self.constant_bytes += size;
        }
        Some(Operand::at(self.address(source, size), ty).lane(0))
    }

    /// Where all of an argument is.
    pub fn whole_argument(&mut self, arg: u16, size: u32) -> ArgumentPlace {
        let fits = self.whole_argument_bytes + size <= WHOLE_ARGUMENT_BYTES;
        if !fits || self.whole_arguments.contains_key(&arg) {
            return self.place_or_overflow(arg, size);
        }
        self.whole_argument_bytes += size;
        let offset = append(&mut self.kernel.cross_thread, Source::ArgBytes { arg, start: 0 }, size);
        *self.whole_arguments.entry(arg).or_insert(ArgumentPlace::Registers(CROSS_THREAD_START + offset))
    }

    /// Where all of an argument is. If it has no place yet, it goes to the overflow buffer.
    fn place_or_overflow(&mut self, arg: u16, size: u32) -> ArgumentPlace {
        let source = Source::ArgBytes { arg, start: 0 };
        *self
            .whole_arguments
            .entry(arg)
            .or_insert_with(|| ArgumentPlace::Overflow(append(&mut self.kernel.overflow, source, size)))
    }

    /// Where `bytes` bytes from `start` are, of an argument of `size` bytes.
    pub fn argument_piece(&mut self, arg: u16, size: u32, start: u32, bytes: u32) -> ArgumentPlace {
        let source = Source::ArgBytes { arg, start };
        let has_room = self.kernel.cross_thread.size < ARGUMENT_LIMIT || self.addresses.contains_key(&(source, bytes));
        if has_room && !matches!(self.whole_arguments.get(&arg), Some(ArgumentPlace::Registers(_))) {
            return ArgumentPlace::Registers(self.address(source, bytes));
        }
        match self.place_or_overflow(arg, size) {
            ArgumentPlace::Registers(address) => ArgumentPlace::Registers(address + start),
            ArgumentPlace::Overflow(offset) => ArgumentPlace::Overflow(offset + start),
        }
    }

    pub fn use_local_ids(&mut self, dimension: u8) {
        self.kernel.local_ids[usize::from(dimension)] = true;
    }

    /// [`Interface::finish`] refuses a table that has grown too long, so until then any index will do.
    pub fn binding(&mut self, binding: Binding) -> Bti {
        Bti((index_of(&mut self.kernel.bindings, binding) % abi::MAX_BINDINGS) as u8)
    }

    pub fn sampler(&mut self, sampler: Sampler) -> u8 {
        (index_of(&mut self.kernel.samplers, sampler) % abi::MAX_SAMPLERS) as u8
    }

    pub fn note_flat_access(&mut self) {
        self.kernel.uses_flat_addresses = true;
    }

    pub fn note_barrier(&mut self) {
        self.kernel.uses_barrier = true;
    }

    /// The kernel's description, as far as selection decides it.
    pub fn finish(self) -> Result<abi::Kernel, Error> {
        let mut kernel = self.kernel;
        for block in [&mut kernel.cross_thread, &mut kernel.overflow] {
            block.size = block.size.next_multiple_of(GRF_BYTES);
        }
        let tables = [
            ("buffers and images", kernel.bindings.len(), abi::MAX_BINDINGS),
            ("samplers", kernel.samplers.len(), abi::MAX_SAMPLERS),
            (
                "bytes of arguments in registers",
                kernel.cross_thread.size as usize,
                abi::MAX_CROSS_THREAD_BYTES as usize,
            ),
        ];
        match tables.into_iter().find(|(_, used, limit)| used > limit) {
            Some((what, used, limit)) => {
                Err(Error::Unsupported(format!("the kernel uses {used} {what}, and the device allows {limit}")))
            }
            None => Ok(kernel),
        }
    }
}

/// The address of a dimension's local ids. With 3, the end of the payload.
pub fn local_ids_address(kernel: &abi::Kernel, dimension: u8) -> u32 {
    let before = kernel.local_ids[..usize::from(dimension)].iter().filter(|&&used| used).count() as u32;
    CROSS_THREAD_START + kernel.cross_thread.size + before * kernel.local_id_registers() * GRF_BYTES
}
