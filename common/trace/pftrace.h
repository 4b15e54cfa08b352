/* Walks the packets of a Perfetto trace, and tells whether it is whole. */
#pragma once

#include "common/util/error.h"
#include "common/util/protobuf.h"

/* Start from zeroes. */
struct pftrace_reader {
	uint64_t size;            /* of the packets taken so far */
	uint64_t garbled_packets; /* those among them whose contents are not well formed */
	bool has_statistics;
	bool unfinished; /* traced wrote the last packet, and would not have ended with it */
};

/*
 * Takes the first packet off `rest`, which follows what was taken before. Returns false, and takes
 * nothing, if no whole packet is there.
 */
bool pftrace_next(struct pftrace_reader *reader, struct span *rest, struct span *packet);
/* Judges a trace of `size` bytes once no more packets come. The message reads on from its name. */
int pftrace_check(const struct pftrace_reader *reader, uint64_t size, struct error *err);
