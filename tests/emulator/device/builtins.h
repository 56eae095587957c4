/* The AMD builtins that kernels use, as ordinary functions of the emulator's runtime. */
#ifndef TWE_BUILTINS_H
#define TWE_BUILTINS_H

#ifdef __cplusplus
extern "C" {
#else
#include <stdbool.h>
#endif

#define TWE_VECTOR(name, element, count) typedef element twe_##name##x##count __attribute__((ext_vector_type(count)));
#define TWE_VECTORS(name, element) \
    TWE_VECTOR(name, element, 2) TWE_VECTOR(name, element, 4) TWE_VECTOR(name, element, 8) TWE_VECTOR(name, element, 16)
TWE_VECTORS(f16, _Float16)
TWE_VECTORS(bf16, __bf16)
TWE_VECTORS(f32, float)
TWE_VECTORS(f64, double)
TWE_VECTORS(i16, short)
TWE_VECTORS(i32, int)
TWE_VECTORS(u32, unsigned)

/* Where a thread is. The grid's size counts threads. */
#define TWE_AXIS(axis)                                           \
    unsigned __builtin_amdgcn_workitem_id_##axis(void);          \
    unsigned __builtin_amdgcn_workgroup_id_##axis(void);         \
    unsigned short __builtin_amdgcn_workgroup_size_##axis(void); \
    unsigned __builtin_amdgcn_grid_size_##axis(void);
TWE_AXIS(x)
TWE_AXIS(y)
TWE_AXIS(z)
unsigned __builtin_amdgcn_wavefrontsize(void);

/* Shared memory and its ordering. */
void *twe_dynamic_shared(void);
void twe_fence(int order, const char *scope, const char *address_spaces);
void __builtin_amdgcn_s_barrier(void);
void __builtin_amdgcn_wave_barrier(void);
void __builtin_amdgcn_s_waitcnt(int counts);
twe_i16x4 __builtin_amdgcn_ds_read_tr16_b64_v4i16(twe_i16x4 *from);
twe_i32x2 __builtin_amdgcn_ds_read_tr8_b64_v2i32(twe_i32x2 *from);

/* Between the lanes of a wave. */
int __builtin_amdgcn_readfirstlane(int value);
int __builtin_amdgcn_readlane(int value, int lane);
int __builtin_amdgcn_ds_bpermute(int byte_address, int value);

/* Within a lane. */
unsigned __builtin_amdgcn_perm(unsigned high, unsigned low, unsigned selectors);
float __builtin_amdgcn_fdot2(twe_f16x2 a, twe_f16x2 b, float sum, bool clamp);
int __builtin_amdgcn_sdot4(int a, int b, int sum, bool clamp);
int __builtin_amdgcn_sudot4(bool a_signed, int a, bool b_signed, int b, int sum, bool clamp);
float __builtin_amdgcn_exp2f(float x);
float __builtin_amdgcn_logf(float x);
float __builtin_amdgcn_rcpf(float x);

/* Buffers. A resource is the hardware's four-dword descriptor. */
typedef twe_u32x4 __amdgpu_buffer_rsrc_t;
__amdgpu_buffer_rsrc_t __builtin_amdgcn_make_buffer_rsrc(void *base, short stride, long long records, int flags);

#define TWE_BUFFER_WIDTHS(X) \
    X(b8, unsigned char) X(b16, unsigned short) X(b32, unsigned) X(b64, twe_u32x2) X(b128, twe_u32x4)
#define TWE_BUFFER_ACCESS(width, type)                                                                               \
    type __builtin_amdgcn_raw_buffer_load_##width(__amdgpu_buffer_rsrc_t buffer, int voffset, int soffset, int aux); \
    void __builtin_amdgcn_raw_buffer_store_##width(type value, __amdgpu_buffer_rsrc_t buffer, int voffset,           \
                                                   int soffset, int aux);
TWE_BUFFER_WIDTHS(TWE_BUFFER_ACCESS)
void __builtin_amdgcn_raw_ptr_buffer_load_lds(__amdgpu_buffer_rsrc_t buffer, void *to, int bytes, int voffset,
                                              int soffset, int immediate, int aux);

#define MFMA(name, AB, C, ...) C __builtin_amdgcn_mfma_##name(AB a, AB b, C c, int cbsz, int abid, int blgp);
#define WMMA(name, AB, C, ...) C __builtin_amdgcn_wmma_##name(AB a, AB b, C c);
#define WMMA_HALVES(name, AB, C, ...) C __builtin_amdgcn_wmma_##name(AB a, AB b, C c, bool high);
#define WMMA_INTEGER(name, AB, C, ...) \
    C __builtin_amdgcn_wmma_##name(bool a_signed, AB a, bool b_signed, AB b, C c, bool clamp);
#define WMMA_SIGNS(name, AB, C, ...)                                                                          \
    C __builtin_amdgcn_wmma_##name(bool negate_a, AB a, bool negate_b, AB b, short c_sign, C c, bool reuse_a, \
                                   bool reuse_b);
#define WMMA_REUSE(name, AB, C, ...) \
    C __builtin_amdgcn_wmma_##name(AB a, AB b, short c_sign, C c, bool reuse_a, bool reuse_b);
#define WMMA_INTEGER_REUSE(name, AB, C, ...) \
    C __builtin_amdgcn_wmma_##name(bool a_signed, AB a, bool b_signed, AB b, C c, bool reuse_a, bool reuse_b);
#include "matrix_instructions.def"

/* The f8f6f4 instructions. prelude.h gives them their builtins' names. */
typedef struct twe_scaled_operand {
    twe_i32x8 elements;
    int format, scale_byte, scales;
} twe_scaled_operand;
void twe_mfma_scale(int size, twe_scaled_operand a, twe_scaled_operand b, bool unscaled, void *c);

#ifdef __cplusplus
}
#endif

#endif
