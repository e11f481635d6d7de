//! Tool calls as they build up from a stream's fragments, and the ids that they go by.

use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::exchange::{ToolCall, Turn};

/// How far back a fragment looks for its call, which keeps a runaway stream linear.
const REACH: usize = 128;

#[derive(Debug, Default)]
pub(crate) struct Calls {
    drafts: Vec<Draft>,
    bytes: usize,
}

/// A call, or a fragment of one. Any part may be missing.
#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub index: Option<u64>,
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// What the provider wants back with the call, such as Gemini's signature.
    pub extra: Value,
}

impl Draft {
    /// `arguments` may be JSON or a string that holds it.
    pub(crate) fn new(index: &Value, id: &Value, name: &Value, arguments: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let arguments = match arguments {
            Value::Null | Value::String(_) => text(arguments),
            other => other.to_string(),
        };
        Self {
            index: index.as_u64(),
            id: text(id),
            name: text(name),
            arguments,
            extra: Value::Null,
        }
    }

    /// Some servers give every call the same index, or none, and the same id, or none.
    fn is_followed_by(&self, next: &Self) -> bool {
        let differ = |one: &str, other: &str| !one.is_empty() && !other.is_empty() && one != other;
        let is_named = !next.name.is_empty();
        let starts_again = next.arguments.trim_start().starts_with('{')
            && (is_named || self.arguments != "{}")
            && self.arguments.trim_end().ends_with('}')
            && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok();
        starts_again || differ(&self.name, &next.name) || (is_named && differ(&self.id, &next.id))
    }

    fn extend(&mut self, next: Self) {
        // An empty object may open a call whose real arguments follow.
        if self.arguments == "{}" && !next.arguments.trim().is_empty() {
            self.arguments.clear();
        }
        self.arguments.push_str(&next.arguments);
        for (own, given) in [(&mut self.id, next.id), (&mut self.name, next.name)] {
            if own.is_empty() {
                *own = given;
            }
        }
        if !next.extra.is_null() {
            self.extra = next.extra;
        }
    }
}

impl Calls {
    pub(crate) fn is_empty(&self) -> bool {
        self.drafts.is_empty()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn begin(&mut self, draft: Draft) {
        self.bytes += 1 + draft.id.len() + draft.name.len() + draft.arguments.len();
        self.drafts.push(draft);
    }

    /// More arguments for a call whose start the protocol has marked.
    pub(crate) fn append(&mut self, fragment: Draft) {
        if let Some(draft) = latest(&mut self.drafts, &fragment) {
            self.bytes += fragment.arguments.len();
            draft.extend(fragment);
        }
    }

    /// A fragment that may start a call or go on with one.
    pub(crate) fn absorb(&mut self, mut fragment: Draft) {
        match latest(&mut self.drafts, &fragment) {
            Some(draft) if !draft.is_followed_by(&fragment) => self.append(fragment),
            Some(draft) if fragment.name.is_empty() => {
                fragment.name.clone_from(&draft.name);
                self.begin(fragment);
            }
            None if [&fragment.id, &fragment.name, &fragment.arguments] == [""; 3] => {}
            _ => self.begin(fragment),
        }
    }

    pub(crate) fn drop_last(&mut self) {
        self.drafts.pop();
    }

    /// Each call with its `extra`, under an id that no other in the conversation has.
    pub(crate) fn finish(self, earlier: &[Turn]) -> (Vec<ToolCall>, Vec<Value>) {
        let mut taken = HashSet::new();
        for turn in earlier {
            if let Turn::Tools(tool_use, _) = turn {
                taken.extend(tool_use.calls.iter().map(|call| call.id.clone()));
            }
        }
        let mut made = 0;
        let finish = |Draft { mut id, name, arguments, extra, .. }| {
            while id.trim().is_empty() || !taken.insert(id.clone()) {
                made += 1;
                // Mistral's models take nine letters and digits, and nothing else.
                id = format!("call{made:05}");
            }
            let or = |text: String, blank: &str| {
                if text.trim().is_empty() { blank.to_owned() } else { text }
            };
            (ToolCall { id, name: or(name, "unnamed"), arguments: or(arguments, "{}") }, extra)
        };
        self.drafts.into_iter().map(finish).unzip()
    }
}

fn latest<'a>(drafts: &'a mut [Draft], fragment: &Draft) -> Option<&'a mut Draft> {
    let mut recent = drafts.iter().enumerate().rev().take(REACH);
    let found = match fragment.index {
        Some(index) => recent.find(|(_, draft)| draft.index == Some(index)),
        None => {
            let same_id = recent.clone().find(|(_, draft)| draft.id == fragment.id);
            same_id.filter(|_| !fragment.id.is_empty()).or_else(|| recent.next())
        }
    };
    let (position, _) = found?;
    drafts.get_mut(position)
}

impl ToolCall {
    /// The arguments as they can go back: servers refuse a history that holds any but an object.
    pub(crate) fn input(&self) -> Value {
        let parsed = serde_json::from_str(&self.arguments).ok();
        parsed.filter(Value::is_object).unwrap_or_else(|| json!({}))
    }
}
