# The Python module and the Fortran module, in the build folder and installed.
set(TALLY_PYTHON_DIR ${CMAKE_INSTALL_LIBDIR}/python3/dist-packages
    CACHE STRING "Python's packages, below the prefix")
foreach(file __init__.py py.typed)
    configure_file(python/tally/${file} python/tally/${file} COPYONLY)
    install(FILES python/tally/${file} DESTINATION ${TALLY_PYTHON_DIR}/tally)
endforeach()

# The module's source is installed with the headers, and serves any compiler.
set(module_folder ${CMAKE_INSTALL_INCLUDEDIR}/tally/fortran)
find_program(GFORTRAN gfortran)
if(GFORTRAN)
    set(source ${PROJECT_SOURCE_DIR}/include/tally/fortran/tally.f90)
    set(module ${PROJECT_BINARY_DIR}/include/tally.mod)
    add_custom_command(OUTPUT ${module} DEPENDS ${source} VERBATIM
        COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/include
        COMMAND ${GFORTRAN} -fsyntax-only -J ${PROJECT_BINARY_DIR}/include ${source}
        COMMAND ${CMAKE_COMMAND} -E touch ${module})
    add_custom_target(fortran_module ALL DEPENDS ${module})
    install(FILES ${module} DESTINATION ${module_folder})
endif()
target_include_directories(tally INTERFACE $<INSTALL_INTERFACE:${module_folder}>)
