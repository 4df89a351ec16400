//! Interned spellings. Every token has one, so the parser compares and indexes by number.

use std::hash::Hasher;
use std::ops::Range;

use cranelift_entity::entity_impl;
use hashbrown::HashTable;
use rustc_hash::FxHasher;

/// The spelling of a token.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub(crate) struct Symbol(u32);
entity_impl!(Symbol);

macro_rules! symbols {
    ($($name:ident $text:literal)*) => {
        /// The spellings that every [`Names`] starts with.
        pub(crate) mod sym {
            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            enum Index { $($name),* }
            $(pub(crate) const $name: crate::symbol::Symbol = crate::symbol::Symbol(Index::$name as u32);)*
        }
        const KNOWN: &[&str] = &[$($text),*];
    };
}

symbols! {
    EMPTY ""
    LPAREN "(" RPAREN ")" LBRACKET "[" RBRACKET "]" LBRACE "{" RBRACE "}" COMMA "," SEMI ";" COLON ":" QUESTION "?"
    DOT "." ARROW "->" ELLIPSIS "..." HASH "#" HASH_HASH "##" TILDE "~" BANG "!" INC "++" DEC "--"
    PLUS "+" MINUS "-" STAR "*" SLASH "/" PERCENT "%" AMP "&" BAR "|" CARET "^" SHL "<<" SHR ">>"
    AND "&&" OR "||" LT "<" GT ">" LE "<=" GE ">=" EQ "==" NE "!="
    ASSIGN "=" PLUS_ASSIGN "+=" MINUS_ASSIGN "-=" STAR_ASSIGN "*=" SLASH_ASSIGN "/=" PERCENT_ASSIGN "%="
    AMP_ASSIGN "&=" BAR_ASSIGN "|=" CARET_ASSIGN "^=" SHL_ASSIGN "<<=" SHR_ASSIGN ">>="

    // Keywords that start a declaration, from `VOID` to `ATTRIBUTE_`.
    VOID "void" BOOL "bool" C_BOOL "_Bool" CHAR "char" SHORT "short" INT "int" LONG "long" HALF "half"
    FLOAT "float" DOUBLE "double" SIGNED "signed" SIGNED_ "__signed" SIGNED__ "__signed__" UNSIGNED "unsigned"
    COMPLEX "_Complex" STRUCT "struct" UNION "union" ENUM "enum" TYPEOF_ "__typeof" TYPEOF__ "__typeof__"
    ATOMIC "_Atomic" AUTO_TYPE "__auto_type" ALIGNAS "_Alignas" NORETURN "_Noreturn"
    CONST "const" CONST_ "__const" CONST__ "__const__" VOLATILE "volatile" VOLATILE_ "__volatile"
    VOLATILE__ "__volatile__" RESTRICT "restrict" RESTRICT_ "__restrict" RESTRICT__ "__restrict__"
    GLOBAL "global" GLOBAL_ "__global" LOCAL "local" LOCAL_ "__local" CONSTANT "constant" CONSTANT_ "__constant"
    PRIVATE "private" PRIVATE_ "__private" GENERIC "generic" GENERIC_ "__generic"
    READ_ONLY "read_only" READ_ONLY_ "__read_only" WRITE_ONLY "write_only" WRITE_ONLY_ "__write_only"
    READ_WRITE "read_write" READ_WRITE_ "__read_write"
    TYPEDEF "typedef" EXTERN "extern" STATIC "static" AUTO "auto" REGISTER "register"
    INLINE "inline" INLINE_ "__inline" INLINE__ "__inline__" KERNEL "kernel" KERNEL_ "__kernel"
    ATTRIBUTE "__attribute__" ATTRIBUTE_ "__attribute"

    // The other keywords, up to `LABEL`.
    IF "if" ELSE "else" FOR "for" WHILE "while" DO "do" SWITCH "switch" CASE "case" DEFAULT "default"
    BREAK "break" CONTINUE "continue" RETURN "return" GOTO "goto" SIZEOF "sizeof" ALIGNOF "_Alignof"
    ALIGNOF_ "__alignof" ALIGNOF__ "__alignof__" VEC_STEP "vec_step" TRUE "true" FALSE "false"
    STATIC_ASSERT "_Static_assert" SELECTION "_Generic" EXTENSION "__extension__" ASM_ "__asm" ASM__ "__asm__"
    LABEL "__label__"

    // Ordinary names with a meaning in some places.
    TYPEOF "typeof" PIPE "pipe" ASM "asm" DEFINED "defined" VA_ARGS "__VA_ARGS__" VA_OPT "__VA_OPT__"
    DEFINE "define" UNDEF "undef" INCLUDE "include" INCLUDE_NEXT "include_next" IFDEF "ifdef" IFNDEF "ifndef"
    ELIF "elif" ELIFDEF "elifdef" ELIFNDEF "elifndef" ENDIF "endif" LINE "line" ERROR "error" WARNING "warning"
    PRAGMA "pragma" IDENT "ident" UNROLL "unroll" NOUNROLL "nounroll" PACK "pack" FP_CONTRACT "FP_CONTRACT"
    ZERO "0" ONE "1"
}

impl Symbol {
    pub(crate) fn is_assignment_operator(self) -> bool {
        (sym::ASSIGN..=sym::SHR_ASSIGN).contains(&self)
    }

    pub(crate) fn is_keyword(self) -> bool {
        (sym::VOID..=sym::LABEL).contains(&self)
    }

    pub(crate) fn is_specifier_keyword(self) -> bool {
        (sym::VOID..=sym::ATTRIBUTE_).contains(&self)
    }
}

/// The interner: all spellings end to end, and an index into them.
pub(crate) struct Names {
    text: String,
    /// Symbol `n` is `text[bounds[n]..bounds[n + 1]]`.
    bounds: Vec<u32>,
    index: HashTable<Symbol>,
}

impl Names {
    pub(crate) fn new() -> Self {
        let mut names = Names {
            text: String::with_capacity(4096),
            bounds: Vec::with_capacity(512),
            index: HashTable::with_capacity(512),
        };
        names.bounds.push(0);
        for text in KNOWN {
            names.push(text, hash_of(text.as_bytes()));
        }
        names
    }

    pub(crate) fn get(&self, symbol: Symbol) -> &str {
        &self.text[range(&self.bounds, symbol)]
    }

    pub(crate) fn len_of(&self, symbol: Symbol) -> usize {
        range(&self.bounds, symbol).len()
    }

    pub(crate) fn intern(&mut self, text: &str) -> Symbol {
        self.intern_bytes(text.as_bytes())
    }

    /// Bytes that are not UTF-8 become octal escapes, which mean the same inside a literal.
    pub(crate) fn intern_bytes(&mut self, bytes: &[u8]) -> Symbol {
        let hash = hash_of(bytes);
        let found = self.index.find(hash, |&known| &self.text.as_bytes()[range(&self.bounds, known)] == bytes);
        if let Some(&known) = found {
            return known;
        }
        match std::str::from_utf8(bytes) {
            Ok(text) => self.push(text, hash),
            Err(_) => self.intern(&escape_invalid(bytes)),
        }
    }

    /// Adds a spelling that is new.
    fn push(&mut self, text: &str, hash: u64) -> Symbol {
        let symbol = Symbol(self.bounds.len() as u32 - 1);
        self.text.push_str(text);
        self.bounds.push(self.text.len() as u32);
        self.index.insert_unique(hash, symbol, |&known| hash_of(&self.text.as_bytes()[range(&self.bounds, known)]));
        symbol
    }
}

fn range(bounds: &[u32], Symbol(index): Symbol) -> Range<usize> {
    bounds[index as usize] as usize..bounds[index as usize + 1] as usize
}

fn hash_of(bytes: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(bytes);
    hasher.finish()
}

fn escape_invalid(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:03o}")));
    }
    text
}
