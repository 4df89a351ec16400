//! The command streamer's own commands: batches, registers and memory.

use crate::Gen::{self, Gen8, Gen75};
use crate::layout::{aligned, all, bit, bits, field_enum, layout, moved, since};
use crate::mmio::Register;

layout! {
    /// Continues in another batch.
    BatchBufferStart "MI_BATCH_BUFFER_START" [2, 2, 3, 3, 3] {
        /// The address is in the process's own address space, not the global one.
        per_process: bool = all(bit(0, 8)),
        predicated: bool = since(Gen75, bit(0, 15)),
        /// The batch's end returns to the command after this one.
        second_level: bool = since(Gen75, bit(0, 22)),
        address: u64 = moved(aligned(1, 31, 2), aligned(1, 47, 2)),
    }

    /// Writes one register. A header may be followed by several such pairs.
    LoadRegisterImm "MI_LOAD_REGISTER_IMM" [3, 3, 3, 3, 3] {
        register: Register = all(aligned(1, 22, 2)),
        value: u32 = all(bits(2, 31, 0)),
    }

    /// Loads a register from memory.
    LoadRegisterMem "MI_LOAD_REGISTER_MEM" [3, 3, 4, 4, 4] {
        global_gtt: bool = all(bit(0, 22)),
        register: Register = all(aligned(1, 22, 2)),
        address: u64 = moved(aligned(2, 31, 2), aligned(2, 47, 2)),
    }

    /// Copies one register to another.
    LoadRegisterReg "MI_LOAD_REGISTER_REG" [0, 3, 3, 3, 3] {
        source: Register = since(Gen75, aligned(1, 22, 2)),
        destination: Register = since(Gen75, aligned(2, 22, 2)),
    }

    /// Stores a register to memory.
    StoreRegisterMem "MI_STORE_REGISTER_MEM" [3, 3, 4, 4, 4] {
        predicated: bool = since(Gen75, bit(0, 21)),
        global_gtt: bool = all(bit(0, 22)),
        register: Register = all(aligned(1, 22, 2)),
        address: u64 = moved(aligned(2, 31, 2), aligned(2, 47, 2)),
    }

    /// Stores a dword. A longer command stores the dwords that follow as well.
    StoreDataImm "MI_STORE_DATA_IMM" [4, 4, 4, 4, 4] {
        global_gtt: bool = all(bit(0, 22)),
        address: u64 = moved(aligned(2, 31, 2), aligned(1, 47, 2)),
        value: u32 = all(bits(3, 31, 0)),
    }

    /// Copies a dword.
    CopyMemMem "MI_COPY_MEM_MEM" [0, 0, 5, 5, 5] {
        destination: u64 = since(Gen8, aligned(1, 47, 2)),
        source: u64 = since(Gen8, aligned(3, 47, 2)),
    }

    /// Waits until a dword in memory compares true with `value`.
    SemaphoreWait "MI_SEMAPHORE_WAIT" [0, 0, 4, 4, 4] {
        compare: SemaphoreCompare = since(Gen8, bits(0, 14, 12)),
        polling: bool = since(Gen8, bit(0, 15)),
        value: u32 = since(Gen8, bits(1, 31, 0)),
        address: u64 = since(Gen8, aligned(2, 47, 2)),
    }

    /// Changes memory atomically. Inline operands follow, interleaved dword by dword.
    Atomic "MI_ATOMIC" [0, 0, 3, 3, 3] {
        /// The low nibble is the data port's atomic operation; 0x20 marks 8 bytes and 0x40 marks 16.
        operation: u8 = since(Gen8, bits(0, 15, 8)),
        return_data: bool = since(Gen8, bit(0, 16)),
        inline_data: bool = since(Gen8, bit(0, 18)),
        /// The operand has `4 << size` bytes.
        size: u8 = since(Gen8, bits(0, 20, 19)),
        address: u64 = since(Gen8, aligned(1, 47, 2)),
    }

    /// Computes the predicate that guards a walker, from the two predicate source registers.
    Predicate "MI_PREDICATE" [1, 1, 1, 1, 1] {
        compare: PredicateCompare = all(bits(0, 1, 0)),
        combine: PredicateCombine = all(bits(0, 4, 3)),
        load: PredicateLoad = all(bits(0, 7, 6)),
    }
}

field_enum! {
    /// How the dword in memory must compare with the command's value.
    SemaphoreCompare { Greater = 0, GreaterOrEqual = 1, Less = 2, LessOrEqual = 3, Equal = 4, NotEqual = 5, }
    PredicateCompare { True = 0, False = 1, SourcesEqual = 2, DeltasEqual = 3, }
    PredicateCombine { Set = 0, And = 1, Or = 2, Xor = 3, }
    PredicateLoad { Keep = 0, Load = 2, LoadInverted = 3, }
}

/// The commands of one dword that change nothing a kernel can see, or only wait: `MI_NOOP`, `MI_USER_INTERRUPT`,
/// `MI_FLUSH`, `MI_ARB_CHECK`, `MI_RS_CONTROL` and `MI_ARB_ON_OFF`, by opcode.
pub(super) const INERT_OPCODES: [u32; 6] = [0, 2, 4, 5, 6, 8];

/// `MI_MATH`, which Ivy Bridge lacks.
pub(super) const fn is_math(generation: Gen, opcode: u32) -> bool {
    opcode == 26 && !matches!(generation, Gen::Gen7)
}
