dtrans_library(dtrans_report
  SOURCES chart.cpp estimate_page.cpp exploration_page.cpp html.cpp trace_events.cpp
  USES dtrans_support dtrans_backend dtrans_timing)
# Nothing here is hot, and this builds much sooner.
target_compile_options(dtrans_report PRIVATE $<$<CONFIG:Release>:-Og>)
