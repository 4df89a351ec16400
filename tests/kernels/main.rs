//! Runs the kernel files in this directory. [`cruller_testkit::file`] describes their headers.
//!
//! `KERNELS=text` runs only the files with that text in their names.

mod corpus;
mod graphs;
mod i915;
mod image_limits;
mod images;
mod nvidia;
mod opengl;
mod peer;
mod silicon;
mod sizes;
mod spirv;
mod unified;
mod video;

use cruller_testkit::file::KernelFile;
use cruller_testkit::{Engine, Model, Setup};

/// What goes wrong when a file is built once and run on each engine.
fn failures(file: &KernelFile, setup: Setup) -> Vec<String> {
    let interpreted = match setup.try_build(file.input(), file.options()) {
        Ok(program) => program,
        Err(log) => return vec![format!("{setup}: {log}")],
    };
    let failure = |engine| {
        let result =
            if engine == setup.engine { file.check(&interpreted) } else { file.check(&interpreted.on(engine)) };
        Some(format!("{}: {}", Setup { engine, ..setup }, result.err()?))
    };
    [setup.engine, Engine::Jit, Engine::Avx2].into_iter().filter_map(failure).collect()
}

fn check(model: Model) {
    let base = Setup::new(model, Engine::Interpret);
    let mut report = Vec::new();
    for (name, file) in corpus::files().iter().filter(|(_, file)| file.suits(base)) {
        let widths = if model.has_simd32() { &[8, 16, 32][..] } else { &[8, 16] };
        for setup in widths.iter().map(|&width| base.simd(width)).chain([base.unoptimised()]) {
            report.extend(failures(file, setup).iter().map(|failure| format!("{name}: {failure}")));
        }
    }
    assert!(report.is_empty(), "{} failures:\n{}", report.len(), report.join("\n"));
}

macro_rules! models {
    ($($test:ident: $model:ident),*) => {$(
        mod $test {
            use super::*;

            #[test]
            fn files() {
                check(Model::$model);
            }

            #[test]
            fn images() {
                for width in [8, 16, 32] {
                    let program = Setup::new(Model::$model, Engine::Interpret).simd(width).build(images::SOURCE, "");
                    images::check(&program);
                    images::check(&program.on(Engine::Jit));
                }
            }

            #[test]
            fn through_i915() {
                i915::everything_runs(Model::$model);
            }
        }
    )*};
}

models!(ivb: Ivb, byt: Byt, hsw: Hsw, bdw: Bdw, chv: Chv, skl: Skl, bxt: Bxt, icl: Icl, ehl: Ehl);
