# The instances that faults are planted in. They are small, since each fault compiles one again.
version: 1
instances:
  - {op: contraction, arch: gfx942, dtype: f16, layout: [mk_nk, km_kn], tile: 64x64x32}
  - {op: contraction, arch: gfx942, dtype: c64, layout: mk_nk, tile: 32x32x16}
  - {op: contraction, arch: gfx942, dtype: bf16, layout: mk_kn, tile: 64x64x64, schedule: interleaved}
  - {op: contraction, arch: gfx942, dtype: f32, layout: mk_nk, tile: 64x64x16, stream_k: true}
  - {op: contraction, arch: gfx950, dtype: f16, layout: mk_kn, tile: 64x64x32, stages: 3}
  - {op: contraction, arch: gfx950, dtype: e4m3, layout: km_nk, tile: 64x64x128, schedule: interleaved}
  - {op: contraction, arch: gfx950, dtype: bf16, layout: mk_nk, tile: 64x64x64, schedule: pingpong}
  - {op: contraction, arch: gfx1030, dtype: f32, layout: mk_kn, tile: 64x64x16, stages: 1}
  - {op: contraction, arch: gfx942, family: matvec, dtype: f32, tile: 4x4x4}
  - {op: contraction, arch: gfx942, family: reduction, dtype: f32, tile: 4x1x4}
  - {op: contraction, arch: gfx942, family: gram, dtype: f32, tile: 4x4x16}
  - {op: contraction, arch: gfx942, family: transposed_dot, dtype: f32, tile: 64x1x64}
  - {op: contraction, arch: gfx942, family: small, dtype: [f16, c64], tile: 4x4x1}
  - {op: transpose, arch: gfx942, family: turn, dtype: f16, tile: 128x128}
  - {op: elementwise, arch: gfx942, family: flat, dtype: f32, tile: 1024, threads: 256}
  - {op: elementwise, arch: gfx942, family: staged, dtype: f32, tile: 64x64, threads: 256}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: f16, layout: mk_kn, tile: 64x32x32}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: c64, layout: mk_kn, tile: 32x32x8}
  - {op: contraction, arch: sm_90a, family: fma, dtype: f32, layout: mk_kn, tile: 64x32x8, stages: 2}
  - {op: contraction, arch: sm_90a, family: wgmma, dtype: f16, warpgroups: 1, tile: 64x128x64}
  - {op: contraction, arch: sm_90a, family: wgmma, dtype: f16, swap: true, tile: 80x128x64}
  - {op: contraction, arch: gfx942, family: mfma_grouped, dtype: f16, layout: [mk_nk, km_kn], tile: 64x64x32}
  - {op: contraction, arch: sm_90a, family: wgmma_grouped, dtype: f16, warpgroups: 1, swap: true, tile: 64x128x64}
  - {op: contraction, arch: sm_90a, family: wgmma_grouped, dtype: f16, warpgroups: 1, tile: 64x64x64}
  - {op: contraction, arch: gfx942, family: mma_linear, dtype: bf16, b_dtype: u4, split: 4, tile: 16x32x128}
  - {op: contraction, arch: gfx950, family: mma_linear, dtype: e4m3, mx: true, b_dtype: e2m1, split: 4, tile: 16x32x128}
