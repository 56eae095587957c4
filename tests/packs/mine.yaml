include: instances.yaml
element_ops:
  shift: {inputs: [x], scalars: {by: 3}, expr: "x + by"}
  twice_less: {inputs: [x, y], expr: "2 * x - y"}
instances:
  - {op: contraction, arch: generic, dtype: f32, tile: 3x8x96}
  - {op: contraction, arch: gpu, dtype: half_types, layout: mk_nk, tile: 64x64x64, epilogue: twice_less, exclude: {dtype: bf16}}
