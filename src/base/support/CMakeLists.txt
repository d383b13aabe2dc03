dtrans_library(dtrans_support
  SOURCES binary.cpp digest.cpp environment.cpp file.cpp folder.cpp json.cpp names.cpp pages.cpp
    process.cpp replacement.cpp signature.cpp spelling.cpp strings.cpp temporary_folder.cpp
    text_file.cpp thread_pool.cpp utf8.cpp
  USES nlohmann_json::nlohmann_json Threads::Threads)
target_include_directories(dtrans_support SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
