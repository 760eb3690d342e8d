#!/bin/sh
# Puts ONNX Runtime where `catalog` looks for it. Microsoft's Python package carries the library.
set -eu

version=1.32.0
target=${CATALOG_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/catalog}/onnxruntime

if [ -e "$target/onnxruntime/capi/libonnxruntime.so.$version" ]; then
    exit 0
fi

# Staged beside the target, so that an interrupted install leaves nothing that looks whole.
mkdir -p "$(dirname "$target")"
staged=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$staged"' EXIT
"${PYTHON:-python3}" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
    --only-binary :all: --target "$staged/package" "onnxruntime==$version"
rm -rf "$target"
mv "$staged/package" "$target"
echo "Installed ONNX Runtime $version in $target"
