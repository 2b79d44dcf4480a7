#include "output/json.h"

#include "base/error.h"
#include "output/safe_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *json_of_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = strchr(text, '\\') ? NULL : json_string(text);
    if (!string) {
        char *mended = safe_utf8(text);
        string = json_string(mended);
        free(mended);
    }
    return string;
}

json_t *json_of_count(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

json_t *json_of_real(double value)
{
    if (!isfinite(value))
        return json_null();
    if (value == rint(value) && fabs(value) < 0x1p63)
        return json_integer((json_int_t)value);
    return json_real(value);
}

json_t *json_of_hex(uint64_t value)
{
    return json_sprintf("0x%" PRIx64, value);
}

void json_append(json_t **array, json_t *item)
{
    if (json_array_append_new(*array, item) < 0) {
        json_decref(*array);
        *array = NULL;
    }
}

void json_put(json_t **object, const char *key, json_t *value)
{
    if (json_object_set_new(*object, key, value) < 0) {
        json_decref(*object);
        *object = NULL;
    }
}

int json_print(const struct output *out, json_t *document, bool one_line, struct tally_error *why)
{
    json_t *versioned = json_pack("{s:i}", "version", JSON_FORMAT_VERSION);
    int status = json_object_update_new(versioned, document) < 0 ? fail_memory(why) : 0;
    size_t layout = one_line ? JSON_COMPACT : JSON_INDENT(2);
    /* A failed write shows when the output is closed. */
    if (status == 0 && json_dumpf(versioned, out->file, layout | JSON_REAL_PRECISION(15)) < 0 &&
        !ferror(out->file))
        status = fail_memory(why);
    if (status == 0)
        fputc('\n', out->file);
    json_decref(versioned);
    return status;
}
