//! Copies between OpenGL's objects and host memory.

use std::sync::Arc;

use cruller_runtime::device::{Failure, ImageKind, ImageShape};
use cruller_runtime::{HostMemory, Original};

use super::api::*;
use super::format::Format;
use super::group::{Current, Group};
use super::object::{Contents, Level, Object, Store, error_of};

/// An object that a memory object is a copy of.
pub struct Copied {
    pub group: Arc<Group>,
    pub object: Object,
    /// What it held when it was shared.
    pub contents: Contents,
}

impl Copied {
    /// Runs a transfer, which may count on `bytes` having the size of the object as it is.
    fn transfer(&self, bytes: &HostMemory, body: unsafe fn(Current, Object, Contents, *mut u8)) -> Result<(), Failure> {
        let (object, contents, bytes) = (self.object, self.contents, bytes.clone());
        let size = match contents {
            Contents::Bytes(store) | Contents::Texels(store, _) => store.size,
            Contents::Pixels(_, shape) => shape.format.extent(shape.size).iter().product(),
        };
        assert_eq!(bytes.len(), size, "a memory object has the size of its original");
        let problem = self.group.run(move |gl| {
            if object.contents(gl) != Ok(contents) {
                return Some("has changed its size or format since it was shared".into());
            }
            // SAFETY: the bytes have the size of these contents, and the context packs rows without gaps.
            unsafe {
                body(gl, object, contents, bytes.as_ptr());
                (gl.glFinish)();
            }
            error_of(gl).map(|code| format!("cannot be copied: OpenGL gives the error {code:#x}"))
        })?;
        problem
            .map_or(Ok(()), |problem: String| Err(Failure::Fault(format!("OpenGL object {} {problem}", object.name()))))
    }
}

impl Original for Copied {
    fn exists(&self) -> Result<bool, Failure> {
        let object = self.object;
        self.group.run(move |gl| object.exists(gl))
    }

    fn read(&self, to: &HostMemory) -> Result<(), Failure> {
        self.transfer(to, read)
    }

    fn write(&self, from: &HostMemory) -> Result<(), Failure> {
        self.transfer(from, write)
    }
}

// Each function from here on asks that its pointer be valid for the size of the contents.

unsafe fn read(gl: Current, object: Object, contents: Contents, to: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe {
        match (contents, object) {
            (Contents::Bytes(store) | Contents::Texels(store, _), _) => {
                (gl.glBindBuffer)(COPY_READ_BUFFER, store.name);
                (gl.glGetBufferSubData)(COPY_READ_BUFFER, store.offset, store.size, to);
                (gl.glBindBuffer)(COPY_READ_BUFFER, 0);
            }
            (Contents::Pixels(format, _), Object::Texture(level)) => {
                level.bound(gl, || (gl.glGetTexImage)(level.target, level.number, format.layout, format.channel, to));
            }
            (Contents::Pixels(format, shape), _) => with_framebuffer(gl, READ_FRAMEBUFFER, || {
                let [width, height, _] = sides(shape);
                (gl.glFramebufferRenderbuffer)(READ_FRAMEBUFFER, COLOR_ATTACHMENT0, RENDERBUFFER, object.name());
                (gl.glReadPixels)(0, 0, width, height, format.layout, format.channel, to);
            }),
        }
    }
}

unsafe fn write(gl: Current, object: Object, contents: Contents, from: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe {
        match (contents, object) {
            (Contents::Bytes(store) | Contents::Texels(store, _), _) => write_buffer(gl, store, from),
            (Contents::Pixels(format, shape), Object::Texture(level)) => {
                level.bound(gl, || write_texture(gl, level, format, shape, from));
            }
            (Contents::Pixels(format, shape), _) => write_renderbuffer(gl, object.name(), format, shape, from),
        }
    }
}

/// Goes through a second buffer. An immutable one refuses a direct write, and a driver may move one that is written
/// whole, without the knowledge of the other contexts.
unsafe fn write_buffer(gl: Current, store: Store, from: *const u8) {
    let mut scratch = 0;
    // SAFETY: the caller's promise, and room for one name.
    unsafe {
        (gl.glGenBuffers)(1, &raw mut scratch);
        (gl.glBindBuffer)(COPY_READ_BUFFER, scratch);
        (gl.glBufferData)(COPY_READ_BUFFER, store.size, from, STREAM_COPY);
        (gl.glBindBuffer)(COPY_WRITE_BUFFER, store.name);
        (gl.glCopyBufferSubData)(COPY_READ_BUFFER, COPY_WRITE_BUFFER, 0, store.offset, store.size);
        (gl.glBindBuffer)(COPY_WRITE_BUFFER, 0);
        (gl.glDeleteBuffers)(1, &raw const scratch);
    }
}

unsafe fn write_texture(gl: Current, level: Level, format: Format, shape: ImageShape, from: *const u8) {
    let (Level { target, number, .. }, Format { layout, channel, .. }) = (level, format);
    let [width, height, depth] = sides(shape);
    // SAFETY: the caller's promise.
    unsafe {
        match shape.kind {
            ImageKind::D1 | ImageKind::D1Buffer => {
                (gl.glTexSubImage1D)(target, number, 0, width, layout, channel, from)
            }
            ImageKind::D1Array => (gl.glTexSubImage2D)(target, number, 0, 0, width, depth, layout, channel, from),
            ImageKind::D2 => (gl.glTexSubImage2D)(target, number, 0, 0, width, height, layout, channel, from),
            ImageKind::D2Array | ImageKind::D3 => {
                (gl.glTexSubImage3D)(target, number, 0, 0, 0, width, height, depth, layout, channel, from);
            }
        }
    }
}

/// Only drawing writes a renderbuffer, so the pixels go through a texture.
unsafe fn write_renderbuffer(gl: Current, name: u32, format: Format, shape: ImageShape, from: *const u8) {
    let ([width, height, _], mut scratch) = (sides(shape), 0);
    // SAFETY: the caller's promise, and room for one name.
    unsafe {
        (gl.glGenTextures)(1, &raw mut scratch);
        (gl.glBindTexture)(TEXTURE_2D, scratch);
        (gl.glTexImage2D)(TEXTURE_2D, 0, format.internal, width, height, 0, format.layout, format.channel, from);
        with_framebuffer(gl, READ_FRAMEBUFFER, || {
            (gl.glFramebufferTexture2D)(READ_FRAMEBUFFER, COLOR_ATTACHMENT0, TEXTURE_2D, scratch, 0);
            with_framebuffer(gl, DRAW_FRAMEBUFFER, || {
                (gl.glFramebufferRenderbuffer)(DRAW_FRAMEBUFFER, COLOR_ATTACHMENT0, RENDERBUFFER, name);
                (gl.glBlitFramebuffer)(0, 0, width, height, 0, 0, width, height, COLOR_BUFFER_BIT, NEAREST);
            });
        });
        (gl.glDeleteTextures)(1, &raw const scratch);
    }
}

fn with_framebuffer(gl: Current, target: u32, body: impl FnOnce()) {
    let mut name = 0;
    // SAFETY: there is room for one name.
    unsafe {
        (gl.glGenFramebuffers)(1, &raw mut name);
        (gl.glBindFramebuffer)(target, name);
        body();
        (gl.glDeleteFramebuffers)(1, &raw const name);
    }
}

fn sides(shape: ImageShape) -> [i32; 3] {
    shape.size.map(|side| side as i32)
}
