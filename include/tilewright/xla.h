/* Running problems from a program that XLA has compiled, as JAX's are. */
#ifndef TILEWRIGHT_XLA_H
#define TILEWRIGHT_XLA_H

#include <tilewright/base.h>

/* An XLA_FFI_Handler for the execute stage, on any platform: it takes an XLA_FFI_CallFrame, and returns null or an
 * XLA_FFI_Error. It queues the work on XLA's stream, and keeps the plans that it makes. The custom call has:
 * - as operands, the problem's inputs in the order of tw_tensor_id;
 * - as results, E and a workspace of any number of bytes;
 * - the string attributes `problem`, in the text form, and `backend`, which is "cpu", "cuda" or "hip";
 * - for each scalar an attribute such as `scalar_alpha`, an array of its real and imaginary parts in f64. */
TW_API void *tw_xla_handler(void *call_frame);

#endif
