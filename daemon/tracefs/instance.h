/* tracefs, and the instances in it. A NULL name means the top level. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/trace/page.h"
#include "common/util/error.h"
#include "common/util/string_list.h"

enum {
	INSTANCE_NAME_SIZE = 96
};

/* Uses `path` from now on; without one, mounts tracefs if it is missing and we may. */
void tracefs_prepare(const char *path);

struct instance {
	struct tracefs_instance *handle;
	int dir;
	char name[INSTANCE_NAME_SIZE];
};

#define INSTANCE_INIT ((struct instance){ .dir = -1 })

/* No tracefs is ENODEV, no permission EACCES, and no such instance ENOENT. */
int instance_open(struct instance *instance, const char *name, struct error *err);
void instance_close(struct instance *instance);

struct instance_settings {
	const char *clock;        /* NULL keeps the kernel's, and spares a wait for RCU */
	uint64_t ring_bytes;      /* for each CPU */
	uint64_t subbuffer_bytes; /* 0 keeps the kernel's */
	uint64_t most_bytes;      /* a ring from `ring_bytes` up to this is kept, to spare a wait */
};

/* Makes an instance that records nothing yet. A name that is taken is EEXIST. */
int instance_create(struct instance *instance, const char *name,
		    const struct instance_settings *settings, struct error *err);
/*
 * Closes it, and removes it if it was open. Its rings must have been closed. Both return false if
 * it stays, halted, because someone else has a file of it open.
 */
bool instance_destroy(struct instance *instance);
bool instance_destroy_named(const char *name);

int instance_write(const struct instance *instance, const char *file, struct error *err,
		   const char *format, ...) PRINTF(4);
/* The number that the file begins with, or -1. */
int64_t instance_read_number(const struct instance *instance, const char *file);
bool instance_has(const struct instance *instance, const char *file);
int instance_resize(const struct instance *instance, uint64_t ring_bytes, struct error *err);

/* `event` is "system:name". */
int instance_write_event(const struct instance *instance, const char *event, const char *file,
			 const char *text, struct error *err);
/* For the caller to free; NULL on failure. */
char *instance_read_event(const struct instance *instance, const char *event, const char *file,
			  struct error *err);

bool instance_has_event(const struct instance *instance, const char *event);
/* Adds those that a file such as `set_event` lists. */
int instance_list_events(const struct instance *instance, const char *file,
			 struct string_list *events, struct error *err);

/* Whether this kernel can copy top-level markers into the instance. */
bool instance_can_copy_markers(const struct instance *instance);
/* Turns recording on or off, and with it the copying of markers, if wanted and possible. */
int instance_start(const struct instance *instance, bool with_markers, struct error *err);
void instance_halt(const struct instance *instance);

/* The layout of its pages, and the number of possible CPUs. */
int instance_shape(const struct instance *instance, struct page_layout *layout, uint32_t *cpus,
		   struct error *err);

struct ring_stats {
	uint64_t entries, read;
	uint64_t overrun; /* overwritten: the next page to be read says so */
	uint64_t dropped; /* never written: no page says so */
	uint64_t now_ns;
};

/* Zeros for a CPU that has no ring. */
struct ring_stats instance_ring_stats(const struct instance *instance, uint32_t cpu);
/* The instance's clock, rounded down to a microsecond. */
uint64_t instance_now_ns(const struct instance *instance);
