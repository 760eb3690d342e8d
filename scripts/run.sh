#!/bin/sh
# Installs what is missing, builds catalog, and scans the paths given or the demonstration registry.
set -eu
caller=$PWD
cd "$(dirname "$0")/.."
. scripts/common.sh

install_build_tools
cargo build --release --locked
catalog=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)/release/catalog
install_model "$catalog" || echo "The embedding model is not ready. Scanning needs none; 'catalog doctor' says more." >&2

[ $# -gt 0 ] || set -- "$PWD/data/demo"
cd "$caller"
exec "$catalog" scan "$@"
