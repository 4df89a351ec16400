//! The part of OpenGL 3.1 that sharing needs.
//!
//! Source: Khronos's `glcorearb.h`.

use std::ffi::{CStr, c_void};
use std::mem;

pub const TEXTURE_1D: u32 = 0x0de0;
pub const TEXTURE_2D: u32 = 0x0de1;
pub const TEXTURE_3D: u32 = 0x806f;
pub const TEXTURE_RECTANGLE: u32 = 0x84f5;
pub const TEXTURE_CUBE_MAP: u32 = 0x8513;
pub const TEXTURE_CUBE_MAP_POSITIVE_X: u32 = 0x8515;
pub const TEXTURE_CUBE_MAP_NEGATIVE_Z: u32 = 0x851a;
pub const TEXTURE_1D_ARRAY: u32 = 0x8c18;
pub const TEXTURE_2D_ARRAY: u32 = 0x8c1a;
pub const TEXTURE_BUFFER: u32 = 0x8c2a;
pub const TEXTURE_BUFFER_DATA_STORE_BINDING: u32 = 0x8c2d;
pub const TEXTURE_BUFFER_OFFSET: u32 = 0x919d;
pub const TEXTURE_WIDTH: u32 = 0x1000;
pub const TEXTURE_HEIGHT: u32 = 0x1001;
pub const TEXTURE_DEPTH: u32 = 0x8071;
pub const TEXTURE_INTERNAL_FORMAT: u32 = 0x1003;
pub const TEXTURE_BORDER: u32 = 0x1005;
pub const COPY_READ_BUFFER: u32 = 0x8f36;
pub const COPY_WRITE_BUFFER: u32 = 0x8f37;
pub const BUFFER_SIZE: u32 = 0x8764;
pub const STREAM_COPY: u32 = 0x88e2;
pub const RENDERBUFFER: u32 = 0x8d41;
pub const RENDERBUFFER_WIDTH: u32 = 0x8d42;
pub const RENDERBUFFER_HEIGHT: u32 = 0x8d43;
pub const RENDERBUFFER_INTERNAL_FORMAT: u32 = 0x8d44;
pub const RENDERBUFFER_SAMPLES: u32 = 0x8cab;
pub const READ_FRAMEBUFFER: u32 = 0x8ca8;
pub const DRAW_FRAMEBUFFER: u32 = 0x8ca9;
pub const COLOR_ATTACHMENT0: u32 = 0x8ce0;
pub const COLOR_BUFFER_BIT: u32 = 0x4000;
pub const NEAREST: u32 = 0x2600;
pub const UNPACK_ALIGNMENT: u32 = 0x0cf5;
pub const PACK_ALIGNMENT: u32 = 0x0d05;
pub const CLAMP_READ_COLOR: u32 = 0x891c;

/// Defines a table of C functions, and `load`, which fills it or finds one missing.
macro_rules! functions {
    ($table:ident { $($name:ident($($parameter:ty),*) $(-> $result:ty)?;)* }) => {
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl $table {
            /// # Safety
            /// `find` must give null, or the function of that name in a library that stays loaded.
            pub unsafe fn load(find: impl Fn(&CStr) -> *const c_void) -> Option<$table> {
                Some($table {
                    $($name: {
                        let address = find(CStr::from_bytes_until_nul(concat!(stringify!($name), "\0").as_bytes()).ok()?);
                        // SAFETY: the caller's promise, and the table has the signatures of Khronos's headers.
                        unsafe { $crate::sharing::gl::api::function_at(address) }?
                    },)*
                })
            }
        }
    };
}
pub(super) use functions;

/// # Safety
/// `F` is a function pointer, and `address` is null or such a function.
pub unsafe fn function_at<F>(address: *const c_void) -> Option<F> {
    // SAFETY: the caller's promise.
    (!address.is_null()).then(|| unsafe { mem::transmute_copy(&address) })
}

functions!(Gl {
    glGetError() -> u32;
    glFinish();
    glPixelStorei(u32, i32);
    glClampColor(u32, u32);
    glIsBuffer(u32) -> u8;
    glGenBuffers(i32, *mut u32);
    glDeleteBuffers(i32, *const u32);
    glBindBuffer(u32, u32);
    glGetBufferParameteriv(u32, u32, *mut i32);
    glBufferData(u32, usize, *const u8, u32);
    glGetBufferSubData(u32, usize, usize, *mut u8);
    glCopyBufferSubData(u32, u32, usize, usize, usize);
    glIsTexture(u32) -> u8;
    glGenTextures(i32, *mut u32);
    glDeleteTextures(i32, *const u32);
    glBindTexture(u32, u32);
    glGetTexLevelParameteriv(u32, i32, u32, *mut i32);
    glGetTexImage(u32, i32, u32, u32, *mut u8);
    glTexImage2D(u32, i32, u32, i32, i32, i32, u32, u32, *const u8);
    glTexSubImage1D(u32, i32, i32, i32, u32, u32, *const u8);
    glTexSubImage2D(u32, i32, i32, i32, i32, i32, u32, u32, *const u8);
    glTexSubImage3D(u32, i32, i32, i32, i32, i32, i32, i32, u32, u32, *const u8);
    glIsRenderbuffer(u32) -> u8;
    glBindRenderbuffer(u32, u32);
    glGetRenderbufferParameteriv(u32, u32, *mut i32);
    glGenFramebuffers(i32, *mut u32);
    glDeleteFramebuffers(i32, *const u32);
    glBindFramebuffer(u32, u32);
    glFramebufferRenderbuffer(u32, u32, u32, u32);
    glFramebufferTexture2D(u32, u32, u32, u32, i32);
    glBlitFramebuffer(i32, i32, i32, i32, i32, i32, i32, i32, u32, u32);
    glReadPixels(i32, i32, i32, i32, u32, u32, *mut u8);
});
