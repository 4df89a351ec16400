//! One value of each type.

use std::any::Any;
use std::sync::OnceLock;

/// A list that only grows, so that reading it takes no lock.
#[derive(Default)]
pub(crate) struct TypeMap(OnceLock<Box<Entry<dyn Any + Send + Sync>>>);

struct Entry<T: ?Sized> {
    rest: TypeMap,
    value: T,
}

impl TypeMap {
    /// The value of this type, which starts as the default.
    pub fn get<T: Any + Default + Send + Sync>(&self) -> &T {
        let entry = self.0.get_or_init(|| Box::new(Entry { rest: TypeMap::default(), value: T::default() }));
        entry.value.downcast_ref().unwrap_or_else(|| entry.rest.get())
    }
}
