#include "pack/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "common/abi/pack.h"

enum { FORMAT = 1, MAX_CODE_BYTES = 1 << 30, HASH_DIGITS = 16 };

static const char magic[] = "tilewright-pack ";

typedef struct field {
    char text[600];
} field;

/* What follows `key`, which starts with a newline, on its line. */
static field find_field(const twi_pack_file *file, const char *key) {
    field value = {""};
    const char *at = strstr(file->header, key);
    if (!at) return value;
    at += strlen(key);
    snprintf(value.text, sizeof value.text, "%.*s", (int)strcspn(at, "\n"), at);
    for (char *c = value.text; *c; c++)
        if ((unsigned char)*c < ' ') *c = '?';
    return value;
}

static void append_quoted(twi_text *text, const char *word) {
    twi_append(text, "'");
    for (; *word; word++) twi_append(text, *word == '\'' ? "'\\'%c" : "%c", *word);
    twi_append(text, "'");
}

tw_status twi_advise_rebuild(tw_status status, const twi_pack_file *file, const char *options) {
    const field rebuild = find_field(file, "\nrebuild ");
    char command[sizeof rebuild.text + 300];
    twi_text text = twi_text_in(command, sizeof command);
    twi_append(&text, "%s%s -o ", *rebuild.text ? rebuild.text : "tilewright-codegen build FILE.yaml", options);
    append_quoted(&text, file->path);
    return twi_fail(status, "%s; rebuild it with: %s", tw_last_error(), command);
}

static tw_status damaged(const twi_pack_file *file, const char *how) {
    twi_set_error("%.300s is damaged: %s", file->path, how);
    return twi_advise_rebuild(TW_ERROR_IO, file, "");
}

static tw_status unreadable(const twi_pack_file *file) {
    return twi_fail(TW_ERROR_IO, "cannot read %.500s: %s", file->path, strerror(errno));
}

/* The length of the header that starts `text`, or 0 unless its last line has the hash of the others. */
static size_t whole_header_length(const char *text) {
    const char *last = strstr(text, "\nend ");
    if (!last++) return 0;
    char expected[sizeof "end \n" + HASH_DIGITS];
    snprintf(expected, sizeof expected, "end %016" PRIx64 "\n", twi_hash(text, (size_t)(last - text)));
    return strncmp(last, expected, strlen(expected)) == 0 ? (size_t)(last - text) + strlen(expected) : 0;
}

static tw_status read_header(FILE *stream, twi_pack_file *file) {
    file->header[fread(file->header, 1, TWI_MAX_PACK_HEADER_BYTES, stream)] = '\0';
    if (ferror(stream)) return unreadable(file);
    const bool is_pack = strncmp(file->header, magic, strlen(magic)) == 0;
    const size_t length = is_pack ? whole_header_length(file->header) : 0;
    file->header[length] = '\0';
    if (!is_pack)
        return twi_fail(TW_ERROR_IO,
                        "%.500s is not an instance pack, or its start is damaged; build one with: "
                        "tilewright-codegen build FILE.yaml -o FILE.twpack",
                        file->path);
    if (length == 0) return damaged(file, "its header does not match its checksum");
    return fseek(stream, (long)length, SEEK_SET) == 0 ? TW_OK : unreadable(file);
}

static tw_status check_origin(const twi_pack_file *file) {
    const long format = strtol(file->header + strlen(magic), NULL, 10);
    const field version = find_field(file, "\nversion "), abi = find_field(file, "\nabi ");
    const field machine = find_field(file, "\nmachine ");
    struct utsname system;
    uname(&system);
    if (format != FORMAT)
        twi_set_error("%.300s is in format %ld, from Tilewright %.20s, and Tilewright %s reads format %d", file->path,
                      format, version.text, tw_version(), FORMAT);
    else if (strcmp(version.text, tw_version()) != 0)
        twi_set_error("%.300s was built by Tilewright %.20s, and this is %s", file->path, version.text, tw_version());
    else if (strcmp(abi.text, twi_abi) != 0)
        twi_set_error("%.300s was built by another version of Tilewright %s: its kernel ABI is %.16s, and this "
                      "library's is %s",
                      file->path, tw_version(), abi.text, twi_abi);
    else if (strcmp(machine.text, system.machine) != 0)
        twi_set_error("%.300s was built for %.20s, and this machine is %s", file->path, machine.text, system.machine);
    else return TW_OK;
    return twi_advise_rebuild(TW_ERROR_UNSUPPORTED, file, "");
}

static tw_status read_code(FILE *stream, size_t bytes_left, twi_pack_file *file) {
    file->code_bytes = strtoull(find_field(file, "\nbytes ").text, NULL, 10);
    file->checksum = strtoull(find_field(file, "\nchecksum ").text, NULL, 16);
    if (bytes_left != file->code_bytes || bytes_left == 0) {
        twi_reason how;
        twi_set_reason(&how, "it has %zu bytes of code, and should have %zu", bytes_left, file->code_bytes);
        return damaged(file, how.text);
    }
    if (file->code_bytes > MAX_CODE_BYTES)
        return twi_fail(TW_ERROR_IO, "%.500s is over the limit of 1 GiB; build a pack for each arch", file->path);
    file->code = malloc(file->code_bytes);
    if (!file->code) return twi_fail_memory();
    const size_t got = fread(file->code, 1, file->code_bytes, stream);
    if (ferror(stream)) return unreadable(file);
    return twi_hash(file->code, got) == file->checksum ? TW_OK : damaged(file, "its code does not match its checksum");
}

static tw_status read_stream(FILE *stream, twi_pack_file *file) {
    struct stat facts;
    if (fstat(fileno(stream), &facts) != 0) return unreadable(file);
    TWI_TRY(read_header(stream, file));
    TWI_TRY(check_origin(file));
    return read_code(stream, (size_t)facts.st_size - strlen(file->header), file);
}

tw_status twi_read_pack(twi_pack_file *file) {
    struct stat facts;
    if (stat(file->path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return twi_fail(TW_ERROR_IO, "%.500s is not a file; name each pack itself", file->path);
    FILE *stream = fopen(file->path, "rbe");
    if (!stream) return unreadable(file);
    const tw_status status = read_stream(stream, file);
    fclose(stream);
    return status;
}
