/*
 * Events laid out in pages again, one run for each CPU of each buffer. The runs are filled side by
 * side and written one after another, so they wait in a temporary file.
 */
#pragma once

#include <glib.h>

#include "analysis/read/bytes/spool.h"
#include "analysis/read/event.h"
#include "common/trace/page.h"

struct dat_run {
	GArray *chunks; /* struct dat_chunk; NULL without events */
	uint64_t bytes;
	/* Private. */
	struct page_writer writer;
	uint8_t *block;
	size_t filled;
	bool uncounted_loss; /* before the page being written */
};

/* Whole pages in the spool. */
struct dat_chunk {
	uint64_t offset;
	uint32_t size;
};

struct dat_page_set {
	struct page_layout layout;
	uint32_t buffers, cpus;
	struct dat_run *runs; /* buffer by buffer */
	struct spool spool;
	size_t block_size, memory;
};

void dat_page_set_init(struct dat_page_set *set, struct page_layout layout, uint32_t buffers,
		       uint32_t cpus);
void dat_page_set_deinit(struct dat_page_set *set);

/* Uses the event's time as it is. A loss or an eviction is marked on a new page. */
int dat_page_set_add(struct dat_page_set *set, const struct event *event, struct error *err);
/* After this, only reading. */
int dat_page_set_finish(struct dat_page_set *set, struct error *err);
int dat_page_set_read(struct dat_page_set *set, struct dat_chunk chunk, void *data,
		      struct error *err);
