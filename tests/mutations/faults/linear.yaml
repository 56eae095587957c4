- instance: contraction_gfx942_mma_linear_bf16_16x32x128_u4_*
  faults:
    the zero point: 'if (CODES == TWK_U4 && table->zeros) bits.byte = [-table->zeros[at]-]{+8+};'
    a later block's scale: 'args->linear.blocks[input].k) * [-table->k_stride-]{+0+};'
    a group's scales: 'const twk_i64 start = [-group-]{+0+} * scales->stride[TWK_ALONG_G];'
    the order of a word's codes: '(chunk[part] >> 4 * [-pair-]{+(pair ^ 1)+}, widener)'
    interleaved gates: 'return [-linear->is_interleaved-]{+false+} ? 2 * column + half'
    gpt-oss's up: 'twk_clamp_##T(up, -limit, limit)[- + 1-];'
    a row's weight: 'if ([-!args->linear.operand[TWK_WEIGHTS].dtype-]{+true+}) return 1;'
    the rows of earlier groups: 'place += [-team_earlier[other] + -](other < team'
    a slot with no id: 'is_term[j] = [-twk_id_of(linear, args->operand[TWK_IDS], row) < linear->groups && -]slot + j'

- instance: contraction_gfx950_mma_linear_e4m3_16x32x128_e2m1_mxe4m3_*
  faults:
    the scale of A: 'x, [-step.a_scale[tile][0].byte-]{+127+}, acc'
    a lane's block: 'first_k[- + k_group_of(lane) * 32-];'
