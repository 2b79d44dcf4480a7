#include "translator/core/watch.h"

syscall_handler *watch_call(struct guest_thread *thread, const struct system_call *changed,
                            return_hook *on_return)
{
    thread->watch = (struct call_watch){ .on_return = on_return, .call = *changed };
    return NULL;
}

void watch_begin(struct guest_thread *thread, guest_address next)
{
    struct call_watch *watch = &thread->watch;
    struct system_call original = arch_read_call(thread);
    arch_write_arguments(thread->registers, &watch->call);
    watch->call = original;
    watch->next = next;
}

void watch_pause(struct guest_thread *thread, uint64_t registers[REGISTER_COUNT], guest_address pc)
{
    struct call_watch *watch = &thread->watch;
    arch_write_arguments(registers, &watch->call);
    if (pc == watch->next) {
        registers[CALL_RESULT] =
            (uint64_t)watch->on_return(thread, &watch->call, (long)registers[CALL_RESULT]);
        thread->progress = (struct call_progress){ 0 };
    }
    watch->on_return = NULL;
}

guest_address watch_end(struct guest_thread *thread, uint64_t registers[REGISTER_COUNT],
                        guest_address pc)
{
    if (thread->progress.moved && pc != thread->watch.next) {
        registers[CALL_RESULT] = 0;
        pc = thread->watch.next;
    }
    watch_pause(thread, registers, pc);
    thread->progress = (struct call_progress){ 0 };
    return pc;
}
