//! Asks OSV what is known against the dependencies that a change adds.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use conclave_checks::{Dependency, Ecosystem, mask_text};
use conclave_core::change::Change;
use conclave_core::finding::{CHECKS_PASS, Finding, Severity};
use futures::StreamExt;
use reqwest::{Client, RequestBuilder, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

/// The most that OSV takes in one request.
const BATCH: usize = 1000;
const PAGES: usize = 10;
const DETAILS: usize = 100;
const FINDINGS: usize = 50;
const LISTED: usize = 10;
const REPLY_BYTES: usize = 8 << 20;

/// A client of an OSV server.
#[derive(Clone, Debug)]
pub struct Osv {
    client: Client,
    base: Url,
    /// For all the requests of one look-up together.
    patience: Duration,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Advisories {
    /// One for each dependency that has advisories.
    pub findings: Vec<Finding>,
    /// The same, one line for each advisory, for the security pass.
    pub lines: Vec<String>,
    pub warnings: Vec<String>,
}

/// The ids of the advisories, by the dependency's place in the list.
type Affected = BTreeMap<usize, BTreeSet<String>>;

impl Osv {
    pub fn new(base_url: &str) -> Result<Self, String> {
        let base = Url::parse(base_url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or("the OSV address must be an http or https URL, such as https://api.osv.dev")?;
        let client = Client::builder()
            .connect_timeout(Duration::from_secs(5))
            .build()
            .map_err(|error| format!("the OSV client could not be set up: {error}"))?;
        Ok(Self { client, base, patience: Duration::from_secs(20) })
    }

    /// Never fails: what could not be looked up becomes a warning.
    pub async fn look_up(&self, change: &Change, added: &[Dependency]) -> Advisories {
        let deadline = Instant::now() + self.patience;
        let mut result = Advisories::default();
        // Without a version OSV lists every advisory that the package ever had. It has no CocoaPods.
        let (asked, skipped): (Vec<_>, Vec<_>) = added
            .iter()
            .partition(|added| added.version.is_some() && added.ecosystem != Ecosystem::CocoaPods);
        if let Some(first) = skipped.first() {
            result.warnings.push(format!(
                "Advisories were not looked up for {} of the dependencies, such as {first}: \
                 that takes an exact version in a registry that OSV covers.",
                skipped.len()
            ));
        }
        let mut affected = Affected::new();
        if let Err(cause) = self.query(&asked, &mut affected, deadline).await {
            result.warnings.push(format!("Advisories may be missing, because OSV {cause}."));
        }
        let ids: BTreeSet<_> = affected.values().flatten().cloned().collect();
        let records = self.records(&ids, deadline).await;
        if records.len() < ids.len() {
            let missing = ids.len() - records.len();
            result
                .warnings
                .push(format!("The details of {missing} of OSV's advisories were not fetched."));
        }
        for (index, ids) in &affected {
            let dependency = asked[*index];
            let standing = standing(ids, &records);
            let lines: Vec<_> =
                standing.iter().map(|(id, record)| describe(id, record, dependency)).collect();
            let Some(severity) = standing.iter().map(|(id, record)| severity(id, record)).max()
            else {
                continue;
            };
            result
                .lines
                .extend(lines.iter().take(LISTED).map(|line| format!("{dependency}: {line}")));
            result.findings.push(finding(change, dependency, severity, &lines));
        }
        if result.findings.len() > FINDINGS {
            let count = result.findings.len();
            result.warnings.push(format!(
                "{count} dependencies have advisories; the worst {FINDINGS} are listed."
            ));
            result.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
            result.findings.truncate(FINDINGS);
            result.lines.truncate(FINDINGS * LISTED);
        }
        result
    }

    async fn query(
        &self,
        asked: &[&Dependency],
        affected: &mut Affected,
        deadline: Instant,
    ) -> Result<(), String> {
        let mut pending: Vec<(usize, Option<String>)> =
            (0..asked.len()).map(|index| (index, None)).collect();
        for _ in 0..PAGES {
            for batch in std::mem::take(&mut pending).chunks(BATCH) {
                let queries: Vec<_> = batch
                    .iter()
                    .map(|(index, page)| query(asked[*index], page.as_deref()))
                    .collect();
                let request = self
                    .client
                    .post(self.url(&["querybatch"]))
                    .json(&json!({ "queries": queries }));
                let Batch { results } = fetch(request, deadline).await?;
                if results.len() != batch.len() {
                    return Err(format!(
                        "gave {} results for {} queries",
                        results.len(),
                        batch.len()
                    ));
                }
                for ((index, _), page) in batch.iter().zip(results) {
                    for Listed { id } in page.vulns.unwrap_or_default() {
                        affected.entry(*index).or_default().insert(id);
                    }
                    let next = page.next_page_token.filter(|token| !token.is_empty());
                    pending.extend(next.map(|token| (*index, Some(token))));
                }
            }
        }
        if pending.is_empty() { Ok(()) } else { Err(format!("had more than {PAGES} pages")) }
    }

    async fn records(&self, ids: &BTreeSet<String>, deadline: Instant) -> BTreeMap<String, Value> {
        let requests: Vec<_> = (ids.iter().take(DETAILS))
            .map(|id| (id.clone(), self.client.get(self.url(&["vulns", id]))))
            .collect();
        let replies = futures::stream::iter(requests)
            .map(|(id, request)| async move { Some((id, fetch(request, deadline).await.ok()?)) });
        replies.buffer_unordered(8).filter_map(std::future::ready).collect().await
    }

    fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("v1").extend(segments);
        }
        url
    }
}

#[derive(Deserialize)]
struct Batch {
    results: Vec<Page>,
}

#[derive(Deserialize)]
struct Page {
    vulns: Option<Vec<Listed>>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    id: String,
}

fn query(dependency: &Dependency, page: Option<&str>) -> Value {
    let version = dependency.version.as_deref().unwrap_or_default();
    // OSV writes Go's versions without their `v`.
    let version = if dependency.ecosystem == Ecosystem::Go {
        version.trim_start_matches('v')
    } else {
        version
    };
    let package = json!({ "name": dependency.name, "ecosystem": dependency.ecosystem.as_str() });
    let mut query = json!({ "package": package, "version": version });
    if let Some(page) = page {
        query["page_token"] = page.into();
    }
    query
}

/// The error completes a sentence about OSV. It leaves out the address, which may hold a password.
async fn fetch<T: DeserializeOwned>(
    request: RequestBuilder,
    deadline: Instant,
) -> Result<T, String> {
    let exchange = async {
        let mut response = request.send().await.map_err(|_| "could not be reached")?;
        if !response.status().is_success() {
            return Err(format!("answered {}", response.status()));
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|_| "broke off its answer")? {
            body.extend_from_slice(&chunk);
            if body.len() > REPLY_BYTES {
                return Err("sent too large an answer".into());
            }
        }
        serde_json::from_slice(&body).map_err(|_| "sent an answer that could not be read".into())
    };
    timeout_at(deadline, exchange).await.map_err(|_| "did not answer in time")?
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The advisories that are not withdrawn, the worst first, and one of each set of aliases.
fn standing<'a>(
    ids: &'a BTreeSet<String>,
    records: &'a BTreeMap<String, Value>,
) -> Vec<(&'a str, &'a Value)> {
    let mut all: Vec<_> =
        ids.iter().map(|id| (id.as_str(), records.get(id).unwrap_or(&Value::Null))).collect();
    all.sort_by_key(|(id, record)| {
        (
            rating(record).is_none() && !id.starts_with("MAL-"),
            std::cmp::Reverse(severity(id, record)),
        )
    });
    let mut named = BTreeSet::new();
    all.retain(|(id, record)| {
        let stands = record["withdrawn"].is_null() && named.insert(*id);
        if stands {
            named.extend(items(&record["aliases"]).filter_map(Value::as_str));
        }
        stands
    });
    all
}

fn rating(record: &Value) -> Option<&str> {
    record["database_specific"]["severity"].as_str()
}

fn severity(id: &str, record: &Value) -> Severity {
    match rating(record) {
        _ if id.starts_with("MAL-") => Severity::BLOCKER,
        Some("CRITICAL") => Severity::BLOCKER,
        Some("HIGH") => Severity::CRITICAL,
        Some("LOW") => Severity::MINOR,
        _ => Severity::MAJOR,
    }
}

fn describe(id: &str, record: &Value, dependency: &Dependency) -> String {
    let fixes: Vec<_> = items(&record["affected"])
        .filter(|affected| {
            affected["package"]["name"]
                .as_str()
                .is_some_and(|name| name.eq_ignore_ascii_case(&dependency.name))
        })
        .flat_map(|affected| items(&affected["ranges"]))
        .filter(|range| range["type"] != "GIT")
        .flat_map(|range| items(&range["events"]))
        .filter_map(|event| event["fixed"].as_str())
        .collect();
    let rating =
        rating(record).map(|rating| format!(" ({})", rating.to_lowercase())).unwrap_or_default();
    let summary = record["summary"]
        .as_str()
        .map(|text| format!(": {}", one_line(text, 200)))
        .unwrap_or_default();
    let fixed =
        if fixes.is_empty() { String::new() } else { format!("; fixed in {}", fixes.join(", ")) };
    one_line(&mask_text(&format!("{id}{rating}{summary}{fixed}")), 400)
}

fn one_line(text: &str, limit: usize) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(limit).collect()
}

fn finding(
    change: &Change,
    dependency: &Dependency,
    severity: Severity,
    lines: &[String],
) -> Finding {
    let Dependency { name, file, line, .. } = dependency;
    let version = dependency.version.as_deref().unwrap_or_default();
    let diff = change.files.iter().find(|diff| diff.path == *file);
    let quoted =
        diff.and_then(|diff| diff.added_lines().find(|(number, _)| Some(*number) == *line));
    let mut list: String = lines.iter().take(LISTED).map(|line| format!("- {line}\n")).collect();
    if lines.len() > LISTED {
        list += &format!("- and {} more\n", lines.len() - LISTED);
    }
    Finding {
        pass: CHECKS_PASS.into(),
        severity,
        category: Some("dependency".into()),
        rule: Some("known-vulnerability".into()),
        file: Some(file.clone()),
        line_start: *line,
        line_end: *line,
        quote: quoted.map(|(_, text)| text.chars().take(240).collect()),
        title: one_line(&format!("Replace the vulnerable {name} {version}"), 80),
        body: format!(
            "OSV lists these advisories for {name} {version}:\n\n{list}\nMove to a version that they do not affect."
        ),
        confidence: 1.0,
        ..Finding::default()
    }
}

#[cfg(test)]
mod tests;
