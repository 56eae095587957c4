#include "base/dtype.h"

#include <tilewright/problem.h>

#include "base/arith.h"
#include "base/text.h"
#include "common/abi/types.h"

_Static_assert((int)TW_F64 == TWK_F64 && (int)TW_TF32 == TWK_TF32 && (int)TW_TENSOR_E == TWK_E,
               "kernels and callers must number types and tensors alike");

static const struct {
    size_t size;
    const char *names[4]; /* its own, then aliases */
} dtypes[] = {
    [TW_F64] = {8, {"f64", "fp64", "float64", "double"}},
    [TW_F32] = {4, {"f32", "fp32", "float32", "float"}},
    [TW_F16] = {2, {"f16", "fp16", "float16", "half"}},
    [TW_BF16] = {2, {"bf16", "bfloat16"}},
    [TW_I8] = {1, {"i8", "int8"}},
    [TW_I32] = {4, {"i32", "int32"}},
    [TW_C64] = {8, {"c64", "complex64"}},
    [TW_C128] = {16, {"c128", "complex128"}},
    [TW_E4M3] = {1, {"e4m3", "fp8"}},
    [TW_E5M2] = {1, {"e5m2", "bf8"}},
    [TW_E4M3FNUZ] = {1, {"e4m3fnuz"}},
    [TW_E5M2FNUZ] = {1, {"e5m2fnuz"}},
    [TW_TF32] = {4, {"tf32", "xf32"}},
};

const char *tw_dtype_name(tw_dtype dtype) { return (size_t)dtype < TWI_COUNT(dtypes) ? dtypes[dtype].names[0] : NULL; }
size_t tw_dtype_size(tw_dtype dtype) { return (size_t)dtype < TWI_COUNT(dtypes) ? dtypes[dtype].size : 0; }

tw_status tw_dtype_parse(const char *name, tw_dtype *dtype) {
    if (!name || !dtype) return twi_fail_null(name ? "dtype" : "name");
    for (size_t i = 0; i < TWI_COUNT(dtypes); i++) {
        if (twi_find_word(name, dtypes[i].names, TWI_COUNT(dtypes[i].names)) < 0) continue;
        *dtype = (tw_dtype)i;
        return TW_OK;
    }
    char known[128];
    twi_text text = twi_text_in(known, sizeof known);
    for (size_t i = TW_F64; i < TWI_COUNT(dtypes); i++) twi_append(&text, " %s", dtypes[i].names[0]);
    return twi_fail(TW_ERROR_NOT_FOUND, "'%.40s' is not a type; the types are%s", name, known);
}

tw_dtype twi_real_part(tw_dtype dtype) { return dtype == TW_C64 ? TW_F32 : dtype == TW_C128 ? TW_F64 : dtype; }

tw_dtype twi_accumulator(tw_dtype dtype) {
    if (dtype == TW_F64 || twi_is_complex(dtype)) return dtype;
    return twi_is_integer(dtype) ? TW_I32 : TW_F32;
}

tw_dtype twi_common_dtype(tw_dtype a, tw_dtype b) {
    if (a == b) return a;
    if (twi_is_integer(a) && twi_is_integer(b)) return TW_I32;
    const bool wide = twi_needs_f64(a) || twi_needs_f64(b);
    if (twi_is_complex(a) || twi_is_complex(b)) return wide ? TW_C128 : TW_C64;
    if (wide) return TW_F64;
    const size_t a_size = tw_dtype_size(a), b_size = tw_dtype_size(b);
    if (a_size != b_size) return a_size > b_size ? a : b;
    return a_size == 1 ? TW_BF16 : TW_F32;
}

size_t twi_natural_alignment(tw_dtype dtype) { return tw_dtype_size(twi_real_part(dtype)); }
