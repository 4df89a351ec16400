//! From instructions to text.

use super::{COMPONENTS, omits_exec_size, sub_register_unit, written_ex_desc};
use crate::isa::{
    COMPACT_INST_BYTES, DecodeError, Descriptor, Dst, GenType, Imm, Inst, Layout, Located, Op, Place, PredMode,
    ProgramError, Reg, RegSrc, Region, Src, Swizzle, ThreadControl, WriteMask, decode_program, trim_padding,
};
use crate::message::Message;
use crate::{Gen, Model};
use std::collections::BTreeSet;
use std::fmt;

/// The listing of a kernel's bytes. Zeros at the end are left out.
pub fn disassemble(model: Model, code: &[u8]) -> Result<String, ProgramError<DecodeError>> {
    Ok(listing(model, &decode_program(model, trim_padding(code))?))
}

/// One line an instruction, with a label `L<offset>` at each branch target.
pub fn listing(model: Model, program: &[Located]) -> String {
    let end = program.last().map_or(0, |last| i64::from(last.offset) + i64::from(last.size));
    let starts_inst = |&to: &i64| program.binary_search_by_key(&to, |at| at.offset.into()).is_ok() || to == end;
    let labels: BTreeSet<i64> = program.iter().flat_map(|at| at.targets(model)).filter(starts_inst).collect();
    let label = |offset: i64| if labels.contains(&offset) { format!("L{offset}:\n") } else { String::new() };
    let mut text = String::new();
    for at in program {
        let target = |distance| match at.target(distance) {
            to if labels.contains(&to) => format!("L{to}"),
            _ => distance.to_string(),
        };
        text += &label(at.offset.into());
        text += &Printer {
            inst: &at.inst,
            generation: model.generation(),
            is_compacted: usize::from(at.size) == COMPACT_INST_BYTES,
        }
        .line(&target);
        text.push('\n');
    }
    text + &label(end)
}

impl Inst {
    /// The instruction as text, with single spaces, and with branch distances in bytes.
    pub fn display(&self, model: Model) -> impl fmt::Display + use<> {
        let line = Printer { inst: self, generation: model.generation(), is_compacted: false }
            .line(&|bytes| bytes.to_string());
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

struct Printer<'a> {
    inst: &'a Inst,
    generation: Gen,
    is_compacted: bool,
}

impl Printer<'_> {
    fn line(&self, target: &dyn Fn(i32) -> String) -> String {
        let mut line = format!("{:<8} {:<27}", self.prefix(), self.mnemonic());
        for operand in self.operands(target) {
            line += &format!(" {operand:<19}");
        }
        let options = self.options();
        if !options.is_empty() {
            line += &format!(" {{{}}}", options.join(","));
        }
        if let Some(Ok(message)) = Message::of(self.generation, self.inst) {
            line += &format!(" // {message}");
        }
        line.trim_end().into()
    }

    fn prefix(&self) -> String {
        let inst = self.inst;
        let predicate = inst.predicate.map(|predicate| {
            let dot = if predicate.mode == PredMode::Normal { "" } else { "." };
            format!("{}{}{dot}{}", if predicate.invert { "~" } else { "" }, inst.flag.name(), predicate.mode.name())
        });
        match (inst.no_mask, predicate) {
            (false, None) => String::new(),
            (true, None) => "(W)".into(),
            (false, Some(predicate)) => format!("({predicate})"),
            (true, Some(predicate)) => format!("(W&{predicate})"),
        }
    }

    fn mnemonic(&self) -> String {
        let inst = self.inst;
        let mut text = inst.op.name().to_string();
        if let Some(function) = inst.math_fn() {
            text += &format!(".{}", function.name());
        }
        if inst.targets().is_some_and(|branch| branch.control) {
            text += ".b";
        }
        if !omits_exec_size(inst) {
            text += &format!(" ({}|M{})", inst.lanes(), inst.channel_offset);
        }
        if let Some(cond) = inst.cond.map(|cond| cond.name()).or(inst.writes_flag().then_some("eo")) {
            text += &format!(" ({cond}){}", inst.flag.name());
        }
        text
    }

    fn operands(&self, target: &dyn Fn(i32) -> String) -> Vec<String> {
        let inst = self.inst;
        let bare_source = |src: &Src| src.as_reg().map_or_else(|| self.src(0, src), |src| place(src.place, src.ty));
        let mut operands = Vec::new();
        if let Some(info) = inst.send_info() {
            operands.push(format!("{}:{}", whole(inst.dst.place), inst.dst.ty.name()));
            for src in inst.sources().iter().filter_map(Src::as_reg) {
                let suffix = if src.ty == GenType::UD { String::new() } else { format!(":{}", src.ty.name()) };
                operands.push(whole(src.place) + &suffix);
            }
            operands.extend([descriptor(written_ex_desc(&info), 1), descriptor(info.desc, 8)]);
        } else if let Some(branch) = inst.targets() {
            operands.extend(inst.op.has_dst().then(|| place(inst.dst.place, inst.dst.ty)));
            operands.push(inst.sources().first().map_or_else(|| target(branch.jip), bare_source));
            operands.extend(inst.op.has_uip(self.generation).then(|| target(branch.uip)));
        } else if inst.op == Op::Ret {
            operands.push(bare_source(&inst.src[0]));
        } else {
            operands.extend(inst.op.has_dst().then(|| self.dst(&inst.dst)));
            operands.extend(inst.sources().iter().enumerate().map(|(index, src)| self.src(index, src)));
        }
        operands
    }

    fn dst(&self, dst: &Dst) -> String {
        let saturate = if self.inst.saturate { "(sat)" } else { "" };
        if self.inst.is_macro() {
            return format!("{saturate}{}.{}:{}", whole(dst.place), dst.acc.name(), dst.ty.name());
        }
        let mut mask = String::new();
        if dst.write_mask != WriteMask::XYZW {
            mask.push('.');
            mask.extend(
                COMPONENTS.chars().zip(0..).filter(|&(_, lane)| dst.write_mask.writes(lane)).map(|pair| pair.0),
            );
        }
        format!("{saturate}{}<{}>{mask}:{}", place(dst.place, dst.ty), dst.stride, dst.ty.name())
    }

    fn src(&self, index: usize, src: &Src) -> String {
        let src = match src {
            Src::Imm(imm) => return format!("{}:{}", immediate(*imm), imm.ty.name()),
            Src::Reg(src) => src,
        };
        let inverts = self.inst.op.is_logic() && self.generation.inverts_logic_sources();
        let negate = if src.negate { ["-", "~"][usize::from(inverts)] } else { "" };
        let abs = if src.abs { "(abs)" } else { "" };
        let body = match self.inst.is_macro() {
            true => format!("{}.{}", whole(src.place), src.acc.name()),
            false => place(src.place, src.ty) + &self.region(index, src) + &swizzle(src.swizzle),
        };
        format!("{negate}{abs}{body}:{}", src.ty.name())
    }

    fn region(&self, index: usize, src: &RegSrc) -> String {
        let Region { vstride, width, hstride } = src.region;
        let three_src = self.inst.op.layout() == Layout::ThreeSrc;
        match src.region.stride(self.inst.lanes()) {
            Some(stride @ 0..=4) if three_src && index == 2 => format!("<{stride}>"),
            Some(stride @ 0..=4) if three_src => format!("<{};{stride}>", 2 * stride),
            _ if matches!(src.place, Place::IndirectRows { .. }) => format!("<{width},{hstride}>"),
            _ => format!("<{vstride};{width},{hstride}>"),
        }
    }

    fn options(&self) -> Vec<&'static str> {
        let inst = self.inst;
        let always_align16 = inst.op.layout() == Layout::ThreeSrc || inst.is_macro();
        let options = [
            (inst.acc_write, if inst.op.is_send() { "NoSrcDepSet" } else { "AccWrEn" }),
            (inst.align16 && !always_align16, "Align16"),
            (inst.thread_control != ThreadControl::Normal, inst.thread_control.name()),
            (inst.breakpoint, "Breakpoint"),
            (self.is_compacted, "Compacted"),
            (inst.ends_thread(), "EOT"),
            (inst.no_dd_check, "NoDDChk"),
            (inst.no_dd_clear, "NoDDClr"),
        ];
        options.into_iter().filter_map(|(is_set, name)| is_set.then_some(name)).collect()
    }
}

/// A register without its sub-register.
fn whole(at: Place) -> String {
    match at {
        Place::Direct { reg: Reg::Grf(grf), .. } => format!("r{}", grf.number()),
        Place::Direct { reg: Reg::Arf(arf), .. } => arf.name(),
        Place::Indirect { addr, offset: 0 } | Place::IndirectRows { addr, offset: 0 } => format!("r[a0.{addr}]"),
        Place::Indirect { addr, offset } | Place::IndirectRows { addr, offset } => format!("r[a0.{addr},{offset}]"),
    }
}

fn place(at: Place, ty: GenType) -> String {
    match at {
        Place::Direct { offset, .. } if offset != 0 || at.as_arf().is_none_or(|arf| arf.has_sub_registers()) => {
            format!("{}.{}", whole(at), u32::from(offset) / sub_register_unit(at.as_arf(), ty))
        }
        _ => whole(at),
    }
}

fn swizzle(swizzle: Swizzle) -> String {
    let component = |lane| char::from(COMPONENTS.as_bytes()[swizzle.apply(lane) as usize]);
    if swizzle == Swizzle::XYZW { String::new() } else { ['.'].into_iter().chain((0..4).map(component)).collect() }
}

fn descriptor(descriptor: Descriptor, digits: usize) -> String {
    match descriptor {
        Descriptor::Imm(bits) => format!("0x{bits:0digits$X}"),
        Descriptor::Address(dword) => format!("a0.{dword}"),
    }
}

/// Signed integers are decimal, and so are the floats that a few digits give exactly. The rest are their bits.
fn immediate(imm: Imm) -> String {
    let value = match imm.ty {
        GenType::W => return (imm.bits as i16).to_string(),
        GenType::D => return (imm.bits as i32).to_string(),
        GenType::Q => return (imm.bits as i64).to_string(),
        GenType::HF => half::f16::from_bits(imm.bits as u16).to_f64(),
        GenType::F => f32::from_bits(imm.bits as u32).into(),
        GenType::DF => f64::from_bits(imm.bits),
        _ => f64::NAN,
    };
    let is_short = value.abs() < 1e9 && (value * 1024.0).fract() == 0.0;
    if is_short { format!("{value:?}") } else { format!("0x{:X}", imm.bits) }
}
