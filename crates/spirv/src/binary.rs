//! The binary form: a header, then instructions of whole words.

use spirv::Op;

use crate::error::{Error, Result, bail, ensure};

pub type Id = u32;

const HEADER_WORDS: usize = 5;
pub const MOST_BYTES: usize = 64 << 20;
const VERSIONS: std::ops::RangeInclusive<u32> = 0x1_0000..=0x1_0600;

/// The module's words, in either byte order, once its header is checked.
pub fn words(bytes: &[u8], most_bytes: usize) -> Result<Vec<u32>> {
    ensure!(bytes.len() <= most_bytes, "the module exceeds the limit of {} MiB", most_bytes >> 20);
    let (chunks, rest) = bytes.as_chunks();
    ensure!(rest.is_empty() && chunks.len() > HEADER_WORDS, "{} bytes cannot be a SPIR-V module", bytes.len());
    let read =
        if u32::from_be_bytes(chunks[0]) == spirv::MAGIC_NUMBER { u32::from_be_bytes } else { u32::from_le_bytes };
    let words: Vec<u32> = chunks.iter().copied().map(read).collect();
    ensure!(words[0] == spirv::MAGIC_NUMBER, "the module does not start with SPIR-V's magic number");
    let [_, major, minor, _] = words[1].to_be_bytes();
    ensure!(VERSIONS.contains(&words[1]), "SPIR-V {major}.{minor} is not supported: 1.0 to 1.6 are");
    Ok(words)
}

pub fn instructions(words: &[u32]) -> Result<Vec<Instruction<'_>>> {
    let mut instructions = Vec::new();
    let mut position = HEADER_WORDS;
    while let Some(&first) = words.get(position) {
        let Some([_, operands @ ..]) = words[position..].get(..first as usize >> 16) else {
            bail!("the instruction at word {position} has an impossible length");
        };
        let Some(op) = Op::from_u32(first & 0xffff) else {
            bail!("the instruction at word {position} has the unknown opcode {}", first & 0xffff);
        };
        instructions.push(Instruction { op, operands: Words(operands), position });
        position += 1 + operands.len();
    }
    Ok(instructions)
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub op: Op,
    pub operands: Words<'a>,
    position: usize,
}

impl<'a> Instruction<'a> {
    /// Runs `read` on the operands, and says in any error which instruction it was.
    pub fn read<T>(self, read: impl FnOnce(Op, Words<'a>) -> Result<T>) -> Result<T> {
        read(self.op, self.operands)
            .map_err(|Error(why)| Error(format!("Op{:?} at word {}: {why}", self.op, self.position)))
    }
}

/// The operands that are still to be read.
#[derive(Clone, Copy, Default)]
pub struct Words<'a>(pub &'a [u32]);

impl Words<'_> {
    pub fn take<const N: usize>(&mut self) -> Result<[u32; N]> {
        let Some((&first, rest)) = self.0.split_first_chunk() else { bail!("an operand is missing") };
        self.0 = rest;
        Ok(first)
    }

    pub fn word(&mut self) -> Result<u32> {
        self.take().map(|[word]| word)
    }

    /// A number of this many bits, which takes two words if it needs them.
    pub fn number(&mut self, bits: u32) -> Result<u64> {
        let low = self.word()?;
        Ok(u64::from(low) | u64::from(if bits > 32 { self.word()? } else { 0 }) << 32)
    }

    pub fn enumerant<T>(&mut self, from_code: fn(u32) -> Option<T>) -> Result<T> {
        let code = self.word()?;
        from_code(code).ok_or_else(|| Error(format!("the operand {code} means nothing")))
    }

    pub fn string(&mut self) -> Result<String> {
        let bytes: Vec<u8> = self.0.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        let Some(rest) = self.0.get(bytes.len() / 4 + 1..) else { bail!("a string has no end") };
        self.0 = rest;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
