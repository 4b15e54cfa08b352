#include "analysis/read/bytes/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>

ssize_t extent_read(const struct extent *extent, uint64_t at, void *data, size_t size)
{
	size_t done = 0;

	size = at < extent->size ? MIN(size, extent->size - at) : 0;
	while (done < size) {
		ssize_t got = pread(extent->fd, (char *)data + done, size - done,
				    extent->offset + at + done);

		if (got < 0 && errno != EINTR)
			return -1;
		if (got == 0)
			break;
		done += MAX(got, 0);
	}
	return done;
}

static int spool_failure(struct error *err)
{
	return error_errno(err, "writing a temporary file in %s (TMPDIR names another folder)",
			   g_get_tmp_dir());
}

static FILE *open_unnamed(void)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), "ringtap-XXXXXX", NULL);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return NULL;
	unlink(path);
	return fdopen(fd, "w");
}

int spool_write(struct spool *spool, const void *data, size_t size, struct error *err)
{
	if (!spool->file)
		spool->file = open_unnamed();
	if (!spool->file || (size && fwrite(data, size, 1, spool->file) != 1))
		return spool_failure(err);
	spool->size += size;
	return 0;
}

int spool_blank(struct spool *spool, uint64_t start, size_t size, struct error *err)
{
	g_autofree void *zeros = g_malloc0(size);

	if (spool->file && fseeko(spool->file, (off_t)start, SEEK_SET) != 0)
		return spool_failure(err);
	spool->size = start;
	return spool_write(spool, zeros, size, err);
}

int spool_extent(struct spool *spool, uint64_t start, struct extent *extent, struct error *err)
{
	if (spool->file && fflush(spool->file) != 0)
		return spool_failure(err);
	*extent = (struct extent){ spool->file ? fileno(spool->file) : -1, start,
				   spool->size - start };
	return 0;
}

void spool_deinit(struct spool *spool)
{
	if (spool->file)
		fclose(TAKE(spool->file));
}
