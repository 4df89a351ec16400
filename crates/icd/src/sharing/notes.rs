//! What an extension knows of some of the runtime's objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// A note for each of some objects, by the object's address. The object's destructor must remove it.
pub struct Notes<T>(Mutex<BTreeMap<usize, T>>);

impl<T: Clone + Send> Notes<T> {
    pub const fn new() -> Notes<T> {
        Notes(Mutex::new(BTreeMap::new()))
    }

    pub fn get<O>(&self, object: &Arc<O>) -> Option<T> {
        self.0.lock().get(&Arc::as_ptr(object).addr()).cloned()
    }

    /// Gives the call that removes the note again.
    pub fn add<O>(&'static self, object: &Arc<O>, note: T) -> impl FnOnce() + Send + use<T, O> {
        let key = Arc::as_ptr(object).addr();
        self.0.lock().insert(key, note);
        move || {
            // The note's own destructor runs with the table unlocked.
            let note = self.0.lock().remove(&key);
            drop(note);
        }
    }
}
