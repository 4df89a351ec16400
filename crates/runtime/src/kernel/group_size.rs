//! Chooses a local size where the application gives none.

use cruller_ir::{ArgKind, ImageDim, KernelInfo};

use crate::device::{DeviceInfo, KernelLimits};

/// Loops may take longer in some groups than in others, which this many for each compute unit even out.
const UNEVEN_GROUPS: usize = 8;

/// What a work-group may hold, in work-items.
pub(super) struct Room {
    lanes: usize,
    /// The size to aim for. It is at least a sub-group, unless `most` is less.
    budget: usize,
    /// The length to aim for along the first axis.
    row: usize,
    most: usize,
    longest: [usize; 3],
}

impl Room {
    pub fn new(global: [usize; 3], kernel: &KernelInfo, device: &DeviceInfo, limits: KernelLimits) -> Room {
        let (lanes, most) = (limits.sub_group_size, limits.max_work_group_size);
        // Small ranges get small groups, so that every compute unit has some.
        let each = if kernel.habits.has_loops { UNEVEN_GROUPS } else { 1 };
        let share = items(global) / (each * device.compute_units.max(1) as usize);
        let budget = share.min(device.preferred_work_group_size).max(lanes).min(most);
        // Images are stored and cached in tiles.
        let is_tiled =
            |kind| matches!(kind, ArgKind::Image { dim: ImageDim::D2 | ImageDim::D2Array | ImageDim::D3, .. });
        let wants_tiles = global[1] >= budget / lanes && kernel.args.iter().any(|arg| is_tiled(arg.kind));
        let row = if wants_tiles { budget.min(2 * lanes) } else { budget };
        Room { lanes, budget, row, most, longest: device.max_work_item_sizes }
    }

    /// A size that divides `global`. It has whole sub-groups along the first axis if it can, since there neighbours
    /// touch neighbouring memory.
    pub fn even(&self, global: [usize; 3]) -> [usize; 3] {
        let largest_divisor = |axis: usize, most: usize, step: usize| {
            let multiples = (1..=most.min(global[axis]).min(self.longest[axis]) / step).map(|times| times * step);
            multiples.rev().find(|&divisor| global[axis].is_multiple_of(divisor))
        };
        let x = largest_divisor(0, self.row, self.lanes)
            .or_else(|| largest_divisor(0, self.budget, 1).filter(|&x| x >= self.lanes))
            .or_else(|| largest_divisor(0, self.most, 1))
            .unwrap_or(1);
        let y = largest_divisor(1, self.budget / x, 1).unwrap_or(1);
        [x, y, largest_divisor(2, self.budget / (x * y), 1).unwrap_or(1)]
    }

    /// A size that need not divide `global`. It still does unless that wastes lanes, since each edge is another dispatch.
    pub fn any(&self, global: [usize; 3]) -> [usize; 3] {
        let along = |axis: usize, most: usize| most.min(global[axis]).min(self.longest[axis]).max(1);
        let x = along(0, self.row - self.row % self.lanes);
        let y = along(1, self.budget / x);
        let (even, full) = (self.even(global), [x, y, along(2, self.budget / (x * y))]);
        let ragged_rows = even[0] < global[0].min(4 * self.lanes) && !even[0].is_multiple_of(self.lanes);
        let few_lanes = items(even) < items(full).min(self.lanes);
        if ragged_rows || few_lanes { full } else { even }
    }
}

/// How many work-items a range or a group has, saturating.
pub(crate) fn items(size: [usize; 3]) -> usize {
    size.into_iter().fold(1, usize::saturating_mul)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOM: Room = Room { lanes: 16, budget: 256, row: 256, most: 448, longest: [448, 448, 64] };

    #[test]
    fn chosen_sizes_fill_sub_groups() {
        let cases = [
            ([1 << 20, 1, 1], [256, 1, 1]),
            ([1920, 1080, 1], [240, 1, 1]),
            ([1_000_000, 1, 1], [160, 1, 1]),
            ([1, 1, 4096], [1, 1, 64]),
            ([4, 1024, 1024], [4, 64, 1]),
            ([401 * 1009, 1, 1], [401, 1, 1]),
            ([1009, 1, 1], [1, 1, 1]),
            ([0, 5, 1], [1, 5, 1]),
        ];
        for (global, local) in cases {
            assert_eq!(ROOM.even(global), local, "{global:?}");
        }
    }

    #[test]
    fn short_rows_make_tiles() {
        let room = Room { row: 32, ..ROOM };
        assert_eq!([room.even([1920, 1080, 1]), room.any([1009, 1009, 1])], [[32, 8, 1]; 2]);
    }

    #[test]
    fn chosen_sizes_always_divide_and_fit() {
        for global in (1..700).flat_map(|x| [[x, 1, 1], [x, 700 - x, 6], [3, 2, x]]) {
            let local = ROOM.even(global);
            assert!((0..3).all(|axis| global[axis].is_multiple_of(local[axis])), "{global:?}");
            assert!(local.iter().product::<usize>() <= ROOM.most, "{global:?}");
        }
    }

    #[test]
    fn groups_are_uneven_only_where_divisors_are_poor() {
        let cases = [
            ([1009, 1, 1], [256, 1, 1]),
            ([1366, 768, 1], [256, 1, 1]),
            ([17 * 17 * 17, 1, 1], [256, 1, 1]),
            ([3, 1009, 1], [3, 85, 1]),
            ([1, 1, 1009], [1, 1, 64]),
            ([1_000_000, 1, 1], [160, 1, 1]),
            ([401 * 1009, 1, 1], [401, 1, 1]),
            ([13, 1, 1], [13, 1, 1]),
        ];
        for (global, local) in cases {
            assert_eq!(ROOM.any(global), local, "{global:?}");
        }
    }
}
