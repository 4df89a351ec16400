//! The parts of `/dev` and `/sys` through which drivers find a GPU, kept in a temporary directory.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use cruller_hw::Part;
use cruller_hw::i915::DRM_MAJOR;

use crate::REVISION;

/// A file's device and inode numbers. They identify a descriptor however it was duplicated.
pub type Inode = (u64, u64);

/// The major and minor numbers of the first render node.
pub const NODE_NUMBER: (u32, u32) = (DRM_MAJOR, 128);

const NODE: &str = "dev/dri/renderD128";
/// It can be opened, but is not listed as a device.
const PRIMARY: &str = "dev/dri/card0";
const SLOT: &str = "0000:00:02.0";
const REDIRECTED: [&str; 4] =
    ["/dev/dri", "/sys/dev/char/226:128", "/sys/class/drm", "/sys/bus/pci/devices/0000:00:02.0"];

pub fn is_redirected(path: &CStr) -> bool {
    let below = |prefix: &&str| path.to_bytes().strip_prefix(prefix.as_bytes());
    REDIRECTED.iter().filter_map(below).any(|rest| matches!(rest, [] | [b'/', ..]))
}

pub struct Tree {
    root: PathBuf,
    /// A forked child must not remove its parent's tree.
    owner: u32,
    /// The plain file that stands for the render node.
    pub node: Inode,
    /// The same for the primary node.
    pub primary: Inode,
}

impl Tree {
    pub fn create(part: Part) -> io::Result<Self> {
        let root = std::path::absolute(tempfile::Builder::new().prefix("cruller-vi915-").tempdir()?.keep())?;
        let device = format!("sys/devices/pci0000:00/{SLOT}");
        let (vendor, id) = (Part::VENDOR_ID, part.pci_id);
        let files = [
            (NODE.to_owned(), String::new()),
            (PRIMARY.to_owned(), String::new()),
            (format!("{device}/vendor"), format!("{vendor:#06x}\n")),
            (format!("{device}/device"), format!("{id:#06x}\n")),
            (format!("{device}/revision"), format!("{REVISION:#04x}\n")),
            (format!("{device}/subsystem_vendor"), format!("{vendor:#06x}\n")),
            (format!("{device}/subsystem_device"), "0x0000\n".to_owned()),
            (format!("{device}/uevent"), format!("DRIVER=i915\nPCI_ID={vendor:04X}:{id:04X}\nPCI_SLOT_NAME={SLOT}\n")),
            (format!("{device}/drm/card0/gt_max_freq_mhz"), "1000\n".to_owned()),
            (format!("{device}/drm/renderD128/uevent"), "MAJOR=226\nMINOR=128\nDEVNAME=dri/renderD128\n".to_owned()),
        ];
        let links = [
            (format!("dev/dri/by-path/pci-{SLOT}-render"), NODE.to_owned()),
            (format!("sys/bus/pci/devices/{SLOT}"), device.clone()),
            ("sys/dev/char/226:128".to_owned(), format!("{device}/drm/renderD128")),
            ("sys/class/drm/renderD128".to_owned(), format!("{device}/drm/renderD128")),
            (format!("{device}/drm/renderD128/device"), device.clone()),
            (format!("{device}/subsystem"), "sys/bus/pci".to_owned()),
            (format!("{device}/driver"), "sys/bus/pci/drivers/i915".to_owned()),
        ];
        for (path, text) in files {
            fs::write(with_parents(&root, &path)?, text)?;
        }
        for (path, target) in links {
            symlink(root.join(target), with_parents(&root, &path)?)?;
        }
        let inode = |path| fs::metadata(root.join(path)).map(|file| (file.dev(), file.ino()));
        Ok(Self { node: inode(NODE)?, primary: inode(PRIMARY)?, root, owner: std::process::id() })
    }

    /// Where a redirected path lies.
    pub fn locate(&self, path: &CStr) -> Option<CString> {
        let mut located = self.root.clone().into_os_string();
        located.push(OsStr::from_bytes(path.to_bytes()));
        CString::new(located.into_vec()).ok()
    }

    pub fn remove(&self) {
        if self.owner == std::process::id() {
            let _ = fs::remove_dir_all(&self.root);
        }
    }
}

fn with_parents(root: &Path, relative: &str) -> io::Result<PathBuf> {
    let path = root.join(relative);
    fs::create_dir_all(path.parent().unwrap_or(root))?;
    Ok(path)
}
