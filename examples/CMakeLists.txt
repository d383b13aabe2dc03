# A project of its own, which uses an installed dtrans, or else fetches one.
cmake_minimum_required(VERSION 3.22)
project(dtrans_example LANGUAGES CXX)

set(DTRANS_URL "" CACHE STRING "A git repository of dtrans, to build in place of an installed one")
set(DTRANS_TAG main CACHE STRING "Its branch, tag or commit")

if(DTRANS_URL)
  include(FetchContent)
  FetchContent_Declare(dtrans GIT_REPOSITORY ${DTRANS_URL} GIT_TAG ${DTRANS_TAG})
  FetchContent_MakeAvailable(dtrans)
else()
  find_package(dtrans 0.1 REQUIRED)
endif()

foreach(example continue_text many_requests)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE dtrans::dtrans)
endforeach()
