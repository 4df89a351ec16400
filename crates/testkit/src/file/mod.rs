//! Kernel tests that are OpenCL C files. Comments that start with `//!` say what to run and what must come out.
//!
//! ```c
//! //! options -cl-std=CL3.0
//! //! needs cl_khr_fp64
//! //! run scale global=64,2 local=16,1 offset=0,0
//! //!   in    int[128]   i * 3
//! //!   inout float[4]   1, 2, 3, 4 -> i + 1.5
//! //!   out   ulong[128] i < 5 ? i << 40 : 0
//! //!   value int[1]     7
//! //!   local 256
//! //!   null
//! ```
//!
//! After each `run` come the kernel's arguments, in order. `value` passes its bytes, so it also serves for vectors
//! and structs. The contents are one C expression in the element's index `i`, or a list with one for each element.
//! Integers have 128 bits until they are cut to the element's type; floats are doubles until they are rounded to it.
//! Results must match bit for bit, and an `in` buffer must be left as it was. An `out` buffer starts as `0xcd`s.

mod expression;
mod values;

use std::rc::Rc;

use cruller_compiler::Input;
use cruller_runtime::WorkSize;

pub use self::values::{Values, number};
use crate::{Arg, Buffer, Local, Null, Program, Setup};

/// One parsed file.
pub struct KernelFile {
    path: String,
    source: String,
    options: String,
    needs: Vec<String>,
    runs: Vec<Run>,
}

#[derive(Default)]
pub struct Run {
    pub kernel: String,
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
    pub offset: Option<Vec<usize>>,
    pub args: Vec<Argument>,
}

pub enum Argument {
    Buffer { before: Vec<u8>, after: Values },
    Value(Vec<u8>),
    Local(usize),
    Null,
}

impl KernelFile {
    /// `path` is only for messages.
    pub fn parse(path: &str, source: &str) -> Result<KernelFile, String> {
        let (options, needs, runs) = Default::default();
        let mut file = KernelFile { path: path.to_owned(), source: source.to_owned(), options, needs, runs };
        for (line, number) in source.lines().zip(1..) {
            if let Some(directive) = line.strip_prefix("//!") {
                file.apply(directive.trim()).map_err(|error| format!("{path}:{number}: {error}"))?;
            }
        }
        if file.runs.is_empty() { Err(format!("{path} runs nothing")) } else { Ok(file) }
    }

    fn apply(&mut self, directive: &str) -> Result<(), String> {
        let (word, rest) = directive.split_once(' ').unwrap_or((directive, ""));
        match word {
            "options" => self.options = rest.to_owned(),
            "needs" => self.needs.extend(rest.split_whitespace().map(str::to_owned)),
            "run" => self.runs.push(Run::parse(rest)?),
            _ => self.runs.last_mut().ok_or("expected `run` first")?.args.push(Argument::parse(word, rest.trim())?),
        }
        Ok(())
    }

    /// Whether the model has all that the file needs.
    pub fn suits(&self, setup: Setup) -> bool {
        self.needs.iter().all(|feature| setup.has(feature))
    }

    /// The source, to pass to [`Program::build`] with [`Self::options`].
    pub fn input(&self) -> Input<'_> {
        Input::File { path: &self.path, text: self.source.as_bytes() }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn needs(&self, feature: &str) -> bool {
        self.needs.iter().any(|need| need == feature)
    }

    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    pub fn options(&self) -> &str {
        &self.options
    }

    /// Does every run, and stops at the first that goes wrong.
    pub fn check(&self, program: &Program) -> Result<(), String> {
        self.runs.iter().try_for_each(|run| run.check(program).map_err(|error| format!("`{}`: {error}", run.kernel)))
    }
}

impl Run {
    fn parse(text: &str) -> Result<Run, String> {
        let mut words = text.split_whitespace();
        let mut run = Run { kernel: words.next().ok_or("expected a kernel's name")?.to_owned(), ..Run::default() };
        for word in words {
            let (key, list) = word.split_once('=').ok_or_else(|| format!("expected `=` in `{word}`"))?;
            let sizes = list.split(',').map(number).collect::<Result<_, _>>()?;
            match key {
                "global" => run.global = sizes,
                "local" => run.local = Some(sizes),
                "offset" => run.offset = Some(sizes),
                _ => return Err(format!("unknown size `{key}`")),
            }
        }
        Ok(run)
    }

    fn check(&self, program: &Program) -> Result<(), String> {
        let mut results: Vec<(usize, Rc<Buffer<u8>>, &Values)> = Vec::new();
        let mut args: Vec<Rc<dyn Arg>> = Vec::new();
        for (index, argument) in self.args.iter().enumerate() {
            args.push(match argument {
                Argument::Buffer { before, after } => {
                    let buffer = Rc::new(program.buffer(before));
                    results.push((index, buffer.clone(), after));
                    buffer
                }
                Argument::Value(bytes) => Rc::new(bytes.clone()),
                Argument::Local(bytes) => Rc::new(Local(*bytes)),
                Argument::Null => Rc::new(Null),
            });
        }
        let size = WorkSize { global: &self.global, local: self.local.as_deref(), offset: self.offset.as_deref() };
        program.try_run(&self.kernel, size, &args.iter().map(|arg| &**arg).collect::<Vec<_>>())?;
        results.iter().try_for_each(|(index, buffer, expected)| {
            expected.compare(&buffer.read()).map_err(|error| format!("argument {index}: {error}"))
        })
    }
}

impl Argument {
    fn parse(word: &str, rest: &str) -> Result<Argument, String> {
        let (shape, contents) = rest.split_once(' ').unwrap_or((rest, ""));
        let values = |text| Values::parse(shape, text);
        Ok(match word {
            "in" => values(contents).map(|after| Argument::Buffer { before: after.bytes.clone(), after })?,
            "out" => values(contents).map(|after| Argument::Buffer { before: vec![0xcd; after.bytes.len()], after })?,
            "inout" => {
                let (before, after) = contents.split_once("->").ok_or("expected `->`")?;
                Argument::Buffer { before: values(before)?.bytes, after: values(after)? }
            }
            "value" => Argument::Value(values(contents)?.bytes),
            "local" => Argument::Local(number(rest)?),
            "null" => Argument::Null,
            _ => return Err(format!("unknown directive `{word}`")),
        })
    }
}
