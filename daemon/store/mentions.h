/*
 * What events refer to: their own format, threads, and kernel addresses that are printed as a
 * symbol or a string. Each chunk lists its mentions, so that a trace can hold just the formats,
 * names and symbols that it uses without a second walk over the events.
 */
#pragma once

#include "common/trace/event_format.h"

/* A mention is a kernel address, or one of these kinds above a 32-bit number. */
enum mention_kind {
	MENTION_ADDRESS,
	MENTION_TID,
	MENTION_EVENT_ID,
	MENTION_MARKER_IP, /* the low half of the address that markers carry, then the high half */
	MENTION_MARKER_IP_HIGH,
	MENTION_KINDS
};

static inline uint64_t mention_of(enum mention_kind kind, uint32_t number)
{
	return (uint64_t)kind << 32 | number;
}

static inline enum mention_kind mention_kind(uint64_t mention)
{
	return mention >> 32 < MENTION_KINDS ? mention >> 32 : MENTION_ADDRESS;
}

/* Zeroed, it is empty. It never holds 0. */
struct mention_set {
	uint64_t *items; /* in the order of their arrival */
	uint64_t *slots;
	uint32_t count, slot_count;
	bool failed; /* out of memory */
};

void mention_set_add(struct mention_set *set, uint64_t mention);
bool mention_set_has(const struct mention_set *set, uint64_t mention);
void mention_set_clear(struct mention_set *set);
void mention_set_deinit(struct mention_set *set);

/* Which fields of which events are mentions. Zeroed, it knows no event. */
struct mention_rules {
	uint16_t *index_by_id; /* 1 more than the rule's index */
	struct mention_rule *rules;
	size_t count;
};

/* Returns 1, or 0 if that event was known already. */
int mention_rules_add(struct mention_rules *rules, const char *system, const char *format_text,
		      struct error *err);
void mention_rules_apply(const struct mention_rules *rules, const uint8_t *payload, uint32_t size,
			 struct mention_set *set);
void mention_rules_deinit(struct mention_rules *rules);
