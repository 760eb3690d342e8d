"""Opens an HTML file in Chromium, follows the steps on standard input, and prints what happened.

usage: browser.py FILE < {"steps": [[verb, argument...], ...], "ignore_policy": false}
"""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Closing a dialog and moving through history take effect a task or two later.
A_MOMENT = "new Promise((done) => requestAnimationFrame(() => setTimeout(done, 60)))"


def main():
    url = Path(sys.argv[1]).resolve().as_uri()
    plan = json.load(sys.stdin)
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        sys.exit("chromium is not on PATH")
    values, problems = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFF_THE_NETWORK)
        page = browser.new_page(
            viewport={"width": 1200, "height": 900},
            offline=True,
            bypass_csp=plan.get("ignore_policy", False),
        )
        page.set_default_timeout(60_000)
        page.on(
            "request",
            lambda sent: sent.url.startswith(url) or problems.append(f"request: {sent.url}"),
        )
        page.on("dialog", lambda box: (problems.append(f"dialog: {box.message}"), box.dismiss()))
        page.on("pageerror", lambda error: problems.append(f"exception: {error}"))
        page.on("console", lambda line: line.type != "error" or problems.append(line.text))
        page.goto(url)
        verbs = {
            "open": lambda fragment: (page.goto("about:blank"), page.goto(url + fragment)),
            "reload": page.reload,
            "back": page.go_back,
            "forward": page.go_forward,
            "press": page.keyboard.press,
            "type": lambda selector, text: page.locator(selector).press_sequentially(text),
            "select": page.select_option,
            "click": page.click,
            "fill": page.fill,
            "wait": page.wait_for_selector,
            "scheme": lambda name: page.emulate_media(color_scheme=name),
            "size": lambda w, h: page.set_viewport_size({"width": w, "height": h}),
            "screenshot": lambda path, whole=False: page.screenshot(path=path, full_page=whole),
            "text": lambda selector: values.append(page.inner_text(selector)),
            "eval": lambda script: values.append(page.evaluate(script)),
        }
        for verb, *arguments in plan["steps"]:
            page.evaluate(A_MOMENT)
            page.wait_for_selector("body:not([aria-busy=true])", state="attached")
            verbs[verb](*arguments)
        browser.close()
    print(json.dumps({"values": values, "problems": problems}))


main()
