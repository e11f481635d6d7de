//! What processes have used, with all that they started.

use std::collections::BTreeMap;
use std::fs;
use std::ops::AddAssign;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

/// The unit of the times in /proc.
const TICK_MS: f64 = 10.0;

#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    /// User and system time.
    pub(crate) cpu_ms: f64,
    /// Resident, shared pages included.
    pub(crate) mib: f64,
    pub(crate) peak_mib: f64,
    pub(crate) handles: usize,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.cpu_ms += other.cpu_ms;
        self.mib += other.mib;
        self.peak_mib += other.peak_mib;
        self.handles += other.handles;
    }
}

struct Process {
    name: String,
    parent: u32,
    /// Its own, and those of its children that have ended.
    ticks: u32,
}

/// All that run now.
pub(crate) struct Processes(BTreeMap<u32, Process>);

impl Processes {
    pub(crate) fn read() -> anyhow::Result<Self> {
        let mut processes = BTreeMap::new();
        for entry in fs::read_dir("/proc").context("this benchmark reads Linux's /proc")? {
            let Ok(stat) = fs::read_to_string(entry?.path().join("stat")) else { continue };
            let Some((head, tail)) = stat.rsplit_once(") ") else { continue };
            let (id, name) = head.split_once(" (").context("no name")?;
            let fields: Vec<u32> = tail.split(' ').map(|it| it.parse().unwrap_or(0)).collect();
            let (parent, ticks) = (fields[1], fields[11..15].iter().sum());
            processes.insert(id.parse()?, Process { name: name.into(), parent, ticks });
        }
        Ok(Self(processes))
    }

    pub(crate) fn child_named(&self, name: &str) -> anyhow::Result<u32> {
        let found =
            self.0.iter().find(|(_, it)| it.parent == std::process::id() && it.name == name);
        Ok(*found.with_context(|| format!("{name} has ended"))?.0)
    }

    pub(crate) fn usage(&self, id: u32) -> Usage {
        let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
        let mib = |key| {
            let value = status.lines().find_map(|line| line.strip_prefix(key)?.strip_suffix("kB"));
            value.and_then(|kib| kib.trim().parse().ok()).unwrap_or(0.0) / 1024.0
        };
        let mut usage = Usage {
            cpu_ms: self.0.get(&id).map_or(0.0, |it| f64::from(it.ticks) * TICK_MS),
            mib: mib("VmRSS:"),
            peak_mib: mib("VmHWM:"),
            handles: fs::read_dir(format!("/proc/{id}/fd")).map_or(0, Iterator::count),
        };
        for (child, _) in self.0.iter().filter(|(_, it)| it.parent == id) {
            usage += self.usage(*child);
        }
        usage
    }
}

/// Of a server that is running.
pub(crate) fn of(id: u32) -> anyhow::Result<Usage> {
    Ok(Processes::read()?.usage(id))
}

/// Runs a command to its end. Its peak is that of its largest process.
pub(crate) fn run(command: &Command) -> anyhow::Result<Usage> {
    // A process of its own measures each run, as the peak cannot be reset.
    let mut measurer = Command::new(std::env::current_exe()?);
    measurer.args(["measure", "--"]).arg(command.get_program()).args(command.get_args());
    measurer.env_clear().envs(command.get_envs().filter_map(|(name, it)| Some((name, it?))));
    let output = measurer.current_dir(command.get_current_dir().context("no folder")?).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (cpu_ms, peak_mib) = serde_json::from_slice(&output.stdout)?;
    Ok(Usage { cpu_ms, peak_mib, ..Usage::default() })
}

pub(crate) fn measure(command: &[String]) -> anyhow::Result<()> {
    let (program, args) = command.split_first().context("no command")?;
    // What the command leaves behind counts too.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    let status = Command::new(program).args(args).stdout(Stdio::null()).status()?;
    ensure!(status.success(), "{program} ended with {status}");
    while nix::sys::wait::wait().is_ok() {}
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let cpu = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e3;
    println!("[{cpu}, {}]", usage.max_rss() as f64 / 1024.0);
    Ok(())
}

/// Of the CPU and of the peak.
pub(crate) fn median(runs: &[Usage]) -> Usage {
    let of = |value: fn(&Usage) -> f64| {
        let mut values = Vec::from_iter(runs.iter().map(value));
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    Usage { cpu_ms: of(|it| it.cpu_ms), peak_mib: of(|it| it.peak_mib), ..Usage::default() }
}
