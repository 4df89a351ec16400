//! A whole random kernel with its subroutines and inputs.

use rand::prelude::*;

use crate::expressions::Want;
use crate::scope::{Scope, is_float};
use crate::shape::Shape;
use crate::statements::Place;
use crate::tree::Node;

/// Matches `common.h`.
pub const SLOTS: usize = 8;
/// The input buffer's length. The by-value struct is its first bytes, and the scalar argument its last.
const INPUTS: usize = 128;

const SHARED_PARAMS: &str = "global const ulong *in, global ulong *mine, global uint *totals";

#[derive(Clone)]
pub struct Kernel {
    pub seed: u64,
    pub has_doubles: bool,
    pub shape: Shape,
    pub(crate) table_type: &'static str,
    pub(crate) table_bytes: usize,
    pub(crate) inputs: Vec<u64>,
    pub(crate) code: Node,
}

impl Kernel {
    pub fn generate(seed: u64) -> Kernel {
        let mut rng = SmallRng::seed_from_u64(seed);
        let has_doubles = rng.random_ratio(1, 5);
        let shape = Shape::generate(&mut rng);
        let (table_type, lengths) =
            if rng.random_ratio(1, 6) { ("Large", [64, 64, 128, 32]) } else { ("Small", [8, 8, 8, 4]) };
        let table_bytes = lengths.iter().zip(0..).map(|(&length, log_size)| (length as usize) << log_size).sum();
        let (mut text, mut bodies, mut callees) = (String::new(), Vec::new(), Vec::new());
        for index in 0..if rng.random_ratio(1, 4) { rng.random_range(1..3) } else { 0 } {
            let name = format!("f{seed}_{index}");
            let attribute = if rng.random() { "__attribute__((noinline))" } else { "" };
            text += &format!(
                "static {attribute} ulong {name}({SHARED_PARAMS}, Record *record, ulong hash, short extra) {{\n"
            );
            text += "@\nrecord->b ^= r.b + 0u + extra;\nrecord->c[hash % 3] = r.a;\nreturn hash;\n}\n";
            bodies.push(scope(&mut rng, has_doubles, None, &callees).body(2, 2));
            callees.push(name);
        }
        text += &format!(
            "kernel void k{seed}(global ulong *out, global const ulong *in, global uint *totals, uint salt, {table_type} table) {{\n"
        );
        text += &format!("SHARED ulong shared[GROUP];\nglobal ulong *mine = out + {} * SLOTS;\n", shape.linear_id());
        text += "ulong hash = 0;\n@\nmine[SLOTS - 1] = hash;\n}\n";
        let mut scope = scope(&mut rng, has_doubles, Some(lengths), &callees);
        scope.may_shuffle = shape == Shape::ROWS;
        // Most kernels are small, so that many can be tried.
        let (depth, most) = scope.pick(&[(1, 4), (1, 4), (2, 3), (2, 3), (2, 3), (3, 2), (3, 2), (3, 6)]);
        bodies.push(scope.body(depth, most));
        let inputs = (0..INPUTS).map(|_| scope.awkward()).collect();
        Kernel { seed, has_doubles, shape, table_type, table_bytes, inputs, code: Node::new("", text, bodies) }
    }

    /// As OpenCL C that needs nothing else.
    pub fn source(&self) -> String {
        let code: String =
            self.code.to_string().lines().filter(|line| *line != ";").flat_map(|line| [line, "\n"]).collect();
        [include_str!("opencl.h"), include_str!("common.h"), &code].concat()
    }

    pub fn options(&self) -> &'static str {
        if self.shape.is_ragged() { "-cl-std=CL3.0" } else { "" }
    }

    /// Each work-item's slots, then the two totals as one.
    pub(crate) fn result_words(&self) -> usize {
        self.shape.items() * SLOTS + 1
    }

    pub(crate) fn salt(&self) -> u32 {
        self.inputs[INPUTS - 1] as u32
    }
}

fn scope(rng: &mut SmallRng, has_doubles: bool, table: Option<[u32; 4]>, callees: &[String]) -> Scope {
    let (scalars, vectors, arrays) = (Vec::new(), Vec::new(), Vec::new());
    let mut scope = Scope {
        rng: SmallRng::from_rng(rng),
        has_doubles,
        scalars,
        vectors,
        arrays,
        table,
        callees: callees.to_vec(),
        may_shuffle: false,
        loops: 0,
        labels: 0,
    };
    // Now and then, more live values than SIMD16, or even SIMD8, has registers for.
    let count = if table.is_some() && scope.one_in(25) { 40 + scope.below(110) } else { 2 + scope.below(3) };
    scope.scalars = (0..count).map(|_| scope.any_type()).collect();
    scope.vectors = (0..scope.pick(&[0, 0, 0, 1, 2])).map(|_| scope.int_type()).collect();
    scope.arrays = (0..scope.pick(&[0, 0, 1, 1, 3]))
        .map(|_| (scope.int_type(), scope.pick(&[2, 5, 8, 17, 19, 40, 150])))
        .collect();
    scope
}

impl Scope {
    /// Declares the variables, runs statements on them, and mixes them all into `hash`.
    fn body(&mut self, depth: u32, most: usize) -> Node {
        let mut declared = String::from("Record r = {0}; Overlay o = {{0}}; Packed p = {0};\n");
        let (mut starts, mut mixes) = (Vec::new(), Vec::new());
        let mut mix = |text: String| mixes.push(Node::statement(text, Vec::new()));
        for (index, ty) in self.scalars.clone().into_iter().enumerate() {
            declared += &format!("{ty} x{index} = 0; ");
            let start = match self.one_in(4) {
                true => self.expression(ty, Want::UNIFORM),
                false => Node::new("0", format!("({ty})in[(get_global_id(0) + {index}) % 128]"), Vec::new()),
            };
            starts.push(Node::statement(format!("x{index} = @;"), vec![start]));
            mix(if is_float(ty) {
                format!("MIX(hash, (long)(TAME({ty}, x{index}) * 65536));")
            } else {
                format!("MIX(hash, x{index});")
            });
        }
        for (index, ty) in self.vectors.iter().enumerate() {
            declared += &format!("{ty}4 v{index} = ((global const {ty}4 *)in)[get_local_id(0)]; ");
            (0..4).for_each(|lane| mix(format!("MIX(hash, LANE(v{index}, s{lane}, {lane}));")));
        }
        for (index, (ty, length)) in self.arrays.iter().enumerate() {
            declared += &format!("{ty} a{index}[{length}] = {{{index}, 7}}; ");
            mix(format!("for (int i = 0; i < {length}; i++) MIX(hash, a{index}[i]);"));
        }
        mix("MIX(hash, r.a + r.d + r.b + r.c[0] + r.c[1] + r.c[2] + (long)TAME(float, r.e));".into());
        mix("MIX(hash, o.whole[0] + o.whole[1] * 3 + p.word + p.wide * 5);".into());
        let together = self.table.is_some() && !self.one_in(3);
        let statements = self.block(Place { depth, together, in_loop: false, may_leave: !together }, most);
        let children = vec![Node::block(starts), statements, Node::block(mixes)];
        let bare = "Record r = {0};";
        Node::new(bare, declared + "\n@\n@\ndone:;\n@", children)
    }
}
