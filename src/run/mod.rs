//! `cruller run`.

mod argument;
mod array;
mod element;
mod format;
mod npy;
mod picture;

use std::sync::Arc;

use cruller_ir::KernelInfo;
use cruller_runtime::device::Device;
use cruller_runtime::{self as runtime, Command, Kernel, Queue, WorkSize};

use crate::devices::ModelChoice;
use crate::error::{Context, Error, Result, fail};
use crate::output::Staged;
use crate::source::Source;
use crate::{output, progress};
use argument::Argument;
pub use array::Shape;

const ARGUMENT_HELP: &str = "\
Arguments, one for each parameter of the kernel:
  2.5   7   0xff   1,2,3,4      a scalar or a vector; for a local pointer, its size in bytes
  FILE.npy   FILE.png           a buffer or an image to read
  out=FILE[:WxH]                a buffer or an image to write, zeroed first; FILE is .npy, .png or - to print it
  FILE,out=FILE                 a buffer or an image to read, change and save
  zeros=N   null                a buffer of N elements that is not saved, or no buffer
  linear,repeat,normalized      a sampler
  TYPE:ARGUMENT                 any of these, for a parameter whose type is a typedef or an image

Example:
  cruller run examples/mandelbrot.cl out=mandelbrot.png:1200x800";

#[derive(clap::Args)]
#[command(after_help = ARGUMENT_HELP)]
pub struct Run {
    #[command(flatten)]
    source: Source,
    /// The kernel's arguments, in order
    arguments: Vec<String>,
    /// The work-items, as W, WxH or WxHxD [default: the shape of the first output, or of the first input, or 1]
    #[arg(long, value_name = "SIZE")]
    global: Option<Shape>,
    /// The size of a work-group [default: the driver's choice]
    #[arg(long, value_name = "SIZE")]
    local: Option<Shape>,
    #[command(flatten)]
    model: ModelChoice,
}

impl Run {
    pub fn run(self) -> Result<()> {
        let device = self.model.device()?;
        let program = self.source.build(&self.source.compiler(device.machine().clone()))?;
        let info = &self.source.kernel(&program)?.info;
        let arguments = self.parse_arguments(info)?;
        output::check(&arguments.iter().filter_map(Argument::output).collect::<Vec<_>>(), &[&self.source.file])?;
        let global = self.global.clone().unwrap_or_else(|| default_range(&arguments));

        let context = runtime::Context::new(device.clone());
        let queue = Queue::new(&context);
        let kernel = load(&context, &device, program.clone(), &info.name).context("cannot load the program")?;
        let mut objects = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            objects.push(argument.bind(&context, &kernel, index, &global).context(parameter(info, index))?);
        }
        self.launch(&queue, &kernel, &global)?;
        // No file is replaced until all are written, so that a failed run can be repeated.
        let mut staged = Vec::new();
        for (index, (argument, object)) in arguments.iter().zip(objects).enumerate() {
            if let Some(memory) = object {
                staged.extend(argument.save(&queue, &memory, &global).context(parameter(info, index))?);
            }
        }
        staged.into_iter().try_for_each(Staged::commit)
    }

    fn parse_arguments(&self, info: &KernelInfo) -> Result<Vec<Argument>> {
        if self.arguments.len() != info.given_args().len() {
            let parameters: Vec<String> =
                info.given_args().iter().map(|arg| format!("{} {}", arg.type_name, arg.name)).collect();
            let (name, given) = (&info.name, self.arguments.len());
            fail!("`{name}({})` needs one argument for each parameter, and got {given}", parameters.join(", "));
        }
        let parse = |(index, text): (usize, &String)| {
            Argument::parse(&info.args[index], info.lacks_signs, text).context(parameter(info, index))
        };
        let mut arguments = self.arguments.iter().enumerate().map(parse).collect::<Result<Vec<_>>>()?;
        argument::follow_inputs(&mut arguments);
        Ok(arguments)
    }

    fn launch(&self, queue: &Arc<Queue>, kernel: &Kernel, global: &Shape) -> Result<()> {
        if global.0.len() > 3 {
            fail!("the global size {global} has more than three dimensions");
        }
        if let Some(local) = self.local.as_ref().filter(|local| local.0.len() != global.0.len()) {
            fail!("the local size {local} and the global size {global} differ in their dimensions");
        }
        let required = kernel.info().required_work_group_size.map(|size| size.map(|side| side as usize));
        let local =
            self.local.as_ref().map(|local| &local.0[..]).or(required.as_ref().map(|size| &size[..global.0.len()]));
        let command = Command::launch(queue, kernel, WorkSize { global: &global.0, local, offset: None });
        let command = command.map_err(|error| match (error.plain(), local) {
            (runtime::Error::InvalidWorkGroupSize | runtime::Error::InvalidWorkItemSize, Some(local)) => {
                let most = kernel.compiled(None).map_or(0, |compiled| compiled.max_work_group_size());
                Error::new(format_args!(
                    "groups of {} do not suit the global size {global}: they must divide it, hold at most {most} \
                     work-items and match any reqd_work_group_size",
                    Shape(local.to_vec())
                ))
            }
            (error, _) => Error::new(format_args!("cannot launch `{}`: {error}", kernel.info().name)),
        })?;
        let ran = progress::during(format!("running {}", kernel.info().name), || queue.run(command));
        ran.map(drop).context(format_args!("`{}` failed", kernel.info().name))
    }
}

fn parameter(info: &KernelInfo, index: usize) -> String {
    format!("argument {} (`{} {}`)", index + 1, info.args[index].type_name, info.args[index].name)
}

/// One work-item for each element of the first output whose shape is known, or else of the first input.
fn default_range(arguments: &[Argument]) -> Shape {
    let outputs = arguments.iter().filter(|argument| argument.output().is_some());
    match outputs.chain(arguments).find_map(Argument::shape) {
        Some(shape) if shape.0.len() <= 3 => shape.clone(),
        shape => Shape(vec![shape.map_or(1, Shape::elements)]),
    }
}

fn load(
    context: &Arc<runtime::Context>,
    device: &Arc<dyn Device>,
    compiled: cruller_compiler::Program,
    name: &str,
) -> runtime::Result<Arc<Kernel>> {
    let program = runtime::Program::from_compiled(context, device, compiled)?;
    program.build(&[], "")?;
    Kernel::new(&program, name)
}
