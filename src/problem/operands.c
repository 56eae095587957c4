#include "problem/operands.h"

#include <tilewright/plan.h>

_Static_assert((int)TW_TENSOR_E == TWK_E, "kernels and callers number operands alike");

enum { CONTRACTION = 1 << TW_CONTRACTION, ELEMENTWISE = 1 << TW_ELEMENTWISE };
enum { BINARY = CONTRACTION | ELEMENTWISE, ALL = BINARY | 1 << TW_TRANSPOSE | 1 << TW_REDUCE };

#define FIELD(name) offsetof(tw_problem_desc, name), offsetof(tw_run_args, name)

const twi_operand twi_operands[TWK_TENSORS] = {
    [TWK_A] = {"A", "a", TWI_INPUT, TWK_A, TWK_A, ALL, ALL, ELEMENTWISE, FIELD(a)},
    [TWK_B] = {"B", "b", TWI_INPUT, TWK_A, TWK_A, BINARY, ELEMENTWISE, ELEMENTWISE, FIELD(b)},
    [TWK_D0] = {"D0", "d0", TWI_EPILOGUE, TWK_E, TWK_A, CONTRACTION, 0, CONTRACTION, FIELD(d[0])},
    [TWK_D1] = {"D1", "d1", TWI_EPILOGUE, TWK_E, TWK_D0, CONTRACTION, 0, CONTRACTION, FIELD(d[1])},
    [TWK_D2] = {"D2", "d2", TWI_EPILOGUE, TWK_E, TWK_D1, CONTRACTION, 0, CONTRACTION, FIELD(d[2])},
    [TWK_D3] = {"D3", "d3", TWI_EPILOGUE, TWK_E, TWK_D2, CONTRACTION, 0, CONTRACTION, FIELD(d[3])},
    [TWK_E] = {"E", "e", TWI_OUTPUT, TWK_A, TWK_A, ALL, ALL, 0, FIELD(e)},
    [TWK_OFFSETS] = {"offsets", "offsets", TWI_INDEX, TWK_OFFSETS, TWK_B, CONTRACTION, 0, 0, FIELD(offsets)},
};
