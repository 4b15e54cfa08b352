/* A frame's work, by who did it and what it went on; and how much of each is usual. */
#pragma once

#include "analysis/frames/causes/habits.h"
#include "analysis/frames/causes/step.h"

/* An account is a GArray of these. */
struct expense {
	const struct thread *thread; /* see payer_of() */
	enum frame_cause cause;
	uint64_t ns, usual_ns;
};

static inline uint64_t expense_excess_ns(const struct expense *expense)
{
	return minus(expense->ns, expense->usual_ns);
}

static inline struct expense *expense_at(GArray *account, size_t index)
{
	return &g_array_index(account, struct expense, index);
}

/* NULL for the GPU and for the kernel's workers, of which any may serve the next frame. */
const struct thread *payer_of(const struct step *step);

/* Of the steps that are not paced. */
GArray *account_of(GArray *path);
void account_add(GArray *account, GArray *other);
/* NULL if it has none. */
struct expense *account_find(GArray *account, const struct thread *thread, enum frame_cause cause);
/* `usual` has the accounts of frames on time. With `habits`, so do the threads' routines. */
void account_compare(GArray *account, GPtrArray *usual, struct habits *habits);

uint64_t account_total_ns(GArray *account);
/* The sum of what its expenses of that cause have over the usual. */
uint64_t account_excess_ns(GArray *account, enum frame_cause cause);
/* Of the cause that grew most, the expense that grew most. NULL if none did. */
const struct expense *account_most_grown(GArray *account);
/* The same within one cause. */
const struct expense *account_most_grown_of(GArray *account, enum frame_cause cause);
/* NULL if it is empty. */
const struct expense *account_largest(GArray *account);
