#include "translator/core/watch.h"

syscall_handler *watch_call(struct guest_thread *thread, const struct system_call *changed,
                            return_hook *on_return)
{
    thread->watch = (struct call_watch){ .on_return = on_return, .call = *changed };
    return NULL;
}

static long add_first_part(struct guest_thread *thread, const struct system_call *call, long result)
{
    (void)call;
    return (long)thread->watch.moved + (result > 0 ? result : 0);
}

void watch_rest(struct guest_thread *thread, const struct system_call *call, uint64_t moved,
                guest_address next)
{
    thread->watch = (struct call_watch){ add_first_part, *call, next, moved };
    thread->watch.call.arguments[1] += moved;
    thread->watch.call.arguments[2] -= moved;
}

void watch_begin(struct guest_thread *thread, guest_address next)
{
    struct call_watch *watch = &thread->watch;
    struct system_call original = arch_read_call(thread);
    arch_write_arguments(thread->registers, &watch->call);
    watch->call = original;
    watch->next = next;
}

guest_address watch_end(struct guest_thread *thread, uint64_t registers[REGISTER_COUNT],
                        guest_address pc)
{
    struct call_watch *watch = &thread->watch;
    arch_write_arguments(registers, &watch->call);
    if (watch->moved && pc != watch->next) {
        registers[CALL_RESULT] = 0;
        pc = watch->next;
    }
    if (pc == watch->next)
        registers[CALL_RESULT] =
            (uint64_t)watch->on_return(thread, &watch->call, (long)registers[CALL_RESULT]);
    watch->on_return = NULL;
    return pc;
}
