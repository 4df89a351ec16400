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

use crate::named_enum::named_enum;
use crate::{Fence, Loc, Space};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Event {
    /// Takes a pointer and, for a write that is no atomic, the values. Its load or store comes next.
    Access { kind: AccessKind, size: u32, align: u16 },
    /// Takes the pointer to an array within a larger object, and a `size_t` index, which the probe has as its offset.
    Subscript { length: u32 },
    /// Takes an image's handle with a sampler's bits in its high half, then x, y and the depth or layer, as `i32` bits.
    /// A write also takes its channels.
    Texel(TexelAccess),
    /// A fence may take its `memory_order`.
    Sync(SyncKind, Fence),
    /// Takes the pointer to a private variable, which has no value from here on.
    Declare,
    /// Takes the two pointers and the sizes of an asynchronous copy. The probe has a dword for each.
    GroupCopy,
    /// Takes values that must be initialised. The probe has the [`Taint`] of one that is not.
    Use(Use),
    /// Takes an `i1`. There is a probe only where it holds.
    Undefined(Undefined),
    /// Probes only: a loop has gone round many more times.
    Loop,
    /// Probes only: the [`Taint`]s of up to four values of `size` bytes, from the one at index `first`. A store tells
    /// those of the following write, and a load asks for those of the latest read.
    Taints { first: u8, size: u8 },
    /// Probes only: a thread starts. The dwords are the group's id.
    Start,
    /// Probes only: the next 16 bytes of what the following probe writes, if several work-items are bound to agree.
    Data(Sameness),
    /// Takes the pointer of an atomic that is about to happen. Its own probe follows it, by when another host thread may
    /// have seen its effect.
    BeforeAtomic,
    /// Takes an atomic's result. There is a probe only if the kernel uses it, since otherwise it learns nothing.
    AfterAtomic { acquires: bool },
    /// Takes the event of the asynchronous copy that has just been made.
    CopyEvent,
    /// Takes an event that the following wait names.
    Awaited,
    /// Takes the pointer to a vector of which only some lanes are accessed. All of it must lie in its object.
    Vector { size: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TexelAccess {
    /// A read or a write.
    pub kind: AccessKind,
    pub coordinates: Numbers,
    pub colour: Numbers,
}

named_enum! {
    Numbers { Integers = "integers", Floats = "floats", }
}

named_enum! {
    /// What a value is for.
    Use { Branch = "branch", Address = "address", Operand = "operand", Texel = "texel", Printed = "printed", }
}

named_enum! {
    Undefined { DivisionByZero = "division_by_zero", DivisionOverflow = "division_overflow", }
}

named_enum! {
    /// The work-items that compute a value alike.
    Sameness { Group = "group", Launch = "launch", }
}

/// How much of a value is uninitialised, and why. Zero means none of it.
///
/// From the top, the bits are the index of the [`Site`] where it began, whether it is a mere copy of part of a buffer,
/// and a bit for each of its bytes that does have a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Taint(pub u32);

impl Taint {
    pub const NONE: Taint = Taint(0);
    /// The bits of the site.
    pub const ORIGIN: u32 = u32::MAX << 9;
    const COPY: u32 = 1 << 8;
    const SET_BYTES: u32 = 0xff;

    pub fn from_site(site: u32) -> Taint {
        Taint(site << Taint::ORIGIN.trailing_zeros())
    }

    pub fn site(self) -> u32 {
        self.0 >> Taint::ORIGIN.trailing_zeros()
    }

    pub fn copied(self) -> Taint {
        Taint(self.0 | Taint::COPY)
    }

    pub fn is_copy(self) -> bool {
        self.0 & Taint::COPY != 0
    }

    pub fn of_byte(self, index: u32) -> Taint {
        if self.0 >> index & 1 == 0 { Taint(self.0 & !Taint::SET_BYTES) } else { Taint::NONE }
    }

    /// That of a value of up to eight bytes.
    pub fn of_bytes(bytes: &[Taint]) -> Taint {
        let Some(first) = bytes.iter().find(|&&byte| byte != Taint::NONE) else { return Taint::NONE };
        let set = bytes.iter().zip(0..).filter(|&(&byte, _)| byte == Taint::NONE);
        Taint(set.fold(first.0, |taint, (_, index)| taint | 1 << index))
    }
}

named_enum! {
    AccessKind {
        Read = "read",
        Write = "write",
        /// Of a piece of an aggregate, whose padding need not be initialised.
        CopyWrite = "copy_write",
        /// On behalf of the whole work-group.
        AsyncRead = "async_read",
        AsyncWrite = "async_write",
        /// Also a compare-and-exchange that fails.
        AtomicRead = "atomic_read",
        AtomicWrite = "atomic_write",
        AtomicUpdate = "atomic_update",
    }
}

impl AccessKind {
    /// Whether it is a read that is no atomic.
    pub fn is_load(self) -> bool {
        matches!(self, AccessKind::Read | AccessKind::AsyncRead)
    }

    pub fn reads(self) -> bool {
        self.is_load() || matches!(self, AccessKind::AtomicRead | AccessKind::AtomicUpdate)
    }

    pub fn writes(self) -> bool {
        !self.is_load() && self != AccessKind::AtomicRead
    }
}

named_enum! {
    /// A wait is the barrier that also ends the asynchronous copies.
    SyncKind { Barrier = "barrier", Wait = "wait", SubGroupBarrier = "sub_group_barrier", Fence = "fence", }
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
    /// The roots through which global memory may be written, if all are known.
    pub written_roots: Option<Vec<u64>>,
    /// The address of local memory's first byte, as a pointer in memory has it.
    pub local_base: u64,
    pub private_base: u64,
}

impl Checks {
    pub const ITEM_BITS: u32 = 10;
    /// The values of `memory_order_acquire`, `memory_order_release` and `memory_order_acq_rel`.
    pub const ACQUIRE: u32 = 2;
    pub const RELEASE: u32 = 3;
    pub const ACQUIRE_RELEASE: u32 = 4;
    /// No address has this bit without the one above it.
    pub const NAMED: u64 = 1 << 62;
}
