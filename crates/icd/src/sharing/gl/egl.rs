//! Joining a share group through EGL.
//!
//! Sources: Khronos's `egl.h` and `eglext.h`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::os::fd::{FromRawFd, OwnedFd};
use std::ptr;
use std::sync::LazyLock;

use super::api::{Gl, functions};
use super::window::{Exportable, Exported, WindowSystem, library};

const NONE: i32 = 0x3038;
const CONFIG_ID: i32 = 0x3028;
const EXTENSIONS: i32 = 0x3055;
const OPENGL_API: u32 = 0x30a2;
const GL_TEXTURE_2D: u32 = 0x30b1;
const GL_RENDERBUFFER: u32 = 0x30b9;
const IMAGE_PRESERVED: i32 = 0x30d2;
const RESET_NOTIFICATION_STRATEGY: i32 = 0x31bd;
const LOSE_CONTEXT_ON_RESET: i32 = 0x31bf;
/// `DRM_FORMAT_MOD_INVALID`.
const NO_MODIFIER: u64 = (1 << 56) - 1;

functions!(Core {
    eglGetProcAddress(*const c_char) -> *const c_void;
    eglQueryString(usize, i32) -> *const c_char;
    eglGetCurrentContext() -> usize;
    eglQueryContext(usize, usize, i32, *mut i32) -> u32;
    eglChooseConfig(usize, *const i32, *mut usize, i32, *mut i32) -> u32;
    eglBindAPI(u32) -> u32;
    eglCreateContext(usize, usize, usize, *const i32) -> usize;
    eglMakeCurrent(usize, usize, usize, usize) -> u32;
    eglDestroyContext(usize, usize) -> u32;
    eglReleaseThread() -> u32;
});

functions!(Export {
    eglCreateImageKHR(usize, usize, u32, usize, *const i32) -> usize;
    eglDestroyImageKHR(usize, usize) -> u32;
    eglExportDMABUFImageQueryMESA(usize, usize, *mut [u8; 4], *mut c_int, *mut u64) -> u32;
    eglExportDMABUFImageMESA(usize, usize, *mut c_int, *mut i32, *mut i32) -> u32;
});

pub struct Egl {
    core: Core,
    export: Option<Export>,
    gl: Gl,
}

pub static EGL: LazyLock<Option<Egl>> = LazyLock::new(|| {
    // SAFETY: each name is looked up in EGL's own library, which is never unloaded.
    unsafe {
        let core = Core::load(library("libEGL.so.1")?)?;
        let find = |name: &CStr| (core.eglGetProcAddress)(name.as_ptr());
        Some(Egl { export: Export::load(find), gl: Gl::load(find)?, core })
    }
});

impl Egl {
    fn offers(&self, display: usize, extension: &str) -> bool {
        // SAFETY: EGL checks the display.
        let list = unsafe { (self.core.eglQueryString)(display, EXTENSIONS) };
        // SAFETY: it gives null or a C string.
        !list.is_null() && unsafe { CStr::from_ptr(list) }.to_string_lossy().split(' ').any(|name| name == extension)
    }
}

impl WindowSystem for Egl {
    fn gl(&self) -> &Gl {
        &self.gl
    }

    fn has_current_context(&self) -> bool {
        // SAFETY: it takes nothing.
        unsafe { (self.core.eglGetCurrentContext)() != 0 }
    }

    fn join(&self, display: usize, shared: usize) -> Option<usize> {
        let core = &self.core;
        // SAFETY: EGL checks its handles. Each list ends with `NONE`, and there is room for the one configuration.
        unsafe {
            let (mut id, mut config, mut count) = (0, 0, 0);
            if (core.eglQueryContext)(display, shared, CONFIG_ID, &raw mut id) == 0 {
                return None;
            }
            // A context that has no configuration gives 0, and then this one has none either.
            if id != 0 {
                (core.eglChooseConfig)(display, [CONFIG_ID, id, NONE].as_ptr(), &raw mut config, 1, &raw mut count);
            }
            (core.eglBindAPI)(OPENGL_API);
            // Contexts that share must agree on what a reset does, and EGL does not tell.
            let choices = [[NONE; 3], [RESET_NOTIFICATION_STRATEGY, LOSE_CONTEXT_ON_RESET, NONE]];
            let create = |attributes: &[i32; 3]| (core.eglCreateContext)(display, config, shared, attributes.as_ptr());
            let own = choices.iter().map(create).find(|&context| context != 0)?;
            if (core.eglMakeCurrent)(display, 0, 0, own) == 0 {
                (core.eglDestroyContext)(display, own);
                return None;
            }
            Some(own)
        }
    }

    /// An EGL display is never freed.
    fn is_open(&self, _display: usize) -> bool {
        true
    }

    fn leave(&self, display: usize, own: usize) {
        // SAFETY: EGL checks its handles.
        unsafe {
            (self.core.eglMakeCurrent)(display, 0, 0, 0);
            (self.core.eglDestroyContext)(display, own);
            (self.core.eglReleaseThread)();
        }
    }

    fn export(&self, display: usize, own: usize, object: Exportable) -> Option<Exported> {
        let export = self.export.as_ref().filter(|_| self.offers(display, "EGL_MESA_image_dma_buf_export"))?;
        let (target, name) = match object {
            Exportable::Texture(name) => (GL_TEXTURE_2D, name),
            Exportable::Renderbuffer(name) => (GL_RENDERBUFFER, name),
        };
        let (mut drm_format, mut planes, mut modifiers) = ([0; 4], 0, [NO_MODIFIER; 4]);
        let (mut descriptor, mut pitch, mut offset) = (-1, 0, 0);
        // SAFETY: EGL checks its handles. An image has four planes at most, and only one of one plane is exported.
        let is_exported = unsafe {
            let attributes = [IMAGE_PRESERVED, 1, NONE];
            let image = (export.eglCreateImageKHR)(display, own, target, name as usize, attributes.as_ptr());
            if image == 0 {
                return None;
            }
            let (format, modifiers) = (ptr::from_mut(&mut drm_format), modifiers.as_mut_ptr());
            let is_exported =
                (export.eglExportDMABUFImageQueryMESA)(display, image, format, &raw mut planes, modifiers) != 0
                    && planes == 1
                    && (export.eglExportDMABUFImageMESA)(
                        display,
                        image,
                        &raw mut descriptor,
                        &raw mut pitch,
                        &raw mut offset,
                    ) != 0;
            (export.eglDestroyImageKHR)(display, image);
            is_exported
        };
        (is_exported && descriptor >= 0).then(|| Exported {
            // SAFETY: the export has handed over this descriptor.
            descriptor: unsafe { OwnedFd::from_raw_fd(descriptor) },
            drm_format,
            modifier: Some(modifiers[0]).filter(|&modifier| modifier != NO_MODIFIER),
            offset: offset as usize,
            row_pitch: pitch as usize,
        })
    }
}
