//! Takes a kernel through the stages at one SIMD width.

use cruller_hw::isa::{self, GRF_BYTES, GRF_COUNT, rules};
use cruller_hw::{Model, abi};
use cruller_ir::{KernelInfo, LoweredKernel};

use crate::allocate::{Allocation, Effort, FarSpills, Limits, Spiller};
use crate::emit::{Placed, emit};
use crate::error::Error;
use crate::mir::{HALF, WIDE};
use crate::options::Options;
use crate::placement::Placement;
use crate::prepare::Prepared;
use crate::select::{CallArea, Choices, Selection, select};
use crate::{allocate, clean, coalesce, interface, mir, schedule, widen};

/// The spare registers from which variables are kept apart.
const SPREAD_SPARE: i64 = 32;
/// The pressure counts an instruction's result beside its sources, which it may replace.
const PRESSURE_ERROR: i64 = 4;

type Stage = fn(&mut mir::Function);
/// The stages between selection and scheduling. Only SIMD32 is widened.
pub const STAGES: [(&str, Stage); 3] =
    [("clean", clean::clean), ("coalesce", coalesce::coalesce), ("widen", widen::add_upper_half)];

#[derive(Clone, Debug)]
pub struct Compiled {
    pub kernel: abi::Kernel,
    pub instructions: u32,
    /// Messages that write or read spilled registers.
    pub spills: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spilling {
    Allowed,
    Forbidden,
}

/// A kernel's functions at one width, ready for registers.
pub struct Selected {
    model: Model,
    kernel: abi::Kernel,
    functions: Vec<mir::Function>,
    call_area: CallArea,
    far_spills: Option<FarSpills>,
    /// For each instruction of each function, the registers that its variables fill.
    pressures: Vec<Vec<u32>>,
    /// The highest of those.
    pressure: u32,
}

impl Selected {
    pub fn new(
        info: &KernelInfo,
        prepared: &[Prepared],
        choices: &Choices,
        options: &Options,
    ) -> Result<Selected, Error> {
        let Selection { mut functions, kernel, call_area, far_spills } = select(info, prepared, choices)?;
        let Choices { model, width, .. } = *choices;
        let check = |stage, func: &_| verify(stage, func, model, options);
        for func in &mut functions {
            check("select", func)?;
            for (name, stage) in STAGES.iter().filter(|&&(name, _)| name != "widen" || width == WIDE) {
                stage(func);
                check(name, func)?;
            }
        }
        let pressures: Vec<_> = functions.iter().map(allocate::pressure).collect();
        let pressure = pressures.iter().flatten().copied().max().unwrap_or(0);
        Ok(Selected { model, kernel, functions, call_area, far_spills, pressures, pressure })
    }

    pub fn scheduled(mut self, options: &Options) -> Result<Selected, Error> {
        let available = self.available();
        for (func, pressure) in self.functions.iter_mut().zip(&self.pressures) {
            schedule::schedule(func, available, pressure);
            verify("schedule", func, self.model, options)?;
        }
        Ok(self)
    }

    pub fn wants_upper_half(&self, kernel: &LoweredKernel, arrays: &Placement, options: &Options) -> bool {
        let fills_both = kernel.info.required_items().is_none_or(|items| items > HALF.into());
        let is_free = kernel.info.required_sub_group_size.or(options.simd_width).is_none();
        let is_possible = self.kernel.simd_width == HALF && rules::widest_thread(self.model.generation()) == WIDE;
        let (may_fit, working) = (2 * self.pressure <= GRF_COUNT, self.pressure.saturating_sub(arrays.registers()));
        (fills_both && is_free && is_possible && may_fit)
            && matches!(&self.functions[..], [only] if widen::is_worthwhile(only, working))
            && !widen::observes_width(kernel)
    }

    /// Allocates with the least effort that is enough.
    pub fn fit(&self, spilling: Spilling) -> Option<Vec<Allocation>> {
        let spare = i64::from(self.available()) - i64::from(self.pressure);
        let efforts = [
            // A subroutine should use few registers, since its callers lose them.
            (Effort::Spread, spare >= SPREAD_SPARE && self.functions.len() == 1),
            (Effort::Pack, spare >= -PRESSURE_ERROR),
            (Effort::Spill, spilling == Spilling::Allowed),
        ];
        efforts.into_iter().filter(|&(_, is_worth)| is_worth).find_map(|(effort, _)| self.allocate(effort))
    }

    /// The registers that the variables would need beyond those that there are.
    pub fn lacking(&self) -> u32 {
        self.pressure.saturating_sub(self.available())
    }

    pub fn text(&self, name: &str) -> String {
        let heading = format!("// {}: {}, SIMD{}\n", name.escape_debug(), self.model, self.kernel.simd_width);
        let function =
            |(index, func): (usize, &mir::Function)| format!("// function {index}\n{}", func.display(self.model));
        heading + &self.functions.iter().enumerate().map(function).collect::<String>()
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
    pub fn far_registers(&self, allocations: &[Allocation]) -> u32 {
        let mut spiller = self.spiller();
        self.functions.iter().zip(allocations).rev().for_each(|(func, allocation)| _ = spiller.slots(func, allocation));
        spiller.far_registers
    }

    pub fn emit(self, allocations: &[Allocation], options: &Options) -> Result<Compiled, Error> {
        check_call_area(self.model, self.call_area.scratch_registers * GRF_BYTES)?;
        let mut spiller = self.spiller();
        if options.verify {
            let clobbers: Vec<_> = allocations.iter().map(|allocation| allocation.clobbers).collect();
            for (func, allocation) in self.functions.iter().zip(allocations) {
                allocate::check(func, allocation, &clobbers).map_err(Error::Internal)?;
            }
        }
        // The entry's spills come first in scratch memory.
        let place = |(func, allocation): (&mir::Function, _)| Placed {
            code: allocate::rewrite(func, allocation, &self.kernel, &mut spiller),
            labels: func.labels,
        };
        let mut placed: Vec<_> = self.functions.iter().zip(allocations).rev().map(place).collect();
        placed.reverse();
        let program = emit(self.model, self.kernel.simd_width, placed)?;
        let code = program.encode(self.model)?;
        if options.verify {
            validate(self.model, &code)?;
        }
        let (lines, scratch_bytes) = (program.lines(&code), spiller.scratch_registers * GRF_BYTES);
        let kernel = abi::Kernel { code, lines, scratch_bytes, ..self.kernel };
        Ok(Compiled { kernel, instructions: program.items.len() as u32, spills: spiller.messages })
    }
}

fn verify(stage: &str, func: &mir::Function, model: Model, options: &Options) -> Result<(), Error> {
    if !options.verify {
        return Ok(());
    }
    func.verify(model).map_err(|fault| Error::internal(format_args!("after {stage}: {fault}")))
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
