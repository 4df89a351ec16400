//! The kernels that are judged.

use std::fmt;
use std::path::{Path, PathBuf};

use cruller_compiler::{Code, Compiler, Input, Options, Stage};
use cruller_hw::Model;
use cruller_hw::isa::{self, Located};
use cruller_testkit::paths::{in_checkout, listed};

const PIGLIT: &str = "/usr/lib/x86_64-linux-gnu/piglit";

pub struct Source {
    pub path: PathBuf,
    text: String,
    pub options: String,
    /// Whether the program may use what a model or a compiler lacks. Otherwise only doubles are excused.
    is_optional: bool,
}

/// One kernel's machine code.
pub struct Binary {
    pub name: String,
    pub model: Model,
    pub code: Vec<u8>,
}

impl fmt::Display for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.name, self.model)
    }
}

/// What a judge has against some code. Empty if it has nothing.
pub type Complaints = Vec<String>;

pub fn decode(binary: &Binary) -> Vec<Located> {
    let decoded = isa::decode_program(binary.model, isa::trim_padding(&binary.code));
    decoded.unwrap_or_else(|error| panic!("{binary}: {error}"))
}

fn programs_under(directory: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(directory).unwrap_or_else(|error| panic!("{}: {error}", directory.display()));
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let expand = |path: PathBuf| if path.is_dir() { programs_under(&path) } else { vec![path] };
    paths.into_iter().flat_map(expand).filter(|path| path.extension().is_some_and(|ending| ending == "cl")).collect()
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned()
}

/// The benchmark's kernels, and those that show indirect moves, the shuffle, `madm`, `lrp` and each `cmp` type.
pub fn benchmark() -> Vec<Source> {
    let source =
        |path: PathBuf, options: &str| Source { text: read(&path), path, options: options.into(), is_optional: false };
    let kernels = listed("bench/kernels", "cl").into_iter().map(|path| source(path, ""));
    kernels.chain([source(in_checkout("tests/command/judges/mechanisms.cl"), "-cl-finite-math-only")]).collect()
}

/// Piglit's programs that run. `PIGLIT_ONLY` keeps the paths that hold a text, and `PIGLIT_STEP` every nth of those.
pub fn piglit() -> Vec<Source> {
    let only = std::env::var("PIGLIT_ONLY").unwrap_or_default();
    let step = std::env::var("PIGLIT_STEP").map_or(1, |step| step.parse().expect("PIGLIT_STEP must be a number"));
    let paths =
        ["tests/cl/program/execute", "generated_tests/cl"].map(|part| programs_under(&Path::new(PIGLIT).join(part)));
    let source = |path: PathBuf| {
        let text = read(&path);
        let setting = |key| text.lines().find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix(':'));
        let options = setting("build_options").unwrap_or_default().trim().into();
        Source { path, text, options, is_optional: true }
    };
    paths
        .into_iter()
        .flatten()
        .filter(|path| path.to_string_lossy().contains(&only))
        .step_by(step)
        .map(source)
        .collect()
}

impl Source {
    pub fn name(&self) -> String {
        self.path.file_name().unwrap().display().to_string()
    }

    /// Whether a compiler may refuse it.
    pub fn is_excused_on(&self, model: Model) -> bool {
        self.is_optional || (!model.has_doubles() && self.text.contains("double"))
    }

    /// Cruller's code for each kernel, at each SIMD width that it can have.
    pub fn compile(&self, model: Model) -> Vec<Binary> {
        let widest = (model.has_simd32()).then_some(32);
        [8, 16].into_iter().chain(widest).flat_map(|width| self.compile_at(model, width)).collect()
    }

    fn compile_at(&self, model: Model, width: u32) -> Vec<Binary> {
        let mut compiler = Compiler::new(cruller_intel::machine(model));
        (compiler.simd_width, compiler.cache, compiler.verify) = (Some(width), None, true);
        let input = Input::File { path: self.path.to_str().unwrap(), text: self.text.as_bytes() };
        let outcome = compiler.build(input, &Options::parse(&self.options, Stage::Compile).unwrap());
        let Some(executable) = outcome.program.as_ref().and_then(|program| program.executable()) else {
            assert!(
                self.is_excused_on(model) && !outcome.log.contains("error: internal "),
                "{} on {model} at SIMD{width}:\n{}",
                self.name(),
                outcome.log
            );
            println!("{model}: not built: {}: {}", self.name(), outcome.log.lines().next().unwrap_or_default());
            return Vec::new();
        };
        let binary = |kernel: &cruller_compiler::Kernel| {
            let Code::Gen(code) = &kernel.code else { panic!("{} is not Gen code", kernel.info.name) };
            let name = format!("{}: {} at SIMD{}", self.name(), kernel.info.name, code.simd_width);
            Binary { name, model, code: code.code.clone() }
        };
        executable.kernels.iter().map(binary).collect()
    }
}

#[test]
fn the_judged_code_holds_the_rarer_instructions() {
    let mechanisms = benchmark().pop().unwrap();
    for model in Model::ALL {
        let listing = |binary: &Binary| cruller_hw::isa::disassemble(model, &binary.code).unwrap();
        let text: String = mechanisms.compile(model).iter().map(listing).collect();
        let own = if cruller_hw::isa::Op::Lrp.exists_on(model.generation()) { "lrp" } else { "rol" };
        let from_gen8 = ["madm", "math.invm", "math.rsqtm"].into_iter().filter(|_| model.has_math_macros());
        for wanted in ["r[a0.0]<1,0>", "r[a0.0]<8;8,1>", "r[a0.7]<1>", "cmp", own].into_iter().chain(from_gen8) {
            assert!(text.contains(wanted), "{model}: no {wanted}");
        }
    }
}
