//! A rendered kustomization, and what a pod is given by it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use conclave_standins::{free_port, tool};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::Run;

pub(super) const ROLES: [&str; 3] = ["gateway", "worker", "aggregator"];

pub(super) struct Manifests(pub Vec<Value>);

impl Manifests {
    pub(super) fn of(overlay: &str) -> Self {
        let home = TempDir::new().unwrap();
        let mut kubectl = Command::new(tool("kubectl"));
        // Some builds ask a cluster for its version even here, and it must not be the user's.
        kubectl.env_clear().env("HOME", home.path());
        kubectl.arg(format!("--server=http://127.0.0.1:{}", free_port()));
        kubectl.arg("kustomize").arg(in_checkout("deploy/k8s/overlays").join(overlay));
        Self(serde_saphyr::from_multiple(&kubectl.run().exited(0).stdout).unwrap())
    }

    /// Adds the Secrets that the manual has an operator make, with a value for each key.
    pub(super) fn with_manual_secrets(mut self, value: impl Fn(&str) -> String) -> Self {
        let manual = std::fs::read_to_string(in_checkout("docs/kubernetes.md")).unwrap();
        let start = format!("kubectl -n {} create secret generic ", self.namespace());
        for line in manual.replace("\\\n", " ").lines() {
            let Some(line) = line.strip_prefix(&start) else { continue };
            let keys = line.split(" --from-").skip(1).map(|flag| flag.split('=').nth(1).unwrap());
            let data = keys.map(|key| (key, BASE64_STANDARD.encode(value(key))));
            self.0.push(json!({
                "kind": "Secret", "metadata": { "name": line.split(' ').next() }, "data": Value::from_iter(data),
            }));
        }
        self
    }

    pub(super) fn namespace(&self) -> &str {
        text(&self.all("Namespace").next().unwrap()["metadata"]["name"])
    }

    pub(super) fn all(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |object| object["kind"] == kind)
    }

    pub(super) fn find(&self, kind: &str, name: &str) -> Option<&Value> {
        self.all(kind).find(|object| object["metadata"]["name"] == name)
    }

    /// The template of a role's pods, or of a server's.
    pub(super) fn pod(&self, name: &str) -> &Value {
        let owner = self.find("Deployment", &format!("conclave-{name}"));
        let owner = owner.or(self.find("Deployment", name)).or(self.find("StatefulSet", name));
        &owner.unwrap()["spec"]["template"]
    }

    pub(super) fn container(&self, name: &str) -> &Value {
        let [container] = items(&self.pod(name)["spec"]["containers"]) else {
            panic!("{name} has more than one container");
        };
        container
    }

    /// As the kubelet puts it together.
    pub(super) fn environment(&self, name: &str) -> BTreeMap<String, String> {
        let (container, mut environment) = (self.container(name), BTreeMap::new());
        for source in items(&container["envFrom"]) {
            environment.extend(self.data(source, "secretRef", "configMapRef"));
        }
        for variable in items(&container["env"]) {
            environment.insert(text(&variable["name"]).into(), text(&variable["value"]).into());
        }
        environment
    }

    /// The files in each mounted folder.
    pub(super) fn mounts(&self, name: &str) -> BTreeMap<&str, BTreeMap<String, String>> {
        let volumes = items(&self.pod(name)["spec"]["volumes"]);
        let files = |mount: &Value| {
            let volume = volumes.iter().find(|volume| volume["name"] == mount["name"]).unwrap();
            match volume.get("emptyDir") {
                Some(_) => BTreeMap::new(),
                None => self.data(volume, "secret", "configMap"),
            }
        };
        let mounts = items(&self.container(name)["volumeMounts"]).iter();
        mounts.map(|mount| (text(&mount["mountPath"]), files(mount))).collect()
    }

    /// Of the Secret or the ConfigMap that `source` names in one of these fields.
    fn data(&self, source: &Value, secret: &str, config: &str) -> BTreeMap<String, String> {
        let (kind, reference) = match source.get(secret) {
            Some(reference) => ("Secret", reference),
            None => ("ConfigMap", &source[config]),
        };
        let name = text(reference.get("secretName").unwrap_or(&reference["name"]));
        let Some(object) = self.find(kind, name) else {
            assert_eq!(reference["optional"], true, "the {kind} {name} is missing");
            return BTreeMap::new();
        };
        let read = |value| match kind {
            "Secret" => {
                let bytes = BASE64_STANDARD.decode(text(value).replace('\n', "")).unwrap();
                String::from_utf8(bytes).unwrap()
            }
            _ => text(value).into(),
        };
        let data = object["data"].as_object().unwrap();
        data.iter().map(|(key, value)| (key.clone(), read(value))).collect()
    }
}

pub(super) fn overlays() -> Vec<String> {
    let folders = std::fs::read_dir(in_checkout("deploy/k8s/overlays")).unwrap();
    let folders = folders.map(|folder| folder.unwrap()).filter(|it| it.path().is_dir());
    folders.map(|folder| folder.file_name().into_string().unwrap()).collect()
}

pub(super) fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Whether a label selector matches these labels.
pub(super) fn selects(selector: &Value, labels: &Value) -> bool {
    let mut equal = selector["matchLabels"].as_object().into_iter().flatten();
    equal.all(|(key, value)| labels[key] == *value)
        && items(&selector["matchExpressions"]).iter().all(|expression| {
            assert_eq!(expression["operator"], "In", "no other operator is understood here");
            items(&expression["values"]).contains(&labels[text(&expression["key"])])
        })
}

/// A list that is left out is empty.
pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[track_caller]
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
