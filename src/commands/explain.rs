//! `conclave config explain`.

use std::convert::Infallible;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, anyhow};
use conclave_checks::mask_text;
use conclave_core::access::repository_name;
use conclave_core::exclusion::Exclusions;
use conclave_core::paths;
use conclave_core::policy::Charter;
use conclave_core::profile::{DEFAULT, Library, Profile};
use conclave_core::settings::Layers;
use conclave_proto::v1::GetPolicyRequest;
use serde_json::{Value, json};

use super::{change, config, table};
use crate::cli::ListFormat;
use crate::client::Client;
use crate::operator::Operator;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "The policy is the server's where CONCLAVE_SERVER is set, else that of conclave.toml."
)]
pub(crate) struct Args {
    /// A file or a folder, which need not exist [default: the working directory]
    path: Option<PathBuf>,
    /// Whose policy holds [default: from the remote `origin`]
    #[arg(long, value_name = "NAME", value_parser = repository_name)]
    repo: Option<String>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ListFormat,
}

pub(super) async fn run(args: Args, operator: &Operator) -> anyhow::Result<u8> {
    let (root, limits) = (config::root().await?, operator.limits()?);
    let path = within(&root, &args.path.unwrap_or_default())?;
    let repository = match args.repo {
        Some(name) => name,
        None => change::repository_or_folder(&root).await,
    };
    let charter = charter(&repository, operator).await?;

    let documents = conclave_repo::read_documents(&root, &limits).await?;
    let library = Library::new(&documents, &[]);
    let mut nested = conclave_repo::read_nested_settings(&root, &[&path], &limits).await?;
    nested.retain(|file| path.starts_with(&paths::folder_prefix(&file.path)));
    let (own, mut problems) = (conclave_repo::read_settings(&root, &limits), Vec::new());
    let Ok(layers) = Layers::read(&charter, &library, own.as_ref(), &nested, |_, _, reading| {
        problems.extend(reading.problems.iter().map(ToString::to_string));
        Ok::<_, Infallible>(reading)
    });
    let (settings, mut warnings) = (layers.over(&[&path]), layers.overruled(&[&path]));
    let profile = library.load(&layers.profile_of(&path).0).and_then(Result::ok);
    let profile = profile.or_else(|| Profile::built_in(DEFAULT).cloned()).unwrap_or_default();
    let profile = profile.under_mandate(settings.mandatory_passes(), &mut warnings);

    for warning in problems.iter().chain(&warnings) {
        terminal::warn(&mask_text(warning));
    }
    let blocks = Some(charter.names().join(", ")).filter(|names| !names.is_empty());
    let blocks = blocks.unwrap_or("no block of the policy".into());
    terminal::status("Repository:", &format!("{repository}, under {blocks}"));
    let exclusions = Some(Exclusions::new(&settings, &[])).filter(|_| !path.is_empty());
    if exclusions.as_ref().is_some_and(|it| it.is_private(&path)) {
        terminal::status("Ignored:", &format!("no model reads {path}"));
    } else if exclusions.is_some_and(|it| it.is_unveiled(&path)) {
        terminal::status("Protected:", &format!("`ignore` has no effect on {path}"));
    }
    let mut rows: Vec<Value> = layers.explain(&path, &profile).iter().map(|it| json!(it)).collect();
    if let ListFormat::Text = args.format {
        // The value comes last, since it can be long.
        let row = |row: &Value| json!({"key": row["key"], "from": row["from"], "locked by": row["locked_by"], "value": worded(row)});
        rows = rows.iter().map(row).collect();
    }
    table::print(&rows, args.format, "settings")?;
    Ok(u8::from(!problems.is_empty()))
}

fn worded(row: &Value) -> String {
    match &row["value"] {
        Value::Array(pair) if row["key"] == "label_profiles" && !pair.is_empty() => {
            joined(pair, ": ")
        }
        value => plain(value),
    }
}

/// Without JSON's quotes and escapes, which would double a pattern's backslashes.
fn plain(value: &Value) -> String {
    match value {
        Value::Null => "none".into(),
        Value::Array(all) if all.is_empty() => "none".into(),
        Value::Array(all) => joined(all, ", "),
        Value::Object(entry) => {
            let pairs = entry.iter().map(|(key, value)| format!("{key}: {}", plain(value)));
            pairs.collect::<Vec<_>>().join("; ")
        }
        Value::String(text) => text.trim().replace('\n', " "),
        other => other.to_string(),
    }
}

fn joined(all: &[Value], between: &str) -> String {
    all.iter().map(plain).collect::<Vec<_>>().join(between)
}

async fn charter(repository: &str, operator: &Operator) -> anyhow::Result<Charter> {
    let Some(server) = operator.server()? else { return Ok(operator.policy()?.of(repository)) };
    let request = GetPolicyRequest { repository: repository.into() };
    let client = Client::remote(server, operator)?;
    let policy = client.call(async |api| api.get_policy(request.clone()).await).await?;
    Charter::read(&serde_json::from_str(&policy.json)?).map_err(|why| {
        anyhow!("the server's policy is of a newer release, so upgrade this program: {why}")
    })
}

/// `path` from the repository's root. A folder's ends in `/`, and the root's is empty.
fn within(root: &Path, path: &Path) -> anyhow::Result<String> {
    let mut whole = std::env::current_dir()?.canonicalize()?;
    for part in path.components() {
        match part {
            Component::ParentDir => drop(whole.pop()),
            part => whole.push(part),
        }
    }
    let inner = whole.strip_prefix(root.canonicalize()?).ok().and_then(Path::to_str);
    let inner = inner.with_context(|| {
        format!("{} is outside the repository: name a path in it", path.display())
    })?;
    let is_folder = whole.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
    Ok(if is_folder && !inner.is_empty() { format!("{inner}/") } else { inner.into() })
}
