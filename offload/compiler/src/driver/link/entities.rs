//! Splitting a module's text into its top-level entities, to hash each on its own.
//!
//! LLVM's C API shows only a part of an instruction's flags, attributes and metadata. Its text has them
//! all, in every version, and hashing that needs no more of its grammar than labels, strings and comments.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_128;

/// A function, variable, alias, named type, attribute group or metadata node.
pub(super) struct Entity<'a> {
    /// What other entities call it, such as `@f`, `%T`, `#0` or `!7`.
    pub(super) label: &'a str,
    text: &'a str,
}

enum Token<'a> {
    Label(&'a str),
    Other(&'a str),
}

/// Lists the entities in the text of a module.
pub(super) fn entities(mut text: &str) -> Vec<Entity<'_>> {
    let mut all = Vec::new();
    while !text.is_empty() {
        let end = match text.starts_with("define ") {
            true => "\n}\n",
            false => "\n",
        };
        let own;
        (own, text) = text.split_once(end).unwrap_or((text, ""));
        let sigil = match own.split(' ').next() {
            Some("define" | "declare") => '@',
            Some("attributes") => '#',
            _ => own.chars().next().unwrap_or_default(),
        };
        let label = tokens(own).find_map(|token| match token {
            Token::Label(label) if label.starts_with(sigil) => Some(label),
            _ => None,
        });
        all.extend(label.map(|label| Entity { label, text: own }));
    }
    all
}

impl Entity<'_> {
    /// Returns a hash of its text without the labels of entities, which depend on the rest of the module,
    /// and what `numbers` has for each of those labels in turn.
    pub(super) fn digest(&self, numbers: &HashMap<&str, usize>) -> (u128, Vec<usize>) {
        let (mut kept, mut references) = (String::new(), Vec::new());
        for token in tokens(self.text) {
            match token {
                Token::Label(label) => {
                    let number = numbers.get(label);
                    references.extend(number);
                    // A local value may have the name of a type.
                    match number.is_some() && !label.starts_with('%') {
                        true => kept.push('\0'),
                        false => kept += label,
                    }
                }
                Token::Other(text) => kept += text,
            }
        }
        (xxh3_128(kept.as_bytes()), references)
    }
}

/// Splits `text` into labels and what lies between them, and leaves out comments.
fn tokens(mut text: &str) -> impl Iterator<Item = Token<'_>> {
    let is_sigil = |byte: u8| matches!(byte, b'@' | b'%' | b'#' | b'!');
    let ends_name = |byte: u8| !byte.is_ascii_alphanumeric() && !b"$._-".contains(&byte);
    std::iter::from_fn(move || {
        let end = |from: usize, is_end: &dyn Fn(u8) -> bool| {
            let mut rest = text.bytes().skip(from);
            rest.position(is_end).map_or(text.len(), |at| from + at)
        };
        // LLVM writes a quote inside a string as `\22`.
        let end_of_string = |from| text.len().min(end(from, &|byte| byte == b'"') + 1);
        let first = *text.as_bytes().first()?;
        let len = match text.as_bytes() {
            [b'"', ..] => end_of_string(1),
            [b';', ..] => end(1, &|byte| byte == b'\n'),
            [_, b'"', ..] if is_sigil(first) => end_of_string(2),
            _ if is_sigil(first) => end(1, &ends_name),
            _ => end(1, &|byte| is_sigil(byte) || matches!(byte, b'"' | b';')),
        };
        let token;
        (token, text) = text.split_at(len);
        Some(match first {
            b';' => Token::Other(""),
            _ if is_sigil(first) => Token::Label(token),
            _ => Token::Other(token),
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "; ModuleID = '@a'\n\
        target triple = \"x86_64\"\n\
        %\"a b\" = type { i8 }\n\
        @a = constant [6 x i8] c\"@f; !0\"\n\n\
        define %\"a b\" @f(ptr %x) #0 {\n  \
          %y = load i8, ptr @a, !noundef !0 ; #0\n\
        }\n\n\
        attributes #0 = { cold }\n\
        !0 = !{}\n";

    fn digests(text: &str) -> Vec<(u128, Vec<usize>)> {
        let entities = entities(text);
        let numbers = HashMap::from_iter(entities.iter().map(|entity| entity.label).zip(0..));
        Vec::from_iter(entities.iter().map(|entity| entity.digest(&numbers)))
    }

    #[test]
    fn labels_are_references_except_in_strings_and_comments() {
        let references = Vec::from_iter(digests(TEXT).into_iter().map(|digest| digest.1));
        let expected: [&[usize]; 5] = [&[0], &[1], &[0, 2, 3, 1, 4], &[3], &[4]];
        assert_eq!(references, expected);
    }

    #[test]
    fn an_edit_changes_the_digest_of_its_entity_and_new_labels_change_none() {
        let changed = |old: &str, new: &str| {
            let pairs = digests(TEXT)
                .into_iter()
                .zip(digests(&TEXT.replace(old, new)));
            Vec::from_iter(
                (0..)
                    .zip(pairs)
                    .filter_map(|(at, (a, b))| (a != b).then_some(at)),
            )
        };
        assert_eq!(changed("#0", "#12"), [0; 0]);
        assert_eq!(changed("@a", "@other"), [0; 0]);
        assert_eq!(changed("{ i8 }", "{ i16 }"), [0]);
        assert_eq!(changed("; !0\"", "; !1\""), [1]);
        assert_eq!(changed("load", "load volatile"), [2]);
        assert_eq!(changed("cold", "hot"), [3]);
    }
}
