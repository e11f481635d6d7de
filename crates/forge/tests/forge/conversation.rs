//! The talk on a pull request, alike on every forge.

use conclave_core::finding::Side;
use conclave_core::posting::Draft;
use conclave_core::pull_request::CommentId::{BesideDiff, InThread};
use conclave_core::pull_request::{CommentId, ForgeKind, PullRequestId};
use conclave_core::report::Action;
use conclave_forge::{Call, Person, Place, Reactions, ReviewState, Thread};

use crate::stage::{PATH, Stage, draft};
use crate::{assert_fails, on};

macro_rules! on_every_forge {
    ($($case:ident),+) => {
        on!(app: $($case),+);
        on!(on_gitea: $($case),+);
    };
}

on_every_forge!(
    replies_join_their_threads,
    a_pending_review_is_neither_shown_nor_published,
    comments_beside_the_diff_are_read_and_written,
    a_summary_is_edited_in_place,
    reactions_are_counted_until_a_comment_is_deleted,
    only_a_writer_may_write,
    a_merge_is_told_from_a_closing
);

/// Posts a review, and returns its threads: on line 10, on line 12, and on a deleted line.
pub(crate) async fn reviewed(Stage { forge, id, head, .. }: &Stage) -> Vec<Thread> {
    let draft = draft();
    let review = forge.create_pending(id, head, &draft).await.unwrap();
    forge.submit(id, review, Action::RequestChanges, &draft.body).await.unwrap();
    forge.threads(id).await.unwrap()
}

pub(crate) fn opener(thread: &Thread) -> u64 {
    let InThread(number) = thread.comments[0].id else { panic!("{thread:?}") };
    number
}

/// Each thread's comments after its first.
pub(crate) async fn replies(Stage { forge, id, .. }: &Stage) -> Vec<String> {
    let bodies = |thread: &Thread| {
        Vec::from_iter(thread.comments[1..].iter().map(|it| it.body.clone())).join(" ")
    };
    forge.threads(id).await.unwrap().iter().map(bodies).collect()
}

async fn replies_join_their_threads(stage @ Stage { forge, id, head, .. }: &Stage) {
    assert_eq!(forge.threads(id).await.unwrap(), []);
    let threads = reviewed(stage).await;
    let places = [(Side::New, 10), (Side::New, 12), (Side::Old, 30)].map(|(side, line)| Place {
        commit: head.clone(),
        path: PATH.into(),
        side,
        line,
    });
    assert_eq!(Vec::from_iter(threads.iter().map(|it| it.place.clone())), places);
    let first = &threads[0].comments[0];
    assert!(first.is_own && first.url.starts_with(forge.web_url()), "{first:?}");
    assert_eq!(first.body, "Is this “right”?");

    // A second finding on line 10 has a thread of its own.
    let again = Draft { body: "Another".into(), comments: draft().comments[..1].into() };
    forge.post(id, head, Action::CommentOnly, &again).await.unwrap();
    let question = stage.reply(opener(&threads[0]), "dev", "Why?");
    forge.reply(id, &threads[0], "Because.").await.unwrap();
    stage.reply(opener(&threads[2]), "dev", "Gone?");
    forge.reply(id, &threads[2], "Yes.").await.unwrap();
    assert_eq!(replies(stage).await, ["Why? Because.", "", "Gone? Yes.", ""]);

    let question = forge.comment(id, InThread(question)).await.unwrap().unwrap();
    assert_eq!(question, forge.threads(id).await.unwrap()[0].comments[1]);
    assert_eq!(question.author, Person { login: "dev".into(), is_bot: false });
    assert!(!question.is_own);
    let own = forge.own_reviews(id).await.unwrap();
    assert_eq!(
        Vec::from_iter(own.iter().map(|it| it.state)),
        [Action::RequestChanges, Action::CommentOnly].map(ReviewState::Submitted)
    );
}

async fn a_pending_review_is_neither_shown_nor_published(
    stage @ Stage { forge, id, head, .. }: &Stage,
) {
    let threads = reviewed(stage).await;
    let pending = forge.create_pending(id, head, &draft()).await.unwrap();
    assert_fails!(forge.reply(id, &threads[0], "Fixed.").await, Refused, "pending review");
    assert_eq!(forge.threads(id).await.unwrap(), threads);
    assert_eq!(forge.count_comments(id, pending).await, Ok(3));
    forge.delete_pending(id, pending).await.unwrap();
    forge.reply(id, &threads[0], "Fixed.").await.unwrap();
    assert_eq!(replies(stage).await, ["Fixed.", "", ""]);
}

async fn comments_beside_the_diff_are_read_and_written(stage @ Stage { forge, id, .. }: &Stage) {
    let bot = if forge.kind() == ForgeKind::Github { "renovate[bot]" } else { "renovate-bot" };
    let opened = forge.pull_request(id).await.unwrap().updated;
    let command = stage.comment("dev", "/conclave help");
    stage.comment(bot, "Bump");
    forge.say(id, "Help “text”").await.unwrap();
    assert_eq!(stage.pacer.turns.lock().unwrap().last().unwrap().1, Call::Review);
    let all = forge.comments(id).await.unwrap();
    assert_eq!(
        Vec::from_iter(all.iter().map(|it| (&*it.body, it.author.is_bot, it.is_own))),
        [("/conclave help", false, false), ("Bump", true, false), ("Help “text”", true, true)]
    );
    assert_eq!(forge.comment(id, BesideDiff(command)).await, Ok(Some(all[0].clone())));
    assert!(all.iter().all(|it| it.written >= opened), "{all:?}");
    let other = PullRequestId { number: 11, ..id.clone() };
    assert_eq!(forge.comment(&other, BesideDiff(command)).await, Ok(None));
    for _ in 0..2 {
        forge.acknowledge(id, BesideDiff(command)).await.unwrap();
    }
    assert_eq!(stage.reactions(command), ["+1"]);

    stage.delete_comment(command);
    assert_eq!(forge.comment(id, BesideDiff(command)).await, Ok(None));
    assert_eq!(forge.acknowledge(id, BesideDiff(command)).await, Ok(()));
    assert_eq!(forge.comments(id).await.unwrap(), all[1..]);
}

async fn a_summary_is_edited_in_place(stage @ Stage { forge, id, .. }: &Stage) {
    reviewed(stage).await;
    let mut own = forge.own_reviews(id).await.unwrap();
    own[0].body = "Nothing new.\n\n<!-- other marker -->".into();
    forge.edit_review(id, own[0].id, &own[0].body).await.unwrap();
    assert_eq!(forge.own_reviews(id).await.unwrap(), own);
    assert_eq!(stage.summaries(), [own[0].body.clone()]);
    assert_fails!(forge.edit_review(id, 999_999, "Words").await, NotFound, "999999");
}

async fn reactions_are_counted_until_a_comment_is_deleted(stage @ Stage { forge, id, .. }: &Stage) {
    let threads = reviewed(stage).await;
    let (thread, first) = (&threads[0], opener(&threads[0]));
    assert_eq!(forge.reactions(id, thread).await, Ok(Reactions::default()));
    for (login, content) in [("dev", "+1"), ("dev", "-1"), ("ann", "-1"), ("ann", "heart")] {
        stage.react(first, login, content);
    }
    forge.acknowledge(id, InThread(first)).await.unwrap();
    assert_eq!(stage.reactions(first).len(), 5);
    assert_eq!(forge.reactions(id, thread).await, Ok(Reactions { up: 1, down: 2 }));

    let reply = stage.reply(first, "dev", "No.");
    stage.delete_comment(first);
    assert_eq!(forge.reactions(id, thread).await, Ok(Reactions::default()));
    assert_eq!(forge.comment(id, InThread(first)).await, Ok(None));
    assert_eq!(forge.resolve(id, thread).await, Ok(false));
    let left: Vec<CommentId> =
        forge.threads(id).await.unwrap().iter().map(|it| it.comments[0].id).collect();
    assert_eq!(left, [opener(&threads[1]), opener(&threads[2]), reply].map(InThread));
}

async fn only_a_writer_may_write(stage @ Stage { forge, id, .. }: &Stage) {
    stage.grant_write("ann");
    stage.comment("eve", "Hello");
    for (login, may) in
        [("ann", true), ("Ann", true), ("eve", false), ("nobody[bot]", false), ("..", false)]
    {
        assert_eq!(forge.may_write(&id.repo, login).await, Ok(may), "{login}");
    }
}

async fn a_merge_is_told_from_a_closing(stage @ Stage { forge, id, .. }: &Stage) {
    let before = forge.pull_request(id).await.unwrap();
    assert!(!before.merged);
    stage.merge();
    let after = forge.pull_request(id).await.unwrap();
    assert!(after.merged && !after.open);
    assert!(forge.updated_since(&id.repo, before.updated).await.unwrap()[0].merged);
}
