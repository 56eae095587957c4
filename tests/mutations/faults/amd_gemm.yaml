- instance: contraction_gfx942_mfma_f16_mk_nk_*
  faults:
    A's batch offset: '&args.outer, TWK_A, [-outer-]{+run+})'
    B's batch offset: '&args.outer, TWK_B, [-outer-]{+run+})'
    B's batch stride: '&args.outer, [-TWK_B-]{+TWK_A+}, outer)'
    E's batch offset: 'tensor, work.batch * args->runs{+ * (tensor != TWK_E)+})'
    a D's batch offset: 'tensor, work.batch * args->runs{+ * (tensor == TWK_E)+})'
    the runs in the output's batch: 'tensor, work.batch[- * args->runs-])'
    the runs in the inputs' batch: 'outer = work.batch[- * args.runs-] + run'
    the later modes of a group: 'mode < end{+ && mode < 1+};'
    the last of three modes: 'mode < end{+ && mode < 2+};'
    a tile's first row: 'work.row * [-TILE_M-]{+(TILE_M + 1)+}'
    a tile's first column: 'work.column * [-TILE_N-]{+(TILE_N + 1)+}'
    the edge of M and N: 'index [->=-]{+>+} side->size'
    the edge of E's rows: 'if (in_e[row{+ + 1+}] == TWK_NO_ROW'
    the edge of E's columns: 'has_first [-&&-]{+||+} has_last}'
    a ragged vector of E: '!(has_first [-||-]{+&&+} has_last)'
    A's edge of K: 'void a_load_edge( ... twk_overhang(position, k{+ + 1+},'
    B's edge of K: 'void b_load_edge( ... twk_overhang(position, k{+ - 1+},'
    the mask of repeated elements: 'mask[word] = [-bytes < 4 ? ~0U << 8 * bytes : 0-]{+~0U+}'
    the last run of K: '(++run{+ + 1+} < end_run)'
    the last whole tile of K: 'while (k [-<=-]{+<+} last)'
    the step along K: 'void a_load_one( ... (twk_u32)tile_k[- * ELEMENT-]'
    reaching back: 'twk_i64 a_locate( ... rows[last])[- - side->reach_back-]'
    the start of a split: '(int)work.slice * [-args.k_step-]{+0+}'
    the short last part of a split: '[-twk_min_i32(args.slice_k, args.k - first_k)-]{+args.slice_k+}'
    the first run of a split: 'work.slice * [-args.run_step-]{+0+}'
    the short last part of a split by runs: '[-twk_min_u32(run + args.slice_runs, args.runs)-]{+run + args.slice_runs+}'
    adding the last part of a split: 'first + i{+ + 1+} < slices)'
    adding the parts after the first few: 'first < slices{+ && first == 0+};'
    the batch of the partial sums: '([-(twk_u64)work.batch * slices + -]slice)'
    the tile of the partial sums: 'scheduler->tiles.value[- + work.tile-];'
    the chiplets' extra blocks: 'blocks_each[- + twk_min_u32(chiplet, remap->extra_blocks)-]'
    the last band: '[-band == scheduler->last_band ? scheduler->last_band_rows : -]scheduler->band_rows;'
    a band's first row: 'work.row = band[- * scheduler->band_rows.value-]'
    the lane map: 'twk_u32 a_read_at( ... lane = [-thread-]{+(thread ^ 1)+}'
    the layout of the sums: '[-lane / FRAGMENT_M-]{+(lane / FRAGMENT_M ^ 1)+} * run_length'
    alpha: 'x[v] *= [-scalars->alpha[0]-]{+1+};'
    beta: '[-twk_scalars(ops, Real{})->beta[0]-]{+1+} : 1'
    the add step: 'beta[0] : [-1-]{+0+};'
    the multiply step: 'multiplies ? x[v][- * d[v]-]'
    the last D: '&args->ops, TWK_MAX_DS{+ - 1+}, x'
    which D: 'load_d(TWK_D0[- + i-], d);'
    a D's type: 'void load_d( ... dtype = args->ops.dtype[[-tensor-]{+TWK_E+}]'
    a D's strides: 'offset = offsets[[-tensor-]{+TWK_E+} - TWK_D0]; const char'
    a strided D: 'at.whole[- && args->contiguous >> tensor & 1-];'
    a D for each row: 'at.whole[- && args->constant >> tensor & 1-];'
    the activation: 'if ([-activation != TWK_NO_ACTIVATION-]{+false+}) twk_transform'
    which activation: 'twk_activation([-activation-]{+TWK_RELU+}, value)'
    E's type: 'twk_store_f32(row + column, 0, [-dtype-]{+TWK_F16+}'
    a strided E: 'at.whole[- && args->contiguous >> TWK_E & 1-];'
  races:
    the barrier after finding rows: 'TWK_B, 0, thread); [-twk_lds_barrier();-]'
    the barrier before a run: 'b_load_edge(b, last, end, thread); [-twk_lds_barrier();-]'
    the main loop's barrier: 'k += TILE_K; [-twk_lds_barrier();-]'
    the main loop's fences: 'k += TILE_K; [-twk_lds_barrier-]{+__builtin_amdgcn_s_barrier+}();'
    the barrier before the epilogue: '*lds, twk_u32 thread) { [-twk_lds_barrier();-]'
    the barrier after the offsets: 'batch, thread); } [-twk_lds_barrier();-]'
    the barrier after a pass is staged: '[-twk_wave_barrier();-] const twk_u32 first_row'

- instance: contraction_gfx942_mfma_f16_km_kn_*
  faults:
    A's stride along K: 'twk_i64 a_locate( ... k_stride = side->k_stride{+ + CHUNK+}'
    B's step along K: 'void b_load_one( ... (twk_u32)tile_k * [-s->k_stride-]{+ELEMENT+}'
    A's masked edge of K: 'void a_load_edge( ... twk_overhang(position, k{+ + 1+},'
    the overhang of a vector of rows: 'index)[- - overhang * side->modes.stride[tensor][0]-]'
    turning a patch: 'row & 1 ? [-0x07060302-]{+0x03020706+}'

- instance: contraction_gfx942_mfma_bf16_*_interleaved*
  faults:
    interleaved, the stage of the fragments that are read ahead: 'a_read_piece(&f.a[0], lds + [-next-]{+current+},'
    interleaved, the first fragments: 'f.b[n] = b_read(lds, [-0-]{+1+},'
  races:
    interleaved, the loop's barrier: '[-stage_barrier();-]'
    interleaved, the barrier after the first tile: 'first < last, thread); [-twk_lds_barrier();-]'

- instance: contraction_gfx950_mfma_f16_*_s3*
  faults:
    direct, the shuffle of the loads: 'twk_u32 a_load_k( ... [-^ a_shuffle(slot / 4)-]) * VECTOR'
    direct, the second half of a transposed fragment: '[- + piece % 2 * (VECTOR / 2)-]'
    direct, the step along K: '(twk_u64)k_stride * [-TILE_K-]{+0+}'
    direct, the last whole tile: '(at->k_left -= TILE_K) > [-0-]{+(int)TILE_K+}'
    direct, the end of the whole tiles: '(at->k_left -= TILE_K) [->-]{+>=+} 0'
    direct, the start of a split: 'a->address[- + (twk_u64)((twk_i64)before * a->k_stride)-]{+ - TILE_K * ELEMENT+}'
    direct, the late start of B: '[-else step_cursor(&b->fetch, b->k_stride);-]'
  races:
    direct, a missing wait: '[-twk_fetch_barrier<(STAGES - 2) * 2>-]{+twk_lds_barrier+}();'
    direct, a wait that is one load short: 'twk_fetch_barrier<(STAGES - 2) * 2{+ + 1+}>'
    direct, the wait after the loop: '[-twk_fetch_barrier<0>();-]'
    direct, the wait for LDS reads: 'NO_LDS_ACCESSES = [-0-]{+15+} << 8'

- instance: contraction_gfx950_mfma_e4m3_*
  faults:
    the format of an f8f6f4 operand: 'f8f6f4(a, b, c, 0, [-0-]{+1+},'
    the second chunk of a transposed fragment: '[- + piece / 2 * (WAVE / 16) * VECTOR-]'

- instance: contraction_gfx950_mfma_bf16_*_pingpong*
  races:
    ping-pong, a missing wait: 'if (step + 1 == STEPS) [-stage_barrier-]{+twk_lds_barrier+}();'
    ping-pong, a second turn's lag: 'if (follows) change_turns(){+, change_turns()+};'
    ping-pong, catching up: '[-if (!follows) change_turns();-]'

- instance: contraction_gfx942_mfma_f32_*_streamk*
  faults:
    stream-K, a block's second tile: 'while ([-steps.at < steps.end-]{+false+});'
    stream-K, the start of a part: 'work.first_k = [-(int)(first * TILE_K)-]{+0+};'
    stream-K, the ragged end of K: '[-twk_min_i32-]{+twk_max_i32+}((int)((first + count) * TILE_K)'
    stream-K, the place of a part: 'work.partial = steps->number[- + index-];'
    stream-K, a tile's last part: 'stream->share)[- + 1-] - first_block'

- instance: contraction_gfx1030_fma_*
  faults:
    the last step of FMAs: 'step{+ + 1+} < STEPS; step++'
  races:
    the barrier of a single stage: '[-if (STAGES == 1) twk_lds_barrier();-]'

- instance: contraction_gfx942_mfma_c64_*
  faults:
    complex, the product of imaginary parts: 'is_imaginary ? [--x-]{+x+} : x'
    complex, the other part of B: 'b[n].part[part[- ^ 1-]]'
    complex, conjugating one input: 'a.conjugates = (args.ops.conjugate >> TWK_A[- ^ args.ops.conjugate >> TWK_B-])'
    complex, conjugating the sum: '? [-0 - -]total[2 * i + 1]'
    complex, the partial sums: 'TILE_M * TILE_N[- * PLANES-], args->splits'
    complex, alpha: 'x[v] = [-twk_scaled_sum(ops, x[v])-]{+x[v]+};'
    complex, a conjugated D: 'twk_conjugate_##T(ops, [-TWK_D0 + i-]{+TWK_E+}, d)'
