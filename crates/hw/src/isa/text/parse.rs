//! From text to instructions and bytes.

use super::cursor::{Cursor, Mistake, Parsed};
use super::{EX_DESC_EOT, EX_DESC_SFID, omits_exec_size};
use crate::isa::codec::encode_compact;
use crate::isa::{
    Branch, COMPACT_INST_BYTES, CondMod, Descriptor, Detail, Dst, ExecSize, GenType, INST_BYTES, Inst, Layout, Located,
    MathFn, Op, Place, PredMode, Predicate, SendInfo, Sfid, Src, ThreadControl, encode,
};
use crate::{Gen, Model};
use std::collections::HashMap;

/// Their code stays within [`MAX_CODE_BYTES`](crate::isa::MAX_CODE_BYTES).
const MOST_LINES: usize = 4_000_000;

/// A mistake in assembly text. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct AsmError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

/// The bytes of a program. An instruction is compacted only if it says `{Compacted}`.
///
/// A branch target is a label, or a number of bytes from the start of the branch.
pub fn assemble(model: Model, text: &str) -> Result<Vec<u8>, AsmError> {
    assemble_with_lines(model, text).map(|(code, _)| code)
}

/// The bytes of a program, and the line that each instruction stands on.
pub fn assemble_with_lines(model: Model, text: &str) -> Result<(Vec<u8>, Vec<usize>), AsmError> {
    let (mut code, mut lines) = (Vec::new(), Vec::new());
    for Statement { line, at, .. } in statements(model.generation(), text)? {
        let encoded = match usize::from(at.size) {
            COMPACT_INST_BYTES => encode_compact(model, &at.inst).map(|bytes| code.extend(bytes)),
            _ => encode(model, &at.inst).map(|bytes| code.extend(bytes)),
        };
        encoded.map_err(|error| AsmError { line, column: 1, message: format!("on {model}, {error}") })?;
        lines.push(line);
    }
    Ok((code, lines))
}

/// The instructions of a program, whether or not they can be encoded.
pub fn parse_program(model: Model, text: &str) -> Result<Vec<Located>, AsmError> {
    Ok(statements(model.generation(), text)?.into_iter().map(|statement| statement.at).collect())
}

struct Statement<'a> {
    line: usize,
    at: Located,
    /// The labels that stand for the JIP and the UIP.
    labels: [Option<&'a str>; 2],
}

fn statements(generation: Gen, text: &str) -> Result<Vec<Statement<'_>>, AsmError> {
    if text.lines().nth(MOST_LINES).is_some() {
        let message = format!("the text exceeds the limit of {MOST_LINES} lines");
        return Err(AsmError { line: MOST_LINES + 1, column: 1, message });
    }
    let (mut statements, mut labels, mut offset) = (Vec::new(), HashMap::new(), 0);
    for (source, line) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        // A comment would hide what follows.
        if let Some(at) = source.trim_end().find('\r') {
            return Err(AsmError { line, column: at + 1, message: "a line must end in LF or CRLF, not CR".into() });
        }
        let source = source.split("//").next().unwrap_or(source);
        let locate = |Mistake { message, remaining }| AsmError { line, column: source.len() - remaining + 1, message };
        let mut cursor = Cursor(source);
        while let Some(label) = cursor.attempt(label_definition) {
            if labels.insert(label, offset).is_some() {
                return Err(AsmError { line, column: 1, message: format!("the label `{label}` is defined twice") });
            }
        }
        if !cursor.at_end() {
            let mut parser = Parser { cursor, generation, inst: Inst::nop(), labels: [None; 2], size: INST_BYTES };
            parser.instruction().map_err(locate)?;
            let at = Located { offset, size: parser.size as u8, inst: parser.inst };
            statements.push(Statement { line, at, labels: parser.labels });
            offset += u32::from(at.size);
        }
    }
    statements.iter_mut().try_for_each(|statement| statement.resolve(&labels))?;
    Ok(statements)
}

fn label_definition<'a>(cursor: &mut Cursor<'a>) -> Parsed<&'a str> {
    let label = label_name(cursor)?;
    cursor.expect(":").map(|()| label)
}

fn label_name<'a>(cursor: &mut Cursor<'a>) -> Parsed<&'a str> {
    cursor.named("a label", |word| (!word.is_empty()).then_some(word))
}

impl Statement<'_> {
    fn resolve(&mut self, offsets: &HashMap<&str, u32>) -> Result<(), AsmError> {
        let origin = self.at.target(0);
        let Detail::Branch(branch) = &mut self.at.inst.detail else { return Ok(()) };
        for (label, distance) in self.labels.iter().zip([&mut branch.jip, &mut branch.uip]) {
            let Some(label) = label else { continue };
            let undefined = || AsmError { line: self.line, column: 1, message: format!("there is no label `{label}`") };
            *distance = (i64::from(*offsets.get(label).ok_or_else(undefined)?) - origin) as i32;
        }
        Ok(())
    }
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    generation: Gen,
    inst: Inst,
    labels: [Option<&'a str>; 2],
    size: usize,
}

impl Parser<'_> {
    /// `[(W&~f0.0.any8h)] op[.function] (size|Moffset) [(cond)f0.0] operands [{options}]`
    fn instruction(&mut self) -> Parsed<()> {
        if self.cursor.eat("(") {
            self.prefix()?;
        }
        self.mnemonic()?;
        match self.cursor.eat("(") {
            true => self.exec_size()?,
            false if omits_exec_size(&self.inst) => {}
            false => return Err(self.cursor.expected("an execution size, as in `(8|M0)`")),
        }
        self.condition()?;
        match self.inst.op.layout() {
            Layout::Send | Layout::SplitSend => self.send_operands()?,
            _ if self.inst.op.is_branch() => self.branch_operands()?,
            _ if self.inst.op == Op::Ret => self.inst.src[0] = Src::scalar(self.untyped()?, Op::Ret.implied_type()),
            _ => self.operands()?,
        }
        if self.cursor.eat("{") {
            self.options()?;
        }
        if self.cursor.at_end() { Ok(()) } else { Err(self.cursor.expected("the end of the line")) }
    }

    fn prefix(&mut self) -> Parsed<()> {
        let (cursor, inst) = (&mut self.cursor, &mut self.inst);
        inst.no_mask = cursor.eat("W");
        if !inst.no_mask || cursor.eat("&") {
            let invert = cursor.eat("~");
            inst.flag = cursor.flag()?;
            let mode = if cursor.eat(".") { cursor.named("a mode", PredMode::from_name)? } else { PredMode::Normal };
            inst.predicate = Some(Predicate { mode, invert });
        }
        cursor.expect(")")
    }

    fn mnemonic(&mut self) -> Parsed<()> {
        let Inst { no_mask, predicate, flag, .. } = self.inst;
        let op = self.cursor.named("an instruction", Op::from_name)?;
        self.inst = Inst { no_mask, predicate, flag, ..Inst::new(op, ExecSize::Simd1) };
        self.inst.align16 &= self.generation.has_align16();
        if op == Op::Math {
            self.cursor.expect(".")?;
            let function = self.cursor.named("a math function", MathFn::from_name)?;
            (self.inst.detail, self.inst.align16) = (Detail::Math(function), function.is_macro());
        } else if op.is_branch() {
            self.inst.detail = Detail::Branch(Branch { control: self.cursor.eat(".b"), ..Branch::default() });
        }
        Ok(())
    }

    fn exec_size(&mut self) -> Parsed<()> {
        self.inst.exec_size = self.cursor.named("1, 2, 4, 8, 16 or 32", ExecSize::from_name)?;
        if self.cursor.eat("|") {
            self.cursor.expect("M")?;
            self.inst.channel_offset = self.cursor.number("a channel offset")?;
        }
        self.cursor.expect(")")
    }

    fn condition(&mut self) -> Parsed<()> {
        let early_out = self.inst.op == Op::Math && self.inst.is_macro() && self.cursor.eat("(eo)");
        self.inst.cond = self.cursor.attempt(|cursor| {
            cursor.expect("(")?;
            let cond = cursor.named("", CondMod::from_name)?;
            cursor.expect(")").map(|()| cond)
        });
        if early_out || self.inst.cond.is_some() {
            let start = self.cursor;
            let flag = self.cursor.flag()?;
            if self.inst.predicate.is_some() && flag != self.inst.flag {
                return Err(start.mistake("the predicate and the condition must name the same flag"));
            }
            self.inst.flag = flag;
        }
        Ok(())
    }

    fn operands(&mut self) -> Parsed<()> {
        if self.inst.op.has_dst() {
            self.inst.saturate = self.cursor.eat("(sat)");
            self.inst.dst = self.cursor.register_operand(None)?.destination()?;
        }
        for index in 0..self.inst.sources().len() {
            self.inst.src[index] = self.cursor.source(&self.inst)?;
        }
        Ok(())
    }

    /// A return address, whose type means nothing.
    fn untyped(&mut self) -> Parsed<Place> {
        Ok(self.cursor.register_operand(Some(GenType::D))?.bare().0)
    }

    fn send_operands(&mut self) -> Parsed<()> {
        let (place, ty) = self.cursor.register_operand(Some(GenType::UD))?.bare();
        self.inst.dst = Dst::new(place, ty);
        for index in 0..self.inst.sources().len() {
            let (place, ty) = self.cursor.register_operand(Some(GenType::UD))?.bare();
            self.inst.src[index] = Src::scalar(place, ty);
        }
        let start = self.cursor;
        let (low_bits, ex_desc) = match self.cursor.descriptor()? {
            Descriptor::Imm(bits) => (bits, Descriptor::Imm(bits & !(EX_DESC_SFID | EX_DESC_EOT))),
            address => (0, address),
        };
        let sfid = Sfid::from_code(low_bits & EX_DESC_SFID).ok_or_else(|| start.mistake("no such shared function"))?;
        let (eot, desc) = (low_bits & EX_DESC_EOT != 0, self.cursor.descriptor()?);
        self.inst.detail = Detail::Send(SendInfo { sfid, eot, desc, ex_desc });
        Ok(())
    }

    fn branch_operands(&mut self) -> Parsed<()> {
        let (op, ty) = (self.inst.op, self.inst.op.implied_type());
        if op.has_dst() {
            self.inst.dst = Dst::new(self.untyped()?, ty);
        }
        if matches!(op.layout(), Layout::Jump | Layout::Call)
            && let Some(register) = self.cursor.attempt(|cursor| cursor.register_operand(Some(ty)))
        {
            self.inst.src[0] = Src::scalar(register.bare().0, ty);
            return Ok(());
        }
        let jip = self.target(0)?;
        let uip = if op.has_uip(self.generation) { self.target(1)? } else { 0 };
        if let Detail::Branch(branch) = &mut self.inst.detail {
            (branch.jip, branch.uip) = (jip, uip);
        }
        Ok(())
    }

    /// The distance, or zero until the label is known.
    fn target(&mut self, slot: usize) -> Parsed<i32> {
        if self.cursor.at_number() {
            return self.cursor.number("a distance");
        }
        self.labels[slot] = Some(label_name(&mut self.cursor)?);
        Ok(0)
    }

    fn options(&mut self) -> Parsed<()> {
        loop {
            let (start, inst) = (self.cursor, &mut self.inst);
            match (self.cursor.word(), &mut inst.detail) {
                ("AccWrEn" | "NoSrcDepSet", _) => inst.acc_write = true,
                ("Align16", _) => inst.align16 = true,
                ("Atomic", _) => inst.thread_control = ThreadControl::Atomic,
                ("Breakpoint", _) => inst.breakpoint = true,
                ("Compacted", _) => self.size = COMPACT_INST_BYTES,
                ("EOT", Detail::Send(info)) => info.eot = true,
                ("NoDDChk", _) => inst.no_dd_check = true,
                ("NoDDClr", _) => inst.no_dd_clear = true,
                ("NoPreempt", _) => inst.thread_control = ThreadControl::NoPreempt,
                ("Switch", _) => inst.thread_control = ThreadControl::Switch,
                _ => return Err(start.expected("an option of this instruction")),
            }
            if !self.cursor.eat(",") {
                return self.cursor.expect("}");
            }
        }
    }
}
