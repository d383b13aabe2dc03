# What `cmake --install` and `cpack` deliver.

# One shared library, so that a program which uses it needs none of our dependencies' headers.
get_property(objects GLOBAL PROPERTY DTRANS_OBJECTS)
add_library(dtrans_shared SHARED ${objects})
target_link_libraries(dtrans_shared PRIVATE dtrans)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(dtrans_shared PRIVATE
  LINKER:-Bsymbolic-functions "LINKER:--version-script=${exports}")
target_compile_features(dtrans_shared INTERFACE cxx_std_20)
set_target_properties(dtrans_shared PROPERTIES
  LINKER_LANGUAGE CXX
  LINK_DEPENDS ${exports}
  OUTPUT_NAME dtrans
  EXPORT_NAME dtrans
  VERSION ${PROJECT_VERSION}
  # The source interface is stable, but its structs may grow with each minor version.
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  INSTALL_RPATH $ORIGIN/dtrans)

install(TARGETS dtrans_cli DESTINATION bin)
install(TARGETS dtrans_shared EXPORT dtrans DESTINATION lib INCLUDES DESTINATION include)
foreach(module dtrans_mpi dtrans_xrt_board)
  if(TARGET ${module})
    install(TARGETS ${module} DESTINATION lib/dtrans)
  endif()
endforeach()
install(DIRECTORY include/dtrans DESTINATION include)
install(DIRECTORY hw/boards DESTINATION share/dtrans)
install(DIRECTORY docs examples DESTINATION share/doc/dtrans)
install(FILES README.md CONTRIBUTING.md LICENSE DESTINATION share/doc/dtrans)
install(FILES src/cli/completion.bash DESTINATION share/bash-completion/completions RENAME dtrans)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(dtrans-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT dtrans FILE dtrans-config.cmake NAMESPACE dtrans:: DESTINATION lib/cmake/dtrans)
install(FILES ${PROJECT_BINARY_DIR}/dtrans-config-version.cmake DESTINATION lib/cmake/dtrans)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The dtrans authors")
set(CPACK_PACKAGE_DESCRIPTION
  "Compiles a checkpoint, runs it on a CPU or on simulated SystemVerilog,
and says what that costs in cycles, area and energy.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, g++, make, openmpi-bin, verilator, zlib1g-dev")
if(PROJECT_IS_TOP_LEVEL)
  include(CPack)
endif()
