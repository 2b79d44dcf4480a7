# Link this into a test, and it takes the place of src/backend/kernel/system/os.c.
add_library(scripted_kernel OBJECT EXCLUDE_FROM_ALL scripted_kernel.c scripted_machines.c)

add_library(test_machine STATIC EXCLUDE_FROM_ALL machine.c)
target_compile_definitions(test_machine PRIVATE TALLY_SANITIZED=$<BOOL:${TALLY_SANITIZE}>)
tally_test_program(machine_has SOURCES machine_has.c LIBRARIES test_machine)
