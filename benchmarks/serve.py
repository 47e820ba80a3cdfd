"""What the server costs over the library, on drawn pictures. It needs an idle machine, and Linux for the memory.

The server is `expertgate serve`, in a process of its own. The clients share the machine with it, and send one picture
a request. Library and server take turns, so that a change in the machine's speed falls on both.
"""

import argparse
import io
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.common import machine, report, seconds
from expertgate import Bank, drawings

CLIENTS = 16
ROUNDS = 5
SAMPLES = 20
MOST_GROWTH = 10  # Megabytes. The allocator alone moves the figure by a few.


@contextmanager
def serving(folder, encoder):
    """A bank of three tasks, and the port of a server of it."""
    bank = Bank(folder)
    for task in drawings.TASKS[:3]:
        bank.learn(task, list(drawings.draw(task, per_class=10)), encoder=encoder)
    with server_of(folder) as port:
        yield bank, port


@contextmanager
def server_of(folder):
    command = [sys.executable, "-m", "expertgate", "serve", folder, "--port", "0", "--token", ""]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(1) as thread:
        try:
            port = next(int(found[1]) for line in server.stderr if (found := re.search(r"127\.0\.0\.1:(\d+)", line)))
            thread.submit(sys.stderr.writelines, server.stderr)
            yield port
        finally:
            server.terminate()


def jpegs(count):
    files = []
    for picture, _ in (pair for task in drawings.TASKS for pair in drawings.draw(task, per_class=8, seed=1)):
        picture.resize((500, 375)).save(file := io.BytesIO(), "JPEG", quality=90)
        files.append(file.getvalue())
    return list(islice(cycle(files), count))


def post(connection, picture):
    connection.request("POST", "/predict", picture)
    with connection.getresponse() as answer:
        answer.read()
        return answer.status == 200


def load(port, pictures):
    """Send them all from `CLIENTS` clients, each waiting for its answer. Gives the number that failed."""
    left = iter(pictures)

    def client(_):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            return sum(not post(connection, picture) for picture in left)

    with ThreadPoolExecutor(CLIENTS) as clients:
        return sum(clients.map(client, range(CLIENTS)))


def metric(port, name):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/metrics")
        return float(re.search(rf"^{name} (.*)", connection.getresponse().read().decode(), re.MULTILINE)[1])


def speed(name, bank, port, pictures, judged):
    def served(some):
        if failed := load(port, some):
            sys.exit(f"{failed} requests failed, so their speed means nothing.")

    def verdict(target, met):
        return (target, met) if judged else ()

    bank.predict(pictures[:32])
    served(pictures[:32])
    times = [(seconds(bank.predict, pictures), seconds(served, pictures)) for _ in range(ROUNDS)]
    library, server = (len(pictures) / median(column) for column in zip(*times, strict=True))
    batch = metric(port, "expertgate_batch_size_sum") / metric(port, "expertgate_batch_size_count")
    report(f"{name}: pictures a second, library", f"{library:.1f}")
    report(f"{name}: pictures a second, {CLIENTS} clients", f"{server:.1f}")
    report(f"{name}: mean batch in the server", f"{batch:.1f}")
    report(f"{name}: server against library", f"{server / library:.1%}", *verdict(">= 90%", server >= 0.9 * library))

    # In runs, since a process's threads spin for a while after its work, and would slow the other's next picture.
    alone, over_http = [], []
    for _ in range(ROUNDS):
        alone += [1000 * seconds(bank.predict, picture) for picture in pictures[::8]]
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            over_http += [1000 * seconds(post, connection, picture) for picture in pictures[::8]]
    added = median(over_http) - median(alone)
    report(f"{name}: one picture, library (median)", f"{median(alone):.1f} ms")
    report(f"{name}: added by the server, one client", f"{added:.1f} ms", "<= 10 ms", added <= 10)


def endurance(port, requests):
    pictures, failed, memory = jpegs(requests // SAMPLES), 0, []
    for _ in range(SAMPLES):
        failed += load(port, pictures)
        memory.append(metric(port, "process_resident_memory_bytes") / 1e6)
    early, late = median(memory[: SAMPLES // 4]), median(memory[-SAMPLES // 4 :])
    report(f"light: errors in {SAMPLES * len(pictures):,} requests", failed, "0", not failed)
    report("light: memory in their first quarter", f"{early:.0f} MB")
    report(
        "light: growth by their last", f"{late - early:+.1f} MB", f"<= {MOST_GROWTH} MB", late - early <= MOST_GROWTH
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--smoke", action="store_true", help="a few requests, light encoder only: see that it runs")
    smoke = parser.parse_args().smoke
    print(machine())
    with TemporaryDirectory() as folder:
        if not smoke:
            with serving(Path(folder, "default"), None) as (bank, port):
                speed("default", bank, port, jpegs(256), judged=True)
        with serving(Path(folder, "light"), "light") as (bank, port):
            speed("light", bank, port, jpegs(64 if smoke else 1024), judged=False)
            endurance(port, 200 if smoke else 20_000)


if __name__ == "__main__":
    main()
