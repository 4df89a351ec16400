//! The answers of the `clGet…Info` calls.

use cruller_runtime::{Error, Result, ensure};
use opencl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, cl_int, cl_version};
use smallvec::SmallVec;

use super::{Handle, Out, PropertyList, status};

/// An answer's bytes. The Rust type that it is made from must have the size of the query's C type.
#[derive(Default)]
pub struct Info(SmallVec<[u8; 32]>);

pub fn reply(room: usize, value: Out<u8>, size: Out<usize>, query: impl FnOnce() -> Result<Info>) -> cl_int {
    status(|| {
        let Info(bytes) = query()?;
        ensure(value.is_null() || bytes.len() <= room, || {
            let error =
                Error::InvalidValue.because(format!("the answer has {} bytes, but room for {room}", bytes.len()));
            error.fix("use the query's own type, or ask for the answer's size first")
        })?;
        value.set_all(&bytes);
        size.set(bytes.len());
        Ok(())
    })
}

macro_rules! numbers {
    ($($number:ty),*) => {
        $(impl From<$number> for Info {
            fn from(number: $number) -> Info {
                Info(number.to_ne_bytes()[..].into())
            }
        })*
    };
}
numbers!(u8, i32, u32, u64, isize, usize);

impl From<bool> for Info {
    fn from(truth: bool) -> Info {
        u32::from(truth).into()
    }
}

impl<T> From<Handle<T>> for Info {
    fn from(handle: Handle<T>) -> Info {
        handle.address().into()
    }
}

impl From<&str> for Info {
    fn from(text: &str) -> Info {
        Info::string(text.as_bytes())
    }
}

impl<T: Copy + Into<Info>> From<&PropertyList<T>> for Info {
    fn from(list: &PropertyList<T>) -> Info {
        Info::list(list.0.iter().copied())
    }
}

impl Info {
    pub fn string(bytes: &[u8]) -> Info {
        Info(bytes.iter().copied().chain([0]).collect())
    }

    pub fn list(items: impl IntoIterator<Item: Into<Info>>) -> Info {
        Info(items.into_iter().flat_map(|item| item.into().0).collect())
    }

    /// A `cl_name_version`.
    pub fn named(name: &str, version: cl_version) -> Info {
        let name = name.bytes().take(CL_NAME_VERSION_MAX_NAME_SIZE - 1).chain(std::iter::repeat(0));
        Info(version.to_ne_bytes().into_iter().chain(name.take(CL_NAME_VERSION_MAX_NAME_SIZE)).collect())
    }
}
