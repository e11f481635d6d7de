//! Reads any number of objects through one `git cat-file --batch`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;
use std::io;
use std::process::Stdio;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::Mutex;

use crate::RepoError;
use crate::sandbox::Sandbox;
use crate::snapshot::{Content, Kind};

const STRUCTURE_BYTES: usize = 256 << 20;

pub(crate) struct Objects {
    batch: Mutex<Batch>,
    trees: Mutex<HashMap<String, Arc<Tree>>>,
    id_bytes: usize,
}

/// The kind and the id of each entry whose name is UTF-8.
pub(crate) type Tree = BTreeMap<String, (Kind, String)>;

struct Batch {
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
    absent: BTreeSet<String>,
    _process: Child,
}

impl Objects {
    pub(crate) fn open(sandbox: &Sandbox) -> Result<Self, RepoError> {
        let mut process = sandbox.git.spawn(&["cat-file", "--batch"], Stdio::null())?;
        let requests = process.stdin.take().expect("standard input is piped");
        let answers = BufReader::new(process.stdout.take().expect("standard output is piped"));
        Ok(Self {
            batch: Mutex::new(Batch {
                requests,
                answers,
                absent: BTreeSet::new(),
                _process: process,
            }),
            trees: Mutex::default(),
            id_bytes: sandbox.hash.empty_tree().len() / 2,
        })
    }

    pub(crate) async fn read(&self, name: &str, limit: usize) -> Result<Content, RepoError> {
        // A request is one line.
        if name.contains(['\n', '\r']) {
            return Ok(Content::Absent);
        }
        self.batch
            .lock()
            .await
            .read(name, limit)
            .await
            .map_err(RepoError::io("read from git cat-file"))
    }

    /// The ids that were asked for in vain since the last call.
    pub(crate) async fn take_absent(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.batch.lock().await.absent)
    }

    /// As the commit itself says, even where a shallow clone stops.
    pub(crate) async fn first_parent(&self, commit: &str) -> Result<Option<String>, RepoError> {
        let bytes = self.require(commit).await?;
        let second_line = bytes.split(|byte| *byte == b'\n').nth(1).unwrap_or_default();
        Ok(second_line.strip_prefix(b"parent ").map(|id| String::from_utf8_lossy(id).into_owned()))
    }

    /// The tree with this id, or this commit's.
    pub(crate) async fn tree(&self, id: &str) -> Result<Arc<Tree>, RepoError> {
        let mut trees = self.trees.lock().await;
        if let Some(tree) = trees.get(id) {
            return Ok(Arc::clone(tree));
        }
        let bytes = self.require(&format!("{id}^{{tree}}")).await?;
        let tree = parse_tree(&bytes, self.id_bytes)
            .ok_or_else(|| RepoError::MissingObject(id.to_owned()))?;
        Ok(Arc::clone(trees.entry(id.to_owned()).or_insert(Arc::new(tree))))
    }

    async fn require(&self, name: &str) -> Result<Vec<u8>, RepoError> {
        match self.read(name, STRUCTURE_BYTES).await? {
            Content::Bytes(bytes) => Ok(bytes),
            _ => Err(RepoError::MissingObject(name.to_owned())),
        }
    }
}

impl Batch {
    async fn read(&mut self, name: &str, limit: usize) -> io::Result<Content> {
        self.requests.write_all(format!("{name}\n").as_bytes()).await?;
        let (content, _) = read_answer(&mut self.answers, limit).await?;
        if matches!(content, Content::Absent) && name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            self.absent.insert(name.to_owned());
        }
        Ok(content)
    }
}

/// The next answer, and its size.
pub(crate) async fn read_answer(
    answers: &mut BufReader<ChildStdout>,
    limit: usize,
) -> io::Result<(Content, u64)> {
    let mut header = String::new();
    if answers.read_line(&mut header).await? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    // `ID TYPE SIZE`, or `NAME missing`.
    let Some(Ok(size)) = header.trim_end().rsplit(' ').next().map(str::parse::<u64>) else {
        return Ok((Content::Absent, 0));
    };
    let content = match usize::try_from(size) {
        Ok(size) if size <= limit => {
            let mut bytes = vec![0; size];
            answers.read_exact(&mut bytes).await?;
            Content::Bytes(bytes)
        }
        _ => {
            tokio::io::copy_buf(&mut (&mut *answers).take(size), &mut tokio::io::sink()).await?;
            Content::TooLarge
        }
    };
    answers.read_u8().await?;
    Ok((content, size))
}

/// Each entry is `MODE NAME\0ID`, with the id in binary.
pub(crate) fn parse_tree(mut bytes: &[u8], id_bytes: usize) -> Option<Tree> {
    let mut tree = Tree::new();
    while !bytes.is_empty() {
        let (label, rest) = bytes.split_at(bytes.iter().position(|byte| *byte == 0)?);
        let id;
        (id, bytes) = rest[1..].split_at_checked(id_bytes)?;
        let Some((mode, name)) = str::from_utf8(label).ok().and_then(|it| it.split_once(' '))
        else {
            continue;
        };
        let kind = match u32::from_str_radix(mode, 8).ok()? >> 12 {
            0o04 => Kind::Folder,
            0o10 => Kind::File,
            0o12 => Kind::Link,
            _ => Kind::Other,
        };
        let mut hex = String::with_capacity(2 * id_bytes);
        id.iter().try_for_each(|byte| write!(hex, "{byte:02x}")).ok()?;
        tree.insert(name.to_owned(), (kind, hex));
    }
    Some(tree)
}
