//! Tells a real credential from a placeholder, a reference or an ordinary word.

use super::Verdict;

/// Pieces of the keys that vendors' manuals, emulators and RFCs publish.
const DOCUMENTED: &[&str] = &[
    "eyJzdWIiOiIxMjM0NTY3ODkw",
    "eyJpc3MiOiJqb2Ui",
    "eyJpc3MiOiJzdXBhYmFzZS1kZW1v",
    "4eC39HqLyjWD",
    "BQokikJOvBiI",
    "Eby8vdM02xNO",
    "C2y6yDjf5/R+",
    "16C7e42F292c",
    "QWxhZGRpbjpv",
    "dXNlcjpwYXNz",
    "dXNlcm5hbWU6",
    "YWRtaW46YWRtaW4",
    "cGFzc3dvcmQ",
    "2YotnFZFEjr1",
    "tGzv3JOkF0XG",
    "mF_9.B5f-4",
    "czZCaGRSa3F0",
];
const PLACEHOLDERS: &str = "example placeholder changeme change_me change-me changethis changeit \
                            redacted replace insert your_ your- yourp yours yourk yourt youra _here \
                            -here xxxxx ***** ..... 00000000";
const MADE_UP: &str = "abcdef 123456 987654 qwerty dummy sample foobar deadbeef notreal";
/// Short enough to turn up by chance in a long random value.
const MADE_UP_WORDS: &str = "test fake mock demo invalid wrong";
const DEFAULT_PASSWORDS: &str = "password passwd pass pwd secret admin root postgres mysql guest user \
                                 test token redis mongo foo bar baz none null true false \
                                 mypassword mypass mysecret mysecretpassword dbpass dbpassword";

/// The letters that commonly follow each of `a` to `z` in English words.
const FOLLOWERS: [&str; 26] = [
    "bcdgiklmnprstuvy",
    "aeiloruy",
    "acehiklortu",
    "adeiorsu",
    "acdefglmnpqrstvwxy",
    "aefiloru",
    "aehilnoru",
    "aeiot",
    "abcdefglmnoprstvz",
    "eis",
    "adeilostuy",
    "abeimopu",
    "acdefgiostuv",
    "bcdfgiklmnoprstuvw",
    "aehiloprtu",
    "u",
    "acdegimnorstuvy",
    "acehiopstuy",
    "aehiorstuy",
    "abceilmnprst",
    "aeio",
    "aehio",
    "pt",
    "ps",
    "e",
    "e",
];

/// For a value whose form already says that it is a token.
pub(super) fn judge_token(value: &str) -> Verdict {
    if is_placeholder(value) {
        Verdict::Harmless
    } else if is_made_up(value) || distinct(value.get(value.len() / 2..).unwrap_or(value)) < 5 {
        Verdict::Doubtful
    } else if oddness(value) >= 30 {
        Verdict::Secret
    } else {
        Verdict::Harmless
    }
}

/// For a value that only its name speaks against.
pub(super) fn judge_random(value: &str, shortest: usize) -> Verdict {
    let possible = value.len() >= shortest && is_literal(value) && is_random(value);
    if possible { judge_token(value) } else { Verdict::Harmless }
}

/// People choose passwords, so a mix of characters counts as well as randomness.
pub(super) fn judge_password(value: &str) -> Verdict {
    if value.len() < 6 || !is_literal(value) || is_placeholder(value) {
        return Verdict::Harmless;
    }
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let (lower, upper, digit) =
        (has(u8::is_ascii_lowercase), has(u8::is_ascii_uppercase), has(u8::is_ascii_digit));
    let symbol = has(|byte| b"!@#$%^&*+?~".contains(byte));
    let classes = [lower, upper, digit, symbol].into_iter().filter(|has| *has).count();
    let names_itself = mentions(value, "pass secret pwd");
    let mixed = digit && value.len() >= 8 && classes >= if names_itself { 4 } else { 3 };
    let random = is_random(value) && value.len() >= if digit { 10 } else { 16 };
    if (mixed || random) && !is_made_up(value) {
        Verdict::Secret
    } else if random || (digit && classes >= 2 && !value.contains('/')) {
        Verdict::Doubtful
    } else {
        Verdict::Harmless
    }
}

/// A password beside a real host is one, however weak.
pub(super) fn judge_login(password: &str, host: &str) -> Verdict {
    let host = host.to_ascii_lowercase();
    let local = !host.contains('.')
        || mentions(
            &host,
            "example localhost 127.0.0. 0.0.0.0 host.com domain.com foo. .internal.test",
        )
        || [".test", ".invalid", "docker.internal"].iter().any(|end| host.ends_with(end));
    let bare = password.trim_end_matches(|c: char| c.is_ascii_digit());
    let default = DEFAULT_PASSWORDS.split(' ').any(|word| word.eq_ignore_ascii_case(bare));
    let variable = password.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let meant = password.len() >= 6 && is_literal(password) && !is_placeholder(password);
    if !local && !default && !variable && meant && !has_word(password, MADE_UP_WORDS) {
        Verdict::Secret
    } else {
        judge_password(password)
    }
}

/// Whether the value is so unlike a word that it can be masked wherever it appears.
pub(super) fn is_distinctive(value: &str) -> bool {
    value.len() >= 6 && (!value.bytes().all(|byte| byte.is_ascii_alphabetic()) || value.len() >= 12)
}

pub(super) fn is_random(value: &str) -> bool {
    oddness(value) >= 42 && distinct(value) >= 7 && !is_phrase(value)
}

/// Several words, as in an identifier, a slug or a path, whose spelling may be foreign to English.
fn is_phrase(value: &str) -> bool {
    let value = value.trim_end_matches(|c: char| c.is_ascii_digit());
    if value.len() > 80 || value.bytes().any(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let words = super::names::words(value);
    let odd_ones = words.iter().filter(|word| !(3..=12).contains(&word.len())).count();
    words.len() >= 2 && odd_ones * 5 <= words.len()
}

/// The percentage of neighbouring characters that words and identifiers rarely have side by side.
/// Unlike Shannon entropy, it tells a short key from a long identifier.
fn oddness(value: &str) -> usize {
    let (mut odd, mut pairs) = (0, 0);
    for pair in value.as_bytes().windows(2) {
        let (first, second) = (pair[0], pair[1]);
        let alphanumeric = first.is_ascii_alphanumeric() && second.is_ascii_alphanumeric();
        if !alphanumeric || (first.is_ascii_digit() && second.is_ascii_digit()) {
            continue;
        }
        let usual = first.is_ascii_alphabetic()
            && !(first.is_ascii_lowercase() && second.is_ascii_uppercase())
            && FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')]
                .as_bytes()
                .contains(&second.to_ascii_lowercase());
        pairs += 1;
        odd += usize::from(!usual);
    }
    odd * 100 / pairs.max(4)
}

fn distinct(value: &str) -> u32 {
    value.bytes().fold(0u128, |seen, byte| seen | 1 << (byte & 127)).count_ones()
}

/// False for what points to a secret or stands for one: a variable, template, path or digest.
fn is_literal(value: &str) -> bool {
    const STARTS: &str = "./ ../ ~/ /etc/ /run/ /var/ /home/ /tmp/ /usr/ /opt/ /api/ -- \\ ^[ ^( arn: vault: \
                          ENC[ ENC( sha1- sha256 sha384- sha512 $2a$ $2b$ $2y$ $argon2 $6$ $5$ $1$ \
                          pbkdf2 pk_ pk. ssh- projects/ env: 0x";
    const MARKS: &str = "${ $( {{ #{ %( %s %v %d {} {0} :// ... <% [[: [0-9] [a-z (?: \\x \\u";
    let is_name = |name: &str| {
        let word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:".contains(&byte));
        word && (oddness(name) < 42 || !name.bytes().any(|byte| byte.is_ascii_lowercase()))
    };
    let wrapped = [('<', '>'), ('{', '}'), ('[', ']'), ('%', '%'), ('@', '@'), ('_', '_')];
    let long_hex = value.starts_with("0x") && value.len() == 66;
    value.bytes().all(|byte| byte.is_ascii_graphic())
        && !value.starts_with("[masked")
        && !value.strip_prefix(['$', '@', '*', '&']).is_some_and(is_name)
        && !wrapped.iter().any(|(open, close)| value.starts_with(*open) && value.ends_with(*close))
        && !value
            .split_once('{')
            .and_then(|(_, rest)| rest.split_once('}'))
            .is_some_and(|(name, _)| is_name(name))
        && (long_hex || !STARTS.split(' ').any(|start| value.starts_with(start)))
        && !MARKS.split(' ').any(|mark| value.contains(mark))
}

fn is_placeholder(value: &str) -> bool {
    mentions(value, PLACEHOLDERS) || DOCUMENTED.iter().any(|piece| value.contains(piece))
}

fn is_made_up(value: &str) -> bool {
    // A vendor's prefix may say "test" of a key that works.
    let random_tail =
        value.rsplit(['_', '-']).next().is_some_and(|tail| tail.len() >= 20 && is_random(tail));
    mentions(value, MADE_UP) || (value.len() < 48 && !random_tail && has_word(value, MADE_UP_WORDS))
}

fn mentions(value: &str, pieces: &str) -> bool {
    let value = value.to_ascii_lowercase();
    pieces.split(' ').any(|piece| value.contains(piece))
}

/// Like `mentions`, but only in the letter cases in which people write words.
fn has_word(value: &str, words: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    words.split(' ').flat_map(|word| lower.match_indices(word)).any(|(start, word)| {
        let written = &value[start..start + word.len()];
        written[1..] == word[1..] || written == word.to_ascii_uppercase()
    })
}
