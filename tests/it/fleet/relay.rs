//! A network path that can fail without a word.

use std::net::SocketAddr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;

/// A ping is never cut: the pool ends each use with one that can be given no time limit.
const PING_BYTES: usize = 5;

/// Passes connections on to PostgreSQL.
pub(super) struct Relay {
    pub address: SocketAddr,
    cuts: watch::Sender<()>,
    _runtime: Runtime,
}

impl Relay {
    pub(super) fn to(server: SocketAddr) -> Self {
        let (runtime, cuts) = (Runtime::new().unwrap(), watch::Sender::new(()));
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, sender) = (listener.local_addr().unwrap(), cuts.clone());
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(pass_on(client, server, sender.subscribe()));
            }
        });
        Self { address, cuts, _runtime: runtime }
    }

    /// From its next query on, each connection made so far stays open and silent. New ones work.
    pub(super) fn cut(&self) {
        self.cuts.send_replace(());
    }
}

async fn pass_on(mut client: TcpStream, server: SocketAddr, cuts: watch::Receiver<()>) {
    let (mut answers, mut server) = TcpStream::connect(server).await.unwrap().into_split();
    let (mut requests, mut asker) = client.split();
    let forward = async {
        let mut bytes = [0; 8192];
        while let Ok(length @ 1..) = requests.read(&mut bytes).await {
            if cuts.has_changed().unwrap_or(true) && length > PING_BYTES {
                drop(server);
                return std::future::pending().await;
            }
            let _ = server.write_all(&bytes[..length]).await;
        }
    };
    let _ = tokio::join!(forward, tokio::io::copy(&mut answers, &mut asker));
}
