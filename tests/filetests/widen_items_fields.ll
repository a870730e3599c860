; pass: WidenItems
; targets: x86-64:+widen
; params: read@56 write@64
; elements: 8@56 8@64

; The loads from `%in` meet in the first block. The item owns its element of `%out`, so the conditional
; store to one field becomes a store of both.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out) {
start:
  %from = getelementptr [2 x i32], ptr %in, i64 %x
  %to = getelementptr [2 x i32], ptr %out, i64 %x
  %a = load i32, ptr %from
  %old = load i32, ptr %to
  %more = icmp ugt i32 %a, %old
  br i1 %more, label %change, label %done
change:
  %from.second = getelementptr i8, ptr %from, i64 4
  %b = load i32, ptr %from.second
  %to.second = getelementptr i8, ptr %to, i64 4
  store i32 %b, ptr %to.second
  br label %done
done:
  ret i1 false
}
