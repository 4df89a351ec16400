//! The process's one virtual device, and the descriptors that belong to it.

use std::collections::HashMap;
use std::error::Error;
use std::ffi::CStr;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, OnceLock, Weak};

use cruller_hw::{Model, Part};
use cruller_softgpu::{Access, Config, Gpu, Quirks};
use parking_lot::Mutex;

use crate::faults::Faults;
use crate::file::File;
use crate::object::Object;
use crate::ring::Ring;
use crate::tree::Tree;
use crate::{Errno, Result, report, require};

/// A file's device and inode numbers. They identify a descriptor however it was duplicated.
pub type Inode = (u64, u64);

/// What a descriptor of ours stands for. Each is an empty memory file.
#[derive(Clone)]
pub enum Opened {
    Node(Arc<File>),
    DmaBuf(Arc<Object>, Access),
}

pub struct Device {
    pub part: Part,
    pub gpu: Gpu,
    pub faults: Faults,
    pub tree: Tree,
    pub ring: Ring,
    /// The objects that have global names, which count from 1.
    pub named: Mutex<Vec<Weak<Object>>>,
    opened: Mutex<HashMap<Inode, Opened>>,
}

static DEVICE: OnceLock<Option<Device>> = OnceLock::new();

impl Device {
    /// The device, made on first use. If that fails, the reason is reported once and there is no device.
    pub fn get() -> Option<&'static Device> {
        let create = || {
            cruller_guest::start_log();
            Device::create().inspect_err(|error| report(error)).ok()
        };
        DEVICE.get_or_init(create).as_ref()
    }

    /// The device, if the process has looked for it.
    pub fn existing() -> Option<&'static Device> {
        DEVICE.get()?.as_ref()
    }

    fn create() -> std::result::Result<Device, Box<dyn Error>> {
        extern "C" fn remove_tree() {
            Device::existing().inspect(|device| device.tree.remove());
        }
        let variable = |name| std::env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
        let faults: Faults = variable("CRULLER_I915_FAULTS").parse()?;
        let mut part: Part = match variable("CRULLER_MODEL").as_str() {
            "" => Model::default().default_part(),
            name => name.parse()?,
        };
        part.eus_per_subslice = part.eus_per_subslice.min(faults.eus_per_subslice.unwrap_or(u32::MAX));
        let swizzles_tiles = faults.quirks.swizzles_tiles && part.model.may_swizzle_tiles();
        let gpu = Gpu::new(Config { quirks: Quirks { swizzles_tiles, ..faults.quirks }, ..Config::from_env(part)? });
        let tree = Tree::create(part).map_err(|error| format!("cannot make a temporary directory: {error}"))?;
        // SAFETY: the function lives as long as this library, and libc runs it if the library is unloaded.
        unsafe { libc::atexit(remove_tree) };
        Ok(Device { part, gpu, faults, tree, ring: Ring::default(), named: Mutex::default(), opened: Mutex::default() })
    }

    /// A new descriptor for `what`, which appears to have `size` bytes.
    pub fn open(&self, what: Opened, name: &CStr, size: u64, close_on_exec: bool) -> Result<RawFd> {
        let flags = if close_on_exec { libc::MFD_CLOEXEC } else { 0 };
        // SAFETY: the name is a C string. glibc has no function for this before 2.27.
        let fd = unsafe { libc::syscall(libc::SYS_memfd_create, name.as_ptr(), flags) } as RawFd;
        if fd < 0 {
            return Err(Errno::last());
        }
        // SAFETY: the descriptor is new and has no other owner.
        let file = std::fs::File::from(unsafe { OwnedFd::from_raw_fd(fd) });
        require(file.set_len(size).is_ok(), libc::ENOMEM)?;
        self.forget_closed();
        let inode = inode_of(file.as_raw_fd()).ok_or(Errno(libc::EIO))?;
        self.opened.lock().insert(inode, what);
        Ok(file.into_raw_fd())
    }

    /// There are too many ways to close a descriptor to watch them all, so this looks at which are left.
    fn forget_closed(&self) {
        let mut closed: Vec<Inode> = self.opened.lock().keys().copied().collect();
        let Ok(entries) = std::fs::read_dir("/proc/self/fd") else { return };
        for file in entries.flatten().filter_map(|entry| std::fs::metadata(entry.path()).ok()) {
            closed.retain(|&inode| inode != (file.dev(), file.ino()));
        }
        for inode in closed {
            let _released_after_the_lock = self.opened.lock().remove(&inode);
        }
    }

    pub fn find(&self, fd: RawFd) -> Option<Opened> {
        let inode = inode_of(fd)?;
        self.opened.lock().get(&inode).cloned()
    }

    /// Whether a file should look like the render node.
    pub fn is_node(&self, inode: Inode) -> bool {
        inode == self.tree.node || matches!(self.opened.lock().get(&inode), Some(Opened::Node(_)))
    }
}

pub fn inode_of(fd: RawFd) -> Option<Inode> {
    let mut status = std::mem::MaybeUninit::uninit();
    // SAFETY: the call fills the structure when it succeeds. It is not one that this library replaces.
    let status: libc::stat64 = unsafe {
        (libc::fstatat64(fd, c"".as_ptr(), status.as_mut_ptr(), libc::AT_EMPTY_PATH) == 0)
            .then(|| status.assume_init())?
    };
    Some((status.st_dev, status.st_ino))
}
