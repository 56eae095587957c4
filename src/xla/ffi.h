/* The part of XLA's foreign function interface that a handler needs. A test compares it with jaxlib's c_api.h. */
#ifndef TWI_XLA_FFI_H
#define TWI_XLA_FFI_H

#include <stddef.h>
#include <stdint.h>

enum { TWI_XLA_API_MAJOR = 0, TWI_XLA_API_MINOR = 3 };
enum { TWI_XLA_EXTENSION_METADATA = 1 };
enum { TWI_XLA_COMMAND_BUFFER_COMPATIBLE = 1 };
enum { TWI_XLA_INVALID_ARGUMENT = 3, TWI_XLA_INTERNAL = 13 };
enum { TWI_XLA_ATTR_ARRAY = 1, TWI_XLA_ATTR_STRING = 4 };
enum { TWI_XLA_F64 = 12 };

typedef struct twi_xla_extension {
    size_t struct_size;
    int type;
    struct twi_xla_extension *next;
} twi_xla_extension;

typedef struct twi_xla_version {
    size_t struct_size;
    twi_xla_extension *extension_start;
    int major_version, minor_version;
} twi_xla_version;

typedef struct twi_xla_metadata {
    size_t struct_size;
    twi_xla_version api_version;
    uint32_t traits;
} twi_xla_metadata;

typedef struct twi_xla_metadata_extension {
    twi_xla_extension extension_base;
    twi_xla_metadata *metadata;
} twi_xla_metadata_extension;

typedef struct twi_xla_error_args {
    size_t struct_size;
    twi_xla_extension *extension_start;
    const char *message;
    int errc;
} twi_xla_error_args;

typedef struct twi_xla_stream_args {
    size_t struct_size;
    twi_xla_extension *extension_start;
    void *ctx;
    void *stream;
} twi_xla_stream_args;

typedef struct twi_xla_ordinal_args {
    size_t struct_size;
    twi_xla_extension *extension_start;
    void *ctx;
    int32_t device_ordinal;
} twi_xla_ordinal_args;

/* Each function returns null or an error. */
typedef struct twi_xla_api {
    size_t struct_size;
    twi_xla_extension *extension_start;
    twi_xla_version api_version;
    const void *internal_api;
    void *(*error_create)(twi_xla_error_args *args);
    void (*before_stream[3])(void);
    void *(*stream_get)(twi_xla_stream_args *args);
    void (*before_ordinal[12])(void);
    void *(*device_ordinal_get)(twi_xla_ordinal_args *args);
} twi_xla_api;

typedef struct twi_xla_buffer {
    size_t struct_size;
    twi_xla_extension *extension_start;
    int dtype;
    void *data;
    int64_t rank;
    int64_t *dims;
} twi_xla_buffer;

/* The operands, or the results. */
typedef struct twi_xla_buffers {
    size_t struct_size;
    twi_xla_extension *extension_start;
    int64_t size;
    int *types;
    twi_xla_buffer **buffers;
} twi_xla_buffers;

/* With no null at its end. */
typedef struct twi_xla_string {
    const char *ptr;
    size_t len;
} twi_xla_string;

typedef struct twi_xla_array {
    int dtype;
    size_t size;
    void *data;
} twi_xla_array;

typedef struct twi_xla_attrs {
    size_t struct_size;
    twi_xla_extension *extension_start;
    int64_t size;
    int *types;
    twi_xla_string **names;
    void **attrs;
} twi_xla_attrs;

typedef struct twi_xla_call_frame {
    size_t struct_size;
    twi_xla_extension *extension_start;
    const twi_xla_api *api;
    void *ctx;
    int stage;
    twi_xla_buffers args, rets;
    twi_xla_attrs attrs;
} twi_xla_call_frame;

#endif
