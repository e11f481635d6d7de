//! What a file's name says about it.

/// Where a repository keeps its settings. The first that exists is used.
pub const SETTINGS_FILES: [&str; 3] =
    [".conclave.yml", ".conclave.yaml", ".opencode/review-config.yaml"];

/// Where a repository writes down its habits, the most specific to reviews first.
pub const GUIDELINE_FILES: [&str; 6] = [
    "REVIEW.md",
    "AGENTS.md",
    "CLAUDE.md",
    "CONTRIBUTING.md",
    ".github/CONTRIBUTING.md",
    "docs/CONTRIBUTING.md",
];

pub const LOCKFILES: [&str; 17] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "bun.lockb",
    "Cargo.lock",
    "poetry.lock",
    "uv.lock",
    "pdm.lock",
    "Pipfile.lock",
    "go.sum",
    "gradle.lockfile",
    "pubspec.lock",
    "Podfile.lock",
    "Gemfile.lock",
    "composer.lock",
];

const MANIFESTS: [&str; 12] = [
    "package.json",
    "Cargo.toml",
    "pyproject.toml",
    "Pipfile",
    "go.mod",
    "build.gradle",
    "build.gradle.kts",
    "libs.versions.toml",
    "pom.xml",
    "pubspec.yaml",
    "Podfile",
    "Gemfile",
];

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The folder that holds `path`; empty at the root.
pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The same with a closing `/`, which every path below it starts with.
pub fn folder_prefix(path: &str) -> String {
    format!("{}/", folder(path))
}

/// In lower case. Empty if there is none.
pub fn extension(path: &str) -> String {
    file_name(path).rsplit_once('.').map_or("", |(_, end)| end).to_ascii_lowercase()
}

/// In any letter case, since some file systems make no difference.
pub fn is_settings(path: &str) -> bool {
    SETTINGS_FILES.iter().any(|name| name.eq_ignore_ascii_case(path))
}

/// Whether it is a subfolder's `.conclave.yml` or `.conclave.yaml`.
pub fn is_nested_settings(path: &str) -> bool {
    !folder(path).is_empty() && is_settings(file_name(path))
}

pub fn is_lockfile(path: &str) -> bool {
    LOCKFILES.contains(&file_name(path))
}

/// Whether the file declares dependencies.
pub fn is_manifest(path: &str) -> bool {
    let name = file_name(path);
    let requirements = name.contains("requirements") || file_name(folder(path)) == "requirements";
    MANIFESTS.contains(&name) || (requirements && name.ends_with(".txt"))
}

/// The language that a file is written in, as people name it.
pub fn language(path: &str) -> Option<&'static str> {
    let name = file_name(path).to_ascii_lowercase();
    Some(match name.rsplit('.').next()? {
        "rs" => "Rust",
        "py" | "pyi" => "Python",
        "js" | "jsx" | "mjs" | "cjs" => "JavaScript",
        "ts" | "tsx" | "mts" | "cts" => "TypeScript",
        "go" => "Go",
        "java" => "Java",
        "kt" | "kts" => "Kotlin",
        "scala" => "Scala",
        "groovy" | "gradle" => "Groovy",
        "c" | "h" => "C",
        "cc" | "cpp" | "cxx" | "hh" | "hpp" => "C++",
        "cs" => "C#",
        "m" | "mm" => "Objective-C",
        "swift" => "Swift",
        "dart" => "Dart",
        "rb" | "gemfile" | "podfile" | "rakefile" => "Ruby",
        "php" => "PHP",
        "ex" | "exs" => "Elixir",
        "hs" => "Haskell",
        "lua" => "Lua",
        "zig" => "Zig",
        "sh" | "bash" | "zsh" => "Shell",
        "ps1" => "PowerShell",
        "sql" => "SQL",
        "html" | "htm" => "HTML",
        "css" | "scss" | "less" => "CSS",
        "vue" => "Vue",
        "svelte" => "Svelte",
        "json" => "JSON",
        "yml" | "yaml" => "YAML",
        "toml" => "TOML",
        "xml" => "XML",
        "md" | "mdx" => "Markdown",
        "proto" => "Protobuf",
        "tf" => "Terraform",
        "dockerfile" => "Dockerfile",
        "makefile" | "mk" => "Make",
        _ => return None,
    })
}

/// By the usual names of tests and their folders.
pub fn is_test(path: &str) -> bool {
    let in_test_folder =
        folder(path).split('/').any(|name| matches!(name, "test" | "tests" | "__tests__" | "spec"));
    let name = file_name(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let endings = ["_test", "_tests", ".test", ".spec", "_spec", "Test", "Tests"];
    in_test_folder
        || stem == "tests"
        || stem.starts_with("test_")
        || endings.iter().any(|end| stem.ends_with(end))
}
