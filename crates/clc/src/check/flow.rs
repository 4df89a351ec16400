//! Which code can run. Clang warns of a bad operation, or of a missing `return`, only there.

use rustc_hash::FxHashSet;

use crate::ast::LabelId;

/// Whether control can get to a point in the program. In doubt, it counts as dead.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Reach {
    #[default]
    Live,
    Dead,
}

impl Reach {
    pub(crate) fn dead_if(self, condition: bool) -> Reach {
        if condition { Reach::Dead } else { self }
    }
}

#[derive(Default)]
pub(crate) struct Flow {
    here: Reach,
    /// The labels that live code has jumped to.
    reached: FxHashSet<LabelId>,
    /// The distinct values of each enumeration, in order.
    enumerations: FxHashSet<Vec<i128>>,
}

impl Flow {
    pub(crate) fn here(&self) -> Reach {
        self.here
    }

    pub(crate) fn is_live(&self) -> bool {
        self.here == Reach::Live
    }

    /// What follows is entered only from `point`. Returns the point that is left.
    pub(crate) fn continue_from(&mut self, point: Reach) -> Reach {
        std::mem::replace(&mut self.here, point)
    }

    /// What follows is also entered from `point`.
    pub(crate) fn join(&mut self, point: Reach) {
        if point == Reach::Live {
            self.here = Reach::Live;
        }
    }

    /// Control does not go on from here.
    pub(crate) fn stop(&mut self) {
        self.here = Reach::Dead;
    }

    pub(crate) fn jump(&mut self, label: LabelId) {
        if self.is_live() {
            self.reached.insert(label);
        }
        self.stop();
    }

    pub(crate) fn place(&mut self, label: LabelId) {
        if self.reached.contains(&label) {
            self.here = Reach::Live;
        }
    }

    pub(crate) fn add_enumeration(&mut self, mut values: Vec<i128>) {
        values.sort_unstable();
        values.dedup();
        self.enumerations.insert(values);
    }

    /// A `switch` with these cases is taken to handle every value that it can get.
    pub(crate) fn is_enumeration(&self, values: &[i128]) -> bool {
        self.enumerations.contains(values)
    }
}
