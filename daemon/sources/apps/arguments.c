#include "daemon/sources/apps/arguments.h"

#include <elf.h>
#include <errno.h>

/* Only this processor's: the code of another is data to an emulator, which a probe would spoil. */
static const struct convention {
	uint16_t machine;
	uint8_t word_bytes;
	const char *arguments[6];
} conventions[] = {
#if defined(__x86_64__) || defined(__i386__)
	{ EM_X86_64, 8, { "%di", "%si", "%dx", "%cx", "%r8", "%r9" } },
	{ EM_386, 4, { "+4(%sp)", "+8(%sp)", "+12(%sp)", "+16(%sp)", "+20(%sp)", "+24(%sp)" } },
#elif defined(__aarch64__) || defined(__arm__)
	{ EM_AARCH64, 8, { "%x0", "%x1", "%x2", "%x3", "%x4", "%x5" } },
	{ EM_ARM, 4, { "%r0", "%r1", "%r2", "%r3", "+0(%sp)", "+4(%sp)" } },
#else
	{ EM_RISCV, 8, { "%a0", "%a1", "%a2", "%a3", "%a4", "%a5" } },
#endif
};

/* In words. */
enum {
	PROXY_ID = 2, /* struct wl_proxy begins with an interface, which begins with its name */
	PRESENT_SWAPCHAINS = 5, /* of VkPresentInfoKHR */
};

static void describe_wayland(const struct convention *convention, const struct present_call *call,
			     struct probe_order *order)
{
	const char *proxy = convention->arguments[0];
	const int length =
		snprintf(order->arguments, sizeof(order->arguments),
			 APP_FIELD_SURFACE "=+%u(%s):u32 " APP_FIELD_OPCODE
					   "=%s:u32 " APP_FIELD_INTERFACE "=+0(+0(+0(%s))):string",
			 PROXY_ID * convention->word_bytes, proxy, convention->arguments[1], proxy);

	if (call->event == APP_WAYLAND_ATTACH)
		snprintf(order->arguments + length, sizeof(order->arguments) - length,
			 " " APP_FIELD_BUFFER "=+0(%s):u%u", convention->arguments[call->argument],
			 8U * convention->word_bytes);
}

int arguments_describe(const struct found_calls *found, size_t index,
		       unsigned int kernel_word_bytes, struct probe_order *order, struct error *err)
{
	const struct present_call *call = &present_calls[index];
	const struct convention *convention = NULL;
	/* The kernel follows only pointers of its own size. */
	const bool follows = found->word_bytes == kernel_word_bytes;

	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++)
		if (conventions[i].machine == found->machine &&
		    conventions[i].word_bytes == found->word_bytes)
			convention = &conventions[i];
	if (!convention)
		return error_set(err, ENOTSUP, "it is for another processor");
	if (found->machine == EM_ARM && (!follows || found->offsets[index] % 2))
		return error_set(err, ENOTSUP, "this kernel cannot probe its instruction set");
	if (app_event_filter(call->event) && !follows)
		return error_set(err, ENOTSUP,
				 "this kernel cannot read a 32-bit program's requests");

	if (app_event_filter(call->event))
		describe_wayland(convention, call, order);
	else if (call->event == APP_VULKAN_PRESENT && follows)
		snprintf(order->arguments, sizeof(order->arguments),
			 APP_FIELD_SURFACE "=+0(+%u(%s)):u32",
			 PRESENT_SWAPCHAINS * convention->word_bytes,
			 convention->arguments[call->argument]);
	else /* for Vulkan, the queue has to do */
		snprintf(order->arguments, sizeof(order->arguments), APP_FIELD_SURFACE "=%s:u32",
			 convention->arguments[call->event == APP_VULKAN_PRESENT ? 0
										 : call->argument]);
	return 0;
}
