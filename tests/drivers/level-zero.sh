# shellcheck shell=bash disable=SC2154 # tests/setup-drivers sources this, and sets $dir.
# Intel's compiler and driver for its GPUs, which check code and calls with no GPU present.

parts+=(ocloc level-zero-capture)

# unpack NAME PACKAGES: like `install`, from Debian's archive. The system's lists are not touched.
unpack() {
  local prefix=$dir/$1 file && shift
  [ "$(cat "$prefix/.stamp" 2>/dev/null)" = "$prefix $*" ] && return
  grep -qsx VERSION_CODENAME=bookworm /etc/os-release || because "it needs Debian 12" || return
  say "unpacking $*"
  rm -rf "$prefix" && mkdir -p "$prefix"/apt/{lists,cache/archives}/partial || return
  local apt=(apt-get -qq -o "Dir::State::lists=$prefix/apt/lists" -o "Dir::Cache=$prefix/apt/cache"
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::IndexTargets::deb::DEP-11::DefaultEnabled=false)
  # An unrelated source may fail the update. The download fails if a package is lacking.
  (cd "$prefix/apt" && { "${apt[@]}" update; "${apt[@]}" download "$@"; }) \
    >"$prefix.log" 2>&1 </dev/null || because "could not download $* (see $prefix.log)" || return
  for file in "$prefix"/apt/*.deb; do
    dpkg-deb -x "$file" "$prefix" || because "could not unpack $file" || return
  done
  rm -rf "$prefix/apt" && echo "$prefix $*" >"$prefix/.stamp"
}

# Its libraries stay off the path of the tests, where they would meet the OpenCL runtimes' own.
intel_gpu() {
  intel_libraries=$dir/intel-gpu/usr/lib/x86_64-linux-gnu
  # Only upstream versions are pinned: Debian drops a revision once it is superseded.
  unpack intel-gpu 'intel-opencl-icd=22.43.24595.41*' 'libigc1=1.0.12504.6*' \
    'libigdfcl1=1.0.12504.6*' 'libigdgmm12=22.3.3*' libllvmspirvlib14 libopencl-clang14 \
    libllvm14 libclang-cpp14 libz3-4 libedit2 libbsd0 libxml2 libicu72 || return
  local needs
  needs=$(LD_LIBRARY_PATH=$intel_libraries ldd "$intel_libraries"/lib{igc,igdfcl,ze_intel_gpu}.so.1 2>&1) &&
    [[ $needs != *"not found"* ]] || because "the libraries in $intel_libraries cannot be loaded"
}

# script NAME: puts its input on the path as a program.
script() { { echo '#!/usr/bin/env bash' && cat; } >"$dir/bin/$1" && chmod +x "$dir/bin/$1"; }

part_ocloc() {
  intel_gpu && script ocloc <<END
LD_LIBRARY_PATH=${intel_libraries@Q} exec ${dir@Q}/intel-gpu/usr/bin/ocloc "\$@"
END
}

# with-intel-gpu FAMILY COMMAND...: the command sees one GPU, which runs neither kernels nor copies.
# The layer's check of handle lifetimes stays off: it takes every immediate list for a closed one.
part_level-zero-capture() {
  intel_gpu && install level-zero level-zero=1.33.1 && script with-intel-gpu <<END
case \$1 in dg2 | pvc) export HardwareInfoOverride=8x4x16 ;; esac
export LD_LIBRARY_PATH=${dir@Q}/level-zero/lib:${intel_libraries@Q}
export NEOReadDebugKeys=1 SetCommandStreamReceiver=1 AUBDumpCaptureFileName=/dev/null
export ZE_ENABLE_VALIDATION_LAYER=1 ZE_ENABLE_PARAMETER_VALIDATION=1
ProductFamilyOverride=\$1 exec "\${@:2}"
END
}
