- instance: contraction_gfx942_gram_*
  faults:
    the batch: 'offset_of(args, TWK_B, args.batch, [-work.batch-]{+0+})'
    the end of K: 'found.terms = (twk_i32)[-twk_min_u32(depth, args.k_length - twk_take_digit(&index, args.modes.length[args.k.first]) * depth)-]{+depth+};'
    the spare piece after a thread's rows: 'from.start + row[- + row / (input == TWK_A ? ROWS : COLUMNS)-])'
    B's stride along K: '(twk_i32)args.layers.value * args.input[[-input-]{+TWK_A+}].k_stride'
    the last chunk: 'next < args.chunks[- + step-]; next'
    the slices' partial sums: '([-work.slice * args.batch.size + -]work.batch)'
    storing past the last column: 'n [-<-]{+<=+} columns'
  races:
    the barrier after a chunk's products: '+ b, acc); [-twk_barrier();-]'
