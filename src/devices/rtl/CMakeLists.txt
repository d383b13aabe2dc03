dtrans_library(dtrans_rtl
  SOURCES axi_checker.cpp activity.cpp build.cpp memory_port.cpp simulation.cpp
  USES dtrans_support dtrans_backend ${CMAKE_DL_LIBS})
target_include_directories(dtrans_rtl PUBLIC ${PROJECT_SOURCE_DIR}/hw)
