# valgrind, for the scheduler's tests. The system's own is the one that knows its C library.
part_valgrind() {
  command -v valgrind >/dev/null || { install valgrind valgrind && tools valgrind valgrind; }
}
parts+=(valgrind)
