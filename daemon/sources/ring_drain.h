/*
 * The path that every kernel event takes: sleeps until a ring reaches its watermark, reads whole
 * pages into a stage, and stores them. It makes every gap carry its exact count.
 */
#pragma once

#include "daemon/sources/source.h"

struct ring_drain;

/* `is_new` says that the instance was just made; else the store is reconciled with its counts. */
int ring_drain_new(struct source_context *context, const struct instance *instance,
		   enum buffer_id buffer, bool is_new, struct ring_drain **out, struct error *err);
void ring_drain_free(struct ring_drain *drain);

/* Call when the size of the rings has changed. */
void ring_drain_retune(struct ring_drain *drain);
/* Call when the kernel has emptied the rings, and begun its counts anew. */
int ring_drain_rebase(struct ring_drain *drain, struct error *err);
/* Stores every event up to now. After `is_last`, all loss has been accounted for. */
void ring_drain_flush(struct ring_drain *drain, bool is_last);

/*
 * Making or removing an instance, or waiting for the disk, takes so long that a busy ring fills.
 * This runs such work on a thread, and drains every capture's rings until it has returned.
 */
int ring_drains_serve_while(int (*work)(void *context, struct error *err), void *context,
			    struct error *err);
