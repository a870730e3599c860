# The link checker of tests/docs.
part_lychee() {
  install lychee lychee=0.23.0 && tools lychee lychee
}
parts+=(lychee)
