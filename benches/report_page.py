"""Times `diff`, `report` and the page in Chromium, on a store with two runs.

    python benches/report_page.py CATALOG STORE

Run it with the Python that scripts/test.sh installs, which has Playwright.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BROWSER = Path(__file__).resolve().parent.parent / "tests/it/history/browser.py"
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
DRAWN = "while (document.body.ariaBusy === 'true') await new Promise((done) => setTimeout(done))"


def measure(name: str, command: list[str]) -> None:
    started = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{name} failed")
    print(f"{name}: {time.perf_counter() - started:.2f} s, {usage.ru_maxrss / 1024:.0f} MiB")


def timed(action: str) -> str:
    steps = f"const start = performance.now(); {action}; {DRAWN}; {PAINTED}"
    return f"async () => {{ {steps}; return performance.now() - start; }}"


def typing(words: str) -> str:
    return timed(
        f"const box = document.querySelector('#query'); box.value = '{words}'; box.oninput()"
    )


def main() -> None:
    catalog, store = sys.argv[1:]
    actions = {
        "load": "performance.now()",
        "sort by name": timed("document.querySelector('[data-sort=id]').click()"),
        "first search": typing("pdf"),
        "next search": typing("deploy docker"),
        "open a skill": timed("document.querySelector('#rows a').click()"),
    }
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "report.html")
        measure("diff", [catalog, "diff", "--store", store])
        measure("report", [catalog, "report", "--store", store, "--output", str(page)])
        print(f"page: {page.stat().st_size / 1e6:.1f} MB")
        plan = json.dumps({"steps": [["eval", script] for script in actions.values()]})
        seen = json.loads(
            subprocess.check_output([sys.executable, BROWSER, page], input=plan, text=True)
        )
    for name, milliseconds in zip(actions, seen["values"], strict=True):
        print(f"{name}: {milliseconds:.0f} ms")


if __name__ == "__main__":
    main()
