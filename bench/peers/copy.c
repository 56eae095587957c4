/* The fastest ways for a CPU's threads to copy memory. Both pointers are aligned to a cache line. */
#include <stddef.h>
#include <string.h>

#if defined(__AVX__)
#include <immintrin.h>
#endif

enum { LINE = 64 };

static size_t share_start(size_t bytes, int thread, int threads) {
    return thread == threads ? bytes : bytes / LINE * (size_t)thread / (size_t)threads * LINE;
}

static void stream(char *to, const char *from, size_t bytes) {
    size_t done = 0;
#if defined(__AVX__)
    for (; done + sizeof(__m256i) <= bytes; done += sizeof(__m256i))
        _mm256_stream_si256((__m256i *)(to + done), _mm256_load_si256((const __m256i *)(from + done)));
    _mm_sfence();
#endif
    memcpy(to + done, from + done, bytes - done);
}

static void cached(char *to, const char *from, size_t bytes) {
    size_t done = 0;
#if defined(__AVX__)
    for (; done + sizeof(__m256i) <= bytes; done += sizeof(__m256i))
        _mm256_store_si256((__m256i *)(to + done), _mm256_load_si256((const __m256i *)(from + done)));
#endif
    memcpy(to + done, from + done, bytes - done);
}

static void library(char *to, const char *from, size_t bytes) { memcpy(to, from, bytes); }

void bench_copy(int way, char *to, const char *from, size_t bytes, int threads);

/* `way` is 0 for streaming stores, 1 for plain ones and 2 for memcpy. */
void bench_copy(int way, char *to, const char *from, size_t bytes, int threads) {
    void (*const ways[])(char *, const char *, size_t) = {stream, cached, library};
#pragma omp parallel for num_threads(threads)
    for (int thread = 0; thread < threads; thread++) {
        const size_t start = share_start(bytes, thread, threads);
        ways[way](to + start, from + start, share_start(bytes, thread + 1, threads) - start);
    }
}
