# What is installed beside the targets, and the packages that are made of it all.
install(DIRECTORY include/tally TYPE INCLUDE)
install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE
        PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(FILES completion/tally.bash RENAME tally
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

# find_package(tally) gives tally::tally, tally::tally-report and their like.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tally)
write_basic_package_version_file(tally-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT tally NAMESPACE tally:: FILE tally-targets.cmake DESTINATION ${package_folder})
install(FILES cmake/tally-config.cmake ${PROJECT_BINARY_DIR}/tally-config-version.cmake
        DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tally developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# These are loaded on first use, so the linker's lists do not show them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libpfm4)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
    file(STRINGS ${DISASSEMBLER_INCLUDE}/capstone/capstone.h version REGEX "define CS_API_MAJOR")
    string(REGEX MATCH "[0-9]+" version "${version}")
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libcapstone${version}")
elseif(ZYDIS_LINK)
    file(REAL_PATH ${ZYDIS_LINK} version)
    string(REGEX REPLACE ".*\\.so\\.([0-9]+\\.[0-9]+).*" "\\1" version ${version})
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libzydis${version}")
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3, gfortran")
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME tally-${PROJECT_VERSION})
set(CPACK_SOURCE_IGNORE_FILES
    "^${PROJECT_SOURCE_DIR}/(build|perf[.]data)" "/[.]git/" "/__pycache__/" "_cache/"
    "/node_modules/")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
