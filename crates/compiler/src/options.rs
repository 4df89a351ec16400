//! Build options, as OpenCL's calls and the command line give them.

use std::path::PathBuf;

use bitflags::bitflags;
use cruller_clc::{MacroOption, Version};

/// Which call the options came with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// `clBuildProgram` or `clCompileProgram`.
    Compile,
    Link,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionsError {
    #[error("unknown build option `{0}`")]
    Unknown(String),
    #[error("the build option `{0}` needs a value")]
    MissingValue(String),
    #[error("the build options have an unclosed quote")]
    UnclosedQuote,
    #[error("`-enable-link-options` needs `-create-library`")]
    LinkOptionsWithoutLibrary,
    #[error("the build options exceed the limit of {} MiB", MOST_BYTES >> 20)]
    TooLong,
}

const MOST_BYTES: usize = 16 << 20;

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Switches: u16 {
        const NO_OPTIMISATION = 1 << 0;
        const NO_WARNINGS = 1 << 1;
        const WARNINGS_ARE_ERRORS = 1 << 2;
        const SINGLE_PRECISION_CONSTANTS = 1 << 3;
        const CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 4;
        const FINITE_MATH = 1 << 5;
        const FLUSH_DENORMALS = 1 << 6;
        const UNSAFE_MATH = 1 << 7;
        const FAST_MATH = 1 << 8;
        const UNIFORM_WORK_GROUPS = 1 << 9;
        const ARG_INFO = 1 << 10;
        const CREATE_LIBRARY = 1 << 11;
        const LINK_OPTIONS = 1 << 12;
        const DEBUG = 1 << 13;
    }
}

const COMPILE: &[Stage] = &[Stage::Compile];
const LINK: &[Stage] = &[Stage::Link];
const BOTH: &[Stage] = &[Stage::Compile, Stage::Link];

/// Each option without a value: where it is allowed and what it sets. One that sets nothing only grants a liberty.
const FLAGS: &[(&str, &[Stage], Switches)] = &[
    ("-cl-opt-disable", COMPILE, Switches::NO_OPTIMISATION),
    ("-w", COMPILE, Switches::NO_WARNINGS),
    ("-Werror", COMPILE, Switches::WARNINGS_ARE_ERRORS),
    ("-cl-single-precision-constant", COMPILE, Switches::SINGLE_PRECISION_CONSTANTS),
    ("-cl-fp32-correctly-rounded-divide-sqrt", COMPILE, Switches::CORRECTLY_ROUNDED_DIVIDE_SQRT),
    ("-cl-finite-math-only", BOTH, Switches::FINITE_MATH),
    ("-cl-fast-relaxed-math", BOTH, Switches::FINITE_MATH.union(Switches::UNSAFE_MATH).union(Switches::FAST_MATH)),
    ("-cl-uniform-work-group-size", COMPILE, Switches::UNIFORM_WORK_GROUPS),
    ("-cl-kernel-arg-info", COMPILE, Switches::ARG_INFO),
    ("-create-library", LINK, Switches::CREATE_LIBRARY),
    ("-enable-link-options", LINK, Switches::LINK_OPTIONS),
    ("-cl-denorms-are-zero", BOTH, Switches::FLUSH_DENORMALS),
    ("-cl-no-signed-zeros", BOTH, Switches::empty()),
    ("-cl-no-signed-zeroes", BOTH, Switches::empty()),
    ("-cl-unsafe-math-optimizations", BOTH, Switches::UNSAFE_MATH),
    ("-cl-no-subgroup-ifp", BOTH, Switches::empty()),
    ("-cl-mad-enable", COMPILE, Switches::empty()),
    ("-cl-strict-aliasing", COMPILE, Switches::empty()),
    ("-g", BOTH, Switches::DEBUG),
    ("-gline-tables-only", BOTH, Switches::empty()),
];

/// How the options start that tune a vendor's own compiler. Programs choose them by the device's vendor, and they
/// change no result. Sources: `compiler_options.h` in Intel's compute runtime, and `cl_nv_compiler_options`.
const VENDOR_PREFIXES: [&str; 2] = ["-cl-intel-", "-cl-nv-"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub(crate) macros: Vec<MacroOption>,
    pub(crate) include_dirs: Vec<PathBuf>,
    /// `-s`: the file that the source text came from.
    pub(crate) source_path: Option<PathBuf>,
    /// The names of the warnings that are turned off.
    pub(crate) silenced: Vec<String>,
    pub(crate) version: Option<Version>,
    /// Beignet's `-dump-opt-asm=`.
    pub(crate) assembly_path: Option<PathBuf>,
    switches: Switches,
}

impl Options {
    /// Reads an options string. Quotes keep spaces inside one word.
    pub fn parse(text: &str, stage: Stage) -> Result<Options, OptionsError> {
        if text.len() > MOST_BYTES {
            return Err(OptionsError::TooLong);
        }
        Options::from_words(split_words(text)?, stage)
    }

    /// Whether `-cl-kernel-arg-info` was given.
    pub fn wants_arg_info(&self) -> bool {
        self.has(Switches::ARG_INFO)
    }

    /// Reads options that a shell has already split.
    pub fn from_words(words: impl IntoIterator<Item = String>, stage: Stage) -> Result<Options, OptionsError> {
        let mut options = Options::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let flag = FLAGS.iter().find(|(name, stages, _)| *name == word && stages.contains(&stage));
            if let Some((_, _, switches)) = flag {
                options.switches |= *switches;
                continue;
            }
            if VENDOR_PREFIXES.iter().any(|prefix| word.starts_with(prefix)) {
                continue;
            }
            if let Some(path) = word.strip_prefix("-dump-opt-asm=") {
                options.assembly_path = Some(path.into());
                continue;
            }
            let unknown = || OptionsError::Unknown(word.clone());
            if stage == Stage::Link {
                return Err(unknown());
            }
            if let Some(name) = word.strip_prefix("-cl-std=") {
                options.version = Some(Version::from_std(name).ok_or_else(unknown)?);
                continue;
            }
            if let Some(warning) = word.strip_prefix("-W") {
                options.configure_warning(warning);
                continue;
            }
            let (name, attached) = word.split_at_checked(2).ok_or_else(unknown)?;
            let mut value = || match attached {
                "" => words.next().ok_or_else(|| OptionsError::MissingValue(word.clone())),
                _ => Ok(attached.to_owned()),
            };
            match name {
                "-D" => options.macros.push(MacroOption::Define(value()?)),
                "-U" => options.macros.push(MacroOption::Undefine(value()?)),
                "-I" => options.include_dirs.push(value()?.into()),
                "-s" if attached.is_empty() => options.source_path = Some(value()?.into()),
                _ => return Err(unknown()),
            }
        }
        if options.has(Switches::LINK_OPTIONS) && !options.has(Switches::CREATE_LIBRARY) {
            return Err(OptionsError::LinkOptionsWithoutLibrary);
        }
        Ok(options)
    }

    /// Every warning is on already, so only the options that turn one off have an effect.
    fn configure_warning(&mut self, option: &str) {
        match option.strip_prefix("no-") {
            Some("error") => self.switches.remove(Switches::WARNINGS_ARE_ERRORS),
            Some(name) => self.silenced.push(name.trim_start_matches("error=").to_owned()),
            None => {}
        }
    }

    pub(crate) fn has(&self, switches: Switches) -> bool {
        self.switches.contains(switches)
    }

    /// Options for code that serves two linked units: it takes only the liberties that both grant.
    pub(crate) fn shared_with(self, other: Options) -> Options {
        let demands = (self.switches | other.switches) & Switches::CORRECTLY_ROUNDED_DIVIDE_SQRT;
        Options { switches: self.switches & other.switches | demands, ..self }
    }

    /// The options that still matter after preprocessing, as text that [`Options::parse`] reads.
    pub(crate) fn lasting(&self) -> String {
        let given = |(_, stages, switches): &&(&str, &[Stage], Switches)| {
            stages.contains(&Stage::Compile) && !switches.is_empty() && self.has(*switches)
        };
        let version =
            self.version.map(|version| format!("-cl-std=CL{}.{}", version as u32 / 100, version as u32 / 10 % 10));
        let words = FLAGS.iter().filter(given).map(|(name, ..)| (*name).to_owned());
        words.chain(version).collect::<Vec<_>>().join(" ")
    }
}

/// Splits at unquoted white space. A backslash escapes a quote or a space, and is otherwise itself.
fn split_words(text: &str) -> Result<Vec<String>, OptionsError> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut in_quotes = false;
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        if let Some((piece, after)) = (!in_quotes).then(|| in_apostrophes(word.as_deref(), rest)).flatten() {
            word.get_or_insert_default().push_str(piece);
            rest = after;
            continue;
        }
        rest = &rest[c.len_utf8()..];
        match c {
            '\\' if rest.starts_with(['"', '\'', ' ']) => {
                word.get_or_insert_default().push_str(&rest[..1]);
                rest = &rest[1..];
            }
            '"' => {
                in_quotes = !in_quotes;
                word.get_or_insert_default();
            }
            _ if !in_quotes && ends_word(c) => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    if in_quotes { Err(OptionsError::UnclosedQuote) } else { Ok(words) }
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || c == '\0'
}

/// What apostrophes at the start of `text` add to a word that begins with `start`, and the text after them.
///
/// To Clang's drivers an apostrophe is an ordinary character. So a pair quotes only where that reading makes no
/// sense: around a whole value, or around a macro's whole body that holds a space or a string.
fn in_apostrophes<'a>(start: Option<&str>, text: &'a str) -> Option<(&'a str, &'a str)> {
    let body = text.strip_prefix('\'')?;
    let is_whole_value = matches!(start, None | Some("-D" | "-U" | "-I"));
    let character = ["'\\''", "'\\\"'", "'\"'", "' '"].into_iter().find(|constant| text.starts_with(constant));
    if let Some(constant) = character.filter(|_| !is_whole_value) {
        return Some(text.split_at(constant.len()));
    }
    let (inside, after) = body.split_once('\'')?;
    let is_whole_body = start.is_some_and(|start| start.ends_with('=')) && inside.contains([' ', '\t', '"']);
    ((is_whole_value || is_whole_body) && after.chars().next().is_none_or(ends_word)).then_some((inside, after))
}

#[cfg(test)]
mod tests {
    use MacroOption::{Define, Undefine};

    use super::*;

    #[test]
    fn quotes_keep_spaces() {
        let options =
            Options::parse(r#"-I "my dir" -I'a b' -Ic\ d -D F(x)=#x -DS=\"s\" -U X"#, Stage::Compile).unwrap();
        assert_eq!(options.include_dirs, ["my dir", "a b", "c d"].map(PathBuf::from));
        assert_eq!(options.macros, [Define("F(x)=#x".into()), Define("S=\"s\"".into()), Undefine("X".into())]);
    }

    #[test]
    fn an_apostrophe_is_mostly_a_character() {
        for word in ["-DZERO='0'", "-DPAIR='ab'", "-DSPACE=' '", r"-DC='\''", "-DQ='\"'", "-DF(c)=c-'a'+'A'", "-I/it's"]
        {
            assert_eq!(split_words(&format!("{word} {word} -w")).unwrap(), [word, word, "-w"]);
        }
        let quoted = split_words(r#"-D 'A=1 + 2' -DB='3 + 4' -DS='"s"' -I "/it's here""#).unwrap();
        assert_eq!(quoted, ["-D", "A=1 + 2", "-DB=3 + 4", "-DS=\"s\"", "-I", "/it's here"]);
    }

    #[test]
    fn options_of_intels_tools_and_of_clang() {
        let text = "-g -s \"/my dir/k.cl\" -Wall -Werror -Wno-unused-value -Wno-error=return-type";
        let options = Options::parse(text, Stage::Compile).unwrap();
        assert_eq!(options.source_path, Some("/my dir/k.cl".into()));
        assert_eq!(options.silenced, ["unused-value", "return-type"]);
        assert!(options.has(Switches::WARNINGS_ARE_ERRORS));
        assert!(!Options::parse("-Werror -Wno-error", Stage::Compile).unwrap().has(Switches::WARNINGS_ARE_ERRORS));
    }

    #[test]
    fn bad_options_are_named() {
        let error = |text, stage| Options::parse(text, stage).unwrap_err().to_string();
        assert_eq!(error("-cl-nonsense", Stage::Compile), "unknown build option `-cl-nonsense`");
        assert_eq!(error("-cl-std=CL9.9", Stage::Compile), "unknown build option `-cl-std=CL9.9`");
        assert_eq!(error("é", Stage::Compile), "unknown build option `é`");
        assert_eq!(error("-DX", Stage::Link), "unknown build option `-DX`");
        assert_eq!(error("-create-library", Stage::Compile), "unknown build option `-create-library`");
        assert_eq!(error("-w -I", Stage::Compile), "the build option `-I` needs a value");
        assert_eq!(error("-I \"a", Stage::Compile), "the build options have an unclosed quote");
        assert_eq!(error("-enable-link-options", Stage::Link), "`-enable-link-options` needs `-create-library`");
    }

    #[test]
    fn vendors_options_are_ignored() {
        let text = "-cl-nv-verbose -cl-nv-maxrregcount=32 -cl-intel-no-prera-scheduling";
        assert_eq!(Options::parse(text, Stage::Compile), Ok(Options::default()));
    }

    #[test]
    fn lasting_options_read_back() {
        let options = Options::parse("-cl-fast-relaxed-math -g -cl-std=CL2.0 -w", Stage::Compile).unwrap();
        assert_eq!(Options::parse(&options.lasting(), Stage::Compile).unwrap(), options);
    }
}
