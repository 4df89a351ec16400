//! Lists of properties.

/// Names and values, then a 0, as the application gave them. It is empty if there was no list.
#[derive(Default)]
pub struct PropertyList<T = u64>(pub Vec<T>);

impl<T: Copy + PartialEq> PropertyList<T> {
    pub fn pairs(&self) -> impl Iterator<Item = [T; 2]> {
        self.0.as_chunks().0.iter().copied()
    }

    pub fn get(&self, name: T) -> Option<T> {
        self.pairs().find(|&[given, _]| given == name).map(|[_, value]| value)
    }
}
