/* D-Bus values as JSON, which is how the client reads and prints them. */
#pragma once

#include <dbus/dbus.h>

#include "common/util/json.h"

/* Appends each argument to `array`. A dictionary becomes an object, and a descriptor null. */
void message_append_json(DBusMessage *message, json_object *array);
