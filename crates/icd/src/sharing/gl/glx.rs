//! Joining a share group through GLX, which trusts its pointers: the application promises that they are right.
//!
//! Source: Khronos's `glx.h`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::LazyLock;

use super::api::{Gl, functions};
use super::window::{WindowSystem, library};

const SCREEN: c_int = 0x800c;
const FBCONFIG_ID: c_int = 0x8013;
const RGBA_TYPE: c_int = 0x8014;
const DIRECT: c_int = 1;

functions!(Core {
    glXGetProcAddressARB(*const c_char) -> *const c_void;
    glXGetCurrentDisplay() -> usize;
    glXQueryContext(usize, usize, c_int, *mut c_int) -> c_int;
    glXChooseFBConfig(usize, c_int, *const c_int, *mut c_int) -> *mut usize;
    glXCreateNewContext(usize, usize, c_int, usize, c_int) -> usize;
    glXMakeContextCurrent(usize, usize, usize, usize) -> c_int;
    glXDestroyContext(usize, usize);
    XFree(*mut usize) -> c_int;
});

pub struct Glx {
    core: Core,
    gl: Gl,
}

pub static GLX: LazyLock<Option<Glx>> = LazyLock::new(|| {
    // SAFETY: each name is looked up in GLX's own library or the Xlib that it needs, which are never unloaded.
    unsafe {
        let core = Core::load(library("libGL.so.1").or_else(|| library("libGLX.so.0"))?)?;
        Some(Glx { gl: Gl::load(|name| (core.glXGetProcAddressARB)(name.as_ptr()))?, core })
    }
});

impl Glx {
    fn current_display(&self) -> usize {
        // SAFETY: it takes nothing.
        unsafe { (self.core.glXGetCurrentDisplay)() }
    }

    /// The context's own configuration, or the screen's first if it has none.
    fn config_of(&self, display: usize, context: usize) -> Option<usize> {
        let (core, mut screen, mut id, mut count) = (&self.core, 0, 0, 0);
        // SAFETY: the application's promise. The list of attributes ends with 0, and the answer is freed once.
        unsafe {
            (core.glXQueryContext)(display, context, SCREEN, &raw mut screen);
            (core.glXQueryContext)(display, context, FBCONFIG_ID, &raw mut id);
            let attributes = if id > 0 { [FBCONFIG_ID, id, 0] } else { [0; 3] };
            let configs = (core.glXChooseFBConfig)(display, screen, attributes.as_ptr(), &raw mut count);
            let first = (!configs.is_null() && count > 0).then(|| *configs)?;
            (core.XFree)(configs);
            Some(first)
        }
    }
}

impl WindowSystem for Glx {
    fn gl(&self) -> &Gl {
        &self.gl
    }

    fn has_current_context(&self) -> bool {
        self.current_display() != 0
    }

    fn join(&self, display: usize, shared: usize) -> Option<usize> {
        let (core, config) = (&self.core, self.config_of(display, shared)?);
        // SAFETY: the application's promise. A context of OpenGL 3.0 or later needs no drawable.
        unsafe {
            let own = (core.glXCreateNewContext)(display, config, RGBA_TYPE, shared, DIRECT);
            if own != 0 && (core.glXMakeContextCurrent)(display, 0, 0, own) == 0 {
                (core.glXDestroyContext)(display, own);
                return None;
            }
            (own != 0).then_some(own)
        }
    }

    /// Xlib frees a display that is closed, and does not tell.
    fn is_open(&self, display: usize) -> bool {
        self.current_display() == display
    }

    fn leave(&self, display: usize, own: usize) {
        // SAFETY: the display is open, and the context is this thread's own.
        unsafe {
            (self.core.glXMakeContextCurrent)(display, 0, 0, 0);
            (self.core.glXDestroyContext)(display, own);
        }
    }
}
