/* How the fields of one type of event become the fields of one ftrace message. */
#pragma once

#include "analysis/export/perfetto/internal.h"
#include "analysis/read/perfetto/typed_events.h"

struct message;

struct message *message_new_typed(const struct event_type *type, const struct typed_event *typed);
/* With all the fields under their own names. Writes the description that Perfetto then needs. */
struct message *message_new_generic(struct perfetto *perfetto, const struct event_type *type);

/* Writes the current event. Release a message with g_free(). */
void message_write(struct perfetto *perfetto, const struct message *message, uint64_t ts_ns);
/* The same into a message that is no ftrace event. */
void message_write_fields(struct perfetto *perfetto, const struct message *message,
			  struct proto *out);
