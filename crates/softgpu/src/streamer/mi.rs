//! The command streamer's own commands: registers, memory, predicates and arithmetic.

use cruller_hw::cmd::{
    Atomic, Command, Predicate, PredicateCombine, PredicateCompare, PredicateLoad, SemaphoreCompare, SemaphoreWait,
};
use cruller_hw::message::AtomicOp;
use cruller_hw::mmio::Register;

use super::{Streamer, bad_state};
use cruller_eu::fault::FaultKind;
use cruller_eu::shared::atomic;

impl Streamer<'_> {
    pub(super) fn execute_mi(&mut self, command: Command) -> Result<(), FaultKind> {
        match command {
            Command::LoadRegisterImm(writes) => writes.iter().for_each(|write| self.load(write.register, write.value)),
            Command::LoadRegisterMem(load) => self.load(load.register, self.read_dword(load.address)?),
            Command::LoadRegisterReg(load) => self.load(load.destination, self.register(load.source)),
            Command::StoreRegisterMem(store) if store.predicated && !self.context.predicate => {}
            Command::StoreRegisterMem(store) => self.write_dword(store.address, self.register(store.register))?,
            Command::StoreDataImm(store, rest) => {
                for (&value, address) in [store.value].iter().chain(rest).zip((store.address..).step_by(4)) {
                    self.write_dword(address, value)?;
                }
            }
            Command::CopyMemMem(copy) => self.write_dword(copy.destination, self.read_dword(copy.source)?)?,
            Command::SemaphoreWait(wait) => self.wait(wait)?,
            Command::Atomic(atomic, operands) => self.atomic(atomic, operands)?,
            Command::Predicate(predicate) => self.predicate(predicate)?,
            Command::Math(program) => self.math(program)?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn register(&self, register: Register) -> u32 {
        match register {
            Register::TIMESTAMP => self.gpu.timestamp() as u32,
            _ if register == Register::TIMESTAMP.upper() => (self.gpu.timestamp() >> 32) as u32,
            Register::CONTEXT_TIMESTAMP => self.gpu.timestamp() as u32,
            _ => self.context.registers.get(&register).copied().unwrap_or(0),
        }
    }

    fn wide_register(&self, low: Register) -> u64 {
        u64::from(self.register(low)) | u64::from(self.register(low.upper())) << 32
    }

    fn load(&mut self, register: Register, value: u32) {
        if !self.context.drops_register_writes {
            self.context.registers.insert(register, value);
        }
    }

    fn write_dword(&self, address: u64, value: u32) -> Result<(), FaultKind> {
        self.memory.write(address, &value.to_le_bytes())
    }

    fn wait(&self, wait: SemaphoreWait) -> Result<(), FaultKind> {
        loop {
            let order = self.read_dword(wait.address)?.cmp(&wait.value);
            let done = match wait.compare {
                SemaphoreCompare::Greater => order.is_gt(),
                SemaphoreCompare::GreaterOrEqual => order.is_ge(),
                SemaphoreCompare::Less => order.is_lt(),
                SemaphoreCompare::LessOrEqual => order.is_le(),
                SemaphoreCompare::Equal => order.is_eq(),
                SemaphoreCompare::NotEqual => order.is_ne(),
            };
            if done {
                return Ok(());
            }
            self.cancel.check()?;
            std::thread::sleep(std::time::Duration::from_micros(50));
        }
    }

    fn atomic(&self, command: Atomic, inline: &[u32]) -> Result<(), FaultKind> {
        let op = AtomicOp::from_code(u32::from(command.operation & 15))
            .filter(|op| command.size < 2 && !command.return_data && (command.inline_data || op.operands() == 0))
            .ok_or_else(|| FaultKind::Unsupported(format!("{command:?}")))?;
        let dword = |index: usize| u64::from(inline.get(index).copied().unwrap_or(0));
        let (bytes, operands) = (4 << command.size, [0, 1].map(|operand| dword(operand) | dword(operand + 2) << 32));
        let old = atomic::perform(self.memory.span_from(command.address), 0, op, bytes, operands);
        old.map(drop).ok_or(FaultKind::BadAddress(command.address))
    }

    fn predicate(&mut self, command: Predicate) -> Result<(), FaultKind> {
        let [first, second] = Register::PREDICATE_SOURCES.map(|source| self.wide_register(source));
        let compared = match command.compare {
            PredicateCompare::True => true,
            PredicateCompare::False => false,
            PredicateCompare::SourcesEqual => first == second,
            PredicateCompare::DeltasEqual => return Err(FaultKind::Unsupported("a predicate on deltas".into())),
        };
        let old = self.context.predicate;
        let combined = match command.combine {
            PredicateCombine::Set => compared,
            PredicateCombine::And => old & compared,
            PredicateCombine::Or => old | compared,
            PredicateCombine::Xor => old ^ compared,
        };
        self.context.predicate = match command.load {
            PredicateLoad::Keep => old,
            PredicateLoad::Load => combined,
            PredicateLoad::LoadInverted => !combined,
        };
        Ok(())
    }

    /// Source of the codes: `MI_MATH_ALU_INSTRUCTION` in Mesa's `genxml/gen75.xml`.
    fn math(&mut self, program: &[u32]) -> Result<(), FaultKind> {
        const INVERT: u32 = 0x400;
        const LOAD: u32 = 0x80;
        const LOAD_ZERO: u32 = 0x81;
        const ADD: u32 = 0x100;
        const SUB: u32 = 0x101;
        const AND: u32 = 0x102;
        const OR: u32 = 0x103;
        const XOR: u32 = 0x104;
        const STORE: u32 = 0x180;
        const ACCUMULATOR: u32 = 0x31;
        const ZERO_FLAG: u32 = 0x32;
        const CARRY_FLAG: u32 = 0x33;
        let general = |number: u32| Register(Register::GENERAL_PURPOSE.0 + 8 * (number & 15));
        let (mut sources, mut result, mut carry) = ([0u64; 2], 0u64, false);
        for &instruction in program {
            let (opcode, target, source) = (instruction >> 20, instruction >> 10 & 0x3ff, instruction & 0x3ff);
            let inversion = if opcode & INVERT == 0 { 0 } else { u64::MAX };
            let value = match source {
                ACCUMULATOR => result,
                ZERO_FLAG => u64::from(result == 0).wrapping_neg(),
                CARRY_FLAG => u64::from(carry).wrapping_neg(),
                number => self.wide_register(general(number)),
            } ^ inversion;
            let [a, b] = sources;
            match opcode & !INVERT {
                0 => {}
                LOAD => sources[target as usize & 1] = value,
                LOAD_ZERO => sources[target as usize & 1] = inversion,
                ADD => (result, carry) = a.overflowing_add(b),
                SUB => (result, carry) = a.overflowing_sub(b),
                AND => result = a & b,
                OR => result = a | b,
                XOR => result = a ^ b,
                STORE => {
                    self.load(general(target), value as u32);
                    self.load(general(target).upper(), (value >> 32) as u32);
                }
                _ => return Err(bad_state(format!("MI_MATH has no operation {opcode:#x}"))),
            }
        }
        Ok(())
    }
}
