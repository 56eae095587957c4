#include "problem/operands.h"

#include <tilewright/plan.h>

_Static_assert((int)TW_TENSOR_E == TWK_E && (int)TW_TENSOR_WEIGHTS == TWK_WEIGHTS,
               "kernels and callers number operands alike");

enum { CONTRACTION = 1 << TW_CONTRACTION, TRANSPOSE = 1 << TW_TRANSPOSE, ELEMENTWISE = 1 << TW_ELEMENTWISE };
enum { BINARY = CONTRACTION | ELEMENTWISE, ALL = BINARY | TRANSPOSE | 1 << TW_REDUCE };

#define FIELD(name) offsetof(tw_problem_desc, name), offsetof(tw_run_args, name)

const twi_operand twi_operands[TWK_OPERANDS] = {
    [TWK_A] = {"A", "a", TWI_INPUT, TWK_A, TWK_A, ALL, ALL, ELEMENTWISE, FIELD(a)},
    [TWK_B] = {"B", "b", TWI_INPUT, TWK_A, TWK_A, BINARY, ELEMENTWISE, ELEMENTWISE, FIELD(b)},
    [TWK_D0] = {"D0", "d0", TWI_EPILOGUE, TWK_E, TWK_A, CONTRACTION, 0, CONTRACTION, FIELD(d[0])},
    [TWK_D1] = {"D1", "d1", TWI_EPILOGUE, TWK_E, TWK_D0, CONTRACTION, 0, CONTRACTION, FIELD(d[1])},
    [TWK_D2] = {"D2", "d2", TWI_EPILOGUE, TWK_E, TWK_D1, CONTRACTION, 0, CONTRACTION, FIELD(d[2])},
    [TWK_D3] = {"D3", "d3", TWI_EPILOGUE, TWK_E, TWK_D2, CONTRACTION, 0, CONTRACTION, FIELD(d[3])},
    [TWK_E] = {"E", "e", TWI_OUTPUT, TWK_A, TWK_A, ALL, ALL, 0, FIELD(e)},
    [TWK_OFFSETS] = {"offsets", "offsets", TWI_INDEX, TWK_OFFSETS, TWK_B, CONTRACTION, 0, 0, FIELD(offsets)},
    [TWK_A_SCALES] = {"a_scales", "a_scales", TWI_BY_BLOCK, TWK_A, TWK_A, CONTRACTION | TRANSPOSE, 0, ALL,
                      FIELD(a_scales)},
    [TWK_A_ZEROS] = {"a_zeros", "a_zeros", TWI_BY_BLOCK, TWK_A, TWK_A_SCALES, ALL, 0, ALL, FIELD(a_zeros)},
    [TWK_B_SCALES] = {"b_scales", "b_scales", TWI_BY_BLOCK, TWK_B, TWK_B, CONTRACTION, 0, ALL, FIELD(b_scales)},
    [TWK_B_ZEROS] = {"b_zeros", "b_zeros", TWI_BY_BLOCK, TWK_B, TWK_B_SCALES, ALL, 0, ALL, FIELD(b_zeros)},
    [TWK_E_SCALES] = {"e_scales", "e_scales", TWI_BY_BLOCK, TWK_E, TWK_E, TRANSPOSE, 0, ALL, FIELD(e_scales)},
    [TWK_E_ZEROS] = {"e_zeros", "e_zeros", TWI_BY_BLOCK, TWK_E, TWK_E_SCALES, ALL, 0, ALL, FIELD(e_zeros)},
    [TWK_IDS] = {"ids", "ids", TWI_INDEX, TWK_IDS, TWK_B, CONTRACTION, 0, 0, FIELD(ids)},
    [TWK_WEIGHTS] = {"weights", "weights", TWI_INDEX, TWK_IDS, TWK_IDS, ALL, 0, ALL, FIELD(weights)},
};
