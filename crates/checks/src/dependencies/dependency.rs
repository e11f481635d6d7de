//! A package that a change brings in.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A dependency that the change adds, or whose version it changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependency {
    pub ecosystem: Ecosystem,
    pub name: String,
    /// Exact: from the lockfile where the change has one, or else from a pin in the manifest.
    pub version: Option<String>,
    pub file: String,
    pub line: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ecosystem {
    Npm,
    Cargo,
    Python,
    Go,
    /// Gradle too.
    Maven,
    Pub,
    CocoaPods,
    Bundler,
}

impl Ecosystem {
    /// The name of its registry, as OSV spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Cargo => "crates.io",
            Self::Python => "PyPI",
            Self::Go => "Go",
            Self::Maven => "Maven",
            Self::Pub => "Pub",
            Self::CocoaPods => "CocoaPods",
            Self::Bundler => "RubyGems",
        }
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version =
            self.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let text =
            format!("{}{version} ({}) in {}{line}", self.name, self.ecosystem.as_str(), self.file);
        f.write_str(&text.replace(char::is_control, " "))
    }
}
