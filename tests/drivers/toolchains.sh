# shellcheck shell=bash disable=SC2154
# Older Rust toolchains, other platforms' standard libraries and Node, for tests/portability.

parts+=(rust-1.90 rust-1.93 node)

# rust NAME VERSION TARGETS: stays off the path, where it would replace the active toolchain.
rust() {
  local name=$1 version=$2 target libraries=() && shift 2
  for target in "$(uname -m)-unknown-linux-gnu" "$@"; do
    libraries+=("rust-std-$target=$version")
  done
  # Its dependencies are a second C toolchain, and the system's links as well.
  install "$name" --no-deps "rust=$version" "${libraries[@]}" || return
  "$dir/$name/bin/rustc" --version >/dev/null 2>&1 || because "$dir/$name/bin/rustc does not start"
}

part_rust-1.90() {
  rust rust-1.90 1.90.0
}
part_rust-1.93() {
  rust rust-1.93 1.93.1 \
    wasm32-unknown-unknown x86_64-pc-windows-msvc aarch64-apple-darwin aarch64-unknown-linux-gnu
}
part_node() {
  node -e 'require("node:test")' 2>/dev/null || { install node nodejs=22.22.3 && tools node node; }
}
