//! `uses = "coverage"`.

mod changed_lines;
mod floors;
mod live;
mod paths;
mod reports;

use crate::support::{Project, Ran};

/// A project whose stage copies the files that [`report`] wrote into `coverage/`, and judges them all.
fn project(with: &str) -> Project {
    let with =
        if with.contains("report =") { with.to_owned() } else { format!("report = 'coverage/*', {with}") };
    let run = r#"mkdir -p coverage && cp "$OUT"/* coverage"#;
    let project = Project::new(&format!(
        "[[stage]]\nname = 'coverage'\nrun = '{run}'\nuses = 'coverage'\nwith = {{ {with} }}\n"
    ));
    project.write(".gitignore", "coverage\n");
    project
}

fn report(project: &Project, name: &str, content: &str) {
    project.write(project.sandbox.join("out").join(name), content);
}

fn judge(project: &Project, content: &str) -> Ran {
    report(project, "report", content);
    project.gate("run --json")
}

/// An LCOV record. `lines` has a character a line: `+` ran, `-` did not, and `.` is no code.
fn lcov(path: &str, lines: &str) -> String {
    let measured = lines.chars().zip(1..).filter(|(mark, _)| *mark != '.');
    let records: String =
        measured.map(|(mark, line)| format!("DA:{line},{}\n", u8::from(mark == '+'))).collect();
    format!("SF:{path}\n{records}end_of_record\n")
}

/// Each file of the JSON report as "path covered/total".
fn lines(ran: &Ran) -> Vec<String> {
    let describe = |file: &serde_json::Value| {
        format!("{} {}/{}", file["path"].as_str().unwrap(), file["lines"][0], file["lines"][1])
    };
    ran.task("coverage")["data"]["files"]
        .as_array()
        .unwrap_or_else(|| panic!("{}", ran.text()))
        .iter()
        .map(describe)
        .collect()
}
