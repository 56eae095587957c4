/* The C half of the Fortran module: from the compiler's array descriptors to a problem. Descriptors differ between
 * compilers, so this is compiled with the user's program. */
#ifdef TW_FORTRAN_BINDING_HEADER
#include TW_FORTRAN_BINDING_HEADER
#else
#include <ISO_Fortran_binding.h>
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilewright/tilewright.h>

typedef struct tensor {
    tw_tensor_desc desc;
    int64_t lengths[CFI_MAX_RANK], strides[CFI_MAX_RANK];
} tensor;

static tw_dtype dtype_of(CFI_type_t type) {
    switch (type) {
    case CFI_type_float: return TW_F32;
    case CFI_type_double: return TW_F64;
    case CFI_type_float_Complex: return TW_C64;
    case CFI_type_double_Complex: return TW_C128;
    case CFI_type_int8_t: return TW_I8;
    case CFI_type_int32_t: return TW_I32;
    case CFI_type_int64_t: return TW_I64;
    default: return TW_DTYPE_DEFAULT;
    }
}

/* Returns what is wrong with the array, or null. */
static const char *describe(const CFI_cdesc_t *array, tensor *to) {
    to->desc = (tw_tensor_desc){.struct_size = sizeof to->desc,
                                .dtype = dtype_of(array->type),
                                .rank = array->rank,
                                .lengths = to->lengths,
                                .strides = to->strides};
    if (!to->desc.dtype) return "must be real or complex of 32 or 64 bits, or integer of 8, 32 or 64";
    const CFI_index_t element_bytes = (CFI_index_t)array->elem_len;
    for (int i = 0; i < array->rank; i++) {
        const CFI_dim_t *dim = &array->dim[i];
        if (dim->extent == -1 && i == array->rank - 1) /* gfortran describes both alike */
            return "has an assumed size, or ends in an empty range such as 3:1; pass x(:, 1:n), with n at least 0";
        if (dim->sm % element_bytes != 0) return "has a stride that is not a whole number of elements; pass a copy";
        to->lengths[i] = dim->extent < 0 ? 0 : dim->extent;
        to->strides[i] = dim->sm / element_bytes;
    }
    return NULL;
}

/* It stays open, so that the processor is examined only once. */
static tw_status open_cpu(tw_device **device) {
    static tw_device *_Atomic cpu;
    *device = cpu;
    const tw_status status = *device ? TW_OK : tw_device_open("cpu", device);
    cpu = *device;
    return status;
}

/* With no memory for a workspace, the plan takes a slower way. */
static tw_status plan_and_run(const char *spec, const tw_problem_desc *desc, tw_run_args args) {
    const tw_plan_options options = {.struct_size = sizeof options, .flags = TW_PLAN_QUICK};
    tw_device *cpu = NULL;
    tw_problem *problem = NULL;
    tw_plan *plan = NULL;
    tw_status status = open_cpu(&cpu);
    if (status == TW_OK) status = tw_problem_create_einsum(spec, desc, &problem);
    if (status == TW_OK) status = tw_plan_create(cpu, problem, &options, &plan);
    const size_t bytes = tw_plan_workspace_size(plan);
    args.workspace = bytes ? malloc(bytes) : NULL;
    args.workspace_size = args.workspace ? bytes : 0;
    if (status == TW_OK) status = tw_plan_run(plan, &args);
    free(args.workspace);
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
    return status;
}

/* A Fortran string is padded with blanks. */
static int fail(tw_status status, const char *subject, const char *text, char *cause, size_t length) {
    snprintf(cause, length, "%s%s", subject, text);
    const size_t used = strlen(cause);
    memset(cause + used, ' ', length - used);
    return (int)status;
}

/* A transpose if `b` is null, and otherwise a contraction. */
int twf_run(const char *spec, const CFI_cdesc_t *a, const CFI_cdesc_t *b, const CFI_cdesc_t *e, const tw_scalar *alpha,
            const tw_scalar *beta, char *cause, size_t cause_length) {
    enum { A, B, E, TENSORS };
    static const char *const names[TENSORS] = {"A ", "B ", "E "};
    const CFI_cdesc_t *arrays[TENSORS] = {a, b, e};
    tensor tensors[TENSORS];
    for (int t = 0; t < TENSORS; t++) {
        const char *fault = arrays[t] ? describe(arrays[t], &tensors[t]) : NULL;
        if (fault) return fail(TW_ERROR_ARGUMENT, names[t], fault, cause, cause_length);
    }
    const bool scales = alpha->real != 1 || alpha->imag != 0, adds = beta->real != 0 || beta->imag != 0;
    const tw_tensor_desc old_e = {.struct_size = sizeof old_e, .flags = TW_TENSOR_IS_E};
    tw_problem_desc desc = {.struct_size = sizeof desc, .a = &tensors[A].desc, .e = &tensors[E].desc};
    tw_run_args args = {.struct_size = sizeof args, .a = a->base_addr, .e = e->base_addr};
    if (b) {
        desc.b = &tensors[B].desc;
        desc.d[0] = adds ? &old_e : NULL;
        desc.element_op = adds ? "bilinear" : scales ? "scale" : NULL;
        args.b = b->base_addr;
        args.alpha = alpha;
        args.beta = beta;
    } else {
        desc.op = TW_TRANSPOSE;
        tensors[A].desc.op = scales ? "scale" : NULL;
        args.a_scale = alpha;
    }
    const tw_status status = plan_and_run(spec, &desc, args);
    return status == TW_OK ? TW_OK : fail(status, "", tw_last_error(), cause, cause_length);
}
