//! Prints a list as aligned columns or as JSON.

use conclave_aggregator::render::printable;
use conclave_core::time::Time;
pub(super) use conclave_core::time::written as time;
use serde_json::Value;

use crate::cli::ListFormat;
use crate::terminal;

/// Each row is an object with the same keys. `what` names the rows, for when there are none.
pub(super) fn print(rows: &[Value], format: ListFormat, what: &str) -> anyhow::Result<u8> {
    let objects = || rows.iter().filter_map(Value::as_object);
    match (format, objects().next()) {
        (ListFormat::Json, _) => terminal::print(&serde_json::to_string_pretty(rows)?)?,
        (ListFormat::Text, None) => terminal::status("There are", &format!("no {what}.")),
        (ListFormat::Text, Some(first)) => {
            let mut lines: Vec<Vec<String>> =
                vec![first.keys().map(|key| key.to_uppercase()).collect()];
            lines.extend(objects().map(|row| row.values().map(cell).collect()));
            let width = |column: usize| {
                lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
            };
            let widths: Vec<usize> =
                (0..first.len()).map(|column| width(column).min(200)).collect();
            let pad = |line: &Vec<String>| {
                let cells =
                    line.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
                cells.collect::<String>().trim_end().to_owned() + "\n"
            };
            terminal::print(&lines.iter().map(pad).collect::<String>())?;
        }
    }
    Ok(0)
}

pub(super) fn second(since_1970: i64) -> String {
    time(Time(since_1970.saturating_mul(1_000)))
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) if text.is_empty() => "-".into(),
        Value::String(text) => printable(text).into_owned(),
        other => other.to_string(),
    }
}
