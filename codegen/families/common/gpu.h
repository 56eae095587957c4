/* One spelling of the GPU's basics for HIP, CUDA and the emulator. Blocks are one-dimensional.
 *
 *   TWK_KERNEL(256) name(TWK_ARGUMENTS(twk_foo_args) args) {
 *       TWK_SHARED float tile[64][65];
 *
 * A kernel that needs its grid's size takes it as an argument, since on AMD asking for it adds hidden arguments. */
#ifndef TWK_COMMON_GPU_H
#define TWK_COMMON_GPU_H

#include "common/abi/divisor.h"
#include "common/portable.h"

/* TWK_KERNEL_RESIDENT limits registers so that `count` blocks fit a multiprocessor (CUDA), or `count` waves a SIMD
 * (AMD). TWK_DYNAMIC_SHARED, inside a function, declares an array of bytes that is aligned to 16. */
#if defined(TWK_CUDA)
#define TWK_KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define TWK_KERNEL_RESIDENT(threads, count) extern "C" __global__ void __launch_bounds__(threads, count)
#define TWK_ARGUMENTS(type) const __grid_constant__ type
#define TWK_SHARED __shared__
#define TWK_DYNAMIC_SHARED(name) extern __shared__ TWK_ALIGNED(16) twk_u8 name[]
#elif defined(TWK_AMD)
#define TWK_KERNEL(threads) extern "C" __attribute__((global, amdgpu_flat_work_group_size(threads, threads))) void
#define TWK_KERNEL_RESIDENT(threads, count) TWK_KERNEL(threads) __attribute__((amdgpu_waves_per_eu(count)))
#define TWK_ARGUMENTS(type) const type
#define TWK_SHARED __attribute__((shared))
#define TWK_DYNAMIC_SHARED(name) extern __attribute__((shared)) TWK_ALIGNED(16) twk_u8 name[]
#else /* the emulator */
#define TWK_KERNEL(threads) extern "C" __global__ void
#define TWK_SHARED __shared__
#define TWK_DYNAMIC_SHARED(name) twk_u8 *const name = (twk_u8 *)twe_dynamic_shared()
#define TWK_KERNEL_RESIDENT(threads, count) TWK_KERNEL(threads)
#define TWK_ARGUMENTS(type) const type
#endif

/* A vector is aligned to its size, is indexed as v[i], and may alias memory of any type. */
#ifdef TWK_CUDA
#define TWK_VECTOR(name, type, count)                                                  \
    struct __attribute__((aligned(sizeof(type) * (count)), may_alias)) name {          \
        type element[count];                                                           \
        __device__ __forceinline__ type &operator[](int i) { return element[i]; }      \
        __device__ __forceinline__ type operator[](int i) const { return element[i]; } \
    }
#else
#define TWK_VECTOR(name, type, count) typedef type name __attribute__((ext_vector_type(count), may_alias))
#endif

TWK_VECTOR(twk_u32x2, twk_u32, 2);
TWK_VECTOR(twk_u32x4, twk_u32, 4);
TWK_VECTOR(twk_i32x2, twk_i32, 2);
TWK_VECTOR(twk_i32x4, twk_i32, 4);
TWK_VECTOR(twk_f32x2, float, 2);
TWK_VECTOR(twk_f32x4, float, 4);
TWK_VECTOR(twk_f64x2, double, 2);

/* twk_barrier waits for the block, and makes its earlier writes visible to it. twk_uniform tells the compiler that a
 * value is the same in every lane of a wave, all of which must call it. Likewise for twk_exchange, which gives the x of
 * the lane whose number differs in the bits of `distance`. */
#ifdef TWK_CUDA
TWK_FN twk_u32 twk_thread(void) { return threadIdx.x; }
TWK_FN twk_u32 twk_block_x(void) { return blockIdx.x; }
TWK_FN twk_u32 twk_block_y(void) { return blockIdx.y; }
TWK_FN twk_u32 twk_block_z(void) { return blockIdx.z; }
TWK_FN void twk_barrier(void) { __syncthreads(); }
TWK_FN twk_u32 twk_uniform(twk_u32 x) { return __shfl_sync(0xffffffffU, x, 0); }
TWK_FN twk_u32 twk_exchange(twk_u32 x, twk_u32 distance) { return __shfl_xor_sync(0xffffffffU, x, distance); }
TWK_FN twk_u32 twk_multiply_high(twk_u32 a, twk_u32 b) { return __umulhi(a, b); }
TWK_FN twk_u64 twk_multiply_high64(twk_u64 a, twk_u64 b) { return __umul64hi(a, b); }
#else
TWK_FN twk_u32 twk_thread(void) { return __builtin_amdgcn_workitem_id_x(); }
TWK_FN twk_u32 twk_block_x(void) { return __builtin_amdgcn_workgroup_id_x(); }
TWK_FN twk_u32 twk_block_y(void) { return __builtin_amdgcn_workgroup_id_y(); }
TWK_FN twk_u32 twk_block_z(void) { return __builtin_amdgcn_workgroup_id_z(); }
TWK_FN void twk_barrier(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); /* s_barrier alone does not wait for LDS writes */
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
TWK_FN twk_u32 twk_uniform(twk_u32 x) { return (twk_u32)__builtin_amdgcn_readfirstlane((int)x); }
TWK_FN twk_u32 twk_exchange(twk_u32 x, twk_u32 distance) {
    return (twk_u32)__builtin_amdgcn_ds_bpermute((int)(4 * (twk_thread() ^ distance)), (int)x);
}
TWK_FN twk_u32 twk_multiply_high(twk_u32 a, twk_u32 b) { return (twk_u32)((twk_u64)a * b >> 32); }
TWK_FN twk_u64 twk_multiply_high64(twk_u64 a, twk_u64 b) { return (twk_u64)((__uint128_t)a * b >> 64); }
#endif

TWK_FN twk_u32 twk_divide(twk_u32 n, twk_divisor divisor) {
    return (twk_multiply_high(n, divisor.multiplier) + n) >> divisor.shift;
}

TWK_FN twk_u64 twk_divide64(twk_u64 n, twk_divisor64 divisor) {
    return (twk_multiply_high64(n, divisor.multiplier) + n) >> divisor.shift;
}

/* Takes the lowest digit off a mixed-radix number: returns *n % divisor, and leaves the quotient in *n. */
TWK_FN twk_u32 twk_take_digit(twk_u32 *n, twk_divisor divisor) {
    const twk_u32 whole = *n;
    *n = twk_divide(whole, divisor);
    return whole - *n * divisor.value;
}

TWK_FN twk_u64 twk_take_digit(twk_u64 *n, twk_divisor64 divisor) {
    const twk_u64 whole = *n;
    *n = twk_divide64(whole, divisor);
    return whole - *n * divisor.value;
}

#endif
