//! The kernel files after a trip through the SPIR-V that Cruller writes.

use cruller_compiler::{Compiler, Options, Stage};
use cruller_testkit::file::KernelFile;
use cruller_testkit::{Engine, Model, Program, Route, Setup, rebuilt};

use crate::{files, images};

fn compiler(model: Model) -> Compiler {
    let mut compiler = Compiler::new(cruller_intel::machine(model));
    compiler.cache = None;
    compiler
}

fn build(model: Model, file: &KernelFile) -> Result<cruller_compiler::Program, String> {
    Route::Direct.build(&compiler(model), file.input(), &Options::parse(file.options(), Stage::Compile).unwrap())
}

/// Tries each file that suits all of `models`.
#[track_caller]
fn check_files(models: &[Model], check: impl Fn(&KernelFile) -> Result<(), String>) {
    let suits = |file: &KernelFile| models.iter().all(|&model| file.suits(Setup::new(model, Engine::Jit)));
    let failure = |(name, file): (String, KernelFile)| Some(format!("{name}: {}", check(&file).err()?));
    let failures: Vec<_> = files().into_iter().filter(|(_, file)| suits(file)).filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn written_for_other_drivers() {
    for model in [Model::Skl, Model::Hsw] {
        let setup = Setup { route: Route::SpirV, ..Setup::new(model, Engine::Jit) };
        check_files(&[model], |file| file.check(&setup.try_build(file.input(), file.options())?));
        images::check(&setup.build(images::SOURCE, ""));
    }
}

/// A launch's own code is compiled from the SPIR-V, and must agree with the code that the binary holds.
#[test]
fn a_binary_compiles_to_the_same_kernels_and_data() {
    check_files(&[Model::Skl], |file| {
        let first = build(Model::Skl, file)?;
        let second = rebuilt(&compiler(Model::Skl), &first)?;
        let [one, other] = [&first, &second].map(|program| program.executable().unwrap());
        let differing = one.kernels.iter().zip(&other.kernels).find(|(one, other)| one.info != other.info);
        if let Some((one, other)) = differing {
            return Err(format!("{:?} became {:?}", one.info, other.info));
        }
        assert!(one.data == other.data && one.kernels.len() == other.kernels.len());
        let setup = Setup::new(Model::Skl, Engine::Jit);
        file.check(&Program::load(setup, setup.device(), second)?)
    });
}

/// Those that test for a feature have been preprocessed for the first device.
#[test]
fn a_binary_moves_between_pointer_widths() {
    for [from, to] in [[Model::Hsw, Model::Skl], [Model::Skl, Model::Hsw]] {
        check_files(&[from, to], |file| {
            let setup = Setup::new(to, Engine::Jit);
            file.check(&Program::load(setup, setup.device(), rebuilt(&compiler(to), &build(from, file)?)?)?)
        });
    }
}
