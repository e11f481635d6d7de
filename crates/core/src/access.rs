//! What an API token may do, and to which repositories.

use std::fmt;
use std::str::FromStr;

const MAX_NAME_BYTES: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// The token's name, for the record.
    pub name: String,
    pub scope: Scope,
    pub repositories: Repositories,
}

/// Beside an [`Access`], where a single-sign-on proxy named the caller and no token did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SignedOn {
    pub groups: Vec<String>,
}

/// Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Read,
    Submit,
    Gate,
    Admin,
}

/// Globs over whole names, in any letter case: `*` is any run of characters and `?` is one.
///
/// They do not follow gitignore, where `api` would match that repository of every owner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repositories(Vec<String>);

impl Scope {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Submit => "submit",
            Self::Gate => "gate",
            Self::Admin => "admin",
        }
    }
}

impl FromStr for Scope {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut scopes = [Self::Read, Self::Submit, Self::Gate, Self::Admin].into_iter();
        scopes
            .find(|scope| scope.as_str().eq_ignore_ascii_case(text))
            .ok_or("expected read, submit, gate or admin")
    }
}

impl Repositories {
    pub fn all() -> Self {
        Self(vec!["*".into()])
    }

    pub fn globs(&self) -> &[String] {
        &self.0
    }

    pub fn include(&self, repository: &str) -> bool {
        self.0
            .iter()
            .any(|glob| matches(glob.as_bytes(), repository.to_ascii_lowercase().as_bytes()))
    }

    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.0.extend(other.0.iter().cloned());
        self.0.sort();
        self.0.dedup();
        self
    }

    /// Only `*` matches the empty name.
    pub fn are_all(&self) -> bool {
        self.include("")
    }

    /// The one repository, if these name exactly one.
    pub fn only(&self) -> Option<&str> {
        match self.0.as_slice() {
            [name] if !name.contains(['*', '?']) => Some(name),
            _ => None,
        }
    }
}

impl FromStr for Repositories {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let glob = |glob: &str| match repository_name(&glob.replace(['*', '?'], "x")) {
            Ok(_) => Ok(glob.to_ascii_lowercase()),
            Err(_) => Err(format!(
                "{glob:?} is no glob of repositories: write acme/shop or acme/*, with commas between"
            )),
        };
        text.split(',').map(str::trim).map(glob).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Repositories {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(","))
    }
}

/// What the store knows a token by. A token is too random to guess, so a fast hash with no salt protects it.
pub fn token_hash(token: &str) -> String {
    blake3::hash(token.as_bytes()).to_hex().to_string()
}

/// The form in which a repository's name is stored and compared. Forges ignore its letter case.
pub fn repository_name(text: &str) -> Result<String, String> {
    let is_part = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-~+".contains(&byte))
    };
    match text.len() <= MAX_NAME_BYTES && text.split('/').all(is_part) {
        true => Ok(text.to_ascii_lowercase()),
        false => {
            Err("a repository is named like acme/shop, in letters, digits, dots and dashes".into())
        }
    }
}

pub(crate) fn matches(glob: &[u8], name: &[u8]) -> bool {
    let (mut in_glob, mut in_name) = (0, 0);
    // Only the last star is ever worth stretching.
    let mut star = None;
    while in_name < name.len() {
        match (glob.get(in_glob), star) {
            (Some(b'*'), _) => {
                in_glob += 1;
                star = Some((in_glob, in_name));
            }
            (Some(&next), _) if next == b'?' || next == name[in_name] => {
                (in_glob, in_name) = (in_glob + 1, in_name + 1)
            }
            (_, Some((after_star, taken))) => {
                (in_glob, in_name) = (after_star, taken + 1);
                star = Some((in_glob, in_name));
            }
            (_, None) => return false,
        }
    }
    glob[in_glob..].iter().all(|next| *next == b'*')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_matches_whole_names() {
        for (globs, name, included) in [
            ("acme/shop", "Acme/Shop", true),
            ("acme/shop", "acme/shop-two", false),
            ("acme/shop", "acme/shop/inner", false),
            ("shop", "acme/shop", false),
            ("acme/*", "acme/group/shop", true),
            ("acme/*", "acme-two/shop", false),
            ("acme/*", "", false),
            ("**", "", true),
            ("a/x, */s?op", "b/shop", true),
            ("*a*b", "aabab", true),
        ] {
            assert_eq!(
                globs.parse::<Repositories>().unwrap().include(name),
                included,
                "{globs} on {name}"
            );
        }
    }

    #[test]
    fn a_glob_that_would_be_misread_is_refused() {
        for globs in [
            "",
            "acme/",
            "acme/{a,b}",
            "acme/[ab]",
            "!acme/a",
            "a/b c/d",
            "https://host/a/b",
            "a/%",
        ] {
            assert!(globs.parse::<Repositories>().is_err(), "{globs}");
        }
    }
}
