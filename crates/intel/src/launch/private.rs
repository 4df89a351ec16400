//! Where a launch's threads find their private memory.
//!
//! Each thread id has a share, since any thread may get any id. Where that is far more than the launch uses, each of
//! the launch's own threads has one instead, and a launch with too many for that runs as several batches.

use cruller_hw::abi;
use cruller_hw::state::SurfaceState;

use super::grid::Piece;

/// What a batch may take, unless one group alone needs more.
const BUDGET: u64 = 512 << 20;

/// The most threads of a group whose shares fit one surface.
pub(super) fn max_private_threads(abi: &abi::Kernel) -> u32 {
    let most = SurfaceState::MAX_RAW_BYTES.checked_div(abi.private_bytes.into());
    most.and_then(|most| most.try_into().ok()).unwrap_or(u32::MAX)
}

/// The private memory of one batch.
#[derive(Clone, Copy)]
pub(super) struct Shares {
    pub bytes: usize,
    /// As for [`abi::Source::PrivateStride`].
    pub strides: [u32; 7],
}

impl Shares {
    pub fn by_thread_id(abi: &abi::Kernel, thread_ids: u32) -> Shares {
        Shares {
            bytes: abi.private_bytes as usize * thread_ids as usize,
            strides: [abi.private_bytes, 0, 0, 0, 0, 0, 0],
        }
    }

    /// For a batch of just this part, from [`parts`].
    pub fn by_place(abi: &abi::Kernel, part: &Piece) -> Shares {
        let (item, group) = (abi.private_bytes / abi.simd_width, abi.private_bytes * part.threads);
        let ([columns, rows, planes], [width, height, _]) = (part.groups, part.local);
        let (row, plane) = (group * columns, group * columns * rows);
        Shares {
            bytes: plane as usize * planes as usize,
            strides: [0, group, row, plane, item, item * width, item * width * height],
        }
    }

    /// Whether these shares by thread id are too many for a launch of so many threads.
    pub fn are_wasteful(&self, abi: &abi::Kernel, threads: u64) -> bool {
        let used = threads.saturating_mul(abi.private_bytes.into());
        self.bytes as u64 > BUDGET.min(used.saturating_mul(4))
    }
}

/// Cuts a piece into boxes within the budget, in the order of its groups.
pub(super) fn parts(abi: &abi::Kernel, piece: Piece) -> impl Iterator<Item = Piece> + use<> {
    let mut room = (BUDGET / (u64::from(abi.private_bytes) * u64::from(piece.threads))).max(1) as u32;
    let size = piece.groups.map(|groups| {
        let taken = groups.min(room);
        room = (room / groups).max(1);
        taken
    });
    let starts = move |axis: usize| (0..piece.groups[axis]).step_by(size[axis] as usize);
    let corners = starts(2).flat_map(move |z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])));
    corners.map(move |corner| Piece {
        first_group: std::array::from_fn(|axis| piece.first_group[axis] + corner[axis]),
        groups: std::array::from_fn(|axis| size[axis].min(piece.groups[axis] - corner[axis])),
        ..piece
    })
}
