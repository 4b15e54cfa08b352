/*
 * Events of the system `ringtap`. Each is a C struct that begins with struct own_header, and a
 * description from which an ordinary format file is made. Stores outlive releases, so a released
 * id keeps its layout for ever.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OWN_SYSTEM "ringtap"

enum {
	/* Above the kernel's ids, and below 32768, which KernelShark cannot hold. */
	OWN_FIRST_ID = 32000,
	OWN_FIRST_SAMPLER_ID = 32100,
	OWN_MAX_PAYLOAD = 4000,
};

struct own_header {
	uint16_t id;
	uint8_t flags, preempt_count;
	int32_t pid;
};

/* Where a string or an array stands in the payload: a __data_loc. */
typedef uint32_t own_location;

struct own_field {
	const char *type, *name, *conversion;
	uint16_t offset, size;
	bool is_signed;
};

#define OWN_FIELD(record, member, type, conversion, is_signed)                                     \
	{                                                                                          \
		type, #member, conversion, offsetof(struct record, member),                        \
			sizeof(((struct record *)0)->member), is_signed                            \
	}
#define OWN_U32(record, member) OWN_FIELD(record, member, "u32", "%u", false)
#define OWN_U64(record, member) OWN_FIELD(record, member, "u64", "%llu", false)
#define OWN_HEX64(record, member) OWN_FIELD(record, member, "u64", "0x%llx", false)
/* A trace names every thread that a field of this type, or the header's pid, mentions. */
#define OWN_PID(record, member) OWN_FIELD(record, member, "pid_t", "%d", true)
#define OWN_STRING(record, member) OWN_FIELD(record, member, "__data_loc char[]", "%s", false)
/* If it is called kernel_stack, a trace holds the kernel's symbols for its addresses. */
#define OWN_U64_ARRAY(record, member) OWN_FIELD(record, member, "__data_loc u64[]", "%s", false)

struct own_event {
	const char *name;
	char full_name[40];             /* "ringtap:NAME" */
	size_t size;                    /* of its struct */
	const struct own_field *fields; /* ends with a field that has no name */
	uint16_t id;
	bool is_state; /* it still holds in a part of the trace that begins later */
};

/* The first members of a struct own_event. */
#define OWN_EVENT(id, name, record, ...)                                                           \
	name, OWN_SYSTEM ":" name, sizeof(struct record),                                          \
		(const struct own_field[]){ __VA_ARGS__, { 0 } }, id

/* The text of the event's format file, for the caller to free; NULL when out of memory. */
char *own_event_format(const struct own_event *event);

struct own_payload {
	uint32_t size;
	uint8_t bytes[OWN_MAX_PAYLOAD];
};

/* Copies `record`, the event's struct, and sets its id. */
void own_payload_init(struct own_payload *payload, const struct own_event *event,
		      const void *record);
/* Appends data, cut to fit, and points the own_location at `offset` to it. */
void own_payload_attach(struct own_payload *payload, size_t offset, const void *data, size_t size);
void own_payload_attach_string(struct own_payload *payload, size_t offset, const char *text);
