/*
 * Chrome's compositors: one for each page or window, which draws at a BeginFrame if anything has
 * changed; and the GPU process, which puts their frames on the screen.
 */
#include "analysis/frames/adapters/beat.h"
#include "common/util/units.h"

/* Events of one BeginFrame may precede it by this. */
#define SLACK_NS NS_PER_MS

enum {
	/* The first of each pair is of DevTools' timeline, and the second of the category cc. */
	DRAW,
	CC_DRAW,
	TICK,
	CC_TICK,
	REQUEST,
	CC_REQUEST,
	NEED,
	OLD_NEED,
	ACTIVATE,
	ABORT,
	DROP,
	SCREEN_DRAW,
	SCREEN_SWAP,
};

enum {
	TREE,
	DETAIL,
};

enum {
	/* From the last dropped frame, or from the main thread's result, to the draw. */
	TICKS_TO_DRAW = 2
};

/* One layer tree, as far as the notes have been read. */
struct tree {
	uint64_t id;
	struct draft *draft;
	GArray *ticks;          /* since its last frame */
	uint64_t drawn_tick_ns; /* of that frame; 0 if it has rested since */
	bool rests, reports_drops;
	uint64_t woke_ns, request_ns;
	/* Since when the frame to come has been held up, and the tick at which that last showed. */
	uint64_t wanted_ns;
	size_t wanted_ticks;
};

struct compositor {
	GArray *beat;
	GArray *trees;
	size_t latest; /* the tree of the notes that name none */
	GPtrArray *drafts;
	const struct note *first_draw;
};

static struct tree *tree_of(struct compositor *compositor, const struct note *note)
{
	const struct note *draw = compositor->first_draw;
	const uint64_t id = draw->sign == DRAW ? note->values[TREE] : NOTE_NO_VALUE;
	GArray *trees = compositor->trees;
	size_t i = id == NOTE_NO_VALUE ? compositor->latest : 0;

	while (id != NOTE_NO_VALUE && i < trees->len &&
	       g_array_index(trees, struct tree, i).id != id)
		i++;
	if (i == trees->len) {
		struct tree tree = { id,
				     draft_add(compositor->drafts, DRAFT_APPLICATION,
					       draw->thread->process, draw->name,
					       "its compositor's %s", draw->name),
				     .ticks = NEW_ARRAY(uint64_t) };

		tree.draft->on_demand = true;
		tree.draft->part = g_strdup_printf("layer tree %" G_GUINT64_FORMAT, id);
		g_array_append_val(trees, tree);
	}
	compositor->latest = i;
	return &g_array_index(trees, struct tree, i);
}

static bool is_held_up(const struct tree *tree)
{
	return tree->wanted_ns && tree->ticks->len <= tree->wanted_ticks + TICKS_TO_DRAW;
}

/*
 * The first BeginFrame that the frame could have had. After a draw, a compositor takes one more
 * before it rests. So if it is that one which draws, however late it comes, it was wanted in time.
 */
static uint64_t due_ns(const struct tree *tree, uint64_t draw_ns, uint64_t refresh_ns)
{
	uint64_t tick_ns = beat_before(tree->ticks, draw_ns) ?: draw_ns;

	if (is_held_up(tree))
		tick_ns = beat_after(tree->ticks, minus(tree->wanted_ns, SLACK_NS)) ?: tick_ns;
	if (tree->drawn_tick_ns && tick_ns == beat_after(tree->ticks, 0) &&
	    tick_ns > tree->drawn_tick_ns + refresh_ns + refresh_ns / 2)
		tick_ns = tree->drawn_tick_ns + refresh_ns;
	return MIN(MAX(tick_ns, tree->woke_ns), draw_ns);
}

static void add_frame(const struct compositor *compositor, struct tree *tree,
		      const struct note *note)
{
	struct frame_mark mark = mark_of(note);
	GArray *marks = tree->draft->marks;

	mark.refresh_ns = beat_refresh_ns(compositor->beat, note->start_ns);
	if (!tree->ticks->len && marks->len &&
	    mark.ts_ns < draft_mark(tree->draft, marks->len - 1)->ts_ns + mark.refresh_ns / 2)
		return;
	mark.work_start_ns = due_ns(tree, mark.ts_ns, mark.refresh_ns);
	mark.work_end_ns = mark.ts_ns;
	mark.unfinished = false;
	g_array_append_val(marks, mark);
	tree->drawn_tick_ns = beat_before(tree->ticks, mark.ts_ns);
	tree->wanted_ns = 0;
	g_array_set_size(tree->ticks, 0);
}

static void note_need(struct tree *tree, const struct note *note)
{
	const bool needs = note->values[DETAIL] && note->values[DETAIL] != NOTE_NO_VALUE;

	if (tree->rests || !needs) {
		tree->woke_ns = note->start_ns;
		tree->drawn_tick_ns = tree->wanted_ns = 0;
	}
	tree->rests = !note->values[DETAIL];
}

/* Versions that number their BeginFrames also say which they dropped. Others leave it to us. */
static void read_note(struct compositor *compositor, const struct note *note)
{
	const unsigned int cc = compositor->first_draw->sign == CC_DRAW;
	struct tree *tree = tree_of(compositor, note);

	if (note->sign == DRAW + cc) {
		add_frame(compositor, tree, note);
	} else if (note->sign == TICK + cc) {
		beat_add(tree->ticks, note->start_ns);
		tree->reports_drops |= note->values[DETAIL] != NOTE_NO_VALUE;
	} else if (note->sign == NEED || note->sign == OLD_NEED) {
		note_need(tree, note);
	} else if (note->sign == REQUEST + cc || note->sign == ABORT) {
		tree->request_ns = note->sign == ABORT ? 0 : note->start_ns;
	} else if (note->sign == ACTIVATE && !tree->reports_drops && tree->request_ns) {
		tree->wanted_ns = TAKE_VALUE(tree->request_ns, 0);
		tree->wanted_ticks = minus(tree->ticks->len, 1);
	} else if (note->sign == DROP) {
		tree->wanted_ns = is_held_up(tree) ? tree->wanted_ns : note->start_ns;
		tree->wanted_ticks = tree->ticks->len;
	}
}

/* Others' instants may have these names, but only Chrome's have a layer tree. */
static const struct note *first_draw(const GArray *notes)
{
	for (size_t i = 0; i < notes->len; i++)
		if (note_at(notes, i)->sign == DRAW &&
		    note_at(notes, i)->values[TREE] != NOTE_NO_VALUE)
			return note_at(notes, i);
	return first_note(notes, CC_DRAW);
}

static void find_trees(const GArray *notes, GPtrArray *drafts, void *any_beat)
{
	const struct note *draw = first_draw(notes);
	g_autoptr(GArray) beat = beat_of_sign(notes, draw && draw->sign == DRAW ? TICK : CC_TICK);
	g_autoptr(GArray) trees = NEW_ARRAY(struct tree);
	struct compositor compositor = { beat, trees, 0, drafts, draw };

	if (draw && !beat->len) {
		draft_of_signs(notes, drafts, draw->sign, draw->sign, "its compositor's");
		return;
	}
	for (size_t i = 0; draw && i < notes->len; i++)
		if (note_at(notes, i)->sign < SCREEN_DRAW)
			read_note(&compositor, note_at(notes, i));
	for (size_t i = 0; i < trees->len; i++) {
		struct tree *tree = &g_array_index(trees, struct tree, i);

		tree->draft->refresh_ns = draft_usual_refresh_ns(tree->draft);
		if (tree->reports_drops && is_held_up(tree))
			tree->draft->next.work_start_ns = tree->wanted_ns;
		g_array_unref(tree->ticks);
	}
	if (draw && beat->len > ((GArray *)any_beat)->len)
		g_array_append_vals(g_array_set_size(any_beat, 0), beat->data, beat->len);
}

/* Where the compositors tell when a frame was wanted, the screen answers for its own work alone. */
static void find_screen(const GArray *notes, GPtrArray *drafts, void *beat)
{
	const struct note *tick = first_note(notes, TICK);
	const bool swaps = !first_note(notes, SCREEN_DRAW);
	struct draft *draft =
		draft_of_signs(notes, drafts, SCREEN_DRAW, SCREEN_SWAP, "the display compositor's");

	if (first_note(notes, CC_TICK) || (tick && tick->values[TREE] != NOTE_NO_VALUE))
		drafts_bar(drafts, note_at(notes, 0)->thread->process);
	if (!draft)
		return;
	draft_merge_bursts(draft);
	draft->kind = DRAFT_COMPOSITOR;
	draft->on_demand = ((GArray *)beat)->len;
	for (size_t i = 0; draft->on_demand && i < draft->marks->len; i++) {
		struct frame_mark *mark = draft_mark(draft, i);

		mark->work_start_ns = mark->ts_ns;
		mark->ts_ns = mark->event_ns = MAX(mark->work_end_ns, i ? mark[-1].ts_ns : 0);
		mark->refresh_ns = beat_refresh_ns(beat, mark->ts_ns);
		/* A swap waits for the display. */
		mark->demand.waited_ns = swaps ? mark->refresh_ns : 0;
	}
	draft->refresh_ns = draft_usual_refresh_ns(draft);
}

static void find(GArray *notes, GPtrArray *drafts)
{
	g_autoptr(GArray) beat = NEW_ARRAY(uint64_t);

	for_each_process(notes, drafts, find_trees, beat);
	for_each_process(notes, drafts, find_screen, beat);
}

#define OF_TREE(names, detail)                                                                     \
	{                                                                                          \
		SIGN_SLICE, names, .fields = { "layerTreeId", detail }                             \
	}

const struct adapter chrome_adapter = {
	(const struct sign[]){
		[DRAW] = OF_TREE("DrawFrame", NULL),
		[CC_DRAW] = OF_TREE(
			"LayerTreeHostImpl::DrawLayers|LayerRendererChromium::drawLayers", NULL),
		[TICK] = OF_TREE("BeginFrame", "frameSeqId"),
		[CC_TICK] = OF_TREE("Scheduler::BeginImplFrame|ThreadProxy::BeginFrameOnImplThread",
				    NULL),
		[REQUEST] = OF_TREE("RequestMainThreadFrame", NULL),
		[CC_REQUEST] = OF_TREE("*::ScheduledActionSendBeginMainFrame|*::"
				       "ScheduledActionSendBeginFrameToMainThread",
				       NULL),
		[NEED] = OF_TREE("NeedsBeginFrameChanged", "needsBeginFrame"),
		[OLD_NEED] = OF_TREE("*::SetNeedsBeginFrame|*::SetVisibleOnImplThread", "enable"),
		[ACTIVATE] = OF_TREE("ActivateLayerTree|*::ActivateSyncTree|*::ActivatePendingTree",
				     NULL),
		[ABORT] = OF_TREE("Scheduler::BeginMainFrameAborted", NULL),
		[DROP] = OF_TREE("DroppedFrame", NULL),
		[SCREEN_DRAW] = { SIGN_SLICE, .name = "DirectRenderer::DrawFrame" },
		[SCREEN_SWAP] = { SIGN_SLICE,
				  .name = "GLES2Decoder*::DoSwapBuffers|SkiaOutputSurfaceImplOnGpu:"
					  ":"
					  "SwapBuffers|GpuCommandBufferStub::OnSwapBuffers" },
		{},
	},
	find,
};
