//! What EGL and GLX have in common. Displays and contexts are their handles, as numbers.

use std::ffi::{CStr, c_void};
use std::os::fd::OwnedFd;
use std::ptr;

use libloading::Library;

use super::api::Gl;

/// The name of a renderbuffer, or of a 2D texture for its first level.
#[derive(Clone, Copy)]
pub enum Exportable {
    Texture(u32),
    Renderbuffer(u32),
}

/// Pixels as a dma-buf.
pub struct Exported {
    pub descriptor: OwnedFd,
    pub drm_format: [u8; 4],
    pub modifier: Option<u64>,
    pub offset: usize,
    pub row_pitch: usize,
}

pub trait WindowSystem: Sync {
    fn gl(&self) -> &Gl;

    /// On the calling thread.
    fn has_current_context(&self) -> bool;

    /// Makes a context that shares objects with `shared`, and makes it the calling thread's.
    fn join(&self, display: usize, shared: usize) -> Option<usize>;

    /// Whether the calling thread can tell that the display may still be used.
    fn is_open(&self, display: usize) -> bool;

    /// Undoes `join`, on the same thread.
    fn leave(&self, display: usize, own: usize);

    fn export(&self, _display: usize, _own: usize, _object: Exportable) -> Option<Exported> {
        None
    }
}

/// Loads a library for good, and gives the way to find its functions.
pub fn library(name: &str) -> Option<impl Fn(&CStr) -> *const c_void + use<>> {
    // SAFETY: an application that has an OpenGL context has loaded the library already.
    let library: &Library = Box::leak(Box::new(unsafe { Library::new(name) }.ok()?));
    // SAFETY: only the address is taken.
    Some(move |name: &CStr| unsafe { library.get(name.to_bytes_with_nul()) }.map_or(ptr::null(), |found| *found))
}
