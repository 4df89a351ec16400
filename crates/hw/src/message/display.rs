//! Messages in words, for listings and complaints.

use super::{Access, BlockSize, Bti, Channels, Element, Message, Simd, Space};
use std::fmt::{self, Display, Formatter};

impl Display for Message {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Message::Untyped { access, space, simd, channels, .. } => {
                write!(f, "untyped {access} {channels}, {simd}, {space}")
            }
            Message::Scattered { access, space, simd, element, .. } => {
                let (Element::Bytes(count) | Element::Dwords(count) | Element::Qwords(count)) = element;
                let unit = match element {
                    Element::Bytes(_) => "byte",
                    Element::Dwords(_) => "dword",
                    Element::Qwords(_) => "qword",
                };
                write!(f, "{unit} scattered {access} x{count}, {simd}, {space}")
            }
            Message::Atomic { space, simd, op, wide, .. } => {
                write!(f, "{}-bit atomic {}, {simd}, {space}", if wide { 64 } else { 32 }, op.name())
            }
            Message::Block { access, space, size, unaligned } => {
                let half = if size == BlockSize::HighOword { " in the high half" } else { "" };
                let form = if unaligned { "unaligned block" } else { "block" };
                write!(f, "{form} {access} of {} bytes{half}, {space}", size.bytes())
            }
            Message::Scratch { access, offset, regs, .. } => write!(f, "scratch {access} x{regs} at register {offset}"),
            Message::Typed { access, surface, channels, .. } => write!(f, "typed {access} {channels}, {surface}"),
            Message::TypedAtomic { surface, op, .. } => write!(f, "typed atomic {}, {surface}", op.name()),
            Message::MediaBlock { access, surface, .. } => write!(f, "media block {access}, {surface}"),
            Message::Fence { .. } => f.write_str("fence"),
            Message::LocalFence { .. } => f.write_str("local memory fence"),
            Message::RenderFence { .. } => f.write_str("render cache fence"),
            Message::SamplerFlush => f.write_str("sampler cache flush"),
            Message::Barrier => f.write_str("barrier"),
            Message::EndOfThread => f.write_str("end of thread"),
            Message::Sample { op, surface, sampler, simd, .. } => {
                write!(f, "{}, {simd}, {surface}, sampler {sampler}", op.name())
            }
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Access::Read { "read" } else { "write" })
    }
}

impl Display for Simd {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "SIMD{}", self.lanes())
    }
}

impl Display for Channels {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|channel| f.write_str(["x", "y", "z", "w"][channel as usize]))
    }
}

impl Display for Bti {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Bti::LOCAL => f.write_str("local memory"),
            bti if bti.is_stateless() => f.write_str("stateless"),
            Bti(index) => write!(f, "surface {index}"),
        }
    }
}

impl Display for Space {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Space::Surface(bti) => bti.fmt(f),
            Space::Constant(bti) => write!(f, "{bti} through the constant cache"),
            Space::A64 { .. } => f.write_str("A64"),
        }
    }
}
