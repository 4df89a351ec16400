//! Cuts a range into pieces whose work-groups have one size, since a walker knows only one.

use cruller_runtime::device::{Failure, NdRange};
use smallvec::SmallVec;

/// A box of equal work-groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Piece {
    /// What the kernel adds to the walker's ids.
    pub first_group: [u32; 3],
    /// The walker's first ids. They are 0 but in a [slice](Piece::slice).
    pub start: [u32; 3],
    pub groups: [u32; 3],
    pub local: [u32; 3],
    /// In each group.
    pub threads: u32,
}

impl Piece {
    pub fn items(&self) -> u32 {
        self.local.iter().product()
    }

    pub fn group_count(&self) -> u64 {
        self.groups.iter().fold(1, |count, &groups| count.saturating_mul(groups.into()))
    }

    /// The largest box of at most `most` groups that follows the first `done`: a part of a row, whole rows of one
    /// plane, or whole planes. So it does not matter where a walker's later rows start.
    pub fn slice(&self, done: u64, most: u64) -> Piece {
        let [columns, rows, planes] = self.groups.map(u64::from);
        let start @ [x, y, z] = [done % columns, done / columns % rows, done / columns / rows];
        let groups = if x != 0 || most < columns {
            [most.min(columns - x), 1, 1]
        } else if y != 0 || most < columns * rows {
            [columns, (most / columns).min(rows - y), 1]
        } else {
            [columns, rows, (most / columns / rows).min(planes - z)]
        };
        Piece { start: start.map(|id| id as u32), groups: groups.map(|count| count as u32), ..*self }
    }
}

/// The full groups, then those at the far faces, edges and corner. There is at least one piece.
pub(super) fn pieces(range: &NdRange, simd_width: u32) -> Result<SmallVec<[Piece; 1]>, Failure> {
    if (0..3).any(|axis| range.global[axis].div_ceil(range.local[axis]) > u32::MAX as usize) {
        return Err(Failure::OutOfResources("a dimension has 2^32 work-groups or more".to_owned()));
    }
    let full: [u32; 3] = std::array::from_fn(|axis| (range.global[axis] / range.local[axis]) as u32);
    let rest: [u32; 3] = std::array::from_fn(|axis| (range.global[axis] % range.local[axis]) as u32);
    let piece = |edges: u32| {
        let mut piece = Piece {
            first_group: [0; 3],
            start: [0; 3],
            groups: full,
            local: range.local.map(|size| size as u32),
            threads: 0,
        };
        for axis in (0..3).filter(|axis| edges >> axis & 1 != 0) {
            (piece.first_group[axis], piece.groups[axis], piece.local[axis]) = (full[axis], 1, rest[axis]);
        }
        piece.threads = piece.items().div_ceil(simd_width);
        (piece.threads != 0 && !piece.groups.contains(&0)).then_some(piece)
    };
    Ok((0..if rest == [0; 3] { 1 } else { 8 }).filter_map(piece).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(global: [usize; 3], local: [usize; 3]) -> Result<SmallVec<[Piece; 1]>, Failure> {
        pieces(&NdRange { dimensions: 3, offset: [0; 3], global, local }, 8)
    }

    #[test]
    fn the_pieces_hold_every_work_item() {
        for (global, count) in [([8, 6, 4], 1), ([9, 6, 4], 2), ([9, 7, 5], 8), ([1, 1, 1], 1), ([3, 7, 2], 2)] {
            let pieces = cut(global, [4, 3, 2]).unwrap();
            let items: u32 = pieces.iter().map(|piece| piece.items() * piece.groups.iter().product::<u32>()).sum();
            assert_eq!((pieces.len(), items as usize), (count, global.iter().product()));
        }
        let edge = Piece { first_group: [2, 0, 0], start: [0; 3], groups: [1, 2, 2], local: [3, 3, 2], threads: 3 };
        assert_eq!(cut([11, 6, 4], [4, 3, 2]).unwrap()[1], edge);
    }

    #[test]
    fn slices_hold_each_group_once_and_in_order() {
        let piece = cut([7, 5, 4], [1; 3]).unwrap()[0];
        for sizes in [[1, 1], [3, 9], [8, 2], [7, 70], [35, 36], [200, 200]] {
            let mut done = 0;
            for most in sizes.into_iter().cycle() {
                let Piece { start: [left, top, front], groups: [columns, rows, planes], .. } = piece.slice(done, most);
                assert!((1..=most).contains(&(columns * rows * planes).into()));
                for (y, z) in (front..front + planes).flat_map(|z| (top..top + rows).map(move |y| (y, z))) {
                    assert_eq!(u64::from((z * 5 + y) * 7 + left), done);
                    done += u64::from(columns);
                }
                if done >= 140 {
                    break;
                }
            }
            assert_eq!(done, 140);
        }
    }

    #[test]
    fn too_many_groups_are_refused() {
        assert!(cut([1 << 32, 1, 1], [1; 3]).is_err());
        assert!(cut([1 << 32, 1, 1], [2, 1, 1]).is_ok());
    }
}
