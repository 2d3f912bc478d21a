//! Real tools write each of their formats, and all must tell the same story.

use serde_json::{Value, json};

use crate::support::{Project, installed};

/// What the check says of `file` in each of `reports`, after `run`.
fn judged(project: &Project, run: &str, reports: &[&str], file: &str) -> Vec<Value> {
    let mut gate = format!("[[stage]]\nname = 'test'\nrun = '{run}'\n");
    for report in reports {
        gate += &format!("[[stage]]\nname = '{report}'\nuses = 'coverage'\n");
        gate += &format!(
            "with = {{ report = 'coverage/{report}', lines = 50, branches = 50, sources = '{file}' }}\n"
        );
    }
    let ran = project.write("gate.toml", gate).gate("run --json").exits(0);
    let numbers = |report: &&str| {
        let task = ran.task(report);
        let file = task["data"]["files"].as_array().unwrap().iter().find(|it| it["path"] == file).unwrap();
        json!([file["lines"], file["branches"], file["functions"]])
    };
    reports.iter().map(numbers).collect()
}

#[test]
fn vitest() {
    let tools = installed(
        "vitest",
        "echo {} >package.json; npm install --no-audit vite@6.3.5 vitest@3.2.4 @vitest/coverage-istanbul@3.2.4",
    );
    let project = Project::empty();
    project
        .write(".gitignore", "coverage\nnode_modules\n")
        .write(
            "src/sign.js",
            "export function sign(n) {\n  if (n < 0) {\n    return -1\n  }\n  return 1\n}\n",
        )
        .write(
            "sign.test.js",
            "import { sign } from './src/sign.js'\ntest('sign', () => expect(sign(2)).toBe(1))\n",
        )
        .sh(&format!("ln -s '{}/node_modules' .", tools.display()));
    let reporters =
        ["lcovonly", "json", "json-summary", "cobertura"].map(|name| format!("--coverage.reporter={name}"));
    let run = format!(
        "node_modules/.bin/vitest run --globals --coverage.enabled --coverage.provider=istanbul {}",
        reporters.join(" ")
    );
    let reports = ["lcov.info", "coverage-final.json", "coverage-summary.json", "cobertura-coverage.xml"];
    assert_eq!(judged(&project, &run, &reports, "src/sign.js"), vec![json!([[2, 3], [1, 2], [1, 1]]); 4]);
}

#[test]
fn pytest_cov() {
    let tools = installed(
        "pytest-cov",
        "python3 -m venv . && bin/pip install pytest==8.4.1 pytest-cov==6.2.1 coverage==7.10.1",
    );
    let project = Project::empty();
    project
        .write(".gitignore", "coverage\n.coverage*\n__pycache__\n.pytest_cache\n")
        .write(
            "shop/sign.py",
            "\"\"\"Signs.\"\"\"\ndef sign(n):\n    if n < 0:\n        return -1\n    return 1\n",
        )
        .write("test_sign.py", "from shop.sign import sign\ndef test_sign():\n    assert sign(2) == 1\n");
    let formats = ["json", "lcov", "xml"];
    let reports = formats.map(|format| format!("--cov-report={format}:coverage/{format}")).join(" ");
    let run = format!("{}/bin/python -m pytest --cov=shop --cov-branch {reports}", tools.display());
    let (whole, no_functions) = (json!([[3, 4], [1, 2], [1, 1]]), json!([[3, 4], [1, 2], null]));
    assert_eq!(judged(&project, &run, &formats, "shop/sign.py"), [whole.clone(), whole, no_functions]);
}
