#include "daemon/helper/probing.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "common/util/units.h"
#include "daemon/helper/helper.h"

/* Of a table of symbols, which is read whole. */
#define MAX_TABLE_BYTES (64 * MIB)

DEFINE_CLEANUP(Elf *, elf_end)

static int held_file = -1; /* of a worker of the opener's */

static bool may_be_unmounted(uint64_t device)
{
	static const char *const lasting[] = { "", "usr", "var", "opt", "home", "tmp", "run" };

	for (size_t i = 0; i < ARRAY_SIZE(lasting); i++) {
		struct stat status;
		char path[32];

		snprintf(path, sizeof(path), "/proc/1/root/%s", lasting[i]);
		if (stat(path, &status) == 0 && status.st_dev == device)
			return false;
	}
	return true;
}

/* 0 unless it is a function that the file itself has the code of. */
static uint64_t offset_of(Elf *elf, const GElf_Sym *symbol)
{
	GElf_Shdr code;

	if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &code) ||
	    code.sh_type != SHT_PROGBITS || !(code.sh_flags & SHF_EXECINSTR) ||
	    symbol->st_value - code.sh_addr >= code.sh_size)
		return 0;
	return symbol->st_value - code.sh_addr + code.sh_offset;
}

static void search_table(Elf *elf, Elf_Scn *section, struct found_calls *found)
{
	Elf_Data *symbols;
	GElf_Shdr table;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &table) || table.sh_size > MAX_TABLE_BYTES ||
	    (table.sh_type != SHT_DYNSYM && table.sh_type != SHT_SYMTAB))
		return;
	symbols = elf_getdata(section, NULL);
	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx
					   ? elf_strptr(elf, table.sh_link, symbol.st_name)
					   : NULL;

		for (size_t call = 0; name && call < PRESENT_CALL_COUNT; call++)
			if (*name == *present_calls[call].function &&
			    strcmp(name, present_calls[call].function) == 0)
				found->offsets[call] = offset_of(elf, &symbol);
	}
}

int probing_find_calls(const struct parcel *request, struct parcel *answer)
{
	struct found_calls *found = answer->data;
	CLEANUP(closep) int fd = program_open(request->data, &found->version);
	CLEANUP(elf_endp) Elf *elf = NULL;
	GElf_Ehdr header;

	if (fd < 0)
		return fd;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!elf || !gelf_getehdr(elf, &header) || !header.e_shoff)
		return -ENOEXEC;
	found->machine = header.e_machine;
	found->word_bytes = gelf_getclass(elf) == ELFCLASS64 ? 8 : 4;
	found->may_be_unmounted = may_be_unmounted(found->version.device);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		search_table(elf, section, found);
	return 0;
}

int probing_hold_file(const struct parcel *request, struct parcel *answer UNUSED)
{
	closep(&held_file);
	held_file = fcntl(request->fd, F_DUPFD_CLOEXEC, 0);
	return held_file < 0 ? -errno : 0;
}

int probing_write_probe(const struct parcel *request, struct parcel *answer UNUSED)
{
	const struct probe_order *order = request->data;
	CLEANUP(closep) int fd = TAKE_VALUE(held_file, -1);
	char line[512];
	const int length =
		snprintf(line, sizeof(line),
			 "p:" APP_EVENT_SYSTEM "/%.*s /proc/self/fd/%d:0x%" PRIx64 " %.*s",
			 (int)sizeof(order->event), order->event, fd, order->offset,
			 (int)sizeof(order->arguments), order->arguments);

	if (strchr(line, '\n') || memchr(order->event, '/', sizeof(order->event)))
		return -EINVAL;
	return write(request->fd, line, length) < 0 ? -errno : 0;
}

/*
 * The offset is right for that version alone: in another, a probe would break an instruction. The
 * opener writes the definition, since before Linux 6.7 the kernel makes the event's folders with
 * the writer's rights, and silently makes none without them.
 */
int probing_define(const struct parcel *request, struct parcel *answer)
{
	struct probe_order *order = request->data;
	struct file_version version;
	CLEANUP(closep) int fd = program_open(&order->place, &version);
	struct error err;

	if (fd < 0)
		return fd;
	if (memcmp(&version, &order->version, sizeof(version)) != 0)
		return -ESTALE;
	return worker_ask(program_opener(), OPERATION_HOLD_FILE, &(struct parcel){ .fd = fd },
			  answer, &err)
		       ?: worker_ask(program_opener(), OPERATION_WRITE_PROBE,
				     &(struct parcel){ order, sizeof(*order), request->fd }, answer,
				     &err);
}
