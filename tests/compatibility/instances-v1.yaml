# Every key of version 1 that belongs to no one family, in each way that it may be written.
version: 1
x-shared: &small {op: contraction, arch: gfx90a, tile: 64x64x32}
lists:
  halves: [FP16, bfloat16]
element_ops:
  add_leaky: {inputs: [acc, d0], expr: "acc + d0 > 0 ? acc + d0 : 0.1f * (acc + d0)"}
  clamp: {inputs: [x], scalars: {low: -1, high: 1}, expr: "fminf(fmax(x, low), high)"}
  mix: {inputs: [x, y], scalars: [weight], expr: "x + weight * (y - x)"}
instances:
  - {<<: *small, dtype: halves, layout: [nt, mk_kn], exclude: {dtype: bf16, layout: mk_kn}}
  - {<<: *small, dtype: half, layout: mk_nk, epilogue: add_leaky}
  - {op: contraction, arch: cdna3, dtype: f16, layout: tn, tile: [128, 128, 32], waves: 2x2, mma: 32x32x8, stages: 1}
  - {op: contraction, arch: [generic, avx2], dtype: f32, tile: 4X8x192}
  - {op: contraction, arch: avx2, family: dot, dtype: f32, tile: 4x3x4096}
  - {op: contraction, arch: sm_90a, dtype: bf16, tile: 128x256x64}
  - {op: contraction, arch: sm_90a, dtype: bf16, tile: 144x128x64, swap: true}
  - {op: contraction, arch: sm_80, dtype: f64, layout: mk_nk, tile: 64x64x16}
  - {op: transpose, arch: [avx2, sm_80], dtype: f32, e_dtype: f16, tile: 64x64}
  - {op: elementwise, arch: gfx1100, dtype: f32, tile: 1024, element_op: mix}
