//! The slow paths of generated code: accesses that are partly out of bounds, and instructions that it does not have.

use super::layout::{Bounds, Context, Located, Site};
use super::runtime::field;
use super::ssa::{Access, Address, LANES, Runs, Window};
use cruller_eu::dispatch::Dispatch;
use cruller_eu::fault::{Fault, FaultKind};
use cruller_eu::interp;
use cruller_eu::memory::{ADDRESS_MASK, Span};

pub(super) struct SlowPath<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub local: Span,
    pub context: *mut Context,
}

impl SlowPath<'_> {
    /// # Safety
    /// The context must be filled in for the layout that `site` is from, and not be in use.
    pub unsafe fn take(&self, site: Site) -> Result<(), Fault> {
        let bytes = |access: Access| usize::from(access.element);
        // SAFETY: each call has this function's own requirement.
        unsafe {
            match site {
                Site::Window(window, copy) => self.copy_window(window, copy),
                Site::Gather { access, stateless } => self.each_lane(access, stateless, |span, _, _| {
                    let mut data = [0; 4];
                    span.read_element(0, &mut data[..bytes(access)]);
                    u32::from_le_bytes(data)
                }),
                Site::Scatter { access, stateless } => self.each_lane(access, stateless, |span, data, _| {
                    span.write_element(0, &data.to_le_bytes()[..bytes(access)]);
                    data
                }),
                Site::Atomic { access, stateless, op } => self.each_lane(access, stateless, |span, data, expected| {
                    span.update(0, 4, |old| op.apply(old as u32, data, expected).into()).unwrap_or(0) as u32
                }),
                Site::Runs(runs) => self.copy_runs(runs),
                Site::Interpret(index) => {
                    return interp::execute(self.dispatch, self.local, &mut (*self.context).thread, index);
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

    /// Replaces each enabled lane's data with what `operation` makes of the memory from its address on, that data, and
    /// what the lane expects.
    unsafe fn each_lane(&self, access: Access, stateless: bool, operation: impl Fn(Span, u32, u32) -> u32) {
        // SAFETY: the layout reserved the bounds, past the fields of the context.
        let (bounds, [offsets, high, mask, expected], data) = unsafe {
            let context = self.context;
            let bounds = &mut *field::<_, Bounds>(context, access.surface.0);
            (bounds, [(*context).offsets, (*context).high, (*context).mask, (*context).expected], &mut (*context).data)
        };
        let address = |lane: usize| u64::from(high[lane]) << 32 | u64::from(offsets[lane]);
        let mut enabled = (0..LANES).filter(|&lane| mask[lane] != 0);
        for lane in enabled.clone() {
            let span = match stateless {
                true => self.dispatch.memory.span_from(address(lane)),
                false => bounds.span.slice((offsets[lane] & bounds.significant).into(), u64::MAX),
            };
            data[lane] = operation(span, data[lane], expected[lane]);
        }
        if let Some(lane) = enabled.next_back().filter(|_| stateless) {
            *bounds = self.buffer_around(address(lane));
        }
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
