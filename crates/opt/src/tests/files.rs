//! Each file in `tests/passes` names passes in its first line, gives IR, and then what the passes make of it.
//! `CRULLER_BLESS=1` rewrites the second half.

use std::fs;

use cruller_ir::{ArgInfo, ArgKind, Kernel, KernelInfo, Module, Space, Type};

use crate::steps::{KernelStep, Step, run_on_each};
use crate::{Env, Error, Lowering, Settings, optimise, pipeline};

const DIVIDER: &str = "// becomes\n";

/// The step that runs only the pass of this name, wherever these steps have it.
fn find(steps: &[Step], name: &str) -> Option<Step> {
    steps.iter().find_map(|&step| match step {
        Step::Run(pass, _) if pass.name == name => Some(Step::Run(pass, &[])),
        Step::Run(_, steps) | Step::All(steps) | Step::When(_, steps) | Step::Repeat(_, steps) => find(steps, name),
        Step::Verify(_) => None,
    })
}

fn step_named(name: &str) -> Step {
    if name == "clean_up" {
        return Step::All(pipeline::CLEAN_UP);
    }
    let in_lowering =
        |step: &KernelStep| if let KernelStep::EachFunction(steps) = step { find(steps, name) } else { None };
    let found = find(pipeline::OPTIMISE, name).or_else(|| pipeline::LOWER.iter().find_map(in_lowering));
    found.unwrap_or_else(|| panic!("no pass is called {name}"))
}

/// The last function is the kernel. A private pointer stands for a 64-byte struct.
fn lower(mut module: Module, settings: Settings) -> Result<String, Error> {
    let (function, func) = module.functions.last().unwrap();
    let arg = |&ty: &Type| {
        let kind = match ty.space() {
            Some(Space::Private) => ArgKind::Aggregate { size: 64, align: 4 },
            Some(Space::Local) => ArgKind::Local { align: 4 },
            Some(space) => ArgKind::Buffer(space),
            None => ArgKind::Value { size: ty.bits() / 8, lanes: 1 },
        };
        ArgInfo {
            name: String::new(),
            type_name: String::new(),
            qualifiers: Default::default(),
            kind,
            role: Default::default(),
        }
    };
    let info = KernelInfo { args: func.params.iter().map(arg).collect(), ..KernelInfo::default() };
    module.kernels.push(Kernel { function, info });
    optimise(&mut module, settings)?;
    Ok(Lowering::new(&module, settings)?.kernel(0)?.to_string())
}

fn run(input: &str) -> Result<String, Error> {
    let passes = input.lines().next().unwrap().strip_prefix("// passes: ").unwrap();
    let mut module: Module = input.parse().unwrap();
    let mut target = super::target(if passes == "lower32" { 32 } else { 64 });
    target.register_array_bytes = if passes == "lower_arrays" { 256 } else { 0 };
    let settings = Settings { target: &target, optimise: true, verify: true };
    if passes.starts_with("lower") {
        return lower(module, settings);
    }
    let env = Env::new(settings, &module.globals, None);
    let steps: Vec<Step> = passes.split(' ').map(step_named).collect();
    run_on_each(&steps, &mut module.functions, &env)?;
    Ok(module.to_string())
}

#[test]
fn passes_give_the_expected_text() {
    let files: Vec<_> = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes")).unwrap().collect();
    assert!(!files.is_empty());
    for path in files.into_iter().map(|entry| entry.unwrap().path()) {
        let text = fs::read_to_string(&path).unwrap();
        let (input, expected) = text.split_once(DIVIDER).unwrap_or((&text, ""));
        let found = run(input).unwrap_or_else(|error| format!("error: {error}\n"));
        if std::env::var_os("CRULLER_BLESS").is_some() {
            fs::write(&path, [input, DIVIDER, &found].concat()).unwrap();
        } else {
            assert!(found == expected, "{} became\n{found}", path.display());
        }
    }
}
