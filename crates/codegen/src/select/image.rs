//! Images: read through the sampler, which knows every format, and written by typed messages.

use cruller_hw::abi::{Binding, Sampler, View};
use cruller_hw::message::{Access, Channels, Message, SamplerOp, SamplerParam, Simd, SlotGroup};
use cruller_ir::{ArgKind, ImageAccess, InstData, Op, SamplerRef, Value};

use super::message::Parts;
use super::{Selector, not_lowered};
use crate::Error;
use crate::mir::Exec;

const CHANNELS: usize = 4;

fn view(op: Op) -> View {
    if matches!(op, Op::TexelLoad | Op::TexelStore) { View::Bits } else { View::Colours }
}

impl Selector<'_> {
    fn handle(&self, inst: &InstData, index: usize) -> Result<u64, Error> {
        self.func.as_const(inst.args[index]).ok_or_else(|| not_lowered(inst.op))
    }

    fn parts(&mut self, values: &[Value]) -> Parts {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    pub(super) fn read_image(&mut self, inst: &InstData) -> Result<(), Error> {
        let arg = self.handle(inst, 0)? as u16;
        // One that is also written has a single entry, or the table could not hold as many as the device promises.
        let is_written =
            matches!(self.info.args[usize::from(arg)].kind, ArgKind::Image { access: ImageAccess::ReadWrite, .. });
        let image = if is_written { Binding::TypedImage } else { Binding::SampledImage }(arg, view(inst.op));
        let is_uniform = self.exec_for(&inst.args).is_scalar();
        let exec = if is_uniform { Exec::REGISTER } else { self.code.simd };
        let has_zero_level_forms = self.code.model.has_zero_level_sampling();
        let channels = match inst.op {
            Op::ImageSample(_) => {
                let sampler = self.code.interface.sampler(match SamplerRef::from_handle(self.handle(inst, 1)?) {
                    SamplerRef::Literal(bits) => Sampler::Literal(bits),
                    SamplerRef::Arg(index) => Sampler::Arg(index),
                });
                let op = if has_zero_level_forms { SamplerOp::SampleLz } else { SamplerOp::SampleL };
                self.sample(exec, op, image, sampler, &inst.args[2..])
            }
            _ if has_zero_level_forms => self.sample(exec, SamplerOp::LdLz, image, 0, &inst.args[1..]),
            _ => self.sample(exec, SamplerOp::Ld, image, 0, &inst.args[1..]),
        };
        for (value, channel) in inst.results().zip(channels) {
            self.bind(value, if is_uniform { channel.lane(0) } else { channel });
        }
        Ok(())
    }

    pub(super) fn write_image(&mut self, inst: &InstData) -> Result<(), Error> {
        let image = self.handle(inst, 0)? as u16;
        let surface = self.code.interface.binding(Binding::TypedImage(image, view(inst.op)));
        let parts = self.parts(&inst.args[1..]);
        let (access, channels, coords) = (Access::Write, Channels::XYZW, (parts.len() - CHANNELS) as u8);
        self.code.send(self.code.simd, Simd::Simd8.lanes(), &parts, |piece| {
            let group = if piece.first == 0 { SlotGroup::Low } else { SlotGroup::High };
            Message::Typed { access, surface, group, channels, coords, header: false }
        });
        Ok(())
    }

    fn sample(&mut self, exec: Exec, op: SamplerOp, image: Binding, sampler: u8, coordinates: &[Value]) -> Parts {
        let surface = self.code.interface.binding(image);
        let mut parts = self.parts(coordinates);
        let level = op.params(self.code.generation()).iter().position(|&param| param == SamplerParam::Lod);
        if let Some(index) = level.filter(|&index| index < parts.len()) {
            parts.insert(index, 0.into());
        }
        let (simd, params, channels) = (Simd::holding(exec.lanes), parts.len() as u8, CHANNELS as u8);
        let message = Message::Sample { op, surface, sampler, simd, params, channels, half: false, header: false };
        self.code.send(exec, exec.lanes, &parts, |_| message)
    }
}
