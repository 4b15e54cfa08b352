#include "daemon/helper/parcel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "common/util/macros.h"

/* Without CMSG_SPACE's padding, which has room for a second descriptor. */
union rights {
	struct cmsghdr header;
	char bytes[CMSG_LEN(sizeof(int))];
};

int parcel_send(int socket, int32_t number, const struct parcel *parcel)
{
	struct iovec parts[] = { { &number, sizeof(number) }, { parcel->data, parcel->size } };
	union rights rights = { .header = { .cmsg_len = sizeof(rights.bytes),
					    .cmsg_level = SOL_SOCKET,
					    .cmsg_type = SCM_RIGHTS } };
	const struct msghdr message = { .msg_iov = parts,
					.msg_iovlen = ARRAY_SIZE(parts),
					.msg_control = &rights,
					.msg_controllen =
						parcel->fd < 0 ? 0 : sizeof(rights.bytes) };

	memcpy(CMSG_DATA(&rights.header), &parcel->fd, sizeof(int));
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -1 : 0;
}

ssize_t parcel_receive(int socket, int32_t *number, struct parcel *parcel)
{
	struct iovec parts[] = { { number, sizeof(*number) }, { parcel->data, parcel->size } };
	union rights rights = { .bytes = { 0 } };
	struct msghdr message = { .msg_iov = parts,
				  .msg_iovlen = ARRAY_SIZE(parts),
				  .msg_control = &rights,
				  .msg_controllen = sizeof(rights.bytes) };
	const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

	parcel->fd = -1;
	if (rights.header.cmsg_type == SCM_RIGHTS)
		memcpy(&parcel->fd, CMSG_DATA(&rights.header), sizeof(int));
	if (size >= (ssize_t)sizeof(*number) && !(message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
		return size - (ssize_t)sizeof(*number);
	closep(&parcel->fd);
	return -1;
}
