/*
 * An adapter knows how one system marks its frames. It lists the signs that it wants, and at the
 * end of the trace makes drafts of the notes that were taken of them.
 */
#pragma once

#include "analysis/frames/adapters/draft.h"

enum sign_kind {
	SIGN_END, /* of a list */
	SIGN_SLICE,
	SIGN_COUNTER,
	SIGN_EVENT,
};

struct sign {
	enum sign_kind kind;
	/*
	 * Alternatives between |, each with at most one * for any text. A slice's number, as in
	 * "frame 12", is no part of its name.
	 */
	const char *name;
	bool (*accepts)(const char *name); /* in place of `name` */
	const char *label;                 /* the notes' name, where their own varies; or NULL */
	const char *fields[3];             /* of an event, or among a slice's arguments */
};

/* One occurrence of a sign. */
struct note {
	uint64_t start_ns, end_ns;
	uint64_t order;
	const struct thread *thread; /* NULL for a counter of the system */
	const char *name;            /* equal names are one pointer */
	/*
	 * Of the sign's fields; a string gives NOTE_HAS_EOF or 0. Without fields, the first is a
	 * counter's value or a slice's number.
	 */
	uint64_t values[3];
	uint16_t sign; /* its index in the adapter's list */
	bool unfinished, instant;
};

#define NOTE_NO_VALUE UINT64_MAX
/* kgsl's text names the flags that its binary events have as bits. */
#define NOTE_HAS_EOF 0x100

struct adapter {
	const struct sign *signs;
	/* `notes` are in the order of their starts. `drafts` has those of the adapters before. */
	void (*find)(GArray *notes, GPtrArray *drafts);
};

/* In falling order of how sure they are, then NULL. */
extern const struct adapter *const adapters[];

static inline const struct note *note_at(const GArray *notes, size_t index)
{
	return &g_array_index(notes, struct note, index);
}

/* A frame at the note's start, which is under way until its end. */
struct frame_mark mark_of(const struct note *note);

/* Calls `find` with the notes of each process that has no draft yet. */
void for_each_process(const GArray *notes, GPtrArray *drafts,
		      void (*find)(const GArray *notes, GPtrArray *drafts, void *context),
		      void *context);

/* The first note of that sign, or NULL. */
const struct note *first_note(const GArray *notes, unsigned int sign);

/*
 * Drafts the notes, all of one process, of the first of the signs [first, last] that comes twice.
 * Returns NULL if none does. `system` is how the report names their writer.
 */
struct draft *draft_of_signs(const GArray *notes, GPtrArray *drafts, unsigned int first,
			     unsigned int last, const char *system);
