//! Runs the files in `cases/`, on both engines.
//!
//! A case begins with `== what it shows`, and `| MODELS` if it is not for all. Besides assembly it has these lines:
//!
//! - `set r2:d 1 2 3` fills registers; `threads N` and `mask BITS` shape the work-group.
//! - `want r20:f 0.5 _ nan` checks the first thread's registers, where `_` is anything. `m4:ud` is the buffer from its
//!   dword 4 on.
//! - `fault TEXT` expects the interpreter to stop with that in its complaint.

use cruller_hw::Model;
use cruller_hw::isa::GenType;
use cruller_softgpu::Engine;

use crate::rig::{BUFFER, Rig};

/// The bytes of a number. Hexadecimal gives the bits of any type.
fn encode(ty: GenType, text: &str) -> Vec<u8> {
    let bits = match (text.strip_prefix("0x"), ty) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).unwrap(),
        (None, GenType::F) => text.parse::<f32>().unwrap().to_bits().into(),
        (None, GenType::DF) => text.parse::<f64>().unwrap().to_bits(),
        (None, _) => text.parse::<i128>().unwrap() as u64,
    };
    bits.to_le_bytes()[..ty.bytes() as usize].to_vec()
}

/// Splits `r2:d 1 2 3` into the file's letter, the number, the type and the values.
fn operand(text: &str) -> (&str, usize, GenType, Vec<&str>) {
    let (place, rest) = text.split_once(':').unwrap();
    let mut words = rest.split_whitespace();
    (&place[..1], place[1..].parse().unwrap(), GenType::from_name(words.next().unwrap()).unwrap(), words.collect())
}

fn check(rig: &mut Rig, want: &str) -> Result<(), String> {
    let (file, number, ty, values) = operand(want);
    let bytes = if file == "m" {
        rig.bytes(BUFFER, 512)[4 * number..].to_vec()
    } else {
        rig.saved(0)[32 * (number - 20)..].to_vec()
    };
    let found: Vec<_> = bytes.chunks(ty.bytes() as usize).take(values.len()).collect();
    let matches = |(&value, &found): (&&str, &&[u8])| match (value, ty) {
        ("_", _) => true,
        ("nan", GenType::F) => f32::from_le_bytes(found.try_into().unwrap()).is_nan(),
        ("nan", _) => f64::from_le_bytes(found.try_into().unwrap()).is_nan(),
        _ => encode(ty, value) == found,
    };
    if found.len() == values.len() && values.iter().zip(&found).all(matches) {
        return Ok(());
    }
    let number = |bytes: &&[u8]| bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
    Err(format!("wanted {want}, found {:x?}", found.iter().map(number).collect::<Vec<_>>()))
}

fn run(model: Model, engine: Engine, body: &str) -> Result<(), String> {
    let (mut rig, mut code, mut wants, mut fault) = (Rig::new(model, engine), String::new(), Vec::new(), None);
    for line in body.lines() {
        match line.split_once(' ') {
            Some(("set", rest)) => {
                let (_, number, ty, values) = operand(rest);
                let bytes: Vec<u8> = values.iter().flat_map(|value| encode(ty, value)).collect();
                rig.registers[32 * number..][..bytes.len()].copy_from_slice(&bytes);
            }
            Some(("threads", count)) => rig.walker.threads_x = count.parse().unwrap(),
            Some(("mask", bits)) => rig.walker.right_mask = u32::from_str_radix(bits, 2).unwrap(),
            Some(("want", rest)) => wants.push(rest),
            Some(("fault", text)) => fault = Some(text),
            _ => code += &format!("{line}\n"),
        }
    }
    assert!(fault.is_some() || !wants.is_empty(), "this case checks nothing:\n{body}");
    if fault.is_some() && engine != Engine::Interpret {
        return Ok(());
    }
    match (rig.launch(&code), fault) {
        (Ok(()), None) => wants.iter().try_for_each(|want| check(&mut rig, want)),
        (Err(found), Some(text)) if found.to_string().contains(text) => Ok(()),
        (Ok(()), Some(text)) => Err(format!("wanted the fault `{text}`")),
        (Err(found), _) => Err(found.to_string()),
    }
}

fn run_file(text: &str) {
    let mut failures = Vec::new();
    for case in text.split("== ").skip(1) {
        let (title, body) = case.split_once('\n').unwrap();
        let models =
            title.split_once(" | ").map(|(_, names)| names.split(' ').map(|name| name.parse().unwrap()).collect());
        for engine in [Engine::Interpret, Engine::Jit, Engine::Avx2] {
            let fails =
                |&model| run(model, engine, body).err().map(|why| format!("{title}: {model}, {engine:?}: {why}"));
            failures.extend(models.clone().unwrap_or(Model::ALL.to_vec()).iter().find_map(fails));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

macro_rules! files {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            run_file(include_str!(concat!("cases/", stringify!($name), ".asm")));
        }
    )*};
}

files!(integers floats regions branches memory images);
