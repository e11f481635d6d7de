//! Finds the cases in a folder, and reads each `case.json` as people really save it.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use conclave_core::encoding;
use serde::Serialize;
use serde_json::Value;

const CASE_FILE: &str = "case.json";
pub(super) const DIFF_FILE: &str = "change.diff";
const MAX_CASE_BYTES: usize = 16 << 20;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Case {
    pub pr: Option<String>,
    pub repo: Option<String>,
    pub url: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub base_commit: Option<String>,
    pub head_commit: Option<String>,
    pub diff_sha256: Option<String>,
    pub expected: Vec<Expected>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(super) struct Expected {
    pub id: String,
    pub file: Option<String>,
    /// Both are set, in order, or neither.
    pub line_start: Option<u32>,
    pub line_end: Option<u32>,
    pub category: Option<String>,
    pub text: Option<String>,
}

/// The folder of each case, by its name. With `chosen`, only those.
pub(super) fn find(dir: &Path, chosen: &[String]) -> anyhow::Result<BTreeMap<String, PathBuf>> {
    let unreadable = || format!("{} cannot be read: name a folder of cases", dir.display());
    let dir = match dir.parent().filter(|_| dir.ends_with(CASE_FILE) && dir.is_file()) {
        Some(parent) if parent.as_os_str().is_empty() => Path::new("."),
        parent => parent.unwrap_or(dir),
    };
    let holds = |folder: &Path, file| folder.join(file).symlink_metadata().is_ok();
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut cases = BTreeMap::new();
    if holds(dir, CASE_FILE) {
        cases.insert(name(&dir.canonicalize().with_context(unreadable)?), dir.to_owned());
    } else {
        for entry in std::fs::read_dir(dir).with_context(unreadable)? {
            let folder = entry.with_context(unreadable)?.path();
            // A patch alone is a case that has lost its file, and must not vanish in silence.
            if holds(&folder, CASE_FILE) || holds(&folder, DIFF_FILE) {
                cases.insert(name(&folder), folder);
            }
        }
    }
    let dir = dir.display();
    ensure!(!cases.is_empty(), "{dir} holds no case: each is a folder with a {CASE_FILE}");
    let chosen: Vec<&str> = chosen.iter().map(|name| name.trim_end_matches('/')).collect();
    if let Some(unknown) = chosen.iter().find(|name| !cases.contains_key(**name)) {
        let nearest = cases.keys().min_by_key(|name| strsim::damerau_levenshtein(name, unknown));
        bail!("{dir} has no case {unknown:?}; the nearest is {}", nearest.map_or("", |it| it));
    }
    cases.retain(|name, _| chosen.is_empty() || chosen.contains(&name.as_str()));
    Ok(cases)
}

pub(super) fn read_file(path: &Path, limit: usize) -> anyhow::Result<Vec<u8>> {
    let name = path.display();
    let unreadable = || format!("{name} cannot be read");
    // Opening a pipe would wait for ever.
    ensure!(path.metadata().with_context(unreadable)?.is_file(), "{name} is not a regular file");
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(unreadable)?;
    ensure!(bytes.len() <= limit, "{name} is over the limit of {limit} bytes");
    Ok(bytes)
}

impl Case {
    pub(super) fn read(folder: &Path) -> anyhow::Result<Self> {
        let path = folder.join(CASE_FILE);
        Self::parse(&read_file(&path, MAX_CASE_BYTES)?).with_context(|| path.display().to_string())
    }

    fn parse(bytes: &[u8]) -> anyhow::Result<Self> {
        let json: Value = serde_json::from_str(&encoding::decode(bytes)).map_err(|error| {
            anyhow!("not valid JSON: {error}. Give one object, with no comment or ``` line")
        })?;
        let fields = Fields::of(&json)?;
        let listed = fields.get("expected_findings").and_then(Value::as_array).context(
            "`expected_findings` must be a list; write [] for a change with nothing wrong",
        )?;
        let read = |(entry, number): (&Value, usize)| {
            Expected::parse(entry, number).with_context(|| format!("expected finding {number}"))
        };
        let expected = listed.iter().zip(1..).map(read).collect::<anyhow::Result<Vec<_>>>()?;
        let mut ids = HashSet::new();
        if let Some(again) = expected.iter().find(|it| !ids.insert(&it.id)) {
            bail!("two expected findings have the id {:?}: give each its own", again.id);
        }
        Ok(Self {
            pr: fields.text("pr")?,
            repo: fields.text("repo")?,
            url: fields.text("url")?,
            title: fields.text("title")?,
            description: fields.text("description")?,
            base_commit: fields.text("base_commit")?,
            head_commit: fields.text("head_commit")?,
            diff_sha256: fields.text("diff_sha256")?,
            expected,
        })
    }
}

impl Expected {
    fn parse(entry: &Value, number: usize) -> anyhow::Result<Self> {
        let fields = Fields::of(entry)?;
        let file = fields.text("file")?.map(|path| path.replace('\\', "/"));
        let (start, end) = (fields.line("line_start")?, fields.line("line_end")?);
        let start = start.or(fields.line("line")?).or(end);
        let end = end.or(start);
        let text = fields.text("text")?;
        ensure!(file.is_some() || start.is_none(), "it has lines but no `file`: add it");
        ensure!(file.is_some() || text.is_some(), "nothing could match it: add `file` or `text`");
        Ok(Self {
            id: fields.text("id")?.unwrap_or_else(|| format!("#{number}")),
            file: file.map(|path| path.trim_start_matches("./").into()),
            line_start: start.min(end),
            line_end: start.max(end),
            category: fields.text("category")?,
            text,
        })
    }
}

/// An object's members, whatever the case and the word breaks of their names.
struct Fields<'a>(BTreeMap<String, &'a Value>);

impl<'a> Fields<'a> {
    fn of(json: &'a Value) -> anyhow::Result<Self> {
        let members = json.as_object().context("expected one JSON object, in braces")?;
        let given = members.iter().filter(|(_, value)| !value.is_null());
        Ok(Self(given.map(|(name, value)| (Self::key(name), value)).collect()))
    }

    fn key(name: &str) -> String {
        name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
    }

    fn get(&self, name: &str) -> Option<&'a Value> {
        self.0.get(&Self::key(name)).copied()
    }

    /// Blank is the same as left out.
    fn text(&self, name: &str) -> anyhow::Result<Option<String>> {
        match self.get(name) {
            None => Ok(None),
            Some(Value::String(text)) => {
                Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
            }
            Some(Value::Number(number)) => Ok(Some(number.to_string())),
            Some(_) => bail!("`{name}` must be a string"),
        }
    }

    fn line(&self, name: &str) -> anyhow::Result<Option<u32>> {
        let cure = || format!("`{name}` must be a whole number from 1, or null");
        let Some(text) = self.text(name).ok().with_context(cure)? else { return Ok(None) };
        // Spreadsheets write 12.0, whereas 1.200 could be 1200.
        let line = text.strip_suffix(".0").unwrap_or(&text).parse().ok().filter(|line| *line > 0);
        line.map(Some).with_context(|| format!("{}, and is {text:.40}", cure()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(finding: &str) -> String {
        format!("{{\n\"url\": null,\n\"expected_findings\": [{finding}]\n}}\n")
    }

    #[test]
    fn a_case_reads_the_same_however_it_was_saved() {
        let usual = with(r#"{"id": "1", "file": "src/año.py", "line_start": 4, "line_end": 9}"#);
        let case = Case::parse(usual.as_bytes()).unwrap();
        assert_eq!((case.expected[0].line_start, case.expected[0].line_end), (Some(4), Some(9)));
        let utf16 = format!("\u{feff}{usual}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let retyped = [
            format!("\u{feff}{}", usual.replace('\n', "\r\n")),
            with(r#"{"id": 1, "file": "src\\año.py", "line_start": " 9", "line_end": "4"}"#),
            with(
                r#"{"ID": "1", "File": "./src/año.py", "lineStart": 4.0, "Line End": 9, "text": ""}"#,
            ),
        ];
        for bytes in retyped.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(Case::parse(&bytes).unwrap(), case);
        }
    }

    #[test]
    fn one_end_of_a_range_stands_for_both() {
        for field in ["line", "line_start", "line_end"] {
            let case = Case::parse(with(&format!(r#"{{"file": "a", "{field}": 7}}"#)).as_bytes());
            let Expected { id, line_start, line_end, .. } = case.unwrap().expected.remove(0);
            assert_eq!((id.as_str(), line_start, line_end), ("#1", Some(7), Some(7)));
        }
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        for (text, cause) in [
            (String::new(), "not valid JSON"),
            ("[]".into(), "one JSON object"),
            (r#"{"expected_findings": null}"#.into(), "`expected_findings` must be a list"),
            (with("null"), "expected finding 1: expected one JSON object"),
            (with("{}"), "add `file` or `text`"),
            (with(r#"{"text": "Leak", "line_start": 3}"#), "no `file`"),
            (with(r#"{"file": ["a"]}"#), "`file` must be a string"),
            (with(r#"{"file": "a", "line_end": -1}"#), "`line_end` must be a whole number"),
            (with(r#"{"file": "a", "line_start": "1.200"}"#), "and is 1.200"),
            (with(r#"{"file": "a", "id": 1}, {"file": "b", "id": "1"}"#), "the id \"1\""),
        ] {
            let error = format!("{:#}", Case::parse(text.as_bytes()).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
