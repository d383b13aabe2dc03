add_executable(dtrans_cli
  accelerator_report.cpp arguments.cpp batch.cpp bench.cpp board.cpp cache.cpp chat.cpp compile.cpp
  diagnose.cpp estimate.cpp explore.cpp export.cpp hints.cpp inputs.cpp inspect.cpp
  line_editor.cpp main.cpp messages.cpp output_checks.cpp outputs.cpp perplexity.cpp run.cpp
  selftest.cpp serve.cpp shared_options.cpp subcommands.cpp synth.cpp terminal.cpp tokenize.cpp
  verify.cpp)
dtrans_configure(dtrans_cli)
dtrans_cold(dtrans_cli)
target_link_libraries(dtrans_cli PRIVATE
  dtrans dtrans_support dtrans_fields CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(dtrans_cli PROPERTIES
  OUTPUT_NAME dtrans
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  BUILD_RPATH $ORIGIN
  INSTALL_RPATH $ORIGIN/../lib/dtrans)
if(EDITLINE_FOUND)
  target_compile_definitions(dtrans_cli PRIVATE DTRANS_HAS_EDITLINE)
  target_link_libraries(dtrans_cli PRIVATE PkgConfig::EDITLINE)
endif()
if(DTRANS_HAS_XRT)
  add_dependencies(dtrans_cli dtrans_xrt_board)
endif()
if(DTRANS_HAS_MPI)
  add_dependencies(dtrans_cli dtrans_mpi)
endif()
