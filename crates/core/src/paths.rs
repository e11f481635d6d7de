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

pub fn is_lockfile(path: &str) -> bool {
    LOCKFILES.contains(&file_name(path))
}

/// Whether the file declares dependencies.
pub fn is_manifest(path: &str) -> bool {
    let name = file_name(path);
    let requirements = name.contains("requirements") || file_name(folder(path)) == "requirements";
    MANIFESTS.contains(&name) || (requirements && name.ends_with(".txt"))
}
