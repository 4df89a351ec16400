//! The binding table with its surfaces, and the sampler table.

use cruller_hw::abi::{self, Binding};
use cruller_hw::state::{AddressMode, ChannelSelect, Filter, Format, SamplerState, SurfaceState};
use cruller_hw::{Layout, cache, errata};
use cruller_ir::{ArgKind, ImageAccess};
use cruller_runtime::device::{self, Addressing, SamplerMode};

use super::grid::Piece;
use super::heap::{BORDER_COLOR, Slot};
use super::states::StateWriter;
use crate::formats;
use crate::transport::Usage;

const ALPHA: usize = 3;

/// The offsets of the two tables from the base.
#[derive(Clone, Copy)]
pub(super) struct Tables {
    pub bindings: u32,
    pub samplers: u32,
}

impl StateWriter<'_, '_> {
    /// `piece` is any one: the sizes that differ among them never overflow the registers.
    pub fn tables(&mut self, piece: &Piece) -> Tables {
        let samplers = self.samplers();
        let table = self.heap.take_table(self.job.table_bytes());
        for (index, &binding) in self.abi.bindings.iter().enumerate() {
            let surface = self.surface(binding, piece) as u32;
            self.heap.state_at(table + 4 * index)[..4].copy_from_slice(&surface.to_le_bytes());
        }
        Tables { bindings: table as u32, samplers: samplers as u32 }
    }

    fn samplers(&mut self) -> usize {
        if self.abi.samplers.is_empty() {
            return 0;
        }
        let border_color = BORDER_COLOR as u32;
        let (generation, size) = (self.heap.generation, SamplerState::bytes(self.heap.generation));
        let table = self.heap.reserve(size * self.abi.samplers.len());
        for (index, &sampler) in self.abi.samplers.iter().enumerate() {
            let mode = match sampler {
                abi::Sampler::Literal(bits) => SamplerMode::from_bits(bits),
                abi::Sampler::Arg(arg) => self.sampler_arg(arg),
            };
            SamplerState { border_color, ..sampler_state(mode) }
                .write(generation, self.heap.state_at(table + size * index));
        }
        table
    }

    /// Appends the surface state of one binding, and gives its offset.
    fn surface(&mut self, binding: Binding, piece: &Piece) -> usize {
        let mut mocs = cache::mocs(self.heap.generation);
        let raw = |start: usize, size: usize| {
            SurfaceState::buffer(Format::Raw, start as u64, size.next_multiple_of(4) as u64)
        };
        let target = match binding {
            Binding::Buffer(buffer) => self.window(buffer).map(|window| (window.slot, raw(window.start, window.size))),
            Binding::Private => self
                .heap
                .resources
                .private
                .map(|object| (self.include(object, Usage::Write), raw(0, self.job.shares.bytes))),
            Binding::AllMemory => return self.heap.push(&SurfaceState { mocs, ..SurfaceState::all_memory() }),
            Binding::Overflow => {
                let block = &self.abi.overflow;
                let offset = self.heap.reserve(block.size as usize);
                self.fill(block, offset, piece);
                (block.size != 0).then(|| (Slot::HEAP, raw(self.heap.base() + offset, block.size as usize)))
            }
            Binding::SampledImage(arg, view) | Binding::TypedImage(arg, view) => {
                let (image, typed) = (self.image_arg(arg), matches!(binding, Binding::TypedImage(..)));
                let kind = self.kernel.info().args[arg as usize].kind;
                if !matches!(kind, ArgKind::Image { access: ImageAccess::Write, .. }) {
                    mocs = cache::texture_mocs(self.heap.generation);
                }
                let format =
                    if view == abi::View::Bits { formats::bits_of(image.state.format) } else { image.state.format };
                let mut state = SurfaceState { format, ..image.state };
                if !typed && errata::leaks_border_alpha(&self.heap.gpu.part, format) {
                    state.swizzle.0[ALPHA] = ChannelSelect::One;
                }
                let slot = self.heap.list(image.object(), if typed { Usage::Write } else { Usage::Read });
                // Even two launches that only read it may do so in different formats (`errata::REDESCRIBED_SURFACE`).
                self.hazards.note(slot, Usage::Write);
                Some((slot, state))
            }
        };
        let Some((slot, state)) = target else {
            return self.heap.push(&SurfaceState::null());
        };
        let offset = self.heap.push(&SurfaceState { address: self.heap.address(slot) + state.address, mocs, ..state });
        self.heap.relocate(self.heap.base() + offset + 4 * SurfaceState::address_dword(self.heap.generation), slot);
        offset
    }
}

/// Source: `sampler.inl` in Intel's compute runtime, which also rounds coordinates only for the linear filter.
fn sampler_state(mode: SamplerMode) -> SamplerState {
    let address = match mode.addressing {
        Addressing::None | Addressing::ClampToEdge => AddressMode::ClampToEdge,
        Addressing::Clamp => AddressMode::ClampToBorder,
        Addressing::Repeat => AddressMode::Wrap,
        Addressing::MirroredRepeat => AddressMode::Mirror,
    };
    let (filter, round_coordinates) = match mode.filter {
        device::Filter::Nearest => (Filter::Nearest, 0),
        device::Filter::Linear => (Filter::Linear, SamplerState::ROUND_ALL),
    };
    SamplerState {
        min_filter: filter,
        mag_filter: filter,
        pre_clamp_level: true,
        address_x: address,
        address_y: address,
        address_z: address,
        unnormalized: !mode.arrives_normalized(),
        round_coordinates,
        ..SamplerState::default()
    }
}
