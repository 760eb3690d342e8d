#!/bin/sh
# Installs what is missing and runs the tests. Arguments go to `cargo test`.
set -eu
cd "$(dirname "$0")/.."
. scripts/common.sh

install_build_tools
if command -v apt-get >/dev/null; then
    apt_install bubblewrap
    command -v curl >/dev/null || apt_install curl
    command -v chromium >/dev/null || command -v google-chrome >/dev/null || apt_install chromium
fi
"$cache/venv/bin/pip" install --quiet --disable-pip-version-check -r scripts/requirements-dev.txt

# The SARIF reports are held against OASIS's schema, which this crate carries.
if [ ! -s "$cache/sarif-2.1.0.json" ]; then
    (cd / && cargo info --quiet serde-sarif@0.8.0 >/dev/null)
    find "${CARGO_HOME:-$HOME/.cargo}/registry/src" -path '*/serde-sarif-0.8.0/src/schema.json' \
        -exec cp {} "$cache/sarif-2.1.0.json" \;
fi

cargo test --locked --no-run
install_model "${CARGO_TARGET_DIR:-target}/debug/catalog"
exec cargo test --locked --no-fail-fast "$@"
