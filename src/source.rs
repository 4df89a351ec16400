//! The program that `run` and `build` compile, and its build options.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cruller_compiler::{Compiler, Input, Kernel, Machine, Options, Program, Stage};

use crate::error::{Error, Result, fail};
use crate::{files, progress};

const SPIRV_MAGIC: u32 = 0x0723_0203;
const BINARY_MAGIC: &[u8] = b"CRULLER\0";

#[derive(clap::Args)]
pub struct Source {
    /// OpenCL C source, or a SPIR-V module
    pub file: PathBuf,
    /// The kernel, if the program has several
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=BODY]")]
    defines: Vec<String>,
    /// Search a directory for included files
    #[arg(short = 'I', value_name = "DIR")]
    includes: Vec<String>,
    /// Pass an OpenCL build option. -cl-…, -W…, -w and -g may also stand alone
    #[arg(long = "option", value_name = "OPTION", allow_hyphen_values = true)]
    options: Vec<String>,
    /// Force the SIMD width of kernels that do not require one; before Gen8, 32 gives 16
    #[arg(long, value_parser = PossibleValuesParser::new(["8", "16", "32"]).try_map(|width| width.parse::<u32>()))]
    simd: Option<u32>,
}

/// Rewrites the words with one dash that the parser would take for clusters of letters. OpenCL's long options go
/// into `--option`, and a negative number gets a blank in front, which is trimmed when it is read.
pub fn protect_dashed_words(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut words: Vec<OsString> = words.collect();
    if !words.get(1).is_some_and(|command| command == "run" || command == "build") {
        return words;
    }
    for index in 2..words.iter().position(|word| word == "--").unwrap_or(words.len()) {
        let Some(word) = words[index].to_str().filter(|_| words[index - 1] != "--option") else { continue };
        let is_numbers = || word.split(',').all(|number| number.trim().parse::<f64>().is_ok());
        if word.starts_with("-cl-") || word.starts_with("-W") || ["-w", "-g"].contains(&word) {
            words[index] = format!("--option={word}").into();
        } else if word.starts_with('-') && is_numbers() {
            words[index] = format!(" {word}").into();
        }
    }
    words
}

impl Source {
    pub fn compiler(&self, machine: Machine) -> Compiler {
        let mut compiler = Compiler::new(machine);
        compiler.simd_width = self.simd.or(compiler.simd_width);
        compiler
    }

    /// Hands the input and the options to a step of the compiler.
    pub fn with_input<T>(&self, step: impl FnOnce(Input, &Options) -> T) -> Result<T> {
        let defines = self.defines.iter().flat_map(|define| ["-D", define]);
        let includes = self.includes.iter().flat_map(|directory| ["-I", directory]);
        let words = defines.chain(includes).map(String::from).chain(self.options.iter().cloned());
        let options = Options::from_words(words, Stage::Compile).map_err(Error::new)?;
        let (bytes, path) = (files::read(&self.file)?, self.file.to_string_lossy());
        if bytes.starts_with(BINARY_MAGIC) {
            fail!("{path} is a program binary, for clCreateProgramWithBinary; give its source or its SPIR-V");
        }
        let is_spirv = bytes.starts_with(&SPIRV_MAGIC.to_le_bytes()) || bytes.starts_with(&SPIRV_MAGIC.to_be_bytes());
        let input = match is_spirv {
            true => Input::SpirV { module: &bytes, constants: &[] },
            false => Input::File { path: &path, text: &bytes },
        };
        Ok(step(input, &options))
    }

    /// Builds the program, and shows the build log.
    pub fn build(&self, compiler: &Compiler) -> Result<Program> {
        let title = format!("building {}", self.file.display());
        let outcome = self.with_input(|input, options| progress::during(title, || compiler.build(input, options)))?;
        show_log(&outcome.log);
        outcome.program.ok_or_else(|| self.failure())
    }

    pub fn failure(&self) -> Error {
        Error::new(format_args!("{} did not build", self.file.display()))
    }

    /// The item that `--kernel` names, or all of them without it.
    pub fn select<'a, T>(&self, items: &'a [T], name: impl Fn(&T) -> &str) -> Result<Vec<&'a T>> {
        let chosen: Vec<&T> =
            items.iter().filter(|item| self.kernel.as_ref().is_none_or(|k| k == name(item))).collect();
        if let Some(kernel) = self.kernel.as_ref().filter(|_| chosen.is_empty()) {
            let names =
                if items.is_empty() { "none".into() } else { items.iter().map(name).collect::<Vec<_>>().join(", ") };
            fail!("{} has no kernel `{kernel}`; it has {names}", self.file.display());
        }
        Ok(chosen)
    }

    /// The program's kernels that `--kernel` allows.
    pub fn kernels<'a>(&self, program: &'a Program) -> Result<Vec<&'a Kernel>> {
        self.select(program.executable().map_or(&[], |executable| &executable.kernels), |kernel| &kernel.info.name)
    }

    /// The one kernel that is meant.
    pub fn kernel<'a>(&self, program: &'a Program) -> Result<&'a Kernel> {
        let mut kernels = self.kernels(program)?;
        if kernels.len() > 1 {
            kernels.retain(|kernel| !kernel.info.is_child);
        }
        match kernels[..] {
            [kernel] => Ok(kernel),
            [] => fail!("{} has no kernel", self.file.display()),
            ref several => {
                let names: Vec<&str> = several.iter().map(|kernel| kernel.info.name.as_str()).collect();
                fail!("{} has several kernels; choose one with --kernel: {}", self.file.display(), names.join(", "))
            }
        }
    }
}

pub fn show_log(log: &str) {
    if !log.trim().is_empty() {
        eprintln!("{}", log.trim_end());
    }
}
