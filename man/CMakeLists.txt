# A verb's page is made from its --help, so that the two cannot differ. That runs the command, so it
# is a target of its own, which a cross build leaves out.
get_property(verbs GLOBAL PROPERTY TALLY_VERBS)
list(TRANSFORM verbs REPLACE "(.+)" "${CMAKE_CURRENT_BINARY_DIR}/tally-\\1.1" OUTPUT_VARIABLE pages)
foreach(verb page IN ZIP_LISTS verbs pages)
    add_custom_command(OUTPUT ${page} DEPENDS tally_command verb_page.sh VERBATIM
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/verb_page.sh $<TARGET_FILE:tally_command> ${verb} ${page})
endforeach()
add_custom_target(manual DEPENDS ${pages})

install(FILES tally.1 ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 OPTIONAL)
install(FILES tally.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
