#include "analysis/frames/causes/account.h"

const struct thread *payer_of(const struct step *step)
{
	const enum frame_cause cause = step_cause(step);

	if (!step->thread || cause == CAUSE_GPU || cause == CAUSE_FENCE ||
	    g_str_has_prefix(step->thread->name, "kworker/"))
		return NULL;
	return step->thread;
}

struct expense *account_find(GArray *account, const struct thread *thread, enum frame_cause cause)
{
	for (size_t i = account->len; i-- > 0;)
		if (expense_at(account, i)->thread == thread &&
		    expense_at(account, i)->cause == cause)
			return expense_at(account, i);
	return NULL;
}

static void add_expense(GArray *account, struct expense expense)
{
	struct expense *known = account_find(account, expense.thread, expense.cause);

	if (known)
		known->ns += expense.ns;
	else
		g_array_append_val(account, expense);
}

GArray *account_of(GArray *path)
{
	GArray *account = NEW_ARRAY_FOR(struct expense, 4);

	for (size_t i = 0; i < path->len; i++) {
		const struct step *step = step_at(path, i);

		if (!step->paced)
			add_expense(account, (struct expense){ payer_of(step), step_cause(step),
							       .ns = step_duration_ns(step) });
	}
	return account;
}

void account_add(GArray *account, GArray *other)
{
	for (size_t i = 0; i < other->len; i++)
		add_expense(account, *expense_at(other, i));
}

/* Slack hides most threads from the path of a frame on time, though they did their part. */
static uint64_t routine_ns(struct habits *habits, const struct expense *expense)
{
	const struct routine routine = habits_routine(habits, expense->thread);

	switch (expense->cause) {
	case CAUSE_CPU:
		return routine.running_ns;
	case CAUSE_PREEMPTED:
		return routine.runnable_ns;
	case CAUSE_BLOCKED:
		return routine.timer_ns;
	default:
		return 0;
	}
}

void account_compare(GArray *account, GPtrArray *usual, struct habits *habits)
{
	g_autoptr(GArray) times = NEW_ARRAY_FOR(uint64_t, REFERENCES);

	for (size_t i = 0; i < account->len; i++) {
		struct expense *expense = expense_at(account, i);

		g_array_set_size(times, 0);
		for (size_t n = 0; n < usual->len; n++) {
			const struct expense *other =
				account_find(usual->pdata[n], expense->thread, expense->cause);
			const uint64_t ns = other ? other->ns : 0;

			g_array_append_val(times, ns);
		}
		expense->usual_ns = median_of(times);
		if (habits && !habits->on_demand && expense->thread &&
		    (expense->cause != CAUSE_BLOCKED || !expense->usual_ns))
			expense->usual_ns = MAX(expense->usual_ns, routine_ns(habits, expense));
	}
}

uint64_t account_total_ns(GArray *account)
{
	uint64_t total_ns = 0;

	for (size_t i = 0; i < account->len; i++)
		total_ns += expense_at(account, i)->ns;
	return total_ns;
}

uint64_t account_excess_ns(GArray *account, enum frame_cause cause)
{
	uint64_t excess_ns = 0;

	for (size_t i = 0; i < account->len; i++)
		if (expense_at(account, i)->cause == cause)
			excess_ns += expense_excess_ns(expense_at(account, i));
	return excess_ns;
}

const struct expense *account_most_grown_of(GArray *account, enum frame_cause cause)
{
	const struct expense *most = NULL;

	for (size_t i = 0; i < account->len; i++) {
		const struct expense *expense = expense_at(account, i);

		if (expense->cause == cause &&
		    expense_excess_ns(expense) > (most ? expense_excess_ns(most) : 0))
			most = expense;
	}
	return most;
}

const struct expense *account_most_grown(GArray *account)
{
	enum frame_cause most = CAUSE_UNKNOWN;

	for (enum frame_cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (account_excess_ns(account, cause) > account_excess_ns(account, most))
			most = cause;
	return account_most_grown_of(account, most);
}

const struct expense *account_largest(GArray *account)
{
	const struct expense *largest = NULL;

	for (size_t i = 0; i < account->len; i++)
		if (!largest || expense_at(account, i)->ns > largest->ns)
			largest = expense_at(account, i);
	return largest;
}
