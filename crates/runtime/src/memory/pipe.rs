//! Pipes: a header and a ring of packets, which only kernels touch. The library's `pipe.cl` explains the header's words.

use std::sync::Arc;

use super::{Memory, MemoryFlags, Pipe, Storage};
use crate::device::Device;
use crate::{Context, Error, HostMemory, Result, require};

const HEADER_WORDS: usize = 32;
/// The word that counts the packets which writers may still reserve.
const ROOM: usize = 8;

impl Pipe {
    pub const MAX_PACKET_SIZE: u32 = 4096;
    /// Kernels count them in an `int`.
    const MAX_PACKETS: u32 = 1 << 30;

    pub fn is_offered_by(device: &dyn Device) -> bool {
        device.machine().target.has("__opencl_c_pipes")
    }

    /// The ring's length is a power of two, so that positions can wrap.
    fn slots(self) -> u32 {
        self.max_packets.next_power_of_two()
    }

    fn header(self) -> [u32; HEADER_WORDS] {
        let mut header = [0; HEADER_WORDS];
        header[..3].copy_from_slice(&[self.packet_size, self.max_packets, self.slots() - 1]);
        header[ROOM] = self.max_packets;
        header
    }
}

impl Memory {
    pub fn pipe(context: &Arc<Context>, flags: MemoryFlags, pipe: Pipe) -> Result<Arc<Memory>> {
        require(context.devices().iter().any(|device| Pipe::is_offered_by(&**device)), Error::InvalidOperation)?;
        let flags = flags.of_pipe()?;
        require((1..=Pipe::MAX_PACKET_SIZE).contains(&pipe.packet_size), Error::InvalidPipeSize)?;
        require((1..=Pipe::MAX_PACKETS).contains(&pipe.max_packets), Error::InvalidPipeSize)?;

        let header = HostMemory::copy_of(pipe.header().map(u32::to_le_bytes).as_flattened())?;
        let size = header.len() + pipe.slots() as usize * pipe.packet_size as usize;
        let (storage, home) = Storage::bytes(context, size)?;
        let written = storage.buffer(home).and_then(|buffer| buffer.write_at(0, &header));
        written.map_err(|failure| context.report(failure))?;
        Ok(Arc::new(Memory { pipe: Some(pipe), ..Memory::new(context, flags, size, storage) }))
    }

    pub fn as_pipe(&self) -> Option<Pipe> {
        self.pipe
    }
}
