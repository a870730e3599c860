# shellcheck shell=bash disable=SC2154 # tests/setup-drivers sources this file, and sets `dir`.
# MPICH, and the libclang that the `mpi` crate reads its header with. `with-mpi COMMAND` finds both.

parts+=(mpich)

part_mpich() {
  command -v cc >/dev/null || because "it needs a C compiler, cc, on PATH" || return
  install mpich mpich=4.3.2 && install libclang libclang13=19.1.7 || return
  "$dir/mpich/bin/mpiexec" --version >/dev/null 2>&1 || because "mpiexec does not start" || return
  # Without MPICH_CC, mpicc looks for conda's own compiler.
  cat >"$dir/bin/with-mpi" <<END && chmod +x "$dir/bin/with-mpi"
#!/usr/bin/env bash
export PATH=\$PATH:${dir@Q}/mpich/bin MPICC=${dir@Q}/mpich/bin/mpicc MPICH_CC=cc
export MPIEXEC=${dir@Q}/mpich/bin/mpiexec LIBCLANG_PATH=${dir@Q}/libclang/lib
export LD_LIBRARY_PATH=\${LD_LIBRARY_PATH:+\$LD_LIBRARY_PATH:}${dir@Q}/mpich/lib
exec "\$@"
END
}
