/* Passes a byte back and forth between two processes on one CPU: about three events a trip. */
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/programs/workload.h"

static void stay_on_last_cpu(void)
{
	int cpu = CPU_SETSIZE - 1;
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		err(1, "finding a CPU");
	while (!CPU_ISSET(cpu, &cpus))
		cpu--;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
		err(1, "moving to CPU %d", cpu);
}

int main(int argc, char **argv)
{
	if (argc != 2 && argc != 3)
		errx(2, "usage: pingpong TRIPS [PER_SECOND]");

	const uint64_t trips = parse_number(argv[1]), start_ns = monotonic_ns();
	const uint64_t per_second = argc == 3 ? parse_number(argv[2]) : 0;
	int ping[2], pong[2];
	char byte = 0;
	pid_t child;

	stay_on_last_cpu();
	if (pipe(ping) < 0 || pipe(pong) < 0)
		err(1, "making pipes");
	child = fork();
	if (child < 0)
		err(1, "starting the other side");
	if (child == 0) {
		close(ping[1]);
		while (read(ping[0], &byte, 1) == 1 && write(pong[1], &byte, 1) == 1)
			;
		return 0;
	}
	for (uint64_t trip = 0; trip < trips; trip++) {
		if (per_second && trip % 16 == 0)
			sleep_until(start_ns + trip * SECOND_NS / per_second);
		if (write(ping[1], &byte, 1) != 1 || read(pong[0], &byte, 1) != 1)
			err(1, "passing the byte");
	}
	close(ping[1]);
	wait(NULL);
	return 0;
}
