//! The steward, on a board of one process. The arithmetic has its own tests.

use conclave_core::attempt::Lease;
use conclave_core::command::Question;
use conclave_core::finding::Finding;
use conclave_core::job::{Dossier, Outcome, Retry, ReviewId};
use conclave_model::{Model, ModelSettings};
use conclave_queue::{InProcess, InProcessBoard, Nats, NatsSettings};
use conclave_standins::{ModelStandin, Reply, free_port};

use super::*;
use crate::allowance::Purse;
use crate::samples::{brief, bundle, dossier, file};
use crate::{Asker, run_pass};

const NAME: &str = "openai/m";

fn limits(board: Arc<dyn Board>, requests: Option<u32>, tokens: Option<u32>) -> Limits {
    Limits::new(board, [(NAME.into(), Rate { requests, tokens })], true)
}

fn board() -> Arc<dyn Board> {
    Arc::new(InProcessBoard::default())
}

fn model(server: &ModelStandin, limits: Limits) -> Model {
    let settings =
        ModelSettings { base_url: Some(server.openai_url()), ..ModelSettings::new(NAME) };
    Model::new(settings).unwrap().stewarded(Arc::new(limits))
}

async fn review(model: &Model, id: &str) -> Outcome {
    let review = ReviewId(id.into());
    run_pass(Asker { model, review: &review, lookups: None }, &dossier(), &brief()).await
}

fn waits(outcome: Outcome, words: &str) -> u64 {
    let failure = outcome.failure.unwrap();
    assert!(failure.reason.contains(words), "{failure:?}");
    let Retry::Wait { millis } = failure.retry else { panic!("{failure:?}") };
    millis
}

#[tokio::test]
async fn a_job_that_cannot_fit_the_token_limit_fails_at_once_with_the_cure() {
    let server = ModelStandin::start(|_| Reply::clean());
    for limit in [1, 300] {
        let model = model(&server, limits(board(), None, Some(limit)));
        let failure = review(&model, "r").await.failure.unwrap();
        assert_eq!(failure.retry, Retry::Never);
        assert!(failure.reason.ends_with(&raise(limit as usize)), "{failure:?}");
        assert!(!failure.reason.contains("CONCLAVE_CONTEXT_TOKENS"), "{failure:?}");
    }
    assert_eq!(server.calls().len(), 0);
}

#[tokio::test]
async fn a_job_larger_than_the_token_limit_is_split_to_fit() {
    let server = ModelStandin::start(|_| Reply::clean().usage(1, 1));
    // It sizes calls as a limit does, without the minute's wait between them.
    struct Small(Limits);
    #[async_trait]
    impl Steward for Small {
        async fn admit(&self, call: &mut Call<'_>) -> Result<Box<dyn Admission>, Denial> {
            fit(call, 8_000)?;
            self.0.admit(call).await
        }

        fn token_limit(&self, _: &ModelInfo) -> Option<usize> {
            Some(8_000)
        }
    }
    let unlimited = || limits(board(), None, None);
    let model = model(&server, unlimited()).stewarded(Arc::new(Small(unlimited())));
    let listing = "+amount = amount + items[index].price * items[index].count\n".repeat(60);
    let files = Vec::from_iter((0..8).map(|nth| file(&format!("f{nth}.py"), 1, &listing)));
    let mut dossier = dossier();
    dossier.bundle = bundle(&files);
    let asker = Asker { model: &model, review: &ReviewId("r".into()), lookups: None };
    assert_eq!(run_pass(asker, &dossier, &brief()).await.failure, None);
    let calls = server.calls();
    assert!(calls.len() > 1);
    for nth in 0..8 {
        assert!(calls.iter().any(|call| call.prompt.contains(&format!("f{nth}.py"))));
    }
}

#[tokio::test]
async fn a_long_wait_hands_back_a_job_unless_it_is_paid_for_or_in_the_line() {
    let server = ModelStandin::start(|_| Reply::clean());
    let mut limits = limits(board(), Some(60), None);
    limits.patience = Duration::from_millis(1);
    let model = model(&server, limits);
    assert_eq!(review(&model, "paid").await.failure, None);
    let (first, second, paid) =
        tokio::join!(biased; review(&model, "a"), review(&model, "b"), review(&model, "paid"));
    assert_eq!([first.failure, paid.failure], [None, None]);
    waits(second, "CONCLAVE_RPM");
    assert_eq!(server.calls().len(), 3);
}

#[tokio::test]
async fn a_429_reaches_a_running_worker_and_one_that_starts_later() {
    let server = ModelStandin::start(|call| match call.review.as_str() {
        "refused" => Reply::status(429, "{}").header("retry-after", 3600),
        _ => Reply::clean(),
    });
    let board = board();
    let worker = || limits(board.clone(), None, None);
    let listener = worker();
    let quiet = listener.models[NAME].quiet.clone();
    let running = model(&server, listener);
    assert_eq!(review(&running, "before").await.failure, None);

    waits(review(&model(&server, worker()), "refused").await, "429");
    while quiet.pass(Duration::ZERO).await.is_ok() {
        tokio::task::yield_now().await;
    }
    for model in [running, model(&server, worker())] {
        assert!(waits(review(&model, "after").await, "is rate limited") > 3_000_000);
    }
    assert_eq!(server.calls().len(), 2);
}

#[tokio::test]
async fn without_the_board_only_a_model_with_no_limit_is_called() {
    let url = format!("nats://127.0.0.1:{}", free_port());
    let away = Nats::connect(NatsSettings { url: url.into(), ..NatsSettings::default() });
    let (board, server) = (away.await.unwrap().board(), ModelStandin::start(|_| Reply::clean()));
    let mut limited = limits(board.clone(), Some(600), None);
    limited.patience = Duration::from_millis(1);
    waits(review(&model(&server, limited), "r").await, "its limits cannot be shared");
    assert_eq!(server.calls().len(), 0);
    assert_eq!(review(&model(&server, limits(board, None, None)), "r").await.failure, None);
}

#[tokio::test]
async fn a_question_shows_as_much_code_as_the_token_limit_allows() {
    let server = ModelStandin::start(|_| Reply::text(r#"{"answer":"Yes."}"#));
    let model = model(&server, limits(board(), None, Some(8_000)));
    let context = (0..4_000).map(|number| format!(" {number}|some code\n")).collect();
    let question = Question { text: "Why?".into(), ..Question::default() };
    let brief = question.brief(&Finding::default(), "en".into());
    let asker = Asker { model: &model, review: &ReviewId("r".into()), lookups: None };
    let outcome =
        crate::question::run(asker, &Dossier { context, ..Dossier::default() }, &brief).await;
    assert_eq!((outcome.failure, outcome.summary.as_deref()), (None, Some("Yes.")));
    assert!(server.calls()[0].prompt.contains(" 2000|"));
}

#[tokio::test]
async fn an_attempt_that_ends_while_its_call_waits_for_a_turn_is_not_lost() {
    let server = ModelStandin::start(|_| Reply::clean());
    let limits = limits(board(), None, None);
    let quiet = limits.models[NAME].quiet.clone();
    let model = model(&server, limits);
    let lease = Lease { review: ReviewId("r".into()), key: Question::job(0), holder: "ann".into() };
    let purse = Purse::new(Arc::new(InProcess::default()), lease, None);
    let model = model.stewarded(Arc::new(purse.clone()));
    let mut waiting = std::pin::pin!(review(&model, "r"));
    quiet.begin(Duration::from_secs(1));
    assert!(futures::poll!(&mut waiting).is_pending());

    assert_eq!(purse.close(Outcome::default()).bill, Some(Default::default()));
    assert!(waiting.await.failure.unwrap().reason.contains("the attempt has ended"));
    assert_eq!(server.calls().len(), 0);
}
