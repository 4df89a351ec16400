//! Decides which form of a kernel suits a launch.
//!
//! The size of the range only picks among the few variants that a local size has. No variant's code depends on it.

use cruller_ir::{Arrangement, Variant};

use crate::{Backend, Code, Kernel, Machine};

/// Code without loops that does less work than this in a launch is over before a variant could be built.
const WORTH_A_BUILD: u64 = 1 << 15;
/// The lanes of a Gen thread that run in step. SIMD32 is two such halves.
const GEN_LANES: u32 = 16;
/// The arithmetic pipes of an execution unit. Each needs a thread of its own.
const PIPES_PER_UNIT: u64 = 2;
/// Code that spills more than this as it is would lose more by widening than it gains.
const MOST_SPILL_TO_WIDEN: u32 = 1024;

/// A launch as the application asked for it, and the room that the device has.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub global: [usize; 3],
    pub local: [usize; 3],
    /// What a group takes, with its arguments.
    pub local_bytes: u64,
    pub local_memory_size: u64,
    pub compute_units: u32,
    /// Whether those are a GPU's execution units, among which even one group's threads are shared out.
    pub is_gpu: bool,
    /// The 32-bit lanes that a thread needs to keep its compute unit busy.
    pub busy_lanes: u32,
    /// The most work-items in a group of the usual code.
    pub largest_group: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plan {
    AsAsked,
    /// The usual code, in larger groups. The kernel cannot tell.
    Regroup,
    Variant(Variant),
}

impl Shape {
    fn items(&self) -> u64 {
        self.global.iter().fold(1, |items, &size| items.saturating_mul(size as u64))
    }

    fn group_items(&self) -> u32 {
        self.local.iter().product::<usize>() as u32
    }

    fn groups(&self, axis: u8) -> usize {
        self.global[usize::from(axis)].div_ceil(self.local[usize::from(axis)])
    }
}

impl Kernel {
    fn usual_lanes(&self) -> u32 {
        match &self.code {
            Code::Gen(code) => code.simd_width.min(GEN_LANES),
            Code::Ptx(code) => code.sub_group_size,
        }
    }

    /// The best width. Narrow threads spare an EU's registers, but leave half of a host's 16-lane vectors idle.
    fn best_lanes(&self, shape: &Shape) -> u32 {
        let has_room = matches!(&self.code, Code::Gen(code) if code.scratch_bytes <= MOST_SPILL_TO_WIDEN);
        let may_widen = has_room && !self.info.habits.has_long_values && self.info.required_sub_group_size.is_none();
        self.usual_lanes().max(if may_widen { shape.busy_lanes.min(GEN_LANES) } else { 0 })
    }

    /// Whether it is SIMD32 by the compiler's own choice.
    fn is_wide(&self) -> bool {
        matches!(&self.code, Code::Gen(code) if code.simd_width > GEN_LANES)
            && self.info.required_sub_group_size.is_none()
    }

    /// Whether any local size would do.
    fn is_free(&self) -> bool {
        let info = &self.info;
        info.ignores_groups && !info.habits.cooperates && info.required_work_group_size.is_none()
    }

    pub fn plan(&self, machine: &Machine, shape: &Shape) -> Plan {
        let habits = self.info.habits;
        if !habits.may_be_rearranged {
            return Plan::AsAsked;
        }
        // NVIDIA's lanes may drift apart, so there none can count on another without a real barrier.
        let in_step = matches!(machine.backend, Backend::Gen(_));
        let stands_alone = !habits.cooperates || shape.group_items() == 1;
        let is_long = habits.has_loops || u64::from(habits.work).saturating_mul(shape.items()) >= WORTH_A_BUILD;
        let local = shape.local.map(|size| size as u32);
        if is_long && in_step && stands_alone && (self.gains_by_spreading(shape) || self.streams_lines()) {
            let local = if self.is_free() { [1; 3] } else { local };
            return Plan::Variant(Variant { local, arrangement: Arrangement::Spread });
        }
        let lanes = if is_long { self.best_lanes(shape) } else { self.usual_lanes() };
        // A quarter or more of the lanes would idle.
        let is_sparse = 4 * shape.group_items() <= 3 * shape.group_items().next_multiple_of(lanes);
        if lanes > self.usual_lanes() && (self.is_free() || local[0].is_multiple_of(lanes)) {
            return Plan::Variant(Variant { local: [1; 3], arrangement: Arrangement::Widened { lanes } });
        }
        // The JIT drops a half that no thread uses, but a GPU issues its instructions.
        let idles_half =
            shape.is_gpu && self.is_wide() && (GEN_LANES / 2 + 1..=GEN_LANES).contains(&shape.group_items());
        if self.is_free() && (is_sparse || idles_half || shape.group_items() as usize > shape.largest_group) {
            return Plan::Regroup;
        }
        if (is_long && idles_half) || (habits.has_loops && self.gains_by_narrowing(shape)) {
            return Plan::Variant(Variant { local: [1; 3], arrangement: Arrangement::Narrowed { lanes: GEN_LANES } });
        }
        let may_pack = is_long && (in_step || stands_alone);
        may_pack.then(|| packing(shape, local, lanes)).flatten().map_or(Plan::AsAsked, Plan::Variant)
    }

    /// Whether a planned variant is worth running, now that it is built. Many work-items gain by a thread each only if
    /// their work really lies across its lanes.
    pub fn gains_from(&self, built: &Kernel, shape: &Shape) -> bool {
        let is_spread = built.info.variant.is_some_and(|variant| variant.arrangement == Arrangement::Spread);
        let fills_lanes =
            built.info.lanes_of_item() == GEN_LANES && built.info.habits.work <= self.info.habits.work / 4;
        !is_spread || fills_lanes || self.gains_by_spreading(shape)
    }

    /// Whether it mostly streams vectors of a cache line each. A message for a quarter of each lane's vector would touch
    /// sixteen lines, and its elements would have to be transposed.
    fn streams_lines(&self) -> bool {
        self.info.habits.streams_wide_vectors && self.info.private_size == 0
    }

    /// Whether SIMD32 threads would be so few that some of a GPU's arithmetic pipes would have none.
    fn gains_by_narrowing(&self, shape: &Shape) -> bool {
        let has_room = 2 * shape.group_items() as usize <= shape.largest_group && shape.group_items() >= GEN_LANES;
        let is_few = shape.items().div_ceil(GEN_LANES.into()) <= PIPES_PER_UNIT * u64::from(shape.compute_units);
        shape.is_gpu && self.is_wide() && has_room && is_few
    }

    /// Whether a thread for each work-item takes fewer turns on a compute unit than the usual code needs instructions
    /// for one vector. Scalar code counts as a vector of two, since uniform values are cheaper. An execution unit takes
    /// as long for one lane as for eight, so there scalar code that fills its threads stays as it is.
    fn gains_by_spreading(&self, shape: &Shape) -> bool {
        if shape.is_gpu && self.info.habits.vector_width <= 4 && shape.group_items().is_multiple_of(GEN_LANES) {
            return false;
        }
        let turns = shape.items().div_ceil(shape.compute_units.max(1).into());
        turns <= u64::from((self.info.habits.vector_width / 2).max(2))
    }
}

fn packing(shape: &Shape, local: [u32; 3], lanes: u32) -> Option<Variant> {
    let packed = |axis, groups| Variant { local, arrangement: Arrangement::Packed { axis, groups, lanes } };
    let fits = |&groups: &u32| packed(0, groups).local_bytes(shape.local_bytes) <= shape.local_memory_size;
    // Halving bounds the number of variants that `local` arguments can cause.
    let counts = std::iter::successors(Some(lanes / shape.group_items()), |groups| Some(groups / 2));
    let groups = counts.take_while(|&groups| groups > 1).find(fits)?;
    // The first axis that fills a thread, or else the one that comes closest.
    let axis = (0..3).rev().max_by_key(|&axis| shape.groups(axis).min(groups as usize))?;
    (shape.groups(axis) > 1).then(|| packed(axis, groups))
}
