//! Conclave's four passes beside PR-Agent's one, on the same changes and the same stand-ins.

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::ensure;
use conclave_proto::v1::Patch;
use conclave_standins::{ModelStandin, default_script};

use crate::fleet::Fleet;
use crate::forge::{Forge, REPO};
use crate::peer::{self, Peer};
use crate::program::Program;
use crate::{changes, throughput, usage};

/// Before the measured reviews, so that a server is warm and a mirror is there.
const WARM_UP: usize = 2;
const SERVED: usize = 12;
const FROM_A_TERMINAL: usize = 5;
const SMALL: usize = 120;
/// For what a server does after its start, or after its last write.
const SETTLE: Duration = Duration::from_millis(500);

struct Bench<'a> {
    binary: &'a Path,
    model: ModelStandin,
    forge: Forge,
    peer: Peer,
}

pub(crate) async fn run(binary: &Path, environment: &Path) -> anyhow::Result<()> {
    let script = |call: &conclave_standins::Call| match call.pass.is_empty() {
        true => peer::reply(),
        false => default_script(call),
    };
    let model = ModelStandin::builder().unrecorded().for_any_client().start(script);
    let forge = Forge::start();
    let peer = Peer::new(environment, &forge, &model)?;
    let mut bench = Bench { binary, model, forge, peer };
    println!("{:<48} {:>9} {:>9}  ratio", "", "Conclave", "PR-Agent");
    bench.servers().await?;
    bench.terminals()?;
    bench.rates().await
}

fn show(what: &str, ours: f64, theirs: f64, goal: &str) {
    let ratio = match ours < theirs {
        true => format!("1/{:.1}", theirs / ours),
        false => format!("{:.1}", ours / theirs),
    };
    println!("{what:<48} {ours:>9.1} {theirs:>9.1}  {ratio:<7} {goal}");
}

impl Bench<'_> {
    fn program(&self) -> anyhow::Result<Program> {
        Program::new(self.binary, &self.model)
    }

    async fn servers(&mut self) -> anyhow::Result<()> {
        let numbers = self.forge.open(WARM_UP + SERVED);
        let forge = &self.forge;
        let theirs = self.peer.serve(forge, 1)?;
        let program = forge.served_by(self.program()?);
        let (ours, address) = program.start("serve")?;
        let ours = ours.0.id();
        std::thread::sleep(SETTLE);
        show("idle memory, MiB", usage::of(ours)?.mib, usage::of(theirs.id())?.mib, "(goal: 1/6)");

        let our_cost = self.cost(ours, &numbers, async |it| forge.review(it, &address)).await?;
        let their_cost =
            self.cost(theirs.id(), &numbers, async |it| theirs.review(forge, it)).await?;
        show("CPU for a 12-file pull request, ms", our_cost[0], their_cost[0], "(goal: 1/4)");
        show("reads of the forge's API for it", our_cost[1], their_cost[1], "");
        show("writes", our_cost[2], their_cost[2], "");

        let caller = program.caller().await?;
        let review = async |number| {
            let head = forge.github.pull_request(REPO, number).head;
            let diff = forge.repo.git(&["diff", "main", &head]).into();
            caller.review(number as usize, Patch { diff, ..Patch::default() }).await.map(drop)
        };
        let [cpu_ms, ..] = self.cost(ours, &numbers, review).await?;
        show("CPU for that change as a patch over gRPC, ms", cpu_ms, their_cost[0], "(goal: 1/10)");
        show("memory after these, MiB", usage::of(ours)?.mib, usage::of(theirs.id())?.mib, "");
        Ok(())
    }

    /// The server's mean CPU for one review, and its reads and writes at the forge.
    async fn cost(
        &self,
        server: u32,
        numbers: &[u64],
        review: impl AsyncFn(u64) -> anyhow::Result<()>,
    ) -> anyhow::Result<[f64; 3]> {
        let mut counts = Vec::new();
        for numbers in [&numbers[..WARM_UP], &numbers[WARM_UP..]] {
            for number in numbers {
                review(*number).await?;
            }
            tokio::time::sleep(SETTLE).await;
            let [reads, writes] = self.forge.requests();
            counts.push([usage::of(server)?.cpu_ms, reads, writes]);
        }
        Ok([0, 1, 2].map(|at| (counts[1][at] - counts[0][at]) / SERVED as f64))
    }

    /// Each is given the pull request's address, and posts its review.
    fn terminals(&mut self) -> anyhow::Result<()> {
        let numbers = self.forge.open(1 + FROM_A_TERMINAL);
        let (forge, folder) = (&self.forge, tempfile::tempdir()?);
        let token = forge.github.user_token("reviewer");
        let program = forge.reached_by(self.program()?).with("CONCLAVE_GITHUB_TOKEN", token);
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for number in numbers {
            let url = format!("{}/{REPO}/pull/{number}", forge.github.web_url());
            let mut command = program.command(&["review", &url, "--post"]);
            ours.push(usage::run(command.current_dir(&folder))?);
            theirs.push(usage::run(&self.peer.command_line(forge, &url))?);
            ensure!(forge.is_reviewed(number), "Conclave posted no review");
            ensure!(peer::has_reviewed(forge, number), "PR-Agent posted no review");
        }
        let [ours, theirs] = [ours, theirs].map(|runs| usage::median(&runs[1..]));
        show("CPU for it from a terminal, ms", ours.cpu_ms, theirs.cpu_ms, "(goal: 1/40)");
        show("peak memory there, MiB", ours.peak_mib, theirs.peak_mib, "");
        Ok(())
    }

    /// PR-Agent gets a process for each core, and four pull requests at once for each.
    async fn rates(&self) -> anyhow::Result<()> {
        let (forge, cores) = (&self.forge, std::thread::available_parallelism()?.get());
        let open = |nth| {
            let files = changes::small(nth);
            forge.github.open_pull_request(REPO, |git| {
                files.iter().for_each(|(path, text)| _ = git.write(path, text))
            })
        };
        let server = self.peer.serve(forge, cores)?;
        let review_all = |numbers: Vec<u64>| {
            let numbers = Mutex::new(numbers);
            let next = || numbers.lock().ok()?.pop();
            let call = || std::iter::from_fn(next).try_for_each(|it| server.review(forge, it));
            std::thread::scope(|scope| {
                let callers = Vec::from_iter((0..4 * cores).map(|_| scope.spawn(call)));
                callers.into_iter().try_for_each(|it| it.join().expect("the review arrives"))
            })
        };
        review_all((SMALL..SMALL + 8 * cores).map(open).collect())?;
        let numbers = (0..SMALL).map(open).collect();
        let (before, started) = (usage::of(server.id())?.cpu_ms, Instant::now());
        review_all(numbers)?;
        let theirs = SMALL as f64 / started.elapsed().as_secs_f64();
        let cpu_ms = (usage::of(server.id())?.cpu_ms - before) / SMALL as f64;
        drop(server);

        let fleet = Fleet::start(self.program()?, 2).await?;
        throughput::rate(&fleet, throughput::REVIEWS, 50).await?;
        let ours = throughput::rate(&fleet, 0, throughput::REVIEWS).await?;
        show("reviews a second of small changes", ours, theirs, "(goal: 15)");
        // The forge's stand-in takes some of the machine from PR-Agent, and the fleet's callers some from it.
        show("the same, had PR-Agent every core to itself", ours, cores as f64 * 1e3 / cpu_ms, "");
        Ok(())
    }
}
