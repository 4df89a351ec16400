//! Runs chosen stages on the text of one function's machine IR, so that each can be studied and tested alone.

use cruller_hw::isa::{self, GRF_BYTES, GRF_COUNT};
use cruller_hw::{Model, abi};

use crate::allocate::{self, Effort, Limits, Spiller};
use crate::emit::{self, Placed};
use crate::mir::{Function, HALF, Opcode};
use crate::schedule;
use crate::selected::STAGES;

/// Variables get the registers from here on. Those before are left to the payload, and to spilling.
const FIRST_FREE: u32 = 8;

/// `names` are those of `docs/internals/codegen.md`, from `clean` on. `allocate=N` has only `N` registers.
/// The result is machine IR, or assembly text after `emit`, which takes a SIMD16 thread.
pub fn run_stages(model: Model, text: &str, names: &[&str]) -> Result<String, String> {
    let mut func = Function::parse(text, model)?;
    func.verify(model)?;
    for &name in names {
        match name.split_once('=').unwrap_or((name, "")) {
            ("schedule", "") => {
                let pressure = allocate::pressure(&func);
                schedule::schedule(&mut func, GRF_COUNT - FIRST_FREE, &pressure);
            }
            ("allocate", count) => place(&mut func, model, count.parse().unwrap_or(GRF_COUNT))?,
            ("emit", "") => return emit(func, model),
            _ => STAGES.iter().find(|(known, _)| *known == name).ok_or(format!("no stage is called `{name}`"))?.1(
                &mut func,
            ),
        }
        func.verify(model).map_err(|fault| format!("after {name}: {fault}"))?;
    }
    Ok(func.display(model).to_string())
}

fn place(func: &mut Function, model: Model, registers: u32) -> Result<(), String> {
    if func.code.iter().any(|inst| matches!(inst.op, Opcode::Call(_))) {
        return Err("a function alone can call no other".into());
    }
    let available = allocate::registers(FIRST_FREE..FIRST_FREE.saturating_add(registers).min(GRF_COUNT));
    let allocation = allocate::allocate(func, &Limits { available, effort: Effort::Spill, clobbers: &[] });
    let allocation = allocation.ok_or("there are too few registers")?;
    allocate::check(func, &allocation, &[])?;
    let staging = (FIRST_FREE - allocate::staging_registers(model, None)) * GRF_BYTES;
    let mut spiller = Spiller { model, far: None, staging, scratch_registers: 0, far_registers: 0, messages: 0 };
    func.code = allocate::rewrite(func, &allocation, &abi::Kernel::default(), &mut spiller);
    Ok(())
}

fn emit(func: Function, model: Model) -> Result<String, String> {
    if func.code.iter().any(|inst| inst.reads().chain(inst.writes()).next().is_some()) {
        return Err("`allocate` must come before `emit`".into());
    }
    let program = emit::emit(model, HALF, vec![Placed { code: func.code, labels: func.labels }]);
    let code = program.and_then(|program| program.encode(model)).map_err(|error| error.to_string())?;
    isa::disassemble(model, &code).map_err(|error| error.to_string())
}
