#include "common/symbols/elf_symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>

#include "common/trace/stack.h"

DEFINE_CLEANUP(Dwfl *, dwfl_end)

/* The standard search would ask debuginfod servers, and we have done our own. */
static int find_no_debug_file(UNUSED Dwfl_Module *module, UNUSED void **userdata,
			      UNUSED const char *module_name, UNUSED Dwarf_Addr base,
			      UNUSED const char *file_name, UNUSED const char *debuglink,
			      UNUSED GElf_Word crc, UNUSED char **found_name)
{
	return -1;
}

void elf_read_symbols(int fd, const struct image *layout, struct symbol_table *table)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_debug_file };
	CLEANUP(dwfl_endp) Dwfl *session = dwfl_begin(&callbacks);
	CLEANUP(closep) int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	const uint64_t thumb_bit = layout->machine == EM_ARM;
	Dwfl_Module *module;
	int count;

	if (!session || own_fd < 0)
		return;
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
		if (image_offset_of(layout, address & ~thumb_bit, &symbol.start))
			symbol_table_add(table, &symbol, 1 + strcspn(name + 1, "@\n"));
	}
}

/* In the encodings that GNU's and LLVM's tools use. An entry's own record has its length. */
void elf_read_outlines(const struct image *image, struct symbol_table *table)
{
	const GElf_Phdr *index = image_segment(image, PT_GNU_EH_FRAME);
	struct {
		uint8_t version, pointer_encoding, count_encoding, entry_encoding;
		uint32_t pointer, count;
	} header;
	struct {
		int32_t start, record;
	} entry;
	struct {
		uint32_t length, common;
		int32_t start;
		uint32_t size;
	} record;

	if (!index || !image_read(image, index->p_vaddr, &header, sizeof(header)) ||
	    header.count_encoding != DW_EH_PE_udata4 ||
	    header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return;
	for (uint64_t i = 0; i < header.count &&
			     image_read(image, index->p_vaddr + sizeof(header) + i * sizeof(entry),
					&entry, sizeof(entry));
	     i++) {
		struct symbol outline = { .name = "" };

		if (!image_read(image, index->p_vaddr + entry.record, &record, sizeof(record)) ||
		    (int64_t)entry.record + 8 + record.start != entry.start ||
		    !image_offset_of(image, index->p_vaddr + entry.start, &outline.start))
			continue;
		outline.size = record.size;
		symbol_table_add(table, &outline, 0);
	}
}

/* libdw loads the client library, and keeps what it fetches in that one's cache. */
int elf_ask_servers(const char *build_id)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = dwfl_build_id_find_elf,
						  .find_debuginfo = find_no_debug_file };
	CLEANUP(dwfl_endp) Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module = session ? dwfl_report_module(session, "", 0, 1) : NULL;
	CLEANUP(freep) char *path = NULL;
	uint8_t id[MAX_BUILD_ID_BYTES];
	const size_t size = build_id_parse(build_id, id);
	void *unused = NULL;

	if (!module || !size || dwfl_module_report_build_id(module, id, size, 0) < 0)
		return -1;
	return dwfl_standard_find_debuginfo(module, &unused, "", 0, NULL, NULL, 0, &path);
}
