# Link this into a test, and it takes the place of src/backend/kernel/system/os.c.
add_library(scripted_kernel OBJECT EXCLUDE_FROM_ALL scripted_kernel.c scripted_machines.c)
