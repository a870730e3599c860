# shellcheck shell=bash disable=SC2154 # tests/setup-drivers sources this file, and sets `dir`.
# The test runner that `cargo tercet nextest` starts.
part_nextest() {
  cargo nextest --version >/dev/null 2>&1 || { install nextest cargo-nextest && tools nextest cargo-nextest; }
}
parts+=(nextest)
