//! Recording a model's answers, and replaying them.

use std::path::Path;

use tempfile::tempdir;

use super::*;
use crate::Trouble;

fn files(folder: &Path) -> Vec<std::path::PathBuf> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[tokio::test]
async fn a_replay_gives_the_same_answers_errors_and_cost_without_a_server() {
    let folder = tempdir().unwrap();
    let read = Reply::tool("read", json!({ "path": "a.rs" })).reasoning("hmm");
    let standin = scripted(&[read, Reply::clean(), error(400, "prompt is too long: 9 > 8000")]);
    let settings = ModelSettings {
        api_key: Some("hunter2-hunter2".into()),
        price: Some("3,15,0.3,3.75".parse().unwrap()),
        ..settings("anthropic/m", &standin)
    };
    let run = async |model: Model| {
        let first = ask_with_tools(&model, &[], false).await.unwrap();
        let turns = [round(first.clone(), "ok")];
        let second = ask_with_tools(&model, &turns, false).await.unwrap();
        let third = ask_with_tools(&model, &turns, true).await.unwrap_err();
        (model.info().clone(), model.has_tools(), first, second, third)
    };
    let recorded = run(Model::new(settings).unwrap().recording(folder.path().join("new"))).await;
    drop(standin);
    assert_eq!(run(Model::replaying(folder.path().join("new")).unwrap()).await, recorded);

    let files = files(&folder.path().join("new"));
    assert_eq!(files.len(), 4);
    assert!(files.iter().all(|file| !std::fs::read_to_string(file).unwrap().contains("hunter2")));
}

#[tokio::test]
async fn recording_again_asks_only_for_what_has_no_answer() {
    let folder = tempdir().unwrap();
    let standin = scripted(&[error(402, "no credit"), Reply::text("one"), Reply::text("two")]);
    let model = || client("openai/m", &standin).recording(folder.path().into());
    ask(&model()).await.unwrap_err();
    let resumed = model();
    let (one, other) = tokio::join!(ask(&resumed), ask(&resumed));
    assert_eq!((&one, &other), (&ask(&model()).await, &one));
    assert_eq!((one.unwrap().text.as_str(), standin.calls().len()), ("one", 2));
}

#[tokio::test]
async fn a_folder_of_another_model_is_refused_and_left_as_it_was() {
    let folder = tempdir().unwrap();
    let standin = scripted(&[Reply::clean()]);
    ask(&client("openai/m", &standin).recording(folder.path().into())).await.unwrap();
    let others = [
        (settings("openai/other", &standin), "recorded with openai/m"),
        (ModelSettings { tools: false, ..settings("openai/m", &standin) }, "tools setting"),
    ];
    for (settings, words) in others {
        let model = Model::new(settings).unwrap().recording(folder.path().into());
        let error = ask(&model).await.unwrap_err();
        assert!(error.trouble == Trouble::Permanent && error.message.contains(words), "{error}");
    }
    assert_eq!(standin.calls().len(), 1);
    assert_eq!(Model::replaying(folder.path().into()).unwrap().info().name, "openai/m");
}

#[tokio::test]
async fn a_replay_names_the_cure_for_what_is_missing_or_damaged() {
    let folder = tempdir().unwrap();
    let error = Model::replaying(folder.path().into()).unwrap_err();
    assert!(error.to_string().contains("holds no recording"), "{error}");

    let standin = scripted(&[Reply::clean()]);
    ask(&client("openai/m", &standin).recording(folder.path().into())).await.unwrap();
    let model = Model::replaying(folder.path().into()).unwrap();
    let error = ask_about(&model, "security", "Another change. ", &[]).await.unwrap_err();
    assert_eq!(error.trouble, Trouble::Permanent);
    assert!(error.message.ends_with("The prompts have changed: record again"), "{error}");

    files(folder.path()).iter().for_each(|file| std::fs::write(file, "{").unwrap());
    assert!(ask(&model).await.unwrap_err().message.starts_with("cannot read"));
}
