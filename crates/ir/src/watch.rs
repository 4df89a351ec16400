//! What a checking build tells the checker, and how.
//!
//! Before any optimisation, each source access and barrier gets an [`Op::Watch`](crate::Op::Watch), which passes leave
//! in place whatever they do to the access itself. Lowering turns each into a *probe*: a store of up to four dwords to
//! [`Surface::Probe`](crate::Surface::Probe). Its address is the index of a [`Site`] above [`Checks::ITEM_BITS`], and
//! the linear local id below.
//!
//! In a probe, a pointer is a *root* and a byte offset from it, of two dwords each. A root is [`Checks::NAMED`] plus
//! the index of an argument, or plus the count of arguments and the index of a [`Variable`]. For a pointer that was
//! loaded from memory or made from a number, it is that pointer's address.

use serde::{Deserialize, Serialize};

use crate::{Fence, Loc, Space, named_enum};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Event {
    /// Takes a pointer and, for a plain or asynchronous write, the values.
    Access {
        kind: AccessKind,
        size: u32,
        align: u16,
    },
    /// Takes the pointer to an array within a larger object, and a `size_t` index, which the probe has as its offset.
    Subscript {
        length: u32,
    },
    /// Takes an image's handle with a sampler's bits in its high half, then x, y and the depth or layer, as `i32` bits.
    /// A write also takes its channels.
    Texel {
        writes: bool,
        floats: bool,
    },
    Sync(SyncKind, Fence),
    /// Probes only: a thread starts. The dwords are the group's id.
    Start,
    /// Probes only: the next 16 bytes of what the following probe writes.
    Data,
    /// Takes the pointer of an atomic that is about to happen. Its own probe follows it, by when another host thread may
    /// have seen its effect.
    BeforeAtomic,
}

named_enum! {
    AccessKind {
        Read = "read",
        Write = "write",
        /// Of a whole aggregate, whose padding need not be initialised.
        CopyRead = "copy_read",
        /// On behalf of the whole work-group.
        AsyncRead = "async_read",
        AsyncWrite = "async_write",
        /// Also a compare-and-exchange that fails.
        AtomicRead = "atomic_read",
        AtomicWrite = "atomic_write",
        AtomicUpdate = "atomic_update",
    }
}

named_enum! {
    SyncKind { Barrier = "barrier", SubGroupBarrier = "sub_group_barrier", Fence = "fence", }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub event: Event,
    pub loc: Loc,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    /// Empty if it has none.
    pub name: String,
    pub space: Space,
    pub size: u32,
    /// In the program's data, in local memory or in private memory. A variable that is only watched has none.
    pub offset: Option<u32>,
}

/// The key to a kernel's probes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checks {
    /// The first is [`Event::Start`].
    pub sites: Vec<Site>,
    pub variables: Vec<Variable>,
    /// The address of local memory's first byte, as a pointer in memory has it.
    pub local_base: u64,
    pub private_base: u64,
}

impl Checks {
    pub const ITEM_BITS: u32 = 10;
    /// No address has this bit without the one above it.
    pub const NAMED: u64 = 1 << 62;
}
