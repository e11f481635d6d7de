//! Looks at a NATS server without creating or publishing anything.

use std::time::Duration;

use async_nats::{Event, ServerError};
use bytes::Bytes;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::fault::Fault;
use super::streams::{CONSUMER_NOT_FOUND, OFF, OFF_FOR_ACCOUNT, STREAM_NOT_FOUND};
use super::{NatsSettings, names};
use crate::QueueError;

const PATIENCE: Duration = Duration::from_secs(4);
/// The server's default, which every job and result fits.
const LEAST_PAYLOAD: usize = 1 << 20;

/// A server that a fleet can run on.
#[derive(Clone, Debug)]
pub struct NatsState {
    pub version: String,
    pub max_payload: usize,
    pub has_streams: bool,
}

impl NatsSettings {
    pub async fn probe(&self) -> Result<NatsState, QueueError> {
        let (servers, options) = self.read()?;
        let (deny, mut denials) = mpsc::unbounded_channel();
        let options = options.name("conclave doctor").connection_timeout(PATIENCE);
        let options = options.request_timeout(Some(PATIENCE)).event_callback(move |event| {
            if let Event::ServerError(ServerError::Other(error)) = event
                && error.to_lowercase().contains("permissions")
            {
                let _ = deny.send(());
            }
            async {}
        });
        let connected = options.connect(servers).await;
        let client = connected.map_err(|error| Fault::of_handshake(error.to_string()))?;
        let server = client.server_info();
        if !client.is_server_compatible(2, 9, 0) {
            let version = server.version;
            return Err(QueueError(format!("NATS {version} is too old: run 2.9 or newer")));
        }

        // What every role does first. A denial is no answer, only a word to the connection.
        let notices = client.subscribe(names::NOTICES).await.map_err(Fault::of_client)?;
        let info = format!("$JS.API.CONSUMER.INFO.{}.{}", names::TICKETS_STREAM, names::WORKERS);
        let reply = tokio::select! {
            biased;
            Some(()) = denials.recv() => Err(Fault::Denied),
            reply = client.request(info, Bytes::new()) => reply.map_err(Fault::from),
        };
        // A reply can overtake an earlier denial. The events end with the connection.
        drop((notices, client));
        if timeout(PATIENCE, denials.recv()).await == Ok(Some(())) {
            return Err(Fault::Denied.into());
        }
        let has_streams = match reply.and_then(|reply| Fault::check_reply(&reply)) {
            Ok(()) => true,
            Err(Fault::JetStream { code: STREAM_NOT_FOUND | CONSUMER_NOT_FOUND, .. }) => false,
            Err(Fault::NoResponders | Fault::JetStream { code: OFF | OFF_FOR_ACCOUNT, .. }) => {
                return Err(Fault::JetStreamOff.into());
            }
            Err(fault) => return Err(fault.into()),
        };
        let max_payload = server.max_payload;
        if max_payload < LEAST_PAYLOAD {
            return Err(QueueError(format!(
                "NATS carries at most {max_payload} bytes a message, so a large job fails: set the server's max_payload to 1MB or more"
            )));
        }
        if !has_streams && server.cluster.is_none() && self.replicas.is_some_and(|it| it > 1) {
            let cure =
                "NATS is no cluster, so it cannot copy a stream: unset CONCLAVE_NATS_REPLICAS";
            return Err(QueueError(cure.into()));
        }
        Ok(NatsState { version: server.version, max_payload, has_streams })
    }
}
