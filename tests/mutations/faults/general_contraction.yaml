- instance: contraction_gfx942_general_c64_*
  faults:
    A's conjugation: 'TWK_C(conjugate)(ops, [-TWK_A-]{+TWK_E+}, z)'
    B's conjugation: 'TWK_C(conjugate)(ops, [-TWK_B-]{+TWK_E+}, z)'
    a D's conjugation: 'TWK_C(conjugate)(ops, TWK_D0[- + i-], d[i])'
    a complex alpha: 'if ([-factor[1] == 0-]{+true+})'
    a complex beta: 'TWK_C(add)(x, [-TWK_C(scaled)(d, beta)-]{+d+})'
    a complex multiply step: 'TWK_STEP_MULTIPLY: return TWK_C([-multiply-]{+add+})'

- instance: contraction_gfx942_general_f32_*
  faults:
    A's batch offset: 'args.batch, input, place.batch{+ * (input != TWK_A)+})'
    B's batch offset: 'args.batch, input, place.batch{+ * (input != TWK_B)+})'
    E's batch offset: '([-place.batch * args.side[TWK_A].size + -]m)'
    the inner modes' strides: '(twk_i64)coordinate * stride[[-mode-]{+first+}]'
    the outermost mode's stride: '(twk_i64)index * stride[[-end - 1-]{+first+}]'
    a D's strides: 'output_stride[[-tensor-]{+TWK_E+} - TWK_D0]'
    the edge of M: '(m [->=-]{+>+} args.side'
    the edge of N: 'n [->=-]{+>+} args.side'
    the edge of K: 'twk_min_i64(DEPTH, args.k.size - k0{+ - 1+})'
    the edge of E: 'element [->=-]{+>+} args.output.size'
    a lane's last product: 'k{+ + 1+} < args.k.size; k +='
    the last lane's sum: 'part{+ + 1+} < parts'
    B's start for lanes: 'b_start = input_offset(args, args.output, [-TWK_B-]{+TWK_A+}'
    the last D: 'if (ops->step[t - TWK_D0] != TWK_STEP_SKIP{+ && t < TWK_D3+})'
    which input op: 'input == TWK_A ? twk_a_op_f64(ops, stored) : [-twk_b_op_f64-]{+twk_a_op_f64+}'
  races:
    the barrier after the offsets: 'args.k.size - 1)); [-twk_barrier();-]'
    the barrier after the panels: '[-twk_barrier();-] const int depth'
    the barrier before the sums: '} [-twk_barrier();-] TWK_UNROLL'
    the barrier before the epilogue: 'unit_elements); [-twk_barrier();-]'
