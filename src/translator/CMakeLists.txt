# One file is both the library that libtally loads and the program that launches commands. It links
# nothing, and maps Zydis itself, so that it shares no state with the program that it runs in.
if(NOT (CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_SIZEOF_VOID_P EQUAL 8))
    return()
endif()
set(architecture x86_64)

find_path(ZYDIS_INCLUDE Zydis/Zydis.h REQUIRED)
find_library(ZYDIS_LINK Zydis REQUIRED)
file(REAL_PATH ${ZYDIS_LINK} zydis)
string(REGEX REPLACE "(\\.so\\.[0-9]+\\.[0-9]+)\\..*" "\\1" zydis ${zydis})

add_library(tally-soft MODULE)
add_dependencies(tally_core tally-soft)
foreach(part support core cache tools machine process arch/${architecture})
    file(GLOB sources CONFIGURE_DEPENDS ${part}/*.c ${part}/*.S)
    target_sources(tally-soft PRIVATE ${sources})
endforeach()
target_sources(tally-soft PRIVATE ${PROJECT_SOURCE_DIR}/src/demangle/demangle.c)
target_link_libraries(tally-soft PRIVATE iberty)
set_target_properties(tally-soft PROPERTIES TALLY_UNSANITIZED ON C_VISIBILITY_PRESET hidden)
target_include_directories(tally-soft PRIVATE arch/${architecture}/include)
target_include_directories(tally-soft SYSTEM PRIVATE ${ZYDIS_INCLUDE})
target_compile_definitions(tally-soft PRIVATE ZYDIS_LIBRARY="${zydis}")
target_compile_options(tally-soft PRIVATE -O3 -ffreestanding -mgeneral-regs-only -U_FORTIFY_SOURCE
    -fno-stack-protector -fcf-protection=none -fno-strict-aliasing -fno-profile-arcs)
target_link_options(tally-soft PRIVATE -nostdlib
    LINKER:-e,glue_launch,-Bsymbolic,-z,defs,--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
install(PROGRAMS $<TARGET_FILE:tally-soft> TYPE LIB)
