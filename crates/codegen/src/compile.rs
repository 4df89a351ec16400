//! Chooses a kernel's SIMD width and the places of its arrays, by trying them until the variables fit.

use cruller_hw::Model;
use cruller_hw::isa::{GRF_BYTES, GRF_COUNT, rules};
use cruller_ir::LoweredKernel;

use crate::allocate::Allocation;
use crate::error::Error;
use crate::mir::WIDE;
use crate::options::Options;
use crate::placement::Placement;
use crate::prepare::{Prepared, halves_may_differ};
use crate::select::{Choices, Denormals};
use crate::selected::{Compiled, Selected, Spilling};

/// The SIMD widths that every model has, the better first.
const WIDTHS: [u32; 2] = [16, 8];
/// With this much for each thread id, private memory still fits a surface.
const MOST_FAR_SPILL_BYTES: u32 = 1 << 20;

/// Compiles at the best SIMD width that needs no spills, or else with spills at the narrowest that is allowed. Private
/// arrays go to memory before a kernel is narrowed or spills.
pub fn compile(kernel: &LoweredKernel, model: Model, options: &Options) -> Result<Compiled, Error> {
    let (selected, allocations) = fit(kernel, model, options)?;
    selected.emit(&allocations, options)
}

/// The text of the machine IR that [`compile`] gives registers to.
pub fn machine_ir(kernel: &LoweredKernel, model: Model, options: &Options) -> Result<String, Error> {
    let (selected, _) = fit(kernel, model, options)?;
    Ok(selected.text(&kernel.info.name))
}

fn fit(kernel: &LoweredKernel, model: Model, options: &Options) -> Result<(Selected, Vec<Allocation>), Error> {
    let (info, widths) = (&kernel.info, widths(kernel, model, options)?);
    let prepare =
        |widest| -> Vec<_> { kernel.functions.values().map(|func| Prepared::new(func, info, widest)).collect() };
    let functions = prepare(widths[0]);
    let keeps_denormals = model.has_denormal_modes() && !options.flush_denormals;
    let denormals = if keeps_denormals { Denormals::Keep } else { Denormals::Flush };
    for (index, &width) in widths.iter().enumerate() {
        let arrays = Placement::new(info, &functions, width);
        let mut choices = Choices { model, width, denormals, arrays, far_registers: 0 };
        loop {
            let selected = Selected::new(info, &functions, &choices, options)?;
            if selected.wants_upper_half(kernel, &choices.arrays, options) {
                let anew = halves_may_differ(info).then(|| prepare(WIDE));
                let choices = Choices { width: WIDE, ..choices.clone() };
                let wide =
                    Selected::new(info, anew.as_ref().unwrap_or(&functions), &choices, options)?.scheduled(options)?;
                if let Some(allocations) = wide.fit(Spilling::Forbidden) {
                    return Ok((wide, allocations));
                }
            }
            let selected = selected.scheduled(options)?;
            let is_last_resort = choices.arrays.is_empty() && index + 1 == widths.len();
            match selected.fit(if is_last_resort { Spilling::Allowed } else { Spilling::Forbidden }) {
                Some(allocations) => match selected.far_registers(&allocations) {
                    needed if needed <= choices.far_registers => return Ok((selected, allocations)),
                    needed => choices.far_registers = room_for_far_spills(needed)?,
                },
                None if choices.arrays.is_empty() => break,
                None => choices.arrays.retreat(selected.lacking()),
            }
        }
    }
    Err(Error::internal("one instruction needs more registers than there are"))
}

/// Selecting again, with spills in private memory, leaves a few registers fewer.
fn room_for_far_spills(registers: u32) -> Result<u32, Error> {
    let bytes = registers * GRF_BYTES;
    if bytes > MOST_FAR_SPILL_BYTES {
        return Err(Error::Unsupported(format!(
            "the kernel keeps too many values at once: a thread would spill {bytes} bytes beyond its scratch memory, and the limit is {MOST_FAR_SPILL_BYTES}"
        )));
    }
    Ok(registers + registers / 16 + GRF_COUNT / 8)
}

fn widths(kernel: &LoweredKernel, model: Model, options: &Options) -> Result<Vec<u32>, Error> {
    let needed = Some(options.least_width).filter(|&width| width > WIDTHS[1]);
    let widest = rules::widest_thread(model.generation());
    let chosen = options.simd_width.map(|width| width.min(widest));
    match kernel.info.required_sub_group_size.or(needed.max(chosen)) {
        None => Ok(WIDTHS.to_vec()),
        Some(width) if width == widest || WIDTHS.contains(&width) => Ok(vec![width]),
        Some(width) => Err(Error::Unsupported(format!("{model} has no sub-groups of {width}"))),
    }
}
