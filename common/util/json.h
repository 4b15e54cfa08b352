/* Building and printing json-c values from users' text. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/util/string_list.h"

DEFINE_CLEANUP(struct json_object *, json_object_put)

/* A string in which U+FFFD stands for whatever is not UTF-8. */
struct json_object *json_text(const char *text);
struct json_object *json_text_sized(const char *text, size_t size);
/* An array of such strings. */
struct json_object *json_texts(const struct string_list *texts);
/* Printed with at most `decimals` decimals; null when it is not finite. */
struct json_object *json_number(double value, int decimals);

/* Takes `value`, and returns it so that it can be filled. The key is made valid too. */
struct json_object *json_set(struct json_object *object, const char *key,
			     struct json_object *value);
/* A NULL text becomes null. */
void json_set_text(struct json_object *object, const char *key, const char *text);
void json_set_int(struct json_object *object, const char *key, int64_t value);
void json_set_uint(struct json_object *object, const char *key, uint64_t value);
void json_set_bool(struct json_object *object, const char *key, bool value);

/* On one line. The text belongs to `value`. */
const char *json_compact(struct json_object *value);
/* Indented, with a final newline, and with every control character escaped. */
void json_print(FILE *out, struct json_object *value);
