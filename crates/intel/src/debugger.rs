//! Launches under `cruller check` and `cruller profile`.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use cruller_debug::{Argument, Checker, Contents, Journal, Options, Scene, Subject, record_timings};
use cruller_ir::Target;
use cruller_runtime::Realm;
use cruller_runtime::device::{Arg, BufferRange, Failure, Grant, Launch};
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
                checker.watch(self.options.timeout, || run(Observer::Probes(checker.clone())))
            }
            Tool::Profile => {
                let (timings, model) = (Arc::new(Mutex::default()), kernel.gpu().part.model);
                let outcome = run(Observer::Timings(Arc::clone(&timings)))?;
                let timings = timings.lock();
                record_timings(&subject, &self.journal, model, kernel.abi(), &launch.range, &timings).map(|()| outcome)
            }
        }
    }
}

/// Where some bytes of a range's buffer lie.
fn addresses(range: &BufferRange<'_>, bytes: Range<usize>) -> Range<u64> {
    let start = Buffer::of(range.buffer).object.address();
    start + bytes.start as u64..start + bytes.end as u64
}

fn scene(kernel: &Kernel, launch: &Launch<'_>) -> Scene {
    let grant = |index| launch.grants.get(index).copied().unwrap_or(Grant::ALL);
    let indirect: Vec<_> = launch.indirect.iter().map(|range| addresses(range, range.object())).collect();
    Scene {
        range: launch.range,
        sub_group_size: kernel.abi().simd_width,
        args: launch.args.iter().enumerate().map(|(index, &arg)| argument(arg, grant(index), &indirect)).collect(),
        data: kernel.program.data.as_deref().map_or(0, |data| data.object.address()),
        indirect,
    }
}

fn argument(arg: Arg<'_>, Grant { readable, writable, local_size }: Grant, shared: &[Range<u64>]) -> Argument {
    match arg {
        Arg::Value(_) | Arg::Sampler(_) => Argument::Plain,
        Arg::Buffer(None) => Argument::Null,
        Arg::Buffer(Some(range)) => {
            let buffer = Buffer::of(range.buffer);
            let (whole, bytes) = (addresses(&range, 0..buffer.size), addresses(&range, range.object()));
            let allocation = shared.iter().find(|each| each.contains(&bytes.start)).unwrap_or(&whole).clone();
            let host = buffer.object.host.address() + (allocation.start - whole.start) as usize;
            let (pointer, contents) = (bytes.start + range.before as u64, buffer.contents.clone());
            Argument::Buffer { allocation, bytes, pointer, host, readable, writable, contents }
        }
        // It is taken to have been made from the nearest allocation, as for an array that is counted from one.
        Arg::Address(pointer) => {
            let nearest = shared.iter().min_by_key(|each| each.start.abs_diff(pointer).min(each.end.abs_diff(pointer)));
            nearest.cloned().map_or(Argument::Null, |bytes| Argument::Buffer {
                allocation: bytes.clone(),
                host: bytes.start as usize,
                contents: None,
                bytes,
                pointer,
                readable,
                writable,
            })
        }
        Arg::Local(offset) => Argument::Local(offset.into()..u64::from(offset) + u64::from(local_size)),
        Arg::Image(image) => {
            let (realm, image) = (Realm::of_image(image), Image::of(image));
            Argument::Image {
                address: image.object().address() + image.state.address,
                realm,
                size: image.shape.size,
                channel_type: image.shape.format.channel_type,
                contents: image.contents.clone(),
            }
        }
    }
}
