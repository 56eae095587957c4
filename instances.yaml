# The kernels that get built. Add a tile, a type or an op, and rebuild; docs/instances.md has every key.
#
#   python3 -m codegen check      finds mistakes, counts the instances and estimates the build time
#   python3 -m codegen list       names them; `show NAME` prints one
#
# An entry is the cross product of its lists. General instances, which take any problem, are built without an entry.
version: 1

# A name stands for its values wherever an entry takes a value.
lists:
  half_types: [f16, bf16]
  codes: [u4, e2m1, i8, e4m3]

# Each op runs on every device, as `epilogue=add_leaky` or `a.op=clamp`. An entry that names one makes it fast.
element_ops:
  add_leaky: {inputs: [acc, d0], expr: "acc + d0 > 0 ? acc + d0 : 0.1f * (acc + d0)"}
  clamp: {inputs: [x], scalars: {low: -1, high: 1}, expr: "x < low ? low : x > high ? high : x"}

instances:

  # CPU contractions: MR x NR x KC. Each arch also has built-in instances for f32, f64 and i32 or, on amx, bf16 and i8.
  - {op: contraction, arch: avx2, dtype: f32, tile: 4x24x384}
  - {op: contraction, arch: avx2, dtype: f64, tile: 4x12x256}
  - {op: contraction, arch: avx512, dtype: f32, tile: 8x48x384}
  - {op: contraction, arch: avx512, dtype: f64, tile: 8x24x256}
  # Batches of narrow products, such as attention heads of 32. A dense batch is one long run, and needs no prefetches.
  - {op: contraction, arch: avx512, dtype: f32, tile: [6x32x384, 8x32x384]}
  - {op: contraction, arch: avx512, dtype: f32, tile: 12x32x384, prefetch: false}
  # Deep tiles read long runs, which the hardware prefetches by itself.
  - {op: contraction, arch: avx2, dtype: f32, tile: 6x16x1024, prefetch: false}
  - {op: contraction, arch: avx2, dtype: f64, tile: 6x8x512, prefetch: false}
  - {op: contraction, arch: avx512, dtype: f32, tile: 6x64x1024, prefetch: false}
  - {op: contraction, arch: avx512, dtype: f64, tile: 6x32x512, prefetch: false}
  - {op: contraction, arch: avx512, family: vnni, dtype: [bf16, i8], tile: 16x48x1024}
  # A few rows times a matrix, which streams past in place, 16 rows at a time.
  - {op: contraction, arch: avx2, dtype: [f32, f16, bf16, i8], tile: 4x16x16}
  - {op: contraction, arch: avx2, dtype: f64, tile: 4x8x16}
  - {op: contraction, arch: avx512, dtype: [f32, f16, bf16, i8], tile: 4x32x16}
  - {op: contraction, arch: avx512, dtype: f64, tile: 4x16x16}
  # A matrix times a few vectors, both contiguous along K.
  - {op: contraction, arch: [avx2, neon], family: dot, dtype: [f32, f64], tile: 4x3x4096}
  - {op: contraction, arch: avx512, family: dot, dtype: [f32, f64], tile: 6x4x4096}
  - {op: contraction, arch: [avx2, avx512], family: dot, dtype: [f16, bf16, i8], tile: 4x2x4096}
  # Reductions, small matrices applied to large tensors, and batches of tiny products: vectors x factors x steps.
  - {op: contraction, arch: generic, family: thin, dtype: [f32, f64], tile: 4x2x32}
  - {op: contraction, arch: generic, family: thin, dtype: [c64, c128], tile: 4x1x32}
  - {op: contraction, arch: avx2, family: thin, dtype: [f32, f64, i32], tile: 4x3x32}
  - {op: contraction, arch: avx2, family: thin, dtype: [c64, c128], tile: 3x2x32}
  - {op: contraction, arch: [avx2, avx512, neon], family: thin, dtype: i64, tile: 4x2x32}
  - {op: contraction, arch: [avx512, neon], family: thin, dtype: [f32, f64, i32], tile: 4x4x32}
  - {op: contraction, arch: [avx512, neon], family: thin, dtype: [c64, c128], tile: 4x3x32}

  # Hopper contractions. One wgmma instance takes every layout and built-in epilogue; clusters and split-K are choices
  # of the plan.
  - &hopper
    {op: contraction, arch: sm_90a, family: wgmma, dtype: half_types,
     tile: [256x192x64, 256x176x64, 256x160x64, 256x128x64, 256x64x64, 128x256x64, 128x224x64, 128x208x64, 128x128x64,
            128x144x64, 128x112x64, 128x96x64, 128x80x64]}
  - {<<: *hopper, schedule: pingpong,
     tile: [192x128x64, 128x192x64, 128x176x64, 128x160x64, 128x128x64, 128x96x64, 128x64x64]}
  - {<<: *hopper, warpgroups: 1,
     tile: [192x96x64, 192x64x64, 128x64x64, 64x128x64, 64x96x64, 64x80x128, 64x64x128, 64x64x64, 64x48x128]}
  # With A and B exchanged, a few hundred rows need not be padded to a multiple of 64.
  - {<<: *hopper, swap: true, tile: [176x128x64, 144x256x64, 144x128x64, 112x128x64, 80x128x64]}
  - {<<: *hopper, dtype: [e4m3, e5m2], tile: [256x128x128, 128x192x128, 128x128x128, 64x64x256]}
  - {<<: *hopper, dtype: i8, tile: [128x256x128, 64x64x256]}
  - {<<: *hopper, dtype: i8, schedule: pingpong, tile: [128x192x128, 128x128x128]}
  - {<<: *hopper, dtype: i8, warpgroups: 1, tile: 128x64x128}
  - {<<: *hopper, dtype: tf32, tile: [128x256x32, 64x64x64]}

  # NVIDIA contractions that gather their tiles, so they take any strides: f64, f32, and whatever TMA cannot take. A and
  # B can be exchanged, so a square tile needs three layouts. On sm_90a, f32 is widened for the f64 tensor cores.
  - {op: contraction, arch: nvidia, family: mma_sync, dtype: half_types, tile: [128x96x32, 128x32x32]}
  - {op: contraction, arch: nvidia, family: mma_sync, dtype: f64, tile: [64x96x16, 128x32x16]}
  - {op: contraction, arch: sm_80, family: mma_sync, dtype: f64, tile: [128x64x16, 128x128x16]}
  - &hopper_f64 {op: contraction, arch: sm_90a, family: mma_sync, dtype: f64, mma: 16x8x8, tile: 128x128x16}
  - {<<: *hopper_f64, tile: 128x128x32, layout: [mk_kn, km_kn]}
  - {<<: *hopper_f64, tile: 128x96x32, waves: 4x2}
  - {<<: *hopper_f64, tile: 64x64x16, stages: 4}
  - {<<: *hopper_f64, tile: 64x64x32, mma: 16x8x16}
  - {<<: *hopper_f64, tile: 64x64x32, dtype: f32}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: f32, tile: [64x96x16, 128x32x16]}
  # Odd lengths.
  - &odd {op: contraction, arch: sm_90a, family: mma_sync, dtype: [f32, f64], layout: [mk_nk, mk_kn, km_kn],
          tile: 64x32x32, waves: 4x1}
  - {<<: *odd, tile: 64x64x16, waves: 2x2, mma: 16x8x8, stages: 4, skip: true}
  - &unaligned {op: contraction, arch: sm_90a, family: mma_sync, dtype: [f32, f64], unaligned: true, tile: 64x80x16}
  - {<<: *unaligned, tile: 64x48x16, waves: 4x1, stages: 4}
  - {<<: *unaligned, tile: 64x64x32, mma: 16x8x8, layout: [mk_nk, mk_kn, km_kn]}
  - {<<: *unaligned, tile: [128x64x16, 128x32x16], dtype: f32}
  - {<<: *unaligned, dtype: bf16, tile: 128x96x32, waves: 4x2}
  - {<<: *unaligned, dtype: bf16, tile: 128x32x64, stages: 2}
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: bf16, layout: [mk_nk, mk_kn], tile: 128x128x32, waves: 4x2}
  # Long sums into a small matrix.
  - {op: contraction, arch: sm_90a, family: mma_sync, dtype: bf16, layout: km_kn, tile: 32x32x128, waves: 2x2, stages: 4}
  # Complex products.
  - &complex {op: contraction, arch: nvidia, family: mma_sync, dtype: [c64, c128], tile: [64x64x16, 128x32x8]}
  - {<<: *complex, arch: sm_90a, tile: 64x32x16, mma: 16x8x8}
  - {<<: *complex, arch: sm_90a, dtype: c64, tile: 64x64x16, unaligned: true}
  - {op: contraction, arch: nvidia, family: mma_sync, dtype: i8, layout: mk_nk, tile: 128x128x64}
  - {op: contraction, arch: sm_80, family: fma, dtype: f32, tile: 128x128x16, exclude: {layout: km_nk}}

  # A matrix times a few vectors, both contiguous along K, on any GPU: one thread's vectors x rows x depth.
  - &matvec {op: contraction, arch: gpu, family: matvec, dtype: half_types, tile: [1x2x32, 1x8x8]}
  - {<<: *matvec, dtype: f32, tile: [1x2x16, 4x4x4]}
  - {<<: *matvec, dtype: f64, tile: [1x2x8, 4x4x2]}
  - {<<: *matvec, dtype: i8, tile: 1x8x16}

  # A small matrix along any modes of a large tensor, and batches of tiny products: one thread's rows x columns x depth.
  - &small {op: contraction, arch: gpu, family: small, dtype: [f64, f32, half_types, c64, i8, i32], tile: 4x4x1}
  - {<<: *small, dtype: c128, tile: 4x2x1}
  - {<<: *small, arch: [nvidia, cdna4, rdna4], dtype: [e4m3, e5m2]}
  - {<<: *small, arch: [nvidia, cdna3], dtype: [e4m3fnuz, e5m2fnuz]}
  - {<<: *small, arch: sm_90a, dtype: [f32, c64], tile: 4x4x2}
  - {<<: *small, arch: sm_90a, dtype: bf16, threads: 64}
  - {<<: *small, arch: sm_90a, dtype: bf16, tile: 2x2x2}
  - {<<: *small, arch: sm_90a, dtype: [bf16, f32], tile: 8x4x1}
  - {<<: *small, arch: sm_90a, dtype: [f32, f64, c64], threads: 256}
  - {<<: *small, arch: sm_90a, dtype: c128}
  - {<<: *small, arch: sm_90a, dtype: c128, tile: 4x2x1, threads: 256}

  # Reductions on any GPU. A reduction tile is one thread's loads in flight x 1 x the elements of a load.
  - &reduction {op: contraction, arch: gpu, family: reduction, dtype: half_types, tile: [4x1x8, 8x1x2, 16x1x1]}
  - {<<: *reduction, dtype: f32, tile: [4x1x4, 8x1x1, 16x1x1]}
  - {<<: *reduction, dtype: [f64, c64], tile: [4x1x2, 8x1x1]}
  - {<<: *reduction, dtype: c128, tile: 4x1x1}
  - {<<: *reduction, dtype: [i8, e4m3, e5m2], tile: [4x1x8, 16x1x1],
     exclude: {arch: amd, dtype: e4m3, tile: 4x1x8}}  # which would spill registers
  - {<<: *reduction, arch: [nvidia, cdna3], dtype: [e4m3fnuz, e5m2fnuz], tile: [4x1x8, 16x1x1]}
  - {<<: *reduction, arch: amd, dtype: e4m3, tile: 2x1x8}
  - {<<: *reduction, dtype: i32, tile: 16x1x1}
  - {<<: *reduction, arch: sm_90a, dtype: [i8, e4m3, e5m2], tile: 8x1x4}
  - {<<: *reduction, arch: sm_90a, dtype: i32, tile: 4x1x4}
  - {<<: *reduction, arch: sm_90a, dtype: i64, sums: bigint, tile: 8x1x1}
  - {<<: *reduction, dtype: [i32, i64], sums: bigint, tile: 4x1x1}
  - {<<: *reduction, dtype: [f32, i32], sums: f64, tile: 8x1x1}
  # Long sums into small matrices: one thread's rows x columns x the elements that it loads of each input.
  - &gram {op: contraction, arch: gpu, family: gram, dtype: [f32, half_types], tile: [4x4x16, 8x4x16]}
  - {<<: *gram, dtype: f64, tile: [4x4x8, 8x4x8]}
  - {<<: *gram, dtype: c64, tile: 4x4x8}
  - {<<: *gram, dtype: c128, tile: 4x2x4}
  - {<<: *gram, dtype: [i8, i32], tile: 4x4x16}
  - {<<: *gram, arch: sm_90a, dtype: [e4m3, e5m2], tile: 4x4x16}
  # Sums of an input times another's transpose: a run of A x 1 x a run of B.
  - &transposed_dot {op: contraction, arch: gpu, family: transposed_dot, dtype: [f32, half_types], tile: 64x1x64}
  - {<<: *transposed_dot, dtype: [f64, c64], tile: 32x1x64}
  - {<<: *transposed_dot, dtype: c128, tile: 32x1x32}
  - {<<: *transposed_dot, arch: sm_90a, dtype: [e4m3, e5m2]}

  # AMD contractions, each in all four layouts. The family is mfma, wmma or fma, as the arch and type allow. Tiles run
  # from large, through tall and wide, to skinny ones for a few rows or columns, which are deep to keep loads in flight.
  # An arch goes without a tile that the cost model finds level with its others on every shape.
  - op: contraction
    arch: amd
    dtype: [f16, bf16]
    tile: [256x128x32, 128x128x32, 128x64x32, 64x128x64, 64x64x32, 64x64x64, 128x32x64, 32x128x64, 32x32x64, 16x64x128,
           64x16x128]
    exclude:
      - {arch: [rdna3, rdna4], tile: 256x128x32}
      - {arch: cdna4, tile: 64x64x32}
      - {arch: [cdna3, rdna4], tile: 32x128x64}
      - {arch: [cdna1, cdna3], tile: 128x64x32}
  - {op: contraction, arch: cdna, dtype: [f16, bf16], exclude: {arch: [cdna1, cdna2], tile: 256x256x32},
     tile: [256x256x32, 192x128x32, 128x160x32, 128x96x32, 128x48x64, 32x64x128]}
  - {op: contraction, arch: [cdna3, cdna4], dtype: [f16, bf16], tile: [256x128x64, 128x256x32, 128x128x64, 16x128x64]}
  - {op: contraction, arch: cdna4, dtype: [f16, bf16], tile: 256x256x64, stages: 2}
  - {op: contraction, arch: cdna4, dtype: [f16, bf16], tile: 256x128x64, stages: 3}
  - {op: contraction, arch: cdna3, dtype: [f16, bf16], tile: 256x256x32, schedule: pingpong, layout: [mk_nk, mk_kn]}
  - {op: contraction, arch: cdna4, dtype: [f16, bf16], tile: 256x256x64, schedule: pingpong, layout: [mk_nk, mk_kn]}
  - {op: contraction, arch: cdna3, dtype: [f16, bf16], tile: 256x256x32, stream_k: true}
  - {op: contraction, arch: cdna4, dtype: [f16, bf16], tile: 256x256x64, stages: 2, stream_k: true}
  - {op: contraction, arch: cdna2, dtype: f16, tile: 256x128x32, mma: 32x32x8}

  - &amd_f32 {op: contraction, arch: amd, dtype: f32, exclude: {arch: [cdna1, cdna2, cdna3], tile: 64x64x32},
     tile: [128x128x16, 128x64x16, 64x128x16, 64x64x16, 64x64x32, 128x32x32, 32x128x32, 32x32x32, 16x64x64, 64x16x64]}
  - {<<: *amd_f32, arch: cdna3, dtype: tf32, exclude: {tile: 128x64x16}}
  - {op: contraction, arch: cdna3, dtype: tf32, tile: [256x128x16, 128x128x32]}
  - {op: contraction, arch: [cdna3, cdna4], dtype: f32, tile: [256x128x16, 16x128x32]}
  - {op: contraction, arch: amd, dtype: f64, tile: [64x64x8, 32x32x16, 16x64x32, 64x16x32]}
  - {op: contraction, arch: cdna, dtype: f64, tile: [128x64x8, 64x128x8, 64x64x16, 128x32x16, 32x128x16]}
  - {op: contraction, arch: [cdna2, cdna3, cdna4], dtype: f64, tile: 128x128x8}
  - {op: contraction, arch: amd, dtype: c64, tile: [128x64x8, 32x32x16]}
  - {op: contraction, arch: amd, dtype: c128, tile: [64x64x8, 32x32x8]}

  - op: contraction
    arch: amd
    dtype: i8
    tile: [256x128x64, 128x128x64, 128x64x64, 64x64x64, 64x64x128, 32x128x128, 32x32x128, 16x64x256, 64x16x256]
    exclude:
      - {arch: [rdna, cdna3], tile: 256x128x64}
      - {arch: [cdna1, cdna2, rdna3], tile: 64x64x128}
      - {arch: [cdna3, rdna3, rdna4], tile: 32x128x128}
      - {arch: rdna3, layout: km_kn, tile: [128x64x64, 16x64x256]}  # these would spill registers
  - &amd_fp8 {op: contraction, arch: cdna3, dtype: e4m3fnuz,
              tile: [128x128x64, 128x64x64, 64x64x64, 64x64x128, 32x32x128, 16x64x256, 64x16x256]}
  - {<<: *amd_fp8, arch: rdna4, dtype: e4m3}
  - {op: contraction, arch: [cdna3, cdna4], dtype: [i8, e4m3fnuz], exclude: {arch: cdna4, dtype: e4m3fnuz},
     tile: [128x256x64, 128x128x128, 64x128x128, 128x32x128]}
  # Both inputs are seldom e5m2.
  - {op: contraction, arch: cdna3, dtype: e5m2fnuz, tile: [128x256x64, 128x128x64, 64x64x128, 16x64x256, 64x16x256]}
  - {op: contraction, arch: rdna4, dtype: e5m2, tile: [128x128x64, 64x64x128, 16x64x256, 64x16x256]}
  # CDNA 4's 8-bit floats reach their full rate only with a K of 128 or more.
  - {op: contraction, arch: cdna4, dtype: [e4m3, e5m2], tile: [64x64x128, 16x64x256, 64x16x256]}
  - {op: contraction, arch: cdna4, dtype: e4m3, tile: [128x64x128, 64x128x128, 128x32x128, 32x32x128]}
  - {op: contraction, arch: cdna4, dtype: [e4m3, e5m2], tile: [256x256x128, 256x128x128, 128x128x128], schedule: interleaved}
  - {op: contraction, arch: cdna3, dtype: [i8, e4m3fnuz], tile: 256x256x64}
  - {op: contraction, arch: cdna4, dtype: i8, tile: [256x256x64, 256x256x128], stages: 2}
  - {op: contraction, arch: [cdna3, rdna3], dtype: f16, layout: mk_nk, tile: 128x128x32, epilogue: add_leaky}

  # Grouped contractions. On Hopper, an instance that swaps takes offsets along M, and the others along K or N.
  - &grouped {op: contraction, arch: sm_90a, family: wgmma_grouped, dtype: half_types, swap: true, tile: 256x128x64}
  - {<<: *grouped, schedule: pingpong, tile: 160x128x64}
  - {<<: *grouped, warpgroups: 1, tile: [64x128x64, 16x64x128]}
  - {<<: *grouped, swap: false, tile: 128x256x64}
  - {<<: *grouped, dtype: bf16, tile: 128x256x64}
  - {<<: *grouped, dtype: bf16, schedule: pingpong, tile: 128x128x64, swap: [true, false]}
  - {<<: *grouped, dtype: bf16, warpgroups: 1, tile: 64x64x128}
  - &amd_grouped {op: contraction, arch: [cdna3, cdna4], family: mfma_grouped, dtype: half_types, layout: [mk_nk, mk_kn],
                  tile: [256x256x32, 128x128x64, 64x128x64, 16x128x128]}
  - {<<: *amd_grouped, layout: km_kn, tile: [256x128x32, 128x128x32]}

  # Linear contractions, which have scales, a gate or ids: rows of A x rows of B x depth. B is of the instance's type,
  # or else codes that it widens.
  - &dots {op: contraction, arch: [avx512, neon], family: dot_linear, dtype: f32, b_dtype: codes, tile: 4x4x4096}
  - {<<: *dots, arch: avx2, tile: 4x2x4096}
  - {<<: *dots, arch: avx512, dtype: bf16, b_dtype: u4}
  - {op: contraction, arch: [avx512, neon], family: dot_linear, dtype: [f32, half_types], tile: 4x4x4096}
  - {op: contraction, arch: avx2, family: dot_linear, dtype: [f32, half_types], tile: 4x2x4096}
  - {op: contraction, arch: avx512, family: outer_linear, dtype: bf16, tile: 48x8x1024}

  # On any GPU, B streams into registers. For a few rows the waves share K.
  - &stream {op: contraction, arch: nvidia, family: mma_linear, dtype: half_types, b_dtype: [u4, e2m1], split: 8,
             tile: [8x16x128, 8x32x128, 16x32x128]}
  - {<<: *stream, b_dtype: [i8, e4m3], tile: [8x16x128, 16x32x64]}
  - {op: contraction, arch: nvidia, family: mma_linear, dtype: half_types, split: [4, 8], tile: [8x16x128, 16x32x64]}
  - {op: contraction, arch: nvidia, family: mma_linear, dtype: [i8, e4m3], split: 8, tile: [8x16x128, 16x32x128],
     exclude: {arch: sm_80, dtype: e4m3}}
  - {op: contraction, arch: sm_80, family: mma_linear, dtype: half_types, b_dtype: [u4, e2m1], tile: 64x128x128}
  - {op: contraction, arch: sm_80, family: mma_linear, dtype: half_types, b_dtype: [i8, e4m3], tile: 64x128x64}
  - {op: contraction, arch: sm_80, family: mma_linear, dtype: [half_types, i8], tile: 64x128x64}
  - &amd_stream {op: contraction, arch: [cdna3, cdna4], family: mma_linear, dtype: half_types, b_dtype: codes, split: 4,
                 tile: 16x32x128}
  - {<<: *amd_stream, split: 1, tile: [32x64x128, 128x128x128]}
  - &amd_plain {op: contraction, arch: [cdna3, cdna4], family: mma_linear, dtype: [half_types, i8, e4m3], split: 4,
                tile: 16x32x128}
  - {<<: *amd_plain, split: 1, tile: [32x64x128, 128x128x128]}
  - &mx {op: contraction, arch: cdna4, family: mma_linear, dtype: e4m3, mx: true, a_dtype: [e4m3, e2m1],
         b_dtype: [e4m3, e2m1], split: 4, tile: 16x32x128, exclude: {a_dtype: e2m1, b_dtype: e4m3}}
  - {<<: *mx, split: 1, tile: 128x128x128}
  - {<<: *amd_stream, arch: [cdna2, rdna4], dtype: bf16, split: [1, 4], tile: 32x64x128, b_dtype: [u4, e2m1]}

  # On Hopper. Codes with blocks shorter than 128, such as Q4_0's, have instances of their own.
  - &wide {op: contraction, arch: sm_90a, family: wgmma_linear, dtype: half_types, tile: [32x64x128, 128x256x64]}
  - {<<: *wide, dtype: bf16, tile: [64x128x128, 128x64x128, 128x128x64, 256x128x64]}
  - {<<: *wide, b_dtype: codes, tile: 256x128x64}
  - {<<: *wide, b_dtype: [u4, e2m1], tile: 16x128x256}
  - {<<: *wide, b_dtype: [i8, e4m3], tile: 32x128x128}
  - {<<: *wide, b_dtype: [u4, e2m1], dtype: bf16, tile: [16x64x256, 32x128x128, 192x128x64]}
  - {<<: *wide, b_dtype: codes, dtype: bf16, tile: [64x128x256, 128x128x128]}
  - {<<: *wide, b_dtype: [u4, i8], block: 32, tile: [32x128x128, 256x128x64]}
  - {<<: *wide, dtype: e4m3, tile: [16x64x256, 32x64x256, 64x64x256, 64x128x256, 64x256x128, 128x64x256, 128x128x128, 256x128x128]}
  - {<<: *wide, dtype: i8, tile: [32x64x256, 128x128x128, 256x128x128]}

  # Transposes on GPUs. A tile is a run of A by a run of E. One with no e_dtype serves every type of its size.
  - {op: transpose, arch: gpu, family: staged, dtype: i8, tile: 128x128}
  - {op: transpose, arch: gpu, family: staged, dtype: f16, tile: [64x64, 64x128]}
  - {op: transpose, arch: gpu, family: staged, dtype: f32, tile: 64x64}
  - {op: transpose, arch: gpu, family: staged, dtype: f64, tile: 32x64}
  - {op: transpose, arch: gpu, family: staged, dtype: [f16, bf16], e_dtype: f32, tile: 64x64}
  - {op: transpose, arch: gpu, family: staged, dtype: f32, e_dtype: [f32, f16, bf16], tile: 64x64}
  - {op: transpose, arch: gpu, family: turn, dtype: [i8, f16], tile: 128x128}
  - {op: transpose, arch: gpu, family: turn, dtype: c128, tile: 16x16, threads: 256}
  - {op: transpose, arch: gpu, family: flat, dtype: i8, tile: 4096}
  - {op: transpose, arch: gpu, family: flat, dtype: [f16, f32], tile: 2048, threads: 256}
  # Elementwise on GPUs: flat for inputs that are laid out like E or broadcast, and staged for the rest.
  - {op: elementwise, arch: gpu, family: flat, dtype: [f16, bf16], tile: 2048}
  - {op: elementwise, arch: gpu, family: flat, dtype: [f32, i32, f64], tile: 1024, threads: 256}
  - {op: elementwise, arch: gpu, family: flat, dtype: [c64, c128], tile: 512, threads: 256}
  - {op: elementwise, arch: sm_90a, family: flat, dtype: f16, tile: 4096, threads: 128}
  - {op: elementwise, arch: sm_90a, family: flat, dtype: f32, tile: 1024, threads: 128}
  - {op: elementwise, arch: gpu, family: staged, dtype: [f16, bf16, f32], tile: 64x64, threads: 256}
  - {op: elementwise, arch: sm_90a, family: staged, dtype: bf16, tile: 64x64, threads: 256, loads: 3}
  - {op: elementwise, arch: gpu, family: staged, dtype: [f64, c64, c128], tile: 32x32}
  # 8-bit inputs with a wider E: products with no sum, and the copies that widen an input for bf16's instructions.
  - &bytes {op: [transpose, elementwise], arch: [sm_90a, cdna3], dtype: [e4m3, e5m2, e4m3fnuz, e5m2fnuz], e_dtype: bf16,
            family: staged, tile: 64x64, threads: 256}
  - {<<: *bytes, family: flat, tile: 4096}
  - {op: elementwise, arch: gpu, family: staged, dtype: [i8, i32], e_dtype: i32, tile: 64x64, threads: 256}
  - {op: elementwise, arch: gpu, family: flat, dtype: i8, e_dtype: i32, tile: 2048, threads: 256}
  # On CPUs, one instance that computes serves every type that shares its arithmetic.
  - {op: transpose, arch: &map_cpus [generic, avx2, avx512, neon], dtype: i8, tile: 64x512}
  - {op: transpose, arch: *map_cpus, dtype: f16, tile: 64x256}
  - {op: transpose, arch: *map_cpus, dtype: f32, tile: 128x128}
  - {op: transpose, arch: *map_cpus, dtype: f64, tile: 128x64}
  - {op: transpose, arch: *map_cpus, dtype: c128, tile: 32x128}
  - {op: transpose, arch: *map_cpus, dtype: f32, e_dtype: f32, tile: 32x256}
  - {op: transpose, arch: *map_cpus, dtype: f64, e_dtype: f64, tile: 32x128}
  - {op: elementwise, arch: *map_cpus, dtype: [f32, i32], tile: 32x128}
  - {op: elementwise, arch: *map_cpus, dtype: [f64, c64, c128], tile: 32x64}
