/* Reads a call from XLA. */
#include <stdio.h>
#include <string.h>
#include <tilewright/xla.h>

#include "base/error.h"
#include "xla/plans.h"

#define SCALAR_PREFIX "scalar_"

enum { MAX_NAMED = 12, NAME_BYTES = 128 }; /* three ops from the YAML, with four scalars each */

typedef struct call {
    char backend[8];
    twi_xla_string problem;
    tw_run_args args;
    tw_named_scalar named[MAX_NAMED];
    char names[MAX_NAMED][NAME_BYTES];
} call;

static tw_status read_scalar(call *c, const char *name, const twi_xla_array *parts) {
    if (parts->dtype != TWI_XLA_F64 || parts->size != 2)
        return twi_fail(TW_ERROR_ARGUMENT, "the scalar '%s' is not a pair of f64", name);
    const tw_scalar *value = parts->data;
    const size_t count = c->args.scalar_count;
    if (strcmp(name, "alpha") == 0) c->args.alpha = value;
    else if (strcmp(name, "beta") == 0) c->args.beta = value;
    else if (strcmp(name, "a_scale") == 0) c->args.a_scale = value;
    else if (strcmp(name, "b_scale") == 0) c->args.b_scale = value;
    else if (count == MAX_NAMED) return twi_fail(TW_ERROR_ARGUMENT, "there are more than %d scalars", MAX_NAMED);
    else {
        snprintf(c->names[count], NAME_BYTES, "%s", name);
        c->named[c->args.scalar_count++] = (tw_named_scalar){c->names[count], value->real};
    }
    return TW_OK;
}

static tw_status read_attribute(call *c, twi_xla_string key, int type, const void *value) {
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)key.len, key.ptr);
    const twi_xla_string *text = value;
    if (type == TWI_XLA_ATTR_ARRAY && strncmp(name, SCALAR_PREFIX, strlen(SCALAR_PREFIX)) == 0)
        return read_scalar(c, name + strlen(SCALAR_PREFIX), value);
    if (type == TWI_XLA_ATTR_STRING && strcmp(name, "problem") == 0) c->problem = *text;
    else if (type == TWI_XLA_ATTR_STRING && strcmp(name, "backend") == 0)
        snprintf(c->backend, sizeof c->backend, "%.*s", (int)text->len, text->ptr);
    else return twi_fail(TW_ERROR_ARGUMENT, "the custom call's attribute '%s' is unknown, or of the wrong type", name);
    return TW_OK;
}

static tw_status read_call(call *c, const twi_xla_call_frame *frame) {
    const twi_xla_attrs *attrs = &frame->attrs;
    for (int64_t i = 0; i < attrs->size; i++)
        TWI_TRY(read_attribute(c, *attrs->names[i], attrs->types[i], attrs->attrs[i]));
    if (!c->problem.ptr || !c->backend[0])
        return twi_fail(TW_ERROR_ARGUMENT, "the custom call needs the attributes problem and backend");
    if (frame->rets.size != 2 || frame->rets.buffers[1]->rank != 1)
        return twi_fail(TW_ERROR_ARGUMENT, "the custom call's results must be E and a vector of bytes");
    c->args.workspace = frame->rets.buffers[1]->data;
    c->args.workspace_size = (size_t)frame->rets.buffers[1]->dims[0];
    return TW_OK;
}

static void *xla_error(const twi_xla_api *api, tw_status status) {
    if (status == TW_OK) return NULL;
    const bool is_callers = status == TW_ERROR_ARGUMENT || status == TW_ERROR_PROBLEM;
    twi_set_error("tilewright: %s", tw_last_error());
    twi_xla_error_args args = {sizeof args, NULL, tw_last_error(),
                               is_callers ? TWI_XLA_INVALID_ARGUMENT : TWI_XLA_INTERNAL};
    return api->error_create(&args);
}

static void *execute(const twi_xla_call_frame *frame) {
    call c = {.args = {.struct_size = sizeof c.args, .scalars = c.named}};
    const tw_status status = read_call(&c, frame);
    if (status != TW_OK) return xla_error(frame->api, status);
    char device[32] = "cpu";
    if (strcmp(c.backend, "cpu") != 0) {
        twi_xla_stream_args stream = {.struct_size = sizeof stream, .ctx = frame->ctx};
        twi_xla_ordinal_args ordinal = {.struct_size = sizeof ordinal, .ctx = frame->ctx};
        void *error = frame->api->stream_get(&stream);
        if (!error) error = frame->api->device_ordinal_get(&ordinal);
        if (error) return error;
        c.args.stream = stream.stream;
        snprintf(device, sizeof device, "%s:%d", c.backend, (int)ordinal.device_ordinal);
    }
    return xla_error(frame->api, twi_xla_run(device, c.problem, &frame->args, frame->rets.buffers[0], &c.args));
}

void *tw_xla_handler(void *call_frame) {
    const twi_xla_call_frame *frame = call_frame;
    if (!frame->extension_start || frame->extension_start->type != TWI_XLA_EXTENSION_METADATA) return execute(frame);
    twi_xla_metadata *metadata = ((twi_xla_metadata_extension *)frame->extension_start)->metadata;
    metadata->api_version = (twi_xla_version){sizeof(twi_xla_version), NULL, TWI_XLA_API_MAJOR, TWI_XLA_API_MINOR};
    metadata->traits = TWI_XLA_COMMAND_BUFFER_COMPATIBLE;
    return NULL;
}
