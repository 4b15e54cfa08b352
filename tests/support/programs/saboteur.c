/*
 * Stalls another program from outside. Each line of input is a pause and a length in milliseconds,
 * and one or two faults. For each fault it prints the line's number, the fault, its start and end
 * on the monotonic clock, and the tid that made it. Needs the emulated device.
 *
 * The victim is alone in CGROUP, and draws on the thread TID. MEDIA is a file that it reads.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "tests/support/programs/interference.h"
#include "tests/support/programs/workload.h"

#define DISK "254:0"

enum {
	HOG_CPU = 1,
	HOG_PRIORITY = 50,
	OWN_PRIORITY = 60,
};

static struct {
	pid_t pid, tid;
	int cgroup, media;
} victim;

struct fault {
	unsigned int line, ms;
	char kind[16];
	uint64_t start_ns, end_ns;
};

static __attribute__((format(printf, 2, 3))) void set(const char *file, const char *format, ...)
{
	const int fd = openat(victim.cgroup, file, O_WRONLY);
	va_list arguments;

	va_start(arguments, format);
	if (fd < 0 || vdprintf(fd, format, arguments) < 0)
		err(1, "%s", file);
	va_end(arguments);
	close(fd);
}

static void set_priority(int priority)
{
	if (sched_setscheduler(0, priority ? SCHED_FIFO : SCHED_OTHER,
			       &(struct sched_param){ priority }) < 0)
		err(1, "sched_setscheduler");
}

static void stop(struct fault *fault)
{
	kill(victim.pid, SIGSTOP);
	sleep_until(fault->end_ns);
	kill(victim.pid, SIGCONT);
}

static void freeze(struct fault *fault)
{
	set("cgroup.freeze", "1");
	sleep_until(fault->end_ns);
	set("cgroup.freeze", "0");
}

static void hog(struct fault *fault)
{
	cpu_set_t all, one = { 0 };

	CPU_SET(HOG_CPU, &one);
	sched_getaffinity(victim.tid, sizeof(all), &all);
	sched_setaffinity(victim.tid, sizeof(one), &one);
	sched_setaffinity(0, sizeof(one), &one);
	set_priority(HOG_PRIORITY);
	while (monotonic_ns() < fault->end_ns)
		continue;
	sched_setaffinity(victim.tid, sizeof(all), &all);
}

static void throttle(struct fault *fault)
{
	set("cpu.max", "1000 %u", (fault->ms < 1000 ? fault->ms : 1000) * 1000);
	sleep_until(fault->end_ns);
	set("cpu.max", "max");
}

static void signal_victim(const struct fault *fault, int number)
{
	siginfo_t info = { .si_signo = number, .si_code = SI_QUEUE };

	info.si_value.sival_int = (int)fault->ms;
	if (syscall(SYS_rt_tgsigqueueinfo, victim.pid, victim.tid, number, &info) < 0)
		err(1, "signalling");
	sleep_until(fault->end_ns);
}

static void spin(struct fault *fault)
{
	signal_victim(fault, SIGNAL_SPIN);
}

static void block(struct fault *fault)
{
	signal_victim(fault, SIGNAL_BLOCK);
}

static void slow_disk(struct fault *fault)
{
	set("io.max", DISK " riops=2");
	posix_fadvise(victim.media, 0, 0, POSIX_FADV_DONTNEED);
	sleep_until(fault->end_ns);
	set("io.max", DISK " riops=max");
}

/* Takes the victim's own code away, and has the disk slow to bring it back. */
static void page_out(struct fault *fault)
{
	const int process = (int)syscall(SYS_pidfd_open, victim.pid, 0);
	char line[512];
	FILE *maps;

	snprintf(line, sizeof(line), "/proc/%d/maps", victim.pid);
	maps = fopen(line, "r");
	set("io.max", DISK " riops=2");
	if (maps && fgets(line, sizeof(line), maps) && fgets(line, sizeof(line), maps)) {
		char *rest;
		const uintptr_t start = strtoull(line, &rest, 16),
				end = strtoull(rest + 1, NULL, 16);

		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		syscall(SYS_process_madvise, process, &(struct iovec){ (void *)start, end - start },
			1, MADV_PAGEOUT, 0);
	}
	sleep_until(fault->end_ns);
	set("io.max", DISK " riops=max");
	if (maps)
		fclose(maps);
	close(process);
}

static const struct {
	const char *kind;
	void (*make)(struct fault *fault);
} faults[] = {
	{ "signal", stop }, { "freezer", freeze }, { "hog", hog },        { "quota", throttle },
	{ "spin", spin },   { "child", block },    { "disk", slow_disk }, { "pageout", page_out },
};

static void *run_fault(void *argument)
{
	struct fault *fault = argument;
	size_t i = 0;

	while (strcmp(faults[i].kind, fault->kind) != 0)
		if (++i == sizeof(faults) / sizeof(*faults))
			errx(2, "there is no fault '%s'", fault->kind);
	prctl(PR_SET_NAME, fault->kind);
	sleep_until(fault->start_ns);
	faults[i].make(fault);
	printf("%u %s %" PRIu64 " %" PRIu64 " %d\n", fault->line, fault->kind, fault->start_ns,
	       monotonic_ns(), gettid());
	return NULL;
}

int main(int argc, char **argv)
{
	char text[128];

	if (argc != 5)
		errx(2, "usage: saboteur PID TID CGROUP MEDIA <PLAN");
	victim.pid = (pid_t)parse_number(argv[1]);
	victim.tid = (pid_t)parse_number(argv[2]);
	if ((victim.cgroup = open(argv[3], O_RDONLY)) < 0 ||
	    (victim.media = open(argv[4], O_RDONLY)) < 0)
		err(1, "%s or %s", argv[3], argv[4]);
	set_priority(OWN_PRIORITY);
	for (unsigned int line = 0; fgets(text, sizeof(text), stdin); line++) {
		char *rest;
		const uint64_t start_ns =
			monotonic_ns() + strtoul(text, &rest, 10) * MILLISECOND_NS;
		const unsigned int ms = strtoul(rest, &rest, 10);
		struct fault pair[2] = { { line, ms, "", start_ns,
					   start_ns + ms * MILLISECOND_NS } };
		pthread_t threads[2];

		pair[1] = pair[0];

		const int count = sscanf(rest, "%15s %15s", pair[0].kind, pair[1].kind);

		for (int i = 0; i < count; i++)
			pthread_create(&threads[i], NULL, run_fault, &pair[i]);
		for (int i = 0; i < count; i++)
			pthread_join(threads[i], NULL);
	}
	return 0;
}
