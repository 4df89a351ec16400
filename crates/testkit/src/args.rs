//! Kernel arguments.

use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;

use cruller_runtime::{ArgValue, Kernel, Memory, Queue, Result, Sampler};
use half::f16;

/// A number that a kernel and the host store alike.
pub trait Scalar: Copy + Debug + 'static {
    fn append_to(self, bytes: &mut Vec<u8>);
    fn from_bytes(bytes: &[u8]) -> Self;
}

/// What [`Program::run`](crate::Program::run) can pass: a scalar; an array or `Vec` of scalars, for a vector or a
/// struct; a [`Buffer`], an image or a sampler; [`Local`] memory; or [`Null`].
pub trait Arg {
    fn set(&self, kernel: &Kernel, index: usize) -> Result<()>;
}

macro_rules! scalars {
    ($($ty:ty),*) => {$(
        impl Scalar for $ty {
            fn append_to(self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }

            fn from_bytes(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.try_into().expect("the bytes of one value"))
            }
        }

        impl Arg for $ty {
            fn set(&self, kernel: &Kernel, index: usize) -> Result<()> {
                [*self].set(kernel, index)
            }
        }
    )*};
}

scalars!(i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64);

fn to_bytes<T: Scalar>(values: &[T]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size_of_val(values));
    values.iter().for_each(|value| value.append_to(&mut bytes));
    bytes
}

impl<T: Scalar, const N: usize> Arg for [T; N] {
    fn set(&self, kernel: &Kernel, index: usize) -> Result<()> {
        self.to_vec().set(kernel, index)
    }
}

impl<T: Scalar> Arg for Vec<T> {
    fn set(&self, kernel: &Kernel, index: usize) -> Result<()> {
        kernel.set_arg(index, ArgValue::Bytes(&to_bytes(self)))
    }
}

/// This many bytes of local memory.
pub struct Local(pub usize);

impl Arg for Local {
    fn set(&self, kernel: &Kernel, index: usize) -> Result<()> {
        kernel.set_arg(index, ArgValue::Local(self.0))
    }
}

/// A null pointer.
pub struct Null;

impl Arg for Null {
    fn set(&self, kernel: &Kernel, index: usize) -> Result<()> {
        kernel.set_arg(index, ArgValue::Null)
    }
}

impl Arg for Arc<Memory> {
    fn set(&self, kernel: &Kernel, index: usize) -> Result<()> {
        kernel.set_arg(index, ArgValue::Memory(self))
    }
}

impl Arg for Arc<Sampler> {
    fn set(&self, kernel: &Kernel, index: usize) -> Result<()> {
        kernel.set_arg(index, ArgValue::Sampler(self))
    }
}

/// A buffer of values of one type.
pub struct Buffer<T> {
    queue: Arc<Queue>,
    memory: Arc<Memory>,
    element: PhantomData<T>,
}

impl<T: Scalar> Buffer<T> {
    #[track_caller]
    pub(crate) fn new(queue: &Arc<Queue>, values: &[T]) -> Self {
        let memory = Memory::buffer_from(queue.context(), &to_bytes(values)).expect("a buffer can be made");
        Self { queue: queue.clone(), memory, element: PhantomData }
    }

    #[track_caller]
    pub fn read(&self) -> Vec<T> {
        let bytes = self.queue.read(&self.memory).expect("a buffer can be read");
        bytes.chunks(size_of::<T>()).map(T::from_bytes).collect()
    }
}

impl<T> Arg for Buffer<T> {
    fn set(&self, kernel: &Kernel, index: usize) -> Result<()> {
        self.memory.set(kernel, index)
    }
}
