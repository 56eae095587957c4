#include "base/dtype.h"

#include <tilewright/problem.h>

#include "base/arith.h"
#include "base/text.h"

#define SAME_CODE(name) _Static_assert((int)TW_##name == TWK_##name, "kernels and callers number types alike");
TWK_PUBLIC_DTYPES(SAME_CODE)

#define ROW(name, bits, kind, digits, largest, accumulator, real_part, ...) \
    [TWK_##name] = {bits, TWI_##kind, digits, largest, TWK_##accumulator, TWK_##real_part, {__VA_ARGS__}},
const twi_dtype_row twi_dtypes[TWK_DTYPES] = {TWK_DTYPE_ROWS(ROW)};

static bool is_public(tw_dtype dtype) { return (unsigned)dtype < TWK_BIGINT; }

const char *tw_dtype_name(tw_dtype dtype) { return is_public(dtype) ? twi_dtypes[dtype].names[0] : NULL; }
size_t tw_dtype_size(tw_dtype dtype) { return is_public(dtype) ? (size_t)twi_bytes_of(dtype, 1) : 0; }

tw_status tw_dtype_parse(const char *name, tw_dtype *dtype) {
    if (!name || !dtype) return twi_fail_null(name ? "dtype" : "name");
    for (size_t i = 0; is_public((tw_dtype)i); i++) {
        if (twi_find_word(name, twi_dtypes[i].names, TWI_COUNT(twi_dtypes[i].names)) < 0) continue;
        *dtype = (tw_dtype)i;
        return TW_OK;
    }
    char known[128];
    twi_text text = twi_text_in(known, sizeof known);
    for (size_t i = TW_F64; is_public((tw_dtype)i); i++) twi_append(&text, " %s", twi_dtypes[i].names[0]);
    return twi_fail(TW_ERROR_NOT_FOUND, "'%.40s' is not a type; the types are%s", name, known);
}

tw_dtype twi_common_dtype(tw_dtype a, tw_dtype b) {
    if (a == b) return a;
    if (twi_is_integer(a) && twi_is_integer(b)) return twi_dtypes[a].bits > twi_dtypes[b].bits ? a : b;
    const bool wide = twi_needs_f64(a) || twi_needs_f64(b);
    if (twi_is_complex(a) || twi_is_complex(b)) return wide ? TW_C128 : TW_C64;
    if (wide) return TW_F64;
    const size_t a_size = tw_dtype_size(a), b_size = tw_dtype_size(b);
    if (a_size != b_size) return a_size > b_size ? a : b;
    return a_size == 1 ? TW_BF16 : TW_F32;
}
