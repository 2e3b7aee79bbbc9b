"""The service on loopback: the time for one record, then 16 clients at once for a minute."""

import subprocess
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import psutil

from experiments.keywords.stages import main_model, main_task, parser
from experiments.processes import CROSSTOPIC
from experiments.stages import parse, stage, write_table


def _client(address: str, texts: list[str], seconds: float) -> list[tuple[float, bool]]:
    """Each request's time, and whether it succeeded."""
    results, end = [], time.perf_counter() + seconds
    url, headers = urlsplit(address), {"Content-Type": "application/x-www-form-urlencoded"}
    with closing(HTTPConnection(url.netloc, timeout=60)) as connection:
        for text in cycle(texts):
            if (start := time.perf_counter()) > end:
                break
            connection.request("POST", url.path, urlencode({"text": text}).encode(), headers)
            response = connection.getresponse()
            response.read()
            results.append((time.perf_counter() - start, response.status == 200))
    return results


def _timings(options: Namespace) -> list[dict[str, float]]:
    model = options.model or main_model(options) / "model.safetensors"
    records = main_task(options).tests["dev"][["title", "abstract"]].sample(frac=1, random_state=0).fillna("")
    texts, rows = (records["title"] + "\n" + records["abstract"]).tolist(), list[dict[str, float]]()
    command = [*CROSSTOPIC, "serve", str(model), "--port", "0"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            home = next(line for line in service.stderr if line.startswith("Ready at ")).split()[-1]
            address = f"{home}v1/projects/{model.stem}/suggest"
            for n_clients, seconds in ((1, 1), (4, 1)) if options.quick else ((1, 10), (16, 20), (16, 20), (16, 20)):
                with ThreadPoolExecutor(n_clients) as pool:
                    shares = [texts[len(rows) * n_clients + client :: 64] for client in range(n_clients)]
                    times, succeeded = np.vstack(
                        list(pool.map(_client, [address] * n_clients, shares, [seconds] * n_clients))
                    ).T
                median, slowest = np.percentile(1000 * times, [50, 99])
                measured = {
                    "per_second": len(times) / seconds,
                    "median_ms": median,
                    "p99_ms": slowest,
                    "errors": int((succeeded == 0).sum()),
                }
                rows.append(
                    {"clients": n_clients, "seconds": seconds, **measured, "mib": service.memory_info().rss / 2**20}
                )
        finally:
            service.kill()
    return rows


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("model", type=Path, nargs="?", help="by default that of the keyword benchmark")
    options = parse(arguments)
    rows = _timings(options) if options.model else stage(options.stages, "service", partial(_timings, options))
    write_table(rows, options.output, "speed-service")


if __name__ == "__main__":
    main()
