/* Other tools' lists of GEMMs. Each reader turns a line, which it may change, into a twi_gemm; or it fails with the
 * cause. A line that holds no GEMM and is no mistake, such as a header, leaves the twi_gemm zeroed. */
#ifndef TWI_PROBLEM_FOREIGN_FOREIGN_H
#define TWI_PROBLEM_FOREIGN_FOREIGN_H

#include "base/text.h"

typedef struct twi_matrix {
    const char *modes; /* two of m, n and k, the contiguous one last */
    tw_dtype dtype;
    int64_t leading_stride, batch_stride; /* 0 means packed */
    bool is_conjugate;
    bool is_shared; /* by the whole batch */
} twi_matrix;

typedef enum twi_scaling { TWI_UNSCALED, TWI_ONE_SCALE, TWI_VECTOR_SCALE } twi_scaling;

/* E = activation(alpha * a_scale * b_scale * A * B + beta * C + bias), where a bias lies along E's contiguous mode. */
typedef struct twi_gemm {
    int64_t batch, m, n, k;
    twi_matrix a, b, c, e; /* there is a C if it has modes */
    tw_dtype compute, bias;
    twi_scaling a_scaling, b_scaling;
    bool has_alpha, has_alpha_vector, has_e_scale, c_is_e;
    bool is_grouped; /* only B has the batch, and offsets cut M among its members */
    const char *activation;
} twi_gemm;

void twi_append_gemm(twi_text *text, const twi_gemm *gemm);

/* Lays out A, B and E as the column-major BLAS does, from its letters N, T and C. */
tw_status twi_lay_out_as_blas(twi_gemm *gemm, const char *trans_a, const char *trans_b);

/* `what` names the value in an error. A type's name may be PyTorch's, hipBLASLt's or ours. */
tw_status twi_read_count(const char *what, const char *word, int64_t *count);
tw_status twi_read_flag(const char *what, const char *word, bool *flag);
tw_status twi_read_foreign_dtype(const char *what, const char *word, tw_dtype *dtype);

/* Cuts the first cell off a CSV row, without its quotes and spaces. After the last, `*row` is null and cells are "". */
char *twi_take_cell(char **row, const char *separators);

bool twi_is_tunableop_line(const char *line);
tw_status twi_read_tunableop_line(char *line, twi_gemm *gemm);

bool twi_is_hipblaslt_line(const char *line);
tw_status twi_read_hipblaslt_line(char *line, twi_gemm *gemm);

enum { TWI_MAX_CSV_COLUMNS = 64, TWI_GEMMS_IN_A_LINE = 2 };

typedef struct twi_aiter_header {
    char separator[2];
    int count; /* of its columns; 0 until there is one */
    bool has_experts;
    int8_t meaning[TWI_MAX_CSV_COLUMNS];
} twi_aiter_header;

/* Fills `header` if the line is one. */
bool twi_read_aiter_header(const char *line, twi_aiter_header *header);

/* `dtype` is for a file that has no column of types. */
tw_status twi_read_aiter_row(char *line, const twi_aiter_header *header, tw_dtype dtype,
                             twi_gemm gemms[TWI_GEMMS_IN_A_LINE]);

#endif
