; pass: InferAddressSpaces
; targets: spir64, gfx942
; params: read@56 write@64

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out) {
  %slot = alloca i32
  store i32 1, ptr %slot
  %first = icmp eq i64 %x, 0
  %maybe = select i1 %first, ptr inttoptr (i64 4 to ptr), ptr %in
  %frozen = freeze ptr %maybe
  %known = load i32, ptr %frozen
  %either = select i1 %first, ptr %slot, ptr %in
  %unknown = load i32, ptr %either
  %sum = add i32 %known, %unknown
  store i32 %sum, ptr %out
  ret i1 false
}
