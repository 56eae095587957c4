- instance: elementwise_gfx942_flat_*
  faults:
    flat, the stride: 'index[k][- * tensor->stride-];'
    flat, the later jumps: 'i < tensor->count{+ && i < 1+};'
    flat, the aligned B's offset: '&args.tensor[t], offset[[-t-]{+0+}][s]'
    flat, the aligned E's offset: '&args.tensor[TWK_MAP_E], offset[[-TWK_MAP_E-]{+0+}][s]'
    flat, the aligned edge: 'slot_of(s) [->=-]{+>+} args.slots) continue; TWK_UNROLL'
    flat, an aligned broadcast: '[-if (!args.tensor[t].stride)-]{+if (false)+} in[t][s]'
    flat, the ragged edge: 'slot [-<-]{+<=+} args->slots'
    flat, the end of a row: 'start + count <= length{+ + 1+} ?'
    flat, the head of a row: 'single < head{+ - 1+} ?'
    flat, a vector across rows: 'stride == 1[- && left_in_row >= LANES-]'
    flat, a broadcast across rows: 'last, [-left_in_row-]{+LANES+}, bytes'
    flat, a shifted vector: 'if ([-!load.shift-]{+true+}) return'
    flat, two values: 'bytes), [-left_in_row[s]-]{+LANES+}, bytes'
    flat, two rows: '(twk_u32)i [->=-]{+>+} left_in_row[s]'
    flat, gathered elements: 'first[i / LANES][- + i % LANES-]'
    flat, the last elements: 'args->vectors + twk_thread(){+ + 1+} >='
    flat, the gathered edge: 'slot_of(s){+ + 1+} >= args.vectors'
    B's input op: 'if ([-ops->b_op == TWK_IDENTITY-]{+true+}) return'
    A's scale: 'x, ops->TWK_SCALARS.[-a_scale[0]-]{+b_scale[0]+})'
    B's scale: 'x, ops->TWK_SCALARS.[-b_scale[0]-]{+a_scale[0]+})'
    negate: 'TWK_NEGATE: return [--x-]{+x+};'
    abs: 'TWK_ABS: return [-TWK_R(fabs)-](x)'
    square: 'TWK_SQUARE: return x[- * x-];'
    relu: 'TWK_INPUT_RELU: return [-TWK_R(relu)-](x)'
    add: 'TWK_ADD: return a[- + b-];'
    subtract: 'TWK_SUBTRACT: return [-a - b-]{+b - a+};'
    multiply: 'TWK_MULTIPLY: return a[- * b-];'
    divide: 'TWK_DIVIDE: return [-a / b-]{+a * b+};'
    min: '((a [-<-]{+>+} b) | (a != a))'
    max: '((a [->-]{+<+} b) | (a != a))'
    alpha: '(beta, b, [-alpha * -]a)'
    beta: '([-beta-]{+1+}, b, alpha'

- instance: elementwise_gfx942_staged_*
  faults:
    staged, A's origin: '(st->box.origin[tensor]{+ * (tensor != TWK_MAP_A)+} +'
    staged, B's origin: '(st->box.origin[tensor]{+ * (tensor != TWK_MAP_B)+} +'
    staged, E's origin: '(st->box.origin[tensor]{+ * (tensor != TWK_MAP_E)+} +'
    staged, a short run: 'runs->length - [-runs->cut_step-]{+0+}'
    staged, a missing run: 'if ([-has_run(st, &start) && -]column + LANES'
    staged, a misaligned run: 'run_length(st, runs)[- + shift-];'
    staged, an overhang of A: 'else if ([-wanted-]{+false+}) stage_overhang'
    staged, the ends of E's runs: 'if ([-args.ragged-]{+false+})'
    staged, the swap: 'if ([-args->swapped-]{+false+})'
    staged, a strided B: 'st->b_table[i] = place.offset[[-TWK_MAP_B-]{+TWK_MAP_E+}]'
    staged, a B like E: 'start->offset[[-TWK_MAP_B-]{+TWK_MAP_E+}] + column'
    staged, B's period: '[-periods-]{+0+} * args->period_step[TWK_MAP_B]'
    staged, A's period: '[-periods-]{+0+} * args->period_step[TWK_BOX_SHARED]'
  races:
    staged, the barrier: '[-twk_barrier();-] write_vectors'

- instance: transpose_gfx942_turn_*
  faults:
    turn, A's offset: '&place[s], [-TWK_MAP_A-]{+TWK_MAP_E+})'
    turn, E's offset: '&place[s], [-TWK_MAP_E-]{+TWK_MAP_A+})'
    turn, A's stride: 'r * args.[-a_row_bytes-]{+e_row_bytes+}'
    turn, E's stride: 'c * args.[-e_row_bytes-]{+a_row_bytes+}'
    turn, the end of the walk: 'index[s]{+ + 1+} < args.walk.size'
    turn, the edge: 'args.walk.size[- && twk_is_inside(&args.grid, &box, &place[s])-]'
    turn, the halves of a word: '[-0x5410-]{+0x1054+}'
    a box's later modes: 'i < (int)grid->count{+ && i < 1+};'
    a short box: '? [-mode->shortfall-]{+0+} :'
    the later terms of a walk: 'i{+ + 1+} < walk->count'

- instance: transpose_gfx942_general_*
  faults:
    general, the edge: 'if ([-!twk_is_inside(&args.grid, &box, &place)-]{+false+})'
    general, a copy's A: '[-at.a-]{+at.e+} * args->plain_bytes'
    general, the second part of an element: 'i += args->part_bytes{+ * 2+})'
    general, the low half of a part: '*(const twk_u64 *)(from + i){+ >> 32 << 32+}'
    general, a transpose's conjugation: 'TWK_C(conjugate)(ops, [-TWK_A-]{+TWK_E+}, z)'

- instance: elementwise_gfx942_general_*
  faults:
    general, B's offset: 'twk_offset(&box, &place, [-TWK_MAP_B-]{+TWK_MAP_A+})'
    general, E's type: 'twk_store_f32(tensor[TWK_MAP_E], at.e, ops->dtype[[-TWK_E-]{+TWK_A+}]'
    general, B's conjugation: 'TWK_C(conjugate)(ops, [-TWK_B-]{+TWK_E+}, z)'
