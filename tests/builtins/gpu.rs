//! Evaluates OpenCL C expressions over rows of arguments.

use cruller_testkit::{Engine, MathSkew, Model, Setup};

use crate::format::{DOUBLE, FLOAT, FORMATS, Format, HALF};

const GROUP: usize = 64;

#[derive(Clone)]
pub struct Expression {
    pub result: &'static str,
    /// In terms of `x`, `y` and `z`.
    pub text: String,
}

impl Expression {
    pub fn new(result: &'static str, text: impl Into<String>) -> Expression {
        Expression { result, text: text.into() }
    }
}

pub struct Gpu(Setup);

impl Gpu {
    pub fn jit(model: Model) -> Gpu {
        Gpu(Setup::new(model, Engine::Jit))
    }

    pub fn skewed(model: Model) -> Gpu {
        Gpu(Setup::new(model, Engine::Interpret).skewed(MathSkew::Scatter))
    }

    pub fn formats(&self) -> impl Iterator<Item = Format> + use<> {
        let setup = self.0;
        let offered = move |&format: &Format| match format {
            HALF => setup.has("cl_khr_fp16"),
            DOUBLE => setup.has("cl_khr_fp64"),
            _ => true,
        };
        FORMATS.into_iter().filter(offered)
    }

    pub fn flushes(&self, format: Format) -> bool {
        format == FLOAT && !cruller_intel::machine(self.0.model).target.float_denormals
    }

    /// For each row, the bits of each expression's value. `types` are those of `x`, `y` and `z`.
    pub fn evaluate(
        &self,
        types: [&str; 3],
        expressions: &[Expression],
        options: &str,
        rows: &[[u64; 3]],
    ) -> Vec<Vec<u64>> {
        let mut source = String::from("#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n");
        source += "kernel void k(global ulong *out, global const ulong *in) {\n";
        source += &format!("in += 3 * get_global_id(0);\nout += {} * get_global_id(0);\n", expressions.len());
        for (index, (ty, name)) in types.iter().zip(["x", "y", "z"]).enumerate() {
            source += &format!("{ty} {name} = *(global const {ty} *)(in + {index});\n");
        }
        for (index, Expression { result, text }) in expressions.iter().enumerate() {
            source += &format!("*(global {result} *)(out + {index}) = {text};\n");
        }
        let program = self.0.build(&(source + "}"), options);
        let mut padded = rows.to_vec();
        padded.resize(rows.len().next_multiple_of(GROUP), [0; 3]);
        let out = program.buffer(&vec![0u64; padded.len() * expressions.len()]);
        program.run("k", &[padded.len()], Some(&[GROUP]), &[&out, &program.buffer(padded.as_flattened())]);
        out.read().chunks(expressions.len()).take(rows.len()).map(<[u64]>::to_vec).collect()
    }
}
