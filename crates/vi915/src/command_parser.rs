//! The kernel's scan of Gen7 batches. One that passes may write the listed registers. One that does not still runs,
//! with no error, but the hardware drops its register writes.
//!
//! Source: `i915_cmd_parser.c`, at parser version 10.

use std::ops::Range;

use cruller_hw::Gen;
use cruller_hw::cmd::{BATCH_BUFFER_END, Command, PipeFlags, PostSync};
use cruller_hw::mmio::Register;

use crate::{Errno, Result};

/// Statistics and the clock; predicate sources; 3D parameters; dispatch dimensions; stream output; the L3; the clocks
/// of other engines.
const ALLOWED: [Range<u32>; 14] = [
    0x2290..0x2298,
    0x2300..0x2360,
    0x2400..0x2410,
    0x2420..0x2424,
    0x2430..0x2444,
    0x2500..0x250c,
    0x5200..0x5220,
    0x5240..0x5260,
    0x5280..0x5290,
    0xb010..0xb014,
    0xb020..0xb024,
    0xb024..0xb028,
    0x12358..0x12360,
    0x22358..0x22360,
];
const HASWELL_GENERAL_PURPOSE: Range<u32> = Register::GENERAL_PURPOSE.0..Register::GENERAL_PURPOSE.0 + 16 * 8;
/// Haswell's registers of which an immediate may set these bits, and no others.
const HASWELL_MASKED: [(Register, u32); 2] =
    [(Register::SCRATCH1, 1 << 27), (Register::ROW_CHICKEN3, 1 << 6 | 1 << 22)];
/// `MI_USER_INTERRUPT`, `MI_WAIT_FOR_EVENT` and `MI_ARB_ON_OFF`.
const FORBIDDEN_OPCODES: [u32; 3] = [2, 3, 8];

/// Whether the batch may run with privileges. One that is cut short, or has no end, is an error.
pub fn is_trusted(generation: Gen, mut batch: &[u32]) -> Result<bool> {
    loop {
        let &header = batch.first().ok_or(Errno(libc::EINVAL))?;
        if header == BATCH_BUFFER_END {
            return Ok(true);
        }
        let length = Command::length(generation, header).ok().filter(|&length| length <= batch.len());
        let (command, rest) = batch.split_at(length.ok_or(Errno(libc::EINVAL))?);
        // What does not decode is for the GPU to refuse.
        let allowed = Command::decode(generation, command).map_or(true, |(command, _)| is_allowed(generation, command));
        if !allowed || FORBIDDEN_OPCODES.contains(&(header >> 23)) {
            return Ok(false);
        }
        batch = rest;
    }
}

fn is_allowed(generation: Gen, command: Command) -> bool {
    let haswell = generation.parser_passes_more_registers();
    let listed = |Register(offset)| {
        ALLOWED.iter().any(|range| range.contains(&offset)) || (haswell && HASWELL_GENERAL_PURPOSE.contains(&offset))
    };
    let masked =
        |register, value: u32| haswell && HASWELL_MASKED.iter().any(|&(r, bits)| r == register && value & !bits == 0);
    match command {
        Command::LoadRegisterImm(writes) => writes.iter().all(|w| listed(w.register) || masked(w.register, w.value)),
        Command::LoadRegisterMem(load) => !load.global_gtt && listed(load.register),
        Command::LoadRegisterReg(load) => listed(load.source) && listed(load.destination),
        Command::StoreRegisterMem(store) => !store.global_gtt && listed(store.register),
        Command::StoreDataImm(store, _) => !store.global_gtt,
        Command::PipeControl(control) => {
            let elsewhere = control.flags.intersects(PipeFlags::GLOBAL_GTT | PipeFlags::STORE_DATA_INDEX);
            !(control.flags.intersects(PipeFlags::NOTIFY | PipeFlags::WRITE_REGISTER)
                || elsewhere && control.post_sync != PostSync::None)
        }
        Command::BatchBufferStart(_) => false,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use cruller_hw::cmd::{BatchBufferStart, Emit, LoadRegisterImm, PipeControl};

    use super::*;

    fn verdict(generation: Gen, command: impl Emit) -> Result<bool> {
        let mut batch = Vec::new();
        command.emit(generation, &mut batch);
        batch.push(BATCH_BUFFER_END);
        is_trusted(generation, &batch)
    }

    #[test]
    fn only_listed_registers_and_bits_are_trusted() {
        for (generation, register, value, trusted) in [
            (Gen::Gen7, Register::L3_CONTROL2, 1, true),
            (Gen::Gen7, Register::L3_CONTROL, 1, false),
            (Gen::Gen7, Register::GENERAL_PURPOSE, 1, false),
            (Gen::Gen75, Register::GENERAL_PURPOSE, 1, true),
            (Gen::Gen75, Register::SCRATCH1, 1 << 27, true),
            (Gen::Gen75, Register::SCRATCH1, 1, false),
        ] {
            assert_eq!(verdict(generation, LoadRegisterImm { register, value }), Ok(trusted), "{register:?}");
        }
    }

    #[test]
    fn chains_and_notifications_lose_trust_and_a_missing_end_is_an_error() {
        assert_eq!(verdict(Gen::Gen7, BatchBufferStart::default()), Ok(false));
        assert_eq!(verdict(Gen::Gen7, PipeControl { flags: PipeFlags::NOTIFY, ..Default::default() }), Ok(false));
        assert_eq!(is_trusted(Gen::Gen7, &[0, 0]), Err(Errno(libc::EINVAL)));
    }
}
