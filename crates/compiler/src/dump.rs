//! Writing out an executable's code as text, where the build options ask for that.

use std::{fs, io};

use cruller_hw::isa;

use crate::{Backend, Code, Executable, Machine, Options};

impl Options {
    pub fn dump_assembly(&self, machine: &Machine, executable: &Executable) -> io::Result<()> {
        let Some(path) = &self.assembly_path else { return Ok(()) };
        let mut text = String::new();
        for kernel in &executable.kernels {
            text += &format!("// {}\n", kernel.info.name.escape_debug());
            match (&kernel.code, &machine.backend) {
                (Code::Gen(code), &Backend::Gen(model)) => {
                    text +=
                        &isa::disassemble(model, &code.code).map_err(|error| io::Error::other(error.to_string()))?;
                }
                (Code::Ptx(code), _) => text += &code.text,
                _ => return Err(io::Error::other("the code is for another machine")),
            }
        }
        fs::write(path, text)
    }
}
