- instance: contraction_gfx942_general_grouped_f32_*
  faults:
    the offsets' stride: 'past - 1)[- * offsets->stride-]]'
    a lane's later offsets: 'twk_min_u32(group.number[- + i-], past - 1)'
    the groups of earlier lanes: 'twk_walk_groups(offsets, {0, [-index->begin-]{+0+}, 0, index->first_strip}'
    an empty K: 'offsets->strip) + 1 : [-offsets->empty_strips-]{+0+}'
    a group's later strips: '(twk_i64)(strip - group.first_strip) * [-SIDE-]{+0+}'
    a group's end: 'is_ragged ? [-group.end-]{+group.end + 1+} :'
    a group's matrix: 'offset = [-place.begin[G]-]{+0+} * args.stride[tensor][G]'
    a product's pointers: '(const twk_u64 *)address)[[-place.begin[G]-]{+0+}]'
    a product's sizes: 'args.sizes[3 * strip[- + mode - M-]{+ + 1+}]'
    the tail: 'args.tensor[TWK_E], index.end{+ + 1+}, args.offsets.length'

- instance: contraction_gfx942_mfma_grouped_f16_mk_nk_*
  faults:
    the end of a group's rows: 'cuts_rows ? group.end{+ + 1+} : work->end[TWK_A]'
    a group's first column: 'at.across * TILE_N : [-group.begin + -]at.strip'
    a later band: 'return {[-first + -]index % height'
    the blocks that the chiplets leave over: '[-remap.extra_blocks = -]twk_take_digit(&remap.blocks_each'

- instance: contraction_gfx942_mfma_grouped_f16_km_kn_*
  faults:
    the start of a group's K: 'work->first_k = [-group.begin-]{+0+}'
    an empty K: 'if ([-work.terms == 0-]{+false+})'

# These run on a real GPU, with the guard of wgmma.yaml.
- instance: contraction_sm_90a_wgmma_grouped_f16_64x128x64_wg1_swap*
  guard: &trap >-
    [-again:-]{+.reg .u64 end, now; mov.u64 end, %%clock64; add.u64 end, end, 2000000000;
    again: mov.u64 now, %%clock64; setp.gt.u64 over, now, end; @over trap;+} mbarrier.try_wait
  faults:
    uneven strips: 'at.strip * each[- + twk_min_u32(at.strip, extra)-])'
    the end of a group's columns: '[-own.columns = twk_min_u32(own.columns, work.columns);-]'
    too narrow a main loop: 'if (work.columns <= [-16-]{+32+})'

- instance: contraction_sm_90a_wgmma_grouped_f16_64x64x64_*
  guard: *trap
  faults:
    the head of a group's K: 'edge == edges - 1 ? [-tile->head-]{+0+} : 0'
    the end of a group's K: 'edge == 0 ? [-tile->spare-]{+0+} : 0'
