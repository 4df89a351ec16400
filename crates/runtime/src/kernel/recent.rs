//! A small cache that drops the entry used longest ago.

use parking_lot::Mutex;

/// The entries used last come last.
pub(super) struct Recent<K, V, const CAPACITY: usize>(Mutex<Vec<(K, V)>>);

impl<K: PartialEq, V: Clone, const CAPACITY: usize> Recent<K, V, CAPACITY> {
    pub fn new() -> Self {
        Recent(Mutex::default())
    }

    pub fn get_or_make(&self, key: K, make: impl FnOnce(&K) -> V) -> V {
        let mut entries = self.0.lock();
        let value = match entries.iter().position(|(other, _)| *other == key) {
            Some(index) => entries.remove(index).1,
            None => make(&key),
        };
        if entries.len() == CAPACITY {
            entries.remove(0);
        }
        entries.push((key, value.clone()));
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entries_used_last_are_kept() {
        let recent = Recent::<u16, (), 16>::new();
        let is_made = |key| {
            let mut made = false;
            recent.get_or_make(key, |_| made = true);
            made
        };
        assert!((0..16).all(is_made));
        assert_eq!([0, 99, 0, 2, 1].map(is_made), [false, true, false, false, true]);
    }
}
