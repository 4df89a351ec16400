//! Program binaries: a versioned, checksummed envelope that outlives the compiler.
//!
//! | bytes | contents |
//! |---|---|
//! | 8 | `CRULLER` and a zero |
//! | 4 | the format's version, little-endian |
//! | 32 | the BLAKE3 hash of the rest |
//! | the rest | [`Contents`], in postcard's encoding |

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::check::is_consistent;
use crate::failure::{MOST_BINARY_BYTES, MOST_UNITS};
use crate::seal::{encode, seal, unseal};
use crate::unit::Unit;
use crate::{BUILD, BinaryType, Executable, InvalidBinary, Machine, Program};

const MAGIC: &[u8; 8] = b"CRULLER\0";
const VERSION: u32 = 2;

/// Alike in versions 1 and 2, which added a kind of unit. Only the build that `code_tag` names may look inside `code`; any other compiles the units again.
#[derive(Serialize, Deserialize)]
struct Contents<'a, Units> {
    binary_type: BinaryType,
    units: Units,
    #[serde(with = "serde_bytes")]
    code_tag: &'a [u8],
    #[serde(with = "serde_bytes")]
    code: &'a [u8],
}

fn code_tag(machine: &Machine) -> Vec<u8> {
    encode(&(BUILD, machine))
}

impl Program {
    /// `CL_PROGRAM_BINARIES`. The first call writes the SPIR-V that it holds in place of source.
    pub fn to_binary(&self) -> Vec<u8> {
        let units: Vec<_> = self.units.iter().map(|unit| unit.for_binary(&self.machine.target)).collect();
        let code = self.executable.as_deref().map(encode).unwrap_or_default();
        let contents =
            Contents { binary_type: self.binary_type, units, code_tag: &code_tag(&self.machine), code: &code };
        [&MAGIC[..], &VERSION.to_le_bytes(), &seal(&encode(&contents))].concat()
    }
}

pub fn read(binary: &[u8], machine: &Machine) -> Result<Program, InvalidBinary> {
    let rest = binary.strip_prefix(MAGIC).ok_or(InvalidBinary::Foreign)?;
    if binary.len() > MOST_BINARY_BYTES {
        return Err(InvalidBinary::TooLarge);
    }
    let (version, sealed) = rest.split_first_chunk().ok_or(InvalidBinary::Damaged)?;
    let mut contents = match u32::from_le_bytes(*version) {
        1..=VERSION => read_contents(unseal(sealed).ok_or(InvalidBinary::Damaged)?)?,
        0 => return Err(InvalidBinary::Damaged),
        later => return Err(InvalidBinary::TooNew(later)),
    };
    let is_for_linking = contents.binary_type != BinaryType::Executable || contents.units.len() > 1;
    contents.units.iter_mut().for_each(|unit| unit.is_for_linking = is_for_linking);
    let code = Some(contents.code).filter(|code| !code.is_empty() && contents.code_tag == code_tag(machine));
    Ok(Program {
        binary_type: contents.binary_type,
        units: contents.units.into_iter().map(Arc::new).collect(),
        executable: code.map(|code| read_executable(code, machine)).transpose()?.map(Arc::new),
        machine: machine.clone(),
    })
}

fn read_contents(bytes: &[u8]) -> Result<Contents<'_, Vec<Unit>>, InvalidBinary> {
    if postcard::from_bytes(bytes).is_ok_and(|(_, units): (BinaryType, usize)| units > MOST_UNITS) {
        return Err(InvalidBinary::TooLarge);
    }
    postcard::from_bytes(bytes).map_err(|_| InvalidBinary::Damaged)
}

fn read_executable(code: &[u8], machine: &Machine) -> Result<Executable, InvalidBinary> {
    postcard::from_bytes(code).ok().filter(|code| is_consistent(code, machine)).ok_or(InvalidBinary::Damaged)
}
