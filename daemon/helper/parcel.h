/* What passes between the daemon and the helper: a number, a struct and perhaps a descriptor. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct parcel {
	void *data;
	size_t size;
	int fd; /* -1 for none */
};

/* Never waits. Returns 0, or -1 with errno set. */
int parcel_send(int socket, int32_t number, const struct parcel *parcel);
/*
 * Waits for one. Fills at most parcel->size bytes and returns how many; the descriptor is the
 * caller's. Returns -1 once the other end has closed, or if it sent something else.
 */
ssize_t parcel_receive(int socket, int32_t *number, struct parcel *parcel);
