//! A network path that can fail without a word.

use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;

/// Passes TCP connections on to a server.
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

    /// The connections made so far stay open and silent for ever. New ones work.
    pub(super) fn cut(&self) {
        self.cuts.send_replace(());
    }
}

async fn pass_on(mut client: TcpStream, server: SocketAddr, mut cuts: watch::Receiver<()>) {
    let mut server = TcpStream::connect(server).await.unwrap();
    tokio::select! {
        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => return,
        _ = cuts.changed() => drop(server),
    }
    std::future::pending().await
}
