//! `cruller disasm` and `cruller asm`.

use std::path::PathBuf;

use cruller_hw::Model;
use cruller_hw::isa::{self, Located};

use crate::devices::ModelChoice;
use crate::error::{Context, Error, Result, fail};
use crate::{files, output};

#[derive(clap::Args)]
pub struct Disasm {
    /// Raw instruction bytes, as from `cruller build --emit raw`
    file: PathBuf,
    #[command(flatten)]
    checks: Checks,
    /// Where to write the text
    #[arg(short, value_name = "OUT", default_value = files::STANDARD_STREAM)]
    output: PathBuf,
}

#[derive(clap::Args)]
pub struct Asm {
    /// Assembly text, in the syntax of iga64
    file: PathBuf,
    #[command(flatten)]
    checks: Checks,
    /// Where to write the bytes
    #[arg(short, value_name = "OUT")]
    output: PathBuf,
}

#[derive(clap::Args)]
struct Checks {
    #[command(flatten)]
    model: ModelChoice,
    /// Fail on advice too: the rules that Cruller's own code keeps and other compilers may not
    #[arg(long)]
    strict: bool,
}

impl Checks {
    /// Reports each broken rule. `locate` says where the instruction with an index lies.
    fn validate(&self, model: Model, program: &[Located], locate: impl Fn(usize) -> String) -> Result<()> {
        let mut errors = 0;
        for isa::Violation { offset, inst, rule } in isa::validate_program(model, program) {
            let level = if self.strict || rule.is_fault() {
                errors += 1;
                "error"
            } else {
                "warning"
            };
            let place = locate(program.partition_point(|at| at.offset < offset));
            eprintln!("{place}: {level}: {rule}\n    {}", inst.display(model));
        }
        match errors {
            0 => Ok(()),
            1 => fail!("the code breaks a rule of {model}"),
            _ => fail!("the code breaks the rules of {model} {errors} times"),
        }
    }
}

impl Disasm {
    pub fn run(self) -> Result<()> {
        let (model, name) = (self.checks.model.part()?.model, self.file.display());
        output::check(&[&self.output], &[&self.file])?;
        let bytes = files::read(&self.file)?;
        if bytes.starts_with(b"\x7fELF") {
            fail!("{name} is an ELF file: extract a kernel's bytes with `objcopy -I elf64-little --dump-section`");
        }
        let program = isa::decode_program(model, isa::trim_padding(&bytes)).context(&name)?;
        if program.is_empty() {
            fail!("{name} holds no instructions");
        }
        output::write(&self.output, isa::listing(model, &program).into_bytes())?;
        self.checks.validate(model, &program, |index| format!("{name}: byte {}", program[index].offset))
    }
}

impl Asm {
    pub fn run(self) -> Result<()> {
        let (model, name) = (self.checks.model.part()?.model, self.file.display());
        output::check(&[&self.output], &[&self.file])?;
        let text = String::from_utf8(files::read(&self.file)?).context(format_args!("{name} is not text"))?;
        let (code, lines) =
            isa::assemble_with_lines(model, &text).map_err(|error| Error::new(format_args!("{name}:{error}")))?;
        if code.is_empty() {
            fail!("{name} holds no instructions");
        }
        let program = isa::decode_program(model, &code).context(&name)?;
        // Listings of Intel's kernels show the zeros that pad them as `illegal`.
        let padding = program.iter().rev().take_while(|at| at.inst.op == isa::Op::Illegal).count();
        self.checks.validate(model, &program[..program.len() - padding], |index| format!("{name}:{}", lines[index]))?;
        output::write(&self.output, code)
    }
}
