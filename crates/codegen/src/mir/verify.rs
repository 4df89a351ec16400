//! What every stage may take for granted.

use cranelift_entity::SecondaryMap;
use cruller_hw::Model;
use cruller_hw::isa::GRF_BYTES;

use super::function::Function;
use super::ids::Label;
use super::inst::{Inst, Marker, Opcode, WIDE};
use super::operand::{Operand, REPEATED_LANES};

type Verdict = Result<(), &'static str>;

fn require(holds: bool, otherwise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// The constructs that have not ended, and the labels that have been passed.
#[derive(Default)]
struct Structure {
    open: Vec<Marker>,
    passed: SecondaryMap<Label, bool>,
    awaited: SecondaryMap<Label, bool>,
}

impl Structure {
    fn pass(&mut self, marker: Marker) -> Verdict {
        match marker {
            Marker::Node(_) => {}
            Marker::Label(label) => {
                require(!std::mem::replace(&mut self.passed[label], true), "the label stands twice")?;
                self.awaited[label] = false;
            }
            Marker::Jump(label) => {
                require(!self.passed[label], "only a loop leads back")?;
                self.awaited[label] = true;
            }
            Marker::If | Marker::Loop { .. } => self.open.push(marker),
            Marker::Else => {
                require(self.open.pop() == Some(Marker::If), "no `if` is open")?;
                self.open.push(marker);
            }
            Marker::EndIf => require(matches!(self.open.pop(), Some(Marker::If | Marker::Else)), "no `if` is open")?,
            Marker::EndLoop => require(matches!(self.open.pop(), Some(Marker::Loop { .. })), "no loop is open")?,
            // Uniform loops on the way out become jumps, which a `break` does not see.
            Marker::Break => require(
                self.open.contains(&Marker::Loop { divergent: true }),
                "lanes break only from a divergent loop",
            )?,
        }
        Ok(())
    }
}

impl Function {
    pub fn verify(&self, model: Model) -> Result<(), String> {
        let mut structure = Structure::default();
        for inst in &self.code {
            let verdict = inst.as_marker().map_or_else(|| self.check(inst, model), |marker| structure.pass(marker));
            verdict.map_err(|fault| format!("`{}`: {fault}", inst.display(model)))?;
        }
        require(structure.open.is_empty(), "an `if` or a loop does not end")?;
        Ok(require(!structure.awaited.values().any(|&awaited| awaited), "a jump has no label")?)
    }

    fn check(&self, inst: &Inst, model: Model) -> Verdict {
        let lanes = inst.exec.lanes;
        require(lanes.is_power_of_two() && inst.exec.first + lanes <= WIDE, "the thread has no such lanes")?;
        require(!inst.dst.is_imm() && !inst.dst.is_modified(), "the destination cannot be written")?;
        let extent = |operand: Operand| operand.extent(if operand.repeats { lanes.min(REPEATED_LANES) } else { lanes });
        // The bytes of each of the instruction's operands.
        let mut extents = inst.operands().map(extent);
        match inst.op {
            Opcode::Alu(op) => {
                let count = inst.src.iter().filter(|src| !src.is_null()).count();
                require(op.exists_on(model.generation()), "the model has no such instruction")?;
                require(count == op.info().srcs.into(), "the number of sources is wrong")?;
            }
            Opcode::Send(message, second) => {
                require(
                    message.encode_split(model.generation(), second.into()).is_ok(),
                    "the model has no such message",
                )?;
                let (first, second) = (message.payload_regs() - u32::from(second), second.into());
                extents = [first, second, 0, message.response_regs(), 0].map(|registers| registers * GRF_BYTES);
                require(
                    inst.operands().iter().all(|it| it.offset % GRF_BYTES == 0),
                    "a message moves whole registers",
                )?;
            }
            // How much of a table these reach is known only when they run.
            Opcode::Indirect(_) | Opcode::ReadRow => extents[0] = 0,
            Opcode::WriteRow | Opcode::Scatter => extents[3] = 0,
            Opcode::Return => extents[0] = 0,
            _ => {}
        }
        inst.operands().into_iter().zip(extents).try_for_each(|(operand, bytes)| self.holds(operand, bytes))
    }

    fn holds(&self, operand: Operand, bytes: u32) -> Verdict {
        let Some(var) = operand.var() else { return Ok(()) };
        let size = self.vars.get(var).map_or(0, |data| data.bytes);
        require(
            size >= 4 && (size.is_power_of_two() || size.is_multiple_of(GRF_BYTES)),
            "a variable is not declared with a valid size",
        )?;
        require(operand.offset.is_multiple_of(operand.ty.bytes()), "an operand is not aligned to its type")?;
        require(operand.offset + bytes <= size, "an operand goes past the end of its variable")
    }
}
