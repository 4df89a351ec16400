//! `cruller build`.

use std::path::PathBuf;

use cruller_compiler::{Code, Compiler, Kernel};
use cruller_hw::{Model, abi, isa};

use crate::devices::ModelChoice;
use crate::error::{Context, Result, fail};
use crate::files;
use crate::source::{Source, show_log};

#[derive(clap::Args)]
pub struct Build {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    model: ModelChoice,
    /// What to write
    #[arg(long, value_enum, default_value_t = Emit::Binary)]
    emit: Emit,
    /// Where to write it. Text goes to standard output by default
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Emit {
    /// A program binary for clCreateProgramWithBinary
    Binary,
    /// The IR that the back end gets
    Ir,
    /// Assembly text
    Asm,
    /// One kernel's bare instruction bytes
    Raw,
    /// One kernel's PTX, for NVIDIA GPUs
    Ptx,
}

impl Build {
    pub fn run(self) -> Result<()> {
        let output = match (self.output.clone(), self.emit) {
            (Some(path), _) => path,
            (None, Emit::Ir | Emit::Asm | Emit::Ptx) => files::STANDARD_STREAM.into(),
            (None, Emit::Binary | Emit::Raw) => fail!("name the output file with -o"),
        };
        let (source, model) = (&self.source, self.model.part()?.model);
        let machine = if self.emit == Emit::Ptx { cruller_nvidia::machine() } else { cruller_intel::machine(model) };
        let mut compiler = source.compiler(machine);
        // An offline build is asked for its output, so it neither trusts the cache nor fills it.
        compiler.cache = None;
        let bytes = match self.emit {
            Emit::Binary => source.build(&compiler)?.to_binary(),
            Emit::Ir => self.ir(&compiler)?.into_bytes(),
            Emit::Asm => {
                let program = source.build(&compiler)?;
                let listings = source.kernels(&program)?.into_iter().map(|kernel| listing(model, kernel));
                listings.collect::<Result<Vec<_>>>()?.join("\n").into_bytes()
            }
            Emit::Raw => gen_code(source.kernel(&source.build(&compiler)?)?)?.code.clone(),
            Emit::Ptx => match &source.kernel(&source.build(&compiler)?)?.code {
                Code::Ptx(code) => code.text.clone().into_bytes(),
                _ => fail!("the kernel was not compiled to PTX"),
            },
        };
        files::write(&output, &bytes)
    }

    fn ir(&self, compiler: &Compiler) -> Result<String> {
        let kernels = self.source.with_input(|input, options| compiler.lowered_ir(input, options))?.map_err(|log| {
            show_log(&log);
            self.source.failure()
        })?;
        let chosen = self.source.select(&kernels, |(name, _)| name)?;
        Ok(chosen.into_iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n"))
    }
}

fn gen_code(kernel: &Kernel) -> Result<&abi::Kernel> {
    let Code::Gen(code) = &kernel.code else { fail!("`{}` was not compiled for a Gen GPU", kernel.info.name) };
    Ok(code)
}

fn listing(model: Model, kernel: &Kernel) -> Result<String> {
    let (name, code) = (kernel.info.name.escape_debug(), gen_code(kernel)?);
    let program = isa::decode_program(model, &code.code).context(format_args!("the code of `{name}`"))?;
    let (width, count, scratch) = (code.simd_width, program.len(), code.scratch_bytes);
    let title = format!("// {name}: {model}, SIMD{width}, {count} instructions, {scratch} bytes of scratch\n");
    Ok(title + &isa::listing(model, &program))
}
