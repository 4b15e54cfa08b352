/* a{sv} dictionaries, and errors as they cross the bus. */
#pragma once

#include <dbus/dbus.h>
#include <stdint.h>

#include "common/options/options.h"

DEFINE_CLEANUP(DBusMessage *, dbus_message_unref)

/*
 * Appends a string. libdbus aborts on invalid UTF-8, so if there is any, each byte above ASCII
 * becomes '?'. Like the other writers, returns false when out of memory.
 */
bool message_append_text(DBusMessageIter *iter, const char *text);
bool message_append_texts(DBusMessageIter *iter, const struct string_list *list);

/* The first failure sticks, and dict_end() reports it. */
struct dict_writer {
	DBusMessageIter *parent, array;
	bool ok;
};

void dict_begin(struct dict_writer *dict, DBusMessageIter *parent);
void dict_put_text(struct dict_writer *dict, const char *key, const char *text);
void dict_put_texts(struct dict_writer *dict, const char *key, const struct string_list *list);
void dict_put_u64(struct dict_writer *dict, const char *key, uint64_t number);
void dict_put_u32(struct dict_writer *dict, const char *key, uint32_t number);
void dict_put_bool(struct dict_writer *dict, const char *key, bool value);
/* The options that were given, as Start takes them. */
void dict_put_options(struct dict_writer *dict, const struct capture_options *options);
bool dict_end(struct dict_writer *dict);

/* Points `entries` at the first entry of the a{sv} at `dict`. False if it is no a{sv}. */
bool dict_enter(DBusMessageIter *dict, DBusMessageIter *entries);
/* Gives the next key and the inside of its variant. False at the end. */
bool dict_next(DBusMessageIter *entries, const char **key, DBusMessageIter *value);
bool dict_find(DBusMessageIter *dict, const char *key, DBusMessageIter *value);
/* "" and 0 for a key that is absent or of another type. The text lives as long as the message. */
const char *dict_get_text(DBusMessageIter *dict, const char *key);
bool dict_get_bool(DBusMessageIter *dict, const char *key);
uint64_t dict_get_number(DBusMessageIter *dict, const char *key);

/* Any integer type will do, unless it is negative. Errors are EINVAL. */
int value_get_number(DBusMessageIter *value, uint64_t *number, struct error *err);
int value_get_bool(DBusMessageIter *value, bool *flag, struct error *err);
int value_get_text(DBusMessageIter *value, const char **text, struct error *err);
/* Reads the argument of Start. Errors are EINVAL and name the option. */
int dict_get_options(DBusMessageIter *dict, struct capture_options *options, struct error *err);

/* Errno to org.ringtap.Error.*, and back; any other name gives EIO. */
const char *bus_error_name(int code);
int bus_error_code(const char *name);
