//! Which language a file is in, and which languages mix.

use conclave_core::paths::{self, extension};

use crate::listed;

const PROSE_AND_DATA: &str = "txt rst adoc asciidoc markdown org tex rtf po pot csv tsv log lock sum mod \
    jsonc json5 jsonl ndjson ipynb map snap svg ini cfg conf env properties plist resx csproj props \
    targets sln xaml xsd ps1xml diff patch pem crt key";

/// Whether two files can use each other's definitions, as C and C++ can.
pub fn same_family(path: &str, other: &str) -> bool {
    match (family(path), family(other)) {
        (None, None) => extension(path) == extension(other),
        (one, other) => one == other,
    }
}

fn family(path: &str) -> Option<&'static str> {
    Some(match language(path)? {
        "C++" | "Objective-C" => "C",
        "TypeScript" | "Svelte" | "Vue" => "JavaScript",
        "Kotlin" | "Scala" | "Groovy" => "Java",
        other => other,
    })
}

/// Also knows the rarer extensions.
pub(crate) fn language(path: &str) -> Option<&'static str> {
    paths::language(path).or_else(|| match extension(path).as_str() {
        "hxx" | "inl" | "ipp" | "tpp" | "cu" | "cuh" => Some("C++"),
        "rake" | "gemspec" | "ru" => Some("Ruby"),
        "psm1" => Some("PowerShell"),
        "pyw" => Some("Python"),
        _ => None,
    })
}

pub(crate) fn is_code(path: &str, text: &str) -> bool {
    match language(path) {
        _ if paths::is_lockfile(path) => false,
        Some(name) => !listed("JSON YAML TOML XML Markdown HTML CSS Dockerfile", name),
        None if paths::file_name(path).trim_start_matches('.').contains('.') => {
            !listed(PROSE_AND_DATA, &extension(path))
        }
        None => text.starts_with("#!"),
    }
}
