/* Plans: a problem bound to an instance on a device, made once and run often. */
#ifndef TILEWRIGHT_PLAN_H
#define TILEWRIGHT_PLAN_H

#include <tilewright/registry.h>

typedef struct tw_plan tw_plan;

/* How an instance is picked. TW_TUNE=frozen in the environment turns TW_TUNING_AUTO and TW_TUNING_ON into frozen. */
typedef enum tw_tuning {
    TW_TUNING_DEFAULT = 0, /* as TW_TUNE says: auto, on or frozen */
    TW_TUNING_AUTO = 1,    /* the cached winner, or that of a close shape, or else the cost model's pick */
    TW_TUNING_ON = 2,      /* time the candidates, unless the cache has the answer */
    TW_TUNING_FROZEN = 3,  /* never time: this very problem's cached winner, or else the cost model's pick */
    TW_TUNING_MODEL = 4    /* the cost model's pick, whatever times the cache holds */
} tw_tuning;

#define TW_PLAN_NONDETERMINISTIC 1U /* allow candidates whose sums can be ordered differently from run to run */
#define TW_PLAN_EXHAUSTIVE 2U       /* when timing, time every candidate in full, whatever the cache holds */
#define TW_PLAN_VERIFY 4U           /* when timing, also check each candidate against the reference */
#define TW_PLAN_AGAIN 8U            /* when timing, time anew, and replace the times that the cache holds */

/* For a shape that may be met only once. On a GPU the cost model ranks only the likeliest candidates, and a plan with
 * no range prepares no fallback: each run with less than its alignment or workspace plans again, and may load code. */
#define TW_PLAN_QUICK 16U

typedef struct tw_progress {
    size_t struct_size;
    size_t problem_index, problem_count;
    double fraction;             /* of all the work, from 0 to 1 */
    const tw_instance *instance; /* the candidate just tried, or null */
    const char *choice;
    double seconds;     /* its time for one run, or 0 */
    const char *fault;  /* why it was dropped or, with no instance, why the result was not saved; or null */
    uint64_t disturbed; /* 1 if that is because other work disturbed the timing: a later tw_tune tries again */
} tw_progress;

/* Called on the tuning thread after each candidate and, with no instance, ten times a second in other long work. Return
 * false to stop: what was measured is kept. */
typedef bool (*tw_progress_callback)(const tw_progress *progress, void *user_data);

typedef struct tw_plan_options {
    size_t struct_size;
    const char *instance;          /* use the instance of this name */
    const char *choice;            /* with `instance`: run it this way, as tw_plan_choice or tw_rank gives it */
    const size_t *workspace_limit; /* in bytes; null means no limit */
    size_t alignment;              /* of the tensors' pointers in bytes, 16 by default; a run with less is slower */
    int32_t threads;               /* on the CPU; OpenMP's setting by default */
    tw_tuning tuning;
    double budget_seconds; /* for timing; 0 means until the winner is known */
    void *stream;          /* the plan is sized for its context, and timed on it unless it is being captured */
    tw_progress_callback progress;
    void *user_data;
    uint64_t flags;
} tw_plan_options;

typedef struct tw_scalar {
    double real, imag;
} tw_scalar;

typedef struct tw_named_scalar {
    const char *name;
    double value;
} tw_named_scalar;

typedef struct tw_run_args {
    size_t struct_size;
    const void *a, *b, *d[TW_MAX_D]; /* a tensor marked TW_TENSOR_IS_E, or with no elements, may be null */
    void *e;
    void *workspace; /* with any alignment and contents. Without enough of it a slower way is taken. */
    size_t workspace_size;
    void *stream;
    const tw_scalar *alpha, *beta;      /* of "scale" and "bilinear"; null means 1 */
    const tw_scalar *a_scale, *b_scale; /* of the input op "scale"; null means 1 */
    const tw_named_scalar *scalars;     /* of ops defined in the YAML */
    size_t scalar_count;
    const int64_t *length;  /* of each range, in rising order of their labels; null means the longest */
    const int32_t *offsets; /* of a grouped contraction. These and `sizes` are in the device's memory. */
    const int32_t *sizes;   /* with TW_PROBLEM_POINTERS: M, N and K of each product in turn */
    const void *a_scales, *a_zeros, *b_scales, *b_zeros;
    void *e_scales, *e_zeros;
    const void *ids, *weights;
} tw_run_args;

/* Chooses an instance for `problem` and loads its code. Null `options` means the defaults. The plan copies `problem`
 * and keeps `device` open. Timing, if any, uses buffers of its own; when it is cancelled or cannot be done, the plan is
 * made from what is known. */
TW_API tw_status tw_plan_create(tw_device *device, const tw_problem *problem, const tw_plan_options *options,
                                tw_plan **plan);

/* The same for a problem that differs from `like`, which has no range, only in its lengths and strides. For each tensor
 * of `like` in the order of tw_tensor_id, `layouts` has its lengths and then, unless it is packed in `like`, its
 * strides. One that is E itself is left out. A length of 1 in any input is broadcast. */
TW_API tw_status tw_plan_create_like(tw_device *device, const tw_problem *like, const int64_t *layouts,
                                     const tw_plan_options *options, tw_plan **plan);

/* Queues the work on `args->stream` or, on the CPU, does it. It allocates and loads nothing, never waits for a GPU and
 * can be captured in a graph. Runs that overlap in time each need their own workspace. E may share memory with an
 * input only by being the very same D or elementwise input. */
TW_API tw_status tw_plan_run(const tw_plan *plan, const tw_run_args *args);

/* A tensor in memory. These are the first fields of a NumPy array, after its object header. */
typedef struct tw_array {
    void *data;
    int32_t rank;
    const int64_t *lengths, *byte_strides;
} tw_array;

/* Runs a problem like `like` on the CPU, with no plan and with its scalars' defaults. `arrays` has the tensors that
 * tw_plan_create_like would list. It writes nothing and gives TW_ERROR_UNSUPPORTED where a plan would do better: if the
 * problem is long or gains from a workspace, if the tuning cache may know it, or if TW_TUNE or TW_LOG is set. */
TW_API tw_status tw_run_small(tw_device *device, const tw_problem *like, const tw_array *const *arrays);

/* The workspace with which the plan is fastest, at any length of its range. */
TW_API size_t tw_plan_workspace_size(const tw_plan *plan);

/* What the plan picked (for a range, at its longest), and how it runs it: "split_k=4 route=pack_a". The instance is
 * null if E has no elements. The text belongs to the plan. */
TW_API const tw_instance *tw_plan_instance(const tw_plan *plan);
TW_API const char *tw_plan_choice(const tw_plan *plan);

/* A plan holds nothing on the GPU: work that it queued, and graphs that captured it, need only the device to stay open.
 */
TW_API void tw_plan_destroy(tw_plan *plan);

#endif
