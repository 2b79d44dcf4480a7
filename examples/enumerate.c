/* usage: enumerate [WORD]   The events that can be counted here, with their masks. */
#include <stdio.h>
#include <tally/list.h>

int main(int argc, char **argv)
{
    struct tally_list_opts opts = { .size = sizeof opts, .search = argc > 1 ? argv[1] : "faults" };
    struct tally_error why;
    struct tally_list *list;
    if (tally_list_open(&list, &opts, &why) < 0) {
        fprintf(stderr, "%s\n", why.message);
        return 1;
    }
    const struct tally_event_info *event;
    for (size_t i = 0; (event = tally_list_get(list, i)); i++) {
        if (event->availability != TALLY_AVAILABLE)
            continue;
        printf("%s\n", event->name);
        for (size_t mask = 0; mask < event->mask_count; mask++)
            printf("  :%s\n", event->masks[mask].name);
    }
    tally_list_close(list);
    return 0;
}
