; pass: PlaceStatics
; targets: spir64
; params: write@56

@small = internal constant [2 x i8] c"ab", align 1
@large = internal constant [40000 x i8] zeroinitializer, align 1

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
  %near = getelementptr i8, ptr @small, i64 %x
  %far = getelementptr i8, ptr @large, i64 %x
  %a = load i8, ptr %near
  %b = load i8, ptr %far
  %sum = add i8 %a, %b
  store i8 %sum, ptr %out
  ret i1 false
}
