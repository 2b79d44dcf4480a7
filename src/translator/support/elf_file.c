#include "translator/support/elf_file.h"

#include <sys/stat.h>

static bool read_at(long fd, void *to, size_t size, uint64_t offset)
{
    return SYS(SYS_pread64, fd, to, size, offset) == (long)size;
}

bool elf_read(struct elf_file *file, long fd)
{
    *file = (struct elf_file){ .fd = fd, .extent.start = UINT64_MAX };
    const Elf64_Ehdr *header = &file->header;
    if (!read_at(fd, &file->header, sizeof *header, 0) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != elf_machine ||
        (header->e_type != ET_EXEC && header->e_type != ET_DYN) ||
        header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum > MOST_SEGMENTS ||
        !read_at(fd, file->segments, header->e_phnum * sizeof(Elf64_Phdr), header->e_phoff))
        return false;
    for (const Elf64_Phdr *s = file->segments; s < file->segments + header->e_phnum; s++) {
        if (s->p_type != PT_LOAD)
            continue;
        if (s->p_filesz > s->p_memsz || (s->p_vaddr | s->p_memsz) >> 56)
            return false;
        if (s->p_vaddr < file->extent.start)
            file->extent.start = page_down(s->p_vaddr);
        if (s->p_vaddr + s->p_memsz > file->extent.end)
            file->extent.end = page_up(s->p_vaddr + s->p_memsz);
    }
    return file->extent.start < file->extent.end;
}

const Elf64_Phdr *elf_segment(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->header.e_phnum; i++)
        if (file->segments[i].p_type == type)
            return &file->segments[i];
    return NULL;
}

bool elf_interpreter(const struct elf_file *file, char path[SOFT_PATH_SIZE])
{
    const Elf64_Phdr *name = elf_segment(file, PT_INTERP);
    *path = '\0';
    return !name ||
           (name->p_filesz >= 2 && name->p_filesz <= SOFT_PATH_SIZE &&
            read_at(file->fd, path, name->p_filesz, name->p_offset) && !path[name->p_filesz - 1]);
}

int elf_protection(const Elf64_Phdr *segment)
{
    return (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

static bool map_segment(const struct elf_file *file, const Elf64_Phdr *segment, uint64_t file_size)
{
    uint64_t start = file->bias + segment->p_vaddr;
    uint64_t data_end = start + segment->p_filesz;
    uint64_t zeros = segment->p_filesz ? page_up(data_end) : page_down(start);
    uint64_t end = page_up(start + segment->p_memsz);
    int protection = elf_protection(segment);
    if (segment->p_filesz) {
        if (segment->p_offset > file_size || segment->p_filesz > file_size - segment->p_offset ||
            sys_failed(SYS(SYS_mmap, page_down(start), zeros - page_down(start), protection,
                           MAP_PRIVATE | MAP_FIXED, file->fd, segment->p_offset - start % PAGE)))
            return false;
        if (segment->p_memsz > segment->p_filesz && protection & PROT_WRITE)
            memset((void *)data_end, 0, zeros - data_end);
    }
    return zeros >= end || !sys_failed(SYS(SYS_mmap, zeros, end - zeros, protection,
                                           MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0));
}

static uint64_t alignment_of(const struct elf_file *file)
{
    const Elf64_Phdr *end = file->segments + file->header.e_phnum;
    uint64_t alignment = PAGE;
    for (const Elf64_Phdr *s = file->segments; file->header.e_type != ET_EXEC && s < end; s++)
        if (s->p_type == PT_LOAD && s->p_align > alignment && !(s->p_align & (s->p_align - 1)))
            alignment = s->p_align;
    return alignment;
}

uint64_t elf_room(const struct elf_file *file)
{
    return file->extent.end - file->extent.start + alignment_of(file) - PAGE;
}

bool elf_map(struct elf_file *file)
{
    const Elf64_Phdr *end = file->segments + file->header.e_phnum;
    bool fixed = file->header.e_type == ET_EXEC;
    uint64_t alignment = alignment_of(file);
    long area =
        SYS(SYS_mmap, fixed ? file->extent.start : file->place, elf_room(file), PROT_NONE,
            MAP_PRIVATE | MAP_ANONYMOUS | (fixed || file->place ? MAP_FIXED_NOREPLACE : 0), -1, 0);
    file->bias = ((uint64_t)area - file->extent.start + alignment - 1) & -alignment;
    struct stat status = { 0 };
    if (sys_failed(area) || (fixed && file->bias) || SYS(SYS_fstat, file->fd, &status) < 0)
        return false;
    for (const Elf64_Phdr *s = file->segments; s < end; s++)
        if (s->p_type == PT_LOAD && !map_segment(file, s, (uint64_t)status.st_size))
            return false;
    return true;
}

static uint64_t dynamic_value(const Elf64_Dyn *dynamic, int64_t tag)
{
    while (dynamic->d_tag != DT_NULL && dynamic->d_tag != tag)
        dynamic++;
    return dynamic->d_tag ? dynamic->d_un.d_val : 0;
}

static void relocate_table(uint64_t bias, const Elf64_Dyn *dynamic, int64_t table, int64_t size,
                           uint64_t (*import)(const char *name))
{
    const Elf64_Sym *symbols = (const Elf64_Sym *)(bias + dynamic_value(dynamic, DT_SYMTAB));
    const char *names = (const char *)(bias + dynamic_value(dynamic, DT_STRTAB));
    const Elf64_Rela *entry = (const Elf64_Rela *)(bias + dynamic_value(dynamic, table));
    for (size_t left = dynamic_value(dynamic, size) / sizeof *entry; left--; entry++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entry->r_info)];
        uint64_t base = symbol == symbols || symbol->st_shndx ? bias + symbol->st_value
                                                              : import(names + symbol->st_name);
        if (ELF64_R_TYPE(entry->r_info) != 0)
            *(uint64_t *)(bias + entry->r_offset) = base + (uint64_t)entry->r_addend;
    }
}

void elf_relocate(uint64_t bias, const Elf64_Dyn *dynamic, uint64_t (*import)(const char *name))
{
    enum {
        PACKED_SIZE = 35, /* DT_RELRSZ and DT_RELR, which older headers lack */
        PACKED = 36
    };
    relocate_table(bias, dynamic, DT_RELA, DT_RELASZ, import);
    relocate_table(bias, dynamic, DT_JMPREL, DT_PLTRELSZ, import);
    const uint64_t *entry = (const uint64_t *)(bias + dynamic_value(dynamic, PACKED));
    uint64_t next = 0;
    for (size_t left = dynamic_value(dynamic, PACKED_SIZE) / sizeof *entry; left--; entry++) {
        bool is_bitmap = *entry & 1;
        uint64_t at = is_bitmap ? next : bias + *entry;
        next = at + (is_bitmap ? 63 : 1) * sizeof *entry;
        for (uint64_t bits = is_bitmap ? *entry >> 1 : 1; bits; bits >>= 1, at += sizeof *entry)
            if (bits & 1 && at)
                *(uint64_t *)at += bias;
    }
}

size_t elf_build_id(const struct elf_file *file, uint8_t id[SOFT_BUILD_ID_SIZE])
{
    for (const Elf64_Phdr *s = file->segments; s < file->segments + file->header.e_phnum; s++) {
        uint64_t padding = s->p_align == 8 ? 7 : 3;
        struct {
            Elf64_Nhdr header;
            char owner[4];
        } note = { 0 };
        for (uint64_t at = 0; s->p_type == PT_NOTE && at + sizeof note <= s->p_filesz &&
                              read_at(file->fd, &note, sizeof note, s->p_offset + at);) {
            size_t size = note.header.n_descsz;
            at = (at + sizeof note.header + note.header.n_namesz + padding) & ~padding;
            if (note.header.n_type == NT_GNU_BUILD_ID && memcmp(note.owner, "GNU", 4) == 0)
                return size <= SOFT_BUILD_ID_SIZE && read_at(file->fd, id, size, s->p_offset + at)
                           ? size
                           : 0;
            at = (at + size + padding) & ~padding;
        }
    }
    return 0;
}

struct symbol_walk {
    const uint8_t *image;
    uint64_t size;
    const Elf64_Shdr *sections;
    size_t section_count;
    unsigned type;
    elf_symbol_visitor *visit;
    void *context;
};

static bool in_image(const struct symbol_walk *walk, uint64_t offset, uint64_t size)
{
    return offset <= walk->size && size <= walk->size - offset;
}

static void walk_table(const struct symbol_walk *walk, const Elf64_Shdr *table,
                       const Elf64_Shdr *names)
{
    if (!in_image(walk, table->sh_offset, table->sh_size) ||
        !in_image(walk, names->sh_offset, names->sh_size) || !names->sh_size ||
        walk->image[names->sh_offset + names->sh_size - 1])
        return;
    const Elf64_Sym *symbol = (const Elf64_Sym *)(walk->image + table->sh_offset);
    for (size_t left = table->sh_size / sizeof *symbol; left--; symbol++)
        if (symbol->st_shndx && symbol->st_size && symbol->st_name < names->sh_size &&
            ELF64_ST_TYPE(symbol->st_info) == walk->type)
            walk->visit((const char *)walk->image + names->sh_offset + symbol->st_name,
                        (struct soft_range){ symbol->st_value, symbol->st_value + symbol->st_size },
                        walk->context);
}

static bool map_image(struct symbol_walk *walk, const struct elf_file *file)
{
    struct stat status = { 0 };
    SYS(SYS_fstat, file->fd, &status);
    walk->size = (uint64_t)status.st_size;
    walk->image = sys_map(walk->size, PROT_READ, MAP_PRIVATE, file->fd);
    if (walk->image &&
        in_image(walk, file->header.e_shoff, file->header.e_shnum * sizeof(Elf64_Shdr))) {
        walk->sections = (const Elf64_Shdr *)(walk->image + file->header.e_shoff);
        walk->section_count = file->header.e_shnum;
    }
    return walk->image;
}

static void walk_tables(const struct symbol_walk *walk)
{
    for (size_t i = 0; i < walk->section_count; i++) {
        const Elf64_Shdr *s = &walk->sections[i];
        if ((s->sh_type == SHT_SYMTAB || s->sh_type == SHT_DYNSYM) &&
            s->sh_link < walk->section_count)
            walk_table(walk, s, &walk->sections[s->sh_link]);
    }
}

void elf_each_symbol(const struct elf_file *file, unsigned type, elf_symbol_visitor *visit,
                     void *context)
{
    struct symbol_walk walk = { .type = type, .visit = visit, .context = context };
    if (!map_image(&walk, file))
        return;
    walk_tables(&walk);
    SYS(SYS_munmap, walk.image, walk.size);
}

struct start_walk {
    elf_start_visitor *visit;
    void *context;
};

static void walk_unwinding_table(const struct symbol_walk *walk, const Elf64_Phdr *segment,
                                 const struct start_walk *starts)
{
    /* The version and the encodings that all linkers write: numbers of 32 bits, from the table. */
    static const uint8_t usual[] = { 1, 0x1b, 0x03, 0x3b };
    struct {
        uint8_t encodings[sizeof usual];
        int32_t frames;
        uint32_t count;
        int32_t entries[][2];
    } const *table = segment ? (const void *)(walk->image + segment->p_offset) : NULL;
    if (!table || !in_image(walk, segment->p_offset, sizeof *table) ||
        memcmp(table->encodings, usual, sizeof usual) != 0 ||
        !in_image(walk, segment->p_offset + sizeof *table, table->count * sizeof *table->entries))
        return;
    for (uint32_t i = 0; i < table->count; i++)
        starts->visit(segment->p_vaddr + (uint64_t)table->entries[i][0], false, starts->context);
}

/* A static program has the unwinding entries without the table. Compilers give each function's
 * start as a distance of 32 bits. */
static void walk_unwinding_entries(const struct symbol_walk *walk, const Elf64_Shdr *section,
                                   const struct start_walk *starts)
{
    struct {
        uint32_t length; /* of what follows */
        uint32_t common; /* 0 in an entry that only has what others share */
        int32_t start;
    } entry;
    for (uint64_t at = 0; at + sizeof entry <= section->sh_size;
         at += sizeof entry.length + entry.length) {
        memcpy(&entry, walk->image + section->sh_offset + at, sizeof entry);
        if (entry.length && entry.common)
            starts->visit(section->sh_addr + at + 2 * sizeof(uint32_t) + (uint64_t)entry.start,
                          false, starts->context);
    }
}

static void walk_stubs(const Elf64_Shdr *section, const struct start_walk *starts)
{
    enum {
        USUAL_STUB_SIZE = 16
    };
    uint64_t step = section->sh_entsize ? section->sh_entsize : USUAL_STUB_SIZE;
    for (uint64_t at = 0; at < section->sh_size && step <= section->sh_size; at += step)
        starts->visit(section->sh_addr + at, true, starts->context);
}

static void walk_sections(const struct symbol_walk *walk, const struct elf_file *file,
                          const struct start_walk *starts)
{
    static const char frames[] = ".eh_frame";
    size_t names = file->header.e_shstrndx;
    for (size_t i = 0; i < walk->section_count && names < walk->section_count; i++) {
        const Elf64_Shdr *s = &walk->sections[i];
        uint64_t name = walk->sections[names].sh_offset + s->sh_name;
        if (!in_image(walk, name, sizeof frames) || !in_image(walk, s->sh_offset, s->sh_size))
            continue;
        if (memcmp(walk->image + name, ".plt", 4) == 0)
            walk_stubs(s, starts);
        else if (memcmp(walk->image + name, frames, sizeof frames) == 0 &&
                 !elf_segment(file, PT_GNU_EH_FRAME))
            walk_unwinding_entries(walk, s, starts);
    }
}

static void visit_symbol_start(const char *name, struct soft_range extent, void *context)
{
    const struct start_walk *starts = context;
    (void)name;
    starts->visit(extent.start, false, starts->context);
}

void elf_each_function_start(const struct elf_file *file, elf_start_visitor *visit, void *context)
{
    struct start_walk starts = { visit, context };
    struct symbol_walk walk = { .type = STT_FUNC, .visit = visit_symbol_start, .context = &starts };
    if (!map_image(&walk, file))
        return;
    walk_unwinding_table(&walk, elf_segment(file, PT_GNU_EH_FRAME), &starts);
    walk_sections(&walk, file, &starts);
    walk_tables(&walk);
    SYS(SYS_munmap, walk.image, walk.size);
}

uint64_t elf_find_export(const struct elf_file *file, const char *name)
{
    const Elf64_Dyn *dynamic =
        (const Elf64_Dyn *)(file->bias + elf_segment(file, PT_DYNAMIC)->p_vaddr);
    const Elf64_Sym *symbols = (const Elf64_Sym *)(file->bias + dynamic_value(dynamic, DT_SYMTAB));
    const char *names = (const char *)(file->bias + dynamic_value(dynamic, DT_STRTAB));
    const struct {
        uint32_t bucket_count, first_symbol, bloom_count, bloom_shift;
        uint64_t bloom[];
    } *table = (const void *)(file->bias + dynamic_value(dynamic, DT_GNU_HASH));
    if ((uint64_t)table == file->bias)
        return 0;
    const uint32_t *buckets = (const uint32_t *)(table->bloom + table->bloom_count);
    const uint32_t *chains = buckets + table->bucket_count - table->first_symbol;
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    for (uint32_t i = buckets[hash % table->bucket_count]; i; i = chains[i] & 1 ? 0 : i + 1)
        if (!strcmp(names + symbols[i].st_name, name))
            return file->bias + symbols[i].st_value;
    return 0;
}
