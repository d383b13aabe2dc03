dtrans_library(dtrans_cluster COLD
  SOURCES assignments.cpp child.cpp diagnosis.cpp event_log.cpp faults.cpp fleet.cpp hosts.cpp
    injector.cpp integrity_checker.cpp launcher.cpp leader.cpp line_reader.cpp mpirun.cpp
    packet.cpp persistent_caches.cpp pool.cpp rank.cpp recorder.cpp replay.cpp ring_link.cpp
    status_reporter.cpp stragglers.cpp supervisor.cpp watchdog.cpp work_clock.cpp worker.cpp
  USES dtrans_support dtrans_ir dtrans_lowering dtrans_engine dtrans_cpu dtrans_timing dtrans_report
       dtrans_batch Threads::Threads ${CMAKE_DL_LIBS})

# Only this links MPI, so a machine without it runs everything else.
if(DTRANS_HAS_MPI)
  add_library(dtrans_mpi MODULE mpi_ring.cpp)
  dtrans_configure(dtrans_mpi)
  target_link_libraries(dtrans_mpi PRIVATE MPI::MPI_CXX)
  set_target_properties(dtrans_mpi PROPERTIES
    CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    INSTALL_RPATH_USE_LINK_PATH ON)
endif()
