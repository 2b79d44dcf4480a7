#include "translator/tools/conditions.h"

#include "translator/support/checksum.h"
#include "translator/support/elf_file.h"
#include "translator/tools/command.h"

void conditions_disturb(enum soft_disturbance cause)
{
    atomic_uint *causes = &process.command->shared->conditions.disturbances;
    if (!(*causes >> cause & 1))
        *causes |= 1U << cause;
}

bool conditions_are_disturbed(void)
{
    /* Most programs that ask for their id still count alike, which is worth keeping. */
    return process.command->shared->conditions.disturbances & ~(1U << DISTURBED_BY_PROCESS_ID);
}

/* NULL if the input is known already, or there is no room. A race may let one in twice. */
static struct soft_input *claim_input(uint64_t key)
{
    struct soft_conditions *conditions = &process.command->shared->conditions;
    for (uint32_t i = 0; i < conditions->input_count; i++)
        if (i + 1 == SOFT_MOST_INPUTS || conditions->input_keys[i] == key)
            return NULL;
    uint32_t index = conditions->input_count++;
    if (index >= SOFT_MOST_INPUTS)
        return NULL;
    conditions->input_keys[index] = key;
    return &conditions->inputs[index];
}

static void put_end(char to[SOFT_INPUT_SIZE], const char *text)
{
    size_t length = strlen(text);
    text_put(to, SOFT_INPUT_SIZE,
             text + (length < SOFT_INPUT_SIZE ? 0 : length + 1 - SOFT_INPUT_SIZE));
}

void conditions_note_object(long fd)
{
    struct stat status = { 0 };
    if (SYS(SYS_fstat, fd, &status) < 0 || !status.st_nlink)
        return;
    const uint64_t identity[] = { status.st_dev, status.st_ino, (uint64_t)status.st_mtim.tv_sec,
                                  (uint64_t)status.st_mtim.tv_nsec };
    struct soft_input *input = claim_input(checksum(0, identity, sizeof identity));
    struct elf_file file;
    if (!input || !elf_read(&file, fd))
        return;
    char path[SOFT_PATH_SIZE];
    sys_path_of(fd, path, sizeof path);
    put_end(input->name, path);
    uint8_t id[SOFT_BUILD_ID_SIZE];
    for (size_t i = 2 * elf_build_id(&file, id); i--;)
        input->value[i] = "0123456789abcdef"[i % 2 ? id[i / 2] & 15 : id[i / 2] >> 4];
    input->kind = INPUT_OBJECT;
}

void conditions_note(const char *circumstance, const char *value)
{
    struct soft_input *input = claim_input(checksum(0, circumstance, strlen(circumstance)));
    if (!input)
        return;
    put_end(input->name, circumstance);
    put_end(input->value, value);
    input->kind = INPUT_CIRCUMSTANCE;
}

int conditions_reader(void)
{
    const char *number = process.command->memory_path + strlen("/proc/");
    return (int)text_take_number(&number);
}
