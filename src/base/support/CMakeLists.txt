dtrans_library(dtrans_support
  SOURCES binary.cpp cache.cpp digest.cpp environment.cpp file.cpp file_lock.cpp file_watch.cpp
    folder.cpp json.cpp names.cpp output.cpp pages.cpp process.cpp replacement.cpp signature.cpp
    spelling.cpp strings.cpp temporary_folder.cpp text_file.cpp thread_pool.cpp transcode.cpp utf8.cpp
  USES nlohmann_json::nlohmann_json Threads::Threads)
target_include_directories(dtrans_support SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

if(DTRANS_CORE_ONLY)
  target_sources(dtrans_support PRIVATE code_point_core_only.cpp)
else()
  target_sources(dtrans_support PRIVATE code_point.cpp)
  target_link_libraries(dtrans_support PRIVATE PkgConfig::UTF8PROC)
endif()
