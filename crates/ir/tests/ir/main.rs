mod analyses;
mod text;
mod verifier;

use cruller_ir::{Function, Module};

fn parse(text: &str) -> Function {
    text.parse::<Module>().unwrap().functions.values().next().unwrap().clone()
}
