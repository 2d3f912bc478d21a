"""From a server's being ready to gate's noticing, beside a loop that polls every 250 ms."""

import statistics
import sys
from collections.abc import Iterator

from harness import Bench, Command, Row

ROUNDS = 10

# Ready once its delay is over. It writes down how long after that it was first asked.
SERVER = """
import http.server, os, time

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if not os.path.exists(os.environ["LAG"]):
            with open(os.environ["LAG"], "w") as lag:
                lag.write(str(time.perf_counter() - ready))
        self.send_response(200)
        self.end_headers()

time.sleep(float(os.environ["DELAY"]))
server = http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
ready = time.perf_counter()
server.serve_forever()
"""

POLLER = """
import http.client, os, socket, subprocess, sys, time

with socket.socket() as free:
    free.bind(("127.0.0.1", 0))
    port = free.getsockname()[1]
server = subprocess.Popen([sys.executable, "server.py"], env={**os.environ, "PORT": str(port)})
while server.poll() is None:
    try:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/healthz")
        connection.getresponse()
        server.terminate()
        server.wait()
    except ConnectionRefusedError:
        time.sleep(0.25)
"""

GATE = f"""
[[stage]]
name = "boot"
uses = "boot"
with = {{ start = '"{sys.executable}" server.py', port_env = "PORT" }}
"""


def measure(bench: Bench) -> Iterator[Row]:
    root = bench.repository("boot", {"gate.toml": GATE, "server.py": SERVER, "poller.py": POLLER})
    lag = bench.scratch / "lag"

    def mean_lag_ms(argv: list[str], longest: float) -> float:
        """Over delays that are spread evenly, so that they meet a poll at every phase."""
        lags = []
        for step in range(ROUNDS):
            lag.unlink(missing_ok=True)
            bench.time_ms(root, Command(["env", f"LAG={lag}", f"DELAY={longest * step / ROUNDS}", *argv]))
            lags.append(float(lag.read_text()) * 1000)
        return statistics.mean(lags)

    for longest in (0.25, 1.0):
        gate_ms = mean_lag_ms([bench.gate, "run"], longest)
        peers = {"250 ms poll": mean_lag_ms([sys.executable, "poller.py"], longest)}
        yield Row(
            f"boot: noticing a server that takes up to {longest:g} s",
            gate_ms,
            peers,
            None,
            {"250 ms poll": 0.2},
        )
