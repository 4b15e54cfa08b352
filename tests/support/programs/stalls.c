/*
 * Flips pages, and stalls seeded random frames for a known cause. For each stall it prints the
 * cause, and its start and end on the monotonic clock. Nothing in a trace gives the cause away: all
 * frames have the same marker. Needs the emulated device.
 *
 * DISK is read directly, and should be throttled for this process.
 */
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "tests/support/programs/display.h"
#include "tests/support/programs/workload.h"

#define MARKER_PATH "/sys/kernel/tracing/trace_marker"
#define STALL_NS (200 * MILLISECOND_NS)
#define DRAW_NS (2 * MILLISECOND_NS)
#define GPU_NS (2 * MILLISECOND_NS)

enum {
	REFRESH_HZ = 60,
	DISK_BLOCK = 4096,
	SPINS_PER_CLOCK_READ = 20000,
};

enum stall {
	STALL_CPU,
	STALL_PREEMPTED,
	STALL_BLOCKED,
	STALL_IO,
	STALL_FENCE,
	STALL_NONE,
};

static const char *const stall_names[] = { "cpu", "preempted", "blocked", "io", "fence" };

struct game {
	struct display display;
	int marker, disk;
	unsigned int frame;
	pthread_mutex_t assets;
	sem_t wake_hog, wake_loader, assets_taken, wake_gpu;
	uint32_t fence;
	uint64_t fence_due_ns;
};

static __attribute__((noinline)) void spin(uint64_t duration_ns)
{
	uint64_t end_ns = monotonic_ns() + duration_ns;

	while (monotonic_ns() < end_ns)
		for (volatile int i = 0; i < SPINS_PER_CLOCK_READ; i++)
			continue;
}

static void await(sem_t *semaphore)
{
	TEMP_FAILURE_RETRY(sem_wait(semaphore));
}

static void stay_on_first_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
		err(1, "choosing a CPU");
}

static void *run_hog(void *context)
{
	struct game *game = context;

	stay_on_first_cpu();
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 10 }) < 0)
		err(1, "asking for real-time priority");
	for (;;) {
		await(&game->wake_hog);
		spin(STALL_NS);
	}
	return NULL;
}

static void *run_loader(void *context)
{
	struct game *game = context;

	for (;;) {
		await(&game->wake_loader);
		pthread_mutex_lock(&game->assets);
		sem_post(&game->assets_taken);
		sleep_until(monotonic_ns() + STALL_NS);
		pthread_mutex_unlock(&game->assets);
	}
	return NULL;
}

static void *run_gpu(void *context)
{
	struct game *game = context;

	for (;;) {
		await(&game->wake_gpu);
		sleep_until(game->fence_due_ns);
		display_signal_fence(&game->display, game->fence);
	}
	return NULL;
}

static void start_thread(const char *name, void *(*run)(void *), struct game *game)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, run, game);
	if (errno)
		err(1, "starting %s", name);
	pthread_setname_np(thread, name);
}

static void read_disk(struct game *game)
{
	static char block[DISK_BLOCK] __attribute__((aligned(DISK_BLOCK)));
	uint64_t end_ns = monotonic_ns() + STALL_NS;

	while (monotonic_ns() < end_ns)
		if (read(game->disk, block, sizeof(block)) != sizeof(block))
			err(1, "reading the disk");
}

static void draw(struct game *game, enum stall stall)
{
	spin(stall == STALL_CPU ? STALL_NS : DRAW_NS);
	if (stall == STALL_PREEMPTED)
		sem_post(&game->wake_hog);
	if (stall == STALL_IO)
		read_disk(game);
	if (stall == STALL_BLOCKED) {
		sem_post(&game->wake_loader);
		await(&game->assets_taken);
	}
	pthread_mutex_lock(&game->assets);
	pthread_mutex_unlock(&game->assets);
}

static void show_frame(struct game *game, enum stall stall)
{
	int buffer = ++game->frame % DISPLAY_BUFFERS;
	uint64_t start_ns = monotonic_ns();

	dprintf(game->marker, "B|%d|frame", getpid());
	draw(game, stall);
	game->fence = display_attach_fence(&game->display, buffer);
	display_queue_flip(&game->display, buffer);
	game->fence_due_ns = monotonic_ns() + (stall == STALL_FENCE ? STALL_NS : GPU_NS);
	sem_post(&game->wake_gpu);
	dprintf(game->marker, "E|%d", getpid());
	display_await_flip(&game->display);
	if (stall != STALL_NONE)
		printf("%s %" PRIu64 " %" PRIu64 "\n", stall_names[stall], start_ns,
		       monotonic_ns());
}

/* From `least` to one and a half times as many. */
static void show_calm_frames(struct game *game, uint64_t least)
{
	for (uint64_t count = least + random() % (least / 2 + 1); count; count--)
		show_frame(game, STALL_NONE);
}

/* Each run of five holds every cause once, so that a short test meets them all. */
static enum stall next_stall(enum stall deck[STALL_NONE], uint64_t number)
{
	size_t dealt = number % STALL_NONE, pick = dealt + random() % (STALL_NONE - dealt);
	enum stall stall = deck[pick];

	deck[pick] = deck[dealt];
	deck[dealt] = stall;
	return stall;
}

int main(int argc, char **argv)
{
	static struct game game = { .assets = PTHREAD_MUTEX_INITIALIZER };
	enum stall deck[] = { STALL_CPU, STALL_PREEMPTED, STALL_BLOCKED, STALL_IO, STALL_FENCE };

	if (argc != 5)
		errx(2, "usage: stalls COUNT SEED FRAMES_BETWEEN DISK");

	uint64_t count = parse_number(argv[1]), between = parse_number(argv[3]);

	srandom(parse_number(argv[2]));
	game.marker = open(MARKER_PATH, O_WRONLY | O_CLOEXEC);
	if (game.marker < 0)
		err(1, "opening " MARKER_PATH);
	game.disk = open(argv[4], O_RDONLY | O_DIRECT | O_CLOEXEC);
	if (game.disk < 0)
		err(1, "opening %s", argv[4]);
	sem_init(&game.wake_hog, 0, 0);
	sem_init(&game.wake_loader, 0, 0);
	sem_init(&game.assets_taken, 0, 0);
	sem_init(&game.wake_gpu, 0, 0);
	display_open(&game.display, REFRESH_HZ);
	start_thread("hog", run_hog, &game);
	start_thread("loader", run_loader, &game);
	start_thread("gpu", run_gpu, &game);
	stay_on_first_cpu();

	show_calm_frames(&game, between);
	for (uint64_t number = 0; number < count; number++) {
		show_frame(&game, next_stall(deck, number));
		show_calm_frames(&game, between);
	}
	return 0;
}
