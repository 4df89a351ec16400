//! Prints what a kernel's `printf` calls recorded. [`KernelInfo::printf_sites`] describes the records.

mod float;
mod format;

use std::io::{self, Write};
use std::sync::Arc;

use cruller_ir::{KernelInfo, ProgramData};

use crate::HostMemory;
use crate::device::{BufferRange, Device, DeviceBuffer, Failure, Layout};

/// Bytes of records that one launch can make. Later calls print nothing.
pub const PRINTF_BUFFER_SIZE: usize = 1 << 20;
const HEADER: usize = 8;

pub(crate) struct PrintfBuffer(Arc<dyn DeviceBuffer>);

impl PrintfBuffer {
    pub fn new(device: &dyn Device) -> Result<PrintfBuffer, Failure> {
        let buffer = device.allocate(HEADER + PRINTF_BUFFER_SIZE)?;
        buffer.fill(0..HEADER, &((PRINTF_BUFFER_SIZE as u64) << 32).to_le_bytes())?;
        buffer.fill(HEADER..HEADER + PRINTF_BUFFER_SIZE, &[0xff])?;
        Ok(PrintfBuffer(buffer))
    }

    pub fn range(&self) -> BufferRange<'_> {
        BufferRange { buffer: &*self.0, offset: 0, size: HEADER + PRINTF_BUFFER_SIZE }
    }

    pub fn print(&self, info: &KernelInfo, data: &ProgramData) -> Result<(), Failure> {
        let claimed = self.words(0, 1)?[0] as u32 as usize;
        if claimed < 8 {
            return Ok(());
        }
        let records = self.words(HEADER, claimed.min(PRINTF_BUFFER_SIZE) / 8)?;
        let mut out = io::BufWriter::new(io::stdout().lock());
        // A closed standard output is not the launch's failure.
        let _ = write_records(&mut out, &records, info, data).and_then(|()| out.flush());
        Ok(())
    }

    fn words(&self, offset: usize, count: usize) -> Result<Vec<u64>, Failure> {
        let (host, extent) = (HostMemory::allocate(count * 8, 1)?, [count * 8, 1, 1]);
        self.0.read(Layout::packed(offset, extent), &host, Layout::packed(0, extent), extent)?;
        Ok(host.to_vec().as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect())
    }
}

/// Stops at the first record that was claimed but did not fit.
fn write_records(out: &mut impl Write, mut words: &[u64], info: &KernelInfo, data: &ProgramData) -> io::Result<()> {
    while let Some((&site, rest)) = words.split_first()
        && let Some(operands) = usize::try_from(site).ok().and_then(|site| info.printf_sites.get(site))
        && let Some((values, rest)) = rest.split_at_checked(operands.len())
    {
        out.write_all(&format::call(operands.iter().copied().zip(values.iter().copied()), &data.bytes))?;
        words = rest;
    }
    Ok(())
}
