//! Sub-group operations. A sub-group is an aligned run of a warp's lanes.
//!
//! A warp's lanes need not run in step. Where the whole sub-group is known to arrive, an operation waits for it;
//! elsewhere it takes the lanes that are there.

use cranelift_entity::EntitySet;
use cruller_ir::{Block, Cfg, Dominators, Fence, Function, Loops, Uniformity};

use crate::emitter::{Emitter, Reg, emit};

pub const WARP: u32 = 32;

/// The blocks that a sub-group's remaining lanes all reach together.
pub fn converged_blocks(func: &Function, cfg: &Cfg) -> EntitySet<Block> {
    let loops = Loops::new(cfg, &Dominators::new(cfg));
    let uniformity = Uniformity::new(func, cfg, &loops, Uniformity::NO_SHARED_IDS);
    // For each position in reverse postorder, the furthest that lanes which have parted there may jump.
    let mut parted_until = vec![0; cfg.order().len()];
    loop {
        let (mut converged, mut until, mut changed) = (EntitySet::new(), 0, false);
        for (position, &block) in cfg.order().iter().enumerate() {
            until = until.max(parted_until[position]);
            let together = position >= until;
            if together {
                converged.insert(block);
            }
            for edge in func[block].terminator.edges().iter().filter(|_| !together || uniformity.is_divergent(block)) {
                let target = cfg.position(edge.to);
                until = until.max(target);
                // Going round again, parted lanes stay so through the whole loop.
                if target <= position && parted_until[target] <= position {
                    (parted_until[target], changed) = (position + 1, true);
                }
            }
        }
        if !changed {
            return converged;
        }
    }
}

impl Emitter<'_, '_> {
    /// Leaves the lanes that take part in `%sr14`, and the sub-group's first lane in `%sr15`.
    fn members(&mut self) {
        let width = self.shared.sub_group_size;
        emit!(self, "mov.u32 %sr15, %laneid");
        emit!(self, "and.b32 %sr15, %sr15, {}", WARP - width);
        match self.converged {
            true => emit!(self, "shl.b32 %sr14, {:#x}, %sr15", u32::MAX >> (WARP - width)),
            false => emit!(self, "activemask.b32 %sr14"),
        }
    }

    /// OpenCL has the whole sub-group reach it, under whatever branch. So the rest of the block may count on them too.
    pub fn sub_group_barrier(&mut self, fence: Fence) {
        self.converged = true;
        self.fence(fence);
        self.members();
        emit!(self, "bar.warp.sync %sr14");
    }

    pub fn shuffle(&mut self, to: Reg, value: Reg, lane: Reg) {
        let width = self.shared.sub_group_size;
        self.members();
        let (unpack, pack, words) = match value.ty.bits() {
            64 => (format!("mov.b64 {{%sr0, %sr1}}, {value}"), format!("mov.b64 {to}, {{%sr0, %sr1}}"), 2),
            32 => (format!("mov.b32 %sr0, {value}"), format!("mov.b32 {to}, %sr0"), 1),
            _ => (format!("cvt.u32.u16 %sr0, {value}"), format!("cvt.u16.u32 {to}, %sr0"), 1),
        };
        emit!(self, "{unpack}");
        // The high byte names the lane bits that stay the sub-group's own.
        let segments = (WARP - width) << 8 | (WARP - 1);
        (0..words).for_each(|word| emit!(self, "shfl.sync.idx.b32 %sr{word}, %sr{word}, {lane}, {segments:#x}, %sr14"));
        emit!(self, "{pack}");
    }

    pub fn first_lane(&mut self, to: Reg, condition: Reg) {
        self.ballot(to, condition);
        emit!(self, "brev.b32 {to}, {to}");
        emit!(self, "clz.b32 {to}, {to}");
    }

    pub fn ballot(&mut self, to: Reg, condition: Reg) {
        self.members();
        emit!(self, "vote.sync.ballot.b32 {to}, {condition}, %sr14");
        emit!(self, "shr.u32 {to}, {to}, %sr15");
        emit!(self, "and.b32 {to}, {to}, {:#x}", u32::MAX >> (WARP - self.shared.sub_group_size));
    }
}
