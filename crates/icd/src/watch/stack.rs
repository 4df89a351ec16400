//! Who called the driver.

use std::ffi::{CStr, c_char, c_void};
use std::{mem, ptr};

use cruller_debug::Frame;

/// The driver's own frames take up to half of these in a debug build.
const MOST_FRAMES: usize = 48;
const MOST_CALLERS: usize = 12;
/// The request to `dladdr1` for a [`LinkMap`]. Source: glibc's `dlfcn.h`.
const RTLD_DL_LINKMAP: i32 = 2;

/// The start of `struct link_map` in glibc's `link.h`.
#[repr(C)]
struct LinkMap {
    /// What the loader added to the file's addresses.
    bias: usize,
    /// Empty for the program itself.
    name: *const c_char,
}

/// Return addresses, innermost first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stack(Vec<usize>);

impl Stack {
    pub fn capture() -> Stack {
        let mut addresses = [ptr::null_mut(); MOST_FRAMES];
        // SAFETY: the array has room for as many as are asked for.
        let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), MOST_FRAMES as i32) };
        Stack(addresses[..count as usize].iter().map(|address| address.addr()).collect())
    }

    /// The application's frames: those beyond the driver and the ICD loader.
    pub fn frames(&self) -> Vec<Frame> {
        // A return address may belong to the line after its call.
        let mut frames = self.0.iter().filter_map(|address| frame_at(address - 1)).peekable();
        let driver = frames.peek().map(|first| first.module.clone());
        let is_ours = |frame: &Frame| Some(&frame.module) == driver.as_ref() || frame.module.contains("/libOpenCL");
        frames.skip_while(is_ours).take(MOST_CALLERS).collect()
    }
}

fn frame_at(address: usize) -> Option<Frame> {
    let mut map: *mut c_void = ptr::null_mut();
    // SAFETY: the address is only looked up, and zeros are a valid `Dl_info`. On success `map` points to the loader's
    // record of a module that is in use, whose name is a C string.
    let (bias, name) = unsafe {
        let found = libc::dladdr1(ptr::without_provenance(address), &mut mem::zeroed(), &mut map, RTLD_DL_LINKMAP);
        let map = map.cast::<LinkMap>().as_ref().filter(|_| found != 0)?;
        (map.bias, CStr::from_ptr(map.name).to_string_lossy())
    };
    let path = if name.is_empty() { std::env::current_exe() } else { std::path::absolute(&*name) };
    Some(Frame { module: path.ok()?.to_string_lossy().into_owned(), address: (address - bias) as u64 })
}
