/*
 * Ends the program with one clear message when memory runs out, wherever that happens. Left to
 * themselves, GLib would abort, and json-c would put `null` in place of a value. So these take the
 * place of the C library's allocators, for every library in the process, and never return NULL.
 */
#include <stdatomic.h>
#include <stdlib.h>

#include "common/util/output_file.h"

/* A sanitizer has allocators of its own. */
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)

/* glibc exports its own under these names too. */
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *memory, size_t size) __asm__("__libc_realloc");
void *libc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static void *checked(void *memory)
{
	static const char message[] =
		"ringtap: out of memory; take a part of the trace, with --from and --to\n";
	static atomic_flag is_ending = ATOMIC_FLAG_INIT;

	if (memory)
		return memory;
	/* Threads run out together. The first speaks for all. */
	while (atomic_flag_test_and_set(&is_ending))
		pause();
	output_file_discard_latest();
	write_all(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(EXIT_FAILURE);
}

void *malloc(size_t size)
{
	return checked(libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
	return checked(libc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
	return size ? checked(libc_realloc(ptr, size)) : libc_realloc(ptr, 0);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	*memptr = checked(libc_memalign(alignment, size));
	return 0;
}

#endif
