//! What an extension knows of some of the runtime's objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// A note for each of some objects, by the object's address. The object's destructor must remove it.
pub struct Notes<T>(Mutex<BTreeMap<usize, T>>);

fn address<O>(object: &Arc<O>) -> usize {
    Arc::as_ptr(object).addr()
}

impl<T: Clone + Send> Notes<T> {
    pub const fn new() -> Notes<T> {
        Notes(Mutex::new(BTreeMap::new()))
    }

    pub fn get<O>(&self, object: &Arc<O>) -> Option<T> {
        self.0.lock().get(&address(object)).cloned()
    }

    /// Gives the call that removes the note again.
    pub fn add<O>(&'static self, object: &Arc<O>, note: T) -> impl FnOnce() + Send + use<T, O> {
        let key = address(object);
        self.0.lock().insert(key, note);
        move || {
            // The note's own destructor runs with the table unlocked.
            let note = self.0.lock().remove(&key);
            drop(note);
        }
    }

    /// Replaces the notes of several objects under one lock: all of them, or none if `change` refuses one. It sees each
    /// note as it was before the call. Gives the new notes.
    pub fn update<O, E>(
        &self,
        objects: &[Arc<O>],
        change: impl Fn(&O, Option<&T>) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        let mut notes = self.0.lock();
        let changed = objects.iter().map(|object| change(object, notes.get(&address(object))));
        let changed = changed.collect::<Result<Vec<T>, E>>()?;
        notes.extend(objects.iter().map(address).zip(changed.iter().cloned()));
        Ok(changed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_changes_all_of_its_notes_or_none() {
        static NOTES: Notes<u32> = Notes::new();
        let objects = [1, 2, 3].map(Arc::new);
        let [remove_first, _] = [0, 1].map(|index| NOTES.add(&objects[index], 10));
        let add_own = |object: &u32, note: Option<&u32>| note.map(|note| note + object).ok_or(*object);
        assert_eq!(NOTES.update(&objects, add_own), Err(3));
        assert_eq!(NOTES.update(&objects[..2], add_own), Ok(vec![11, 12]));
        remove_first();
        assert_eq!(objects.each_ref().map(|object| NOTES.get(object)), [None, Some(12), None]);
    }
}
