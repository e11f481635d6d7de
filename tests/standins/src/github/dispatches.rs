//! Repository dispatches. The description limits a payload's properties, but its size only in prose.

use serde_json::Value;

use super::http::{Answer, Call, Outcome};
use super::world::World;

const PAYLOAD_BYTES: usize = 65_535;

pub(super) fn create(world: &mut World, call: &Call) -> Outcome {
    world.addressed(call)?;
    if call.request.body["client_payload"].to_string().len() > PAYLOAD_BYTES {
        return Err(Answer::error(422, "client_payload is too large."));
    }
    Ok(Answer { status: 204, ..Answer::ok(Value::Null) })
}
