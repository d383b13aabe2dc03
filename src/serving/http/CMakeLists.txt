# The binary carries the chat page.
foreach(kind html css js)
  file(READ page/chat.${kind} page_${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/chat.${kind})
endforeach()
configure_file(page/page.h.in chat_page.h @ONLY)

dtrans_library(dtrans_http COLD
  SOURCES access.cpp completion.cpp metrics.cpp routes.cpp scheduler.cpp service.cpp
  USES dtrans_support dtrans_engine dtrans_loader dtrans_openai nlohmann_json::nlohmann_json
       Threads::Threads)
target_include_directories(dtrans_http SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
if(MICROHTTPD_FOUND)
  target_sources(dtrans_http PRIVATE connections.cpp listener.cpp)
  target_link_libraries(dtrans_http PRIVATE PkgConfig::MICROHTTPD)
else()
  target_sources(dtrans_http PRIVATE absent.cpp)
endif()
