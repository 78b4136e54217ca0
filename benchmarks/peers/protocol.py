"""How the harness talks to a peer: settings as an argument, requests on stdin, answers as lines of JSON."""

import json
import sys
from collections.abc import Callable

SETTINGS = json.loads(sys.argv[1])


def serve(run: Callable[[], float], check: Callable[[], float]) -> None:
    """`run` simulates once and returns the seconds in its loop. The first run is made unasked."""

    def answer(runs: int) -> None:
        seconds = sum(run() for _ in range(runs))
        print(json.dumps({"seconds": seconds, "check": float(check())}), flush=True)

    answer(1)
    for line in sys.stdin:
        answer(int(line))
