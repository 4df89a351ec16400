//! Programs: their inputs, and the state of their build on each device.

use std::ops::Range;
use std::sync::Arc;

use cruller_compiler::{BinaryType, Compiler, Executable, Input, Options, Outcome, Stage};
use cruller_spirv::specializations;
use parking_lot::Mutex;

use crate::device::{Device, DeviceBuffer, DeviceProgram, Failure};
use crate::kernel::{Blocks, Compiled};
use crate::object::objects;
use crate::per_device::DeviceIndex;
use crate::{Attachment, Context, Error, Result, ensure, require};

/// How LLVM's bitcode starts.
const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
const BITCODE_ADVICE: &str = "this is LLVM's bitcode, such as SPIR 1.2, which is not read. Convert it to SPIR-V with \
    `llvm-spirv kernel.bc -o kernel.spv`, and give that to clCreateProgramWithIL";

/// What a program was made from.
pub enum Origin {
    Source(Vec<u8>),
    SpirV(Vec<u8>),
    Binary,
    /// SPIR 1.2. It is taken so that its build can fail with advice, since programs show a log and not a cause.
    Bitcode,
    Link,
    BuiltIn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuildStatus {
    #[default]
    None,
    InProgress,
    Error,
    Success,
}

/// A program on one device.
#[derive(Clone, Default)]
pub struct Build {
    pub status: BuildStatus,
    pub options: String,
    pub log: String,
    pub binary: Option<Arc<cruller_compiler::Program>>,
    loaded: Option<Arc<Loaded>>,
}

impl Build {
    /// Only there after a successful build or link.
    pub fn executable(&self) -> Option<&Arc<Executable>> {
        self.loaded.as_ref().map(|loaded| &loaded.executable)
    }
}

struct Loaded {
    binary: Arc<cruller_compiler::Program>,
    executable: Arc<Executable>,
    program: Box<dyn DeviceProgram>,
    kernels: Mutex<Vec<Option<Arc<Compiled>>>>,
    /// It was built with `-g`.
    is_debug: bool,
}

/// Each kernel object holds one, and the program cannot be built again while any does.
pub(crate) type KernelToken = Arc<()>;

struct State {
    /// For each device of the context, if the program is for it.
    builds: Vec<Option<Build>>,
    constants: Vec<(u32, Vec<u8>)>,
    kernels: KernelToken,
}

pub struct Program {
    origin: Origin,
    state: Mutex<State>,
    attachment: Attachment,
    context: Arc<Context>,
}
objects!(Program);

type Devices<'a> = &'a [Arc<dyn Device>];

impl Program {
    fn new(context: &Arc<Context>, origin: Origin, builds: Vec<Option<Build>>) -> Arc<Program> {
        let state = Mutex::new(State { builds, constants: Vec::new(), kernels: KernelToken::default() });
        Arc::new(Program { origin, state, attachment: Attachment::new(), context: context.clone() })
    }

    fn unbuilt(context: &Arc<Context>, origin: Origin) -> Arc<Program> {
        Program::new(context, origin, vec![Some(Build::default()); context.devices().len()])
    }

    pub fn from_source(context: &Arc<Context>, source: impl Into<Vec<u8>>) -> Arc<Program> {
        Program::unbuilt(context, Origin::Source(source.into()))
    }

    pub fn from_spirv(context: &Arc<Context>, module: Vec<u8>) -> Result<Arc<Program>> {
        specializations(&module).map_err(|why| {
            context.tell(&if module.starts_with(BITCODE_MAGIC) { BITCODE_ADVICE.into() } else { why.to_string() });
            Error::InvalidValue
        })?;
        Ok(Program::unbuilt(context, Origin::SpirV(module)))
    }

    /// `statuses` hears what became of each binary.
    pub fn from_binaries(
        context: &Arc<Context>,
        binaries: &[(Arc<dyn Device>, &[u8])],
        statuses: &mut Vec<Result<()>>,
    ) -> Result<Arc<Program>> {
        if binaries.iter().any(|(_, bytes)| bytes.starts_with(BITCODE_MAGIC)) {
            statuses.resize(binaries.len(), Ok(()));
            return Ok(Program::unbuilt(context, Origin::Bitcode));
        }
        let mut builds = vec![None; context.devices().len()];
        for (device, bytes) in binaries {
            let index = context.index_of(device)?;
            let binary = require(!bytes.is_empty(), Error::InvalidValue)
                .and_then(|()| compiler(device).load(bytes).map_err(|_| Error::InvalidBinary));
            statuses.push(
                binary.map(|binary| builds[index] = Some(Build { binary: Some(binary.into()), ..Build::default() })),
            );
        }
        statuses.iter().cloned().collect::<Result<()>>()?;
        Ok(Program::new(context, Origin::Binary, builds))
    }

    /// Kernels that the driver carries as `source`, built for `devices`.
    pub fn built_in(context: &Arc<Context>, devices: Devices, source: &str) -> Result<Arc<Program>> {
        let mut builds = vec![None; context.devices().len()];
        for device in devices {
            builds[context.index_of(device)?] = Some(Build::default());
        }
        let program = Program::new(context, Origin::BuiltIn, builds);
        let errors = (Error::InvalidValue, Error::InvalidValue);
        program.run(devices, "", Stage::Compile, errors, |compiler, _, _, options| {
            compiler.build(Input::Source(source.as_bytes()), options)
        })?;
        Ok(program)
    }

    /// Like [`Program::from_binaries`], for a caller that has just compiled the program for this device itself.
    pub fn from_compiled(
        context: &Arc<Context>,
        device: &Arc<dyn Device>,
        compiled: cruller_compiler::Program,
    ) -> Result<Arc<Program>> {
        let mut builds = vec![None; context.devices().len()];
        builds[context.index_of(device)?] = Some(Build { binary: Some(compiled.into()), ..Build::default() });
        Ok(Program::new(context, Origin::Binary, builds))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The devices that the program is for, each with the state of its build.
    pub fn builds(&self) -> Vec<(&Arc<dyn Device>, Build)> {
        let builds = self.state.lock().builds.clone();
        self.context.devices().iter().zip(builds).filter_map(|(device, build)| Some((device, build?))).collect()
    }

    pub fn build_on(&self, device: &Arc<dyn Device>) -> Result<Build> {
        self.state.lock().builds[self.context.index_of(device)?].clone().ok_or(Error::InvalidDevice)
    }

    /// The build logs of all its devices.
    pub fn log(&self) -> String {
        self.builds().into_iter().map(|(_, build)| build.log).collect()
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let executable = self.builds().iter().find_map(|(_, build)| build.executable().cloned());
        Ok(executable.ok_or_else(not_built)?.named_kernels().iter().map(|kernel| kernel.info.name.clone()).collect())
    }

    /// Whether its kernels' arguments may be queried. Only a build from source has to ask for that.
    pub fn keeps_arg_info(&self) -> bool {
        let asked = |build: &Build| {
            Options::parse(&build.options, Stage::Compile).is_ok_and(|options| options.wants_arg_info())
        };
        !matches!(self.origin, Origin::Source(_)) || self.state.lock().builds.iter().flatten().any(asked)
    }

    /// Where the variable lies that the host knows by this name.
    pub(crate) fn variable(
        &self,
        device: &Arc<dyn Device>,
        name: &str,
    ) -> Result<(Arc<dyn DeviceBuffer>, Range<usize>)> {
        let loaded = self.build_on(device)?.loaded.ok_or(Error::InvalidExecutable)?;
        let found = loaded.executable.data.named.iter().find(|(known, _)| known == name);
        let found = loaded.program.data().zip(found.map(|(_, bytes)| bytes.start as usize..bytes.end as usize));
        found.ok_or_else(|| Error::InvalidArgValue.because(format!("the program offers no variable `{name}`")))
    }

    /// Sets a SPIR-V specialisation constant for later builds.
    pub fn specialize(&self, id: u32, value: &[u8]) -> Result<()> {
        let Origin::SpirV(module) = &self.origin else { return Err(Error::InvalidProgram) };
        let constant = specializations(module).unwrap_or_default().into_iter().find(|constant| constant.id == id);
        require(constant.ok_or(Error::InvalidSpecId)?.size == value.len(), Error::InvalidValue)?;
        let constants = &mut self.state.lock().constants;
        constants.retain(|(known, _)| *known != id);
        constants.push((id, value.to_vec()));
        Ok(())
    }

    /// Makes an executable. With no devices named, for all of the program's.
    pub fn build(&self, devices: Devices, options: &str) -> Result<()> {
        require(!matches!(self.origin, Origin::Link | Origin::BuiltIn), Error::InvalidOperation)?;
        let constants = self.state.lock().constants.clone();
        let errors = (Error::InvalidBuildOptions, Error::BuildFailure);
        if matches!(self.origin, Origin::Bitcode) {
            let refusal = || Outcome { program: None, log: format!("error: {BITCODE_ADVICE}\n") };
            return self.run(devices, "", Stage::Compile, errors, |_, _, _, _| refusal());
        }
        self.run(devices, options, Stage::Compile, errors, |compiler, _, before, options| {
            match (self.input(&constants), &before.binary) {
                (Some(input), _) => compiler.build(input, options),
                (None, binary) => compiler.finish(binary.as_ref().expect("a binary is kept for good"), options),
            }
        })
    }

    /// Makes an object. `headers` are names and programs of source.
    pub fn compile(&self, devices: Devices, options: &str, headers: &[(String, Arc<Program>)]) -> Result<()> {
        let constants = self.state.lock().constants.clone();
        let input = self.input(&constants).ok_or(Error::InvalidOperation)?;
        headers.iter().try_for_each(|(_, header)| self.context.require_same(&header.context))?;
        let text = |(name, header): &(String, Arc<Program>)| match &header.origin {
            Origin::Source(text) => Ok((name.clone(), text.clone())),
            _ => Err(Error::InvalidOperation),
        };
        let headers = headers.iter().map(text).collect::<Result<Vec<_>>>()?;
        let errors = (Error::InvalidCompilerOptions, Error::CompileFailure);
        self.run(devices, options, Stage::Compile, errors, |compiler, _, _, options| {
            compiler.compile(input, &headers, options)
        })
    }

    /// Links objects and libraries. A link that starts and fails still gives a program, which holds the log.
    pub fn link(
        context: &Arc<Context>,
        devices: Devices,
        options: &str,
        inputs: &[Arc<Program>],
    ) -> Result<(Arc<Program>, Result<()>)> {
        require(!inputs.is_empty(), Error::InvalidValue)?;
        inputs.iter().try_for_each(|input| context.require_same(&input.context))?;
        Options::parse(options, Stage::Link).map_err(|_| Error::InvalidLinkerOptions)?;
        let mut builds = vec![None; context.devices().len()];
        let mut parts = vec![Vec::new(); builds.len()];
        let mut linked = Vec::new();
        for device in if devices.is_empty() { context.devices() } else { devices } {
            let index = context.index_of(device)?;
            parts[index] = inputs.iter().filter_map(|input| input.linkable(index)).collect();
            require(parts[index].is_empty() || parts[index].len() == inputs.len(), Error::InvalidOperation)?;
            builds[index] = Some(Build::default());
            linked.extend((!parts[index].is_empty()).then(|| device.clone()));
        }
        require(!linked.is_empty(), Error::InvalidOperation)?;
        let program = Program::new(context, Origin::Link, builds);
        let errors = (Error::InvalidLinkerOptions, Error::LinkFailure);
        let result = program.run(&linked, options, Stage::Link, errors, |compiler, index, _, options| {
            compiler.link(&parts[index].iter().map(Arc::as_ref).collect::<Vec<_>>(), options)
        });
        Ok((program, result))
    }

    fn linkable(&self, device: DeviceIndex) -> Option<Arc<cruller_compiler::Program>> {
        let binary = self.state.lock().builds[device].as_ref()?.binary.clone();
        binary.filter(|binary| binary.binary_type() != BinaryType::Executable)
    }

    fn input<'a>(&'a self, constants: &'a [(u32, Vec<u8>)]) -> Option<Input<'a>> {
        match &self.origin {
            Origin::Source(text) => Some(Input::Source(text)),
            Origin::SpirV(module) => Some(Input::SpirV { module, constants }),
            Origin::Binary | Origin::Bitcode | Origin::Link | Origin::BuiltIn => None,
        }
    }

    /// Runs one step of the compiler for each device, with the program unlocked meanwhile.
    fn run(
        &self,
        devices: Devices,
        text: &str,
        stage: Stage,
        (bad_options, failed): (Error, Error),
        step: impl Fn(Compiler, DeviceIndex, &Build, &Options) -> Outcome,
    ) -> Result<()> {
        let options = Options::parse(text, stage);
        let mut succeeded = true;
        for (index, before) in self.begin(devices)? {
            let device = &self.context.devices()[index];
            let outcome = match &options {
                Ok(options) => step(compiler(device), index, &before, options),
                Err(error) => Outcome { program: None, log: format!("error: {error}\n") },
            };
            let mut after = conclude(device, outcome, text);
            if matches!(self.origin, Origin::Binary) {
                after.binary = after.binary.or(before.binary);
            }
            if let (Ok(options), Some(executable)) = (&options, after.executable())
                && let Err(error) = options.dump_assembly(device.machine(), executable)
            {
                after.log += &format!("warning: the assembly cannot be written: {error}\n");
            }
            succeeded &= after.status == BuildStatus::Success;
            self.state.lock().builds[index] = Some(after);
        }
        let error = if options.is_ok() { failed } else { bad_options };
        ensure(succeeded, || error.because(format!("the build failed\n{}", self.log())))
    }

    /// Marks the builds for these devices as in progress, and gives what they were.
    fn begin(&self, devices: Devices) -> Result<Vec<(DeviceIndex, Build)>> {
        let named = devices.iter().map(|device| self.context.index_of(device)).collect::<Result<Vec<_>>>()?;
        let mut state = self.state.lock();
        require(named.iter().all(|&index| state.builds[index].is_some()), Error::InvalidDevice)?;
        let builds =
            DeviceIndex::all().zip(&state.builds).filter(|(index, _)| named.is_empty() || named.contains(index));
        let before: Vec<_> = builds.filter_map(|(index, build)| Some((index, build.clone()?))).collect();
        let idle = before.iter().all(|(_, build)| build.status != BuildStatus::InProgress);
        ensure(idle, || Error::InvalidOperation.because("the program is being built already"))?;
        ensure(Arc::strong_count(&state.kernels) == 1, || {
            Error::InvalidOperation.because("the program has kernels").fix("release them before building it again")
        })?;
        for (index, build) in &before {
            state.builds[*index] = Some(Build { status: BuildStatus::InProgress, loaded: None, ..build.clone() });
        }
        Ok(before)
    }

    /// The kernel of this name on each device of the context that has an executable.
    pub(crate) fn instantiate(&self, name: &str) -> Result<(Vec<Option<Arc<Compiled>>>, KernelToken)> {
        let state = self.state.lock();
        let loaded: Vec<_> = state.builds.iter().map(|build| build.as_ref()?.loaded.clone()).collect();
        let token = state.kernels.clone();
        drop(state);
        let executables = loaded.iter().flatten().count();
        ensure(executables != 0, not_built)?;
        let kernels = loaded.iter().zip(self.context.devices()).map(|(loaded, device)| match loaded {
            Some(loaded) => loaded.kernel(device, name).map_err(|failure| self.context.report(failure)),
            None => Ok(None),
        });
        let kernels = kernels.collect::<Result<Vec<_>>>()?;
        let found = kernels.iter().flatten().count();
        require(found == 0 || found == executables, Error::InvalidKernelDefinition)?;
        Ok((kernels, token))
    }
}

impl Loaded {
    fn new(
        device: &Arc<dyn Device>,
        binary: &Arc<cruller_compiler::Program>,
        executable: &Arc<Executable>,
    ) -> Result<Arc<Loaded>, Failure> {
        let kernels = Mutex::new(vec![None; executable.kernels.len()]);
        Ok(Arc::new(Loaded {
            binary: binary.clone(),
            executable: executable.clone(),
            program: device.load(executable)?,
            kernels,
            is_debug: binary.is_debug(),
        }))
    }

    fn kernel(&self, device: &Arc<dyn Device>, name: &str) -> Result<Option<Arc<Compiled>>, Failure> {
        let Some(index) = self.executable.named_kernels().iter().position(|kernel| kernel.info.name == name) else {
            return Ok(None);
        };
        let slot = &mut self.kernels.lock()[index];
        if slot.is_none() {
            let children = self.executable.kernels[index].info.children.iter();
            let code =
                children.map(|child| Ok((child.number, Arc::new(self.compiled(device, child.kernel as usize)?))));
            let mut compiled = self.compiled(device, index)?;
            compiled.blocks = Blocks { code: code.collect::<Result<_, Failure>>()?, explains_failures: self.is_debug };
            *slot = Some(Arc::new(compiled));
        }
        Ok(slot.clone())
    }

    fn compiled(&self, device: &Arc<dyn Device>, index: usize) -> Result<Compiled, Failure> {
        let code = self.program.kernel(index)?;
        Ok(Compiled::new(device.clone(), self.binary.clone(), self.executable.clone(), index, code))
    }
}

fn not_built() -> Error {
    let error = Error::InvalidExecutable.because("the program has not been built, or its build failed");
    error.fix("call clBuildProgram first, and test its result")
}

fn compiler(device: &Arc<dyn Device>) -> Compiler {
    Compiler::new(device.machine().clone())
}

/// Loads what the compiler made, if that is an executable.
fn conclude(device: &Arc<dyn Device>, Outcome { program, log }: Outcome, options: &str) -> Build {
    let failed = |log| Build { status: BuildStatus::Error, options: options.into(), log, binary: None, loaded: None };
    let Some(program) = program.map(Arc::new) else { return failed(log) };
    match program.executable().map(|executable| Loaded::new(device, &program, executable)).transpose() {
        Ok(loaded) => Build { status: BuildStatus::Success, binary: Some(program), loaded, ..failed(log) },
        Err(failure) => failed(format!("{log}error: the device cannot load the program: {failure}\n")),
    }
}
