//! Feeds damaged input to every parser, which may refuse it but must not panic, overflow its stack or hang.
//!
//! Each test tries the same few hundred inputs. For a longer search from a new seed:
//!
//! ```sh
//! GATE_FUZZ_SECONDS=60 GATE_FUZZ_SEED=$RANDOM cargo test --lib fuzz:: -- --nocapture
//! ```
//!
//! A failure names a file that holds the input.

mod mutate;
mod seeds;

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use crate::check::parity::ci::Ci;
use crate::config::Config;
use crate::formats::coverage::{Measure, Report};
use crate::formats::lockfile::{npm, pnp, pnpm, range, uv, yarn};
use crate::formats::shell::{self, Start};
use crate::formats::workflow::{Action, Workflow};
use crate::formats::yaml;
use crate::hook::{agent, pre_push};
use crate::project::Site;
use crate::reach::Reach;
use crate::sys::env::Env;
use crate::workspace::plain_json;

/// For one input, which takes a thousandth of this on an idle machine.
const PATIENCE: Duration = Duration::from_secs(30);
/// What the thread of a task has.
const STACK_BYTES: usize = 2 << 20;

/// One input, which is also in a file in a directory of its own.
struct Input<'a> {
    dir: &'a Path,
    file: &'a Path,
    bytes: &'a [u8],
    text: &'a str,
}

/// Calls `read` with each of `seeds`, and then with `count` mutations of them.
fn fuzz(name: &str, seeds: &'static [&str], count: u64, read: impl Fn(&Input<'_>) + Send + 'static) {
    let setting = |name| Env::current().text(name).map(|it| it.parse::<u64>().expect(name));
    let end = setting("GATE_FUZZ_SECONDS").map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let mut random = fastrand::Rng::with_seed(setting("GATE_FUZZ_SEED").unwrap_or(0));
    let mutations = (0..)
        .take_while(move |done| end.map_or(*done < count, |end| Instant::now() < end))
        .map(move |_| mutate::one_of(seeds, &mut random));

    let dir = tempfile::tempdir().unwrap().keep().canonicalize().unwrap();
    let file = dir.join(name);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let ((progress, steps), own) = (channel(), (dir.clone(), file.clone()));
    let work = move || {
        let (dir, file) = (&own.0, &own.1);
        for bytes in seeds.iter().map(|seed| seed.as_bytes().to_vec()).chain(mutations) {
            // A new file each time, since a file system may flush one that is rewritten.
            _ = fs::remove_file(file);
            fs::write(file, &bytes).unwrap();
            read(&Input { dir, file, bytes: &bytes, text: &String::from_utf8_lossy(&bytes) });
            progress.send(()).unwrap();
        }
    };
    // An overflow aborts the process, and says only the thread's name.
    let thread = std::thread::Builder::new().name(file.display().to_string()).stack_size(STACK_BYTES);
    let worker = thread.spawn(work).unwrap();
    let mut done = 0;
    loop {
        match steps.recv_timeout(PATIENCE) {
            Ok(()) => done += 1,
            Err(RecvTimeoutError::Timeout) => panic!("no end to reading {}", file.display()),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    assert!(worker.join().is_ok(), "a panic on reading {}", file.display());
    fs::remove_dir_all(dir).unwrap();
    if end.is_some() {
        writeln!(std::io::stderr(), "{name}: {done} inputs").unwrap();
    }
}

/// Follows `script` into the files of `dir`. Nothing is run.
fn reach(dir: &Path, script: &str) {
    _ = Reach::new(dir).script(script, &Start { dir: dir.to_owned(), errexit: true, ..Start::default() });
}

#[test]
fn shell_scripts() {
    fuzz("script.sh", seeds::SHELL, 150, |input| {
        for command in shell::commands(input.text, &Start::default()).unwrap_or_default() {
            assert!(!command.words.is_empty() && command.line > 0);
        }
        reach(input.dir, input.text);
    });
}

#[test]
fn makefiles() {
    fuzz("Makefile", seeds::MAKE, 60, |input| reach(input.dir, "make; make check V=1"));
}

#[test]
fn justfiles() {
    fuzz("justfile", seeds::JUST, 60, |input| reach(input.dir, "just; just check a"));
}

#[test]
fn package_manifests() {
    fuzz("package.json", seeds::PACKAGE, 100, |input| {
        plain_json(input.text);
        reach(input.dir, "npm test -- -u");
    });
}

#[test]
fn yaml_documents() {
    fuzz("any.yml", seeds::YAML, 500, |input| {
        _ = yaml::documents(input.text);
        _ = Action::parse(input.text);
    });
}

#[test]
fn workflows() {
    fuzz(".github/workflows/ci.yml", seeds::WORKFLOWS, 150, |input| {
        let Ok(workflow) = Workflow::parse(input.text) else { return };
        for job in &workflow.jobs {
            _ = (job.legs(), workflow.secrets_of(job).count());
        }
        Ci::read(input.dir, input.dir, &mut Reach::new(input.dir));
    });
}

#[test]
fn coverage_reports() {
    fuzz("coverage", &seeds::COVERAGE, 1000, |input| {
        for records in Report::read(input.bytes).into_iter().flat_map(|it| it.files.into_values()) {
            let coverage = records.finish();
            for measure in Measure::ALL {
                assert!(coverage.tally(measure).covered <= coverage.tally(measure).total);
                coverage.gaps(measure).spelled().for_each(drop);
            }
        }
    });
}

#[test]
fn lockfiles() {
    fuzz("lockfile", seeds::LOCKFILES, 500, |&Input { text, .. }| {
        let packages = npm::parse(text).unwrap_or_default();
        for (path, entry) in &packages {
            entry.dependencies.keys().for_each(|name| _ = npm::resolve(&packages, path, name));
        }
        for package in pnpm::Lockfile::parse(text).iter().flat_map(|lock| &lock.packages) {
            _ = (package.name(), package.version());
        }
        for entry in yarn::parse(text).unwrap_or_default().entries {
            _ = (entry.workspace(), yarn::devirtualised(&entry.resolution));
        }
        _ = (pnp::parse_script(text), pnp::parse_data(text), toml::from_str::<uv::Lockfile>(text));
        _ = (range::satisfies("1.2.3-rc.1", text), uv::same_version("1.0", text));
    });
}

#[test]
fn gate_toml() {
    fuzz("gate.toml", seeds::CONFIG, 200, |input| _ = Config::parse("gate.toml", input.text));
}

#[test]
fn pre_push_input() {
    fuzz("pre-push", seeds::PRE_PUSH, 500, |input| _ = pre_push::parse(input.text));
}

/// No seed has a `cwd` or a `gate.toml`, so the hook stays in the input's directory and runs only git.
#[test]
fn agent_events() {
    fuzz("event.py", seeds::AGENT, 40, |input| {
        let Ok(event) = agent::Event::read(File::open(input.file).unwrap()) else { return };
        let mut env = Env::default();
        env.set("PATH", Env::current().get("PATH").unwrap());
        env.set("GIT_CONFIG_NOSYSTEM", "1");
        if !input.dir.join(".git").exists() {
            Command::new("git")
                .args(["init", "-q"])
                .arg(input.dir)
                .env_clear()
                .env("PATH", env.get("PATH").unwrap())
                .status()
                .unwrap();
        }
        let mut answer = agent::Answer::default();
        _ = agent::respond(&event, Ok(&Site::new(input.dir, env, None).unwrap()), &mut answer);
        answer.json();
    });
}
