#include "common/symbols/elf_symbols.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>

enum {
	MAX_CODE_SEGMENTS = 16
};

struct layout {
	GElf_Phdr segments[MAX_CODE_SEGMENTS];
	size_t count;
	bool thumb; /* the lowest bit of an address is no part of it */
};

DEFINE_CLEANUP(Elf *, elf_end)
DEFINE_CLEANUP(Dwfl *, dwfl_end)

static void read_layout(int fd, struct layout *layout)
{
	CLEANUP(elf_endp) Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	uint64_t end = 0;
	GElf_Ehdr header;
	GElf_Phdr segment;

	if (!elf || !gelf_getehdr(elf, &header))
		return;
	layout->thumb = header.e_machine == EM_ARM;
	for (int i = 0; layout->count < MAX_CODE_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		/*
		 * objcopy empties the segments of a debug file and loses their offsets. Linkers put
		 * each at the next offset that agrees with its address, so they can be worked out.
		 */
		if (segment.p_filesz < segment.p_memsz && !(segment.p_flags & PF_W) &&
		    segment.p_align)
			segment.p_offset = end + (segment.p_vaddr - end) % segment.p_align;
		end = segment.p_offset + segment.p_memsz;
		if (segment.p_flags & PF_X)
			layout->segments[layout->count++] = segment;
	}
}

static bool address_to_offset(const struct layout *layout, uint64_t address, uint64_t *offset)
{
	for (size_t i = 0; i < layout->count; i++) {
		const GElf_Phdr *segment = &layout->segments[i];

		if (address - segment->p_vaddr < segment->p_memsz) {
			*offset = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

/* The standard search would ask debuginfod servers, and we have done our own. */
static int find_no_debug_file(UNUSED Dwfl_Module *module, UNUSED void **userdata,
			      UNUSED const char *module_name, UNUSED Dwarf_Addr base,
			      UNUSED const char *file_name, UNUSED const char *debuglink,
			      UNUSED GElf_Word crc, UNUSED char **found_name)
{
	return -1;
}

void elf_read_symbols(int fd, int layout_fd, struct symbol_table *table)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_debug_file };
	CLEANUP(dwfl_endp) Dwfl *session = dwfl_begin(&callbacks);
	CLEANUP(closep) int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	struct layout layout = { 0 };
	Dwfl_Module *module;
	int count;

	if (!session || own_fd < 0)
		return;
	read_layout(layout_fd, &layout);
	module = dwfl_report_elf(session, "", "", own_fd, 0, true);
	if (!module)
		return;
	own_fd = -1;
	dwfl_report_end(session, NULL, NULL);

	/* libdw takes .symtab, or else .dynsym together with a compressed .gnu_debugdata. */
	count = dwfl_module_getsymtab(module);
	for (int i = 0; i < count; i++) {
		GElf_Addr address;
		GElf_Word section;
		GElf_Sym entry;
		const char *name =
			dwfl_module_getsym_info(module, i, &entry, &address, &section, NULL, NULL);
		struct symbol symbol = { .name = (char *)name };

		if (!name || !*name || section == SHN_UNDEF || !entry.st_size ||
		    (GELF_ST_TYPE(entry.st_info) != STT_FUNC &&
		     GELF_ST_TYPE(entry.st_info) != STT_GNU_IFUNC))
			continue;
		symbol.size = entry.st_size;
		symbol.exported = GELF_ST_BIND(entry.st_info) != STB_LOCAL;
		if (address_to_offset(&layout, address & ~(uint64_t)layout.thumb, &symbol.start))
			symbol_table_add(table, &symbol, 1 + strcspn(name + 1, "@\n"));
	}
}
