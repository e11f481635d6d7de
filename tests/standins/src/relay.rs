//! A network path that can fail without a word.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;

/// PostgreSQL's ping is never cut: the pool ends each use with one that can be given no time limit.
const PING_BYTES: usize = 5;

/// Passes connections on to a server, until it is dropped.
pub struct Relay {
    url: String,
    cuts: watch::Sender<()>,
    resets: watch::Sender<()>,
    _runtime: Runtime,
}

impl Relay {
    /// `url` names the server by its address and port.
    pub fn to(url: &str) -> Self {
        let server = url.split(['@', '/']).find_map(|part| part.parse::<SocketAddr>().ok());
        let server = server.expect("an address in the URL");
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.expect("a runtime");
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
        let listener = listener.expect("a free loopback port");
        let address = listener.local_addr().expect("a bound address");
        let (cuts, resets) = (watch::Sender::new(()), watch::Sender::new(()));
        let signals = (cuts.clone(), resets.clone());
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (cuts, mut resets) = (signals.0.subscribe(), signals.1.subscribe());
                tokio::spawn(async move {
                    tokio::select! {
                        _ = pass_on(client, server, cuts) => {}
                        _ = resets.changed() => {}
                    }
                });
            }
        });
        let url = url.replace(&server.to_string(), &address.to_string());
        Self { url, cuts, resets, _runtime: runtime }
    }

    /// The server's, with the relay's address in it.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// From its next request on, each connection made so far stays open and silent. New ones work.
    pub fn cut(&self) {
        self.cuts.send_replace(());
    }

    /// Closes each connection made so far.
    pub fn reset(&self) {
        self.resets.send_replace(());
    }
}

async fn pass_on(
    mut client: TcpStream,
    server: SocketAddr,
    cuts: watch::Receiver<()>,
) -> io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let ((mut requests, mut asker), (mut answers, mut asked)) = (client.split(), server.split());
    let forward_until_cut = async {
        let mut bytes = [0; 8192];
        loop {
            match requests.read(&mut bytes).await? {
                0 => return Err(io::Error::from(io::ErrorKind::UnexpectedEof)),
                length if length > PING_BYTES && cuts.has_changed().unwrap_or(true) => break Ok(()),
                length => asked.write_all(&bytes[..length]).await?,
            }
        }
    };
    tokio::select! {
        cut = forward_until_cut => cut?,
        ended = tokio::io::copy(&mut answers, &mut asker) => return ended.map(drop),
    }
    drop(server);
    tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop)
}
