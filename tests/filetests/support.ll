; Stand-ins for the functions of devicelibs that passes link in.

define float @tercet.export.expf(float %x) alwaysinline {
  %software_exp = fadd float %x, 1.0
  ret float %software_exp
}

define float @tercet.export.exact_divf(float %x, float %y) alwaysinline {
  %software_divide = fsub float %x, %y
  ret float %software_divide
}

define i16 @tercet.export.f32_to_f16(float %x) alwaysinline {
  %software_half = fptoui float %x to i16
  ret i16 %software_half
}
