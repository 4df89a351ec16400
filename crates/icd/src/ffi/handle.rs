//! Handles: the addresses of slots that are never freed.
//!
//! A slot starts with the dispatch table, as the ICD loader demands. Any pointer can be checked against the slots
//! without reading through it, so a stale, mistyped or wild handle is an error and not a crash.

use std::any::Any;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock, Weak};

use cruller_runtime::{
    CommandBuffer, Context, DeviceQueue, Error, Event, Kernel, Memory, MutableLaunch, Object, Program, Queue, Result,
    Sampler, ensure,
};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{cl_command_type, cl_context_properties};
use parking_lot::Mutex;

use super::PropertyList;
use crate::watch;

// SAFETY: `dispatch.rs` defines it, with this type, and it never changes.
unsafe extern "C" {
    /// The table names every entry point, and they all use handles. So the linker finds it, and not an import.
    #[link_name = "cruller_icd_dispatch"]
    safe static DISPATCH: cl_icd_dispatch;
}

#[repr(C)]
struct Slot {
    dispatch: &'static cl_icd_dispatch,
    entry: Mutex<Entry>,
}

#[derive(Default)]
struct Entry {
    object: Option<Weak<dyn Any + Send + Sync>>,
    /// The application's references. With none, the handle still works while other objects keep this one alive.
    references: u32,
    held: Option<Arc<dyn Any + Send + Sync>>,
    /// Whether a query or a callback gives the application the handle with no reference, so that it may use it so.
    is_lent: bool,
}

/// Whether the application may use the handle of an object that is alive.
#[derive(PartialEq, Eq)]
enum Standing {
    Usable,
    /// Only other objects keep it alive, and for a time that the application cannot know.
    Released,
}

/// Each chunk is twice as long as the one before.
static CHUNKS: [OnceLock<Box<[Slot]>>; 32] = [const { OnceLock::new() }; 32];
const FIRST_CHUNK: usize = 1024;
/// The oldest is reused first, so that a stale handle stays invalid for long.
static FREE: Mutex<VecDeque<&Slot>> = Mutex::new(VecDeque::new());

/// An object's hold on its slot.
struct Tenancy<T: Kind> {
    slot: &'static Slot,
    kept: T::Kept,
}

impl<T: Kind> Tenancy<T> {
    fn new(object: Weak<T>, kept: T::Kept) -> Tenancy<T> {
        let mut free = FREE.lock();
        if free.is_empty() {
            let index = CHUNKS.iter().take_while(|chunk| chunk.get().is_some()).count();
            let slots = (0..FIRST_CHUNK << index).map(|_| Slot { dispatch: &DISPATCH, entry: Mutex::default() });
            free.extend(CHUNKS[index].get_or_init(|| slots.collect()));
        }
        let slot = free.pop_front().expect("a chunk was just added");
        slot.entry.lock().object = Some(object);
        Tenancy { slot, kept }
    }

    /// An object gets its slot when it first needs one.
    fn of(object: &Arc<T>, kept: impl FnOnce() -> T::Kept) -> &Tenancy<T> {
        let tenancy = object.attachment().get_or_init(|| Box::new(Tenancy::new(Arc::downgrade(object), kept())));
        tenancy.downcast_ref().expect("only this module attaches anything")
    }
}

impl<T: Kind> Drop for Tenancy<T> {
    fn drop(&mut self) {
        *self.slot.entry.lock() = Entry::default();
        FREE.lock().push_back(self.slot);
    }
}

/// An object that has handles, and the error for a bad one.
pub trait Kind: Object {
    const INVALID: Error;
    /// What messages call it.
    const NOUN: &str;
    /// What only the C interface knows of it, and gives back when it is asked.
    type Kept: Default + Send + Sync;
}

macro_rules! kinds {
    ($($object:ty => $error:ident $noun:literal keeps $kept:ty,)*) => {
        $(impl Kind for $object {
            const INVALID: Error = Error::$error;
            const NOUN: &str = $noun;
            type Kept = $kept;
        })*
    };
}

kinds! {
    Context => InvalidContext "context" keeps PropertyList<cl_context_properties>,
    Queue => InvalidQueue "queue" keeps PropertyList,
    DeviceQueue => InvalidQueue "device queue" keeps PropertyList,
    Memory => InvalidMemory "memory object" keeps PropertyList,
    Sampler => InvalidSampler "sampler" keeps PropertyList,
    Program => InvalidProgram "program" keeps (),
    Kernel => InvalidKernel "kernel" keeps (),
    Event => InvalidEvent "event" keeps cl_command_type,
    CommandBuffer => InvalidCommandBuffer "command buffer" keeps PropertyList,
    MutableLaunch => InvalidMutableCommand "mutable command" keeps PropertyList,
}

/// A `cl_context`, a `cl_mem` and so on.
#[repr(transparent)]
pub struct Handle<T>(usize, PhantomData<fn() -> T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Handle<T> {
    pub const NULL: Handle<T> = Handle::at(0);

    pub const fn at(address: usize) -> Handle<T> {
        Handle(address, PhantomData)
    }

    /// The same handle, taken for another kind of object that shares its C type.
    pub fn cast<U>(self) -> Handle<U> {
        Handle::at(self.0)
    }

    pub fn address(self) -> usize {
        self.0
    }

    pub fn as_ptr(self) -> *mut u8 {
        std::ptr::without_provenance_mut(self.0)
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    fn slot(self) -> Option<&'static Slot> {
        CHUNKS.iter().map_while(OnceLock::get).find_map(|chunk| {
            let offset = self.0.checked_sub(chunk.as_ptr().addr())?;
            chunk.get(offset / size_of::<Slot>()).filter(|_| offset.is_multiple_of(size_of::<Slot>()))
        })
    }
}

fn slot_of<T: Kind>(object: &Arc<T>) -> &'static Slot {
    Tenancy::of(object, T::Kept::default).slot
}

/// Keeps something with a new object. One that has a handle already stays as it is.
pub fn keep<T: Kind>(object: Arc<T>, kept: T::Kept) -> Arc<T> {
    Tenancy::of(&object, || kept);
    object
}

pub fn kept<T: Kind>(object: &Arc<T>) -> &T::Kept {
    &Tenancy::of(object, T::Kept::default).kept
}

impl<T: Kind> Handle<T> {
    /// The object's handle, with no new reference.
    pub fn of(object: &Arc<T>) -> Handle<T> {
        slot_of(object).entry.lock().is_lent = true;
        Handle::for_slot(slot_of(object))
    }

    fn for_slot(slot: &'static Slot) -> Handle<T> {
        Handle::at(std::ptr::from_ref(slot).expose_provenance())
    }

    pub fn references(object: &Arc<T>) -> u32 {
        slot_of(object).entry.lock().references
    }

    /// The object's handle, with a new reference for the application.
    pub fn give(object: &Arc<T>) -> Handle<T> {
        let (handle, mut entry) = (Handle::for_slot(slot_of(object)), slot_of(object).entry.lock());
        entry.references = entry.references.saturating_add(1);
        if entry.held.is_none() {
            entry.held = Some(object.clone());
            watch::note_held(handle.0, T::NOUN);
        }
        handle
    }

    pub fn get(self) -> Result<Arc<T>> {
        let (object, standing) = self.find().ok_or_else(|| self.refusal())?;
        if standing == Standing::Released {
            watch::report_released(T::NOUN);
        }
        Ok(object)
    }

    fn find(self) -> Option<(Arc<T>, Standing)> {
        let entry = self.slot()?.entry.lock();
        let standing = if entry.references == 0 && !entry.is_lent { Standing::Released } else { Standing::Usable };
        let object = entry.object.as_ref()?.upgrade();
        // An object of another kind may be destroyed here, which locks its slot.
        drop(entry);
        Some((object?.downcast().ok()?, standing))
    }

    #[cold]
    fn refusal(self) -> Error {
        let noun = T::NOUN;
        match self.slot().map(|slot| slot.entry.lock().object.is_some()) {
            None if self.is_null() => T::INVALID.because(format!("the {noun} is null")).fix("create it first"),
            None => T::INVALID.because(format!("what is passed as the {noun} is no OpenCL object")),
            Some(true) => T::INVALID.because(format!("what is passed as the {noun} is another kind of object")),
            Some(false) => Self::released(),
        }
    }

    fn released() -> Error {
        let error = T::INVALID.because(format!("the {} has been released", T::NOUN));
        error.fix("release it once for each create or retain, after its last use")
    }

    pub fn retain(self) -> Result<()> {
        Handle::give(&self.get()?);
        Ok(())
    }

    pub fn release(self) -> Result<()> {
        // Holding the object here puts off its destruction until the slot is unlocked.
        let (object, _) = self.find().ok_or_else(|| self.refusal())?;
        let mut entry = slot_of(&object).entry.lock();
        ensure(entry.references != 0, Self::released)?;
        entry.references -= 1;
        if entry.references == 0 {
            entry.held = None;
            watch::note_released(self.0);
        }
        Ok(())
    }
}
