dtrans_library(dtrans_hub
  SOURCES checksum.cpp download.cpp http.cpp repository.cpp settings.cpp
  USES dtrans_support CURL::libcurl OpenSSL::Crypto)
