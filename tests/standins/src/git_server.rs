//! A git server that speaks smart HTTP, by way of `git http-backend`.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{self, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::loopback::Loopback;

/// Serves on a loopback port, from a thread of its own, until it is dropped.
pub struct GitServer {
    loopback: Loopback,
    switches: Switches,
}

#[derive(Clone, Default)]
struct Switches(Arc<Mutex<Behaviour>>);

#[derive(Default)]
struct Behaviour {
    requests: usize,
    password: Option<String>,
    redirect: Option<String>,
    is_unavailable: bool,
    is_old: bool,
}

impl GitServer {
    /// Serves `root/OWNER/REPO` or `root/OWNER/REPO.git`, bare or not, with or without `.git`.
    pub fn start(root: &Path) -> Self {
        let switches = Switches::default();
        let guard = switches.clone();
        let authorise = move |headers: &HeaderMap, _: &str| {
            guard.lock().password.as_ref().is_none_or(|it| password(headers).as_ref() == Some(it))
        };
        let app =
            router(root, authorise).layer(middleware::from_fn_with_state(switches.clone(), admit));
        Self { loopback: Loopback::serve(app), switches }
    }

    /// The origin, without a final slash.
    pub fn url(&self) -> String {
        self.loopback.url()
    }

    /// How many have arrived, the refused ones too.
    pub fn requests(&self) -> usize {
        self.switches.lock().requests
    }

    /// Answers 401 to any other password, whatever the user's name.
    pub fn require_password(&self, password: &str) {
        self.switches.lock().password = Some(password.to_owned());
    }

    /// Answers 503 while it is set.
    pub fn set_unavailable(&self, is_unavailable: bool) {
        self.switches.lock().is_unavailable = is_unavailable;
    }

    /// Sends every request on to the same path at `origin`.
    pub fn redirect_to(&self, origin: &str) {
        self.switches.lock().redirect = Some(origin.to_owned());
    }

    /// Speaks the first protocol alone, has no filters, and gives objects only by their refs.
    pub fn act_old(&self) {
        self.switches.lock().is_old = true;
    }
}

impl Switches {
    fn lock(&self) -> MutexGuard<'_, Behaviour> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn admit(State(switches): State<Switches>, mut request: Request, next: Next) -> Response {
    {
        let mut behaviour = switches.lock();
        behaviour.requests += 1;
        if behaviour.is_unavailable {
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        if let Some(origin) = &behaviour.redirect {
            return Redirect::temporary(&format!("{origin}{}", request.uri())).into_response();
        }
        if behaviour.is_old {
            request.headers_mut().remove("git-protocol");
        }
    }
    next.run(request).await
}

/// The routes for fetching. `authorise` is given the headers and `owner/repo`.
pub(crate) fn router(
    root: &Path,
    authorise: impl Fn(&HeaderMap, &str) -> bool + Send + Sync + 'static,
) -> Router {
    let (root, authorise) = (root.to_owned(), Arc::new(authorise));
    let handle = move |names: extract::Path<(String, String)>, request: Request| async move {
        let (owner, name) = names.0;
        let repository = format!("{owner}/{}", name.strip_suffix(".git").unwrap_or(&name));
        if !authorise(request.headers(), &repository) {
            let challenge = [(header::WWW_AUTHENTICATE, "Basic realm=\"git\"")];
            return (StatusCode::UNAUTHORIZED, challenge).into_response();
        }
        backend(root, &repository, request).await
    };
    Router::new()
        .route("/{owner}/{repo}/info/refs", get(handle.clone()))
        .route("/{owner}/{repo}/git-upload-pack", post(handle))
}

/// The password of HTTP basic authentication.
pub(crate) fn password(headers: &HeaderMap) -> Option<String> {
    let encoded = headers.get(header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("Basic ")?;
    let decoded = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    Some(decoded.split_once(':')?.1.to_owned())
}

async fn backend(root: PathBuf, repository: &str, request: Request) -> Response {
    let (request, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let sent = |name| request.headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let service = request.uri.path().splitn(4, '/').last().unwrap_or_default();
    let filters = format!("uploadpack.allowFilter={}", !sent("git-protocol").is_empty());
    let mut child = Command::new("git")
        .args(["-c", &filters, "http-backend"])
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("GIT_PROJECT_ROOT", root)
        .envs([
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("GIT_PROTOCOL", sent("git-protocol")),
            ("REQUEST_METHOD", request.method.as_str()),
            ("PATH_INFO", &format!("/{repository}/{service}")),
            ("QUERY_STRING", request.uri.query().unwrap_or_default()),
            ("CONTENT_TYPE", sent("content-type")),
            ("HTTP_CONTENT_ENCODING", sent("content-encoding")),
        ])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .expect("git is installed");
    let mut stdin = child.stdin.take().expect("standard input is piped");
    let write = async move { stdin.write_all(&body).await };
    let (_, output) = tokio::join!(write, child.wait_with_output());
    let response = output.ok().and_then(|output| from_cgi(output.stdout));
    response.unwrap_or_else(|| StatusCode::BAD_GATEWAY.into_response())
}

fn from_cgi(mut output: Vec<u8>) -> Option<Response> {
    let body = output.split_off(output.windows(4).position(|it| it == b"\r\n\r\n")? + 4);
    let mut response = Response::builder();
    for line in str::from_utf8(&output).ok()?.trim_end().lines() {
        response = match line.split_once(": ")? {
            ("Status", status) => response.status(status.get(..3)?),
            (name, value) => response.header(name, value),
        };
    }
    response.body(Body::from(body)).ok()
}
