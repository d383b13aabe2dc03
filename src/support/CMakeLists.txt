dtrans_library(dtrans_support
  SOURCES binary.cpp environment.cpp file.cpp folder.cpp json.cpp names.cpp pages.cpp process.cpp
          replacement.cpp spelling.cpp text_file.cpp thread_pool.cpp utf8.cpp
  USES nlohmann_json::nlohmann_json Threads::Threads)
