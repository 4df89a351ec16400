//! What all of OpenCL's objects have in common.

use std::any::Any;
use std::sync::OnceLock;

use parking_lot::Mutex;

/// A place for an interface layer to keep its own data, such as a C handle, for as long as an object lives.
pub type Attachment = OnceLock<Box<dyn Any + Send + Sync>>;

pub trait Object: Any + Send + Sync {
    fn attachment(&self) -> &Attachment;
}

macro_rules! objects {
    ($($name:ty),*) => {
        $(impl crate::Object for $name {
            fn attachment(&self) -> &crate::Attachment {
                &self.attachment
            }
        })*
    };
}
pub(crate) use objects;

/// Calls to make when an object goes, the newest first. As an object's last field, it runs when the rest is freed.
#[derive(Default)]
pub(crate) struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn add(&self, call: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(call));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).rev().for_each(|call| call());
    }
}
