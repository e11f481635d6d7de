//! Receives OTLP on one loopback port, over gRPC and over HTTP.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::HeaderMap;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use prost::Message;
use tokio::runtime::Runtime;
use tonic::service::Routes;
use tonic::transport::server::{Server, TcpIncoming};
use tonic::{Request, Response, Status};

pub(crate) struct Collector {
    pub url: String,
    inbox: Inbox,
    _runtime: Runtime,
}

#[derive(Clone, Default)]
struct Inbox(Arc<Mutex<Vec<(HeaderMap, ExportTraceServiceRequest)>>>);

/// Ids are in hex.
#[derive(Debug)]
pub(crate) struct Span {
    pub service: String,
    pub name: String,
    pub trace: String,
    pub id: String,
    pub parent: String,
    pub attributes: BTreeMap<String, String>,
}

impl Collector {
    pub(crate) fn start() -> Self {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, inbox) = (format!("http://{}", listener.local_addr().unwrap()), Inbox::default());
        let over_http = inbox.clone();
        let receive = move |headers: HeaderMap, body: Bytes| async move {
            over_http.0.lock().unwrap().push((headers, Message::decode(body).unwrap()));
        };
        let routes = Routes::new(TraceServiceServer::new(inbox.clone())).into_axum_router();
        let routes = routes.route("/v1/traces", axum::routing::post(receive));
        runtime.spawn(async move {
            let server = Server::builder().accept_http1(true).add_routes(routes.into());
            server.serve_with_incoming(TcpIncoming::from(listener)).await
        });
        Self { url, inbox, _runtime: runtime }
    }

    /// Every header and every field that has come.
    pub(crate) fn everything(&self) -> String {
        format!("{:?}", self.inbox.0.lock().unwrap())
    }

    pub(crate) fn spans(&self) -> Vec<Span> {
        let mut spans = Vec::new();
        for batch in self.inbox.0.lock().unwrap().iter().flat_map(|(_, it)| &it.resource_spans) {
            let resource = attributes(&batch.resource.as_ref().unwrap().attributes);
            spans.extend(batch.scope_spans.iter().flat_map(|it| &it.spans).map(|span| Span {
                service: resource["service.name"].clone(),
                name: span.name.clone(),
                trace: hex::encode(&span.trace_id),
                id: hex::encode(&span.span_id),
                parent: hex::encode(&span.parent_span_id),
                attributes: attributes(&span.attributes),
            }));
        }
        spans
    }
}

fn attributes(list: &[KeyValue]) -> BTreeMap<String, String> {
    let text = |pair: &KeyValue| match pair.value.clone().unwrap().value.unwrap() {
        any_value::Value::StringValue(text) => text,
        any_value::Value::IntValue(number) => number.to_string(),
        other => format!("{other:?}"),
    };
    list.iter().map(|pair| (pair.key.clone(), text(pair))).collect()
}

#[async_trait::async_trait]
impl TraceService for Inbox {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        let (metadata, _, message) = request.into_parts();
        self.0.lock().unwrap().push((metadata.into_headers(), message));
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}
