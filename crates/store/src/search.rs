//! Searches the reviews, for people.
//!
//! A search goes from the newest review to the oldest, until its page is full. At worst that is one pass over a short
//! text for each review, which finds any part of a word and needs no extension of the database.

use std::cmp::Reverse;

use conclave_core::report::Action;
use conclave_core::text::one_line;
use conclave_core::time::Time;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::conditions::Conditions;
use crate::listing::{COLUMNS, listed};
use crate::{Filter, Listed, Result, Store, listed_title, small};

/// SQLite's `reviews_to_search` must hold these two expressions, exactly.
const SEARCHED: &str = "COALESCE(searched, lower(title || ' ' || repository))";
const EARLIER_TITLE: &str = "CASE WHEN searched IS NULL THEN lower(title) END";
/// Fewer digits would be found in some id by chance.
const LEAST_OF_AN_ID: usize = 8;
/// Each costs a test of every review that has the others, so any further ones count as one phrase.
const MAX_WORDS: usize = 12;

#[derive(Clone, Debug)]
pub struct Search {
    pub filter: Filter,
    /// Each word must be in the title, the repository or the id, or be the pull request's number.
    pub words: String,
    pub action: Option<Action>,
    /// Only reviews created then or later.
    pub since: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub review: Listed,
    pub pull_request: Option<u64>,
    /// Those that count. `None` without a report, and where an earlier release wrote it.
    pub findings: Option<u32>,
    /// `None` in the same cases, and where a price is unknown.
    pub nano_usd: Option<u64>,
}

impl Store {
    /// Newest first.
    pub async fn search(&self, search: &Search) -> Result<Vec<Found>> {
        let mut conditions = Conditions::default();
        if let Some(since) = search.since {
            conditions.add(format!("created_at >= {}", since.0));
        }
        if let Some(action) = search.action {
            conditions.add_equal("action", action.as_str());
        }
        conditions.add_filter(&search.filter);
        let text = one_line(&search.words);
        let mut words: Vec<_> = text.splitn(MAX_WORDS, ' ').filter(|it| !it.is_empty()).collect();
        // The longest is likely to rule out the most.
        words.sort_by_key(|word| Reverse(word.len()));
        for word in words {
            self.add_word(&mut conditions, word);
        }
        // SQLite has no statistics, and would take a narrower index and then read each row.
        let index = if self.postgres { "" } else { "INDEXED BY reviews_to_search" };
        let limit = search.filter.limit;
        let query = conditions.query(|conditions| {
            format!(
                "SELECT {COLUMNS}, findings, nano_usd, (SELECT pull_request FROM posts WHERE review_id = reviews.id)
                 FROM reviews {index} WHERE {conditions} ORDER BY id DESC LIMIT {limit}"
            )
        });
        let Some(query) = query else { return Ok(Vec::new()) };
        // There are many shapes of search, and each would push a job's statement out of the cache.
        query.persistent(false).fetch_all(&self.pool).await?.into_iter().map(found).collect()
    }

    fn add_word(&self, conditions: &mut Conditions, word: &str) {
        let (position, number_of_post) = match self.postgres {
            true => ("strpos", "split_part(pull_request, '#', 2)"),
            false => ("instr", "substr(pull_request, instr(pull_request, '#') + 1)"),
        };
        let has = |text: &str, part: &str| format!("{position}({text}, {part}) > 0");
        let lower = lower_case(word);
        let part = conditions.bind(&lower);
        let mut ways = vec![has(SEARCHED, &part)];
        // The database lowered an earlier release's titles, and may know only of ASCII.
        if lower != word.to_ascii_lowercase() {
            ways.push(has(EARLIER_TITLE, &conditions.bind(word.to_ascii_lowercase())));
        }
        let is_of_an_id = |byte: u8| byte.is_ascii_hexdigit() || byte == b'-';
        if word.len() >= LEAST_OF_AN_ID && word.bytes().all(is_of_an_id) {
            ways.push(has("id", &part));
        }
        let (repository, number) = lower.rsplit_once('#').unwrap_or(("", &lower));
        if let Ok(number) = number.parse::<u64>() {
            let mut way =
                format!("id IN (SELECT review_id FROM posts WHERE {number_of_post} = '{number}')");
            if !repository.is_empty() {
                way = format!("{way} AND {}", has("repository", &conditions.bind(repository)));
            }
            ways.push(way);
        }
        conditions.add(format!("({})", ways.join(" OR ")));
    }
}

/// The start of a review's `searched`, which its repository follows.
pub(crate) fn searched_title(title: &str) -> String {
    lower_case(&listed_title(title)) + " "
}

/// Letter by letter, so that a part of a word is lowered as it is in the whole.
fn lower_case(text: &str) -> String {
    // Greek has two small sigmas, and Turkish has four kinds of i.
    let lower = |letter: char| match letter {
        'ς' => 'σ',
        'ı' => 'i',
        _ => letter.to_lowercase().next().unwrap_or(letter),
    };
    text.chars().map(lower).collect()
}

fn found(row: AnyRow) -> Result<Found> {
    let key: Option<String> = row.try_get(11)?;
    Ok(Found {
        pull_request: key.and_then(|key| key.rsplit_once('#')?.1.parse().ok()),
        findings: row.try_get::<Option<i64>, _>("findings")?.map(small),
        nano_usd: row.try_get::<Option<i64>, _>("nano_usd")?.map(i64::unsigned_abs),
        review: listed(row)?,
    })
}
