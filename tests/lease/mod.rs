//! The lease: one holder, in arrival order, whatever happens to the others.

mod detached;
mod failures;
mod queue;

use crate::support::{Project, Running, pause, stage, until};

/// A gate whose run notes `$NAME` in `$OUT/order` and its shell's id in `$OUT/$NAME`, and then lasts until `$NAME.go`.
fn contested() -> Project {
    Project::new(&stage(
        "work",
        &format!("echo $NAME >> $OUT/order; echo $$ > $OUT/$NAME; {}", pause("$NAME.go")),
        "",
    ))
}

/// Starts a run that takes the lease and keeps it.
fn holder(project: &Project, name: &str) -> Running {
    let gate = project.env("NAME", name).start("run");
    project.await_out(name);
    gate
}

/// Starts a run that queues, and ends as soon as it has run.
fn waiter(project: &Project, name: &str) -> Running {
    project.release(&format!("{name}.go"));
    let gate = project.env("NAME", name).start("run");
    gate.await_text("for the lease");
    gate
}

fn await_waiters(project: &Project, count: usize) {
    until(&format!("{count} are waiting"), || {
        project.gate("queue --json").json()["waiters"].as_array().unwrap().len() == count
    });
}
