/* Tilewright: generated, autotuned tensor kernels. This header brings in the whole API.
 *
 * Rules that hold for every function:
 * - A function that can fail returns a tw_status, and tw_last_error() then gives the calling thread the cause. On
 *   failure a handle that it would have made is null, and the caller's tensors are as they were.
 * - Any thread may call any function, and threads may share handles, unless the function says otherwise.
 * - Arguments are copied, so they need not outlive the call. Functions that destroy or close accept null.
 * - A struct starts with `struct_size`, which the caller sets to its `sizeof`. Zero in any other field is the default.
 * - Lengths and strides count elements. A tensor's pointer is that of the element whose indices are all zero. */
#ifndef TILEWRIGHT_TILEWRIGHT_H
#define TILEWRIGHT_TILEWRIGHT_H

#include <tilewright/base.h>
#include <tilewright/cache.h>
#include <tilewright/calibrate.h>
#include <tilewright/device.h>
#include <tilewright/mma.h>
#include <tilewright/pack.h>
#include <tilewright/plan.h>
#include <tilewright/problem.h>
#include <tilewright/reference.h>
#include <tilewright/registry.h>
#include <tilewright/tune.h>
#include <tilewright/workload.h>
#include <tilewright/xla.h>

#endif
