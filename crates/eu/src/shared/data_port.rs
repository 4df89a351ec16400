//! Messages that address bytes: untyped, scattered, atomic, block and scratch.

use cruller_hw::message::{Access, AtomicOp, BlockSize, Bti, Channels, Element, Simd, Space, header};

use super::{Request, atomic, element, undefined};
use crate::fault::FaultKind;
use crate::memory::Span;
use crate::quirks::Defect;
use crate::thread::{REG_BYTES, each_lane};

/// What a strict launch leaves in the bytes of a response that hardware does not define.
const GARBAGE: u64 = 0xa5c3_e197_5a3c_1e79;

/// What a message's addresses count from.
#[derive(Clone, Copy)]
enum Window {
    /// Offsets wrap at 32 bits. Outside it, reads give zero and writes are dropped.
    Surface(Span),
    /// As a surface, but offsets wrap at 64 KiB: Intel's compiler leaves a tag in their upper bits.
    Local(Span),
    Stateless {
        base: u64,
    },
}

impl Request<'_> {
    fn window(&self, space: Space) -> Result<Window, FaultKind> {
        let dispatch = self.dispatch;
        let window = match space.bti() {
            _ if space.is_a64() => Window::Stateless { base: 0 },
            bti if bti.is_stateless() => {
                let base = self.header_dword(header::BASE).unwrap_or(0) & !0x3ff;
                Window::Stateless { base: dispatch.bases.general + u64::from(base) }
            }
            Bti::LOCAL
                if dispatch.strict && dispatch.model().places_local_memory_in_kernel() && !self.local_is_placed =>
            {
                return Err(undefined("local memory is used before its index is copied from r0.0 to sr0.1"));
            }
            Bti::LOCAL => Window::Local(self.local),
            bti => match dispatch.surface(bti)? {
                surface if surface.state.is_all_memory() => Window::Stateless { base: 0 },
                surface => Window::Surface(surface.span),
            },
        };
        let is_lost = dispatch.quirks.has(Defect::FlatAddresses) && matches!(window, Window::Stateless { .. });
        Ok(if is_lost { Window::Surface(Span::EMPTY) } else { window })
    }

    /// Applies `access` to the place of `address`. It gives `None` if the bytes are not all there.
    #[inline]
    fn at<T: Default>(
        &mut self,
        window: Window,
        address: u64,
        access: impl FnOnce(Span, u64) -> Option<T>,
    ) -> Result<T, FaultKind> {
        if let Some(trace) = &mut self.trace {
            trace.addresses.push(address);
        }
        match window {
            Window::Surface(span) => Ok(access(span, address & u64::from(u32::MAX)).unwrap_or_default()),
            Window::Local(span) => Ok(access(span, address & u64::from(u16::MAX)).unwrap_or_default()),
            Window::Stateless { base } => {
                let address = base.wrapping_add(address);
                match access(self.dispatch.memory.span_from(address), 0) {
                    None if !self.dispatch.ignores_strays => Err(FaultKind::BadAddress(address)),
                    result => Ok(result.unwrap_or_default()),
                }
            }
        }
    }

    /// Moves `size` bytes between memory and element `index`, of `slot` bytes, of the data or the response.
    #[inline]
    fn transfer(
        &mut self,
        access: Access,
        window: Window,
        address: u64,
        size: usize,
        index: usize,
        slot: usize,
    ) -> Result<(), FaultKind> {
        if access == Access::Write {
            let bytes = element(self.data, index, slot).to_le_bytes();
            return self.at(window, address, |span, offset| span.write_element(offset, &bytes[..size]));
        }
        let mut bytes = if self.dispatch.strict { GARBAGE } else { 0 }.to_le_bytes();
        bytes[..size].fill(0);
        self.at(window, address, |span, offset| span.read_element(offset, &mut bytes[..size]))?;
        self.respond(index, slot, u64::from_le_bytes(bytes));
        Ok(())
    }

    fn aligned(&self, address: u64, alignment: u64) -> Result<u64, FaultKind> {
        if self.dispatch.strict && !address.is_multiple_of(alignment) {
            return Err(FaultKind::Undefined(format!("address {address:#x} must be a multiple of {alignment}")));
        }
        Ok(address)
    }

    fn address(&self, space: Space, lane: usize) -> u64 {
        element(self.addresses, lane, space.address_bytes() as usize)
    }

    fn unmasked_lanes(&self) -> u32 {
        self.lanes & self.header_dword(header::SAMPLE_MASK).unwrap_or(u32::MAX)
    }

    pub(super) fn untyped(
        &mut self,
        access: Access,
        space: Space,
        simd: Simd,
        channels: Channels,
    ) -> Result<(), FaultKind> {
        let window = self.window(space)?;
        for (part, channel) in channels.iter().enumerate() {
            for lane in each_lane(self.unmasked_lanes()) {
                let address = self.aligned(self.address(space, lane), 4)?.wrapping_add(4 * u64::from(channel));
                self.transfer(access, window, address, 4, part * simd.lanes() as usize + lane, 4)?;
            }
        }
        Ok(())
    }

    pub(super) fn scattered(
        &mut self,
        access: Access,
        space: Space,
        simd: Simd,
        element: Element,
    ) -> Result<(), FaultKind> {
        let window = self.window(space)?;
        let (size, slot) = (element.memory_bytes() as usize, element.register_bytes() as usize);
        let offset = self.header_dword(header::OFFSET).unwrap_or(0);
        let in_bytes = matches!(element, Element::Bytes(_));
        for part in 0..element.parts() as usize {
            for lane in each_lane(self.lanes) {
                let address = match self.address(space, lane) {
                    address if space.is_a64() => self.aligned(address, if in_bytes { 1 } else { 4 })?,
                    index => u64::from((index as u32).wrapping_add(offset)) * if in_bytes { 1 } else { 4 },
                };
                let address = address.wrapping_add((part * size) as u64);
                self.transfer(access, window, address, size, part * simd.lanes() as usize + lane, slot)?;
            }
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, space: Space, simd: Simd, op: AtomicOp, size: usize) -> Result<(), FaultKind> {
        let window = self.window(space)?;
        for lane in each_lane(self.unmasked_lanes()) {
            let address = self.aligned(self.address(space, lane), size as u64)?;
            let operands = [0, 1].map(|part| element(self.data, part * simd.lanes() as usize + lane, size));
            let result = self.at(window, address, |span, offset| atomic::perform(span, offset, op, size, operands))?;
            self.respond(lane, size, result);
        }
        Ok(())
    }

    pub(super) fn block(
        &mut self,
        access: Access,
        space: Space,
        size: BlockSize,
        unaligned: bool,
    ) -> Result<(), FaultKind> {
        let address = match self.header_dword(header::OFFSET).map_or(0, u64::from) {
            _ if space.is_a64() => element(self.header.unwrap_or_default(), 0, 8),
            bytes if unaligned => bytes,
            owords => owords * 16,
        };
        let address = self.aligned(address, if unaligned { 4 } else { 16 })?;
        let first = if size == BlockSize::HighOword { 4 } else { 0 };
        let dwords = first..first + size.bytes() as usize / 4;
        self.consecutive(access, self.window(space)?, address, dwords, access == Access::Write)
    }

    pub(super) fn scratch(&mut self, access: Access, offset: u16, regs: u8, per_dword: bool) -> Result<(), FaultKind> {
        let (start, bytes) = (usize::from(offset) * REG_BYTES, usize::from(regs) * REG_BYTES);
        if self.dispatch.strict && start + bytes > self.dispatch.scratch_bytes() as usize {
            return Err(undefined("a scratch access goes beyond the thread's scratch memory"));
        }
        self.consecutive(access, self.window(Space::Surface(Bti::STATELESS))?, start as u64, 0..bytes / 4, per_dword)
    }

    /// Without NoMask, the lanes repeat along the block, and each enables its dword or else its whole oword.
    /// Mesa's spills rely on that: see `spill_reg` in `elk_fs_reg_allocate.cpp`.
    fn consecutive(
        &mut self,
        access: Access,
        window: Window,
        address: u64,
        dwords: std::ops::Range<usize>,
        per_dword: bool,
    ) -> Result<(), FaultKind> {
        for (count, dword) in (0..).zip(dwords) {
            let lane = dword as u32 % self.inst.lanes();
            let enablers = if per_dword { 1 << lane } else { 15 << (lane & !3) };
            if self.lanes & enablers != 0 {
                self.transfer(access, window, address.wrapping_add(4 * count), 4, dword, 4)?;
            }
        }
        Ok(())
    }
}
