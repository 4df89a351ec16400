//! `cruller build`.

use std::path::{Path, PathBuf};

use cruller_compiler::{Code, Compiler, Executable, Input, Kernel, Options, Program};
use cruller_hw::{Model, abi};
use cruller_ir::Target;

use crate::devices::ModelChoice;
use crate::error::{Context, Result, fail};
use crate::source::{Source, show_log};
use crate::text::printable;
use crate::variant::LaunchShape;
use crate::{files, output};

#[derive(clap::Args)]
pub struct Build {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    model: ModelChoice,
    #[command(flatten)]
    launch: LaunchShape,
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
    /// A SPIR-V module for clCreateProgramWithIL, on any driver
    Spirv,
    /// The source after preprocessing
    Preprocessed,
    /// The IR that the front end makes, before it is optimised
    FrontIr,
    /// The IR that the back end gets
    Ir,
    /// The machine IR, before registers are allocated
    Mir,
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
            (None, Emit::Binary | Emit::Spirv | Emit::Raw) => fail!("name the output file with -o"),
            (None, _) => files::STANDARD_STREAM.into(),
        };
        let (source, model) = (&self.source, self.model.part()?.model);
        let machine = if self.emit == Emit::Ptx { cruller_nvidia::machine() } else { cruller_intel::machine(model) };
        let mut compiler = source.compiler(machine);
        if self.emit == Emit::Asm {
            compiler.machine.target.features.push(Target::SOURCES.to_owned());
        }
        // An offline build is asked for its output, so it neither trusts the cache nor fills it.
        compiler.cache = None;
        compiler.expects_binary = self.emit == Emit::Binary;
        let bytes = match self.emit {
            Emit::Asm | Emit::Raw | Emit::Ptx => {
                let program = self.build(&compiler, &output)?;
                let kernels =
                    if self.emit == Emit::Asm { source.kernels(&program)? } else { vec![source.kernel(&program)?] };
                let parts = kernels.into_iter().map(|kernel| self.code(&compiler, model, &program, kernel));
                parts.collect::<Result<Vec<_>>>()?.join(&b'\n')
            }
            _ if self.launch.is_given() => fail!("--local needs --emit asm, raw or ptx"),
            Emit::Binary => self.build(&compiler, &output)?.to_binary(),
            Emit::Spirv => self.whole_program(&compiler, &output, Compiler::spirv)?,
            Emit::Preprocessed => self.whole_program(&compiler, &output, Compiler::preprocessed)?.into_bytes(),
            Emit::FrontIr => self.whole_program(&compiler, &output, Compiler::front_ir)?.into_bytes(),
            Emit::Ir => self.chosen(&self.whole_program(&compiler, &output, Compiler::lowered_ir)?)?,
            Emit::Mir => self.chosen(&self.whole_program(&compiler, &output, Compiler::machine_ir)?)?,
        };
        output::write(&output, bytes)
    }

    fn build(&self, compiler: &Compiler, output: &Path) -> Result<Program> {
        let program = self.source.build(compiler)?;
        self.check_output(output, Some(&program)).map(|()| program)
    }

    /// Only a whole build names the included files. One that fails may still have IR to show.
    fn spare_sources(&self, compiler: &Compiler, output: &Path) -> Result<()> {
        let may_be_included = output.is_file() && !files::is_standard_stream(&self.source.file);
        let build = || self.source.with_input(|input, options| compiler.build(input, options).program);
        self.check_output(output, may_be_included.then(build).transpose()?.flatten().as_ref())
    }

    fn check_output(&self, output: &Path, program: Option<&Program>) -> Result<()> {
        let included = program.and_then(Program::executable).into_iter().flat_map(|executable| &executable.files);
        let sources: Vec<&Path> = included.map(Path::new).chain([&*self.source.file]).collect();
        output::check_as((self.emit == Emit::Spirv).then_some("spv"), &[output], &sources)
    }

    /// What to write of one kernel, in the form that the launch would run.
    fn code(&self, compiler: &Compiler, model: Model, program: &Program, kernel: &Kernel) -> Result<Vec<u8>> {
        let usual = program.executable().ok_or_else(|| self.source.failure())?;
        let own = self.launch.variant(compiler, program, kernel)?;
        let (executable, kernel) = own.as_ref().map_or((&**usual, kernel), |own| (own, &own.kernels[0]));
        Ok(match (self.emit, &kernel.code) {
            (Emit::Ptx, Code::Ptx(code)) => code.text.clone().into_bytes(),
            (Emit::Raw, _) => gen_code(kernel)?.code.clone(),
            _ => listing(model, executable, kernel)?.into_bytes(),
        })
    }

    /// What one step of the compiler makes of the program, whichever kernel is named.
    fn whole_program<T>(
        &self,
        compiler: &Compiler,
        output: &Path,
        step: fn(&Compiler, Input, &Options) -> (Option<T>, String),
    ) -> Result<T> {
        self.spare_sources(compiler, output)?;
        let (form, log) = self.source.with_input(|input, options| step(compiler, input, options))?;
        show_log(&log);
        form.ok_or_else(|| self.source.failure())
    }

    /// The texts of the kernels that `--kernel` allows.
    fn chosen(&self, kernels: &[(String, String)]) -> Result<Vec<u8>> {
        let chosen = self.source.select(kernels, |(name, _)| name)?;
        Ok(chosen.into_iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n").into_bytes())
    }
}

fn gen_code(kernel: &Kernel) -> Result<&abi::Kernel> {
    let Code::Gen(code) = &kernel.code else { fail!("`{}` was not compiled for a Gen GPU", kernel.info.name) };
    Ok(code)
}

/// Each run of instructions from one line of source follows that line, as a comment.
fn listing(model: Model, executable: &Executable, kernel: &Kernel) -> Result<String> {
    let (name, code) = (kernel.info.name.escape_debug(), gen_code(kernel)?);
    let (listed, last_label) = cruller_debug::list(model, code).context(format_args!("the code of `{name}`"))?;
    let (width, count, scratch) = (code.simd_width, listed.len(), code.scratch_bytes);
    let mut lines = vec![format!("// {name}: {model}, SIMD{width}, {count} instructions, {scratch} bytes of scratch")];
    lines.extend(kernel.info.variant.map(|variant| format!("// variant: {variant}")));
    let mut shown = None;
    for instruction in listed {
        lines.extend(instruction.label);
        if let Some((file, line)) = instruction.source.filter(|&source| shown.replace(source) != Some(source)) {
            let (path, text) =
                (&executable.files[usize::from(file)], executable.text_of(file, line).unwrap_or_default());
            lines.push(printable(format!("// {path}:{line}: {}", text.trim()).trim_end()));
        }
        lines.push(instruction.text);
    }
    lines.extend(last_label);
    Ok(lines.join("\n") + "\n")
}
