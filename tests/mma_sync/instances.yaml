# One instance for each way of loading fragments, each instruction and each direction of copying.
version: 1
element_ops:
  add_leaky: {inputs: [acc, d0], expr: "acc + d0 > 0 ? acc + d0 : 0.1f * (acc + d0)"}
instances:
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: f64, layout: km_nk, tile: 128x32x16}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: f64, layout: km_kn, tile: 32x32x8, mma: 8x8x4}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: f32, layout: mk_nk, tile: 64x96x16, mma: 16x8x8}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: tf32, layout: mk_kn, tile: 64x64x16}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: bf16, layout: [mk_nk, km_kn], tile: 128x96x32}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: f16, layout: mk_kn, tile: 64x32x64, epilogue: add_leaky}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: i8, layout: mk_nk, tile: 64x64x64, stages: 4}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: f32, layout: mk_kn, tile: 64x64x8, unaligned: true, skip: true}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: bf16, layout: km_nk, tile: 128x32x32, unaligned: true}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: c64, layout: km_nk, tile: 32x16x8, unaligned: true}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: c128, layout: mk_kn, tile: 32x32x8, mma: 8x8x4}
  - {op: contraction, arch: sm_90a, family: fma, dtype: f32, layout: mk_kn, tile: 64x32x8, stages: 2}
