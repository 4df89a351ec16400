//! Finds render nodes, and asks each what it is.

use std::io;
use std::path::{Path, PathBuf};

use cruller_hw::Part;
use cruller_hw::i915::{self, DRM_MAJOR, param};
use cruller_hw::mmio::Register;

use super::node::Node;

/// A supported GPU, as its kernel driver describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub part: Part,
    pub revision: u32,
    /// Those that are not fused off.
    pub eus: u32,
    pub max_clock_mhz: Option<u32>,
    pub address_bits: u32,
    /// 0 if batches are not parsed.
    pub command_parser_version: u32,
    pub(super) maps_by_offset: bool,
}

/// Why a render node gives no device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    #[error("this user may not open it")]
    Permission,
    #[error("it cannot be used: {0}")]
    Unusable(String),
    #[error("it belongs to another vendor's GPU ({0:#06x})")]
    OtherVendor(u16),
    #[error("its kernel driver is {0}, not i915")]
    OtherDriver(String),
    #[error("the GPU with PCI id {0:#06x} is not a Gen7 to Gen11 model")]
    UnsupportedModel(u16),
    #[error("the kernel lacks {0}")]
    OldKernel(&'static str),
    #[error("it failed the self-test: {0}")]
    SelfTest(String),
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::PermissionDenied => Problem::Permission,
            _ => Problem::Unusable(error.to_string()),
        }
    }
}

pub(crate) fn render_nodes() -> Vec<PathBuf> {
    let entries = std::fs::read_dir("/dev/dri").into_iter().flatten().flatten();
    let mut nodes: Vec<_> = entries.map(|entry| entry.path()).filter(|path| minor(path).is_some()).collect();
    nodes.sort();
    nodes
}

fn minor(node: &Path) -> Option<u32> {
    node.file_name()?.to_str()?.strip_prefix("renderD")?.parse().ok()
}

fn sysfs(node: &Path, file: &str) -> Option<PathBuf> {
    Some(format!("/sys/dev/char/{DRM_MAJOR}:{}/device/{file}", minor(node)?).into())
}

fn vendor(node: &Path) -> Option<u16> {
    let text = std::fs::read_to_string(sysfs(node, "vendor")?).ok()?;
    u16::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok()
}

fn max_clock_mhz(node: &Path) -> Option<u32> {
    let mut cards = std::fs::read_dir(sysfs(node, "drm")?).ok()?.flatten();
    cards.find_map(|card| std::fs::read_to_string(card.path().join("gt_max_freq_mhz")).ok()?.trim().parse().ok())
}

/// The lower dword of the clock of the GPU behind a render node.
pub fn read_clock(node: &Path) -> io::Result<u32> {
    /// Asks for two reads of a dword, as one of a qword is unreliable. Source: `I915_REG_READ_8B_WA` in `i915_drm.h`.
    const BY_DWORDS: u64 = 1;
    let request = i915::RegRead { offset: u64::from(Register::TIMESTAMP.0) | BY_DWORDS, val: 0 };
    Ok(Node::open(node)?.ask(request)?.val as u32)
}

pub(super) fn open(path: &Path) -> Result<(Node, Identity), Problem> {
    // Opening a discrete GPU's node would wake it up.
    if let Some(vendor) = vendor(path).filter(|&vendor| vendor != Part::VENDOR_ID) {
        return Err(Problem::OtherVendor(vendor));
    }
    let node = Node::open(path)?;
    let driver = node.driver_name()?;
    if driver != "i915" {
        return Err(Problem::OtherDriver(driver));
    }
    let pci_id = node.param(param::CHIPSET_ID) as u16;
    let nominal = Part::from_pci_id(pci_id).ok_or(Problem::UnsupportedModel(pci_id))?;
    if nominal.generation().has_wide_addresses() && node.param(param::HAS_EXEC_SOFTPIN) == 0 {
        return Err(Problem::OldKernel("buffers at fixed addresses, which came with Linux 4.5"));
    }
    let eus = node.param(param::EU_TOTAL);
    let identity = Identity {
        part: nominal
            .with_counts(node.param(param::SUBSLICE_TOTAL), eus)
            .with_timestamp_hz(node.param(param::CS_TIMESTAMP_FREQUENCY)),
        revision: node.param(param::REVISION),
        eus: if eus == 0 { nominal.eus() } else { eus },
        max_clock_mhz: max_clock_mhz(path),
        // A kernel too old to say gives every model 2 GiB at least.
        address_bits: node
            .address_space_size()
            .ok()
            .and_then(u64::checked_ilog2)
            .unwrap_or(31)
            .min(i915::address_bits(nominal.model)),
        command_parser_version: node.param(param::CMD_PARSER_VERSION),
        maps_by_offset: node.param(param::MMAP_GTT_VERSION) >= 4,
    };
    Ok((node, identity))
}
