//! Fills in a context and its frames, and enters generated code.

use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use cruller_eu::dispatch::{Dispatch, Seat};
use cruller_eu::fault::{Fault, FaultKind, contain_panic};
use cruller_eu::memory::{LocalMemory, Span};
use cruller_eu::thread::{REG_BYTES, REG_FILE_BYTES};
use cruller_hw::message::{Bti, header};
use cruller_hw::state::Format;
use memmap2::{Mmap, MmapMut};

use crate::compile::Translation;
use crate::images::Geometry;
use crate::layout::{Bounds, CHANNELS, Context, Frame, LOCAL_OFFSET_BITS, Layout, Line, OVERHANG, Site, Space};
use crate::slow::{SlowPath, field};
use crate::variant::{Bases, Variant};

/// A translation in executable memory.
pub struct Loaded {
    code: Mmap,
    entry: usize,
    layout: Layout,
}

impl Loaded {
    pub fn new(Translation { image, layout }: Translation) -> std::io::Result<Loaded> {
        let mut pages = MmapMut::map_anon(image.bytes.len())?;
        pages.copy_from_slice(&image.bytes);
        Ok(Loaded { code: pages.make_exec()?, entry: image.entry, layout })
    }
}

/// The JIT's memory on one host thread: a context, then the frames.
#[derive(Default)]
pub struct Workspace {
    lines: Vec<Line>,
    /// The launch and the seat that the memory is filled in for.
    filled_for: (u64, usize),
}

/// Translated code, made ready for one dispatch.
pub struct Launch {
    /// Never 0, and never used twice.
    id: u64,
    loaded: Arc<Loaded>,
    variant: Variant,
    bases: Bases,
}

/// What [`helper`] needs.
struct Environment<'a> {
    dispatch: &'a Dispatch<'a>,
    sites: &'a [Site],
    local: Span,
    outcome: Result<(), Fault>,
}

/// Does what generated code leaves to Rust, and says whether the code may go on.
///
/// # Safety
/// `context` must be the one that [`Launch::run`] has passed to the code that calls this.
unsafe extern "C" fn helper(context: *mut Context, site: u32) -> bool {
    // SAFETY: `run` keeps the environment alive, and does not touch it while generated code runs.
    let environment = unsafe { &mut *(*context).environment.cast::<Environment>() };
    let Environment { dispatch, sites, local, .. } = *environment;
    // SAFETY: the sites belong to the layout that the context was filled in for.
    let slow_path = AssertUnwindSafe(|| unsafe { SlowPath { dispatch, local, context }.take(sites[site as usize]) });
    environment.outcome = contain_panic(slow_path);
    environment.outcome.is_ok()
}

impl Launch {
    pub(crate) fn new(loaded: Arc<Loaded>, variant: Variant, bases: Bases) -> Launch {
        static LAUNCHES: AtomicU64 = AtomicU64::new(1);
        Launch { id: LAUNCHES.fetch_add(1, Ordering::Relaxed), loaded, variant, bases }
    }

    /// The lines of the context, and of one frame. The latter is odd, so that frames spread over the cache's sets.
    fn lines(&self) -> (usize, usize) {
        let lines = |bytes: usize| bytes.div_ceil(size_of::<Line>());
        (lines(self.loaded.layout.context_bytes), lines(self.loaded.layout.frame_bytes) | 1)
    }

    fn fill(&self, dispatch: &Dispatch, workspace: &mut Workspace, seat: &Seat) {
        let ((context_lines, frame_lines), threads) = (self.lines(), dispatch.threads());
        let needed = context_lines + frame_lines * threads as usize;
        workspace.lines.resize(needed.max(workspace.lines.len()), Line([0; _]));
        workspace.filled_for = (self.id, seat.number);
        let start = workspace.lines.as_mut_ptr();
        let frame = |thread: u32| start.wrapping_add(context_lines + frame_lines * thread as usize).cast::<Frame>();
        for thread in 0..threads {
            // SAFETY: each frame is inside the lines just reserved.
            unsafe { self.fill_frame(dispatch, frame(thread), seat.number, thread, frame((thread + 1) % threads)) };
        }
        for &(space, surface) in &self.loaded.layout.surfaces {
            let bounds = match space {
                Space::Local => local_bounds(dispatch, &seat.local),
                _ => Bounds::new(span_of(dispatch, space, start.cast()), 0),
            };
            // SAFETY: the layout reserved this place, aligned, in the context.
            unsafe { field::<_, Bounds>(start, surface.0).write(bounds) };
        }
        // SAFETY: the lines start with the context.
        unsafe { self.fill_images(dispatch, start.cast()) };
        // SAFETY: the lines start with a context's worth of bytes, which are zero or were a context before.
        let context = unsafe { &mut *start.cast::<Context>() };
        let payload = dispatch.payload.of_thread(0);
        context.payload[REG_BYTES..][..payload.len()].copy_from_slice(payload);
        (context.first_frame, context.threads, context.arrived) = (frame(0), threads, 0);
        context.thread.seat = seat.number;
        context.helper = helper as *const ();
        context.cancelled = dispatch.cancel.word().as_ptr();
        context.general_base = [dispatch.bases.general as u32, (dispatch.bases.general >> 32) as u32];
        context.scratch_base = dispatch.vfe.scratch_base as u32;
        context.kernel = dispatch.descriptor.kernel as u32;
    }

    /// # Safety
    /// `context` must be aligned, and writable for the layout's size of a context.
    unsafe fn fill_images(&self, dispatch: &Dispatch, context: *mut Context) {
        let (forms, layout) = (&self.variant.forms, &self.loaded.layout);
        for (&(bti, _), &address) in forms.images.iter().zip(&layout.geometries) {
            let Ok(surface) = dispatch.surface(bti) else { continue };
            // SAFETY: the layout reserved this place.
            unsafe { field::<_, Geometry>(context, address).write(Geometry::of(surface, dispatch.generation())) };
        }
        for (&(index, _), &address) in forms.samplers.iter().zip(&layout.borders) {
            let Ok(sampler) = dispatch.sampler(dispatch.descriptor.samplers, index) else { continue };
            // SAFETY: the layout reserved this place.
            unsafe { field::<_, [u32; 4]>(context, address).write(sampler.border) };
        }
    }

    /// # Safety
    /// `frame` must be aligned, and writable for the layout's size of a frame.
    unsafe fn fill_frame(&self, dispatch: &Dispatch, frame: *mut Frame, seat: usize, thread: u32, next: *mut Frame) {
        let mask = dispatch.dispatch_mask(thread);
        let own = &dispatch.payload.of_thread(thread)[dispatch.payload.per_thread.start * REG_BYTES..];
        let start = Frame {
            next,
            resume: 0,
            awaited: 0,
            header: dispatch.header(seat, thread, [0; 3])[header::BASE as usize],
            state: dispatch.initial_state(seat, thread),
        };
        // SAFETY: the variant puts the payload, the bases and the masks in the fixed part of the frame.
        unsafe {
            frame.write(start);
            field::<_, u8>(frame, Variant::OWN_PAYLOAD)
                .copy_from(own.as_ptr(), self.variant.per_thread.len() * REG_BYTES);
            if self.variant.dispatch_mask.is_none() {
                let masks: [u32; CHANNELS] = std::array::from_fn(|channel| (mask >> channel & 1).wrapping_neg());
                field::<_, [u32; CHANNELS]>(frame, self.variant.mask_address()).write(masks);
            }
            for (index, base) in self.bases.iter().enumerate() {
                field::<_, u32>(frame, self.variant.base_address(index)).write(base[thread as usize]);
            }
        }
    }
}

/// Zeros follow local memory, so that loads for disabled lanes may run past its end without the slow path.
fn local_bounds(dispatch: &Dispatch, memory: &LocalMemory) -> Bounds {
    const ZEROS: [u8; 4096] = [0; _];
    let bytes = dispatch.local_bytes();
    let mut bounds = Bounds { significant: LOCAL_OFFSET_BITS, ..Bounds::new(memory.span(bytes), 0) };
    let padded = memory.span((bytes + ZEROS.len() as u32).min(LOCAL_OFFSET_BITS + 1));
    if padded.write(bytes.into(), &ZEROS).is_some() {
        let readable = Bounds::new(padded, 0);
        (bounds.host, bounds.len[0], bounds.room[0]) = (readable.host, readable.len[0], readable.room[0]);
    }
    bounds
}

fn span_of(dispatch: &Dispatch, space: Space, context: *mut Context) -> Span {
    static SRGB: LazyLock<[u32; 256]> =
        LazyLock::new(|| std::array::from_fn(|byte| Format::R8G8B8A8Srgb.unpack(&[byte as u8; 16])[0]));
    match space {
        // The code may name an entry that the table lacks, and never use it.
        Space::Table(index) => dispatch.surface(Bti(index)).map_or(Span::EMPTY, |surface| surface.span),
        Space::Scratch => dispatch.memory.span_from(dispatch.bases.general + dispatch.vfe.scratch_base),
        // SAFETY: the context outlives the launch, and no reference to it is live while a span is used.
        Space::Payload => unsafe { Span::from_host((&raw mut (*context).payload).cast(), REG_FILE_BYTES + OVERHANG) },
        Space::Srgb => Span::of_table(&*SRGB),
        Space::Local | Space::Registers | Space::Stateless => Span::EMPTY,
    }
}

impl Launch {
    /// Runs these groups to their ends, in order. The floating-point state must be the default.
    pub fn run(
        &self,
        dispatch: &Dispatch,
        seat: &Seat,
        workspace: &mut Workspace,
        mut groups: Range<u64>,
    ) -> Result<(), Fault> {
        // A workspace that has been filled counts as set up, which only running the code does.
        if groups.is_empty() {
            return Ok(());
        }
        let local = seat.local.span(dispatch.local_bytes());
        assert_eq!(local.len(), self.variant.local_bytes.into(), "the code trusts the size of local memory");
        let mut fresh = workspace.filled_for != (self.id, seat.number);
        if fresh {
            self.fill(dispatch, workspace, seat);
        }
        let mut environment = Environment { dispatch, sites: &self.loaded.layout.sites, local, outcome: Ok(()) };
        let context = workspace.lines.as_mut_ptr().cast::<Context>();
        let entry = self.loaded.code[self.loaded.entry..].as_ptr();
        // SAFETY: the emitter puts a function of this type there.
        let entry = unsafe { std::mem::transmute::<*const u8, unsafe extern "C" fn(*mut Context, bool)>(entry) };
        let ([xs, ys, _], mut id) = (dispatch.group_ranges(), dispatch.group_id(groups.start));
        let mut header = dispatch.header(seat.number, 0, id);
        while !groups.is_empty() {
            let row = u64::from(xs.end - id[0]).min(groups.end - groups.start);
            header::GROUP_ID.into_iter().zip(id).for_each(|(dword, id)| header[dword as usize] = id);
            // SAFETY: the context and frames are filled in for this code, which checks each access to a surface.
            let (left, x) = unsafe {
                (*context).header = header;
                (*context).groups_left = row as u32;
                (*context).environment = (&raw mut environment).cast();
                entry(context, std::mem::take(&mut fresh));
                ((*context).groups_left, (*context).header[header::GROUP_ID[0] as usize])
            };
            if left != 0 {
                let fault = environment.outcome.err().unwrap_or(FaultKind::Cancelled.into());
                return Err(Fault { group: Some([x, id[1], id[2]]), ..fault });
            }
            groups.start += row;
            id = if id[1] + 1 < ys.end { [xs.start, id[1] + 1, id[2]] } else { [xs.start, ys.start, id[2] + 1] };
        }
        Ok(())
    }
}
