# One file is both the library that libtally loads and the program that launches commands. It links
# nothing, and maps Zydis itself, so that it shares no state with the program that it runs in.
find_path(ZYDIS_INCLUDE Zydis/Zydis.h REQUIRED)
find_library(ZYDIS_LINK Zydis REQUIRED)
file(REAL_PATH ${ZYDIS_LINK} zydis)
string(REGEX REPLACE "(\\.so\\.[0-9]+\\.[0-9]+)\\..*" "\\1" zydis ${zydis})

add_library(tally-soft MODULE)
tally_sources(tally-soft)
set_target_properties(tally-soft PROPERTIES TALLY_UNSANITIZED ON C_VISIBILITY_PRESET hidden)
target_include_directories(tally-soft SYSTEM PRIVATE ${ZYDIS_INCLUDE})
target_compile_definitions(tally-soft PRIVATE ZYDIS_LIBRARY="${zydis}")
target_compile_options(tally-soft PRIVATE -O3 -ffreestanding -mgeneral-regs-only -U_FORTIFY_SOURCE
    -fno-stack-protector -fcf-protection=none -fno-strict-aliasing -fno-profile-arcs)
target_link_options(tally-soft PRIVATE -nostdlib
    LINKER:-e,glue_launch,-Bsymbolic,-z,defs,--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
install(PROGRAMS $<TARGET_FILE:tally-soft> TYPE LIB)
