tally_sources(tally_core)
# Elsewhere the backend is built all the same, to say why it cannot count.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    add_subdirectory(engine)
    add_dependencies(tally_core tally-soft)
endif()
set_source_files_properties(component.c TARGET_DIRECTORY tally_core PROPERTIES COMPILE_DEFINITIONS
    "INSTALLED_IN=\"${CMAKE_INSTALL_FULL_LIBDIR}\";BUILT_IN=\"${PROJECT_BINARY_DIR}\"")
