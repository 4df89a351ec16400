//! Reads the signature of a library function.

/// Types are in OpenCL C, without `const` and `volatile`.
pub struct Signature {
    pub name: String,
    pub result: String,
    /// The type and the name of each.
    pub params: Vec<(String, String)>,
}

impl Signature {
    /// `head` ends before the closing parenthesis.
    pub fn parse(head: &str) -> Signature {
        let (function, params) = head.split_once('(').expect("a function has parameters");
        let (result, name) = declaration(function);
        Signature { name, result, params: params.split(',').filter(|text| *text != "void").map(declaration).collect() }
    }

    /// Makes vectors of the result, and of the parameters not named in `scalars`.
    pub fn widen(mut self, lanes: &str, scalars: &[&str]) -> Signature {
        self.result += lanes;
        self.params.iter_mut().filter(|(_, name)| !scalars.contains(&&name[..])).for_each(|(ty, _)| *ty += lanes);
        self
    }
}

fn declaration(text: &str) -> (String, String) {
    let text = text.replace('*', " * ");
    let mut words: Vec<&str> = text.split_whitespace().filter(|word| !["const", "volatile"].contains(word)).collect();
    let name = words.pop().expect("a declaration has a name");
    (words.join(" "), name.to_owned())
}

/// The type as a Rust `Option<SourceType>`. `size_t` is `None`, since the target decides it.
pub fn rust_type(ty: &str) -> String {
    let known = match ty.split(' ').collect::<Vec<_>>()[..] {
        ["size_t"] => return "None".to_owned(),
        ["void"] => "Void".to_owned(),
        ["sampler_t"] => "Sampler".to_owned(),
        ["event_t"] => "Event".to_owned(),
        ["cl_mem_fence_flags" | "memory_order" | "memory_scope"] => number("uint"),
        [name] => number(name),
        [space, pointee, "*"] => format!("Pointer(Space::{}, Pointee::{})", camel(space), rust_pointee(pointee)),
        [access, image] => rust_image(access, image),
        _ => panic!("`{ty}` is no type of a built-in"),
    };
    format!("Some(SourceType::{known})")
}

fn rust_pointee(ty: &str) -> String {
    match (ty, ty.strip_prefix("atomic_")) {
        ("void", _) => "Void".to_owned(),
        ("event_t", _) => "Event".to_owned(),
        (_, Some(value)) => format!("Atomic({})", scalar(if value == "flag" { "int" } else { value })),
        (_, None) => number(ty),
    }
}

fn rust_image(access: &str, ty: &str) -> String {
    let shape = ty.trim_start_matches("image").trim_end_matches("_t");
    let (rank, kind) = shape.trim_end_matches("_depth").split_once('d').expect("an image has a rank");
    let (access, depth) = (camel(access.trim_end_matches("_only")), shape.ends_with("_depth"));
    format!("Image {{ dim: ImageDim::D{rank}{}, access: ImageAccess::{access}, depth: {depth} }}", camel(kind))
}

fn number(ty: &str) -> String {
    let (name, lanes) = ty.split_at(ty.find(|c: char| c.is_ascii_digit()).unwrap_or(ty.len()));
    format!("Number({}, {})", scalar(name), if lanes.is_empty() { "1" } else { lanes })
}

fn scalar(name: &str) -> String {
    format!("Scalar::{}", name.strip_prefix('u').map_or_else(|| camel(name), |signed| format!("U{}", camel(signed))))
}

fn camel(name: &str) -> String {
    name.split('_').filter(|word| !word.is_empty()).map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
