//! Finds a review's trace again, for work that no message or lease brought.

use conclave_core::job::ReviewId;
use conclave_core::trace::Trace;
use conclave_telemetry::traces::Span;

use crate::{Result, Store};

impl Store {
    /// Stands for the span that accepted the review.
    pub async fn span_of(&self, review: &ReviewId) -> Result<Span> {
        let query = sqlx::query_scalar("SELECT trace FROM reviews WHERE id = $1").bind(&review.0);
        let trace: Option<String> = query.fetch_optional(&self.pool).await?;
        Ok(Span::resume(trace.as_deref().and_then(Trace::read)).about(review))
    }
}

/// For a `trace` column.
pub(crate) fn current() -> String {
    Trace::write(Span::current().trace())
}
