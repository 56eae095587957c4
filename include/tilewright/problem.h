/* Problems: what to compute, apart from any device or buffer.
 *
 *   contraction   E = element_op(sum over the modes that E lacks of a.op(A) * b.op(B), D0, D1, ...)
 *   transpose     E = a.op(A)
 *   elementwise   E = element_op(a.op(A), b.op(B))
 *   reduce        E = the "sum", "max" or "min" of a.op(A) over the modes that E lacks
 *
 * A contraction with no B sums A. One with offsets, or with arrays of pointers, is a group of matrix products.
 * A linear problem has quantised tensors, a gate or ids: see docs/linear.md. */
#ifndef TILEWRIGHT_PROBLEM_H
#define TILEWRIGHT_PROBLEM_H

#include <tilewright/base.h>

typedef struct tw_problem tw_problem;

typedef enum tw_tensor_id {
    TW_TENSOR_A = 0,
    TW_TENSOR_B = 1,
    TW_TENSOR_D0 = 2,
    TW_TENSOR_D1 = 3,
    TW_TENSOR_D2 = 4,
    TW_TENSOR_D3 = 5,
    TW_TENSOR_E = 6,
    TW_TENSOR_OFFSETS = 7,
    TW_TENSOR_A_SCALES = 8,
    TW_TENSOR_A_ZEROS = 9,
    TW_TENSOR_B_SCALES = 10,
    TW_TENSOR_B_ZEROS = 11,
    TW_TENSOR_E_SCALES = 12,
    TW_TENSOR_E_ZEROS = 13,
    TW_TENSOR_IDS = 14,
    TW_TENSOR_WEIGHTS = 15
} tw_tensor_id;

#define TW_TENSOR_CONJUGATE 1U /* a complex input is conjugated as it is read */
#define TW_TENSOR_IS_E 2U      /* this D or elementwise input is E itself, and takes E's type, modes and strides */

typedef struct tw_tensor_desc {
    size_t struct_size;
    tw_dtype dtype; /* A defaults to f32, B and E to A's type, and a D to E's */
    int32_t rank;
    const int32_t *modes;   /* a label for each mode: any integers, such as 'm'. Null lines the tensor up with E's last
                               modes, as NumPy broadcasts; a contraction or a reduce needs labels. */
    const int64_t *lengths; /* a length of 1 in a D or an elementwise input is broadcast */
    const int64_t *strides; /* null means packed, with the last mode contiguous */
    const char *op;         /* for A and B: "scale", "negate", "abs", "square", "relu" or a name from the YAML */
    uint64_t flags;
    const int64_t *blocks; /* for scales and zero points: how many elements share one, along each mode; null means 1 */
} tw_tensor_desc;

#define TW_PROBLEM_KEEP_TAIL 1U /* what E has past the last offset is left alone, and not zeroed */
#define TW_PROBLEM_POINTERS 2U  /* each tensor is an array of pointers along its first mode, to matrices of any size */

/* An element's bits depend on neither the lengths of E, nor its place in E, nor any stride, nor tuning. Give its plans
 * their workspace. */
#define TW_PROBLEM_BATCH_INVARIANT 4U
#define TW_PROBLEM_INTERLEAVED 8U /* gates and their ups alternate along N, where by default the gates come first */

typedef struct tw_problem_desc {
    size_t struct_size;
    tw_op op;         /* a contraction by default */
    tw_dtype compute; /* what a contraction's inputs are multiplied as, or elementwise arithmetic is done in */
    const tw_tensor_desc *a, *b, *d[TW_MAX_D], *e; /* null for a tensor that is absent */
    const char *element_op;                        /* the epilogue ("add_gelu"), or the op ("multiply", "max") */
    const tw_tensor_desc *offsets;                 /* i32, with one mode, g: where each group ends */
    uint64_t flags;
    /* A tensor with scales holds codes, and stands for (code - zero point) * scale. Scales are f32 by default, and zero
     * points are u8. With null `modes`, these line up with that tensor's last modes. E has them only in a transpose,
     * which then writes them. */
    const tw_tensor_desc *a_scales, *a_zeros, *b_scales, *b_zeros, *e_scales, *e_zeros;
    const tw_tensor_desc *ids;     /* i32 or i64: which of B's matrices each row takes, or -1 for none */
    const tw_tensor_desc *weights; /* f32 by default: what each row's result is multiplied by */
    const char *gate;              /* "silu", "gelu", "fast_gelu", "relu", "gpt_oss" or a YAML op; E's N is half B's */
} tw_problem_desc;

typedef enum tw_order { TW_ROW_MAJOR = 0, TW_COLUMN_MAJOR = 1 } tw_order;

/* g0 * g1 products of an M x K matrix A and a K x N matrix B. Batch g is written at (g / g1, g % g1). */
typedef struct tw_gemm_permute_desc {
    size_t struct_size;
    int64_t g0, g1, m, n, k;
    tw_dtype a_dtype, b_dtype, e_dtype, compute; /* with the defaults of tw_tensor_desc */
    tw_order a_order, b_order;
    int64_t a_leading_stride, b_leading_stride;       /* between rows, or columns if column-major; 0 means packed */
    const int64_t *a_batch_stride, *b_batch_stride;   /* null means that the matrices follow each other */
    int64_t stride_g0, stride_g1, stride_m, stride_n; /* E's; all 0 means packed in that order */
    const char *a_op, *b_op, *epilogue;
} tw_gemm_permute_desc;

/* Each constructor checks the whole problem. Free the result with tw_problem_destroy. */
TW_API tw_status tw_problem_create(const tw_problem_desc *desc, tw_problem **problem);

/* `spec`, such as "bhmk,bhkn->bmhn" or "nchw->nhwc", labels A, B and E, whose `modes` are ignored. */
TW_API tw_status tw_problem_create_einsum(const char *spec, const tw_problem_desc *desc, tw_problem **problem);

/* A contraction in Composable Kernel's form, given the number of modes in each group. The tensors' modes are in the
 * order A[G, M, K], B[G, N, K], and D and E [G, M, N]; `modes` are ignored, and the labels are 0, 1, ... in the order
 * G, M, N, K. */
TW_API tw_status tw_problem_create_gmnk(int32_t g, int32_t m, int32_t n, int32_t k, const tw_problem_desc *desc,
                                        tw_problem **problem);

/* A matrix product for each of G groups. The tensors' `modes` are ignored, and the labels are 'g', 'm', 'n' and 'k'.
 *
 *   A          B          E
 *   [M, K]     [G, K, N]  [M, N]      the offsets cut M
 *   [M, K]     [K, N]     [G, M, N]   they cut K
 *   [G, M, K]  [K, N]     [M, N]      they cut N
 *   [G, M, K]  [G, K, N]  [G, M, N]   with TW_PROBLEM_POINTERS and no offsets: M, N and K are the largest sizes
 *
 * Each D is broadcast against [G, M, N]. */
TW_API tw_status tw_problem_create_grouped(const tw_problem_desc *desc, tw_problem **problem);

/* A product of a mixture of experts, in which each of T tokens has S slots, and `ids` [T, S] gives each slot its
 * expert. The tensors' `modes` are ignored, and the labels are 't', 's', 'g', 'n' and 'k'.
 *
 *   A [T, K] or [T, S, K]    B [G, N, K]    E [T, S, N], or [T, N] to add up the slots
 *
 * `weights` is [T, S], and each D is broadcast against [G, N]. */
TW_API tw_status tw_problem_create_routed(const tw_problem_desc *desc, tw_problem **problem);

/* The modes are labelled 'b' (g0), 'h' (g1), 'm', 'n' and 'k'. */
TW_API tw_status tw_problem_create_gemm_permute(const tw_gemm_permute_desc *desc, tw_problem **problem);

/* Packed [B, H, W] to packed [B, W, H]. The modes are labelled 'b', 'h' and 'w'. */
TW_API tw_status tw_problem_create_batched_transpose(tw_dtype dtype, int64_t b, int64_t h, int64_t w,
                                                     tw_problem **problem);

/* Reads the text form, such as "contraction mk,kn->mn m=4 n=5 k=6 dtype=f16". Text with no `dtype` is f32 or, for
 * tw_problem_parse_as, the given type. */
TW_API tw_status tw_problem_parse(const char *text, tw_problem **problem);
TW_API tw_status tw_problem_parse_as(const char *text, tw_dtype dtype, tw_problem **problem);

/* Writes the text form as snprintf does: at most `size` bytes, returning the length of the whole text. */
TW_API size_t tw_problem_format(const tw_problem *problem, char *text, size_t size);

/* Lets the mode labelled `mode` have any length from `shortest` up to the one it was described with. A plan then takes
 * the length each time it runs. Given strides stay fixed; packed ones follow the length. Up to TW_MAX_RANGES
 * modes may be ranges. No other thread may be using `problem`. */
TW_API tw_status tw_problem_set_range(tw_problem *problem, int32_t mode, int64_t shortest);

#define TW_MAX_RANGES 8

typedef struct tw_range {
    int32_t mode; /* its label */
    int64_t shortest, longest;
} tw_range;

/* Writes the ranges in rising order of their labels, unless `ranges` is null, and returns how many there are. */
TW_API size_t tw_problem_get_ranges(const tw_problem *problem, tw_range *ranges);

TW_API void tw_problem_destroy(tw_problem *problem);

/* For a problem with a range, these describe it at its longest. */
typedef struct tw_problem_info {
    size_t struct_size;
    tw_op op;
    tw_dtype compute;
    int32_t d_count;
    int32_t range_mode;                    /* the first range's label */
    int64_t range_shortest, range_longest; /* both 0 when there is no range */
    double flops;
    double bytes; /* each element read or written once */
} tw_problem_info;

typedef struct tw_tensor_info {
    size_t struct_size;
    tw_dtype dtype;
    int32_t rank;
    int32_t modes[TW_MAX_RANK];
    int64_t lengths[TW_MAX_RANK];
    int64_t strides[TW_MAX_RANK];
    uint64_t flags;
    size_t span_bytes;           /* from its lowest address to the end of its highest: what to allocate */
    size_t origin_bytes;         /* where in that span its pointer lies: 0 unless a stride is negative */
    int64_t blocks[TW_MAX_RANK]; /* as in tw_tensor_desc; 2 along N in the E of a gate */
} tw_tensor_info;

TW_API tw_status tw_problem_get_info(const tw_problem *problem, tw_problem_info *info);

/* TW_ERROR_NOT_FOUND if the problem has no such tensor. */
TW_API tw_status tw_problem_get_tensor(const tw_problem *problem, tw_tensor_id tensor, tw_tensor_info *info);

#endif
