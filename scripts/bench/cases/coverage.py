"""The coverage check beside diff-cover, on reports of 5 and 50 MB."""

from collections.abc import Callable, Iterator

from harness import Bench, Command, Row

LINES = 500
GATE_TOML = """
[[stage]]
name = "coverage"
run = "touch {report}"
uses = "coverage"
with = {{ report = "{report}", lines = 50, changed_lines = 50 }}
"""


def hits(line: int) -> int:
    return line % 7


def lcov(path: str) -> str:
    lines = "".join(f"DA:{line},{hits(line)}\n" for line in range(1, LINES + 1))
    branches = "".join(f"BRDA:{line},0,0,1\nBRDA:{line},0,1,0\n" for line in range(10, LINES + 1, 10))
    return f"SF:{path}\n{lines}{branches}end_of_record\n"


def cobertura(path: str) -> str:
    def element(line: int) -> str:
        branch = ' branch="true" condition-coverage="50% (1/2)"' if line % 10 == 0 else ""
        return f'\t\t\t\t\t\t<line number="{line}" hits="{hits(line)}"{branch}/>\n'

    lines = "".join(map(element, range(1, LINES + 1)))
    return f'<class name="{path}" filename="{path}"><lines>\n{lines}</lines></class>\n'


# Each report's start, its record of one file, and its end.
FORMATS: dict[str, tuple[str, Callable[[str], str], str]] = {
    "lcov.info": ("", lcov, ""),
    "cobertura.xml": (
        "<coverage><sources><source>.</source></sources><packages><package><classes>\n",
        cobertura,
        "</classes></package></packages></coverage>\n",
    ),
}


def measure(bench: Bench) -> Iterator[Row]:
    for report, (start, record, end) in FORMATS.items():
        for megabytes in (5, 50):
            files = megabytes * 10**6 // len(record("src/0/0.py"))
            paths = [f"src/{index // 100}/{index}.py" for index in range(files)]
            tracked = {"gate.toml": GATE_TOML.format(report=report), ".gitignore": report}
            root = bench.repository(f"{report}-{megabytes}", tracked | dict.fromkeys(paths, "pass\n"))
            bench.sh(root, f"git switch -qc work && seq {LINES} | tee {' '.join(paths[:10])}")
            bench.sh(root, "git commit -qam Change")
            (root / report).write_text(start + "".join(map(record, paths)) + end)
            yield bench.race(
                f"coverage, {megabytes} MB {report}, {files:,} files",
                root,
                Command([bench.gate, "run"]),
                {"diff-cover": Command(["diff-cover", report, "--compare-branch=main", "--fail-under=50"])},
                {"diff-cover": 0.1} if megabytes == 50 else None,
                rounds=1 if megabytes == 50 else 3,
            )
