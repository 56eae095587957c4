- instance: contraction_gfx942_transposed_dot_*
  faults:
    B's offset: 'coordinate * args.modes.stride[[-TWK_B-]{+TWK_A+}][mode]'
    the edge of x: 'at.x_left -= (twk_i32)coordinate * [-X-]{+0+};'
    the edge of y: 'if (i * STEP{+ + 1+} < left)'
    an x that E keeps: 'args.kept.end ? [-X-]{+1+} : 1'
    the slices' partial sums: '[-slice * args.outputs-]{+0+},'
  races:
    the barrier before a tile is turned: 'at, a); [-twk_barrier();-]'
