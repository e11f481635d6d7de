//! What the name of a variable or a setting says about its value.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Holds {
    Password,
    Secret,
    /// Some key, perhaps only a key into a map.
    Key,
}

/// Every name that [`holds`] accepts has one of these in it.
pub(super) const KEYWORDS: [&str; 7] =
    ["key", "secret", "token", "pass", "pwd", "credential", "auth"];

/// Words that may follow the one that matters.
const QUALIFIERS: &str = "value val str string base b hex raw plain text data prod production live \
                          dev staging test default old new v";
const SECRET_KEYS: &str = "api secret private priv access signing sign encryption encrypt crypto \
                           master auth client license account app application session jwt hmac aes \
                           service subscription admin deploy consumer shared webhook";
/// Keys and tokens that open nothing.
const OPEN: &str = "public pub publishable site cache page next continuation pagination sync cancel \
                    idempotency partition sort primary foreign row object storage index map hash \
                    gpg pgp host search websocket csrf xsrf expected hashed encrypted";

pub(super) fn holds(name: &str) -> Option<Holds> {
    let is = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let mut words = words(name);
    while words.last().is_some_and(|word| is(QUALIFIERS, word)) {
        words.pop();
    }
    let last = words.pop()?;
    let ends = |list: &str| list.split(' ').any(|end| last.ends_with(end));
    let before = words.last().map_or("", String::as_str);
    if is(OPEN, before) || words.iter().any(|word| word == "public") {
        None
    } else if ends("password passwd passphrase") || is("pass pwd dbpass", &last) {
        Some(Holds::Password)
    } else if ends("secret token credential credentials") || last == "auth" {
        Some(Holds::Secret)
    } else {
        let stem = last.strip_suffix("key").or(last.strip_suffix("keys"))?;
        let shouted = stem.is_empty() && !before.is_empty() && name.contains("_KEY");
        let secret = is(SECRET_KEYS, if stem.is_empty() { before } else { stem });
        secret.then_some(Holds::Secret).or(shouted.then_some(Holds::Key))
    }
}

/// The words of an identifier in any style, in lower case and without digits.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let bytes = name.as_bytes();
    for (at, byte) in bytes.iter().enumerate().filter(|(_, byte)| byte.is_ascii_alphabetic()) {
        let previous = bytes[..at].last().filter(|previous| previous.is_ascii_alphabetic());
        let lower_next = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        let continues = previous.is_some_and(|previous| {
            byte.is_ascii_lowercase() || (previous.is_ascii_uppercase() && !lower_next)
        });
        let letter = char::from(byte.to_ascii_lowercase());
        match words.last_mut() {
            Some(word) if continues => word.push(letter),
            _ => words.push(letter.into()),
        }
    }
    words
}
