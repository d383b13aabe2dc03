dtrans_library(dtrans_xrt COLD
  SOURCES sensors.cpp xrt_transport.cpp
  USES dtrans_support dtrans_backend dtrans_card ${CMAKE_DL_LIBS})

# Only this links XRT, so a machine without it runs everything else.
if(DTRANS_HAS_XRT)
  add_library(dtrans_xrt_board MODULE board.cpp)
  dtrans_configure(dtrans_xrt_board)
  target_link_libraries(dtrans_xrt_board PRIVATE dtrans_xrt_library)
  set_target_properties(dtrans_xrt_board PROPERTIES
    CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    INSTALL_RPATH_USE_LINK_PATH ON)
endif()
