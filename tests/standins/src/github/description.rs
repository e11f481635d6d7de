//! GitHub's published OpenAPI description: what a request may hold, and what an answer looks like.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use jsonschema::Validator;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::graphql;
use crate::servers::installed;

const LEFT_OUT_IF_NULL: &[&str] = &["in_reply_to_id", "patch", "previous_filename", "pull_request"];

type Table<'a> = HashMap<&'a str, HashMap<&'a str, &'a RawValue>>;

/// It is 13 MB, so a part is parsed only when it is used.
#[derive(Deserialize)]
struct Description<'a> {
    #[serde(borrow)]
    paths: Table<'a>,
    components: Table<'a>,
}

static DESCRIPTION: LazyLock<Description> = LazyLock::new(|| {
    serde_json::from_str(installed("github/openapi.json").leak()).expect("an OpenAPI description")
});

pub(super) struct Operation {
    pub id: String,
    /// Such as `/repos/{owner}/{repo}/pulls`.
    pub route: &'static str,
    /// Of an answer that succeeds.
    pub example: Value,
    parameters: Vec<Value>,
    body: Option<Validator>,
    is_body_required: bool,
}

pub(super) fn load() {
    LazyLock::force(&DESCRIPTION);
}

impl Operation {
    pub(super) fn find(method: &str, path: &str) -> Option<Arc<Self>> {
        static PARSED: LazyLock<Mutex<HashMap<String, Arc<Operation>>>> =
            LazyLock::new(Mutex::default);
        if (method, path) == ("POST", graphql::PATH) {
            return Some(Arc::new(Self::graphql()));
        }
        let method = method.to_lowercase();
        let routes = DESCRIPTION.paths.iter().filter(|(route, _)| fits(route, path));
        let (route, text) = routes
            .filter_map(|(route, methods)| Some((*route, methods.get(method.as_str())?)))
            .min_by_key(|(route, _)| route.matches('{').count())?;
        let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = parsed.entry(format!("{method} {route}"));
        Some(Arc::clone(entry.or_insert_with(|| Arc::new(Self::new(route, &parse(text))))))
    }

    /// The description leaves it out.
    fn graphql() -> Self {
        let fields = json!({ "query": { "type": "string" }, "variables": { "type": "object" } });
        let schema = json!({ "type": "object", "properties": fields, "required": ["query"] });
        let body =
            json!({ "required": true, "content": { "application/json": { "schema": schema } } });
        Self::new(graphql::PATH, &json!({ "operationId": "graphql", "requestBody": body }))
    }

    fn new(route: &'static str, operation: &Value) -> Self {
        let schema = operation.pointer("/requestBody/content/application~1json/schema");
        let answers = &operation["responses"];
        let answer = answers.get("200").unwrap_or(&answers["201"]);
        let examples = answer["content"]["application/json"]["examples"].as_object();
        let example = examples.and_then(|examples| examples.values().next());
        let parameters = operation["parameters"].as_array().into_iter().flatten();
        Self {
            id: operation["operationId"].as_str().unwrap_or_default().into(),
            route,
            example: example.map(|it| resolve(it)["value"].take()).unwrap_or_default(),
            parameters: parameters.map(resolve).collect(),
            body: schema.map(|it| jsonschema::validator_for(&strict(it)).expect("a valid schema")),
            is_body_required: operation["requestBody"]["required"] == true,
        }
    }

    /// The values of the route's placeholders in `path`.
    pub(super) fn placeholders(&self, path: &str) -> HashMap<String, String> {
        let pairs = self.route.split('/').zip(parts(self.route, path));
        let name = |part: &str| Some(part.strip_prefix('{')?.strip_suffix('}')?.to_owned());
        let decode = |value| percent_encoding::percent_decode_str(value).decode_utf8_lossy().into();
        pairs.filter_map(|(part, value)| Some((name(part)?, decode(value)))).collect()
    }

    /// `place` is `path` or `query`.
    pub(super) fn check_parameters(
        &self,
        place: &str,
        values: &HashMap<String, String>,
    ) -> Result<(), String> {
        for (name, value) in values {
            let described =
                self.parameters.iter().find(|it| it["in"] == place && it["name"] == *name);
            let schema = &described.ok_or(format!("there is no parameter {name}"))?["schema"];
            let is_listed =
                schema["enum"].as_array().is_none_or(|all| all.iter().any(|it| it == value));
            if !is_listed || (schema["type"] == "integer" && value.parse::<u64>().is_err()) {
                return Err(format!("{name} cannot be {value:?}"));
            }
        }
        Ok(())
    }

    pub(super) fn check_body(&self, body: &Value) -> Result<(), String> {
        match &self.body {
            _ if body.is_null() && !self.is_body_required => Ok(()),
            None => Err("this request takes no body".into()),
            Some(schema) => schema.validate(body).map_err(|error| {
                format!("the body at {:?}: {}", error.instance_path().as_str(), error.masked())
            }),
        }
    }
}

/// `example` with `values` written over it. Each item of a list is written over the example's first.
pub(super) fn fill(example: &Value, values: Value) -> Value {
    match (example, values) {
        (Value::Object(example), Value::Object(values)) => {
            let mut filled = example.clone();
            for (name, value) in values {
                if value.is_null() && LEFT_OUT_IF_NULL.contains(&name.as_str()) {
                    filled.remove(&name);
                    continue;
                }
                // A permission that is left out is one that is not granted.
                let example = example.get(&name).filter(|_| name != "permissions");
                let value = fill(example.unwrap_or(&Value::Null), value);
                filled.insert(name, value);
            }
            filled.into()
        }
        (Value::Array(_), Value::Array(items)) => {
            items.into_iter().map(|item| fill(&example[0], item)).collect()
        }
        (_, values) => values,
    }
}

fn fits(route: &str, path: &str) -> bool {
    let mut parts = parts(route, path);
    let fit = |wanted: &str| {
        parts
            .next()
            .is_some_and(|part| part == wanted || wanted.starts_with('{') && !part.is_empty())
    };
    route.split('/').all(fit) && parts.next().is_none()
}

/// A ref or a file at the end of a route takes the rest of the path, slashes and all.
fn parts<'a>(route: &str, path: &'a str) -> impl Iterator<Item = &'a str> {
    let is_open = ["refs/{ref}", "/{basehead}", "/{path}"].iter().any(|end| route.ends_with(end));
    path.splitn(if is_open { route.split('/').count() } else { usize::MAX }, '/')
}

fn parse(text: &RawValue) -> Value {
    serde_json::from_str(text.get()).expect("it was read as JSON")
}

fn resolve(value: &Value) -> Value {
    let target = value["$ref"].as_str().and_then(|it| it.strip_prefix("#/components/"));
    match target.and_then(|it| it.split_once('/')) {
        Some((kind, name)) => parse(DESCRIPTION.components[kind][name]),
        None => value.clone(),
    }
}

/// As JSON Schema, with no unknown fields: GitHub ignores those, which would hide a misspelt name.
fn strict(schema: &Value) -> Value {
    match resolve(schema) {
        Value::Array(items) => items.iter().map(strict).collect(),
        Value::Object(fields) => {
            let mut schema: Value = fields.iter().map(|(name, it)| (name, strict(it))).collect();
            let is_closed = fields.contains_key("properties") && schema["type"] == "object";
            if is_closed && !fields.contains_key("additionalProperties") {
                schema["additionalProperties"] = false.into();
            }
            if schema["nullable"] == true {
                return json!({ "anyOf": [schema, { "type": "null" }] });
            }
            schema
        }
        other => other,
    }
}
