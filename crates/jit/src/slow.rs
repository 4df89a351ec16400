//! The slow paths of generated code: accesses that are partly out of bounds, and instructions that it does not have.

use cruller_eu::dispatch::Dispatch;
use cruller_eu::fault::{Fault, FaultKind};
use cruller_eu::interp;
use cruller_eu::memory::Span;
use cruller_eu::thread::{each_lane, load, store};
use cruller_hw::ADDRESS_MASK;

use crate::layout::{Action, Bounds, Context, EXPECTED, Located, Site, data_of};
use crate::ssa::{Access, Address, MOST_LANES, Runs, Window};

/// The place of a field past the start of a context or a frame.
pub fn field<T, U>(start: *mut T, address: Address) -> *mut U {
    start.wrapping_byte_add(address.offset as usize).cast()
}

pub struct SlowPath<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub local: Span,
    pub context: *mut Context,
}

impl SlowPath<'_> {
    /// # Safety
    /// The context must be filled in for the layout that `site` is from, and not be in use.
    pub unsafe fn take(&self, site: Site) -> Result<(), Fault> {
        // SAFETY: each call has this function's own requirement.
        unsafe {
            match site {
                Site::Window(window, copy) => self.copy_window(window, copy),
                Site::Lanes { access, action, stateless } => self.each_lane(access, action, stateless)?,
                Site::Runs(runs) => self.copy_runs(runs),
                Site::Interpret(index) => {
                    interp::execute(self.dispatch, self.local, &mut (*self.context).thread, index)?
                }
                Site::Trap(index) => {
                    let kind = FaultKind::Undefined("control leaves the kernel's code".into());
                    return Err(kind.at(self.dispatch.program.code[index as usize].offset));
                }
            }
        }
        Ok(())
    }

    unsafe fn copy_window(&self, window: Window, copy: Address) {
        // SAFETY: the layout reserved the bounds and the copy, apart from each other.
        let (&Bounds { span, significant, .. }, start, copy) = unsafe {
            let copy = std::slice::from_raw_parts_mut(field(self.context, copy), (window.end - window.start) as usize);
            (&*field::<_, Bounds>(self.context, window.surface.0), (*self.context).offsets[0], copy)
        };
        copy.fill(0);
        // The offsets wrap around, so the part that is inside starts at the window's start or at the surface's.
        let element = usize::from(window.element);
        for skipped in [0, ((start.wrapping_neg() & significant) as usize).next_multiple_of(element)] {
            let rest = copy.get_mut(skipped..).unwrap_or_default();
            span.read_element((start.wrapping_add(skipped as u32) & significant).into(), rest);
        }
    }

    unsafe fn copy_runs(&self, Runs { surface, base, .. }: Runs) {
        // SAFETY: the layout reserved the bounds and the copy, apart from each other and from the context's fields.
        let (bounds, located, offsets) = unsafe {
            let context = self.context;
            (&*field::<_, Bounds>(context, surface.0), &mut *field::<_, Located>(context, base), (*context).offsets)
        };
        for (run, offset) in located.copy.iter_mut().zip(offsets) {
            for (dword, distance) in run.iter_mut().zip([0, 4, 8, 12]) {
                *dword = [0; 4];
                bounds.span.read((offset.wrapping_add(distance) & bounds.significant).into(), dword);
            }
        }
    }

    /// Acts for each enabled lane in turn, and replaces its data with what it has read.
    unsafe fn each_lane(&self, access: Access, action: Action, stateless: bool) -> Result<(), FaultKind> {
        let (size, slot) = (usize::from(access.element), usize::from(access.element.max(4)));
        // SAFETY: the layout reserved the bounds, past the fields of the context. Both arrays have a slot for each lane.
        let (bounds, mask, [offsets, high], expected, data) = unsafe {
            let (context, bytes) = (self.context, slot * MOST_LANES);
            let bounds = &mut *field::<_, Bounds>(context, access.surface.0);
            let expected = std::slice::from_raw_parts(field::<_, u8>(context, EXPECTED), bytes);
            let data = std::slice::from_raw_parts_mut(field::<_, u8>(context, data_of(access)), bytes);
            (bounds, (*context).mask, [(*context).offsets, (*context).high], expected, data)
        };
        let address = |lane: usize| u64::from(high[lane]) << 32 | u64::from(offsets[lane]);
        for lane in each_lane(mask) {
            let span = match stateless {
                true => self.dispatch.memory.span_from(address(lane)),
                false => bounds.span.slice((offsets[lane] & bounds.significant).into(), u64::MAX),
            };
            let [own, expected] = [&*data, expected].map(|all| load(all, lane * slot, slot).unwrap_or(0));
            let mut found = [0; 8];
            let reached = match action {
                Action::Read => span.read_element(0, &mut found[..size]),
                Action::Write => span.write_element(0, &own.to_le_bytes()[..size]),
                Action::Update(op) => {
                    span.update(0, size, |old| op.apply(size, old, own, expected)).map(|old| found = old.to_le_bytes())
                }
            };
            if reached.is_none() && stateless && !self.dispatch.ignores_strays {
                return Err(FaultKind::BadAddress(address(lane)));
            }
            store(data, lane * slot, slot, u64::from_le_bytes(found));
        }
        if let Some(lane) = each_lane(mask).last().filter(|_| stateless) {
            *bounds = self.buffer_around(address(lane));
        }
        Ok(())
    }

    /// The part of an address's buffer in which addresses have the same high half.
    fn buffer_around(&self, address: u64) -> Bounds {
        let (mappings, significant) = (self.dispatch.memory.mappings(), address & ADDRESS_MASK);
        let before = &mappings[..mappings.partition_point(|mapping| mapping.address <= significant)];
        let Some(mapping) = before.last() else { return Bounds::new(Span::EMPTY, 0) };
        let start = mapping.address.max(significant >> 32 << 32);
        let span = mapping.span.slice(start - mapping.address, (1 << 32) - u64::from(start as u32));
        Bounds::new(span, start | (address & !ADDRESS_MASK))
    }
}
