#include "analysis/frames/causes/speed.h"

#include "analysis/frames/causes/tally.h"
#include "analysis/read/trace.h"

enum {
	MAX_CLUSTERS = 4,
	MAX_CORE_RATIO = 4, /* no little core is slower than this, at whatever clock */
};

/* Where and how fast some work ran. */
struct running {
	struct tally cpus; /* by number, plus 1 */
	double ns, khz_ns; /* at a known clock */
	double top_khz;    /* the highest clock just before or after */
	uint64_t end_ns;
};

static void running_deinit(struct running *running)
{
	tally_deinit(&running->cpus);
}

static const struct frequency *frequency_at(struct tape *clock, size_t index)
{
	return TAPE_AT(clock, struct frequency, index);
}

/* Some kernels tell a change only for the first CPU of a cluster. */
static struct tape *clock_of(const struct conditions *conditions, enum condition which,
			     uint32_t cpu)
{
	while (cpu && !conditions_of(conditions, CPU_CLOCKS, cpu))
		cpu--;
	return conditions_of(conditions, which, cpu);
}

static void count_cycles(struct running *running, struct tape *clock, const struct step *step)
{
	const size_t first =
		minus(TAPE_FIRST_FROM(clock, struct frequency, ts_ns, step->start_ns + 1), 1);

	for (size_t i = first;
	     i < tape_length(clock) && frequency_at(clock, i)->ts_ns < step->end_ns; i++) {
		const struct frequency *change = frequency_at(clock, i);
		const uint64_t until_ns =
			i + 1 < tape_length(clock) ? frequency_at(clock, i + 1)->ts_ns : UINT64_MAX;
		const double ns = overlap_ns(change->ts_ns, until_ns, step->start_ns, step->end_ns);

		if (!change->khz)
			continue;
		running->ns += ns;
		running->khz_ns += ns * change->khz;
		/* A trace that begins with the drop shows the usual clock only when it returns. */
		if (i + 1 < tape_length(clock))
			running->top_khz = MAX(running->top_khz, frequency_at(clock, i + 1)->khz);
		if (i)
			running->top_khz = MAX(running->top_khz, frequency_at(clock, i - 1)->khz);
	}
}

static void add_step(struct running *running, const struct conditions *conditions,
		     const struct step *step)
{
	tally_add(&running->cpus, GUINT_TO_POINTER(step->cpu + 1), step_duration_ns(step));
	running->end_ns = MAX(running->end_ns, step->end_ns);
	count_cycles(running,
		     step->kind == STEP_RUNNING ? clock_of(conditions, CPU_CLOCKS, step->cpu)
						: conditions_of(conditions, GPU_CLOCKS, 0),
		     step);
}

static void add_path(struct running *running, const struct conditions *conditions,
		     const struct expense *expense, GArray *path)
{
	const enum step_kind kind = expense->cause == CAUSE_CPU ? STEP_RUNNING : STEP_GPU_RUNNING;

	for (size_t i = 0; i < path->len; i++)
		if (step_at(path, i)->kind == kind && payer_of(step_at(path, i)) == expense->thread)
			add_step(running, conditions, step_at(path, i));
}

static uint32_t cpu_of(struct share share)
{
	return GPOINTER_TO_UINT(share.owner) - 1;
}

/* The CPUs of a cluster tell each change one after another. */
static bool shares_clock(struct tape *clock, struct tape *other)
{
	return clock == other ||
	       (tape_length(clock) > 1 && tape_length(other) > 1 &&
		is_near(tape_length(clock), tape_length(other), 1) &&
		is_near(frequency_at(clock, tape_length(clock) / 2)->ts_ns,
			frequency_at(
				other,
				minus(TAPE_FIRST_FROM(
					      other, struct frequency, ts_ns,
					      frequency_at(clock, tape_length(clock) / 2)->ts_ns +
						      NS_PER_MS),
				      1))
				->ts_ns,
			NS_PER_MS));
}

/*
 * Where the trace states no capacities, its clusters show by their clocks, and phones number them
 * from the slowest. 0 for every CPU of a machine that has no clusters, or a clock for each CPU.
 */
static uint32_t cluster_of(const struct conditions *conditions, uint32_t cpu)
{
	const struct trace_info *machine = conditions_machine(conditions);
	uint32_t clusters = 1, own = 0;

	for (uint32_t each = 1; each < machine->cpu_count && clusters <= MAX_CLUSTERS; each++) {
		clusters += !shares_clock(clock_of(conditions, CPU_CLOCKS, each),
					  clock_of(conditions, CPU_CLOCKS, each - 1));
		own = each == cpu ? clusters - 1 : own;
	}
	return clusters > MAX_CLUSTERS || clusters * 2 > machine->cpu_count ||
			       strstr(machine->uname, "x86")
		       ? 0
		       : own;
}

static uint32_t capacity_of(const struct conditions *conditions, uint32_t cpu)
{
	struct tape *stated = conditions_of(conditions, CPU_CAPACITIES, cpu);

	return tape_length(stated) ? TAPE_AT(stated, struct cpu_capacity, 0)->capacity : 0;
}

static bool is_slower(const struct conditions *conditions, uint32_t cpu, uint32_t other)
{
	if (!conditions_known(conditions, CPU_CAPACITIES))
		return cluster_of(conditions, cpu) < cluster_of(conditions, other);
	return capacity_of(conditions, cpu) &&
	       capacity_of(conditions, cpu) <= capacity_of(conditions, other) / 5 * 4;
}

/* Whether most of the work ran on slower cores than most of it does in frames on time. */
static bool ran_on_little(const struct conditions *conditions, struct running *late,
			  struct running *usual, struct slowdown *slowdown)
{
	uint64_t slow_ns = 0, fast_ns = 0;
	struct share share;

	slowdown->usual_cpu = cpu_of(tally_rank(&usual->cpus, 0));
	for (size_t rank = 0; usual->cpus.total && (share = tally_rank(&late->cpus, rank)).amount;
	     rank++)
		if (is_slower(conditions, cpu_of(share), slowdown->usual_cpu))
			slow_ns += share.amount;
	for (size_t rank = 0; (share = tally_rank(&usual->cpus, rank)).amount; rank++)
		if (is_slower(conditions, slowdown->cpu, cpu_of(share)))
			fast_ns += share.amount;
	return slow_ns > late->cpus.total / 3 * 2 && fast_ns > usual->cpus.total / 3 * 2;
}

static const struct cooling *cooling_at(const struct conditions *conditions, uint64_t ts_ns,
					bool of_gpu)
{
	struct tape *all = conditions_of(conditions, COOLINGS, 0);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	for (size_t i = TAPE_FIRST_FROM(all, struct cooling, ts_ns, ts_ns); i-- > 0;) {
		const struct cooling *cooling = TAPE_AT(all, struct cooling, i);
		const bool is_gpus =
			strcasestr(cooling->device, "gpu") || strstr(cooling->device, "devfreq");
		const bool is_cpus =
			strcasestr(cooling->device, "cpu") || strstr(cooling->device, "Processor");

		if (g_hash_table_add(seen, (void *)cooling->device) && cooling->step &&
		    (of_gpu ? is_gpus : is_cpus))
			return cooling;
	}
	return NULL;
}

static uint64_t cap_at(const struct conditions *conditions, const struct slowdown *slowdown,
		       uint64_t ts_ns)
{
	struct tape *limits = conditions_of(conditions, CPU_LIMITS, slowdown->cpu);

	for (uint32_t cpu = slowdown->cpu; !tape_length(limits) && cpu--;)
		if (shares_clock(clock_of(conditions, CPU_CLOCKS, cpu),
				 clock_of(conditions, CPU_CLOCKS, slowdown->cpu)))
			limits = conditions_of(conditions, CPU_LIMITS, cpu);

	const size_t after = TAPE_FIRST_FROM(limits, struct frequency, ts_ns, ts_ns);
	const uint64_t khz = after ? frequency_at(limits, after - 1)->khz : 0;

	return khz < slowdown->usual_khz ? khz : 0;
}

/* Blames the clock if it cost two thirds of the excess, or half and the frame's place. */
static bool ran_at_low_clock(const struct habits *habits, const struct expense *expense,
			     const struct running *late, const struct running *usual,
			     struct slowdown *slowdown)
{
	const struct conditions *conditions = habits->timeline->conditions;
	const uint64_t excess_ns = expense_excess_ns(expense);

	if (late->ns <= 0)
		return false;
	slowdown->khz = late->khz_ns / late->ns;
	slowdown->usual_khz =
		usual->ns * 10 > usual->cpus.total ? usual->khz_ns / usual->ns : late->top_khz;
	if (slowdown->khz >= slowdown->usual_khz)
		return false;
	slowdown->cost_ns = MIN(late->ns * (1 - slowdown->khz / slowdown->usual_khz), expense->ns);
	slowdown->cooling = cooling_at(conditions, late->end_ns, expense->cause == CAUSE_GPU);
	if (expense->cause == CAUSE_CPU)
		slowdown->cap_khz = cap_at(conditions, slowdown, late->end_ns);
	return slowdown->cost_ns >= (expense->ns - slowdown->cost_ns <= habits->period_ns
					     ? excess_ns / 2
					     : excess_ns / 3 * 2);
}

static const struct theft *theft_at(const struct conditions *conditions, uint32_t cpu,
				    uint64_t ts_ns)
{
	struct tape *all = conditions_of(conditions, CPU_THEFTS, cpu);
	const size_t i = TAPE_FIRST_FROM(all, struct theft, end_ns, ts_ns);
	const struct theft *theft = i < tape_length(all) ? TAPE_AT(all, struct theft, i) : NULL;

	return theft && theft->start_ns < ts_ns ? theft : NULL;
}

/* Stolen time is known only as a sum over seconds. An even share of it has to explain the excess.
 */
static bool was_stolen(const struct expense *expense, struct slowdown *slowdown)
{
	const struct theft *theft = slowdown->theft;

	if (!theft)
		return false;
	slowdown->cost_ns =
		MIN((double)theft->stolen_ns / (theft->end_ns - theft->start_ns), 1) * expense->ns;
	return slowdown->cost_ns >= expense_excess_ns(expense) / 3 * 2;
}

struct slowdown speed_judge(struct habits *habits, const struct expense *expense, GArray *path,
			    GPtrArray *usual_paths)
{
	const struct conditions *conditions = habits->timeline->conditions;
	CLEANUP(running_deinit) struct running late = { 0 }, usual = { 0 };
	const bool of_cpu = expense->cause == CAUSE_CPU;
	struct slowdown slowdown = { .cause = expense->cause };

	add_path(&late, conditions, expense, path);
	for (size_t i = 0; i < usual_paths->len; i++)
		add_path(&usual, conditions, expense, usual_paths->pdata[i]);
	if (!late.cpus.total)
		return slowdown;
	slowdown.cpu = cpu_of(tally_rank(&late.cpus, 0));
	slowdown.theft = of_cpu ? theft_at(conditions, slowdown.cpu, late.end_ns) : NULL;
	if (of_cpu && expense->ns <= expense->usual_ns * MAX_CORE_RATIO &&
	    ran_on_little(conditions, &late, &usual, &slowdown)) {
		slowdown.cause = CAUSE_CORE;
		slowdown.cost_ns = expense_excess_ns(expense);
	} else if (ran_at_low_clock(habits, expense, &late, &usual, &slowdown)) {
		slowdown.cause = CAUSE_CLOCK;
	} else if (was_stolen(expense, &slowdown)) {
		slowdown.cause = CAUSE_INTERRUPTS;
	} else {
		slowdown.cost_ns = 0;
	}
	return slowdown;
}
