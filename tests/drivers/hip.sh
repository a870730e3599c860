# shellcheck shell=bash disable=SC2154 # tests/setup-drivers sources this file, and sets `dir`.
# AMD's real HIP runtime. `with-hip-runtime COMMAND` runs a command that finds it and no other.

parts+=(hip-runtime)

part_hip-runtime() {
  install hip hip-runtime-amd=6.3.3 || return
  local needs
  needs=$(ldd "$dir/hip/lib/libamdhip64.so.6" 2>&1) && [[ $needs != *"not found"* ]] ||
    because "libamdhip64.so.6 cannot be loaded" || return
  printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec "$@"\n' "$dir/hip/lib" \
    >"$dir/bin/with-hip-runtime" && chmod +x "$dir/bin/with-hip-runtime"
}
