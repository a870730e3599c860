; pass: PlaceAllocas
; targets: gfx942
; params: write@56

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
  %slot = alloca [4 x i32]
  store i32 1, ptr %slot
  %at = getelementptr i32, ptr %slot, i64 %x
  %a = load i32, ptr %at
  store i32 %a, ptr %out
  ret i1 false
}
