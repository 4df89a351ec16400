//! OpenGL's buffers, textures and renderbuffers: what they hold.

use cruller_runtime::device::{ImageKind, ImageShape};
use cruller_runtime::{Error, Result, require};
use opencl_sys::*;

use super::api::*;
use super::format::Format;
use super::group::Current;
use super::window::Exportable;

pub const INVALID_OBJECT: Error = Error::Extension(CL_INVALID_GL_OBJECT);
const INVALID_LEVEL: Error = Error::Extension(CL_INVALID_MIP_LEVEL);

/// An object as the application names it.
#[derive(Clone, Copy)]
pub enum Object {
    Buffer(u32),
    Texture(Level),
    Renderbuffer(u32),
}

/// One level of a texture, or of a cube's face.
#[derive(Clone, Copy)]
pub struct Level {
    pub name: u32,
    pub target: u32,
    pub number: i32,
    pub kind: ImageKind,
}

/// A range of a buffer object.
#[derive(Clone, Copy, PartialEq)]
pub struct Store {
    pub name: u32,
    pub offset: usize,
    pub size: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Bytes(Store),
    Pixels(Format, ImageShape),
    /// Of a buffer texture.
    Texels(Store, ImageShape),
}

impl Level {
    pub fn new(name: u32, target: u32, number: i32) -> Result<Level> {
        let kind = match target {
            TEXTURE_1D => ImageKind::D1,
            TEXTURE_1D_ARRAY => ImageKind::D1Array,
            TEXTURE_BUFFER => ImageKind::D1Buffer,
            TEXTURE_2D | TEXTURE_RECTANGLE | TEXTURE_CUBE_MAP_POSITIVE_X..=TEXTURE_CUBE_MAP_NEGATIVE_Z => ImageKind::D2,
            TEXTURE_2D_ARRAY => ImageKind::D2Array,
            TEXTURE_3D => ImageKind::D3,
            _ => return Err(Error::InvalidValue),
        };
        require(number >= 0, INVALID_LEVEL).map(|()| Level { name, target, number, kind })
    }

    /// Runs `body` with the texture bound. A binding that stayed would keep a deleted texture's memory.
    pub fn bound<T>(self, gl: Current, body: impl FnOnce() -> T) -> T {
        let is_face = (TEXTURE_CUBE_MAP_POSITIVE_X..=TEXTURE_CUBE_MAP_NEGATIVE_Z).contains(&self.target);
        // SAFETY: it takes no pointer.
        let bind = |name| unsafe { (gl.glBindTexture)(if is_face { TEXTURE_CUBE_MAP } else { self.target }, name) };
        bind(self.name);
        let result = body();
        bind(0);
        result
    }

    fn contents(self, gl: Current) -> Result<Contents> {
        // Binding fails for a texture of another target.
        require(error_of(gl).is_none(), INVALID_OBJECT)?;
        // SAFETY: each of these parameters is one integer.
        let parameter =
            |name| integer(|value| unsafe { (gl.glGetTexLevelParameteriv)(self.target, self.number, name, value) });
        let [width, height, depth] = [TEXTURE_WIDTH, TEXTURE_HEIGHT, TEXTURE_DEPTH].map(parameter);
        require(width != 0, if self.number == 0 { INVALID_OBJECT } else { INVALID_LEVEL })?;
        require(parameter(TEXTURE_BORDER) == 0, Error::InvalidOperation)?;
        let format = Format::of(parameter(TEXTURE_INTERNAL_FORMAT) as u32).ok_or(Error::InvalidImageFormat)?;
        let size = match self.kind {
            ImageKind::D1 | ImageKind::D1Buffer => [width, 1, 1],
            ImageKind::D1Array => [width, 1, height],
            ImageKind::D2 => [width, height, 1],
            ImageKind::D2Array | ImageKind::D3 => [width, height, depth],
        };
        let shape = ImageShape { kind: self.kind, format: format.image, size };
        if self.kind != ImageKind::D1Buffer {
            return Ok(Contents::Pixels(format, shape));
        }
        let (name, offset) = (parameter(TEXTURE_BUFFER_DATA_STORE_BINDING) as u32, parameter(TEXTURE_BUFFER_OFFSET));
        Ok(Contents::Texels(Store { name, offset, size: width * format.image.pixel_size() }, shape))
    }
}

impl Object {
    pub fn name(self) -> u32 {
        let (Object::Buffer(name) | Object::Texture(Level { name, .. }) | Object::Renderbuffer(name)) = self;
        name
    }

    pub fn type_code(self) -> cl_gl_object_type {
        match self {
            Object::Buffer(_) => CL_GL_OBJECT_BUFFER,
            Object::Renderbuffer(_) => CL_GL_OBJECT_RENDERBUFFER,
            Object::Texture(level) => match level.kind {
                ImageKind::D1 => CL_GL_OBJECT_TEXTURE1D,
                ImageKind::D1Array => CL_GL_OBJECT_TEXTURE1D_ARRAY,
                ImageKind::D1Buffer => CL_GL_OBJECT_TEXTURE_BUFFER,
                ImageKind::D2 => CL_GL_OBJECT_TEXTURE2D,
                ImageKind::D2Array => CL_GL_OBJECT_TEXTURE2D_ARRAY,
                ImageKind::D3 => CL_GL_OBJECT_TEXTURE3D,
            },
        }
    }

    pub fn exportable(self) -> Option<Exportable> {
        match self {
            Object::Texture(Level { name, target: TEXTURE_2D, number: 0, .. }) => Some(Exportable::Texture(name)),
            Object::Renderbuffer(name) => Some(Exportable::Renderbuffer(name)),
            _ => None,
        }
    }

    pub fn exists(self, gl: Current) -> bool {
        let is_one = match self {
            Object::Buffer(_) => gl.glIsBuffer,
            Object::Texture(_) => gl.glIsTexture,
            Object::Renderbuffer(_) => gl.glIsRenderbuffer,
        };
        // SAFETY: it takes no pointer.
        unsafe { is_one(self.name()) != 0 }
    }

    pub fn contents(self, gl: Current) -> Result<Contents> {
        require(self.exists(gl), INVALID_OBJECT)?;
        error_of(gl);
        let contents = match self {
            Object::Buffer(name) => buffer_contents(gl, name),
            Object::Texture(level) => level.bound(gl, || level.contents(gl)),
            Object::Renderbuffer(name) => renderbuffer_contents(gl, name),
        };
        // A parameter that this version of OpenGL lacks has read as 0.
        error_of(gl);
        contents
    }
}

fn buffer_contents(gl: Current, name: u32) -> Result<Contents> {
    // SAFETY: the size is one integer.
    let size = integer(|value| unsafe {
        (gl.glBindBuffer)(COPY_READ_BUFFER, name);
        (gl.glGetBufferParameteriv)(COPY_READ_BUFFER, BUFFER_SIZE, value);
        (gl.glBindBuffer)(COPY_READ_BUFFER, 0);
    });
    require(size != 0, INVALID_OBJECT)?;
    // A larger size reads as this one.
    require(size < i32::MAX as usize, Error::InvalidBufferSize)?;
    Ok(Contents::Bytes(Store { name, offset: 0, size }))
}

fn renderbuffer_contents(gl: Current, name: u32) -> Result<Contents> {
    let parameters = [RENDERBUFFER_WIDTH, RENDERBUFFER_HEIGHT, RENDERBUFFER_SAMPLES, RENDERBUFFER_INTERNAL_FORMAT];
    let [width, height, samples, internal] = parameters.map(|parameter| {
        // SAFETY: each of these parameters is one integer.
        integer(|value| unsafe {
            (gl.glBindRenderbuffer)(RENDERBUFFER, name);
            (gl.glGetRenderbufferParameteriv)(RENDERBUFFER, parameter, value);
            (gl.glBindRenderbuffer)(RENDERBUFFER, 0);
        })
    });
    require(width != 0 && height != 0, INVALID_OBJECT)?;
    require(samples == 0, Error::InvalidOperation)?;
    let format = Format::of(internal as u32).ok_or(Error::InvalidImageFormat)?;
    Ok(Contents::Pixels(format, ImageShape { kind: ImageKind::D2, format: format.image, size: [width, height, 1] }))
}

/// The answer of a query, which is 0 if it fails.
fn integer(query: impl FnOnce(*mut i32)) -> usize {
    let mut value = 0;
    query(&raw mut value);
    value.max(0) as usize
}

/// Takes the context's error.
pub fn error_of(gl: Current) -> Option<u32> {
    // SAFETY: it takes nothing.
    Some(unsafe { (gl.glGetError)() }).filter(|&code| code != 0)
}
