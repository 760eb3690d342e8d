# shellcheck shell=sh
# What the other scripts share. They source it from the project's root.

cache=${CATALOG_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/catalog}
if [ "$(uname)" = Darwin ]; then
    cache=${CATALOG_CACHE_DIR:-$HOME/Library/Caches/catalog}
fi
PATH=$PATH:$HOME/.cargo/bin

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian packages that are missing.
apt_install() {
    missing=
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing$missing" >&2
    as_root apt-get update -qq
    # shellcheck disable=SC2086 # One word for each package.
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
}

install_build_tools() {
    if command -v apt-get >/dev/null; then
        apt_install build-essential pkg-config ca-certificates curl git python3 python3-venv
        if ! pkg-config --exists libhs; then
            # Ubuntu 22.04 has only Intel's original.
            apt_install libvectorscan-dev || apt_install libhyperscan-dev
        fi
    elif command -v brew >/dev/null; then
        brew install vectorscan pkg-config python
    elif ! pkg-config --exists libhs; then
        echo "Install Vectorscan or Hyperscan with its headers, pkg-config and a C compiler, then run this again." >&2
        exit 1
    fi
    install_rust
    if [ ! -x "$cache/venv/bin/pip" ]; then
        python3 -m venv --clear "$cache/venv"
    fi
}

install_rust() {
    needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    found=$(rustc --version 2>/dev/null | cut -d' ' -f2)
    [ "$(printf '%s\n' "$needed" "${found:-0}" | sort -V | head -n 1)" != "$needed" ] || return 0
    echo "Installing Rust $needed with rustup" >&2
    if ! command -v rustup >/dev/null; then
        installer=$(mktemp)
        curl --proto '=https' -fsSL https://sh.rustup.rs -o "$installer"
        sh "$installer" -y --no-modify-path --default-toolchain none
        rm "$installer"
    fi
    rustup toolchain install "$needed" --profile minimal --component clippy,rustfmt
    PATH=$HOME/.cargo/bin:$PATH
    export RUSTUP_TOOLCHAIN="$needed"
}

# ONNX Runtime and the embedding model, for overlaps and for search by meaning.
install_model() {
    PYTHON=$cache/venv/bin/python scripts/install-onnxruntime.sh >&2 && "$1" doctor --download >/dev/null
}
