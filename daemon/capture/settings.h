/* The daemon's command line. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* What one user may have at once. */
struct quota {
	uint64_t captures, fetches;
	uint64_t memory_bytes, disk_bytes;
};

struct settings {
	char run_path[PATH_MAX];  /* in memory, and gone after a reboot */
	char disk_path[PATH_MAX]; /* made when first needed */
	const char *tracefs;      /* NULL to find it */
	const char *sets_dir, *policy_dir;
	const char *group, *feedback_group;
	bool is_private, has_sandbox;
	uint64_t idle_exit_ms; /* 0 to stay */
	uint64_t lifetime_ms;  /* of a stopped capture in memory */
	uint64_t reader_timeout_ms;
	struct quota user_quota, root_quota;
};

/* Exits after --help, --version or a mistake. The strings last for ever. */
void settings_parse(struct settings *settings, int argc, const char **argv);
