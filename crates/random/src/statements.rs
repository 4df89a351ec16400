//! Random statements. Every loop ends, and work-items share memory only across barriers or through atomics.

use crate::expressions::Want;
use crate::scope::Scope;
use crate::tree::Node;

/// Where a statement stands.
#[derive(Clone, Copy)]
pub struct Place {
    pub depth: u32,
    /// The whole group gets here together, so a barrier may follow.
    pub together: bool,
    /// `break` and `continue` may be used.
    pub in_loop: bool,
    /// `goto done` may be used.
    pub may_leave: bool,
}

impl Place {
    fn inner(self, together: bool) -> Place {
        Place { depth: self.depth - 1, together: self.together && together, ..self }
    }

    /// The same, where work-items may part.
    fn divergent(self) -> Place {
        Place { depth: self.depth - 1, together: false, ..self }
    }
}

impl Scope {
    pub fn block(&mut self, place: Place, most: usize) -> Node {
        Node::block((0..=self.below(most)).map(|_| self.statement(place)).collect())
    }

    fn statement(&mut self, place: Place) -> Node {
        match self.below(if place.depth == 0 { 14 } else { 22 }) {
            0 if !self.vectors.is_empty() => {
                let vector = self.below(self.vectors.len());
                Node::statement(format!("v{vector} = @;"), vec![self.vector(self.vectors[vector], Want::ANY)])
            }
            1 => self.memory(),
            2 | 3 if place.in_loop || place.may_leave => {
                let jumps = [("break", place.in_loop), ("continue", place.in_loop), ("goto done", place.may_leave)];
                let allowed: Vec<_> = jumps.into_iter().filter_map(|(jump, allowed)| allowed.then_some(jump)).collect();
                let text = format!("if (@) {{ @ {}; }}", self.pick(&allowed));
                Node::statement(text, vec![self.condition(Want::SHALLOW), self.assignment()])
            }
            2..=4 if place.together => self.exchange(),
            5 if !self.callees.is_empty() => self.call(),
            6..=8 if !self.arrays.is_empty() => self.copy_element(),
            14..=16 => {
                let uniform = self.one_in(3);
                let condition = self.condition(if uniform { Want::UNIFORM } else { Want::SHALLOW });
                let [then, otherwise] = [3, 2].map(|most| self.block(place.inner(uniform), most));
                match self.one_in(2) {
                    true => Node::statement("if (@) {\n@\n}", vec![condition, then]),
                    false => Node::statement("if (@) {\n@\n} else {\n@\n}", vec![condition, then, otherwise]),
                }
            }
            17..=19 => self.repeat(place),
            20 => {
                let inner = Place { in_loop: false, ..place.divergent() };
                let mut children = vec![self.index(12, Want::SHALLOW)];
                children.extend([(); 4].map(|()| self.block(inner, 1)));
                Node::statement(
                    "switch (@) {\ncase 0: case 7: @\ncase 1: @\nbreak;\ndefault: @\ncase 3: case 4: case 9: @\n}",
                    children,
                )
            }
            21 => self.irreducible(place),
            _ => self.assignment(),
        }
    }

    fn assignment(&mut self) -> Node {
        let (ty, text, mut children) = self.place(Want::SHALLOW);
        children.push(self.expression(ty, Want::ANY));
        Node::statement(format!("{text} = @;"), children)
    }

    /// From one array to another, or within one, by uniform or varying indices.
    fn copy_element(&mut self) -> Node {
        let [to, from] = [(); 2].map(|()| self.below(self.arrays.len()));
        let indices = [to, from].map(|array| {
            let want = if self.one_in(2) { Want::UNIFORM } else { Want::SHALLOW };
            self.index(self.arrays[array].1, want)
        });
        Node::statement(format!("a{to}[@] = a{from}[@] ^ (ulong)get_global_id(0);"), indices.into())
    }

    fn memory(&mut self) -> Node {
        let ty = self.int_type();
        match self.below(6) {
            0 => Node::statement(
                format!("atomic_{}, @);", self.pick(&["add(totals", "xor(totals + 1"])),
                vec![self.expression("uint", Want::SHALLOW)],
            ),
            1 => Node::statement(
                "{ Record copy = r; if (@) copy.c[@] = r.a; r = copy; }",
                vec![self.condition(Want::SHALLOW), self.index(3, Want::SHALLOW)],
            ),
            2 => {
                let first = self.below(self.scalars.len());
                let second = self.scalars.iter().rposition(|&other| other == self.scalars[first]).unwrap_or(first);
                let children = vec![self.condition(Want::SHALLOW), self.expression(self.scalars[first], Want::SHALLOW)];
                Node::statement(format!("*(@ ? &x{first} : &x{second}) = @;"), children)
            }
            3 => Node::statement(
                "r.d += (@ ? in : mine)[@];",
                vec![self.condition(Want::SHALLOW), self.index(7, Want::SHALLOW)],
            ),
            _ => Node::statement(
                format!("((global {ty} *)mine)[@] = @;"),
                vec![self.index(7, Want::SHALLOW), self.expression(ty, Want::SHALLOW)],
            ),
        }
    }

    /// Passes a value between work-items.
    fn exchange(&mut self) -> Node {
        let scalar = self.below(self.scalars.len());
        let (ty, own) = (self.int_type(), self.scalars[scalar]);
        let children = vec![self.expression(ty, Want::SHALLOW), self.index(24, Want::SHALLOW)];
        let text = match self.may_shuffle && self.one_in(2) {
            true => format!("x{scalar} = ({own})({ty})SHUFFLE(@, @);"),
            false => format!(
                "{{ shared[ITEM] = @; barrier(CLK_LOCAL_MEM_FENCE); x{scalar} = ({own})shared[(uint)(@) % ITEMS]; barrier(CLK_LOCAL_MEM_FENCE); }}"
            ),
        };
        Node::statement(text, children)
    }

    fn call(&mut self) -> Node {
        let (callee, scalar) = (self.below(self.callees.len()), self.below(self.scalars.len()));
        let text =
            format!("x{scalar} = ({}){}(in, mine, totals, &r, @, @);", self.scalars[scalar], self.callees[callee]);
        Node::statement(text, vec![self.expression("ulong", Want::SHALLOW), self.expression("short", Want::SHALLOW)])
    }

    fn repeat(&mut self, place: Place) -> Node {
        let (counter, uniform) = (format!("i{}", self.loops), self.one_in(2));
        let count = self.index(5, if uniform { Want::UNIFORM } else { Want::SHALLOW });
        let mut inner = place.inner(uniform && self.one_in(2));
        inner.in_loop = !inner.together;
        self.loops += 1;
        let body = self.block(inner, 3);
        self.loops -= 1;
        let text = match self.below(5) {
            0 => format!("{{ uint {counter} = @; do {{\n@\n}} while ({counter}--); }}"),
            1 => format!("{{ uint {counter} = @; while ({counter}--) {{\n@\n}} }}"),
            2 => format!(
                "_Pragma(\"unroll 3\") for (int {counter} = 0, end = 2 * (@); {counter} < end; {counter}++) {{\n@\n}}"
            ),
            _ => format!("for (uint {counter} = 0, end = @; {counter} < end; {counter}++) {{\n@\n}}"),
        };
        Node::statement(text, vec![count, body])
    }

    /// A cycle with two ways in.
    fn irreducible(&mut self, place: Place) -> Node {
        self.labels += 1;
        let (first, second) = (format!("first{}", self.labels), format!("second{}", self.labels));
        let text = format!(
            "{{ int fuel = 3; if (@) goto {second};\n{first}: @\n{second}: @\nif (@ && fuel-- > 0) goto {first};\nif (@ && fuel-- > 0) goto {second}; }}"
        );
        let [enter, again, stay] = [(); 3].map(|()| self.condition(Want::SHALLOW));
        let [a, b] = [(); 2].map(|()| self.block(place.divergent(), 2));
        Node::statement(text, vec![enter, a, b, again, stay])
    }
}
