/* Reads a message's JSON. The other side may send anything, so what is absent is "", 0 or NULL. */
#pragma once

#include "common/util/json.h"
#include "common/util/string_list.h"

const char *field_text(json_object *object, const char *key);
uint64_t field_number(json_object *object, const char *key);
bool field_flag(json_object *object, const char *key);
size_t list_length(json_object *list);
json_object *list_item(json_object *list, size_t index);
const char *list_text(json_object *list, size_t index);
/* These add to `texts`. */
void list_texts(json_object *list, struct string_list *texts);
void field_texts(json_object *object, const char *key, struct string_list *texts);
