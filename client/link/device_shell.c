#include "client/link/device_shell.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "client/util/program.h"
#include "common/util/units.h"

__asm__(".pushsection .rodata\n"
	"device_script:\n"
	".incbin \"client/link/device_shell.sh\"\n"
	".byte 0\n"
	".popsection");
extern const char device_script[] __attribute__((visibility("hidden")));

static const char *const program_names[] = { "ringtap", "ringtapd" };

/* NULL unless `make static-all` builds for what `uname -m` calls `machine`. */
static const char *processor_of(const char *machine)
{
	static const char *const known[][2] = { { "x86_64", "amd64" },
						{ "aarch64*", "arm64" },
						{ "armv[78]*", "arm" } };

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (fnmatch(known[i][0], machine, 0) == 0)
			return known[i][1];
	return NULL;
}

static int map_program(struct device_shell *shell, size_t index, struct error *err)
{
	const char *processor = processor_of(shell->machine);
	char name[96];
	struct stat status;
	void *data;

	snprintf(name, sizeof(name), "devices/%s/%s", processor ?: shell->machine,
		 program_names[index]);

	CLEANUP(freep) char *path = program_find_own(name, "../libexec/ringtap");
	CLEANUP(closep) int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (!path && processor)
		return error_set(err, ENOENT,
				 "%s has no ringtap, and this one has no programs for %s to send: "
				 "build them with 'make static-all', or install ringtap-static",
				 shell->host, processor);
	if (!path)
		return error_set(err, ENOENT,
				 "%s has no ringtap, and 'make static-all' does not build for its "
				 "%s: run 'make static CC=COMPILER BUILD=build/%s "
				 "DEVICES=build/devices', or install ringtap there",
				 shell->host, shell->machine, shell->machine);
	if (fd < 0 || fstat(fd, &status) < 0 ||
	    (data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)) == MAP_FAILED)
		return error_errno(err, "cannot read '%s'", path);
	shell->programs[index] = (struct span){ data, status.st_size };
	return 0;
}

static int offer_programs(struct device_shell *shell, struct link *link, struct error *err)
{
	uint64_t hash = 0;
	char line[80];

	for (size_t i = 0; i < ARRAY_SIZE(program_names); i++) {
		if (map_program(shell, i, err) < 0)
			return error_result(err);
		hash = XXH64(shell->programs[i].data, shell->programs[i].length, hash);
	}
	snprintf(line, sizeof(line), "v%016" PRIx64 " %zu %zu\n", hash, shell->programs[0].length,
		 shell->programs[1].length);
	return link_write(link, line, strlen(line), err);
}

/* `request` is "NAME OFFSET SIZE". */
static int send_piece(const struct device_shell *shell, char *request, struct link *link,
		      struct error *err)
{
	const bool is_daemon = strcmp(strsep(&request, " "), program_names[1]) == 0;
	const struct span program = shell->programs[is_daemon];
	const size_t offset = request ? strtoul(request, &request, 10) : 0;
	const size_t size = request ? strtoul(request, NULL, 10) : 0;

	if (!size || offset > program.length || size > program.length - offset)
		return error_set(err, EPROTO, "its shell asked for what no program holds");
	if (!is_daemon && offset == 0 && !shell->uninstalls && isatty(STDERR_FILENO))
		fprintf(stderr, "Sending ringtap to %s (%s); 'uninstall' removes it.\n",
			shell->host,
			format_size(shell->programs[0].length + shell->programs[1].length).text);
	return link_write(link, program.data + offset, size, err);
}

static int send_script(const struct device_shell *shell, struct link *link, struct error *err)
{
	/* Whatever happens, the shell must not take what follows for commands. */
	const char *last = shell->uninstalls ? "uninstall; exit\n" : "serve; exit\n";

	link->pulse->listens = !shell->uninstalls;
	return link_write(link, device_script, strlen(device_script), err)
		       ?: link_write(link, last, strlen(last), err);
}

int device_shell_answer(struct device_shell *shell, const struct message *message,
			struct link *link, struct error *err)
{
	CLEANUP(freep) char *line = strndup(message->data, message->size);
	char *rest = line;
	const char *verb = strsep(&rest, " ") ?: "";

	if (!strcmp(verb, "ready"))
		return send_script(shell, link, err);
	if (!strcmp(verb, "machine") && rest && !*shell->machine &&
	    sscanf(rest, "%31[A-Za-z0-9_]", shell->machine) == 1)
		return offer_programs(shell, link, err);
	if (!strcmp(verb, "send") && rest)
		return send_piece(shell, rest, link, err);
	if (!strcmp(verb, "lacks") && rest)
		return error_set(err, ENOENT, "%s has no ringtap, and no '%s' to receive it with",
				 shell->host, rest);
	if (!strcmp(verb, "no-place"))
		return error_set(err, ENOSPC,
				 "%s has no folder in which this user can store and run programs, "
				 "and mounting one failed: make room, or log in as root",
				 shell->host);
	if (!strcmp(verb, "kept"))
		return error_set(err, EBUSY, "ringtap stays on %s", shell->host);
	if (strcmp(verb, "uninstalled") != 0 || !rest)
		return error_set(err, EPROTO, "its shell's answer is garbled");
	shell->has_uninstalled = !*rest;
	return *rest ? error_set(err, EIO, "cannot remove '%s' on %s", rest, shell->host) : 0;
}

void device_shell_deinit(struct device_shell *shell)
{
	for (size_t i = 0; i < ARRAY_SIZE(shell->programs); i++)
		if (shell->programs[i].data)
			munmap((void *)shell->programs[i].data, shell->programs[i].length);
}
