#include "common/frames/holds.h"

#include "common/frames/pace.h"
#include "common/util/macros.h"
#include "common/util/units.h"

/* Busy time earns credit, and sleep spends it. A thread that runs out has come to rest. */
#define MAX_CREDIT_NS (10 * NS_PER_MS)

static uint64_t length_ns(const struct hold *hold)
{
	return hold->end_ns - hold->start_ns;
}

static void report(const struct thread_watch *watch, struct hold hold)
{
	if (hold.end_ns >= hold.start_ns + HOLD_SHORTEST_NS)
		watch->held(watch->context, &hold);
}

static void rest(struct thread_watch *watch)
{
	report(watch, watch->busy);
	watch->busy = (struct hold){ 0 };
	watch->credit_ns = 0;
}

/* Moves on to `end_ns`, and returns how much of the state is new. */
static uint64_t advance(struct thread_watch *watch, uint64_t start_ns, uint64_t end_ns)
{
	const uint64_t new_ns = minus(end_ns, MAX(start_ns, watch->until_ns));

	if (start_ns >= watch->until_ns + HOLD_SHORTEST_NS) {
		rest(watch);
		report(watch, (struct hold){ watch->until_ns, start_ns, HOLD_UNSEEN });
	}
	watch->until_ns = MAX(watch->until_ns, end_ns);
	return new_ns;
}

void thread_watch_busy(struct thread_watch *watch, uint64_t start_ns, uint64_t end_ns)
{
	const uint64_t new_ns = advance(watch, start_ns, end_ns);

	if (!new_ns)
		return;
	if (!watch->busy.end_ns)
		watch->busy.start_ns = end_ns - new_ns;
	watch->busy.end_ns = end_ns;
	watch->credit_ns = MIN(watch->credit_ns + new_ns, MAX_CREDIT_NS);
}

void thread_watch_sleep(struct thread_watch *watch, uint64_t start_ns, uint64_t end_ns,
			enum waker_kind waker, struct thread_watch *sibling)
{
	const uint64_t new_ns = advance(watch, start_ns, end_ns);

	if (new_ns > watch->credit_ns)
		rest(watch);
	else
		watch->credit_ns -= new_ns;
	watch->errand = (struct hold){ 0 };
	watch->woke_itself = waker == WAKER_INTERRUPT;
	if (waker != WAKER_SIBLING || !sibling->until_ns)
		return;

	/* To wake anyone, it has been running since its last known state. */
	thread_watch_busy(sibling, sibling->until_ns, end_ns);
	watch->woke_itself = sibling->woke_itself;
	watch->errand = sibling->busy;
	if (length_ns(&sibling->errand) > length_ns(&sibling->busy))
		watch->errand = sibling->errand;
	watch->errand.kind = HOLD_WAITING;
	/* Threads that wake each other pass one errand back and forth. */
	if (watch->errand.end_ns > start_ns)
		report(watch, watch->errand);
	if (watch->woke_itself)
		report(watch, (struct hold){ start_ns, end_ns, HOLD_UNCLEAR });
}

void thread_watch_flush(const struct thread_watch *watch, uint64_t now_ns)
{
	report(watch, watch->busy);
	report(watch, (struct hold){ watch->until_ns, now_ns, HOLD_UNSEEN });
}
