//! What a kernel is specialised on: the parts of a dispatch that seldom change and that decide what the code looks like.

use std::ops::Range;

use crate::ids::{IdArguments, Known};
use crate::images::{Forms, Geometry, Named};
use crate::layout::{CHANNELS, Frame, Layout};
use crate::ssa::{Address, Facts};
use cruller_eu::dispatch::{Dispatch, Payload};
use cruller_eu::thread::REG_BYTES;

/// Elements in a [`Run`].
pub const RUN: usize = 8;

const LARGEST_LOCAL_ID: u32 = 1023;

/// From this many instructions on, the time that translation takes counts for more than the last of the code's speed.
pub const LARGE_PROGRAM: usize = 16_384;

/// Eight elements of the per-thread payload that are the same constants in each thread, plus one number of its own.
/// Local ids nearly always are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// Bytes into the per-thread payload.
    pub start: usize,
    pub element: usize,
    /// An index into [`Variant::bases`], unless the number is always zero.
    pub base: Option<usize>,
    pub offsets: [u32; RUN],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub lanes: u32,
    /// If all threads have the same.
    pub dispatch_mask: Option<u32>,
    /// `cr0.0`.
    pub control: u32,
    pub local_bytes: u32,
    /// The registers that the payload fills, and those of them that differ between threads.
    pub payload: Range<usize>,
    pub per_thread: Range<usize>,
    pub runs: Vec<Run>,
    pub bases: Vec<Facts>,
    pub forms: Forms,
    pub known: Known,
}

/// What a program's code says about the parts of a dispatch that matter to it.
pub struct Interests {
    named: Named,
    ids: IdArguments,
}

impl Interests {
    pub fn of(dispatch: &Dispatch) -> Interests {
        let ids = IdArguments::in_program(dispatch.program, |register| is_shared(&dispatch.payload, register));
        Interests { named: Named::in_program(dispatch.model(), dispatch.program), ids }
    }
}

fn is_shared(payload: &Payload, register: usize) -> bool {
    (1..=payload.registers).contains(&register) && !payload.per_thread.contains(&(register - 1))
}

/// The value of each base in each thread.
pub type Bases = Vec<Vec<u32>>;

/// The runs of the per-thread payload that a program last had. Finding them is much of a short launch.
#[derive(Default)]
pub struct Pattern {
    lanes: u32,
    general: bool,
    /// One for each thread.
    blocks: Vec<Vec<u8>>,
    runs: Vec<Run>,
    bases: Bases,
}

impl Pattern {
    fn update(&mut self, dispatch: &Dispatch, general: bool) {
        let (payload, lanes) = (&dispatch.payload, dispatch.walker.simd.lanes());
        let own = payload.per_thread.start * REG_BYTES..payload.per_thread.end * REG_BYTES;
        let blocks = (0..dispatch.threads()).map(|thread| &payload.of_thread(thread)[own.clone()]);
        if (lanes, general) == (self.lanes, self.general) && blocks.clone().eq(&self.blocks) {
            return;
        }
        let blocks: Vec<_> = blocks.map(<[u8]>::to_vec).collect();
        let (mut runs, mut bases) = (Vec::new(), Bases::new());
        for register in (0..own.len()).step_by(REG_BYTES) {
            let words = [register, register + REG_BYTES / 2].map(|start| find_run(&blocks, start, 2));
            let found = match (&words, find_run(&blocks, register, 4)) {
                ([Some(_), Some(_)], _) | (_, None) => words,
                (_, dwords) => [dwords, None],
            };
            let shared_from = if general { bases.len() } else { 0 };
            // A thread of eight lanes has nothing in the second half of a register of words.
            for (run, base) in found.into_iter().flatten().take(lanes as usize / RUN) {
                let varies = general || base.iter().any(|&bits| bits != 0);
                runs.push(Run { base: varies.then(|| intern(&mut bases, shared_from, base)), ..run });
            }
        }
        *self = Pattern { lanes, general, blocks, runs, bases };
    }
}

impl Variant {
    /// Only a `thorough` one depends on any argument.
    pub fn of(dispatch: &Dispatch, interests: &Interests, pattern: &mut Pattern, thorough: bool) -> (Variant, Bases) {
        let (payload, mask, lanes) = (&dispatch.payload, dispatch.dispatch_mask(0), dispatch.walker.simd.lanes());
        // One variant of a large program serves groups of nearly any size. A group that is one whole thread was most
        // likely compiled for its shape, and counts on ids that are constants.
        let is_one_whole_thread = dispatch.threads() == 1 && mask.count_ones() == lanes;
        let general = dispatch.program.code.len() >= LARGE_PROGRAM && !is_one_whole_thread;
        pattern.update(dispatch, general);
        // A tight bound only serves to drop checks of local memory. A loose one lets group sizes share a variant.
        let loose = match (general, dispatch.local_bytes()) {
            (true, _) => Facts::at_most(LARGEST_LOCAL_ID),
            (_, 0) => Facts { max: LARGEST_LOCAL_ID, ..Facts::of_constant(0) },
            _ => Facts::of_constant(0),
        };
        let same_masks = (1..dispatch.threads()).all(|thread| dispatch.dispatch_mask(thread) == mask);
        let facts = |base: &Vec<u32>| base.iter().map(|&bits| Facts::of_constant(bits)).fold(loose, Facts::either);
        let mut known = if thorough && !general { interests.ids.known(dispatch) } else { Known::new() };
        // The same code can be dispatched with another kind of payload.
        known.retain(|&(dword, _)| 4 * dword < REG_BYTES || is_shared(payload, 4 * dword / REG_BYTES));
        let variant = Variant {
            lanes,
            dispatch_mask: (same_masks && !general).then_some(mask),
            control: dispatch.initial_control(),
            local_bytes: dispatch.local_bytes(),
            payload: 1..1 + payload.registers,
            per_thread: 1 + payload.per_thread.start..1 + payload.per_thread.end,
            forms: interests.named.forms(dispatch),
            known,
            runs: pattern.runs.clone(),
            bases: pattern.bases.iter().map(facts).collect(),
        };
        (variant, pattern.bases.clone())
    }

    /// Where a frame holds its copy of the per-thread payload. A base for each run follows it.
    pub const OWN_PAYLOAD: Address = Address::frame(size_of::<Frame>());

    pub fn base_address(&self, index: usize) -> Address {
        Self::OWN_PAYLOAD.plus(self.per_thread.len() * REG_BYTES + index * size_of::<u32>())
    }

    /// Where a frame holds a mask for each channel, unless all threads have the same.
    pub fn mask_address(&self) -> Address {
        Address::frame((self.base_address(self.bases.len()).offset as usize).next_multiple_of(align_of::<Frame>()))
    }

    /// The part of the layout that does not depend on the code.
    pub fn layout(&self) -> Layout {
        let mask_bytes = if self.dispatch_mask.is_none() { size_of::<[u32; CHANNELS]>() } else { 0 };
        let mut layout = Layout::new(self.mask_address().offset as usize + mask_bytes);
        layout.geometries = self.forms.images.iter().map(|_| layout.reserve_context(size_of::<Geometry>())).collect();
        layout.borders = self.forms.samplers.iter().map(|_| layout.reserve_context(size_of::<[u32; 4]>())).collect();
        layout
    }
}

fn find_run(blocks: &[Vec<u8>], start: usize, element: usize) -> Option<(Run, Vec<u32>)> {
    let lanes = |block: &[u8]| -> [u32; RUN] {
        let bytes = |lane: usize| block[start + lane * element..][..element].iter().rev();
        std::array::from_fn(|lane| bytes(lane).fold(0, |bits, &byte| bits << 8 | u32::from(byte)))
    };
    let offsets = blocks.iter().map(|block| lanes(block)).min()?;
    let base = |block: &Vec<u8>| {
        let lanes = lanes(block);
        let base = lanes[0] - offsets[0];
        (0..RUN).all(|lane| offsets[lane].checked_add(base) == Some(lanes[lane])).then_some(base)
    };
    Some((Run { start, element, base: None, offsets }, blocks.iter().map(base).collect::<Option<_>>()?))
}

/// The index of a base, which is added unless it is among those from `first` on.
fn intern(bases: &mut Bases, first: usize, base: Vec<u32>) -> usize {
    (first..bases.len()).find(|&index| bases[index] == base).unwrap_or_else(|| {
        bases.push(base);
        bases.len() - 1
    })
}
