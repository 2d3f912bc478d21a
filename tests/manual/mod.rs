//! The manual and this repository's own gate, held to the program.

mod examples;

use std::path::{Path, PathBuf};

use crate::support::{Project, stage};

const TOP: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let docs = walkdir::WalkDir::new(Path::new(TOP).join("docs"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let pages = docs.chain(["README.md", "ARCHITECTURE.md"].map(|name| Path::new(TOP).join(name)));
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap()).collect()
}

#[test]
fn this_repositorys_gate_is_in_step_with_its_ci() {
    assert_eq!(gate::parity(TOP), Ok(()));
}

#[test]
fn every_gate_toml_in_the_manual_is_valid() {
    let (project, mut examples) = (Project::empty(), 0);
    for (path, page) in pages() {
        for example in blocks(&page, "toml") {
            let filler =
                if example.contains("[[stage]]") { String::new() } else { stage("filler", "true", "") };
            // An example is read whole before the stage is looked up, and its directories only after.
            let ran = project.write("gate.toml", [example, &filler].concat()).gate("run no-such-stage");
            assert!(
                ran.stderr.contains("there is no stage `no-such-stage`"),
                "{}:\n{}",
                path.display(),
                ran.stderr
            );
            examples += 1;
        }
    }
    assert!(examples > 10);
}

#[test]
fn every_gate_command_in_the_manual_is_accepted() {
    let (project, mut commands) = (Project::empty(), 0);
    for (path, page) in pages() {
        for line in
            blocks(&page, "sh").iter().flat_map(|block| block.lines()).flat_map(|line| line.split(" && "))
        {
            let Some(arguments) = line.strip_prefix("gate ") else { continue };
            let arguments = [" #", " >", " |", " -- ", " \\"]
                .iter()
                .fold(arguments, |rest, end| rest.split(end).next().unwrap());
            let ran = project.gate(&format!("{arguments} --help"));
            assert!(
                ran.code == 0 && ran.stdout.contains("Usage: gate"),
                "{}: {line}\n{}",
                path.display(),
                ran.text()
            );
            commands += 1;
        }
    }
    assert!(commands > 20);
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let slug = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect::<String>()
    };
    for (path, page) in pages() {
        let links = page.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{}: {link}", path.display());
        }
    }
}
