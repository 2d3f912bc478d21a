"""Times gate beside its peers, prints a Markdown table, and exits 1 if a target is missed.

Each file in cases/ is a case: it has a function `measure` that yields rows.
"""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from harness import Bench, Case, Row

CASES = sorted(path.stem for path in (Path(__file__).parent / "cases").glob("[!_]*.py"))


def show(row: Row) -> bool:
    """Prints the row, and returns whether it meets its targets."""
    peers, met = [], True
    for peer, peer_ms in row.peers_ms.items():
        ratio, most = row.gate_ms / peer_ms, row.at_most.get(peer)
        met &= most is None or ratio <= most
        target = "" if most is None else f", {'meets' if ratio <= most else 'MISSES'} {most:g}"
        peers.append(f"{peer} {peer_ms:.1f} ({ratio:.2f}x{target})")
    peak = "" if row.peak_mib is None else f"{row.peak_mib:.0f}"
    print(f"| {row.name} | {row.gate_ms:.1f} | {peak} | {'; '.join(peers)} |", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 scripts/bench", description=__doc__)
    parser.add_argument("--gate", type=Path, default=Path("target/release/gate"))
    parser.add_argument("--corpus", type=Path, help="real projects' workflows, one project a folder")
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    args = parser.parse_args()
    print("| Case | gate, ms | Peak MiB | Peers, ms (gate's time as a multiple) |\n|---|--:|--:|---|")
    met = True
    for name in args.cases:
        measure: Case = importlib.import_module(f"cases.{name}").measure
        with tempfile.TemporaryDirectory(prefix="gate-bench-") as scratch:
            corpus = args.corpus and args.corpus.resolve()
            for row in measure(Bench(args.gate.resolve(), Path(scratch).resolve(), corpus)):
                met &= show(row)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
