//! Data-port messages that address texels.

use cruller_hw::i915::swizzle;
use cruller_hw::message::{Access, AtomicOp, Bti, Channels, SlotGroup, header};
use cruller_hw::state::{ChannelSelect, SurfaceKind};

use super::{Request, atomic, element, undefined};
use crate::dispatch::Surface;
use crate::fault::FaultKind;
use crate::thread::{REG_BYTES, each_lane};

const LANES: usize = 8;

impl Request<'_> {
    fn slots(&self, group: SlotGroup) -> u32 {
        let mask = self.header_dword(header::SAMPLE_MASK).unwrap_or(u32::MAX);
        self.lanes & mask >> if group == SlotGroup::High { LANES } else { 0 }
    }

    fn coordinates(&self, lane: usize) -> [u32; 3] {
        [0, 1, 2].map(|part| element(self.addresses, part * LANES + lane, 4) as u32)
    }

    fn check_format(&self, access: Access, surface: &Surface) -> Result<(), FaultKind> {
        let (format, generation) = (surface.state.format, self.dispatch.generation());
        let is_converted = match access {
            Access::Read => format.has_typed_reads(generation),
            Access::Write => format.has_typed_writes(generation),
        };
        if self.dispatch.strict && surface.state.kind != SurfaceKind::Null && !is_converted {
            return Err(FaultKind::Undefined(format!("{generation} has no typed {access:?} of {format:?}")));
        }
        Ok(())
    }

    pub(super) fn typed(
        &mut self,
        access: Access,
        bti: Bti,
        group: SlotGroup,
        channels: Channels,
    ) -> Result<(), FaultKind> {
        let (surface, generation) = (self.dispatch.surface(bti)?, self.dispatch.generation());
        self.check_format(access, surface)?;
        for lane in each_lane(self.slots(group)) {
            let coordinates = self.coordinates(lane);
            if access == Access::Read {
                let texel = surface.texel(generation, coordinates).unwrap_or_else(|| surface.border([0; 4]));
                let texel = surface.swizzled(texel);
                for (part, channel) in channels.iter().enumerate() {
                    self.respond(part * LANES + lane, 4, texel[channel as usize].into());
                }
            } else if let Some(offset) = surface.locate(generation, coordinates) {
                let (format, mut bytes) = (surface.state.format, [0; 16]);
                format.pack(self.written_texel(surface, channels, lane), &mut bytes);
                surface.span.write(offset, &bytes[..format.bytes() as usize]);
            }
        }
        Ok(())
    }

    /// A write goes through the swizzle backwards. Where several channels select one, the first has it.
    fn written_texel(&self, surface: &Surface, channels: Channels, lane: usize) -> [u32; 4] {
        [ChannelSelect::Red, ChannelSelect::Green, ChannelSelect::Blue, ChannelSelect::Alpha].map(|stored| {
            let part = channels.iter().position(|channel| surface.state.swizzle.0[channel as usize] == stored);
            part.map_or(0, |part| element(self.data, part * LANES + lane, 4) as u32)
        })
    }

    pub(super) fn typed_atomic(&mut self, bti: Bti, group: SlotGroup, op: AtomicOp) -> Result<(), FaultKind> {
        let surface = self.dispatch.surface(bti)?;
        if surface.state.kind != SurfaceKind::Null && surface.state.format.bytes() != 4 {
            return Err(undefined("a typed atomic needs texels of one dword"));
        }
        for lane in each_lane(self.slots(group)) {
            let operands = [0, 1].map(|part| element(self.data, part * LANES + lane, 4));
            let offset = surface.locate(self.dispatch.generation(), self.coordinates(lane));
            let result = offset.and_then(|offset| atomic::perform(surface.span, offset, op, 4, operands));
            self.respond(lane, 4, result.unwrap_or(0));
        }
        Ok(())
    }

    /// Outside the surface, a read repeats the texels at the edge and a write is dropped.
    pub(super) fn media_block(&mut self, access: Access, bti: Bti, regs: u8) -> Result<(), FaultKind> {
        let Surface { state, span, swizzled_bits, .. } = self.dispatch.surface(bti)?;
        let [left, top, shape] = [0, 1, 2].map(|dword| i64::from(self.header_dword(dword).unwrap_or(0) as i32));
        let (width, height) = ((shape & 63) as usize + 1, (shape >> 16 & 63) as usize + 1);
        let (pitch, texel) = (width.next_power_of_two().max(4), i64::from(state.format.bytes()));
        for index in (0..(pitch * height).min(usize::from(regs) * REG_BYTES)).filter(|index| index % pitch < width) {
            let (x, y) = (left + (index % pitch) as i64, top + (index / pitch) as i64);
            let near_x = x.div_euclid(texel).clamp(0, i64::from(state.width) - 1) * texel + x.rem_euclid(texel);
            let near_y = y.clamp(0, i64::from(state.height) - 1);
            let column = near_x as u32 + state.x_offset * state.format.bytes();
            let offset = state.tiling.offset(state.pitch, column, near_y as u32 + state.y_offset);
            let offset = swizzle::apply(*swizzled_bits, offset);
            if access == Access::Read {
                let mut byte = [0];
                span.read(offset, &mut byte);
                self.respond(index, 1, byte[0].into());
            } else if (x, y) == (near_x, near_y) {
                span.write(offset, &[element(self.data, index, 1) as u8]);
            }
        }
        Ok(())
    }
}
