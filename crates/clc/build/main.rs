//! Indexes the built-in library, so that the compiler finds an overload without reading any template.

mod signature;
#[path = "../src/library/template.rs"]
mod template;

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use signature::Signature;
use template::Bindings;

/// These two agree with `src/library/index.rs`.
const MAX_PARAMS: usize = 6;
const NONE: usize = u16::MAX as usize;

/// One function of a library file, with the header that governs it.
struct Template {
    header: String,
    text: String,
}

enum Body {
    /// The template, with this combination of its variables.
    Instance(usize),
    /// Lane by lane over the overload with this number.
    Lanes(usize),
}

struct Overload {
    signature: Signature,
    template: usize,
    body: Body,
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=library");
    let mut templates = Vec::new();
    read_directory(Path::new("library"), &mut templates)?;
    let mut overloads = Vec::new();
    for (number, template) in templates.iter().enumerate() {
        list_overloads(template, number, &mut overloads);
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let (tables, rows) = index(&templates, &overloads);
    fs::write(out.join("library.rs"), tables)?;
    fs::write(out.join("overloads.bin"), rows)
}

fn read_directory(directory: &Path, templates: &mut Vec<Template>) -> io::Result<()> {
    let paths: io::Result<BTreeSet<PathBuf>> = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect();
    for path in paths? {
        if path.is_dir() {
            read_directory(&path, templates)?;
        } else if path.extension().is_some_and(|extension| extension == "cl") {
            split_file(&fs::read_to_string(&path)?, templates);
        }
    }
    Ok(())
}

/// A header is a run of lines that start with `@`. A function starts with a word in the first column.
fn split_file(file: &str, templates: &mut Vec<Template>) {
    let (mut header, mut in_header) = (Vec::new(), false);
    let mut functions: Vec<(Vec<&str>, String)> = Vec::new();
    for line in file.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with("//")) {
        match line.strip_prefix('@') {
            Some(clauses) if in_header => header.push(clauses),
            Some(clauses) => header = vec![clauses],
            None if line.starts_with([' ', '#', '}']) => {
                let (_, text) = functions.last_mut().expect("a function is open");
                *text = format!("{text}\n{}", line.trim_start());
            }
            None => functions.push((header.clone(), line.to_owned())),
        }
        in_header = line.starts_with('@');
    }
    for (header, text) in functions {
        templates.extend(alternatives(&header).into_iter().map(|header| Template { header, text: text.clone() }));
    }
}

/// The header as one line, for each way to choose between a line and the `or` lines that follow it.
fn alternatives(lines: &[&str]) -> Vec<String> {
    let mut headers = vec![String::new()];
    for choices in lines.chunk_by(|_, next| next.starts_with(" or ")) {
        let extended = |start| choices.iter().map(move |line| format!("{start}{};", line.trim_start_matches(" or")));
        headers = headers.iter().flat_map(extended).collect();
    }
    headers
}

/// For each `lanes` clause, the parameters that stay scalar.
fn lane_forms(header: &str) -> Vec<Vec<&str>> {
    let forms = template::clauses(header).filter_map(|clause| clause.strip_prefix("lanes"));
    forms.map(|form| form.trim_start().trim_start_matches("except").split_whitespace().collect()).collect()
}

fn list_overloads(template: &Template, number: usize, overloads: &mut Vec<Overload>) {
    let forms = lane_forms(&template.header);
    let (name, rest) = template.text.split_once('(').expect("a function has parameters");
    let head = format!("{name}({}", template::split_at_closing(rest).0);
    for combination in 0..template::variables(&template.header).map(|(_, choices)| choices.len()).product() {
        let bindings = Bindings::new(&template.header, combination);
        let parse = |lanes| {
            let mut bindings = bindings.clone();
            bindings.0.insert(0, ("N", lanes));
            Signature::parse(&bindings.substitute(&head))
        };
        let scalar = overloads.len();
        overloads.push(Overload { signature: parse(""), template: number, body: Body::Instance(combination) });
        for (scalars, lanes) in forms.iter().flat_map(|form| ["2", "3", "4", "8", "16"].map(|lanes| (form, lanes))) {
            let signature = parse(lanes).widen(lanes, scalars);
            overloads.push(Overload { signature, template: number, body: Body::Lanes(scalar) });
        }
    }
}

/// The Rust tables and the rows that `src/library/index.rs` reads.
fn index(templates: &[Template], overloads: &[Overload]) -> (String, Vec<u8>) {
    let mut order: Vec<usize> = (0..overloads.len()).collect();
    order.sort_by_key(|&number| &overloads[number].signature.name);
    let mut row_of = vec![0; order.len()];
    order.iter().enumerate().for_each(|(row, &number)| row_of[number] = row);

    let (mut names, mut types, mut rows) = (Vec::new(), Vec::new(), Vec::new());
    let mut type_numbers = HashMap::new();
    for (row, overload) in order.iter().map(|&number| &overloads[number]).enumerate() {
        let Signature { name, result, params } = &overload.signature;
        if names.last().is_none_or(|(last, _)| last != &name) {
            names.push((name, row));
        }
        let mut fields = match overload.body {
            Body::Instance(combination) => vec![overload.template, combination, NONE],
            Body::Lanes(scalar) => vec![overload.template, NONE, row_of[scalar]],
        };
        for ty in std::iter::once(result).chain(params.iter().map(|(ty, _)| ty)) {
            fields.push(*type_numbers.entry(ty).or_insert_with(|| {
                types.push(signature::rust_type(ty));
                types.len() - 1
            }));
        }
        assert!(params.len() <= MAX_PARAMS, "`{name}` has too many parameters");
        fields.resize(4 + MAX_PARAMS, NONE);
        rows.extend(fields.iter().flat_map(|&field| u16::try_from(field).expect("16 bits suffice").to_le_bytes()));
    }

    let mut tables = format!("static NAMES: &[(&str, u16)] = &{names:?};\n");
    tables += &format!("static TYPES: &[Option<SourceType>] = &[{}];\n", types.join(",\n"));
    tables += "static TEMPLATES: &[Template] = &[\n";
    for Template { header, text } in templates {
        let needs = template::clauses(header).filter_map(|clause| clause.strip_prefix("needs "));
        let needs: Vec<&str> = needs.flat_map(|features| features.split(" or ")).collect();
        writeln!(tables, "Template {{ header: {header:?}, text: {text:?}, needs: &{needs:?} }},").expect("a string");
    }
    (tables + "];\n", rows)
}
