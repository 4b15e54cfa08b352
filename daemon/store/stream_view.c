#include "daemon/store/stream_view.h"

#include <errno.h>

int stream_view_copy(struct stream_view *copy, const struct stream_view *view, struct error *err)
{
	struct stream_span *damage = NULL;

	if (view->damage_count) {
		damage = calloc(view->damage_count, sizeof(*damage));
		if (!damage)
			return error_set(err, ENOMEM, "out of memory for reading the store");
		memcpy(damage, view->damage, view->damage_count * sizeof(*damage));
	}
	*copy = *view;
	copy->fd = -1;
	copy->damage = damage;
	return 0;
}

void stream_view_deinit(struct stream_view *view)
{
	closep(&view->fd);
	free(TAKE(view->damage));
	view->damage_count = 0;
}

/* Makes all from the tail to `to` damage, which joins any that ends at the tail. */
static int pass_damage(struct stream_view *view, uint64_t to, struct chunk_totals after,
		       uint64_t last_ts, struct error *err)
{
	size_t count = view->damage_count;
	struct stream_span *damage = view->damage;

	if (!count || damage[count - 1].to != view->tail) {
		if (powerof2(count) &&
		    !(damage = reallocarray(damage, MAX(2 * count, 1), sizeof(*damage))))
			return error_set(err, ENOMEM, "out of memory for reading the store");
		damage[count++] = (struct stream_span){
			.from = view->tail,
			.chunk = { .first_ts = view->last_ts,
				   .before = view->total,
				   .previous_size = view->last_size },
			.is_damaged = true,
		};
	}
	damage[count - 1].to = view->tail = to;
	damage[count - 1].after = view->total = after;
	damage[count - 1].chunk.last_ts = MAX(last_ts, view->last_ts);
	view->damage = damage;
	view->damage_count = count;
	return 0;
}

/* Takes in what begins at the tail, or the next chunk and the damage before it. */
static int survey_next(struct stream_view *view, uint64_t end, bool is_thorough,
		       struct chunk_reader *reader, struct error *err)
{
	const uint64_t count = chunk_totals_count(view->total);
	const bool follows_damage =
		view->damage_count && view->damage[view->damage_count - 1].to == view->tail;
	uint64_t at = view->tail;
	struct chunk chunk;
	int result = chunk_find(view->fd, &at, end, count, &chunk, err);

	if (result <= 0)
		return result ?: pass_damage(view, end, view->total, UINT64_MAX, err);
	if ((at > view->tail || (follows_damage && chunk_totals_count(chunk.before) > count)) &&
	    pass_damage(view, at, chunk.before, chunk.first_ts, err) < 0)
		return error_result(err);
	at += chunk_size(&chunk);
	if (at > end || chunk_totals_count(chunk.before) != chunk_totals_count(view->total))
		result = -EBADMSG;
	else if (is_thorough || at == end)
		result = chunk_reader_load(reader, view->fd, view->tail, &chunk, err);
	if (result == -EBADMSG)
		result = pass_damage(view, MIN(at, end), chunk_totals_after(&chunk), chunk.last_ts,
				     err);
	view->tail = MIN(at, end);
	view->last_size = chunk_size(&chunk);
	view->total = chunk_totals_after(&chunk);
	view->last_ts = MAX(view->last_ts, chunk.last_ts);
	return MIN(result, 0);
}

int stream_view_survey(struct stream_view *view, bool is_thorough, struct chunk_reader *reader,
		       struct error *err)
{
	struct stream_view found = { .fd = view->fd,
				     .head = view->head,
				     .tail = view->head,
				     .evicted = view->evicted,
				     .total = view->evicted,
				     .horizon = view->horizon,
				     .last_ts = view->horizon,
				     .pending_lost = view->pending_lost,
				     .is_cut_short = view->is_cut_short };

	while (found.tail < view->tail) {
		if (survey_next(&found, view->tail, is_thorough, reader, err) < 0) {
			free(found.damage);
			return error_result(err);
		}
	}
	stream_view_expect(&found, chunk_totals_count(view->total) + view->pending_lost);
	free(view->damage);
	*view = found;
	return 0;
}

void stream_view_expect(struct stream_view *view, uint64_t count)
{
	if (count <= chunk_totals_count(view->total) + view->pending_lost)
		return;
	view->pending_lost = count - chunk_totals_count(view->total);
	view->is_cut_short = true;
}

static int compare_with_damage(const void *offset, const void *element)
{
	const struct stream_span *damage = element;
	const uint64_t at = *(const uint64_t *)offset;

	return at < damage->from ? -1 : at >= damage->to;
}

static const struct stream_span *damage_at(const struct stream_view *view, uint64_t offset)
{
	return view->damage_count ? bsearch(&offset, view->damage, view->damage_count,
					    sizeof(*view->damage), compare_with_damage)
				  : NULL;
}

int stream_view_span_at(const struct stream_view *view, uint64_t from, struct stream_span *span,
			struct error *err)
{
	const struct stream_span *damage = damage_at(view, from);
	struct chunk chunk;

	if (damage)
		*span = *damage;
	else if (chunk_read_header(view->fd, from, &chunk, err) == 0)
		*span = (struct stream_span){ from, from + chunk_size(&chunk), chunk,
					      chunk_totals_after(&chunk), false };
	else
		return error_result(err);
	return 0;
}

/* `size` is that of the chunk that ends at `to`, unless damage does. */
static int span_before(const struct stream_view *view, uint64_t to, uint32_t size,
		       struct stream_span *span, struct error *err)
{
	if (damage_at(view, to - 1))
		size = 1;
	if (size == 0 || size > to - view->head)
		return error_set(err, EBADMSG, "the store is damaged");
	if (stream_view_span_at(view, to - size, span, err) < 0)
		return error_result(err);
	return span->to == to ? 0 : error_set(err, EBADMSG, "the store is damaged");
}

int stream_view_last_span(const struct stream_view *view, struct stream_span *span,
			  struct error *err)
{
	return span_before(view, view->tail, view->last_size, span, err);
}

int stream_view_step_back(const struct stream_view *view, struct stream_span *span,
			  struct error *err)
{
	return span_before(view, span->from, span->chunk.previous_size, span, err);
}
