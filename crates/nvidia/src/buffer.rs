//! Memory that kernels reach. The device's own gets a pinned copy on the host once it is mapped.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use cruller_runtime::HostMemory;
use cruller_runtime::device::{DeviceBuffer, Failure, Layout};
use parking_lot::Mutex;

use crate::context::{Context, Object};
use crate::cuda::{
    ATTACH_GLOBAL, Copy3d, CopySide, Cuda, DEVICE_MEMORY, HOST_MEMORY, Handle, MAPPED_EVERYWHERE, THREAD_STREAM,
};

pub struct Buffer {
    pub memory: Object,
    size: usize,
    /// The pinning is dropped before the bytes.
    view: Mutex<Option<(Option<Object>, HostMemory)>>,
}

/// A block of rows, on the host or on the device. They share one address space.
#[derive(Clone, Copy)]
pub struct Rows {
    start: Handle,
    layout: Layout,
    on_host: bool,
}

impl Rows {
    /// Panics unless the whole block is inside `memory`.
    pub fn on_host(memory: &HostMemory, layout: Layout, extent: [usize; 3]) -> Rows {
        let span = layout.span(extent);
        Rows {
            start: memory.slice(span.start, span.len()).address() as Handle,
            layout: Layout { offset: 0, ..layout },
            on_host: true,
        }
    }

    /// One slice, as the driver's 3D copy takes it.
    pub fn side(self, z: usize, extent: [usize; 3]) -> CopySide {
        let address = self.start + self.layout.row(0, z) as Handle;
        let memory_type = if self.on_host { HOST_MEMORY } else { DEVICE_MEMORY };
        let pitch = self.layout.row_pitch.max(extent[0]);
        CopySide { memory_type, host: address as usize, device: address, pitch, rows: extent[1], ..CopySide::default() }
    }
}

impl Buffer {
    pub fn new(context: &Arc<Context>, size: usize) -> Result<Buffer, Failure> {
        // SAFETY: the context is current.
        let memory = context.create(|cuda, address| unsafe { (cuda.allocate)(address, size) }, |cuda| cuda.free)?;
        Ok(Buffer { memory, size, view: Mutex::new(None) })
    }

    /// The host's own pages, which kernels reach across the bus.
    pub fn on_host(context: &Arc<Context>, pages: &HostMemory) -> Result<Buffer, Failure> {
        let memory = pin(context, pages, MAPPED_EVERYWHERE)?;
        Ok(Buffer { memory, size: pages.len(), view: Mutex::new(Some((None, pages.clone()))) })
    }

    /// Memory whose pages move to whichever side uses them. Also gives the host's view, which keeps it alive.
    pub fn managed(context: &Arc<Context>, size: usize) -> Result<(Arc<Buffer>, HostMemory), Failure> {
        // SAFETY: the context is current.
        let allocate =
            |cuda: &Cuda, address: &mut Handle| unsafe { (cuda.allocate_managed)(address, size, ATTACH_GLOBAL) };
        let memory = context.create(allocate, |cuda| cuda.free)?;
        let start = std::ptr::with_exposed_provenance(memory.handle as usize);
        // SAFETY: the host can use managed memory at its device address. A buffer's view serves for the buffer's life.
        let view = |owner| unsafe { HostMemory::from_raw(start, size, owner) };
        let buffer = Arc::new(Buffer { memory, size, view: Mutex::new(Some((None, view(None)))) });
        Ok((buffer.clone(), view(Some(buffer))))
    }

    pub fn of(buffer: &dyn DeviceBuffer) -> &Buffer {
        (buffer as &dyn Any).downcast_ref().expect("a device is only handed its own buffers")
    }

    pub fn rows(&self, layout: Layout) -> Rows {
        Rows { start: self.memory.handle, layout, on_host: false }
    }

    fn transfer(&self, to: Rows, from: Rows, extent: [usize; 3]) -> Result<(), Failure> {
        self.memory.context.run(|cuda| send_rows(cuda, THREAD_STREAM, to, from, extent))
    }

    /// Puts a fill on a stream.
    pub fn send_fill(&self, cuda: &Cuda, stream: Handle, range: Range<usize>, pattern: &[u8]) -> Result<(), Failure> {
        let start = self.memory.handle + range.start as Handle;
        if is_dword_fill(&range, pattern) {
            // SAFETY: the driver checks the range.
            return cuda
                .check(unsafe { (cuda.fill)(start, u32::from_le_bytes(dword(pattern)), range.len() / 4, stream) });
        }
        // A first piece is sent, and doubled on the device.
        let first = pattern.repeat((range.len() / pattern.len()).min(1 << 12));
        let (mut from, mut done, mut len) = (first.as_ptr() as Handle, 0, first.len());
        while len > 0 {
            // SAFETY: the source is the part already filled, or `first`, which is not pinned and so is read at once.
            cuda.check(unsafe { (cuda.copy)(start + done as Handle, from, len, stream) })?;
            done += len;
            (from, len) = (start, done.min(range.len() - done));
        }
        Ok(())
    }

    fn sync(&self, range: Range<usize>, to_host: bool) -> Result<(), Failure> {
        let (view, extent) = (self.host()?, [range.len(), 1, 1]);
        if view.address() as Handle == self.memory.handle {
            return Ok(());
        }
        let layout = Layout::packed(range.start, extent);
        let (host, device) = (Rows::on_host(&view, layout, extent), self.rows(layout));
        if to_host { self.transfer(host, device, extent) } else { self.transfer(device, host, extent) }
    }
}

/// The caller keeps the pages until it has dropped the result.
pub fn pin(context: &Arc<Context>, pages: &HostMemory, flags: u32) -> Result<Object, Failure> {
    let register = |cuda: &Cuda, address: &mut Handle| {
        *address = pages.address() as Handle;
        // SAFETY: the pages stay allocated until after they are unpinned.
        unsafe { (cuda.pin)(*address, pages.len(), flags) }
    };
    context.create(register, |cuda| cuda.unpin)
}

fn dword(pattern: &[u8]) -> [u8; 4] {
    [0, 1, 2, 3].map(|at| pattern[at % pattern.len()])
}

/// Whether the driver can make the fill by itself.
pub fn is_dword_fill(range: &Range<usize>, pattern: &[u8]) -> bool {
    pattern.chunks(4).all(|piece| dword(pattern).starts_with(piece)) && (range.start | range.len()).is_multiple_of(4)
}

/// Puts a copy on a stream.
pub fn send_rows(cuda: &Cuda, stream: Handle, to: Rows, from: Rows, extent: [usize; 3]) -> Result<(), Failure> {
    (0..extent[2]).try_for_each(|z| copy_slice(cuda, stream, to.side(z, extent), from.side(z, extent), extent))
}

fn copy_slice(cuda: &Cuda, stream: Handle, to: CopySide, from: CopySide, extent: [usize; 3]) -> Result<(), Failure> {
    let [width, height, _] = extent;
    // SAFETY: `Rows` checked the host's side, the driver checks its own, and the caller waits before either is freed.
    cuda.check(unsafe {
        match height {
            1 => (cuda.copy)(to.device, from.device, width, stream),
            _ => (cuda.copy_3d)(&Copy3d { from, to, extent: [width, height, 1] }, stream),
        }
    })
}

impl DeviceBuffer for Buffer {
    fn host(&self) -> Result<HostMemory, Failure> {
        let mut view = self.view.lock();
        if let Some((_, bytes)) = &*view {
            return Ok(bytes.clone());
        }
        let pages = HostMemory::allocate(self.size.next_multiple_of(HostMemory::PAGE), HostMemory::PAGE)?;
        // Unpinned memory is only slower.
        let pinning = pin(&self.memory.context, &pages, 0).ok();
        Ok(view.insert((pinning, pages.slice(0, self.size))).1.clone())
    }

    fn sync_to_host(&self, range: Range<usize>) -> Result<(), Failure> {
        self.sync(range, true)
    }

    fn sync_to_device(&self, range: Range<usize>) -> Result<(), Failure> {
        self.sync(range, false)
    }

    fn read(&self, layout: Layout, to: &HostMemory, to_layout: Layout, extent: [usize; 3]) -> Result<(), Failure> {
        self.transfer(Rows::on_host(to, to_layout, extent), self.rows(layout), extent)
    }

    fn write(&self, layout: Layout, from: &HostMemory, from_layout: Layout, extent: [usize; 3]) -> Result<(), Failure> {
        let (from, from_layout) = without_repeats(from, from_layout, extent)?;
        self.transfer(self.rows(layout), Rows::on_host(&from, from_layout, extent), extent)
    }

    fn copy_from(
        &self,
        layout: Layout,
        from: &dyn DeviceBuffer,
        from_layout: Layout,
        extent: [usize; 3],
    ) -> Result<(), Failure> {
        self.transfer(self.rows(layout), Buffer::of(from).rows(from_layout), extent)
    }

    fn fill(&self, range: Range<usize>, pattern: &[u8]) -> Result<(), Failure> {
        self.memory.context.run(|cuda| self.send_fill(cuda, THREAD_STREAM, range, pattern))
    }
}

/// The driver cannot repeat a row by a pitch of 0, so such a source is written out first.
pub fn without_repeats(from: &HostMemory, layout: Layout, extent: [usize; 3]) -> Result<(HostMemory, Layout), Failure> {
    if layout.row_pitch != 0 || extent[1] == 1 {
        return Ok((from.clone(), layout));
    }
    let (copy, packed) = (HostMemory::allocate(extent.iter().product(), 1)?, Layout::packed(0, extent));
    cruller_runtime::device::copy_rows(&copy, packed, from, layout, extent);
    Ok((copy, packed))
}
