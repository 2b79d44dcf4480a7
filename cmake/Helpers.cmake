# Adds the C and assembly files of the current folder to a target.
function(tally_sources target)
    file(GLOB sources CONFIGURE_DEPENDS *.c *.S)
    target_sources(${target} PRIVATE ${sources})
endfunction()

# Enters every subfolder that has a CMakeLists.txt, and lists their names in `result`.
function(tally_add_subdirectories result)
    cmake_parse_arguments(arg "" "" EXCEPT ${ARGN})
    file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
    list(TRANSFORM folders REPLACE "/CMakeLists.txt" "")
    list(REMOVE_ITEM folders "" ${arg_EXCEPT})
    foreach(folder IN LISTS folders)
        add_subdirectory(${folder})
    endforeach()
    set(${result} ${folders} PARENT_SCOPE)
endfunction()

# Compiles the files that match the patterns, relative to the top folder, into a target.
function(tally_embed target symbol)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
    file(GLOB files CONFIGURE_DEPENDS ${ARGN})
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
    set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
    add_custom_command(OUTPUT ${output} DEPENDS ${files} ${script} VERBATIM
        COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DSYMBOL=${symbol} "-DFILES=${files}"
                -DROOT=${PROJECT_SOURCE_DIR} -P ${script})
    add_custom_target(embed_${symbol} DEPENDS ${output})
    add_dependencies(${target} embed_${symbol})
    target_sources(${target} PRIVATE ${output})
endfunction()

# install(TARGETS), with the final search path from the start. CMake would otherwise leave room for
# it as empty entries, with which the loader searches the current folder.
function(tally_install target)
    set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
    install(TARGETS ${target} ${ARGN})
endfunction()

# Makes libNAME.so, libNAME.a and NAME.pc of an inner archive. Both libraries show tally_* alone.
function(tally_public_library name archive)
    cmake_parse_arguments(arg "" "DESCRIPTION;REQUIRES;STATIC_LIBS" "" ${ARGN})
    set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)

    add_library(${name} SHARED $<TARGET_OBJECTS:${archive}>)
    target_link_libraries(${name} PRIVATE ${archive})
    target_link_options(${name} PRIVATE
        LINKER:--version-script=${exports},--gc-sections,--as-needed,-Bsymbolic,-z,defs)
    # Another library may take helpers from the core, but its public calls stay libtally's.
    set(own_symbols --keep-global-symbol=tally_*)
    if(NOT archive STREQUAL "tally_core")
        target_link_options(${name} PRIVATE LINKER:--exclude-libs,libtally_core.a)
        list(APPEND own_symbols --weaken-symbol=tally_*)
    endif()
    set_target_properties(${name} PROPERTIES
        VERSION ${PROJECT_VERSION} SOVERSION 1 LINK_DEPENDS ${exports})

    # One object, so that inner names can be made local and never clash with a program's.
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    set(static ${PROJECT_BINARY_DIR}/lib${name}.a)
    add_custom_command(OUTPUT ${static} DEPENDS ${archive} tally_core VERBATIM
        COMMAND ${CMAKE_LINKER} -r -o ${object} --whole-archive $<TARGET_FILE:${archive}>
                --no-whole-archive $<TARGET_FILE:tally_core>
        COMMAND ${CMAKE_OBJCOPY} --wildcard ${own_symbols} ${object}
        COMMAND ${CMAKE_AR} rcs ${static} ${object})
    add_custom_target(${name}_static ALL DEPENDS ${static})

    configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in ${name}.pc @ONLY)
    target_include_directories(${name} INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    tally_install(${name} EXPORT tally)
    install(FILES ${static} TYPE LIB)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc
            DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
