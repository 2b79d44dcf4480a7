# The drop-ins lie in a folder of their own, where the loader never looks unless it is told to.
set(drop_ins ${PROJECT_BINARY_DIR}/tally-papi)
set(fortran_includes ${PROJECT_BINARY_DIR}/include)
set(fortran_headers fpapi.h f77papi.h f90papi.h)
list(TRANSFORM fortran_headers PREPEND ${fortran_includes}/)
set(table ${PROJECT_SOURCE_DIR}/data/papi/fortran.txt)
set(bindings ${CMAKE_CURRENT_BINARY_DIR}/bindings.c)
add_custom_command(OUTPUT ${bindings} ${fortran_headers} DEPENDS ${table} Fortran.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DTABLE=${table} -DSOURCE=${bindings} -DINCLUDES=${fortran_includes}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/Fortran.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
set(of_layout events/codes.c events/component.c events/enumeration.c fortran.c)
list(JOIN of_layout | pattern)
list(FILTER sources EXCLUDE REGEX "/src/papi/(version.c|${pattern})$")
add_library(tally_papi_objects OBJECT ${sources} ${bindings})
target_include_directories(tally_papi_objects PUBLIC ${PROJECT_SOURCE_DIR}/include/tally/papi)
# 7.1 has the layouts of 7.0.
foreach(layout 60 70 72)
    add_library(tally_papi_layout${layout} OBJECT ${of_layout})
    target_link_libraries(tally_papi_layout${layout} PRIVATE tally_papi_objects)
    target_compile_definitions(tally_papi_layout${layout} PRIVATE TALLY_PAPI_RELEASE=${layout})
endforeach()

function(papi_library name release)
    string(REPLACE 71 70 layout ${release})
    set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    add_library(${name} SHARED version.c)
    target_compile_definitions(${name} PRIVATE TALLY_PAPI_RELEASE=${release})
    target_include_directories(${name} PUBLIC
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/tally/papi>
        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tally/papi>)
    # libtally comes first, so that the archive gives only helpers that hold no sets.
    target_link_libraries(${name} PRIVATE tally_papi_objects tally_papi_layout${layout} tally tally_core)
    # Its handlers for exit and for the end of a thread must outlive a dlclose. Binding lazily
    # would put the loader's work into the first count.
    target_link_options(${name} PRIVATE
        LINKER:--version-script=${exports},--gc-sections,--as-needed,-Bsymbolic
        LINKER:-z,defs,-z,nodelete,-z,now)
    set_target_properties(${name} PROPERTIES LINK_DEPENDS ${exports})
endfunction()

papi_library(tally-papi 70)
set_target_properties(tally-papi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)

foreach(soname 6.0 7.0 7.1 7.2)
    string(REPLACE . "" release ${soname})
    papi_library(papi-${soname} ${release})
    set_target_properties(papi-${soname} PROPERTIES
        OUTPUT_NAME papi SUFFIX .so.${soname}
        LIBRARY_OUTPUT_DIRECTORY ${drop_ins} INSTALL_RPATH "$ORIGIN/..")
    tally_install(papi-${soname} DESTINATION ${CMAKE_INSTALL_LIBDIR}/tally-papi)
endforeach()

set(presets ${PROJECT_SOURCE_DIR}/data/papi/served-presets.csv)
configure_file(${presets} ${drop_ins}/served-presets.csv COPYONLY)
install(FILES ${presets} DESTINATION ${CMAKE_INSTALL_LIBDIR}/tally-papi)

configure_file(tally-papi.pc.in tally-papi.pc @ONLY)
tally_install(tally-papi EXPORT tally)
install(FILES ${fortran_headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tally/papi)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tally-papi.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
