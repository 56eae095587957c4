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

# Each op runs on every device, as `epilogue=add_leaky` or `a.op=clamp`. An entry that names one makes it fast.
element_ops:
  add_leaky: {inputs: [acc, d0], expr: "acc + d0 > 0 ? acc + d0 : 0.1f * (acc + d0)"}
  clamp: {inputs: [x], scalars: {low: -1, high: 1}, expr: "x < low ? low : x > high ? high : x"}

instances:

  # CPU contractions. Each arch has a built-in `outer` instance for f32, f64 and i32.
