#!/bin/sh
# The GitHub Action's one step. It takes `catalog` from the PATH, else from the release that the
# Action's ref names, else it builds it.
set -eu
project=$(cd "$(dirname "$0")/.." && pwd)

from_release() {
    archive=catalog-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m).tar.gz
    url=${GITHUB_SERVER_URL:-https://github.com}/${ACTION_REPOSITORY:-}/releases/download/${ACTION_REF:-}/$archive
    [ -n "${ACTION_REF:-}" ] && cd "$1" && curl -fsSL -O "$url" -O "$url.sha256" &&
        sha256sum -c --quiet "$archive.sha256" && tar -xzf "$archive" --strip-components 1
}

if ! command -v catalog >/dev/null; then
    tools=$(mktemp -d)
    if ! (from_release "$tools"); then
        echo "No release archive for this ref; building catalog." >&2
        # shellcheck source=/dev/null
        (cd "$project" && . scripts/common.sh && install_build_tools && cargo install --locked --path . --root "$tools")
    fi
    PATH=$tools/bin:$PATH
fi

set -- -r cli,sarif,markdown,html -o "$INPUT_OUTPUT_DIR"
[ -z "${INPUT_CONFIG:-}" ] || set -- "$@" --config "$INPUT_CONFIG"
[ -z "${INPUT_FAIL_ON:-}" ] || set -- "$@" --fail-on "$INPUT_FAIL_ON"
[ -z "${INPUT_BASELINE:-}" ] || set -- "$@" --baseline "$INPUT_BASELINE"

# The runner obeys log lines that look like its commands, and the report quotes skills.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
status=0
catalog validate "$@" -- "$INPUT_PATH" || status=$?
echo "::$token::"
if [ -n "${GITHUB_STEP_SUMMARY:-}" ] && [ -f "$INPUT_OUTPUT_DIR/catalog-report.md" ]; then
    head -c 1000000 "$INPUT_OUTPUT_DIR/catalog-report.md" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$status"
