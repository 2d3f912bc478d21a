use super::{Measure, Records, Report};

const LCOV: &str = "TN:\nSF:a.c\nFN:1,4,f\nFN:6,g\nFNDA:3,f\nFNDA:0,g\nDA:1,3,abc\nDA:2,1e3\nDA:3,0\nDA:4,0\nDA:6,0\n\
    BRDA:2,0,a,b,1\nBRDA:2,0,1,-\nend_of_record\n";
const GO: &str = "mode: set\nm/a b.go:1.10,3.9 2 1\nm/a b.go:3.9,5.3 1 0\nm/a b.go:6.1,6.2 0 0\n";
const COBERTURA: &str = r#"<?xml version="1.0"?>
<!DOCTYPE coverage SYSTEM "coverage-04.dtd">
<coverage><sources><source>/R &amp; D</source></sources><packages><package><classes>
<class name="A" filename="a&amp;b.cs">
<methods><method name="f" signature="()"><lines><line number="9" hits="0"/></lines></method></methods>
<lines><line number="1" hits="2" branch="True" condition-coverage="25% (1/4)"/><line number="2" hits="0"/></lines>
</class></classes></package></packages></coverage>"#;
const JACOCO: &str = r#"<report name="r"><package name="p/q">
<class name="p/q/A" sourcefilename="A.java">
<method name="f" desc="()V" line="3"><counter type="METHOD" missed="0" covered="1"/></method>
<method name="f" desc="(I)V" line="5"><counter type="METHOD" missed="1" covered="0"/></method></class>
<sourcefile name="A.java"><line nr="3" mi="1" ci="2" mb="1" cb="1"/><line nr="5" mi="4" ci="0" mb="0" cb="0"/>
</sourcefile><counter type="LINE" missed="70" covered="70"/></package></report>"#;
const ISTANBUL: &str = r#"{"a.js": {"path": "a.js",
"statementMap": {"0": {"start": {"line": 1, "column": 0}}, "1": {"start": {"line": 1, "column": 9}},
"2": {"start": {"line": 2, "column": 0}, "end": {"line": null, "column": -1}}}, "s": {"0": 1, "1": 0, "2": 0},
"fnMap": {"0": {"line": 1}, "1": {"line": 1}}, "f": {"0": 1, "1": 0},
"branchMap": {"0": {"loc": {"start": {"line": 1}}}}, "b": {"0": [1, 0, -3]}}}"#;
const SUMMARY: &str = r#"{"total": {}, "a.js": {"lines": {"total": 4, "covered": 3, "pct": 75},
"branches": {"total": 0, "covered": 0}, "functions": {"total": 2, "covered": 1}, "statements": {"total": 5, "covered": 3}}}"#;
const PYTHON: &str = r#"{"meta": {}, "files": {"a.py": {"executed_lines": [1, 3, 4], "missing_lines": [5],
"executed_branches": [[4, -1]], "missing_branches": [[4, 5]],
"summary": {"covered_lines": 2, "num_statements": 3, "covered_branches": 1, "num_branches": 2}}}, "totals": {}}"#;
const LLVM: &str = r#"{"data": [{"files": [{"filename": "a.rs", "branches": [[2, 4, 2, 5, 1, 0, 0, 0, 4]],
"segments": [[1, 1, 1, true, true, false], [2, 6, 0, true, true, false], [4, 2, 1, true, false, false],
[5, 2, 0, false, false, false], [7, 1, 0, true, true, false], [9, 2, 0, false, false, false]],
"summary": {"lines": {"count": 8, "covered": 3}, "functions": {"count": 2, "covered": 1}}}]}], "type": "x"}"#;

pub const REPORTS: [&str; 8] = [LCOV, GO, COBERTURA, JACOCO, ISTANBUL, SUMMARY, PYTHON, LLVM];

/// Each with its file, its lines, branches, functions and statements, and the lines that never ran.
const SAMPLES: [(&str, &str); 8] = [
    (LCOV, "a.c 2/5 1/2 1/2 0/0 [3-4 6]"),
    (GO, "m/a b.go 2/3 0/0 0/0 2/3 [4-5]"),
    (COBERTURA, "a&b.cs 1/2 1/4 0/1 0/0 [2]"),
    (JACOCO, "p/q/A.java 1/2 1/2 1/2 0/0 [5]"),
    (ISTANBUL, "a.js 1/2 1/3 1/2 1/3 [2]"),
    (SUMMARY, "a.js 3/4 0/0 1/2 3/5 []"),
    (PYTHON, "a.py 2/3 1/2 0/0 2/3 [5]"),
    (LLVM, "a.rs 3/8 1/2 1/2 0/0 [3-4 7-9]"),
];

/// The one file that `reports` are about.
fn merged(reports: &[impl AsRef<[u8]>]) -> String {
    let (mut path, mut all) = (String::new(), Records::default());
    for (name, records) in reports.iter().flat_map(|report| Report::read(report.as_ref()).unwrap().files) {
        path = name.path;
        all.merge(records);
    }
    let coverage = all.finish();
    let tallies =
        Measure::ALL.map(|measure| coverage.tally(measure)).map(|it| format!("{}/{}", it.covered, it.total));
    let missed: Vec<_> = coverage.gaps(Measure::Lines).spelled().collect();
    format!("{path} {} [{}]", tallies.join(" "), missed.join(" "))
}

#[test]
fn each_format_is_read_with_a_bom_crlf_or_in_utf_16_too() {
    for (report, expected) in SAMPLES {
        let windows = format!("\u{feff}{}", report.replace('\n', "\r\n"));
        let utf_16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [report.as_bytes(), windows.as_bytes(), &utf_16] {
            assert_eq!(merged(&[saved]), expected);
        }
    }
    assert_eq!(Report::read(COBERTURA.as_bytes()).unwrap().source_dirs, ["/R & D"]);
}

#[test]
fn a_report_merged_with_itself_is_unchanged() {
    for (report, expected) in SAMPLES {
        assert_eq!(merged(&[report; 300]), expected);
    }
}

#[test]
fn what_either_run_covered_is_covered() {
    let other = "SF:a.c\nFN:6,g\nFNDA:1,g\nDA:1,0\nDA:6,1\nBRDA:2,0,1,4\nend_of_record\n";
    assert_eq!(merged(&[format!("{LCOV}{other}")]), "a.c 3/5 2/2 2/2 0/0 [3-4]");
    assert_eq!(merged(&[format!("{GO}mode: set\nm/a b.go:3.9,5.3 1 1\n")]), "m/a b.go 3/3 0/0 0/0 3/3 []");
    let other = PYTHON.replace("[1, 3, 4]", "[1, 3, 5]").replace("[5],", "[4],");
    assert_eq!(merged(&[PYTHON, &other]), "a.py 3/3 1/2 0/0 3/3 []");
}

#[test]
fn totals_without_records_are_never_added_up() {
    let totals = |hit| format!("SF:a.c\nLF:10\nLH:{hit}\nend_of_record\n");
    assert_eq!(merged(&[totals(4), totals(6)]), "a.c 6/10 0/0 0/0 0/0 []");
}

#[test]
fn the_instances_and_aliases_of_a_function_are_one_function() {
    let llvm =
        "SF:a.rs\nFN:1,f_u8\nFN:1,f_i8\nFNDA:0,f_u8\nFNDA:1,f_i8\nFNF:1\nFNH:1\nDA:1,1\nend_of_record\n";
    let indexed = "SF:a.rs\nFNL:0,1,2\nFNA:0,0,f_u8\nFNA:0,1,f_i8\nDA:1,1\nend_of_record\n";
    for report in [llvm, indexed] {
        assert_eq!(merged(&[report]), "a.rs 1/1 0/0 1/1 0/0 []");
    }
}

#[test]
fn a_fault_is_placed_at_its_line() {
    let entity =
        "<!DOCTYPE coverage [<!ENTITY e SYSTEM \"other.xml\">]>\n<coverage>\n<source>&e;</source></coverage>";
    let cases = [
        (LCOV.replace("DA:3,0", "DA:3,many"), 9, "expected a number"),
        (LCOV.replace("DA:3,0", "DA3,0"), 9, "no LCOV record"),
        (LCOV.replace("end_of_record\n", ""), 13, "cut short"),
        (format!("SF:{}", "a".repeat(2 << 20)), 1, "limit of 1 MiB"),
        ("SF:a\nLF:1\nLH:2\nend_of_record".to_owned(), 4, "2 of 1 lines"),
        (GO.replace("5.3 1 0", "5.3"), 3, "expected"),
        (COBERTURA.replace(r#"number="2" hits="0""#, r#"number="2""#), 6, "no `hits`"),
        (COBERTURA.replace("</coverage>", ""), 7, "cut short"),
        (format!("<report>{}", "<a>".repeat(100)), 1, "nest more than 64"),
        (entity.to_owned(), 3, "entity"),
        (ISTANBUL.replace(r#", "2": 0}"#, "}"), 5, "different keys"),
        ("<html>".to_owned(), 1, "not LCOV"),
        ("All tests passed".to_owned(), 1, "not LCOV"),
    ];
    for (report, line, message) in cases {
        let fault = Report::read(report.as_bytes()).unwrap_err();
        assert!(
            fault.line == Some(line) && fault.message.contains(message),
            "{fault:?} is not {line}: {message}"
        );
    }
}

#[test]
fn a_report_that_is_cut_short_gives_no_numbers() {
    for (report, _) in SAMPLES.into_iter().filter(|(report, _)| *report != GO) {
        for end in 0..report.trim_end().len() {
            let read = Report::read(&report.as_bytes()[..end]);
            assert!(!read.is_ok_and(|report| report.has_lines()), "{:?} was read", &report[..end]);
        }
    }
}
