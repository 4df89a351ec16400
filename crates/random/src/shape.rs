//! The shape of a random kernel's launch.

use rand::prelude::*;

/// Matches `common.h`. It fills one and a half SIMD16 threads.
pub const LARGEST_GROUP: usize = 24;
const MOST_ITEMS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub dimensions: usize,
    pub global: [usize; 3],
    pub local: [usize; 3],
    pub offset: [usize; 3],
}

impl Shape {
    /// The only one in which kernels shuffle.
    pub const ROWS: Shape =
        Shape { dimensions: 1, global: [2 * LARGEST_GROUP, 1, 1], local: [LARGEST_GROUP, 1, 1], offset: [0; 3] };

    /// Mostly small groups, sometimes with a smaller one at the edge, and sometimes just a few work-items.
    pub fn generate(rng: &mut SmallRng) -> Shape {
        if rng.random_ratio(1, 3) {
            return Shape::ROWS;
        }
        let most_items = if rng.random_ratio(1, 3) { 4 } else { MOST_ITEMS };
        let (dimensions, is_ragged) = (rng.random_range(1..=3), rng.random_ratio(1, 4));
        loop {
            let mut shape = Shape { dimensions, global: [1; 3], local: [1; 3], offset: [0; 3] };
            for axis in 0..dimensions {
                let local = *[1, 1, 1, 2, 2, 3, 4, 5, 7, 8].choose(rng).expect("there is a choice");
                let missing = if is_ragged { rng.random_range(0..local) } else { 0 };
                let groups = rng.random_range(1..=[40, 12, 5][dimensions - 1]);
                (shape.local[axis], shape.global[axis]) = (local, groups * local - missing);
                shape.offset[axis] = if rng.random() { rng.random_range(0..1000) } else { 0 };
            }
            if shape.items() <= most_items && shape.local.iter().product::<usize>() <= LARGEST_GROUP {
                return shape;
            }
        }
    }

    pub fn items(&self) -> usize {
        self.global.iter().product()
    }

    pub fn is_ragged(&self) -> bool {
        (0..3).any(|axis| !self.global[axis].is_multiple_of(self.local[axis]))
    }

    /// An expression that numbers the work-items from zero.
    pub fn linear_id(&self) -> String {
        let along = |axis: usize| format!("(get_global_id({axis}) - {})", self.offset[axis]);
        let last = self.dimensions - 1;
        (0..last).rev().fold(along(last), |outer, axis| format!("({outer} * {} + {})", self.global[axis], along(axis)))
    }
}
