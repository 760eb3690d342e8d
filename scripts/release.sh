#!/bin/sh
# Builds a release archive for this Linux machine in target/dist. It carries Vectorscan, so it needs
# only a C library as new as this machine's.
set -eu
cd "$(dirname "$0")/.."
. scripts/common.sh

install_build_tools
# shellcheck disable=SC2016 # The loader expands $ORIGIN.
cargo rustc --release --locked --bin catalog -- -C strip=symbols -C 'link-arg=-Wl,-rpath,$ORIGIN/../lib'

target=${CARGO_TARGET_DIR:-target}
name=catalog-linux-$(uname -m)
root=$target/dist/$name
rm -rf "$root"
mkdir -p "$root/bin" "$root/lib" "$root/share/man/man1" "$root/share/completions"
cp "$target/release/catalog" "$root/bin/"
cp README.md LICENSE "$root/"

library=$(ldd "$root/bin/catalog" | awk '/libhs/ { print $3 }')
cp -L "$library" "$root/lib/"
package=$(dpkg-query -S "*/$(basename "$library")" | head -n 1 | cut -d: -f1)
cp "/usr/share/doc/$package/copyright" "$root/lib/LICENSE.libhs"

"$root/bin/catalog" man >"$root/share/man/man1/catalog.1"
for shell in bash fish zsh; do
    "$root/bin/catalog" completions "$shell" >"$root/share/completions/catalog.$shell"
done

cd "$target/dist"
tar --owner 0 --group 0 -czf "$name.tar.gz" "$name"
sha256sum "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$target/dist/$name.tar.gz"
