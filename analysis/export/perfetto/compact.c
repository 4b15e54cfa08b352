#include "analysis/export/perfetto/compact.h"

void compact_deinit(struct compact *compact)
{
	for (size_t i = 0; i < COMPACT_FIELDS; i++)
		proto_deinit(&compact->fields[i]);
}

static inline void append(struct compact *compact, uint32_t field, uint64_t value)
{
	struct proto *column = &compact->fields[field];

	proto_commit(column, proto_put_varint(proto_reserve(column, PROTO_MAX_VARINT), value));
}

/* A name that has dropped out of `recent` is merely listed twice. */
static uint32_t name_index(struct compact *compact, const struct compact_thread *thread)
{
	__auto_type recent = &compact->recent[(uint32_t)thread->tid % COMPACT_RECENT_NAMES];

	if (!recent->number || !thread_name_is(&recent->name, thread->name)) {
		proto_span(&compact->fields[COMPACT_NAMES], COMPACT_NAMES, thread->name);
		thread_name_set(&recent->name, thread->name);
		recent->number = ++compact->name_count;
	}
	return recent->number - 1;
}

void compact_add_switch(struct compact *compact, uint64_t ts_ns, uint64_t prev_state,
			const struct compact_thread *next)
{
	append(compact, COMPACT_SWITCH_TIME, ts_ns - compact->switch_ns);
	append(compact, COMPACT_SWITCH_PREV_STATE, prev_state);
	append(compact, COMPACT_SWITCH_NEXT_PID, next->tid);
	append(compact, COMPACT_SWITCH_NEXT_PRIO, next->priority);
	append(compact, COMPACT_SWITCH_NEXT_NAME, name_index(compact, next));
	compact->switch_ns = ts_ns;
	compact->rows++;
}

void compact_add_waking(struct compact *compact, uint64_t ts_ns,
			const struct compact_thread *thread, uint32_t target_cpu,
			uint8_t common_flags)
{
	append(compact, COMPACT_WAKING_TIME, ts_ns - compact->waking_ns);
	append(compact, COMPACT_WAKING_PID, thread->tid);
	append(compact, COMPACT_WAKING_TARGET_CPU, target_cpu);
	append(compact, COMPACT_WAKING_PRIO, thread->priority);
	append(compact, COMPACT_WAKING_NAME, name_index(compact, thread));
	append(compact, COMPACT_WAKING_FLAGS, common_flags);
	compact->waking_ns = ts_ns;
	compact->rows++;
}

void compact_move(struct compact *compact, struct proto *out, uint32_t field)
{
	struct proto *names = &compact->fields[COMPACT_NAMES];
	const size_t message = proto_begin(out, field);

	/* These have their tags already. */
	proto_commit(out, mempcpy(proto_reserve(out, names->length), names->data, names->length));
	names->length = 0;
	for (uint32_t number = 1; number < COMPACT_FIELDS; number++) {
		struct proto *column = &compact->fields[number];

		if (column->length)
			proto_bytes(out, number, column->data, column->length);
		column->length = 0;
	}
	proto_end(out, message);
	compact->rows = compact->name_count = 0;
	compact->switch_ns = compact->waking_ns = 0;
	memset(compact->recent, 0, sizeof(compact->recent));
}
