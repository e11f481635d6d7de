//! A name where it is used, and what stands beside it.

use conclave_core::text::is_word;

#[derive(Clone, Copy, Debug)]
pub(super) struct Site<'s> {
    pub(super) name: &'s str,
    pub(super) line: u32,
    /// The byte after it.
    pub(super) end: usize,
    pub(super) qualifier: Qualifier<'s>,
    /// The rest of the line, on each side.
    pub(super) before: &'s str,
    pub(super) after: &'s str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Qualifier<'s> {
    None,
    /// `self.`, `this->`, `super.`
    Own,
    /// `cart.`, or empty after any other expression.
    Receiver(&'s str),
    /// `Cart::`
    Path(&'s str),
}

impl Site<'_> {
    pub(super) fn is_call(&self) -> bool {
        ["(", " (", "!(", "?.(", "::<"].iter().any(|opening| self.after.starts_with(opening))
            || (self.after.starts_with('<') && self.after.contains(">("))
    }

    /// Whether a value is made of the type that it names.
    pub(super) fn is_construction(&self) -> bool {
        let after_variable = self.after.trim_start().trim_start_matches(is_word);
        self.is_call()
            || self.before.trim_end().ends_with("new")
            || ["::new(", ".new", "{"].iter().any(|it| self.after.starts_with(it))
            // C++: `Cart cart(1);`
            || (self.before.trim().is_empty()
                && after_variable.starts_with(['(', '{'])
                && after_variable.trim_end().ends_with(';'))
    }
}

pub(super) fn qualifier(before: &str) -> Qualifier<'_> {
    let receiver = before.strip_suffix("->").or_else(|| before.strip_suffix('.'));
    let found = match (before.strip_suffix("::"), receiver) {
        (Some(path), _) => Qualifier::Path(last_word(path)),
        // A range or a spread.
        (_, Some(rest)) if rest.ends_with('.') => Qualifier::None,
        (_, Some("")) => Qualifier::Receiver(""),
        (_, Some(rest)) => {
            let rest = rest.trim_end_matches(['?', '!', '&']);
            Qualifier::Receiver(last_word(without_arguments(rest)))
        }
        _ => Qualifier::None,
    };
    match found {
        Qualifier::Receiver("self" | "this" | "super" | "base" | "cls")
        | Qualifier::Path("Self" | "self" | "static" | "parent") => Qualifier::Own,
        other => other,
    }
}

/// `a.cart`, for `a.cart(1, b())`.
fn without_arguments(text: &str) -> &str {
    let mut depth = 0;
    let opening = text.bytes().rposition(|byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    });
    opening.filter(|_| text.ends_with(')')).map_or(text, |at| &text[..at])
}

fn last_word(text: &str) -> &str {
    &text[text.trim_end_matches(is_word).len()..]
}
