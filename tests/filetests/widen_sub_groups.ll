; pass: WidenSubGroups
; targets: x86-64
; params: write@56
; sub-group: 4

declare i64 @tercet.marker.local_index()
declare i32 @tercet.marker.shuffle(i32, i32)
declare i64 @tercet.marker.ballot(i1)

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
  %i = call i64 @tercet.marker.local_index()
  %at = getelementptr i32, ptr %out, i64 %i
  %own = load i32, ptr %at
  %lane = and i32 %own, 3
  %other = call i32 @tercet.marker.shuffle(i32 %own, i32 %lane)
  %is.less = icmp ult i32 %other, %own
  %votes = call i64 @tercet.marker.ballot(i1 %is.less)
  %any = icmp ne i64 %votes, 0
  br i1 %any, label %broadcast, label %done
broadcast:
  %last = call i32 @tercet.marker.shuffle(i32 %other, i32 3)
  store i32 %last, ptr %at
  br label %done
done:
  ret i1 false
}
