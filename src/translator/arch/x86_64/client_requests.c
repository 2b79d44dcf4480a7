/* Valgrind's client requests on x86-64: four rotations that cancel out, and an exchange. */
#include "translator/cache/codegen.h"
#include "translator/core/arch.h"

bool arch_ends_client_request(const struct instruction *instruction)
{
    static const uint8_t exchange[] = { 0x48, 0x87, 0xdb }; /* xchg %rbx,%rbx */
    static const uint8_t rotations[][4] = {                 /* rol $N,%rdi */
                                            { 0x48, 0xc1, 0xc7, 3 },
                                            { 0x48, 0xc1, 0xc7, 13 },
                                            { 0x48, 0xc1, 0xc7, 61 },
                                            { 0x48, 0xc1, 0xc7, 51 }
    };
    guest_address start = instruction->pc - sizeof rotations;
    return instruction->length == sizeof exchange &&
           memcmp(instruction->bytes, exchange, sizeof exchange) == 0 &&
           sys_readable(start, sizeof rotations) &&
           memcmp((const void *)start, rotations, sizeof rotations) == 0;
}

guest_address arch_client_request_arguments(const struct guest_thread *thread)
{
    return thread->registers[RAX];
}
