use serde_json::json;

use super::{server, table, validate};
use crate::support::Workspace;

/// `name` or `name=version`, for each dependency of a skill with this one more file.
fn listed(cases: &[(&str, &str, &str)]) {
    let w = Workspace::new();
    for (number, (file, text, _)) in cases.iter().enumerate() {
        w.skill(&format!("r/{number:02}/s"), "Sort.").write(&format!("r/{number:02}/s/{file}"), text);
    }
    let reply = validate(&w, &["r"]);
    let found = reply["skills"].as_array().unwrap().iter().map(|skill| {
        let rows = table(&skill["dependencies"], &["name", "version"]);
        rows.iter().map(|row| row.trim_end_matches(" null").replace(' ', "=")).collect::<Vec<_>>().join(" ")
    });
    let wrong: Vec<_> = cases.iter().zip(found).filter(|((.., expected), found)| expected != found).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn manifests_and_lock_files_are_listed() {
    listed(&[
        (
            "requirements.txt",
            "# a\r\nPyYAML==5.3 # b\r\nzope.Event[x]>=1 ; os_name=='nt'\r\n-r more.txt\r\nsix==1.*\r\nz @ https://example.invalid/z.zip\r\nidna==3.7 \\\r\n --hash=sha256:0",
            "pyyaml=5.3 zope-event six idna=3.7",
        ),
        (
            "pyproject.toml",
            "[project]\ndependencies = ['a==1.0', 'b']\n[dependency-groups]\ndev = ['c>1']\n[tool.poetry.dependencies]\npython = '3'\nd = '2.0'\ne = {version = '^2'}",
            "a=1.0 b c d=2.0 e",
        ),
        (
            "a.py",
            "# /// script\n# dependencies = [\n#   \"rich==13.0\",\n# ]\n# ///\nimport rich",
            "rich=13.0",
        ),
        (
            "package.json",
            r#"{"dependencies": {"a": "1.2.3", "@s/b": "^1.0.0", "c": "npm:real@2.0.0", "d": "file:../d", "e": "4"}}"#,
            "a=1.2.3 @s/b real=2.0.0 e",
        ),
        (
            "package-lock.json",
            r#"{"lockfileVersion": 3, "packages": {"": {"version": "1.0.0"}, "node_modules/a/node_modules/@s/b": {"version": "2.0.0"}}}"#,
            "@s/b=2.0.0",
        ),
        (
            "package-lock.json",
            r#"{"lockfileVersion": 1, "dependencies": {"a": {"version": "1.0.0", "dependencies": {"b": {"version": "2.0.0"}}}}}"#,
            "a=1.0.0 b=2.0.0",
        ),
        (
            "yarn.lock",
            "# yarn lockfile v1\n\n\"@s/a@^1.0.0\", \"@s/a@^1.1.0\":\n  version \"1.2.0\"\n\nb@2:\n  version \"2.0.1\"\n",
            "@s/a=1.2.0 b=2.0.1",
        ),
        ("yarn.lock", "# x\n__metadata:\n  version: 8\n\n\"a@npm:^1.0.0\":\n  version: 1.2.0\n", "a=1.2.0"),
        (
            "pnpm-lock.yaml",
            "lockfileVersion: '9.0'\npackages:\n\n  '@s/a@1.0.0':\n    engines: {}\n  /b@2.0.0(c@1.0.0):\n  /d/3.0.0:\nsnapshots:\n  e@1.0.0: {}\n",
            "@s/a=1.0.0 b=2.0.0 d=3.0.0",
        ),
        ("bun.lock", r#"{"lockfileVersion": 1, "packages": {"a": ["a@1.0.0", "", {}],},}"#, "a=1.0.0"),
        (
            "uv.lock",
            "version = 1\n[[package]]\nname = \"a\"\nversion = \"1.0\"\nsource = { registry = \"x\" }\n[[package]]\nname = \"own\"\nversion = \"0\"\nsource = { editable = \".\" }\n",
            "a=1.0",
        ),
        ("Pipfile.lock", r#"{"default": {"a": {"version": "==1.0"}}}"#, "a=1.0"),
    ]);
}

#[test]
fn commands_are_listed_and_sentences_about_them_are_not() {
    listed(&[
        ("a.sh", "python -m pip install -q -r req.txt a==1.0 'b>=2' \\\n  c[x] 2>&1 | tee log", "a=1.0 b c"),
        (
            "a.sh",
            "uv pip install --python 3.12 z . && uv add b==2.0; uv tool install c; dotnet tool install d",
            "z b=2.0 c",
        ),
        ("a.sh", "uvx a@1.0 serve\nuvx --from b==2.0 run-b\nuv run --with c x.py", "a=1.0 b=2.0 c"),
        (
            "a.sh",
            "npx -y @s/a@1.0.0 init\nnpx --package=b run-b\nnpm i -g c@latest d@4 # e\npnpm dlx f",
            "@s/a=1.0.0 b c d f",
        ),
        ("a.py", "subprocess.run([sys.executable, '-m', 'pip', 'install', 'a==1.0', name, 'x'])", "a=1.0"),
        ("a.py", "# If pip install fails, retry.\nprint(\"Run: pip install z to go on\")", "z"),
        (
            "a.md",
            "Use `npm install z` or run pip install b first.\nWhen npx works, `npm install` is enough.",
            "z b",
        ),
        (
            "a.md",
            "```json\n{\"command\": \"npx\",\n \"args\": [\"-y\", \"a@1.0.0\", \"x\"], \"env\": {}}\n```",
            "a=1.0.0",
        ),
        ("a.md", "`pip install <name>`, `pip install $P`, `npx ./local`, `npm i github:o/r`", ""),
    ]);
}

#[test]
fn the_table_answers_who_installs_a_package() {
    let w = Workspace::new();
    w.skill("r/a", "Sort.\n\n`pip install Left_Pad==1.0`").write("r/.mcp.json", server("uvx", &["left-pad"]));
    w.run(&["scan", "r"]).exits(0).says("dependencies: 2; no advisories");
    assert_eq!(
        w.query("SELECT * EXCLUDE (run_id) FROM dependencies"),
        json!([
            ["r/a", null, "PyPI", "left-pad", "1.0", "SKILL.md", 8],
            [null, "r/.mcp.json", "PyPI", "left-pad", null, ".mcp.json", 7]
        ])
    );
}
