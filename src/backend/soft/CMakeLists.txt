# Where there is no translator the backend is built all the same, to say why it cannot count.
tally_sources(tally_core)
set_source_files_properties(component.c TARGET_DIRECTORY tally_core PROPERTIES COMPILE_DEFINITIONS
    "INSTALLED_IN=\"${CMAKE_INSTALL_FULL_LIBDIR}\";BUILT_IN=\"${PROJECT_BINARY_DIR}\"")
