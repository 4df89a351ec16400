//! Prints what a kernel's `printf` calls recorded. [`KernelInfo::printf_sites`] describes the records.

mod float;
mod format;

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use cruller_ir::{KernelInfo, ProgramData};

use crate::device::{BufferRange, DeviceBuffer, Failure, Launch};
use crate::per_device::{DeviceIndex, Spares};
use crate::{Compiled, Context, HostMemory};

/// Bytes of records that one launch can make. Only the pages that are used cost memory on the software GPU.
pub const PRINTF_BUFFER_SIZE: usize = 64 << 20;
const HEADER: usize = 8;
const END: usize = HEADER + PRINTF_BUFFER_SIZE;

/// A buffer that is not in use, and holds no records.
struct Idle(Arc<dyn DeviceBuffer>);

/// Runs a kernel to its end, and prints what it has to say.
pub(crate) fn launch(
    context: &Context,
    device: DeviceIndex,
    kernel: &Compiled,
    launch: &Launch<'_>,
) -> Result<Option<Duration>, Failure> {
    if kernel.info().printf_sites.is_empty() {
        return kernel.code().launch(launch);
    }
    around(context, device, kernel, |buffer| kernel.code().launch(&Launch { printf: Some(buffer), ..*launch }))
}

/// Gives `launch` a buffer, and prints what it leaves there, even if it fails.
fn around<T>(
    context: &Context,
    device: DeviceIndex,
    kernel: &Compiled,
    launch: impl FnOnce(BufferRange<'_>) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let (spares, info) = (context.state::<Spares<Idle>>(), kernel.info());
    let buffer = spares.take(device).map_or_else(|| kernel.device().allocate(END), |Idle(buffer)| Ok(buffer))?;
    buffer.fill(0..HEADER, &((PRINTF_BUFFER_SIZE as u64) << 32).to_le_bytes())?;
    // A record that starts here may not fit, and must then read as unwritten.
    let longest = info.printf_sites.iter().map(|operands| 8 * (1 + operands.len())).max().unwrap_or(8);
    buffer.fill(END - longest.min(PRINTF_BUFFER_SIZE)..END, &[0])?;

    let outcome = launch(BufferRange::new(&*buffer, 0, END));
    let claimed = print(&*buffer, info, kernel.data());
    if claimed.as_ref().is_ok_and(|&claimed| claimed > PRINTF_BUFFER_SIZE) {
        let (name, limit) = (info.name.escape_debug(), PRINTF_BUFFER_SIZE >> 20);
        let note = format!("printf lines were lost: kernel `{name}` passed the limit of {limit} MiB in one launch");
        // The program asked for this output, so whoever reads it is told.
        _ = writeln!(io::stderr(), "cruller: {note}");
        context.tell(&note);
    }
    let result = outcome?;
    claimed?;
    spares.keep(device, Idle(buffer));
    Ok(result)
}

/// Prints the records and clears them. Gives the bytes that calls claimed.
fn print(buffer: &dyn DeviceBuffer, info: &KernelInfo, data: &ProgramData) -> Result<usize, Failure> {
    let claimed = words(buffer, 0, 1)?[0] as u32 as usize;
    let count = claimed.min(PRINTF_BUFFER_SIZE) / 8;
    if count != 0 {
        let records = words(buffer, HEADER, count)?;
        let mut out = io::BufWriter::new(io::stdout().lock());
        // A closed standard output is not the launch's failure.
        if let Err(error) = write_records(&mut out, &records, info, data).and_then(|()| out.flush()) {
            log::warn!("cannot write the output of printf: {error}");
        }
        buffer.fill(HEADER..HEADER + 8 * count, &[0])?;
    }
    Ok(claimed)
}

fn words(buffer: &dyn DeviceBuffer, offset: usize, count: usize) -> Result<Vec<u64>, Failure> {
    let host = HostMemory::allocate(count * 8, 1)?;
    buffer.read_at(offset, &host)?;
    let word = |index: usize| {
        let mut bytes = [0; 8];
        host.read(8 * index, &mut bytes);
        u64::from_le_bytes(bytes)
    };
    Ok((0..count).map(word).collect())
}

/// Stops at the first record that was claimed and not written.
fn write_records(out: &mut impl Write, mut words: &[u64], info: &KernelInfo, data: &ProgramData) -> io::Result<()> {
    while let Some((&site, rest)) = words.split_first()
        && let Some(operands) = (site as usize).checked_sub(1).and_then(|site| info.printf_sites.get(site))
        && let Some((values, rest)) = rest.split_at_checked(operands.len())
    {
        out.write_all(&format::call(operands.iter().copied().zip(values.iter().copied()), &data.bytes))?;
        words = rest;
    }
    Ok(())
}
