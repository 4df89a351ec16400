//! The text form of a function. It leaves out the values that nothing needs.
//!
//! ```text
//! target lanes=8 registers=15
//! p0 = 0 4 8 12 16 20 24 28
//! b0:
//!   jump b1
//! b1 from b0:
//!   v1 = vector lanes p0 () max=28 zeros=2
//!   v2 = effect put context+0 (v1)
//!   end
//! ```
//!
//! A value has its class, its operation, its operands and its facts. A phi's operands are its inputs.

use std::fmt;
use std::str::FromStr;

use cranelift_entity::{EntityRef, SecondaryMap};

use super::function::{Block, BlockData, Exit, Function, Node, Phi, Value};
use super::lanes::{MOST_LANES, Pattern};
use super::op::{Op, Shape};
use super::words::{Reader, Words};

fn spelt<'a, T: Words + 'a>(items: impl IntoIterator<Item = &'a T>) -> String {
    let mut line = String::new();
    items.into_iter().for_each(|item| item.write(&mut line));
    line
}

impl Function {
    /// Prints the function with these values in each block.
    pub fn print(&self, f: &mut dyn fmt::Write, values: &SecondaryMap<Block, Vec<Value>>) -> fmt::Result {
        writeln!(f, "target{}", spelt([&self.target]))?;
        let mut patterns: Vec<Pattern> =
            values.values().flatten().filter_map(|&value| pattern(self[value].op)).collect();
        patterns.sort_unstable_by_key(|pattern| pattern.index());
        patterns.dedup();
        for pattern in patterns {
            writeln!(f, "{pattern} ={}", spelt(&self.patterns[pattern][..self.target.lanes]))?;
        }
        for (block, data) in &self.blocks {
            let from = if data.predecessors.is_empty() { "" } else { " from" };
            writeln!(f, "{block}{from}{}:", spelt(&data.predecessors))?;
            for &value in &values[block] {
                let Node { op, class, facts, .. } = &self[value];
                let operands = spelt(self.printed_operands(value));
                let (class, op, facts) = (spelt([class]), spelt([op]), spelt([facts]));
                writeln!(f, "  {value} ={class}{op} ({}){facts}", operands.trim_start())?;
            }
            match &data.exit {
                Exit::Jump(target) => writeln!(f, "  jump {target}")?,
                Exit::Branch(test, [a, b], [yes, no]) => writeln!(f, "  branch{} ({a} {b}) {yes} {no}", spelt([test]))?,
                Exit::End => writeln!(f, "  end")?,
            }
        }
        Ok(())
    }

    fn printed_operands(&self, value: Value) -> &[Value] {
        let Node { op, args, origin, .. } = &self[value];
        match *op {
            Op::Phi(index) => &self.blocks[*origin].phis[index as usize].inputs,
            _ => &args[..args.iter().rposition(|&arg| arg != Value::NONE).map_or(0, |last| last + 1)],
        }
    }

    /// Adds what one line says.
    fn parse_line(&mut self, words: &mut Reader) -> Option<()> {
        let block = self.blocks.keys().next_back();
        match *words.0.first()? {
            "jump" | "branch" | "end" => self.blocks[block?].exit = parse_exit(words)?,
            word if word.starts_with('v') => self.parse_value(words, block?)?,
            word if word.starts_with('p') => {
                let pattern: Pattern = words.read()?;
                words.skip("=").then_some(())?;
                let lanes: Vec<u32> = (0..self.target.lanes).map(|_| words.read()).collect::<Option<_>>()?;
                while !self.patterns.is_valid(pattern) {
                    self.patterns.push([0; MOST_LANES]);
                }
                self.patterns[pattern] = std::array::from_fn(|lane| lanes[lane % lanes.len()]);
            }
            _ => {
                (words.read::<Block>()? == self.blocks.next_key()).then_some(())?;
                words.skip("from");
                let predecessors = parse_list(words, ":")?;
                self.blocks.push(BlockData { predecessors, phis: Vec::new(), exit: Exit::End });
            }
        }
        words.0.is_empty().then_some(())
    }

    fn parse_value(&mut self, words: &mut Reader, block: Block) -> Option<()> {
        let value = words.read().filter(|&value| value != Value::NONE)?;
        words.skip("=").then_some(())?;
        let (class, op) = (words.read()?, words.read()?);
        words.skip("(").then_some(())?;
        let mut operands: Vec<Value> = parse_list(words, ")")?;
        if let Op::Phi(index) = op {
            let (phis, inputs) = (&mut self.blocks[block].phis, std::mem::take(&mut operands));
            phis.resize(phis.len().max(index as usize + 1), Phi { value: Value::UNDEFINED, inputs: Vec::new() });
            phis[index as usize] = Phi { value, inputs };
        }
        while !self.nodes.is_valid(value) {
            self.nodes.push(self[Value::UNDEFINED]);
        }
        self.nodes[value] = Node::new(op, class, operands.get(..4).unwrap_or(&operands), block, words.read()?);
        (operands.len() <= 4).then_some(())
    }
}

fn pattern(op: Op) -> Option<Pattern> {
    match op {
        Op::Lanes(pattern) | Op::Ramp(pattern) => Some(pattern),
        Op::Load(Shape::Each(_, pattern) | Shape::Quads(_, pattern), _) => Some(pattern),
        _ => None,
    }
}

fn parse_list<T: Words>(words: &mut Reader, end: &str) -> Option<Vec<T>> {
    std::iter::from_fn(|| (!words.skip(end)).then(|| words.read())).collect()
}

fn parse_exit(words: &mut Reader) -> Option<Exit> {
    Some(match words.word()? {
        "jump" => Exit::Jump(words.read()?),
        "branch" => {
            let test = words.read()?;
            words.skip("(").then_some(())?;
            Exit::Branch(test, parse_list(words, ")")?.try_into().ok()?, [words.read()?, words.read()?])
        }
        _ => Exit::End,
    })
}

/// Each value stands in the block that asked for it.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (uses, mut values) = (self.count_uses(), SecondaryMap::<Block, Vec<Value>>::new());
        self.nodes.keys().filter(|&value| uses[value] > 0).for_each(|value| values[self[value].origin].push(value));
        self.print(f, &values)
    }
}

impl FromStr for Function {
    type Err = String;

    fn from_str(text: &str) -> Result<Function, String> {
        let mut function: Option<Function> = None;
        for (number, line) in (1..).zip(text.lines()) {
            let code = line.split('#').next().unwrap_or_default();
            let spaced = code.replace('=', "= ").replace('(', " ( ").replace(')', " ) ").replace(':', " : ");
            let words: Vec<&str> = spaced.split_whitespace().collect();
            let words = &mut Reader(&words);
            let understood = match &mut function {
                _ if words.0.is_empty() => true,
                Some(function) => function.parse_line(words).is_some(),
                None => {
                    function = words.skip("target").then(|| words.read()).flatten().map(Function::new);
                    function.as_ref().is_some_and(|function| function.target.lanes > 0) && words.0.is_empty()
                }
            };
            if !understood {
                return Err(format!("line {number} cannot be read: {}", line.trim()));
            }
        }
        function.ok_or_else(|| "there is no target".into())
    }
}
