//! `cruller exec`.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use cruller_debug::{Options, Record};
use cruller_intel::Tool;

use crate::devices::{self, ModelChoice};
use crate::error::{Context, Result, fail};
use crate::output;
use crate::watch::{exit_code, failure, follow};

#[derive(clap::Args)]
pub struct Exec {
    /// Also provide a virtual i915 device, so that Cruller takes its path for real hardware
    #[arg(long)]
    i915: bool,
    #[command(flatten)]
    client: Client,
}

// An OpenCL program to run on Cruller. A doc comment here would replace the summaries of the commands that hold it.
#[derive(clap::Args)]
pub struct Client {
    #[command(flatten)]
    model: ModelChoice,
    /// Write the queues' timeline to a file, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

impl Exec {
    /// Becomes the program, so that its signals and exit status need no relaying, unless there is a trace to write.
    pub fn run(self) -> Result<ExitCode> {
        let mut command = self.client.command()?;
        if self.i915 {
            command.env("LD_PRELOAD", preloading(VIRTUAL_I915.find()?)?);
        }
        if self.client.trace.is_some() {
            self.client.check_outputs(&[])?;
            return follow(command, None, self.client.trace.as_deref(), drop).map(exit_code);
        }
        Err(command.exec()).context(failure(&command))
    }
}

impl Client {
    /// The program, with Cruller as its only platform.
    pub fn command(&self) -> Result<Command> {
        // The library cannot explain a bad variable to the program's user; it only leaves the device out.
        devices::settings()?;
        let driver = DRIVER.find()?;
        let mut command = Command::new(&self.program[0]);
        // The first variable is ocl-icd's, and the second that of Khronos's loader.
        command.args(&self.program[1..]).env("OCL_ICD_VENDORS", &driver).env("OCL_ICD_FILENAMES", &driver);
        // DPC++'s runtime otherwise keeps to the Intel drivers that its `sycl.conf` lists.
        if env::var_os("SYCL_DEVICE_ALLOWLIST").is_none() {
            command.env("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl");
        }
        if let Some(part) = self.model.model {
            command.env("CRULLER_MODEL", format!("{:#06x}", part.pci_id));
        }
        Ok(command)
    }

    /// Runs the program under a tool, and gives `take` each of the driver's records.
    pub fn watch(&self, tool: Tool, options: Options, take: impl FnMut(Record)) -> Result<ExitStatus> {
        let mut command = self.command()?;
        command.env_remove(Tool::Check.variable()).envs(options.variables());
        // PyOpenCL would hand back program binaries, which have only the preprocessed source.
        command.env("PYOPENCL_NO_CACHE", "1");
        // As a layer, the driver also sees the calls that the loader would refuse. It would hide the user's own layers.
        if tool == Tool::Check && env::var_os("OPENCL_LAYERS").is_none() {
            command.env("OPENCL_LAYERS", DRIVER.find()?);
        }
        follow(command, Some(tool.variable()), self.trace.as_deref(), take)
    }

    /// Refuses reports that would replace the program, or a file that its arguments name.
    pub fn check_outputs(&self, outputs: &[&Option<PathBuf>]) -> Result<()> {
        let outputs: Vec<&Path> =
            outputs.iter().copied().chain([&self.trace]).filter_map(|path| path.as_deref()).collect();
        output::check(&outputs, &self.program.iter().map(Path::new).collect::<Vec<_>>())
    }

    pub fn words(&self) -> String {
        self.program.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
    }
}

/// One of the shared libraries that this command gives to programs.
struct Library {
    file: &'static str,
    /// What `cargo install` calls it.
    program: &'static str,
}

const DRIVER: Library = Library { file: "libcruller.so", program: "libcruller-opencl" };
const VIRTUAL_I915: Library = Library { file: "libcruller_vi915.so", program: "libcruller-i915" };

impl Library {
    /// Looks from this program's folder: as built, as `cargo install` leaves it, and as the packages do.
    fn find(&self) -> Result<PathBuf> {
        let (Library { file, program }, own) =
            (self, env::current_exe().context("cannot find this program's own file")?);
        let packaged = ["../lib/cruller", "../lib64/cruller", "../lib"].map(|folder| format!("{folder}/{file}"));
        let mut places = [*file, *program].into_iter().chain(packaged.iter().map(String::as_str));
        match places.find_map(|place| own.with_file_name(place).canonicalize().ok()) {
            Some(path) => Ok(path),
            None => fail!("{file} is not beside {}, or in ../lib/cruller: install Cruller again", own.display()),
        }
    }
}

/// The value of `LD_PRELOAD` with a library added to its end. A sanitiser's run-time library must stay first.
fn preloading(library: PathBuf) -> Result<OsString> {
    if library.as_os_str().as_bytes().iter().any(|byte| b" :".contains(byte)) {
        fail!("LD_PRELOAD cannot name {}, as the path has a space or a colon", library.display());
    }
    let mut list = env::var_os("LD_PRELOAD").unwrap_or_default();
    if !list.is_empty() {
        list.push(":");
    }
    list.push(library);
    Ok(list)
}
