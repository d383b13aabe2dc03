if(DTRANS_CPU_ONLY)
  dtrans_library(dtrans_hub SOURCES absent.cpp USES dtrans_support)
  return()
endif()

dtrans_library(dtrans_hub COLD
  SOURCES checksum.cpp download.cpp http.cpp repository.cpp settings.cpp
  USES dtrans_support CURL::libcurl OpenSSL::Crypto)
