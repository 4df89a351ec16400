//! Launches under `cruller check` and `cruller profile`.

use std::path::PathBuf;
use std::sync::Arc;

use cruller_debug::{Argument, Checker, Contents, Journal, Options, Scene, Subject};
use cruller_ir::Target;
use cruller_runtime::Realm;
use cruller_runtime::device::{Arg, Failure, Grant, Launch};
use cruller_softgpu::Observer;
use parking_lot::Mutex;

use crate::buffer::Buffer;
use crate::image::Image;
use crate::program::Kernel;

/// A way to watch the software GPU's launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Check,
    Profile,
}

impl Tool {
    /// The environment variable that turns it on, and names the file for its records.
    pub fn variable(self) -> &'static str {
        match self {
            Tool::Check => "CRULLER_CHECK",
            Tool::Profile => "CRULLER_PROFILE",
        }
    }

    /// The tool that the environment asks for, and its file. The software GPU is then the only device.
    pub fn from_env() -> Option<(Tool, PathBuf)> {
        let file = |tool: Tool| Some((tool, std::env::var_os(tool.variable()).filter(|path| !path.is_empty())?.into()));
        [Tool::Check, Tool::Profile].into_iter().find_map(file)
    }

    /// What it asks of the compiler.
    pub(crate) fn features(self) -> &'static [&'static str] {
        match self {
            Tool::Check => &[Target::SOURCES, Target::CHECKS],
            Tool::Profile => &[Target::SOURCES],
        }
    }
}

pub(crate) struct Debugger {
    pub tool: Tool,
    options: Options,
    journal: Arc<Journal>,
}

impl Debugger {
    pub fn new(tool: Tool, file: PathBuf) -> Debugger {
        Debugger { tool, options: Options::from_env(), journal: Arc::new(Journal::new(file)) }
    }

    /// For a new buffer, if the tool follows which of its bytes have values.
    pub fn contents(&self, size: usize) -> Option<Arc<Contents>> {
        (self.tool == Tool::Check).then(|| Arc::new(Contents::new(size, self.journal.clone())))
    }

    /// Has `run` do the launch with an observer, and records what that saw.
    pub fn watch<T>(
        &self,
        kernel: &Kernel,
        launch: &Launch<'_>,
        run: impl FnOnce(Observer) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.observe(kernel, launch, run)
            .inspect_err(|failure| self.journal.record_failure(&kernel.info().name, failure))
    }

    fn observe<T>(
        &self,
        kernel: &Kernel,
        launch: &Launch<'_>,
        run: impl FnOnce(Observer) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let subject = Subject { executable: kernel.program.executable.clone(), index: kernel.index };
        match self.tool {
            Tool::Check => {
                let checker = Arc::new(Checker::new(subject, &scene(kernel, launch), self.journal.clone())?);
                let run = || run(Observer::Probes(checker.clone()));
                let outcome = match self.options.timeout {
                    Some(limit) => checker.run_within(limit, run),
                    None => run(),
                };
                checker.finish(outcome.is_ok()).and(outcome)
            }
            Tool::Profile => {
                let (timings, model) = (Arc::new(Mutex::default()), kernel.program.device.part.model);
                let outcome = run(Observer::Timings(Arc::clone(&timings)))?;
                let timings = timings.lock();
                subject.record_timings(&self.journal, model, kernel.abi(), &launch.range, &timings).map(|()| outcome)
            }
        }
    }
}

fn addresses(buffer: &Buffer) -> std::ops::Range<u64> {
    buffer.object.address()..buffer.object.address() + buffer.size as u64
}

fn scene(kernel: &Kernel, launch: &Launch<'_>) -> Scene {
    let grant = |index| launch.grants.get(index).copied().unwrap_or(Grant::ALL);
    Scene {
        range: launch.range,
        sub_group_size: kernel.abi().simd_width,
        args: launch.args.iter().enumerate().map(|(index, &arg)| argument(arg, grant(index))).collect(),
        data: kernel.program.data.as_deref().map_or(0, |data| data.object.address()),
        indirect: launch.indirect.iter().map(|&buffer| addresses(Buffer::of(buffer))).collect(),
    }
}

fn argument(arg: Arg<'_>, Grant { readable, writable, local_size }: Grant) -> Argument {
    match arg {
        Arg::Value(_) | Arg::Sampler(_) => Argument::Plain,
        Arg::Buffer(None) => Argument::Null,
        Arg::Buffer(Some(range)) => {
            let buffer = Buffer::of(range.buffer);
            let allocation = addresses(buffer);
            let pointer = allocation.start + range.offset as u64;
            let bytes = if buffer.shared { allocation.start } else { pointer }..pointer + range.size as u64;
            let (host, contents) = (buffer.object.host.address(), buffer.contents.clone());
            Argument::Buffer { allocation, bytes, pointer, host, readable, writable, contents }
        }
        Arg::Local(offset) => Argument::Local(offset.into()..u64::from(offset) + u64::from(local_size)),
        Arg::Image(image) => {
            let (realm, image) = (Realm::of_image(image), Image::of(image));
            Argument::Image { address: image.object().address() + image.state.address, realm, size: image.shape.size }
        }
    }
}
