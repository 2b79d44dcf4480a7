tally_sources(tally_report)

# Each of these libraries is loaded when it is first needed, so only its header is needed here.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    find_path(DISASSEMBLER_INCLUDE Zydis/Zydis.h REQUIRED)
    target_sources(tally_report PRIVATE disassembler/zydis.c)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
    find_path(DISASSEMBLER_INCLUDE capstone/capstone.h REQUIRED)
    target_sources(tally_report PRIVATE disassembler/capstone.c)
else()
    target_sources(tally_report PRIVATE disassembler/absent.c)
endif()
target_include_directories(tally_report SYSTEM PRIVATE ${DISASSEMBLER_INCLUDE})
