/* The packets of a file, with the compressed ones unpacked. Private to perfetto/. */
#pragma once

#include "analysis/read/cursor.h"

typedef void packet_visitor(void *context, struct span packet);

/* Whether a file that starts with `head` is made of packets. */
bool packets_recognise(struct span head);
/* With `notes_damage`, what cannot be read becomes a warning and a gap. */
int packets_walk(struct trace *trace, struct extent file, bool notes_damage, packet_visitor *visit,
		 void *context, struct error *err);
