//! What a path alone decides: whether the file may be read, and whether it is worth searching.

use std::collections::HashSet;

use conclave_checks::mask_text;
use conclave_core::change::MASK;
use conclave_core::codebase::Scope;
use conclave_core::exclusion::Exclusions;
use conclave_core::paths;
use conclave_core::settings::Settings;

pub(super) struct Names {
    exclusions: Exclusions,
    private: HashSet<String>,
}

/// What a file holds, going by its name. The most useful to a review comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sort {
    Source,
    /// Prose, settings and other data.
    Text,
    Binary,
}

impl Names {
    pub(super) fn new(scope: &Scope) -> Self {
        let (ignore, ignore_layers) = (scope.ignore.clone(), scope.ignore_layers.clone());
        let settings = Settings { ignore, ignore_layers, ..Settings::default() };
        Self {
            exclusions: Exclusions::new(&settings, &scope.attributes),
            private: scope.private.iter().cloned().collect(),
        }
    }

    pub(super) fn is_excluded(&self, path: &str) -> bool {
        self.exclusions.by_path(path).is_some()
    }

    /// Why nobody may read `path`, whether or not it exists.
    pub(super) fn objection(&self, path: &str) -> Option<&'static str> {
        let mut parts = path.split('/');
        Some(if path.starts_with('/') {
            "is absolute; give a path from the repository's root"
        } else if path.contains(char::is_control) {
            "has a control character in it; give the plain path"
        } else if parts.clone().any(|part| matches!(part, "" | "." | "..")) {
            "is not a plain path; give it from the repository's root, without `..`"
        } else if parts.any(|part| part.eq_ignore_ascii_case(".git")) {
            "is in git's own folder; only the repository's files can be read"
        } else if self.private.contains(path) || self.exclusions.is_private(path) {
            "is kept private by the repository's settings; go on without it"
        } else if is_secret_store(path) || path.contains(MASK) {
            "is a place for secrets, which are never shown; go on without it"
        } else {
            return None;
        })
    }

    /// Keeps the items whose paths may be read and hold no secret.
    pub(super) fn keep_readable<T>(&self, items: &mut Vec<(String, T)>) {
        items.retain(|(path, _)| self.objection(path).is_none());
        // One scan of all the paths costs far less than a scan of each.
        let all: String = items.iter().flat_map(|(path, _)| [path, "\n"]).collect();
        let masked = mask_text(&all);
        let mut lines = masked.lines();
        items.retain(|(path, _)| lines.next() == Some(path.as_str()) || mask_text(path) == **path);
    }
}

impl Sort {
    pub(super) fn of(path: &str) -> Self {
        let name = paths::file_name(path).to_ascii_lowercase();
        match name.rsplit('.').next().unwrap_or_default() {
            "png" | "jpg" | "jpeg" | "gif" | "webp" | "avif" | "bmp" | "ico" | "icns" | "tif"
            | "tiff" | "psd" | "heic" | "mp3" | "mp4" | "m4a" | "mov" | "avi" | "mkv" | "webm"
            | "wav" | "ogg" | "flac" | "ttf" | "otf" | "woff" | "woff2" | "eot" | "pdf" | "doc"
            | "docx" | "xls" | "xlsx" | "ppt" | "pptx" | "zip" | "gz" | "tgz" | "bz2" | "xz"
            | "zst" | "7z" | "rar" | "tar" | "jar" | "war" | "aar" | "apk" | "whl" | "nupkg"
            | "deb" | "rpm" | "dmg" | "iso" | "msi" | "exe" | "dll" | "so" | "dylib" | "a"
            | "o" | "lib" | "pdb" | "class" | "pyc" | "wasm" | "bin" | "dat" | "db" | "sqlite"
            | "parquet" | "npy" | "npz" | "pkl" | "pt" | "onnx" | "gguf" | "safetensors" | "mo"
                if name.contains('.') =>
            {
                Self::Binary
            }
            "md" | "mdx" | "rst" | "adoc" | "txt" | "rtf" | "json" | "jsonl" | "jsonc" | "yml"
            | "yaml" | "toml" | "xml" | "ini" | "csv" | "tsv" | "svg" | "snap" | "golden"
            | "lock" | "map" | "log" | "po" | "pot" | "resx" | "xlf" | "ipynb" | "diff"
            | "patch" | "license" | "notice" | "readme" | "changelog" | "authors" => Self::Text,
            _ => Self::Source,
        }
    }
}

fn is_secret_store(path: &str) -> bool {
    const NAMES: [&str; 12] = [
        ".netrc",
        "_netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".htpasswd",
        ".git-credentials",
        ".dockercfg",
        ".envrc",
        "credentials",
        "credentials.json",
        "kubeconfig",
    ];
    const KEYS: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
    const EXTENSIONS: [&str; 12] = [
        "env", "pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "tfstate",
        "tfvars",
    ];
    const HARMLESS: [&str; 6] = ["example", "sample", "template", "dist", "tpl", "pub"];
    let name = paths::file_name(path).to_ascii_lowercase();
    let extension = paths::extension(path);
    let is_dotenv = [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start));
    let is_key = KEYS.iter().any(|key| name.starts_with(key)) && paths::language(path).is_none();
    let is_harmless =
        || name.rsplit(['.', '-', '_']).next().is_some_and(|it| HARMLESS.contains(&it));
    NAMES.contains(&name.as_str())
        || EXTENSIONS.contains(&extension.as_str())
        || ((is_dotenv || is_key) && !is_harmless())
}

#[cfg(test)]
mod tests {
    use super::is_secret_store;

    #[test]
    fn stores_of_secrets_are_told_from_their_examples() {
        for path in [".env", "a/.ENV.local", "prod.env", "tls/a.pem", "id_rsa", "id_rsa.old"] {
            assert!(is_secret_store(path), "{path}");
        }
        for path in
            [".env.example", ".env.local.sample", "id_rsa.pub", "env", "key.rs", "id_rsa.go"]
        {
            assert!(!is_secret_store(path), "{path}");
        }
    }
}
