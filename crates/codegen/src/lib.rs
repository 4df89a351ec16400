//! Cruller's IR to Gen machine code.
//!
//! Each function goes through these stages. `docs/internals/codegen.md` explains them.
//!
//! | stage | result |
//! |---|---|
//! | `legalize` | a reducible graph, with one back edge a loop |
//! | `structure` | a list of blocks, jumps and structured branches |
//! | `select` | instructions of the thread's full width, over variables |
//! | `clean`, `coalesce` | the same, with fewer moves |
//! | `widen` | for SIMD32, a second half |
//! | `schedule` | earlier loads |
//! | `allocate` | registers, and spill code |
//! | `emit` | bytes |

#![forbid(unsafe_code)]

mod allocate;
mod clean;
mod coalesce;
mod emit;
mod interface;
mod legalize;
mod mir;
mod placement;
mod prepare;
mod schedule;
mod select;
mod stages;
mod structure;
mod widen;

use std::fmt::Display;

use cruller_hw::isa::{self, GRF_BYTES, GRF_COUNT, rules};
use cruller_hw::{Model, abi};
use cruller_ir::{FuncId, KernelInfo, LoweredKernel};

use allocate::{Allocation, Effort, FarSpills, Limits, Spiller};
use emit::Emitter;
use placement::Placement;
use prepare::Prepared;
use select::{CallArea, Shared};
pub use stages::run_stages;
use widen::{HALF, WIDE};

/// The SIMD widths that every model has, the better first.
const WIDTHS: [u32; 2] = [16, 8];
/// The spare registers from which variables are kept apart.
const SPREAD_SPARE: i64 = 32;
/// The pressure counts an instruction's result beside its sources, which it may replace.
const PRESSURE_ERROR: i64 = 4;
/// With this much for each thread id, private memory still fits a surface.
const MOST_FAR_SPILL_BYTES: u32 = 1 << 20;

type Stage = fn(&mut mir::Function);
/// The stages between selection and scheduling. Only SIMD32 is widened.
const STAGES: [(&str, Stage); 3] =
    [("clean", clean::clean), ("coalesce", coalesce::coalesce), ("widen", widen::add_upper_half)];

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// 8, 16, or 32, which means 16 before Gen8. A kernel's required sub-group size overrides it.
    pub simd_width: Option<u32>,
    /// Narrower threads would be too many for the kernel's work-groups. It overrides `simd_width`.
    pub least_width: u32,
    /// Check the register allocation, and every instruction against the hardware's rules.
    pub verify: bool,
    /// Treat denormal `float`s as zero, as Gen7 always does.
    pub flush_denormals: bool,
}

#[derive(Clone, Debug)]
pub struct Compiled {
    pub kernel: abi::Kernel,
    pub instructions: u32,
    /// Messages that write or read spilled registers.
    pub spills: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The kernel asks for more than this model has.
    #[error("{0}")]
    Unsupported(String),
    #[error("internal compiler error in code generation: {0}")]
    Internal(String),
}

impl Error {
    fn internal(what: impl Display) -> Error {
        Error::Internal(what.to_string())
    }
}

/// Compiles at the best SIMD width that needs no spills, or else with spills at the narrowest that is allowed. Private
/// arrays go to memory before a kernel is narrowed or spills.
pub fn compile(kernel: &LoweredKernel, model: Model, options: &Options) -> Result<Compiled, Error> {
    let (selected, allocations) = fit(kernel, model, options)?;
    selected.emit(&allocations, options)
}

/// The text of the machine IR that [`compile`] gives registers to.
pub fn machine_ir(kernel: &LoweredKernel, model: Model, options: &Options) -> Result<String, Error> {
    let (selected, _) = fit(kernel, model, options)?;
    let heading = format!("// {}: {model}, SIMD{}\n", kernel.info.name.escape_debug(), selected.kernel.simd_width);
    let function = |(index, func): (usize, &mir::Function)| format!("// function {index}\n{}", func.display(model));
    Ok(heading + &selected.functions.iter().enumerate().map(function).collect::<String>())
}

fn fit(kernel: &LoweredKernel, model: Model, options: &Options) -> Result<(Selected, Vec<Allocation>), Error> {
    let (info, widths) = (&kernel.info, widths(kernel, model, options)?);
    let prepare =
        |widest| -> Vec<_> { kernel.functions.values().map(|func| Prepared::new(func, info, widest)).collect() };
    let functions = prepare(widths[0]);
    for (index, &width) in widths.iter().enumerate() {
        let mut plan = Plan { model, width, arrays: Placement::new(info, &functions, width), far_registers: 0 };
        loop {
            let selected = Selected::new(info, &functions, &plan, options)?;
            if selected.wants_upper_half(kernel, &plan.arrays, options) {
                let wide = Selected::new(info, &prepare(WIDE), &Plan { width: WIDE, ..plan.clone() }, options)?;
                if let Some(allocations) = wide.fit(false) {
                    return Ok((wide, allocations));
                }
            }
            match selected.fit(plan.arrays.is_empty() && index + 1 == widths.len()) {
                Some(allocations) => match selected.far_registers(&allocations) {
                    needed if needed <= plan.far_registers => return Ok((selected, allocations)),
                    needed => plan.far_registers = room_for_far_spills(needed)?,
                },
                None if plan.arrays.is_empty() => break,
                None => plan.arrays.retreat(selected.pressure.saturating_sub(selected.available())),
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

/// What is decided before a kernel is selected.
#[derive(Clone)]
struct Plan {
    model: Model,
    width: u32,
    arrays: Placement,
    /// The registers that a thread may spill to private memory.
    far_registers: u32,
}

/// A kernel's functions at one width, ready for registers.
struct Selected {
    model: Model,
    kernel: abi::Kernel,
    functions: Vec<mir::Function>,
    call_area: CallArea,
    far_spills: Option<FarSpills>,
    /// The most registers that a function's variables fill at once.
    pressure: u32,
}

impl Selected {
    fn new(info: &KernelInfo, prepared: &[Prepared], plan: &Plan, options: &Options) -> Result<Selected, Error> {
        let &Plan { model, width, far_registers, .. } = plan;
        let mut shared = Shared {
            model,
            width,
            in_registers: plan.arrays.in_registers(info),
            keeps_denormals: model.has_denormal_modes() && !options.flush_denormals,
            info,
            functions: prepared,
            interface: Default::default(),
            call_area: CallArea::default(),
            far_registers,
            far_spills: None,
        };
        let check = |stage: &str, func: &mir::Function| match options.verify {
            true => func.verify(model).map_err(|fault| Error::internal(format_args!("after {stage}: {fault}"))),
            false => Ok(()),
        };
        let mut functions = Vec::with_capacity(prepared.len());
        for (index, function) in prepared.iter().enumerate() {
            let mut func = select::select(&mut shared, function, index + 1 == prepared.len())?;
            check("select", &func)?;
            for (name, stage) in STAGES.iter().filter(|&&(name, _)| name != "widen" || width == WIDE) {
                stage(&mut func);
                check(name, &func)?;
            }
            functions.push(func);
        }
        let private_bytes = shared.private_bytes();
        let mut kernel = abi::Kernel { simd_width: width, ..shared.interface.finish()? };
        if kernel.bindings.contains(&abi::Binding::Private) {
            kernel.private_bytes = private_bytes;
        }
        let mut selected = Selected {
            model,
            kernel,
            functions,
            call_area: shared.call_area,
            far_spills: shared.far_spills,
            pressure: 0,
        };
        let available = selected.available();
        selected.pressure =
            selected.functions.iter_mut().map(|func| schedule::schedule(func, available)).fold(0, u32::max);
        selected.functions.iter().try_for_each(|func| check("schedule", func))?;
        Ok(selected)
    }

    fn wants_upper_half(&self, kernel: &LoweredKernel, arrays: &Placement, options: &Options) -> bool {
        let fills_both = kernel.info.required_items().is_none_or(|items| items > HALF.into());
        let is_free = kernel.info.required_sub_group_size.or(options.simd_width).is_none();
        let is_possible = self.kernel.simd_width == HALF && rules::widest_thread(self.model.generation()) == WIDE;
        let (may_fit, working) = (2 * self.pressure <= GRF_COUNT, self.pressure.saturating_sub(arrays.registers()));
        (fills_both && is_free && is_possible && may_fit)
            && matches!(&self.functions[..], [only] if widen::is_worthwhile(only, working))
            && !widen::observes_width(kernel)
    }

    /// Allocates with the least effort that is enough.
    fn fit(&self, may_spill: bool) -> Option<Vec<Allocation>> {
        let spare = i64::from(self.available()) - i64::from(self.pressure);
        let efforts = [
            // A subroutine should use few registers, since its callers lose them.
            (Effort::Spread, spare >= SPREAD_SPARE && self.functions.len() == 1),
            (Effort::Pack, spare >= -PRESSURE_ERROR),
            (Effort::Spill, may_spill),
        ];
        efforts.into_iter().filter(|&(_, is_worth)| is_worth).find_map(|(effort, _)| self.allocate(effort))
    }

    /// The registers that are left for variables.
    fn available(&self) -> u32 {
        GRF_COUNT.saturating_sub(self.first_free() + self.call_area.registers)
    }

    /// The first register after the payload.
    fn first_free(&self) -> u32 {
        interface::local_ids_address(&self.kernel, 3) / GRF_BYTES
    }

    /// Callees go first, so that their callers know which registers they leave alone.
    fn allocate(&self, effort: Effort) -> Option<Vec<Allocation>> {
        let staging =
            if effort == Effort::Spill { allocate::staging_registers(self.model, self.far_spills) } else { 0 };
        let available = allocate::registers(self.first_free() + staging..GRF_COUNT - self.call_area.registers);
        let mut clobbers = Vec::with_capacity(self.functions.len());
        let allocate = |func| {
            let allocation = allocate::allocate(func, &Limits { available, effort, clobbers: &clobbers })?;
            clobbers.push(allocation.clobbers);
            Some(allocation)
        };
        self.functions.iter().map(allocate).collect()
    }

    fn spiller(&self) -> Spiller {
        let (staging, scratch_registers) = (self.first_free() * GRF_BYTES, self.call_area.scratch_registers);
        Spiller { model: self.model, far: self.far_spills, staging, scratch_registers, far_registers: 0, messages: 0 }
    }

    /// The spilled registers that scratch memory has no room for.
    fn far_registers(&self, allocations: &[Allocation]) -> u32 {
        let mut spiller = self.spiller();
        self.functions.iter().zip(allocations).rev().for_each(|(func, allocation)| _ = spiller.slots(func, allocation));
        spiller.far_registers
    }

    fn emit(self, allocations: &[Allocation], options: &Options) -> Result<Compiled, Error> {
        check_call_area(self.model, self.call_area.scratch_registers * GRF_BYTES)?;
        let mut spiller = self.spiller();
        if options.verify {
            let clobbers: Vec<_> = allocations.iter().map(|allocation| allocation.clobbers).collect();
            for (func, allocation) in self.functions.iter().zip(allocations) {
                allocate::check(func, allocation, &clobbers).map_err(Error::Internal)?;
            }
        }
        let mut emitter = Emitter::new(self.model, self.kernel.simd_width, self.functions.len());
        // The entry is the last function, and the thread starts at the first instruction.
        for (index, (func, allocation)) in self.functions.iter().zip(allocations).enumerate().rev() {
            let code = allocate::rewrite(func, allocation, &self.kernel, &mut spiller);
            emitter.function(FuncId::from_u32(index as u32), code, func.labels)?;
        }
        let program = emitter.finish();
        let code = program.encode(self.model)?;
        if options.verify {
            validate(self.model, &code)?;
        }
        let (lines, scratch_bytes) = (program.lines(&code), spiller.scratch_registers * GRF_BYTES);
        let kernel = abi::Kernel { code, lines, scratch_bytes, ..self.kernel };
        Ok(Compiled { kernel, instructions: program.items.len() as u32, spills: spiller.messages })
    }
}

fn check_call_area(model: Model, bytes: u32) -> Result<(), Error> {
    let limit = abi::max_spill_bytes(model);
    if bytes <= limit {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "a call passes too many values: a thread needs {bytes} bytes of scratch memory for them, and {model} has {limit}"
    )))
}

/// Reads the code back, and holds it to every rule, advice included.
fn validate(model: Model, code: &[u8]) -> Result<(), Error> {
    let program = isa::decode_program(model, code).map_err(Error::internal)?;
    match isa::validate_program(model, &program).first() {
        Some(broken) => Err(Error::internal(format_args!("`{}`: {}", broken.inst.display(model), broken.rule))),
        None => Ok(()),
    }
}
