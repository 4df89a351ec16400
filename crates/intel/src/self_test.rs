//! The test that a GPU must pass before it is listed. Local memory in particular can fail without any error.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use cruller_compiler::{Compiler, Input, Options};
use cruller_runtime::device::{Arg, BufferRange, Device, Failure, Launch, NdRange};

use crate::transport::i915::Identity;

const SOURCE: &[u8] = include_bytes!("self_test.cl");
const GROUP: u32 = 64;
const ITEMS: u32 = 32 * GROUP;
const FACTOR: u32 = 0x9e37_79b1;
const PASSED: &str = "passed";

/// Whether an earlier result of the self-test counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelfTest {
    Remembered,
    Again,
}

/// Whether the device works, or what is wrong with it.
pub(crate) fn verdict(device: &dyn Device, identity: &Identity, self_test: SelfTest) -> Result<(), String> {
    let record = record_path(identity);
    if self_test == SelfTest::Remembered
        && let Some(text) = record.as_ref().and_then(|path| std::fs::read_to_string(path).ok())
        && let Some(text) = text.strip_suffix('\n')
    {
        return if text == PASSED { Ok(()) } else { Err(text.to_owned()) };
    }
    // The first failure may be a reset that another program caused.
    let result = run(device).or_else(|_| run(device));
    let text = match &result {
        Ok(()) => PASSED,
        // Remembered too, so that not every program that starts hangs the GPU again.
        Err(Failure::Fault(reason)) => reason,
        Err(passing) => return Err(passing.to_string()),
    };
    if let Some(path) = record {
        // Without a record, or with one cut short of its newline, the test just runs again next time.
        let _ = path.parent().map(std::fs::create_dir_all);
        let _ = std::fs::write(path, format!("{text}\n"));
    }
    result.map_err(|failure| failure.to_string())
}

/// A file for this GPU, this kernel and this build. A preloaded library may stand in for the first two.
fn record_path(identity: &Identity) -> Option<PathBuf> {
    let mut hasher = DefaultHasher::new();
    (identity.part, identity.revision, identity.command_parser_version, cruller_compiler::BUILD).hash(&mut hasher);
    (std::fs::read("/proc/sys/kernel/osrelease").ok(), std::env::var_os("LD_PRELOAD")).hash(&mut hasher);
    let name = format!("{:04x}-{:016x}", identity.part.pci_id, hasher.finish());
    Some(cruller_compiler::cache_directory()?.join("self-test").join(name))
}

pub(crate) fn run(device: &dyn Device) -> Result<(), Failure> {
    let outcome = Compiler::new(device.machine().clone()).build(Input::Source(SOURCE), &Options::default());
    let Some(executable) = outcome.program.as_ref().and_then(|program| program.executable()) else {
        return Err(Failure::Fault(format!("its kernel does not compile: {}", outcome.log)));
    };
    let sizes = [4 * ITEMS as usize, 4];
    let buffers = [device.allocate(sizes[0])?, device.allocate(sizes[1])?];
    for (buffer, size) in buffers.iter().zip(sizes) {
        buffer.fill(0..size, &[0])?;
    }
    let whole = |index: usize| Arg::Buffer(Some(BufferRange::new(&*buffers[index], 0, sizes[index])));
    device.load(executable)?.kernel(0)?.launch(&Launch {
        range: NdRange { dimensions: 1, offset: [0; 3], global: [ITEMS as usize, 1, 1], local: [GROUP as usize, 1, 1] },
        args: &[whole(0), whole(1), Arg::Value(&FACTOR.to_le_bytes())],
        local_size: executable.kernels[0].info.local_size,
        grants: &[],
        indirect: &[],
        printf: None,
        timed: false,
    })?;

    let mirrored = (0..ITEMS).flat_map(|id| (id ^ (GROUP - 1)).wrapping_mul(FACTOR).to_le_bytes());
    if !buffers[0].host()?.to_vec().into_iter().eq(mirrored) {
        return Err(Failure::Fault("values passed through local memory came back wrong".to_owned()));
    }
    if buffers[1].host()?.to_vec() != (ITEMS * (GROUP - 1) / 2).to_le_bytes() {
        return Err(Failure::Fault("atomic additions were lost".to_owned()));
    }
    Ok(())
}
