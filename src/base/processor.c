#include "base/processor.h"

#include "base/system_files.h"

#include <stdio.h>
#include <string.h>

static void parse_x86(struct processor *processor, const char *text)
{
    processor->family = (int)sysfile_field_number(text, "cpu family");
    processor->model = (int)sysfile_field_number(text, "model");
    processor->stepping = (int)sysfile_field_number(text, "stepping");
    processor->mhz = (int)sysfile_field_number(text, "cpu MHz");
    sysfile_field(processor->features, sizeof processor->features, text, "flags");
    if (processor->is_x86)
        snprintf(processor->id, sizeof processor->id, "%s-%d-%X-%X", processor->vendor,
                 processor->family, (unsigned)processor->model, (unsigned)processor->stepping);
}

static void parse_arm(struct processor *processor, const char *text)
{
    sysfile_field(processor->vendor, sizeof processor->vendor, text, "CPU implementer");
    processor->family = (int)sysfile_field_number(text, "CPU architecture");
    processor->model = (int)sysfile_field_number(text, "CPU part");
    processor->stepping = (int)sysfile_field_number(text, "CPU revision");
    processor->mhz = (int)sysfile_field_number(text, "BogoMIPS");
    sysfile_field(processor->features, sizeof processor->features, text, "Features");
    unsigned implementer = (unsigned)sysfile_field_number(text, "CPU implementer");
    snprintf(processor->id, sizeof processor->id, "0x%02x%xf%03x%x", implementer,
             (unsigned)sysfile_field_number(text, "CPU variant"), (unsigned)processor->model,
             (unsigned)processor->stepping);
    if (!*processor->name)
        snprintf(processor->name, sizeof processor->name, "Arm part 0x%03x by implementer 0x%02x",
                 (unsigned)processor->model, implementer);
}

int processor_read(struct processor *processor, struct tally_error *why)
{
    /* Enough for the first CPU. Each further one costs the kernel time. */
    char text[sizeof processor->features + 1024];
    int status = sysfile_text(why, text, sizeof text, "/proc/cpuinfo");
    *processor = (struct processor){ 0 };
    sysfile_field(processor->name, sizeof processor->name, text, "model name");
    sysfile_field(processor->vendor, sizeof processor->vendor, text, "vendor_id");
    processor->is_x86 = *processor->vendor != '\0';
    if (strstr(text, "CPU implementer"))
        parse_arm(processor, text);
    else
        parse_x86(processor, text);
    return status < 0 ? status : 0;
}

bool processor_has(const struct processor *processor, const char *feature)
{
    size_t length = strlen(feature);
    for (const char *at = processor->features; (at = strstr(at, feature)); at += length)
        if ((at == processor->features || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}
