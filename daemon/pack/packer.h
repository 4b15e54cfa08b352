/*
 * Packs a run of pages of one stream, losslessly, into the body of a chunk. Every body stands
 * alone. A packer belongs to one thread.
 */
#pragma once

#include "common/trace/page.h"
#include "common/util/error.h"

/* Stored with each chunk. Numbers are never reused, and every one ever released stays readable. */
enum pack_method {
	PACK_RECORDS = 1, /* see columns.h */
	PACK_SPARSE = 2,  /* see steps.h */
};

#define PACK_MAX_RAW_BYTES (UINT32_C(1) << 20)

struct packed {
	enum pack_method method;
	const uint8_t *body; /* the packer's, until its next call */
	size_t size;
	/* As page_reader sees the pages; the times are 0 if there are no events. */
	uint32_t events;
	uint64_t first_ts, last_ts;
};

/*
 * Packing is the only walk over the events, so it also serves the index: it shows every distinct
 * payload at least once, and is free to leave out repeats.
 */
struct pack_observer {
	void (*payload)(void *context, const uint8_t *data, uint32_t size);
	void *context;
};

struct packer;

/* Returns NULL when out of memory. Working memory is taken on first use. */
struct packer *packer_new(void);
void packer_free(struct packer *packer);
DEFINE_CLEANUP(struct packer *, packer_free)

/*
 * `count` pages in our own byte order, of at most PACK_MAX_RAW_BYTES together. Pages with nothing
 * in common can give a body that is larger than they are, though never twice as large.
 */
int packer_pack(struct packer *packer, const struct page_layout *layout, const uint8_t *pages,
		uint32_t count, const struct pack_observer *observer, struct packed *out,
		struct error *err);

/*
 * Restores each page's header, records and loss count byte for byte; the rest of a page, which
 * means nothing, comes back as zeros. A damaged body never causes a wild access. It gives EBADMSG
 * unless it still describes `count` pages, so only the caller's checksum can vouch for them.
 */
int packer_unpack(struct packer *packer, enum pack_method method, const struct page_layout *layout,
		  const uint8_t *body, size_t size, uint8_t *pages, uint32_t count,
		  struct error *err);
