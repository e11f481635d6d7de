//! Puts a model under the rate limits that the operator has set, and has it wait for cached prefixes.

use std::sync::Arc;
use std::time::Duration;

use conclave_core::rate::Rate;
use conclave_model::Model;
use conclave_queue::{Board, InProcessBoard};
use conclave_worker::{Limits, Warming};

use super::{Operator, units};

impl Operator {
    /// With no `board`, the limits are this process's alone.
    pub(crate) fn model_for_service(
        &self,
        board: Option<Arc<dyn Board>>,
    ) -> anyhow::Result<Option<Model>> {
        let board = board.unwrap_or_else(|| Arc::new(InProcessBoard::default()));
        self.model()?.map(|model| self.limited(model, board, true)).transpose()
    }

    pub(crate) fn model_for_terminal(&self) -> anyhow::Result<Option<Model>> {
        self.model()?.map(|model| self.limited_in_terminal(model)).transpose()
    }

    pub(crate) fn limited_in_terminal(&self, model: Model) -> anyhow::Result<Model> {
        self.limited(model, Arc::new(InProcessBoard::default()), false)
    }

    fn limited(
        &self,
        model: Model,
        board: Arc<dyn Board>,
        hands_back: bool,
    ) -> anyhow::Result<Model> {
        let models = self.models()?.into_iter();
        let rates = models.map(|it| (it.info.name, Rate { requests: it.rpm, tokens: it.tpm }));
        let model = model.stewarded(Arc::new(Limits::new(board.clone(), rates, hands_back)));
        let wait = self.sources.cache_wait()?;
        Ok(match wait.unwrap_or(Some(Duration::from_secs(10))) {
            Some(wait) => model.stewarded(Arc::new(Warming::new(board, wait))),
            None => model,
        })
    }
}

pub(super) fn cache_wait(text: &str) -> Result<Option<Duration>, &'static str> {
    match units::switch(text) {
        Ok(false) => Ok(None),
        _ => units::span(text).map(Some).map_err(|_| "expected a time such as 10s, or off"),
    }
}
